"""Keeps the search index in step with the messages, in the transaction that changes them.

A row holds the different words of a block: neighbours that were written together. Neighbours
share most of their words, so a bulk append makes a fraction of the index entries that a row for
each message would. The index thus only narrows a search, which then reads the messages.
"""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.intake import NewEntry
from transom.messages import FORMATS, FormatName, jsontext
from transom.text.extract import searchable_text
from transom.text.words import lexemes_of

BLOCK_MESSAGES = 256
_BLOCK_BYTES = 128 * 2**10
_INLINE_CHARACTERS = 2048
_REINDEX_BYTES = 4 * 2**20

# Two more lexemes, which no text can give, let the index itself narrow to a tenant or a session.
TENANT_MARK, SESSION_MARK = "@", "#"
_COLUMNS = "transom_words (session_key, last_seq, first_seq, created_at, size, tenant, words)"
_WORDS = f"""array_to_tsvector(string_to_array(block.words, ' ') || ARRAY[
    '{TENANT_MARK}' || session.tenant, '{SESSION_MARK}' || CAST(session.key AS text)])"""


def insertion(last_seq: str, created_at: str) -> str:
    """SQL that indexes the `batch_parameters`, given a `session` with its key and tenant."""
    return f"""
        INSERT INTO {_COLUMNS}
        SELECT session.key, {last_seq} + block.last, {last_seq} + block.first, {created_at},
               block.size, session.tenant, {_WORDS}
        FROM session, unnest(
            CAST(:block_first AS int4[]), CAST(:block_last AS int4[]),
            CAST(:block_size AS int4[]), CAST(:block_words AS text[])
        ) AS block(first, last, size, words)
    """


async def batch_parameters(entries: Sequence[NewEntry]) -> dict[str, Any]:
    if _is_quick_to_index(entries):
        blocks = [_block(entries, 0, len(entries))]
    else:
        blocks = await asyncio.to_thread(list, _blocks(entries))
    first, last, size, words = zip(*blocks, strict=True)
    return {"block_first": first, "block_last": last, "block_size": size, "block_words": words}


def _is_quick_to_index(entries: Sequence[NewEntry]) -> bool:
    """Whether they make one block, with little of the text that is slow to split."""
    if len(entries) > BLOCK_MESSAGES or sum([entry.size for entry in entries]) > _BLOCK_BYTES:
        return False
    slow = [len(entry.search_text) for entry in entries if not entry.search_text.isascii()]
    return sum(slow) <= _INLINE_CHARACTERS


def _blocks(entries: Sequence[NewEntry]) -> Iterator[tuple[int, int, int, str]]:
    start = size = 0
    for n, entry in enumerate(entries):
        if n > start and (n - start == BLOCK_MESSAGES or size + entry.size > _BLOCK_BYTES):
            yield _block(entries, start, n)
            start, size = n, 0
        size += entry.size
    yield _block(entries, start, len(entries))


def _block(entries: Sequence[NewEntry], start: int, end: int) -> tuple[int, int, int, str]:
    members = entries[start:end]
    words = lexemes_of(" ".join([entry.search_text for entry in members]))
    return start + 1, end, sum([entry.size for entry in members]), words


_DROP_SEGMENTS = """
    DELETE FROM transom_segments
    WHERE session_key = :key AND first_seq <= :high AND last_seq >= :low
"""
_DROP = text(f"""
    WITH outdated AS ({_DROP_SEGMENTS}),
    gone AS (
        DELETE FROM transom_words WHERE session_key = :key AND first_seq <= :high
            AND last_seq BETWEEN :low AND CAST(:high AS int8) + {BLOCK_MESSAGES}
        RETURNING first_seq, last_seq
    )
    SELECT min(first_seq), max(last_seq) FROM gone
""")
_SURVIVORS = text(f"""
    SELECT seq, body, (SELECT format FROM transom_sessions WHERE key = :key) FROM (
        SELECT seq, body, sum(size) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - size AS before
        FROM transom_messages WHERE session_key = :key AND seq BETWEEN :low AND :high
        ORDER BY seq LIMIT 1000
    ) AS page WHERE before <= {_REINDEX_BYTES} ORDER BY seq
""")
_SINGLY = text(f"""
    INSERT INTO {_COLUMNS}
    SELECT session.key, m.seq, m.seq, m.created_at, m.size, session.tenant, {_WORDS}
    FROM transom_sessions session,
        unnest(CAST(:seqs AS int8[]), CAST(:words AS text[])) AS block(seq, words),
        LATERAL (SELECT seq, created_at, size FROM transom_messages
                 WHERE session_key = :key AND seq = block.seq LIMIT 1) AS m
    WHERE session.key = :key
""")


async def refresh(connection: AsyncConnection, key: UUID, low: int, high: int) -> None:
    """Call this after changing or removing messages between `low` and `high`.

    What is left of their blocks is indexed one message to a row. So a session that evicts on
    every append pays for a block once. Their `segments` go too, to be made again when needed.
    """
    low, high = (await connection.execute(_DROP, {"key": key, "low": low, "high": high})).one()
    if low is not None:
        await _add(connection, key, low, high)


async def restore(connection: AsyncConnection, key: UUID, low: int, high: int) -> None:
    """Call this after a branch's messages have come back under their old numbers."""
    await connection.execute(text(_DROP_SEGMENTS), {"key": key, "low": low, "high": high})
    await _add(connection, key, low, high)


async def _add(connection: AsyncConnection, key: UUID, low: int, high: int) -> None:
    """Index the stored messages between `low` and `high`, of which none is in a block."""
    while low <= high:
        rows = (await connection.execute(_SURVIVORS, {"key": key, "low": low, "high": high})).all()
        if not rows:
            return
        seqs = [row.seq for row in rows]
        lexemes = (lexemes_of(stored_search_text(body, format)) for _, body, format in rows)
        words = await asyncio.to_thread(list, lexemes)
        await connection.execute(_SINGLY, {"key": key, "seqs": seqs, "words": words})
        low = seqs[-1] + 1


def stored_search_text(body: bytes, format: FormatName) -> str:
    return searchable_text(FORMATS[format].read(jsontext.decode(body)))


_COPY = text(f"""
    INSERT INTO {_COLUMNS}
    SELECT :target, last_seq, first_seq, created_at, size, tenant,
           ts_delete(words, CAST(:old AS text)) || array_to_tsvector(ARRAY[CAST(:new AS text)])
    FROM transom_words WHERE session_key = :source AND first_seq BETWEEN :low AND :high
        AND last_seq BETWEEN :low AND CAST(:high AS int8) + {BLOCK_MESSAGES}
""")


async def copy(
    connection: AsyncConnection, source: UUID, target: UUID, low: int, high: int
) -> None:
    """Give a fork the blocks that begin between `low` and `high`."""
    marks = {"old": f"{SESSION_MARK}{source}", "new": f"{SESSION_MARK}{target}"}
    await connection.execute(
        _COPY, marks | {"source": source, "target": target, "low": low, "high": high}
    )
