import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.support.server import Server, free_port, transom, wait_until
from transom.cli.address import Address
from transom.errors import SetupError
from transom.settings import Settings
from transom.store.cluster.locks import is_locked


def refusal(*arguments, **env):
    """The one line with which `transom serve` declines to start."""
    result = transom("serve", *arguments, env={"TRANSOM_PORT": str(free_port()), **env})
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    return line


def is_ready(server):
    with suppress(httpx.TransportError), server.client() as http:
        return http.get("/readyz").status_code == 200


def test_ctrl_c_stops_everything_and_a_restart_finds_the_data():
    with Server() as server, server.client() as http:
        data_dir = Path(server.env["TRANSOM_DATA_DIR"])
        assert http.post("/v1/sessions", json={"id": "kept"}).status_code == 201
        done = transom("migrate", "--data-dir", data_dir, env={"TRANSOM_CITUS": "0"})
        assert done.returncode == 0
        assert is_ready(server)

        os.killpg(server.pid, signal.SIGINT)
        assert server.process.wait(60) == 0
        assert not server.is_listening()
        assert not is_locked(data_dir / "postgres")
        assert "Traceback" not in server.log

        server.start()
        assert http.get("/v1/sessions/kept").status_code == 200


def test_the_printed_curl_works(server):
    [command] = [line for line in server.log.splitlines() if line.startswith("  curl ")]
    answer = subprocess.check_output(f"{command} --silent --fail --noproxy '*'", shell=True)
    assert b'"message_count":1' in answer


def test_sigterm_lets_a_request_in_flight_finish(database_url):
    head = b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n"
    with Server(database_url) as server, socket.socket() as client:
        client.settimeout(30)
        client.connect(("127.0.0.1", server.port))
        client.sendall(head + b"Expect: 100-continue\r\n\r\n")
        assert b"100 Continue" in client.recv(1024)
        server.process.terminate()
        wait_until(lambda: not server.is_listening())
        client.sendall(b"{}")
        assert client.recv(1024).startswith(b"HTTP/1.1 201")
        assert server.process.wait(60) == 0


def test_a_dead_worker_is_replaced_and_none_outlives_its_parent(database_url):
    with Server(database_url) as server:
        [worker] = server.workers()
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: server.workers() not in ([], [worker]) and is_ready(server))
        server.process.kill()
        wait_until(lambda: not server.is_listening())


def test_a_port_that_another_transom_holds_is_refused(server, database_url):
    line = refusal("--port", server.port, TRANSOM_DATABASE_URL=database_url)
    assert f"Port {server.port} is already in use" in line


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a port for Granian")
def test_a_port_is_held_while_the_server_starts():
    address = Address.resolve("localhost", free_port())
    with address.reserved(), pytest.raises(SetupError, match="in use"), address.reserved():
        pass


def test_an_unreachable_database_is_one_line_without_the_password():
    place = f"127.0.0.1:{free_port()}/app"
    line = refusal(DATABASE_URL=f"postgres://u:hunter2@{place}")
    assert line == f"Error: Cannot connect to the database at {place}: Connection refused."


def test_a_key_that_no_header_could_carry_is_refused_without_being_shown():
    line = refusal(TRANSOM_API_KEY="hunter2\n")
    assert "TRANSOM_API_KEY" in line
    assert "hunter2" not in line


def test_a_bad_variable_is_named():
    assert "TRANSOM_WORKERS" in refusal(TRANSOM_WORKERS="many")


def test_a_setting_that_the_workers_refuse_is_one_line(database_url, tmp_path):
    absent = str(tmp_path / "absent.json")
    line = refusal("--workers", 2, TRANSOM_DATABASE_URL=database_url, TRANSOM_MODELS_FILE=absent)
    assert absent in line


@pytest.mark.parametrize(
    "half", [{"TRANSOM_SUMMARY_MODEL": "gpt-4o"}, {"TRANSOM_SUMMARY_URL": "http://127.0.0.1/v1"}]
)
def test_half_of_the_summarisers_settings_is_one_line(database_url, half):
    assert "Set both TRANSOM_SUMMARY_URL" in refusal(TRANSOM_DATABASE_URL=database_url, **half)


def on_start(folder, code):
    """The environment in which each Python process, workers included, first runs `code`."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def test_an_unforeseen_failure_in_a_worker_stops_the_server_and_gives_the_cause(
    database_url, tmp_path
):
    env = on_start(tmp_path, "import sys; sys.modules['prometheus_client'] = None")
    result = transom("serve", "--port", free_port(), env=env | {"DATABASE_URL": database_url})
    assert result.returncode == 1
    assert result.stderr.startswith("Error: A worker could not start.")
    assert "prometheus_client" in result.stderr.splitlines()[-1]


def test_a_replacement_that_cannot_start_stops_the_server_with_the_cause(database_url, tmp_path):
    (models := tmp_path / "models.toml").write_text("[models]")
    with Server(database_url, env={"TRANSOM_MODELS_FILE": str(models)}) as server:
        models.unlink()
        os.kill(server.workers()[0], signal.SIGKILL)
        assert server.process.wait(60) == 1
        assert str(models) in server.log.splitlines()[-1]


def test_the_port_variable_that_kubernetes_sets_for_a_service_is_ignored():
    assert Settings.from_environment({"TRANSOM_PORT": "tcp://10.0.0.1:80"}).port == 8000


AS_ON_WINDOWS = """
import builtins, sys, types

real_import = builtins.__import__
windows = types.SimpleNamespace(**vars(sys) | {"platform": "win32"})
sys.modules["uvloop"] = None

def guarded_import(name, globals=None, *rest, **named):
    if (globals or {}).get("__name__", "").startswith("transom"):
        if name in ("fcntl", "grp", "pwd", "resource"):
            raise ModuleNotFoundError(name)
        if name == "sys":
            return windows
    return real_import(name, globals, *rest, **named)

builtins.__import__ = guarded_import
"""


def test_where_transom_sees_windows_it_serves_a_database_url_and_asks_for_one(
    database_url, tmp_path
):
    env = on_start(tmp_path, AS_ON_WINDOWS)
    with Server(database_url, env=env) as server:
        assert is_ready(server)
    assert "Set TRANSOM_DATABASE_URL" in refusal(**env)
