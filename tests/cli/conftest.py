import json
import signal

import pytest
from click.testing import CliRunner

from tests.support.provider_rules import check
from transom.cli import main
from transom.cli.transfer import upload


@pytest.fixture
def run(server):
    """Runs a command in this process, and checks its exit status."""
    handler = signal.getsignal(signal.SIGTERM)

    def run(*arguments, input=None, status=0):
        result = CliRunner().invoke(
            main,
            list(map(str, arguments)),
            input=input,
            env={"TRANSOM_URL": server.url},
            catch_exceptions=False,
            color=True,  # Or Click would strip the escapes that tests look for.
        )
        assert result.exit_code == status, result.output
        return result

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def load(run):
    """Imports bytes, text or rows from standard input, and returns the totals."""

    def load(content, *options):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        return json.loads(run("import", "-", "--json", *options, input=content).stdout)

    return load


@pytest.fixture
def interrupted(run, monkeypatch):
    """Imports a row, with Ctrl-C just after the server has taken so many writes."""

    def interrupted(row, writes):
        write, done = upload.Upload._write, []

        def counted(self, step):
            done.append(write(self, step))
            if len(done) == writes:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            patch.setattr(upload.Upload, "_write", counted)
            run("import", "-", input=json.dumps(row), status=1)

    monkeypatch.setattr("transom.cli.transfer.batches._BATCH_MESSAGES", 2)
    return interrupted


@pytest.fixture
def stored(client):
    return lambda id: [record.message for record in client.list_messages(id, page_size=1000)]


@pytest.fixture
def imported(run, client, stored, name):
    """Imports JSON values as lines, and returns the session `name`'s messages and the warnings.

    It also checks that a provider would take the window, and that a second run changes nothing.
    """

    def imported(*values, options=()):
        file = "\n".join(map(json.dumps, values))
        warnings = run("import", "-", *options, input=file).stderr
        session, window = client.get_session(name), client.window(name)
        check(session.format, window.messages, system=window.system, model=session.model)
        again = json.loads(run("import", "-", "--json", *options, input=file).stdout)
        assert (again["imported"], again["differing"]) == (0, 0)
        assert client.get_session(name).version == session.version
        return stored(name), warnings

    return imported
