"""Gives a window's messages an order of roles that the model's dialect accepts.

No message is moved or dropped. A system message that is out of place becomes the user's, neighbours
are merged, or a placeholder goes between them. Each of these depends only on the messages nearby,
so it is the same in the next window, and the provider's cache still holds.
"""

from collections.abc import Iterator
from itertools import groupby

import msgspec

from transom.compose.drafts import Change, Draft
from transom.compose.inserts import Insert
from transom.compose.intake import CALLERS_STAMP
from transom.compose.render import Rendered, all_sources, body_of, finish, sources_of, with_body
from transom.compose.target import Target
from transom.messages import effects
from transom.messages.content import Body, Message, Role, Text
from transom.messages.facts import (
    ASSISTANT,
    CALL,
    ESTIMATED,
    REASONING,
    RESULT,
    SYSTEM,
    THINKING,
    USER,
)
from transom.window.rows import Entry

_REPLIES = (ASSISTANT, CALL, REASONING)
_PLACEHOLDERS: dict[Role, str] = {"user": "[no message]", "assistant": "[no reply]"}


def in_accepted_order(messages: list[Entry], target: Target) -> list[Entry]:
    """Returns `messages` itself if the model takes them in any order."""
    if not target.dialect.limits_order and (
        target.takes_prefill or SYSTEM not in [message.kind for message in messages[1:]]
    ):
        return messages
    runs = _runs(list(_with_system_in_place(messages, target)), target)
    ordered = [message for run in runs for message in _merged(run, target)]
    if flag := target.dialect.prefill_flag:
        ordered[:-1] = [_without_flag(message, flag) for message in ordered[:-1]]
    return ordered


def is_placeholder(message: Entry) -> bool:
    plain = isinstance(message, Rendered) and not isinstance(message, Insert)
    return plain and message.kind != RESULT and not sources_of(message)


def ends_on_refused_prefill(messages: list[Entry], target: Target) -> bool:
    if target.takes_prefill or not messages or messages[-1].kind != ASSISTANT:
        return False
    if messages[-1].ties and effects.AWAITS in map(effects.role_of, messages[-1].ties):
        return False  # The turn was paused, and the provider goes on with it.
    flag = target.dialect.prefill_flag
    return flag is None or body_of(messages[-1]).get(flag) is not True


def _without_flag(message: Entry, flag: str) -> Entry:
    """Only a request's last message may be marked as the start of the model's reply."""
    if message.kind not in _REPLIES or flag.encode() not in (message.body or b""):
        return message
    body = body_of(message)
    return with_body(message, body, "repaired") if body.pop(flag, None) else message


def _with_system_in_place(messages: list[Entry], target: Target) -> Iterator[Entry]:
    runs = [list(run) for _, run in groupby(messages, key=lambda one: one.kind == SYSTEM)]
    running = set[int]()
    for index, run in enumerate(runs):
        before = runs[index - 1][-1].kind if index else None
        after = runs[index + 1][0].kind if index + 1 < len(runs) else None
        if before is not None and run[0].kind == SYSTEM and target.output.has_system_field:
            running = _still_running(running, runs[index - 1])
        # A user message would end a server-side call that is still running.
        if run[0].kind != SYSTEM or running or _takes_system(before, after, target):
            yield from run
        else:
            yield from (_as_users(message, target) for message in run)


def _still_running(running: set[int], messages: list[Entry]) -> set[int]:
    """The keys of the server-side calls that are open after these further messages."""
    for tie in (tie for message in messages for tie in message.ties or ()):
        if effects.role_of(tie) == effects.AWAITS:
            running = running | {effects.key_of(tie)}
        elif effects.role_of(tie) == effects.CLOSES:
            running = running - {effects.key_of(tie)}
    return running


def _takes_system(before: int | None, after: int | None, target: Target) -> bool:
    """Whether system messages may stand between messages of these kinds. None is an end."""
    if before == ASSISTANT and after != USER and not target.takes_prefill:
        return False  # It is all that the model has to answer, and a system field would take it.
    match "anywhere" if target.output.has_system_field else target.dialect.system:
        case "after_user":
            return before is None or (before == USER and after is not None)
        case "first":
            return before is None
        case place:
            return place == "anywhere"


def _runs(messages: list[Entry], target: Target) -> list[list[Entry]]:
    """The messages and the placeholders that they need, in runs that must each become one.

    The system messages that are left do not part their neighbours, since they are sent apart.
    """
    dialect, runs = target.dialect, list[list[Entry]]()
    lacks_user = dialect.needs_user and all(message.kind != USER for message in messages)
    last: list[Entry] = []
    for message in messages:
        kind, before = _kind(message, target), _kind(last[-1], target) if last else None
        if kind == SYSTEM:
            joins = dialect.system == "first" and not target.output.has_system_field
            if joins and runs and not last:
                runs[0].append(message)
            else:
                runs.append([message])
            continue
        role = "user" if lacks_user and not last else _placeholder_between(before, kind, target)
        if role is not None:
            runs += ([placeholder] for placeholder in _placeholder(role, message.seq, target))
        if role is not None or not _must_merge(before, kind, target):
            runs.append(last := [message])
        elif kind == CALL:  # It keeps its place, since its results must follow at once.
            runs.append(last := [*_take_replies(runs), message])
        else:
            last.append(message)
    return [run for run in runs if run]


def _kind(message: Entry, target: Target) -> int:
    """The message's kind. Rewriting an item of reasoning loses its kind, so this restores it."""
    is_item = target.output.itemises_replies and message.traits & THINKING
    return REASONING if is_item else message.kind


def _take_replies(runs: list[list[Entry]]) -> list[Entry]:
    """Take out of `runs` all the replies that they end on."""
    replies: list[Entry] = []
    for run in (run for run in reversed(runs) if run and run[-1].kind != SYSTEM):
        if run[-1].kind != ASSISTANT:
            break
        replies += reversed(run)
        run.clear()
    return replies[::-1]


def _placeholder_between(before: int | None, kind: int, target: Target) -> Role | None:
    dialect = target.dialect
    if before is None:
        refused = {"any": (), "no_call": (CALL, REASONING), "user": _REPLIES}[dialect.opens_on]
        return "user" if kind in refused else None
    if (before, kind) == (RESULT, USER) and not dialect.user_after_result:
        return "assistant"
    apart = not (dialect.call_after_reply or dialect.text_beside_calls)
    return "user" if apart and (before, kind) == (ASSISTANT, CALL) else None


def _must_merge(before: int | None, kind: int, target: Target) -> bool:
    dialect = target.dialect
    if (before, kind) == (ASSISTANT, CALL):
        refused = dialect.alternates or not dialect.call_after_reply
        return refused and not target.output.itemises_replies
    if (before, kind) == (RESULT, USER):
        shares = target.output.one_result_message and not target.output.results_stand_alone
        return dialect.alternates and shares
    return dialect.alternates and before == kind and kind in (USER, ASSISTANT)


def _placeholder(role: Role, seq: int, target: Target) -> list[Rendered]:
    bodies = target.output.write(Message(role, [Text(_PLACEHOLDERS[role])]), lambda _: None)
    return [finish(Draft(body, [], ["repaired"]), seq, target, set()) for body in bodies]


def _as_users(system: Entry, target: Target) -> Entry:
    """A system item that is more than text means nothing from a user, so it stays as it is."""
    parts = target.output.read(body_of(system)).parts
    if system.effect in effects.SETTINGS or not all(isinstance(part, Text) for part in parts):
        return system
    bodies = target.output.write(Message("user", parts), lambda _: None)
    return _in_place_of([system], bodies[0], target) if bodies else system


def _merged(run: list[Entry], target: Target) -> list[Entry]:
    body = target.output.merge([body_of(message) for message in run]) if len(run) > 1 else None
    return run if body is None else [_in_place_of(run, body, target)]


def _in_place_of(run: list[Entry], body: Body, target: Target) -> Rendered:
    """One message for `run`. It never counts for less, so a count that the caller gave holds."""
    sources = all_sources(run)
    changes: list[Change] = [c for one in run if isinstance(one, Rendered) for c in one.changes]
    counted = finish(Draft(body, []), run[-1].seq, target, set())
    tokens = sum(message.tokens for message in run)
    if all(entry.stamp != CALLERS_STAMP for entry in sources):
        tokens = max(tokens, counted.tokens)
    made = msgspec.structs.replace(
        counted,
        traits=counted.traits | ESTIMATED,
        tokens=tokens,
        metadata=next((entry.metadata for entry in sources), None),
        sources=sources,
        changes=list(dict.fromkeys([*changes, "repaired"])),
    )
    insert = next((message for message in run if isinstance(message, Insert)), None)
    return msgspec.structs.replace(insert, **msgspec.structs.asdict(made)) if insert else made
