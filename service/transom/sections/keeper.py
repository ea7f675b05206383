"""The rules for stored sections, which are the same for a session's and for an owner's."""

from typing import Literal, Self
from uuid import UUID

from msgspec import Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import InvalidRequestError, SectionNotFoundError, TooLargeError
from transom.runtime.caller import Caller
from transom.sections.shapes import MAX_SECTIONS, Section, Sections, decode_section
from transom.sessions import ids
from transom.store import sections
from transom.store.graph_reader import GraphReader
from transom.store.sections import StoredSections

_SUBJECTS = {"session": "A session", "owner": "An owner"}


def check_name(name: str) -> str:
    return ids.check_name("A section's name", name)


class Keeper(Struct, frozen=True):
    """Reads and changes the sections of one session or owner. A change needs its lock."""

    caller: Caller
    connection: AsyncConnection
    stored: StoredSections
    kind: Literal["session", "owner"]

    @classmethod
    def of_session(cls, caller: Caller, connection: AsyncConnection, key: UUID) -> Self:
        return cls(caller, connection, sections.of_session(connection, key), "session")

    @classmethod
    def of_owner(cls, caller: Caller, connection: AsyncConnection, owner: str) -> Self:
        return cls(caller, connection, sections.of_owner(connection, caller.tenant, owner), "owner")

    async def has(self, name: str) -> bool:
        return await self.stored.find(name) is not None

    async def read(self, name: str) -> Section:
        if (body := await self.stored.find(name)) is None:
            raise self._missing(name)
        self.caller.reserve(len(body))
        return decode_section(body)

    async def read_all(self) -> Sections:
        _, size = await self.stored.totals()
        self.caller.reserve(size)
        bodies = await self.stored.read_all()
        return Sections({name: decode_section(body) for name, body in bodies.items()})

    async def put(self, name: str, body: bytes, graph: str | None) -> int | None:
        """Returns how many sections there are now, or None if nothing has changed."""
        if graph is not None:  # It must exist.
            await GraphReader.open(self.connection, self.caller.tenant, graph, 0)
        if (old := await self.stored.find(name)) is None:
            ids.check_not_blank("A section's name", name)
        if body == old:
            return None
        await self.stored.put(name, body)
        count, size = await self.stored.totals()
        self._check_limits(count, size)
        return count

    async def remove(self, name: str) -> None:
        if not await self.stored.remove(name):
            raise self._missing(name)

    def _check_limits(self, count: int, size: int) -> None:
        """The limits are on all the sections together, since every window reads them all."""
        subject, limit = _SUBJECTS[self.kind], self.caller.service.settings.max_section_bytes
        if count > MAX_SECTIONS:
            raise InvalidRequestError(f"{subject} may have {MAX_SECTIONS} sections. Delete some.")
        if size > limit:
            raise TooLargeError(f"{subject}'s sections may have {limit} bytes in all.")

    def _missing(self, name: str) -> SectionNotFoundError:
        return SectionNotFoundError(f"The {self.kind} has no section {name!r}.")
