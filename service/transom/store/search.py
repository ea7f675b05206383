"""Finds the blocks that hold some words, newest first, and reads their messages.

No statement here fetches or sorts more than a fixed number of rows, however common the words are.
The exception is a search of one owner's sessions, which may sort all of their blocks.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from msgspec import Struct
from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages import FormatName
from transom.store import respelling
from transom.store.messages import MessageRow
from transom.store.words import BLOCK_MESSAGES, SESSION_MARK, TENANT_MARK

MAX_SORTED = 5000
_AT_ONCE = 1000
_MAX_MARKS = 256
"""With more sessions than this, the index is asked for the tenant's mark in place of theirs."""


class Place(NamedTuple):
    """Where a message stands in the order of results. Within one session, only `seq` counts."""

    created_at: datetime
    key: UUID
    seq: int


class Block(Struct):
    created_at: datetime
    key: UUID
    first_seq: int
    last_seq: int
    size: int

    @property
    def start(self) -> Place:
        return Place(self.created_at, self.key, self.first_seq)


class Candidate(Struct, gc=False):
    """A message that may match, with the facts of its session."""

    key: UUID
    session_id: str
    epoch: int
    format: FormatName
    row: MessageRow


_BLOCK = "created_at, session_key, first_seq, last_seq, size"
_MATCHES = "words @@ CAST(:query AS tsquery)"


def _statements(
    scope: str, before: str, order: str, among: str = "true"
) -> tuple[TextClause, TextClause]:
    """Two ways to find the matching blocks.

    The first asks the inverted index and sorts the hits, which suits rare words. The second walks
    the blocks in order and tests each, which suits common ones. `among` is for a scope that the
    query's marks may not narrow down to.
    """
    by_words = f"""
        WITH hits AS MATERIALIZED (
            SELECT {_BLOCK} FROM transom_words WHERE {_MATCHES} AND {among}
            LIMIT {MAX_SORTED + 1}
        )
        SELECT {_BLOCK}, total FROM (SELECT count(*) AS total FROM hits) AS counted
            LEFT JOIN hits ON total <= {MAX_SORTED} AND {before}
        ORDER BY {order} LIMIT {_AT_ONCE}
    """
    by_order = f"""
        WITH walked AS MATERIALIZED (
            SELECT {_BLOCK}, {_MATCHES} OR (:behind AND {respelling.MAY_LACK_LEXEMES}) AS hit
            FROM transom_words WHERE {scope} AND {before}
            ORDER BY {order} LIMIT {_AT_ONCE}
        )
        SELECT * FROM (SELECT *, row_number() OVER (ORDER BY {order}) AS n FROM walked) AS numbered
        WHERE hit OR n = {_AT_ONCE} ORDER BY n
    """
    return text(by_words), text(by_order)


_OLDER = "(created_at, session_key, first_seq) < (:created_at, :key, :seq)"
_NEWEST_FIRST = "created_at DESC, session_key DESC, first_seq DESC"
_LISTED = "session_key = ANY(CAST(:sessions AS uuid[]))"
_IN_TENANT = _statements("tenant = :tenant", _OLDER, _NEWEST_FIRST)
_IN_SESSIONS = _statements(_LISTED, _OLDER, _NEWEST_FIRST, among=_LISTED)
_IN_SESSION = _statements(
    "session_key = :session",
    f"session_key = :session AND first_seq < :seq AND last_seq < :seq + {BLOCK_MESSAGES}",
    "last_seq DESC",
)
# A pooler drops the connection's own settings, and a LIMIT tempts the planner to scan the table.
_NO_SCANS = text("SET LOCAL enable_seqscan = off")
# Until a table is analysed, the planner would sort all of a tenant's blocks at each step of a walk.
_NO_BITMAPS = text("SET LOCAL enable_bitmapscan = off")
# A hit comes without its `original`, whose size the index does not know.
_ROW = {"original": "NULL", "full_size": "m.size"}
# The inner ORDER BY keeps the planner to one look-up for each block, in a way that Citus accepts.
_MESSAGES = text(f"""
    SELECT s.key, s.id, s.epoch, s.format,
        {", ".join(_ROW.get(name, f"m.{name}") for name in MessageRow.__struct_fields__)}
    FROM unnest(CAST(:keys AS uuid[]), CAST(:lows AS int8[]), CAST(:highs AS int8[]))
            WITH ORDINALITY AS block(key, low, high, n)
        JOIN transom_sessions s ON s.key = block.key,
        LATERAL (SELECT * FROM transom_messages WHERE session_key = s.key
                 AND seq BETWEEN block.low AND block.high ORDER BY seq DESC) AS m
    WHERE s.key = ANY(CAST(:keys AS uuid[]))
        AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
        AND (CAST(:owner AS text) IS NULL OR s.owner = :owner)
    ORDER BY block.n, m.seq DESC
""")


class Finder:
    """One search, of all of a tenant's sessions or of some of them."""

    def __init__(
        self,
        tenant: str,
        lexemes: Sequence[Sequence[str]],
        sessions: Sequence[UUID] | None,
        owner: str | None,
    ) -> None:
        """A block must hold at least one lexeme from each item of `lexemes`.

        An `owner` is tested again with each message, since a session's key can pass to another.
        """
        marks = [f"{TENANT_MARK}{tenant}"]
        if sessions and len(sessions) <= _MAX_MARKS:
            marks = [f"{SESSION_MARK}{key}" for key in sessions]
        query = " & ".join(f"({' | '.join(map(_quoted, each))})" for each in [*lexemes, marks])
        self._parameters: dict[str, Any] = {"tenant": tenant, "sessions": sessions, "query": query}
        self._by_words, self._by_order = _IN_TENANT if sessions is None else _IN_SESSIONS
        if sessions and len(sessions) == 1:
            self._parameters["session"] = sessions[0]
            self._by_words, self._by_order = _IN_SESSION
        self._owner = owner
        self._common = False
        self._behind: bool | None = None

    async def blocks(
        self, connection: AsyncConnection, before: Place
    ) -> tuple[list[Block], Place | None]:
        """The next blocks that may match, and the place reached, which is None at the end."""
        await connection.execute(_NO_SCANS)
        if self._behind is None:
            self._behind = await respelling.is_behind(connection)
        parameters = self._parameters | before._asdict() | {"behind": self._behind}
        # Just after an upgrade the inverted index may miss some blocks, so they are all walked.
        if not self._common and not self._behind:
            rows = (await connection.execute(self._by_words, parameters)).all()
            self._common = rows[0].total > MAX_SORTED
            if not self._common:
                blocks = [Block(*row[:5]) for row in rows if row.session_key]
                return blocks, blocks[-1].start if len(blocks) == _AT_ONCE else None
        await connection.execute(_NO_BITMAPS)
        rows = (await connection.execute(self._by_order, parameters)).all()
        reached = Block(*rows[-1][:5]).start if rows and rows[-1].n == _AT_ONCE else None
        return [Block(*row[:5]) for row in rows if row.hit], reached

    async def messages(
        self, connection: AsyncConnection, blocks: Sequence[Block], before: Place
    ) -> list[Candidate]:
        """The messages of these blocks, in the order of results. Expired sessions are skipped."""
        highs = [
            before.seq - 1
            if b.key == before.key and b.first_seq < before.seq <= b.last_seq
            else b.last_seq
            for b in blocks
        ]
        keys, lows = [block.key for block in blocks], [block.first_seq for block in blocks]
        parameters = {"keys": keys, "lows": lows, "highs": highs, "owner": self._owner}
        return [
            Candidate(key, session_id, epoch, format, MessageRow(*columns))
            for key, session_id, epoch, format, *columns in await connection.execute(
                _MESSAGES, parameters
            )
        ]


def _quoted(lexeme: str) -> str:
    return "'{}'".format(lexeme.replace("\\", "\\\\").replace("'", "''"))
