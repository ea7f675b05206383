"""The Python names that docs/design.md calls public.

A function is described by its signature, and a class by its bases and its members.
"""

import ast
import inspect
from importlib import import_module
from importlib.util import find_spec
from textwrap import dedent
from typing import Protocol, get_type_hints, is_typeddict

from tests.release.surface import signatures
from tests.release.surface.schemas import each_kept
from transom.client import AsyncClient, Client
from transom.store.graph_client import PostgresGraphClient
from transom.window import ContextWindow

_PUBLIC_BY_ALL = (
    "transom",
    "transom.client",
    "transom.client.langchain",
    "transom.client.openai_agents",
    "transom.client.pydantic_ai",
    "transom.context",
    "transom.tokens",
    "transom.window",
)
_PUBLIC_CLASSES = ("transom.client.answers", "transom.client.options", "transom.errors")

# These are handed to a strategy. Only the members that docs/design.md describes are public.
_ONLY = {"Step": {"seq", "calls"}, "Selection": {"add", "fill"}}
# These members take internal objects, so no outside program can call them.
_EXCEPT = {
    "ContextWindow": {"__init__"},
    "PostgresGraphClient": {"complete_batch", "complete_walk"},
}
_INTERNAL_PARAMETERS = {"Selection.fill": {"sliding"}}

_OPERATORS = ("call", "enter", "exit", "aenter", "aexit", "add", "sub", "iter", "len", "getitem")
_SPECIAL = {f"__{name}__" for name in _OPERATORS}
_WRITABLE, _READ_ONLY = "attribute", "read-only attribute"


def describe(names=None):
    names = _public_names() if names is None else names
    classes = {value for value in names.values() if inspect.isclass(value)}
    return {
        name: _class(value, classes) if inspect.isclass(value) else _value(value)
        for name, value in names.items()
    }


def breaks(old, new):
    return each_kept(_breaks, old, new, "")


def _public_names():
    names = {
        "transom.store.graph_client.PostgresGraphClient": PostgresGraphClient,
        "transom.ContextWindow.selection()": get_type_hints(ContextWindow.selection)["return"],
    }
    # An earlier release lacks some of these. One that a later release lacks shows as removed.
    for module in map(import_module, filter(find_spec, _PUBLIC_BY_ALL)):
        names |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    for module in map(import_module, _PUBLIC_CLASSES):
        for name, value in inspect.getmembers(module, inspect.isclass):
            if _package(value) == "transom" and not name.startswith("_"):
                names[f"{module.__name__}.{name}"] = value
    return dict(sorted(names.items()))


def _value(value):
    return signatures.describe(value) if callable(value) else _READ_ONLY


def _class(cls, public):
    if is_typeddict(cls):
        return f"def{inspect.Signature(signatures.keywords(cls))}"
    members = _members(cls)
    if cls.__name__ in _ONLY:
        shown = {name: members[name] for name in sorted(_ONLY[cls.__name__] & members.keys())}
        return {"members": {n: _READ_ONLY if m == _WRITABLE else m for n, m in shown.items()}}
    hidden = _EXCEPT.get(cls.__name__, ())
    described = {"members": {name: members[name] for name in sorted(members) if name not in hidden}}
    if Protocol in cls.__bases__:
        return described | {"protocol": True}
    return described | {"bases": _bases(cls, public)}


def _bases(cls, public):
    """The public classes that it inherits from, and the other libraries' that it names."""
    named = {base for own in _own_classes(cls) for base in own.__bases__}
    foreign = {base for base in named if _package(base) not in (_package(cls), "abc", "typing")}
    bases = (public & set(cls.__mro__[1:])) | (foreign - {object})
    return sorted(base.__name__ for base in bases)


def _members(cls):
    members = {}
    for own in _own_classes(cls):
        assigned = [*inspect.get_annotations(own), *_assigned_to_self(own)]
        members |= dict.fromkeys(assigned, _attribute(cls)) | dict.fromkeys(vars(own))
    public = {
        name: described or _member(cls, name)
        for name, described in members.items()
        if name in _SPECIAL or not name.startswith("_")
    }
    if Protocol not in cls.__bases__:
        has_init = inspect.isfunction(cls.__init__)
        public["__init__"] = _member(cls, "__init__") if has_init else signatures.describe(cls)
    return public


def _member(cls, name):
    found = inspect.getattr_static(cls, name)
    if isinstance(found, property):
        return _WRITABLE if found.fset else _READ_ONLY
    if issubclass(cls, Exception) and name in ("code", "status"):
        return f"= {found!r}"
    if not callable(value := getattr(cls, name)):
        return _attribute(cls)
    if isinstance(found, staticmethod | classmethod):
        return f"static {signatures.describe(value)}"
    if cls in (Client, AsyncClient) and not inspect.isfunction(found):
        # An operation becomes blocking or async only when it is read from an instance.
        return signatures.describe(getattr(object.__new__(cls), name))
    internal = _INTERNAL_PARAMETERS.get(f"{cls.__name__}.{name}", ())
    return signatures.describe(value, without={"self", *internal})


def _attribute(cls):
    frozen = getattr(getattr(cls, "__struct_config__", None), "frozen", False)
    return _READ_ONLY if frozen else _WRITABLE


def _assigned_to_self(cls):
    """The attributes that its constructor sets, which the class itself does not list."""
    if not inspect.isfunction(init := vars(cls).get("__init__")) or Protocol in cls.__bases__:
        return []
    if init.__code__.co_filename.startswith("<"):  # It was generated, from annotations.
        return []
    return [
        node.attr
        for node in ast.walk(ast.parse(dedent(inspect.getsource(init))))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    ]


def _own_classes(cls):
    return [each for each in reversed(cls.__mro__) if _package(each) == _package(cls)]


def _package(cls):
    return cls.__module__.partition(".")[0]


def _breaks(old, new, where):
    if isinstance(old, dict) and isinstance(new, dict):
        yield from _class_breaks(old, new, where)
    elif _is_signature(old) and _is_signature(new):
        yield from signatures.breaks(old, new, where)
    elif old != new and (old, new) != (_READ_ONLY, _WRITABLE):
        old, new = ("class" if isinstance(each, dict) else each for each in (old, new))
        yield f"{where}: was `{old}`, and is `{new}`"


def _is_signature(described):
    return isinstance(described, str) and "def(" in described


def _class_breaks(old, new, where):
    for base in old.get("bases", ()):
        if base not in new.get("bases", ()):
            yield f"{where}: is no longer a subclass of {base}"
    yield from each_kept(_breaks, old["members"], new["members"], f"{where}.")
    if old.get("protocol"):
        # Outside programs implement a protocol, so here even an addition breaks them.
        for name, member in new["members"].items():
            if member != old["members"].get(name):
                yield f"{where}.{name}: existing implementations do not provide `{member}`"
