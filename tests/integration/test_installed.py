"""Transom as users get it: installed by pip in a new environment, away from the checkout."""

import shutil

import pytest

from tests.support.api import ok, user
from tests.support.environments import Environment, build, commit_working_tree, declared
from tests.support.server import Server


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_transom_migrates_and_serves_a_window(
    source, tmp_path, empty_database_url, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    repository = commit_working_tree(tmp_path / "repository")
    needs = declared()["dependencies"] + declared()["optional-dependencies"]["offline"]
    environment = Environment(tmp_path / "environment", needs)
    environment.install(
        build(repository, "wheel", tmp_path) if source == "wheel" else f"git+{repository.as_uri()}"
    )
    shutil.rmtree(repository)

    where = environment.python("-c", "import transom.client; print(transom.client.__file__)")
    assert where.stdout.startswith(str(environment.packages))
    assert (environment.packages / "transom/py.typed").exists()
    command = (environment.folder / "bin/transom",)
    with Server(empty_database_url, command=command) as server, server.client() as http:
        window = ok(http.post("/v1/sessions/s/window?create=true", json={"append": user()}))
    assert (window["messages"], window["token_count"], window["exact"]) == ([user()], 8, True)
