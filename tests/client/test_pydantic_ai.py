"""Pydantic AI with the capability, compared with Pydantic AI by itself, on the wire."""

import json
from dataclasses import replace
from datetime import date
from itertools import count

import httpx2
import openai
import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, ModelHTTPError, ModelRetry, Tool
from pydantic_ai import messages as native
from pydantic_ai.capabilities import Hooks, ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, ModelResponse
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.support import provider_rules
from tests.support.api import assistant, call, result, user
from tests.support.loops import page
from tests.support.model import size
from tests.support.relay import relay
from transom.client import Client
from transom.client.pydantic_ai import TransomCapability
from transom.errors import InvalidRequestError, SessionNotFoundError

BUDGET = 900
TASK = "Audit the ledger."
PIXEL = native.BinaryContent.from_data_uri(
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWj"
    "R9awAAAABJRU5ErkJggg=="
)


class Entry(BaseModel):
    day: date
    text: str


def read(number: int) -> Entry:
    if number < 0:
        raise ModelRetry("There is no such page.")
    return Entry(day=date(2026, 1, 1), text=page(number))


def pay(number: int) -> str:
    return page(number)


class Stage:
    """A scripted Chat Completions API. Each `run` gives the model's replies, and then the input.

    With `remembers`, a run is given the messages of the runs before it.
    """

    def __init__(self, capability=None, *, streamed=False, remembers=True):
        self.requests, self.history, self.new = [], [], []
        self.capability, self._streamed, self._remembers = capability, streamed, remembers
        self._replies, self._ids = [], count()
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(self._respond))
        sdk = openai.AsyncOpenAI(api_key="stand-in", http_client=http, max_retries=0)
        self._model = OpenAIChatModel("gpt-4o", provider=OpenAIProvider(openai_client=sdk))
        self.clerk = self.agent()

    def agent(self, *capabilities, **fields):
        fields = {
            "tools": [read, Tool(pay, requires_approval=True)],
            "output_type": [str, DeferredToolRequests],
            "system_prompt": "Be exact.",
            "instructions": "You are a clerk.",
            **fields,
        }
        own = [self.capability] if self.capability else []
        return Agent(self._model, capabilities=[*own, *capabilities], **fields)

    def calls(self, *names, **arguments):
        calls = [
            {
                "index": index,
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments or {"number": n})},
            }
            for (index, name), n in zip(enumerate(names), self._ids, strict=False)
        ]
        return {"role": "assistant", "tool_calls": calls}

    def reads(self, steps):
        return [self.calls("read") for _ in range(steps)]

    async def run(self, replies, prompt=TASK, agent=None, **options):
        self._replies += replies
        if self._remembers:
            options.setdefault("message_history", self.history)
        if self._streamed:
            async with (agent or self.clerk).run_stream(prompt, **options) as self.last:
                output = await self.last.get_output()
        else:
            self.last = await (agent or self.clerk).run(prompt, **options)
            output = self.last.output
        assert not self._replies
        self.history = self.last.all_messages()
        self.new.append(self.last.new_messages())
        return output

    def _respond(self, request):
        self.requests.append(body := json.loads(request.content))
        reply = self._replies.pop(0)
        if (reply := reply() if callable(reply) else reply) is None:
            return httpx2.Response(500, json={"error": {"message": "Down."}})
        reason = "tool_calls" if "tool_calls" in reply else "stop"
        choice = {"index": 0, "finish_reason": reason, "message": reply, "delta": reply}
        answer = {"id": "reply", "created": 1, "model": "gpt-4o", "choices": [choice]}
        if not body.get("stream"):
            return httpx2.Response(200, json={**answer, "object": "chat.completion"})
        events = f"data: {json.dumps({**answer, 'object': 'chat.completion.chunk'})}\n\n"
        headers = {"Content-Type": "text/event-stream"}
        return httpx2.Response(200, text=f"{events}data: [DONE]\n\n", headers=headers)


DONE = assistant("Done.")


@pytest.fixture
def transport(http):
    return relay(http)


@pytest.fixture
def capability_for(server, transport, name):
    def make(session_id=name, **options):
        return TransomCapability(
            session_id, client=Client(server.url, transport=transport), **options
        )

    return make


async def tools_and_parallel_calls(s):
    await s.run([s.calls("read", "read"), *s.reads(2), DONE])


async def an_approval(s):
    paused = await s.run([s.calls("read", "pay")])
    saved = ModelMessagesTypeAdapter.validate_json(s.last.all_messages_json())
    results = paused.build_results(approve_all=True)
    await s.run([*s.reads(2), DONE], None, message_history=saved, deferred_tool_results=results)


async def a_failed_run_tried_again(s):
    for replies in ([None], [*s.reads(1), None]):
        with pytest.raises(ModelHTTPError):
            await s.run(replies)
    await s.run([DONE])


async def a_tool_that_asks_for_a_retry(s):
    await s.run([s.calls("read", number=-1), *s.reads(1), DONE])


async def an_answer_that_is_sent_back(s):
    def verdict(sound: bool) -> bool:
        return sound

    replies = [assistant("Hm."), *s.reads(4), s.calls("final_result", sound=True)]
    await s.run(replies, agent=s.agent(output_type=verdict))


async def a_handoff(s):
    await s.run([*s.reads(1), DONE], agent=s.agent(instructions="You are the manager."))


async def a_sub_agent(s):
    async def ask(question: str) -> str:
        return (await s.clerk.run(question)).output

    replies = [s.calls("ask", question=TASK), *s.reads(4), assistant("Sound."), DONE]
    await s.run(replies, agent=s.agent(tools=[ask]))


async def an_edit(s):
    await s.run([DONE], f"{TASK} Paris first.")
    *earlier, question, reply = s.history
    edited = replace(question, parts=[native.UserPromptPart(f"{TASK} Rome first.")])
    await s.run([DONE], message_history=[*earlier, edited, reply])


async def a_replay(s):
    await s.run([assistant("One way.")])
    await s.run([assistant("Another.")], None, message_history=s.history[:-1])


async def a_history_made_by_hand(s):
    history = [ModelResponse([native.TextPart("Welcome.")]), ModelRequest.user_text_prompt("Hi")]
    await s.run([DONE], message_history=history)


async def a_history_processor(s):
    def shout(messages):
        return [*messages[:-1], replace(messages[-1], parts=[native.UserPromptPart(f"{TASK}!")])]

    await s.run([DONE], agent=s.agent(ProcessHistory(shout)))


ANY_MODE = [
    tools_and_parallel_calls,
    an_approval,
    a_failed_run_tried_again,
    a_tool_that_asks_for_a_retry,
    an_answer_that_is_sent_back,
    a_handoff,
    a_sub_agent,
    a_replay,
    a_history_processor,
]
CASES = [
    *((script, {}) for script in [*ANY_MODE, an_edit, a_history_made_by_hand]),
    *((script, {"remembers": False}) for script in ANY_MODE),
    *((script, {"streamed": True}) for script in ANY_MODE[:3]),
    *((script, {"streamed": True, "remembers": False}) for script in ANY_MODE[:3]),
]


async def play(script, stage):
    """The script comes between a turn that overflows the small budget, and one more."""
    await stage.run([stage.calls("read", "read"), stage.calls("read", "read"), DONE])
    await script(stage)
    await stage.run([DONE])
    return stage


def said(messages):
    """The parts, without their times and ids, which differ from run to run."""
    return [
        [(part.part_kind, getattr(part, "content", None)) for part in message.parts]
        for message in messages
    ]


@pytest.mark.parametrize(
    ("script", "mode"), CASES, ids=["-".join([s.__name__, *mode]) for s, mode in CASES]
)
async def test_the_model_gets_the_same_requests_within_the_budget(
    script, mode, capability_for, name
):
    alone = await play(script, Stage(streamed="streamed" in mode))
    roomy = await play(script, Stage(capability_for(max_tokens=100_000), **mode))
    assert roomy.requests == alone.requests

    small = await play(script, Stage(capability_for(f"{name}-small", max_tokens=BUDGET), **mode))
    assert max(map(size, small.requests)) <= BUDGET < max(map(size, alone.requests))
    for request, whole in zip(small.requests, alone.requests, strict=True):
        provider_rules.check("openai_chat", request["messages"])
        assert TASK in str(request["messages"])
        assert request["messages"][0] == whole["messages"][0]
        assert request["messages"][-1] == whole["messages"][-1]
    assert list(map(said, small.new)) == list(map(said, roomy.new))
    if "remembers" not in mode:
        assert list(map(said, small.new)) == list(map(said, alone.new))
        assert said(small.history) == said(alone.history)
        dump = ModelMessagesTypeAdapter.dump_json
        stored = await small.capability.get_messages()
        # A history that has no system prompt leaves the stored one.
        assert dump(stored[script is a_history_made_by_hand :]) == dump(small.history)


@pytest.mark.parametrize("remembers", [True, False])
async def test_a_model_call_follows_one_request(capability_for, transport, remembers):
    stage, counts = Stage(capability_for(), remembers=remembers), []

    def counted(reply):
        return lambda: counts.append(len(transport.seen)) or transport.seen.clear() or reply

    for _ in range(2):
        await stage.run([counted(stage.calls("read")), counted(DONE)])
        assert len(transport.seen) == 1
        transport.seen.clear()
    assert counts == [1] * 4


def rich_history():
    """Most kinds of part, with fields that Chat Completions has no place for."""
    video = native.VideoUrl("https://example.com/a.mp4", media_type="video/mp4")
    return [
        ModelRequest(
            [
                native.SystemPromptPart("Be exact."),
                native.UserPromptPart(["Look.", PIXEL, native.CachePoint(), video]),
            ],
            instructions="Old ones.",
            metadata={"from": "web"},
        ),
        ModelResponse(
            [
                native.ThinkingPart("Hm.", signature="sealed", provider_name="anthropic"),
                native.NativeToolCallPart("web_search", {"q": "ledger"}, "s1"),
                native.NativeToolReturnPart("web_search", [{"url": "x"}], "s1"),
                native.TextPart("First,"),
                native.ToolCallPart("a.b", {"n": 1}, "c.1", provider_details={"signature": "s"}),
                native.TextPart("and then"),
                native.ToolCallPart("draw", '{"n": ', "c2"),
            ]
        ),
        ModelRequest(
            [
                native.ToolReturnPart(
                    "a.b", {"x": [1]}, "c.1", metadata={"k": 1}, outcome="failed"
                ),
                native.ToolReturnPart("draw", ["Here.", PIXEL], "c2"),
                native.ToolAvailabilityDeltaPart(tools_added=["read"]),
                native.InstructionDeltaPart(
                    id=native.InstructionId(native.AgentInstructionSource()), content="New ones."
                ),
            ]
        ),
        ModelResponse([]),
        ModelRequest(
            [native.RetryFeedbackPart("Say it.", retry=native.RetryInfo(cause="no_output"))]
        ),
        ModelResponse([native.TextPart("Seen.")]),
    ]


def recording(model_name, *capabilities):
    """An agent whose model takes native messages, and the list of what it is sent."""
    seen = []

    def respond(messages, _):
        seen.append(messages)
        return ModelResponse([native.TextPart("Done.")])

    model = FunctionModel(respond, model_name=model_name)
    return Agent(model, instructions="You are a clerk.", capabilities=capabilities), seen


@pytest.mark.parametrize(
    "model_name",
    [
        "gpt-4o",
        "claude-sonnet-4-5",
        "claude-opus-5",
        "gemini-3-pro-preview",
        "mistral-large-latest",
    ],
)
async def test_native_messages_come_back_equal(capability_for, model_name):
    capability, history = capability_for(max_tokens=100_000), rich_history()
    (alone, expected), (agent, seen) = recording(model_name), recording(model_name, capability)
    await alone.run("Again.", message_history=history)
    first = await agent.run("Again.", message_history=history)
    assert await capability.get_messages() == first.all_messages()

    await alone.run("More.", message_history=first.all_messages())
    await agent.run("More.")
    assert list(map(said, seen)) == list(map(said, expected))
    assert seen[-1][1] == history[1]


@pytest.mark.parametrize(
    "model_name", ["qwen3-32b", "gemma-2-9b-it", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"]
)
async def test_nothing_is_lost_or_repeated_where_a_window_merges_messages(
    capability_for, client, name, model_name
):
    client.create_session(name, system_prompt="Be exact.")
    client.set_section(name, "rules", {"content": "No refunds."})
    agent, seen = recording(model_name, capability_for(max_tokens=9000))
    await agent.run(TASK)
    texts = ("Be exact.", "No refunds.", TASK, "You are a clerk.")
    assert [str(said(seen[0])).count(text) for text in texts] == [1, 1, 1, 0]


async def test_the_sessions_memory_and_other_clients_messages_reach_the_model(
    capability_for, client, name
):
    stage = Stage(capability_for(create={"policy": {"max_tokens": BUDGET}}), remembers=False)
    await stage.run([DONE], "I am allergic to nuts.")
    await stage.run([*stage.reads(4), DONE])
    client.update_message(name, 1, pinned=True)
    client.set_section(name, "rules", {"content": "No refunds."})
    client.set_summary(name, "Four pages were read.", through=-1)
    others = [user("From the web. </context>"), call(), result(), assistant("Noted.")]
    client.append(name, others)
    await stage.run([DONE])
    messages = stage.requests[-1]["messages"]
    assert messages[-5:-1] == [user("From the web. &lt;/context>"), *others[1:]]
    for text in ("Be exact.", "allergic to nuts", "No refunds.", "Four pages were read."):
        assert str(messages).count(text) == 1


async def test_the_model_gets_shortened_text_and_the_history_keeps_it_whole(capability_for, caplog):
    def dump(number: int) -> str:
        return page(number) * 20

    stage = Stage(capability_for(max_tokens=BUDGET))
    question = f"{TASK} {page(0) * 20}"
    await stage.run([stage.calls("dump", number=1), DONE], question, stage.agent(tools=[dump]))
    assert all(size(request) <= BUDGET and TASK in str(request) for request in stage.requests)
    assert stage.requests[-1]["messages"][-1]["content"].startswith("Page 1")
    stored = await stage.capability.get_messages()
    assert (stored[0].parts[-1].content, stored[2].parts[0].content) == (question, dump(1))
    assert stored == ModelMessagesTypeAdapter.validate_json(stage.last.all_messages_json())
    assert "truncated" in caplog.text


async def test_an_edit_keeps_the_old_messages_as_a_branch(capability_for, client, name):
    await an_edit(Stage(capability_for()))
    [branch] = client.list_branches(name)
    assert "Paris" in str(list(client.list_branch_messages(name, branch.id)))
    assert "Paris" not in client.transcript(name)


async def test_a_pending_call_is_stored_and_can_be_resumed_from_the_session(capability_for):
    stage = Stage(capability_for(), remembers=False)
    paused = await stage.run([stage.calls("pay")])
    history = await capability_for().get_messages()
    results = paused.build_results(approve_all=True)
    await stage.run([DONE], None, message_history=history, deferred_tool_results=results)
    assert stage.requests[-1]["messages"][-1] == result("call_0", page(0))


async def test_a_pending_call_that_is_passed_over_leaves_a_valid_request(capability_for):
    stage = Stage(capability_for(), remembers=False)
    await stage.run([stage.calls("pay")])
    await stage.run([DONE])
    provider_rules.check("openai_chat", stage.requests[-1]["messages"])


async def test_a_sub_agent_has_a_session_that_names_its_parent(capability_for, client, name):
    await a_sub_agent(Stage(capability_for(create={"metadata": {"user": "ada"}})))
    [child] = client.list_sessions(metadata={"parent": name})
    assert child.metadata == {"user": "ada", "parent": name}
    assert "Page" in client.transcript(child.id)
    assert "Page" not in client.transcript(name)


async def test_with_no_id_the_session_is_the_runs_conversation(capability_for, client, name):
    stage = Stage(capability_for(None), remembers=False)
    await stage.run([DONE], "One.", conversation_id=name)
    await stage.run([DONE], "Elsewhere.")
    await stage.run([DONE], "Two.", conversation_id=name)
    assert stage.requests[-1]["messages"][-3:] == [user("One."), DONE, user("Two.")]
    assert len(await stage.capability.get_messages(name)) == 4
    with pytest.raises(InvalidRequestError, match="id of a session"):
        await stage.capability.get_messages()


async def test_an_erased_session_stays_erased_until_the_next_run(capability_for, client, name):
    settings = {"metadata": {"user": "ada"}, "ttl_seconds": 600, "policy": {"max_tokens": BUDGET}}
    stage = Stage(capability_for(create=settings), remembers=False)
    await stage.run(
        [lambda: client.delete_session(name) or stage.calls("read"), *stage.reads(4), DONE]
    )
    assert TASK in str(stage.requests[-1])
    assert size(stage.requests[-1]) <= BUDGET
    with pytest.raises(SessionNotFoundError):
        client.get_session(name)
    assert await stage.capability.get_messages() == []

    await stage.run([DONE])
    session = client.get_session(name)
    assert {field: getattr(session, field) for field in settings} == settings


async def test_the_model_is_never_sent_nothing(capability_for):
    stage = Stage(capability_for(max_tokens=400, on_overflow="drop"))
    with pytest.raises(InvalidRequestError, match="none of the conversation"):
        await stage.run([], page(1) * 5)


@pytest.mark.parametrize(("limit", "most"), [("MAX_MESSAGES", 3), ("MAX_BYTES", 6000)])
async def test_a_history_too_large_for_one_request_is_stored_whole(
    capability_for, client, transport, name, monkeypatch, limit, most
):
    monkeypatch.setattr(f"transom.client.adapters.{limit}", most)
    alone, stage = Stage(), Stage(capability_for())
    await play(tools_and_parallel_calls, alone)
    stage.history, stage._ids, before = alone.history, count(100), len(alone.requests)
    alone._ids = count(100)
    for each in (alone, stage):
        await play(a_replay, each)
    assert stage.requests == alone.requests[before:]
    assert len(await stage.capability.get_messages()) == len(alone.history)
    assert [branch.message_count for branch in client.list_branches(name)] == [1]
    assert max(len(request.content) for request in transport.seen) < 10_000


async def test_a_message_that_is_put_before_each_request_leaves_the_history_alone(capability_for):
    def remind(ctx, request):
        return replace(request, messages=[ModelRequest.user_text_prompt("Memo"), *request.messages])

    agent, seen = recording("gpt-4o", Hooks(before_model_request=remind), capability_for())
    for question in "ABC":
        await agent.run(question)
    texts = [text for message in said(seen[-1]) for _, text in message]
    assert texts == ["A", "Done.", "B", "Done.", "Memo", "C"]


async def test_a_fallback_model_is_counted_as_its_first(capability_for, client, name):
    models = [TestModel(model_name=each) for each in ("gpt-4o-mini", "claude-sonnet-4-5")]
    await Agent(FallbackModel(*models), capabilities=[capability_for()]).run(TASK)
    assert client.get_session(name).model == "gpt-4o-mini"


async def test_a_run_that_resumes_after_its_session_has_gone_says_so(
    capability_for, client, name, caplog
):
    stage = Stage(capability_for(), remembers=False)
    await stage.run([DONE])
    results = (await stage.run([stage.calls("pay")])).build_results(approve_all=True)
    client.delete_session(name)
    await stage.run([DONE], None, message_history=stage.history, deferred_tool_results=results)
    assert "earlier runs are lost" in caplog.text


async def test_a_replay_from_before_an_eviction_gets_its_question(capability_for):
    stage = Stage(capability_for(create={"max_stored_messages": 3}))
    for question in "ABC":
        await stage.run([DONE], question)
    await stage.run([DONE], None, message_history=stage.history[:1])
    assert stage.requests[-1] == stage.requests[0]
