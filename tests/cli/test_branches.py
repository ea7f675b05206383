"""Branches through an export and an import."""

import json
import random
from contextlib import suppress

import pytest

from tests.support.api import assistant, chat, system, user
from tests.support.server import Server
from transom.cli.transfer import exporting
from transom.errors import BranchUnreachableError, DuplicateExternalIdError


def named(text, external_id=None):
    return {"message": user(text), "external_id": external_id or text, "original": {"said": text}}


def tree(client, id):
    """All that the API says of a session's messages and branches, with places instead of ids."""
    branches = list(client.list_branches(id))
    strands = [list(client.list_messages(id))]
    strands += [list(client.list_branch_messages(id, branch.id)) for branch in branches]
    places = {r.id: (n, i) for n, strand in enumerate(strands) for i, r in enumerate(strand)}
    fields = ("message", "pinned", "metadata", "tokens", "external_id", "original", "created_at")
    session = client.get_session(id)
    return (
        [[[getattr(record, field) for field in fields] for record in strand] for strand in strands],
        [branch.after and places[branch.after] for branch in branches],
        (session.token_count, session.last_message_at, session.max_stored_messages),
        [client.window(id, **policy).messages for policy in ({}, {"max_messages": 3})],
    )


@pytest.fixture
def tangled(run, client, name):
    """The export of a session whose branches nest, and were not made in the order of the tree."""
    client.create_session(name, messages=[named("root")])
    client.append(name, [system(), *map(named, "ab")], rewind_from=0, keep_branch=True)
    for text, forks_at in (("c", "b"), ("d", "a")):
        edited = [named(text, forks_at), named(text * 2)]
        client.append(name, edited, rewind_from=f"ext:{forks_at}", keep_branch=True)
    client.append(name, named("e"), rewind_from=-1, keep_branch=True)
    client.activate_branch(name, list(client.list_branches(name))[2].id)
    client.append(name, named("f"), rewind_from=-1, keep_branch=True)
    client.activate_branch(name, list(client.list_branches(name))[3].id)
    client.append(name, named("g"), rewind_from=0, keep_branch=True)
    client.replace_message(name, 0, named("g", "a"))
    return json.loads(run("export", name).stdout)


def test_an_export_says_what_each_branch_follows(run, client, name):
    client.create_session(name, messages=[*map(named, "abc")])
    for text, first_gone in (("d", 2), ("e", 0), ("f", None), ("g", 1)):
        rewind = {} if first_gone is None else {"rewind_from": first_gone, "keep_branch": True}
        client.append(name, named(text), **rewind)
    branches = json.loads(run("export", name).stdout)["branches"]
    assert [(b["after"], [m["external_id"] for m in b["messages"]]) for b in branches] == [
        ({"index": 0}, ["f"]),
        (None, ["a", "b", "d"]),
        ({"branch": 1, "index": 1}, ["c"]),
    ]


def change_at_random(client, id, chance, number):
    length, branches = client.get_session(id).message_count, list(client.list_branches(id))
    new = [named(f"{number}.{n}", chance.choice("abcdefghijklmnop")) for n in range(3)]
    action = chance.choice(["append", "rewind", "rewind", "activate", "activate", "edit"])
    with suppress(BranchUnreachableError, DuplicateExternalIdError):
        if action == "rewind" and length:
            first_gone = max(chance.randrange(length), chance.randrange(length))
            client.append(id, new[chance.randrange(4) :], rewind_from=first_gone, keep_branch=True)
        elif action == "activate" and branches:
            client.activate_branch(id, chance.choice(branches).id)
        elif action == "edit" and length:
            client.replace_message(id, chance.randrange(length), new[0] | {"pinned": True})
        else:
            client.append(id, new)


@pytest.mark.parametrize("seed", range(3))
def test_any_tree_is_imported_as_it_was(run, load, client, name, seed):
    chance = random.Random(seed)
    client.create_session(name, messages=chat(4))
    for number in range(30):
        change_at_random(client, name, chance, number)
    file = run("export", name).stdout
    assert load(file, "--id", copy := f"{name}-copy")["imported"] == 1
    assert tree(client, copy) == tree(client, name)
    assert run("export", copy).stdout == file.replace(name, copy)
    assert load(file)["unchanged"] == load(file, "--id", copy)["unchanged"] == 1


def test_a_branch_may_share_an_id_with_a_message_before_it(run, load, client, name):
    client.create_session(name, messages=[*map(named, "abc")])
    client.append(name, [], rewind_from=2, keep_branch=True)
    client.replace_message(name, 1, named("b", "c"))
    client.append(name, [], rewind_from=1, keep_branch=True)
    client.replace_message(name, 0, named("a", "c"))
    load(run("export", name).stdout, "--id", copy := f"{name}-copy")
    assert tree(client, copy) == tree(client, name)


def test_a_capped_session_keeps_its_branches_and_its_summary(run, load, client, name):
    client.create_session(name, messages=[system(), *chat(6)], max_stored_messages=7)
    client.set_summary(name, "So far", through=4)
    client.append(name, chat(2, start=6))
    for start in (10, 20):
        client.append(name, chat(4, start), rewind_from=-4, keep_branch=True)
    load(run("export", name).stdout, "--id", copy := f"{name}-copy")
    assert tree(client, copy) == tree(client, name)
    for id in (name, copy):
        client.activate_branch(id, next(client.list_branches(id)).id)
        client.append(id, chat(2, start=30))
    assert "So far" in str(client.window(copy).messages)
    assert client.window(copy).messages == client.window(name).messages


def test_an_import_of_branches_goes_on_from_any_interruption(
    tangled, interrupted, load, client, name
):
    load([tangled], "--id", whole := f"{name}-whole")
    row = tangled | {"id": f"{name}-copy"}
    for _ in range(client.get_session(whole).version - 1):
        interrupted(row, 1)
    assert load([row])["imported"] == 1
    assert tree(client, row["id"]) == tree(client, whole) == tree(client, name)


def test_a_session_that_only_looks_interrupted_is_left_alone(load, client, name):
    client.create_session(name, messages=[user()])
    client.update_session(name, ttl_seconds=900)
    branch = {"after": {"index": 0}, "messages": [assistant()]}
    row = {"transom_export": 1, "id": name, "messages": [user()], "branches": [branch] * 2}
    client.update_session(name, ttl_seconds=901)
    assert load([row])["unchanged"] == 1
    assert list(client.list_branches(name)) == []


def test_the_order_of_an_exports_keys_does_not_matter(tangled, load, client, name):
    load(json.dumps(tangled, sort_keys=True), "--id", copy := f"{name}-copy")
    assert tree(client, copy)[:2] == tree(client, name)[:2]


def test_another_programs_branches_are_metadata(load, client, name):
    load([{"id": name, "branches": ["main"], "messages": [user()]}])
    assert client.get_session(name).metadata == {"branches": ["main"]}


def test_a_server_with_just_enough_branches_takes_them_and_one_with_fewer_says_so(
    tangled, run, client, database_url, name
):
    limit = {"TRANSOM_MAX_BRANCHES": str(len(tangled["branches"]))}
    one_more = [*tangled["branches"], {"after": None, "messages": [user()]}]
    with Server(database_url, env=limit) as server:
        command = "import", "-", "--url", server.url, "--id", (copy := f"{name}-copy")
        refusal = run(*command, input=json.dumps(tangled | {"branches": one_more}), status=1)
        assert "Raise TRANSOM_MAX_BRANCHES" in refusal.stderr
        run(*command, input=json.dumps(tangled))
    assert tree(client, copy) == tree(client, name)


def test_a_branch_that_goes_during_an_export_is_left_out_with_those_after_it(
    run, client, name, monkeypatch
):
    client.create_session(name, messages=[*map(named, "abc")])
    for text, first_gone in (("d", 2), ("e", 1), ("f", 0)):
        client.append(name, named(text), rewind_from=first_gone, keep_branch=True)
    listed = exporting._branches(client, name)
    client.delete_branch(name, listed[1].id)
    with monkeypatch.context() as patch:
        patch.setattr(exporting, "_branches", lambda *_: listed)
        done = run("export", name)
    assert done.stderr.count("changed meanwhile, and is left out") == 2
    assert done.stdout == run("export", name).stdout


@pytest.mark.parametrize(
    ("branch", "cause"),
    [
        ({"after": {"index": 1}}, 'Branch 0 follows {"index":1}, which is no message'),
        ({"after": {"index": -1}}, "which is no message"),
        ({"after": {"branch": 0, "index": 0}}, "which is no message"),
        ({"after": {"index": "0"}}, "Give an integer `index`"),
        ({"messages": []}, "A branch is an object with `after` and a list of `messages`"),
        ({"messages": [user(), {"role": "user"}]}, "Message 2 of branch 0 "),
        ({"messages": [named("a"), named("a")]}, "two messages with the `external_id` 'a'"),
    ],
)
def test_a_faulty_branch_leaves_no_part_of_its_session(run, http, name, branch, cause):
    branches = [{"after": {"index": 0}, "messages": [assistant()]} | branch]
    row = {"transom_export": 1, "id": name, "messages": [user()], "branches": branches}
    assert cause in run("import", "-", input=json.dumps(row), status=1).stderr
    assert http.get(f"/v1/sessions/{name}").status_code == 404
