"""Puts a block of recalled messages into a window.

The block's room is reserved whether or not it is filled, so that the cut does not depend on the
query. What fills it depends only on the query and on the messages before the cut, so it keeps its
bytes through a turn. An owner's other sessions count as they were at the turn's first window.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from zlib import crc32

from msgspec import Struct

from transom.compose.composer import Composer
from transom.compose.inserts import Block, NeedData, Place, Reservation, Room
from transom.compose.quotes import QuotingBlock, Speech
from transom.compose.result import IdOf, Notice, Window
from transom.messages import FormatName
from transom.messages.facts import RESULT
from transom.recall import packing
from transom.recall.choice import InWindow, choose
from transom.relevance.index import Index
from transom.runtime.caller import Caller
from transom.runtime.threads import offload
from transom.sessions.reading import recalled
from transom.store import quoted
from transom.store.database import Connections
from transom.store.history import SessionChangedError
from transom.store.quoted import Address
from transom.store.segments import IndexedSession, Scope
from transom.store.sessions import SessionState
from transom.text.terms import query_terms
from transom.window.history import History
from transom.window.planner import Plan
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED

_INCOMPLETE = Notice(
    "recall_incomplete",
    "Some messages were not searched, since they are still being indexed. Ask again.",
)


def load(
    caller: Caller,
    connections: Connections,
    session: SessionState | None,
    composer: Composer,
    query: str | None,
) -> list["Recall"]:
    if session is None or not composer.rules.recall_tokens:
        return []
    return [Recall(caller, connections, session, composer, query)]


def note_of(blocks: Sequence[Block]) -> tuple[int, datetime] | None:
    return next((block.note for block in blocks if isinstance(block, RecallBlock)), None)


class _Question(Struct, frozen=True):
    """All of a plan that bears on what is recalled for it."""

    tokens: int
    through: int | None
    """The number of the last message that is left out."""
    kept: frozenset[int]
    opener: int | None


class RecallBlock(QuotingBlock, frozen=True, kw_only=True):
    place: Place = Place.BEFORE_NEWEST_TURN
    order: int = UNBOUNDED
    note: tuple[int, datetime] | None = None
    """What the turn's later windows need in order to search the same messages."""

    def report(self, window: Window, id_of: IdOf) -> None:
        window.recalled = [recalled(line.quote) for line in self.lines]


class Recall:
    priority, size = 40, 0

    def __init__(
        self,
        caller: Caller,
        connections: Connections,
        session: SessionState,
        composer: Composer,
        query: str | None,
    ) -> None:
        self._caller, self._connections, self._session = caller, connections, session
        self._composer, self._query = composer, query
        self._owner = session.owner if composer.rules.recall_scope == "owner" else None
        self._answers: dict[_Question, RecallBlock] = {}

    def fit(self, room: Room) -> list[Block]:
        tokens = min(room.rules.recall_tokens, room.spare_tokens)
        has_dropped = room.plan is not None and _last_left_out(room.plan) is not None
        if tokens <= 0 or not (has_dropped or self._owner):
            return [RecallBlock()]
        fill = partial(self._fill, tokens)
        return [
            Reservation(place=Place.BEFORE_NEWEST_TURN, order=UNBOUNDED, reserved=tokens, fill=fill)
        ]

    def _fill(self, tokens: int, history: History, plan: Plan) -> Block:
        kept = [entry for step in plan.steps for entry in step.entries]
        opener = history.last_opener()
        if opener is None:
            opener = next((step.seq for step in plan.steps if step.seq not in plan.pinned), None)
        question = _Question(tokens, _last_left_out(plan), frozenset(e.seq for e in kept), opener)
        if question not in self._answers:
            raise NeedData(partial(self._load, question, kept))
        return self._answers[question]

    async def _load(self, question: _Question, kept: list[Entry]) -> None:
        if question.through is not None and question.through > self._session.last_seq:
            # The window drops messages that this turn has yet to store, so they are not indexed.
            # This sends the turn to its transaction, which stores them first.
            raise SessionChangedError
        query = await self._query_for(question, kept)
        terms = query_terms(query)
        self._answers[question] = (
            await self._recall(question, kept, terms) if terms else RecallBlock()
        )

    async def _query_for(self, question: _Question, kept: list[Entry]) -> str:
        if self._query is not None or question.opener is None:
            return self._query or ""
        session, seq = self._session, question.opener
        body = next((entry.body for entry in kept if entry.seq == seq), None)
        if body is None:
            async with self._connections.connect() as connection:
                [found] = await quoted.read(connection, [Address(session.key, session.epoch, seq)])
            body = found.body if found else None
        if body is None:
            return ""
        return await offload(partial(_query_in, body, session.format), len(body))

    async def _recall(
        self, question: _Question, kept: list[Entry], terms: list[int]
    ) -> RecallBlock:
        turn = crc32(repr([question.opener, terms]).encode())
        index = Index(self._caller, self._connections)
        listing = await index.list_for(self._scope(turn, question, kept))
        corpus = await index.corpus(self._in_order(listing.sessions, question))
        in_window = InWindow.of(self._session.key, kept, question.opener)
        work = partial(choose, corpus, terms, in_window, question.tokens)
        candidates, weights = await offload(work, corpus.size + 20 * question.tokens)
        wanted = list(packing.worth_reading(candidates, question.tokens))
        self._caller.reserve(size := sum(each.size for each in wanted))
        addresses = [Address(each.session.key, each.session.epoch, each.seq) for each in wanted]
        async with self._connections.connect() as connection:
            stored = await quoted.read(connection, addresses)
        found = [(each, one) for each, one in zip(wanted, stored, strict=True) if one]
        bodies = in_window.bodies
        pack = partial(packing.pack, found, weights, question.tokens, self._composer.target, bodies)
        lines, inserts = await offload(pack, size + sum(map(len, bodies)), size // 4)
        return RecallBlock(
            lines=lines,
            inserts=inserts,
            warnings=[] if index.is_complete else [_INCOMPLETE],
            note=(turn, listing.horizon) if self._owner and listing.horizon else None,
        )

    def _scope(self, turn: int, question: _Question, kept: Sequence[Entry]) -> Scope:
        """The sessions to search, as they were at the turn's first window.

        A note gives that time. With no note, the time of the model's first reply stands in for it.
        """
        tenant, keys = self._caller.tenant, [self._session.key]
        if self._owner is None:
            return Scope(tenant=tenant, keys=keys)
        noted = (note.recall for note in self._composer.notes.recent if note.recall)
        return Scope(
            tenant=tenant,
            keys=keys,
            owner=self._owner,
            horizon=next((time for hash, time in noted if hash == turn), None),
            replied_to=question.opener if kept and kept[-1].kind == RESULT else None,
        )

    def _in_order(
        self, sessions: list[IndexedSession], question: _Question
    ) -> list[IndexedSession]:
        """The session itself goes last, so that its own copy of a message is the one recalled."""
        others = [each for each in sessions if each.key != self._session.key]
        own = [s for s in sessions if (s.key, s.epoch) == (self._session.key, self._session.epoch)]
        for session in own:
            session.through = question.through
        return others + own


def _query_in(opener: bytes, format: FormatName) -> str:
    return Speech(opener, format).searchable


def _last_left_out(plan: Plan) -> int | None:
    compacted = None if plan.floor is None else plan.floor - 1
    return max((seq for seq in (plan.last_dropped, compacted) if seq is not None), default=None)
