"""Large answers take turns to use a worker's memory, and small ones never wait for them."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from hashlib import sha256
from http.client import HTTPConnection, IncompleteRead
from uuid import uuid4

import pytest

from tests.support.api import Session, ok, user
from tests.support.server import Server, wait_until

MIB = 2**20
LITTLE_MEMORY = {"TRANSOM_ANSWER_MEMORY_BYTES": str(12 * MIB), "TRANSOM_POOL_SIZE": "2"}
TEXT = "A line of text. " * (MIB // 12)


def large(text=TEXT):
    return {"message": user(text), "tokens": 1}


@pytest.fixture(scope="module")
def bulky(http):
    """The path of a session whose one message is more than the sockets' buffers can take."""
    return Session(http, messages=[large("." * 24 * MIB)]).path


@contextmanager
def stalled_reader(server, path):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as client:
        client.connect()
        client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**18)
        client.request("GET", path)
        with client.getresponse() as answer:
            answer.read(1)
            yield answer


def fingerprint(content):
    """Short enough to show in a failure, and without the one field that differs each time."""
    return sha256(re.sub(rb'"constructed_at":"[^"]*"', b"", content)).hexdigest()


def large_requests(http):
    """Requests of every kind whose answer is made from more than 1 MiB."""
    word = uuid4().hex
    session = Session(http, messages=[{"role": "system", "content": f"{word} {TEXT}"}])
    ok(session.request("PUT", "/context/facts", {"content": TEXT}))
    for _ in range(70):
        Session(http, metadata={"group": word, "note": "m" * 16_000})
    talk = ok(http.post("/v1/conversations", json={"items": [user(TEXT)]}))["id"]
    items = f"/v1/conversations/{talk}/items"
    graph, edges = f"/v1/graphs/{word}", [["hub", "p" * 200, f"{n:0200}"] for n in range(6000)]
    edges = [dict(zip(("subject", "predicate", "object"), edge, strict=True)) for edge in edges]
    contents = {"entities": {"e": TEXT}, "documents": {"d": TEXT}, "relationships": edges}
    ok(http.post(graph, json=contents))
    reads = ["messages", "messages/0", "system-prompt", "transcript", "context", "context/facts"]
    return [
        *(("GET", f"{session.path}/{path}", None) for path in reads),
        ("GET", f"{session.path}/window?max_tokens={10 * MIB}", None),
        ("PATCH", f"{session.path}/messages/0", {"metadata": {}}),
        ("GET", f"/v1/sessions?metadata.group={word}", None),
        ("GET", f"/v1/search?q={word}", None),
        ("GET", items, None),
        ("GET", f"{items}/{ok(http.get(items))['first_id']}", None),
        ("GET", f"{graph}/entities/e", None),
        ("GET", f"{graph}/documents/d", None),
        ("POST", f"{graph}/query", {"entity_ids": ["e"]}),
        ("POST", f"{graph}/expand", {"entity_ids": ["hub"]}),
        ("POST", f"{graph}/context", {"entity_ids": [], "document_ids": ["d"], "max_tokens": MIB}),
        ("POST", "/v1/window", {"messages": [large()]}),
    ]


def test_every_large_answer_waits_for_memory_and_holds_up_no_small_one(database_url, http, bulky):
    requests = large_requests(http)
    expected = [http.request(method, path, json=body).content for method, path, body in requests]
    assert min(map(len, expected)) > MIB
    with (
        Server(database_url, env=LITTLE_MEMORY) as server,
        server.client() as busy,
        ThreadPoolExecutor(len(requests)) as threads,
    ):
        with stalled_reader(server, f"{bulky}/messages"):
            asked = {threads.submit(busy.request, *r[:2], json=r[2]): r[1] for r in requests}
            assert [asked[future] for future in wait(asked, timeout=2).done] == []
            assert Session(busy, messages=[user()]).window()["messages"] == [user()]
        for future, content in zip(asked, expected, strict=True):
            assert fingerprint(future.result().content) == fingerprint(content), asked[future]


@pytest.mark.parametrize("path", ["messages", "transcript"])
def test_a_reader_that_stalls_loses_its_memory_and_can_tell_that_it_was_cut_off(
    database_url, bulky, path
):
    with (
        Server(database_url, env=LITTLE_MEMORY | {"TRANSOM_IDLE_TIMEOUT": "2"}) as server,
        server.client() as http,
        stalled_reader(server, f"{bulky}/{path}") as answer,
    ):
        assert len(ok(http.get(f"{bulky}/messages/0"))["message"]["content"]) == 24 * MIB
        wait_until(lambda: '"code":"slow_reader"' in server.log)
        with pytest.raises(IncompleteRead):
            answer.read()
        assert '"level":"error"' not in server.log
