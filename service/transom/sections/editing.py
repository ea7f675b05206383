"""Stores, reads and deletes the sections that are kept on a session."""

import msgspec

from transom.runtime.caller import Caller, Outcome
from transom.sections.keeper import Keeper, check_name
from transom.sections.shapes import Section, Sections
from transom.sessions import changes, ids
from transom.sessions.lookup import session_in
from transom.sessions.write import Write, write_session


async def put(caller: Caller, session_id: str, name: str, section: Section) -> Outcome[Section]:
    async def apply(write: Write) -> None:
        if (count := await _keeper(write).put(name, body, section.graph)) is not None:
            _changed(write, count)

    check_name(name)
    body = msgspec.json.encode(section)
    written = await write_session(
        caller, session_id, apply, has_target=lambda write: _keeper(write).has(name)
    )
    return Outcome(section, written.etag)


async def read(caller: Caller, session_id: str, name: str) -> Outcome[Section]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        section = await Keeper.of_session(caller, connection, session.key).read(check_name(name))
    return Outcome(section, ids.etag(session))


async def read_all(caller: Caller, session_id: str) -> Outcome[Sections]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        sections = await Keeper.of_session(caller, connection, session.key).read_all()
    return Outcome(sections, ids.etag(session))


async def remove(caller: Caller, session_id: str, name: str) -> Outcome[None]:
    async def apply(write: Write) -> None:
        await _keeper(write).remove(name)
        _changed(write, write.session.section_count - 1)

    check_name(name)
    return await write_session(caller, session_id, apply)


def _keeper(write: Write) -> Keeper:
    return Keeper.of_session(write.caller, write.connection, write.session.key)


def _changed(write: Write, count: int) -> None:
    write.touch()
    write.session.section_count = count
    changes.mark_prefix_changed(write)
