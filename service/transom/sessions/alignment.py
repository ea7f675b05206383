"""Lines up a caller's messages with a session's, and finds the first difference. It does no I/O.

The rules:

1. Equal messages stay. `messages.comparison` says what is equal.
2. A stored item of reasoning that the caller left out stays for as long as the reply after it does.
3. With `others_stay`, a stored message that has no external id is passed over. It can still match a
   message of the caller's that has none either, or a retry would store that one twice.
4. Any other stored message is a difference, and so is one that comes after the caller's last.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from transom.compose import intake
from transom.compose.intake import Envelope
from transom.messages import jsontext
from transom.messages.comparison import Fingerprint, fingerprint, mark_like
from transom.messages.content import SYSTEM_ROLES
from transom.messages.facts import REASONING
from transom.messages.formats.base import Format, MalformedError
from transom.store.evicted import EvictedRow
from transom.store.messages import MessageRow
from transom.store.timeline import TimelineRow
from transom.tokens.counter import Counter
from transom.window.rows import Entry

T = TypeVar("T")


class Fidelity(Struct, frozen=True):
    """Ways to follow the caller's copy more closely than a sync does by default."""

    as_sent: bool = False
    """The window shows the caller's own JSON for each message, and not only its cache marks."""
    drops_prompt: bool = False
    """If the caller sends no system text, the stored one is removed."""


class Difference(Struct, kw_only=True):
    """What a sync must change. A position is the index of one of the caller's messages."""

    cut: int | None = None
    """The stored messages from this number on must go."""
    first_new: int = 0
    """The messages from this position on must be appended."""
    relabelled: list[tuple[int, MessageRow, MessageRow]] = []
    """Equal messages with another external id, original or metadata: the position, old and new."""
    replaced: list[tuple[int, MessageRow]] = []
    """Stored messages that give way to the one at a position, and keep their ids."""
    removed: list[MessageRow] = []
    """Leading system messages that the caller no longer sends."""
    prepended: Sequence[int] = ()
    """The positions of new system messages, which go in front of the history."""
    substitutes: dict[int, Entry] = {}
    """What the window shows in place of some equal messages, by number. These are not stored.

    Each has the caller's cache marks, or with `Fidelity.as_sent`, the caller's whole JSON.
    """

    @property
    def only_appends(self) -> bool:
        edits = self.relabelled or self.replaced or self.removed or self.prepended
        return self.cut is None and not edits


class Alignment:
    """Give it the stored messages in order until it `is_done`, and then call `finish`."""

    def __init__(
        self,
        messages: Sequence[bytes | Raw],
        format: Format,
        counter: Counter,
        fidelity: Fidelity,
        *,
        others_stay: bool,
    ) -> None:
        self.position = 0
        """The next of the caller's messages to be compared."""
        self._messages, self._format, self._others_stay = messages, format, others_stay
        self._counter, self._fidelity = counter, fidelity
        self._difference = Difference()
        self._skipped_reasoning: TimelineRow | None = None
        """The first of the items of reasoning that have just been passed over."""
        self.envelopes = [self._read(n, intake.open_envelope)[0] for n in range(len(messages))]
        self.prompt_length = self._count_leading_system_messages()

    @property
    def is_done(self) -> bool:
        return self._difference.cut is not None

    def compare_prompt(self, known: Sequence[TimelineRow], *, ends_history: bool) -> None:
        """Compare the leading system messages. With `ends_history`, no others are stored."""
        self.position = self.prompt_length
        if not (self.prompt_length or self._fidelity.drops_prompt):
            return
        stored = [row for row in known if isinstance(row, MessageRow)]
        evicted = [row for row in known if isinstance(row, EvictedRow)]
        positions = range(self.prompt_length)
        sent = [n for n in positions if not any(self._match(row, n) for row in evicted)]
        extra = max(0, len(sent) - len(stored))
        if extra and ends_history and not evicted:  # The extra ones can simply be appended.
            self.position, sent = len(stored), sent[: len(stored)]
        else:  # No number is free between two messages, so any extra ones must go in front.
            self._difference.prepended, sent = sent[:extra], sent[extra:]
        self._difference.removed = stored[len(sent) :]
        for position, row in zip(sent, stored, strict=False):
            if not self._match(row, position):
                self._difference.replaced.append((position, row))

    def compare(self, page: Sequence[TimelineRow]) -> None:
        for known in page:
            if not self.is_done:
                self._compare_one(known)

    def finish(self) -> Difference:
        # Reasoning that was skipped at the very end has no reply to stay with, so it goes.
        reasoning = self._skipped_reasoning
        if reasoning and not (self.is_done or self._by_other_writer(reasoning)):
            self._difference.cut = reasoning.seq
        self._difference.first_new = self.position
        return self._difference

    def _compare_one(self, known: TimelineRow) -> None:
        if self._may_match(known) and self._match(known, self.position):
            self.position += 1
            self._skipped_reasoning = None
        elif known.kind == REASONING:
            self._skipped_reasoning = self._skipped_reasoning or known
        elif self._by_other_writer(known):
            self._skipped_reasoning = None
        else:
            self._difference.cut = (self._skipped_reasoning or known).seq

    def _by_other_writer(self, known: TimelineRow) -> bool:
        return self._others_stay and known.external_id is None

    def _may_match(self, known: TimelineRow) -> bool:
        if self.position == len(self.envelopes):
            return False
        is_unnamed = self.envelopes[self.position].external_id is None
        return is_unnamed or not self._by_other_writer(known)

    def _match(self, known: TimelineRow, position: int) -> bool:
        """Whether the two are equal. If so, this records what the stored one must take over."""
        envelope = self.envelopes[position]
        if isinstance(known, EvictedRow):
            return known.fingerprint == self._fingerprint(position).content
        if known.body == bytes(envelope.message):  # The usual case, which needs no parsing.
            self._relabel(known, position)
            return True
        stored, sent = fingerprint(known.body or b"", self._format), self._fingerprint(position)
        if stored.content != sent.content:
            return False
        if stored.whole != sent.whole and sent.has_reasoning:
            if stored.has_reasoning:
                return False
            # Only the caller's copy has the reasoning. The model may need it, so it is stored.
            self._difference.replaced.append((position, known))
            return True
        row = self._relabel(known, position)
        if self._fidelity.as_sent:
            self._substitute(row, bytes(envelope.message))
        elif stored.has_cache_marks or sent.has_cache_marks:
            is_whole = stored.whole == sent.whole
            self._substitute(row, self._with_marks_of(row, envelope, sent, is_whole=is_whole))
        return True

    def _substitute(self, row: MessageRow, text: bytes) -> None:
        shown = intake.with_json(row, text, self._format, self._counter)
        self._difference.substitutes[row.seq] = shown

    def _relabel(self, row: MessageRow, position: int) -> MessageRow:
        if not (envelope := self.envelopes[position]).has_labels:
            return row
        if (new := intake.with_labels(row, envelope)) != row:
            self._difference.relabelled.append((position, row, new))
        return new

    def _with_marks_of(
        self, row: MessageRow, envelope: Envelope, sent: Fingerprint, *, is_whole: bool
    ) -> bytes:
        """The JSON of the stored message, with cache marks as the caller has them.

        The caller's own JSON serves only if it `is_whole`, which means that it lacks no reasoning.
        """
        if is_whole and sent.has_cache_marks:
            return bytes(envelope.message)
        body = jsontext.decode(row.body or b"")
        mark_like(body, jsontext.decode(bytes(envelope.message)), self._format)
        return jsontext.encode(body)

    def _fingerprint(self, position: int) -> Fingerprint:
        message = self.envelopes[position].message
        return self._read(position, lambda _: fingerprint(message, self._format))

    def _count_leading_system_messages(self) -> int:
        for position in range(len(self._messages)):
            message = self._read(position, lambda m: self._format.read(intake.open_envelope(m)[1]))
            if message.role not in SYSTEM_ROLES:
                return position
        return len(self._messages)

    def _read(self, position: int, reader: Callable[[bytes | Raw], T]) -> T:
        try:
            return reader(self._messages[position])
        except (MalformedError, msgspec.DecodeError) as error:
            raise intake.refusal(error, position, self._format) from None
