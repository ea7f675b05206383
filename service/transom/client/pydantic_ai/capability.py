"""Stores an agent's messages, and gives its model the session's window."""

from asyncio import to_thread
from contextvars import ContextVar
from copy import copy
from dataclasses import replace
from typing import Any, Self, Unpack
from uuid import uuid4

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapRunHandler
from pydantic_ai.messages import InstructionPart, ModelMessage
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_ai.models.fallback import FallbackModel

from transom.client import read_history as tool
from transom.client.clients import Client
from transom.client.options import Policy, SessionFields
from transom.client.pydantic_ai.restoring import from_records
from transom.client.pydantic_ai.run import CONTINUES, Run
from transom.errors import InvalidRequestError, SessionNotFoundError

# The runs that this code is inside of, outermost first.
_running: ContextVar[tuple[Run, ...]] = ContextVar("transom_running", default=())


class TransomCapability(AbstractCapability[Any]):
    """For an agent's or a run's `capabilities`. Keywords are a policy, such as `max_tokens`.

    The session is `session_id`, or else each run's `conversation_id`. If it is missing, it is made
    with `create`. Counts are for the agent's model, unless `model` names another.
    `read_history` gives the agent that tool, which searches the `session` or all of its `owner`'s.
    """

    def __init__(
        self,
        session_id: str | None = None,
        base_url: str | None = None,
        *,
        api_key: str | None = None,
        model: str | None = None,
        create: SessionFields | None = None,
        client: Client | None = None,
        read_history: tool.Scope | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._session_id = session_id
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._create: SessionFields = {**(create or {}), "format": "openai_chat"}
        self._policy = policy
        self._read_history = tool.checked(read_history)
        self._run: Run

    async def get_messages(self, session_id: str | None = None) -> list[ModelMessage]:
        """The session's whole history, which can be a run's `message_history`."""
        if (chosen := session_id or self._session_id) is None:
            raise InvalidRequestError("Give `get_messages` the id of a session.")
        records = self._client.list_messages(chosen, page_size=1000)
        try:
            return await to_thread(from_records, records)
        except SessionNotFoundError:
            return []

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a client, so an agent's spec cannot name it."""

    def get_ordering(self) -> CapabilityOrdering:
        """It goes last, to count what other capabilities have done to the request."""
        return CapabilityOrdering(position="innermost")

    def get_toolset(self) -> FunctionToolset[Any] | None:
        if self._read_history is None:
            return None
        described = tool.NAME, tool.DESCRIPTION, tool.parameters()
        return FunctionToolset([Tool.from_schema(self._run_tool, *described)])

    async def _run_tool(self, /, **arguments: Any) -> str:
        run = self._run
        owner = run.owner if self._read_history == "owner" else None
        return await to_thread(self._client.read_history, run.session_id, arguments, owner=owner)

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: WrapRunHandler
    ) -> AgentRunResult[Any]:
        self._run = self._begin(ctx)
        token = _running.set((*_running.get(), self._run))
        try:
            result = await handler()
        except Exception:
            await to_thread(self._run.take_back)
            raise
        finally:
            _running.reset(token)
        await to_thread(self._run.store, result.all_messages())
        return result

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        options = {
            **self._policy,
            "model": self._model or _model_name(request_context.model),
            **_counted(request_context),
        }
        messages = await to_thread(self._run.fit, request_context.messages, options)
        if self._run.continues and ctx.messages:
            ctx.messages[0].metadata = {**(ctx.messages[0].metadata or {}), CONTINUES: True}
        return replace(request_context, messages=messages)

    def _begin(self, ctx: RunContext[Any]) -> Run:
        """An agent that a tool runs gets a session of its own, whose metadata names the parent.

        It has the parent's owner too, unless it names one, so that an erasure takes both.
        """
        session_id, create = self._session_id or str(ctx.conversation_id), self._create
        if running := _running.get():
            metadata = {**(create.get("metadata") or {}), "parent": running[-1].session_id}
            create = {**create, "metadata": metadata}
            if create.get("owner") is None and running[-1].owner is not None:
                create["owner"] = running[-1].owner
            if any(run.session_id == session_id for run in running):
                session_id = uuid4().hex
        return Run(self._client, session_id, create, ctx.messages, str(ctx.run_id))


def _model_name(model: Model) -> str:
    """A `FallbackModel` has a name that lists all of its models. The first is the likeliest."""
    return _model_name(model.models[0]) if isinstance(model, FallbackModel) else model.model_name


def _counted(request: ModelRequestContext) -> dict[str, Any]:
    """What the model is sent beside the messages.

    Pydantic AI chooses between output tools and a response format only later, so both are counted.
    """
    parameters = request.model_request_parameters
    tools = [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters_json_schema,
            },
        }
        for tool in (*parameters.function_tools, *parameters.output_tools)
    ]
    instructions = InstructionPart.join(parameters.instruction_parts or [])
    counted = {"instructions": instructions, "tools": tools}
    if (output := parameters.output_object) is None:
        return counted
    schema = {"name": "result", "description": output.description, "schema": output.json_schema}
    return {**counted, "response_format": {"type": "json_schema", "json_schema": schema}}
