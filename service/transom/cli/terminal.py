"""Prints tables, JSON, warnings and progress bars.

Users' text reaches a terminal only through here, with its control characters escaped.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click
import msgspec

if TYPE_CHECKING:
    from rich.progress import Progress

# Control characters other than tab and newline, marks that reorder text, and lone surrogates.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The UTF-8 of such characters, and of line separators, that a JSON encoder does not escape.
_LEFT_RAW_BY_JSON = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return escape_controls(text).replace("\n", r"\n").replace("\t", r"\t")


def json_line(value: Any) -> bytes:
    """`value` as one line of JSON. Raw JSON within it keeps its key order and its numbers."""
    line = msgspec.json.format(msgspec.json.encode(value), indent=-1)
    return _LEFT_RAW_BY_JSON.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), line)


def print_json_array(items: Iterable[Any], before: bytes = b"", after: bytes = b"") -> None:
    """Print an array one item at a time, since there may be millions."""
    separator = before + b"["
    for item in items:
        click.echo(separator + json_line(item), nl=False)
        separator = b",\n"
    click.echo((b"]" if separator == b",\n" else separator + b"]") + after)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Plain columns, never cut or wrapped, so that grep and awk can read them."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def count(number: int, noun: str) -> str:
    """A number with its noun, such as "1 message" or "1,200 messages"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def warn(text: str) -> None:
    click.echo(f"Warning: {one_line(text)}", err=True)


def progress_bar(*, in_bytes: bool = False) -> "Progress":
    """A progress bar on standard error, which is shown only if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn() if in_bytes else progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        redirect_stdout=False,
    )
