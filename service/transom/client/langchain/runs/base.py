"""What both kinds of run share: making the session, and sending it messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage

from transom.client.adapters import (
    about_reply,
    batches,
    check_window,
    holds_conversation,
    log_warnings,
    logger,
)
from transom.client.answers import Window, WindowRecord
from transom.client.clients import Client
from transom.client.langchain.messages import Outgoing, from_window, is_reply, is_system
from transom.client.langchain.placing import Place
from transom.client.options import Json, SessionFields, WindowOptions
from transom.errors import SessionNotFoundError


@dataclass
class Memory:
    """What the middleware has learnt of a session in earlier runs.

    Another process may have written since, so a write that relies on it carries a condition.
    """

    is_synced: bool = False
    """A state has been synced to it, so it has no messages that must be adopted first."""
    last_stored: str | None = None
    """The external id of the newest message that a run with no checkpointer stored."""
    failed: "Run | None" = None
    """The last run that a model or a tool ended with an error."""


@dataclass(frozen=True)
class Fitted:
    """A window in LangChain's terms."""

    pairs: list[tuple[BaseMessage, WindowRecord]]
    max_tokens: int | None
    window_id: str | None


class Run(ABC):
    """One invocation of an agent. Only its first write may make the session."""

    def __init__(self, client: Client, place: Place, create: SessionFields, memory: Memory) -> None:
        self.place = place
        self._client, self._create, self._memory = client, create, memory
        self._has_written = self._is_erased = self._has_created = False
        self.window_id: str | None = None
        """With `usage`, it tells of the reply that the next write will store."""
        self.usage: Json | None = None

    def window(self, messages: Sequence[BaseMessage], wanted: WindowOptions) -> Fitted | None:
        """Store the state, and fit the session. The result is None if the session is no use."""
        if (window := self._write_unless_erased(messages, wanted)) is None:
            return None
        check_window(window, self.place.session_id)
        if not (holds_conversation(window) or all(map(is_system, messages))):
            return None  # A replay has gone back to messages that the session's cap has evicted.
        pairs = from_window(window, wanted["instructions"])
        return Fitted(self._for_model(pairs, messages), window.max_tokens, window.window_id)

    def store(self, messages: Sequence[BaseMessage]) -> None:
        self._write_unless_erased(messages, None)

    @abstractmethod
    def note_failure(self) -> None:
        """A model or a tool has raised an error, so the whole run may be tried again."""

    @abstractmethod
    def _write(self, state: list[Outgoing], wanted: WindowOptions | None) -> Window | None:
        """Bring the session up to date with `state`, and return its window if one is `wanted`."""

    @abstractmethod
    def _for_model(
        self, pairs: list[tuple[BaseMessage, WindowRecord]], state: Sequence[BaseMessage]
    ) -> list[tuple[BaseMessage, WindowRecord]]:
        """What the model is to get of a window's messages."""

    def _write_unless_erased(
        self, messages: Sequence[BaseMessage], wanted: WindowOptions | None
    ) -> Window | None:
        if self._is_erased:
            return None
        self._has_created = False
        try:
            window = self._write(list(map(Outgoing, messages)), wanted)
        except SessionNotFoundError:
            self._is_erased = True
            self._warn("was erased during the run, so the rest of the run is not stored.")
            return None
        self.window_id = self.usage = None
        # A subgraph is given its parent's messages, and has a new session each time.
        is_new = self.place.is_single_use and not self.place.is_resumed
        if self._has_created and not is_new and any(map(is_reply, messages)):
            self._warn(
                "was missing, though the state has earlier replies. It may have expired. It was "
                "made again from `create` and the state, without its pins, sections or summary."
            )
        return window

    def _send(
        self, envelopes: Iterable[Json], wanted: WindowOptions | None, **options: Any
    ) -> Window | None:
        """Append in as few requests as will do. The first has `options`, and the last `wanted`."""
        *earlier, last = batches(envelopes)
        model = (wanted or {}).get("model")
        for batch in earlier:
            self._append(batch, model=model, **options)
            options = {}
        reply = about_reply(last, self.window_id, self.usage)
        if wanted is None:
            if last or options:
                self._append(last, **options, **reply)
            return None
        options |= {"append": last, "create": self._creation, "include": "originals", **wanted}
        options |= reply
        window = self._client.window(self.place.session_id, **options)
        self._wrote(created=window.created)
        return window

    def _append(self, batch: list[Json], **options: Any) -> None:
        written = self._client.append(
            self.place.session_id, batch, create=self._creation, **options
        )
        self._wrote(created=written.created)
        log_warnings(written, self.place.session_id)

    @property
    def _creation(self) -> SessionFields | bool:
        return False if self._has_written else self._create

    def _wrote(self, *, created: bool) -> None:
        self._has_written = True
        self._has_created |= created

    def _warn(self, text: str) -> None:
        logger.warning("The session %r %s", self.place.session_id, text)


def with_own_messages(
    pairs: Iterable[tuple[BaseMessage, WindowRecord]], own: Iterable[BaseMessage]
) -> list[tuple[BaseMessage, WindowRecord]]:
    """Use the state's own object for each message that the window left as it was.

    It is exact where a stored copy cannot be, as when a block holds bytes.
    """
    by_id = {message.id: message for message in own if message.id}
    return [
        (message if record.changes else by_id.get(message.id or "", message), record)
        for message, record in pairs
    ]
