"""The ready-made tool, run by the clients and by each framework, and the adapters' owners."""

import json
import re

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from anthropic.types import ToolParam
from google.genai import types
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from openai.types.chat import ChatCompletionFunctionTool
from openai.types.responses import FunctionTool
from pydantic import TypeAdapter
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.support.api import call, result, user
from tests.support.postgres import run as in_own_loop
from transom.client import MessageHistory, read_history_tool
from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware
from transom.client.openai_agents import TransomInputFilter, TransomSession
from transom.client.pydantic_ai import TransomCapability
from transom.errors import InvalidRequestError, OwnerMismatchError

agents.set_tracing_disabled(True)

CLEARING = {"keep_tool_results": 2, "stride": 0}
LEDGER = " ".join(f"entry{n}" for n in range(1000))


def test_the_sdks_take_the_definitions():
    ChatCompletionFunctionTool.model_validate(read_history_tool())
    FunctionTool.model_validate(read_history_tool("openai_responses"))
    TypeAdapter(ToolParam).validate_python(read_history_tool("anthropic"))
    [declared] = types.Tool.model_validate(read_history_tool("gemini")).function_declarations
    assert declared.name == "read_history"
    with pytest.raises(InvalidRequestError, match="no format"):
        read_history_tool("claude")


def test_a_model_reads_a_whole_result_by_following_the_answers(connect, name):
    client, text, offset = connect(), "", 0
    client.create_session(name, messages=[user(), call(), result(text=LEDGER)])
    while offset is not None:
        page = client.read_history(name, json.dumps({"call_id": "call_1", "offset": offset}))
        found = re.fullmatch(r"(.*?)(?:\n\[.* offset (\d+)])?", page)
        text, offset = text + found[1], found[2]
    assert text == LEDGER


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("{", "not valid"),
        ("[]", "not valid"),
        ({"query": "", "call_id": None}, "Give `query` or `call_id`"),
        ({"call_id": "call_1", "offset": -1}, "offset"),
        ({"call_id": ".."}, "A call's id"),
        ({"call_id": "../../other"}, "no result"),
        ({"call_id": "call_1", "offset": 99, "other": 1}, "has 5 characters"),
        ({"query": "zeppelin"}, "none"),
        ({"query": "\ud83d zeppelin"}, "none"),
        ({"call_id": "\ud83d"}, "no result"),
        ({"call_id": "漢" * 50_000}, "not valid"),
    ],
)
def test_a_models_mistake_is_answered_and_not_raised(connect, name, arguments, advice):
    client = connect()
    client.create_session(name, messages=[user(), call(), result()])
    assert advice in client.read_history(name, arguments)


def test_a_search_stays_in_its_scope_and_does_not_find_itself(connect, name):
    client, asked = connect(), {"query": "Which kettles broke?"}
    for owner, colour in ((name, "blue"), (f"{name}-other", "green")):
        client.create_session(owner=owner, messages=[user(f"The {colour} kettle leaks.")])
    client.create_session(name, owner=name, messages=[user("My red kettle broke.")])
    first = client.read_history(name, asked)
    own_call = call(arguments=json.dumps(asked))
    own_call["tool_calls"][0]["function"]["name"] = "read_history"
    client.append(name, [own_call, result(text=first)])
    assert client.read_history(name, asked) == first
    assert re.findall(r"(\w+) kettle", first) == ["red"]
    assert re.findall(r"(\w+) kettle", client.read_history(name, asked, owner=name)) == [
        "red",
        "blue",
    ]


def test_copies_of_one_message_do_not_crowd_out_the_others(client, name):
    messages = [user("The kettle is a K9, bought in May."), *[user("A kettle.")] * 20]
    client.create_session(name, messages=messages)
    assert "K9" in client.read_history(name, {"query": "kettle"})


def ledger() -> str:
    """Read the ledger."""
    return LEDGER


CALLS = [("ledger", {}), ("read_history", {"call_id": "c0"}), ("read_history", {"query": "kettle"})]


def run_agents_sdk(client, session_id, owner, scope):
    session = TransomSession(session_id, client=client, create={"owner": owner})
    steps = [[function_call(*each, call_id=f"c{n}")] for n, each in enumerate(CALLS)]
    model = ScriptedModel([*steps, [assistant_message("Done.")]])
    tools = [agents.function_tool(ledger), session.read_history_tool(scope)]
    fit = TransomInputFilter(session=session, model="gpt-4o", **CLEARING)
    config = agents.RunConfig(call_model_input_filter=fit)
    agent = agents.Agent("Clerk", model=model, tools=tools)
    in_own_loop(agents.Runner.run(agent, "Audit.", session=session, run_config=config))
    return repr(model.calls[-1].input)


def pydantic_agent(calls, tools, capability, seen):
    def reply(messages, _):
        seen[:] = messages
        done = sum(part.part_kind == "tool-call" for each in messages for part in each.parts)
        part = ToolCallPart(*calls[done], f"c{done}") if done < len(calls) else TextPart("Done.")
        return ModelResponse([part])

    model = FunctionModel(reply, model_name="gpt-4o")
    return pydantic_ai.Agent(model, tools=tools, capabilities=[capability])


def run_pydantic_ai(client, session_id, owner, scope):
    options = {"create": {"owner": owner}, "read_history": scope, **CLEARING}
    agent = pydantic_agent(CALLS, [ledger], TransomCapability(client=client, **options), seen := [])
    in_own_loop(agent.run("Audit.", conversation_id=session_id))
    return repr(seen)


def langchain_agent(calls, tools, middleware, seen, earlier=()):
    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *arguments, **options):
            seen[:] = messages
            return super()._generate(messages, *arguments, **options)

    made = [{"name": name, "args": args, "id": f"c{n}"} for n, (name, args) in enumerate(calls)]
    replies = [*(AIMessage("", tool_calls=[each]) for each in made), AIMessage("Done.")]
    return create_agent(Model(messages=iter(replies)), tools, middleware=[*earlier, middleware])


def run_langchain(client, session_id, owner, scope):
    middleware = TransomMiddleware(client=client, read_history=scope, **CLEARING)
    agent = langchain_agent(CALLS, [ledger], middleware, seen := [])
    config = {"configurable": {"thread_id": session_id, "transom_owner": owner}}
    agent.invoke({"messages": ["Audit."]}, config)
    return repr(seen)


each_framework = pytest.mark.parametrize("run", [run_agents_sdk, run_pydantic_ai, run_langchain])


@each_framework
@pytest.mark.parametrize("scope", ["session", "owner"])
def test_an_agent_reads_back_a_cleared_result_and_searches(client, name, run, scope):
    client.create_session(owner=name, messages=[user("The blue kettle leaks.")])
    last_request = run(client, name, name, scope)
    assert 'result cleared; read_history with call_id "c0@' in last_request
    assert "entry0 entry1" in last_request
    assert ("blue kettle" in last_request) == (scope == "owner")
    assert client.delete_owner(name).deleted == 2


@each_framework
def test_a_run_for_another_owner_fails_and_stores_nothing(client, name, run):
    client.create_session(
        name, owner="bo", format="openai_responses" if run is run_agents_sdk else None
    )
    with pytest.raises(OwnerMismatchError):
        run(client, name, name, "session")
    assert client.get_session(name).message_count == 0
    with pytest.raises(InvalidRequestError, match="scope"):
        run(client, name, name, True)


def test_a_pydantic_sub_agent_has_its_parents_owner(client, name):
    async def ask() -> str:
        await pydantic_agent([], [], TransomCapability(client=client), []).run("Help.")
        return "Helped."

    capability = TransomCapability(name, client=client, create={"owner": name})
    in_own_loop(pydantic_agent([("ask", {})], [ask], capability, []).run("Audit."))
    assert client.delete_owner(name).deleted == 2


def test_a_langchain_sub_agent_has_its_parents_owner(client, name):
    def ask() -> str:
        """Ask a colleague."""
        langchain_agent([], [], TransomMiddleware(client=client), []).invoke(
            {"messages": ["Help."]}
        )
        return "Helped."

    middleware = TransomMiddleware(name, client=client, create={"owner": name})
    langchain_agent([("ask", {})], [ask], middleware, []).invoke({"messages": ["Audit."]})
    assert client.delete_owner(name).deleted == 2


def test_the_message_histories_name_an_owner(client, name):
    history = MessageHistory(client=client, owner=name)
    TransomChatMessageHistory(name, client=client, create={"owner": name}).add_user_message("Hi")
    with pytest.raises(OwnerMismatchError):
        MessageHistory(session_id=history.session_id, client=client, owner="bo")
    assert client.delete_owner(name).deleted == 2
