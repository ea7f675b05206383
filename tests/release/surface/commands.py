"""The commands, with their options and arguments."""

import click

from tests.release.surface.schemas import Comparison, each_kept
from transom.cli import main
from transom.tokens.vocabulary.__main__ import main as save_vocabularies

_PROGRAMS = {"transom": main, "python -m transom.tokens.vocabulary": save_vocabularies}
_TYPES = {
    "Bool": "boolean",
    "Int": "integer",
    "IntRange": "integer",
    "Float": "number",
    "FloatRange": "number",
}


def describe(programs=_PROGRAMS):
    """An option is listed under each of its spellings, and an argument under its position."""
    described = {}
    for name, command in programs.items():
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        options = [each for each in command.params if isinstance(each, click.Option)]
        described[name] = {
            **{f"argument {n}": _parameter(each) for n, each in enumerate(arguments, 1)},
            **{flag: _parameter(o) for o in options for flag in (*o.opts, *o.secondary_opts)},
        }
        subcommands = getattr(command, "commands", {})
        described |= describe({f"{name} {word}": each for word, each in subcommands.items()})
    return described


def breaks(old, new):
    return each_kept(_command_breaks, old, new, "")


def _parameter(parameter):
    info = parameter.to_info_dict()
    traits = {
        "required": info["required"],
        "flag": info.get("is_flag"),
        "repeats": info["multiple"] or info["nargs"] == -1,
        "variable": info["envvar"],
    }
    return {"schema": _schema(info), **{name: value for name, value in traits.items() if value}}


def _schema(info):
    """What a parameter accepts, as a JSON Schema. A path's demands are keywords of our own."""
    kind = info["type"]
    schema = {
        "type": _TYPES.get(kind["param_type"], "string"),
        "enum": list(kind["choices"]) if "choices" in kind else None,
        "exclusiveMinimum" if kind.get("min_open") else "minimum": kind.get("min"),
        "exclusiveMaximum" if kind.get("max_open") else "maximum": kind.get("max"),
        "default": info["default"],
        "values": info["nargs"] if info["nargs"] > 1 else None,
    }
    if kind["param_type"] == "Path":
        demands = {
            "mustExist": kind["exists"],
            "noFile": not kind["file_okay"],
            "noFolder": not kind["dir_okay"],
            "noDash": not kind["allow_dash"],
        }
        schema |= {name: True for name, demanded in demands.items() if demanded}
    return {keyword: value for keyword, value in schema.items() if value is not None}


def _command_breaks(old, new, command):
    for name, now in new.items():
        if now.get("required") and not old.get(name, {}).get("required"):
            yield f"{command} {name}: is now required"
    yield from each_kept(_parameter_breaks, old, new, f"{command} ")


def _parameter_breaks(old, new, where):
    if old.get("flag") != new.get("flag"):
        yield f"{where}: {'now needs a' if old.get('flag') else 'now takes no'} value"
    if old.get("repeats") and not new.get("repeats"):
        yield f"{where}: can no longer be repeated"
    if "variable" in old and old["variable"] != new.get("variable"):
        yield f"{where}: no longer reads {old['variable']}"
    yield from Comparison().input_breaks(old["schema"], new["schema"], where)
