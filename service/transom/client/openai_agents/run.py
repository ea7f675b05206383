"""What a session and its filter know of the present run. It does no I/O.

The runner hands its filter bare items, with no ids. Finding them among the items that it has read
and written shows which stored messages it means the model to get.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from itertools import groupby
from typing import Any

from agents import Agent, Handoff, Usage

from transom.client.adapters import NO_WINDOW
from transom.client.answers import Record, Window, WindowRecord
from transom.client.options import Json
from transom.client.wire import encode

# The runner stores these with an item, and takes them off before the model gets it.
PRIVATE_KEYS = ("_agents_tool_description", "_agents_tool_title", "created_by")


@dataclass(frozen=True)
class Stored:
    """A stored message. Only a hash of its item is held, since a history can be large."""

    key: str
    digest: bytes
    pinned: bool


@dataclass
class Run:
    stored: list[Stored] = field(default_factory=list)
    wrapper: Callable[[], object] = lambda: None
    """A weak reference to the run's context."""
    has_history: bool = False
    """Whether `stored` reaches as far back as the runner's input can. It does not on resuming."""
    is_followed: bool = False
    """Whether the runner is using this session object, so that `stored` is kept up to date."""
    awaits_input: bool = False
    """The runner has read the history, and has not yet stored the new input."""
    made_session: bool = False
    agent: Agent[Any] | None = None
    """The agent whose turn it is, until its tools have answered."""
    window: Window | None = None
    """The session's latest window."""
    entries: list[tuple[Json, WindowRecord]] = field(default_factory=list)
    """Its items and records, without the instructions."""
    window_is_unusable: bool = False
    policy: Json | None = None
    """The session's policy, once it has been needed."""
    window_id: str | None = None
    """Set if the model was last sent the session's window, as it was served."""
    usage: Usage | None = None
    """The runner's own, which has an entry for each request. `requests_seen` are accounted for."""
    requests_seen: int = 0

    def about_reply(self, items: Sequence[Json], usage: Usage) -> dict[str, Any]:
        """The options of the write in which the runner stores `items`.

        The first new entry of `usage` is the reply's. Any more are those of agents used as tools.
        """
        entries = usage.request_usage_entries
        new = entries[self.requests_seen :] if usage is self.usage else []
        self.usage, self.requests_seen = usage, len(entries)
        replies = sum(is_reply for is_reply, _ in groupby(items, _is_models))
        if not replies:
            return {}
        options: dict[str, Any] = {"window_id": self.window_id or NO_WINDOW}
        self.window_id = None
        if replies == 1 and (own := next((each for each in new if each.input_tokens), None)):
            options["usage"] = {
                "input_tokens": own.input_tokens,
                "output_tokens": own.output_tokens,
                "input_tokens_details": own.input_tokens_details,
            }
        return options

    def locate(self, items: Iterable[Json]) -> list[Stored]:
        """The stored message for each item in order, up to the first item that has none."""
        found, remaining = list[Stored](), iter(self.stored)
        for wanted in map(digest, items):
            if (match := next((m for m in remaining if m.digest == wanted), None)) is None:
                break
            found.append(match)
        return found

    def is_tool(self, agent: Agent[Any]) -> bool:
        """Whether `agent` runs within another's turn. It then inherits that one's filter."""
        if not self.is_followed or self.agent is None or self.agent is agent:
            return False
        targets = [t.agent_name if isinstance(t, Handoff) else t.name for t in self.agent.handoffs]
        return agent.name not in targets

    def is_new_input_after(self, found: Sequence[Stored]) -> bool:
        """Whether the items after those `found` are the ones that the runner is about to store."""
        return self.awaits_input and list(found[-1:]) == self.stored[-1:]


def _is_models(item: Json) -> bool:
    kind = str(item.get("type"))
    return item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def key_of(record: Record | WindowRecord) -> str:
    return record.external_id or record.id or ""


def digest(item: Any) -> bytes:
    """The runner takes the id off a reply if a limit has cut off the reasoning before it."""
    plain = json.loads(encode(item))
    for key in (*PRIVATE_KEYS, *(["id"] if "role" in plain else [])):
        plain.pop(key, None)
    return blake2b(json.dumps(plain, sort_keys=True).encode(), digest_size=16).digest()
