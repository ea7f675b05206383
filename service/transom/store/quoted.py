"""Reads single messages of many sessions, for recall and for the recordings of it."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages import FormatName


class Address(NamedTuple):
    key: UUID
    epoch: int
    seq: int


class Quotable(NamedTuple):
    format: FormatName
    time: datetime
    body: bytes


@cache
def _statement(*tables: str) -> TextClause:
    """The LIMIT keeps the planner to one look-up for each message."""
    rows = " UNION ALL ".join(
        f"(SELECT coalesce(dated_at, created_at) AS time, body FROM {table}"
        " WHERE session_key = s.key AND seq = wanted.seq LIMIT 1)"
        for table in tables
    )
    return text(f"""
        SELECT wanted.n, s.format, m.time, m.body
        FROM unnest(CAST(:keys AS uuid[]), CAST(:epochs AS int8[]), CAST(:seqs AS int8[]))
                WITH ORDINALITY AS wanted(key, epoch, seq, n)
            JOIN transom_sessions s ON s.key = wanted.key AND s.epoch = wanted.epoch,
            LATERAL ({rows}) AS m
        WHERE s.key = ANY(CAST(:keys AS uuid[]))
            AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
    """)


async def read(
    connection: AsyncConnection, addresses: Sequence[Address], *, branches_too: bool = False
) -> list[Quotable | None]:
    """The message at each address, or None if it is gone or its session has expired."""
    if not addresses:
        return []
    statement = _statement("transom_messages", *["transom_branch_messages"] * branches_too)
    columns = dict(zip(("keys", "epochs", "seqs"), zip(*addresses, strict=True), strict=True))
    found = {n: Quotable(*rest) for n, *rest in await connection.execute(statement, columns)}
    return [found.get(n) for n in range(1, len(addresses) + 1)]
