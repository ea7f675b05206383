"""Reads a file's JSON objects, one at a time, for the layouts to look at.

An object's layout is known only when all its keys have been seen. So the fields that may be long,
such as `messages`, wait on disk until then.
"""

from array import array
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from transom.cli.transfer.conversation import EXPORT_MARK
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.faults import FileError
from transom.cli.transfer.scanner import MAX_VALUE, Scanner, parse
from transom.cli.transfer.spool import Spool
from transom.messages import jsontext

_TOO_LARGE = "This object is over 256 MiB, not counting its list of messages."


class Entry(NamedTuple):
    """A JSON value, and the line on which it starts."""

    line: int
    value: Any


class Spooled:
    """The elements of a JSON array, on disk."""

    def __init__(self, spool: Spool) -> None:
        self.size = 0
        self._spool = spool
        self._offsets = array("q")

    def append(self, line: int, source: bytes) -> None:
        self._offsets.append(self._spool.write(line, source))
        self.size += len(source)

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Entry:
        line, source = self._spool.read(self._offsets[index])
        return Entry(line, parse(source.decode()))

    def __iter__(self) -> Iterator[Entry]:
        return map(self.__getitem__, range(len(self)))


class SpooledObject(Spooled):
    """The members of a JSON object, on disk. Each is a list of its key and its value."""


def read_object(scanner: Scanner, long: Collection[tuple[str, str]], spool: Spool | None) -> Entry:
    """`long` has the fields to spool: a key in lower case, and the bracket that opens its value."""
    line, held = scanner.line, 0
    fields: Json = {}
    for key in scanner.keys():  # noqa: SIM118
        mark = scanner.peek()
        if (key.lower(), mark) in long:
            if isinstance(fields.get(key), Spooled):
                raise second_list(scanner.line, key)
            fields[key] = _spooled(scanner, spool := spool or Spool())
        elif (key, mark) == ("branches", "[") and EXPORT_MARK in fields:
            spool = spool or Spool()
            fields[key] = [_read_branch(scanner, spool) for _ in scanner.elements()]
        else:
            fields[key], source = scanner.value_and_source()
            if (held := held + len(key) + len(source)) > MAX_VALUE:
                raise FileError(line, _TOO_LARGE)
    return Entry(line, fields)


def in_memory(line: int, fields: Json) -> Json:
    """The fields as ordinary values, for those that were spooled but hold no conversation."""
    spooled = {key: value for key, value in fields.items() if isinstance(value, Spooled)}
    if sum(value.size for value in spooled.values()) > MAX_VALUE:
        raise FileError(line, _TOO_LARGE)
    for key, members in spooled.items():
        values = [member.value for member in members]
        fields = fields | {key: dict(values) if isinstance(members, SpooledObject) else values}
    return fields


def is_array(value: Any) -> bool:
    return type(value) is Spooled


def second_list(line: int, key: str) -> FileError:
    return FileError(line, f"`{key}` is a second list of messages. Keep only one.")


def _spooled(scanner: Scanner, spool: Spool) -> Spooled:
    if scanner.peek() == "[":
        elements = Spooled(spool)
        for _ in scanner.elements():
            scanner.peek()
            elements.append(scanner.line, scanner.value_and_source()[1].encode())
        return elements
    members = SpooledObject(spool)
    for key in scanner.keys():  # noqa: SIM118
        line, source = scanner.line, scanner.value_and_source()[1]
        members.append(line, b"[%b,%b]" % (jsontext.encode(key), source.encode()))
    return members


def _read_branch(scanner: Scanner, spool: Spool) -> Entry:
    if scanner.peek() == "{":
        return read_object(scanner, [("messages", "[")], spool)
    return Entry(scanner.line, scanner.value())
