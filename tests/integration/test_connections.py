"""Connections that are idle or stalled keep nobody out, and do not stay for ever."""

import json
import resource
import socket
from contextlib import ExitStack

import pytest

from tests.support.api import Session, ok, user
from tests.support.server import TRANSOM, Server

HEAD = b"POST /v1/window HTTP/1.1\r\nHost: localhost\r\n"
STALLS = {
    "silent": b"",
    "in the headers": HEAD,
    "in the body": HEAD + b"Content-Length: 100\r\n\r\n{",
    "after an answer": b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
}


def under_ulimit(options):
    return ("sh", "-c", f'ulimit {options} && exec "$@"', "sh", *TRANSOM)


def stall(server, stack, sent):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=20))
    client.sendall(sent)
    return client


def test_more_stalled_connections_than_the_usual_limit_on_files_keep_nobody_out(database_url):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < hard < 2000:
        pytest.skip("this machine allows too few open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2000), hard))
    patient = {"TRANSOM_IDLE_TIMEOUT": "600"}
    with (
        Server(database_url, env=patient, command=under_ulimit("-Sn 1024")) as server,
        server.client(timeout=20) as http,
        ExitStack() as stack,
    ):
        for sent in list(STALLS.values()) * 300:
            stall(server, stack, sent)
        assert Session(http, messages=[user()]).messages() == [user()]


def test_at_the_cap_a_client_waits_until_the_stalled_ones_are_closed(database_url):
    env = {"TRANSOM_MAX_CONNECTIONS": str(len(STALLS)), "TRANSOM_IDLE_TIMEOUT": "2"}
    with Server(database_url, env=env) as server, server.client() as http, ExitStack() as stack:
        stalled = [stall(server, stack, sent) for sent in STALLS.values()]
        answer = http.get("/healthz")
        ok(answer)
        assert answer.elapsed.total_seconds() > 1
        for client in stalled:
            while client.recv(1024):
                pass


def test_a_low_hard_limit_on_files_lowers_the_cap_and_says_so(database_url):
    with Server(database_url, command=under_ulimit("-n 500")) as server:
        [line] = [line for line in server.log.splitlines() if "connections_limited" in line]
    assert json.loads(line).items() >= {"files": 500, "connections": 386}.items()


def test_http2_is_spoken_where_it_is_turned_on(database_url):
    with Server(database_url, env={"TRANSOM_HTTP2": "true"}) as server, ExitStack() as stack:
        client = stall(server, stack, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        assert client.recv(9)[3] == 4, "the first frame of HTTP/2 has the type SETTINGS"
