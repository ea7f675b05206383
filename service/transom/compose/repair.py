"""Makes a step one that the provider accepts. The stored messages are never touched."""

from collections.abc import Collection
from itertools import chain

from transom.compose import delimiters
from transom.compose.drafts import Answer, Draft, DraftNotice, Exchange
from transom.messages import jsontext
from transom.messages.dialects import Dialect
from transom.messages.facts import (
    IMITATES_TAG,
    ITEM,
    REASONING,
    RESULT,
    UNTIDY,
    CallsByName,
    link_of,
)
from transom.messages.formats.base import Format
from transom.window.steps import Step

STAND_IN = "[no result was recorded for this call]"
EMPTY = "An empty message was left out."
ORPHAN = "A tool result with no call was left out."


def tidied(step: Step, format: Format, dialect: Dialect, notices: list[DraftNotice]) -> list[Draft]:
    """Decode a step's messages, mending each that the provider would refuse by itself."""
    drafts: list[Draft] = []
    segments = step.segments.steps if step.segments else [step]
    stranded = {seq for segment in segments for seq in _stranded_reasoning(segment)}
    for entry in step.entries:
        draft = Draft(jsontext.decode(entry.body or b""), [entry])
        if entry.seq in stranded:
            detail = "Reasoning that nothing follows was left out."
            notices.append(DraftNotice("orphan_reasoning", detail, entry.seq))
        elif entry.traits & UNTIDY and not draft.replace_body(
            format.tidy_for(draft.body, dialect), "repaired"
        ):
            notices.append(DraftNotice("empty_message", EMPTY, entry.seq))
        else:
            drafts.append(draft)
    return drafts


def without_thinking(
    drafts: list[Draft], format: Format, notices: list[DraftNotice]
) -> list[Draft]:
    notices.append(DraftNotice("thinking_removed", "Thinking was left out."))
    return [
        draft
        for draft in drafts
        if draft.sources[0].kind == RESULT
        or draft.replace_body(format.without_thinking(draft.body), "thinking_removed")
    ]


def escape_tags(drafts: list[Draft], format: Format) -> None:
    for draft in drafts:
        if draft.sources[0].traits & IMITATES_TAG:
            delimiters.escape_in(draft.body, format)
            draft.mark("repaired")


def paired(
    step: Step,
    drafts: list[Draft],
    format: Format,
    notices: list[DraftNotice],
    *,
    resumes: bool,
    spared: Collection[Draft] = (),
) -> list[Exchange]:
    """Put each result next to its call, leave out those with none, and add stand-ins.

    With `resumes`, the step ends the request, so the caller's SDK may still run some of its calls.
    Those get no stand-in, and neither do the calls that the `spared` messages make.
    """
    exchanges: list[Exchange] = []
    for draft in drafts:
        entry = draft.sources[0]
        if entry.kind == RESULT:
            if step.moved:
                draft.mark("moved")
            _distribute(draft, exchanges, format, notices)
            continue
        # Neighbouring assistant messages form one exchange, since Anthropic reads them as one.
        if not exchanges or (exchanges[-1].answers and not entry.traits & ITEM):
            exchanges.append(Exchange([]))
        exchanges[-1].opening.append(draft)
        for call in format.read(draft.body).calls:
            exchanges[-1].calls.append((call, draft))
            exchanges[-1].waiting.setdefault(link_of(call), []).append((call, draft))
    for exchange in exchanges:
        ends = resumes and exchange is exchanges[-1]
        _add_stand_ins(exchange, format, notices, spared, resumes=ends)
    return exchanges


def _stranded_reasoning(step: Step) -> set[int]:
    """The numbers of the reasoning items that end a reply, with nothing after them."""
    stranded = set()
    for entry in reversed([entry for entry in step.entries if entry.kind != RESULT]):
        if entry.kind != REASONING:
            break
        stranded.add(entry.seq)
    return stranded


def _distribute(
    draft: Draft, exchanges: list[Exchange], format: Format, notices: list[DraftNotice]
) -> None:
    """Give each result in a message to the exchange whose call it answers."""
    pieces = [Draft.combining([draft], body) for body in format.split(draft.body)]
    homes: set[Exchange | None] = set()
    latest = exchanges[-1] if exchanges else Exchange([])
    by_name = CallsByName(link_of(call) for call, _ in latest.calls)
    for piece in pieces:
        results = format.read(piece.body).results
        if not results:
            exchanges += [] if exchanges else [Exchange([])]
            exchanges[-1].trailing.append(piece)
            continue
        call_id, key = results[0].call_id, by_name.find(link_of(results[0]), latest.waiting.get)
        home = next(
            (exchange for exchange in reversed(exchanges) if exchange.waiting.get(key)), None
        )
        homes.add(home)
        if home is None:
            notices.append(DraftNotice("orphan_tool_result", ORPHAN, piece.seq, call_id))
        else:
            home.answers.append(Answer(home.waiting[key].pop(0)[0], piece))
    if homes != set(exchanges[-1:]):
        for piece in pieces:
            piece.mark("repaired")


def _add_stand_ins(
    exchange: Exchange,
    format: Format,
    notices: list[DraftNotice],
    spared: Collection[Draft],
    *,
    resumes: bool,
) -> None:
    resumed = format.calls_to_resume([draft.body for draft in exchange.drafts]) if resumes else ()
    for call, maker in chain.from_iterable(exchange.waiting.values()):
        if maker in spared or call.id in resumed:
            continue
        if (body := format.stand_in(call, STAND_IN)) is not None:
            exchange.answers.append(Answer(call, Draft(body, [], ["repaired"])))
            detail = "A call with no result was given a stand-in."
            notices.append(DraftNotice("unanswered_tool_call", detail, maker.seq, call.id))
