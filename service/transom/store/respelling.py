"""Reads and extends the search index's rows for `search.respelling`, and records its progress."""

from collections.abc import Sequence
from datetime import datetime
from typing import Final
from uuid import UUID

import msgspec
from msgspec import Struct
from sqlalchemy import delete, func, select, text, update
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store.tables import respelling
from transom.store.words import SESSION_MARK, TENANT_MARK

START: Final = UUID(int=0), -(2**63)
"""A place before every row of the index."""

PASSES_TO_CATCH_UP = 2
"""The second pass covers the forks that copied a row before the first had reached it."""

MAY_LACK_LEXEMES = "CAST(words AS text) ~ '[^ -~]'"
"""SQL for a row that is not all ASCII. No other row is spelled differently now."""

ROWS_AT_ONCE = 500
_BYTES_AT_ONCE = 256 * 2**10


class Progress(Struct):
    """`tables` explains the columns."""

    created_at: datetime
    passes: int
    begins_at: datetime
    written_since: datetime | None
    session_key: UUID
    last_seq: int


class Row(Struct):
    session_key: UUID
    last_seq: int
    lexemes: str | None
    """Joined by spaces. None if the row needs no second look."""


_OURS = respelling.c.key == UUID(int=0)
_PROGRESS = select(*(respelling.c[name] for name in Progress.__struct_fields__)).where(_OURS)
_BEHIND = select(respelling.c.passes < PASSES_TO_CATCH_UP).where(_OURS)


async def is_behind(connection: AsyncConnection) -> bool:
    """Whether rows from before the upgrade may still lack lexemes."""
    return bool(await connection.scalar(_BEHIND))


async def read(connection: AsyncConnection) -> tuple[Progress, datetime] | None:
    """The progress and the database's time, or None if the work is done."""
    row = (await connection.execute(_PROGRESS.add_columns(func.statement_timestamp()))).first()
    return (Progress(*row[:-1]), row[-1]) if row else None


async def claim(connection: AsyncConnection, progress: Progress) -> bool:
    """Lock the progress, unless another process has it or has changed it."""
    row = (await connection.execute(_PROGRESS.with_for_update(skip_locked=True))).first()
    return row is not None and Progress(*row) == progress


async def save(connection: AsyncConnection, progress: Progress) -> None:
    await connection.execute(update(respelling).where(_OURS), msgspec.structs.asdict(progress))


async def finish(connection: AsyncConnection) -> None:
    await connection.execute(delete(respelling).where(_OURS))


_NEXT = text(f"""
    SELECT session_key, last_seq, wanted FROM (
        SELECT *, sum(bytes * CAST(wanted AS int)) OVER (
            ORDER BY session_key, last_seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS before
        FROM (
            SELECT session_key, last_seq, pg_column_size(words) AS bytes,
                CAST(:since AS timestamptz) IS NULL OR (
                    SELECT updated_at >= :since FROM transom_sessions WHERE key = session_key
                ) AS wanted
            FROM transom_words WHERE (session_key, last_seq) > (:session_key, :last_seq)
            ORDER BY session_key, last_seq LIMIT :rows
        ) AS page
    ) AS summed WHERE coalesce(before, 0) <= {_BYTES_AT_ONCE} ORDER BY session_key, last_seq
""")
# The inner ORDER BY keeps the planner to one look-up for each row, as in `store.search`.
_LEXEMES = text(f"""
    SELECT s.key, w.last_seq, array_to_string(tsvector_to_array(ts_delete(words, ARRAY[
        '{TENANT_MARK}' || s.tenant, '{SESSION_MARK}' || CAST(s.key AS text)])), ' ')
    FROM unnest(CAST(:keys AS uuid[]), CAST(:seqs AS int8[])) AS wanted(key, seq)
        JOIN transom_sessions s ON s.key = wanted.key,
        LATERAL (SELECT last_seq, words FROM transom_words WHERE session_key = s.key
                 AND last_seq = wanted.seq AND {MAY_LACK_LEXEMES} ORDER BY last_seq) AS w
    WHERE s.key = ANY(CAST(:keys AS uuid[]))
""")


async def next_rows(connection: AsyncConnection, progress: Progress) -> list[Row]:
    """A batch of the rows after the place that `progress` has reached."""
    place = {"session_key": progress.session_key, "last_seq": progress.last_seq}
    bounds = place | {"since": progress.written_since, "rows": ROWS_AT_ONCE}
    page = (await connection.execute(_NEXT, bounds)).all()
    wanted = {
        "keys": [row.session_key for row in page if row.wanted],
        "seqs": [row.last_seq for row in page if row.wanted],
    }
    found = {(key, seq): words for key, seq, words in await connection.execute(_LEXEMES, wanted)}
    return [Row(key, seq, found.get((key, seq))) for key, seq, _ in page]


# Shorter than `deadlock_timeout`, so that it is never a caller's write that has to give up.
_GIVE_WAY = text("SET LOCAL lock_timeout = '100ms'")
# If an edit has replaced the row since it was read, the old text's words must not come back.
_EXTEND = text("""
    UPDATE transom_words
    SET words = words || array_to_tsvector(string_to_array(:lexemes, ' '))
    WHERE session_key = :key AND last_seq = :seq
        AND length(words) - length(ts_delete(words, string_to_array(:sources, ' '))) = :count
""")


async def extend(connection: AsyncConnection, rows: Sequence[tuple[Row, dict[str, str]]]) -> None:
    """Add lexemes to rows. Each maps to the one that it comes from, which must still be there."""
    changes = [
        {
            "key": row.session_key,
            "seq": row.last_seq,
            "lexemes": " ".join(added),
            "sources": " ".join(added.values()),
            "count": len(added),
        }
        for row, added in rows
        if added
    ]
    if changes:
        await connection.execute(_GIVE_WAY)
        await connection.execute(_EXTEND, changes)
