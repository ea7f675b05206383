"""The SDK's `Session` protocol.

It runs a blocking client in threads, as the SDK's own `SQLiteSession` does. So a session needs no
closing, and outlives the event loop of any one run. Only the runner passes `wrapper`, which is how
its calls are told from a program's own.
"""

import weakref
from asyncio import to_thread
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import Any

from agents import FunctionTool, RunContextWrapper, SessionSettings, TResponseInputItem
from agents.memory import await_session_mutation, coerce_session_settings, resolve_session_limit

from transom.client import read_history
from transom.client.adapters import log_warnings, logger
from transom.client.answers import Record
from transom.client.clients import Client
from transom.client.openai_agents.run import Run, Stored, digest, key_of
from transom.client.options import Json, SessionFields
from transom.errors import MessageNotFoundError, SessionNotFoundError, VersionConflictError

_MAX_PAGE_SIZE = 1000


class TransomSession:
    """Keeps a run's items in the session `session_id`.

    A run's first write makes the session if it is missing, for `model` and with `create`.
    """

    def __init__(
        self,
        session_id: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        create: SessionFields | None = None,
        session_settings: SessionSettings | None = None,
        client: Client | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings: SessionSettings | None = coerce_session_settings(
            session_settings or SessionSettings()
        )
        self._create: SessionFields = {
            "model": model,
            **(create or {}),
            "format": "openai_responses",
        }
        self._client = client or Client(base_url, api_key)
        self._run = Run()
        self._has_written = False
        # The hashes of the input that the filter stored before the runner came to do so.
        self._stored_early: list[bytes] = []
        # A guardrail that trips can make the runner store its input while the filter does.
        self._writing = Lock()

    async def get_items(
        self, limit: int | None = None, *, wrapper: RunContextWrapper[Any] | None = None
    ) -> list[TResponseInputItem]:
        """The newest `limit` items, or all, oldest first."""
        limit = resolve_session_limit(limit, self.session_settings)
        records = await to_thread(self._newest, limit)
        # The runner also reads the last few items in the middle of a run, before some writes.
        if wrapper is not None and (limit is None or self._run.wrapper() is not wrapper):
            self._run = Run(
                await to_thread(_as_stored, records),
                wrapper=weakref.ref(wrapper),
                has_history=limit is None or len(records) < limit,
                is_followed=True,
                awaits_input=True,
                usage=wrapper.usage,
                requests_seen=len(wrapper.usage.request_usage_entries),
            )
        return [record.message for record in records]

    async def add_items(
        self, items: list[TResponseInputItem], *, wrapper: RunContextWrapper[Any] | None = None
    ) -> None:
        if items:
            await await_session_mutation(to_thread(self._add, items, wrapper))

    async def pop_item(
        self, *, wrapper: RunContextWrapper[Any] | None = None
    ) -> TResponseInputItem | None:
        self._stored_early = []
        return await await_session_mutation(to_thread(self._pop))

    async def clear_session(self, *, wrapper: RunContextWrapper[Any] | None = None) -> None:
        """Remove the items. The session's settings and metadata stay."""
        self._stored_early = []
        with suppress(SessionNotFoundError):
            await await_session_mutation(to_thread(self._client.clear_messages, self.session_id))

    def read_history_tool(self, scope: read_history.Scope = "session") -> FunctionTool:
        """A tool for the agent, which searches this session and reads its cleared results.

        With the scope `owner`, it searches all the sessions of the owner that `create` names.
        """
        owner = self._create.get("owner") if read_history.checked(scope) == "owner" else None

        async def run(_: object, arguments: str) -> str:
            return await to_thread(
                self._client.read_history, self.session_id, arguments, owner=owner
            )

        described = read_history.NAME, read_history.DESCRIPTION, read_history.parameters()
        return FunctionTool(*described, on_invoke_tool=run, strict_json_schema=False)

    def _newest(self, limit: int | None) -> list[Record]:
        if limit is not None and limit <= 0:
            return []
        page_size = min(limit or _MAX_PAGE_SIZE, _MAX_PAGE_SIZE)
        records = self._client.list_messages(self.session_id, order="desc", page_size=page_size)
        try:
            return list(islice(records, limit))[::-1]
        except SessionNotFoundError:
            return []

    def _catch_up(self, run: Run, item_count: int) -> None:
        """Read the history for a run that did not begin by reading it."""
        is_limited = resolve_session_limit(None, self.session_settings) is not None
        run.stored = _as_stored(self._newest(item_count if is_limited else None))
        run.has_history = True

    def _add(self, items: Sequence[Json], wrapper: RunContextWrapper[Any] | None) -> None:
        with self._writing:
            early, self._stored_early = self._stored_early, []
            if early and list(map(digest, items[: len(early)])) == early:
                items = items[len(early) :]
            if items:
                reply = self._run.about_reply(items, wrapper.usage) if wrapper else {}
                self._append(items, reply, may_create=not wrapper or self._begins_run(items))
            self._has_written = True
            if wrapper:
                self._run.is_followed, self._run.awaits_input = True, False
                if any(map(_is_result, items)):
                    self._run.agent = None

    def _begins_run(self, items: Sequence[Json]) -> bool:
        """Only a run's input may make a session. A reply must not bring back an erased one."""
        if any(item.get("role") in ("user", "system", "developer") for item in items):
            return True
        return not (self._has_written or _is_result(items[0]))

    def _append(self, items: Sequence[Json], reply: Json, *, may_create: bool) -> None:
        try:
            written = self._client.append(
                self.session_id, items, create=may_create and self._create, **reply
            )
        except SessionNotFoundError:
            logger.warning("Session %r is gone, so the reply is not stored.", self.session_id)
        else:
            self._run.stored += _as_stored(written.data)
            self._run.made_session |= written.created
            log_warnings(written, self.session_id)

    def _pop(self) -> TResponseInputItem | None:
        """Read the last item, then delete it.

        The answer to a retried deletion would not hold it.
        """
        while True:
            try:
                last = self._client.get_message(self.session_id, -1)
                self._client.delete_message(self.session_id, last.id, if_match=last.etag)
            except VersionConflictError:
                continue
            except (SessionNotFoundError, MessageNotFoundError):
                return None
            item: TResponseInputItem = last.message
            return item


def _as_stored(records: Sequence[Record]) -> list[Stored]:
    return [Stored(key_of(r), digest(r.message or {}), r.pinned) for r in records]


def _is_result(item: Json) -> bool:
    return str(item.get("type")).endswith(("_output", "_response"))
