import re
import subprocess
import sys

import pytest
from anthropic.types import Message, TextBlock, Usage
from openai.types.chat import ChatCompletionMessage

from tests.support.api import assistant, chat, result, system, user
from tests.support.relay import relay
from transom import errors
from transom.client import Client, ContextLimitError, options
from transom.window.policy import Policy

LINK = {"subject": "a/1", "predicate": "knows", "object": "b"}


def messages(client, session_id):
    return [record.message for record in client.list_messages(session_id)]


def use_sessions(client, name):
    assert client.create_session(name, system_prompt="Old.", metadata={"of": name}).id == name
    assert client.update_session(name, ttl_seconds=600).ttl_seconds == 600
    assert client.set_system_prompt(name, "Be brief.").content == "Be brief."
    assert client.get_system_prompt(name).content == "Be brief."
    first, _ = client.append(name, [user(name), assistant()]).data
    assert client.transcript(name) == f"system: Be brief.\nuser: {name}\nassistant: Hello"
    assert [hit.id for hit in client.search(name, session_id=name)] == [first.id]
    assert client.set_summary(name, "So far.", through=1).through == first.id
    assert client.get_summary(name).text == "So far."
    client.delete_summary(name)
    fork = client.fork_session(name, until=0)
    assert client.get_session(fork.id).message_count == 1
    assert {each.id for each in client.list_sessions(metadata={"of": name})} == {name, fork.id}
    client.delete_session(fork.id)
    assert client.delete_sessions(metadata={"of": name}).deleted == 1


def use_messages(client, name):
    assert client.append(name, chat(3), create=True).data[2].message == user("m2")
    assert client.replace_message(name, -1, user("new")).message == user("new")
    assert client.update_message(name, 0, pinned=True).pinned
    assert client.delete_message(name, 1).message == assistant("m1")
    assert client.get_message(name, 1).message == user("new")
    client.clear_messages(name, keep_pinned=True)
    assert messages(client, name) == [user("m0")]
    client.append(name, result())
    assert client.get_result(name, "call_1", offset=1, limit=2).text == "ou"
    client.replace_messages(name, [system()])
    assert client.window(name, append=user(), max_tokens=100).messages == [system(), user()]
    assert client.window(name).token_count == 15
    assert client.request("GET", f"/v1/sessions/{name}/window")["token_count"] == 15
    assert client.fit(chat(5), max_messages=1).dropped.messages == 4


def use_branches(client, name):
    client.replace_messages(name, chat(4))
    client.append(name, [*chat(2), user("Instead")], sync="all")
    [branch] = client.list_branches(name)
    assert [record.message for record in client.list_branch_messages(name, branch.id)] == chat(2, 2)
    assert client.activate_branch(name, branch.id).message_count == 4
    [other] = client.list_branches(name)
    client.delete_branch(name, other.id)
    assert (list(client.list_branches(name)), client.window(name).messages) == ([], chat(4))


def use_owners(client, name):
    session = client.create_session(owner=name, messages=[user(name)])
    assert client.set_owner_section(name, "a b", {"content": "Hi"}).content == "Hi"
    assert client.get_owner_sections(name).data.keys() == client.window(session.id).context.keys()
    assert client.get_owner_section(name, "a b").content == "Hi"
    client.delete_owner_section(name, "a b")
    assert [each.owner for each in client.list_sessions(owner=name)] == [name]
    assert [hit.session_id for hit in client.search(name, owner=name)] == [session.id]
    with pytest.raises(errors.OwnerMismatchError):
        client.append(session.id, user(), create={"owner": "another"})
    assert client.delete_owner(name).deleted == 1


def use_recordings(client, name):
    window = client.window(name, record=True)
    [listed] = client.list_windows(name, since=client.get_session(name).created_at)
    assert client.get_window(name, listed.window_id).messages == window.messages
    client.delete_windows(name)
    assert list(client.list_windows(name)) == []


def use_context(client, name):
    assert client.count_tokens("Two words", budget=1).fits is False
    assert client.truncate_text("one two three four five", 3).text == "one two..."
    assert client.allocate_budget(10, [{"name": "a", "tokens": 4}]).remaining == 6
    client.upsert_graph(name, entities={"a/1": 1}, relationships=[LINK], documents={"d?": "Text"})
    assert client.get_graph(name).relationships == 1
    assert client.query_graph(name, ["a/1", "z"]).not_found == ["z"]
    assert client.expand_graph(name, ["b"]).entity_ids == ["b", "a/1"]
    context = client.build_context(name, ["a/1"], document_ids=["d?"])
    assert client.set_section(name, "facts", context).content == context.content
    assert client.get_section(name, "facts").content == context.content
    assert list(client.get_sections(name).data) == ["facts"]
    assert set(client.window(name, context={"now": context}).context) == {"facts", "now"}
    client.delete_section(name, "facts")
    assert client.get_entity(name, "a/1").value == 1
    assert client.get_document(name, "d?").text == "Text"
    assert client.get_relationship(name, **LINK).object == "b"
    client.delete_entity(name, "a/1")
    client.delete_document(name, "d?")
    client.delete_relationship(name, **LINK)
    graph = client.get_graph(name)
    assert (graph.entities, graph.documents, graph.relationships) == (0, 0, 0)
    client.delete_graph(name)


def use_server(client, name):
    assert client.health().status == client.ready().status == "ok"
    assert client.access().tenant == "default"
    assert "# TYPE" in client.metrics()
    assert client.get_model("openai/gpt-4o").input_limit == 128_000


def test_every_documented_operation_has_a_method_that_works(connect, http, name):
    transport = relay(http)
    client = connect(transport=transport)
    of_sessions = use_sessions, use_owners, use_messages, use_branches, use_recordings
    for use in (*of_sessions, use_context, use_server):
        use(client, name)
    sent = [f"{each.method} {each.url.raw_path.decode().split('?')[0]}" for each in transport.seen]
    documented = [
        f"{method.upper()} {path}"
        for path, item in client.request("GET", "/openapi.json")["paths"].items()
        for method in item
        if not path.startswith("/v1/conversations")
    ]
    assert len(documented) > 40
    patterns = {operation: re.sub(r"\{.*?\}", "[^/]+", operation) for operation in documented}
    assert [op for op, rx in patterns.items() if not any(re.fullmatch(rx, s) for s in sent)] == []


def test_the_typed_policy_has_the_servers_fields():
    assert set(options.Policy.__annotations__) == set(Policy.__struct_fields__)


def test_a_list_fetches_a_page_only_when_it_is_reached(connect, http, client, name):
    client.create_session(name, messages=chat(7))
    transport = relay(http)
    records = connect(transport=transport).list_messages(name, order="desc", page_size=3)
    assert (next(records).message, len(transport.seen)) == (user("m6"), 1)
    assert [record.message for record in records] == chat(6)[::-1]
    assert len(transport.seen) == 3


def test_the_sdks_objects_are_stored_and_come_back_as_dicts(client, name):
    reply = ChatCompletionMessage(role="assistant", content="Hello")
    client.append(name, reply, create=True)
    client.append(name, (each for each in [{"message": reply, "pinned": True}]))
    assert client.window(name).messages == [assistant(), assistant()]
    text, usage = TextBlock(type="text", text="Hello"), Usage(input_tokens=1, output_tokens=1)
    claude = Message(
        id="m", type="message", role="assistant", model="c", content=[text], usage=usage
    )
    history = [system(), user(), claude, user([text])]
    window = client.fit(history, format="anthropic", model="claude-sonnet-4-5")
    blocks = [{"type": "text", "text": "Hello"}]
    assert window.system == "Be brief."
    assert window.messages == [user(), assistant(blocks), user(blocks)]


def test_an_etag_guards_a_write(connect, name):
    client = connect()
    stale = client.create_session(name).etag
    current = client.append(name, user(), if_match=stale).etag
    with pytest.raises(errors.VersionConflictError) as caught:
        client.window(name, append=user(), if_match=stale)
    assert caught.value.extra["etag"] == current == client.window(name).etag


def test_errors_are_typed_and_keep_their_facts(connect, name):
    client = connect()
    with pytest.raises(errors.SessionNotFoundError):
        client.window(name)
    with pytest.raises(errors.InvalidRequestError, match="max_token"):
        client.fit([user()], max_token=5)
    with pytest.raises(ContextLimitError) as caught:
        client.fit([system(), user()], max_tokens=3)
    assert (caught.value.max_tokens, caught.value.required_tokens > 3) == (3, True)


@pytest.mark.parametrize("odd", ["a b?c#d", "100%", "%2F", "..%", "ключ🔑", "a\\b", "a+b&c=d;"])
def test_any_legal_id_names_its_own_session(client, name, odd):
    client.create_session(odd + name, metadata={odd: name + odd})
    client.append(odd + name, user())
    assert client.get_session(odd + name).message_count == 1
    assert [each.id for each in client.list_sessions(metadata={odd: name + odd})] == [odd + name]


@pytest.mark.parametrize("bad", ["", ".", "..", None, "a/messages"])
def test_a_name_that_would_widen_a_request_is_never_sent(http, bad):
    transport = relay(http)
    client = Client(transport=transport)
    for call in (
        lambda: client.delete_session(bad),
        lambda: client.delete_message("s", bad),
        lambda: client.delete_section("s", bad),
        lambda: client.delete_graph(bad),
        lambda: client.delete_entity(bad, "e"),
        lambda: client.delete_entity("g", ""),
        lambda: client.search("word", session_id=bad or ""),
        lambda: client.delete_sessions(metadata={}),
    ):
        with pytest.raises(errors.InvalidRequestError):
            call()
    assert transport.seen == []


def test_a_filter_of_none_is_not_dropped(client, name):
    client.create_session(name, metadata={"of": name, "customer": "ada", "paid": True})
    assert client.delete_sessions(metadata={"of": name, "customer": None}).deleted == 0
    assert client.delete_sessions(metadata={"of": name, "paid": True}).deleted == 1


def test_a_mistyped_guard_is_refused(client, name):
    client.create_session(name, messages=[user()])
    with pytest.raises(TypeError, match="if_matches"):
        client.replace_message(name, 0, user("new"), if_matches="x")
    with pytest.raises(TypeError, match="if_matches"):
        client.delete_session(name, if_matches="x")
    with pytest.raises(TypeError, match="if_matches"):
        client.set_section(name, "facts", {"content": "A"}, if_matches="x")
    assert messages(client, name) == [user()]


def test_odd_text_and_numbers_do_not_stop_the_client(client, http, name):
    written = client.append(name, user("half \ud83d"), create=True)
    assert [warning.code for warning in written.warnings] == ["invalid_unicode"]
    http.post(f"/v1/sessions/{name}/messages", content='{"role":"user","content":"","n":1e999}')
    assert messages(client, name) == [user("half \ufffd"), {**user(""), "n": float("inf")}]


def test_the_environment_gives_the_address_and_the_key(server, http, monkeypatch):
    monkeypatch.setenv("TRANSOM_URL", f"{server.url}/v1/")
    monkeypatch.setenv("HTTP_PROXY", f"{server.url}/not-a-proxy")
    assert Client().ready().status == "ok"
    monkeypatch.setenv("TRANSOM_API_KEY", "secret\n")
    transport = relay(http)
    Client(transport=transport).health()
    assert transport.seen[0].headers["authorization"] == "Bearer secret"
    with pytest.raises(errors.SetupError, match="must be a URL"):
        Client("localhost:8000")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_the_client_loads_no_server_library_and_no_framework():
    loaded = set(python("import sys, transom.client; print(*sys.modules)").stdout.split())
    assert "httpx" in loaded
    heavy = {"litestar", "sqlalchemy", "asyncpg", "granian", "alembic", "tiktoken", "pydantic"}
    assert loaded & heavy == set()


@pytest.mark.parametrize(
    ("adapter", "package"),
    [("langchain", "langchain"), ("openai_agents", "agents"), ("pydantic_ai", "pydantic_ai")],
)
def test_a_missing_extra_is_named(adapter, package):
    run = python(f"import sys; sys.modules[{package!r}] = None; import transom.client.{adapter}")
    assert f"transom[{adapter.replace('_', '-')}]" in run.stderr.splitlines()[-1]
