"""The client's methods for sessions and their summaries."""

from types import NoneType
from typing import Literal, Unpack

from transom.client.answers import Erased, Page, Session, Summary
from transom.client.binding import listing, operation
from transom.client.options import Fork, Guards, Json, NewSession, Once, Ref, SessionPatch
from transom.client.wire import Request, as_text, session_path, write
from transom.errors import InvalidRequestError


class SessionOperations:
    @operation
    def create_session(
        self, id: str | None = None, **fields: Unpack[NewSession]
    ) -> Request[Session]:
        """Create a session. A taken id is an error, unless `if_exists="return"`."""
        return write("POST", "/v1/sessions", Session, fields, {"id": id})

    @listing
    def list_sessions(
        self,
        *,
        owner: str | None = None,
        metadata: Json | None = None,
        order: Literal["updated", "created", "last_message"] | None = None,
        page_size: int | None = None,
    ) -> Request[Page[Session]]:
        """The sessions with this owner and metadata, newest first. By default, last written."""
        query = {"owner": owner, "order": order, "limit": page_size, **_filters(metadata or {})}
        return Request("GET", "/v1/sessions", Page[Session], query=query)

    @operation
    def get_session(self, session_id: str) -> Request[Session]:
        """A session's settings and totals."""
        return Request("GET", session_path(session_id), Session)

    @operation
    def update_session(self, session_id: str, **patch: Unpack[SessionPatch]) -> Request[Session]:
        """Merge these fields into a session's settings. `None` removes a value."""
        return write("PATCH", session_path(session_id), Session, patch, {})

    @operation
    def delete_session(self, session_id: str, **guards: Unpack[Guards]) -> Request[None]:
        """Erase a session, and free its id."""
        return write("DELETE", session_path(session_id), NoneType, guards)

    @operation
    def delete_sessions(self, *, metadata: Json, **guards: Unpack[Once]) -> Request[Erased]:
        """Erase every session whose metadata has these values."""
        if not metadata:
            raise InvalidRequestError("Erasing sessions needs at least one metadata value.")
        return write("DELETE", "/v1/sessions", Erased, guards, query=_filters(metadata))

    @operation
    def fork_session(self, session_id: str, **fields: Unpack[Fork]) -> Request[Session]:
        """Copy a session, through the message `until` if that is given."""
        return write("POST", session_path(session_id, "/fork"), Session, fields, {})

    @operation
    def get_summary(self, session_id: str) -> Request[Summary]:
        """The summary that windows carry once they drop messages."""
        return Request("GET", session_path(session_id, "/summary"), Summary)

    @operation
    def set_summary(
        self, session_id: str, text: str, *, through: Ref, **guards: Unpack[Guards]
    ) -> Request[Summary]:
        """Store a summary of the history up to and including the message `through`."""
        body = {"text": text, "through": through}
        return write("PUT", session_path(session_id, "/summary"), Summary, guards, body)

    @operation
    def delete_summary(self, session_id: str, **guards: Unpack[Guards]) -> Request[None]:
        """Remove the summary."""
        return write("DELETE", session_path(session_id, "/summary"), NoneType, guards)


def _filters(metadata: Json) -> dict[str, str]:
    """Metadata filters as query parameters.

    Values are made text here, since a `None` would be left out of the query and match everything.
    """
    return {f"metadata.{key}": as_text(value) for key, value in metadata.items()}
