"""JSON Schemas of the API's types, gathered for the OpenAPI document."""

from typing import Any, TypeAlias

import msgspec

from transom.api import descriptions
from transom.api.message_shapes import UNIONS

Schema: TypeAlias = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"


class Schemas:
    def __init__(self) -> None:
        self.components: dict[str, Schema] = {}
        for name, shapes in UNIONS.items():
            self.components[name] = {"anyOf": [self.of(shape) for shape in shapes]}

    def of(self, shape: Any) -> Schema:
        schema, components = self._generate(shape)
        for name, component in components.items():
            self._add(name, component)
        return schema

    def fields_of(self, struct: type) -> Schema:
        """A struct's schema in place, for a query. The struct does not become a component."""
        schema, components = self._generate(struct)
        own = components.pop(schema["$ref"].rpartition("/")[2])
        for name, component in components.items():
            self._add(name, component)
        return own

    def _add(self, name: str, component: Schema) -> None:
        if self.components.setdefault(name, component) != component:
            raise TypeError(f"Two of the API's types are named {name}.")

    def _generate(self, shape: Any) -> tuple[Schema, dict[str, Schema]]:
        (schema,), components = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
        return _linked(schema), {name: _described(_linked(c)) for name, c in components.items()}


def _linked(schema: Any) -> Any:
    """Point raw JSON that is titled as a message to its shapes, and translate patterns."""
    if isinstance(schema, list):
        return [_linked(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(title := schema.get("title"), str) and title in UNIONS and "type" not in schema:
        rest = {name: value for name, value in schema.items() if name != "title"}
        return {"$ref": _REFERENCE.format(name=title), **rest}
    if isinstance(pattern := schema.get("pattern"), str):
        # JSON Schema's `$` is Python's `\Z`. Python's own `$` would let a final newline through.
        schema = schema | {"pattern": pattern.replace(r"\Z", "$")}
    return {name: _linked(value) for name, value in schema.items()}


def _described(component: Schema) -> Schema:
    """Add descriptions to fields. A request is told from an answer by forbidding unknown ones."""
    words = (
        descriptions.REQUEST
        if component.get("additionalProperties") is False
        else descriptions.ANSWER
    )
    for name, field in component.get("properties", {}).items():
        if name in words:
            field.setdefault("description", words[name])
    return component
