"""Finds the `usage` and the `window_id` of a reply, so that the caller need not pass them."""

from collections.abc import Mapping
from threading import Lock
from typing import Any

from transom.client.answers import Window
from transom.client.wire import as_list
from transom.errors import InvalidRequestError

_MAX_SESSIONS = 10_000
_MODELS_ROLES = ("assistant", "model")


class LastWindows:
    """The id of each session's last window, until the next append."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}
        self._lock = Lock()

    def note(self, session_id: str, window: Window) -> None:
        with self._lock:
            self._ids.pop(session_id, None)
            if window.window_id is not None:
                self._ids[session_id] = window.window_id
            if len(self._ids) > _MAX_SESSIONS:
                del self._ids[next(iter(self._ids))]

    def appending(
        self, session_id: str, given: Any, options: Mapping[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The messages in `given`, and `options` with what the caller has left out."""
        with self._lock:
            window_id = self._ids.pop(session_id, None)
        opened = [_open(each) for each in as_list(given)]
        found: dict[str, Any] = {}
        # The server gives `usage` to the last reply, so that of an earlier one must not be sent.
        for messages, usage in opened:
            if messages and usage is not None:
                found["usage"] = usage
            elif messages and _field(messages[0], "role") in _MODELS_ROLES:
                found.pop("usage", None)
        # A caller with a key of their own may repeat the call, whose body must then be the same.
        if window_id is not None and options.get("idempotency_key") is None:
            found["window_id"] = window_id
        return [message for messages, _ in opened for message in messages], found | dict(options)


def _open(given: Any) -> tuple[list[Any], Any]:
    """The messages in a provider's whole answer, and its usage. Anything else is one message."""
    usage, output = _field(given, "usage"), _field(given, "output")
    if _field(given, "role") is not None:  # Anthropic's answer is itself the message.
        return [given], usage if _field(given, "type") == "message" else None
    if (choices := _field(given, "choices")) is not None:
        return [_field(_only(choices, "choices"), "message")], usage
    if (candidates := _field(given, "candidates")) is not None:
        usage = _field(given, "usage_metadata") or _field(given, "usageMetadata")
        return [_field(_only(candidates, "candidates"), "content")], usage
    if _field(given, "object") == "response":
        return list(output), usage
    if _field(given, "stopReason") is not None and _field(output, "message") is not None:
        return [output["message"]], usage
    return [given], None


def _field(of: Any, name: str) -> Any:
    return of.get(name) if isinstance(of, Mapping) else getattr(of, name, None)


def _only(alternatives: Any, name: str) -> Any:
    if len(alternatives) != 1:
        raise InvalidRequestError(
            f"The answer has {len(alternatives)} `{name}`. Append the message of the one that you "
            "choose, and pass `usage` beside it."
        )
    return alternatives[0]
