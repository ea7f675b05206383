"""One script, run with and without Transom. The model must not be able to tell which."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
    wrap_model_call,
)
from langchain.tools import ToolRuntime
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from tests.support import loops
from tests.support.langchain_model import PlannedModel, task_of
from tests.support.model import size
from transom.client.langchain import TransomMiddleware

SMALL = 650
LONG_TASK = "Audit Paris. [read+read read read]"


def read(what: str) -> str:
    """Read a page."""
    return loops.page(what)


def pay(what: str) -> str:
    """Pay a bill."""
    return f"Paid {what}."


def hand_off(what: str, runtime: ToolRuntime) -> Command:
    """Hand the conversation to the clerk."""
    result = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    update = {"messages": [*runtime.state["messages"], result]}
    return Command(goto="clerk", update=update, graph=Command.PARENT)


class Stage:
    """Makes a script's agents, and runs them in one of LangGraph's ways."""

    def __init__(self, thread, how, transom):
        self.model, self.how, self._transom = PlannedModel(), how, transom
        self.config = {"configurable": {"thread_id": thread}}

    def agent(self, *middleware, tools=(), remembers=True):
        return create_agent(
            self.model.llm,
            [read, pay, *tools],
            system_prompt="Be brief.",
            middleware=[*middleware, *self._transom()],
            checkpointer=InMemorySaver() if remembers else None,
        )

    def run(self, agent, given, config=None):
        given = {"messages": given} if isinstance(given, str | list) else given
        if self.how == "invoke":
            agent.invoke(given, config or self.config)
        else:
            asyncio.run(self._stream(agent, given, config or self.config))

    async def _stream(self, agent, given, config):
        async for _ in agent.astream(given, config, stream_mode="messages"):
            pass

    def messages(self, agent):
        return agent.get_state(self.config).values["messages"]


def tools(stage):
    agent = stage.agent()
    stage.run(agent, [SystemMessage("It is May."), LONG_TASK])
    stage.run(agent, [SystemMessage("It is June."), "Now Oslo. [read]"])


def interrupt(stage):
    agent = stage.agent(HumanInTheLoopMiddleware({"pay": True}))
    stage.run(agent, "Settle up. [read+read pay read pay pay]")
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"what": "less"}}}
    for decision in ({"type": "approve"}, edit, {"type": "reject", "message": "No."}):
        stage.run(agent, Command(resume={"decisions": [decision]}))


def edit(stage):
    agent = stage.agent()
    stage.run(agent, LONG_TASK)
    stage.run(agent, "Go to Paris.")
    first, *_, trip, _ = stage.messages(agent)
    agent.update_state(stage.config, {"messages": [HumanMessage("Go to Rome.", id=trip.id)]})
    stage.run(agent, "Where to?")
    agent.update_state(stage.config, {"messages": [HumanMessage("Audit Rome.", id=first.id)]})
    stage.run(agent, "Which audit?")


def removal(stage):
    agent = stage.agent()
    stage.run(agent, [SystemMessage("It is May."), "Hello."])
    stage.run(agent, LONG_TASK)
    for doomed in (slice(-1, None), slice(0, 3)):
        removals = [RemoveMessage(each.id) for each in stage.messages(agent)[doomed]]
        agent.update_state(stage.config, {"messages": removals}, as_node=START)
        stage.run(agent, "And now?")


def replay(stage):
    agent = stage.agent()
    stage.run(agent, LONG_TASK)
    stage.run(agent, "Go to Paris.")
    before_replies = [s for s in agent.get_state_history(stage.config) if s.next == ("model",)]
    for snapshot in (before_replies[0], before_replies[-1], before_replies[0]):
        stage.run(agent, None, snapshot.config)


def model_retry(stage):
    stage.model.failures = [True, True, False, True]
    stage.run(stage.agent(ModelRetryMiddleware(initial_delay=0)), LONG_TASK)


def run_retry(stage):
    stage.model.failures = [True, False, False, True]
    agent = stage.agent(remembers=False).with_retry(wait_exponential_jitter=False)
    given = {"messages": [LONG_TASK]}, stage.config
    agent.invoke(*given) if stage.how == "invoke" else asyncio.run(agent.ainvoke(*given))


def handing_off(stage):
    graph = StateGraph(MessagesState).add_edge(START, "desk")
    graph.add_node("desk", stage.agent(tools=[hand_off], remembers=False), destinations=("clerk",))
    graph.add_node("clerk", stage.agent(remembers=False))
    team = graph.compile(InMemorySaver())
    stage.run(team, "Sort it out. [read+read hand_off read pay]")
    stage.run(team, "Thanks.")


def sub_agent(stage, remembers=True):
    helper = stage.agent(remembers=False)

    def ask(what: str) -> str:
        """Ask a helper."""
        return helper.invoke({"messages": [f"Check {what}. [read read read]"]})["messages"][-1].text

    stage.run(stage.agent(tools=[ask], remembers=remembers), "Delegate. [ask read ask]")


def sub_agent_with_no_checkpointer(stage):
    sub_agent(stage, remembers=False)


def summarisation(stage, remembers=True):
    writer = FakeListChatModel(responses=[LONG_TASK])
    summary = SummarizationMiddleware(writer, trigger=("messages", 6), keep=("messages", 2))
    agent = stage.agent(summary, remembers=remembers)
    stage.run(agent, LONG_TASK)
    assert "summary" in task_of(stage.model.requests[-1]["messages"])
    if remembers:
        stage.run(agent, "Now Oslo. [read]")


def summarisation_with_no_checkpointer(stage):
    summarisation(stage, remembers=False)


def request_edits(stage):
    @wrap_model_call
    def remind(request, handler):
        reminder = SystemMessage("Mind the time.")
        return handler(request.override(messages=[reminder, *request.messages]))

    @wrap_model_call
    async def remind_async(request, handler):
        return await remind.wrap_model_call(request, handler)

    clearing = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=2)])
    agent = stage.agent(clearing, remind if stage.how == "invoke" else remind_async)
    stage.run(agent, LONG_TASK)
    stage.run(agent, "Now Oslo. [read]")


SCRIPTS = [
    *(tools, interrupt, edit, removal, replay, model_retry, run_retry, handing_off, sub_agent),
    *(sub_agent_with_no_checkpointer, summarisation, summarisation_with_no_checkpointer),
    request_edits,
]


def requests_of(script, thread, how, transom):
    script(stage := Stage(thread, how, transom))
    return stage.model.requests


@pytest.mark.parametrize("how", ["invoke", "astream"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_the_model_gets_the_same_requests_if_everything_fits(client, name, script, how):
    plain = requests_of(script, name, how, list)
    assert requests_of(script, name, how, lambda: [TransomMiddleware(client=client)]) == plain


@pytest.mark.parametrize("script", SCRIPTS)
def test_under_a_small_budget_every_request_fits_and_holds_its_task(client, name, script):
    """The model itself refuses a request that breaks the provider's rules."""
    plain = requests_of(script, name, "invoke", list)
    budget = min(SMALL, max(map(size, plain)) - 50)
    fitted = requests_of(
        script, name, "invoke", lambda: [TransomMiddleware(client=client, max_tokens=budget)]
    )
    assert max(map(size, fitted)) <= budget
    assert [task_of(each["messages"]) for each in fitted] == [
        task_of(each["messages"]) for each in plain
    ]
