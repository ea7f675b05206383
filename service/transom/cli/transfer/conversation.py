"""One conversation from a file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from transom.cli.transfer import app_fields, times
from transom.cli.transfer.envelopes import EnvelopeReader, Json, NotAMessageError
from transom.cli.transfer.faults import FileError, UnknownLayoutError
from transom.cli.transfer.spool import Spool
from transom.cli.transfer.strands import Strand
from transom.messages import jsontext
from transom.messages.formats import FORMATS, guess_format

EXPORT_MARK = "transom_export"
SESSION_KEYS = ("session_id", "conversation_id", "thread_id")
"""The keys under which files name the session that a message or a conversation belongs to."""
_SORTED = msgspec.json.Encoder(order="sorted")


class _Place(msgspec.Struct, forbid_unknown_fields=True):
    """A message in an export: its index in the history, or in a branch."""

    index: int
    branch: int | None = None


class Conversation:
    """Collects a conversation's messages and fields as they are read.

    Nothing can be sent until the end, since the id may come after the messages. So the messages
    wait in a temporary file.
    """

    def __init__(self, line: int, default_format: str | None) -> None:
        self.line = line
        self.fields: Json = {}
        """The fields of the conversation's JSON object, other than its messages."""
        self.format: str | None = None
        """The format that its messages show, if any of them does."""
        self.model: str | None = None
        """The model that wrote a transcript, for when the user names none."""
        self.notes: set[str] = set()
        """Warnings about how its messages were read."""
        self._default_format = default_format
        self._reader = EnvelopeReader()
        self._digest = hashlib.sha256()
        self._spool = Spool()
        self.history = Strand(self._spool)
        self.branches: list[Strand] = []
        """Those of an exported session, from the newest."""

    def add(self, line: int, value: Any, branch: Strand | None = None) -> None:
        """Add a message in any of the forms that `envelopes.py` knows."""
        with _blaming(line):
            encoded = msgspec.json.encode(self._convert(value))
        strand = branch or self.history
        strand.insert(strand.length, line, encoded)

    def add_message(
        self, line: int, message: Json, *apps_fields: Json, pinned: bool | None = None
    ) -> None:
        """Add a provider's message that a layout has already parted from the app's fields."""
        envelope: Json = {"message": message} | ({} if pinned is None else {"pinned": pinned})
        with _blaming(line):
            self._take_note_of(message)
            for fields in apps_fields:
                envelope = app_fields.with_metadata(envelope, fields, self.notes)
            encoded = msgspec.json.encode(self._dated(envelope, envelope.get("metadata")))
        self.history.insert(self.history.length, line, encoded)

    def add_prompt(self, content: Any) -> None:
        system = {"message": {"role": "system", "content": content}}
        self.history.insert(0, self.line, msgspec.json.encode(system))
        for branch in self.branches:
            branch.fork += branch.parent is self.history

    def add_branch(self) -> Strand:
        self.branches.append(Strand(self._spool, len(self.branches)))
        return self.branches[-1]

    def attach(self, number: int, line: int, after: Any) -> None:
        """Make the branch `number` follow the message that its `after` names."""
        branch = self.branches[number]
        self._digest.update(_SORTED.encode([after, branch.length]))
        if after is None:
            branch.parent = self.history
            return
        problem = f"Branch {number} follows {jsontext.encode(after).decode():.80}, which is"
        try:
            place = msgspec.convert(after, _Place)
        except msgspec.ValidationError:
            advice = "Give an integer `index`, and `branch` unless it is in the history."
            raise FileError(line, f"{problem} not a place. {advice}") from None
        earlier = dict(enumerate(self.branches[:number]))
        parent = self.history if place.branch is None else earlier.get(place.branch)
        if parent is None or not 0 <= place.index < parent.length:
            raise FileError(line, f"{problem} no message of the history or of an earlier branch.")
        branch.parent, branch.fork = parent, place.index + 1

    def _convert(self, value: Any) -> Json:
        named = self.fields.get("format")
        named = named if str(named) in FORMATS else self._default_format
        envelope, wrapper = self._reader.read(
            value, any_item=app_fields.has_items(named), exported=EXPORT_MARK in self.fields
        )
        self._take_note_of(envelope["message"])
        if wrapper is None:
            return self._dated(envelope, {})
        envelope["message"], own = app_fields.separate(envelope["message"], named or self.format)
        envelope = app_fields.with_metadata(envelope, wrapper, self.notes)
        envelope = app_fields.with_metadata(envelope, own, self.notes)
        return self._dated(envelope, envelope.get("metadata"))

    def _take_note_of(self, message: Json) -> None:
        self._digest.update(_SORTED.encode(message))
        self.format = self.format or guess_format(message)

    def _dated(self, envelope: Json, apps_fields: Any) -> Json:
        """Give an envelope its time as the API takes it: its own, or else an application's."""
        if (given := envelope.get("created_at")) is None:
            time = isinstance(apps_fields, dict) and times.created_at(apps_fields, self.notes)
        elif not (time := times.created_at({"created_at": given}, self.notes)):
            found = jsontext.encode(given).decode()
            raise ValueError(f"`created_at` is {found:.60}. Write it as in 2026-01-31T09:30:00Z.")
        return envelope | {"created_at": time} if time else envelope

    def fingerprint(self, owner: str | None) -> str:
        """A hash of the content and its owner. It ignores encoding, spacing and key order."""
        digest = self._digest.copy()
        digest.update(_SORTED.encode(self.fields))
        digest.update((owner or "").encode(errors="surrogatepass"))
        return digest.hexdigest()[:24]


@contextmanager
def _blaming(line: int) -> Iterator[None]:
    try:
        yield
    except NotAMessageError as error:
        raise UnknownLayoutError(line, str(error)) from None
    except ValueError as error:
        raise FileError(line, str(error)) from None
    except RecursionError:
        raise FileError(line, "This message is nested too deeply.") from None
