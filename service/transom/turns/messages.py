"""Appending messages to a session, or replacing all of them, with no window."""

import msgspec

from transom.errors import InvalidRequestError
from transom.runtime.caller import Caller, Outcome
from transom.sessions import ids
from transom.sessions.batch import Batch
from transom.sessions.reading import record
from transom.sessions.shapes import Messages, Written, options_of
from transom.turns.shapes import Creation
from transom.turns.turn import Turn, take_turn


async def append(
    caller: Caller, session_id: str, sent: Messages, creation: Creation
) -> Outcome[Written]:
    options = msgspec.structs.replace(sent, create=creation.over(sent.create))
    turn = Turn(append=Batch(caller.service, sent.messages), options=options)
    return await _write(caller, session_id, turn)


async def replace_all(caller: Caller, session_id: str, sent: Messages) -> Outcome[Written]:
    if name := next(iter(options_of(sent)), None):
        raise InvalidRequestError(f"`{name}` goes with an append, not with a whole replace.")
    turn = Turn(append=Batch(caller.service, sent.messages), replaces_all=True)
    return await _write(caller, session_id, turn)


async def _write(caller: Caller, session_id: str, turn: Turn) -> Outcome[Written]:
    outcome = await take_turn(caller, session_id, turn)
    entries, appended = outcome.value.entries, outcome.value.appended
    assert appended is not None
    id_of, first = ids.message_ids(appended.epoch), appended.last_seq - len(entries) + 1
    records = [
        record(entry, id_of(seq), appended.created_at) for seq, entry in enumerate(entries, first)
    ]
    written = Written(records, appended.version, [*outcome.value.warnings])
    if turn.options.create is not None:
        written.created = outcome.value.created
    return Outcome(written, outcome.etag, spent=outcome.spent)
