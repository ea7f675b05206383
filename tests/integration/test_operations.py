"""What docs/operations.md and docs/reference.md tell an operator."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import httpx
import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Session, call, chat, ok, user
from tests.support.postgres import scratch_database
from tests.support.server import Server, wait_until
from transom import errors
from transom.settings import Settings
from transom.store.cluster import private_cluster
from transom.window.policy import Policy

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/operations.md").read_text()
REFERENCE = (ROOT / "docs/reference.md").read_text()


def test_the_reference_lists_every_setting_with_its_default():
    rows = dict(re.findall(r"^\| `(TRANSOM_\w+)` \| (?:`(.*?)` )?\|", REFERENCE, re.MULTILINE))
    assert rows.keys() == {
        f"TRANSOM_{field.name.upper()}" for field in msgspec.structs.fields(Settings)
    }
    assert Settings.from_environment(rows) == Settings()
    assert not [
        name for name, text in rows.items() if not text and getattr(Settings(), name[8:].lower())
    ]


def test_the_reference_lists_every_event():
    source = "".join(path.read_text() for path in (ROOT / "service").rglob("*.py"))
    events = set(re.findall(r'log\.(?:info|warning|error)\(\s*"(\w+)"', source))
    assert "request_failed" in events
    assert [event for event in events if f"`{event}`" not in REFERENCE] == []


def test_the_reference_lists_every_error_with_its_status():
    rows = re.findall(r"^\| (\d{3}) \| (.*?) \|", REFERENCE, re.MULTILINE)
    listed = {code: int(status) for status, codes in rows for code in re.findall(r"\w+", codes)}
    raised = {
        kind.code: kind.status
        for kind in vars(errors).values()
        if isinstance(kind, type) and issubclass(kind, errors.TransomError)
    }
    del raised[errors.SetupError.code]  # It stops start-up, so it is never an answer.
    assert listed == raised | {"method_not_allowed": 405}


def test_the_document_names_the_key_and_explains_the_policy(http):
    document = ok(http.get("/openapi.json"))
    assert document["paths"]["/v1/sessions"]["get"]["security"] == [{"key": []}]
    assert document["paths"]["/healthz"]["get"]["security"] == []
    fields = document["components"]["schemas"]["Policy"]["properties"]
    assert [name for name in Policy.__struct_fields__ if "description" not in fields[name]] == []


def test_the_reference_page_finds_all_its_files_on_this_server(http):
    files = re.findall(r'(?:src|href)="((?!data:)[^"]+)"', http.get("/docs").text)
    assert len(files) == 3
    for file in files:
        assert file.startswith("docs/")
        assert http.get(file).status_code == 200


@pytest.mark.parametrize(
    ("sent", "kept"), [("trace-1.a", True), ('a" \\x1b', False), ("a" * 129, False), ("", False)]
)
def test_a_callers_request_id_is_kept_only_if_it_is_harmless(server, http, sent, kept):
    answered = http.get("/nowhere", headers={"X-Request-Id": sent}).headers["x-request-id"]
    assert answered == sent if kept else re.fullmatch("[0-9a-f]{24}", answered)
    [line] = wait_until(lambda: [line for line in server.log.splitlines() if answered in line])
    expected = {"event": "request", "route": "none", "status": 404, "code": "not_found"}
    assert json.loads(line).items() >= expected.items()


def scrape(server):
    with server.client() as http:
        families = text_string_to_metric_families(http.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
    return {(s.name, *(s.labels[name] for name in sorted(s.labels))): s.value for s in samples}


def test_metrics_add_up_over_workers_and_outlive_one(database_url):
    with Server(database_url, args=["--workers", 2]) as server, server.client() as http:
        wait_until(lambda: scrape(server)["transom_pool_size",] == 20)
        session = Session(http, messages=[*chat(40), call(), user()])
        # A new connection each time, so that both workers get some.
        close = {"Connection": "close"}
        windows = [
            ok(session.request("GET", "/window", max_tokens=99, headers=close)) for _ in range(30)
        ]
        route = ("GET", "/v1/sessions/{id}/window")
        expected = {
            ("transom_requests_total", *route, "200"): 30,
            ("transom_request_duration_seconds_count", *route): 30,
            ("transom_window_tokens_kept_total",): 30 * windows[0]["token_count"],
            ("transom_window_tokens_dropped_total",): 30 * windows[0]["dropped"]["tokens"],
            ("transom_warnings_total", "unanswered_tool_call"): 30,
            ("transom_pool_size",): 20,
        }
        assert all(expected.values())
        wait_until(lambda: scrape(server).items() >= expected.items())
        assert [
            name
            for name, *_ in scrape(server)
            if re.sub("_(bucket|count|sum)$", "", name) not in REFERENCE
        ] == []

        os.kill(server.workers()[0], signal.SIGKILL)
        wait_until(lambda: scrape_or_nothing(server).get(("transom_pool_size",)) == 10)
        wait_until(lambda: scrape_or_nothing(server).items() >= expected.items())


def scrape_or_nothing(server):
    try:
        return scrape(server)
    except httpx.TransportError:
        return {}


def run_from_the_page(beginning, folder, **variables):
    [command] = [line for line in PAGE.splitlines() if line.startswith(beginning)]
    # The cluster's own programs, which are of its major version.
    started_as = Path(variables["DATA_DIR"], "postgres/postmaster.opts")
    programs = Path(started_as.read_text().split(' "')[0]).parent
    env = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} | variables
    subprocess.run(command, shell=True, check=True, cwd=folder, env=env)


def test_the_pages_backups_give_the_same_windows(tmp_path):
    with Server() as original, original.client() as http:
        session = Session(http, messages=[*chat(40), call()], policy={"max_tokens": 99})
        data = Path(original.env["TRANSOM_DATA_DIR"])
        with private_cluster(data) as url, scratch_database(url) as restored:
            variables = {
                "DATA_DIR": str(data),
                "BACKUP_DIR": str(data.with_name("backup")),
                "TRANSOM_DATABASE_URL": url,
                "NEW_DATABASE_URL": restored,
            }
            for beginning in (
                "pg_basebackup",
                "pg_dump --format custom --file",
                "pg_dump --format custom --table",
                "pg_restore",
            ):
                run_from_the_page(beginning, tmp_path, **variables)
            for copy in (Server(restored), Server(args=["--data-dir", variables["BACKUP_DIR"]])):
                with copy, copy.client() as there:
                    assert ok(there.get(f"{session.path}/window")) == session.window()
