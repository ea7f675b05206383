"""What a use case is handed, and what it hands back."""

from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Generic, TypeVar
from uuid import UUID

from msgspec import Struct, field

from transom.runtime.memory import AnswerRoom
from transom.runtime.service import Service
from transom.store.hashing import digest
from transom.store.receipts import IdempotencyKey
from transom.tokens.usage import Usage

T = TypeVar("T")


class Attempt(Struct, frozen=True):
    """One try at a write by a client that numbers its tries, but sends no idempotency key."""

    number: int
    """Zero for the first."""
    request: UUID
    """A hash of the request, which is the same for every try."""
    arrived: float = field(default_factory=monotonic)


class Caller(Struct, frozen=True):
    """Who is asking, and the conditions that they put on a write."""

    service: Service
    tenant: str
    idempotency_key: IdempotencyKey | None = None
    if_match: tuple[str, ...] | None = None
    if_none_match: tuple[str, ...] | None = None
    attempt: Attempt | None = None
    room: AnswerRoom | None = None
    """Background work has none, since it sends no answer."""
    keep_summary: bool = False
    """The session's summary stays, even if the write changes messages that it covers."""

    def reserve(self, size: int) -> None:
        """Take memory for `size` more stored bytes, before they are read, until the answer is sent.

        If there is none, this raises `NeedRoom`, and the use case is run again once there is. So it
        may be called with a connection or a lock in hand, but never after a write has committed.
        """
        if self.room is not None:
            self.room.reserve(size)

    async def in_turn(self, work: Callable[[], Awaitable[T]]) -> T:
        """Make the next part of a streamed answer, giving back the memory of the part before."""
        return await (work() if self.room is None else self.room.run(work))

    def key_of(self, session_id: str) -> UUID:
        """The key of this tenant's session with that id, whether or not it exists."""
        return digest(self.tenant, session_id)


class Spent(Struct, frozen=True):
    """Usage that a write stored. `model` is the price list's name for the model, if it has one."""

    model: str | None
    usage: Usage


class Outcome(Struct, Generic[T]):
    """An answer about a session, with the session's ETag."""

    value: T
    etag: str | None = None
    already_there: bool = False
    """A create found the session, and left it alone."""
    spent: Spent | None = None
