"""Leaves out the reminders, triggers and settings that have lapsed or that a model cannot take.

`placement` then finds a place for those that stay.
"""

from collections.abc import Collection

from transom.compose.drafts import Draft, DraftNotice
from transom.compose.target import Target
from transom.messages import effects

_SETTING_LOST = "A change of tools or settings was left out, as the model takes none in messages."


def sendable(
    draft: Draft, current: Collection[int], target: Target, notices: list[DraftNotice]
) -> bool:
    """Whether to send a message. `current` has the reminders and the trigger that are in force.

    A model that knows reminders is sent the lapsed ones too, which keeps the prefix as it was.
    """
    effect = draft.sources[0].effect
    if effect in (effects.REMINDER, effects.TRIGGER) and draft.seq not in current:
        return effect == effects.REMINDER and target.takes_directives
    if effect in effects.SETTINGS and not target.takes_directives:
        return lose_settings(draft, target, notices)
    return True


def lose_settings(draft: Draft, target: Target, notices: list[DraftNotice]) -> bool:
    """Keep only the text of a message with settings. Returns False if it has none."""
    notices.append(DraftNotice("not_convertible", _SETTING_LOST, draft.seq))
    return draft.replace_body(target.source.without_settings(draft.body), "part_left_out")
