"""Describes the parts of a model request that are not messages, so that a window counts them."""

from typing import Any

from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.utils.function_calling import convert_to_openai_tool

from transom.client.options import Json, WindowOptions

_STRATEGIES = (AutoStrategy, ProviderStrategy, ToolStrategy)


def window_options(request: ModelRequest[Any], model: str | None) -> WindowOptions:
    return {
        "model": model or _model_name(request),
        "instructions": request.system_prompt,
        "tools": _tools(request),
        "tool_choice": request.tool_choice,
        "response_format": _response_format(request),
    }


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
