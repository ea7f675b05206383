"""The HTTP API, as its OpenAPI document gives it."""

from functools import partial

from tests.release.surface.schemas import Comparison, each_kept

_PROSE = {"description", "example", "examples", "title"}


def describe(document):
    """The operations and the schemas that they refer to, without the text meant for people."""
    operations = {
        f"{method.upper()} {path}": _operation(operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    schemas = {name: _bare(schema) for name, schema in document["components"]["schemas"].items()}
    return {"operations": operations, "components": {"schemas": schemas}}


def breaks(old, new):
    compare = partial(_operation_breaks, Comparison(old, new))
    return each_kept(compare, old["operations"], new["operations"], "")


def _operation(operation):
    """A body is described like a parameter. An answer's parts are its body and its headers."""
    inputs = {
        f"{parameter['in']} {parameter['name']}": _input(parameter, parameter["schema"])
        for parameter in operation.get("parameters", ())
    }
    body = operation.get("requestBody", {})
    for media_type, content in body.get("content", {}).items():
        inputs[media_type] = _input(body, content["schema"])
    answers = {
        status: {
            name: _bare(part["schema"])
            for name, part in (answer.get("content", {}) | answer.get("headers", {})).items()
        }
        for status, answer in operation["responses"].items()
    }
    return {"needs_key": bool(operation.get("security")), "inputs": inputs, "answers": answers}


def _input(owner, schema):
    return {"required": owner.get("required", False), "schema": _bare(schema)}


def _bare(schema):
    bare = {keyword: value for keyword, value in schema.items() if keyword not in _PROSE}
    for keyword, value in bare.items():
        if keyword == "properties":
            bare[keyword] = {name: _bare(field) for name, field in value.items()}
        elif keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
            bare[keyword] = list(map(_bare, value))
        elif keyword != "default" and isinstance(value, dict):
            bare[keyword] = _bare(value)
    return bare


def _operation_breaks(comparison, old, new, where):
    def input_breaks(before, now, where):
        return comparison.input_breaks(before["schema"], now["schema"], where)

    def answer_breaks(before, now, where):
        return each_kept(comparison.answer_breaks, before, now, f"{where} ")

    if new["needs_key"] and not old["needs_key"]:
        yield f"{where}: now needs a key"
    for name, now in new["inputs"].items():
        if now["required"] and not old["inputs"].get(name, {}).get("required"):
            yield f"{where}, {name}: is now required"
    yield from each_kept(input_breaks, old["inputs"], new["inputs"], f"{where}, ")
    yield from each_kept(answer_breaks, old["answers"], new["answers"], f"{where}, answer ")
