"""The client's methods for windows, with a session or without, and for their recordings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from types import NoneType
from typing import Any, Unpack

from transom.client.answers import Page, Recording, RecordingSummary, Window
from transom.client.binding import listing, operation
from transom.client.options import (
    Format,
    Guards,
    Message,
    Ref,
    SessionFields,
    SessionWindowOptions,
    WindowOptions,
)
from transom.client.replies import LastWindows
from transom.client.wire import (
    Request,
    as_list,
    creation,
    keeping,
    path_segment,
    session_path,
    write,
)


class WindowOperations:
    _last_windows: LastWindows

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
        note = partial(self._last_windows.note, session_id)
        body: dict[str, Any] = {}
        fields: Mapping[str, Any] = options
        if append is not None:
            body["append"], fields = self._last_windows.appending(session_id, append, options)
        if rewind_to is not None:
            body["rewind_to"] = rewind_to
        body |= creation(create)
        creates = create or "create" in body
        query = {"create": True, "format": format, "model": options.get("model")} if creates else {}
        request = write("POST", path, Window, fields, body, query | keeping(keep_summary))
        return replace(request, on_answer=note)

    @listing
    def list_windows(
        self,
        session_id: str,
        *,
        since: datetime | None = None,
        before: datetime | None = None,
        page_size: int | None = None,
    ) -> Request[Page[RecordingSummary]]:
        """A session's recorded windows, newest first. The times need a time zone."""
        times = {"since": since, "before": before}
        query = {name: time.isoformat() for name, time in times.items() if time is not None}
        path = session_path(session_id, "/windows")
        return Request("GET", path, Page[RecordingSummary], query=query | {"limit": page_size})

    @operation
    def get_window(self, session_id: str, window_id: str) -> Request[Recording]:
        """A recorded window as it was served, less any message that has been erased since."""
        path = session_path(session_id, "/windows/" + path_segment("A window's id", window_id))
        return Request("GET", path, Recording)

    @operation
    def delete_windows(self, session_id: str, **guards: Unpack[Guards]) -> Request[None]:
        """Erase all of a session's recordings."""
        return write("DELETE", session_path(session_id, "/windows"), NoneType, guards)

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
