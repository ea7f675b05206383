"""LangChain's chat message history, kept in a Transom session."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from transom.client.clients import Client
from transom.client.langchain.messages import from_record, from_window, to_envelope
from transom.client.options import Policy
from transom.errors import SessionNotFoundError


class TransomChatMessageHistory(BaseChatMessageHistory):
    """The messages of the session `session_id`. The first write creates it, for `model`.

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
        **policy: Unpack[Policy],
    ) -> None:
        self.session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._policy = policy

    @property
    def messages(self) -> list[BaseMessage]:
        try:
            return self._window() if self._policy else self._whole()
        except SessionNotFoundError:
            return []

    @messages.setter
    def messages(self, messages: list[BaseMessage]) -> None:
        self._client.create_session(self.session_id, model=self._model, if_exists="return")
        self._client.replace_messages(self.session_id, map(to_envelope, messages))

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        envelopes = map(to_envelope, messages)
        self._client.append(self.session_id, envelopes, create=True, model=self._model)

    def clear(self) -> None:
        with suppress(SessionNotFoundError):
            self._client.clear_messages(self.session_id)

    def _whole(self) -> list[BaseMessage]:
        return list(map(from_record, self._client.list_messages(self.session_id, page_size=1000)))

    def _window(self) -> list[BaseMessage]:
        window = self._client.window(
            self.session_id, model=self._model, include="records", **self._policy
        )
        return from_window(window)
