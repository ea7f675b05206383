"""Messages in decoded form, while a window repairs, shortens or converts them."""

from typing import Literal, TypeAlias

from msgspec import Struct, field

from transom.messages.content import Body, Call
from transom.window.rows import Entry

Change: TypeAlias = Literal[
    "repaired",
    "moved",
    "shortened",
    "cleared",
    "thinking_removed",
    "converted",
    "part_left_out",
    "cache_marks",
]


class DraftNotice(Struct, frozen=True):
    """A warning that still names its message by number. The answer names it by id."""

    code: str
    detail: str
    seq: int | None = None
    call_id: str | None = None


class Draft(Struct, eq=False):
    """One message of the output, and the changes that it has had so far."""

    body: Body
    sources: list[Entry]
    """The stored messages that it draws on; none for a stand-in."""
    changes: list[Change] = field(default_factory=list)
    has_stand_in: bool = False
    """It holds a stand-in beside what is stored."""

    @property
    def seq(self) -> int | None:
        return self.sources[0].seq if self.sources else None

    def mark(self, change: Change) -> None:
        if change not in self.changes:
            self.changes.append(change)

    def replace_body(self, body: Body | None, change: Change) -> bool:
        """Take a new body, marking `change` if it differs. Returns False for None: none is left."""
        if body is not None and body is not self.body:
            self.body = body
            self.mark(change)
        return body is not None

    @classmethod
    def combining(cls, drafts: "list[Draft]", body: Body) -> "Draft":
        sources = {entry.seq: entry for draft in drafts for entry in draft.sources}
        changes = dict.fromkeys(change for draft in drafts for change in draft.changes)
        has_stand_in = any(draft.has_stand_in or not draft.sources for draft in drafts)
        return cls(body, list(sources.values()), list(changes), has_stand_in)


class Answer(Struct, eq=False):
    call: Call
    result: Draft


class Exchange(Struct, eq=False):
    """An assistant's reply and the results of its calls. Any other message is only `opening`."""

    opening: list[Draft]
    """What comes before the results: one message, or the several items of one reply."""
    calls: list[tuple[Call, Draft]] = field(default_factory=list)
    waiting: dict[int, list[tuple[Call, Draft]]] = field(default_factory=dict)
    """The calls with no answer yet, by link."""
    answers: list[Answer] = field(default_factory=list)
    trailing: list[Draft] = field(default_factory=list)
    """What else the user said in a message of results. It is sent after them."""
    place: int | None = None
    """In a step with segments, the number of the one that it belongs to."""

    @property
    def drafts(self) -> list[Draft]:
        return [*self.opening, *(answer.result for answer in self.answers), *self.trailing]
