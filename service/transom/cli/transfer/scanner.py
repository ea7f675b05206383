"""Walks JSON of any size, holding one value at a time.

The standard library parses each value. Streaming parsers such as ijson would not say on which line
a value starts, and respell numbers such as 1e5.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from msgspec import Raw

from transom.cli.transfer.faults import FileError
from transom.messages import jsontext

_CHUNK = 2**18
MAX_VALUE = 256 * 2**20
"""Far above a server's usual limit, since an export's escapes can make a text six times as long."""
_MAX_TOKEN = 16
"""A syntax error this near the end of what has been read may be only a token cut in two."""

# A byte-order mark counts as space, since files that were joined have one in the middle.
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_HINTS = {
    r"[\]}]|,\s*[\]}]": "Is there a comma after the last item?",
    r"//|/\*|#": "JSON has no comments.",
    r"```": "Remove the Markdown fence.",
    r"'|None|True|False": "It looks like Python's repr. Write the file with json.dump.",
}


def _number(text: str) -> Raw:
    """Keep a number as its text, so that it is stored as the file spelled it."""
    return Raw(text.encode())


def _integer(text: str) -> int | Raw:
    return _number(text) if len(text) > 18 or text == "-0" else int(text)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON. Write null instead")


_DECODER = json.JSONDecoder(
    parse_float=_number, parse_int=_integer, parse_constant=_refuse_constant
)


def parse(source: str) -> Any:
    """Parse again what `Scanner.value_and_source` gave."""
    return _DECODER.decode(source)


class Scanner:
    """A cursor in a stream of JSON text. `line` is the line that it has reached."""

    def __init__(self, read: Callable[[int], str], head: str = "", line: int = 1) -> None:
        """`head` is what has been read already."""
        self._read = read
        self._text, self._at, self._ended = head, 0, False
        self._line, self._counted = line, 0

    @property
    def line(self) -> int:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line

    def peek(self) -> str:
        """The next character that is not space, or nothing at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._read_more()

    def value(self) -> Any:
        """The next value, whole."""
        return self.value_and_source()[0]

    def value_and_source(self) -> tuple[Any, str]:
        self.peek()
        while (parsed := self._parse()) is None:
            self._read_more()
        value, end = parsed
        source, self._at = self._text[self._at : end], end
        if "\\ud" in source or "\\uD" in source:
            source = jsontext.mend_surrogates(source.encode()).decode()
            return parse(source), source
        return value, source

    def top_level(self) -> Iterator[None]:
        """Stop before each value of the file, for the caller to read it."""
        while self.peek():
            yield

    def elements(self) -> Iterator[None]:
        """Stop before each element of the array that comes next, for the caller to read it."""
        return self._members("[", "]")

    def keys(self) -> Iterator[str]:
        """Stop before each value of the object that comes next, for the caller to read it."""
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._expected("a key in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def _take(self, marks: str) -> str:
        if not (mark := self.peek()) or mark not in marks:
            raise self._expected(" or ".join(f"`{mark}`" for mark in marks))
        self._at += 1
        return mark

    def _expected(self, what: str) -> FileError:
        self.peek()
        return self._not_json(f"expecting {what}", self._at)

    def _not_json(self, problem: str, at: int) -> FileError:
        line, near = self.line + self._text.count("\n", self._at, at), self._text[at : at + 20]
        where = repr(near.partition("\n")[0] or near[0]) if near else "the end of the file"
        hints = [hint for sign, hint in _HINTS.items() if re.match(sign, near)]
        return FileError(line, " ".join([f"This is not JSON: {problem} at {where}.", *hints]))

    def _parse(self) -> tuple[Any, int] | None:
        """The next value and where it ends, or None if more of the file must be read first."""
        edge = len(self._text) - _MAX_TOKEN
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            if not self._ended and (error.pos > edge or error.msg.startswith("Unterminated")):
                return None
            problem = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            raise self._not_json(problem, error.pos) from None
        except ValueError as error:
            raise FileError(self.line, f"{error}.") from None
        except RecursionError:
            raise FileError(self.line, "This value is nested too deeply.") from None
        return (value, end) if self._ended or end <= edge else None

    def _read_more(self) -> None:
        """Each read doubles what is held, so that a long value is parsed only a few times."""
        line, held = self.line, self._text[self._at :]
        if len(held) > MAX_VALUE:
            raise FileError(line, "This value is over 256 MiB, or a string in it is never closed.")
        text = self._read(min(max(_CHUNK, len(held)), MAX_VALUE // 4))
        self._text, self._ended = held + text, not text
        self._at, self._counted = 0, 0
