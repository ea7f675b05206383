"""What a window holds beside the history, and how that shares the budget with it.

Each source of such context, such as sections or the summary, gives the window `Supplement`s. They
are fitted in order of priority, and the history gets the room that they leave. That happens twice:
once before any step is chosen, and again with the plan, for those that depend on whether it drops
any. A block that depends on just which steps are dropped reserves room, and is filled last of all.
"""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto
from operator import attrgetter
from typing import Protocol, Self

import msgspec
from msgspec import Struct

from transom.compose.drafts import Draft
from transom.compose.render import Rendered, finish
from transom.compose.result import IdOf, Notice, Reason, Window
from transom.compose.target import Target
from transom.messages.content import Message, Role, Text
from transom.window.history import History
from transom.window.planner import Plan
from transom.window.policy import Rules
from transom.window.sizes import Size

_BYTES_PER_TOKEN = 8


class Insert(Rendered, frozen=True):
    """A message of the output that is not from the history."""

    reason: Reason
    section: str | None = None

    @classmethod
    def of(
        cls, reason: Reason, role: Role, text: str, target: Target, section: str | None = None
    ) -> list[Self]:
        """The text as one insert, or as none if the output format refuses a blank message."""
        bodies = target.output.write(Message(role, [Text(text)]), lambda _: None)
        rendered = (finish(Draft(body, []), 0, target, set()) for body in bodies)
        return [
            cls(**msgspec.structs.asdict(one), reason=reason, section=section) for one in rendered
        ]


class Place(Enum):
    AFTER_PROMPT = auto()
    """In the prefix that the provider caches, so it suits what seldom changes."""
    BEFORE_NEWEST_TURN = auto()


class Block(Struct, frozen=True, kw_only=True):
    """What a supplement puts into a window."""

    place: Place
    inserts: Sequence[Insert] = ()
    warnings: Sequence[Notice] = ()
    order: int = 0
    """Blocks are placed and reported in this order, which need not be that of their priority."""

    @property
    def tokens(self) -> int:
        return sum(insert.tokens for insert in self.inserts)

    @property
    def size(self) -> Size:
        """The room that it takes from the history."""
        length = sum(insert.size for insert in self.inserts)
        return Size(self.tokens, len(self.inserts), length)

    def filled(self, history: History, plan: Plan) -> "Block":
        """The block to send beside the final plan. It may take no more room than this one."""
        return self

    def warnings_for(self, plan: Plan, id_of: IdOf) -> Sequence[Notice]:
        """`plan` is the final one, which may drop more than the one that `fit` was shown."""
        return self.warnings

    def report(self, window: Window, id_of: IdOf) -> None:
        """Fill in the answer's own field for this kind of context, if it has one."""


class Reservation(Block, frozen=True, kw_only=True):
    """Room for one message, which `fill` makes once the plan is final."""

    fill: Callable[[History, Plan], Block]
    reserved: int

    @property
    def size(self) -> Size:
        return Size(self.reserved, 1, _BYTES_PER_TOKEN * self.reserved)

    def filled(self, history: History, plan: Plan) -> Block:
        return self.fill(history, plan)


class Room(Struct, frozen=True):
    """What a supplement needs to know in order to fit itself."""

    target: Target
    rules: Rules
    free_tokens: int
    """What the budget leaves beside the pinned messages."""
    spare_tokens: int
    """The most that may still be taken: what the newest step and `earlier` leave of that."""
    earlier: Sequence[Block] = ()
    """The blocks of the supplements that were served before this one."""
    plan: Plan | None = None
    """The steps that the window keeps. It is None the first time round."""


class Supplement(Protocol):
    """Context that has been loaded for one window."""

    @property
    def priority(self) -> int:
        """Those with a lower number are served first."""

    @property
    def size(self) -> int:
        """Roughly how many bytes `fit` works on. Large work is done in a thread."""

    def fit(self, room: Room) -> Sequence[Block]:
        """Cut the context to at most `room.spare_tokens`. No I/O, and it may be called again."""


class NeedData(BaseException):
    """Raised by a block's `filled`, to have `load` awaited and the window begun again.

    It is for context that can only be looked up once the plan is known.
    """

    def __init__(self, load: Callable[[], Awaitable[None]]) -> None:
        self.load = load


def fit_supplements(supplements: Sequence[Supplement], room: Room) -> list[Block]:
    """Serve each supplement in turn, and return all their blocks in order."""
    for supplement in sorted(supplements, key=attrgetter("priority")):
        blocks = supplement.fit(room)
        spare = room.spare_tokens - sum(block.size.tokens for block in blocks)
        room = msgspec.structs.replace(room, spare_tokens=spare, earlier=[*room.earlier, *blocks])
    return sorted(room.earlier, key=attrgetter("order"))
