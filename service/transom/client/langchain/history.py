"""LangChain's chat message history, kept in a Transom session."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Unpack

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from transom.client.adapters import NO_WINDOW, check_window, log_warnings
from transom.client.clients import Client
from transom.client.langchain.messages import (
    from_record,
    from_window,
    is_system,
    to_envelope,
    usage_of,
)
from transom.client.options import AppendOptions, Policy, SessionFields
from transom.errors import SessionNotFoundError

_PROMPT_PAGE = 4


class TransomChatMessageHistory(BaseChatMessageHistory):
    """The messages of the session `session_id`. The first write makes it, from `create`.

    If a policy is given as keywords, such as `max_tokens`, then `messages` is the window under that
    policy instead of the whole history.
    """

    def __init__(
        self,
        session_id: str,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        create: SessionFields | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self.session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._create: SessionFields = {"model": model, **(create or {})}
        self._policy = policy

    @property
    def messages(self) -> list[BaseMessage]:
        try:
            return self._window() if self._policy else self._whole()
        except SessionNotFoundError:
            return []

    @messages.setter
    def messages(self, messages: list[BaseMessage]) -> None:
        self._write(messages, sync="all", keep_branch=False)
        # A sync that has no system message leaves the stored ones, but an assignment must not.
        if not (messages and is_system(messages[0])) and not self._create.get("system_prompt"):
            stored = self._client.list_messages(self.session_id, page_size=_PROMPT_PAGE)
            for record in list(takewhile(lambda each: is_system(from_record(each)), stored)):
                self._client.delete_message(self.session_id, record.id, keep_summary=True)

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """They get no external ids, so an agent's sync takes them for another writer's.

        The program makes its own request from `messages`, so a reply answers no window as served.
        """
        self._write(messages, usage=usage_of(messages), window_id=NO_WINDOW)

    def clear(self) -> None:
        with suppress(SessionNotFoundError):
            self._client.clear_messages(self.session_id)

    def _write(self, messages: Sequence[BaseMessage], **options: Unpack[AppendOptions]) -> None:
        envelopes = map(to_envelope, messages)
        written = self._client.append(self.session_id, envelopes, create=self._create, **options)
        log_warnings(written, self.session_id)

    def _whole(self) -> list[BaseMessage]:
        return list(map(from_record, self._client.list_messages(self.session_id, page_size=1000)))

    def _window(self) -> list[BaseMessage]:
        window = self._client.window(
            self.session_id, model=self._model, include="originals", **self._policy
        )
        return [message for message, _ in from_window(check_window(window, self.session_id), None)]
