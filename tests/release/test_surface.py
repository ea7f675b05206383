"""A program written against any release still works with today's code."""

import pytest

from tests.release import releases
from tests.release.surface import commands, http, python, settings
from tests.support.api import ok

pytestmark = pytest.mark.parametrize("release", releases.RELEASES)

# A schema cannot say that this happens only with `fields=snippet`, which 0.1 refused.
ON_REQUEST = {"GET /v1/search, answer 200 application/json.data[].message: is now optional"}


def test_the_http_api_has_lost_nothing(release, server):
    with server.client() as client:
        today = http.describe(ok(client.get("/openapi.json")))
    assert set(http.breaks(releases.read(release, "http.json"), today)) - ON_REQUEST == set()


def test_the_commands_have_lost_nothing(release):
    assert list(commands.breaks(releases.read(release, "commands.json"), commands.describe())) == []


def test_the_settings_have_lost_nothing(release):
    assert list(settings.breaks(releases.read(release, "settings.json"), settings.describe())) == []


def test_the_python_names_have_lost_nothing(release):
    assert list(python.breaks(releases.read(release, "python.json"), python.describe())) == []
