"""Writes each session as one line, with all that an import needs to make it again."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import IO, Any

import click
from msgspec import Raw, Struct, json

from transom.cli.remote import path_of, raw_items
from transom.cli.terminal import json_line, one_line, progress_bar, warn
from transom.cli.transfer.conversation import EXPORT_MARK, SPOOL_BYTES
from transom.client import Client
from transom.errors import SessionNotFoundError, SummaryNotFoundError

_SETTINGS = ("id", "model", "format", "policy", "max_stored_messages", "ttl_seconds", "metadata")


class _Listed(Struct):
    id: str
    version: int


class _Record(Struct):
    id: str
    message: Raw
    pinned: bool
    metadata: Raw
    tokens: int
    tokens_given: bool = False

    def envelope(self) -> dict[str, Any]:
        """The message as an import takes it, with `tokens` only if the caller gave that count.

        Transom's own count would be imported as the caller's, and so be marked inexact.
        """
        envelope = {"message": self.message, "pinned": self.pinned, "metadata": self.metadata}
        return envelope | {"tokens": self.tokens} if self.tokens_given else envelope


def export(
    client: Client, ids: Sequence[str], filters: dict[str, str], file: IO[bytes], *, as_array: bool
) -> int:
    """Write the sessions in `ids`, or else all that match `filters`, and return how many."""
    opening, separator, closing = (b"[", b",\n", b"]\n") if as_array else (b"", b"", b"")
    written = 0
    with progress_bar() as bar:
        chosen = list(dict.fromkeys(ids)) or _all_ids(client, filters)
        file.write(opening)
        for row in _rows(client, bar.track(chosen, description="Sessions"), named=bool(ids)):
            file.write(separator if written else b"")
            shutil.copyfileobj(row, file)
            file.write(b"" if as_array else b"\n")
            written += 1
    file.write(closing)
    return written


@contextmanager
def destination(path: str) -> Iterator[IO[bytes]]:
    """Open the output. A file is replaced only at the end, so a failure spares the last backup."""
    if path == "-":
        yield sys.stdout.buffer
        return
    try:
        target = Path(path)
        in_place = target.exists() and not target.is_file()
        with target.open("wb") if in_place else _replacing(target.resolve()) as file:
            yield file
    except OSError as error:
        raise click.ClickException(one_line(f"{path}: {error.strerror or error}.")) from None


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    with TemporaryDirectory(dir=target.parent, prefix=".transom-") as folder:
        with (draft := Path(folder, "export")).open("wb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _all_ids(client: Client, filters: dict[str, str]) -> list[str]:
    """The sessions' ids, least recently written first, so that an import keeps their order."""
    listed = {session.id: session.version for session in _listing(client, filters)}
    # A session written during the listing moves to the front, where the cursor has already been. So
    # list the front again, as far as the first session that has not changed.
    moved = takewhile(lambda s: listed.get(s.id) != s.version, _listing(client, filters))
    return list(reversed(dict.fromkeys([*(session.id for session in moved), *listed])))


def _listing(client: Client, filters: dict[str, str]) -> Iterator[_Listed]:
    return (json.decode(raw, type=_Listed) for raw in raw_items(client, "/v1/sessions", **filters))


def _rows(client: Client, ids: Iterable[str], *, named: bool) -> Iterator[IO[bytes]]:
    """Write each session to a temporary file, so that one deleted meanwhile leaves no half line."""
    for session_id in ids:
        with SpooledTemporaryFile(SPOOL_BYTES) as row:
            try:
                _write_row(client, session_id, row)
            except SessionNotFoundError:
                if named:
                    raise
                warn(f"The session {session_id!r} went before its turn came.")
                continue
            row.seek(0)
            yield row


def _write_row(client: Client, session_id: str, row: IO[bytes]) -> None:
    session = client.request("GET", path_of(session_id), answer=dict[str, Raw])
    sections = client.request("GET", path_of(session_id, "/context"), answer=dict[str, Raw])
    head = {EXPORT_MARK: 1, **{name: session[name] for name in _SETTINGS}}
    head |= {name: session[name] for name in ("stride_position",) if name in session}
    row.write(json_line(head | {"context": sections["data"]})[:-1] + b',"messages":[')
    summary, last_covered = _summary(client, session_id)
    through = None
    for index, raw in enumerate(raw_items(client, path_of(session_id, "/messages"))):
        record = json.decode(raw, type=_Record)
        row.write((b"," if index else b"") + json_line(record.envelope()))
        through = index if record.id == last_covered else through
    row.write(b'],"summary":%b}' % json_line(summary and summary | {"through": through}))


def _summary(client: Client, session_id: str) -> tuple[dict[str, Any] | None, str | None]:
    """The summary, and the id of the last stored message that it covers."""
    try:
        summary = client.request("GET", path_of(session_id, "/summary"), answer=dict[str, Any])
    except SummaryNotFoundError:
        return None, None
    following = next(client.list_messages(session_id, after=summary["through"], page_size=1), None)
    after = following.id if following else None
    last = next(client.list_messages(session_id, order="desc", after=after, page_size=1), None)
    return summary, last.id if last else None
