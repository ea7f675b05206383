from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.runtime.caller import Outcome
from transom.sessions import forks, lifecycle, retention
from transom.sessions.shapes import (
    Erased,
    Fork,
    NewSession,
    Page,
    Session,
    SessionPaging,
    SessionPatch,
)

routes = Routes("Sessions")

_NEW = {"id": "support-42", "system_prompt": "Be brief.", "policy": {"max_tokens": 8000}}


@routes("POST", "/v1/sessions", status=201, example=_NEW)
async def create_session(request: ApiRequest, body: NewSession) -> Outcome[Session]:
    """Create a session.

    A taken id is 409 `session_exists`, or with `"if_exists": "return"`, 200 and that session.
    """
    return await lifecycle.create(request.writer(), body)


@routes("GET", "/v1/sessions", filters=True)
async def list_sessions(request: ApiRequest, query: SessionPaging) -> Page[Session]:
    """List sessions, by default last written first."""
    return await lifecycle.recent(request.reader, query, request.filters)


@routes("DELETE", "/v1/sessions", filters=True)
async def erase_sessions(request: ApiRequest) -> Erased:
    """Erase every session whose metadata matches. A filter is required."""
    return await retention.erase(request.writer(), request.filters)


@routes("GET", "/v1/sessions/{id}")
async def read_session(request: ApiRequest, id: str) -> Outcome[Session]:
    """Read a session's settings and totals."""
    return await lifecycle.read(request.reader, id)


@routes("PATCH", "/v1/sessions/{id}", example={"policy": {"max_tokens": 32000, "stride": 0.25}})
async def patch_session(request: ApiRequest, id: str, body: SessionPatch) -> Outcome[Session]:
    """Change a session's settings."""
    return await lifecycle.patch(request.writer(), id, body)


@routes("DELETE", "/v1/sessions/{id}", status=204)
async def delete_session(request: ApiRequest, id: str) -> None:
    """Erase a session, and free its id."""
    await lifecycle.delete(request.writer(), id)


@routes("POST", "/v1/sessions/{id}/fork", status=201, example={"until": -1})
async def fork_session(request: ApiRequest, id: str, body: Fork) -> Outcome[Session]:
    """Copy a session's settings and messages into a new, independent one.

    It has the source's metadata too, unless `metadata` gives other.
    """
    return await forks.fork(request.writer(), id, body)
