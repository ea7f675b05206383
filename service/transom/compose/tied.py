"""Repairs a step whose messages are tied, and pairs its calls with results that may come late."""

from collections.abc import Iterator

from transom.compose import repair
from transom.compose.drafts import Answer, Draft, DraftNotice, Exchange
from transom.compose.target import Target
from transom.messages import effects
from transom.messages.content import Call
from transom.messages.facts import FOLLOWER, RESULT, THINKING
from transom.messages.formats.base import Format
from transom.window.steps import Segments

_UNFINISHED = "unanswered_tool_call", "A server-side call that never finished was left out."
_STRAY = "orphan_tool_result", "What refers to a missing server-side call was left out."


def mended(
    segments: Segments, drafts: list[Draft], format: Format, notices: list[DraftNotice]
) -> list[Draft]:
    """Remove each half of a tie that lacks its other half, unless that is still to come."""
    if not (broken := dict(_broken_ties(drafts, segments.pending, format))):
        return drafts
    notices += broken.values()
    kept, changed_a_follower = [], False
    for draft in drafts:
        body = format.without_ties(draft.body, broken)
        if body is not draft.body:
            changed_a_follower |= bool(draft.sources[0].traits & FOLLOWER)
            draft.mark("part_left_out")
        if draft.replace_body(body and format.tidy(body), "repaired"):
            kept.append(draft)
        else:
            notices.append(DraftNotice("empty_message", repair.EMPTY, draft.seq))
    if changed_a_follower and any(draft.sources[0].traits & THINKING for draft in kept):
        kept = repair.without_thinking(kept, format, notices)
    # A message that went may have been the other half of a further tie.
    return mended(segments, kept, format, notices) if len(kept) < len(drafts) else kept


def _broken_ties(
    drafts: list[Draft], pending: frozenset[int], format: Format
) -> Iterator[tuple[str, DraftNotice]]:
    opened: dict[str, tuple[effects.Tie, Draft]] = {}
    for draft in drafts:
        for tie in format.ties(draft.body):
            if tie.role in (effects.OPENS, effects.AWAITS):
                opened[tie.id] = tie, draft
            elif tie.role != effects.ASYNC and tie.id not in opened:
                yield tie.id, DraftNotice(*_STRAY, draft.seq, tie.id)
            elif tie.role == effects.CLOSES:
                del opened[tie.id]
    for tie, draft in opened.values():
        if tie.role == effects.AWAITS and tie.key not in pending:
            yield tie.id, DraftNotice(*_UNFINISHED, draft.seq, tie.id)


def paired(
    segments: Segments,
    drafts: list[Draft],
    target: Target,
    notices: list[DraftNotice],
    *,
    resumes: bool,
) -> list[Exchange]:
    """The exchanges of all the segments. Each has its segment's number as its `place`."""
    by_seq, pairing = {draft.seq: draft for draft in drafts}, _Pairing(target, notices)
    spared = _async_callers(segments, drafts, target)
    for segment in segments.steps:
        own = [by_seq[entry.seq] for entry in segment.entries if entry.seq in by_seq]
        prompt = [draft for draft in own if draft.seq not in segments.async_results]
        ends = resumes and segment is segments.steps[-1]
        found = repair.paired(segment, prompt, target.source, notices, resumes=ends, spared=spared)
        for exchange in found:
            pairing.add(exchange, segment.seq)
        for draft in own:
            if draft.seq in segments.async_results:
                pairing.add_async_result(draft, segment.seq)
    return pairing.exchanges


def _async_callers(segments: Segments, drafts: list[Draft], target: Target) -> set[Draft]:
    """The async calls that need no stand-in: all, or those with a result if each must have one."""
    callers = {draft for draft in drafts if effects.is_async(draft.sources[0].ties)}
    if target.takes_async_calls:
        return callers
    latest, answered = dict[int, Draft](), set[Draft]()
    for draft in drafts:
        for link in draft.sources[0].links or ():
            if draft.sources[0].kind != RESULT:
                latest[link] = draft
            elif draft.seq in segments.async_results and link in latest:
                answered.add(latest[link])
    return callers & answered


class _Pairing:
    def __init__(self, target: Target, notices: list[DraftNotice]) -> None:
        self.exchanges: list[Exchange] = []
        self._calls: dict[str, tuple[Call, Exchange]] = {}
        self._target = target
        self._notices = notices

    def add(self, exchange: Exchange, place: int) -> None:
        exchange.place = place
        self.exchanges.append(exchange)
        self._calls.update({call.id: (call, exchange) for call, _ in exchange.calls})

    def add_async_result(self, draft: Draft, place: int) -> None:
        call_id = self._target.source.read(draft.body).results[0].call_id
        if call_id not in self._calls:
            notice = DraftNotice("orphan_tool_result", repair.ORPHAN, draft.seq, call_id)
            self._notices.append(notice)
            return
        call, home = self._calls[call_id]
        # The end of a program stays after the calls that the program made.
        ends_a_run = effects.CLOSES in map(effects.role_of, draft.sources[0].ties or ())
        if not (self._target.takes_async_calls or (ends_a_run and not self._target.converts)):
            self._drop_interim_result(call, home)
            if place != home.place:
                draft.mark("moved")
        elif place != home.place:
            self.add(home := Exchange([]), place)
        home.answers.append(Answer(call, draft))
        home.answers.sort(key=lambda answer: (answer.result.seq is None, answer.result.seq))

    def _drop_interim_result(self, call: Call, home: Exchange) -> None:
        """Where a call takes one result, directly after it, that is the latest."""
        detail = "An interim result was left out, as the model takes only one for a call."
        for answer in [answer for answer in home.answers if answer.call is call]:
            home.answers.remove(answer)
            self._notices.append(DraftNotice("not_convertible", detail, answer.result.seq))
