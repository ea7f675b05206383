"""Which steps are pinned, which a window may choose among, and which of those is the newest."""

from collections.abc import Iterator
from functools import cached_property

from transom.messages.facts import SYSTEM, USER
from transom.window.history import History
from transom.window.steps import Step

_MAX_GREETINGS = 100


def _is_greeting(step: Step) -> bool:
    """Whether the assistant said it before the first opener, so that `start_on: user` bars it."""
    return step.opener is None and step.kind > USER


class Candidates:
    """The unpinned steps that could be sent at all, whatever the budget."""

    def __init__(self, history: History, *, start_on_user: bool, pin_first_user: bool) -> None:
        self.history = history
        self.start_on_user = start_on_user
        steps = history.pinned_steps(with_openers=start_on_user)
        if pin_first_user and history.first_opener is not None:
            steps.append(Step.alone(history.first_opener))
        self.pinned = {step.seq: step for step in steps}
        for step in steps:
            if (opener := self.opener_of(step)) is not None:
                self.pinned[opener.seq] = opener

    def opener_of(self, step: Step) -> Step | None:
        """The opener that keeping `step` brings with it."""
        if step.calls or (self.start_on_user and step.kind != SYSTEM and not step.unsendable):
            return step.opener
        return None

    def newest_first(self) -> Iterator[Step]:
        return filter(self.includes, self.walk_back())

    def oldest_first(self) -> Iterator[Step]:
        return filter(self.includes, self.walk_forward())

    def walk_back(self) -> Iterator[Step]:
        """The history's steps from the newest, candidates or not, as far as is worth looking."""
        steps = self.history.newest_first()
        return self._until_many_greetings(steps) if self.start_on_user else steps

    def walk_forward(self) -> Iterator[Step]:
        """The same from the oldest. It jumps over a long run of greetings."""
        if not self.start_on_user:
            yield from self.history.oldest_first()
            return
        opener = self.history.first_opener
        for step in self._until_many_greetings(self.history.oldest_first()):
            if opener and step.seq >= opener.seq:
                break
            yield step
        if opener:
            yield from self.history.oldest_first(start=opener.seq)

    def includes(self, step: Step) -> bool:
        if step.unsendable or step.seq in self.pinned:
            return False
        return not (self.start_on_user and _is_greeting(step))

    def _until_many_greetings(self, steps: Iterator[Step]) -> Iterator[Step]:
        """An unpinned system message is all that could lie beyond, and is not worth a long read."""
        greetings = 0
        for step in steps:
            yield step
            greetings += _is_greeting(step) and step.seq not in self.pinned
            if greetings == _MAX_GREETINGS:
                return

    @cached_property
    def newest(self) -> Step | None:
        """The step that holds the latest unpinned message."""
        step = next(self.newest_first(), None)
        if step is None:
            return None
        late = filter(self.includes, self.history.answered_after(step))
        return max(late, key=lambda other: other.entries[-1].seq, default=step)

    @property
    def lacks_opener(self) -> bool:
        """Whether there is something to send, but no user message for it to start on."""
        unpinned = (step for step in self.walk_back() if step.seq not in self.pinned)
        return self.newest is None and any(not step.unsendable for step in unpinned)
