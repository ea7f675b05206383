"""What the frameworks' adapters share: checking a window, and preparing a write."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from transom.client.answers import Window, WindowRecord, Written
from transom.client.clients import Client
from transom.client.options import Json
from transom.client.wire import encode
from transom.errors import InvalidRequestError

logger = logging.getLogger("transom.client")

# What one request may hold by default, less room for a prompt and the tools.
MAX_MESSAGES = 9_000
MAX_BYTES = 24 * 2**20

NO_WINDOW = "win_" + "0" * 28
"""The `window_id` of a reply to a request that was not the session's window as it was served."""

_SYSTEM_ROLES = ("system", "developer")


def check_window(window: Window, session_id: str | None = None) -> Window:
    """Log the window's warnings, and refuse it if the whole conversation was left out.

    A framework's user never sees the window, and a model that is sent only its instructions still
    answers. The window must have been asked for with `include`, so that it has records.
    """
    subject = "The window" if session_id is None else f"The window of session {session_id!r}"
    for warning in window.warnings:
        logger.warning("%s has the warning %s: %s", subject, warning.code, warning.detail)
    if window.dropped.messages and not holds_conversation(window):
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


def batches(envelopes: Iterable[Json]) -> list[list[Json]]:
    """Split messages among requests. There is always at least one, though it may be empty."""
    split: list[list[Json]] = [[]]
    total = 0
    for envelope in envelopes:
        size = len(encode(envelope))
        if split[-1] and (len(split[-1]) == MAX_MESSAGES or total + size > MAX_BYTES):
            split.append([])
            total = 0
        split[-1].append(envelope)
        total += size
    return split


def newest_batch(envelopes: Sequence[Json]) -> list[Json]:
    """As many of the last messages as one request holds."""
    return batches(reversed(envelopes))[0][::-1]


def about_reply(envelopes: Iterable[Json], window_id: str | None, usage: Any) -> dict[str, Any]:
    """The options of a write that may hold a reply. The server refuses `usage` with no reply."""
    if usage and any(envelope["message"]["role"] == "assistant" for envelope in envelopes):
        return {"window_id": window_id, "usage": usage}
    return {"window_id": window_id}


def fit_unstored(client: Client, envelopes: Sequence[Json], options: Json) -> Window:
    """Fit chat messages with no session.

    Nothing then knows what came before their thinking, so a model that checks that gets none.
    """
    options = {**options, "include": "records"}
    replies = (each["message"] for each in envelopes if each["message"]["role"] == "assistant")
    may_think = any(isinstance(reply.get("content"), list) for reply in replies)
    model = options["model"] if may_think and options.get("thinking") != "keep" else None
    if model and client.get_model(model).binds_thinking:
        options["thinking"] = "strip"
    return client.fit(envelopes, **options)


def without_instructions(window: Window, text: str | None) -> list[tuple[Any, WindowRecord]]:
    """The window's messages and records, less the `instructions` that a framework sends itself.

    For a model that takes one system message or none, they are merged into the first message.
    """
    entries = list(zip(window.messages, window.records, strict=True))
    others = [(message, record) for message, record in entries if record.reason != "instructions"]
    if not (text and entries) or len(others) < len(entries):
        return others
    (first, record), *rest = entries
    return [({**first, "content": _without(text, first.get("content") or "")}, record), *rest]


def _without(text: str, content: Any) -> Any:
    if isinstance(content, str):
        before, _, after = content.partition(text)
        return "\n\n".join(filter(None, (before.strip("\n"), after.strip("\n"))))
    at = next((n for n, block in enumerate(content) if text in block.get("text", "")), None)
    if at is None:
        return content
    left = _without(text, content[at]["text"])
    return [*content[:at], *([{**content[at], "text": left}] if left else []), *content[at + 1 :]]


def has_blocks(window: Window) -> bool:
    """Whether it has a section, a summary or recalled messages beside the history."""
    return bool(window.context or window.summary or window.recalled)


def holds_conversation(window: Window) -> bool:
    """Whether it has any of the history but system text, even if merged with a section."""
    return any(
        (record.id or record.positions) and message.get("role") not in _SYSTEM_ROLES
        for message, record in zip(window.messages, window.records, strict=True)
    )


def _explain(window: Window) -> str:
    reasons = sorted({run.reason for run in window.dropped.ranges or ()})
    details = [warning.detail for warning in window.warnings]
    return " ".join([f"Its messages were left out for: {', '.join(reasons)}.", *details])
