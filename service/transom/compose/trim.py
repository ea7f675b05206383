"""`trim_messages`: a window from a list, with no server and no database."""

import json
from base64 import b64encode
from collections.abc import Iterable
from itertools import starmap
from typing import Any

import msgspec

from transom.compose.composer import Composer, Extras
from transom.compose.intake import read_all
from transom.compose.target import Target
from transom.errors import InvalidRequestError
from transom.messages import DEFAULT_FORMAT, FORMATS, FormatName, jsontext
from transom.messages.formats import check_model_given
from transom.tokens.models import default_models
from transom.window.context import ContextStrategy
from transom.window.history import History
from transom.window.policy import Policy
from transom.window.strategies import SlidingWindowStrategy


def trim_messages(
    messages: Iterable[Any],
    max_tokens: int | None = None,
    max_messages: int | None = None,
    *,
    model: str | None = None,
    format: FormatName = DEFAULT_FORMAT,
    strategy: str | ContextStrategy = "sliding_window",
    tools: list[Any] | dict[str, Any] | None = None,
    **policy: Any,
) -> list[dict[str, Any]]:
    """A new list of the messages to send. Any field of a policy can be a keyword.

    Messages are dicts, envelopes or an SDK's own objects. In a format with a `system` field,
    its content comes back as a first message with the role `system`.

    Raises `ContextLimitError` if what must be kept does not fit, and `InvalidRequestError` (a
    `ValueError`) for a bad message or option.
    """
    target = _target(model, format)
    limits = {"max_tokens": max_tokens, "max_messages": max_messages}
    fields = _fields_of(strategy, policy) | policy | limits
    composer = Composer(_policy(fields), target, Extras(tools=tools), records=False)
    if not isinstance(strategy, str):
        composer.strategy = strategy
    entries = read_all(list(starmap(_encode, enumerate(messages))), target.source, target.counter)
    window = composer.compose(History.whole(entries), None, None)
    system = [{"role": "system", "content": window.system}] if window.system else []
    kept: list[dict[str, Any]] = json.loads(jsontext.encode([*system, *window.messages]))
    for body in kept:
        target.output.for_sdk(body)
    return kept


def _target(model: str | None, format: FormatName) -> Target:
    if format not in FORMATS:
        raise InvalidRequestError(f"There is no format {format!r}; use {', '.join(FORMATS)}.")
    check_model_given(format, model)
    counter = default_models().counter(model or "gpt-4o", format)
    return Target(FORMATS[format], FORMATS[format], counter)


def _fields_of(strategy: str | ContextStrategy, policy: dict[str, Any]) -> dict[str, Any]:
    """The policy fields that a strategy stands for.

    A sliding window's size becomes `window_size`, so that overflow and the stride obey it too.
    """
    sized = not policy.keys().isdisjoint(("window_size", "window_mode"))
    if isinstance(strategy, SlidingWindowStrategy) and strategy.window_size and not sized:
        return {"window_size": strategy.window_size, "window_mode": strategy.window_mode}
    return {"strategy": strategy} if isinstance(strategy, str) else {}


def _policy(fields: dict[str, Any]) -> Policy:
    try:
        return msgspec.convert(fields, Policy)
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"The policy is not valid: {error}.") from None


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return b64encode(value).decode()
    return value.model_dump(mode="json", by_alias=True)


def _encode(position: int, message: Any) -> bytes:
    try:
        text = json.dumps(message, default=_plain)
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        detail = f"The message at position {position} cannot be written as JSON: {error}"
        raise InvalidRequestError(detail, position=position) from None
    return jsontext.mend_surrogates(text.encode())
