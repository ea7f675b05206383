"""After any run of writes, a session agrees with a plain tree in memory."""

from collections import Counter
from itertools import count
from random import Random

import pytest

from tests.support.api import Session, assistant, ok, problem, user
from tests.support.server import Server
from tests.support.tree import Node, Tree

MAX_BRANCHES = 4


@pytest.fixture(scope="module")
def http(database_url):
    with (
        Server(database_url, env={"TRANSOM_MAX_BRANCHES": str(MAX_BRANCHES)}) as server,
        server.client() as http,
    ):
        yield http


class Run:
    """Makes each write to both the server and the tree."""

    STEPS = (
        *("append", "sync_all", "sync_tail", "rewind", "activate") * 3,
        *("erase_branch", "edit", "remove", "pin", "summarise", "summarise", "set_cap", "fork"),
    )

    def __init__(self, http, seed, seen):
        self.seed, self.random, self.seen, self.numbers = seed, Random(seed), seen, count()
        self.session, self.tree = Session(http), Tree(MAX_BRANCHES)

    def take_step(self):
        name = self.random.choice(self.STEPS) if len(self.tree.history) > 1 else "append"
        try:
            getattr(self, name)()
            self.check()
        except AssertionError as error:
            error.add_note(f"After {name}, with the seed {self.seed}.")
            raise

    def check(self):
        session, tree = self.session, self.tree
        records = session.records()
        _require_same(records, tree.history)
        ids = [node.id for node in tree.history]

        state = session.read()
        assert state["message_count"] == len(records)
        assert state["token_count"] == sum(record["tokens"] for record in records)
        assert state["last_message_at"] == (records[-1]["created_at"] if records else None)

        branches = session.branches()
        assert [(b["after"], b["message_count"]) for b in branches] == [
            (branch.after and branch.after.id, len(branch.nodes)) for branch in tree.branches
        ]
        if branches:
            index = self.random.randrange(len(branches))
            _require_same(session.branch_records(branches[index]), tree.branches[index].nodes)

        query = {"q": "said", "session_id": session.id, "limit": 100}
        hits = ok(session.http.get("/v1/search", params=query))["data"]
        assert sorted(hit["id"] for hit in hits) == sorted(ids)

        summary = session.request("GET", "/summary").json()
        assert summary.get("text") == (tree.summary and tree.summary.text)
        window = session.window(include="records")
        assert [record["id"] for record in window["records"] if record["id"]] == ids
        if tree.summary is None or tree.summary.is_last_copy:
            assert ("Summary" in str(window["messages"])) == (tree.summary is not None)
            self.seen["summary as the last copy"] += tree.summary is not None

    def append(self):
        nodes = self._new(1, 4)
        last = self.tree.history[-1].id if self.tree.history else None
        self._write(nodes, **self.random.choice([{}, {"after": last}]))
        self.tree.append(nodes)

    def rewind(self):
        node, nodes = self.random.choice(self.tree.history), self._new(0, 2)
        field, keep = self.random.choice(["rewind_to", "rewind_from"]), self.random.random() < 0.7
        ref = f"ext:{node.external_id}" if node.external_id else node.id
        self._write(nodes, keep_branch=keep, **{field: ref})
        getattr(self.tree, field)(node, keep_branch=keep)
        self.tree.append(nodes)

    def sync_all(self):
        self._sync(self._changed(self.tree.line), "all", start=0)

    def sync_tail(self):
        """The caller does not know of the messages that have no external id."""
        if own := [node for node in self.tree.line if node.external_id]:
            tail = own[self.random.randrange(len(own)) :]
            nodes = self._changed(tail, named=True, keep_first_id=True)
            self._sync(nodes, "tail", start=self.tree.line.index(tail[0]))

    def activate(self):
        if not self.tree.branches:
            return
        branch, path = self._pick_branch()
        answer = self.session.request("POST", f"{path}/activate")
        if branch.after is None or branch.after in self.tree.history:
            ok(answer)
            self.tree.activate(branch)
            self.seen["activated"] += 1
        else:
            problem(answer, 409, "branch_unreachable")
            self.seen["unreachable"] += 1

    def erase_branch(self):
        if self.tree.branches:
            branch, path = self._pick_branch()
            ok(self.session.request("DELETE", path), 204)
            self.tree.erase(branch)

    def edit(self):
        node, message = self.random.choice(self.tree.history), self._message()
        ok(self.session.request("PUT", f"/messages/{node.id}", message))
        self.tree.edit(node, message)

    def remove(self):
        node = self.random.choice(self.tree.history)
        ok(self.session.request("DELETE", f"/messages/{node.id}"))
        self.tree.remove(node)

    def pin(self):
        node = self.random.choice(self.tree.history)
        node.pinned = not node.pinned
        ok(self.session.request("PATCH", f"/messages/{node.id}", {"pinned": node.pinned}))

    def summarise(self):
        node, text = self.random.choice(self.tree.history), f"Summary {next(self.numbers)}"
        ok(self.session.request("PUT", "/summary", {"text": text, "through": node.id}))
        self.tree.summarise(text, node)

    def set_cap(self):
        self.tree.cap = self.random.choice([None, 3, 5])
        ok(self.session.request("PATCH", "", {"max_stored_messages": self.tree.cap}))

    def fork(self):
        until = self.random.choice(self.tree.history)
        fork = ok(self.session.request("POST", "/fork", {"until": until.id}), 201)
        assert fork["forked_from"] == self.session.id
        self.check()
        self.session.id, self.session.path = fork["id"], f"/v1/sessions/{fork['id']}"
        self.tree = self.tree.fork(until)

    def _sync(self, nodes, mode, start):
        keep = self.random.random() < 0.8
        self.seen["synced past an eviction"] += any(node.evicted for node in nodes)
        version = self._write(nodes, sync=mode, keep_branch=keep)["version"]
        self.tree.sync(nodes, start=start, others_stay=mode == "tail", keep_branch=keep)
        assert self._write(nodes, sync=mode, keep_branch=keep)["version"] == version

    def _write(self, nodes, **options):
        envelopes = [node.envelope for node in nodes]
        if self.random.random() < 0.5:
            return self.session.post(messages=envelopes, **options)
        return self.session.window(append=envelopes, **options)

    def _changed(self, nodes, *, named=False, keep_first_id=False):
        """The caller's copy: it may be cut short, have one message edited, and go on."""
        length = self.random.choice([len(nodes), self.random.randint(keep_first_id, len(nodes))])
        nodes = nodes[:length]
        if nodes and self.random.random() < 0.4:
            index = self.random.randrange(length)
            nodes[index] = Node(self._message(), nodes[index].external_id)
        return nodes + self._new(0, 2, named=named)

    def _new(self, fewest, most, *, named=False):
        def name():
            return f"id{next(self.numbers)}" if named or self.random.random() < 0.75 else None

        return [Node(self._message(), name()) for _ in range(self.random.randint(fewest, most))]

    def _message(self):
        number = next(self.numbers)
        return self.random.choice([user, assistant])(f"said {number}" + " more" * (number % 5))

    def _pick_branch(self):
        """One that follows a message in another branch is rare, so it is preferred."""
        branches, reachable = self.tree.branches, [None, *self.tree.history]
        weights = [1 if branch.after in reachable else 10 for branch in branches]
        [index] = self.random.choices(range(len(branches)), weights)
        return self.tree.branches[index], f"/branches/{self.session.branches()[index]['id']}"


def _require_same(records, nodes):
    """A message must keep the id with which it was first seen."""
    assert [(r["message"], r.get("external_id"), r["pinned"]) for r in records] == [
        (node.message, node.external_id, node.pinned) for node in nodes
    ]
    for record, node in zip(records, nodes, strict=True):
        node.id = node.id or record["id"]
        assert record["id"] == node.id


def test_a_session_agrees_with_a_tree_after_every_write(http):
    seen = Counter()
    for seed in range(8):
        run = Run(http, seed, seen)
        for _ in range(40):
            run.take_step()
    assert len(+seen) == 4, seen
