"""The SDK's `Session` protocol.

It runs a blocking client in threads, as the SDK's own `SQLiteSession` does. So a session needs no
closing, and outlives the event loop of any one run.
"""

from asyncio import to_thread
from contextlib import suppress
from itertools import islice

from agents import SessionSettings, TResponseInputItem
from agents.memory import await_session_mutation, coerce_session_settings, resolve_session_limit

from transom.client.clients import Client
from transom.errors import MessageNotFoundError, SessionNotFoundError, VersionConflictError

_LARGEST_PAGE = 1000


class TransomSession:
    """Keeps a run's items in the session `session_id`. The first write creates it, for `model`."""

    def __init__(
        self,
        session_id: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        session_settings: SessionSettings | None = None,
        client: Client | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings: SessionSettings | None = coerce_session_settings(
            session_settings or SessionSettings()
        )
        self._model = model
        self._client = client or Client(base_url, api_key)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The newest `limit` items, or all, oldest first."""
        return await to_thread(self._newest, resolve_session_limit(limit, self.session_settings))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if items:
            await await_session_mutation(to_thread(self._add, items))

    async def pop_item(self) -> TResponseInputItem | None:
        return await await_session_mutation(to_thread(self._pop))

    async def clear_session(self) -> None:
        """Remove the items. The session's settings and metadata stay."""
        with suppress(SessionNotFoundError):
            await await_session_mutation(to_thread(self._client.clear_messages, self.session_id))

    def _newest(self, limit: int | None) -> list[TResponseInputItem]:
        if limit is not None and limit <= 0:
            return []
        page_size = min(limit or _LARGEST_PAGE, _LARGEST_PAGE)
        records = self._client.list_messages(self.session_id, order="desc", page_size=page_size)
        try:
            return [record.message for record in islice(records, limit)][::-1]
        except SessionNotFoundError:
            return []

    def _add(self, items: list[TResponseInputItem]) -> None:
        self._client.append(
            self.session_id, items, create=True, format="openai_responses", model=self._model
        )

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
