import openai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain.agents.structured_output import ProviderStrategy
from langchain_core.documents import Document
from langchain_core.messages import (
    AIMessage,
    ChatMessage,
    FunctionMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, Field

from tests.support import loops, provider_rules
from tests.support.api import call, result, user
from tests.support.model import ANSWER
from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware
from transom.errors import InvalidRequestError

USAGE = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
CALL = {"name": "look_up", "args": {"for": "é"}, "id": "call_1"}
PLAIN = [
    SystemMessage("Be brief.", id="s"),
    HumanMessage("Hi", id="h", name="ada"),
    AIMessage("", id="a", tool_calls=[CALL], usage_metadata=USAGE, response_metadata={"n": 1}),
    ToolMessage("No.", id="t", tool_call_id="call_1", status="error", artifact={"rows": [1]}),
]
THINKING = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
TOOL_USE = {"type": "tool_use", "id": "call_1", "name": "look_up", "input": CALL["args"]}
ODD = [
    HumanMessage(["Look:", {"type": "image", "url": "https://example.com/a.png"}], id="1"),
    AIMessage([THINKING, {"type": "text", "text": "So"}, TOOL_USE], id="2", tool_calls=[CALL]),
    ToolMessage("Found.", id="3", tool_call_id="call_1", artifact=[Document("A", id="d")]),
    AIMessage([], id="4", invalid_tool_calls=[{**CALL, "args": "{", "error": "Bad JSON"}]),
    ToolMessage("", id="5", tool_call_id="call_1", artifact="more than metadata holds" * 20_000),
    ChatMessage("Too long.", id="6", role="critic", additional_kwargs={"score": 0}),
    FunctionMessage("Old style.", id="7", name="look_up"),
]


@tool(description=loops.DESCRIPTION, response_format="content_and_artifact")
def read_page(number: str):
    return loops.page(number), {"page": number}


@pytest.fixture
async def auditor(model):
    with openai.DefaultHttpxClient() as blocking:
        async with openai.DefaultAsyncHttpxClient() as awaiting:

            def make(*middleware, responses=False, **options):
                clients = {"http_client": blocking, "http_async_client": awaiting}
                llm = ChatOpenAI(model="gpt-4o", use_responses_api=responses, **clients)
                options = {"system_prompt": loops.INSTRUCTIONS, **options}
                return create_agent(llm, [read_page], middleware=middleware, **options)

            yield make


def thread(name):
    return {"configurable": {"thread_id": name}}


@pytest.mark.parametrize("remembers", [False, True], ids=["alone", "checkpointer"])
@pytest.mark.parametrize("how", ["invoke", "ainvoke", "responses"])
async def test_a_long_tool_loop_is_stored_once_and_sent_fitted(
    client, model, auditor, name, how, remembers
):
    fit = TransomMiddleware(client=client, max_tokens=loops.BUDGET)
    saver = InMemorySaver() if remembers else None
    agent = auditor(fit, checkpointer=saver, responses=how == "responses")
    seen = {}
    for question in loops.QUESTIONS:
        given = {"messages": [question]}, thread(name)
        state = await agent.ainvoke(*given) if how == "ainvoke" else agent.invoke(*given)
        seen |= {message.id: message for message in state["messages"]}
    # Reasoning that LangChain carries as a block is counted by its length, which errs high.
    loops.assert_fitted(model, filled=0.5 if how == "responses" else 0.6)
    assert ANSWER in str(model.requests[loops.CALLS + 1])
    assert TransomChatMessageHistory(name, client=client).messages == list(seen.values())


def test_without_the_middleware_the_loop_overflows(auditor):
    with pytest.raises(openai.BadRequestError, match="context_length_exceeded"):
        auditor().invoke({"messages": ["Audit."]})


class Report(BaseModel):
    verdict: str = Field(description="Say whether the ledger balances. " * 70)


@pytest.mark.parametrize("wanted", [Report, ProviderStrategy(Report)], ids=["auto", "provider"])
def test_the_response_format_is_counted(client, model, auditor, name, wanted):
    model.answer = '{"verdict": "Sound"}'
    fit = TransomMiddleware(name, client=client, max_tokens=loops.BUDGET)
    agent = auditor(fit, response_format=wanted, system_prompt=None)
    assert agent.invoke({"messages": ["Audit."]})["structured_response"].verdict == "Sound"


def test_a_model_call_that_is_retried_stores_nothing_twice(client, model, auditor, name):
    model.limit = 0
    retry = ModelRetryMiddleware(max_retries=2, initial_delay=0, retry_on=lambda _: True)
    auditor(retry, TransomMiddleware(name, client=client)).invoke({"messages": ["Audit."]})
    assert len(model.refusals) == 3
    assert [each.message["role"] for each in client.list_messages(name)] == ["user", "assistant"]


def test_a_run_resumes_after_a_review_and_another_writers_message(client, model, auditor, name):
    model.calls = 1
    review = HumanInTheLoopMiddleware({"read_page": True})
    agent = auditor(review, TransomMiddleware(client=client), checkpointer=InMemorySaver())
    agent.invoke({"messages": ["Audit."]}, thread(name))
    client.append(name, user("An aside."))
    state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), thread(name))
    stored = TransomChatMessageHistory(name, client=client).messages
    assert stored.pop(2).content == "An aside."
    assert stored == state["messages"]


def test_a_run_with_no_session_is_told_what_to_give(client, auditor):
    with pytest.raises(InvalidRequestError, match="thread_id"):
        auditor(TransomMiddleware(client=client)).invoke({"messages": ["Audit."]})


@pytest.mark.parametrize("messages", [PLAIN, ODD], ids=["plain", "odd"])
@pytest.mark.parametrize("policy", [{}, {"max_tokens": 50_000}], ids=["whole", "window"])
def test_messages_survive_the_round_trip(client, name, messages, policy):
    messages = messages[:-1] if policy and messages is ODD else messages  # It answers no call.
    history = TransomChatMessageHistory(name, client=client, **policy)
    history.add_messages(messages)
    assert history.messages == messages


def test_other_clients_share_the_session(client, name):
    history = TransomChatMessageHistory(name, client=client)
    history.clear()
    assert history.messages == []
    history.messages = PLAIN
    provider_rules.check("openai_chat", client.window(name).messages)
    written = client.append(name, [call("c", '{"n": 1}'), result("c")]).data
    assert history.messages[4:] == [
        AIMessage("", id=written[0].id, tool_calls=[{**CALL, "args": {"n": 1}, "id": "c"}]),
        ToolMessage("found", id=written[1].id, tool_call_id="c"),
    ]
    history.clear()
    assert history.messages == []


def test_a_shortened_result_is_not_restored_to_its_length(client, name):
    history = TransomChatMessageHistory(name, client=client, max_tokens=200)
    long = PLAIN[3].model_copy(update={"content": ["word " * 1000]})
    history.add_messages([*PLAIN[:3], long])
    short = history.messages[-1]
    assert len(short.text) < 1000
    assert (short.id, short.status, short.artifact) == ("t", "error", {"rows": [1]})
