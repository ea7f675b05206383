"""Reads the parts of a history that a window looks at, and never the rest.

`refresh` reads the session and brings a cached copy of its rows up to date. Without such a copy,
`read_ends` reads the pins and each end of the history as far as the limits could reach, which is
nearly always enough. `scan` and `read_bodies` answer `NeedRows`.

All but `refresh` raise `SessionChangedError` if the session is no longer as it was read, so that
a window always shows one moment. The statements return plain rows. Arrays of records would be
tidier, but cost three times as much to read, and Citus refuses them.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from msgspec import Struct
from sqlalchemy import TextClause, text
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.messages.effects import COMPACTIONS, EFFORT, SETTING
from transom.messages.facts import RESULT, USER
from transom.store.driver import plain_rows
from transom.store.sessions import SessionState
from transom.store.tables import MAY_HAVE_EFFECT
from transom.window.history import Scan
from transom.window.memo import NO_MEMO, Memo
from transom.window.rows import SLACK, Entry, Rows, Stretch, first_opener, memory_of, pins_among
from transom.window.sizes import Size

_PREFETCH_BYTES = 128 * 2**10
"""Larger bodies are read only once a window is known to need them."""
_UNLIKELY_PREFETCH_BYTES = 16 * 2**10
"""The same for bodies that are less likely to be needed."""
_BYTES_AT_ONCE = 4 * 2**20
"""Roughly the most text that a statement returns unasked, since no memory is reserved for it."""
_CLEARED_TOKENS = 8
"""About the least that a cleared result takes."""
_MAX_CATCH_UP = 256
"""A cached copy that lacks more messages than this is read afresh."""

_SEQ = attrgetter("seq")
_ENTRY_WIDTH = len(Entry.__struct_fields__)


class SessionChangedError(Exception):
    """The session changed between two statements that had to see the same one."""


class Reach(Struct, frozen=True):
    """How much of each end of a history to read at first."""

    tail: Size
    head: Size | None = None
    prefetch_bytes: int = _PREFETCH_BYTES
    clears_results: bool = False


class Snapshot(Struct, frozen=True):
    """A session at one version, with whichever of its rows have been read."""

    session: SessionState
    rows: Rows | None = None
    size: int = 0
    """Roughly how much memory the rows take. Rows that an edit has replaced still count."""
    size_at_last_read: int = 0
    """What `size` was when a window last had to read further into the history."""
    memo: Memo = NO_MEMO
    """What the last window worked out from the rows."""


UNCHANGED = """s.key = :key AND s.epoch = :epoch AND s.version = :version
    AND s.revision = :revision AND s.first_seq = :first_seq"""
"""The condition that the session `s` still has the state that `unchanged_parameters` gives.

`first_seq` is compared too, since purging an expired session raises it without a new version.
"""


def unchanged_parameters(session: SessionState) -> dict[str, Any]:
    return {
        "key": session.key,
        "epoch": session.epoch,
        "version": session.version,
        "revision": session.revision,
        "first_seq": session.first_seq,
    }


_ROWS = "FROM transom_messages m WHERE session_key = :key"


_IS_SMALL = "size <= :inline AND (cleared_body IS NULL OR size <= :inline_result)"
_FIRST_FEW_SMALL = f"{_IS_SMALL} AND sum(size) OVER (ORDER BY seq) <= {_BYTES_AT_ONCE}"


def _inline(any_row: int, long_result: int = _PREFETCH_BYTES) -> dict[str, int]:
    """The parameters that say up to which size rows come with their text."""
    return {"inline": any_row, "inline_result": long_result}


def _entries(condition: str, inline: str = _IS_SMALL) -> str:
    """SQL for rows in the shape of an `Entry`. Those that are not `inline` come without text."""
    with_metadata = f"{inline} OR cleared_body IS NOT NULL"
    special = {
        "metadata": f"CASE WHEN {with_metadata} THEN m.metadata END AS metadata",
        "body": f"CASE WHEN {inline} THEN body END AS body",
    }
    columns = [special.get(name, name) for name in Entry.__struct_fields__]
    return f"(SELECT {', '.join(columns)} {_ROWS} AND {condition})"


def _last_opener(low: str, high: str) -> str:
    return _entries(f"kind = {USER} AND seq BETWEEN {low} AND {high} ORDER BY seq DESC LIMIT 1")


def _entries_in(rows: Sequence[Any]) -> list[Entry]:
    """The entries with which these rows begin, in order. A row of nulls stands for none."""
    return sorted([Entry(*row[:_ENTRY_WIDTH]) for row in rows if row[0] is not None], key=_SEQ)


_STATE = ", ".join(SessionState.__struct_fields__)
_LIVE = """transom_sessions
    WHERE key = :key AND (expires_at IS NULL OR expires_at > statement_timestamp())"""
_SESSION = text(f"SELECT {_STATE} FROM {_LIVE}")

# `intact` is the number up to which the cached rows are still right, or null if they are no use.
# The cached version is found among the past ones by its distance, and must have the same revision.
# OFFSET 0 makes the planner work out `intact` first, and look up only the rows after it.
_REFRESH = text(f"""
    SELECT entry.*, s.* FROM (
        SELECT CASE WHEN intact >= :tail_low - CAST(1 AS int8)
            AND last_seq - intact <= {_MAX_CATCH_UP} THEN intact END AS intact, {_STATE}
        FROM (
            SELECT {_STATE}, CASE
                WHEN epoch <> :epoch THEN NULL
                WHEN version = :version AND revision = :revision THEN last_seq
                WHEN past_revisions[version - :version] = :revision
                    THEN least(first_changed[version - :version] - 1, :last_seq)
            END AS intact
            FROM {_LIVE}
        ) AS compared OFFSET 0
    ) AS s
    LEFT JOIN LATERAL {_entries("seq > s.intact OFFSET 0", _FIRST_FEW_SMALL)} AS entry ON true
""")


async def refresh(
    connection: AsyncConnection, key: UUID, cached: Snapshot | None
) -> Snapshot | None:
    """The session as it is now, or None if there is none, in one statement.

    It has rows if those of `cached` could be brought up to date by reading only the newest.
    """
    if cached is None or cached.rows is None:
        found = await plain_rows(connection, _SESSION, {"key": key})
        return Snapshot(SessionState(*found[0])) if found else None
    parameters = unchanged_parameters(cached.session) | _inline(_PREFETCH_BYTES)
    parameters |= {"last_seq": cached.session.last_seq, "tail_low": cached.rows.tail.low}
    if not (found := await plain_rows(connection, _REFRESH, parameters)):
        return None
    intact, *columns = found[0][_ENTRY_WIDTH:]
    session = SessionState(*columns)
    # A change to the newest message with some effect may revive an older one, which was not read.
    if intact is None or any(pin.effect and pin.seq > intact for pin in cached.rows.pins):
        return Snapshot(session)
    new = _entries_in(found)
    rows = cached.rows.with_ending(intact, new, session.last_seq)
    size = cached.size + memory_of(new)
    return Snapshot(session, rows, size, cached.size_at_last_read, cached.memo)


def _edge(name: str, start: str, within: str, order: str, furthest: str) -> str:
    """SQL for `seq`, the number at which the limits run out, going from one end.

    It is null if they never do. A result counts for at most `:result_tokens`, as it may be cleared.
    `uncleared` is the number at which they would run out otherwise, so all results beyond are.

    It sums pages that grow as they go. A running sum that stops at the limit would be simpler, but
    Postgres may plan that as a sort of the whole session.
    """
    nearest = "max" if furthest == "min" else "min"
    is_read = f"{_IS_SMALL} AND (cleared_body IS NULL OR walk.whole <= :{name}_tokens)"
    return f"""LATERAL (
        WITH RECURSIVE walk(seq, whole, tokens, messages, bytes) AS (
            SELECT {start}, CAST(0 AS int8), CAST(0 AS int8), CAST(0 AS int8), CAST(0 AS int8)
            UNION ALL
            SELECT page.seq, walk.whole + page.whole, walk.tokens + page.tokens,
                   walk.messages + page.messages, walk.bytes + page.bytes
            FROM walk, LATERAL (
                SELECT {furthest}(seq) AS seq,
                    coalesce(sum(tokens) FILTER (WHERE NOT pinned), 0) AS whole,
                    coalesce(sum(CASE WHEN kind = {RESULT} THEN least(tokens, :result_tokens)
                                 ELSE tokens END) FILTER (WHERE NOT pinned), 0) AS tokens,
                    count(*) FILTER (WHERE NOT pinned) AS messages,
                    coalesce(sum(size) FILTER (WHERE is_read), 0) AS bytes
                FROM (SELECT seq, kind, tokens, pinned, size, {is_read} AS is_read {_ROWS}
                      AND {within}
                      ORDER BY seq {order} LIMIT greatest(16, walk.messages / 16)) AS rows
            ) AS page
            WHERE walk.seq IS NOT NULL AND walk.tokens <= :{name}_tokens
                AND walk.messages <= :{name}_messages AND walk.bytes <= {_BYTES_AT_ONCE}
        )
        SELECT CASE WHEN count(seq) = count(*) THEN {furthest}(seq) END AS seq,
            {nearest}(seq) FILTER (WHERE whole > :{name}_tokens) AS uncleared
        FROM walk
    ) AS {name}"""


def _ends(*, head: bool) -> TextClause:
    """The head, the tail, and from the gap between them the pins and the first and last openers.

    From the gap come also all settings, and the newest message with each other lasting effect.
    Each row also says where the tail starts and where the head ends.
    """
    top = "CAST(:top AS int8)"
    tail_low = f"greatest(tail.seq - {SLACK}, s.first_seq)"
    head_high = f"least(head.seq + {SLACK}, {tail_low} - 1)" if head else "s.first_seq - 1"
    edges = [_edge("tail", f"{top} + 1", "seq < walk.seq AND seq >= s.first_seq", "DESC", "min")]
    if head:
        before_tail = f"seq > walk.seq AND seq < {tail_low}"
        edges.append(_edge("head", "s.first_seq - 1", before_tail, "", "max"))
    gap = "seq > s.head_high AND seq < s.tail_low"
    in_head = f"{_IS_SMALL} AND (cleared_body IS NULL OR seq <= s.head_uncleared)"
    in_tail = f"{_IS_SMALL} AND (cleared_body IS NULL OR seq >= s.tail_uncleared)"
    head_uncleared = f"coalesce(head.uncleared + {SLACK}, {top})" if head else top
    parts = [
        *([_entries("seq BETWEEN s.first_seq AND s.head_high", in_head)] if head else []),
        _entries(f"pinned AND {gap}", _FIRST_FEW_SMALL),
        _entries(f"effect = {SETTING} AND {gap}", _FIRST_FEW_SMALL),
        _entries(f"effect = 0 AND {MAY_HAVE_EFFECT} AND {gap}", "false"),
        *(
            _entries(f"effect = {effect} AND {gap} ORDER BY seq DESC LIMIT 1")
            for effect in (EFFORT, *COMPACTIONS)
        ),
        _entries(f"kind = {USER} AND {gap} ORDER BY seq LIMIT 1"),
        _last_opener("s.head_high + 1", "s.tail_low - 1"),
        _entries(f"seq BETWEEN s.tail_low AND {top}", in_tail),
    ]
    return text(f"""
        SELECT entry.*, s.tail_low, s.head_high FROM (
            SELECT s.first_seq, {tail_low} AS tail_low, {head_high} AS head_high,
                coalesce(tail.uncleared - {SLACK}, s.first_seq) AS tail_uncleared,
                {head_uncleared} AS head_uncleared
            FROM transom_sessions s, {", ".join(edges)} WHERE {UNCHANGED} OFFSET 0
        ) AS s LEFT JOIN LATERAL ({" UNION ALL ".join(parts)}) AS entry ON true
    """)


_TAIL, _BOTH_ENDS = _ends(head=False), _ends(head=True)


async def read_ends(connection: AsyncConnection, session: SessionState, reach: Reach) -> Rows:
    """Read as far as `reach` from each end, taking `session.last_seq` for the last message."""
    parameters = unchanged_parameters(session) | {"top": session.last_seq}
    result_bytes = _UNLIKELY_PREFETCH_BYTES if reach.clears_results else reach.prefetch_bytes
    parameters |= _inline(reach.prefetch_bytes, result_bytes)
    parameters["result_tokens"] = _CLEARED_TOKENS if reach.clears_results else 2**31 - 1
    for name, size in (("tail", reach.tail), ("head", reach.head)):
        if size is not None:
            parameters |= {f"{name}_tokens": size.tokens, f"{name}_messages": size.messages}
    if not (found := await plain_rows(connection, _BOTH_ENDS if reach.head else _TAIL, parameters)):
        raise SessionChangedError
    (tail_low, head_high), entries = found[0][_ENTRY_WIDTH:], _entries_in(found)
    stretches = [Stretch.among(entries, tail_low, session.last_seq)]
    if head_high >= session.first_seq:
        stretches.append(Stretch.among(entries, session.first_seq, head_high))
    # A pinned opener in the gap comes more than once, for each reason.
    pins = {entry.seq: entry for entry in pins_among(entries)}
    return Rows((), tuple(pins.values()), first_opener(entries)).adding(stretches)


# The rows of each scan and the opener before them, each with the bounds of that scan.
_SCANS = text(f"""
    SELECT entry.*, span.low, span.high FROM (
        SELECT DISTINCT s.first_seq,
            CASE WHEN scan.forward THEN scan.start ELSE coalesce((
                SELECT seq {_ROWS} AND seq BETWEEN s.first_seq AND scan.start
                ORDER BY seq DESC OFFSET scan.count - 1 LIMIT 1
            ), s.first_seq) END AS low,
            CASE WHEN NOT scan.forward THEN scan.start ELSE coalesce((
                SELECT seq {_ROWS} AND seq BETWEEN scan.start AND :top
                ORDER BY seq OFFSET scan.count - 1 LIMIT 1
            ), :top) END AS high
        FROM transom_sessions s,
            unnest(CAST(:starts AS int8[]), CAST(:forwards AS bool[]), CAST(:counts AS int8[]))
                AS scan(start, forward, count)
        WHERE {UNCHANGED}
    ) AS span LEFT JOIN LATERAL (
        {_last_opener("span.first_seq", "span.low - 1")}
        UNION ALL {_entries("seq BETWEEN span.low AND span.high")}
    ) AS entry ON true
""")


async def scan(
    connection: AsyncConnection, session: SessionState, scans: Sequence[Scan]
) -> list[Stretch]:
    parameters = unchanged_parameters(session) | {
        "starts": [scan.start for scan in scans],
        "forwards": [scan.forward for scan in scans],
        "counts": [scan.count for scan in scans],
        "top": session.last_seq,
        **_inline(
            min(_UNLIKELY_PREFETCH_BYTES, _BYTES_AT_ONCE // sum(scan.count for scan in scans))
        ),
    }
    if not (found := await plain_rows(connection, _SCANS, parameters)):
        raise SessionChangedError
    by_bounds = defaultdict(list)
    for row in found:
        by_bounds[row[_ENTRY_WIDTH:]].append(row)
    return [
        Stretch.among(_entries_in(rows), low, high)
        for (low, high), rows in by_bounds.items()
        if low <= high
    ]


_BODIES = text(f"""
    SELECT seq, m.metadata, body {_ROWS} AND seq = ANY(CAST(:seqs AS int8[]))
        AND EXISTS (SELECT FROM transom_sessions s WHERE {UNCHANGED})
""")


async def read_bodies(
    connection: AsyncConnection, session: SessionState, seqs: Sequence[int]
) -> dict[int, dict[str, bytes | None]]:
    """The fields `metadata` and `body` of each of these messages, by number."""
    if not (
        found := await plain_rows(
            connection, _BODIES, unchanged_parameters(session) | {"seqs": seqs}
        )
    ):
        raise SessionChangedError
    return {seq: {"metadata": metadata, "body": body} for seq, metadata, body in found}


_ORIGINALS_SO_FAR = "sum(octet_length(original)) OVER (ORDER BY seq)"
_LABELS = text(f"""
    SELECT labels.* FROM transom_sessions s LEFT JOIN LATERAL (
        SELECT seq, external_id, octet_length(original),
            CASE WHEN {_ORIGINALS_SO_FAR} <= :original_bytes THEN original END
        {_ROWS} AND seq = ANY(CAST(:seqs AS int8[]))
            AND (external_id IS NOT NULL OR original IS NOT NULL)
    ) AS labels ON true WHERE {UNCHANGED}
""")


class Labels(NamedTuple):
    external_id: str | None
    original_size: int | None
    original: bytes | None


async def read_labels(
    connection: AsyncConnection, session: SessionState, seqs: Sequence[int], original_bytes: int
) -> dict[int, Labels]:
    """The external ids of these messages, by number, and `original_bytes` of their originals."""
    parameters = unchanged_parameters(session) | {"seqs": seqs, "original_bytes": original_bytes}
    if not (found := await plain_rows(connection, _LABELS, parameters)):
        raise SessionChangedError
    return {seq: Labels(*labels) for seq, *labels in found if seq is not None}
