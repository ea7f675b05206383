import pytest

from tests.support.server import Server, free_port
from tests.support.upstream import APIS, Upstream


@pytest.fixture(scope="package")
def running_upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
def upstream(running_upstream):
    running_upstream.reset()
    return running_upstream


@pytest.fixture(scope="package")
def proxy(database_url, running_upstream):
    urls = {
        "main": f"{running_upstream.url}/v1",
        "other": f"{running_upstream.url}/other/?version=1",
        "dead": f"http://127.0.0.1:{free_port()}",
    }
    options = [f"--upstream={name}={url}" for name, url in urls.items()]
    with Server(
        database_url, args=options, env={"TRANSOM_PROXY_MAX_BODY_BYTES": "2000000"}
    ) as server:
        yield server


@pytest.fixture
def http(proxy, upstream, name):
    """A client with a provider's key that no other test has."""
    with proxy.client(headers={"Authorization": f"Bearer sk-{name}"}) as client:
        yield client


@pytest.fixture(params=APIS, ids=lambda api: api.format)
def api(request):
    return request.param
