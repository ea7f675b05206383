"""Fits the runner's input, by itself or as a window of its session.

The runner decides what the model is told, and the session records what happened. Handoff filters
and callbacks make the two differ, so the filter never makes the session match the input. Instead:

1. If the session holds every item of the input, the model gets the session's window, less any
   messages that the runner left out.
2. If it does not, or if those messages took room from the input, the input is fitted by itself. The
   session's policy, pins, sections, summary and recalled messages go with it, and are read once in
   a run.
3. An agent that runs as a tool has a conversation of its own, and gets only the session's policy.
"""

import html
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import uuid4

from agents import Agent

from transom.client.adapters import check_window, has_blocks, newest_batch, without_instructions
from transom.client.answers import Window, WindowRecord
from transom.client.clients import Client
from transom.client.openai_agents.run import PRIVATE_KEYS, Run, Stored, digest, key_of
from transom.client.openai_agents.session import TransomSession
from transom.client.options import Json
from transom.errors import ContextLimitError, SessionNotFoundError

_CUTS = {"shortened", "cleared"}
_TAGGED = re.compile(
    r'<(context|conversation_summary|recalled_messages)(?: name="(.*?)")?>\n(.*?)\n</\1>', re.S
)


def fit_items(
    client: Client, items: Sequence[Json], options: dict[str, Any], session_id: str | None = None
) -> list[Any]:
    """Fit these items, or envelopes, with no session. `session_id` is only for the log."""
    window = client.fit(_sendable(items), format="openai_responses", **options)
    check_window(window, session_id)
    return [item for item, _ in without_instructions(window, options["instructions"])]


class SessionCall:
    """The input of one model call, in a run that has a session."""

    def __init__(
        self, session: TransomSession, items: Sequence[Json], options: dict[str, Any]
    ) -> None:
        self._session, self._items, self._options = session, items, options
        self._id, self._client = session.session_id, session._client
        # If the runner has another object for this session, nothing here learns that a run ended.
        self._run = session._run if session._run.is_followed else Run()

    def fit(self, agent: Agent[Any]) -> list[Any]:
        run = self._run
        if run.is_tool(agent):
            return fit_items(self._client, self._items, self._with_policy(), self._id)
        run.agent, run.window_id = agent, None
        if not run.window_is_unusable and (fitted := self._from_session()) is not None:
            return fitted
        return self._by_itself()

    def _from_session(self) -> list[Any] | None:
        """The session's window, or None if that would not be a window of the input."""
        with self._session._writing:
            found = self._locate()
            unstored = self._items[len(found) :]
            if unstored and not self._run.is_new_input_after(found):
                return None
            window = self._ask(unstored)
            found += self._run.stored[-len(unstored) :] if window and unstored else []
        own = {stored.key: item for stored, item in zip(found, self._items, strict=False)}
        if window is None or not self._serves(window, own):
            self._run.window_is_unusable = True
            return None
        check_window(window, self._id)
        fitted = [
            _as_input(item, own.get(key_of(record)))
            for item, record in self._run.entries
            if self._is_wanted(item, record, own)
        ]
        if len(fitted) == len(self._run.entries):
            self._run.window_id = window.window_id
        return fitted

    def _locate(self) -> list[Stored]:
        found = self._run.locate(self._items)
        if len(found) < len(self._items) and not (self._run.has_history or self._run.awaits_input):
            self._session._catch_up(self._run, len(self._items))
            return self._run.locate(self._items)
        return found

    def _ask(self, unstored: Sequence[Json] = (), **more: Any) -> Window | None:
        """Get the session's window. A streamed run stores its input later, so it is stored here.

        A window does not give the ids of what it leaves out, so those items get external ids. Even
        an empty `append` matters, since it tells the summariser what this window dropped.
        """
        run, new = self._run, [Stored(uuid4().hex, digest(item), False) for item in unstored]
        append = [{"message": i, "external_id": s.key} for i, s in zip(unstored, new, strict=True)]
        run.window, run.entries = None, []
        with suppress(SessionNotFoundError, ContextLimitError):
            create = bool(append) and self._session._create
            run.window = self._client.window(
                self._id, append=append, create=create, **(self._options | more)
            )
            run.entries = without_instructions(run.window, self._options["instructions"])
            run.stored += new
            run.made_session |= run.window.created
            if new:
                self._session._stored_early = [stored.digest for stored in new]
                run.awaits_input = False
        return run.window

    def _serves(self, window: Window, own: Mapping[str, Json]) -> bool:
        """Whether all that the window has done to the input was for the input's own sake."""
        entries = self._run.entries
        missing = own.keys() - {key_of(record) for _, record in entries}
        if all(self._is_wanted(item, record, own) for item, record in entries):
            return len(missing) <= window.dropped.messages  # Or the session has lost some.
        return not missing and not any(_CUTS.intersection(r.changes) for _, r in entries)

    def _is_wanted(self, item: Json, record: WindowRecord, own: Mapping[str, Json]) -> bool:
        if record.reason == "stand_in":
            return any(call.get("call_id") == item.get("call_id") for call in self._items)
        if record.id is None or key_of(record) in own:
            return True
        return self._is_the_sessions_own(item, record)

    def _is_the_sessions_own(self, item: Json, record: WindowRecord) -> bool:
        """Whether it came from `create`, or is a pin that the runner had no chance to leave out."""
        prompt = self._session._create.get("system_prompt")
        if prompt and record.reason == "pinned" and item.get("content") == prompt:
            return True
        if record.reason != "pinned" and not self._run.made_session:
            return False
        return all(stored.key != key_of(record) for stored in self._run.stored)

    def _by_itself(self) -> list[Any]:
        run = self._run
        if run.window is None and not run.window_is_unusable:
            run.window_is_unusable = self._ask(record=False) is None
        options = self._with_policy() | {"context": _sections(run.window) if run.window else None}
        return fit_items(self._client, self._with_pins(), options, self._id)

    def _with_pins(self) -> list[Json]:
        """The input in envelopes, after the session's pins that the runner does not know of."""
        pins = [(item, record) for item, record in self._run.entries if record.reason == "pinned"]
        keys = {key_of(record) for _, record in pins}
        pinned = {s.digest for s in self._run.stored if s.pinned or s.key in keys}
        digests = list(map(digest, self._items))
        others = [
            {"message": _as_input(item, None), "pinned": True}
            for item, record in pins
            if self._is_the_sessions_own(item, record) and digest(item) not in digests
        ]
        pairs = zip(self._items, digests, strict=True)
        return [*others, *({"message": i, "pinned": True} if d in pinned else i for i, d in pairs)]

    def _with_policy(self) -> dict[str, Any]:
        if self._run.policy is None:
            try:
                self._run.policy = self._client.get_session(self._id).policy
            except SessionNotFoundError:
                self._run.policy = self._session._create.get("policy") or {}
        return {**self._run.policy, **self._options}


def _as_input(item: Json, own: Json | None) -> Json:
    """Take off a stored item what the runner has taken off its `own` copy."""
    unwanted = (*PRIVATE_KEYS, *(["id"] if own and "id" not in own else []))
    return {key: value for key, value in item.items() if key not in unwanted}


def _sections(window: Window) -> dict[str, Json]:
    """A window's sections, summary and recalled messages, as sections for another.

    They are found by their tags, since a model's dialect may have merged them with other messages.
    In a window that has any, the history's own tags are escaped.
    """
    if not has_blocks(window):
        return {}
    texts = (
        text for item in window.messages if item.get("role") == "user" for text in _texts(item)
    )
    found = (match for text in texts for match in _TAGGED.findall(text))
    return {html.unescape(name) or tag: {"content": content} for tag, name, content in found}


def _texts(item: Json) -> list[str]:
    content = item["content"]
    return [content] if isinstance(content, str) else [part.get("text", "") for part in content]


def _sendable(items: Sequence[Json]) -> list[Json]:
    """Cut `items` down to what one request to Transom can hold.

    The newest are kept. So are the older ones that a window may need: the pinned ones, and the
    first and last user messages.
    """
    start = len(items) - len(newest_batch(items))
    older = list(enumerate(items[:start]))
    users = [n for n, item in older if item.get("role") == "user"]
    pins = [n for n, i in older if i.get("pinned") or i.get("role") in ("system", "developer")]
    return [*(items[n] for n in sorted({*pins, *users[:1], *users[-1:]})), *items[start:]]
