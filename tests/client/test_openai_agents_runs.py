"""The Agents SDK's runner with a session and its filter, compared with the runner by itself."""

from itertools import count

import agents
import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    ModelRetrySettings,
    ModelSettings,
    RunConfig,
    Runner,
    RunState,
    SessionSettings,
    SQLiteSession,
    function_tool,
    handoff,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseReasoningItem

from tests.support import provider_rules
from tests.support.api import assistant, user
from tests.support.histories import tool_step
from tests.support.loops import page
from tests.support.model import size
from tests.support.relay import relay
from transom.client import Client
from transom.client.openai_agents import TransomInputFilter, TransomSession
from transom.errors import InvalidRequestError, SessionNotFoundError

agents.set_tracing_disabled(True)

BUDGET = 900
TASK = "Audit the ledger."
SETTINGS = {"metadata": {"user": "ada"}, "ttl_seconds": 600, "policy": {"max_tokens": 9000}}


@function_tool
def read(number: int) -> str:
    return page(number)


@function_tool(needs_approval=True)
def pay(number: int) -> str:
    return page(number)


class Stage:
    """A scripted model and a session. Each `run` gives the model's steps, and then the input."""

    def __init__(self, open_session, streamed):
        self.model = ScriptedModel()
        self.session, self._open, self._streamed = open_session(), open_session, streamed
        self._ids = count()
        self.clerk = self.agent("Clerk")

    def agent(self, name, **fields):
        fields = {"tools": [read, pay], **fields}
        return Agent(name, instructions=f"You are the {name}.", model=self.model, **fields)

    def calls(self, *names, arguments=None):
        """A step of parallel calls, after the reasoning that led to them."""
        step = [ResponseReasoningItem(id=f"rs_{next(self._ids)}", type="reasoning", summary=[])]
        for name, n in zip(names, self._ids, strict=False):
            given = {"number": n} if arguments is None else arguments
            step.append(function_call(name, given, call_id=f"call_{n}", item_id=f"fc_{n}"))
        return step

    def reads(self, steps):
        return [self.calls("read") for _ in range(steps)]

    def says(self, text="Done."):
        return [assistant_message(text, item_id=f"msg_{next(self._ids)}")]

    def restart(self):
        """As a new process would, which has only the session's id."""
        if isinstance(self.session, TransomSession):
            self.session = self._open()

    async def run(self, steps, given=TASK, agent=None, **config):
        self.model.extend(steps)
        if isinstance(self.session, TransomSession):
            config.setdefault("call_model_input_filter", TransomInputFilter(session=self.session))
        options = {"session": self.session, "run_config": RunConfig(**config), "max_turns": 30}
        if not self._streamed:
            return await Runner.run(agent or self.clerk, given, **options)
        result = Runner.run_streamed(agent or self.clerk, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    @property
    def requests(self):
        return [{"instructions": c.system_instructions, "input": c.input} for c in self.model.calls]


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def streamed(request):
    return request.param


@pytest.fixture
def transport(http):
    return relay(http)


@pytest.fixture
def stage_for(server, transport, name, streamed):
    def make(session_id=name, **create):
        client = Client(server.url, transport=transport)
        return Stage(lambda: TransomSession(session_id, client=client, create=create), streamed)

    return make


async def tools_and_parallel_calls(s):
    await s.run([s.calls("read", "read"), *s.reads(2), s.says()])


async def the_same_question_again(s):
    await s.run([s.says()])
    await s.run([s.says()])


async def an_approval(s, agent=None):
    agent = agent or s.clerk
    paused = await s.run([s.calls("read", "pay")], agent=agent)
    s.restart()
    state = await RunState.from_string(agent, paused.to_state().to_string())
    state.approve(state.get_interruptions()[0])
    await s.run([*s.reads(2), s.says()], state, agent)


async def an_approval_whose_write_waits_for_a_guardrail(s):
    passes = agents.OutputGuardrail(lambda *_: GuardrailFunctionOutput(None, False), "passes")
    await an_approval(s, s.agent("Careful", output_guardrails=[passes]))


async def a_refusal(s):
    state = (await s.run([s.calls("pay")])).to_state()
    state.reject(state.get_interruptions()[0])
    await s.run([s.says()], state)


async def an_approval_that_is_never_given(s):
    await s.run([s.calls("pay")])


async def an_edit(s):
    await s.run([s.says()], f"{TASK} Paris first.")
    await s.session.pop_item()
    await s.session.pop_item()
    await s.run([s.says()], f"{TASK} Rome first.")


async def a_replay(s):
    await s.run([s.says("One way.")])
    await s.session.pop_item()
    await s.run([s.says("Another.")], [])


async def a_fresh_start(s):
    await s.session.clear_session()


async def retries(s):
    retry = ModelRetrySettings(max_retries=2, backoff={"initial_delay": 0}, policy=lambda _: True)
    await s.run([OSError(), OSError(), s.says()], model_settings=ModelSettings(retry=retry))
    with pytest.raises(OSError, match="down"):
        await s.run([OSError("down")])


async def a_handoff(s, wrap=lambda agent: agent, **config):
    first = s.agent("Greeter", handoffs=[wrap(s.clerk)])
    steps = [s.calls("read"), s.calls("transfer_to_clerk", arguments={}), *s.reads(4), s.says()]
    await s.run(steps, agent=first, **config)


async def a_filtered_handoff(s):
    await a_handoff(s, lambda agent: handoff(agent, input_filter=remove_all_tools))


async def a_nested_handoff(s):
    await s.session.clear_session()  # Or the task would lie in the middle of one long message.
    await a_handoff(s, nest_handoff_history=True)


async def a_callback_that_trims(s):
    await s.run([*s.reads(1), s.says()], session_input_callback=lambda old, new: old[-1:] + new)


async def a_callback_that_rewrites(s):
    def rewrite(history, new):
        return [assistant("We have met."), *history[-1:], *new]

    await s.run([*s.reads(1), s.says()], session_input_callback=rewrite)


async def a_limit(s):
    await s.run([*s.reads(1), s.says()], session_settings=SessionSettings(limit=2))


async def a_sub_agent(s):
    boss = s.agent("Boss", tools=[s.clerk.as_tool("ask", "Ask the clerk.")])
    steps = [s.calls("ask", arguments={"input": TASK}), *s.reads(4), s.says("Sound."), s.says()]
    await s.run(steps, agent=boss)


async def a_tool_that_clears_the_session(s):
    @function_tool
    async def forget() -> str:
        await s.session.clear_session()
        return "Forgotten."

    await s.run([s.calls("forget", arguments={}), s.says()], agent=s.agent("X", tools=[forget]))


async def another_writer_during_a_run(s):
    async def interject(_):
        await s.session.add_items([assistant("By the way.")])
        return step

    step = s.calls("read")
    await s.run([ModelStep.respond(interject), s.says()])


SCRIPTS = [
    tools_and_parallel_calls,
    the_same_question_again,
    an_approval,
    an_approval_whose_write_waits_for_a_guardrail,
    a_refusal,
    an_approval_that_is_never_given,
    an_edit,
    a_replay,
    a_fresh_start,
    retries,
    a_handoff,
    a_filtered_handoff,
    a_nested_handoff,
    a_callback_that_trims,
    a_callback_that_rewrites,
    a_limit,
    a_sub_agent,
    a_tool_that_clears_the_session,
    another_writer_during_a_run,
]


async def play(script, stage):
    """The script comes between a turn that overflows the small budget, and one more."""
    await stage.run([stage.calls(*["read"] * 2), stage.calls(*["read"] * 3), stage.says()])
    await script(stage)
    await stage.run([stage.says()])
    stage.model.assert_complete()
    return stage.requests, await stage.session.get_items()


@pytest.mark.parametrize("script", SCRIPTS)
async def test_the_model_gets_what_the_runner_means_within_the_budget(
    script, streamed, stage_for, name
):
    reference = Stage(lambda: SQLiteSession(name), streamed)
    expected, history = await play(script, reference)
    reference.session.close()
    assert await play(script, stage_for(policy={"max_tokens": 100_000})) == (expected, history)

    requests, stored = await play(script, stage_for(f"{name}-small", policy={"max_tokens": BUDGET}))
    assert stored == history
    assert max(map(size, requests)) <= BUDGET < max(map(size, expected))
    for request, whole in zip(requests, expected, strict=True):
        # At a limit, the runner itself takes off an id that the SDK's types require.
        provider_rules.check("openai_responses", request["input"], types=script is not a_limit)
        assert TASK in str(request["input"])
        assert request["input"][-1].get("call_id") == whole["input"][-1].get("call_id")


def requests_by_filter(stage, transport):
    """A filter, and the list of how many requests it made for each model call."""
    counts, fit = [], TransomInputFilter(session=stage.session)

    async def counted(data):
        before = len(transport.seen)
        fitted = await fit(data)
        counts.append(len(transport.seen) - before)
        return fitted

    return {"call_model_input_filter": counted}, counts


@pytest.mark.parametrize(
    ("config", "expected"),
    [({}, [1] * 7), ({"nest_handoff_history": True}, [1, 1, 2, 1, 1, 1, 1])],
    ids=["plain", "nested"],
)
async def test_the_filter_makes_one_request_and_a_rewrite_adds_one_to_the_run(
    stage_for, transport, config, expected
):
    stage = stage_for(policy={"max_tokens": BUDGET})
    fit, counts = requests_by_filter(stage, transport)
    await a_handoff(stage, **fit, **config)
    assert counts == expected


async def remembering(stage_for, client, name):
    """A stage whose session does not fit, and has a prompt, a pin, a section and a summary."""
    stage = stage_for(policy={"max_tokens": 2 * BUDGET}, system_prompt="Be exact.")
    await stage.run([stage.says()], "I am allergic to nuts.")
    await stage.run([*stage.reads(8), stage.says()], "Read on.")
    client.update_message(name, 1, pinned=True)
    client.set_section(name, "rules", {"content": "No refunds.\nNo credit."})
    client.set_summary(name, "Eight pages were read.", through=-1)
    return stage


MEMORY = ("Be exact.", "allergic to nuts", "No refunds.\\nNo credit.", "Eight pages were read.")


async def test_the_sessions_prompt_reaches_the_first_call(stage_for):
    stage = stage_for(system_prompt="Be exact.", messages=[assistant("Welcome.")])
    await stage.run([stage.says()])
    assert [item["content"] for item in stage.requests[0]["input"]] == [
        "Be exact.",
        "Welcome.",
        TASK,
    ]


@pytest.mark.parametrize(
    "script", [tools_and_parallel_calls, an_approval, a_filtered_handoff, a_limit]
)
async def test_pins_sections_and_the_summary_reach_every_call(stage_for, client, name, script):
    stage = await remembering(stage_for, client, name)
    before = len(stage.requests)
    await script(stage)
    for request in stage.requests[before:]:
        assert [str(request).count(text) for text in MEMORY] == [1] * len(MEMORY)
        assert size(request) <= 2 * BUDGET


async def test_a_sub_agent_gets_nothing_of_the_sessions_memory(stage_for, client, name):
    stage = await remembering(stage_for, client, name)
    before = len(stage.requests)
    await a_sub_agent(stage)
    for request in stage.requests[before:]:
        is_boss = "Boss" in request["instructions"]
        assert [text in str(request) for text in MEMORY] == [is_boss] * len(MEMORY)


async def test_a_pending_call_is_stored(stage_for):
    stage = stage_for()
    await an_approval_that_is_never_given(stage)
    assert (await stage.session.get_items())[-1]["name"] == "pay"


async def test_a_session_erased_during_a_model_call_stays_erased(stage_for, client, name, caplog):
    def erase(_):
        client.delete_session(name)
        return stage.calls("read")

    stage = stage_for(policy={"max_tokens": BUDGET})
    await stage.run([ModelStep.respond(erase), *stage.reads(4), stage.says()])
    assert TASK in str(stage.requests[-1])
    assert size(stage.requests[-1]) <= BUDGET
    assert "is gone" in caplog.text
    with pytest.raises(SessionNotFoundError):
        client.get_session(name)


async def test_a_session_erased_during_a_pause_stays_erased(stage_for, client, name):
    stage = stage_for()
    state = (await stage.run([stage.calls("pay")])).to_state()
    state.approve(state.get_interruptions()[0])
    client.delete_session(name)
    stage.restart()
    await stage.run([stage.says()], state)
    with pytest.raises(SessionNotFoundError):
        client.get_session(name)


async def test_the_next_run_makes_a_lost_session_again_with_its_settings(stage_for, client, name):
    stage = stage_for(**SETTINGS)
    await stage.run([stage.says()], "First.")
    client.delete_session(name)
    await stage.run([stage.says()], "Second.")
    session = client.get_session(name)
    assert {field: getattr(session, field) for field in SETTINGS} == SETTINGS
    assert stage.requests[-1]["input"] == [user("Second.")]


async def test_a_tripped_guardrail_leaves_the_input_stored_once(stage_for):
    trips = agents.InputGuardrail(lambda *_: GuardrailFunctionOutput(None, True), "trips")
    stage = stage_for()
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        await stage.run([stage.says()], agent=stage.agent("X", input_guardrails=[trips]))
    assert await stage.session.get_items() == [user(TASK)]


@pytest.mark.parametrize("has_session", [True, False])
async def test_the_model_is_never_sent_nothing(stage_for, client, caplog, has_session):
    stage = stage_for()
    source = {"session": stage.session} if has_session else {"client": client}
    fit = TransomInputFilter(**source, max_tokens=300, on_overflow="drop")
    with pytest.raises(InvalidRequestError, match="none of the conversation"):
        await stage.run([], page(1) * 5, call_model_input_filter=fit)
    assert "newest_dropped" in caplog.text


async def test_a_filter_that_has_only_the_sessions_id_follows_its_memory(stage_for, client, name):
    stage = await remembering(stage_for, client, name)
    fit = TransomInputFilter(session=name, client=client)
    for rule in ("No refunds.", "No returns."):
        client.set_section(name, "rules", {"content": rule})
        before = len(stage.requests)
        await stage.run([*stage.reads(1), stage.says()], call_model_input_filter=fit)
        for request in stage.requests[before:]:
            texts = (rule, "Be exact.", "allergic to nuts", "Eight pages were read.")
            assert [str(request).count(text) for text in texts] == [1] * 4
            assert size(request) <= 2 * BUDGET


def test_the_filter_refuses_another_kind_of_session():
    with pytest.raises(InvalidRequestError, match="TransomSession or its id"):
        TransomInputFilter(session=(other := SQLiteSession("support-42")))
    other.close()


@pytest.mark.parametrize("start_on", ["any", "user"])
async def test_a_nested_task_outlasts_a_huge_result_with_a_session_or_without(
    stage_for, client, name, start_on
):
    @function_tool
    def dump() -> str:
        return "A line of the ledger.\n" * 3000

    policy = {"max_tokens": BUDGET, "start_on": start_on}
    stage = stage_for(policy=policy)
    stage.clerk.tools.append(dump)
    steps = [stage.calls("transfer_to_clerk", arguments={}), stage.calls("dump", arguments={})]
    greeter = stage.agent("Greeter", handoffs=[stage.clerk])
    await stage.run([*steps, stage.says()], agent=greeter, nest_handoff_history=True)
    sent = stage.requests[-1]["input"]
    assert (sent[0]["role"], sent[-1]["type"]) == ("assistant", "function_call_output")
    assert TASK in str(sent[0])

    loop = [item for n in range(40) for item in tool_step("openai_responses", f"c{n}")]
    fields = {"format": "openai_responses", "policy": policy, "max_stored_messages": 61}
    client.create_session(f"{name}-nested", messages=[sent[0], *loop], **fields)
    window = client.window(f"{name}-nested", max_messages=3)
    assert window.messages == [sent[0], *loop[-2:]]
