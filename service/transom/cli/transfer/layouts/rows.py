"""Rows: objects that each hold a list of messages, as data sets and requests to providers do."""

from collections.abc import Iterator

from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import Spooled, in_memory, is_array, second_list
from transom.cli.transfer.envelopes import Json, is_message
from transom.cli.transfer.layouts.base import Layout

_KEYS = ("messages", "conversations", "conversation")
_GEMINI_KEY = "contents"


class Rows(Layout):
    name = "rows with `messages` or `conversations`"
    long_fields = tuple((key, "[") for key in (*_KEYS, _GEMINI_KEY))

    def recognises(self, fields: Json) -> bool:
        return bool(_lists_in(fields))

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        yield self.read_row(line, fields)

    def read_row(self, line: int, fields: Json) -> Conversation:
        key, *others = _lists_in(fields)
        if others:
            raise second_list(line, others[0])
        messages: Spooled = fields.pop(key)
        conversation = Conversation(line, self.format)
        conversation.fields = in_memory(line, fields)
        for message in messages:
            conversation.add(*message)
        return conversation


def _lists_in(fields: Json) -> list[str]:
    """Gemini's key is a common word, so in a message or beside another list it is only data."""
    arrays = [key for key, value in fields.items() if is_array(value)]
    if (lists := [key for key in arrays if key.lower() in _KEYS]) or is_message(fields):
        return lists
    return [key for key in arrays if key.lower() == _GEMINI_KEY]
