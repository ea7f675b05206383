"""The client's methods for tokens, budgets and a session's sections of context."""

from collections.abc import Sequence
from types import NoneType
from typing import Unpack

from transom.client.answers import (
    Budget,
    ConstructedContext,
    Section,
    Sections,
    TokenCount,
    Truncation,
)
from transom.client.binding import operation
from transom.client.options import Guards, Json
from transom.client.wire import Request, encoded_body, section_suffix, session_path, write


class ContextOperations:
    @operation
    def count_tokens(
        self, text: str, *, model: str | None = None, budget: int | None = None
    ) -> Request[TokenCount]:
        """Count a text, and say whether it fits `budget`."""
        body = {"text": text, "model": model, "budget": budget}
        return Request("POST", "/v1/tokens/count", TokenCount, body)

    @operation
    def truncate_text(
        self, text: str, max_tokens: int, *, model: str | None = None
    ) -> Request[Truncation]:
        """Cut a text to at most `max_tokens`."""
        body = {"text": text, "max_tokens": max_tokens, "model": model}
        return Request("POST", "/v1/tokens/truncate", Truncation, body)

    @operation
    def allocate_budget(self, total: int, sections: Sequence[Json]) -> Request[Budget]:
        """Share `total` among sections, each with a `name` and either `tokens` or `weight`."""
        return Request("POST", "/v1/budgets", Budget, {"total": total, "sections": sections})

    @operation
    def set_section(
        self,
        session_id: str,
        name: str,
        section: Json | ConstructedContext,
        **guards: Unpack[Guards],
    ) -> Request[Section]:
        """Keep a section of context in every window: one with `content`, or with a `graph`."""
        return write("PUT", _section_path(session_id, name), Section, guards, encoded_body(section))

    @operation
    def get_sections(self, session_id: str) -> Request[Sections]:
        """All of a session's sections, by name."""
        return Request("GET", session_path(session_id, "/context"), Sections)

    @operation
    def get_section(self, session_id: str, name: str) -> Request[Section]:
        """A section, as it is stored."""
        return Request("GET", _section_path(session_id, name), Section)

    @operation
    def delete_section(self, session_id: str, name: str, **guards: Unpack[Guards]) -> Request[None]:
        """Remove a section."""
        return write("DELETE", _section_path(session_id, name), NoneType, guards)


def _section_path(session_id: str, name: str) -> str:
    return session_path(session_id, section_suffix(name))
