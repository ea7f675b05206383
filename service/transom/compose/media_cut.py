"""Keeps a window within its provider's caps on media and bytes, by leaving out the oldest media.

A window is first planned with all its media. If that plan passes a cap, `tighten` moves the cut
before which media become markers, and the window is planned again, since markers cost less. The
cut only moves forwards, so this ends. It follows from the plan alone, so it suits any strategy,
and reads nothing that the plan leaves out.

The media of the newest step that has any come first, then those of the pins, then the others from
the newest back.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import astuple, replace

from transom.compose import media
from transom.compose.media import KINDS, Measure, MediumKey
from transom.compose.shorten import CLEARED
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.content import Body, Media
from transom.messages.facts import HAS_MEDIA, RESULT, UNTIDY
from transom.messages.media_limits import NO_LIMITS
from transom.window.history import require_bodies
from transom.window.planner import Plan
from transom.window.rows import Entry
from transom.window.sizes import AS_IS, UNBOUNDED, Edit
from transom.window.steps import Step

# Room for what is added after the plan, such as commas, cache marks and the request's other fields.
_BYTES_BESIDE_A_STEP = 16
_BYTES_BESIDE_A_WINDOW = 4096


class _Load(Struct, frozen=True, gc=False):
    """How much of each cap some media take. `large` images may not be among many."""

    images: int = 0
    large: int = 0
    documents: int = 0
    bytes: int = 0

    def __add__(self, other: "_Load") -> "_Load":
        return _Load(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class _Medium(Struct, frozen=True):
    step: Step
    seq: int
    """Its message's number."""
    place: MediumKey
    kind: str
    load: _Load


class MediaCut:
    """Which media one window leaves out. `beside` is the bytes of the request outside the plan."""

    def __init__(self, target: Target, beside: int) -> None:
        self.max_bytes = UNBOUNDED
        """What the plan may take. It is lowered only if leaving out old media is not enough."""
        self.priced: dict[int, Step] = {}
        """The steps with media that a plan has considered."""
        self._target = target
        self._limits = target.dialect.media
        self._room = self._limits.request_bytes - beside - _BYTES_BESIDE_A_WINDOW
        self._before: dict[str, int] = {}
        """For each kind of medium, the number of the oldest step that keeps it."""
        self._pinned: Set[int] = frozenset()
        self._singly: dict[int, set[MediumKey]] = {}
        """By message, the media that the pins and the newest step have to give up."""

    def edits(self, step: Step) -> bool:
        """Whether `step` may lose media."""
        return bool(self._gone(step)) or any(entry.seq in self._singly for entry in step.entries)

    def unread_bytes(self, step: Step) -> int:
        """The size of the step's messages that need not be read, as they lose all their media."""
        gone = self._gone(step)
        return sum(entry.size for entry in step.entries if gone and _is_stored_without(entry, gone))

    def apply(self, step: Step, edit: Edit) -> tuple[Step, set[int]]:
        """The step with its markers, and the numbers of the messages that got any."""
        if not self.edits(step):
            return step, set()
        entries = [self._with_markers(entry, step, edit) for entry in step.entries]
        pairs = zip(entries, step.entries, strict=True)
        return replace(step, entries=entries), {new.seq for new, old in pairs if new is not old}

    def tighten(
        self, plan: Plan, size_of: Callable[[Step, Edit], int], written: int, reserved: int
    ) -> bool:
        """Leave out more if `plan` passes a cap, and say whether it must be made again.

        `size_of` gives a step's bytes in the output. `written` counts the unpinned messages,
        and `reserved` is the bytes of the supplements.
        """
        room = self._room - reserved - _BYTES_BESIDE_A_STEP * len(plan.steps)
        if self._limits is NO_LIMITS or (not self.priced and plan.bytes <= room):
            return False
        if "newest_dropped" in plan.warnings and self.tighten_essentials():
            return True
        self._pinned = plan.pinned
        steps = [step for step in reversed(plan.steps) if not step.unsendable]
        measured = steps if plan.bytes > room else []
        sizes = {step.seq: size_of(step, plan.edits.get(step.seq, AS_IS)) for step in measured}
        too_large = sum(sizes.values()) > room
        spared, others = self._by_priority(steps, plan.edits)

        def text(steps: list[Step]) -> int:
            """The bytes of all but media. A plan that is not too large passes no cap on bytes."""
            each = (sizes[step.seq] - self._media_bytes(step, plan.edits) for step in steps)
            return sum(max(0, size) for size in each) if too_large else -UNBOUNDED

        if (load := self._fit_singly(spared, plan.edits, _Load(bytes=text(spared)), room)) is None:
            return True
        load += _Load(bytes=text(others))
        if self._move_cut(others, plan.edits, load, room, _positions(plan.steps, written)):
            return True
        if too_large and room < self.max_bytes:
            self.max_bytes = room
            return True
        return False

    def tighten_essentials(self) -> bool:
        """The same where there is no plan, as the pins and the newest step alone were too large."""
        steps = [self.priced[seq] for seq in sorted(self.priced, reverse=True)]
        limited = self._limits is not NO_LIMITS
        return limited and self._fit_singly(steps, {}, _Load(), self._room) is None

    def _by_priority(
        self, newest_first: list[Step], edits: Mapping[int, Edit]
    ) -> tuple[list[Step], list[Step]]:
        """The steps whose media come first, and the others."""
        newest = next((step for step in newest_first if any(self._staying(step, edits))), None)
        spared = [step for step in newest_first if step is newest or step.seq in self._pinned]
        others = [s for s in newest_first if s is not newest and s.seq not in self._pinned]
        return spared, others

    def _fit_singly(
        self, steps: list[Step], edits: Mapping[int, Edit], load: _Load, room: int
    ) -> _Load | None:
        """Add these steps' media to `load`. None if some did not fit, and are now left out."""
        fits = True
        for medium in [medium for step in steps for medium in self._staying(step, edits)]:
            if self._kinds_over(load + medium.load, room):
                self._singly.setdefault(medium.seq, set()).add(medium.place)
                fits = False
            else:
                load += medium.load
        return load if fits else None

    def _move_cut(
        self,
        newest_first: list[Step],
        edits: Mapping[int, Edit],
        base: _Load,
        room: int,
        positions: dict[int, int],
    ) -> bool:
        """If these steps' media pass a cap, move the cut so that from half to all of it is used."""
        load, walked = _Load(), list[tuple[_Medium, _Load]]()
        for medium in (one for step in newest_first for one in self._staying(step, edits)):
            load += medium.load
            walked.append((medium, load))
            if kinds := self._kinds_over(base + load, room):
                over_half = (
                    one.step.seq
                    for one, so_far in walked
                    if one.kind in kinds and kinds & self._kinds_over(base + so_far + so_far, room)
                )
                seqs = list(dict.fromkeys([*over_half, medium.step.seq]))
                self._before |= dict.fromkeys(kinds, _roundest(seqs, positions) + 1)
                return True
        return False

    def _kinds_over(self, load: _Load, room: int) -> frozenset[str]:
        """The kinds of medium that must give way for `load` to be within the caps."""
        limits = self._limits
        if load.bytes > room or load.images + load.documents > limits.images_and_documents:
            return KINDS
        max_images = limits.images_for(self._target.counter.model.input_limit)
        if load.images > (min(max_images, limits.many_images) if load.large else max_images):
            return frozenset(("image",))
        return frozenset(("file",) if load.documents > limits.documents else ())

    def _gone(self, step: Step) -> set[str]:
        """The kinds of medium that a step loses entirely."""
        before = {} if step.seq in self._pinned else self._before
        return {kind for kind, seq in before.items() if step.seq < seq}

    def _staying(self, step: Step, edits: Mapping[int, Edit]) -> Iterator[_Medium]:
        """The media that the step would send, newest first."""
        if step.seq not in self.priced:
            return
        gone, edit = self._gone(step), edits.get(step.seq, AS_IS)
        for entry in reversed(step.entries):
            entry = cleared(entry) if edit.clear_results else entry
            if entry.traits & HAS_MEDIA and not _is_stored_without(entry, gone):
                for place, measure in reversed(self._measures(entry)):
                    lost = measure.kind in gone or place in self._singly.get(entry.seq, ())
                    if not (lost or (edit.clear_results and place[0])) and self._takes(measure):
                        yield _Medium(step, entry.seq, place, measure.kind, self._load(measure))

    def _media_bytes(self, step: Step, edits: Mapping[int, Edit]) -> int:
        return sum(medium.load.bytes for medium in self._staying(step, edits))

    def _takes(self, measure: Measure) -> bool:
        """Whether the model takes this medium at all. If not, `adapt` leaves it out."""
        return self._target.reads(measure.is_document) and not measure.exceeds(self._limits)

    def _load(self, measure: Measure) -> _Load:
        is_large = max(measure.width, measure.height) > self._limits.side_among_many
        return _Load(measure.kind == "image", is_large, measure.is_document, measure.length)

    def _measures(self, entry: Entry) -> list[tuple[MediumKey, Measure]]:
        require_bodies([entry])
        return self._target.remembered(
            ("media", self._target.source.name, hash(entry.body), len(entry.body or b"")),
            lambda: [(place, Measure.of(one)) for place, one in self._parsed(entry)[1].items()],
        )

    def _parsed(self, entry: Entry) -> tuple[Body, dict[MediumKey, Media]]:
        body, source = jsontext.decode(entry.body or b""), self._target.source
        return body, media.replaceable(body, source.read(body), source)

    def _with_markers(self, entry: Entry, step: Step, edit: Edit) -> Entry:
        gone, singly = self._gone(step), self._singly.get(entry.seq, ())
        if _is_stored_without(entry, gone):
            return _with_body(entry, entry.cleared_body)
        going = [
            place
            for place, measure in (self._measures(entry) if entry.traits & HAS_MEDIA else ())
            if (measure.kind in gone or place in singly) and not (edit.clear_results and place[0])
        ]
        if not going:
            return entry
        body, placed = self._parsed(entry)
        for place in going:
            media.leave_out(placed[place], self._target.source)
        return _with_body(entry, jsontext.encode(body))


def _with_body(entry: Entry, body: bytes | None) -> Entry:
    """It is tidied again, since a provider may take beside a medium what it refuses beside text."""
    return replace(entry, body=body, traits=entry.traits | UNTIDY)


def cleared(entry: Entry) -> Entry:
    """A long result has a short form too, so that a window that clears it need not read it."""
    if entry.cleared_body and entry.kind == RESULT:
        return replace(entry, body=entry.cleared_body, cleared_body=None)
    return entry


def _is_stored_without(entry: Entry, kinds: Set[str]) -> bool:
    """Whether the message's short form is the message with markers for just these kinds."""
    short = entry.cleared_body
    if not (kinds and short and entry.traits & HAS_MEDIA) or CLEARED.encode() in short:
        return False
    return not any(media.marker(kind).encode() in short for kind in KINDS - kinds)


def _positions(steps: Sequence[Step], written: int) -> dict[int, int]:
    """By step, how many unpinned messages were written before it, which no append changes."""
    counts = (sum(not entry.pinned for entry in step.entries) for step in reversed(steps))
    pairs = zip(reversed(steps), accumulate(counts), strict=True)
    return {step.seq: written - since for step, since in pairs}


def _roundest(newest_first: list[int], positions: dict[int, int]) -> int:
    """Of these steps, the last one before the multiple of the highest power of two among them.

    As the history grows, the steps to choose from slide forwards. That multiple stays the highest
    for many turns, so the cut stays where it is, and the provider's cache holds.
    """
    newest, oldest = positions[newest_first[0]], positions[newest_first[-1]]
    shift = max(0, (newest ^ oldest).bit_length() - 1)
    multiple = newest >> shift << shift
    return next((seq for seq in newest_first if positions[seq] < multiple), newest_first[-1])
