"""Creating, reading, listing, patching and deleting sessions."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import UUID

import msgspec
from msgspec import UNSET, Raw

from transom.compose.intake import NewEntry, system_message
from transom.errors import InvalidRequestError, SessionExistsError
from transom.messages import DEFAULT_FORMAT, FORMATS, FormatName
from transom.messages.formats import check_model_given
from transom.runtime.caller import Caller, Outcome
from transom.runtime.service import Service
from transom.sessions import changes, ids, metadata, ownership, retries
from transom.sessions.batch import Batch
from transom.sessions.lookup import get_session
from transom.sessions.shapes import (
    NewSession,
    Page,
    Session,
    SessionFields,
    SessionPaging,
    SessionPatch,
    StridePosition,
    SummaryError,
)
from transom.sessions.write import Write, write_session
from transom.store import sessions
from transom.store.hashing import digest
from transom.store.receipts import IdempotencyKey, Receipt
from transom.store.sessions import Order, SessionRow, SessionSettings, decode_policy
from transom.window.policy import Policy
from transom.window.registry import strategy_named

_LEFT_OUT = ""
"""Stands in a receipt for a name. No real name is empty."""


class Blueprint:
    """All that a new session is made from. Its settings have been checked."""

    def __init__(self, service: Service, fields: SessionFields) -> None:
        settings = new_settings(
            service, fields.model, fields.format, fields.policy, fields.max_stored_messages
        )
        owner = None if fields.owner is None else ids.check_owner(fields.owner)
        self.settings = msgspec.structs.replace(settings, owner=owner)
        self._fields = fields
        format, text = FORMATS[self.settings.format], fields.system_prompt
        prompt = [system_message(text, format)] if text else []
        self._batches = Batch(service, prompt), Batch(service, fields.messages or [])

    async def entries(self) -> list[NewEntry]:
        """Its first messages. Call this before taking a lock, as it counts them only once."""
        model, format = self.settings.model, self.settings.format
        return [entry for batch in self._batches for entry in await batch.entries(model, format)]

    async def fill(self, write: Write) -> None:
        """Complete a session that has just been made from `settings`."""
        _set_lifetime(write, self._fields.ttl_seconds)
        await metadata.set_on_session(write, metadata.checked(self._fields.metadata))
        await changes.follow_auto_summary(write)
        await changes.append(write, await self.entries())


async def create(caller: Caller, new: NewSession) -> Outcome[Session]:
    session_id = await made_up_id(caller) if new.id is None else new.id
    blueprint = Blueprint(caller.service, new)
    await blueprint.entries()

    async def apply(write: Write) -> Outcome[Session]:
        ownership.check_named(write.session, new.owner)
        if write.created:
            await blueprint.fill(write)
        elif new.if_exists == "error":
            raise SessionExistsError(
                f'The session {session_id!r} exists. To use it, send `"if_exists": "return"`.',
                etag=ids.etag(write.session),
            )
        return answer(write, already_there=not write.created)

    async def replay(receipt: Receipt) -> Outcome[Session]:
        first = await replay_answer(caller, session_id, receipt, owner=new.owner)
        if not first.already_there:
            first.value.metadata = Raw(metadata.checked(new.metadata))
        return first

    return (await write_session(caller, session_id, apply, replay, create=blueprint.settings)).value


async def read(caller: Caller, session_id: str) -> Outcome[Session]:
    session = await get_session(caller, session_id)
    return Outcome(view(session), ids.etag(session))


async def recent(
    caller: Caller, paging: SessionPaging, pairs: list[tuple[str, str]]
) -> Page[Session]:
    order, limit = paging.order, paging.limit
    after = None if paging.after is None else _parse_cursor(paging.after, order)
    filters = metadata.filters(caller.tenant, pairs)
    owner = None if paging.owner is None else ids.check_owner(paging.owner)
    selection = sessions.Selection(caller.tenant, owner, filters)
    async with caller.service.database.connect() as connection:
        rows = await sessions.recent(connection, selection, order, after, limit + 1)
    shown, more = rows[:limit], len(rows) > limit
    caller.reserve(sum(len(row.metadata) for row in shown))
    return Page([view(row) for row in shown], more, _cursor(shown[-1], order) if more else None)


async def patch(caller: Caller, session_id: str, patch: SessionPatch) -> Outcome[Session]:
    async def apply(write: Write) -> Outcome[Session]:
        before = msgspec.structs.astuple(write.session)
        if patch.owner is not UNSET:
            await ownership.set_once(write, patch.owner)
        _patch_settings(write, patch)
        await changes.follow_auto_summary(write)
        limit = caller.service.settings.max_session_metadata_bytes
        patched = metadata.patched(write.session.metadata, patch.metadata, limit)
        await metadata.set_on_session(write, patched)
        if msgspec.structs.astuple(write.session) != before:
            write.touch()
        return answer(write)

    replay = partial(replay_answer, caller, session_id, owner=patch.owner or None)
    return (await write_session(caller, session_id, apply, replay)).value


async def delete(caller: Caller, session_id: str) -> None:
    await write_session(caller, session_id, erase)


async def erase(write: Write) -> None:
    await sessions.erase(write.connection, write.session.key)
    write.caller.service.session_cache.discard(write.session.key)


def new_id(caller: Caller, given: str | None) -> str:
    """A new session's id. One that is made up follows the idempotency key, so a retry finds it."""
    if given is not None:
        return given
    key = caller.idempotency_key
    token = digest(caller.tenant, key.key.bytes).hex if key else secrets.token_hex()
    return f"ses_{token[:24]}"


async def made_up_id(caller: Caller, prefix: str = "ses_") -> str:
    """The id for a create that gives none. Version 0.1 derived it from the key with its quotes."""
    if (key := caller.idempotency_key) is not None and key.quoted is not None:
        as_sent = msgspec.structs.replace(
            caller, idempotency_key=IdempotencyKey(key.quoted, key.request)
        )
        earlier = new_id(as_sent, None).replace("ses_", prefix)
        async with caller.service.database.connect() as connection:
            if await retries.find_by_key(as_sent, connection, caller.key_of(earlier)):
                return earlier
    return new_id(caller, None).replace("ses_", prefix)


def new_settings(
    service: Service,
    model: str | None,
    format: FormatName | None,
    policy: Policy | None = None,
    max_stored_messages: int | None = None,
) -> SessionSettings:
    """Check a session's settings, and fill in the defaults."""
    format = format or DEFAULT_FORMAT
    check_model_given(format, model)
    policy = Policy().updated(policy or Policy())
    strategy_named(policy.with_defaults().strategy)
    encoded = msgspec.json.encode(policy).decode()
    return SessionSettings(model or service.settings.model, format, encoded, max_stored_messages)


def view(session: SessionRow) -> Session:
    error, position = session.summary_error, _stride_position(session)
    has_evicted = position.messages != session.message_count - session.pinned_count
    return Session(
        id=session.id,
        model=session.model,
        format=session.format,
        policy=decode_policy(session.policy),
        max_stored_messages=session.max_stored_messages,
        ttl_seconds=session.ttl_seconds,
        metadata=Raw(session.metadata),
        message_count=session.message_count,
        token_count=session.token_count,
        version=session.version,
        created_at=session.created_at,
        updated_at=session.updated_at,
        expires_at=session.expires_at,
        last_message_at=session.last_message_at and session.last_message_at.astimezone(UTC),
        forked_from=session.forked_from,
        owner=session.owner,
        stride_position=position if has_evicted else UNSET,
        summary_error=msgspec.json.decode(error, type=SummaryError) if error else UNSET,
    )


def answer(write: Write, *, already_there: bool = False) -> Outcome[Session]:
    """Answer with the session. Its receipt outlives it, and so leaves out the metadata and owner.

    An owner's session also leaves out the ids, since ids are often made from the owner's name.
    """
    session = view(write.session)
    session.warnings = [*write.warnings] or UNSET
    kept = msgspec.structs.replace(session, metadata=Raw(b"{}"))
    if session.owner is not None:
        kept.id, kept.owner, kept.forked_from = _LEFT_OUT, _LEFT_OUT, None
    write.details = [kept, already_there]
    return Outcome(session, ids.etag(write.session), already_there)


async def replay_answer(
    caller: Caller,
    session_id: str,
    receipt: Receipt,
    *,
    owner: str | None = None,
    forked_from: str | None = None,
) -> Outcome[Session]:
    """Rebuild what `answer` gave, with the metadata as it is now.

    `owner` and `forked_from` are what the request itself tells, in case the session has gone.
    """
    first, already_there = msgspec.json.decode(receipt.details, type=tuple[Session, bool])
    async with caller.service.database.connect() as connection:
        current = await sessions.find(connection, caller.key_of(first.id or session_id))
    if current is not None and current.epoch == receipt.epoch:
        first.metadata = Raw(current.metadata)
        owner, forked_from = current.owner, current.forked_from
    if first.owner == _LEFT_OUT:
        first.id, first.owner, first.forked_from = session_id, owner, forked_from
    return Outcome(first, ids.etag(receipt), already_there)


def _patch_settings(write: Write, patch: SessionPatch) -> None:
    session = write.session
    model = session.model if patch.model is UNSET else patch.model
    if model is not None and model != session.model:
        ids.check_not_blank("A model's name", model)
    policy = Policy() if patch.policy is None else decode_policy(session.policy)
    policy = policy.updated(patch.policy or Policy())
    settings = new_settings(write.caller.service, model, session.format, policy)
    session.model, session.policy = settings.model, settings.policy
    if patch.max_stored_messages is not UNSET:
        session.max_stored_messages = patch.max_stored_messages
    if patch.ttl_seconds is not UNSET and patch.ttl_seconds != session.ttl_seconds:
        _set_lifetime(write, patch.ttl_seconds)
    if (position := patch.stride_position) is not UNSET and position != _stride_position(session):
        session.written_messages, session.written_tokens = position.messages, position.tokens
        # A position is imported only for a session that has evicted, which changed its prefix.
        changes.mark_prefix_changed(write)


def _stride_position(session: SessionRow) -> StridePosition:
    """Neither total is negative, unless a caller set them too low and then removed messages."""
    messages, tokens = max(0, session.written_messages), max(0, session.written_tokens)
    return StridePosition(messages=messages, tokens=tokens)


def _set_lifetime(write: Write, seconds: int | None) -> None:
    write.session.ttl_seconds = seconds
    write.session.expires_at = write.now + timedelta(seconds=seconds) if seconds else None


def _cursor(session: SessionRow, order: Order) -> str:
    cursor = f"{ids.format_time(session.sorted_at(order))}.{session.key.hex}"
    return cursor if order == "updated" else f"{cursor}.{order}"


def _parse_cursor(cursor: str, order: Order) -> tuple[datetime, UUID]:
    with suppress(ValueError, OverflowError):
        ticks, key, *its_order = cursor.split(".")
        if (its_order or ["updated"]) == [order]:
            return ids.parse_time(ticks), UUID(key)
    raise InvalidRequestError("`after` must be the `next` of an earlier page in this order.")
