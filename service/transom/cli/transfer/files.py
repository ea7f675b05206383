"""Opens a file, or the files of conversations in a zip, as text."""

import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import click

from transom.cli.terminal import one_line, progress_bar
from transom.cli.transfer.faults import FileError

_ZIP_MARK = b"PK\x03\x04"
_NOT_TEXT = {
    _ZIP_MARK: "A zip cannot be read from a pipe or another zip. Give its path.",
    b"\x1f\x8b\x08": "This is compressed with gzip. Unpack it, or pipe it in from `gunzip -c`.",
    b"\xd0\xcf\x11\xe0": "This is an Excel workbook or another Office file. Save it as CSV.",
}
"""By a file's first bytes. Otherwise the advice would be to name its encoding."""
# Some of Windows's tools separate a zip's folders with a backslash.
_CONVERSATIONS = re.compile(r"(^|[/\\])conversations([-_ ]?\d+)?\.json$", re.IGNORECASE)
_TEXT = re.compile(r"\.(json|jsonl|ndjson|csv|tsv)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|[/\\])(\._|__MACOSX[/\\])")
_MAX_EXPANSION = 100
"""Exports shrink to between a third and a twentieth of their size."""
_FREE_EXPANSION_BYTES = 64 * 2**20
_IS_ENCRYPTED = 1


class File(NamedTuple):
    name: str
    data: IO[bytes]
    size: int | None


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def files_at(path: str, left_out: Counter[str]) -> Generator[File, None, None]:
    """The file itself, or those to import from it if it is a zip."""
    with click.open_file(path, "rb") as data:
        if path == "-" or not Path(path).is_file():
            yield File(name_of(path), data, None)
        elif data.read(len(_ZIP_MARK)) == _ZIP_MARK:
            yield from _unzipped(path, data, left_out)
        else:
            data.seek(0)
            yield File(path, data, Path(path).stat().st_size)


@contextmanager
def as_text(file: File, encoding: str | None) -> Iterator[IO[str]]:
    """Decode a file, and show a progress bar while it is read."""
    with progress_bar(in_bytes=True) as bar:
        task = bar.add_task(one_line(Path(file.name).name), total=file.size or None)
        data = io.BufferedReader(_Metered(file.data, lambda size: bar.advance(task, size)))
        start = data.peek()[:4]
        for mark, problem in _NOT_TEXT.items():
            if start.startswith(mark):
                raise FileError(None, problem)
        with io.TextIOWrapper(data, encoding or json.detect_encoding(start)) as text:
            try:
                yield text
            except UnicodeEncodeError:
                raise  # It is not about the file.
            except UnicodeError as error:
                raise _undecodable(text.encoding, error) from None


class _Metered(io.RawIOBase):
    def __init__(self, data: IO[bytes], advance: Callable[[int], None]) -> None:
        self._data = data
        self._advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._data.read(len(buffer))
        except (BadZipFile, zlib.error, EOFError) as error:
            raise _damaged(error) from None
        buffer[: len(data)] = data
        self._advance(len(data))
        return len(data)


def _undecodable(encoding: str, error: UnicodeError) -> FileError:
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = " at " + repr(error.object[max(0, error.start - 30) : error.end]).removeprefix("b")
    advice = "Name its encoding, as in --encoding cp1252."
    return FileError(None, f"This is not {encoding.upper()} text{near}. {advice}")


def _unzipped(path: str, data: IO[bytes], left_out: Counter[str]) -> Iterator[File]:
    try:
        with ZipFile(data) as archive:
            for member in _members(archive, Path(path).stat().st_size, left_out):
                with archive.open(member) as unpacked:
                    yield File(f"{path}/{member.filename}", unpacked, member.file_size)
    except (BadZipFile, NotImplementedError, UnicodeError) as error:
        raise _damaged(error) from None


def _members(archive: ZipFile, size: int, left_out: Counter[str]) -> list[ZipInfo]:
    """An app's files of conversations. If there are none, every file of JSON or CSV."""
    if "xl/workbook.xml" in archive.namelist():
        raise FileError(None, "This is an Excel workbook. Save its sheet as CSV.")
    files = [
        one for one in archive.infolist() if not one.is_dir() and not _HIDDEN.search(one.filename)
    ]
    chosen = [one for one in files if _CONVERSATIONS.search(one.filename)]
    chosen = chosen or [one for one in files if _TEXT.search(one.filename)]
    if not chosen:
        raise FileError(None, "This zip has no file of JSON or CSV. If it holds zips, unpack it.")
    _check_limits(chosen, size)
    left_out["other files in the zip"] += len(files) - len(chosen)
    return sorted(chosen, key=lambda one: one.filename)


def _check_limits(members: list[ZipInfo], size: int) -> None:
    """`zipfile` reads no further than a member's declared size, so that size can be trusted.

    It unpacks only Deflate a piece at a time.
    """
    if sum(one.file_size for one in members) > max(size * _MAX_EXPANSION, _FREE_EXPANSION_BYTES):
        problem = f"expands to over {_MAX_EXPANSION} times its size"
    elif any(one.flag_bits & _IS_ENCRYPTED for one in members):
        problem = "has a password"
    elif any(one.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for one in members):
        problem = "is compressed by a method other than Deflate"
    else:
        return
    raise FileError(None, f"This zip {problem}. Unpack it, and import its files.")


def _damaged(error: Exception) -> FileError:
    return FileError(None, f"The zip is damaged or incomplete: {str(error) or 'it ends early'}.")
