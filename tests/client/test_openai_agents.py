import asyncio

import agents
import openai
import pytest
from agents import Agent, RunConfig, Runner, SessionSettings, function_tool
from agents.models.openai_responses import Converter
from agents.run import CallModelData, ModelInputData
from pydantic import BaseModel, Field

from tests.support import loops
from tests.support.api import chat, system, user
from tests.support.model import ANSWER, size
from tests.support.relay import lost, relay
from transom.client import Client
from transom.client.openai_agents import TransomInputFilter, TransomSession
from transom.errors import ContextLimitError

agents.set_tracing_disabled(True)


@function_tool(description_override=loops.DESCRIPTION)
def read_page(number: str) -> str:
    return loops.page(number)


AUDITOR = Agent("Auditor", instructions=loops.INSTRUCTIONS, model="gpt-4o", tools=[read_page])


async def converse(session, fit, agent=AUDITOR, *, responses=True):
    async with openai.AsyncOpenAI() as sdk:
        provider = agents.OpenAIProvider(openai_client=sdk, use_responses=responses)
        config = RunConfig(model_provider=provider, call_model_input_filter=fit)
        for question in loops.QUESTIONS:
            run = await Runner.run(
                agent, question, session=session, run_config=config, max_turns=50
            )
    return run.final_output


@pytest.mark.parametrize("responses", [True, False], ids=["responses", "chat"])
async def test_a_long_tool_loop_is_stored_whole_and_sent_fitted(server, model, name, responses):
    session = TransomSession(name, base_url=server.url)
    fit = TransomInputFilter(base_url=server.url, max_tokens=loops.BUDGET)
    assert isinstance(session, agents.Session)
    assert await converse(session, fit, responses=responses) == ANSWER
    loops.assert_fitted(model)
    outputs = [item["output"] for item in await session.get_items() if "output" in item]
    assert outputs == [loops.page(n + 1) for n in range(loops.CALLS)] * 2


async def test_without_the_filter_the_loop_overflows(server, model, name):
    with pytest.raises(openai.BadRequestError, match="context_length_exceeded"):
        await converse(TransomSession(name, base_url=server.url), None)


async def test_handoffs_and_the_output_type_are_counted(client, model):
    class Report(BaseModel):
        verdict: str = Field(description="Say whether the ledger balances. " * 60)

    model.answer = '{"verdict": "Sound"}'
    senior = Agent("Senior", handoff_description="Takes the hard cases over. " * 60)
    agent = AUDITOR.clone(instructions=None, handoffs=[senior], output_type=Report)
    fit = TransomInputFilter(client=client, max_tokens=loops.BUDGET)
    assert await converse(None, fit, agent) == Report(verdict="Sound")
    assert max(map(size, model.requests)) > 0.6 * loops.BUDGET


@pytest.mark.parametrize("kind", ["custom", "mcp", "tool_search", "shell"])
async def test_a_tool_costs_what_its_native_form_does(client, kind):
    text = "Say what to do, and why. " * 200
    server = {"type": "mcp", "server_label": "wiki", "server_description": text}
    skill = {"name": "audit", "description": text, "path": "skills/audit"}
    tool = {
        "custom": agents.CustomTool("plan", text, lambda *_: ""),
        "mcp": agents.HostedMCPTool({**server, "authorization": "made-up " * 500}),
        "tool_search": agents.ToolSearchTool(description=text, execution="client"),
        "shell": agents.ShellTool(
            executor=lambda _: "", environment={"type": "local", "skills": [skill]}
        ),
    }[kind]
    search = {"type": "tool_search", "description": text, "execution": "client"}
    native = {"mcp": [server], "tool_search": [search]}.get(kind)
    native = native or Converter.convert_tools([tool], []).tools
    needed = client.fit([user()], format="openai_responses", tools=native).token_count
    agent = Agent("Any", model="gpt-4o", tools=[tool])
    data = CallModelData(ModelInputData([user()], None), agent, None)
    assert (await TransomInputFilter(client=client, max_tokens=needed)(data)).input == [user()]
    with pytest.raises(ContextLimitError):
        await TransomInputFilter(client=client, max_tokens=needed - 40)(data)


async def test_the_filter_takes_more_items_than_one_request_may_hold(client):
    items = [system(), *chat(10_500)]
    data = CallModelData(ModelInputData(items, "Be kind."), Agent("Any"), None)
    fitted = await TransomInputFilter(client=client, max_messages=2)(data)
    assert fitted == ModelInputData([system(), *items[-2:]], "Be kind.")


async def test_the_session_keeps_the_sdks_protocol(client, name):
    session = TransomSession(name, client=client)
    await session.clear_session()
    assert (await session.get_items(), await session.pop_item()) == ([], None)
    await session.add_items(chat(4))
    assert (await session.get_items(2), await session.get_items(0)) == (chat(4)[2:], [])
    limited = TransomSession(name, client=client, session_settings=SessionSettings(limit=1))
    assert await limited.get_items() == chat(4)[3:]
    popped = await asyncio.gather(*(session.pop_item() for _ in range(3)))
    assert sorted(item["content"] for item in popped) == ["m1", "m2", "m3"]
    await session.clear_session()
    assert (await session.get_items(), await session.pop_item()) == ([], None)


async def test_a_pop_whose_answer_is_lost_takes_one_item_and_returns_it(server, http, name):
    client = Client(server.url, transport=relay(http, None, None, lost()))
    session = TransomSession(name, client=client)
    await session.add_items([user("stays"), user("goes")])
    assert await session.pop_item() == user("goes")
    assert await session.get_items() == [user("stays")]
