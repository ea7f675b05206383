"""Stores, reads and deletes the sections that are kept on a session."""

import msgspec

from transom.errors import InvalidRequestError, SectionNotFoundError, TooLargeError
from transom.runtime.caller import Caller, Outcome
from transom.sections.shapes import Section, Sections, decode_section
from transom.sessions import changes, ids
from transom.sessions.lookup import session_in
from transom.sessions.write import Write, write_session
from transom.store import sections, supplements
from transom.store.graph_reader import GraphReader

MAX_SECTIONS = 100


async def put(caller: Caller, session_id: str, name: str, section: Section) -> Outcome[Section]:
    async def stored(write: Write) -> bytes | None:
        return await sections.find(write.connection, write.session.key, name)

    async def apply(write: Write) -> None:
        if section.graph is not None:  # It must exist.
            await GraphReader.open(write.connection, caller.tenant, section.graph, 0)
        if (old := await stored(write)) is None:
            ids.check_not_blank("A section's name", name)
        if body != old:
            await sections.put(write.connection, write.session.key, name, body)
            _changed(write, added=1 if old is None else 0)
            await _check_limits(write)

    check_name(name)
    body = msgspec.json.encode(section)
    written = await write_session(caller, session_id, apply, has_target=stored)
    return Outcome(section, written.etag)


async def read(caller: Caller, session_id: str, name: str) -> Outcome[Section]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        body = await sections.find(connection, session.key, check_name(name))
    if body is None:
        raise _missing(name)
    caller.reserve(len(body))
    return Outcome(decode_section(body), ids.etag(session))


async def read_all(caller: Caller, session_id: str) -> Outcome[Sections]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        caller.reserve(await sections.total_size(connection, session.key))
        stored = await supplements.read(connection, session.state)
    decoded = {name: decode_section(body) for name, body in stored.sections.items()}
    return Outcome(Sections(decoded), ids.etag(session))


async def remove(caller: Caller, session_id: str, name: str) -> Outcome[None]:
    async def apply(write: Write) -> None:
        if not await sections.remove(write.connection, write.session.key, name):
            raise _missing(name)
        _changed(write, added=-1)

    check_name(name)
    return await write_session(caller, session_id, apply)


def check_name(name: str) -> str:
    return ids.check_name("A section's name", name)


def _changed(write: Write, *, added: int) -> None:
    write.touch()
    write.session.section_count += added
    changes.mark_prefix_changed(write)


async def _check_limits(write: Write) -> None:
    """The limits are on all of a session's sections together, since every window reads them all."""
    if write.session.section_count > MAX_SECTIONS:
        raise InvalidRequestError(f"A session may have {MAX_SECTIONS} sections. Delete some.")
    limit = write.caller.service.settings.max_section_bytes
    if await sections.total_size(write.connection, write.session.key) > limit:
        raise TooLargeError(f"A session's sections may have {limit} bytes in all.")


def _missing(name: str) -> SectionNotFoundError:
    return SectionNotFoundError(f"The session has no section {name!r}.")
