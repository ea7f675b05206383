"""Fits messages that are not a session's.

Middleware can change a request's messages and leave the state alone, as `ContextEditingMiddleware`
does. Such edits last for one call, so they are laid over the session's window and never stored.
"""

from collections.abc import Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage

from transom.client.adapters import check_window, fit_unstored, newest_batch
from transom.client.clients import Client
from transom.client.langchain.messages import from_fit, to_envelope
from transom.client.langchain.runs.base import Fitted
from transom.client.options import WindowOptions

_ALWAYS_KEPT = ("pinned", "context", "summary", "recall")
_NO_LIMIT = 2**31 - 1


def fit(
    client: Client,
    messages: Sequence[BaseMessage],
    options: WindowOptions,
    pinned: Sequence[BaseMessage] = (),
) -> list[BaseMessage]:
    """A window of these messages, or of as many of the newest as one request holds."""
    keys = set(map(_key, pinned))
    envelopes = [{**to_envelope(each), "pinned": _key(each) in keys or None} for each in messages]
    newest = newest_batch(envelopes)
    window = check_window(fit_unstored(client, newest, options))
    return from_fit(window, options["instructions"], messages[len(messages) - len(newest) :])


def fit_edited(
    client: Client,
    fitted: Fitted,
    state: Sequence[BaseMessage],
    edited: Sequence[BaseMessage],
    options: WindowOptions,
) -> list[BaseMessage]:
    """Make in a window the changes that lead from `state` to `edited`, and fit it again."""
    window = [message for message, record in fitted.pairs if record.reason != "stand_in"]
    pinned = [message for message, record in fitted.pairs if record.reason in _ALWAYS_KEPT]
    limit: WindowOptions = {"max_tokens": fitted.max_tokens, "max_messages": _NO_LIMIT}
    return fit(client, _overlay(window, state, edited), options | limit, pinned)


def _key(message: BaseMessage) -> str | int:
    """A section, a summary or a recall block has no id, so it is known as an object."""
    return message.id or id(message)


def _overlay(
    window: list[BaseMessage], state: Sequence[BaseMessage], edited: Sequence[BaseMessage]
) -> list[BaseMessage]:
    """`edited` without what the window dropped, and with what the window has besides the state."""
    before = {message.id: message for message in state}
    surviving = {message.id for message in edited}
    result = list(takewhile(lambda message: message.id not in before, window))
    # Each of the state's messages in the window, with the others that lead up to it.
    runs: dict[str | None, list[BaseMessage]] = {}
    others: list[BaseMessage] = []
    for message in window[len(result) :]:
        if message.id not in before:
            others.append(message)
        elif message.id in surviving:
            runs[message.id], others = [*others, message], []
    for message in edited:
        if message.id not in before:
            result.append(message)
        elif run := runs.get(message.id):
            result += run if message == before[message.id] else [*run[:-1], message]
    return result + others
