"""Reads single messages of many sessions, for recall and for the recordings of it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from itertools import accumulate, chain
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


# `seqs` has each session's numbers in turn, and `ends` says where those of each of `keys` end.
# A join with `unnest` would be plainer, but Citus refuses that for several sessions.
_PLACE = "array_position(CAST(:keys AS uuid[]), s.key)"
_SEQS = f"""(CAST(:seqs AS int8[]))[
    (CAST(:ends AS int4[]))[{_PLACE}] + 1 : (CAST(:ends AS int4[]))[{_PLACE} + 1]]"""


@cache
def _statement(table: str) -> TextClause:
    """The LIMIT keeps the planner to one look-up for each message."""
    return text(f"""
        SELECT s.key, s.epoch, m.seq, s.format, m.time, m.body FROM transom_sessions s, LATERAL (
            SELECT seq, coalesce(dated_at, created_at) AS time, body FROM {table}
            WHERE session_key = s.key AND seq = ANY({_SEQS}) LIMIT :count
        ) AS m
        WHERE s.key = ANY(CAST(:keys AS uuid[]))
            AND (s.expires_at IS NULL OR s.expires_at > statement_timestamp())
    """)


async def read(
    connection: AsyncConnection, addresses: Sequence[Address], *, branches_too: bool = False
) -> list[Quotable | None]:
    """The message at each address, or None if it is gone or its session has expired."""
    found = await _read(connection, "transom_messages", addresses)
    if branches_too:
        missing = [address for address in addresses if address not in found]
        found |= await _read(connection, "transom_branch_messages", missing)
    return [found.get(address) for address in addresses]


async def _read(
    connection: AsyncConnection, table: str, addresses: Sequence[Address]
) -> dict[Address, Quotable]:
    if not addresses:
        return {}
    by_key = defaultdict[UUID, list[int]](list)
    for address in addresses:
        by_key[address.key].append(address.seq)
    parameters = {
        "keys": list(by_key),
        "seqs": list(chain(*by_key.values())),
        "ends": list(accumulate(map(len, by_key.values()), initial=0)),
        "count": len(addresses),
    }
    rows = await connection.execute(_statement(table), parameters)
    return {Address(*row[:3]): Quotable(*row[3:]) for row in rows}
