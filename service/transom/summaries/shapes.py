"""A summary, as callers send and get it."""

from typing import Annotated

from msgspec import Meta, Struct

from transom.sessions.ids import Ref


class NewSummary(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(min_length=1)]
    through: Ref
    """The last message that it covers."""


class Summary(Struct):
    text: str
    through: str
