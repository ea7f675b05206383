"""Every way in which a locked session's messages and summary change.

Each function keeps the rest of the session true: its totals, its summary, its branches, its
notes and recordings, and the marks that tell the session cache and the thinking rule that earlier
messages have changed.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec

from transom.compose.intake import FullEntry, NewEntry
from transom.compose.result import Notice
from transom.errors import DuplicateExternalIdError, InvalidRequestError
from transom.messages.facts import SYSTEM
from transom.sessions import capping
from transom.sessions.forgetting import erase_recorded_summary, erase_recorded_text, outdate_notes
from transom.sessions.shapes import SummaryError
from transom.sessions.write import Write
from transom.store import branches, evicted, messages, summaries, summary_jobs
from transom.store.branches import BranchRow
from transom.store.messages import MessageRow
from transom.store.recordings import Erasure
from transom.store.sessions import Tally, decode_policy
from transom.store.summaries import SummaryRow
from transom.window.policy import least
from transom.window.sizes import UNBOUNDED

_NOT_CONFIGURED = SummaryError(
    "not_configured", "This server has no summarising model. Its operator can set one."
)
_SUMMARY_DELETED = Notice(
    "summary_deleted",
    "The summary covered a message that this write changed or removed, so it was deleted. "
    "With `keep_summary=true`, such a write keeps it.",
)
_SUMMARY_KEPT = Notice(
    "summary_kept",
    "The summary covers a message that this sync changed or removed, so it may be out of date. It "
    "was kept, because it is all that is left of the messages that were evicted.",
)


async def append(write: Write, entries: Sequence[NewEntry]) -> None:
    if entries:
        after = write.session.last_seq
        write.session.last_seq += len(entries)
        write.session.last_message_at = entries[-1].dated_at or write.now
        await _insert(write, entries, after)


async def prepend(write: Write, entry: NewEntry) -> None:
    session = write.session
    session.first_seq = session.lowest_seq = session.lowest_seq - 1
    session.last_message_at = session.last_message_at or entry.dated_at or write.now
    write.touch()
    session.mark_changed_from(session.first_seq)
    mark_prefix_changed(write)
    await _insert(write, [entry], session.first_seq - 1)


async def replace(
    write: Write, old: MessageRow, new: FullEntry, *, keep_summary: bool = False
) -> None:
    _subtract(write, Tally.of([old]), old.seq)
    _add(write, Tally.of([new]))
    if new.external_id != old.external_id:
        await _check_external_ids(write, [new])
    new_body_in = None if new.body == old.body else write.session.version
    await messages.replace(write.connection, write.session.key, new, new_body_in)
    if new.body != old.body:
        await erase_recorded_text(write, Erasure.of(old.seq))
        if not old.kind == new.kind == SYSTEM:  # Some callers send new system text on every turn.
            outdate_notes(write, old.seq)
        await _follow_edit_of(write, old.seq)
        if not keep_summary:
            await _drop_summary_of(write, old.seq, system=old.kind == new.kind == SYSTEM)
    elif new.dated_at != old.dated_at:
        await _find_last(write, write.session.last_seq)


async def relabel(write: Write, pairs: Sequence[tuple[MessageRow, FullEntry]]) -> None:
    """Give messages new external ids, originals or metadata. Each pair is the old and the new."""
    if not pairs:
        return
    connection, key = write.connection, write.session.key
    write.touch()
    write.session.mark_changed_from(min(old.seq for old, _ in pairs))
    # Two messages may be swapping their ids.
    if renamed := [new for old, new in pairs if new.external_id != old.external_id]:
        await messages.free_external_ids(connection, key, [entry.seq for entry in renamed])
        await _check_external_ids(write, renamed)
    await messages.relabel(connection, key, [new for _, new in pairs])


async def remove(write: Write, row: MessageRow, *, keep_summary: bool = False) -> None:
    _subtract(write, Tally.of([row]), row.seq)
    outdate_notes(write, row.seq)
    await erase_recorded_text(write, Erasure.of(row.seq))
    await messages.remove(write.connection, write.session.key, [row.seq])
    await _follow_edit_of(write, row.seq)
    await _prune_branches(write)
    if not keep_summary:
        await _drop_summary_of(write, row.seq, system=row.kind == SYSTEM)


async def rewind(write: Write, seq: int, *, keep_branch: bool = False, syncs: bool = False) -> None:
    """Remove all that follows the number `seq`, and with `keep_branch`, set it aside."""
    session = write.session
    last = await _find_last(write, seq)
    if keep_branch:
        await _copy_to_branch(write, last, seq + 1)
    else:
        await erase_recorded_text(write, Erasure(low=seq + 1))
    gone = await messages.remove_between(write.connection, session.key, seq + 1, session.last_seq)
    if gone.messages:
        outdate_notes(write, seq + 1)
    _subtract(write, gone, seq + 1)
    await _prune_branches(write)
    await _forget_after(write, seq, spare_last_copy=syncs)


async def activate(write: Write, branch: BranchRow) -> None:
    """Swap a branch with what follows its `after` now, which must be in the history."""
    session, connection = write.session, write.connection
    write.touch()
    # It leaves the list first, so that it is not the one to go if the list is full.
    await branches.unlist(connection, session.key, branch.number)
    session.branch_count -= 1
    after = session.first_seq - 1 if branch.after_seq is None else branch.after_seq
    await rewind(write, after, keep_branch=True)
    if taken := await branches.taken_external_id(connection, session.key, branch.number):
        raise _duplicate(taken)
    low, high = await branches.move_to_history(connection, session.key, branch.number)
    _add(write, await messages.tally(connection, session.key, low, high))
    session.mark_changed_from(low)
    outdate_notes(write, low)
    mark_prefix_changed(write)  # The messages before it may have been edited since it was made.
    await _find_last(write, high)
    await _keep_to_cap(write)


async def erase_branch(write: Write, number: int) -> None:
    write.touch()
    await _erase_one_branch(write, number)
    await _prune_branches(write)


async def clear(write: Write, *, keep_pinned: bool = False) -> None:
    session = write.session
    await erase_recorded_text(write, Erasure(spares_pins=keep_pinned))
    gone = await messages.remove_between(
        write.connection, session.key, session.first_seq, session.last_seq, keep_pinned=keep_pinned
    )
    await _forget_after(write, -UNBOUNDED)
    if session.branch_count:
        write.touch()
        await erase_recorded_text(write, Erasure(in_branches=True))
        await branches.erase_all(write.connection, session.key)
        session.branch_count = 0
    if session.summary_through is not None:
        mark_summary_as_last_copy(write)
    if gone.messages:
        _subtract(write, gone, session.first_seq)
        outdate_notes(write, session.first_seq)
        mark_prefix_changed(write)
        await _find_last(write, session.last_seq)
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
    await erase_recorded_summary(connection, session)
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


async def _follow_edit_of(write: Write, seq: int) -> None:
    """A change to the last message leaves the prefix of every other as it was."""
    if (last := await _find_last(write, write.session.last_seq)) is not None and last > seq:
        mark_prefix_changed(write)


async def _find_last(write: Write, through: int) -> int | None:
    """The number of the message with which the history will end. The session takes its time."""
    last = await messages.last(write.connection, write.session, through)
    write.session.last_message_at = last.time if last else None
    return last.seq if last else None


async def _check_external_ids(write: Write, entries: Sequence[FullEntry]) -> None:
    if not (names := Counter(entry.external_id for entry in entries if entry.external_id)):
        return
    [(commonest, uses)] = names.most_common(1)
    if uses > 1:
        raise _duplicate(commonest)
    if taken := await messages.find_named(write.connection, write.session.key, list(names)):
        raise _duplicate(taken[0])


def _duplicate(external_id: str) -> DuplicateExternalIdError:
    return DuplicateExternalIdError(
        f"The history would have two messages with the `external_id` {external_id!r}.",
        external_id=external_id,
    )


async def _copy_to_branch(write: Write, after: int | None, low: int) -> None:
    """Make a branch of the messages from the number `low` on, if there are any."""
    session = write.session
    last = await messages.last(write.connection, session, session.last_seq)
    if last is not None and last.seq >= low:
        write.touch()
        branch = BranchRow(session.version, after, 0, write.now)
        await branches.copy_from_history(write.connection, session, branch, low)
        session.branch_count += 1


async def _prune_branches(write: Write) -> None:
    """Erase the branches that follow an erased message, and then the oldest past the limit."""
    session, connection = write.session, write.connection
    while session.branch_count:
        doomed = await branches.orphans(connection, session.key)
        if not doomed and session.branch_count > write.caller.service.settings.max_branches:
            doomed = [branch.number for branch in await branches.oldest(connection, session.key, 1)]
        if not doomed:
            return
        for number in doomed:
            await _erase_one_branch(write, number)


async def _erase_one_branch(write: Write, number: int) -> None:
    await erase_recorded_text(write, Erasure(in_branches=True, branch=number))
    await branches.erase(write.connection, write.session.key, number)
    write.session.branch_count -= 1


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


async def _forget_after(write: Write, seq: int, *, spare_last_copy: bool = False) -> None:
    """The messages after `seq` have been removed. Remove what was made or kept of them too."""
    session, through = write.session, write.session.summary_through
    if not (spare_last_copy and session.state.summary_covers_evicted):
        await _drop_summary_of(write, seq + 1)
    elif through is not None and through > seq:
        write.warnings.append(_SUMMARY_KEPT)
    if session.summary_wanted is not None and session.summary_wanted > seq:
        session.summary_wanted = None
    if session.first_evicted is not None:
        await summary_jobs.drop_backlog(write.connection, session.key, after=seq)
        if await evicted.forget(write.connection, session.key, seq + 1, session.last_seq):
            write.touch()
        through = session.summary_through  # It is past `seq` only if the summary was kept.
        if session.first_evicted > (seq if through is None else max(seq, through)):
            session.first_evicted = session.last_evicted = None
        elif session.last_evicted is not None:
            session.last_evicted = min(session.last_evicted, seq)


async def _insert(write: Write, entries: Sequence[NewEntry], after: int) -> None:
    _add(write, Tally.of(entries))
    await _check_external_ids(write, entries)
    await messages.insert(write.connection, write.session.key, entries, after, write.now)
    await _keep_to_cap(write)


async def _keep_to_cap(write: Write) -> None:
    if doomed := await capping.choose(write):
        seqs = [entry.seq for entry in doomed]
        await capping.remember(write, seqs)
        await erase_recorded_text(write, Erasure.of(*seqs))
        await messages.remove(write.connection, write.session.key, seqs)
        _subtract(write, Tally.of(doomed), min(seqs), evicted=True)
        mark_prefix_changed(write)
        await _prune_branches(write)
