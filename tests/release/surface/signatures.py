"""Signatures as text, such as `async def(id, *, depth=1)`, and which changes to them break calls.

Annotations are left out, since they do not change which calls run.
"""

import ast
import inspect
from inspect import Parameter
from typing import Unpack, get_args, get_origin

import msgspec


class _Source(str):
    """A default that `inspect` prints without quotes."""

    __repr__ = str.__str__


_ANY_DEFAULT = _Source("...")


def describe(function, *, without=()):
    """`**options: Unpack[Options]` is spelled out as the keywords that it stands for."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is Unpack:
            parameters += keywords(get_args(parameter.annotation)[0])
        elif parameter.name not in without:
            default = _default(parameter.default)
            parameters.append(Parameter(parameter.name, parameter.kind, default=default))
    prefix = "async def" if inspect.iscoroutinefunction(function) else "def"
    return f"{prefix}{inspect.Signature(parameters)}"


def keywords(typed_dict):
    return [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=Parameter.empty if name in typed_dict.__required_keys__ else _ANY_DEFAULT,
        )
        for name in typed_dict.__annotations__
    ]


def breaks(old, new, where):
    """Yield each way in which a call that fitted `old` would not fit `new`, or would differ."""
    old, new = _Parsed(old), _Parsed(new)
    if old.prefix != new.prefix:
        yield f"{where}: was `{old.prefix}`, and is `{new.prefix}`"
    new_names = {name: name for name in old.by_keyword if name in new.by_keyword}
    for position, name in enumerate(old.by_position):
        now = new.by_position[position] if position < len(new.by_position) else None
        if now and name not in old.by_keyword:
            new_names[name] = now
        elif now != name and name in new_names:
            yield f"{where}: `{name}` is no longer at position {position}"
    for name, default in old.defaults.items():
        if name not in new_names:
            lost = "can no longer be a keyword" if name in new.defaults else "is gone"
            yield f"{where}: `{name}` {lost}"
        elif default is not None and (now := new.defaults[new_names[name]]) is None:
            yield f"{where}: `{name}` is now required"
        elif default not in (None, _ANY_DEFAULT) and now != default:
            yield f"{where}: the default of `{name}` was {default}, and is {now}"
    for name, default in new.defaults.items():
        if default is None and name not in (*new_names.values(), *old.defaults):
            yield f"{where}: `{name}` is now required"
    for stars in sorted(old.catch_alls - new.catch_alls):
        yield f"{where}: `{stars}` is gone"


def _default(value):
    if value is Parameter.empty:
        return value
    if hasattr(value, "factory"):  # A struct's mutable default.
        value = value.factory()
    if isinstance(value, msgspec.Struct):
        # Only the fields that were set are shown, so that the class may gain others.
        fields = [f for f in msgspec.structs.fields(value) if getattr(value, f.name) != f.default]
        given = ", ".join(f"{field.name}={getattr(value, field.name)!r}" for field in fields)
        return _Source(f"{type(value).__name__}({given})")
    return _Source(type(value).__name__ if repr(value).startswith("<") else repr(value))


class _Parsed:
    def __init__(self, text):
        self.prefix, _, rest = text.partition("(")
        found = ast.parse(f"def f({rest}: pass").body[0].args
        self.by_position = [each.arg for each in (*found.posonlyargs, *found.args)]
        self.by_keyword = [each.arg for each in (*found.args, *found.kwonlyargs)]
        names = [*self.by_position, *(each.arg for each in found.kwonlyargs)]
        required = [None] * (len(self.by_position) - len(found.defaults))
        defaults = [*required, *found.defaults, *found.kw_defaults]
        self.defaults = {n: d and ast.unparse(d) for n, d in zip(names, defaults, strict=True)}
        stars = {"*args": found.vararg, "**kwargs": found.kwarg}
        self.catch_alls = {name for name, present in stars.items() if present}
