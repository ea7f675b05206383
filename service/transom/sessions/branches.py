"""Listing, reading, activating and erasing branches: messages that a rewind or a sync set aside."""

from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from transom.errors import BranchNotFoundError, BranchUnreachableError, InvalidRequestError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import changes, ids, lifecycle, reading
from transom.sessions.lookup import session_in
from transom.sessions.shapes import Branch, MessagePaging, Page, Paging, Record, Session
from transom.sessions.write import Write, write_session
from transom.store import branches, messages
from transom.store.branches import BranchRow
from transom.store.sessions import SessionRow


async def page(caller: Caller, session_id: str, paging: Paging) -> Outcome[Page[Branch]]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        after = 0 if paging.after is None else ids.branch_number(paging.after, session.epoch)
        if after is None:
            raise InvalidRequestError("`after` must be the `next` of an earlier page.")
        rows = await branches.oldest(connection, session.key, paging.limit + 1, after=after)
    shown, more = [_view(session, row) for row in rows[: paging.limit]], len(rows) > paging.limit
    return Outcome(Page(shown, more, shown[-1].id if more else None), ids.etag(session))


async def records(
    caller: Caller, session_id: str, branch_id: str, paging: MessagePaging
) -> Outcome[Page[Record]]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        branch = await _find(connection, session, branch_id)
        return await reading.page_in(caller, connection, session, paging, branch.number)


async def activate(caller: Caller, session_id: str, branch_id: str) -> Outcome[Session]:
    async def apply(write: Write) -> Outcome[Session]:
        branch = await _find(write.connection, write.session, branch_id)
        await _check_reachable(write, branch)
        await changes.activate(write, branch)
        return lifecycle.answer(write)

    replay = partial(lifecycle.replay_answer, caller, session_id)
    return (await write_session(caller, session_id, apply, replay)).value


async def erase(caller: Caller, session_id: str, branch_id: str) -> Outcome[None]:
    async def apply(write: Write) -> None:
        branch = await _find(write.connection, write.session, branch_id)
        await changes.erase_branch(write, branch.number)

    return await write_session(caller, session_id, apply)


async def _find(connection: AsyncConnection, session: SessionRow, branch_id: str) -> BranchRow:
    number = ids.branch_number(branch_id, session.epoch)
    if number is None or (branch := await branches.find(connection, session.key, number)) is None:
        raise BranchNotFoundError(f"The session has no branch {branch_id!r:.80}.")
    return branch


async def _check_reachable(write: Write, branch: BranchRow) -> None:
    if branch.after_seq is not None:
        last = await messages.last(write.connection, write.session, branch.after_seq)
        if last is None or last.seq != branch.after_seq:
            raise BranchUnreachableError(
                "The message that this branch follows is in another branch. Activate that first."
            )


def _view(session: SessionRow, row: BranchRow) -> Branch:
    after = None if row.after_seq is None else ids.message_ids(session.epoch)(row.after_seq)
    return Branch(
        ids.branch_id(session.epoch, row.number), after, row.message_count, row.created_at
    )
