"""Runs of ordinary steps that a window can price and render as one.

A long window repeats nearly all of the last one. So older steps are gathered into chunks, and those
into larger chunks, whose sizes and messages the `memo` remembers. Code that walks a history takes a
chunk whole where it can, and opens it where a limit or a cut falls inside. The result is the same
as if it had looked at every step.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, Self

from transom.messages.facts import HAS_MEDIA, SYSTEM, USER
from transom.window.steps import Step

PARTS: Final = 8
"""How many steps, or smaller chunks, make a chunk."""


class Chunk(Step, kw_only=True):
    """It has the `seq`, `kind`, `opener` and `index` of its first step. Its lists are in order."""

    parts: list[Step]
    level: int
    steps: list[Step]
    tool_seqs: list[int]
    """The numbers of its tool steps."""
    lead: Step
    """The step that decides whether the chunk brings an opener from before it."""

    @classmethod
    def of(cls, parts: list[Step], level: int) -> Self:
        first = (steps := expanded(parts))[0]
        tool_steps = [step for step in steps if step.calls]
        is_in_first_turn = tool_steps and tool_steps[0].opener is first.opener
        return cls(
            first.seq,
            first.kind,
            [entry for step in steps for entry in step.entries],
            first.opener,
            first.index,
            calls=sum(step.calls for step in tool_steps),
            parts=parts,
            level=level,
            steps=steps,
            tool_seqs=[step.seq for step in tool_steps],
            lead=tool_steps[0] if is_in_first_turn else first,
        )

    @property
    def last_opener(self) -> Step | None:
        """The only opener in it that a later step could bring, if it has one."""
        last = self.steps[-1]
        opener = last if last.kind == USER else last.opener
        return opener if opener is not None and opener.seq >= self.seq else None


def chunked(parts: list[Step], steps: Iterable[Step]) -> list[Step]:
    """`parts` and then `steps`. Every `PARTS` neighbours of one level are joined into a chunk."""
    parts, levels = list(parts), list(map(_level, parts))
    for step in steps:
        parts.append(step)
        levels.append(level := _level(step))
        while level is not None and levels[-PARTS:] == [level] * PARTS:
            level += 1
            parts[-PARTS:], levels[-PARTS:] = [Chunk.of(parts[-PARTS:], level)], [level]
    return parts


def _level(step: Step) -> int | None:
    """None for a step that no chunk may hold, as its fate depends on more than its size."""
    if isinstance(step, Chunk):
        return step.level
    if step.unanswered or step.moved or step.flawed or step.unsettled or step.segments:
        return None
    if step.unsendable or step.kind == SYSTEM or (step.opener is None and step.kind != USER):
        return None
    for entry in step.entries:
        if entry.pinned or entry.effect or entry.traits & HAS_MEDIA:
            return None
    return 0


def expanded(parts: Iterable[Step]) -> list[Step]:
    """The steps that `parts` stand for. Both are in order."""
    steps: list[Step] = []
    for part in parts:
        if isinstance(part, Chunk):
            steps += part.steps
        else:
            steps.append(part)
    return steps


def last_step(part: Step) -> Step:
    return part.steps[-1] if isinstance(part, Chunk) else part


def opened(newest_first: Iterable[Step], must_open: Callable[[Chunk], object]) -> Iterator[Step]:
    """The same walk, with its parts in place of each chunk that `must_open`."""
    for step in newest_first:
        if isinstance(step, Chunk) and must_open(step):
            yield from opened(reversed(step.parts), must_open)
        else:
            yield step


def split(
    newest_first: Sequence[Step], is_older: Callable[[Step], bool]
) -> tuple[list[Step], list[Step]]:
    """The newer steps and the older ones, each newest first. A chunk with both is opened."""
    at = bisect_left(newest_first, True, key=is_older)
    newer, older = list(newest_first[:at]), list(newest_first[at:])
    if older and isinstance(chunk := older[0], Chunk) and not is_older(chunk.steps[-1]):
        inner, older[:1] = split(chunk.parts[::-1], is_older)
        newer += inner
    return newer, older
