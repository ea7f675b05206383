"""The few neutral facts that a window needs about a message. They are stored with its row.

A message has one kind and any number of traits. Both are plain integers, because every window tests
them on every row. A number never changes its meaning.
"""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Final

from msgspec import Struct

from transom.messages.content import Call, Message, Reasoning, Result

FACTS_VERSION: Final = 2
"""Raise this when a stored message would now get another kind, other traits, other links, or
another `cleared_body`.

Rows with a lower version are then parsed again as they are read. Postgres indexes which rows are
of the kind `USER`, so a change to that one needs a migration as well.
"""

# Kinds.
SYSTEM: Final = 0
USER: Final = 1
"""A user message that carries no tool result: the opener of a turn."""
ASSISTANT: Final = 2
CALL: Final = 3
RESULT: Final = 4
REASONING: Final = 5

# Traits.
ITEM: Final = 1
"""One of several items that a reply may consist of, so it can share a step with its neighbours."""
FOLLOWER: Final = 2
"""It has an id from the provider, which then requires the reasoning that it was made with."""
TRAILS: Final = 4
"""The output of a server-side tool, which stays with the item before it."""
MIXED: Final = 8
"""It carries results and something else as well."""
THINKING: Final = 16
"""It holds thinking or reasoning."""
UNTIDY: Final = 32
"""The provider would refuse it as it stands."""
ESTIMATED: Final = 64
"""Its token count is not exact."""
IMITATES_TAG: Final = 128
"""Its text holds something that could pass for the delimiter of a section or other context."""
CACHE_MARK: Final = 256
"""It has a mark for the provider's prompt cache."""
HAS_MEDIA: Final = 512
"""It holds an image, a file or a sound."""
IRREGULAR: Final = 1024
"""It holds a mistake that some providers overlook, such as arguments that are not JSON."""
FREE_FORM_ID: Final = 2048
"""It has a call id that is anything but nine letters and digits."""
EXTRAS: Final = 4096
"""It uses what not every host of its format has: an optional field or role, or an empty reply."""

_ID_BITS: Final = 2**32 - 1


class Facts(Struct, frozen=True, gc=False):
    kind: int
    traits: int
    links: list[int] | None
    """A hash of each call id that it makes or answers."""
    effect: int = 0
    ties: list[int] | None = None
    """See `effects` for these two."""


def facts_of(message: Message, traits: int) -> Facts:
    """Classify a message, given the traits that only its format can see."""
    if any(isinstance(part, Reasoning) for part in message.parts):
        traits |= THINKING
    if message.role == "tool":
        results = message.results
        traits |= MIXED if len(results) < len(message.parts) else 0
        return Facts(RESULT, traits, [link_of(result) for result in results])
    if message.role != "assistant":
        return Facts(USER if message.role == "user" else SYSTEM, traits, None)
    if calls := message.calls:
        return Facts(CALL, traits, [link_of(call) for call in calls])
    return Facts(REASONING if traits & ITEM and traits & THINKING else ASSISTANT, traits, None)


def link(call_id: str) -> int:
    """The hash by which a call and its result find each other without being parsed."""
    return int.from_bytes(blake2b(call_id.encode(), digest_size=8).digest(), signed=True)


def link_of(part: Call | Result) -> int:
    """Where a format pairs by name, the high half hashes the name and the low half any id."""
    call_id = part.id if isinstance(part, Call) else part.call_id
    if not part.by_name:
        return link(call_id)
    return link(part.name or "") & ~_ID_BITS | (link(call_id) & _ID_BITS if part.id_slot else 0)


class CallsByName:
    """Pairs results with one message's calls where only one of the two has an id.

    Gemini gives its calls ids, but the usual way to answer one in Google's SDK leaves the id out.
    """

    def __init__(self, links: Iterable[int]) -> None:
        self._by_name: dict[int, list[int]] = {}
        for call in reversed(list(links)):
            self._by_name.setdefault(call & ~_ID_BITS, []).append(call)

    def find(self, result: int, is_waiting: Callable[[int], object]) -> int:
        """The link of the waiting call that `result` answers, or `result` if there is none."""
        name = result & ~_ID_BITS
        if is_waiting(result) or name not in self._by_name:
            return result
        if result != name:
            return name if is_waiting(name) else result
        calls = self._by_name[name]
        while calls and not is_waiting(calls[-1]):
            calls.pop()
        return calls[-1] if calls else result
