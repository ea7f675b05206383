"""transom-client, the distribution that holds the client alone.

Each program in `light/` stores one exchange, in an environment with only the extra in its name.
"""

import ast
import sys
from importlib import metadata
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.client.test_examples import program_of
from tests.support.data import REPOSITORY
from tests.support.environments import (
    LIGHT,
    Environment,
    build,
    commit_working_tree,
    declared,
    run,
)
from tests.support.model import ANSWER, StandInModel

NEEDS, EXTRAS = declared(LIGHT)["dependencies"], declared(LIGHT)["optional-dependencies"]
FRAMEWORKS = {
    "langchain": {"langchain", "langchain_core", "langgraph", "pydantic_core"},
    "openai_agents": {"agents"},
    "pydantic_ai": {"pydantic_ai", "pydantic_core"},
}
ADVICE = "needs the full `transom` package, and only `transom-client` is installed. Run `pip"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(REPOSITORY / LIGHT, "wheel", tmp_path_factory.mktemp("light"))


@pytest.fixture(scope="module")
def full_wheel(tmp_path_factory):
    return build(REPOSITORY, "wheel", tmp_path_factory.mktemp("full"))


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("bare"), NEEDS)
    environment.install(wheel)
    return environment


@pytest.fixture
def services(server):
    """The settings that lead a program to a server and a model."""
    with StandInModel(limit=8000) as model:
        yield {**model.env, "TRANSOM_URL": server.url}
    assert model.refusals == []


def contents(wheel):
    """Its files, except the list of them, whose order varies."""
    with ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/RECORD")]
        return {name: archive.read(name) for name in names}


def imports_in(source):
    """The dotted name of all that it imports, also within functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_client_imports_nothing_that_the_light_wheel_lacks(wheel):
    placeholder = (REPOSITORY / LIGHT / "placeholder.py").read_bytes()
    modules = {
        Path(name).with_suffix("").parts[2:]: source
        for name, source in contents(wheel).items()
        if name.startswith("_transom_client/") and name.endswith(".py") and source != placeholder
    }
    del modules["__init__",], modules["__main__",]  # These lead to the placeholders on purpose.
    assert ("client", "clients") in modules
    own = {parts[0] for parts in modules}
    for parts, source in modules.items():
        adapter = parts[1] if len(parts) > 2 else None
        libraries = {"httpx", "msgspec", *sys.stdlib_module_names, *FRAMEWORKS.get(adapter, ())}
        for name in imports_in(source):
            top, *inner = name.split(".")
            present = inner and inner[0] in own if top == "transom" else top in libraries
            assert present, f"{'/'.join(parts)}.py imports {name}"


def test_it_needs_only_httpx_and_msgspec_and_agrees_with_the_full_distribution(bare):
    [installed] = metadata.distributions(name="transom-client", path=[str(bare.packages)])
    assert installed.version == declared()["version"]
    always = [each for each in installed.requires if "extra ==" not in each]
    assert [each.partition(">")[0] for each in always] == ["httpx", "msgspec"]
    assert set(always) <= set(declared()["dependencies"])
    assert EXTRAS.items() <= declared()["optional-dependencies"].items()


def test_the_sdist_builds_the_same_wheel_away_from_the_checkout(wheel, tmp_path):
    run("tar", "xzf", build(REPOSITORY / LIGHT, "sdist", tmp_path), cwd=tmp_path)
    [unpacked] = tmp_path.glob("*/")
    assert contents(build(unpacked, "wheel", tmp_path)) == contents(wheel)


def test_an_install_from_git_runs_the_readmes_example(tmp_path, services, client, name):
    repository = commit_working_tree(tmp_path / "repository")
    environment = Environment(tmp_path / "environment", [*NEEDS, "openai"])
    environment.install(f"git+{repository.as_uri()}#subdirectory={LIGHT}")
    example = program_of((REPOSITORY / "README.md").read_text()).replace("chat-1", name)
    environment.python("-c", example, **services)
    assert [each.message["content"] for each in client.list_messages(name)] == ["Hi", ANSWER]


@pytest.mark.parametrize("extra", ["no-extra", *EXTRAS])
def test_each_adapter_works_with_only_its_extra(extra, wheel, tmp_path, services, client, name):
    environment = Environment(tmp_path, NEEDS + EXTRAS.get(extra, []))
    environment.install(f"{wheel}[{extra}]" if extra in EXTRAS else wheel)
    program = Path(__file__).with_name("light") / f"with_{extra.replace('-', '_')}.py"
    environment.python(program, name, **services)
    question, *_, answer = (str(record.message) for record in client.list_messages(name))
    assert "My cat is Ada." in question
    assert ANSWER in answer


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("-c", "from transom import trim_messages"), ADVICE),
        (("-c", "import transom; transom.ContextWindow"), ADVICE),
        (("-c", "from transom import tokens"), ADVICE),
        (("-c", "from transom.store.graph_client import PostgresGraphClient"), ADVICE),
        (("-m", "transom", "serve"), ADVICE),
        (("-c", "import transom.client.openai_agents"), "`transom-client[openai-agents]`"),
    ],
    ids=["function", "class", "package", "inner module", "command", "adapter"],
)
def test_what_is_missing_says_what_to_install(bare, arguments, advice):
    error = bare.python(*arguments, check=False).stderr.splitlines()[-1]
    assert error.startswith(("ImportError", "ModuleNotFoundError"))
    assert advice in error


def client_folder(environment, **env):
    """The folder that holds the `transom` package which a program there gets."""
    program = "import transom.client; print(transom.client.__file__)"
    return Path(environment.python("-c", program, **env).stdout.strip()).parents[2]


def test_the_two_distributions_share_no_file(wheel, full_wheel):
    assert contents(wheel).keys() & contents(full_wheel).keys() == set()


def test_the_full_distribution_wins_in_either_order_and_each_outlives_the_other(
    wheel, full_wheel, tmp_path
):
    environment = Environment(tmp_path, declared()["dependencies"])
    environment.install(full_wheel)
    environment.install(wheel)
    assert client_folder(environment) == environment.packages
    environment.uninstall("transom")
    assert client_folder(environment) == environment.packages / "_transom_client"
    environment.install(full_wheel)
    assert client_folder(environment) == environment.packages
    environment.uninstall("transom-client")
    assert client_folder(environment) == environment.packages


def test_an_editable_install_of_the_full_distribution_wins_too(wheel, tmp_path):
    environment = Environment(tmp_path, declared()["dependencies"])
    environment.install(wheel)
    # Hatchling's editable install is this file, and needs a package that the tests do not have.
    (environment.packages / "_editable_impl_transom.pth").write_text(str(REPOSITORY / "service"))
    assert client_folder(environment) == REPOSITORY / "service"
    assert "serve" in environment.python("-m", "transom", "--help").stdout


def test_it_works_from_a_target_folder_where_no_pth_file_is_read(wheel, tmp_path):
    environment, target = Environment(tmp_path / "environment", NEEDS), tmp_path / "target"
    environment.install("--no-deps", "--target", target, wheel)
    assert client_folder(environment, PYTHONPATH=str(target)) == target / "_transom_client"


def test_mypy_finds_the_installed_clients_types(bare):
    program = "from transom.client import Client; Client(timeout='soon')"
    mypy = (sys.executable, "-m", "mypy", "--python-executable", bare.folder / "bin/python")
    report = run(*mypy, "-c", program, cwd=bare.folder, check=False).stdout
    assert 'Argument "timeout" to "Client" has incompatible type' in report
    assert "Found 1 error" in report
