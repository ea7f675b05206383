"""Transom's own export: rows that may also have branches. `plan.py` reads their other fields."""

from collections.abc import Iterator
from typing import Any

from transom.cli.transfer.conversation import EXPORT_MARK, Conversation
from transom.cli.transfer.entries import Entry, Spooled
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.faults import FileError
from transom.cli.transfer.layouts.rows import Rows


class TransomExport(Rows):
    name = "Transom's export"

    def recognises(self, fields: Json) -> bool:
        return EXPORT_MARK in fields and super().recognises(fields)

    def read(self, line: int, fields: Json) -> Iterator[Conversation]:
        if not isinstance(branches := fields.pop("branches", None), list | None):
            raise FileError(line, "An export's `branches` must be a list.")
        conversation = self.read_row(line, fields)
        for number, branch in enumerate(_entries(line, branches or [])):
            _add_branch(conversation, *branch)
            conversation.attach(number, branch.line, branch.value.get("after"))
        yield conversation


def _add_branch(conversation: Conversation, line: int, fields: Any) -> None:
    messages = fields.get("messages") if isinstance(fields, dict) else None
    if not (
        isinstance(messages, list | Spooled) and messages and fields.keys() <= {"after", "messages"}
    ):
        raise FileError(line, "A branch is an object with `after` and a list of `messages`.")
    strand = conversation.add_branch()
    for message in _entries(line, messages):
        conversation.add(message.line, message.value, strand)


def _entries(line: int, values: list[Any] | Spooled) -> Iterator[Entry]:
    """Branches are plain values if the keys were reordered, so that they came before the mark."""
    return (value if isinstance(value, Entry) else Entry(line, value) for value in values)
