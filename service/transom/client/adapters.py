"""What every framework's adapter does with a window before the model is sent it."""

import logging
from typing import Any

from transom.client.answers import Window, WindowRecord, Written
from transom.errors import InvalidRequestError

logger = logging.getLogger("transom.client")

_ADDED_TEXT = ("instructions", "context", "summary")
_SYSTEM_ROLES = ("system", "developer")


def check_window(window: Window, session_id: str | None = None) -> Window:
    """Log the window's warnings, and refuse it if the whole conversation was left out.

    A framework's user never sees the window, and a model that is sent only its instructions still
    answers. The window must have been asked for with `include`, so that it has records.
    """
    subject = "The window" if session_id is None else f"The window of session {session_id!r}"
    for warning in window.warnings:
        logger.warning("%s has the warning %s: %s", subject, warning.code, warning.detail)
    if window.dropped.messages and not _holds_conversation(window):
        raise InvalidRequestError(
            f"{subject} holds none of the conversation, so the model was not called. "
            + _explain(window),
            warnings=[warning.code for warning in window.warnings],
        )
    return window


def log_warnings(written: Written, session_id: str) -> None:
    """Log the warnings of a write that asked for no window."""
    for warning in written.warnings:
        text = "A write to session %r has the warning %s: %s"
        logger.warning(text, session_id, warning.code, warning.detail)


def without_instructions(window: Window, text: str | None) -> list[tuple[Any, WindowRecord]]:
    """The window's messages and records, less the `instructions` that a framework sends itself.

    For a model that takes one system message or none, they are merged into the first message.
    """
    entries = list(zip(window.messages, window.records, strict=True))
    others = [(message, record) for message, record in entries if record.reason != "instructions"]
    if not (text and entries) or len(others) < len(entries):
        return others
    (first, record), *rest = entries
    return [({**first, "content": _without(text, first["content"])}, record), *rest]


def _without(text: str, content: Any) -> Any:
    if isinstance(content, str):
        before, _, after = content.partition(text)
        return "\n\n".join(filter(None, (before.strip("\n"), after.strip("\n"))))
    at = next((n for n, block in enumerate(content) if text in block.get("text", "")), None)
    if at is None:
        return content
    left = _without(text, content[at]["text"])
    return [*content[:at], *([{**content[at], "text": left}] if left else []), *content[at + 1 :]]


def _holds_conversation(window: Window) -> bool:
    return any(
        record.reason not in _ADDED_TEXT and message.get("role") not in _SYSTEM_ROLES
        for message, record in zip(window.messages, window.records, strict=True)
    )


def _explain(window: Window) -> str:
    reasons = sorted({run.reason for run in window.dropped.ranges or ()})
    details = [warning.detail for warning in window.warnings]
    return " ".join([f"Its messages were left out for: {', '.join(reasons)}.", *details])
