"""Gives each step its size and its final form.

Most steps need no change. Their size is the sum of their rows' stored figures, and their bodies go
into the answer without being parsed. Any other step is rewritten: parsed, repaired, edited,
converted and counted again. The memo keeps such rewrites for the session's next window.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from transom.compose import adapt, call_ids, directives, repair, shorten, tied
from transom.compose.convert import as_output
from transom.compose.drafts import Change, Draft, DraftNotice, Exchange
from transom.compose.intake import CALLERS_STAMP, facts_in
from transom.compose.media_cut import MediaCut, cleared
from transom.compose.result_refs import ResultNamer
from transom.compose.target import Target
from transom.messages import jsontext
from transom.messages.content import Body
from transom.messages.facts import (
    ESTIMATED,
    FACTS_VERSION,
    FOLLOWER,
    HAS_MEDIA,
    IMITATES_TAG,
    MIXED,
    RESULT,
    THINKING,
    UNTIDY,
)
from transom.window.chunks import Chunk
from transom.window.history import require_bodies
from transom.window.memo import ChunkMemo, Memoiser
from transom.window.rows import Entry, memory_of
from transom.window.sizes import AS_IS, CLEARED, Edit, Size
from transom.window.steps import Step

Ids: TypeAlias = frozenset[int | str]
"""Links of calls, and ids of items."""
NO_IDS: Ids = frozenset()

_CHANGES_OF_CONTENT = frozenset(("shortened", "cleared", "thinking_removed", "part_left_out"))


class Rendered(Entry, frozen=True):
    """A message of the output that was rewritten or counted again. `seq` is its step's.

    In a step with segments, `seq` is its segment's.
    """

    sources: list[Entry]
    changes: list[Change]


class Rewrite(Struct, frozen=True):
    """A step as it came out under one edit."""

    entries: list[Entry]
    edit: Edit
    messages: Sequence[Entry]
    notices: list[DraftNotice]


class Renderer:
    """Renders the steps of one window.

    Most models ignore the reasoning of earlier turns. For those, `stale_before` is the number of
    the last opener, and reasoning before it costs nothing. `escape_tags` is for a window with
    delimited context, which no message of the history may pass for. `last_seq` is the number of
    the history's last message, and `current` has those of the reminders and the trigger in force.
    `removed_thinking` gives the ranges of numbers whose messages lose their thinking.
    `new_namer` gives None unless the model has a tool that reads cleared and shortened results.
    """

    def __init__(
        self,
        target: Target,
        memoiser: Memoiser,
        *,
        removed_thinking: Sequence[tuple[int, int]] = (),
        stale_before: int | None,
        last_seq: int,
        escape_tags: bool = False,
        media: MediaCut | None = None,
        current: Collection[int] = (),
        new_namer: Callable[[], ResultNamer | None] = lambda: None,
    ) -> None:
        self.rewrites: dict[int, Rewrite] = {}
        """The latest rewrite of each step that needed one."""
        self.has_effects = self.has_segments = False
        """Whether any step so far had them. If none did, the layout need not look for them."""
        self.current = current
        self.chunks = ChunkMemo(memoiser, self._variant_of)
        self._memoiser = memoiser
        self._target = target
        self._media = media or MediaCut(target, 0)
        self._removed_thinking = removed_thinking
        self._escape_tags = escape_tags
        self._stale_before = stale_before
        self._last_seq = last_seq
        self._new_namer = new_namer
        self._usable_stamps = () if target.converts else (target.counter.stamp, CALLERS_STAMP)
        self._traits_to_rewrite = UNTIDY
        self._traits_to_rewrite |= IMITATES_TAG if escape_tags else 0
        self._traits_to_rewrite |= target.dialect.suspect_traits
        self._traits_to_rewrite |= 0 if target.takes_media else HAS_MEDIA
        self._traits_to_check = self._traits_to_rewrite | HAS_MEDIA
        self._traits_to_check |= THINKING if removed_thinking else 0
        self._limits_calls = target.dialect.limits_calls
        batches = target.output.itemises_replies or target.output.one_result_message
        self._calls_in_sequence = not (target.dialect.parallel_calls or batches)

    def price(self, step: Step, edit: Edit) -> Size:
        """The size of `step` in the output. Only this decides whether stored figures will do."""
        tokens = length = traits = 0
        as_stored = not (step.unanswered or step.flawed or step.segments)
        for entry in step.entries:
            tokens += entry.tokens
            length += entry.size
            traits |= entry.traits
            if entry.effect or entry.stamp not in self._usable_stamps:
                as_stored = False
            if entry.reasoning_tokens:
                tokens -= self.discount(entry)
        if traits & self._traits_to_check:
            if traits & HAS_MEDIA:
                self._media.priced[step.seq] = step
            if traits & self._traits_to_rewrite or self._media.edits(step):
                as_stored = False
            if traits & THINKING and self._loses_thinking(step):
                as_stored = False
        if self._limits_calls and step.calls and as_stored:
            as_stored = not self._target.dialect.suspects_calls(step.calls, step.entries[0].traits)
        if step.calls > 1 and as_stored:
            as_stored = self._takes_batch(step)
        if as_stored and edit is AS_IS:
            tokens += self._batch_tokens(step.entries) if step.calls > 1 else 0
            return Size(tokens, len(step.entries), length)
        messages = self.rewrite(step, edit, is_sound=as_stored).messages
        tokens = sum(message.tokens - self.discount(message) for message in messages)
        # Bytes that had to be read count too, so that the ceiling bounds a window's memory.
        length -= self._media.unread_bytes(step) if traits & HAS_MEDIA else 0
        read = 0 if edit.clear_results else length
        segments = (list(segment) for _, segment in groupby(messages, key=attrgetter("seq")))
        return Size(
            tokens + sum(map(self._batch_tokens, segments)),
            max(len(messages), len(all_sources(messages))),
            max(read, sum(message.size for message in messages)),
        )

    def rewrite(self, step: Step, edit: Edit, *, is_sound: bool = False) -> Rewrite:
        """`is_sound` says that the step needs no change but the edit."""
        last = self.rewrites.get(step.seq)
        if last is None or last.edit != edit:
            last = self.rewrites[step.seq] = self._remembered(step, edit, NO_IDS, is_sound=is_sound)
        return last

    def rewrite_avoiding(self, step: Step, edit: Edit, taken: Ids) -> Rewrite:
        """`taken` holds the step's item ids, and the links of its calls, that were used before."""
        return self._remembered(step, edit, taken, is_sound=False)

    def _remembered(self, step: Step, edit: Edit, taken: Ids, *, is_sound: bool) -> Rewrite:
        if self._depends_on_others(step):
            return self._rewrite(step, edit, taken)
        strip = bool(self._removed_thinking) and self._loses_thinking(step)
        key = step.seq, edit, taken, strip, self._escape_tags, is_sound
        rewrite: Rewrite | None = self._memoiser.get(key)
        if rewrite is None or rewrite.entries != step.entries:
            if is_sound and edit is CLEARED and _is_call_and_results(step):
                rewrite = self._with_results_cleared(step)
            else:
                rewrite = self._rewrite(step, edit, taken)
            self._memoiser.put(key, rewrite, step.seq, memory_of(rewrite.messages))
        return rewrite

    def _depends_on_others(self, step: Step) -> bool:
        """Whether more than its own messages, the edit and the key decide a step's rewrite."""
        if step.unanswered or step.flawed or step.moved or step.segments:
            return True
        for entry in step.entries:
            if entry.effect or (entry.traits & HAS_MEDIA and self._media.edits(step)):
                return True
        return False

    def _variant_of(self, chunk: Chunk) -> Hashable:
        """All that can make a chunk cost or read differently in another window."""
        first, end, stale_before = chunk.seq, chunk.entries[-1].seq + 1, self._stale_before
        if stale_before is None or stale_before <= first:
            stale_before = None
        elif stale_before > end:
            stale_before = end
        if not self._removed_thinking:
            return stale_before, self._escape_tags
        ranges = ((max(low, first), min(high, end)) for low, high in self._removed_thinking)
        return stale_before, self._escape_tags, *((a, b) for a, b in ranges if a <= b)

    def bytes_sent(self, step: Step, edit: Edit) -> int:
        """The bytes that a step takes in the output."""
        self.price(step, edit)
        if step.seq in self.rewrites:
            return sum(message.size for message in self.rewrite(step, edit).messages)
        require_bodies(step.entries)
        return sum(len(entry.body or b"") for entry in step.entries)

    def discount(self, entry: Entry) -> int:
        """The part of a message's tokens that is reasoning which the model no longer sees."""
        stale = self._stale_before is not None and entry.seq < self._stale_before
        return entry.reasoning_tokens if stale else 0

    def _with_results_cleared(self, step: Step) -> Rewrite:
        """What `_rewrite` gives for a sound step, but faster, since the call is not parsed."""
        call, results = step.entries[0], cleared(step.entries[1])
        require_bodies([call, results])
        draft = Draft(jsontext.decode(results.body or b""), [results])
        shorten.apply(CLEARED, draft, self._target, [], self._new_namer())
        messages = call, finish(draft, step.seq, self._target, set())
        return Rewrite(step.entries, CLEARED, messages, [])

    def _rewrite(self, step: Step, edit: Edit, taken: Ids) -> Rewrite:
        entries = step.entries
        if edit.clear_results:
            step = replace(step, entries=[cleared(entry) for entry in step.entries])
        step, marked = self._media.apply(step, edit)
        require_bodies(step.entries)
        target, thinks = self._target, any(entry.traits & THINKING for entry in step.entries)
        strip = thinks and self._loses_thinking(step)
        exchanges, notices = self._edited(step, edit, taken, strip_thinking=strip)
        if thinks and not strip and self._changes_a_follower(exchanges):
            exchanges, notices = self._edited(step, edit, taken, strip_thinking=True)
        _note_markers(exchanges, marked, notices)
        call_ids.rename(exchanges, target, taken)
        charged: set[int] = set()
        messages = [
            finish(draft, step.seq if each.place is None else each.place, target, charged)
            for each in exchanges
            for draft in as_output(each, target, notices)
        ]
        return Rewrite(entries, edit, messages, notices)

    def _edited(
        self, step: Step, edit: Edit, taken: Ids, *, strip_thinking: bool
    ) -> tuple[list[Exchange], list[DraftNotice]]:
        source, notices = self._target.source, list[DraftNotice]()
        drafts = repair.tidied(step, source, self._target.dialect, notices)
        if any(entry.effect for entry in step.entries):
            self.has_effects = True
            drafts = [
                d for d in drafts if directives.sendable(d, self.current, self._target, notices)
            ]
        if strip_thinking and drafts:
            drafts = repair.without_thinking(drafts, source, notices)
        if self._target.dialect.checks_item_ids and not self._target.converts:
            drafts = adapt.without_refused_item_ids(drafts, taken, source, notices)
        adapt.mend_parts(drafts, self._target, notices)
        if self._escape_tags:
            repair.escape_tags(drafts, source)
        exchanges = self._paired(step, drafts, notices)
        if edit is not AS_IS:
            namer = self._new_namer()
            for draft in (draft for each in exchanges for draft in each.drafts if draft.sources):
                shorten.apply(edit, draft, self._target, notices, namer)
        return exchanges, notices

    def _paired(
        self, step: Step, drafts: list[Draft], notices: list[DraftNotice]
    ) -> list[Exchange]:
        target = self._target
        is_last = step.entries[-1].seq == self._last_seq and not step.moved
        resumes = is_last and not target.converts
        if step.segments is None:
            return repair.paired(step, drafts, target.source, notices, resumes=resumes)
        self.has_segments = True
        if not target.converts:  # A conversion leaves out all that a provider runs.
            drafts = tied.mended(step.segments, drafts, target.source, notices)
        return tied.paired(step.segments, drafts, target, notices, resumes=resumes)

    def _loses_thinking(self, step: Step) -> bool:
        seqs = [entry.seq for entry in step.entries if entry.traits & THINKING]
        return any(low <= seq <= high for low, high in self._removed_thinking for seq in seqs)

    def _changes_a_follower(self, exchanges: list[Exchange]) -> bool:
        """The provider refuses reasoning once an item that it was made with has changed."""
        for draft in (draft for exchange in exchanges for draft in exchange.opening):
            traits = draft.sources[0].traits
            escaped = self._escape_tags and traits & IMITATES_TAG
            if traits & FOLLOWER and (escaped or "shortened" in draft.changes):
                return True
        return False

    def _takes_batch(self, step: Step) -> bool:
        """Whether a step of parallel calls can be sent as it is stored."""
        if self._target.output.one_result_message:
            return _has_one_answer(step)
        if self._target.dialect.unique_ids == "nowhere":
            return True
        return len({link for entry in step.entries for link in entry.links or ()}) == step.calls

    def _batch_tokens(self, entries: Sequence[Entry]) -> int:
        """What a provider charges for parallel calls, on top of their messages."""
        each = [len(entry.links or ()) for entry in entries if entry.kind != RESULT]
        if (calls := sum(each)) < 2 or (max(each) == 1 and self._calls_in_sequence):
            return 0
        answers = [entry for entry in entries if entry.kind == RESULT]
        require_bodies(answers)
        output, counter = self._target.output, self._target.counter
        messages = (output.read(jsontext.decode(entry.body or b"")) for entry in answers)
        return self._target.remembered(
            ("batch", calls, *(hash(entry.body) for entry in answers)),
            lambda: counter.batch(calls, (r for message in messages for r in message.results)),
        )


def finish(draft: Draft, seq: int, target: Target, charged: set[int]) -> Rendered:
    """Encode a draft and count it.

    A count that the caller gave still holds while the content is intact. One stored message may
    become several, so `charged` collects the messages whose given count has been used.
    """
    as_stored = draft.sources and set(draft.changes) <= {"moved"} and not draft.has_stand_in
    body = (draft.sources[0].body or b"") if as_stored else jsontext.encode(draft.body)
    facts = facts_in(draft.body, target.output.read(draft.body), target.output)
    intact = _CHANGES_OF_CONTENT.isdisjoint(draft.changes)
    given = [entry for entry in draft.sources if intact and entry.stamp == CALLERS_STAMP]
    tokens = sum(entry.tokens for entry in given if entry.seq not in charged)
    charged.update(entry.seq for entry in given)
    reasoning, exact = 0, False
    if as_stored and (stored := draft.sources[0]).stamp == target.counter.stamp:
        tokens, reasoning = stored.tokens, stored.reasoning_tokens
        exact = not stored.traits & ESTIMATED
    elif not given or draft.has_stand_in or len(given) < len(draft.sources):
        count = target.count(body)
        tokens, reasoning, exact = tokens + count.tokens, count.reasoning, count.exact and not given
    return Rendered(
        seq=seq,
        kind=facts.kind,
        traits=facts.traits | (0 if exact else ESTIMATED),
        links=facts.links,
        effect=facts.effect,
        ties=facts.ties,
        facts_version=FACTS_VERSION,
        tokens=tokens,
        reasoning_tokens=reasoning,
        stamp=target.counter.stamp,
        size=len(body),
        pinned=False,
        made_with=None,
        metadata=draft.sources[0].metadata if draft.sources else None,
        body=body,
        cleared_body=None,
        sources=draft.sources,
        changes=draft.changes,
    )


def sources_of(message: Entry) -> list[Entry]:
    """The stored messages that a message of the output was made from."""
    return message.sources if isinstance(message, Rendered) else [message]


def all_sources(messages: Sequence[Entry]) -> list[Entry]:
    """The same for several messages, in order and each once."""
    return list({entry.seq: entry for one in messages for entry in sources_of(one)}.values())


def body_of(message: Entry) -> Body:
    body: Body = jsontext.decode(message.body or b"")
    return body


def with_body(message: Entry, body: Body, change: Change) -> Rendered:
    """The message after a last change, which must not make it cost more."""
    if not isinstance(message, Rendered):
        fields = {name: getattr(message, name) for name in Entry.__struct_fields__}
        message = Rendered(**fields, sources=[message], changes=[])
    changes = list(dict.fromkeys([*message.changes, change]))
    return replace(message, body=jsontext.encode(body), changes=changes)


def _is_call_and_results(step: Step) -> bool:
    return len(step.entries) == 2 and not step.entries[1].traits & MIXED


def _has_one_answer(step: Step) -> bool:
    """Whether one message makes all the calls, under different ids, and one answers them."""
    return len(step.entries) == 2 and len(set(step.entries[0].links or ())) == step.calls


def _note_markers(exchanges: list[Exchange], marked: set[int], notices: list[DraftNotice]) -> None:
    detail = "Media were left out, as the provider limits their number or size."
    for draft in (draft for each in exchanges for draft in each.drafts) if marked else ():
        if draft.seq in marked:
            draft.mark("part_left_out")
            notices.append(DraftNotice("part_refused", detail, draft.seq))
