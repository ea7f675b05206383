"""Makes a session match a checkpointed state, with `sync: "tail"`.

The state's messages get external ids of three kinds:

1. Leading system messages are numbered. The server compares them apart, so they are always sent.
2. The first of the others is always `lc:start`. So the whole state lines up with the session even
   if its first message has been removed or summarised.
3. Each later one has a hash of itself and of all before it. So if the session has that id, it has
   everything before it too, and a long state needs to be sent only from there on.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, takewhile

from langchain_core.messages import BaseMessage

from transom.client.answers import Window, WindowRecord
from transom.client.langchain.messages import Outgoing, digest_of, is_reply, is_system
from transom.client.langchain.runs.adopting import find_last_match
from transom.client.langchain.runs.base import Run, with_own_messages
from transom.client.options import Json, WindowOptions
from transom.errors import VersionConflictError

_START = "lc:start"
_PROMPT = "lc:prompt:"
# Up to this size a state is sent whole, so that an edit anywhere in it costs no further request.
_SHORT_MESSAGES = 200
_SHORT_BYTES = 2**20


class _State:
    """A state's messages, split into the prompt and the conversation, which has the `ids`."""

    def __init__(self, messages: list[Outgoing]) -> None:
        self.prompt = list(takewhile(lambda each: is_system(each.message), messages))
        self.conversation = messages[len(self.prompt) :]
        digests = (each.digest for each in self.conversation)
        chain = list(accumulate(digests, lambda past, new: digest_of((past + new).encode())))
        self.ids = [_START, *(f"lc:{link}" for link in chain[1:])]

    @property
    def is_short(self) -> bool:
        size = sum(each.size for each in self.conversation)
        return len(self.conversation) <= _SHORT_MESSAGES and size <= _SHORT_BYTES

    def tail(self, start: int) -> list[Json]:
        while is_system(self.conversation[start].message):  # It would be taken for the prompt.
            start -= 1
        prompt = [each.named(f"{_PROMPT}{n}") for n, each in enumerate(self.prompt)]
        return [*prompt, *map(Outgoing.named, self.conversation[start:], self.ids[start:])]


class CheckpointedRun(Run):
    _last_stored: str | None = None

    def note_failure(self) -> None:
        """The state says what a retry has repeated, so there is nothing to remember."""

    def _write(self, state: list[Outgoing], wanted: WindowOptions | None) -> Window | None:
        split = _State(state)
        if not split.conversation:
            return None  # An empty tail lines up with nothing, and would leave the old messages.
        window = self._sync(split, wanted)
        self._memory.is_synced, self._last_stored = True, split.ids[-1]
        return window

    def _sync(self, state: _State, wanted: WindowOptions | None) -> Window | None:
        if state.is_short and not self._may_need_adopting(state):
            return self._send(state.tail(0), wanted, sync="tail")
        guess = self._likely_last_stored(state)
        with suppress(VersionConflictError):
            after = None if guess is None else f"ext:{state.ids[guess]}"
            return self._send(state.tail(guess or 0), wanted, sync="tail", after=after)
        start = find_last_match(self._client, self.place.session_id, state.conversation, state.ids)
        return self._send(state.tail(start), wanted, sync="tail")

    def _may_need_adopting(self, state: _State) -> bool:
        """Whether the session may hold the state's messages without these external ids."""
        has_past = len(state.conversation) > 1 or self.place.is_resumed
        return has_past and not (self._memory.is_synced or self.place.is_derived)

    def _likely_last_stored(self, state: _State) -> int | None:
        """A run ends with a reply and pauses after one, so that is where the last run left off."""
        if self._last_stored in state.ids:
            return state.ids.index(self._last_stored)
        replies = [n for n, each in enumerate(state.conversation) if is_reply(each.message)]
        return replies[-1] if replies else None

    def _for_model(
        self, pairs: list[tuple[BaseMessage, WindowRecord]], state: Sequence[BaseMessage]
    ) -> list[tuple[BaseMessage, WindowRecord]]:
        """A sync with no prompt leaves the stored one, even if an earlier state put it there."""
        if not is_system(state[0]):
            pairs = [pair for pair in pairs if not (pair[1].external_id or "").startswith(_PROMPT)]
        return with_own_messages(pairs, state)
