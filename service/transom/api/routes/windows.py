import msgspec

from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.compose.result import Window
from transom.errors import InvalidRequestError
from transom.runtime.caller import Outcome
from transom.sessions.shapes import options_of
from transom.turns import windows
from transom.turns.shapes import (
    Creation,
    SessionWindowRequest,
    StatelessWindowRequest,
    WindowQuery,
    WindowRequest,
)

routes = Routes("Windows")

_HELLO = {"role": "user", "content": "Hi"}


@routes("GET", "/v1/sessions/{id}/window")
async def read_window(request: ApiRequest, id: str, query: WindowQuery) -> Outcome[Window]:
    """Get the window to send to the model."""
    return await windows.read(request.reader, id, WindowRequest(**msgspec.structs.asdict(query)))


@routes("POST", "/v1/sessions/{id}/window", writes=False, example={"append": [_HELLO]})
async def request_window(
    request: ApiRequest, id: str, query: Creation, body: SessionWindowRequest
) -> Outcome[Window]:
    """Get the window, with tools and instructions counted, storing `append` first.

    If the window cannot be made, nothing is stored.
    """
    if (query.model or query.format) and not query.create:
        raise InvalidRequestError(
            "In the query, `model` and `format` go with `create=true`. For this window alone, "
            "give `model` or `output_format` in the body."
        )
    if not (body.appends or query.create or options_of(body)):
        return await windows.read(request.reader, id, body, may_record=not request.grant.read_only)
    caller = request.writer(body.identity, keep_summary=query.keep_summary)
    return await windows.append_and_read(caller, id, body, query)


@routes("POST", "/v1/window", writes=False, example={"messages": [_HELLO], "max_tokens": 8000})
async def fit_messages(request: ApiRequest, body: StatelessWindowRequest) -> Window:
    """Get a window of the messages given. Nothing is stored."""
    return await windows.stateless(request.reader, body)
