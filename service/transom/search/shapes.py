"""What callers send to a search, and get from it."""

from typing import Annotated, Literal, cast

from msgspec import UNSET, Meta, Raw

from transom.sessions.shapes import Paging, Record

NO_MESSAGE = cast(Raw, UNSET)  # A hit is the only record that may lack its message.


class SearchQuery(Paging, kw_only=True):
    q: Annotated[str, Meta(description="Words that must all be there. Quotes make a phrase.")]
    session_id: str | None = None
    owner: Annotated[str | None, Meta(description="Only this owner's sessions.")] = None
    order: Annotated[
        Literal["newest", "relevance"],
        Meta(description="With `relevance`, any word may match, and the best come first."),
    ] = "newest"
    fields: Annotated[
        Literal["snippet"] | None, Meta(description="`snippet` leaves `message` out of each hit.")
    ] = None


class Hit(Record, kw_only=True):
    message: Annotated[
        Raw,
        Meta(
            description="As it was sent. It is there unless the search has `fields=snippet`.",
            extra_json_schema={"type": ["object", "null"]},
        ),
    ] = NO_MESSAGE
    session_id: str
    snippet: Annotated[str, Meta(description="Plain text around the match, with no markup.")]
