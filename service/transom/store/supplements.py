"""Reads a session's sections and its summary in one statement, and its owner's in another."""

from msgspec import Struct
from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.store import sections
from transom.store.history import UNCHANGED, SessionChangedError, unchanged_parameters
from transom.store.sessions import SessionState
from transom.store.summaries import SummaryRow

# The summary's row is the one with no name, and is there even if the summary is not. The
# summariser does not raise the version, so `summary_through` is compared as well.
_READ = text(f"""
    SELECT stored.* FROM transom_sessions s, LATERAL (
        SELECT name, body, false AS automatic FROM transom_sections WHERE session_key = :key
        UNION ALL
        SELECT NULL, (SELECT text FROM transom_summaries WHERE session_key = :key),
            (SELECT automatic FROM transom_summaries WHERE session_key = :key)
    ) AS stored
    WHERE {UNCHANGED} AND s.summary_through IS NOT DISTINCT FROM :through
""")


class StoredSupplements(Struct, frozen=True):
    sections: dict[str, bytes] = {}
    """Their JSON, in the order of their names."""
    summary: SummaryRow | None = None


def has_any(session: SessionState) -> bool:
    """Whether there may be anything to read."""
    return _has_own(session) or session.owner is not None


def _has_own(session: SessionState) -> bool:
    return session.section_count > 0 or session.summary_through is not None


async def read_for_window(
    connection: AsyncConnection, tenant: str, session: SessionState
) -> StoredSupplements:
    """Like `read`, with those of the owner's sections whose names the session does not use."""
    own = await read(connection, session) if _has_own(session) else StoredSupplements()
    if session.owner is None:
        return own
    inherited = await sections.of_owner(connection, tenant, session.owner).read_all()
    return StoredSupplements(dict(sorted((inherited | own.sections).items())), own.summary)


async def read(connection: AsyncConnection, session: SessionState) -> StoredSupplements:
    """Raises `SessionChangedError` unless the session still has this state."""
    through = session.summary_through
    found = await connection.execute(_READ, unchanged_parameters(session) | {"through": through})
    if not (rows := {row.name: row for row in found}):
        raise SessionChangedError
    _, summary, automatic = rows.pop(None)
    return StoredSupplements(
        {name: rows[name].body for name in sorted(rows)},
        None if through is None else SummaryRow(through, summary, automatic),
    )
