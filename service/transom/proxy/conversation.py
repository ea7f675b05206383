"""A proxied request's work on its session: find it, sync and fit, and then append the reply.

A request that names no session finds one by a hash of its history. That hash holds only until the
session's next message, and is stored anew once the exchange is over. So while the provider answers
one request, another with the same words gets a session of its own.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Raw, Struct

from transom.compose.notes import decode_notes
from transom.errors import (
    BudgetRequiredError,
    ContextLimitError,
    InvalidRequestError,
    OwnerMismatchError,
    SessionNotFoundError,
    TransomError,
    VersionConflictError,
)
from transom.messages import FORMATS, jsontext
from transom.proxy.apis.base import Api, Json, Reply, Request, field
from transom.proxy.headers import Directions
from transom.proxy.limits import Budget, Overflow
from transom.proxy.matching import HistoryHashes
from transom.runtime.caller import Caller, Outcome
from transom.sessions import ids
from transom.sessions.alignment import Difference, Fidelity
from transom.sessions.batch import Batch
from transom.sessions.lifecycle import new_id
from transom.sessions.shapes import AppendOptions, SessionFields
from transom.store import proxied
from transom.store.hashing import digest
from transom.store.proxied import Found
from transom.store.sessions import SessionState, decode_policy
from transom.tokens.usage import read_usage
from transom.turns.shapes import WindowRequest
from transom.turns.turn import Turn, TurnResult, take_turn
from transom.window.policy import Policy

_BYTES_PER_TOKEN = 4
_FIELDS_FOR_REFUSAL = ("model", "tools", "tool_choice")
"""The fields of a request that are still needed if its stream ends in a refusal."""
_Precondition = Callable[[SessionState, Difference], None]


class Sender(Struct, frozen=True):
    """Who sent a request, and to where."""

    caller: Caller
    upstream: str
    credentials: list[str]
    directions: Directions


class _WrongSession(Exception):
    """The request does not belong to the session that was tried."""


async def find_named_session(sender: Sender) -> Found | None:
    """The session in `Transom-Session`, if it exists. Raises if it is another owner's."""
    caller, directions = sender.caller, sender.directions
    if directions.session is None:
        return None
    async with caller.service.database.connect() as connection:
        found = await proxied.by_key(connection, caller.key_of(directions.session))
    if found is not None and directions.owner not in (None, found.owner):
        raise OwnerMismatchError("Transom-Owner is not the owner of the Transom-Session.")
    return found


class Conversation:
    """Call `open` first, and `close` last. `on_turn` is told of each turn that is taken.

    Making one parses the whole history, so that may need a thread.
    """

    def __init__(
        self,
        sender: Sender,
        api: Api,
        request: Request,
        on_turn: Callable[[Outcome[TurnResult]], None],
    ) -> None:
        self.api, self.request = api, request
        self.session_id = ""
        self.window_id: str | None = None
        self.changes: Json = {}
        """What the latest window changes in the request's fields."""
        self.warning: TransomError | None = None
        """Why there is no window, or why the named session was not used."""
        self._sender, self._caller, self._on_turn = sender, sender.caller, on_turn
        self._batch = Batch(self._caller.service, request.history)
        who = (self._caller.tenant, sender.upstream, api.format, sender.directions.owner or "")
        scope = digest(*who, *sender.credentials).bytes
        self._hashes = HistoryHashes(scope, request.history, FORMATS[api.format])
        self._policy = Policy()
        self._budget = self._new_budget(None)
        self._is_named = False
        self._sent_tokens = self._last_seq = 0
        self._etag = ""

    async def open(self, named: Found | None) -> None:
        """Choose the session, make it match the request, and fit a window if one can be made.

        `named` is what `find_named_session` returned.
        """
        if (session_id := self._sender.directions.session) is not None:
            with suppress(_WrongSession):
                return await self._open_named(session_id, named)
        self._is_named = False
        with suppress(_WrongSession, SessionNotFoundError, OwnerMismatchError):
            return await self._open_continued()
        metadata = Raw(jsontext.encode({"upstream": self._sender.upstream}))
        ttl = self._caller.service.settings.proxy_ttl_seconds
        create = msgspec.structs.replace(self._new_session(), metadata=metadata, ttl_seconds=ttl)
        return await self._open_session(new_id(self._caller, None), None, create)

    async def refit(self, overflow: Overflow) -> bool:
        """Make a smaller window. False if there is none, and then nothing is remembered."""
        if not await self._learn(overflow):
            return False
        try:
            await self._sync(self._window_request(), None, _check_nothing_follows)
        except (ContextLimitError, _WrongSession):
            return False
        if isinstance(self.warning, BudgetRequiredError | ContextLimitError):
            self.warning = None
        await self._save_limits()
        return True

    async def remember_limit(self, overflow: Overflow) -> None:
        """Lower the limit for the session's next request, when this one cannot be tried again."""
        if await self._learn(overflow):
            await self._save_limits()

    def forget_request(self) -> None:
        """Free the request's memory, which a stream would otherwise hold for minutes."""
        fields = self.request.fields
        kept = {name: fields[name].copy() for name in _FIELDS_FOR_REFUSAL if name in fields}
        self.request.fields, self.request.history, self.changes = kept, [], {}
        self._batch = Batch(self._caller.service, [])

    async def close(self, reply: Reply | None) -> None:
        """Store the reply, if there is a whole one, and let the next request find the session."""
        stored: list[bytes] = []
        try:
            if reply is not None and reply.messages:
                stored = await self._append(reply)
        finally:
            if not self._is_named and (hash := self._hashes.followed_by(stored)):
                async with self._caller.service.database.connect() as connection:
                    key = self._caller.key_of(self.session_id)
                    await proxied.set_history(connection, key, hash, self._last_seq)

    async def _open_named(self, session_id: str, found: Found | None) -> None:
        if found is not None and found.format != self.api.format:
            detail = f"The Transom-Session has the format {found.format}, so another was used."
            self.warning = InvalidRequestError(detail)
            raise _WrongSession
        self._is_named = True
        await self._open_session(session_id, found, self._new_session(), self._check_begins_alike)

    async def _open_continued(self) -> None:
        """Open the session whose whole history the request extends."""
        owner = self._sender.directions.owner
        async with self._caller.service.database.connect() as connection:
            found = await proxied.by_history(connection, self._hashes.beginnings, owner)
        if found is None:
            raise _WrongSession

        def check_unclaimed(session: SessionState, difference: Difference) -> None:
            if session.last_seq != found.last_seq:  # Another request has continued it meanwhile.
                raise _WrongSession
            _check_nothing_follows(session, difference)

        await self._open_session(found.id, found, None, check_unclaimed)

    def _check_begins_alike(self, session: SessionState, difference: Difference) -> None:
        """A request for a title, or a sub-agent's, must not replace the conversation."""
        differs_at_once = (
            difference.cut is not None and difference.first_new <= self._hashes.prompt_length
        )
        if differs_at_once or session.format != self.api.format:
            raise _WrongSession

    def _new_session(self) -> SessionFields:
        owner = self._sender.directions.owner
        return SessionFields(model=self.request.model, format=self.api.format, owner=owner)

    async def _open_session(
        self,
        session_id: str,
        found: Found | None,
        create: SessionFields | None,
        precondition: _Precondition | None = None,
    ) -> None:
        """Sync and fit. If no window can be made, sync alone, and keep the reason as a warning."""
        self.session_id = session_id
        stored = decode_policy(found.policy) if found else Policy()
        self._policy = stored.updated(self._sender.directions.policy)
        self._budget = self._new_budget(found.limits if found else None)
        try:
            await self._sync(self._window_request(), create, precondition)
        except (BudgetRequiredError, ContextLimitError) as error:
            await self._sync(None, create, precondition)
            self.warning = error.with_traceback(None)

    async def _learn(self, overflow: Overflow) -> bool:
        """Lower the budget after a refusal. False if no window could be accepted."""
        # A limit of zero gives the part that every window has: the pinned messages and the tools.
        pins_alone = msgspec.structs.replace(self._window_request(), max_tokens=0)
        fixed = (await self._take_turn(Turn(window=pins_alone))).value.window
        assert fixed is not None
        return self._budget.learn(overflow, self._sent_tokens, fixed.token_count)

    def _new_budget(self, limits: bytes | None) -> Budget:
        model = self._caller.service.models.get(self.request.model)
        return Budget(self.request, model, self._sender.upstream, self._policy, limits)

    def _window_request(self) -> WindowRequest:
        request, chosen = self.request, self._policy.chosen()
        policy = self._sender.directions.policy.given() | self._budget.fields()
        if self._hashes.opens_on_reply and "start_on" not in chosen:
            policy["start_on"] = "any"  # The client sent a reply first, so its provider allows it.
        if chosen.get("cache_marks") == "auto" and request.chooses_cache_lifetime:
            # Ours could precede a mark with a longer lifetime, which the provider would refuse.
            policy["cache_marks"] = "keep"
        return WindowRequest(
            **policy,
            model=request.model,
            tools=field(request.fields, "tools", list),
            tool_choice=field(request.fields, "tool_choice"),
            response_format=request.response_format,
        )

    async def _sync(
        self,
        window: WindowRequest | None,
        create: SessionFields | None,
        precondition: _Precondition | None,
    ) -> None:
        turn = Turn(
            append=self._batch,
            window=window,
            options=AppendOptions(sync="all", create=create),
            may_record=True,
            # A named session may have a prompt that was set through the API.
            fidelity=Fidelity(as_sent=True, drops_prompt=not self._is_named),
            precondition=precondition,
        )
        outcome = await self._take_writing_turn(turn)
        self._etag = outcome.etag or ""
        if (fitted := outcome.value.window) is None:
            self._sent_tokens = sum(map(len, self._batch.messages)) // _BYTES_PER_TOKEN
        else:
            self._sent_tokens, self.window_id = fitted.token_count, str(fitted.window_id)
            self.changes = self.api.changes(self.request, fitted)

    async def _append(self, reply: Reply) -> list[bytes]:
        messages = [_to_json(message) for message in reply.messages]
        options = AppendOptions(usage=_if_readable(reply.usage), window_id=self.window_id)
        batch = Batch(self._caller.service, messages)
        turn = Turn(append=batch, options=options, precondition=self._check_unanswered)
        await self._take_writing_turn(turn)
        return messages

    def _check_unanswered(self, session: SessionState, _: Difference) -> None:
        """The history must still be the request's. A new title, say, does not refuse the reply."""
        number = ids.window_number(self.window_id or "", session.epoch)
        note = decode_notes(session.notes).note_numbered(number or 0)
        is_last = note is not None and note.last_seq == session.last_seq and not note.is_outdated
        if not (is_last or ids.matches(self._etag, session)):
            raise VersionConflictError("The history changed while the provider was answering.")

    async def _take_writing_turn(self, turn: Turn) -> Outcome[TurnResult]:
        outcome = await self._take_turn(turn)
        assert outcome.value.appended is not None
        self._last_seq = outcome.value.appended.last_seq
        self._on_turn(outcome)
        return outcome

    async def _take_turn(self, turn: Turn) -> Outcome[TurnResult]:
        caller = self._caller
        try:
            return await caller.in_turn(partial(take_turn, caller, self.session_id, turn))
        finally:
            if caller.room is not None:  # Free the window's memory before the provider is asked.
                caller.room.keep(0)

    async def _save_limits(self) -> None:
        async with self._caller.service.database.connect() as connection:
            key = self._caller.key_of(self.session_id)
            await proxied.set_limits(connection, key, self._budget.encoded())


def _check_nothing_follows(_: SessionState, difference: Difference) -> None:
    """The request must hold the session's whole history."""
    if difference.cut is not None:
        raise _WrongSession


def _to_json(message: object) -> bytes:
    """A reply may hold half of a surrogate pair. msgspec refuses that, but `json` escapes it."""
    escaped = json.dumps(message, default=str).encode()
    return jsontext.encode(jsontext.decode(jsontext.mend_surrogates(escaped)))


def _if_readable(usage: object) -> dict[str, object] | None:
    """A reply is worth storing even if its usage is in no known shape."""
    with suppress(InvalidRequestError):
        if isinstance(usage, dict) and read_usage(usage):
            return usage
    return None
