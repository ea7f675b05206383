import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from sqlalchemy import event

from tests.support import provider_rules
from tests.support.api import Session, chat, ok, problem, system, user
from tests.support.histories import thinking
from tests.support.windows import MODELS
from transom.runtime.caller import Caller
from transom.runtime.service import Service
from transom.settings import Settings
from transom.store.database import Database
from transom.tokens.models import default_models
from transom.turns import windows
from transom.turns.shapes import WindowRequest

POLICY = {"content": "Refunds\0 within 30 days.", "sources": [{"type": "document", "id": "p"}]}
QUERY = {"entity_ids": ["ada", "order"], "document_ids": ["policy"]}


@pytest.fixture
def graph(http):
    name = uuid.uuid4().hex
    contents = {
        "entities": {"ada": {"tier": "gold"}, "order": {"total": 40}},
        "relationships": [{"subject": "ada", "predicate": "placed", "object": "order"}],
        "documents": {"policy": "Refunds within 30 days."},
    }
    assert http.post(f"/v1/graphs/{name}", json=contents).is_success
    return name


def test_a_section_is_stored_listed_and_deleted_and_each_change_is_a_version(http):
    session = Session(http)
    for _ in range(2):
        assert ok(session.request("PUT", "/context/policy", POLICY)) == POLICY
    assert session.read()["version"] == 2
    assert ok(session.request("GET", "/context/policy")) == POLICY
    assert ok(session.request("GET", "/context")) == {"data": {"policy": POLICY}}
    for _ in range(2):
        ok(session.request("DELETE", "/context/policy", headers={"Idempotency-Key": "k"}), 204)
    assert session.read()["version"] == 3
    for method in ("GET", "DELETE"):
        problem(session.request(method, "/context/policy"), 404, "section_not_found")
    assert session.window()["context"] == {}


@pytest.mark.parametrize("output", MODELS)
def test_every_format_carries_sections_and_says_how_the_budget_went(http, graph, output):
    session = Session(http, system_prompt="Be brief.", messages=chat(2))
    ok(session.request("PUT", "/context/policy", POLICY))
    made = session.window(
        append=[user("And now?")],
        context={"customer": {"graph": graph, **QUERY}},
        output_format=output,
        model=MODELS[output],
        include="records",
    )
    provider_rules.check(output, made["messages"], system=made.get("system"))
    order = [record.get("section", record["reason"]) for record in made["records"]]
    assert order[-5:] == ["policy", "kept", "kept", "customer", "kept"]
    assert made["context"]["policy"]["sources"] == POLICY["sources"]
    assert len(made["context"]["customer"]["sources"]) == 4
    assert sum(made["usage"].values()) == made["token_count"]
    assert all(made["usage"][part] > 0 for part in ("system", "context", "history"))
    assert list(session.window()["context"]) == ["policy"]


def test_a_constructed_context_is_a_section_as_it_comes_with_or_without_a_session(http, graph):
    built = ok(http.post(f"/v1/graphs/{graph}/context", json=QUERY))
    session = Session(http, messages=[user()])
    assert ok(session.request("PUT", "/context/c", built)) == built
    report = {"token_count": built["token_count"], "truncated": False, "sources": built["sources"]}
    for section in (built, {"graph": graph, **QUERY}):
        made = ok(http.post("/v1/window", json={"messages": [user()], "context": {"c": section}}))
        assert made["messages"] == session.window()["messages"]
        assert made["context"] == {"c": report}


def test_a_stored_graph_section_follows_its_graph_and_outlives_it(http, graph):
    session = Session(http, messages=[user()])
    ok(session.request("PUT", "/context/c", {"graph": graph, **QUERY}))
    http.post(f"/v1/graphs/{graph}", json={"entities": {"ada": {"tier": "platinum"}}})
    assert "platinum" in session.window(until=0)["messages"][0]["content"]
    assert http.delete(f"/v1/graphs/{graph}").is_success
    made = session.window()
    assert made["messages"] == [user()]
    assert [warning["code"] for warning in made["warnings"]] == ["section_unavailable"]


def test_a_requests_section_stands_in_for_a_stored_one_of_its_name(http):
    session = Session(http, messages=[system(), user()])
    ok(session.request("PUT", "/context/a", {"content": "old"}))
    messages = session.window(context={"a": {"content": "new"}})["messages"]
    assert messages == [system(), user('<context name="a">\nnew\n</context>'), user()]


@pytest.mark.parametrize(
    ("section", "status", "cause"),
    [
        ({}, 422, "either `content` or `graph`"),
        ({"content": "x", "graph": "g"}, 422, "either `content` or `graph`"),
        ({"content": "x", "depth": 1}, 422, "`depth` goes with `graph`"),
        ({"content": "x", "max_token": 1}, 422, "max_token"),
        ({"content": "x", "max_tokens": -1}, 422, "max_tokens"),
        ({"content": "x", "weight": 0}, 422, "weight"),
        ({"graph": "g", "depth": 11}, 422, "depth"),
        ({"graph": "missing"}, 404, "missing"),
    ],
)
def test_a_bad_section_is_refused_and_nothing_is_stored(http, section, status, cause):
    session = Session(http)
    for response in (
        session.request("PUT", "/context/a", section),
        session.request("POST", "/window", {"append": [user()], "context": {"a": section}}),
    ):
        assert response.status_code == status
        assert cause in response.json()["detail"]
    assert session.read()["version"] == 1


def test_names_and_sizes_are_bounded(http):
    session = Session(http)
    problem(session.request("PUT", "/context/a%00b", POLICY), 422, "invalid_request")
    problem(session.request("POST", "/window", {"context": {"": POLICY}}), 422, "invalid_request")
    problem(session.request("PUT", "/context/a", {"content": "x" * 2**23}), 413, "too_large")
    assert ok(session.request("GET", "/context")) == {"data": {}}


def test_thinking_made_beside_a_section_is_not_replayed_once_that_is_deleted(http):
    session = Session(http, format="anthropic", model="claude-opus-5-5")
    ok(session.request("PUT", "/context/a", POLICY))
    session.append(user(), thinking({"type": "text", "text": "Hello"}), user())
    ok(session.request("DELETE", "/context/a"), 204)
    assert [warning["code"] for warning in session.window()["warnings"]] == ["thinking_removed"]


def test_the_support_agent_example_runs(server):
    example = Path(__file__).parents[2] / "examples" / "support_agent.py"
    run = subprocess.run([sys.executable, example, server.url], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    for expected in ("Entity: customer:ada", "Entity: order:1042", "30 days", "kettle arrived"):
        assert expected in run.stdout


async def test_sections_and_a_summary_cost_one_statement_and_nothing_when_unused(
    http, database_url
):
    session, statements = Session(http, messages=chat(6), policy={"max_messages": 2}), []
    database = Database(database_url)
    caller = Caller(Service(Settings(), database, default_models()), "default")

    async def count():
        statements.clear()
        await windows.read(caller, session.id, WindowRequest())
        return len(statements)

    try:
        async with database.connect() as connection:
            event.listen(connection.sync_engine, "after_execute", lambda *_: statements.append(1))
        await count()
        assert await count() == 1
        for name in "ab":
            ok(session.request("PUT", f"/context/{name}", POLICY))
        ok(session.request("PUT", "/summary", {"text": "They met.", "through": 2}))
        assert await count() == 2
        for path in ("/context/a", "/context/b", "/summary"):
            ok(session.request("DELETE", path), 204)
        assert await count() == 1
    finally:
        await database.close()
