"""The client's methods for a session's messages, its system prompt, and search."""

from collections.abc import Iterable
from types import NoneType
from typing import Literal, Unpack

from transom.client.answers import Hit, Page, Record, ResultText, SystemPrompt, Written
from transom.client.binding import listing, operation
from transom.client.options import (
    AppendOptions,
    Format,
    Guards,
    Message,
    MessagePatch,
    Prompt,
    Ref,
    SessionFields,
)
from transom.client.replies import LastWindows
from transom.client.wire import (
    Request,
    as_list,
    creation,
    encoded_body,
    keeping,
    path_segment,
    session_path,
    write,
)


class MessageOperations:
    _last_windows: LastWindows

    @operation
    def append(
        self,
        session_id: str,
        messages: Message | Iterable[Message],
        *,
        rewind_to: Ref | None = None,
        create: bool | SessionFields = False,
        format: Format | None = None,
        model: str | None = None,
        keep_summary: bool = False,
        **options: Unpack[AppendOptions],
    ) -> Request[Written]:
        """Append one message or many, all or none, after any rewind or sync.

        With `create`, a missing session is made, with this `format` and `model` and any fields that
        `create` gives. A provider's whole answer stands for its messages and its `usage`.
        """
        sent, fields = self._last_windows.appending(session_id, messages, options)
        body = {"messages": sent, "rewind_to": rewind_to, **creation(create)}
        query = {"create": bool(create) or None, "format": format, "model": model}
        query |= keeping(keep_summary)
        return write("POST", session_path(session_id, "/messages"), Written, fields, body, query)

    @listing
    def list_messages(
        self,
        session_id: str,
        *,
        order: Literal["asc", "desc"] = "asc",
        after: str | None = None,
        page_size: int | None = None,
    ) -> Request[Page[Record]]:
        """A session's records, from one end or from past the message whose id is `after`."""
        query = {"order": order, "after": after, "limit": page_size}
        return Request("GET", session_path(session_id, "/messages"), Page[Record], query=query)

    @operation
    def replace_messages(
        self,
        session_id: str,
        messages: Iterable[Message],
        *,
        keep_summary: bool = False,
        **guards: Unpack[Guards],
    ) -> Request[Written]:
        """Replace the whole history."""
        path, body = session_path(session_id, "/messages"), {"messages": as_list(messages)}
        return write("PUT", path, Written, guards, body, keeping(keep_summary))

    @operation
    def clear_messages(
        self,
        session_id: str,
        *,
        keep_pinned: bool = False,
        keep_summary: bool = False,
        **guards: Unpack[Guards],
    ) -> Request[None]:
        """Clear the history, and keep the session."""
        path = session_path(session_id, "/messages")
        query = {"keep_pinned": keep_pinned, **keeping(keep_summary)}
        return write("DELETE", path, NoneType, guards, query=query)

    @operation
    def get_message(self, session_id: str, ref: Ref) -> Request[Record]:
        """One record, by its id or its index."""
        return Request("GET", _message_path(session_id, ref), Record)

    @operation
    def replace_message(
        self,
        session_id: str,
        ref: Ref,
        message: Message,
        *,
        keep_summary: bool = False,
        **guards: Unpack[Guards],
    ) -> Request[Record]:
        """Replace one message in place. Its id stays."""
        path = _message_path(session_id, ref)
        return write("PUT", path, Record, guards, encoded_body(message), keeping(keep_summary))

    @operation
    def update_message(
        self, session_id: str, ref: Ref, **patch: Unpack[MessagePatch]
    ) -> Request[Record]:
        """Pin or unpin a message, or merge into its metadata."""
        return write("PATCH", _message_path(session_id, ref), Record, patch, {})

    @operation
    def delete_message(
        self, session_id: str, ref: Ref, *, keep_summary: bool = False, **guards: Unpack[Guards]
    ) -> Request[Record]:
        """Remove one message, and return its record."""
        path = _message_path(session_id, ref)
        return write("DELETE", path, Record, guards, query=keeping(keep_summary))

    @operation
    def get_result(
        self, session_id: str, call_id: str, *, offset: int = 0, limit: int | None = None
    ) -> Request[ResultText]:
        """The stored text of the latest result for a tool call, or `limit` characters of it."""
        name = path_segment("A call's id", call_id, slashes=True)
        query = {"offset": offset, "limit": limit}
        return Request("GET", session_path(session_id, f"/results/{name}"), ResultText, query=query)

    @operation
    def get_system_prompt(self, session_id: str) -> Request[SystemPrompt]:
        """The first message's text if it is a system or developer message, else empty text."""
        return Request("GET", session_path(session_id, "/system-prompt"), SystemPrompt)

    @operation
    def set_system_prompt(
        self,
        session_id: str,
        content: Prompt,
        *,
        keep_summary: bool = False,
        **guards: Unpack[Guards],
    ) -> Request[SystemPrompt]:
        """Update the system prompt, or insert one in front."""
        path = session_path(session_id, "/system-prompt")
        return write("PUT", path, SystemPrompt, guards, {"content": content}, keeping(keep_summary))

    @operation
    def transcript(self, session_id: str) -> Request[str]:
        """The history as text, with `role: content` for each message."""
        return Request("GET", session_path(session_id, "/transcript"), str)

    @listing
    def search(
        self,
        text: str,
        *,
        session_id: str | None = None,
        owner: str | None = None,
        order: Literal["newest", "relevance"] | None = None,
        fields: Literal["snippet"] | None = None,
        page_size: int | None = None,
    ) -> Request[Page[Hit]]:
        """The messages that match `text`, in one session, in one owner's or in all."""
        if session_id is not None:
            path_segment("A session's id", session_id)
        query = {"q": text, "session_id": session_id, "owner": owner, "limit": page_size}
        query |= {"order": order, "fields": fields}
        return Request("GET", "/v1/search", Page[Hit], query=query)


def _message_path(session_id: str, ref: Ref) -> str:
    name = f"{ref:d}" if isinstance(ref, int) else path_segment("A message's id", ref)
    return session_path(session_id, f"/messages/{name}")
