"""Each framework's model gets the recalled messages once, and the block is never stored."""

import agents
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from tests.client.test_read_history import langchain_agent, pydantic_agent
from tests.support.api import chat, user
from tests.support.postgres import run as in_own_loop
from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware
from transom.client.openai_agents import TransomInputFilter, TransomSession
from transom.client.pydantic_ai import TransomCapability

FACT, QUESTION = "My kettle is blue.", "Which colour is the kettle?"
POLICY = {"max_tokens": 1200, "recall_tokens": 150, "recall_scope": "owner"}
CALLS = [("look", {})]


def look() -> str:
    """Look around."""
    return "Nothing here."


def agents_sdk(client, name, model, **config):
    session = TransomSession(name, client=client, create={"owner": name})
    scripted = ScriptedModel([[function_call("look", {}, call_id="c0")], [assistant_message("Ok")]])
    fit = TransomInputFilter(session=session, model=model, **POLICY)
    agent = agents.Agent(
        "Clerk", instructions="Be brief.", model=scripted, tools=[agents.function_tool(look)]
    )
    run_config = agents.RunConfig(call_model_input_filter=fit, **config)
    in_own_loop(agents.Runner.run(agent, QUESTION, session=session, run_config=run_config))
    return repr(scripted.calls[-1].input)


def agents_sdk_with_rewritten_input(client, name, model):
    def rewrite(history, new):
        return [user("Answer in French."), *history, *new]

    return agents_sdk(client, name, model, session_input_callback=rewrite)


def pydantic_ai(client, name, model, history=None):
    capability = TransomCapability(
        name, client=client, model=model, create={"owner": name}, **POLICY
    )
    agent = pydantic_agent(CALLS, [look], capability, seen := [])
    in_own_loop(agent.run(QUESTION, message_history=history))
    return repr(seen)


def pydantic_ai_with_history(client, name, model):
    history = in_own_loop(TransomCapability(name, client=client).get_messages())
    return pydantic_ai(client, name, model, history)


def langchain(client, name, model, *earlier, checkpointer=None):
    middleware = TransomMiddleware(client=client, model=model, create={"owner": name}, **POLICY)
    agent = langchain_agent(CALLS, [look], middleware, seen := [], earlier)
    agent.checkpointer = checkpointer
    history = TransomChatMessageHistory(name, client=client).messages if checkpointer else []
    agent.invoke({"messages": [*history, QUESTION]}, {"configurable": {"thread_id": name}})
    return repr(seen)


def langchain_with_checkpointer(client, name, model):
    return langchain(client, name, model, checkpointer=InMemorySaver())


def langchain_with_edited_request(client, name, model):
    @wrap_model_call
    def remind(request, handler):
        return handler(request.override(messages=[*request.messages, HumanMessage("Hurry.")]))

    return langchain(client, name, model, remind)


@pytest.mark.parametrize(
    "run",
    [
        agents_sdk,
        agents_sdk_with_rewritten_input,
        pydantic_ai,
        pydantic_ai_with_history,
        langchain,
        langchain_with_checkpointer,
        langchain_with_edited_request,
    ],
)
@pytest.mark.parametrize("model", ["gpt-4o", "mistral-large-latest", "gemma-3-27b-it"])
@pytest.mark.parametrize("told_in", ["this_session", "another_session"])
def test_the_model_gets_a_recalled_message_once(client, name, run, model, told_in):
    history = [user(FACT), *chat(299, start=1)]
    if told_in == "another_session":
        client.create_session(owner=name, messages=history)
        history = chat(2)
    format = "openai_responses" if run.__name__.startswith("agents_sdk") else None
    client.create_session(name, owner=name, format=format, messages=history)
    sent = run(client, name, model)
    assert (sent.count(FACT), sent.count(QUESTION)) == (1, 1)
    assert sent.index(FACT) < sent.index(QUESTION) < sent.index("Nothing here.")
    assert "recalled_messages" not in repr(list(client.list_messages(name)))


def test_a_langchain_request_that_middleware_lengthens_keeps_sections_and_recall(client, name):
    @wrap_model_call
    def lengthen(request, handler):
        more = [HumanMessage(f"Rule {n} is to hurry.") for n in range(200)]
        return handler(request.override(messages=[*request.messages, *more]))

    client.create_session(owner=name, messages=[user(FACT)])
    client.set_owner_section(name, "profile", {"content": "Ada lives in Leeds."})
    sent = langchain(client, name, "gpt-4o", lengthen)
    assert (sent.count("Leeds"), sent.count(FACT), sent.count("Rule 0 ")) == (1, 1, 0)
