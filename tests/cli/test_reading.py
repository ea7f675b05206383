import json
import subprocess
import sys

import pytest

from tests.support.api import call, chat, result, system, user
from tests.support.server import free_port
from transom.cli.window import window
from transom.window.policy import Policy

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e[bold red]x[/nothing]"


def test_sessions_are_listed_by_metadata_last_written_first(run, client, name):
    for n in range(3):
        client.create_session(f"{name}-{n}", metadata={"batch": name}, messages=chat(n))
    listing = ("sessions", "list", "--metadata", f"batch={name}")
    rows = [line.split() for line in run(*listing).stdout.splitlines()[1:]]
    assert [(row[0], row[3]) for row in rows] == [(f"{name}-{n}", str(n)) for n in (2, 1, 0)]
    found = json.loads(run(*listing, "--json", "--limit", 2).stdout)
    assert [session["message_count"] for session in found] == [2, 1]
    assert json.loads(run(*listing, "--metadata", "x=y", "--json").stdout) == []
    assert "KEY=VALUE" in run("sessions", "list", "--metadata", "batch", status=2).stderr


def test_sessions_are_listed_in_any_order(run, client, name):
    for n, year in enumerate((2021, 2022, 2020)):
        dated = {"message": user(), "created_at": f"{year}-01-01T00:00:00Z"}
        client.create_session(f"{name}-{n}", metadata={"batch": name}, messages=[dated])
    client.update_session(f"{name}-0", ttl_seconds=900)
    for order, expected in {"updated": "021", "created": "210", "last_message": "102"}.items():
        listing = run("sessions", "list", "--metadata", f"batch={name}", "--order", order, "--json")
        assert "".join(session["id"][-1] for session in json.loads(listing.stdout)) == expected


def test_a_session_is_shown_with_its_messages(run, client, name):
    messages = [system(), user("Two\nlines"), call(), result()]
    client.create_session(name, messages=messages)
    text = run("sessions", "show", name).stdout
    assert all(part in text for part in ("pinned", "    Two\n    lines", "look_up", "found"))
    shown = json.loads(run("sessions", "show", name, "--last", 2, "--json").stdout)
    assert (shown["id"], [r["message"] for r in shown["messages"]]) == (name, messages[2:])


def test_a_window_takes_policy_options(run, client, name):
    client.create_session(name, messages=[system(), *chat(9)], policy={"pin_first_user": True})
    options = ("window", name, "--window-size", 1, "--no-pin-first-user")
    assert json.loads(run(*options, "--json").stdout)["messages"] == [system(), user("m8")]
    text = run(*options, "--output-format", "anthropic", "--model", "claude-sonnet-4-5").stdout
    assert text.startswith("system\n    Be brief.\n\nuser\n    m8\n")
    assert text.endswith("Dropped 8 messages.\n")


def test_every_policy_field_that_shapes_a_window_is_an_option():
    missing = set(Policy.__struct_fields__) - {option.name for option in window.params}
    assert missing == {"auto_summary", "record"}


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_users_text_cannot_act_on_the_terminal(run, client, name, flags):
    id = f"{name}[bold]\u202e"
    client.create_session(id, messages=[user(HOSTILE)], metadata={HOSTILE: HOSTILE, "of": name})
    for command in (("sessions", "show", id), ("window", id), ("export", id)):
        output = run(*command, *flags).output
        assert "[bold red]x[/nothing]" in output
        assert not set(output) & set("\x1b\x07\x9b\r\u202e")
    assert "\u202e" not in run("sessions", "list", "--metadata", f"of={name}", *flags).output
    assert json.loads(run("window", id, "--json").stdout)["messages"] == [user(HOSTILE)]
    refusal = run("import", "-", input=json.dumps({HOSTILE: 1}), status=1).stderr
    assert r"\x1b]0;title\x07" in refusal


def test_a_missing_session_is_one_line(run):
    assert run("window", "nobody", status=1).output == "Error: There is no session 'nobody'.\n"


def test_a_server_that_is_down_is_one_line(run):
    address = f"127.0.0.1:{free_port()}"
    [line] = run("sessions", "list", "--url", f"http://{address}", status=1).output.splitlines()
    assert line.startswith(f"Error: No answer from Transom at {address} (")


def test_help_loads_nothing_heavy():
    program = "import sys, transom.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert not loaded & {"httpx", "rich", "litestar", "sqlalchemy", "tiktoken", "sqlite3"}


def test_recorded_windows_are_listed_and_shown(run, client, name):
    client.create_session(name, policy={"record": True})
    first = client.window(name, append=[user(HOSTILE), user("Regretted")])
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    client.append(name, {"role": "assistant", "content": "Hello"}, usage=usage)
    second = client.window(name, append=user("More"))
    client.delete_message(name, 1)

    rows = [line.split() for line in run("windows", "list", name).stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == [second.window_id, first.window_id]
    assert [row[-4:] for row in rows] == [["-"] * 4, ["1000", "0", "100", "0.0035"]]
    assert json.loads(run("windows", "list", name, "--before", "2020-01-01", "--json").stdout) == []
    assert "2026-03-01" in run("windows", "list", name, "--since", "Tuesday", status=2).stderr

    shown = run("windows", "show", name, first.window_id)
    assert "[bold red]x" in shown.stdout
    assert "\x1b" not in shown.stdout
    assert "Regretted" not in shown.stdout
    assert first.message_ids[1] in shown.stderr
    assert "no recording" in run("windows", "show", name, "win_0", status=1).stderr
