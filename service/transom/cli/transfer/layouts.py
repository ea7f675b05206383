"""Finds the conversations in a file: rows, lists of messages, or runs of bare messages."""

from collections.abc import Generator, Iterator
from contextlib import closing

from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json, is_message, keys_of
from transom.cli.transfer.scanner import FileError, Scanner

_LISTS = ("messages", "conversations", "conversation")
_OWNERS = ("session_id", "conversation_id", "thread_id")
_DEEPEST_LIST = 2


def conversations(scanner: Scanner) -> Generator[Conversation, None, None]:
    """Each is whole, and can be read until the next is asked for."""
    return _among(scanner, _top_level(scanner), depth=0)


def _top_level(scanner: Scanner) -> Iterator[None]:
    while scanner.peek():
        yield


def _among(
    scanner: Scanner, values: Iterator[None], depth: int
) -> Generator[Conversation, None, None]:
    """Bare messages are one conversation, unless they name different sessions."""
    run = Conversation(scanner.line)
    try:
        for _ in values:
            mark, line = scanner.peek(), scanner.line
            if mark == "[" and depth < _DEEPEST_LIST:
                yield from _among(scanner, scanner.elements(), depth + 1)
                continue
            with closing(Conversation(line)) as row:
                if (message := _read_object(scanner, row)) is None:
                    yield row
                    continue
            owner = {name: message.pop(name) for name in _OWNERS if name in message}
            if not run.length or owner != run.fields:
                yield from _unless_empty(run)
                run.close()
                run = Conversation(line)
                run.fields = owner
            run.add(line, message)
        yield from _unless_empty(run)
    finally:
        run.close()


def _unless_empty(run: Conversation) -> list[Conversation]:
    return [run] if run.length else []


def _read_object(scanner: Scanner, row: Conversation) -> Json | None:
    """Fill in `row`, unless the object turns out to be a message. That is returned."""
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
    is_row = False
    for key in scanner.keys():  # noqa: SIM118
        if key.lower() not in _LISTS or scanner.peek() != "[":
            row.fields[key] = scanner.value()
        elif is_row:
            raise FileError(scanner.line, f"`{key}` is a second list of messages. Keep only one.")
        else:
            is_row = True
            for _ in scanner.elements():
                scanner.peek()
                row.add(scanner.line, scanner.value())
    return is_row
