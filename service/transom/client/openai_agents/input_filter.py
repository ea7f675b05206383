"""Fits what the runner is about to send.

It fits that input rather than the stored session, since handoffs and callbacks make the two differ.
"""

from asyncio import to_thread
from collections.abc import Sequence
from typing import Any, Unpack

from agents import (
    Agent,
    AgentOutputSchema,
    AgentOutputSchemaBase,
    FunctionTool,
    Handoff,
    RunContextWrapper,
    Tool,
    handoff,
)
from agents.models import get_default_model
from agents.run import CallModelData, ModelInputData

from transom.client.clients import Client
from transom.client.options import Json, Policy
from transom.client.wire import encode

# What one request may hold by default, less room for the items that `_sendable` adds.
_MOST_ITEMS = 9_000
_MOST_BYTES = 24 * 2**20
# These are for an MCP server. The model never reads them, so Transom is not sent them.
_CREDENTIALS = ("authorization", "headers")


class TransomInputFilter:
    """For `RunConfig.call_model_input_filter`. Keywords are a policy, such as `max_tokens`.

    It counts for the agent's model. Give `model` if the `RunConfig` names another.
    """

    def __init__(
        self,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._client = client or Client(base_url, api_key)
        self._model = model
        self._policy = policy

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        agent, instructions = data.agent, data.model_data.instructions
        choice = agent.model_settings.tool_choice
        options: dict[str, Any] = {
            **self._policy,
            "model": self._model or _model_name(agent),
            "instructions": instructions,
            "tools": await _tools(agent, data.context),
            "tool_choice": choice if isinstance(choice, str) else None,
            "response_format": _response_format(agent),
            "include": "records",
        }
        items = await to_thread(self._fit, data.model_data.input, options)
        return ModelInputData(input=items, instructions=instructions)

    def _fit(self, items: Sequence[Json], options: dict[str, Any]) -> list[Any]:
        window = self._client.fit(_sendable(items), format="openai_responses", **options)
        pairs = zip(window.messages, window.records, strict=True)
        return [item for item, record in pairs if record.reason != "instructions"]


def _sendable(items: Sequence[Json]) -> list[Json]:
    """Cut `items` down to what one request to Transom can hold.

    The newest are kept. So are the older ones that a window may need: system and developer
    messages, and the first and last user messages.
    """
    start, room = len(items), _MOST_BYTES
    while start and len(items) - start < _MOST_ITEMS:
        room -= len(encode(items[start - 1]))
        if room < 0 and start < len(items):
            break
        start -= 1
    roles = [item.get("role") for item in items[:start]]
    users = [n for n, role in enumerate(roles) if role == "user"]
    pins = [n for n, role in enumerate(roles) if role in ("system", "developer")]
    return [*(items[n] for n in sorted({*pins, *users[:1], *users[-1:]})), *items[start:]]


def _model_name(agent: Agent[Any]) -> str:
    name = getattr(agent.model, "model", agent.model)
    return name if isinstance(name, str) else get_default_model()


async def _tools(agent: Agent[Any], context: Any) -> list[Json]:
    """The agent's tools and handoffs, as definitions to count.

    Disabled ones are included. That errs high, and avoids running the caller's checks twice.
    """
    tools = [*agent.tools, *await agent.get_mcp_tools(RunContextWrapper(context))]
    handoffs = [to if isinstance(to, Handoff) else handoff(to) for to in agent.handoffs]
    return [
        *map(_definition, tools),
        *(_function(to.tool_name, to.tool_description, to.input_json_schema) for to in handoffs),
    ]


def _definition(tool: Tool) -> Json:
    """What the SDK sends for a tool, as far as the model reads it."""
    if isinstance(tool, FunctionTool):
        return _function(tool.name, tool.description, tool.params_json_schema)
    if config := getattr(tool, "tool_config", None):
        return {key: value for key, value in config.items() if key not in _CREDENTIALS}
    definition = {"type": tool.name}
    for field in ("description", "parameters"):
        if value := getattr(tool, field, None):
            definition[field] = value
    if skills := (getattr(tool, "environment", None) or {}).get("skills"):
        return {**definition, "skills": [[s.get("name"), s.get("description")] for s in skills]}
    return definition


def _function(name: str, description: str, parameters: Json) -> Json:
    return {"type": "function", "name": name, "description": description, "parameters": parameters}


def _response_format(agent: Agent[Any]) -> Json | None:
    kind = agent.output_type
    if kind is None:
        return None
    schema = kind if isinstance(kind, AgentOutputSchemaBase) else AgentOutputSchema(kind)
    if schema.is_plain_text():
        return None
    return {"type": "json_schema", "name": "final_output", "schema": schema.json_schema()}
