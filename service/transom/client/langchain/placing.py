"""Decides which session a run of an agent belongs to.

A sub-agent inherits its parent's `thread_id`, so that alone would put both in one session.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from langgraph.config import get_config

from transom.client.langchain.messages import digest_of
from transom.client.wire import encode
from transom.errors import InvalidRequestError

# LangGraph has no public way to ask either question.
_CHECKPOINTER = "__pregel_checkpointer"
_RESUMING = "__pregel_resuming"
_OWNER = "transom_owner"
_MAX_PREFIX_LENGTH = 200


@dataclass(frozen=True)
class Place:
    """Where a run is: its session, and what LangGraph says about it."""

    session_id: str
    ancestors: tuple[str, ...]
    """The sessions of the agents that this one runs inside, innermost first."""
    namespace: str
    """LangGraph's name for a subgraph's state. It is empty for a graph of the top level."""
    is_derived: bool
    """Whether the session's id was made up for a sub-agent."""
    has_checkpointer: bool
    is_resumed: bool
    owner: str | None

    @property
    def is_single_use(self) -> bool:
        """A namespace names a task, unless the subgraph keeps its state for the whole thread."""
        return self.is_derived and (":" in self.namespace or not self.namespace)


@dataclass(frozen=True)
class _ToolCall:
    sessions: tuple[str, ...] = ()
    id: str | None = None
    owner: str | None = None


_enclosing: ContextVar[_ToolCall | None] = ContextVar("transom_tool_call", default=None)


def current_place(session_id: str | None, owner: str | None) -> Place:
    """The place of the running node, for a middleware that was given these.

    The run's own owner comes first. With neither, a sub-agent has that of the agent that runs it.
    """
    config = get_config().get("configurable", {})
    call = _enclosing.get() or _ToolCall()
    thread = () if config.get("thread_id") is None else (str(config["thread_id"]),)
    namespace = config.get("checkpoint_ns", "").rpartition("|")[0]  # The last part is the node's.
    ancestors = call.sessions or (thread if namespace else ())
    named = session_id if session_id is not None else next(iter(thread), None)
    is_inherited = session_id is None and bool(namespace)
    is_derived = bool(ancestors) and (is_inherited or named is None or named in call.sessions)
    if is_derived:
        named = _child_of(ancestors[0], namespace or call.id)
    if named is None:
        raise InvalidRequestError(
            "Give TransomMiddleware a `session_id`, or run the agent with "
            '`config={"configurable": {"thread_id": ...}}`.'
        )
    return Place(
        session_id=named,
        ancestors=tuple(each for each in ancestors if each != named),
        namespace=namespace,
        is_derived=is_derived,
        has_checkpointer=config.get(_CHECKPOINTER) is not None,
        is_resumed=bool(config.get(_RESUMING)),
        owner=next(
            (str(n) for n in (config.get(_OWNER), owner, call.owner) if n is not None), None
        ),
    )


@contextmanager
def inside_tool(place: Place, call_id: str | None) -> Iterator[None]:
    """Tell any agent that a tool invokes whose tool it is."""
    token = _enclosing.set(_ToolCall((place.session_id, *place.ancestors), call_id, place.owner))
    try:
        yield
    finally:
        _enclosing.reset(token)


def enclosing_session() -> tuple[str, str | None]:
    """The session whose agent called the running tool, and its owner."""
    if (call := _enclosing.get()) is None:
        raise InvalidRequestError("This tool runs only in an agent that has TransomMiddleware.")
    return call.sessions[0], call.owner


def _child_of(parent: str, invocation: str | None) -> str:
    """A resumed sub-agent has the same namespace as before, and so finds the same session."""
    return f"{parent[:_MAX_PREFIX_LENGTH]}:{digest_of(encode([parent, invocation]))}"
