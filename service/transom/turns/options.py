"""The options of an append that act on a locked session: `after`, the rewinds and `sync`."""

from msgspec import UNSET, UnsetType

from transom.errors import VersionConflictError
from transom.sessions import changes, ids, sync
from transom.sessions.alignment import Difference, Fidelity
from transom.sessions.batch import Batch
from transom.sessions.lookup import message_in, seq_in
from transom.sessions.shapes import AppendOptions
from transom.sessions.write import Write
from transom.store import messages
from transom.store.database import Held


async def check_after(write: Write, after: str | UnsetType | None) -> None:
    if after is UNSET:
        return
    connection, session = write.connection, write.session
    last = await messages.last(connection, session, session.last_seq)
    if last is None and after is None:
        return
    if last and after and await seq_in(connection, session, after) == last.seq:
        return
    last_id = ids.message_ids(session.epoch)(last.seq) if last else None
    ending = f"its last message is {last_id}" if last else "it is empty"
    state = {} if write.created else {"version": session.version, "etag": ids.etag(session)}
    raise VersionConflictError(
        f"The history does not end as `after` says: {ending}.", last_message_id=last_id, **state
    )


async def compare(
    write: Write, options: AppendOptions, batch: Batch, fidelity: Fidelity
) -> Difference:
    """What a sync would change. Any other append changes nothing that is stored."""
    if options.sync is None:
        return Difference()
    held, session = Held(write.connection), write.session.state
    return await sync.Sync(write.caller, held, session, batch, fidelity).compare(options.sync)


async def make_way(
    write: Write, options: AppendOptions, batch: Batch, difference: Difference
) -> None:
    """Carry out a rewind or a sync, up to the point where the new messages are to be appended."""
    connection, session = write.connection, write.session
    if options.sync is not None:
        await sync.apply(write, batch, difference, keep_branch=options.keep_branch is not False)
    elif options.rewind_to is not None:
        last_kept = (await message_in(connection, session, options.rewind_to)).seq
        await changes.rewind(write, last_kept, keep_branch=bool(options.keep_branch))
    elif options.rewind_from is not None:
        first_gone = (await message_in(connection, session, options.rewind_from)).seq
        await changes.rewind(write, first_gone - 1, keep_branch=bool(options.keep_branch))
