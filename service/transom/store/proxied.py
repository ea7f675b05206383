"""Finds the session that a proxied request belongs to, and stores what the proxy learns of it."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection


class Found(NamedTuple):
    id: str
    format: str
    owner: str | None
    policy: str
    last_seq: int
    limits: bytes | None


_COLUMNS = "s.id, s.format, s.owner, s.policy, s.last_seq, p.limits"
_IS_LIVE = "(s.expires_at IS NULL OR s.expires_at > statement_timestamp())"
_BY_KEY = text(f"""
    SELECT {_COLUMNS} FROM transom_sessions s LEFT JOIN transom_proxied p ON p.session_key = s.key
    WHERE s.key = :key AND {_IS_LIVE}
""")
# No condition on the session is one that an index could serve, so the plan starts from the hashes.
_BY_HISTORY = text(f"""
    SELECT {_COLUMNS} FROM transom_proxied p JOIN transom_sessions s ON s.key = p.session_key
    WHERE p.history_hash = ANY(CAST(:hashes AS bytea[])) AND s.last_seq = p.last_seq
        AND s.owner IS NOT DISTINCT FROM :owner AND {_IS_LIVE}
    ORDER BY array_position(CAST(:hashes AS bytea[]), p.history_hash) DESC, s.updated_at DESC
    LIMIT 1
""")
_SET_HISTORY = text("""
    INSERT INTO transom_proxied (session_key, history_hash, last_seq)
    SELECT key, :hash, last_seq FROM transom_sessions WHERE key = :key AND last_seq = :last_seq
    ON CONFLICT (session_key)
    DO UPDATE SET history_hash = excluded.history_hash, last_seq = excluded.last_seq
""")
_SET_LIMITS = text("""
    INSERT INTO transom_proxied (session_key, limits)
    SELECT key, :limits FROM transom_sessions WHERE key = :key
    ON CONFLICT (session_key) DO UPDATE SET limits = excluded.limits
""")


async def by_key(connection: AsyncConnection, key: UUID) -> Found | None:
    row = (await connection.execute(_BY_KEY, {"key": key})).first()
    return Found(*row) if row else None


async def by_history(
    connection: AsyncConnection, hashes: Sequence[bytes], owner: str | None
) -> Found | None:
    """The session that has the latest of these hashes, or the most recently used of several."""
    row = (await connection.execute(_BY_HISTORY, {"hashes": hashes, "owner": owner})).first()
    return Found(*row) if row else None


async def set_history(connection: AsyncConnection, key: UUID, hash: bytes, last_seq: int) -> None:
    """Nothing is stored if another message has followed the one numbered `last_seq`."""
    await connection.execute(_SET_HISTORY, {"key": key, "hash": hash, "last_seq": last_seq})


async def set_limits(connection: AsyncConnection, key: UUID, limits: bytes) -> None:
    await connection.execute(_SET_LIMITS, {"key": key, "limits": limits})
