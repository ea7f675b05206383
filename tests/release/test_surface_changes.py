"""The surface guard catches each kind of break, and lets each kind of addition pass."""

import json
from functools import reduce
from operator import getitem
from typing import Annotated, Literal, Protocol, TypedDict, Unpack

import click
import msgspec
import pytest
from msgspec import Meta

from tests.release import releases
from tests.release.surface import commands, http, python, settings, signatures
from transom.errors import InvalidRequestError, TransomError

GONE = object()
TEXT, NULL = {"type": "string"}, {"type": "null"}
LIST = "operations|GET /v1/sessions|"
LIMIT = LIST + "inputs|query limit|"
CREATE = "operations|POST /v1/sessions|"
NEW = "components|schemas|NewSession|"
SESSION = "components|schemas|Session|"
RECORD = "components|schemas|Record|"


def assert_reports(found, expected):
    """`expected` is a part of every sentence that is found, or None if there must be none."""
    found = list(found)
    assert bool(found) == bool(expected), found
    assert all(expected in sentence for sentence in found), found


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("operations|GET /v1/search", GONE, "GET /v1/search: is gone"),
        ("operations|GET /healthz|needs_key", True, "now needs a key"),
        (LIST + "inputs|query after", GONE, "query after: is gone"),
        (LIST + "inputs|query owner", {"required": True, "schema": TEXT}, "owner: is now required"),
        (LIMIT + "required", True, "limit: is now required"),
        (LIMIT + "schema|maximum", 999, "maximum was 1000, and is 999"),
        (LIMIT + "schema|minimum", 2, "minimum was 1, and is 2"),
        (LIMIT + "schema|default", 20, "the default was 100, and is 20"),
        (LIMIT + "schema|type", "string", "no longer accepts integer"),
        (LIMIT + "schema|multipleOf", 10, "multipleOf was None"),
        (CREATE + "inputs|application/json|required", True, "is now required"),
        (CREATE + "answers|200", GONE, "answer 200: is gone"),
        (CREATE + "answers|201|ETag", GONE, "ETag: is gone"),
        (NEW + "properties|ttl_seconds", GONE, ".ttl_seconds: is gone"),
        (NEW + "required", ["id"], ".id: is now required"),
        (NEW + "properties|id", TEXT, ".id: no longer accepts null"),
        (NEW + "properties|id|anyOf", [TEXT | {"maxLength": 9}, NULL], "maxLength was None"),
        (NEW + "properties|id|anyOf", [TEXT | {"pattern": "^a"}, NULL], "pattern was None"),
        (NEW + "properties|id|anyOf", [{"enum": ["a"]}, NULL], "no longer accepts string"),
        (NEW + "properties|if_exists|enum", ["error"], "no longer accepts 'return'"),
        (NEW + "properties|metadata|additionalProperties", TEXT, ".metadata.*: no longer accepts"),
        ("components|schemas|ChatMessage|additionalProperties", False, "unknown fields"),
        ("components|schemas|MessageEnvelope|properties|pinned", GONE, ".pinned: is gone"),
        ("components|schemas|ChatFunction|properties|name", GONE, ".function.name: is gone"),
        (SESSION + "properties|version", GONE, ".version: is gone"),
        (SESSION + "properties|warnings", GONE, ".warnings: is gone"),
        (SESSION + "required", [], "is now optional"),
        (SESSION + "properties|id", {"anyOf": [TEXT, NULL]}, ".id: may now be null"),
        (SESSION + "properties|id", {}, ".id: may now be any value"),
        (SESSION + "properties|format|enum", ["anthropic", "openai_chat"], "'openai_responses'"),
        (RECORD + "properties|tokens|type", "number", ".tokens: may now be number"),
        ("components|schemas|SectionReport|properties|sources", GONE, ".context.*.sources"),
        ("operations|GET /v1/owners", {"needs_key": True, "inputs": {}, "answers": {}}, None),
        (LIST + "inputs|query owner", {"required": False, "schema": TEXT}, None),
        (LIST + "answers|429", {}, None),
        (LIMIT + "schema|maximum", 5000, None),
        (LIMIT + "schema|minimum", GONE, None),
        (LIMIT + "schema|type", "number", None),
        (NEW + "properties|owner", TEXT, None),
        (NEW + "properties|id", {}, None),
        (NEW + "properties|id|anyOf", [TEXT, {"type": "integer"}, NULL], None),
        (NEW + "properties|if_exists|enum", ["error", "replace", "return"], None),
        (NEW + "additionalProperties", GONE, None),
        ("components|schemas|Policy|properties|preset", TEXT, None),
        ("components|schemas|MessageEnvelope|required", [], None),
        (SESSION + "properties|owner", TEXT, None),
        (SESSION + "properties|expires_at", TEXT, None),
        (SESSION + "properties|format", TEXT, None),
    ],
)
def test_only_a_removal_or_a_narrowing_breaks_the_http_api(path, value, expected):
    old, new = (releases.read("0.1.0", "http.json") for _ in range(2))
    *parents, key = path.split("|")
    parent = reduce(getitem, parents, new)
    if value is GONE:
        del parent[key]
    else:
        parent[key] = value
    assert_reports(http.breaks(old, new), expected)


def api(component, *, text="A tree.", fields=("title", "children")):
    """An OpenAPI document whose one schema refers to itself."""
    reference = {"$ref": f"#/components/schemas/{component}"}
    known = {"title": TEXT | {"description": text}, "children": {"items": reference}}
    content = {"content": {"application/json": {"schema": reference}}, "description": text}
    tree = {"type": "object", "title": component, "properties": {f: known[f] for f in fields}}
    operation = {"operationId": component, "requestBody": content, "responses": {"200": content}}
    document = {"paths": {"/": {"put": operation}}, "components": {"schemas": {component: tree}}}
    return http.describe(document)


def test_components_may_be_renamed_and_reworded():
    assert_reports(http.breaks(api("Tree"), api("Node", text="A node.")), None)


def test_a_field_named_like_a_keyword_is_still_compared():
    assert_reports(http.breaks(api("Tree"), api("Node", fields=["children"])), ".title: is gone")


def option(*flags, **traits):
    return [click.Option(flags or ["--size"], **traits)]


def argument(**traits):
    return [click.Argument(["file"], **traits)]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (option(), [], "tool run --size: is gone"),
        (option("-s", "--size"), option(), "-s: is gone"),
        (option("--pin/--no-pin"), option("--pin", is_flag=True), "--no-pin: is gone"),
        (option(), option(required=True), "is now required"),
        ([], option(required=True), "is now required"),
        (option(), option(type=int), "no longer accepts string"),
        (option(type=float), option(type=int), "no longer accepts number"),
        (option(type=int), option(type=click.IntRange(min=1)), "minimum was None"),
        (option(type=click.Choice("ab")), option(type=click.Choice("a")), "no longer accepts 'b'"),
        (option(default=1), option(default=2), "the default was 1, and is 2"),
        (option(is_flag=True, default=None), option(type=bool), "now needs a value"),
        (option(multiple=True), option(), "can no longer be repeated"),
        (option(envvar="SIZE"), option(), "no longer reads SIZE"),
        (argument(), [], "argument 1: is gone"),
        (argument(required=False), argument(), "is now required"),
        (argument(nargs=-1, required=True), argument(), "can no longer be repeated"),
        (argument(type=click.Path()), argument(type=click.Path(exists=True)), "mustExist"),
        ([], option() + argument(required=False), None),
        (option(), option("-s", "--size", help="How large.", envvar="SIZE", multiple=True), None),
        (option(required=True), option(), None),
        (option(type=click.IntRange(1, 9)), option(type=float), None),
        (option(type=click.Choice("a")), option(type=click.Choice("ab")), None),
    ],
)
def test_only_a_removal_or_a_narrowing_breaks_a_command(old, new, expected):
    old, new = (
        commands.describe({"tool": click.Group(commands=[click.Command("run", params=params)])})
        for params in (old, new)
    )
    assert_reports(commands.breaks(old, new), expected)


def test_a_command_may_be_added_but_not_removed():
    one, two = (
        commands.describe({"tool": click.Group(commands=list(map(click.Command, names)))})
        for names in (["run"], ["run", "stop"])
    )
    assert_reports(commands.breaks(one, two), None)
    assert_reports(commands.breaks(two, one), "tool stop: is gone")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([("port", int, 1)], [("http_port", int, 1)], "TRANSOM_PORT: is gone"),
        ([], [("port", int)], "TRANSOM_PORT: is now required"),
        ([("wait", float, 1)], [("wait", int, 1)], "no longer accepts number"),
        ([("port", int, 1)], [("port", Annotated[int, Meta(le=9)], 1)], "maximum"),
        ([("log", Literal["a", "b"], "a")], [("log", Literal["a"], "a")], "accepts 'b'"),
        ([("port", int, 1)], [("port", int, 2)], "the default was 1, and is 2"),
        ([("max_bytes", int, 2)], [("max_bytes", int, 1)], "the default was 2, and is 1"),
        ([("max_bytes", int, 1)], [("max_bytes", int, 2)], None),
        ([], [("port", int, 1)], None),
        ([("port", Annotated[int, Meta(le=9)], 1)], [("port", int | None, 1)], None),
        ([("log", Literal["a"], "a")], [("log", Literal["a", "b"], "a")], None),
    ],
)
def test_only_a_removal_or_a_narrowing_breaks_a_setting(old, new, expected):
    old, new = (settings.describe(msgspec.defstruct("Settings", fields)) for fields in (old, new))
    assert_reports(settings.breaks(old, new), expected)


class Depth(TypedDict, total=False):
    depth: int


class DepthAndModel(Depth, total=False):
    model: str


def with_depth(**options: Unpack[Depth]): ...
def with_depth_and_model(**options: Unpack[DepthAndModel]): ...
async def awaited(): ...


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (lambda a, b=1: 0, lambda a: 0, "`b` is gone"),
        (lambda a=1: 0, lambda b=1: 0, "`a` is gone"),
        (lambda a, b: 0, lambda b, a: 0, "is no longer at position"),
        (lambda a, b=1: 0, lambda a, c=1, b=1: 0, "`b` is no longer at position 1"),
        (lambda a: 0, lambda *, a: 0, "`a` is no longer at position 0"),
        (lambda a: 0, lambda a, /: 0, "`a` can no longer be a keyword"),
        (lambda a=1: 0, lambda a: 0, "`a` is now required"),
        (lambda a: 0, lambda a, *, b: 0, "`b` is now required"),
        (lambda *, a=1: 0, lambda *, a=2: 0, "the default of `a` was 1, and is 2"),
        (lambda **options: 0, lambda: 0, "`**kwargs` is gone"),
        (with_depth_and_model, with_depth, "`model` is gone"),
        (lambda: 0, awaited, "was `def`, and is `async def`"),
        (lambda a: 0, lambda a=1, b=2, *rest, c=3, **options: 0, None),
        (lambda a, /: 0, lambda b: 0, None),
        (lambda *, a, b: 0, lambda b, a: 0, None),
        (with_depth, with_depth_and_model, None),
        (with_depth, lambda depth=1: 0, None),
    ],
)
def test_only_a_change_that_breaks_a_call_breaks_a_signature(old, new, expected):
    assert_reports(signatures.breaks(*map(signatures.describe, (old, new)), "f"), expected)


def cls(*bases, **members):
    return type("Thing", bases, {"__module__": "library", **members})


def struct(*fields, **options):
    return msgspec.defstruct("Thing", fields, module="library", **options)


class Sized:
    def __init__(self):
        self.size = 0


class Unsized:
    def __init__(self):
        self._size = 0


class Reader(Protocol):
    def read(self): ...


class ReaderAndWriter(Reader, Protocol):
    def write(self): ...


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (cls(run=lambda self: 0), cls(), "Thing.run: is gone"),
        (cls(run=lambda self, a: 0), cls(run=lambda self: 0), "Thing.run: `a` is gone"),
        (cls(run=staticmethod(lambda: 0)), cls(run=lambda self: 0), "was `static def`"),
        (cls(__enter__=lambda self: 0), cls(), "__enter__: is gone"),
        (cls(), cls(__init__=lambda self, a: None), "__init__: `a` is now required"),
        (cls(size=property(len, len)), cls(size=property(len)), "is `read-only attribute`"),
        (cls(size=property(len)), cls(size=lambda self: 0), "is `def()`"),
        (Sized, Unsized, "Thing.size: is gone"),
        (struct(("id", str)), struct(), "gone"),
        (struct(), struct(("id", str)), "`id` is now required"),
        (struct(("id", str)), struct(("id", str), frozen=True), "is `read-only attribute`"),
        (cls(TransomError, code="a"), cls(TransomError, code="b"), "was `= 'a'`, and is `= 'b'`"),
        (cls(TransomError, status=404), cls(TransomError, status=410), "was `= 404`"),
        (cls(TransomError, ValueError), cls(TransomError), "is no longer a subclass of ValueError"),
        (
            cls(InvalidRequestError),
            cls(TransomError),
            "is no longer a subclass of InvalidRequestError",
        ),
        (DepthAndModel, Depth, "`model` is gone"),
        (Reader, ReaderAndWriter, "write: existing implementations"),
        (cls(), cls(run=lambda self: 0, size=0), None),
        (cls(_run=lambda self: 0), cls(), None),
        (cls(run=lambda self: 0), cls(cls(run=lambda self: 0)), None),
        (cls(size=property(len)), Sized, None),
        (struct(("id", str)), struct(("id", str), ("tags", list, [])), None),
        (cls(TransomError), cls(InvalidRequestError), None),
        (Depth, DepthAndModel, None),
    ],
)
def test_only_a_removal_or_a_narrowing_breaks_a_class(old, new, expected):
    errors = {"TransomError": TransomError, "InvalidRequestError": InvalidRequestError}
    old, new = (python.describe({"Thing": each, **errors}) for each in (old, new))
    assert_reports(python.breaks(old, new), expected)


def test_a_name_may_be_added_but_not_removed():
    fewer, more = python.describe({}), python.describe({"dumps": json.dumps})
    assert_reports(python.breaks(fewer, more), None)
    assert_reports(python.breaks(more, fewer), "dumps: is gone")
