"""Runs the scenario on the release that `transom` starts, and keeps what it stored and said."""

import json
from datetime import UTC, datetime
from tempfile import NamedTemporaryFile

from tests.release.data import scenario
from tests.release.data.dump import dump
from tests.release.data.exchanges import answered, request, send
from tests.support.model import StandInModel
from tests.support.server import Server, transom, wait_until


def record(url):
    """The files to keep, by name. `url` is that of an empty database."""
    database = {"TRANSOM_DATABASE_URL": url}
    keys = {
        name: output("keys", "create", *options, env=database).strip()
        for name, options in scenario.KEYS.items()
    }
    output("keys", "revoke", keys["revoked"], env=database)
    server = Server(url)
    with (
        StandInModel(limit=10_000, answer="They began a recipe.") as model,
        StandInModel(limit=10_000) as fresh_model,
        server.client() as http,
    ):
        server.env |= summariser_settings(model) | proxy_settings(model)
        with server:
            stored = scenario.Scenario(http, keys)
            stored.store(model)
            server.stop()
            files = {"database.sql": dump(url)}
            assert "'expired'" in files["database.sql"], "It was reaped too soon. Record again."
            server.env["TRANSOM_SUMMARY_URL"] = server.env["TRANSOM_SUMMARY_MODEL"] = ""
            server.env |= proxy_settings(fresh_model)
            server.start()
            wait_until(lambda: send(http, keys, request("GET /v1/sessions/expired")).is_error)
            facts = {"recorded_at": datetime.now(UTC).isoformat(), "keys": keys}
            files |= _ask(server, http, keys, stored)
    facts["listed_keys"] = json.loads(output("keys", "list", "--json", env=database))
    return files | {"facts.json": facts | {"backlog": scenario.BACKLOG}}


def summariser_settings(model):
    return {"TRANSOM_SUMMARY_URL": model.url, "TRANSOM_SUMMARY_MODEL": "gpt-4o-mini", **model.env}


def proxy_settings(model):
    return {"TRANSOM_UPSTREAMS": f"model={model.url}"}


def output(*arguments, env=None):
    finished = transom(*arguments, env=env)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def _ask(server, http, keys, stored):
    """The tests send these requests in the same order."""

    def ask(requests):
        return [each | answered(send(http, keys, each)) for each in requests]

    export = output("export", "--url", server.url, "--api-key", keys["default"])
    files = {"export.jsonl": export, "reads.json": ask(stored.reads())}
    files |= {"retries.json": ask(stored.retries), "writes.json": ask(stored.writes())}
    import_export(server, keys, export)
    imported = [request(f"GET {path}", key="importer") for path in stored.session_reads()]
    return files | {"imported.json": ask(imported)}


def import_export(server, keys, export):
    """Import it for a tenant of its own, which has no sessions yet."""
    with NamedTemporaryFile(suffix=".jsonl") as file:
        file.write(export.encode())
        file.flush()
        output("import", file.name, "--url", server.url, "--api-key", keys["importer"])
