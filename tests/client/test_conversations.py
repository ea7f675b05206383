"""OpenAI's own SDKs against Transom. Every answer is validated against their response types."""

import json
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import agents
import openai
import pytest
from agents import Agent, OpenAIConversationsSession, RunConfig, Runner, function_tool
from openai.types.conversations import ConversationItem
from openai.types.responses import ResponseInputItem
from pydantic import BaseModel, TypeAdapter

from tests.faults.proxy import lossy_proxy
from tests.support import loops, provider_rules
from tests.support.api import assistant, chat, ok, system, user
from tests.support.model import ANSWER
from transom.client.openai_agents import TransomInputFilter

agents.set_tracing_disabled(True)

STRICT = {"api_key": "unused", "_strict_response_validation": True}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "7"}
IMAGE = {"type": "input_image", "image_url": "https://example.com/a.png"}
SCREEN = {"type": "computer_screenshot", "file_id": "file_1"}
RUN = {"stdout": "", "stderr": "", "outcome": {"type": "timeout"}}
PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "compaction": "cmp",
    "additional_tools": "at",
    "function_call": "fc",
    "function_call_output": "fco",
    "configuration_update": "cnfu",
    "custom_tool_call": "ctc",
    "custom_tool_call_output": "ctco",
    "computer_call": "cu",
    "computer_call_output": "cuo",
    "shell_call": "sh",
    "shell_call_output": "sho",
    "program": "cm",
    "program_output": "cmo",
    "local_shell_call": "lsh",
    "local_shell_call_output": "lsho",
    "apply_patch_call": "apc",
    "apply_patch_call_output": "apco",
    "tool_search_call": "tsc",
    "tool_search_output": "tso",
    "file_search_call": "fs",
    "web_search_call": "ws",
    "image_generation_call": "ig",
    "code_interpreter_call": "ci",
    "mcp_list_tools": "mcpl",
    "mcp_call": "mcp",
    "mcp_approval_request": "mcpr",
    "mcp_approval_response": "mcpa",
}


@pytest.fixture
def sdk(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", **STRICT) as sdk:
        yield sdk.conversations


def texts(items):
    return [item.content[0].text for item in items]


def stored(client, conversation):
    return [record.message for record in client.list_messages(conversation)]


def numbered(count):
    return [{**CALL, "id": f"fc_{n}", "call_id": f"c{n}"} for n in range(count)]


def test_a_conversation_is_made_read_updated_and_deleted(sdk):
    made = sdk.create(metadata={"a": "1", "b": "2"}, safety_identifier="someone")
    assert made.id.startswith("conv_")
    assert sdk.retrieve(made.id) == made
    assert sdk.update(made.id, metadata={"b": "3"}).metadata == {"b": "3"}
    assert sdk.update(made.id, metadata=None).metadata == {}
    assert sdk.delete(made.id).to_dict() == {
        "id": made.id,
        "object": "conversation.deleted",
        "deleted": True,
    }
    with pytest.raises(openai.NotFoundError):
        sdk.delete(made.id)


def test_a_bare_message_reads_back_typed_and_is_kept_as_sent(sdk, client):
    sent = [system(), user("Hi"), assistant("Hello")]
    conversation = sdk.create(items=sent).id
    items = sdk.items.list(conversation, order="asc").data
    assert items[2].to_dict() == {
        "id": client.get_message(conversation, 2).id,
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": "Hello", "annotations": []}],
    }
    assert items[1].content[0].to_dict() == {"type": "input_text", "text": "Hi"}
    assert stored(client, conversation) == client.window(conversation).messages == sent


def test_items_with_only_their_required_fields_fit_the_response_types(sdk, http):
    sent = [
        {"role": "user", "content": [IMAGE]},
        {"role": "assistant", "content": [{"type": "input_text", "text": "Hm"}], "status": None},
        {"type": "reasoning", "encrypted_content": "gAAA"},
        {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}"},
        {**OUTPUT, "output": [IMAGE]},
        {"type": "custom_tool_call", "call_id": "c2", "name": "f", "input": ""},
        {"type": "custom_tool_call_output", "call_id": "c2", "output": ""},
        {"type": "computer_call_output", "call_id": "c3", "output": SCREEN},
        {"type": "shell_call", "call_id": "c4", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "c4", "output": [RUN]},
        {"type": "tool_search_call", "arguments": {}},
        {"type": "tool_search_output", "tools": []},
        {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True},
        {"type": "compaction", "encrypted_content": "gAAA"},
    ]
    path = f"/v1/conversations/{sdk.create().id}/items"
    shown = ok(http.post(path, json={"items": sent}))["data"]
    assert shown == ok(http.get(path, params={"order": "asc"}))["data"]
    assert len(TypeAdapter(list[ConversationItem]).validate_python(shown)) == len(sent)
    assert provider_rules.type_errors("openai_responses", shown) == []
    assert [item["id"].split("_")[0] for item in shown[1:5]] == ["msg", "rs", "fc", "fco"]


def examples(kind):
    """Values of one of the SDK's types, which between them take every choice that it offers."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return examples(arguments[0])
    if origin in (Union, UnionType):
        return [value for choice in arguments for value in examples(choice)]
    if origin is list:
        return [[value] for value in examples(arguments[0])]
    if origin is Literal:
        return list(arguments)
    if origin is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = {f.alias or name: f for name, f in kind.model_fields.items()}
        choices = {name: examples(field.annotation) for name, field in fields.items()}
        least = {name: choices[name][0] for name in fields if fields[name].is_required()}
        return [least, *(least | {name: value} for name in fields for value in choices[name])]
    return [{str: "x", int: 1, float: 1.5, bool: True, NoneType: None}.get(kind, {})]


def test_every_input_item_of_the_sdk_is_taken_and_listed_as_its_types_say(sdk, client):
    sent = [item for item in examples(ResponseInputItem) if kind_of(item) != "item_reference"]
    sent = list({json.dumps(item): item for item in sent}.values())
    # The SDK's types for a conversation allow no sound or video in a message, in or out.
    sent = [item for item in sent if not any(map(is_sound_or_video, item.get("content") or ()))]
    conversation, listed = sdk.create().id, []
    for start in range(0, len(sent), 1000):
        listed += sdk.items.create(conversation, items=sent[start : start + 1000]).data
    assert stored(client, conversation) == sent
    assert [item.type for item in listed] == [kind_of(i) for i in sent if kind_of(i) in PREFIXES]
    assert list(sdk.items.list(conversation, order="asc", limit=100)) == listed


def kind_of(item):
    return item.get("type") or ("message" if "role" in item else "item_reference")


def is_sound_or_video(block):
    return isinstance(block, dict) and any(word in block["type"] for word in ("audio", "video"))


def test_an_item_with_no_id_gets_the_prefix_of_its_type(sdk):
    least = [examples(kind)[0] for kind in get_args(get_args(ConversationItem)[0])]
    sent = [{k: v for k, v in item.items() if k != "id"} for item in least]
    sent[0] |= user()
    listed = sdk.items.create(sdk.create().id, items=sent).data
    assert {item.type: item.id.split("_")[0] for item in listed} == PREFIXES


def test_an_id_that_the_first_release_gave_still_finds_its_item(sdk, client):
    shell = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    conversation = sdk.create(items=[user(), shell, assistant("Done")]).id
    old = client.get_message(conversation, 1).id.replace("msg_", "item_")
    assert sdk.items.retrieve(old, conversation_id=conversation).id == old.replace("item_", "sh_")
    sdk.items.delete(old, conversation_id=conversation)
    assert texts(sdk.items.list(conversation, after=old, order="asc")) == ["Done"]
    assert stored(client, conversation) == [user(), assistant("Done")]


def test_a_reference_is_replaced_by_the_item_that_it_names(sdk, client):
    conversation = sdk.create(items=[user("Hi"), CALL, OUTPUT]).id
    made = client.get_message(conversation, 0).id
    references = [{"id": made}, {"type": "item_reference", "id": "fc_1"}]
    added = sdk.items.create(conversation, items=[*references, OUTPUT]).data
    assert [item.type for item in added] == ["message", "function_call", "function_call_output"]
    assert stored(client, conversation) == [user("Hi"), CALL, OUTPUT] * 2


@pytest.mark.parametrize("kind", [{}, {"type": None}, {"type": "item_reference"}])
def test_a_reference_to_anything_else_is_refused(sdk, client, kind):
    elsewhere = sdk.items.create(sdk.create().id, items=[user()]).last_id
    conversation = sdk.create().id
    for id in (elsewhere, "rs_at_openai"):
        items = [user(), {"id": id, **kind}]
        with pytest.raises(openai.BadRequestError, match=f"position 1 refers to '{id}'"):
            sdk.items.create(conversation, items=items)
        with pytest.raises(openai.BadRequestError, match="Send the item itself"):
            sdk.create(items=items)
    assert stored(client, conversation) == []


def test_references_cannot_multiply_a_request_without_limit(sdk, client):
    large = user([IMAGE | {"image_url": "data:image/png;base64," + "A" * 2**21}])
    conversation = sdk.create(items=[large | {"id": "msg_1"}]).id
    with pytest.raises(openai.APIStatusError, match="items that the references name"):
        sdk.items.create(conversation, items=[{"id": "msg_1"}] * 20)
    with pytest.raises(openai.APIStatusError, match="20 references"):
        sdk.items.create(conversation, items=[{"id": "msg_1"}] * 21)
    assert client.get_session(conversation).message_count == 1


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_items_that_have_no_type_in_a_list_are_passed_over(sdk, client, order):
    unlisted = [{"id": "fc_1"}, {"id": "rs_at_openai"}, {"type": "compaction_trigger"}]
    conversation = sdk.create(items=[CALL]).id
    client.append(conversation, [*unlisted, OUTPUT, *unlisted])
    found = [item.type for item in sdk.items.list(conversation, order=order, limit=1)]
    assert found == sorted(["function_call", "function_call_output"], reverse=order == "desc")
    assert sdk.items.retrieve("fc_1", conversation_id=conversation).type == "function_call"
    with pytest.raises(openai.NotFoundError):
        sdk.items.retrieve("rs_at_openai", conversation_id=conversation)
    with pytest.raises(openai.BadRequestError):
        sdk.items.create(conversation, items=[{"id": "rs_at_openai"}])
    sdk.items.delete("rs_at_openai", conversation_id=conversation)
    assert stored(client, conversation) == [CALL, *unlisted, OUTPUT, *unlisted[::2]]


@pytest.mark.parametrize("link", [{}, {"call_id": None}])
def test_an_output_with_no_call_id_is_listed_and_reaches_the_model(sdk, client, link):
    event = {"type": "function_call_output", "name": "ci", "output": "The build failed.", **link}
    conversation = sdk.create(items=[*chat(2), event | {"id": "event-7"}]).id
    assert sdk.items.list(conversation).data[0].output == "The build failed."
    window = client.window(conversation, max_messages=1, start_on="user")
    assert window.messages == [event]
    provider_rules.check("openai_responses", window.messages)
    converted = client.window(conversation, output_format="openai_chat")
    assert converted.messages == [*chat(2), user("The build failed.")]


def test_pages_hold_twenty_and_start_from_the_newest(sdk):
    conversation = sdk.create(items=chat(45)).id
    page = sdk.items.list(conversation, include=["reasoning.encrypted_content"])
    assert texts(page.data) == [f"m{n}" for n in range(44, 24, -1)]
    assert (page.first_id, page.last_id, page.has_more) == (page.data[0].id, page.data[-1].id, True)
    assert texts(page) == [f"m{n}" for n in reversed(range(45))]
    rest = sdk.items.list(conversation, order="asc", after=page.data[2].id, limit=2)
    assert (texts(rest.data), rest.has_more) == (["m43", "m44"], False)
    assert list(sdk.items.list(sdk.create().id)) == []


def test_an_items_own_id_finds_it_and_goes_back_to_the_model(sdk, client):
    sent = [user(), REASONING, CALL, {**OUTPUT, "id": "fco_1", "note": "rs_1"}]
    conversation = sdk.create(items=sent).id
    items = [item.to_dict() for item in sdk.items.list(conversation, order="asc", limit=1)]
    assert items[1:3] == [REASONING, {**CALL, "status": "completed"}]
    provider_rules.check("openai_responses", items)
    assert client.window(conversation).messages == sent
    assert sdk.items.retrieve("rs_1", conversation_id=conversation).to_dict() == REASONING
    assert sdk.items.delete("rs_1", conversation_id=conversation).id == conversation
    assert stored(client, conversation) == [sent[0], *sent[2:]]
    with pytest.raises(openai.NotFoundError):
        sdk.items.retrieve("rs_1", conversation_id=conversation)


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_items_can_be_deleted_while_paging(sdk, client, order):
    conversation = sdk.create(items=[*numbered(4), *chat(4)]).id
    for item in sdk.items.list(conversation, order=order, limit=2):
        sdk.items.delete(item.id, conversation_id=conversation)
    assert stored(client, conversation) == []


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("id", ["__fake_id__", "a/b", "é", "..", 7])
def test_ids_that_repeat_or_cannot_be_in_a_path_do_not_break_paging(sdk, order, id):
    conversation = sdk.create(items=[{**item, "id": id} for item in numbered(5)]).id
    found = [item.call_id for item in sdk.items.list(conversation, order=order, limit=2)]
    assert found == sorted((f"c{n}" for n in range(5)), reverse=order == "desc")


def test_an_item_that_is_added_again_gets_a_new_id(sdk):
    conversation = sdk.create(items=[user()]).id
    [first] = sdk.items.list(conversation)
    [second] = sdk.items.create(conversation, items=[first.to_dict()]).data
    sdk.items.delete(second.id, conversation_id=conversation)
    assert list(sdk.items.list(conversation)) == [first]


def test_errors_are_those_that_the_sdk_expects(sdk, client, name):
    conversation = sdk.create().id
    with pytest.raises(openai.BadRequestError, match="position 1") as refusal:
        sdk.items.create(conversation, items=[user(), {"role": "robot", "content": "Hi"}])
    assert (refusal.value.type, refusal.value.code) == ("invalid_request_error", "invalid_request")
    assert refusal.value.response.headers["x-should-retry"] == "false"
    with pytest.raises(openai.NotFoundError) as refusal:
        sdk.items.list(conversation, after="fc_none")
    assert refusal.value.param == "after"
    with pytest.raises(openai.BadRequestError, match="limit"):
        sdk.items.list(conversation, limit=101)
    assert stored(client, conversation) == []


def test_a_session_in_another_format_is_out_of_reach(sdk, client, name):
    client.create_session(name, messages=[user()])
    for reach in (sdk.retrieve, sdk.delete, sdk.items.list):
        with pytest.raises(openai.NotFoundError, match="openai_chat"):
            reach(name)
    assert stored(client, name) == [user()]


async def test_lost_answers_repeat_no_write(server, sdk, client):
    conversation = sdk.create(items=[CALL, CALL]).id
    losses = iter([True, True, False, True, False, True, False, True, False])
    async with (
        lossy_proxy(server.port, lambda: next(losses)) as port,
        openai.AsyncOpenAI(base_url=f"http://127.0.0.1:{port}/v1", **STRICT) as lossy,
    ):
        items = lossy.conversations.items
        added = [await items.create(conversation, items=[user("Yes")]) for _ in range(2)]
        await items.delete("fc_1", conversation_id=conversation)
        assert stored(client, conversation) == [CALL, user("Yes"), user("Yes")]
        assert [a.last_id for a in added] == [
            client.get_message(conversation, n).id for n in (1, 2)
        ]
        assert (await lossy.conversations.delete(conversation)).deleted
    assert next(losses, None) is None


def test_a_retry_is_stored_if_new_and_refused_if_in_doubt(sdk, client):
    conversation, retry = sdk.create().id, {"x-stainless-retry-count": "1"}
    sdk.items.create(conversation, items=[user("Yes")])
    sdk.items.create(conversation, items=[assistant()], extra_headers=retry)
    with pytest.raises(openai.ConflictError, match="This is a retry"):
        sdk.items.create(conversation, items=[user("Yes")], extra_headers=retry)
    assert stored(client, conversation) == [user("Yes"), assistant()]


def test_an_idempotency_key_leaves_no_doubt(sdk, client):
    conversation, key = sdk.create().id, {"Idempotency-Key": "one"}
    first = sdk.items.create(conversation, items=[user()], extra_headers=key)
    sdk.items.create(conversation, items=[assistant()])
    assert sdk.items.create(conversation, items=[user()], extra_headers=key) == first
    assert stored(client, conversation) == [user(), assistant()]


@function_tool(description_override=loops.DESCRIPTION)
def read_page(number: str) -> str:
    return loops.page(number)


@pytest.fixture
def model(model, monkeypatch):
    """The Agents SDK takes the id off each reply that it replays, which OpenAI's types require."""
    strict = provider_rules.type_errors

    def type_errors(format, items, **options):
        named = [{"id": "msg_"} | i if i.get("role") == "assistant" else i for i in items]
        return strict(format, named, **options)

    monkeypatch.setattr(provider_rules, "type_errors", type_errors)
    return model


async def test_the_agents_sdks_own_session_runs_a_long_tool_loop(server, model, client):
    agent = Agent("Auditor", instructions=loops.INSTRUCTIONS, model="gpt-4o", tools=[read_page])
    async with (
        openai.AsyncOpenAI(base_url=f"{server.url}/v1", **STRICT) as transom,
        openai.AsyncOpenAI(base_url=model.url) as provider,
    ):
        session = OpenAIConversationsSession(openai_client=transom)
        config = RunConfig(
            model_provider=agents.OpenAIProvider(openai_client=provider),
            call_model_input_filter=TransomInputFilter(
                base_url=server.url, max_tokens=loops.BUDGET
            ),
        )
        for question in loops.QUESTIONS:
            run = await Runner.run(
                agent, question, session=session, run_config=config, max_turns=50
            )
        assert run.final_output == ANSWER
        loops.assert_fitted(model)
        items = await session.get_items()
        outputs = [item["output"] for item in items if "output" in item]
        assert outputs == [loops.page(n + 1) for n in range(loops.CALLS)] * 2
        provider_rules.check("openai_responses", items)
        assert [await session.pop_item(), await session.pop_item()] == [items[-1], items[-2]]
        assert await session.get_items(limit=3) == items[-5:-2]
        conversation = session.session_id
        assert client.get_session(conversation).message_count == len(items) - 2
        await session.clear_session()
        with pytest.raises(openai.NotFoundError):
            await transom.conversations.retrieve(conversation)


async def test_with_only_base_url_changed_the_model_sees_the_earlier_run(server, model):
    model.calls, model.limit = 2, 100_000
    agent = Agent("Auditor", model="gpt-4o", tools=[read_page])
    async with (
        openai.AsyncOpenAI(base_url=f"{server.url}/v1") as transom,
        openai.AsyncOpenAI(base_url=model.url) as provider,
    ):
        session = OpenAIConversationsSession(openai_client=transom)
        config = RunConfig(model_provider=agents.OpenAIProvider(openai_client=provider))
        for question in ("First?", "Second?"):
            await Runner.run(agent, question, session=session, run_config=config)
    replayed = model.requests[3]["input"]
    assert [item["id"] for item in replayed if "summary" in item] == ["rs_1", "rs_2", "rs_3"]
    assert (replayed[0]["content"][0]["text"], replayed[-1]) == ("First?", user("Second?"))
    assert model.refusals == []


@pytest.mark.parametrize("item", [CALL, REASONING])
def test_a_stray_output_field_is_shown_as_it_came(http, item):
    made = ok(http.post("/v1/conversations", json={"items": [item | {"output": [1]}]}))
    [shown] = ok(http.get(f"/v1/conversations/{made['id']}/items"))["data"]
    assert shown["output"] == [1]
