"""The client's methods for branches: the messages that a rewind or a sync has set aside."""

from types import NoneType
from typing import Unpack

from transom.client.answers import Branch, Page, Record, Session
from transom.client.binding import listing, operation
from transom.client.options import Guards
from transom.client.wire import Request, keeping, path_segment, session_path, write


class BranchOperations:
    @listing
    def list_branches(
        self, session_id: str, *, page_size: int | None = None
    ) -> Request[Page[Branch]]:
        """A session's branches, oldest first."""
        path = session_path(session_id, "/branches")
        return Request("GET", path, Page[Branch], query={"limit": page_size})

    @listing
    def list_branch_messages(
        self, session_id: str, branch_id: str, *, page_size: int | None = None
    ) -> Request[Page[Record]]:
        """A branch's records, oldest first."""
        path = _branch_path(session_id, branch_id) + "/messages"
        return Request("GET", path, Page[Record], query={"limit": page_size})

    @operation
    def activate_branch(
        self,
        session_id: str,
        branch_id: str,
        *,
        keep_summary: bool = False,
        **guards: Unpack[Guards],
    ) -> Request[Session]:
        """Swap a branch with the messages that now follow its `after`."""
        path = _branch_path(session_id, branch_id) + "/activate"
        return write("POST", path, Session, guards, query=keeping(keep_summary))

    @operation
    def delete_branch(
        self, session_id: str, branch_id: str, **guards: Unpack[Guards]
    ) -> Request[None]:
        """Erase a branch, and any that follow its messages."""
        return write("DELETE", _branch_path(session_id, branch_id), NoneType, guards)


def _branch_path(session_id: str, branch_id: str) -> str:
    return session_path(session_id, "/branches/" + path_segment("A branch's id", branch_id))
