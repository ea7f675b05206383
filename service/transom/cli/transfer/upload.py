"""Sends the writes of an `ImportPlan`, or those that an interrupted import did not get to."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Literal, TypeAlias

from msgspec import Raw, json

from transom.cli.remote import path_of, raw_items
from transom.cli.terminal import warn
from transom.cli.transfer.conversation import FileMessage
from transom.cli.transfer.plan import ImportPlan, Write
from transom.cli.transfer.scanner import FileError
from transom.client import Client
from transom.client.answers import Tagged
from transom.errors import (
    GraphNotFoundError,
    InvalidJSONError,
    InvalidRequestError,
    SessionExistsError,
    TooLargeError,
    TransomError,
    VersionConflictError,
)
from transom.messages import jsontext

Result: TypeAlias = Literal["imported", "unchanged", "differing"]

_POSITION = re.compile(r"^The message at position \d+")


class Upload:
    """Imports one conversation as the session `session_id`."""

    def __init__(self, client: Client, plan: ImportPlan, session_id: str) -> None:
        self.messages_sent = 0
        self._client = client
        self._plan = plan
        self._id = session_id
        self._etag: str | None = None
        """The ETag of this import's last write. If anyone else writes, the import stops."""

    def run(self) -> Result:
        try:
            return self._send(self._plan.writes(self._id))
        except SessionExistsError:
            return self._resume()

    def _resume(self) -> Result:
        """Finish an existing session, if it holds exactly what this plan's first writes sent."""
        session = self._client.get_session(self._id)
        matched, complete = self._compare()
        writes = self._plan.writes(self._id)
        sent = sum(len(write.messages) for write in islice(writes, session.version))
        if (following := next(writes, None)) and sent == matched == session.message_count:
            self._etag = session.etag
            return self._send(chain([following], writes))
        return "unchanged" if complete else "differing"

    def _compare(self) -> tuple[int, bool]:
        """How many of the file's messages the session begins with, and whether that is all."""
        stored, matched = raw_items(self._client, path_of(self._id, "/messages")), 0
        for message in self._plan.messages():
            if not _same(message, next(stored, None)):
                return matched, False
            matched += 1
        return matched, True

    def _send(self, writes: Iterable[Write]) -> Result:
        for write in writes:
            try:
                self._write(write)
            except VersionConflictError:
                return "differing"
            except (InvalidRequestError, InvalidJSONError, TooLargeError) as error:
                self._delete_partial_session()
                raise self._file_error(write, error) from None
        return "imported"

    def _write(self, write: Write) -> None:
        request = write.method, write.path, write.body
        send = partial(self._client.request, *request, answer=Tagged, if_match=self._etag)
        try:
            answer = send()
        except GraphNotFoundError:
            self._make_graph(write.body["graph"])
            answer = send()
        self._etag = answer.etag
        self.messages_sent += len(write.messages)

    def _make_graph(self, name: str) -> None:
        """Make an empty graph for a section to name, since an export does not include graphs."""
        self._client.upsert_graph(name)
        warn(f"A section names the graph {name!r}, which was missing. It has been made, empty.")

    def _delete_partial_session(self) -> None:
        """Delete what was imported before the server refused a write.

        A corrected file has other content, so it could not resume this session.
        """
        if self._etag is not None:
            with suppress(VersionConflictError):
                self._client.delete_session(self._id, if_match=self._etag)

    def _file_error(self, write: Write, error: TransomError) -> FileError:
        """Restate the server's error with the file's line and the message's number in the file."""
        position = error.extra.get("position", 0 if len(write.messages) == 1 else None)
        line = self._plan.line if position is None else write.messages[position].line
        number = self.messages_sent + (position or 0) + 1
        return FileError(line, _POSITION.sub(f"Message {number}", error.detail))


def _same(message: FileMessage, record: Raw | None) -> bool:
    if record is None:
        return False
    ours = json.decode(message.envelope, type=dict[str, Raw])["message"]
    theirs = json.decode(record, type=dict[str, Raw])["message"]
    return ours == theirs or bool(jsontext.decode(ours) == jsontext.decode(theirs))
