from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.recordings import reading, retention
from transom.recordings.shapes import Recording, RecordingQuery, RecordingSummary
from transom.runtime.caller import Outcome
from transom.sessions.shapes import Page

routes = Routes("Recordings")

_ALL = "/v1/sessions/{id}/windows"


@routes("GET", _ALL)
async def list_windows(
    request: ApiRequest, id: str, query: RecordingQuery
) -> Outcome[Page[RecordingSummary]]:
    """List the windows that were recorded, newest first, without their messages."""
    return await reading.page(request.reader, id, query)


@routes("GET", f"{_ALL}/{{window_id}}")
async def read_recorded_window(request: ApiRequest, id: str, window_id: str) -> Outcome[Recording]:
    """Get a recorded window as it was served, less any message that has been erased since."""
    return await reading.read(request.reader, id, window_id)


@routes("DELETE", _ALL, status=204)
async def delete_windows(request: ApiRequest, id: str) -> Outcome[None]:
    """Erase all of a session's recordings."""
    return await retention.erase(request.writer(), id)
