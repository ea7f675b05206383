import json

import pytest

from tests.support.api import chat, user


def test_an_owner_is_listed_exported_and_imported_with_their_sections(run, load, client, name):
    ids = [client.create_session(owner=name, messages=chat(n)).id for n in (1, 2)]
    client.create_session(owner=f"{name}-other")
    client.set_owner_section(name, "profile", {"content": "In Leeds.", "max_tokens": 50})
    client.set_section(ids[0], "own", {"content": "Its own."})
    listed = json.loads(run("sessions", "list", "--owner", name, "--json").stdout)
    assert [session["id"] for session in listed] == ids
    assert name in run("sessions", "show", ids[0]).stdout
    before, file = [client.window(id).messages for id in ids], run("export", "--owner", name).stdout

    assert client.delete_owner(name).deleted == 2
    assert load(file)["imported"] == 2
    assert [client.window(id).messages for id in ids] == before
    assert run("export", "--owner", name).stdout == file
    client.set_owner_section(name, "profile", {"content": "Has moved."})
    assert load(file)["unchanged"] == 2
    assert client.get_owner_section(name, "profile").content == "Has moved."


def test_the_option_gives_each_owner_their_own_copy_and_a_rows_field_stays_metadata(
    load, client, name
):
    row = {"owner": "acme", "messages": [user(name)]}
    for owner in (f"{name}-a", f"{name}-b"):
        assert load([row], "--owner", owner)["imported"] == 1
        assert load([row], "--owner", owner)["unchanged"] == 1
        assert [each.metadata for each in client.list_sessions(owner=owner)] == [{"owner": "acme"}]


@pytest.mark.parametrize("has", ["bo", None])
def test_a_session_that_is_not_the_owners_is_left_alone(run, client, name, has):
    client.create_session(name, owner=has, messages=[user()])
    row = {"transom_export": 1, "id": name, "owner": name, "messages": [user()]}
    done = run("import", "-", input=json.dumps(row | {"owner_context": {"a": {"content": "x"}}}))
    assert "is not this owner's" in done.stderr
    assert (client.get_session(name).owner, client.get_owner_sections(name).data) == (has, {})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"owner": 7}, "must be a string"),
        ({"owner": "a/b"}, "An owner's name"),
        ({"owner": ""}, "An owner's name"),
        ({"owner": "ada", "owner_context": []}, "an object of sections"),
        ({"owner_context": {"a": {"content": "x"}}}, "needs an `owner`"),
        ({"owner": "ada", "owner_context": {"a": {"text": "x"}}}, "The owner's section 'a'"),
        ({"owner": "ada", "owner_context": {"a/b": {"content": "x"}}}, "A section's name"),
    ],
)
def test_a_faulty_owner_is_named_and_nothing_of_the_line_is_stored(run, http, name, fields, cause):
    row = {"transom_export": 1, "id": name, "messages": [user()], **fields}
    error = run("import", "-", input=json.dumps(row), status=1).stderr
    assert "line 1" in error
    assert cause in error
    assert http.get(f"/v1/sessions/{name}").status_code == 404
