"""Bare messages, in a list or one on each line. A run of them is a conversation."""

from collections.abc import Iterator

from transom.cli.transfer.conversation import SESSION_KEYS, Conversation
from transom.cli.transfer.entries import in_memory
from transom.cli.transfer.envelopes import Json, is_message
from transom.cli.transfer.layouts.base import Layout

_SPELLINGS = {key: key for key in SESSION_KEYS} | {
    key.replace("_id", "Id"): key for key in SESSION_KEYS
}
"""How a message may name its session."""


class Messages(Layout):
    """A run ends when a message names a different session."""

    name = "lists or lines of messages (a provider's, ShareGPT's or LangChain's)"
    _run: Conversation | None = None

    def recognises(self, fields: Json) -> bool:
        return is_message(fields)

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        message = in_memory(line, fields)
        session = {key: message.pop(name) for name, key in _SPELLINGS.items() if name in message}
        if self._run and self._run.fields and not session:
            # A log's bookkeeping often names no session. It is refused before it can end the run,
            # or half a conversation would be stored.
            Conversation(line, self.format).add(line, message)
        if not self._run or session != self._run.fields:
            yield from self.finish()
            self._run = Conversation(line, self.format)
            self._run.fields = session
        self._run.add(line, message)

    def finish(self) -> Iterator[Conversation]:
        if self._run:
            yield self._run
