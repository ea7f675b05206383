import os
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support.postgres import citus_nodes, run, running_postgres, scratch_database
from tests.support.server import Server
from transom.client import Client
from transom.store.migrate import migrate

# Done on import, so that it also holds while test modules load, and in every subprocess.
for name in list(os.environ):
    if name.startswith(("TRANSOM_", "DATABASE_URL")) and not name.startswith("TRANSOM_TEST_"):
        del os.environ[name]
os.environ["TRANSOM_OFFLINE"] = "1"

pytest.register_assert_rewrite("tests.support.loops", "tests.support.windows")

settings.register_profile(
    "transom",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("transom")
# Hypothesis also draws the constants of whatever modules are loaded. A test's examples would then
# depend on which tests had run before it in the same process.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def postgres_url():
    """The server itself. Each xdist worker makes databases of its own there."""
    with running_postgres(os.environ.get("TRANSOM_TEST_DATABASE_URL")) as url:
        if citus_nodes(url):
            os.environ["TRANSOM_CITUS"] = "1"
        yield url


@pytest.fixture(scope="session")
def database_url(postgres_url):
    """A migrated database that the tests share."""
    with scratch_database(postgres_url) as url:
        run(migrate(url, citus=bool(citus_nodes(url))))
        yield url


@pytest.fixture
def empty_database_url(postgres_url):
    with scratch_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="session")
def server(database_url):
    with Server(database_url) as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    with server.client() as client:
        yield client


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def name():
    """A session id that no other test has."""
    return uuid4().hex
