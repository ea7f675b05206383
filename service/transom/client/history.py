"""A replacement for llmflows' `MessageHistory` that keeps its messages in Transom."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, Unpack

from transom.client.answers import Window
from transom.client.clients import Client
from transom.client.options import NewSession, WindowOptions
from transom.errors import MessageNotFoundError

M = TypeVar("M", bound=Mapping[str, Any])

_ROLES = ("system", "user", "assistant")


class MessageHistory:
    """A system prompt and a conversation, kept in the session `session_id`.

    The session is made if it is missing, and under a new id if none is given. `max_messages` caps
    what is stored, the system prompt included. At 0, an existing session keeps its own cap.
    With `owner`, a new session gets that owner, and an existing one must have it.
    """

    def __init__(
        self,
        max_messages: int = 0,
        *,
        session_id: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        owner: str | None = None,
    ) -> None:
        self._client = client or Client(base_url, api_key)
        fields = NewSession(
            model=model, max_stored_messages=max_messages or None, if_exists="return"
        )
        if owner is not None:
            fields["owner"] = owner
        session = self._client.create_session(session_id, **fields)
        self.session_id = session.id
        if max_messages and max_messages != session.max_stored_messages:
            self.max_messages = max_messages
        if model and model != session.model:
            self._client.update_session(self.session_id, model=model)

    @property
    def max_messages(self) -> int:
        return self._client.get_session(self.session_id).max_stored_messages or 0

    @max_messages.setter
    def max_messages(self, limit: int) -> None:
        self._client.update_session(self.session_id, max_stored_messages=limit or None)

    @property
    def messages(self) -> list[Any]:
        """A copy of the history. To change the history, assign to this."""
        records = self._client.list_messages(self.session_id, page_size=1000)
        return [record.message for record in records]

    @messages.setter
    def messages(self, messages: list[Any]) -> None:
        if not isinstance(messages, list):
            raise ValueError(f"`messages` must be a list of dicts, not {type(messages).__name__}.")
        self._client.replace_messages(self.session_id, map(self.validate_message, messages))

    @property
    def system_prompt(self) -> str:
        return self._client.get_system_prompt(self.session_id).content

    @system_prompt.setter
    def system_prompt(self, new_prompt: str) -> None:
        self.update_system_prompt(new_prompt)

    def update_system_prompt(self, new_prompt: str) -> None:
        """Change the system prompt, or put one in front if there is none."""
        self._client.set_system_prompt(self.session_id, new_prompt)

    def get_conversation_string(self) -> str:
        return self._client.transcript(self.session_id)

    def add_user_message(self, message: str) -> None:
        self.add_message(message, "user")

    def add_ai_message(self, message: str) -> None:
        self.add_message(message, "assistant")

    def add_message(self, message_str: str, role: str) -> None:
        message = {"role": self.validate_role(role), "content": message_str}
        self._client.append(self.session_id, message)

    def replace_message(self, new_message: str, new_role: str, idx: int) -> None:
        message = {"role": self.validate_role(new_role), "content": new_message}
        with _as_index_error():
            self._client.replace_message(self.session_id, operator.index(idx), message)

    def remove_message(self, idx: int = -1) -> None:
        with _as_index_error():
            self._client.delete_message(self.session_id, operator.index(idx))

    def window(self, **options: Unpack[WindowOptions]) -> Window:
        """What to send to the model now: pass on its `messages`."""
        return self._client.window(self.session_id, **options)

    @staticmethod
    def validate_role(role: str) -> str:
        if role not in _ROLES:
            raise ValueError(f"The role should be system, user or assistant, not {role!r:.80}.")
        return role

    def validate_message(self, message: M) -> M:
        if not (isinstance(message, Mapping) and "role" in message and "content" in message):
            raise ValueError("This is not a valid message: it needs `role` and `content`.")
        self.validate_role(message["role"])
        return message


@contextmanager
def _as_index_error() -> Iterator[None]:
    try:
        yield
    except MessageNotFoundError as error:
        raise IndexError(error.detail) from None
