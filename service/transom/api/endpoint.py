"""Declares a route once, for the router, the OpenAPI document and the access checks.

A route's function takes `request`, and any of its path's parameters, `query` and `body`. Litestar's
own parsing ignores unknown fields, coerces types and cannot keep JSON as it was sent, so the
annotations are handed to msgspec instead.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, get_type_hints

import msgspec
import msgspec.inspect

Method: TypeAlias = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Function: TypeAlias = Callable[..., Awaitable[Any]]


class Options(TypedDict, total=False):
    status: int
    writes: bool
    """By default, true for every method but GET."""
    public: bool
    """It needs no key."""
    filters: bool
    """The query may hold `metadata.KEY=VALUE`."""
    open_ended: bool
    """The path's last parameter may hold `/`."""
    example: Any


class Endpoint:
    def __init__(self, function: Function, method: Method, path: str, options: Options) -> None:
        hints = get_type_hints(function, include_extras=True)
        self.function = function
        self.method = method
        self.path = path
        self.status = options.get("status", 200)
        self.writes = options.get("writes", method != "GET")
        self.public = options.get("public", False)
        self.filters = options.get("filters", False)
        self.open_ended = options.get("open_ended", False)
        self.example = options.get("example")
        self.description = inspect.getdoc(function) or ""
        self.segments = path.strip("/").split("/")
        self.query = hints.get("query")
        self.list_fields = _list_fields(self.query)
        self.body = hints.get("body")
        self.answer = hints["return"]
        self.decoder = msgspec.json.Decoder(self.body) if self.body else None

    @property
    def body_is_optional(self) -> bool:
        """A POST whose fields are all optional needs no body at all."""
        shape = msgspec.inspect.type_info(self.body)
        if self.method != "POST" or not isinstance(shape, msgspec.inspect.StructType):
            return False
        return not any(field.required for field in shape.fields)

    @property
    def path_parameters(self) -> list[str]:
        return [segment[1:-1] for segment in self.segments if segment.startswith("{")]


def _list_fields(query: Any) -> dict[str, str]:
    """Maps each name that a query may repeat, without any `[]`, to its field."""
    found = {}
    for field in getattr(msgspec.inspect.type_info(query), "fields", ()):
        if _takes_list(field.type):
            found[field.encode_name.removesuffix("[]")] = field.encode_name
    return found


def _takes_list(shape: msgspec.inspect.Type) -> bool:
    if isinstance(shape, msgspec.inspect.Metadata):
        return _takes_list(shape.type)
    if isinstance(shape, msgspec.inspect.UnionType):
        return any(map(_takes_list, shape.types))
    return isinstance(shape, msgspec.inspect.ListType)


class Routes(list[Endpoint]):
    """A module's endpoints, under one heading of the documents."""

    def __init__(self, tag: str) -> None:
        self.tag = tag

    def __call__(
        self, method: Method, path: str, **options: Unpack[Options]
    ) -> Callable[[Function], Function]:
        def declare(function: Function) -> Function:
            self.append(Endpoint(function, method, path, options))
            return function

        return declare
