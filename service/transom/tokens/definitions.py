"""Reads tools, `tool_choice` and `response_format` in any provider's shape, refusing nothing."""

import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from transom.messages import FORMATS, jsontext
from transom.messages.content import Tool

MAX_DEPTH = 64
"""How many levels of a caller's JSON are looked into. Anything deeper is counted as text."""

# Providers do not publish what a built-in tool adds to the prompt. These are allowances in tokens,
# by the start of the tool's type.
_BUILT_IN = {
    "web_search": 4_500,
    "computer": 2_500,
    "code_": 2_500,
    "mcp": 4_000,
    "tool_search": 500,
}
_OTHER_BUILT_IN = 1_500


class Schema(NamedTuple):
    """A named JSON Schema: a function's parameters, or the shape that the answer must have."""

    name: str
    description: str
    schema: Any


class Definitions(NamedTuple):
    """A request's tools and response format, in a form that is the same for every provider."""

    functions: list[Schema]
    others: list[Any]
    """Built-in tools, and whatever else is not a function."""
    forced: bool
    """Whether `tool_choice` makes the model call a tool."""
    choice: str
    """What `tool_choice` names, if it names anything."""
    output: Schema | None

    @property
    def has_tools(self) -> bool:
        return bool(self.functions or self.others)


def read_definitions(tools: Any, tool_choice: Any, response_format: Any) -> Definitions:
    for format in FORMATS.values():
        tools, tool_choice = format.unwrap_tools(tools, tool_choice)
    functions, others = [], []
    for tool in map(dumped, _each(tools)):
        if defined := _functions(tool):
            functions += defined
        else:
            others.append(tool)
    mode = tool_choice.get("type") if isinstance(tool_choice, dict) else tool_choice
    forced = mode not in (None, "auto", "none")
    return Definitions(functions, others, forced, _choice(tool_choice), _output(response_format))


def allowance(tool: Any) -> int:
    """Tokens set aside for the hidden prompt of a tool that is not a function."""
    kind = tool.get("type") if isinstance(tool, dict) else None
    if not isinstance(kind, str) or kind in ("custom", "function", "namespace"):
        return 50
    return next((n for start, n in _BUILT_IN.items() if kind.startswith(start)), _OTHER_BUILT_IN)


def as_json(value: Any) -> str:
    """`value` as JSON, or as some other text if it cannot be JSON. This never raises."""
    try:
        return jsontext.encode(value).decode(errors="replace")
    except (TypeError, ValueError):  # Only a Python caller can pass what JSON cannot hold.
        return ascii(value)
    except RecursionError:
        return reprlib.repr(value)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else as_json(value)


def _each(tools: Any) -> Iterator[Any]:
    if isinstance(tools, list | tuple):
        yield from tools
    elif tools:
        yield tools


def dumped(tool: Any) -> Any:
    """An SDK's own object, which only a Python caller can pass, as its JSON."""
    if not hasattr(tool, "model_dump"):
        return tool
    return tool.model_dump(mode="json", by_alias=True, exclude_none=True)


def _functions(tool: Any) -> list[Schema]:
    """The functions in one entry of `tools`, as read by the first format that knows its shape."""
    readings = (format.read_tool(tool) for format in FORMATS.values() if isinstance(tool, dict))
    return [_schema_of(function) for function in next(filter(None, readings), ())]


def _schema_of(function: Tool) -> Schema:
    examples = f"\n{as_json(function.examples)}" if function.examples else ""
    return Schema(as_text(function.name), as_text(function.description) + examples, function.schema)


def _choice(tool_choice: Any) -> str:
    if not isinstance(tool_choice, dict):
        return ""
    return as_text(_inner(_inner(tool_choice, "function"), "custom").get("name"))


def _output(response_format: Any) -> Schema | None:
    if not response_format:
        return None
    if not isinstance(response_format, dict):
        return Schema("", "", response_format)
    body = _inner(_inner(response_format, "format"), "json_schema")
    if body.get("type") in ("text", "json_object") and "schema" not in body:
        return None
    name, description = as_text(body.get("name")), as_text(body.get("description"))
    return Schema(name, description, body.get("schema", body))


def _inner(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """The object under `key`, or `holder` itself, since providers differ in what they nest."""
    value = holder.get(key)
    return value if isinstance(value, dict) else holder
