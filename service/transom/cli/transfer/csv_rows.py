"""Reads the rows of a CSV file by the names of its columns."""

import csv
import re
from collections.abc import Callable, Iterator
from io import StringIO
from itertools import chain, islice
from typing import IO, NamedTuple, TypeAlias

from transom.cli.transfer.faults import FileError, UnknownLayoutError

IsHeader: TypeAlias = Callable[[list[str]], bool]

_MAX_CELL = 32 * 2**20
"""In characters. A server would not take a longer message. A line has the same limit."""
_MAX_HEADER = 2**12
_LAST_HEADER_LINE = 100
_DELIMITERS = "\t;|,"
"""From the surest. A column's name may well hold a comma, as in `Cost, EUR`."""
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")


class Header(NamedTuple):
    columns: list[str]
    """Their names in snake case, so that `Session ID` and `sessionId` are both `session_id`."""
    delimiter: str


def header_in(line: str, is_header: IsHeader) -> Header | None:
    """Only a header is sniffed for the delimiter, since the prose in other rows would mislead."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        delimiter = sniffer.sniff(line := line[:_MAX_HEADER], _DELIMITERS).delimiter
        cells = next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        return None
    columns = [_column_name(cell) for cell in cells]
    return Header(columns, delimiter) if is_header(columns) else None


def _column_name(cell: str) -> str:
    return _BETWEEN_WORDS.sub("_", cell).strip("_").lower()


class Table:
    """The rows below the first line that `is_header`. Lines above it, such as a title, are skipped.

    `head` is what has been read from `text` already. `wanted` describes a header, for the error.
    """

    def __init__(self, head: str, text: IO[str], is_header: IsHeader, wanted: str) -> None:
        self._lines = _lines(head, text)
        for number, line in enumerate(islice(self._lines, _LAST_HEADER_LINE), 1):
            if header := header_in(line, is_header):
                self.header_line, self._header = number, line
                self.columns, self._delimiter = header
                break
        else:
            begins = f"It begins {head.lstrip().partition(chr(10))[0]!r:.120}."
            raise UnknownLayoutError(None, f"This is not JSON, nor CSV with {wanted}. {begins}")
        if twice := [name for name in self.columns if name and self.columns.count(name) > 1]:
            raise FileError(self.header_line, f"Two columns are named `{twice[0]:.40}`.")

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line and cells. Empty rows and repeats of the header are skipped."""
        names = [name or f"column_{number}" for number, name in enumerate(self.columns, 1)]
        needed = max(number for number, name in enumerate(self.columns, 1) if name)
        records = self._records()
        _, header = next(records)
        for line, cells in records:
            if not any(map(str.strip, cells)):
                continue
            # Where files were joined, a header may begin with a byte-order mark.
            if cells[1:] == header[1:] and _column_name(cells[0]) == self.columns[0]:
                continue
            if len(cells) < needed or any(map(str.strip, cells[len(names) :])):
                raise FileError(line, self._explain_width(cells, needed))
            yield line, dict(zip(names, cells, strict=False))

    def _explain_width(self, cells: list[str], needed: int) -> str:
        problem = f"The header has {needed} cells, and this row has {len(cells)}"
        advice = f"A cell that holds {self._delimiter!r} or a line break must be in double quotes."
        if len(cells) > 1:
            return f"{problem}. {advice}"
        return (
            f"{problem}: {cells[0][:40]!r}. If it is a rule or a footer, remove it, or save the "
            f"table as CSV, as `psql --csv` does. {advice}"
        )

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(_MAX_CELL)
        lines = chain([self._header], self._lines)
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line = self.header_line
        try:
            for cells in reader:
                yield line, cells
                line = self.header_line + reader.line_num
        except csv.Error as error:
            raise FileError(line, _explain(error)) from None


def _lines(head: str, text: IO[str]) -> Iterator[str]:
    start = StringIO(head + text.readline(_MAX_CELL + 1))
    rest = iter(lambda: text.readline(_MAX_CELL + 1), "")
    for number, line in enumerate(chain(start, rest), 1):
        if len(line) > _MAX_CELL:
            raise FileError(number, "This line is over 32 MiB.")
        yield line


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return "A cell in this row is over 32 MiB, or its quote is never closed."
    return (
        f"This row is not CSV ({error}). A quoted cell must end with its quote, and a quote "
        "inside it must be doubled, not escaped with a backslash."
    )
