"""Listing and erasing sessions by their metadata, however rare or common its values are."""

import json
import uuid

import pytest
from sqlalchemy import text

from tests.support.api import Session, ok, user
from tests.support.owners import Owner
from tests.support.postgres import citus_nodes, sql
from transom.sessions import metadata
from transom.store import expiry, labels, sessions
from transom.store.database import Database

CROWD = 5 * labels.FEW


def params_of(filters):
    return {f"metadata.{name}": value for name, value in filters.items()}


def listed(http, limit=1000, **filters):
    params, found = {"limit": limit, **params_of(filters)}, []
    while True:
        page = ok(http.get("/v1/sessions", params=params))
        found += [session["id"] for session in page["data"]]
        if not page["has_more"]:
            return found
        assert len(page["data"]) == limit
        params["after"] = page["next"]


@pytest.fixture(scope="module")
def crowd(http, database_url):
    """A name that all these sessions have as a key, and the live ones' metadata, newest first."""
    app, made = uuid.uuid4().hex, {}
    for n in range(CROWD):
        tags = {app: "all", f"{app}-age": n * 2 // CROWD, f"{app}-third": n % 3, f"{app}-n": n // 4}
        made[Session(http, metadata=tags).id] = tags
    ids = list(made)
    ok(http.post(f"/v1/sessions/{ids[3]}/messages", json=user()), 201)
    made[ids[3]] = made.pop(ids[3])
    sql(database_url, "UPDATE transom_sessions SET expires_at = now() WHERE id = $1", ids[-2])
    del made[ids[-2]]
    return app, dict(reversed(made.items()))


@pytest.mark.parametrize("limit", [7, 50, 1000])
@pytest.mark.parametrize(
    "wanted",
    [
        {"": "all"},
        {"-age": 0},
        {"-age": 0, "-third": 1},
        {"": "all", "-n": 0},
        {"-n": 0, "-age": 1},
        {"": "none"},
    ],
    ids=str,
)
def test_pages_hold_every_match_once_and_in_order(http, crowd, wanted, limit):
    app, made = crowd
    filters = {app + name: value for name, value in wanted.items()}
    expected = [id for id, tags in made.items() if filters.items() <= tags.items()]
    assert listed(http, limit, **filters) == expected


ROWS_READ = text("""
    SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
    WHERE relname = 'transom_sessions'
    UNION ALL SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index
    WHERE indrelid = 'transom_labels'::regclass
""")


@pytest.mark.parametrize("analysed", [False, True])
async def test_a_common_value_is_not_read_through(http, crowd, database_url, analysed):
    if citus_nodes(database_url):
        pytest.skip("On Citus it is the workers that read the rows.")
    if analysed:
        sql(database_url, "ANALYZE transom_sessions, transom_labels")
    app, database = crowd[0], Database(database_url)
    common, rare = metadata.filters("default", [(app, "all"), (f"{app}-n", "1")])

    (owned := Owner(http)).session()

    def page(owner, *filters):
        selection = sessions.Selection("default", owner, filters)
        return lambda connection: sessions.recent(connection, selection, "updated", None, 5)

    async def rows_read(work):
        async with database.transaction() as connection:
            before = sum(await connection.scalars(ROWS_READ))
            assert await work(connection)
            after = sum(await connection.scalars(ROWS_READ))
            await connection.rollback()
        return after - before

    try:
        for work in (
            page(None, common),
            page(None, rare),
            page(None, common, rare),
            page(owned.name),
            lambda connection: expiry.expire_owned(connection, "default", owned.name),
            lambda connection: expiry.expire_matching(connection, [common, rare]),
        ):
            assert 0 < await rows_read(work) < 2 * labels.FEW < CROWD
    finally:
        await database.close()


@pytest.mark.parametrize("value", [["a b", "é"], {"k": [1, {"x": None}], "j": 1.5}], ids=str)
def test_a_list_or_object_matches_however_its_json_is_spaced(http, name, value):
    spellings = [
        json.dumps(value),
        json.dumps(value, indent=2, ensure_ascii=False),
        json.dumps(value, separators=(",", ":"), ensure_ascii=False),
    ]
    bodies = [f'{{"metadata": {{"{name}": {spelling}}}}}' for spelling in spellings]
    ids = [ok(http.post("/v1/sessions", content=body), 201)["id"] for body in bodies]
    other = Session(http, metadata={name: ["ab", "é"]})
    for spelling in spellings:
        assert listed(http, **{name: spelling}) == ids[::-1]
    assert ok(http.delete("/v1/sessions", params=params_of({name: spellings[0]}))) == {"deleted": 3}
    assert other.read()


@pytest.mark.parametrize("value", ["[1, 2]", "[not JSON", "[" * 3000], ids=lambda v: v[:9])
def test_a_string_that_looks_like_json_matches_as_it_is(http, name, value):
    session = Session(http, metadata={name: value})
    assert listed(http, **{name: value}) == [session.id]
    assert listed(http, **{name: value.replace("[", "[ ", 1)}) == []
