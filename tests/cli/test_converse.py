"""A session in Converse's format, through the client and the commands."""

import base64

from tests.support import converse_rules
from tests.support.converse import FORMAT, IMAGE, NOVA, REDACTED, assistant, result, use, user
from tests.support.histories import PIXEL


def test_the_client_takes_and_gives_bytes_as_boto3_does(client, name):
    picture = {"image": {"format": "png", "source": {"bytes": base64.b64decode(PIXEL)}}}
    secret = {"reasoningContent": {"redactedContent": b"secret"}}
    call = use("a", input={"image": {"source": {"bytes": "AAAA"}}})
    history = [user("See", picture), assistant(secret, call), user(result("a", picture))]
    client.create_session(name, format=FORMAT, model=NOVA, system_prompt="Be brief.")
    tools = {"tools": [{"toolSpec": {"name": "look", "inputSchema": {"json": {}}}}]}
    window = client.window(name, append=history, tools=tools)
    assert (window.messages, window.system) == (history, [{"text": "Be brief."}])
    assert window.token_count > client.window(name).token_count + 400
    assert not converse_rules.type_errors(window.messages, window.system)
    assert client.get_message(name, 1).message == user("See", IMAGE)
    assert client.get_message(name, 2).message == assistant(REDACTED, call)


def test_a_request_is_imported_searched_printed_and_exported(run, load, client, name):
    messages = [user("See", IMAGE), assistant(use("a")), user(result("a", {"json": {"k": name}}))]
    row = {"id": name, "model": NOVA, "system": [{"text": "Be brief."}], "messages": messages}
    assert load([row])["imported"] == 1
    assert client.get_session(name).format == FORMAT
    assert [hit.message for hit in client.search(name, session_id=name)] == messages[2:]
    assert client.transcript(name).startswith("system: Be brief.\nuser: See")
    assert 'look({"z":1})' in run("window", name).stdout

    file = run("export", name).stdout
    client.delete_session(name)
    assert load(file)["imported"] == 1
    assert [record.message for record in client.list_messages(name)][1:] == messages
