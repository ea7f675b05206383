"""The log: one event a line on standard error, as JSON unless that is a terminal.

An event has a stable name and fields. Nothing that a caller stores or searches for is ever logged.
That rules out an exception's own text too, since it can quote anything.
"""

import logging
import sys
import traceback
from pathlib import Path
from typing import Any

import msgspec
import structlog
from structlog.typing import Processor

from transom.settings import Settings

_PACKAGE = str(Path(__file__).parent)
_ENCODER = msgspec.json.Encoder(enc_hook=str)


def configure(settings: Settings) -> None:
    as_json = settings.log_format == "json" or (
        settings.log_format == "auto" and not sys.stderr.isatty()
    )
    stamp = structlog.processors.TimeStamper(fmt="iso", key="timestamp")
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            stamp,
            structlog.contextvars.merge_contextvars,
            _renderer(as_json),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(handlers=[_Libraries()], level=logging.WARNING, force=True)


def describe(error: BaseException) -> dict[str, Any]:
    """Fields that say what went wrong and where."""
    while isinstance(error, BaseExceptionGroup):  # A streamed answer runs in a task group.
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)
    shown = [frame for frame in frames[:-1] if frame.filename.startswith(_PACKAGE)] + frames[-1:]
    return {
        "error": type(error).__name__,
        "sqlstate": getattr(getattr(error, "orig", error), "sqlstate", None),
        "at": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in shown],
    }


class _Libraries(logging.Handler):
    """Passes on other packages' records. Only the first line is kept: the rest may quote users."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        structlog.get_logger().log(
            logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING,
            "library_log",
            logger=record.name,
            text=record.getMessage().partition("\n")[0][:300],
            **(describe(error) if error else {}),
        )


def _renderer(as_json: bool) -> Processor:
    if as_json:
        return lambda _logger, _level, event: _ENCODER.encode(event).decode()
    # repr() for every value, so that a session's id cannot send the terminal escape codes.
    return structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True)
