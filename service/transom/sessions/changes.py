"""Every way in which a locked session's messages and summary change.

Each function keeps the rest of the session true: its totals, its summary, and the marks that tell
the session cache and the thinking rule that earlier messages have changed.
"""

from collections.abc import Sequence
from functools import partial

import msgspec

from transom.compose.intake import NewEntry
from transom.compose.result import Notice
from transom.errors import InvalidRequestError
from transom.messages import FORMATS
from transom.messages.facts import SYSTEM
from transom.sessions.history import HistoryReader
from transom.sessions.shapes import SummaryError
from transom.sessions.write import Write
from transom.store import history, messages, summaries, summary_jobs
from transom.store.database import Held
from transom.store.history import Reach
from transom.store.messages import MessageRow
from transom.store.sessions import Tally, decode_policy
from transom.store.summaries import SummaryRow
from transom.window.eviction import evictions
from transom.window.policy import Policy, least
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED, Size

_NOT_CONFIGURED = SummaryError(
    "not_configured", "This server has no summarising model. Its operator can set one."
)
_SUMMARY_DELETED = Notice(
    "summary_deleted",
    "The summary covered a message that this write changed or removed, so it was deleted. "
    "With `keep_summary=true`, such a write keeps it.",
)


async def append(write: Write, entries: Sequence[NewEntry]) -> None:
    if entries:
        after = write.session.last_seq
        write.session.last_seq += len(entries)
        await _insert(write, entries, after)


async def prepend(write: Write, entry: NewEntry) -> None:
    session = write.session
    session.first_seq = session.lowest_seq = session.lowest_seq - 1
    write.touch()
    session.mark_changed_from(session.first_seq)
    mark_prefix_changed(write)
    await _insert(write, [entry], session.first_seq - 1)


async def replace(write: Write, old: MessageRow, new: Entry) -> None:
    _subtract(write, Tally.of([old]), old.seq)
    _add(write, Tally.of([new]))
    await messages.replace(write.connection, write.session.key, new)
    if new.body != old.body:
        await _mark_prefix_changed_unless_last(write, old.seq)
        await _drop_summary_of(write, old.seq, system=old.kind == new.kind == SYSTEM)


async def remove(write: Write, row: MessageRow) -> None:
    _subtract(write, Tally.of([row]), row.seq)
    await messages.remove(write.connection, write.session.key, [row.seq])
    await _mark_prefix_changed_unless_last(write, row.seq)
    await _drop_summary_of(write, row.seq, system=row.kind == SYSTEM)


async def rewind(write: Write, seq: int) -> None:
    """Remove all that follows `seq`."""
    session = write.session
    gone = await messages.remove_between(write.connection, session.key, seq + 1, session.last_seq)
    _subtract(write, gone, seq + 1)
    await _forget_after(write, seq)


async def clear(write: Write, *, keep_pinned: bool = False) -> None:
    session = write.session
    gone = await messages.remove_between(
        write.connection, session.key, session.first_seq, session.last_seq, keep_pinned=keep_pinned
    )
    await _forget_after(write, -UNBOUNDED)
    if session.summary_through is not None:
        mark_summary_as_last_copy(write)
    if gone.messages:
        _subtract(write, gone, session.first_seq)
        mark_prefix_changed(write)
        session.written_messages = session.written_tokens = 0
        if session.message_count == 0:
            session.first_seq = session.last_seq + 1


async def replace_all(write: Write, entries: Sequence[NewEntry]) -> None:
    had_messages = write.session.message_count > 0
    await clear(write)
    await append(write, entries)
    if had_messages:
        mark_prefix_changed(write)


async def set_summary(write: Write, summary: SummaryRow | None) -> None:
    connection, session = write.connection, write.session
    write.touch()
    if summary is None:
        await summaries.remove(connection, session)
    else:
        await summaries.put(connection, session, summary)
        await summary_jobs.drop_backlog(connection, session.key, through=summary.through)
    # After an eviction every window holds the summary, so changing it changes the prefix.
    if session.first_evicted is not None:
        mark_prefix_changed(write)


def mark_summary_as_last_copy(write: Write) -> None:
    """Record that the summary covers messages that are not stored. Every window then carries it."""
    session = write.session
    if (first := least(session.first_evicted, session.summary_through)) != session.first_evicted:
        write.touch()
        session.first_evicted = first
        mark_prefix_changed(write)


async def follow_auto_summary(write: Write) -> None:
    """Join or leave the summariser's queue, as the session's policy says."""
    session = write.session
    wanted = decode_policy(session.policy).with_defaults().auto_summary
    if wanted and session.summary_seen is None:
        session.summary_seen = 0
        if write.caller.service.settings.summary_url is None:
            session.summary_error = msgspec.json.encode(_NOT_CONFIGURED).decode()
    elif not wanted and session.summary_seen is not None:
        session.summary_seen = session.summary_wanted = session.summary_error = None
        await summary_jobs.drop_backlog(write.connection, session.key)


def mark_prefix_changed(write: Write) -> None:
    """Record that the messages stored so far were made with another prefix than they now have."""
    write.session.edited_through = write.session.last_seq


async def _mark_prefix_changed_unless_last(write: Write, seq: int) -> None:
    """A change to the last message leaves the prefix of every other as it was."""
    session = write.session
    if await messages.any_between(write.connection, session.key, seq + 1, session.last_seq):
        mark_prefix_changed(write)


def _add(write: Write, tally: Tally) -> None:
    write.touch()
    write.session.count(tally, +1)
    limit = write.caller.service.settings.max_pinned_messages
    if tally.pinned and write.session.pinned_count > limit:
        raise InvalidRequestError(f"A session may have {limit} pinned messages. Unpin some.")


def _subtract(write: Write, tally: Tally, first_seq: int, *, evicted: bool = False) -> None:
    """Account for messages that have gone or changed, none of which is before `first_seq`."""
    if tally.messages:
        write.touch()
        write.session.count(tally, -1, evicted=evicted)
        write.session.mark_changed_from(first_seq)


async def _drop_summary_of(write: Write, seq: int, *, system: bool = False) -> None:
    """Delete the summary if it may hold anything of the message `seq`, unless asked to keep it.

    The summariser never reads system messages, so its summaries outlive a change to one.
    """
    through = write.session.summary_through
    if through is None or through < seq or write.caller.keep_summary:
        return
    summary = await summaries.find(write.connection, write.session) if system else None
    if not (summary and summary.automatic):
        await set_summary(write, None)
        write.warnings.append(_SUMMARY_DELETED)


async def _forget_after(write: Write, seq: int) -> None:
    """The messages after `seq` have been removed. Remove what was made or kept of them too."""
    session = write.session
    await _drop_summary_of(write, seq + 1)
    if session.summary_wanted is not None and session.summary_wanted > seq:
        session.summary_wanted = None
    if session.first_evicted is not None:
        await summary_jobs.drop_backlog(write.connection, session.key, after=seq)
        through = session.summary_through  # It is past `seq` only if the caller kept the summary.
        if session.first_evicted > (seq if through is None else max(seq, through)):
            session.first_evicted = session.last_evicted = None
        elif session.last_evicted is not None:
            session.last_evicted = min(session.last_evicted, seq)


async def _insert(write: Write, entries: Sequence[NewEntry], after: int) -> None:
    _add(write, Tally.of(entries))
    await messages.insert(write.connection, write.session.key, entries, after, write.now)
    cap = write.session.max_stored_messages
    if cap and write.session.message_count > cap:
        await _evict(write, cap)


async def _evict(write: Write, cap: int) -> None:
    session, connection = write.session, write.connection
    policy = Policy(start_on=FORMATS[session.format].start_on).updated(
        decode_policy(session.policy)
    )
    fields = policy.with_defaults()
    choose = partial(
        evictions,
        cap=cap,
        pin_first_user=fields.pin_first_user,
        start_on_user=fields.start_on == "user",
    )
    await write.save()
    state = session.state
    reach = Reach(tail=Size(), head=Size(UNBOUNDED, session.message_count - cap), prefetch_bytes=0)
    reader = HistoryReader(
        Held(connection), state, await history.read_ends(connection, state, reach)
    )
    if doomed := await reader.run(choose):
        seqs = [entry.seq for entry in doomed]
        await _remember_evicted(write, seqs)
        await messages.remove(connection, session.key, seqs)
        _subtract(write, Tally.of(doomed), min(seqs), evicted=True)
        mark_prefix_changed(write)


async def _remember_evicted(write: Write, seqs: list[int]) -> None:
    """Keep a copy of the evicted messages that the summariser has yet to read."""
    session, through = write.session, write.session.summary_through
    session.first_evicted = least(session.first_evicted, min(seqs))
    session.last_evicted = max(*seqs, session.last_evicted or -UNBOUNDED)
    automatic = session.summary_seen is not None and write.caller.service.settings.summary_url
    if automatic and (unread := [seq for seq in seqs if through is None or seq > through]):
        await summary_jobs.set_aside(write.connection, session.key, unread)
