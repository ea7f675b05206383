"""What any release stored opens whole: today's server migrates it, and gives the same answers."""

import json
from datetime import UTC, datetime, timedelta
from itertools import chain

import pytest

from tests.release import releases
from tests.release.data import dump
from tests.release.data.exchanges import answered, differences, parse, request, send
from tests.release.data.recording import import_export, output, proxy_settings, summariser_settings
from tests.support.model import StandInModel
from tests.support.postgres import sql
from tests.support.server import Server, wait_until


class Upgrade:
    """A release's database, loaded at `url`, and a server of today's that is yet to start on it."""

    def __init__(self, release, url):
        self._release, self._url = release, url
        self.facts = releases.read(release, "facts.json")
        self.server, self._keys = Server(url), self.facts["keys"]
        elapsed = datetime.now(UTC) - datetime.fromisoformat(self.facts["recorded_at"])
        self._elapsed = timedelta(seconds=elapsed // timedelta(seconds=1))
        dump.load(url, releases.read(release, "database.sql"), self._elapsed)

    def replay(self, stage, **allowances):
        """Send a stage's recorded requests, and return how the answers differ."""
        allowances["moved_by"] = [self._elapsed]
        if stage in ("retries", "imported"):  # A time within a receipt or an export is not moved.
            allowances["moved_by"].append(timedelta())
        if stage in ("writes", "imported"):  # These answers have times from today's clock.
            allowances["slack"] = timedelta(minutes=10)
        allowances["new_windows"] = stage in ("retries", "writes")
        found = []
        with self.server.client() as http:
            for exchange in releases.read(self._release, f"{stage}.json"):
                before = {part: exchange[part] for part in ("status", "answer")}
                now = answered(send(http, self._keys, exchange))
                where = f"{exchange['request']} as {exchange['key']} -> "
                found += differences(before, now, where, **allowances)
        return found

    def compare_keys(self):
        listed = output("keys", "list", "--json", env={"TRANSOM_DATABASE_URL": self._url})
        before, now = self.facts["listed_keys"], json.loads(listed)
        return list(differences(before, now, "keys", moved_by=[self._elapsed]))

    def compare_exports(self):
        today = output("export", "--url", self.server.url, "--api-key", self._keys["default"])
        before, now = (
            {row["id"]: row for row in map(parse, export.splitlines())}
            for export in (releases.read(self._release, "export.jsonl"), today)
        )
        for row in (*before.values(), *now.values()):
            for each in (row, *row.get("branches", ())):
                each["envelopes"] = each.pop("messages")  # Unlike messages, these may gain fields.
        return list(differences(before, now, "export", moved_by=[self._elapsed]))

    def compare_import(self):
        import_export(self.server, self._keys, releases.read(self._release, "export.jsonl"))
        return self.replay("imported", new_ids=True)


@pytest.fixture(params=releases.RELEASES)
def upgrade(request, empty_database_url):
    return Upgrade(request.param, empty_database_url)


def test_a_released_database_reads_and_takes_writes_as_it_did(upgrade):
    with StandInModel(limit=10_000) as model:
        upgrade.server.env |= proxy_settings(model)
        with upgrade.server:
            assert upgrade.replay("reads") == []
            assert upgrade.compare_keys() == []
            assert upgrade.compare_exports() == []
            assert upgrade.replay("retries") == []
            assert upgrade.replay("writes") == []


def test_a_released_export_imports_as_it_did(upgrade):
    with upgrade.server:
        assert upgrade.compare_import() == []


def test_messages_that_a_release_evicted_are_still_summarised(upgrade):
    backlog = upgrade.facts["backlog"]
    summary = request(f"GET /v1/sessions/{backlog['session']}/summary")
    with StandInModel(limit=10_000) as model:
        upgrade.server.env |= summariser_settings(model)
        with upgrade.server, upgrade.server.client() as http:
            wait_until(lambda: send(http, upgrade.facts["keys"], summary).is_success)
    prompts = json.dumps(model.requests)
    assert [text for text in backlog["evicted"] if text not in prompts] == []


# Each statement damages the first release's tables, beside a request that must then differ.
DAMAGE = {
    "UPDATE transom_messages SET body = convert_to(replace(convert_from(body, 'UTF8'), "
    "'1.50', '1.5'), 'UTF8')": "GET /v1/sessions/chat/messages as",
    "UPDATE transom_messages SET metadata = NULL": "GET /v1/sessions/edited/messages as",
    "UPDATE transom_sessions SET written_tokens = written_tokens + 10 "
    "WHERE id = 'capped'": "/v1/sessions/capped/window",
    "UPDATE transom_sessions SET epoch = 1 WHERE id = 'anthropic'": "/anthropic/messages as",
    "UPDATE transom_sessions SET expires_at = NULL": "GET /v1/sessions/expired as",
    "UPDATE transom_summaries SET automatic = false": "GET /v1/sessions/automatic/summary as",
    "UPDATE transom_keys SET revoked_at = NULL": "GET /v1/access as revoked",
    "DELETE FROM transom_labels": "GET /v1/sessions?metadata.customer=ada as",
    "DELETE FROM transom_sections WHERE name = 'policy'": "GET /v1/sessions/fork/context as",
    "DELETE FROM transom_graph_edges": "POST /v1/graphs/shop/query as",
    "DELETE FROM transom_receipts": "POST /v1/sessions/sections/fork as",
}


def test_each_kind_of_lost_data_is_noticed(empty_database_url):
    upgrade = Upgrade("0.1.0", empty_database_url)
    for statement in DAMAGE:
        sql(empty_database_url, statement)
    with upgrade.server:
        found = "\n".join(chain(*map(upgrade.replay, ("reads", "retries", "writes"))))
    assert [statement for statement, sign in DAMAGE.items() if sign not in found] == []


NOON, NEXT_NOON = "2026-01-01T12:00:00Z", "2026-01-02T12:00:00Z"
A_DAY = {"moved_by": [timedelta(days=1)]}
ID = "msg_aaaaaaaaaaaa000000000001"


@pytest.mark.parametrize(
    ("old", "new", "allowances", "same"),
    [
        ({"data": [{"id": 1}]}, {"data": [{"owner": None, "id": 1}]}, {}, True),
        ({"detail": "Cut."}, {"detail": "It was cut."}, {}, True),
        ({"id": None}, {}, {}, False),
        ({"pinned": True}, {"pinned": 1}, {}, False),
        ({"data": [1]}, {"data": [1, 2]}, {}, False),
        ({"message": {"a": 1}}, {"message": {"a": 1, "b": 2}}, {}, False),
        ({"message": {"a": 1, "b": 2}}, {"message": {"b": 2, "a": 1}}, {}, False),
        (parse("1.50"), parse("1.5"), {}, False),
        (NOON, NEXT_NOON, A_DAY, True),
        (NOON, NOON, A_DAY, False),
        (NOON, "2026-01-02T12:00:03Z", A_DAY, False),
        (NOON, "2026-01-02T12:00:03Z", A_DAY | {"slack": timedelta(seconds=3)}, True),
        (ID, ID.replace("a", "b"), {}, False),
        (ID, ID.replace("a", "b"), {"new_ids": True}, True),
        (ID, ID.replace("1", "2"), {"new_ids": True}, False),
    ],
)
def test_an_answer_may_gain_fields_but_not_change(old, new, allowances, same):
    assert (not list(differences(old, new, "answer", **allowances))) == same
