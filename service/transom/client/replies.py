"""Finds the `usage` and the `window_id` of a reply, so that the caller need not pass them."""

from collections.abc import Mapping
from threading import Lock
from typing import Any

from transom.client.answers import Window
from transom.client.wire import as_list
from transom.errors import InvalidRequestError

_MAX_SESSIONS = 10_000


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
        if reports := [usage for _, usage in opened if usage is not None]:
            found["usage"] = reports[-1]
        # A caller with a key of their own may repeat the call, whose body must then be the same.
        if window_id is not None and options.get("idempotency_key") is None:
            found["window_id"] = window_id
        return [message for messages, _ in opened for message in messages], found | dict(options)


def _open(given: Any) -> tuple[list[Any], Any]:
    """The messages in a provider's whole answer, and its usage. Anything else is one message."""

    def field(of: Any, name: str) -> Any:
        return of.get(name) if isinstance(of, Mapping) else getattr(of, name, None)

    usage, output = field(given, "usage"), field(given, "output")
    if field(given, "role") is not None:  # Anthropic's answer is itself the message.
        return [given], usage if field(given, "type") == "message" else None
    if (choices := field(given, "choices")) is not None:
        return [field(_only(choices, "choices"), "message")], usage
    if (candidates := field(given, "candidates")) is not None:
        usage = field(given, "usage_metadata") or field(given, "usageMetadata")
        return [field(_only(candidates, "candidates"), "content")], usage
    if field(given, "object") == "response":
        return list(output), usage
    if field(given, "stopReason") is not None and field(output, "message") is not None:
        return [output["message"]], usage
    return [given], None


def _only(alternatives: Any, name: str) -> Any:
    if len(alternatives) != 1:
        raise InvalidRequestError(
            f"The answer has {len(alternatives)} `{name}`. Append the message of the one that you "
            "choose, and pass `usage` beside it."
        )
    return alternatives[0]
