"""Puts the messages that have an effect where the provider takes them.

A cut can leave a setting with no turn around it, or a compaction behind a pinned message. Each is
moved no further than it must be, so a history that the provider takes is left as it is.
"""

from collections.abc import Collection
from itertools import filterfalse, pairwise

from transom.compose import directives
from transom.compose.drafts import Change, Draft, DraftNotice
from transom.compose.inserts import Insert
from transom.compose.render import Rendered, body_of, finish, sources_of, with_body
from transom.compose.target import Target
from transom.messages import effects
from transom.messages.content import Body
from transom.messages.facts import RESULT, SYSTEM, USER
from transom.window.rows import Entry

_INPUT = (USER, RESULT)
_SEPARATOR = "[no message]"


def placed(
    messages: list[Entry],
    target: Target,
    notices: list[DraftNotice],
    *,
    current: Collection[int],
    compacted: bool,
) -> list[Entry]:
    """With `compacted`, all that a compaction replaces has been dropped, except the pins."""
    if target.output.compaction_leads:
        messages = _compaction_first(messages, target, compacted=compacted)
    if not target.output.has_system_field:
        messages = _settings_apart(_settings_after_compaction(messages), target)
        return sorted(messages, key=lambda message: message.effect == effects.TRIGGER)
    if not target.takes_directives:
        return messages
    return _settings_between_turns(_without_stray_reminders(messages, current), target, notices)


def _compaction_first(messages: list[Entry], target: Target, *, compacted: bool) -> list[Entry]:
    """The model sees nothing before the compaction, so what it must see goes directly after it."""
    if (at := _last_compaction(messages)) < 0:
        return messages

    def must_move(message: Entry) -> bool:
        return message.kind != SYSTEM and (compacted or isinstance(message, Insert))

    before, compaction = messages[:at], messages[at]
    if not any(map(must_move, before)) or _continues_a_reply(compaction):
        return messages
    halves = target.output.split_at_compaction(body_of(compaction))
    first, *rest = _made_of([compaction], halves, target) if halves[1:] else [compaction]
    staying, moving = filterfalse(must_move, before), filter(must_move, before)
    return [*staying, first, *map(_moved, moving), *rest, *messages[at + 1 :]]


def _continues_a_reply(message: Entry) -> bool:
    return any(effects.role_of(tie) != effects.AWAITS for tie in message.ties or ())


def _settings_after_compaction(messages: list[Entry]) -> list[Entry]:
    """OpenAI refuses a setting before a compaction, unless another follows the compaction."""
    at = _last_compaction(messages)
    if at < 0 or any(message.effect in effects.SETTINGS for message in messages[at:]):
        return messages
    moving = [_moved(one) for one in messages[:at] if one.effect in effects.SETTINGS]
    staying = [one for one in messages[: at + 1] if one.effect not in effects.SETTINGS]
    return [*staying, *moving, *messages[at + 1 :]]


def _settings_apart(messages: list[Entry], target: Target) -> list[Entry]:
    """OpenAI refuses two settings in a row, so they are merged or else parted by a placeholder."""
    output, apart = target.output, list[Entry]()
    for message in messages:
        if not (apart and {apart[-1].effect, message.effect} <= {*effects.SETTINGS}):
            apart.append(message)
        elif (merged := output.merged_settings(body_of(apart[-1]), body_of(message))) is not None:
            apart[-1:] = _made_of([apart[-1], message], [merged], target)
        else:
            separator = Draft(output.system_message(_SEPARATOR), [], ["repaired"])
            apart += [finish(separator, message.seq, target, set()), message]
    return apart


def _places(messages: list[Entry]) -> set[int]:
    """The indexes of the messages that system messages may follow: the last before each reply."""
    spoken = [index for index, message in enumerate(messages) if message.kind != SYSTEM]
    return {
        index
        for index, after in pairwise([*spoken, None])
        if index is not None
        and messages[index].kind in _INPUT
        and (after is None or messages[after].kind not in _INPUT)
    }


def _without_stray_reminders(messages: list[Entry], current: Collection[int]) -> list[Entry]:
    """A lapsed reminder would be shown again if it left its turn, or if no user followed it."""
    places, kept, at_a_place = _places(messages), [], False
    last_input = max((n for n, one in enumerate(messages) if one.kind in _INPUT), default=-1)
    for index, message in enumerate(messages):
        if message.kind != SYSTEM:
            at_a_place = index in places
        lapsed = message.effect == effects.REMINDER and message.seq not in current
        if not lapsed or (at_a_place and index < last_input):
            kept.append(message)
    return kept


def _settings_between_turns(
    messages: list[Entry], target: Target, notices: list[DraftNotice]
) -> list[Entry]:
    """Carry each setting forward to the next place that takes it, or else back to the last one.

    A bare effort may stand anywhere after a compaction, and applies from the next user message on.
    """
    compaction = _last_compaction(messages)
    places = {index for index in _places(messages) if index >= compaction}
    sent, carried = list[Entry](), list[Entry]()
    at_a_place, end_of_last_place = False, None
    for index, message in enumerate(messages):
        if message.kind != SYSTEM:
            at_a_place = index in places
        # An effort that went ahead of another kind of setting would change their order.
        takes_effort = index > compaction and all(one.effect == effects.EFFORT for one in carried)
        if takes_effort and message.kind == USER:
            sent += carried
            carried = []
        may_stay = at_a_place or (takes_effort and message.effect == effects.EFFORT)
        if message.effect in effects.SETTINGS and not may_stay:
            carried.append(_moved(message))
        else:
            sent.append(message)
        if at_a_place:
            sent += carried
            carried, end_of_last_place = [], len(sent)
    if end_of_last_place is None:
        return sent + [text for one in carried for text in _text_of(one, target, notices)]
    return [*sent[:end_of_last_place], *carried, *sent[end_of_last_place:]]


def _text_of(setting: Entry, target: Target, notices: list[DraftNotice]) -> list[Entry]:
    """What can be sent of a setting in a window that has no place for it."""
    if setting.effect == effects.EFFORT:
        return [setting]
    draft = Draft(body_of(setting), sources_of(setting))
    has_text = directives.lose_settings(draft, target, notices)
    return [finish(draft, setting.seq, target, set())] if has_text else []


def _last_compaction(messages: list[Entry]) -> int:
    found = (n for n, message in enumerate(messages) if message.effect in effects.COMPACTIONS)
    return max(found, default=-1)


def _made_of(old: list[Entry], bodies: list[Body], target: Target) -> list[Entry]:
    sources = [entry for message in old for entry in sources_of(message)]
    changes: list[Change] = [c for one in old if isinstance(one, Rendered) for c in one.changes]
    changes, charged = list(dict.fromkeys([*changes, "repaired"])), set[int]()
    return [finish(Draft(body, sources, changes), old[-1].seq, target, charged) for body in bodies]


def _moved(message: Entry) -> Entry:
    return message if isinstance(message, Insert) else with_body(message, body_of(message), "moved")
