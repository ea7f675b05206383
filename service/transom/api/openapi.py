"""The OpenAPI document, made from the same types that parse requests and encode answers."""

from collections.abc import AsyncIterator, Iterable
from importlib.metadata import version
from typing import Any, get_args, get_origin

from litestar import Response

from transom.api import descriptions, problems
from transom.api.endpoint import Endpoint, Routes
from transom.api.schemas import Schema, Schemas
from transom.runtime.caller import Outcome
from transom.turns.shapes import Creation

_TEXT = {"type": "string"}
_ABOUT = """\
Bodies are read as JSON whatever their `Content-Type`. An unknown field or query parameter is an
error, except inside a message, where everything is kept. Answers may gain fields, and each has an
`X-Request-Id`.
"""
_KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "From `transom keys create`, or TRANSOM_API_KEY. A server on loopback needs "
    "none until its database has had one.",
}
_WRITE_HEADERS = {
    "Idempotency-Key": "A repeat within 24 hours changes nothing, and gets the first answer.",
    "If-Match": "Write only if the session still has this ETag.",
    "If-None-Match": "With `*`, write only if the target does not exist yet.",
}
_FILTER = {
    "name": "metadata.KEY",
    "in": "query",
    "description": "Only sessions whose metadata has this value, as text, under any name KEY.",
    "schema": _TEXT,
}
_DENIALS = {
    "401": "The key is missing, unknown, revoked or expired.",
    "403": "The key is read-only, or a server with no key was reached from elsewhere.",
}
_FROM_THE_HTTP_SERVER = {
    "414": "The URL is over 64 KiB. There is no body.",
    "431": "The URL and the headers are too large. There is no body.",
}
_FAILURES = {
    "4XX": "Refused. Nothing has changed.",
    "503": "The database is unavailable, or the server too busy. Try again after `Retry-After`.",
}


def document(tables: Iterable[Routes]) -> Schema:
    schemas = Schemas()
    paths: dict[str, Schema] = {}
    for routes in tables:
        for endpoint in routes:
            operation = _operation(endpoint, schemas) | {"tags": [routes.tag]}
            paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Transom",
            "version": version("transom"),
            "summary": "Keeps agents' conversations, and hands back the window to send.",
            "description": _ABOUT,
        },
        "paths": paths,
        "components": {"schemas": schemas.components, "securitySchemes": {"key": _KEY}},
    }


def _operation(endpoint: Endpoint, schemas: Schemas) -> Schema:
    summary, _, description = endpoint.description.partition("\n\n")
    operation: Schema = {
        "operationId": endpoint.function.__name__,
        "summary": summary,
        "description": description,
        "security": [] if endpoint.public else [{"key": []}],
        "parameters": _parameters(endpoint, schemas),
        "responses": _answers(endpoint, schemas) | _failures(endpoint, schemas),
    }
    if endpoint.body:
        example = {} if endpoint.example is None else {"example": endpoint.example}
        operation["requestBody"] = {
            "required": not endpoint.body_is_optional,
            "content": {"application/json": {"schema": schemas.of(endpoint.body), **example}},
        }
    return operation


def _parameters(endpoint: Endpoint, schemas: Schemas) -> list[Schema]:
    parameters = [_in_path(endpoint.path, name) for name in endpoint.path_parameters]
    if endpoint.query:
        query = schemas.fields_of(endpoint.query)
        parameters += [
            _in_query(name, schema) | {"required": name in query["required"]}
            for name, schema in query["properties"].items()
        ]
    if endpoint.writes or endpoint.query is Creation:
        parameters += [
            {"name": name, "in": "header", "description": description, "schema": _TEXT}
            for name, description in _WRITE_HEADERS.items()
        ]
    return [*parameters, _FILTER] if endpoint.filters else parameters


def _in_path(path: str, name: str) -> Schema:
    parameter = {"name": name, "in": "path", "required": True, "schema": _TEXT | {"minLength": 1}}
    for ending, (description, example) in descriptions.PATH.items():
        if ending in path and ending.endswith(f"{{{name}}}"):
            parameter |= {"description": description, "example": example}
    return parameter


def _in_query(name: str, field: Schema) -> Schema:
    """A query has no nulls, and an array only where nothing else will do."""
    about = {"description": field.pop("description")} if "description" in field else {}
    options = [s for s in field.get("anyOf", [field]) if s.get("type") != "null"]
    options = [s for s in options if s.get("type") != "array"] or options
    schema = options[0] if len(options) == 1 else {"anyOf": options}
    return {"name": name, "in": "query", "schema": schema, **about}


def _answers(endpoint: Endpoint, schemas: Schemas) -> Schema:
    shape: Any = endpoint.answer
    answer: Schema = {"description": "Done."}
    if get_origin(shape) is Outcome:
        shape = get_args(shape)[0]
        answer["headers"] = {"ETag": {"description": "The session's version.", "schema": _TEXT}}
    if get_origin(shape) in (AsyncIterator, Response):
        answer["content"] = {"text/plain": {"schema": _TEXT}}
    elif shape not in (None, type(None)):
        answer["content"] = {"application/json": {"schema": schemas.of(shape)}}
    may_exist = endpoint.body and "if_exists" in getattr(endpoint.body, "__struct_fields__", ())
    return dict.fromkeys([str(endpoint.status), *(["200"] if may_exist else [])], answer)


def _failures(endpoint: Endpoint, schemas: Schemas) -> Schema:
    if problems.speaks_openai(endpoint.path):
        content = {"application/json": {"schema": schemas.of(problems.OpenAIProblem)}}
    else:
        content = {problems.MEDIA_TYPE: {"schema": schemas.of(problems.Problem)}}
    failures = _FAILURES if endpoint.public else _DENIALS | _FAILURES
    own = {status: {"description": text, "content": content} for status, text in failures.items()}
    return own | {status: {"description": text} for status, text in _FROM_THE_HTTP_SERVER.items()}
