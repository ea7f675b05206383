"""Writes an exchange in the output format, converting it if it is stored in another."""

import msgspec

from transom.compose import adapt
from transom.compose.drafts import Draft, DraftNotice, Exchange
from transom.compose.target import Target
from transom.messages.content import Call, Compaction, Message, Opaque, Part, Result, Text
from transom.messages.dialects import plain_name
from transom.messages.formats.base import Format

_PORTABLE_CALLS = ("function", "custom")
_LEFT_OUT = "[content left out]"
_SUMMARY = "[summary of the conversation so far]"


def as_output(exchange: Exchange, target: Target, notices: list[DraftNotice]) -> list[Draft]:
    if target.converts:
        if target.output.results_in_order:
            places = {id(call): place for place, (call, _) in enumerate(exchange.calls)}
            exchange.answers.sort(key=lambda answer: places[id(answer.call)])
        opening, after = _converted(exchange, target, notices)
    else:
        opening, after = (
            exchange.opening,
            [*(answer.result for answer in exchange.answers), *exchange.trailing],
        )
    opening, after = adapt.adapted(opening, target, notices), adapt.adapted(after, target, notices)
    if target.output.one_result_message:
        together = target.dialect.user_after_result and not target.output.results_stand_alone
        runs = [after] if together else _results_apart(after, target.output)
        return [*opening, *(_joined(run, target.output) for run in runs if run)]
    # Nothing may come between calls and their results.
    if len(after) > 1:
        after.sort(key=lambda draft: target.output.read(draft.body).role == "user")
    if len(exchange.calls) > 1 and not target.dialect.parallel_calls:
        return adapt.in_sequence(opening + after, target.output)
    return opening + after


def _converted(
    exchange: Exchange, target: Target, notices: list[DraftNotice]
) -> tuple[list[Draft], list[Draft]]:
    read = target.source.read
    opening: list[Draft] = []
    if exchange.opening:
        messages = [read(draft.body) for draft in exchange.opening]
        parts: list[Part] = [p for m in messages for p in m.parts if not isinstance(p, Call)]
        parts += [_portable(call, target) for call, _ in exchange.calls]
        parts += [Opaque("name", None)] if messages[0].name else []
        for message in _summary_apart(Message(messages[0].role, parts)):
            opening += _write(message, exchange.opening, target, notices)
    after: list[Draft] = []
    for answer in exchange.answers:
        if (call := answer.call).type in _PORTABLE_CALLS:
            result = read(answer.result.body).results[0]
            result = Result(call.id, result.parts, result.is_error, call_type=call.type)
            result.name = plain_name(call.name)
            after += _write(Message("tool", [result]), [answer.result], target, notices)
    for draft in exchange.trailing:
        after += _write(read(draft.body), [draft], target, notices)
    return opening, after


def _summary_apart(message: Message) -> list[Message]:
    """A compaction's text becomes a user message, since a window may have to begin with it."""
    summaries = [part.text for part in message.parts if isinstance(part, Compaction)]
    if not summaries:
        return [message]
    rest: list[Part] = [part for part in message.parts if not isinstance(part, Compaction)]
    summary = Message("user", [Text(f"{_SUMMARY}\n{summaries[-1]}")])
    return [summary, Message(message.role, rest)] if rest else [summary]


def _portable(call: Call, target: Target) -> Part:
    if call.type not in _PORTABLE_CALLS:
        return Opaque(call.type, None)
    call = msgspec.structs.replace(call, name=plain_name(call.name))
    if call.type == "function" and target.dialect.json_arguments:
        call.arguments = adapt.as_json_object(call.arguments)
    return call


def _write(
    message: Message, drafts: list[Draft], target: Target, notices: list[DraftNotice]
) -> list[Draft]:
    lost: dict[str, None] = {}
    bodies = target.output.write(message, lambda name: lost.setdefault(name))
    if not bodies and message.role == "user":
        # A user message must stay, since it may be the opener that the steps after it need.
        bodies = target.output.write(Message("user", [Text(_LEFT_OUT)]), lambda _: None)
    written = [Draft.combining(drafts, body) for body in bodies]
    for draft in written:
        draft.mark("converted")
        if lost:
            draft.mark("part_left_out")
    if lost or not written:
        detail = (
            f"Left out, as {target.output.name} cannot say it: {', '.join(lost) or 'no content'}."
        )
        notices.append(DraftNotice("not_convertible", detail, drafts[0].seq))
    return written


def _results_apart(drafts: list[Draft], format: Format) -> list[list[Draft]]:
    """The results, and then what the user said in the same message."""
    results = [draft for draft in drafts if format.read(draft.body).results]
    rest = [draft for draft in drafts if draft not in results]
    for draft in drafts if results and rest else ():
        draft.mark("repaired")
    return [results, rest]


def _joined(drafts: list[Draft], format: Format) -> Draft:
    """All the results of a step as one message."""
    joined = Draft.combining(drafts, format.join([draft.body for draft in drafts]))
    if len(joined.sources) > 1 and "converted" not in joined.changes:
        joined.mark("repaired")
    return joined
