"""Makes a stored session's window: reads its rows, loads what goes beside them, and composes."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial

from msgspec import Struct
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.composer import Composer, Extras
from transom.compose.inserts import NeedData, Supplement
from transom.compose.intake import FullEntry
from transom.compose.result import Window
from transom.compose.target import Target
from transom.errors import ContextLimitError, InvalidRequestError
from transom.messages import FORMATS
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.sections import supplement as sections
from transom.sessions import ids
from transom.sessions.history import HistoryReader
from transom.sessions.lookup import message_in
from transom.store import history, messages, supplements
from transom.store.database import Connections, Held
from transom.store.history import Reach, Snapshot
from transom.store.sessions import SessionRow, SessionSettings, SessionState, decode_policy
from transom.store.supplements import StoredSupplements
from transom.summaries import supplement as summary
from transom.summaries.summariser import Needs
from transom.turns import cache, labels
from transom.turns.shapes import WindowRequest
from transom.window.rows import Entry
from transom.window.sizes import MAX_MESSAGES, UNBOUNDED, Size


class FittedWindow(Struct):
    window: Window
    summary_wanted: int | None
    """Under `auto_summary`, how far the summary must reach for this window, if it falls short."""


async def fit(
    caller: Caller,
    connections: Connections,
    snapshot: Snapshot,
    request: WindowRequest,
    appended: Sequence[FullEntry] = (),
    substitutes: Mapping[int, Entry] | None = None,
) -> FittedWindow:
    """Make the window of `snapshot`, as if the messages `appended` had been stored after it.

    For this window alone, `substitutes` stand in for the stored messages with their numbers.
    Raises `SessionChangedError` if more has to be read, and the session has changed meanwhile.
    """
    session = snapshot.session
    composer = composer_for(caller.service, session, request)
    reach = _reach(composer)
    if (rows := snapshot.rows) is None:
        async with connections.connect() as connection:
            rows = await history.read_ends(connection, session, reach)
    composer.supplements = await load_supplements(caller, connections, session, request, composer)
    reader = HistoryReader(connections, session, rows, appended, caller.reserve, substitutes)
    window = await _compose(composer, reader, session, reach)
    window.version = session.version
    await labels.add_to_records(caller, connections, session, window, appended, request)
    if request.until is None:
        cache.keep_rows(caller.service, snapshot, reader.rows)
    cut, covered = composer.cut, session.summary_through
    return FittedWindow(
        window, cut if cut is not None and (covered is None or cut > covered) else None
    )


async def fit_held(
    caller: Caller,
    connection: AsyncConnection,
    session: SessionRow,
    request: WindowRequest,
    substitutes: Mapping[int, Entry] | None = None,
) -> FittedWindow:
    """Like `fit`, on a connection that holds the session's lock or a snapshot of the database.

    A large window takes long, so only a third of the pool may be held for such windows at once.
    """
    if caller.room is not None:
        caller.room.limit_concurrency(max(1, caller.service.settings.pool_size // 3))
    if request.until is not None:
        snapshot = Snapshot(await _as_it_was(connection, session, request.until))
    else:
        current = await cache.current(caller.service, connection, session.key)
        snapshot = current or Snapshot(session.state)  # It may have expired this instant.
    return await fit(caller, Held(connection), snapshot, request, (), substitutes)


async def summary_needs(
    service: Service, connection: AsyncConnection, session: SessionRow
) -> Needs:
    """What the summariser must provide for windows under the session's own policy."""
    request, max_tokens = WindowRequest(), UNBOUNDED
    try:
        max_tokens = summary.max_summary_tokens(composer_for(service, session.state, request).rules)
        fitted = await fit_held(Caller(service, session.tenant), connection, session, request)
    except (InvalidRequestError, ContextLimitError):
        # The session's requests may bring limits of their own, under which there is a window.
        return Needs(None, max_tokens)
    return Needs(fitted.summary_wanted, max_tokens)


def composer_for(
    service: Service, session: SessionState | SessionSettings, request: WindowRequest
) -> Composer:
    """Lay the request's choices over the session's settings."""
    source, output = FORMATS[session.format], FORMATS[request.output_format or session.format]
    counter = service.models.counter(request.model or session.model, output.name)
    changes_vendor = output.needs_model and output is not source
    if changes_vendor and request.model is None and counter.model.provider == "openai":
        raise InvalidRequestError(f"`model` must be given for {output.vendor} output.")
    return Composer(
        decode_policy(session.policy).updated(request),
        Target(source, output, counter),
        Extras(request.instructions, request.tools, request.tool_choice, request.response_format),
        records=bool(request.include),
    )


async def load_supplements(
    caller: Caller,
    connections: Connections,
    session: SessionState | None,
    request: WindowRequest,
    composer: Composer,
) -> list[Supplement]:
    """All that the window holds beside the history. Each source of context has a line here.

    There is no `session` for the window of a bare list.
    """
    stored = StoredSupplements()
    if session and supplements.has_any(session):
        async with connections.connect() as connection:
            stored = await supplements.read(connection, session)
    given, budget = request.context or {}, composer.rules.max_tokens
    return [
        *await sections.load(caller, connections, stored.sections, given, budget),
        *summary.load(session, stored.summary),
    ]


async def _compose(
    composer: Composer, reader: HistoryReader, session: SessionState, reach: Reach
) -> Window:
    id_of = ids.message_ids(session.epoch)
    work = partial(composer.compose, id_of=id_of, edited_through=session.edited_through)
    likely_tail = None if reach.head else reach.tail
    while True:
        try:
            return await reader.run(
                work,
                likely_tail=likely_tail,
                extra_bytes=composer.size,
                bytes_to_count=composer.bytes_to_count,
            )
        except NeedData as need:
            await need.load()


def _reach(composer: Composer) -> Reach:
    """How much of each end of the history the strategy is likely to look at."""
    rules = composer.rules
    head, tail = (0, 0) if rules.pinned_only else getattr(composer.strategy, "reach", (0, 1))
    tokens, messages = rules.token_limit or 2**53, rules.message_limit or MAX_MESSAGES

    def share(part: float) -> Size:
        return Size(int(tokens * part), int(messages * part))

    clears = rules.keep_tool_results is not None
    return Reach(share(tail), share(head) if head else None, clears_results=clears)


async def _as_it_was(
    connection: AsyncConnection, session: SessionRow, ref: ids.Ref
) -> SessionState:
    """The session as if it ended with the message `ref`. This counts the messages after that."""
    until = (await message_in(connection, session, ref)).seq
    then = copy(session)
    then.count(await messages.tally(connection, session.key, until + 1, session.last_seq), -1)
    then.last_seq = until
    return then.state
