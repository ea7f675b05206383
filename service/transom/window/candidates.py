"""Which steps are pinned, which a window may choose among, and which of those is the newest."""

from collections.abc import Iterator
from functools import cached_property

from transom.messages.facts import SYSTEM, USER
from transom.window.history import History
from transom.window.steps import Step


class Candidates:
    """The unpinned steps that could be sent at all, whatever the budget."""

    def __init__(self, history: History, *, start_on_user: bool, pin_first_user: bool) -> None:
        self.history = history
        self.start_on_user = start_on_user
        steps = history.pinned_steps()
        if pin_first_user and history.first_opener is not None:
            steps.append(Step.alone(history.first_opener))
        self.pinned = {step.seq: step for step in steps}
        for step in steps:
            if (opener := self.opener_of(step)) is not None:
                self.pinned[opener.seq] = opener

    def opener_of(self, step: Step) -> Step | None:
        """The opener that keeping `step` brings with it."""
        if step.calls or (self.start_on_user and step.kind != SYSTEM and not step.void):
            return step.opener
        return None

    def newest_first(self) -> Iterator[Step]:
        return filter(self.includes, self.history.newest_first())

    def oldest_first(self) -> Iterator[Step]:
        return filter(self.includes, self.history.oldest_first())

    def includes(self, step: Step) -> bool:
        if step.void or step.seq in self.pinned:
            return False
        # Under `start_on: user`, what the assistant said before the first opener cannot be sent.
        return not (self.start_on_user and step.opener is None and step.kind > USER)

    @cached_property
    def newest(self) -> Step | None:
        """The step that holds the latest unpinned message."""
        step = next(self.newest_first(), None)
        if step is None:
            return None
        late = filter(self.includes, self.history.answered_after(step))
        return max(late, key=lambda other: other.entries[-1].seq, default=step)

    @property
    def only_greetings(self) -> bool:
        """Whether there is something to send, but no user message for it to start on."""
        unpinned = (step for step in self.history.newest_first() if step.seq not in self.pinned)
        return self.newest is None and any(not step.void for step in unpinned)
