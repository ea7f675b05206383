"""Renders tool definitions as the TypeScript that OpenAI's models are thought to be shown.

The layout is not documented. It is inferred from the token counts that the API reported.
"""

from typing import Any

from transom.tokens.definitions import MAX_DEPTH, Schema, as_json, as_text

# Inlining references can grow a schema exponentially, so it stops after this many characters.
_MAX_INLINED = 400_000
# No recording shows whether these reach the model, so they are counted as if they did.
_CONSTRAINTS = (
    *("format", "pattern", "minLength", "maxLength", "minItems", "maxItems", "examples"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)
_UNSHOWN = ("required", "additionalProperties")


def namespace(functions: list[Schema], *, multiline: bool) -> str:
    """The functions as one TypeScript namespace.

    `multiline` is the layout from gpt-5 on, with one property a line and the schema's description.
    """
    writer = _TypeWriter(multiline)
    body = "".join(f"{writer.function(function)}\n\n" for function in functions)
    return f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{body}}} // namespace functions"


def response_format(output: Schema) -> str:
    schema = as_json(_without_unshown(output.schema, 0))
    return f"# Response Formats\n\n## {output.name}\n\n{_comment(output.description)}{schema}"


def _without_unshown(value: Any, depth: int, *, names: bool = False) -> Any:
    """Drop the keywords that the model is not shown. With `names`, the keys are property names."""
    if isinstance(value, list) and depth < MAX_DEPTH:
        return [_without_unshown(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {
            key: _without_unshown(item, depth + 1, names=not names and key == "properties")
            for key, item in value.items()
            if names or key not in _UNSHOWN
        }
    return value


def _comment(value: Any) -> str:
    text = as_text(value).strip()
    return "// " + text.replace("\n", "\n// ") + "\n" if text else ""


def _notes(schema: Any) -> str:
    """The comment lines that go above a property: its title, description and constraints."""
    if not isinstance(schema, dict):
        return ""
    title, description = _comment(schema.get("title")), _comment(schema.get("description"))
    # A list of types costs as if each alternative repeated the description.
    description *= 3 if isinstance(schema.get("type"), list) else 1
    limits = "".join(f"// {key}: {as_text(schema[key])}\n" for key in _CONSTRAINTS if key in schema)
    return title + ("//\n" if title and description else "") + description + limits


class _TypeWriter:
    """Writes JSON Schemas as TypeScript types, with their references inlined."""

    def __init__(self, multiline: bool) -> None:
        self._multiline = multiline
        self._root: Any = None
        self._being_inlined: set[int] = set()
        self._room = _MAX_INLINED

    def function(self, function: Schema) -> str:
        self._root = schema = function.schema
        head = f"{_comment(function.description)}type {function.name} = "
        if not schema or (_is_object(schema) and not schema.get("properties")):
            return f"{head}() => any;"
        self._being_inlined = {id(schema)}
        return f"{head}(_: {self._heading(schema)}{self._type(schema, 0)}) => any;"

    def _heading(self, schema: Any) -> str:
        if not isinstance(schema, dict):
            return ""
        return _notes(schema) if self._multiline else _comment(schema.get("title"))

    def _type(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return "any" if isinstance(schema, bool | None) else as_json(schema)
        if "$ref" in schema:
            return self._reference(schema["$ref"], depth)
        if isinstance(values := schema.get("enum"), list):
            return " | ".join(map(as_json, values))
        if "const" in schema:
            return as_json(schema["const"])
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        shapes = [self._option(option, depth + 1) for option in _as_list(options)]
        if not shapes or "properties" in schema:
            shapes += self._kinds(schema, depth)
        return "\n | ".join(shapes) if options else " | ".join(shapes)

    def _option(self, schema: Any, depth: int) -> str:
        return _notes(schema) + self._type(schema, depth)

    def _kinds(self, schema: dict[str, Any], depth: int) -> list[str]:
        default = "object" if "properties" in schema else "any"
        kinds = dict.fromkeys(map(as_text, _as_list(schema.get("type")) or [default]))
        return [self._kind(kind, schema, depth) for kind in kinds]

    def _kind(self, kind: str, schema: dict[str, Any], depth: int) -> str:
        if kind == "object":
            return self._object(schema, depth)
        if kind == "array":
            items = _as_list(schema.get("prefixItems")) + _as_list(schema.get("items"))
            shape = " | ".join(self._option(item, depth + 1) for item in items) or "any"
            return f"{shape}[]"
        return "number" if kind == "integer" else kind

    def _object(self, schema: dict[str, Any], depth: int) -> str:
        properties = schema.get("properties")
        if not isinstance(properties, dict) or not properties:
            values = schema.get("additionalProperties")
            return (
                as_json(properties or values)
                if properties or isinstance(values, dict)
                else "object"
            )
        required = {name for name in _as_list(schema.get("required")) if isinstance(name, str)}
        lines = [
            self._property(f"{name}" if name in required else f"{name}?", value, depth + 1)
            for name, value in properties.items()
        ]
        if self._multiline or any("//" in line for line in lines):
            block = "{\n" + "\n".join(lines) + "\n}"
            return block.replace("\n", "\n  ") if depth else block
        return "{ " + " ".join(lines).removesuffix(",") + " }"

    def _property(self, label: str, schema: Any, depth: int) -> str:
        line = f"{_notes(schema)}{label}: {self._type(schema, depth)},"
        if isinstance(schema, dict) and "default" in schema:
            return f"{line} // default: {as_json(schema['default'])}"
        return line

    def _reference(self, pointer: Any, depth: int) -> str:
        target = self._resolve(pointer)
        if target is None or id(target) in self._being_inlined or self._room <= 0:
            return "any"
        self._room -= len(as_json(target))
        self._being_inlined.add(id(target))
        text = self._option(target, depth + 1)
        self._being_inlined.remove(id(target))
        return text

    def _resolve(self, pointer: Any) -> dict[str, Any] | None:
        target = self._root
        for key in as_text(pointer).split("/")[1:]:
            key = key.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target if isinstance(target, dict) else None


def _is_object(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.keys().isdisjoint(
        ("$ref", "anyOf", "oneOf", "allOf")
    )


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value is None else [value]
