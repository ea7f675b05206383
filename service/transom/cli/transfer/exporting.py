"""Writes each session as one line, with all that an import needs to make it again."""

import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import IO, Any

import click
from msgspec import Raw, Struct, json

from transom.cli.remote import path_of, raw_items
from transom.cli.terminal import json_line, one_line, progress_bar, warn
from transom.cli.transfer.conversation import EXPORT_MARK
from transom.cli.transfer.spool import SPOOL_BYTES
from transom.client import Client
from transom.client.wire import owner_path
from transom.errors import BranchNotFoundError, SessionNotFoundError, SummaryNotFoundError

_SETTINGS = ("id", "model", "format", "policy", "max_stored_messages", "ttl_seconds", "metadata")
_NULL = Raw(b"null")


class _Listed(Struct):
    id: str
    version: int


class _Branch(Struct):
    id: str
    after: str | None


class _Record(Struct):
    id: str
    message: Raw
    pinned: bool
    metadata: Raw
    tokens: int
    created_at: str
    tokens_given: bool = False
    external_id: str | None = None
    original: Raw = _NULL

    def envelope(self) -> dict[str, Any]:
        """The message as an import takes it, with `tokens` only if the caller gave that count.

        Transom's own count would be imported as the caller's, and so be marked inexact.
        """
        optional = {
            "tokens": self.tokens if self.tokens_given else None,
            "external_id": self.external_id,
            "original": None if self.original == _NULL else self.original,
        }
        return {
            "message": self.message,
            "pinned": self.pinned,
            "metadata": self.metadata,
            "created_at": self.created_at,
            **{name: value for name, value in optional.items() if value is not None},
        }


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
    head |= _owner_fields(client, json.decode(session.get("owner", _NULL), type=str | None))
    row.write(json_line(head | {"context": sections["data"]})[:-1] + b',"messages":')
    summary, last_covered = _summary(client, session_id)
    # A server of version 0.1 has neither this field nor the route for branches.
    branches = _branches(client, session_id) if "last_message_at" in session else []
    wanted = {last_covered, *(branch.after for branch in branches)}
    indexes = _write_messages(client, path_of(session_id, "/messages"), row, wanted)
    if branches:
        _write_branches(client, session_id, branches, indexes, row)
    through = indexes.get(last_covered)
    row.write(b',"summary":%b}' % json_line(summary and summary | {"through": through}))


def _owner_fields(client: Client, owner: str | None) -> dict[str, Any]:
    """Each line repeats its owner's sections, so that it can be imported without the others."""
    if owner is None:
        return {}
    sections = client.request("GET", owner_path(owner, "/context"), answer=dict[str, Raw])
    return {"owner": owner, "owner_context": sections["data"]}


def _write_messages(
    client: Client, path: str, row: IO[bytes], wanted: set[str | None]
) -> dict[str | None, int]:
    """Write a list of messages, and return the indexes of those whose ids are `wanted`."""
    indexes: dict[str | None, int] = {}
    row.write(b"[")
    for index, raw in enumerate(raw_items(client, path)):
        record = json.decode(raw, type=_Record)
        row.write((b"," if index else b"") + json_line(record.envelope()))
        if record.id in wanted:
            indexes[record.id] = index
    row.write(b"]")
    return indexes


def _branches(client: Client, session_id: str) -> list[_Branch]:
    """A session's branches from the newest, so that each comes after the one that it follows."""
    listed = raw_items(client, path_of(session_id, "/branches"))
    return [json.decode(raw, type=_Branch) for raw in listed][::-1]


def _write_branches(
    client: Client,
    session_id: str,
    branches: list[_Branch],
    in_history: dict[str | None, int],
    row: IO[bytes],
) -> None:
    """Write the branches, each with the place in this line of the message that it follows."""
    places = {None: None} | {key: {"index": index} for key, index in in_history.items()}
    wanted, written = {branch.after for branch in branches}, 0
    row.write(b',"branches":[')
    for branch in branches:
        start, indexes = row.tell(), None
        if branch.after in places:
            after = json_line(places[branch.after])
            row.write((b"," if written else b"") + b'{"after":%b,"messages":' % after)
            with suppress(BranchNotFoundError):
                path = path_of(session_id, f"/branches/{branch.id}/messages")
                indexes = _write_messages(client, path, row, wanted)
        if indexes is None:
            row.truncate(row.seek(start))
            warn(f"A branch of the session {session_id!r} changed meanwhile, and is left out.")
            continue
        row.write(b"}")
        places |= {key: {"branch": written, "index": index} for key, index in indexes.items()}
        written += 1
    row.write(b"]")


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
