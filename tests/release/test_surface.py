"""A program written against any release still works with today's code."""

import pytest

from tests.release import releases
from tests.release.surface import commands, http, python, settings
from tests.support.api import ok

pytestmark = pytest.mark.parametrize("release", releases.RELEASES)


def test_the_http_api_has_lost_nothing(release, server):
    with server.client() as client:
        today = http.describe(ok(client.get("/openapi.json")))
    assert list(http.breaks(releases.read(release, "http.json"), today)) == []


def test_the_commands_have_lost_nothing(release):
    assert list(commands.breaks(releases.read(release, "commands.json"), commands.describe())) == []


def test_the_settings_have_lost_nothing(release):
    assert list(settings.breaks(releases.read(release, "settings.json"), settings.describe())) == []


def test_the_python_names_have_lost_nothing(release):
    assert list(python.breaks(releases.read(release, "python.json"), python.describe())) == []
