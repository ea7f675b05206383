"""Finds the conversations in a file.

A conversation is either a row, which is an object that holds a list of messages, or a run of bare
messages. Both may stand at the top level of the file or inside arrays.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from io import BytesIO
from typing import Any

from transom.cli.transfer.conversation import EXPORT_MARK, SESSION_KEYS, Conversation
from transom.cli.transfer.envelopes import Json, is_message, keys_of
from transom.cli.transfer.scanner import FileError, Scanner
from transom.cli.transfer.strands import Strand
from transom.messages import jsontext

_MESSAGE_LIST_KEYS = ("messages", "conversations", "conversation", "contents")
_DEEPEST_LIST = 2
_SPELLINGS = {key: key for key in SESSION_KEYS} | {
    key.replace("_id", "Id"): key for key in SESSION_KEYS
}
"""How a bare message may name its session."""


def conversations(scanner: Scanner, format: str | None) -> Generator[Conversation, None, None]:
    """Yield each conversation complete. It can be read only until the next one is asked for.

    `format` is the one that the user named, if any.
    """
    return _conversations_in(scanner, _top_level(scanner), format, depth=0)


def _top_level(scanner: Scanner) -> Iterator[None]:
    while scanner.peek():
        yield


def _conversations_in(
    scanner: Scanner, values: Iterator[None], format: str | None, depth: int
) -> Generator[Conversation, None, None]:
    """Yield the conversations in one array, or at the top level.

    `values` pauses before each value, which is then read from `scanner`. Successive bare messages
    form one conversation, until one names a different session.
    """
    run = Conversation(scanner.line, format)
    try:
        for _ in values:
            mark, line = scanner.peek(), scanner.line
            if mark == "[" and depth < _DEEPEST_LIST:
                yield from _conversations_in(scanner, scanner.elements(), format, depth + 1)
                continue
            with closing(Conversation(line, format)) as row:
                if (message := _read_object(scanner, row)) is None:
                    yield row
                    continue
            session = {
                key: message.pop(name) for name, key in _SPELLINGS.items() if name in message
            }
            if run.fields and not session:
                # A log's bookkeeping often names no session. It is refused before it can end the
                # run, or half a conversation would be stored.
                with closing(Conversation(line, format)) as trial:
                    trial.add(line, message)
            if not run.history.length or session != run.fields:
                yield from _unless_empty(run)
                run.close()
                run = Conversation(line, format)
                run.fields = session
            run.add(line, message)
        yield from _unless_empty(run)
    finally:
        run.close()


def _unless_empty(run: Conversation) -> list[Conversation]:
    return [run] if run.history.length else []


def _read_object(scanner: Scanner, row: Conversation) -> Json | None:
    """Read an object into `row`. If it turns out to be a bare message, return it instead."""
    if scanner.peek() != "{":
        scanner.value()
        raise FileError(row.line, "Expected a message or a conversation, which is a JSON object.")
    try:
        is_row = _read_fields(scanner, row)
    except FileError as fault:
        if fault.line == row.line:
            raise
        raise FileError(fault.line, f"{fault} (The object begins on line {row.line}.)") from None
    if not is_row and not is_message(row.fields):
        raise FileError(
            row.line,
            "Expected a message with `role`, or a conversation whose `messages` is a list. "
            f"This has {keys_of(row.fields)}.",
        )
    return None if is_row else row.fields


def _read_fields(scanner: Scanner, row: Conversation) -> bool:
    """Read an object's fields into `row`, and return whether one was a list of messages."""
    is_row, afters = False, []
    for key in scanner.keys():  # noqa: SIM118
        if key == "branches" and EXPORT_MARK in row.fields:
            afters += _read_branches(scanner, row)
        elif key.lower() not in _MESSAGE_LIST_KEYS or scanner.peek() != "[":
            row.fields[key] = scanner.value()
        elif is_row:
            raise FileError(scanner.line, f"`{key}` is a second list of messages. Keep only one.")
        else:
            is_row = True
            _read_messages(scanner, row, row.history)
    if row.fields.keys() >= {EXPORT_MARK, "branches"}:
        # The keys have been reordered, so the branches came before the mark that explains them.
        text = BytesIO(jsontext.encode(row.fields.pop("branches")))
        afters += _read_branches(Scanner(text.read, "utf-8", row.line), row)
    for number, (line, after) in enumerate(afters):
        row.attach(number, line, after)
    return is_row


def _read_messages(scanner: Scanner, row: Conversation, strand: Strand) -> None:
    for _ in scanner.elements():
        scanner.peek()
        row.add(scanner.line, scanner.value(), strand)


def _read_branches(scanner: Scanner, row: Conversation) -> list[tuple[int, Any]]:
    """Read an export's branches into `row`, and return the line and the `after` of each."""
    if scanner.peek() != "[":
        if scanner.value() is not None:
            raise FileError(scanner.line, "An export's `branches` must be a list.")
        return []
    return [_read_branch(scanner, row) for _ in scanner.elements()]


def _read_branch(scanner: Scanner, row: Conversation) -> tuple[int, Any]:
    is_object = scanner.peek() == "{"
    line, branch, fields = scanner.line, row.add_branch(), {}
    for key in scanner.keys() if is_object else ():
        if key == "messages" and scanner.peek() == "[":
            _read_messages(scanner, row, branch)
        else:
            fields[key] = scanner.value()
    if not branch.length or fields.keys() - {"after"}:
        raise FileError(line, "A branch is an object with `after` and a list of `messages`.")
    return line, fields.get("after")
