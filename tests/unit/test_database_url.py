from urllib.parse import parse_qsl, quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.errors import SetupError
from transom.store.url import DatabaseURL


def parameters(query):
    found = dict(parse_qsl(urlsplit(DatabaseURL.parse(f"postgres://u@db/app?{query}").dsn).query))
    assert found.pop("application_name") == "transom"
    return found


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("postgres://u:secret@db:5433/app", "db:5433/app"),
        ("postgresql+asyncpg://u:secret@db/app", "db/app"),
        (" 'postgresql://u:secret@db/app?sslmode=require'\n", "db/app"),
        ("postgresql://u:secret@[::1]:5432/app", "[::1]:5432/app"),
        ("postgresql://u:secret@one:1,two:2/app", "one:1,two:2/app"),
        ("postgresql://me@tenant:secret@db/app", "db/app"),
        ("postgresql://db:5432/app?user=me@tenant&password=secret", "db:5432/app"),
        ("postgresql://u:secret@/app?host=/run/postgresql", "/run/postgresql/app"),
        ("postgresql://u:secret@%2Frun%2Fpostgresql/app", "/run/postgresql/app"),
    ],
)
def test_a_url_is_shown_without_its_password(text, label):
    url = DatabaseURL.parse(text)
    assert (str(url), url.passwords) == (label, ("secret",))
    assert "secret" not in repr(url) + url.dsn


@pytest.mark.parametrize("password", ["100%", "a%zz", "%ff", "a@b", "a/b", "a#b?c", "[a]:b", "a+b"])
def test_a_password_may_be_pasted_unescaped(password):
    url = DatabaseURL.parse(f"postgres://u:{password}@db/app")
    assert (str(url), url.passwords) == ("db/app", (password,))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufffd"), min_size=1))
def test_any_escaped_password_is_read_back(password):
    url = DatabaseURL.parse(f"postgres://u:{quote(password, safe='')}@db/app")
    assert (str(url), url.passwords[0]) == ("db/app", password)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("sslmode=require&channel_binding=require", {"sslmode": "require"}),
        ("channel_binding=require", {"sslmode": "require"}),
        ("ssl=true", {"sslmode": "require"}),
        ("pgbouncer=true&supa=base-pooler.x&schema=public&keepalives_idle=5&connect_timeout=9", {}),
        ("options=-c%20search_path%3Dmine", {"options": "-c search_path=mine"}),
        ("options=endpoint=ep-1&", {"options": "endpoint=ep-1"}),
    ],
)
def test_providers_parameters_are_translated(query, expected):
    assert parameters(query) == expected


@pytest.mark.parametrize(
    ("place", "hosts"),
    [
        ("localhost/app?host=/cloudsql/p:r:i", [("/cloudsql/p:r:i", None)]),
        ("db:6543/app?host=other", [("other", 6543)]),
        ("db:5432/app?port=6543", [("db", 6543)]),
        ("db:6543/app?hostaddr=::1", [("::1", 6543)]),
        ("a,[::1]:2/app", [("a", None), ("::1", 2)]),
        ("/app?host=a,b&port=1,2", [("a", 1), ("b", 2)]),
        ("/app?host=a:1,b&port=2", [("a", 1), ("b", 2)]),
        ("/app", [("x", None), ("y", None)]),
    ],
)
def test_hosts_are_read_as_libpq_reads_them(place, hosts, monkeypatch):
    monkeypatch.setenv("PGHOST", "x,y")
    assert list(DatabaseURL.parse(f"postgres://u@{place}").hosts) == hosts


def test_the_system_trust_store_checks_the_host_name():
    assert DatabaseURL.parse("postgres://db/app?sslrootcert=system").tls.check_hostname


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mysql://u:secret@db/app", "must look like"),
        ("postgres://u:secret/app", "must look like"),
        ("host=db password=secret", "must look like"),
        ("postgres://u:secret@db/app?sslmode=yes", "sslmode"),
        ("postgres://u:secret@db/app?connect_timeout=soon", "connect_timeout"),
        ("postgres://u:secret@db/app?sslrootcert=/absent.pem", "/absent.pem"),
        ("postgres://u:secret@db/app?hostaddr=::1&sslmode=verify-full", "hostaddr"),
        ("postgres://u:secret@db/app?require_auth=scram-sha-256", "require_auth"),
        ("postgres://u:secret@db/app?dbname=other", "dbname"),
        ("postgres://u:secret@db:65536/app", "port"),
        ("postgres://u:secret@a,b/app?port=1,2,3", "one for each host"),
        (f"postgres://u:secret@db/app?schema={'s' * 64}", "schema"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause_and_no_password(text, cause):
    with pytest.raises(SetupError, match=cause) as refusal:
        DatabaseURL.parse(text)
    assert "secret" not in refusal.value.detail
