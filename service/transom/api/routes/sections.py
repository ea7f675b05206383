from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.runtime.caller import Outcome
from transom.sections import editing as sections
from transom.sections.shapes import Section, Sections
from transom.summaries import editing as summaries
from transom.summaries.shapes import NewSummary, Summary

routes = Routes("Sections and summaries")

_SECTION = "/v1/sessions/{id}/context/{name}"
_SUMMARY = "/v1/sessions/{id}/summary"


@routes("GET", "/v1/sessions/{id}/context")
async def list_sections(request: ApiRequest, id: str) -> Outcome[Sections]:
    """List a session's sections, by name."""
    return await sections.read_all(request.reader, id)


@routes("PUT", _SECTION, example={"content": "Refunds are given within 30 days."})
async def set_section(request: ApiRequest, id: str, name: str, body: Section) -> Outcome[Section]:
    """Keep a section on the session. Every window carries it, after the system prompt."""
    return await sections.put(request.writer(), id, name, body)


@routes("GET", _SECTION)
async def read_section(request: ApiRequest, id: str, name: str) -> Outcome[Section]:
    """Read a section as it was stored."""
    return await sections.read(request.reader, id, name)


@routes("DELETE", _SECTION, status=204)
async def delete_section(request: ApiRequest, id: str, name: str) -> Outcome[None]:
    """Delete a section."""
    return await sections.remove(request.writer(), id, name)


@routes("GET", _SUMMARY)
async def read_summary(request: ApiRequest, id: str) -> Outcome[Summary]:
    """Read the session's summary."""
    return await summaries.read(request.reader, id)


@routes("PUT", _SUMMARY, example={"text": "Ada asked about order 7.", "through": -1})
async def set_summary(request: ApiRequest, id: str, body: NewSummary) -> Outcome[Summary]:
    """Store a summary of the messages up to and including `through`.

    Windows that drop messages carry it. Changing or removing a message that it covers deletes it,
    unless that write has `keep_summary=true`.
    """
    return await summaries.put(request.writer(), id, body)


@routes("DELETE", _SUMMARY, status=204)
async def delete_summary(request: ApiRequest, id: str) -> Outcome[None]:
    """Delete the summary, if there is one."""
    return await summaries.remove(request.writer(), id)
