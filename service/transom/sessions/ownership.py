"""A session's owner is set once, and whoever names an owner must name that one."""

from transom.errors import OwnerMismatchError
from transom.sessions import ids
from transom.sessions.write import Write
from transom.store import owners
from transom.store.sessions import SessionRow


def check_named(session: SessionRow, named: str | None) -> None:
    """Refuse a write that is meant for a session of another owner.

    A session with no owner is refused too. What was stored there would outlive the owner's erasure.
    """
    if named is not None and ids.check_owner(named) != session.owner:
        raise _mismatch(session)


async def set_once(write: Write, owner: str | None) -> None:
    session, connection = write.session, write.connection
    if owner is not None:
        ids.check_owner(owner)
    if owner == session.owner:
        return
    if owner is None or session.owner is not None:
        raise _mismatch(session)
    # Whoever has the owner's lock cannot be waiting for this session, which is not yet theirs.
    await owners.lock(connection, session.tenant, owner, shared=True)
    session.owner = owner


def _mismatch(session: SessionRow) -> OwnerMismatchError:
    if session.owner is None:
        problem = "has no owner. Give it one by PATCH first"
    else:
        problem = "has another owner, and that cannot change"
    return OwnerMismatchError(f"The session {session.id!r} {problem}.")
