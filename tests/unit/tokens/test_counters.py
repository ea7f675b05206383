import base64
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.messages.content import Call, Message, Opaque, Reasoning, Result, Text
from transom.tokens import typescript
from transom.tokens.counter import Count
from transom.tokens.definitions import Schema

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "Where"}, "days": {"type": "integer"}},
    "required": ["city"],
}
FUNCTION = {"name": "forecast", "description": "Get the weather."}
TOOL_SHAPES = [
    {"type": "function", "function": {**FUNCTION, "parameters": SCHEMA}},
    {"type": "function", **FUNCTION, "parameters": SCHEMA},
    {**FUNCTION, "input_schema": SCHEMA},
]
NAMES = ["gpt-4o", "gpt-5", "claude-sonnet-4-5", "unheard-of"]


@pytest.fixture(params=NAMES)
def counter(request, models):
    return models.counter(request.param, "openai_chat")


def test_a_text_message_on_gpt_4o_is_exactly_four_tokens_and_its_text(gpt4o):
    assert gpt4o.message(Message("user", [Text("Hello there")])) == Count(6, True)
    assert gpt4o.message(Message("assistant", [Text("")])) == Count(4, True)
    assert gpt4o.message(Message("user", [Text("Hi")], name="ann")) == Count(7, True)


@pytest.mark.parametrize(("model", "tokens"), [("gpt-4o", 3), ("gpt-5", 2), ("o3", 2)])
def test_a_bare_request_adds_the_start_of_the_reply(models, model, tokens):
    counter = models.counter(model, "openai_chat")
    nothing = {"tools": [], "tool_choice": "auto", "response_format": {"type": "text"}}
    assert counter.request(has_system=True, **nothing) == Count(tokens, True)


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "unheard-of", "gpt-6-sol", "o1-mini"])
def test_an_estimate_is_never_called_exact(models, model):
    counter = models.counter(model, "openai_chat")
    assert not counter.text_exact
    assert not counter.message(Message("user", [Text("Hi")])).exact


@pytest.mark.parametrize(
    ("model", "format", "framing"),
    [
        ("gpt-4o", "openai_chat", 13),
        ("gpt-5", "openai_chat", 19),
        ("gpt-4o", "openai_responses", 14),
        ("gpt-5", "openai_responses", 20),
    ],
)
def test_a_call_and_its_result_cost_one_token_over_what_was_measured(
    models, model, format, framing
):
    counter = models.counter(model, format)
    arguments = '{"city": "Lima"}' * 50
    call = counter.message(Message("assistant", [Call("1", "get_weather", arguments)]))
    result = counter.message(Message("tool", [Result("1", [Text("Sunny")])]))
    texts = sum(map(counter.text, ["get_weather", "get_weather", arguments, "Sunny"]))
    assert call.tokens + result.tokens == framing + texts + 1
    assert not call.exact
    assert not result.exact


def test_parallel_chat_results_are_charged_for_their_escapes(gpt4o):
    assert gpt4o.batch(1, []) == 0
    assert gpt4o.batch(2, []) == 16
    assert gpt4o.batch(2, [Result("1", [Text('{\n "a": "b"\n}' * 20)])]) > 36


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5"])
def test_a_batch_reads_its_results_only_if_the_formula_needs_them(models, model):
    results = iter([Result("1", [])])
    assert models.counter(model, "openai_responses").batch(2, results) > 0
    assert list(results)


def test_reasoning_is_the_part_of_a_count_that_can_lapse(counter):
    plain = counter.message(Message("assistant", [Text("Yes")]))
    thought = counter.message(Message("assistant", [Reasoning("", 8_900), Text("Yes")]))
    assert thought.reasoning >= 2_000
    assert thought.tokens - thought.reasoning == plain.tokens


def test_a_blob_in_an_unknown_block_is_not_counted_as_prose(counter):
    blob = base64.b64encode(random.Random(0).randbytes(30_000)).decode()
    block = {"results": [{"title": "word " * 500, "encrypted_content": blob}]}
    count = counter.message(Message("assistant", [Opaque("web_search_tool_result", block)]))
    assert 10_500 < count.tokens < counter.text(blob) / 2
    assert not count.exact


def test_a_tool_costs_the_same_in_every_providers_shape(counter):
    (count,) = {counter.request(has_system=False, tools=[shape]) for shape in TOOL_SHAPES}
    assert count.tokens > counter.request(has_system=False).tokens + 30
    assert not count.exact


def test_an_output_schema_costs_the_same_in_every_providers_shape(counter):
    body = {"name": "forecast", "schema": SCHEMA}
    flat = {"type": "json_schema", **body}
    shapes = [{"type": "json_schema", "json_schema": body}, flat, {"format": flat}]
    (count,) = {counter.request(has_system=True, response_format=shape) for shape in shapes}
    assert count.tokens > counter.request(has_system=True).tokens + 30


def test_forcing_a_call_and_built_in_tools_cost_more(claude):
    def cost(tools, choice=None):
        return claude.request(has_system=False, tools=tools, tool_choice=choice).tokens

    assert cost(TOOL_SHAPES, {"type": "any"}) == cost(TOOL_SHAPES, "required") > cost(TOOL_SHAPES)
    assert cost([{"type": "web_search_20250305", "name": "web_search"}]) > 2_500


def test_a_function_is_rendered_as_typescript():
    text = typescript.namespace([Schema("forecast", "Get the weather.", SCHEMA)], multiline=False)
    assert (
        "// Get the weather.\ntype forecast = (_: {\n// Where\ncity: string,\n"
        "days?: number,\n}) => any;"
    ) in text


def test_references_that_loop_or_explode_have_a_bounded_cost(counter):
    def level(target):
        return {"properties": {key: {"$ref": target} for key in "abcdefgh"}}

    definitions = {f"d{n}": level(f"#/$defs/d{n + 1}") for n in range(40)} | {"d40": level("#")}
    for schema in (level("#"), level("#/$defs/d0") | {"$defs": definitions}):
        tools = [{"name": "f", "input_schema": schema}]
        assert 40 < counter.request(has_system=False, tools=tools).tokens < 500_000


@pytest.mark.parametrize("key", ["items", "anyOf", "properties"])
def test_what_lies_deep_in_a_schema_still_counts(counter, key):
    schema = {"type": "string", "description": "word " * 5_000}
    for _ in range(120):
        inner = {"items": schema, "anyOf": [schema], "properties": {"a": schema}}[key]
        schema = {"type": "array" if key == "items" else "object", key: inner}
    tool = {"name": "f", "parameters": {"properties": {"a": schema}}}
    assert counter.request(has_system=False, tools=[tool]).tokens > 5_000
    assert counter.request(has_system=False, response_format={"schema": schema}).tokens > 5_000
    assert counter.message(Message("user", [Opaque("x", schema)])).tokens > 5_000


KEYS = [
    "type",
    "name",
    "function",
    "description",
    "parameters",
    "input_schema",
    "properties",
    "required",
    "items",
    "anyOf",
    "enum",
    "const",
    "$ref",
    "default",
    "title",
    "schema",
    "json_schema",
    "format",
    "additionalProperties",
]
LEAVES = [None, True, 0, msgspec.Raw(b"1e999"), "", "#", "object", "array", "function", "\ud800"]
NONSENSE = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)


@given(NONSENSE)
def test_nonsense_in_any_definition_never_raises_or_lowers_the_count(models, value):
    tools = [value, {"name": "f", "parameters": {"properties": {"a": value}}}]
    for counter in (models.counter(name, "openai_responses") for name in NAMES):
        bare = counter.request(has_system=False).tokens
        for given_tools in (value, tools):
            definitions = {"tools": given_tools, "tool_choice": value, "response_format": value}
            assert counter.request(has_system=False, **definitions).tokens >= bare
        assert counter.message(Message("user", [Opaque("x", value)])).tokens > 0
