"""Methods, conditions and repeated headers mean what the HTTP specifications say."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.api import Session, ok, problem, user
from tests.support.server import wait_until
from tests.support.writes import WRITES, filled
from transom.api.routes import TABLES

ONLY_IF_NEW = {"If-None-Match": "*"}
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


def etag(session):
    return session.request("GET").headers["etag"]


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_if_none_match_stops_every_write_that_it_matches_and_no_other(http, write):
    def send(*tags):
        headers = [("If-None-Match", tag) for tag in tags]
        return http.request(write.method, write.url(session), json=write.body, headers=headers)

    session = filled(http)
    ok(session.request("PUT", "/system-prompt", {"content": "Be brief."}))
    before = etag(session)
    for tags in [["*"], [before], [f'"other", W/{before}'], [before, '"other"']]:
        assert problem(send(*tags), 412, "version_conflict")["etag"] == before
    assert etag(session) == before
    assert send('"other"', '"a,*,b"').is_success


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/v1/sessions", lambda name: {"id": f"new-{name}"}),
        ("POST", "/v1/sessions/new-{}/messages?create=true", lambda _: user()),
        ("PUT", "/v1/sessions/{}/context/facts", lambda _: {"content": "A fact."}),
        ("PUT", "/v1/sessions/{}/system-prompt", lambda _: {"content": "Be brief."}),
        ("PUT", "/v1/sessions/{}/summary", lambda _: {"text": "So far.", "through": 0}),
        ("POST", "/v1/graphs/{}", lambda _: {}),
    ],
)
def test_of_several_writes_that_may_only_create_one_succeeds(http, name, method, path, body):
    def send(_):
        return http.request(method, path.format(name), json=body(name), headers=ONLY_IF_NEW)

    Session(http, id=name, messages=[user()])
    with ThreadPoolExecutor(4) as threads:
        first, *others = sorted(answer.status_code for answer in threads.map(send, range(4)))
    assert (first // 100, others) == (2, [412] * 3)


def test_if_none_match_is_not_ignored_by_a_fork_or_an_erasure(http, name):
    session = Session(http, metadata={"owner": name})
    problem(session.request("POST", "/fork", headers=ONLY_IF_NEW), 412, "version_conflict")
    erasure = http.delete(f"/v1/sessions?metadata.owner={name}", headers=ONLY_IF_NEW)
    problem(erasure, 422, "invalid_request")


def test_a_retry_does_not_conflict_with_what_its_first_attempt_created(http, name):
    headers = ONLY_IF_NEW | {"Idempotency-Key": "k"}
    first, again = (http.post("/v1/sessions", json={"id": name}, headers=headers) for _ in "12")
    assert ok(first, 201) == ok(again, 201)


def test_every_line_of_if_match_counts_and_an_empty_one_matches_nothing(http):
    session = Session(http)
    for order in (1, -1):
        lines = [("If-Match", etag(session)), ("If-Match", '"other"')][::order]
        ok(session.request("POST", "/messages", user(), headers=lines), 201)
    answer = session.request("POST", "/messages", user(), headers={"If-Match": ""})
    problem(answer, 412, "version_conflict")


@pytest.mark.parametrize(
    "spellings",
    [['"k1"', "k1"], ["k1", '"k1"'], [r'"a\"b\\"', 'a"b\\'], [f'"{"k" * 255}"', "k" * 255]],
)
def test_an_idempotency_key_is_the_same_with_or_without_quotes(http, spellings):
    session = Session(http)
    for key in spellings:
        ok(WRITES["window"].send(session, key))
    assert session.read()["message_count"] == 1


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("{}/messages", user()),
        ("{}/window", {"append": user()}),
        ("{}/fork", {}),
        ("/v1/sessions", {}),
        ("/v1/conversations", {}),
    ],
)
def test_a_receipt_that_was_kept_under_a_key_with_its_quotes_still_replays(http, name, path, body):
    """Version 0.1 took the quotes as part of the key. Escaping them makes the same receipt now."""
    path = path.format(Session(http).path)
    first, again = (
        http.post(path, json=body, headers={"Idempotency-Key": key})
        for key in (rf'"\"{name}\""', f'"{name}"')
    )
    assert first.is_success
    assert (again.text, again.headers["etag"]) == (first.text, first.headers["etag"])


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Idempotency-Key", ["k1", "k2"]),
        ("Authorization", ["Bearer one", "Bearer other"]),
        ("Origin", ["http://localhost:{}", "http://other.example"]),
        ("Host", ["localhost", "other.example"]),
        ("X-Stainless-Retry-Count", ["0", "1"]),
    ],
)
def test_two_lines_of_a_header_that_is_no_list_must_agree(server, http, header, values):
    def status(*lines):
        with closing(HTTPConnection("127.0.0.1", server.port)) as client:
            client.putrequest("PATCH", session.path, skip_host=header == "Host")
            for line in lines:
                client.putheader(header, line.format(server.port))
            client.putheader("Content-Length", "2")
            client.endheaders(b"{}")
            return client.getresponse().status

    session = Session(http)
    assert status(*values) == status(*reversed(values)) == 422
    assert status(values[0], values[0]) == 200


@pytest.mark.parametrize(
    "path",
    ["/healthz", "/readyz", "/docs", "/openapi.json", "{}", "{}/transcript", "{}/messages/9"],
)
def test_head_is_get_without_the_body(http, path):
    path = path.format(Session(http, messages=[user()]).path)
    head, get = http.head(path), http.get(path)
    assert (head.status_code, head.content) == (get.status_code, b"")
    for header in ("content-type", "content-length", "etag"):
        assert head.headers.get(header) == get.headers.get(header)


def test_options_and_a_405_list_every_method_of_the_path(http):
    endpoints = [endpoint for routes in TABLES for endpoint in routes]
    for path in {endpoint.path for endpoint in endpoints}:
        methods = {"OPTIONS", *(each.method for each in endpoints if each.path == path)}
        allow = ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))
        answers = [http.request(m, re.sub(r"{\w+}", "x", path)) for m in ("OPTIONS", "TRACE")]
        assert [(a.status_code, a.headers["allow"]) for a in answers] == [
            (204, allow),
            (405, allow),
        ]


@pytest.mark.parametrize(
    ("lines", "logged"),
    [
        ([TRACE], TRACE),
        ([f"01{TRACE[2:]}-later"], f"01{TRACE[2:]}"),
        ([f"{TRACE}-more"], None),
        ([f"00-{'0' * 32}{TRACE[35:]}"], None),
        (["a user's words"], None),
        ([TRACE, TRACE], None),
    ],
)
def test_a_valid_traceparent_is_in_the_requests_log_line(server, http, name, lines, logged):
    headers = [("X-Request-Id", name), *(("traceparent", line) for line in lines)]
    ok(http.get("/v1/access", headers=headers))
    [line] = wait_until(lambda: [line for line in server.log.splitlines() if name in line])
    assert json.loads(line).get("traceparent") == logged
