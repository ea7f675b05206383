"""The package in clients/typescript: its own checks, and its README from outside the checkout."""

import fcntl
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.support.data import REPOSITORY
from tests.support.server import Server
from tests.unit.test_manual import links_of, resolves

SOURCE = REPOSITORY / "clients/typescript"
README = SOURCE / "README.md"
LOCK = (SOURCE / "package-lock.json").read_text()
TOOLS = "../transom/clients/typescript/node_modules/.bin"
TSC = f"{TOOLS}/tsc --strict --skipLibCheck --module nodenext"


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", README.read_text(encoding="utf-8"))


def attempt(command, folder, **env):
    return subprocess.run(
        ["sh", "-ec", command],
        cwd=folder,
        env={**os.environ, "npm_config_prefer_offline": "true", **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )


def run(command, folder, **env):
    done = attempt(command, folder, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def passed(report):
    return int(re.search(r"(?m)^. pass (\d+)$", report)[1])


def has_node():
    if not (shutil.which("node") and shutil.which("npm")):
        return False
    return tuple(map(int, re.findall(r"\d+", run("node --version", SOURCE)))) >= (20, 19)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Holds a copy of the package, and a project that has installed it as the README says."""
    if not has_node():
        reason = "The TypeScript package needs npm and Node 20.19 or later on PATH."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    base = tmp_path_factory.getbasetemp()
    # Installing is slow, so xdist's workers share the result.
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "typescript"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "project/node_modules/transom-client").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
    return folder


def install(folder):
    built = shutil.ignore_patterns("node_modules", "dist")
    shutil.copytree(SOURCE, folder / "transom/clients/typescript", ignore=built)
    (folder / "project").mkdir()
    (folder / "project/package.json").write_text('{"type": "module"}')
    run(blocks("sh")[0].replace("/path/to/transom", "../transom"), folder / "project")


@pytest.fixture
def package(folder):
    return folder / "transom/clients/typescript"


@pytest.mark.parametrize("script", ["lint", "typecheck"])
def test_it_passes_the_linter_and_the_type_checker(package, script):
    run(f"npm run {script}", package)


@pytest.mark.parametrize("script", ["test", "test:ai-6"])
def test_its_own_tests_pass_against_a_real_server(package, server, script):
    assert passed(run(f"npm run {script}", package, TRANSOM_URL=server.url)) > 0


def test_the_generated_types_are_current(package, server):
    run("npm run generate -- --check", package, TRANSOM_URL=server.url)


def test_stale_types_are_noticed(package, server, tmp_path):
    shutil.copytree(package, tmp_path, ignore=lambda *_: ["node_modules"], dirs_exist_ok=True)
    (tmp_path / "node_modules").symlink_to(package / "node_modules")
    types = tmp_path / "src/api.ts"
    types.write_text(types.read_text().replace("token_count", "tokens", 1))
    done = attempt("npm run generate -- --check", tmp_path, TRANSOM_URL=server.url)
    assert done.returncode == 1
    assert "src/api.ts is stale" in done.stderr


def test_the_installed_package_runs_the_readmes_examples(folder, package, empty_database_url):
    project = folder / "project"
    for name, code in zip(("route.ts", "client.ts"), blocks("ts"), strict=True):
        (project / name).write_text(code)
    with Server(empty_database_url) as server:
        # First the client, which must not need the AI SDK.
        assert not (project / "node_modules/ai").exists()
        printed = run(f"{TSC} client.ts; node client.js", project, TRANSOM_URL=server.url)
        assert printed.splitlines() == ["Be brief.", "Hi", "Hello", "summary_not_found"]

        version = json.loads(LOCK)["packages"]["node_modules/ai"]["version"]
        assert f"`npm install ai@{version.split('.')[0]}`" in README.read_text(encoding="utf-8")
        run(f"npm install ai@{version}; {TSC} route.ts", project)
        shutil.copytree(package / "test", project / "test")
        assert passed(run("node --test test/installed.js", project, TRANSOM_URL=server.url)) == 1


def test_a_library_can_declare_what_the_client_returns(folder):
    (folder / "project/library.ts").write_text(
        'import { Transom } from "transom-client";\n'
        'export const window = () => new Transom().window("a");\n'
        'export const sessions = () => new Transom().list("GET /v1/sessions");\n'
    )
    run(f"{TSC} --declaration library.ts", folder / "project")


def test_the_readme_shows_the_example_route():
    assert blocks("ts")[0] == (SOURCE / "examples/route.ts").read_text()


def test_the_readmes_links_lead_somewhere():
    assert [link for link in links_of(README) if not resolves(link, README)] == []


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in LOCK
