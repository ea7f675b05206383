from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.sections import owners as sections
from transom.sections.shapes import Section, Sections
from transom.sessions import retention
from transom.sessions.shapes import Erased

routes = Routes("Owners")

_SECTION = "/v1/owners/{owner}/context/{name}"


@routes("GET", "/v1/owners/{owner}/context")
async def list_owner_sections(request: ApiRequest, owner: str) -> Sections:
    """List an owner's sections, by name."""
    return await sections.read_all(request.reader, owner)


@routes("PUT", _SECTION, example={"content": "Ada lives in Leeds, and prefers short answers."})
async def set_owner_section(request: ApiRequest, owner: str, name: str, body: Section) -> Section:
    """Keep a section on an owner.

    Each of their sessions carries it, unless the session has its own section of that name.
    """
    return await sections.put(request.writer(), owner, name, body)


@routes("GET", _SECTION)
async def read_owner_section(request: ApiRequest, owner: str, name: str) -> Section:
    """Read an owner's section as it was stored."""
    return await sections.read(request.reader, owner, name)


@routes("DELETE", _SECTION, status=204)
async def delete_owner_section(request: ApiRequest, owner: str, name: str) -> None:
    """Delete an owner's section."""
    await sections.remove(request.writer(), owner, name)


@routes("DELETE", "/v1/owners/{owner}")
async def erase_owner(request: ApiRequest, owner: str) -> Erased:
    """Erase an owner's sessions and sections."""
    return await retention.erase_owner(request.writer(), owner)
