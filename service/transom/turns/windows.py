"""Asking for a window: of a session, of a session after an append, or of a bare list."""

from msgspec import Raw

from transom.compose.result import Window
from transom.errors import InvalidRequestError, MessageNotFoundError
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import offload
from transom.sessions.batch import Batch, unpack
from transom.sessions.ids import Ref, index_of
from transom.sessions.lifecycle import new_settings
from transom.sessions.shapes import AppendOptions, Messages, options_of
from transom.turns.fitting import composer_for, load_supplements
from transom.turns.shapes import (
    Creation,
    SessionWindowRequest,
    StatelessWindowRequest,
    WindowRequest,
)
from transom.turns.turn import Turn, take_turn
from transom.window.history import History


async def read(
    caller: Caller, session_id: str, request: WindowRequest, *, may_record: bool = False
) -> Outcome[Window]:
    return await _window(caller, session_id, Turn(window=request, may_record=may_record))


async def append_and_read(
    caller: Caller, session_id: str, request: SessionWindowRequest, creation: Creation
) -> Outcome[Window]:
    if request.sync and not request.appends:
        raise InvalidRequestError("`sync` needs the messages in `append`.")
    sent = unpack(request.append) if request.appends else Messages()
    options = options_of(sent) | options_of(request)
    options["create"] = creation.over(options.get("create"), request.model)
    batch = Batch(caller.service, sent.messages)
    turn = Turn(append=batch, window=request, options=AppendOptions(**options), may_record=True)
    return await _window(caller, session_id, turn)


async def stateless(caller: Caller, request: StatelessWindowRequest) -> Window:
    service = caller.service
    settings = new_settings(service, request.model, request.format)
    composer = composer_for(service, settings, request)
    batch = Batch(service, _through(request.messages, request.until))
    entries = await batch.entries(settings.model, settings.format)
    composer.supplements = await load_supplements(caller, service.database, None, request, composer)
    size = composer.size + sum(entry.size for entry in entries)
    return await offload(
        lambda: composer.compose(History.whole(entries), None, None),
        size,
        composer.bytes_to_count(entries),
    )


async def _window(caller: Caller, session_id: str, turn: Turn) -> Outcome[Window]:
    outcome = await take_turn(caller, session_id, turn)
    assert outcome.value.window is not None
    return Outcome(outcome.value.window, outcome.etag, spent=outcome.spent)


def _through(messages: list[Raw], until: Ref | None) -> list[Raw]:
    if until is None:
        return messages
    if (index := index_of(until)) is None or not -len(messages) <= index < len(messages):
        raise MessageNotFoundError(f"`until` must be the index of one of {len(messages)} messages.")
    return messages[: index % len(messages) + 1]
