"""Each limit is a setting: input at it is served, and input past it is refused and not stored."""

import json
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from select import select
from threading import Barrier

import pytest

from tests.support.api import Session, chat, ok, problem, user
from tests.support.server import Server

MIB = 2**20
SETTINGS = {
    "MAX_BODY_BYTES": MIB,
    "MAX_JSON_VALUES": 1000,
    "MAX_JSON_DEPTH": 10,
    "MAX_REQUEST_MESSAGES": 20,
    "MAX_SESSION_METADATA_BYTES": 100,
    "MAX_MESSAGE_METADATA_BYTES": 200,
    "MAX_PINNED_MESSAGES": 3,
    "UPLOAD_TIMEOUT": 3,
}
TOO_LARGE, INVALID = (413, "too_large"), (422, "invalid_request")


@pytest.fixture(scope="module")
def server(database_url):
    env = {f"TRANSOM_{name}": str(value) for name, value in SETTINGS.items()}
    with Server(database_url, env=env) as server:
        yield server


@pytest.fixture(scope="module")
def http(server):
    with server.client() as client:
        yield client


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def of_size(size):
    return compact(user(" " * (size - len(compact(user(""))))))


def note(size):
    return {"a": "x" * (size - 8)}


def pinned(count):
    return [{"message": user(), "pinned": True}] * count


def deep(levels):
    return [deep(levels - 1)] if levels else 0


# Each gives a request that is `n` past its limit.
CASES = {
    "bytes": (TOO_LARGE, lambda n: ("POST", "/messages", of_size(MIB + n))),
    "values": (TOO_LARGE, lambda n: ("POST", "/messages", {**user(), "x": [0] * (996 + n)})),
    "empty values": (TOO_LARGE, lambda n: ("POST", "/messages", {**user(), "x": [{}] * (996 + n)})),
    "depth": (INVALID, lambda n: ("POST", "/messages", {**user(), "x": deep(9 + n)})),
    "messages": (TOO_LARGE, lambda n: ("POST", "/messages", chat(20 + n))),
    "messages replaced": (TOO_LARGE, lambda n: ("PUT", "/messages", chat(20 + n))),
    "messages in a window": (TOO_LARGE, lambda n: ("POST", "/window", {"append": chat(20 + n)})),
    "session metadata": (INVALID, lambda n: ("PATCH", "", {"metadata": note(100 + n)})),
    "metadata": (
        INVALID,
        lambda n: ("POST", "/messages", {"message": user(), "metadata": note(200 + n)}),
    ),
    "metadata replaced": (
        INVALID,
        lambda n: ("PUT", "/messages/0", {"message": user(), "metadata": note(200 + n)}),
    ),
    "metadata patched": (INVALID, lambda n: ("PATCH", "/messages/0", {"metadata": note(200 + n)})),
    "pins": (INVALID, lambda n: ("POST", "/messages", pinned(3 + n))),
    "pins in a window": (INVALID, lambda n: ("POST", "/window", {"append": pinned(3 + n)})),
}


@pytest.mark.parametrize(("refusal", "make"), CASES.values(), ids=CASES)
def test_a_limit_is_exact(http, refusal, make):
    def send(excess):
        method, path, body = make(excess)
        return session.request(method, path, body if isinstance(body, bytes) else compact(body))

    session = Session(http, messages=[user()])
    problem(send(1), *refusal)
    assert session.read()["version"] == 1
    assert send(0).is_success
    assert session.read()["version"] == 2


@pytest.mark.parametrize(
    ("path", "body", "refusal"),
    [
        ("/v1/sessions", {"messages": chat(21)}, TOO_LARGE),
        ("/v1/sessions", {"messages": pinned(4)}, INVALID),
        ("/v1/sessions", {"metadata": note(101)}, INVALID),
        ("/v1/window", {"messages": chat(21)}, TOO_LARGE),
    ],
)
def test_limits_hold_where_there_is_no_session_yet(http, path, body, refusal):
    problem(http.post(path, content=compact(body)), *refusal)


def test_no_edit_pins_one_too_many(http):
    session = Session(http, messages=[user(), *pinned(3)])
    problem(session.request("PATCH", "/messages/0", {"pinned": True}), *INVALID)
    problem(session.request("PUT", "/messages/0", pinned(1)[0]), *INVALID)
    problem(session.request("PUT", "/system-prompt", {"content": "Be brief."}), *INVALID)
    ok(session.request("PUT", "/messages/1", user("still pinned")))


def test_a_patch_far_longer_than_the_limit_is_refused_unread(http):
    removals = dict.fromkeys(map(str, range(100)))
    problem(Session(http).request("PATCH", "", {"metadata": removals}), *INVALID)


def in_chunks(body):
    return (body[start : start + 50_000] for start in range(0, len(body), 50_000))


@pytest.mark.parametrize("send", [bytes, in_chunks])
def test_httpx_gets_its_413_and_carries_on(http, send):
    path = f"{Session(http).path}/messages"
    for size in (MIB + 1, 100 * MIB):
        problem(http.post(path, content=send(of_size(size))), *TOO_LARGE)
    ok(http.post(path, content=send(of_size(MIB))), 201)


@pytest.mark.parametrize(
    "header", ["Expect:", "Expect: 100-continue", "Transfer-Encoding: chunked"]
)
def test_curl_gets_its_413(server, header):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    command = ["curl", "-s", "--noproxy", "*", "-H", header, "--data-binary", "@-"]
    answer = subprocess.check_output([*command, f"{server.url}/v1/window"], input=of_size(10 * MIB))
    assert json.loads(answer)["code"] == "too_large"


def test_a_client_that_reads_nothing_until_it_has_sent_all_gets_its_413(server):
    with closing(HTTPConnection("127.0.0.1", server.port)) as client:
        client.request("POST", "/v1/window", of_size(10 * MIB))
        assert client.getresponse().status == 413


def announce(server, length):
    """A request whose body is never sent."""
    client = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = "POST /v1/window HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
    client.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
    return client


def test_a_declared_length_is_refused_before_any_of_it_is_sent(server):
    with announce(server, 10**12) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(("length", "sent"), [(MIB, 0), (MIB, MIB // 3), (100, 10)])
def test_stalled_uploads_hold_only_what_they_sent_and_then_time_out(server, http, length, sent):
    session = Session(http)
    with ExitStack() as stack:
        stalled = [stack.enter_context(announce(server, length)) for _ in range(6)]
        for client in stalled:
            assert b"100 Continue" in client.recv(1024)
            client.sendall(b" " * sent)
        ok(session.request("POST", "/messages", of_size(MIB)), 201)
        assert select(stalled, [], [], 0)[0] == [], "the large request waited for their time-out"
        assert [client.recv(12) for client in stalled] == [b"HTTP/1.1 408"] * 6


def test_bodies_that_arrive_side_by_side_and_exceed_the_room_do_not_deadlock(server):
    body = compact({"messages": [user()]}).ljust(MIB)
    halfway = Barrier(12)

    def send(_):
        with announce(server, MIB) as client:
            client.recv(1024)
            client.sendall(body[: MIB // 3])
            halfway.wait(30)
            client.sendall(body[MIB // 3 :])
            return client.recv(12)

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(send, range(12))) == [b"HTTP/1.1 200"] * 12


def test_more_large_requests_than_there_is_room_for_are_all_served(http):
    session, bodies = Session(http), [of_size(MIB), b"[" + of_size(MIB - 1)] * 4
    with ThreadPoolExecutor(len(bodies)) as threads:
        answers = threads.map(lambda body: session.request("POST", "/messages", body), bodies)
        assert [answer.status_code for answer in answers] == [201, 400] * 4


@pytest.mark.parametrize(("length", "statuses"), [(60_000, {200}), (70_000, {414, 431})])
def test_a_url_has_a_limit_whose_refusal_is_documented(server, http, length, statuses):
    path = f"{Session(http).path}/window?recall_query={'x' * length}"
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=30)) as client:
        client.request("GET", path)
        assert (status := client.getresponse().status) in statuses
    operation = ok(http.get("/openapi.json"))["paths"]["/v1/sessions/{id}/window"]["get"]
    assert ("content" in operation["responses"][str(status)]) == (status == 200)
