"""The window rules, done slowly and obviously: try every cut, and keep the longest that fits.

It shares no code with Transom, and knows a message only as a `Note`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

PAIRING_DISTANCE = 1_000


@dataclass(frozen=True)
class Note:
    role: str  # system, user, assistant, tool or reasoning
    tokens: int = 0
    calls: tuple = ()
    answers: tuple = ()
    pinned: bool = False


@dataclass(eq=False)
class Step:
    members: list
    unanswered: list = field(default_factory=list)
    opener: "Step | None" = None
    pinned: bool = False


class Overflow(Exception):
    """The newest step does not fit beside the pinned messages."""


class PinnedOverflow(Exception):
    """The pinned messages, if any, and the framing do not fit."""


def note(format, message, tokens=0, pinned=None):
    role, calls, answers = message.get("role"), [], []
    if format == "openai_chat":
        calls = [call["id"] for call in message.get("tool_calls") or ()]
        answers = [message["tool_call_id"]] if role == "tool" else []
    elif format == "anthropic" and isinstance(message["content"], list):
        calls = [b["id"] for b in message["content"] if b["type"] == "tool_use"]
        answers = [b["tool_use_id"] for b in message["content"] if b["type"] == "tool_result"]
    elif role is None:
        role = "reasoning" if message["type"] == "reasoning" else "assistant"
        if "call_id" in message:
            (answers if message["type"].endswith("_output") else calls).append(message["call_id"])
    role = "tool" if answers else {"developer": "system"}.get(role, role)
    pinned = role == "system" if pinned is None else pinned
    return Note(role, tokens, tuple(calls), tuple(answers), pinned)


def steps_of(notes, itemised=False):
    """The steps, by first message. With `itemised`, calls made at once are separate messages."""
    steps, open_calls, last = [], [], None
    for at, message in enumerate(notes):
        before = notes[at - 1] if at else Note("none")
        if message.answers:
            _answer(at, message, open_calls)
            continue
        if not (
            itemised and _one_reply(before, message, last and [notes[m] for m in last.members])
        ):
            steps.append(last := Step([]))
        last.members.append(at)
        last.unanswered += message.calls
        open_calls += [(call, at, last) for call in message.calls]
    return [step for step in steps if notes[step.members[-1]].role != "reasoning"]


def _one_reply(before, message, reply):
    """Whether two neighbouring items were made at once. `reply` is the step so far."""
    if not {before.role, message.role} <= {"assistant", "reasoning"}:
        return False
    if before.role == "reasoning" or (before.calls and message.role == "reasoning"):
        return True
    reasoned = any(item.role == "reasoning" for item in reply)
    return bool(message.calls and (before.calls or reasoned))


def _answer(at, message, open_calls):
    for answer in message.answers:
        for entry in reversed(open_calls):
            call, made_at, step = entry
            if call == answer and at - made_at <= PAIRING_DISTANCE:
                open_calls.remove(entry)
                step.unanswered.remove(call)
                if at not in step.members:
                    step.members.append(at)
                break


@dataclass
class Oracle:
    """`framing` is the price of a request, and `extra` of a step's stand-ins and batching."""

    notes: list
    itemised: bool = False
    framing: int = 3
    extra: Callable = lambda step: 0
    strategy: str = "sliding_window"
    max_tokens: int | None = None
    max_messages: int | None = None
    window_size: int | None = None
    window_mode: str = "messages"
    start_on: str = "any"
    pin_first_user: bool = False
    stride: float = 0

    def window(self):
        """The positions of the kept messages, in the order in which they are sent."""
        steps = self.steps()
        self.pinned = [step for step in steps if step.pinned]
        free = [step for step in steps if not step.pinned]
        if any(limit is not None and limit <= 0 for limit in (self.max_tokens, self.max_messages)):
            kept = []
        elif self.notes and not self._fits([]):
            raise PinnedOverflow
        else:
            kept = free if self._fits(free) else self._choose(free)
        return [at for step in steps if step.pinned or step in kept for at in step.members]

    def steps(self):
        steps, opener, first_user = [], None, self.pin_first_user
        acting = self._acting_opener()
        for step in steps_of(self.notes, self.itemised):
            members = [self.notes[at] for at in step.members]
            step.pinned = any(member.pinned for member in members)
            if step.members[0] == acting:
                opener = step
            elif members[0].role == "user":
                step.pinned, opener, first_user = step.pinned or first_user, step, False
            elif members[0].role != "system":
                if self.start_on == "user" and opener is None and not step.pinned:
                    continue
                if self.start_on == "user" or any(member.calls for member in members):
                    step.opener = opener
                if step.pinned and step.opener:
                    step.opener.pinned = True
            steps.append(step)
        return steps

    def _acting_opener(self):
        """With no user message, where the first unpinned step begins, unless it is about tools."""
        if any(note.role == "user" for note in self.notes):
            return None
        taken = set()
        for step in steps_of(self.notes, self.itemised):
            members = [self.notes[member] for member in step.members]
            if not any(member.pinned for member in members):
                is_first = all(n in taken or self.notes[n].pinned for n in range(step.members[0]))
                return step.members[0] if is_first and not any(m.calls for m in members) else None
            taken.update(step.members)
        return None

    def _choose(self, free):
        if not free:
            return []
        newest = max(free, key=lambda step: max(step.members))
        if not self._fits(self._with_openers([newest])):
            raise Overflow
        head = self._head(free, newest) if self.strategy == "middle_out" else []
        cuts = [
            cut
            for cut in range(len(head), len(free) + 1)
            if self._fits(self._with_openers([*head, *free[cut:], newest]))
        ]
        return self._with_openers([*head, *free[self._cut(free, cuts, newest) :], newest])

    def _cut(self, free, cuts, newest):
        """The first of `cuts` on the stride, which is halved until it costs half the room."""
        jump = Fraction(str(self.stride)) * (self._token_limit() or self._message_limit() or 0)
        while jump:
            cut = next(cut for cut in cuts if self._on_stride(free, cut, jump))
            if self._fits([step for step in free[cuts[0] : cut] if step is not newest], share=2):
                return cut
            jump = jump / 2 if jump > 1 else 0
        return cuts[0]

    def _head(self, free, newest):
        for end in range(len(free), 0, -1):
            head = free[:end]
            if self._fits(head, share=2) and self._fits(self._with_openers([*head, newest])):
                return head
        return []

    def _on_stride(self, free, cut, jump):
        """Whether this is the first step boundary at or after some multiple of the stride."""
        if cut in (0, len(free)):
            return True
        in_tokens = self._token_limit() is not None
        before, here = (
            sum(n.tokens if in_tokens else 1 for n in self.notes[: s.members[0]] if not n.pinned)
            for s in free[cut - 1 : cut + 1]
        )
        return here // jump > before // jump

    def _token_limit(self):
        limits = [self.max_tokens, self.window_size if self.window_mode == "tokens" else None]
        return min((limit for limit in limits if limit is not None), default=None)

    def _message_limit(self):
        limits = [self.max_messages, self.window_size if self.window_mode == "messages" else None]
        return min((limit for limit in limits if limit is not None), default=None)

    def _with_openers(self, steps):
        openers = [step.opener for step in steps if step.opener and not step.opener.pinned]
        return list(dict.fromkeys([*steps, *openers]))

    def _tokens(self, steps):
        stored = sum(self.notes[at].tokens for step in steps for at in step.members)
        return stored + sum(map(self.extra, steps))

    def _fits(self, steps, share=1):
        tokens = self._tokens(steps)
        messages = sum(len(step.members) + len(step.unanswered) for step in steps)
        bounds = [(messages, self._message_limit())]
        if self.max_tokens is not None:
            bounds.append((tokens, self.max_tokens - self.framing - self._tokens(self.pinned)))
        if self.window_mode == "tokens":
            bounds.append((tokens, self.window_size))
        return all(limit is None or size <= limit // share for size, limit in bounds)
