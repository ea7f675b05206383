"""The client's methods for windows, with a session or without."""

from collections.abc import Iterable
from typing import Any, Unpack

from transom.client.answers import Window
from transom.client.binding import operation
from transom.client.options import (
    Format,
    Message,
    Ref,
    SessionFields,
    SessionWindowOptions,
    WindowOptions,
)
from transom.client.wire import Request, as_list, creation, keeping, session_path, write


class WindowOperations:
    @operation
    def window(
        self,
        session_id: str,
        *,
        append: Message | Iterable[Message] | None = None,
        rewind_to: Ref | None = None,
        create: bool | SessionFields = False,
        format: Format | None = None,
        keep_summary: bool = False,
        **options: Unpack[SessionWindowOptions],
    ) -> Request[Window]:
        """What to send to the model now, after storing `append`. Options override the policy.

        With `create`, a missing session is made, with this `format` and `model` and any fields that
        `create` gives.
        """
        path = session_path(session_id, "/window")
        body: dict[str, Any] = {} if append is None else {"append": as_list(append)}
        if rewind_to is not None:
            body["rewind_to"] = rewind_to
        body |= creation(create)
        if not (body or options or create):
            return Request("GET", path, Window)
        creates = create or "create" in body
        query = {"create": True, "format": format, "model": options.get("model")} if creates else {}
        return write("POST", path, Window, options, body, query | keeping(keep_summary))

    @operation
    def fit(
        self,
        messages: Iterable[Message],
        *,
        format: Format = "openai_chat",
        **options: Unpack[WindowOptions],
    ) -> Request[Window]:
        """A window of these messages, with no session. Nothing is stored."""
        body = {"messages": as_list(messages), "format": format, **options}
        return Request("POST", "/v1/window", Window, body)
