"""Stores an agent's messages, and gives its model the session's window.

A reply is stored with the next model call or at the end of the run, so after any reviewer's edit.
The session itself says what is stored already, so a retried or resumed step stores nothing twice.
"""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config
from langgraph.runtime import Runtime

from transom.client.clients import Client
from transom.client.langchain.messages import from_window, id_of, to_envelope
from transom.client.options import Json, Policy
from transom.errors import InvalidRequestError, SessionNotFoundError

# How many messages other writers may add after this run's last, with that one still found.
_LOOK_BACK = 16
_STRATEGIES = (AutoStrategy, ProviderStrategy, ToolStrategy)


class TransomMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """For `create_agent`. Keywords are a policy, such as `max_tokens`.

    The session is `session_id`, or else each run's `thread_id`. It is made if it is missing.
    Counts are for the agent's model, unless `model` names another.
    """

    def __init__(
        self,
        session_id: str | None = None,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._policy = policy

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        return handler(self._fitted(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(await to_thread(self._fitted, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        session_id = self._session()
        if unstored := self._unstored(session_id, state["messages"]):
            self._client.append(session_id, unstored, create=True, model=self._model)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await to_thread(self.after_agent, state, runtime)

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        session_id = self._session()
        window = self._client.window(
            session_id,
            append=self._unstored(session_id, request.state["messages"]),
            create=True,
            model=self._model or _model_name(request),
            instructions=request.system_prompt,
            tools=_tools(request),
            tool_choice=request.tool_choice,
            response_format=_response_format(request),
            include="records",
            **self._policy,
        )
        return request.override(messages=from_window(window))

    def _session(self) -> str:
        if self._session_id is not None:
            return self._session_id
        if (thread_id := get_config().get("configurable", {}).get("thread_id")) is None:
            raise InvalidRequestError(
                "Give TransomMiddleware a `session_id`, or run the agent with "
                '`config={"configurable": {"thread_id": ...}}`.'
            )
        return str(thread_id)

    def _unstored(self, session_id: str, messages: Sequence[BaseMessage]) -> list[Json]:
        """Envelopes for the messages that follow the newest one that the session already has."""
        places = {message.id: n for n, message in enumerate(messages, 1)}
        records = self._client.list_messages(session_id, order="desc", page_size=_LOOK_BACK)
        stored = 0
        with suppress(SessionNotFoundError):
            ids = map(id_of, islice(records, len(messages) + _LOOK_BACK - 1))
            stored = next((places[id] for id in ids if id in places), 0)
        return [to_envelope(message) for message in messages[stored:]]


def _model_name(request: ModelRequest[Any]) -> str | None:
    names = (getattr(request.model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in names if name and isinstance(name, str)), None)


def _tools(request: ModelRequest[Any]) -> list[Json]:
    """The tools to count, including any that LangChain may add to get structured output.

    It chooses between tools and a response format only later, so both are counted.
    """
    tools: list[Json] = [
        tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools
    ]
    wanted = request.response_format
    if wanted is None or isinstance(wanted, ProviderStrategy):
        return tools
    return tools + [
        {"name": spec.name, "description": spec.description, "parameters": spec.json_schema}
        for spec in ToolStrategy(_schema(request)).schema_specs
    ]


def _response_format(request: ModelRequest[Any]) -> Any:
    wanted = request.response_format
    if wanted is None or isinstance(wanted, ToolStrategy):
        return None
    try:
        return ProviderStrategy(_schema(request)).to_model_kwargs()["response_format"]
    except ValueError:  # A union can only be asked for as tools.
        return None


def _schema(request: ModelRequest[Any]) -> Any:
    wanted = request.response_format
    return wanted.schema if isinstance(wanted, _STRATEGIES) else wanted
