"""What every framework's adapter does with a window before the model is sent it."""

import logging

from transom.client.answers import Window, Written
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


def _holds_conversation(window: Window) -> bool:
    return any(
        record.reason not in _ADDED_TEXT and message.get("role") not in _SYSTEM_ROLES
        for message, record in zip(window.messages, window.records, strict=True)
    )


def _explain(window: Window) -> str:
    reasons = sorted({run.reason for run in window.dropped.ranges or ()})
    details = [warning.detail for warning in window.warnings]
    return " ".join([f"Its messages were left out for: {', '.join(reasons)}.", *details])
