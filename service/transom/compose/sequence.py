"""Renders the steps of a plan one after another. A chunk's messages come from the memo.

A step depends on those before it in one way only: it may not use an id that they have used.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct, field

from transom.compose import adapt, call_ids
from transom.compose.drafts import DraftNotice
from transom.compose.render import NO_IDS, Ids, Renderer, Rewrite, all_sources
from transom.compose.result import IdOf
from transom.compose.target import Target
from transom.messages.facts import RESULT
from transom.window.chunks import Chunk
from transom.window.history import require_bodies
from transom.window.rows import Entry, memory_of
from transom.window.sizes import AS_IS, Edit
from transom.window.steps import Step

# Roughly what the memo's lists and sets take for each message.
_BYTES_PER_MESSAGE = 64


class Rendering(Struct):
    """Some steps as they are sent. `sources` are the stored messages that `messages` draw on."""

    messages: list[Entry] = field(default_factory=list)
    sources: list[Entry] = field(default_factory=list)
    source_ids: list[str] = field(default_factory=list)
    source_tokens: int = 0
    source_traits: int = 0
    """Each trait that any of the sources has."""
    notices: list[DraftNotice] = field(default_factory=list)
    rewritten_bytes: int = 0
    """Roughly the memory that the messages of rewritten steps take."""

    def add_sources(self, sources: Sequence[Entry], id_of: IdOf) -> None:
        self.sources += sources
        for entry in sources:
            self.source_tokens += entry.tokens
            self.source_traits |= entry.traits
            if id_of is not None:
                self.source_ids.append(id_of(entry.seq))

    def extend(self, other: "Rendering") -> None:
        self.messages += other.messages
        self.sources += other.sources
        self.source_ids += other.source_ids
        self.source_tokens += other.source_tokens
        self.source_traits |= other.source_traits
        self.notices += other.notices
        self.rewritten_bytes += other.rewritten_bytes


class Sequencer:
    """Renders a plan's parts in order, and keeps track of the ids that they have used."""

    def __init__(
        self, renderer: Renderer, target: Target, edits: Mapping[int, Edit], id_of: IdOf
    ) -> None:
        self._renderer, self._target, self._edits, self._id_of = renderer, target, edits, id_of
        self._unique_calls = call_ids.must_be_unique(target)
        has_items = target.output.itemises_replies and not target.converts
        self._unique_items = has_items and target.dialect.checks_item_ids

    def render(self, parts: Sequence[Step], taken: Ids = NO_IDS) -> Rendering:
        """The steps among `parts` must have been priced. `taken` was used before them."""
        rewrites, done, used = self._renderer.rewrites, Rendering(), set(taken)
        as_stored = (p for p in parts if not isinstance(p, Chunk) and p.seq not in rewrites)
        require_bodies([entry for step in as_stored for entry in step.entries])
        for part in parts:
            if self._unique_items or (self._unique_calls and part.calls):
                ids, repeated = self._ids(part)
                taken = ids & used | repeated
                used |= ids
            else:
                taken = NO_IDS
            if isinstance(part, Chunk):
                done.extend(self._chunk(part, taken))
            elif part.seq in rewrites or part.unsendable or taken:
                rewrite = self._rewrite(part, taken)
                done.messages += rewrite.messages
                done.notices += rewrite.notices
                done.rewritten_bytes += memory_of(rewrite.messages)
                done.add_sources(all_sources(rewrite.messages), self._id_of)
            else:
                done.messages += part.entries
                done.add_sources(part.entries, self._id_of)
        return done

    def _rewrite(self, step: Step, taken: Ids) -> Rewrite:
        edit = self._edits.get(step.seq, AS_IS)
        if taken:
            return self._renderer.rewrite_avoiding(step, edit, taken)
        return self._renderer.rewrite(step, edit)

    def _chunk(self, chunk: Chunk, taken: Ids) -> Rendering:
        """All the tool steps of a chunk in a plan have the same edit."""
        edit = self._edits.get(chunk.tool_seqs[0], AS_IS) if chunk.calls else AS_IS
        memo, key = self._renderer.chunks, ("rendering", edit, taken)
        done: Rendering | None = memo.get(chunk, key)
        if done is None:
            for part in chunk.parts:
                if not isinstance(part, Chunk):
                    self._renderer.price(part, self._edits.get(part.seq, AS_IS))
            done = self.render(chunk.parts, taken)
            size = _BYTES_PER_MESSAGE * len(chunk.entries)
            memo.put(chunk, key, done, size, borrowed_size=done.rewritten_bytes)
        return done

    def _ids(self, part: Step) -> tuple[Ids, Ids]:
        """The ids that must not be used again after it, and those that a step itself repeats."""
        if isinstance(part, Chunk):
            work, size = partial(self._ids_in, part), _BYTES_PER_MESSAGE * len(part.entries)
            return self._renderer.chunks.remembered(part, "ids", work, size), NO_IDS
        callers = (entry for entry in part.entries if entry.kind != RESULT)
        links = [link for entry in callers for link in entry.links or () if self._unique_calls]
        if not self._unique_items:
            return frozenset(links), NO_IDS
        items = Counter(adapt.item_ids(part, self._target.output))
        return frozenset([*links, *items]), frozenset(id for id in items if items[id] > 1)

    def _ids_in(self, chunk: Chunk) -> Ids:
        return NO_IDS.union(*(self._ids(part)[0] for part in chunk.parts))
