"""The adapters tie each reply to its window, pass on its usage, and keep only valid thinking."""

import json
from itertools import count

import agents
import anthropic
import httpx2
import pydantic_ai
import pytest
from agents.testing import ModelStep
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from tests.client.test_openai_agents_runs import Stage
from tests.support.bound_thinking import BindingModel, kept
from tests.support.loops import page
from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware
from transom.client.openai_agents import TransomSession
from transom.client.pydantic_ai import TransomCapability

MODEL = "claude-opus-5-5"
either_way = pytest.mark.parametrize("remembers", [False, True], ids=["alone", "with_history"])


def look() -> str:
    """Read a page."""
    return page(1)


class Claude:
    """Refuses stale thinking. In each turn it calls `look` twice, and then answers."""

    def __init__(self):
        self.binding, self.kept, self.sizes = BindingModel(), [], []
        self.lost = 0
        """How often a request lacked the newest thinking, though that was still valid."""

    def answer(self, request, tools):
        could_keep = self.binding.could_keep_newest(request, tools)
        self.lost += could_keep and self.binding.newest not in kept(request)
        self.kept.append(kept(request))
        self.sizes.append(len(json.dumps([request["messages"], tools])) // 4)
        return self.binding.reply(request, tools, calls=len(self.kept) % 3 != 0)["content"]


class ChatClaude(BaseChatModel):
    """Its replies have the blocks that LangChain's model for Anthropic gives."""

    claude: object
    model: str = MODEL
    _llm_type = "stand-in"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[{"type": "tool", "name": tool.name} for tool in tools])

    def _generate(self, messages, *_, tools=None, **__):
        sent = [{"role": each.type, "content": _without_calls(each.content)} for each in messages]
        content = self.claude.answer({"system": None, "messages": sent}, tools)
        uses = [block for block in content if block["type"] == "tool_use"]
        size = self.claude.sizes[-1]
        usage = {"input_tokens": size, "output_tokens": 7, "total_tokens": size + 7}
        reply = AIMessage(
            content,
            tool_calls=[{"name": "look", "args": {}, "id": use["id"]} for use in uses],
            usage_metadata=usage | {"input_token_details": {"cache_read": 5}},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _without_calls(content):
    """The real model sends `tool_calls`, whether or not the content repeats them."""
    if isinstance(content, str):
        return content or []
    return [block for block in content if block["type"] != "tool_use"]


def langchain_agent(claude, client, name, remembers, *middleware, prompt="Be brief.", **policy):
    return create_agent(
        ChatClaude(claude=claude),
        [look],
        system_prompt=prompt,
        middleware=[*middleware, TransomMiddleware(client=client, **policy)],
        checkpointer=InMemorySaver() if remembers is True else remembers or None,
    ).with_config(configurable={"thread_id": name})


async def with_langchain(claude, client, name, remembers, turns, **policy):
    agent = langchain_agent(claude, client, name, remembers, **policy)
    for turn in range(turns):
        await agent.ainvoke({"messages": [f"Question {turn}."]})


async def with_pydantic_ai(claude, client, name, remembers, turns, **policy):
    def respond(sent):
        request = json.loads(sent.content)
        tools = [{"type": "tool", **tool} for tool in request["tools"]]
        content = claude.answer(request, tools)
        content[0]["thinking"] = ""  # The newest models give only the signature.
        usage = {"input_tokens": claude.sizes[-1] - 5, "cache_read_input_tokens": 5}
        answer = {"id": "msg_1", "type": "message", "role": "assistant", "model": MODEL}
        answer |= {"content": content, "usage": usage | {"output_tokens": 7}}
        return httpx2.Response(200, json=answer | {"stop_reason": "end_turn"})

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    sdk = anthropic.AsyncAnthropic(api_key="stand-in", http_client=http, max_retries=0)
    agent = pydantic_ai.Agent(
        AnthropicModel(MODEL, provider=AnthropicProvider(anthropic_client=sdk)),
        instructions="Be brief.",
        tools=[look],
        model_settings={"max_tokens": 1000},
        capabilities=[TransomCapability(name, client=client, **policy)],
    )
    history = None
    for turn in range(turns):
        result = await agent.run(f"Question {turn}.", message_history=history)
        history = result.all_messages() if remembers else None


frameworks = pytest.mark.parametrize("run", [with_langchain, with_pydantic_ai])


def reports(client, name):
    found = (record.reported for record in client.list_messages(name))
    return [(r.input_tokens, r.cached_tokens, r.output_tokens) for r in found if r]


def recorded_reports(client, name):
    return [each.reported and each.reported.input_tokens for each in client.list_windows(name)][
        ::-1
    ]


@frameworks
@either_way
async def test_each_reply_has_its_usage_and_its_recording(client, name, run, remembers):
    await run(claude := Claude(), client, name, remembers, 2, record=True)
    assert reports(client, name) == [(size, 5, 7) for size in claude.sizes]
    assert recorded_reports(client, name) == claude.sizes
    assert list(map(len, claude.kept)) == list(range(6))


@frameworks
async def test_usage_corrects_the_count_though_the_reply_has_thinking(client, name, run):
    await run(Claude(), client, name, False, 2)
    fork = client.fork_session(name)
    assert client.window(name).token_count < client.window(fork.id).token_count


@frameworks
@either_way
async def test_thinking_goes_when_the_cut_moves_and_stays_otherwise(client, name, run, remembers):
    await run(claude := Claude(), client, name, remembers, 6, max_tokens=2500, stride=0.4)
    assert claude.lost == 0
    assert 1 < claude.kept.count([]) < 8


@frameworks
@either_way
async def test_the_policy_can_strip_all_thinking(client, name, run, remembers):
    await run(claude := Claude(), client, name, remembers, 1, thinking="strip")
    assert claude.kept == [[]] * 3


@either_way
def test_a_request_that_middleware_edits_is_tied_to_no_window(client, name, remembers, caplog):
    calls = count()

    @wrap_model_call
    def remind_once(request, handler):
        extra = [HumanMessage("Hurry.")] * (next(calls) == 1)
        return handler(request.override(messages=[*extra, *request.messages]))

    claude = Claude()
    agent = langchain_agent(claude, client, name, remembers, remind_once, prompt=None, record=True)
    for question in "AB":
        agent.invoke({"messages": [question]})
    assert list(map(len, claude.kept)) == [0, 0, 0, 1, 2, 3]
    assert reports(client, name) == [(size, 5, 7) for size in claude.sizes]
    assert recorded_reports(client, name) == [claude.sizes[0], *claude.sizes[2:]]
    assert "window_unknown" not in caplog.text


def test_thinking_that_follows_an_edit_of_the_state_is_removed(client, name):
    agent = langchain_agent(claude := Claude(), client, name, True, prompt=None)
    first = agent.invoke({"messages": ["To Paris"]})["messages"][0]
    agent.invoke({"messages": [HumanMessage("To Rome", id=first.id), "When?"]})
    assert list(map(len, claude.kept)) == [0, 1, 2, 0, 1, 2]


def test_a_chat_history_stores_a_replys_usage(client, name):
    usage = {"input_tokens": 30, "output_tokens": 7, "total_tokens": 37}
    history = TransomChatMessageHistory(name, client=client)
    history.add_messages([HumanMessage("Hi"), AIMessage("Hello.", usage_metadata=usage)])
    history.add_user_message("Bye.")
    assert reports(client, name) == [(30, 0, 7)]


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
async def test_the_agents_sdk_gives_each_reply_its_own_usage(client, name, streamed, caplog):
    def costing(step, tokens):
        cached = {"cached_tokens": 5, "cache_write_tokens": 0}
        usage = agents.Usage(1, tokens, cached, output_tokens=7, total_tokens=tokens + 7)
        return ModelStep(output=step, usage=usage)

    create = {"policy": {"record": True}}
    s = Stage(lambda: TransomSession(name, client=client, create=create), streamed)
    boss = s.agent("Boss", tools=[s.clerk.as_tool("ask", "Ask the clerk."), *s.clerk.tools])
    steps = [s.calls("ask", arguments={"input": "Hi"}), s.says(), s.calls("pay")]
    paused = await s.run(list(map(costing, steps, (101, 999, 102))), agent=boss)
    s.restart()
    state = await agents.RunState.from_string(boss, paused.to_state().to_string())
    state.approve(state.get_interruptions()[0])
    await s.run([costing(s.says(), 103)], state, boss)
    assert recorded_reports(client, name) == [101, 102, 103]

    await s.run([costing(s.says(), 104)], session_input_callback=lambda _, new: new)
    await s.run([costing(s.says(), 105)], call_model_input_filter=None)
    assert reports(client, name) == [(tokens, 5, 7) for tokens in range(101, 106)]
    assert list(filter(None, recorded_reports(client, name))) == [101, 102, 103]
    assert "window_unknown" not in caplog.text
