"""Makes a stored session's window: reads its rows, loads what goes beside them, and composes."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.composer import Composer, Extras
from transom.compose.inserts import NeedData, Supplement
from transom.compose.intake import FullEntry
from transom.compose.notes import Note, Notes, decode_notes
from transom.compose.result import Window
from transom.compose.target import Target
from transom.errors import ContextLimitError, InvalidRequestError
from transom.messages import FORMATS
from transom.recall import supplement as recall
from transom.recordings.recorder import Subject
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
from transom.window.policy import Policy
from transom.window.rows import Entry
from transom.window.sizes import MAX_MESSAGES, UNBOUNDED, Size
from transom.window.strategies import BUILT_IN


class FittedWindow(Struct):
    window: Window
    summary_wanted: int | None
    """Under `auto_summary`, how far the summary must reach for this window, if it falls short."""
    note: Note | None = None
    subject: Subject | None = None
    """What to record, if the policy asks for that."""


class Fitting(Struct, frozen=True):
    """A request for a window, and what else its turn brings to it."""

    request: WindowRequest
    appended: Sequence[FullEntry] = ()
    """Messages that are not stored yet. The window is made as if they were."""
    substitutes: Mapping[int, Entry] = {}
    """For this window alone, these stand in for the stored messages with their numbers."""
    notes: bytes | None = None
    """The session's notes, if the turn's reply has added to them."""
    takes_note: bool = False


async def fit(
    caller: Caller, connections: Connections, snapshot: Snapshot, fitting: Fitting
) -> FittedWindow:
    """Make the window of `snapshot`.

    Raises `SessionChangedError` if more has to be read, and the session has changed meanwhile.
    """
    session, request, appended = snapshot.session, fitting.request, fitting.appended
    composer = composer_for(caller.service, session, request)
    composer.takes_note, composer.notes = fitting.takes_note, _notes(session, fitting)
    reach = _reach(composer)
    if (rows := snapshot.rows) is None:
        async with connections.connect() as connection:
            rows = await history.read_ends(connection, session, reach)
    composer.supplements = await load_supplements(caller, connections, session, request, composer)
    reader = HistoryReader(
        connections, session, rows, appended, caller.reserve, fitting.substitutes, snapshot.memo
    )
    window = await _compose(composer, reader, session, reach)
    window.version = session.version
    await labels.add_to_records(caller, connections, session, window, appended, request)
    if request.until is None:
        cache.keep(caller.service, snapshot, reader)
    cut, covered = composer.cut, session.summary_through
    falls_short = cut is not None and (covered is None or cut > covered)
    fitted = FittedWindow(window, cut if falls_short else None)
    if (served := composer.served) is not None:
        records, is_past = composer.rules.record, request.until is not None
        recalled = recall.note_of(served.layout.blocks)
        fitted.note = replace(
            served.note, is_recorded=records, is_outdated=is_past, recall=recalled
        )
        if records:
            fitted.subject = Subject(
                window=window,
                layout=served.layout,
                model=served.note.model,
                format=composer.target.output.name,
                policy=policy_of(session, request),
                tools=request.tools,
                has_originals=request.includes_originals,
                substituted=fitting.substitutes.keys(),
            )
    return fitted


def _notes(session: SessionState, fitting: Fitting) -> Notes:
    """A window of an earlier moment does not go by later cuts and counts."""
    notes = decode_notes(fitting.notes or session.notes)
    is_past = fitting.request.until is not None
    return Notes(removed_thinking=notes.removed_thinking) if is_past else notes


async def fit_held(
    caller: Caller, connection: AsyncConnection, session: SessionRow, fitting: Fitting
) -> FittedWindow:
    """Like `fit`, on a connection that holds the session's lock or a snapshot of the database.

    A large window takes long, so only a third of the pool may be held for such windows at once.
    """
    if caller.room is not None:
        caller.room.limit_concurrency(max(1, caller.service.settings.pool_size // 3))
    if (until := fitting.request.until) is not None:
        snapshot = Snapshot(await _as_it_was(connection, session, until))
    else:
        current = await cache.current(caller.service, connection, session.key)
        snapshot = current or Snapshot(session.state)  # It may have expired this instant.
    return await fit(caller, Held(connection), snapshot, fitting)


async def summary_needs(
    service: Service, connection: AsyncConnection, session: SessionRow
) -> Needs:
    """What the summariser must provide for windows under the session's own policy."""
    request, max_tokens = WindowRequest(), UNBOUNDED
    try:
        max_tokens = summary.max_summary_tokens(composer_for(service, session.state, request).rules)
        caller = Caller(service, session.tenant)
        fitted = await fit_held(caller, connection, session, Fitting(request))
    except (InvalidRequestError, ContextLimitError):
        # The session's requests may bring limits of their own, under which there is a window.
        return Needs(None, max_tokens)
    return Needs(fitted.summary_wanted, max_tokens)


def policy_of(
    session: SessionState | SessionRow | SessionSettings, request: WindowRequest
) -> Policy:
    return decode_policy(session.policy).updated(request)


def is_recorded(session: SessionState | SessionRow, request: WindowRequest) -> bool:
    return policy_of(session, request).with_defaults().record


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
        policy_of(session, request),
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
            stored = await supplements.read_for_window(connection, caller.tenant, session)
    given, budget = request.context or {}, composer.rules.max_tokens
    return [
        *await sections.load(caller, connections, stored.sections, given, budget),
        *summary.load(session, stored.summary),
        *recall.load(caller, connections, session, composer, request.recall_query),
    ]


async def _compose(
    composer: Composer, reader: HistoryReader, session: SessionState, reach: Reach
) -> Window:
    id_of = ids.message_ids(session.epoch)
    work = partial(composer.compose, id_of=id_of, edited_through=session.edited_through)
    is_foreseeable = type(composer.strategy) in BUILT_IN and not reach.clears_results
    likely_tail = reach.tail if is_foreseeable and not reach.head else None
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
