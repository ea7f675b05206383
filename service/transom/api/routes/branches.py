from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.runtime.caller import Outcome
from transom.sessions import branches
from transom.sessions.shapes import Branch, Editing, MessagePaging, Page, Paging, Record, Session

routes = Routes("Branches")

_ONE = "/v1/sessions/{id}/branches/{branch}"


@routes("GET", "/v1/sessions/{id}/branches")
async def list_branches(request: ApiRequest, id: str, query: Paging) -> Outcome[Page[Branch]]:
    """List the branches that rewinds and syncs have set aside, oldest first."""
    return await branches.page(request.reader, id, query)


@routes("GET", f"{_ONE}/messages")
async def list_branch_messages(
    request: ApiRequest, id: str, branch: str, query: MessagePaging
) -> Outcome[Page[Record]]:
    """List a branch's messages, oldest first."""
    return await branches.records(request.reader, id, branch, query)


@routes("POST", f"{_ONE}/activate")
async def activate_branch(
    request: ApiRequest, id: str, branch: str, query: Editing
) -> Outcome[Session]:
    """Swap a branch with the messages that now follow its `after`.

    Those become a new branch. All messages keep their ids.
    """
    return await branches.activate(request.writer(keep_summary=query.keep_summary), id, branch)


@routes("DELETE", _ONE, status=204)
async def delete_branch(request: ApiRequest, id: str, branch: str) -> Outcome[None]:
    """Erase a branch, and any that follow its messages."""
    return await branches.erase(request.writer(), id, branch)
