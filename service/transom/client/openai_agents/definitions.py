"""What the SDK sends for an agent beside its input, in a form that Transom can count."""

from typing import Any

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

from transom.client.options import Json

# These are for an MCP server. The model never reads them, so Transom is not sent them.
_CREDENTIALS = ("authorization", "headers")


def model_name(agent: Agent[Any]) -> str:
    name = getattr(agent.model, "model", agent.model)
    return name if isinstance(name, str) else get_default_model()


async def tools(agent: Agent[Any], context: Any) -> list[Json]:
    """The agent's tools and handoffs, as definitions to count.

    Disabled ones are included. That errs high, and avoids running the caller's checks twice.
    """
    own = [*agent.tools, *await agent.get_mcp_tools(RunContextWrapper(context))]
    handoffs = [to if isinstance(to, Handoff) else handoff(to) for to in agent.handoffs]
    return [
        *map(_definition, own),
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


def response_format(agent: Agent[Any]) -> Json | None:
    kind = agent.output_type
    if kind is None:
        return None
    schema = kind if isinstance(kind, AgentOutputSchemaBase) else AgentOutputSchema(kind)
    if schema.is_plain_text():
        return None
    return {"type": "json_schema", "name": "final_output", "schema": schema.json_schema()}
