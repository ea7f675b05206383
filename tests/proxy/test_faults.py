"""A hang-up, an error in mid-stream, a slow reader and an outage leave nothing wrong behind."""

import gzip
import json
import queue
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import httpx
import pytest

from tests.support import replies
from tests.support.api import ok, user
from tests.support.keys import new_key, own_database
from tests.support.postgres import sql
from tests.support.proxying import Chat, ask, body_for, stored, transom_headers
from tests.support.server import Server, wait_until
from tests.support.upstream import CHAT, MESSAGES, RESPONSES

STREAM = {"stream": True}


@pytest.fixture(scope="module")
def proxy(database_url, running_upstream):
    """It has room for two streams and one connection to the database, so a leak soon shows."""
    env = {
        "TRANSOM_UPSTREAMS": f"main={running_upstream.url}",
        "TRANSOM_PROXY_MAX_STREAMS": "2",
        "TRANSOM_POOL_SIZE": "1",
        "TRANSOM_IDLE_TIMEOUT": "1",
        "TRANSOM_PROXY_TIMEOUT": "4",
    }
    with Server(database_url, env=env) as server:
        yield server
        assert "request_failed" not in server.log


def open_stream(http, api, **transom):
    body = body_for(api, [user()], **STREAM)
    return http.stream(
        "POST", f"/proxy/main{api.path}", json=body, headers=transom_headers(**transom)
    )


def stall(upstream, *, events):
    """The next answer stops after so many events. The queue tells whether it was hung up on."""
    outcome = queue.Queue()

    def answer(handler):
        if events:
            handler.begin_stream()
            handler.write(b"".join(handler.events()[:events]))
        outcome.put(handler.is_hung_up_on())

    upstream.script.append(answer)
    return outcome


def assert_goes_on(http, api, session):
    """Only the question is stored, and a retry continues that session."""
    assert stored(http, session) == [user()]
    client = Chat(http, api)
    assert client.say("Hi") == session
    assert stored(http, session) == client.history


def test_events_are_relayed_as_they_come_and_the_reply_is_stored_before_the_last(
    http, upstream, api
):
    first_seen, last_seen = threading.Event(), threading.Event()

    def answer(handler):
        first, *rest = handler.events()
        handler.begin_stream()
        handler.write(first)
        first_seen.wait(30)
        handler.write(b"".join(rest))
        last_seen.wait(30)
        handler.write(b"")

    upstream.script.append(answer)
    ending = {CHAT: b"[DONE]", RESPONSES: b"response.completed", MESSAGES: b"message_stop"}[api]
    with open_stream(http, api) as stream:
        session, chunks = stream.headers["transom-session"], stream.iter_bytes()
        seen = next(chunks)
        assert len(stored(http, session)) == 1, "The one connection to the database is free."
        first_seen.set()
        while ending not in seen:
            seen += next(chunks)
        assert len(stored(http, session)) == 2
        last_seen.set()
        assert list(chunks) == []


def test_a_hang_up_in_mid_stream_reaches_the_provider(http, upstream, api):
    hung_up = stall(upstream, events=3)
    with open_stream(http, api) as stream:
        next(stream.iter_bytes())
    assert hung_up.get(timeout=3)
    assert_goes_on(http, api, stream.headers["transom-session"])


def test_a_hang_up_before_the_first_byte_reaches_the_provider(http, upstream, proxy, name):
    hung_up = stall(upstream, events=0)
    with pytest.raises(httpx.ReadTimeout):
        http.post(
            "/proxy/main/messages",
            json=body_for(MESSAGES, [user()]),
            headers=transom_headers(Session=name),
            timeout=1,
        )
    assert hung_up.get(timeout=2)
    wait_until(lambda: '"status":499' in proxy.log)
    assert stored(http, name) == [user()]


def test_a_stream_that_breaks_off_breaks_off_for_the_client_too(http, upstream, api):
    def answer(handler):
        handler.begin_stream()
        handler.write(b"".join(handler.events()[:3]))
        time.sleep(0.1)
        handler.close_connection = True

    upstream.script.append(answer)
    with open_stream(http, api) as stream, pytest.raises(httpx.RemoteProtocolError):
        stream.read()
    assert_goes_on(http, api, stream.headers["transom-session"])


@pytest.mark.parametrize("says_why", [True, False])
def test_a_stream_that_ends_early_is_relayed_and_stores_no_half_reply(
    http, upstream, api, says_why
):
    error, sent = {"type": "error", "error": {"type": "overloaded_error"}}, []

    def answer(handler):
        sent.extend([*handler.events()[:3], replies.event(error, "error") if says_why else b"data"])
        handler.begin_stream()
        for chunk in [*sent, b""]:
            handler.write(chunk)

    upstream.script.append(answer)
    got = ask(http, api, [user()], fields=STREAM)
    assert got.content == b"".join(sent)
    assert_goes_on(http, api, got.headers["transom-session"])


def test_a_silent_provider_is_given_up_on(http, upstream):
    hung_up = stall(upstream, events=0)
    assert ok(ask(http, CHAT, [user()]), 504)["error"]["code"] == "upstream_timeout"
    assert hung_up.get(timeout=10)


def test_a_reader_that_stops_holds_the_provider_back_and_is_then_cut_off(
    http, upstream, proxy, name
):
    written, piece = (
        queue.Queue(),
        replies.event({"choices": [{"delta": {"content": "x" * 60_000}}]}),
    )

    def answer(handler):
        handler.begin_stream()
        for count in range(2000):
            try:
                handler.write(piece)
            except OSError:
                written.put(count)
                break

    upstream.script.append(answer)
    body = json.dumps(body_for(CHAT, [user()], **STREAM))
    head = (
        f"POST /proxy/main/chat/completions HTTP/1.1\r\nHost: localhost\r\nTransom-Session: {name}"
    )
    with socket.create_connection(("127.0.0.1", proxy.port)) as client:
        client.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        assert written.get(timeout=30) < 1000
    assert stored(http, name) == [user()]


def test_open_streams_have_a_limit_and_a_refused_request_stores_nothing(http, upstream, name):
    hang_ups = [stall(upstream, events=1) for _ in range(2)]
    with ExitStack() as streams:
        for _ in hang_ups:
            streams.enter_context(open_stream(http, CHAT))
        refused = ask(http, CHAT, [user()], Session=name)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert http.get(f"/v1/sessions/{name}").status_code == 404
    assert [each.get(timeout=10) for each in hang_ups] == [True, True]
    wait_until(lambda: ask(http, CHAT, [user()]).status_code == 200)


def allow_connections(postgres_url, url, allowed):
    database = httpx.URL(url).path.lstrip("/")
    sql(postgres_url, f'ALTER DATABASE "{database}" ALLOW_CONNECTIONS {allowed}')
    if not allowed:
        sql(
            postgres_url,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1",
            database,
        )


def test_an_outage_costs_no_answer_unless_a_key_cannot_be_confirmed(postgres_url, upstream):
    env = {"TRANSOM_UPSTREAMS": f"main={upstream.url}"}
    with own_database(postgres_url) as url, Server(url, env=env) as server, server.client() as http:
        client = Chat(http, CHAT, Session="chat")
        upstream.script.append(
            lambda it: (allow_connections(postgres_url, url, False), it.answer())
        )
        client.say("Its reply cannot be stored")
        assert client.last.headers["transom-warning"].startswith("unavailable")

        # By then the server no longer knows for certain that it needs no key.
        wait_until(lambda: "confirm access" in http.get("/v1/sessions").text)
        answer = ask(http, CHAT, client.history, Session="chat", Policy={"max_messages": 1})
        assert answer.headers["transom-warning"].startswith("unavailable")
        assert upstream.received[-1].json["messages"] == client.history
        assert ask(http, CHAT, [user()], headers={"Via": "1.1 nginx"}).status_code == 403

        allow_connections(postgres_url, url, True)
        client.say("All is stored again")
        assert stored(http, "chat") == client.history

        key = new_key(url)
        allow_connections(postgres_url, url, False)
        assert ok(ask(http, MESSAGES, [user()], Key=key), 503)["type"] == "error"
        allow_connections(postgres_url, url, True)


def test_requests_that_wait_for_the_provider_hold_only_their_bodies_memory(database_url, upstream):
    """There is memory to make one large window at a time, and for three expanded bodies."""
    env = {
        "TRANSOM_UPSTREAMS": f"main={upstream.url}",
        "TRANSOM_ANSWER_MEMORY_BYTES": "3000000",
        "TRANSOM_PROXY_MAX_BODY_BYTES": "1500000",
        "TRANSOM_ANSWER_TIMEOUT": "2",
        "TRANSOM_UPLOAD_TIMEOUT": "2",
    }
    body = body_for(CHAT, [user("word " * 280_000)], model="gpt-4.1")
    packed, release = gzip.compress(json.dumps(body).encode()), threading.Event()
    upstream.script += [lambda it: (release.wait(60), it.send_json(429, {}))] * 3
    with (
        Server(database_url, env=env) as server,
        server.client() as http,
        ThreadPoolExecutor() as pool,
    ):
        send = partial(
            http.post,
            "/proxy/main/chat/completions",
            content=packed,
            headers={"Content-Encoding": "gzip"},
        )
        waiting = []
        for count in (1, 2, 3):
            waiting.append(pool.submit(send))
            wait_until(lambda count=count: len(upstream.received) == count)
        refused = send()
        release.set()
        assert ["transom-window" in each.result().headers for each in waiting] == [True] * 3
    assert refused.status_code == 503
