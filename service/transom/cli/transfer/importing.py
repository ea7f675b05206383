"""Imports files: names each conversation, uploads it, and keeps the totals."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

import click
from msgspec import Struct

from transom.cli.terminal import count, one_line, warn
from transom.cli.transfer import files, layouts
from transom.cli.transfer.conversation import Conversation
from transom.cli.transfer.envelopes import Json
from transom.cli.transfer.faults import FileError, UnknownLayoutError
from transom.cli.transfer.layouts.base import Context
from transom.cli.transfer.plan import ImportPlan
from transom.cli.transfer.reading import conversations
from transom.cli.transfer.upload import Upload
from transom.client import Client
from transom.errors import InvalidRequestError


class Totals(Struct):
    imported: int = 0
    messages: int = 0
    unchanged: int = 0
    """Sessions that already held the file's messages."""
    differing: int = 0
    """Sessions that already held other messages or had another owner, and were left alone."""

    def __str__(self) -> str:
        done = f"Imported {count(self.imported, 'session')}, {count(self.messages, 'message')}."
        there = f" Already there: {self.unchanged:,}." if self.unchanged else ""
        return done + there + (f" Left alone: {self.differing:,}." if self.differing else "")


class NameCounts:
    """Counts how often each name has come up in a file, on disk since there may be millions."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("")
        self._store.execute("CREATE TABLE seen (name TEXT PRIMARY KEY, times INT) WITHOUT ROWID")

    def add(self, name: str) -> int:
        """Count one more of `name`, and return how many there have been."""
        self._store.execute(
            "INSERT INTO seen VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET times = times + 1",
            [name],
        )
        (times,) = self._store.execute("SELECT times FROM seen WHERE name = ?", [name]).fetchone()
        return int(times)

    def close(self) -> None:
        self._store.close()


class Importer:
    """One run of `transom import`. `read` imports a file, and adds to `totals`."""

    def __init__(
        self, client: Client, session_id: str | None, defaults: Json, encoding: str | None
    ) -> None:
        self.totals = Totals()
        self._client = client
        self._session_id = session_id
        self._defaults = defaults
        self._encoding = encoding
        self._notes: set[str] = set()
        self._context = Context(defaults["format"], session_id is not None, Counter())

    def read(self, path: str) -> None:
        with (
            _reporting(files.name_of(path)),
            closing(NameCounts()) as seen,
            closing(files.files_at(path, self._context.left_out)) as found,
        ):
            for file in found:
                with _reporting(file.name), files.as_text(file, self._encoding) as text:
                    self._read(conversations(text, file.name, self._context), file.name, seen)

    def report_left_out(self) -> None:
        for what, times in (+self._context.left_out).most_common():
            warn(f"Left out {what}: {times:,}.")

    def _read(self, found: Iterator[Conversation], name: str, seen: NameCounts) -> None:
        conversation = None
        for conversation in found:
            try:
                self._import(conversation, f"{name}, line {conversation.line}", seen)
            except InvalidRequestError as error:
                raise FileError(conversation.line, error.detail) from None
        if conversation is None:
            warn(f"{name} holds no conversation.")

    def _import(self, conversation: Conversation, place: str, seen: NameCounts) -> None:
        plan = ImportPlan(conversation, self._defaults)
        session_id = self._choose_id(conversation, plan, seen)
        upload = Upload(self._client, plan, session_id)
        result = upload.run()
        setattr(self.totals, result, getattr(self.totals, result) + 1)
        self.totals.messages += upload.messages_sent
        if result == "differing":
            warn(f"{place}: The session {session_id!r} {upload.difference}, and was left alone.")
        for note in sorted(conversation.notes - self._notes):  # Each is given once in a run.
            warn(f"{place}: {note}")
        self._notes |= conversation.notes

    def _choose_id(self, conversation: Conversation, plan: ImportPlan, seen: NameCounts) -> str:
        """The session's id: the given one, or else one made from the conversation's content.

        Identical conversations with no id are numbered. Different ones with one id are an error.
        """
        given, fingerprint = self._session_id or plan.given_id, conversation.fingerprint(plan.owner)
        if given is None:
            times = seen.add(fingerprint)
            return f"imp_{fingerprint}" + (f"-{times}" if times > 1 else "")
        if seen.add(f"id {given!r}") > seen.add(f"{fingerprint} {given!r}"):
            advice = "--id is for a file of one." if self._session_id else "Each needs its own."
            problem = f"An earlier conversation has the id {given!r:.80} too. {advice}"
            raise FileError(conversation.line, problem)
        return given


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    """Turn what goes wrong with a file into one line for the user."""
    try:
        yield
    except FileError as fault:
        place = name if fault.line is None else f"{name}, line {fault.line}"
        known = f" The known layouts are: {'; '.join(layouts.NAMES)}."
        advice = known if isinstance(fault, UnknownLayoutError) else ""
        raise click.ClickException(one_line(f"{place}: {fault}{advice}")) from None
    except OSError as error:
        raise click.ClickException(one_line(f"{name}: {error.strerror or error}.")) from None
    except sqlite3.OperationalError as error:
        raise click.ClickException(one_line(f"{name}: A temporary file failed: {error}.")) from None
