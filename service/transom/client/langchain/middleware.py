"""Stores an agent's messages, and gives its model the session's window.

The state is stored in the same request that asks for the window, and again at the end of the run.
A reply that calls tools is also stored at once, because the run may pause before either of those.
"""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import takewhile
from typing import Any, TypeAlias, Unpack, cast
from weakref import WeakKeyDictionary

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain_core.messages import AnyMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command

from transom.client import read_history as tool
from transom.client.adapters import NO_WINDOW
from transom.client.clients import Client
from transom.client.langchain import unstored
from transom.client.langchain.counted import window_options
from transom.client.langchain.messages import usage_of
from transom.client.langchain.placing import Place, current_place, enclosing_session, inside_tool
from transom.client.langchain.runs.appending import AppendingRun
from transom.client.langchain.runs.base import Memory, Run
from transom.client.langchain.runs.checkpointed import CheckpointedRun
from transom.client.options import Policy, SessionFields
from transom.errors import InvalidRequestError

_ToolResult: TypeAlias = ToolMessage | Command[Any]
_SESSIONS_REMEMBERED = 10_000


class TransomMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """For `create_agent`. Keywords are a policy, such as `max_tokens`.

    The session is `session_id`, or else each run's `thread_id`, and a sub-agent gets its own. If it
    is missing, it is made with the fields of `create`. Counts are for the agent's model, unless
    `model` names another. A run can name an owner as `transom_owner`, beside `thread_id`.
    `read_history` gives the agent that tool, which searches the `session` or all of its `owner`'s.
    """

    def __init__(
        self,
        session_id: str | None = None,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        create: SessionFields | None = None,
        read_history: tool.Scope | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._create: SessionFields = {"model": model, **(create or {})}
        self._policy = policy
        self._memory_of = lru_cache(_SESSIONS_REMEMBERED)(lambda session_id: Memory())
        self._runs: WeakKeyDictionary[object, dict[tuple[str, str], Run]] = WeakKeyDictionary()
        self._read_history = tool.checked(read_history)
        if read_history is not None:
            described: dict[str, Any] = {"name": tool.NAME, "description": tool.DESCRIPTION}
            self.tools = [
                StructuredTool(**described, args_schema=tool.parameters(), func=self._run_tool)
            ]

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        with self._running() as run:
            fitted, window_id = self._fitted(run, request)
            response = handler(fitted)
            _note_reply(run, request, response, window_id)
            return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        with self._running() as run:
            fitted, window_id = await to_thread(self._fitted, run, request)
            response = await handler(fitted)
            await to_thread(_note_reply, run, request, response, window_id)
            return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        with self._running() as run, inside_tool(run.place, request.tool_call["id"]):
            return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        with self._running() as run, inside_tool(run.place, request.tool_call["id"]):
            return await handler(request)

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        with self._running() as run:
            run.store(state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await to_thread(self.after_agent, state, runtime)

    def _run_tool(self, /, **arguments: Any) -> str:
        session_id, owner = enclosing_session()
        owner = owner if self._read_history == "owner" else None
        return self._client.read_history(session_id, arguments, owner=owner)

    def _fitted(self, run: Run, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], str | None]:
        """The request to send, and the id of the window that it holds."""
        state, options = request.state["messages"], window_options(request, self._model)
        is_edited = request.messages != state
        unrecorded: Policy = {"record": False} if is_edited else {}
        fitted = run.window(state, {**options, **self._policy, **unrecorded})
        window_id = NO_WINDOW if fitted is None or is_edited else fitted.window_id
        if fitted is None:
            policy: Policy = {**(self._create.get("policy") or {}), **self._policy}
            messages = unstored.fit(self._client, request.messages, {**options, **policy})
        elif is_edited:
            options["thinking"] = self._policy.get("thinking")
            messages = unstored.fit_edited(self._client, fitted, state, request.messages, options)
        else:
            messages = [message for message, _ in fitted.pairs]
        if not messages and request.system_message is None:
            raise InvalidRequestError("The run and its session have no messages to send the model.")
        return request.override(messages=cast(list[AnyMessage], messages)), window_id

    @contextmanager
    def _running(self) -> Iterator[Run]:
        run = self._current_run()
        try:
            yield run
        except GraphBubbleUp:  # An interrupt or a hand-off is no failure.
            raise
        except Exception:
            run.note_failure()
            raise

    def _current_run(self) -> Run:
        """LangGraph gives a run no id, but makes it a stream writer, which its subgraphs may share.

        Keeping this in the graph's state instead would show in the program's streams and snapshots.
        """
        place = current_place(self._session_id, self._create.get("owner"))
        runs = self._runs.setdefault(get_runtime().stream_writer, {})
        key = place.session_id, place.namespace
        return runs.get(key) or runs.setdefault(key, self._new_run(place))

    def _new_run(self, place: Place) -> Run:
        create = self._create.copy()
        if place.owner is not None:
            create["owner"] = place.owner
        if place.ancestors:
            create["metadata"] = {**(create.get("metadata") or {}), "parent": place.ancestors[0]}
        kind = CheckpointedRun if place.has_checkpointer else AppendingRun
        return kind(self._client, place, create, self._memory_of(place.session_id))


def _note_reply(
    run: Run, request: ModelRequest[Any], response: ModelResponse[Any], window_id: str | None
) -> None:
    """Store a reply that calls tools. Any other waits, so that a guardrail can redact it first."""
    run.window_id, run.usage = window_id, usage_of(response.result)
    reply = list(takewhile(lambda message: message.id is not None, response.result))
    if any(getattr(message, "tool_calls", None) for message in reply):
        run.store([*request.state["messages"], *reply])
