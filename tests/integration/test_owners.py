"""Naming an owner, finding their sessions, and the sections that their sessions carry."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from random import Random
from uuid import uuid4

import pytest

from tests.support.api import Session, chat, ok, problem, user
from tests.support.bound_thinking import MODEL, BindingModel, kept
from tests.support.owners import Owner
from tests.support.postgres import opened
from tests.support.server import Server
from transom.sections.shapes import MAX_SECTIONS
from transom.store import search
from transom.store.hashing import digest
from transom.store.search import Finder

LIMIT = 20_000


@pytest.fixture(scope="module")
def second(database_url):
    env = {"TRANSOM_MAX_SECTION_BYTES": str(LIMIT)}
    with Server(database_url, env=env) as server, server.client() as http:
        yield http


@pytest.fixture
def ada(http):
    return Owner(http)


def naming(session, owner):
    """Each request that names an owner for a session that exists."""
    create = {"create": {"owner": owner}}
    return {
        "patch": lambda: session.request("PATCH", "", {"owner": owner}),
        "if_exists": lambda: session.http.post(
            "/v1/sessions", json={"id": session.id, "owner": owner, "if_exists": "return"}
        ),
        "append": lambda: session.request("POST", "/messages", {"messages": [user()], **create}),
        "nothing to append": lambda: session.request(
            "POST", "/messages", {"messages": [], **create}
        ),
        "sync": lambda: session.request(
            "POST", "/messages", {"messages": chat(3), "sync": "all", **create}
        ),
        "window": lambda: session.request("POST", "/window", {"append": user(), **create}),
        "window alone": lambda: session.request("POST", "/window", create),
        "unusable fields": lambda: session.request(
            "POST",
            "/messages",
            {"messages": [user()], "create": {"owner": owner, "format": "gemini"}},
        ),
    }


WAYS = list(naming(None, None))


@pytest.mark.parametrize("way", WAYS)
def test_naming_another_owner_is_refused_and_naming_the_same_one_is_not(ada, way):
    session = ada.session(messages=chat(2))
    before = session.read()
    refusal = problem(naming(session, "bo")[way](), 409, "owner_mismatch")
    assert (session.read(), ada.name in refusal["detail"]) == (before, False)
    assert naming(session, ada.name)[way]().is_success
    assert session.read()["owner"] == ada.name


@pytest.mark.parametrize("way", WAYS[1:])
def test_only_a_patch_gives_an_owner_to_a_session_that_exists(http, ada, way):
    session = Session(http, messages=chat(2))
    session.window()
    assert "PATCH" in problem(naming(session, ada.name)[way](), 409, "owner_mismatch")["detail"]
    assert ok(session.request("PATCH", "", {"owner": None}))["version"] == 1
    assert ok(session.request("PATCH", "", {"owner": ada.name}))["version"] == 2
    assert ok(session.request("PATCH", "", {"owner": ada.name}))["version"] == 2
    problem(session.request("PATCH", "", {"owner": None}), 409, "owner_mismatch")
    assert naming(session, ada.name)[way]().is_success


@pytest.mark.parametrize("way", ["append", "sync", "window"])
def test_a_cached_session_does_not_pass_for_its_successor_of_another_owner(ada, second, way):
    session = ada.session(messages=chat(2))
    session.window()
    ok(second.delete(session.path), 204)
    Session(second, id=session.id, owner="bo", messages=chat(2))
    problem(naming(session, ada.name)[way](), 409, "owner_mismatch")
    assert session.messages() == chat(2)


@pytest.mark.parametrize(("route", "field"), [("messages", "messages"), ("window", "append")])
def test_of_first_writes_for_several_owners_only_one_owners_are_stored(http, name, route, field):
    def write(owner):
        body = {field: [user(owner)], "create": {"owner": owner}}
        return http.post(f"/v1/sessions/{name}/{route}", json=body)

    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(write, [f"{name}-{n % 3}" for n in range(6)]))
    assert sum(answer.status_code == 409 for answer in answers) == 4
    owner = ok(http.get(f"/v1/sessions/{name}"))["owner"]
    assert ok(http.get(f"/v1/sessions/{name}/window"))["messages"] == [user(owner)] * 2


@pytest.mark.parametrize(
    "bad", ["", " ", "..", "a/b", "a\0b", "x" * 256], ids=lambda v: repr(v[:5])
)
def test_a_name_follows_the_rules_of_a_session_id(http, ada, bad):
    answers = [
        http.post("/v1/sessions", json={"owner": bad}),
        http.get("/v1/sessions", params={"owner": bad}),
        http.get("/v1/search", params={"q": "a", "owner": bad}),
        *(send() for send in naming(ada.session(), bad).values()),
    ]
    if bad not in ("", ".."):
        theirs = Owner(http, bad)
        answers += [theirs.request(method, "/context/a") for method in ("GET", "DELETE")]
        answers += [theirs.put("a", "b"), theirs.request("GET", "/context"), theirs.erase()]
    for answer in answers:
        assert answer.status_code == 422 or ("/" in bad and answer.status_code == 404), answer.text


def test_any_other_text_is_a_name(http):
    owner = Owner(http, f"auth0|Zoë ?#%2F'{uuid4().hex}".ljust(255, "😀"))
    session = owner.session(messages=[user()])
    ok(owner.put("a", "b"))
    assert (owner.listed(), list(session.window()["context"])) == ([session.id], ["a"])
    assert ok(owner.erase()) == {"deleted": 1}


def test_a_fork_has_the_owner_that_its_source_had_then(http, ada):
    source = Session(http, messages=chat(2))
    early = ok(source.request("POST", "/fork", {}), 201)
    ok(source.request("PATCH", "", {"owner": ada.name}))
    ok(ada.put("profile", "Old"))
    late = ok(source.request("POST", "/fork", {"metadata": {"own": 1}}), 201)
    assert (ok(http.get(f"/v1/sessions/{early['id']}"))["owner"], late["owner"]) == (None, ada.name)
    assert ok(http.get(f"/v1/sessions/{late['id']}/context")) == {"data": {}}


@pytest.mark.parametrize("order", ["updated", "created", "last_message"])
def test_a_list_by_owner_is_the_tenants_list_without_the_others(http, ada, name, order):
    made = [
        Session(http, owner=[ada.name, "bo", None][n % 3], metadata={"of": name, "odd": n % 2})
        for n in range(15)
    ]
    for session in made[:4]:
        session.append(user())
    everyone = ok(http.get("/v1/sessions", params={"metadata.of": name, "order": order}))["data"]
    theirs = [each for each in everyone if each["owner"] == ada.name]
    assert ada.listed(order=order, limit=2) == [each["id"] for each in theirs]
    odd = [each["id"] for each in theirs if each["metadata"]["odd"]]
    assert (ada.listed(order=order, limit=1, **{"metadata.odd": 1}), len(odd)) == (odd, 2)


def test_a_search_by_owner_covers_what_was_stored_before_the_owner_was_set(http, ada, name):
    first, late = ada.session(), Session(http)
    others = Session(http, owner="bo"), Session(http)
    for n in range(3):
        for session in (first, *others, late):
            session.append(user(f"{name} {n}"))
    assert ada.found(name, limit=2) == [first.id] * 3
    ok(late.request("PATCH", "", {"owner": ada.name}))
    assert ada.found(name, limit=2) == [late.id, first.id] * 3
    assert ada.found(name, session_id=late.id) == [late.id] * 3
    assert [ada.found(name, session_id=session.id) for session in others] == [[], []]
    assert Owner(http).found(name) == []


@pytest.mark.parametrize("way", ["by the tenant's mark", "by walking"])
async def test_each_way_to_search_many_sessions_finds_only_theirs(
    http, database_url, ada, name, monkeypatch, way
):
    theirs = [ada.session(messages=[user(name)]) for _ in range(3)]
    Session(http, messages=[user(name)])
    monkeypatch.setattr(search, "MAX_SORTED" if way == "by walking" else "_MAX_MARKS", 0)
    keys = [digest("default", session.id) for session in theirs]
    finder = Finder("default", [[name]], keys, ada.name)
    start = search.Place(datetime(9000, 1, 1, tzinfo=UTC), keys[0], 0)
    async with opened(database_url) as database, database.snapshot() as connection:
        blocks, reached = await finder.blocks(connection, start)
    assert ([block.key for block in blocks], reached) == (keys[::-1], None)


def test_sections_are_stored_read_listed_and_deleted(ada):
    assert ok(ada.request("GET", "/context")) == {"data": {}}
    assert ok(ada.put("b", "Two")) == ok(ada.request("GET", "/context/b")) == {"content": "Two"}
    ok(ada.put("a", "One", headers={"If-None-Match": "*"}))
    for condition in ("If-None-Match", "If-Match"):
        problem(ada.put("a", "Other", headers={condition: "*"}), 412, "version_conflict")
    listed = ok(ada.request("GET", "/context"))["data"]
    assert [*listed.items()] == [("a", {"content": "One"}), ("b", {"content": "Two"})]
    ok(ada.request("DELETE", "/context/a"), 204)
    for method in ("GET", "DELETE"):
        problem(ada.request(method, "/context/a"), 404, "section_not_found")
    problem(ada.request("PUT", "/context/g", {"graph": uuid4().hex}), 404, "graph_not_found")


def test_a_repeated_write_of_a_section_changes_nothing(ada):
    put, delete = {"Idempotency-Key": "put"}, {"Idempotency-Key": "delete"}
    ok(ada.put("a", "First", headers=put))
    ok(ada.request("DELETE", "/context/a", headers=delete), 204)
    ok(ada.put("a", "Second"))
    assert ok(ada.put("a", "First", headers=put)) == {"content": "First"}
    ok(ada.request("DELETE", "/context/a", headers=delete), 204)
    problem(ada.put("a", "Third", headers=put), 422, "idempotency_key_reused")
    assert ok(ada.request("GET", "/context/a")) == {"content": "Second"}


def test_the_limits_on_sections_hold_for_writers_on_two_servers(http, second):
    owner = Owner(second)
    problem(owner.put("large", "x" * LIMIT), 413, "too_large")
    writers = [owner, Owner(http, owner.name)]
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda n: writers[n % 2].put(f"s{n}", "x"), range(MAX_SECTIONS + 4))
        assert sorted(answer.status_code for answer in answers) == [200] * MAX_SECTIONS + [422] * 4


def test_a_window_carries_an_owners_section_as_it_would_the_sessions_own(http, ada):
    fields = {"system_prompt": "Be brief.", "messages": chat(40), "policy": {"max_tokens": 200}}
    owned, plain = ada.session(**fields), Session(http, **fields)
    for name, text in (("a", "word " * 200), ("c", "</context>")):
        ok(ada.put(name, text))
        ok(plain.request("PUT", f"/context/{name}", {"content": text}))
    for session in (owned, plain):
        ok(session.request("PUT", "/context/b", {"content": "Own"}))
    windows = owned.window(), plain.window()
    for field in ("messages", "context", "token_count", "warnings"):
        assert windows[0][field] == windows[1][field]
    assert owned.window(context={"a": {"content": "Now"}})["context"]["a"]["token_count"] == 1


@pytest.mark.parametrize("change", ["put", "delete", "adopt", "same", "hidden"])
def test_bound_thinking_goes_exactly_when_an_owners_section_changes_its_prefix(http, ada, change):
    model, fields = BindingModel(), {"owner": None if change == "adopt" else ada.name}
    ok(ada.put("profile", "Old"))
    session = Session(http, messages=[user()], **fields, **MODEL)
    ok(session.request("PUT", "/context/own", {"content": "Own"}))
    session.append(model.reply(session.window(record=True)), user())
    assert kept(session.window()) == ["sig0"]
    assert {
        "put": lambda: ada.put("profile", "New"),
        "delete": lambda: ada.request("DELETE", "/context/profile"),
        "adopt": lambda: session.request("PATCH", "", {"owner": ada.name}),
        "same": lambda: ada.put("profile", "Old"),
        "hidden": lambda: ada.put("own", "Never shown"),
    }[change]().is_success
    model.check(window := session.window())
    assert kept(window) == (["sig0"] if change in ("same", "hidden") else [])


@pytest.mark.parametrize("change", ["deleted", "emptied"])
def test_thinking_with_no_note_does_not_come_back_when_an_owners_last_section_goes(ada, change):
    model, session = BindingModel(), ada.session(messages=[user()], **MODEL)
    ok(ada.put("profile", "Old"))
    session.append(model.reply(session.window()), user())
    gone = (
        ada.put("profile", "") if change == "emptied" else ada.request("DELETE", "/context/profile")
    )
    assert gone.is_success
    assert kept(session.window()) == []


@pytest.mark.parametrize("seed", range(3))
def test_two_servers_agree_with_a_plain_account_of_who_has_what(http, second, seed):
    random, prefix = Random(seed), uuid4().hex
    shared = {f"{prefix}-{name}": {} for name in ("ada", "bo")}
    owner_of, own, versions = {}, {}, {}

    def step(server, number):
        owner, id = Owner(server, random.choice([*shared])), f"{prefix}-{random.randrange(5)}"
        name, text, path = random.choice("abc"), f"text{number}", f"/v1/sessions/{id}"
        action = random.choice(["write", "write", "share", "share", "unshare", "other", "erase"])
        if action == "share":
            shared[owner.name][name] = ok(owner.put(name, text))["content"]
        elif action == "unshare":
            status = 204 if shared[owner.name].pop(name, None) else 404
            ok(owner.request("DELETE", f"/context/{name}"), status)
        elif action == "erase" and random.random() < 0.4:
            gone = [each for each in owner_of if owner_of[each] == owner.name]
            assert ok(owner.erase()) == {"deleted": len(gone)}
            shared[owner.name].clear()
            for each in gone:
                del owner_of[each], own[each], versions[each]
        elif action == "write" or id not in owner_of:
            named = random.choice([owner.name, owner.name, None])
            body = {"messages": [user(prefix)], "create": {"owner": named}}
            fits = named in (None, owner_of.setdefault(id, named))
            ok(server.post(f"{path}/messages", json=body), 201 if fits else 409)
            own[id], versions[id] = own.get(id, {}), versions.get(id, 0) + fits
        elif owner_of[id] is None and random.random() < 0.5:
            ok(server.patch(path, json={"owner": owner.name}))
            owner_of[id], versions[id] = owner.name, versions[id] + 1
        elif (fork := f"{prefix}-{random.randrange(8)}") not in owner_of:
            ok(server.post(f"{path}/fork", json={"id": fork}), 201)
            owner_of[fork], own[fork], versions[fork] = owner_of[id], dict(own[id]), 1
        else:
            own[id][name] = ok(server.put(f"{path}/context/{name}", json={"content": text}))[
                "content"
            ]
            versions[id] += 1

    def check(server):
        for id, owner in owner_of.items():
            window = ok(server.get(f"/v1/sessions/{id}/window"))
            sections = sorted((shared.get(owner, {}) | own[id]).items())
            carried = [m["content"] for m in window["messages"] if m["content"] != prefix]
            assert carried == [f'<context name="{n}">\n{text}\n</context>' for n, text in sections]
            assert window["version"] == versions[id]
        owner = Owner(server, random.choice([*shared]))
        theirs = {id for id in owner_of if owner_of[id] == owner.name}
        assert set(owner.listed()) == set(owner.found(prefix)) == theirs

    for number in range(50):
        step(random.choice([http, second]), number)
        check(random.choice([http, second]))
