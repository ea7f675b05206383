"""Reads a tool's stored result in pages, for a model whose window has cleared or shortened it."""

from functools import partial

from sqlalchemy.ext.asyncio import AsyncConnection

from transom.compose.result_refs import ResultRef
from transom.errors import ResultNotFoundError
from transom.messages import FORMATS, jsontext
from transom.messages.content import Call, Message, Result
from transom.messages.facts import CALL, RESULT
from transom.messages.plain import result_lines
from transom.runtime.caller import Caller, Outcome
from transom.runtime.threads import offload
from transom.sessions import ids
from transom.sessions.lookup import session_in
from transom.sessions.shapes import ResultPaging, ResultText
from transom.store import calls, messages
from transom.store.sessions import SessionRow
from transom.window.steps import PAIRING_DISTANCE


async def read(
    caller: Caller, session_id: str, call_id: str, paging: ResultPaging
) -> Outcome[ResultText]:
    async with caller.service.database.snapshot() as connection:
        session = await session_in(connection, caller, session_id)
        finder = _Finder(caller, connection, session)
        result = await finder.by_ref(call_id) or await finder.latest(call_id)
    if result is None:
        raise ResultNotFoundError(f"The session has no result for the call {call_id!r:.300}.")
    text, start = "\n".join(result_lines(result)), paging.offset
    page = text[start : None if paging.limit is None else start + paging.limit]
    return Outcome(ResultText(page, start, len(text)), ids.etag(session))


class _Finder:
    """Looks for a result in one session. The connection must hold a snapshot."""

    def __init__(self, caller: Caller, connection: AsyncConnection, session: SessionRow) -> None:
        self._caller, self._connection, self._session = caller, connection, session

    async def by_ref(self, text: str) -> Result | None:
        """The result that a window's marker names."""
        if (ref := ResultRef.parse(text)) is None:
            return None
        message = await self._message(ref.seq)
        return ref.find_in(message) if message else None

    async def latest(self, call_id: str) -> Result | None:
        session = self._session
        for low, high in calls.spans_back(session.first_seq, session.last_seq):
            candidates = await calls.linked(self._connection, session.key, call_id, low, high)
            for seq, kind, is_by_name in reversed(candidates):
                # A call is of use only where its result may have left the id out.
                wanted = kind == RESULT or (kind == CALL and is_by_name)
                message = await self._message(seq) if wanted else None
                if message and (result := await self._result_for(call_id, message, seq)):
                    return result
        return None

    async def _result_for(self, call_id: str, message: Message, seq: int) -> Result | None:
        if own := [result for result in message.results if result.call_id == call_id]:
            return own[-1]
        call = next((c for c in message.calls if c.id == call_id and c.id_slot), None)
        return await self._answer_by_name(call, message.calls, seq) if call else None

    async def _answer_by_name(self, call: Call, batch: list[Call], seq: int) -> Result | None:
        """Results with no id answer the calls of their function in order, as in a window."""
        waiting = [each.id for each in batch if each.name == call.name]
        high = min(seq + PAIRING_DISTANCE, self._session.last_seq)
        later = await calls.linked(self._connection, self._session.key, call.name, seq + 1, high)
        for candidate in later:
            message = await self._message(candidate.seq)
            if message is None or any(each.name == call.name for each in message.calls):
                break
            for result in (each for each in message.results if each.name == call.name):
                answered = result.call_id if result.id_slot else waiting[0]
                if answered == call.id:
                    return result
                waiting = [each for each in waiting if each != answered]
        return None

    async def _message(self, seq: int) -> Message | None:
        row = await messages.find(self._connection, self._session.key, seq, self._caller.reserve)
        if row is None:
            return None
        return await offload(partial(_parse, row.body or b"", self._session), row.size)


def _parse(body: bytes, session: SessionRow) -> Message:
    return FORMATS[session.format].read(jsontext.decode(body))
