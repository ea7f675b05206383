"""Finds the conversations in a file's text, by handing each part to the layout that knows it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from typing import IO

from msgspec import ValidationError

from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.entries import Entry, read_object
from transom.cli.transfer.envelopes import keys_of
from transom.cli.transfer.faults import FileError, UnknownLayoutError
from transom.cli.transfer.layouts import JSON_LAYOUTS, csv_table
from transom.cli.transfer.layouts.base import Context, Layout
from transom.cli.transfer.scanner import Scanner

_HEAD = 2**12
# A comment or a Markdown fence counts too, since the scanner knows how to explain those.
_JSON_START = re.compile(r'[\s\ufeff]*([\[{]|"\{|//|/\*|```|$)')
_DEEPEST_LIST = 2
_LONG_FIELDS = frozenset(field for layout in JSON_LAYOUTS for field in layout.long_fields)


def conversations(text: IO[str], name: str, context: Context) -> Iterator[Conversation]:
    head = text.read(_HEAD)
    is_named_csv = name.lower().endswith((".csv", ".tsv"))
    if _JSON_START.match(head) and not (is_named_csv and csv_table.has_header(head)):
        return _in_json(Scanner(text.read, head), context)
    if name.lower().endswith(".sql"):  # Its lists of columns would pass for a header.
        raise UnknownLayoutError(None, "This is SQL. Export the table as CSV, with its header.")
    return csv_table.conversations(head, text, context)


def _in_json(scanner: Scanner, context: Context) -> Iterator[Conversation]:
    return _among(scanner, scanner.top_level(), context, depth=0)


def _among(
    scanner: Scanner, values: Iterator[None], context: Context, depth: int
) -> Iterator[Conversation]:
    """Yield the conversations in one array, or at the top level.

    `values` pauses before each value, which is then read from `scanner`.
    """
    layouts = [layout(context) for layout in JSON_LAYOUTS]
    for _ in values:
        mark, line = scanner.peek(), scanner.line
        if mark == "[" and depth < _DEEPEST_LIST:
            yield from _among(scanner, scanner.elements(), context, depth + 1)
        elif mark == "{":
            with _within_object(line):
                entry = read_object(scanner, _LONG_FIELDS, None)
                yield from _read(entry, layouts)
        elif isinstance(value := scanner.value(), str) and value.startswith("{") and not depth:
            # Some versions of LlamaIndex encode their JSON twice.
            yield from _in_json(Scanner(StringIO(value).read, line=line), context)
        else:
            problem = "Expected a message or a conversation, which is a JSON object."
            raise UnknownLayoutError(line, problem)
    for layout in layouts:
        yield from layout.finish()


def _read(entry: Entry, layouts: list[Layout]) -> Iterator[Conversation]:
    if not (layout := next((one for one in layouts if one.recognises(entry.value)), None)):
        raise UnknownLayoutError(
            entry.line,
            "Expected a message with `role`, or a conversation whose `messages` is a list. "
            f"This has {keys_of(entry.value)}.",
        )
    try:
        yield from layout.read(entry.line, entry.value)
    except ValidationError as error:
        raise FileError(entry.line, f"This cannot be read as {layout.name}: {error}.") from None


@contextmanager
def _within_object(line: int) -> Iterator[None]:
    try:
        yield
    except FileError as fault:
        if fault.line is None or fault.line <= line:
            raise
        raise type(fault)(fault.line, f"{fault} (The object begins on line {line}.)") from None
    except RecursionError:
        raise FileError(line, "This value is nested too deeply.") from None
