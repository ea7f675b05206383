"""What reaches the provider, and what comes back."""

import gzip
import http.client as plain_http
import json

import pytest
import zstandard

from tests.support.api import assistant, call, chat, ok, result, system, user
from tests.support.proxying import Chat, ask, body_for, reply_in, stored, transom_headers
from tests.support.server import transom
from tests.support.upstream import CHAT, MESSAGES, RESPONSES

CHAT_PATH = "/proxy/main/chat/completions"
MARK = {"cache_control": {"type": "ephemeral"}}


def raw_status(proxy, path):
    """httpx would tidy the path."""
    connection = plain_http.HTTPConnection("127.0.0.1", proxy.port)
    connection.request("GET", path)
    status = connection.getresponse().status
    connection.close()
    return status


def test_with_no_upstream_the_routes_do_not_exist(server):
    with server.client() as http:
        assert ok(http.post(CHAT_PATH, json={}), 404)["code"] == "not_found"


@pytest.mark.parametrize(
    "entry",
    [
        "main",
        "a b=http://x",
        "a=ftp://x",
        "a=http://me:secret@x",
        "a=http://x:port",
        "a=http://x,a=http://y",
    ],
)
def test_a_bad_upstream_stops_the_start_without_quoting_its_url(entry):
    done = transom("serve", env={"TRANSOM_UPSTREAMS": entry})
    assert done.returncode == 1
    assert "pstream" in done.stderr
    assert "secret" not in done.stderr


def test_a_request_that_needs_no_change_is_forwarded_byte_for_byte(http, upstream):
    body = b'{ "messages" : [ {"content":"H\\u0069", "role":"user"} ], "model":"gpt-4o", "x":1.10 }'
    answer = http.post(CHAT_PATH, content=body)
    assert upstream.received[0].body == body
    assert answer.headers["transom-window"].startswith("win_")
    assert "transom-warning" not in answer.headers


def test_only_the_messages_of_a_fitted_request_change(http, upstream, api):
    fields = {"temperature": 0.5, "new_field": {"b": 1, "a": [2]}}
    ok(ask(http, api, chat(9), fields=fields, Policy={"max_messages": 3}))
    assert list(upstream.received[0].json.items()) == list(
        body_for(api, chat(9)[6:], **fields).items()
    )


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (MESSAGES, {"system": "Be brief."}),
        (MESSAGES, {"system": [{"type": "text", "text": t, **MARK} for t in ("One.", "Two.")]}),
        (RESPONSES, {"instructions": "Be brief."}),
    ],
)
def test_system_text_is_stored_and_forwarded_as_it_came(http, upstream, api, fields):
    answer = ask(http, api, chat(9), fields=fields, Policy={"max_messages": 3})
    assert upstream.received[0].json == body_for(api, chat(9)[6:], **fields)
    assert stored(http, answer.headers["transom-session"])[0] == system(*fields.values())


def test_an_input_that_is_a_string_is_a_users_message(http, upstream):
    answer = ask(http, RESPONSES, "Hi")
    assert upstream.received[0].json["input"] == "Hi"
    assert stored(http, answer.headers["transom-session"])[0] == user("Hi")


def test_a_broken_history_is_mended(http, upstream):
    ok(ask(http, CHAT, [user(), result("lost"), call(), user("Well?")]))
    roles = [message["role"] for message in upstream.received[0].json["messages"]]
    assert roles == ["user", "assistant", "tool", "user"]


def test_sections_and_a_stored_policy_apply_to_a_named_session(http, upstream, api, name):
    fields = {"id": name, "format": api.format, "model": "gpt-4o"}
    ok(
        http.post("/v1/sessions", json=fields | {"policy": {"max_messages": 1, "record": True}}),
        201,
    )
    assert http.put(f"/v1/sessions/{name}/context/facts", json={"content": "Likes tea."}).is_success
    answer = ask(http, api, chat(3), Session=name)

    sent = upstream.received[0].body.decode()
    assert ("Likes tea." in sent, "m2" in sent, "m0" in sent) == (True, True, False)
    recording = ok(http.get(f"/v1/sessions/{name}/windows/{answer.headers['transom-window']}"))
    assert len(recording["reply_ids"]) == 1
    assert recording["reported"]["output_tokens"] == 5


def without_reasoning(message):
    blocks = message.get("content")
    if isinstance(blocks, list):
        return assistant("".join(block.get("text", "") for block in blocks))
    return None if message.get("type") == "reasoning" else assistant(blocks)


def test_a_reply_that_is_resent_without_its_reasoning_matches_and_goes_as_it_came(
    http, upstream, api
):
    upstream.thinks = True
    client = Chat(http, api)
    session = client.say("One")
    reply = client.history[1:]
    client.history[1:] = filter(None, map(without_reasoning, reply))
    sent = [*client.history, user("Two")]

    assert client.say("Two") == session
    assert upstream.received[1].json == body_for(api, sent)
    assert stored(http, session)[1 : 1 + len(reply)] == reply


def test_cache_marks_move_with_each_request_and_keep_their_lifetimes(http, upstream):
    def marked(text, ttl):
        return user(
            [{"type": "text", "text": text, "cache_control": {"type": "ephemeral", "ttl": ttl}}]
        )

    first = ask(http, MESSAGES, [marked("One", "5m")])
    history = [
        user("One"),
        *reply_in(MESSAGES, first),
        marked("Two", "1h"),
        assistant(),
        marked("Three", "5m"),
    ]
    second = ask(http, MESSAGES, history, Policy={"max_messages": 3})
    assert second.headers["transom-session"] == first.headers["transom-session"]
    assert upstream.received[1].json["messages"] == history[2:]


def test_headers_and_the_query_pass_but_transoms_own_do_not(http, upstream, name):
    headers = {"anthropic-beta": "a,b", "Connection": "x-hop", "X-Hop": "1", "Cookie": "a=1"}
    headers |= transom_headers(Session=f"{name}é", Owner="ada", Key="none", Other="x")
    upstream.script.append(
        lambda it: it.send_json(
            200, {}, {"X-Request-Id": "req_1", "Set-Cookie": "b=2", "Transom-Session": "x"}
        )
    )
    answer = http.post(
        "/proxy/other/v1/messages?beta=true&a=%2F",
        json=body_for(MESSAGES, [user()]),
        headers=headers,
    )
    http.cookies.clear()
    http.get("/proxy/other/models")

    first, second = upstream.received
    assert first.path == "/other/v1/messages?version=1&beta=true&a=%2F"
    assert (first.headers["anthropic-beta"], first.headers["cookie"]) == ("a,b", "a=1")
    assert first.headers["authorization"] == f"Bearer sk-{name}"
    assert [h for h in first.headers if h.lower().startswith(("transom", "x-hop"))] == []
    assert "cookie" not in second.headers
    assert answer.headers.get_list("x-request-id") == ["req_1"]
    assert answer.headers.get_list("transom-session") == [f"{name}é"]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", ""),
        ("GET", "/models/a%2Fb"),
        ("HEAD", "/models"),
        ("DELETE", "/responses/resp_1"),
        ("GET", "/chat/completions"),
        ("POST", "/messages/count_tokens"),
        ("POST", "/responses/compact"),
    ],
)
def test_anything_else_passes_through_and_stores_nothing(http, upstream, name, method, path):
    body = json.dumps(body_for(CHAT, chat(9))).encode() if method == "POST" else b""
    headers = transom_headers(Session=name, Policy={"max_messages": 1})
    answer = http.request(method, f"/proxy/main{path}", content=body, headers=headers)
    assert answer.status_code == 200
    assert [(each.method, each.path, each.body) for each in upstream.received] == [
        (method, f"/v1{path}", body)
    ]
    assert [header for header in answer.headers if header.startswith("transom")] == []
    assert http.get(f"/v1/sessions/{name}").status_code == 404


@pytest.mark.parametrize(
    "path", ["/..", "/../x", "/a/%2e%2E/x", "/%252e%252e/x", "/..%2fx", "/..%5Cx", "/..;/x"]
)
def test_a_path_cannot_lead_outside_the_upstreams_url(proxy, upstream, path):
    assert raw_status(proxy, f"/proxy/main{path}") == 400
    assert upstream.received == []


def test_a_path_cannot_choose_a_host(proxy, upstream):
    assert raw_status(proxy, "/proxy/main@127.0.0.1:1/x") == 404
    assert raw_status(proxy, "/proxy/main//127.0.0.1:1/a..b") == 200
    assert [each.path for each in upstream.received] == ["/v1//127.0.0.1:1/a..b"]


def test_neither_the_proxy_nor_its_client_follows_a_redirect(http, upstream):
    upstream.script.append(lambda it: it.send_json(307, {}, {"Location": f"{upstream.url}/else"}))
    answer = http.post(CHAT_PATH, json=body_for(CHAT, [user()]), follow_redirects=True)
    assert (answer.status_code, len(upstream.received)) == (307, 1)
    assert answer.headers["transom-warning"].startswith("redirect")


@pytest.mark.parametrize(
    ("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstandard.compress)]
)
def test_a_compressed_body_is_read_within_the_limit(http, upstream, encoding, compress):
    def send(content, **transom):
        headers = {"Content-Encoding": encoding} | transom_headers(**transom)
        return http.post(CHAT_PATH, content=iter([content]), headers=headers)

    history = [user("word " * 80_000), *chat(2, 1)]
    body = compress(json.dumps(body_for(CHAT, history)).encode())
    assert "transom-window" in send(body).headers
    ok(send(body, Policy={"max_messages": 1}))
    assert ok(send(compress(b" " * 50_000_000)), 413)["error"]["code"] == "too_large"
    upstream.script.append(lambda it: it.send_json(400, {}))
    assert send(b"not compressed").headers["transom-warning"].startswith("invalid_request")

    unchanged, fitted, _ = upstream.received
    assert (unchanged.body, unchanged.headers["content-encoding"]) == (body, encoding)
    assert json.loads(fitted.body)["messages"] == history[-1:]
    assert "content-encoding" not in fitted.headers


def test_a_compressed_answer_is_stored_and_relayed_without_a_stale_encoding(http, upstream):
    answer = {"choices": [{"index": 0, "message": assistant("Squeezed")}]}
    packed = gzip.compress(json.dumps(answer).encode())
    upstream.script.append(lambda it: it.send_json(200, packed, {"Content-Encoding": "gzip"}))
    got = ask(http, CHAT, [user()])
    assert got.json() == answer
    assert stored(http, got.headers["transom-session"]) == [user(), assistant("Squeezed")]


@pytest.mark.parametrize(
    ("api", "body", "code"),
    [
        (RESPONSES, body_for(RESPONSES, "Hi", previous_response_id="resp_1"), "history_elsewhere"),
        (RESPONSES, body_for(RESPONSES, "Hi", conversation={"id": "conv_1"}), "history_elsewhere"),
        (
            RESPONSES,
            body_for(RESPONSES, [{"type": "item_reference", "id": "a"}]),
            "history_elsewhere",
        ),
        (CHAT, body_for(CHAT, [{"role": "wizard\r\nX-Injected: é"}]), "invalid_request"),
        (CHAT, body_for(CHAT, [7]), "invalid_request"),
        (CHAT, body_for(CHAT, chat(10_001)), "too_large"),
        (MESSAGES, {"role": "user", "content": "To a thread of Assistants"}, "invalid_request"),
        (CHAT, "not an object", "invalid_request"),
    ],
)
def test_a_request_that_cannot_be_stored_is_forwarded_as_it_came(http, upstream, api, body, code):
    upstream.script.append(lambda it: it.send_json(200, {"said": "the provider"}))
    answer = http.post(f"/proxy/main{api.path}", json=body)
    assert ok(answer) == {"said": "the provider"}
    assert upstream.received[0].json == body
    assert answer.headers["transom-warning"].startswith(f"{code}: ")
    assert not {"transom-session", "x-injected"} & answer.headers.keys()


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"fields": {"model": "home-made"}}, "budget_required"),
        ({"Policy": {"max_tokens": 3}}, "context_limit"),
    ],
)
def test_a_request_that_cannot_be_fitted_is_still_stored(http, upstream, options, code):
    client = Chat(http, CHAT, [system()], **options)
    session = client.say("One")
    assert client.say("Two") == session
    assert client.last.headers["transom-warning"].startswith(code)
    assert "transom-window" not in client.last.headers
    assert upstream.received[1].json["messages"] == client.history[:-1]
    assert stored(http, session) == client.history


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        ({"Policy": "{"}, 400, "invalid_request"),
        ({"Policy": {"strategy": "none"}}, 400, "invalid_request"),
        ({"Session": "a/b"}, 400, "invalid_request"),
        ({"upstream": "unknown"}, 404, "not_found"),
        ({"fields": {"padding": "x" * 2_000_000}}, 413, "too_large"),
        ({"upstream": "dead"}, 502, "upstream_unreachable"),
    ],
)
def test_transoms_own_errors_have_the_providers_shape(http, upstream, api, options, status, code):
    answer = ok(ask(http, api, [user()], **options), status)
    assert answer["error"]["code"] == code
    assert answer["error"].keys() >= {"type", "message"}
    assert (answer.get("type") == "error") == (api is MESSAGES)
    assert upstream.received == []


def test_a_websocket_is_refused_with_the_status_that_clients_fall_back_on(http):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert http.get("/proxy/main/responses", headers=headers).status_code == 426


def test_a_greeting_and_a_video_that_fit_are_forwarded(http, upstream):
    video = {"type": "video_url", "video_url": {"url": "data:video/mp4;base64," + "/w+A" * 400_000}}
    requests = [
        (MESSAGES, [assistant("Choose 1 or 2."), user("2")], {}),
        (CHAT, [user([video]), assistant(), user()], {"model": "gpt-4o"}),
    ]
    for api, history, fields in requests:
        upstream.script.append(lambda it: it.send_json(429, {}))
        assert "transom-window" in ask(http, api, history, fields=fields).headers
        assert upstream.received[-1].json["messages"] == history


def test_a_preset_places_cache_marks_unless_the_client_chose_a_lifetime(http, upstream):
    hourly = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    ok(ask(http, MESSAGES, chat(3), Policy={"preset": "chat"}))
    assert b"cache_control" in upstream.received[-1].body
    for history, fields in [
        (chat(3), hourly),
        ([user([{"type": "text", "text": "Hi"} | hourly])], {}),
    ]:
        ok(ask(http, MESSAGES, history, fields=fields, Policy={"preset": "chat"}))
        assert upstream.received[-1].json == body_for(MESSAGES, history, **fields)


@pytest.mark.parametrize(
    ("opening", "kept"), [("x-anthropic-billing-header: cch=", 2), ("Hour ", 0)]
)
def test_bound_thinking_outlasts_a_changing_attribution_but_no_other_system_text(
    http, upstream, opening, kept
):
    upstream.thinks, client = True, Chat(http, MESSAGES)
    for turn in range(3):
        blocks = [{"type": "text", "text": text} for text in (f"{opening}{turn}", "Be brief.")]
        client.options["fields"] = {"model": "claude-opus-5-5", "system": blocks}
        client.say(f"Question {turn}")
    assert upstream.received[-1].body.count(b'"signature"') == kept
