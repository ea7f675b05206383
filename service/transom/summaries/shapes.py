"""A summary, as callers send and get it."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from transom.sessions.ids import Ref

_COVERS_EVICTED = Meta(
    description="True if it covers messages that are not stored, so that every window carries it."
)


class NewSummary(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(min_length=1)]
    through: Annotated[
        Ref | None, Meta(description="The last message that it covers, or null for no stored one.")
    ]
    covers_evicted: Annotated[bool, _COVERS_EVICTED] = False


class Summary(Struct):
    text: str
    through: str
    covers_evicted: Annotated[bool | UnsetType, _COVERS_EVICTED] = UNSET
