"""Spans, under the real `opentelemetry-instrument` with its console exporter."""

import json
import re
import sys
from pathlib import Path

from tests.support.api import Session, ok, user
from tests.support.server import TRANSOM, Server

INSTRUMENT = Path(sys.executable).with_name("opentelemetry-instrument")
TO_CONSOLE = {
    "OTEL_TRACES_EXPORTER": "console",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_BSP_SCHEDULE_DELAY": "600000",  # Print at exit, so that no line of the log cuts in.
}
CALLERS_SPAN = "b7ad6b7169203331"


def in_trace(number):
    return {"traceparent": f"00-{number:032x}-{CALLERS_SPAN}-01"}


def test_a_request_has_one_server_span_with_the_databases_spans_under_it(database_url, name):
    with Server(database_url, env=TO_CONSOLE, command=(INSTRUMENT, *TRANSOM)) as server:
        with server.client() as http:
            session = Session(http, id=name)
            ok(session.request("POST", "/window", {"append": user(name)}, headers=in_trace(1)))
            assert session.request("GET", "/transcript", headers=in_trace(2)).is_success
            ok(http.get("/v1/search", params={"q": name}, headers=in_trace(3)))
            ok(http.get(f"/{name}", headers=in_trace(4)), 404)
        server.stop()
        spans = [json.loads(text) for text in re.findall(r"(?ms)^{$.*?^}$", server.log)]

    expected = [
        ("POST /v1/sessions/{id}/window", 200),
        ("GET /v1/sessions/{id}/transcript", 200),
        ("GET /v1/search", 200),
        ("GET", 404),
    ]
    for number, (title, status) in enumerate(expected, 1):
        trace = [span for span in spans if int(span["context"]["trace_id"], 16) == number]
        [request] = [span for span in trace if "db.system" not in span["attributes"]]
        assert (request["name"], request["kind"]) == (title, "SpanKind.SERVER")
        assert request["parent_id"] == f"0x{CALLERS_SPAN}"
        assert request["attributes"]["http.response.status_code"] == status
        parents = {span["parent_id"] for span in trace if span is not request}
        assert parents == ({request["context"]["span_id"]} if status == 200 else set())
    assert name not in json.dumps(spans)
