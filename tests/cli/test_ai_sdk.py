"""A session in the AI SDK's format, through the client and the commands."""

from tests.support.ai_sdk import FORMAT, IMAGE, ask, assistant, call, decide, result, tool, user


def test_a_run_that_paused_for_approval_is_imported_resumed_and_exported(run, load, client, name):
    paused = [user("See", IMAGE), assistant(call("a"), ask("a"))]
    assert load([{"id": name, "messages": paused}])["imported"] == 1
    assert client.get_session(name).format == FORMAT
    tools, approved = {"look": {"inputSchema": {"type": "object"}}}, [*paused, tool(decide("a"))]
    assert client.window(name, append=approved[-1], tools=tools).messages == approved

    done = tool(result("a", name))
    assert client.window(name, append=done).messages[-1] == tool(decide("a"), result("a", name))
    assert client.window(name, until=2).messages == approved
    assert [hit.message for hit in client.search(name, session_id=name)] == [done]
    assert client.transcript(name).startswith("user: See")
    assert 'look({"z":1})' in run("window", name).stdout

    file = run("export", name).stdout
    client.delete_session(name)
    assert load(file)["imported"] == 1
    assert [record.message for record in client.list_messages(name)] == [*approved, done]
