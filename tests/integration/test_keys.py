"""Keys as an operator meets them: the real commands, against real servers."""

import json
from datetime import UTC, datetime, timedelta

import click
import pytest

from tests.support.api import Session, ok, problem, user
from tests.support.keys import bearer, new_key, own_database
from tests.support.postgres import sql
from tests.support.server import Server, transom, wait_until
from transom.cli.expiry import parse_expiry

OWN_KEY = "chosen-by-the-operator"


@pytest.fixture(scope="module")
def url(postgres_url):
    with own_database(postgres_url) as url:
        yield url


@pytest.fixture(scope="module")
def keyed(url):
    with Server(url, env={"TRANSOM_API_KEY": OWN_KEY}) as server:
        yield server


def keys(url, *arguments):
    return transom("keys", *arguments, env={"TRANSOM_DATABASE_URL": url})


def test_a_key_is_printed_once_works_at_once_and_ends_when_revoked(keyed, url):
    [key] = keys(url, "create", "--tenant", "acme", "--read-only").stdout.splitlines()
    with keyed.client(headers=bearer(key)) as http:
        access = ok(http.get("/v1/access"))
        assert access == {"tenant": "acme", "read_only": True, "key_required": True}

        listing = keys(url, "list").stdout
        [row] = [line.split() for line in listing.splitlines() if "acme" in line]
        assert row[1:3] == ["acme", "read-only"]
        assert key[-32:] not in listing + repr(sql(url, "SELECT * FROM transom_keys"))

        assert keys(url, "revoke", row[0]).returncode == 0
        wait_until(lambda: http.get("/v1/access").status_code == 401)
    [listed] = [k for k in json.loads(keys(url, "list", "--json").stdout) if k["id"] == row[0]]
    assert listed["revoked_at"]


def test_revoking_what_is_no_key_fails_without_repeating_it(keyed, url):
    result = keys(url, "revoke", OWN_KEY)
    assert result.returncode == 1
    assert "no such key" in result.stderr
    assert OWN_KEY not in result.stderr


def test_tenants_may_use_the_same_id_and_the_operators_key_is_the_default_tenants(keyed, url):
    for key, text in [(OWN_KEY, "ours"), (new_key(url, "other"), "theirs")]:
        with keyed.client(headers=bearer(key)) as http:
            Session(http, id="same", messages=[user(text)])
    with keyed.client(headers=bearer(new_key(url))) as http:
        assert ok(http.get("/v1/sessions/same/messages/0"))["message"] == user("ours")


@pytest.mark.parametrize(
    "header", ["", "Bearer", f"Basic {OWN_KEY}", OWN_KEY, f"Bearer {OWN_KEY}x", "Bearer transom_0"]
)
def test_anything_but_a_true_key_is_a_401(keyed, header):
    with keyed.client() as http:
        answer = http.get("/v1/sessions", headers={"Authorization": header})
    problem(answer, 401, "unauthorized")
    assert answer.headers["www-authenticate"] == "Bearer"


def test_a_key_works_through_a_proxy(keyed):
    forwarded = {"Host": "transom.example", "X-Forwarded-For": "192.0.2.1"}
    with keyed.client(headers=bearer(OWN_KEY) | forwarded) as http:
        ok(http.get("/v1/sessions"))


def test_a_read_only_key_gets_any_window_but_one_that_writes(keyed, url):
    with keyed.client(headers=bearer(OWN_KEY)) as http:
        session = Session(http, messages=[user()])
        reader = bearer(new_key(url, read_only=True))
        ok(session.request("POST", "/window", {"instructions": "Be kind."}, headers=reader))
        for body, query in [({"append": user()}, {}), ({"rewind_to": 0}, {}), ({}, {"create": 1})]:
            answer = session.request("POST", "/window", body, headers=reader, **query)
            problem(answer, 403, "forbidden")
        assert session.read()["version"] == 1


def test_the_operators_key_closes_the_database_for_good_and_goes_with_its_variable(keyed, url):
    sql(url, "DELETE FROM transom_keys WHERE id <> ''")
    with Server(url) as without, without.client() as http:
        assert "Access: a key is required" in without.log
        problem(http.get("/v1/sessions"), 401, "unauthorized")
        problem(http.get("/v1/sessions", headers=bearer(OWN_KEY)), 401, "unauthorized")


def test_an_error_about_conversations_has_openais_shape(keyed):
    with keyed.client() as http:
        error = ok(http.get("/v1/conversations/a/b/c/d/e"), 404)["error"]
    assert error.keys() == {"message", "type", "param", "code"}


def test_a_key_in_use_stops_working_when_it_expires_and_says_why(keyed, url):
    key = new_key(url, expires_at=datetime.now(UTC) + timedelta(seconds=3))
    with keyed.client(headers=bearer(key)) as http:
        ok(http.get("/v1/access"))
        wait_until(lambda: http.get("/v1/access").status_code == 401)
        assert (
            "This key expired at" in problem(http.get("/v1/access"), 401, "unauthorized")["detail"]
        )


def test_the_list_shows_when_a_key_expires(url):
    key = keys(url, "create", "--expires", "2999-01-31T09:00+01:00").stdout
    head, *rows = map(str.split, keys(url, "list").stdout.splitlines())
    [row] = [row for row in rows if key.startswith(row[0])]
    assert row[head.index("EXPIRES")] == "2999-01-31T08:00:00Z"


def test_an_expiry_is_a_duration_or_a_date_in_utc():
    assert parse_expiry("2999-01-31") == datetime(2999, 1, 31, tzinfo=UTC)
    for text, seconds in {
        "45s": 45,
        "90m": 5400,
        "12h": 43_200,
        "30d": 2_592_000,
        "1w": 604_800,
    }.items():
        before, moment, after = datetime.now(UTC), parse_expiry(text), datetime.now(UTC)
        assert before <= moment - timedelta(seconds=seconds) <= after


@pytest.mark.parametrize(
    "text", ["", "30", "0d", "-1d", "1y", "9" * 30 + "d", "2001-01-01", "2999-02-30"]
)
def test_an_expiry_that_is_past_or_unclear_is_refused(text):
    with pytest.raises(click.BadParameter, match=f"'{text}' is not"):
        parse_expiry(text)
