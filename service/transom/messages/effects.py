"""How a message bears on others, beyond a call and its result. These facts are stored too.

An effect is what a message does to the rest of the conversation. A tie binds it to another message,
so that the two are one step. A number never changes its meaning.
"""

from typing import Final, NamedTuple

from transom.messages.facts import link

# Effects. Most messages have none, which is 0.
REMINDER: Final = 1
"""System text that the model sees only until the user or a tool says something more."""
TRIGGER: Final = 2
"""It asks the provider to compact the request that it ends."""
SETTING: Final = 3
"""It changes the tools or other settings for the rest of the conversation."""
EFFORT: Final = 4
"""It sets the reasoning effort and nothing else, so the next one replaces it."""
COMPACTION: Final = 5
"""The provider's summary of all that is before it. The provider still accepts those messages."""
SIGNED_COMPACTION: Final = 6
"""The same, but the provider refuses any message before it."""

SETTINGS: Final = (SETTING, EFFORT)
COMPACTIONS: Final = (COMPACTION, SIGNED_COMPACTION)
LASTING: Final = (*SETTINGS, *COMPACTIONS)
"""The effects that a window must know of, however far back they are."""

# The roles that a message can have in a tie.
OPENS: Final = 0
"""A later message may refer to this id."""
AWAITS: Final = 1
"""The provider is running something, and must close this id before the user next speaks."""
JOINS: Final = 2
CLOSES: Final = 3
ASYNC: Final = 4
"""On a call or an interim result: a result may follow at any later place, or never."""

_ROLE_BITS: Final = 7


class Tie(NamedTuple):
    role: int
    id: str = ""

    @property
    def key(self) -> int:
        return key_of(link(self.id))

    @property
    def stored(self) -> int:
        """A hash of the id, with the role in its lowest bits."""
        return self.key | self.role


def role_of(tie: int) -> int:
    return tie & _ROLE_BITS


def key_of(tie: int) -> int:
    return tie & ~_ROLE_BITS


def is_async(ties: list[int] | None) -> bool:
    return ASYNC in map(role_of, ties or ())
