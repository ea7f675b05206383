"""Sends the writes of an `ImportPlan`, or those that an interrupted import did not get to."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, Literal, TypeAlias, TypeVar

from msgspec import Raw, Struct, json

from transom.cli.remote import path_of, raw_items
from transom.cli.terminal import warn
from transom.cli.transfer.faults import FileError
from transom.cli.transfer.plan import ImportPlan
from transom.cli.transfer.rebuild import Progress, Write
from transom.client import Client
from transom.client.answers import Tagged
from transom.client.wire import owner_path
from transom.errors import (
    DuplicateExternalIdError,
    GraphNotFoundError,
    InvalidJSONError,
    InvalidRequestError,
    OwnerMismatchError,
    SessionExistsError,
    TooLargeError,
    TransomError,
    VersionConflictError,
)
from transom.messages import jsontext

T = TypeVar("T")
Result: TypeAlias = Literal["imported", "unchanged", "differing"]

_POSITION = re.compile(r"^The message at position \d+")
_REFUSALS = InvalidRequestError, InvalidJSONError, TooLargeError, DuplicateExternalIdError


class _Branch(Struct):
    id: str
    message_count: int


class _Sections(Struct):
    data: dict[str, Raw]


class Upload:
    """Imports one conversation as the session `session_id`."""

    def __init__(self, client: Client, plan: ImportPlan, session_id: str) -> None:
        self.messages_sent = 0
        self.difference = "has other messages"
        """Why the session was left alone, if it was."""
        self._client = client
        self._plan = plan
        self._id = session_id
        self._etag: str | None = None
        """The ETag of this import's last write. If anyone else writes, the import stops."""
        self._progress = Progress()

    def run(self) -> Result:
        try:
            result = self._send(self._plan.writes(self._id))
        except SessionExistsError:
            result = self._resume()
        except OwnerMismatchError:
            result, self.difference = "differing", "is not this owner's"
        if result != "differing" and self._plan.owner and self._plan.owner_sections:
            self._add_owner_sections(self._plan.owner)
        return result

    def _add_owner_sections(self, owner: str) -> None:
        """Store those that the owner lacks. One that is there may be newer than the file's."""
        there = self._client.request("GET", owner_path(owner, "/context"), answer=_Sections).data
        for name, section in self._plan.owner_sections.items():
            if name not in there:
                try:
                    self._with_graph(partial(self._client.set_owner_section, owner, name), section)
                except _REFUSALS as error:
                    self._delete_partial_session()
                    detail = error.detail.replace("The body", f"The owner's section {name!r:.80}")
                    raise FileError(self._plan.line, detail) from None

    def _resume(self) -> Result:
        """Finish an existing session, if it holds exactly what this plan's first writes sent."""
        session = self._client.get_session(self._id)
        writes = self._plan.writes(self._id)
        [last] = deque(islice(writes, session.version), maxlen=1)
        if (following := next(writes, None)) and self._is_at(last.progress, session.message_count):
            self._etag, self._progress = session.etag, last.progress
            return self._send(chain([following], writes))
        return "differing" if self._matched(self._plan.envelopes()) is None else "unchanged"

    def _is_at(self, progress: Progress, message_count: int) -> bool:
        lengths = tuple(branch.message_count for branch in self._branches())
        return (
            lengths == progress.branch_lengths
            and self._matched(progress.envelopes()) == message_count
        )

    def _matched(self, envelopes: Iterable[bytes]) -> int | None:
        """How many `envelopes` there are, or None if the session does not begin with them all."""
        stored, matched = raw_items(self._client, path_of(self._id, "/messages")), 0
        for envelope in envelopes:
            if not _same(envelope, next(stored, None)):
                return None
            matched += 1
        return matched

    def _branches(self) -> list[_Branch]:
        listed = raw_items(self._client, path_of(self._id, "/branches"))
        return [json.decode(raw, type=_Branch) for raw in listed]

    def _send(self, writes: Iterable[Write]) -> Result:
        try:
            for write in writes:
                self._write_or_undo(write)
            if self._progress.branch_lengths:
                self._kept_branches()
        except VersionConflictError:
            return "differing"
        return "imported"

    def _write_or_undo(self, write: Write) -> None:
        try:
            self._write(write)
        except _REFUSALS as error:
            self._delete_partial_session()
            raise self._file_error(write, error) from None

    def _write(self, write: Write) -> None:
        request = write.method, self._path(write)
        send = partial(self._client.request, *request, answer=Tagged, if_match=self._etag)
        answer = self._with_graph(send, write.body)
        self._etag, self._progress = answer.etag, write.progress
        self.messages_sent += len(write.messages)

    def _path(self, write: Write) -> str:
        if write.path is None:
            return "/v1/sessions"
        if write.branch is None:
            return path_of(self._id, write.path)
        return path_of(self._id, write.path.format(self._kept_branches()[write.branch].id))

    def _kept_branches(self) -> list[_Branch]:
        """The session's branches. A server with a lower limit drops the oldest without a word."""
        if len(branches := self._branches()) < len(self._progress.branch_lengths):
            self._client.delete_session(self._id, if_match=self._etag)
            raise FileError(
                self._plan.line,
                "This session has more branches than the server keeps. Raise TRANSOM_MAX_BRANCHES.",
            )
        return branches

    def _with_graph(self, send: Callable[[Any], T], body: Any) -> T:
        """Send a body. If it is a section whose graph is missing, make that graph and send again.

        An export does not include graphs.
        """
        try:
            return send(body)
        except GraphNotFoundError:
            self._client.upsert_graph(name := body["graph"])
            warn(f"A section names the graph {name!r}, which was missing. It has been made, empty.")
            return send(body)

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
        if position is None or not write.messages:
            return FileError(self._plan.line, error.detail.replace("The body", write.subject))
        message = write.messages[position]
        return FileError(message.line, _POSITION.sub(message.name, error.detail))


def _same(envelope: bytes, record: Raw | None) -> bool:
    if record is None:
        return False
    ours = json.decode(envelope, type=dict[str, Raw])["message"]
    theirs = json.decode(record, type=dict[str, Raw])["message"]
    return ours == theirs or bool(jsontext.decode(ours) == jsontext.decode(theirs))
