"""Chooses the messages that a session's cap evicts, and keeps what is still needed of them."""

from functools import partial

from transom.messages import FORMATS
from transom.messages.comparison import fingerprint
from transom.messages.formats.base import Format
from transom.runtime.threads import offload
from transom.sessions.history import HistoryReader
from transom.sessions.write import Write
from transom.store import evicted, history, summary_jobs
from transom.store.database import Held
from transom.store.evicted import EvictedRow
from transom.store.history import Reach
from transom.store.sessions import decode_policy
from transom.window.eviction import evictions
from transom.window.policy import Policy, least
from transom.window.rows import Entry
from transom.window.sizes import UNBOUNDED, Size


async def choose(write: Write) -> list[Entry]:
    """The messages that must go for the session to be within its cap."""
    session, connection, cap = write.session, write.connection, write.session.max_stored_messages
    if not cap or session.message_count <= cap:
        return []
    policy = Policy(start_on=FORMATS[session.format].start_on)
    fields = policy.updated(decode_policy(session.policy)).with_defaults()
    await write.save()
    state = session.state
    reach = Reach(tail=Size(), head=Size(UNBOUNDED, session.message_count - cap), prefetch_bytes=0)
    rows = await history.read_ends(connection, state, reach)
    return await HistoryReader(Held(connection), state, rows).run(
        partial(
            evictions,
            cap=cap,
            pin_first_user=fields.pin_first_user,
            start_on_user=fields.start_on == "user",
        )
    )


async def remember(write: Write, seqs: list[int]) -> None:
    """Call this before evicting messages. It keeps a copy of those that the summariser needs."""
    session, through = write.session, write.session.summary_through
    session.first_evicted = least(session.first_evicted, min(seqs))
    session.last_evicted = max(*seqs, session.last_evicted or -UNBOUNDED)
    automatic = session.summary_seen is not None and write.caller.service.settings.summary_url
    if automatic and (unread := [seq for seq in seqs if through is None or seq > through]):
        await summary_jobs.set_aside(write.connection, session.key, unread)
    await _keep_fingerprints(write, seqs)


async def _keep_fingerprints(write: Write, seqs: list[int]) -> None:
    """A sync cannot send more messages than a request holds, so older ones are forgotten.

    Twice that many numbers are kept, since branches and edits leave gaps among them.
    """
    session, connection = write.session, write.connection
    oldest = max(seqs) - 2 * write.caller.service.settings.max_request_messages
    waiting = sorted(seq for seq in seqs if seq > oldest)
    while waiting:
        bodies = await evicted.read_bodies(connection, session.key, waiting)
        work = partial(_fingerprints, bodies, FORMATS[session.format])
        rows = await offload(work, sum(len(row[-1]) for row in bodies))
        await evicted.add(connection, session.key, rows)
        del waiting[: len(rows)]
    if oldest >= session.lowest_seq:
        await evicted.forget(connection, session.key, session.lowest_seq, oldest)


def _fingerprints(bodies: list[evicted.Leaving], format: Format) -> list[EvictedRow]:
    return [
        EvictedRow(seq, kind, external_id, fingerprint(body, format).content)
        for seq, kind, external_id, body in bodies
    ]
