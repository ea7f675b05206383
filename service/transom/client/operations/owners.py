"""The client's methods for owners: their sections, and erasing all that is theirs."""

from types import NoneType
from typing import Unpack

from transom.client.answers import ConstructedContext, Erased, Section, Sections
from transom.client.binding import operation
from transom.client.options import Json, Once
from transom.client.wire import Request, encoded_body, owner_path, section_suffix, write


class OwnerOperations:
    @operation
    def set_owner_section(
        self, owner: str, name: str, section: Json | ConstructedContext, **guards: Unpack[Once]
    ) -> Request[Section]:
        """Keep a section of context in every window of each of the owner's sessions."""
        path = owner_path(owner, section_suffix(name))
        return write("PUT", path, Section, guards, encoded_body(section))

    @operation
    def get_owner_sections(self, owner: str) -> Request[Sections]:
        """All of an owner's sections, by name."""
        return Request("GET", owner_path(owner, "/context"), Sections)

    @operation
    def get_owner_section(self, owner: str, name: str) -> Request[Section]:
        """An owner's section, as it is stored."""
        return Request("GET", owner_path(owner, section_suffix(name)), Section)

    @operation
    def delete_owner_section(self, owner: str, name: str, **guards: Unpack[Once]) -> Request[None]:
        """Remove an owner's section."""
        return write("DELETE", owner_path(owner, section_suffix(name)), NoneType, guards)

    @operation
    def delete_owner(self, owner: str, **guards: Unpack[Once]) -> Request[Erased]:
        """Erase an owner's sessions and sections."""
        return write("DELETE", owner_path(owner), Erased, guards)
