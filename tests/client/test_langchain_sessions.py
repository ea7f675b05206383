"""What the LangChain middleware leaves in its sessions, and how many requests that takes."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware, wrap_model_call
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from tests.support.api import assistant, call, system, user
from tests.support.langchain_model import PlannedModel
from transom.client import Client
from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware
from transom.errors import InvalidRequestError, SessionNotFoundError

either_way = pytest.mark.parametrize("remembers", [False, True], ids=["alone", "checkpointer"])
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def read(what: str) -> str:
    """Read a page."""
    return f"Page {what}"


class Counting(httpx.HTTPTransport):
    def __init__(self):
        super().__init__()
        self.sent = []

    def handle_request(self, request):
        self.sent.append(request)
        return super().handle_request(request)


class Shop:
    """A program with one thread. Each of its agents is like a new process with the same stores."""

    def __init__(self, client, transport, name):
        self.client, self.name, self.sent = client, name, transport.sent
        self.model, self.saver = PlannedModel(), InMemorySaver()
        self.config = {"configurable": {"thread_id": name}}

    def agent(self, *middleware, remembers=True, tools=(read,), **options):
        middleware = [*middleware, TransomMiddleware(client=self.client, **options)]
        saver = self.saver if remembers else None
        return create_agent(self.model.llm, tools, middleware=middleware, checkpointer=saver)

    def say(self, agent, *messages):
        return agent.invoke({"messages": list(messages)}, self.config)["messages"]

    def stored(self, name=None):
        return TransomChatMessageHistory(name or self.name, client=self.client).messages

    def texts(self, name=None):
        return [message.text for message in self.stored(name)]

    def branches(self):
        return list(self.client.list_branches(self.name))

    def requests_before_model(self, agent, *messages):
        """For each model call of a run, the requests to Transom since the run or its tool began."""
        counts = []
        self.sent.clear()
        self.model.on_request = lambda: (counts.append(len(self.sent)), self.sent.clear())
        self.say(agent, *messages)
        self.model.on_request = lambda: None
        return counts


@pytest.fixture
def shop(server, name):
    with Client(server.url, transport=(transport := Counting())) as client:
        yield Shop(client, transport, name)


@either_way
def test_a_turn_is_one_request_before_the_model_is_called(shop, remembers):
    def read(what: str) -> str:
        """Read a page."""
        shop.sent.clear()
        return what

    first, second = (shop.agent(remembers=remembers, tools=[read]) for _ in "12")
    assert shop.requests_before_model(first, SystemMessage("Be brief."), "A [read]") == [1, 1]
    assert shop.requests_before_model(second, "B [read read]") == [1, 1, 1]
    shop.client.append(shop.name, user("An aside."))
    assert shop.requests_before_model(first, "C") == [1]
    assert (shop.model.last[-3:], shop.branches()) == (["Done: B", "An aside.", "C"], [])


def test_an_edit_is_one_request_and_sets_the_old_messages_aside(shop):
    first = shop.say(agent := shop.agent(), "To Paris")[0]
    agent.update_state(shop.config, {"messages": [HumanMessage("To Rome", id=first.id)]})
    assert shop.requests_before_model(agent, "Where?") == [1]
    assert shop.stored() == agent.get_state(shop.config).values["messages"]
    assert [branch.message_count for branch in shop.branches()] == [2]


@either_way
def test_what_other_clients_add_stays_and_reaches_the_model(shop, remembers):
    shop.client.create_session(shop.name, system_prompt="Be brief.", messages=[user("Before.")])
    shop.say(shop.agent(remembers=remembers), "A")
    shop.client.update_message(shop.name, 2, pinned=True, metadata={"stars": 5})
    TransomChatMessageHistory(shop.name, client=shop.client).add_message(AIMessage("PS", id="ps"))
    shop.say(agent := shop.agent(remembers=remembers), "B")
    shop.say(agent, "C")
    assert shop.model.last == ["Be brief.", "Before.", "A", "Done: A", "PS", "B", "Done: B", "C"]
    marked = shop.client.get_message(shop.name, 2)
    assert (marked.pinned, marked.metadata) == (True, {"stars": 5})


def test_runs_with_no_checkpointer_may_overlap(shop):
    def interleave():
        shop.model.on_request = lambda: None
        with ThreadPoolExecutor() as pool:
            pool.submit(shop.say, agent, "B").result()

    agent, shop.model.on_request = shop.agent(remembers=False), interleave
    shop.say(agent, "A")
    assert (shop.texts(), shop.branches()) == (["A", "B", "Done: B", "Done: A"], [])


def test_a_program_that_passes_its_earlier_messages_again_stores_them_once(shop):
    agent, prompt = shop.agent(remembers=False), SystemMessage("Be brief.")
    past = shop.say(agent, prompt, "A")
    assert shop.requests_before_model(agent, *past, "B") == [1]
    shop.say(shop.agent(remembers=False), *shop.stored()[-2:], "C")
    shop.say(agent, prompt, "D")
    assert shop.model.last == ["Be brief.", "A", "Done: A", "B", "Done: B", "C", "Done: C", "D"]


def test_a_message_of_long_ago_can_be_said_again(shop):
    agent, again = shop.agent(remembers=False), HumanMessage("Go on", id="a/b")
    shop.say(agent, again)
    shop.client.append(shop.name, [user("An aside.")] * 20)
    shop.say(agent, again)
    assert shop.texts() == ["Go on", "Done: Go on", *["An aside."] * 20, "Go on", "Done: Go on"]


def test_a_run_that_is_retried_stores_its_question_once(shop):
    agent = shop.agent(remembers=False)
    shop.say(agent, "Yes")
    shop.model.failures = [True, True]
    shop.say(agent.with_retry(wait_exponential_jitter=False), "Yes")
    assert (shop.texts(), shop.branches()) == (["Yes", "Done: Yes"] * 2, [])


def test_a_run_that_a_tool_ended_is_set_aside_by_its_retry(shop):
    results = iter([None, "Page"])

    def read(what: str) -> str:
        """Read a page."""
        return next(results).strip()

    agent = shop.agent(remembers=False, tools=[read]).with_retry(wait_exponential_jitter=False)
    assert shop.say(agent, "A [read]") == shop.stored()
    assert [branch.message_count for branch in shop.branches()] == [2]


def test_a_failed_run_is_left_alone_once_the_session_has_moved_on(shop):
    agent, shop.model.failures = shop.agent(remembers=False), [True]
    with pytest.raises(openai.InternalServerError):
        shop.say(agent, "Yes")
    shop.say(shop.agent(remembers=False), "B")
    shop.say(agent, "Yes")
    assert shop.texts() == ["Yes", "B", "Done: B", "Yes", "Done: Yes"]


def test_a_pending_call_is_stored_when_the_run_pauses(shop):
    review = HumanInTheLoopMiddleware({"read": True})
    paused = shop.say(shop.agent(review), "A [read]")
    assert paused[-1].tool_calls
    assert shop.stored() == paused
    assert shop.agent(review).invoke(APPROVE, shop.config)["messages"] == shop.stored()
    assert shop.branches() == []


@either_way
def test_a_final_reply_is_stored_only_after_a_guardrail_has_redacted_it(shop, remembers):
    guard = PIIMiddleware("word", detector="Done", apply_to_input=False, apply_to_output=True)
    shop.say(shop.agent(guard, remembers=remembers), "A")
    assert (shop.texts(), shop.branches()) == (["A", "[REDACTED_WORD]: A"], [])


@either_way
@pytest.mark.parametrize("task", ["A", "A [read read]"])
def test_a_session_that_is_erased_during_a_model_call_stays_erased(shop, remembers, task, caplog):
    def erase():
        shop.model.on_request = lambda: None
        shop.client.delete_session(shop.name)

    shop.model.on_request = erase
    state = shop.say(shop.agent(remembers=remembers), task)
    assert (state[-1].text, len(shop.model.last)) == ("Done: A", len(state) - 1)
    assert "was erased during the run" in caplog.text
    with pytest.raises(SessionNotFoundError):
        shop.client.get_session(shop.name)


@either_way
def test_a_session_that_has_gone_is_made_again_with_its_settings(shop, remembers, caplog):
    settings = {"metadata": {"user": "ada"}, "ttl_seconds": 600, "policy": {"max_tokens": 900}}
    agent = shop.agent(remembers=remembers, create={"system_prompt": "Be brief.", **settings})
    shop.say(agent, "A")
    assert caplog.text == ""
    shop.client.delete_session(shop.name)
    shop.say(agent, "B")
    session = shop.client.get_session(shop.name)
    assert {field: getattr(session, field) for field in settings} == settings
    assert shop.model.last == ["Be brief.", *["A", "Done: A"] * remembers, "B"]
    assert ("It may have expired" in caplog.text) == remembers


def test_warnings_are_logged_and_an_empty_window_is_refused(shop, caplog):
    with pytest.raises(InvalidRequestError, match="holds none of the conversation"):
        shop.say(shop.agent(max_tokens=200, on_overflow="drop"), "word " * 500)
    assert shop.model.requests == []
    assert f"session {shop.name!r} has the warning" in caplog.text


@either_way
@pytest.mark.parametrize("how", ["inherited", "same_thread", "same_session"])
def test_each_sub_agent_has_a_session_that_names_its_parent(shop, remembers, how):
    options = {"remembers": False, "create": {"metadata": {"user": "ada"}}}
    options["session_id"] = shop.name if how == "same_session" else None
    helper = shop.agent(**options)

    def ask(what: str) -> str:
        """Ask a helper."""
        config = shop.config if how == "same_thread" else None
        return helper.invoke({"messages": [what]}, config)["messages"][-1].text

    state = shop.say(shop.agent(**options | {"remembers": remembers}, tools=[ask]), "A [ask+ask]")
    assert shop.stored() == state
    children = list(shop.client.list_sessions(metadata={"parent": shop.name, "user": "ada"}))
    texts = sorted(shop.texts(child.id) for child in children)
    assert texts == [["1.0", "Done: 1.0"], ["1.1", "Done: 1.1"]]


def test_a_sub_agent_that_pauses_resumes_in_the_same_session(shop):
    helper = shop.agent(HumanInTheLoopMiddleware({"read": True}), remembers=False)

    def ask(what: str) -> str:
        """Ask a helper."""
        return helper.invoke({"messages": ["B [read]"]})["messages"][-1].text

    shop.say(agent := shop.agent(tools=[ask]), "A [ask]")
    agent.invoke(APPROVE, shop.config)
    [child] = shop.client.list_sessions(metadata={"parent": shop.name})
    assert shop.texts(child.id) == ["B [read]", "", "Page 1.0", "Done: B"]


@pytest.mark.parametrize("how", ["per_invocation", "per_thread", "chosen"])
def test_a_subgraphs_session_lasts_as_long_as_its_state(shop, how, caplog):
    middleware = [TransomMiddleware(client=shop.client)]
    keeps = True if how == "per_thread" else None
    agent = create_agent(shop.model.llm, middleware=middleware, checkpointer=keeps)

    def choose(state):
        return agent.invoke(state, {"configurable": {"thread_id": shop.name}})

    graph = StateGraph(MessagesState).add_edge(START, "agent")
    graph = graph.add_node("agent", choose if how == "chosen" else agent).compile(shop.saver)
    shop.say(graph, "A")
    shop.say(graph, "B")
    children = shop.client.list_sessions(metadata={"parent": shop.name})
    sizes = {"per_invocation": [2, 4], "per_thread": [4], "chosen": []}
    assert sorted(child.message_count for child in children) == sizes[how]
    assert len(shop.stored()) == (4 if how == "chosen" else 0)
    assert (shop.model.last, caplog.text) == (["A", "Done: A", "B"], "")


def test_a_requests_own_edits_reach_the_model_and_are_not_stored(shop):
    @wrap_model_call
    def shout(request, handler):
        loud = [m.model_copy(update={"content": m.text.upper()}) for m in request.messages]
        return handler(request.override(messages=[*loud[:1], *loud[2:], HumanMessage("PS")]))

    shop.client.create_session(shop.name, system_prompt="Be brief.")
    shop.say(shop.agent(), "one")
    shop.client.append(shop.name, user("An aside."))
    shop.say(shop.agent(shout), "two")
    assert shop.model.last == ["Be brief.", "ONE", "An aside.", "TWO", "PS"]
    assert shop.texts() == ["Be brief.", "one", "Done: one", "An aside.", "two", "Done: PS"]


@either_way
@pytest.mark.parametrize("model", ["qwen3-32b", "gemma-2-9b-it"])
def test_instructions_are_sent_once_where_a_window_merges_them(shop, remembers, model):
    create = {"system_prompt": "Be exact."}
    fit = TransomMiddleware(client=shop.client, model=model, max_tokens=900, create=create)
    options = {"system_prompt": "Be brief.", "checkpointer": shop.saver if remembers else None}
    shop.say(create_agent(shop.model.llm, middleware=[fit], **options), "Hello.")
    texts = ("Be brief.", "Be exact.", "Hello.")
    assert [str(shop.model.last).count(text) for text in texts] == [1, 1, 1]


def test_a_run_with_no_messages_is_refused(shop):
    for remembers in (False, True):
        with pytest.raises(InvalidRequestError, match="no messages"):
            shop.say(shop.agent(remembers=remembers))
    assert shop.model.requests == []


def test_a_thread_that_no_request_could_hold_is_followed(shop):
    thread = [(HumanMessage, AIMessage)[n % 2](f"M{n}", id=f"m{n}") for n in range(10_002)]
    shop.say(agent := shop.agent(max_messages=4), *thread, "A")
    assert shop.requests_before_model(shop.agent(max_messages=4), "B") == [1]
    assert max(len(request.content) for request in shop.sent) < 2000
    shop.client.append(shop.name, user("An aside."))
    shop.say(agent, "C")
    assert shop.model.last == ["B", "Done: B", "An aside.", "C"]
    assert (shop.client.get_session(shop.name).message_count, shop.branches()) == (10_009, [])


def test_an_edit_far_back_in_a_long_thread_sets_aside_only_what_follows(shop):
    thread = [(HumanMessage, AIMessage)[n % 2](f"M{n}", id=f"m{n}") for n in range(300)]
    shop.say(agent := shop.agent(), SystemMessage("Be brief."), *thread, "A")
    original = agent.get_state(shop.config).config
    agent.update_state(shop.config, {"messages": [HumanMessage("Edited", id="m10")]})
    assert shop.say(agent, "B") == shop.stored()
    assert [branch.message_count for branch in shop.branches()] == [292]
    assert agent.invoke({"messages": ["C"]}, original)["messages"] == shop.stored()
    assert shop.model.last[11] == "M10"


def test_large_messages_are_spread_over_requests(shop):
    results = [HumanMessage(f"M{n}", additional_kwargs={"raw": "x" * 2**22}) for n in range(9)]
    shop.say(shop.agent(remembers=False, max_messages=1), *results)
    assert shop.client.get_session(shop.name).message_count == 10


def test_a_capped_session_does_not_get_its_evicted_messages_again(shop):
    agent = shop.agent(create={"max_stored_messages": 3})
    for task in "ABCD":
        shop.say(agent, task)
    assert (shop.model.last, shop.branches()) == (["C", "Done: C", "D"], [])


def test_a_replay_from_before_an_eviction_gets_its_question(shop):
    agent = shop.agent(create={"max_stored_messages": 3})
    for task in "ABC":
        shop.say(agent, task)
    *_, asked = (s for s in agent.get_state_history(shop.config) if s.next == ("model",))
    agent.invoke(None, asked.config)
    assert shop.model.last == ["A"]


# A thread, and what version 0.1 stored for it.
CALL = {"name": "look_up", "args": {"what": "1"}, "id": "c_1_0"}
OLD_STATE = [
    SystemMessage("Be brief.", id="s"),
    HumanMessage("To Paris", id="h"),
    AIMessage("", id="a", tool_calls=[CALL], response_metadata={"n": 1}),
    ToolMessage("Page", id="t", tool_call_id="c_1_0", artifact="x" * 300_000),
    AIMessage("Booked.", id="b"),
]
OLD_CALL = call("c_1_0", '{"what": "1"}') | {"content": ""}
OLD_RESULT = {"role": "tool", "content": "Page", "tool_call_id": "c_1_0"}
OLD_SESSION = [
    {"message": system("Be brief."), "metadata": {"langchain": {"id": "s"}}},
    {"message": user("To Paris"), "metadata": {"langchain": {"id": "h"}}, "pinned": True},
    user("An aside."),
    {"message": OLD_CALL, "metadata": {"langchain": {"response_metadata": {"n": 1}, "id": "a"}}},
    {"message": OLD_RESULT | {"langchain": {"id": "t", "artifact": "x" * 300_000}}},
    {
        "message": assistant("Booked."),
        "metadata": {"langchain": {"id": "b"}},
    },
]
OLD_TEXTS = ["Be brief.", "To Paris", "An aside.", None, "Page", "Booked."]


@pytest.mark.parametrize("how", ["checkpointer", "alone", "passed_again", "state_lost"])
def test_a_session_of_the_first_release_goes_on_with_nothing_doubled(shop, how):
    before = shop.client.append(shop.name, OLD_SESSION, create=True).data
    agent = shop.agent(remembers=how in ("checkpointer", "state_lost"))
    if how == "checkpointer":
        agent.update_state(shop.config, {"messages": OLD_STATE})
    shop.say(agent, *OLD_STATE * (how == "passed_again"), "A")
    assert shop.requests_before_model(agent, "B") == [1]
    assert (shop.model.last, shop.branches()) == ([*OLD_TEXTS, "A", "Done: A", "B"], [])
    after = list(shop.client.list_messages(shop.name))[:6]
    assert [(r.id, r.pinned) for r in after] == [(r.id, r.pinned) for r in before]
    assert shop.stored()[3:6] == OLD_STATE[2:]


@pytest.mark.parametrize(
    "state",
    [
        [OLD_STATE[0], HumanMessage("To Rome", id="h"), *OLD_STATE[2:]],
        [OLD_STATE[0], HumanMessage("A summary.", id="new"), OLD_STATE[4]],
        [*OLD_STATE[:4], AIMessage("Cancelled.", id="b")],
        OLD_STATE[:2],
    ],
    ids=["edited", "summarised", "reviewed", "replayed"],
)
def test_a_session_of_the_first_release_catches_up_with_a_state_that_changed(shop, state):
    shop.client.append(shop.name, OLD_SESSION[:2] + OLD_SESSION[3:], create=True)
    (agent := shop.agent()).update_state(shop.config, {"messages": state})
    assert shop.say(agent, "A") == shop.stored()
    assert len(shop.branches()) == 1


def test_a_run_that_failed_under_the_first_release_resumes(shop):
    shop.client.append(shop.name, OLD_SESSION[:2], create=True)
    (agent := shop.agent()).update_state(shop.config, {"messages": OLD_STATE[:2]}, "__start__")
    agent.invoke(None, shop.config)
    assert shop.texts() == ["Be brief.", "To Paris", "Done: To Paris"]


def test_a_checkpointer_can_be_added_to_a_thread_that_had_none(shop):
    shop.say(shop.agent(remembers=False), "A [read]")
    assert shop.say(shop.agent(), *shop.stored(), "B") == shop.stored()
    assert shop.branches() == []


def test_assigning_a_history_keeps_the_messages_that_are_equal(shop):
    history = TransomChatMessageHistory(shop.name, client=shop.client, create={"ttl_seconds": 600})
    history.messages = OLD_STATE
    pinned = shop.client.update_message(shop.name, 1, pinned=True)
    history.messages = wanted = [OLD_STATE[1], AIMessage("No.", id="n")]
    assert (history.messages, shop.branches()) == (wanted, [])
    assert shop.client.get_message(shop.name, pinned.id).pinned
    assert shop.client.get_session(shop.name).ttl_seconds == 600
    history.messages = []
    assert history.messages == []
