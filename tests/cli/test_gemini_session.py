"""A session in Gemini's format, through the client and the commands."""

from google.genai import types

from tests.support.gemini import CODE, FORMAT, MODEL, THOUGHT, call, model, response, user


def test_the_client_takes_the_sdks_objects_and_the_sdk_takes_the_window(client, name):
    made = types.FunctionCall(id="a", name="look", args={"n": None})
    history = [
        types.UserContent("Look."),
        types.ModelContent([types.Part(function_call=made, thought_signature=b"\xff\xfe")]),
        types.UserContent([types.Part.from_function_response(name="look", response={"n": 7})]),
    ]
    tool = types.Tool(function_declarations=[types.FunctionDeclaration(name="look")])
    client.create_session(name, format=FORMAT, model=MODEL, system_prompt="Be brief.")
    window = client.window(name, append=history, tools=[tool])
    got = [types.Content.model_validate(message) for message in window.messages]
    assert [(each.role, each.parts) for each in got] == [(c.role, c.parts) for c in history]
    config = types.GenerateContentConfig(system_instruction=window.system)
    assert config.system_instruction.parts == [types.Part(text="Be brief.")]
    assert window.token_count > client.window(name).token_count


def test_a_request_is_imported_searched_printed_and_exported(run, load, client, name):
    contents = [{"parts": [{"text": "See"}]}, model(THOUGHT, CODE, call(z=1))]
    contents.append(user(response(output="wombat")))
    row = {"id": name, "model": MODEL, "systemInstruction": user("Be brief."), "contents": contents}
    assert load([row])["imported"] == 1
    assert client.get_session(name).format == FORMAT
    for word, content in (("ocelot", contents[1]), ("wombat", contents[2])):
        assert [hit.message for hit in client.search(word, session_id=name)] == [content]
    assert client.transcript(name).startswith("system: Be brief.\nuser: See")
    assert 'look({"z":1})' in run("window", name).stdout

    file = run("export", name).stdout
    client.delete_session(name)
    assert load(file)["imported"] == 1
    assert [record.message for record in client.list_messages(name)][1:] == contents
