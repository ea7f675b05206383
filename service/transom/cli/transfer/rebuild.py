"""The writes that give a new session its history and its branches.

The API has no way to store a branch directly. So its messages are appended after the one that it
follows, and then set aside by a rewind. Three rules shape the order of the writes:

1. Branches are finished from the oldest to the newest, since that is the order in which a session
   lists and drops them. A branch is always older than one that holds its `after`.
2. A strand is sent only as far as is needed. If it has gone past the point where the next branch
   forks, its end is set aside for the time being, and is activated again afterwards.
3. The session never has more branches than it will have in the end, or it might drop some.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from msgspec import Raw, Struct, json

from transom.cli.transfer.batches import STAND_IN, batches, in_parts
from transom.cli.transfer.strands import FileMessage, Strand

_Piece: TypeAlias = tuple[Strand, int]
"""The messages of a strand that have been sent, from an index on."""


class Progress(NamedTuple):
    """What the session holds after a write."""

    history: tuple[tuple[Strand, int], ...] = ()
    """The strands that its history runs through, each with the number of messages that it gives."""
    branch_lengths: tuple[int, ...] = ()
    stand_in: bool = False
    """The history ends with a stand-in, for a message that is sent alone."""

    def envelopes(self) -> Iterator[bytes]:
        for strand, length in self.history:
            yield from (message.envelope for message in strand.messages(length))
        if self.stand_in:
            yield json.encode(STAND_IN)


class Write(NamedTuple):
    """One request of an import. `path` is under the session's own, or None to create it."""

    method: str
    path: str | None
    body: Any
    progress: Progress
    messages: tuple[FileMessage, ...] = ()
    """The messages that it stores."""
    branch: int | None = None
    """The place in the session's list of the branch whose id stands for `{}` in `path`."""
    subject: str = "The conversation"
    """What an error calls the part of the file that it sends."""


class Rebuild:
    """Works out the writes, keeping track of what the session will hold after each."""

    def __init__(self, history: Strand, branches: Sequence[Strand]) -> None:
        """`branches` are in order from the newest."""
        self._history = history
        self._branches = branches
        self._sent = dict.fromkeys((history, *branches), 0)
        self._current = [history]
        """The strands that the session's history runs through."""
        self._aside: list[_Piece] = []
        """The session's branches, as it lists them."""
        self._late_ids = _ids_used_again(history, branches)

    def writes(self) -> Iterator[Write]:
        for branch in reversed(self._branches):
            yield from self._finish(branch)
            yield from self._leave()
        yield from self._finish(self._history)

    def progress(self) -> Progress:
        history = [(parent, child.fork) for parent, child in pairwise(self._current)]
        history.append((self._current[-1], self._sent[self._current[-1]]))
        lengths = (self._sent[strand] - start for strand, start in self._aside)
        return Progress(tuple(history), tuple(lengths))

    def _finish(self, strand: Strand) -> Iterator[Write]:
        lineage = strand.lineage()
        while self._current != lineage[: len(self._current)]:
            yield from self._leave()
        for child in lineage[len(self._current) :]:
            yield from self._send_up_to(child.fork)
            yield from self._enter(child)
        yield from self._send_up_to(strand.length)
        for index in sorted(self._late_ids[strand]):
            body = _without(strand.read(index), "pinned", "metadata", "created_at").envelope
            yield Write("PUT", f"/messages/{index - strand.length}", Raw(body), self.progress())

    def _enter(self, child: Strand) -> Iterator[Write]:
        parent = self._current[-1]
        self._current.append(child)
        return self._swap(leaving=(parent, child.fork), arriving=(child, 0))

    def _leave(self) -> Iterator[Write]:
        child = self._current.pop()
        return self._swap(leaving=(child, 0), arriving=(self._current[-1], child.fork))

    def _swap(self, leaving: _Piece, arriving: _Piece) -> Iterator[Write]:
        """Set the end of the history aside, and bring another piece back. Either may be empty."""
        if (length := self._sent[leaving[0]] - leaving[1]) > 0:
            self._aside.append(leaving)
        if arriving in self._aside:
            del self._aside[(place := self._aside.index(arriving))]
            yield Write("POST", "/branches/{}/activate", None, self.progress(), branch=place)
        elif length > 0:
            rewind = {"rewind_from": -length, "keep_branch": True}
            yield Write("POST", "/messages", rewind, self.progress())

    def _send_up_to(self, stop: int) -> Iterator[Write]:
        strand = self._current[-1]
        for batch in batches(self._to_send(strand, stop)):
            before = self.progress()
            self._sent[strand] += len(batch.messages)
            if batch.alone:
                yield from self._send_alone(batch.messages[0], before)
            else:
                body = [Raw(message.envelope) for message in batch.messages]
                yield Write("POST", "/messages", body, self.progress(), batch.messages)

    def _to_send(self, strand: Strand, stop: int) -> Iterator[FileMessage]:
        for index in range(self._sent[strand], stop):
            message = strand.read(index)
            yield _without(message, "external_id") if index in self._late_ids[strand] else message

    def _send_alone(self, message: FileMessage, before: Progress) -> Iterator[Write]:
        stand_in, body, patch = in_parts(message)
        if stand_in:
            yield Write("POST", "/messages", stand_in, before._replace(stand_in=True))
        method, path = ("PUT", "/messages/-1") if stand_in else ("POST", "/messages")
        yield Write(method, path, body, self.progress(), (message,))
        if patch:
            yield Write("PATCH", "/messages/-1", patch, self.progress())


class _Named(Struct):
    external_id: Any = None


def _ids_used_again(history: Strand, branches: Sequence[Strand]) -> dict[Strand, set[int]]:
    """The indexes of the messages whose external id is also in a branch that follows them.

    The two are in the history together while the branch is made, which a server would refuse. So
    such a message gets its id only when its strand is finished.
    """
    found: dict[Strand, set[int]] = {strand: set() for strand in (history, *branches)}
    indexes = {strand: _indexes_by_id(strand) for strand in found} if branches else {}
    for branch in branches:
        for parent, child in pairwise(branch.lineage()):
            shared = indexes[branch].keys() & indexes[parent].keys()
            found[parent].update(i for name in shared if (i := indexes[parent][name]) < child.fork)
    return found


def _indexes_by_id(strand: Strand) -> dict[str, int]:
    names = (json.decode(m.envelope, type=_Named).external_id for m in strand.messages())
    return {name: index for index, name in enumerate(names) if isinstance(name, str)}


def _without(message: FileMessage, *names: str) -> FileMessage:
    fields = json.decode(message.envelope, type=dict[str, Raw])
    return message._replace(envelope=json.encode({k: fields[k] for k in fields if k not in names}))
