import json
import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.api import ok, problem
from tests.support.postgres import sql
from transom.store.graphs import key_of
from transom.tokens import count_tokens


def edge(subject, object, predicate="to"):
    return {"subject": subject, "predicate": predicate, "object": object}


def counts(response):
    graph = ok(response)
    return graph["entities"], graph["relationships"], graph["documents"]


SHOP = {
    "entities": {"ada": {"tier": "gold"}, "order/1": {"total": 5}, "nothing": None},
    "relationships": [edge("ada", "order/1"), edge("gone", "order/1"), edge("ada", "order/1")],
    "documents": {"ada": "Refunds take five days.", "empty": ""},
}


@pytest.fixture
def path():
    return f"/v1/graphs/{uuid.uuid4()}"


@pytest.fixture
def shop(http, path):
    assert counts(http.post(path, json=SHOP)) == (3, 2, 2)
    return path


def test_an_upsert_replaces_and_counts_only_what_is_new(http, shop):
    assert counts(http.post(shop, json=SHOP)) == (3, 2, 2)
    assert counts(http.post(shop, json={"entities": {"ada": 1, "bob": 2}})) == (4, 2, 2)
    assert counts(http.get(shop)) == (4, 2, 2)
    assert ok(http.get(f"{shop}/entities/ada")) == {"id": "ada", "value": 1}


def test_a_query_and_an_expansion_go_both_ways(http, shop):
    ask = {"entity_ids": ["nothing", "ada", "nobody"], "depth": 2}
    assert ok(http.post(f"{shop}/query", json=ask)) == {
        "entities": {"nothing": None, "ada": {"tier": "gold"}},
        "relationships": SHOP["relationships"][:2],
        "not_found": ["nobody"],
        "errors": {},
        "truncated": False,
    }
    alone = ok(http.post(f"{shop}/query", json=ask | {"include_relationships": False}))
    assert alone["relationships"] == []
    expansion = ok(http.post(f"{shop}/expand", json=ask))
    assert expansion == {"entity_ids": [*ask["entity_ids"], "order/1", "gone"], "truncated": False}


def test_a_context_says_what_it_holds(http, shop):
    ask = {
        "entity_ids": ["ada", "order/1", "nobody"],
        "document_ids": ["ada", "empty", "lost"],
        "entity_order": ["order/1"],
        "pretty_print": False,
        "include_metadata": True,
    }
    context = ok(http.post(f"{shop}/context", json=ask))
    assert context["content"].split("\n\n### ") == [
        '### Entity: order/1\n{"total":5}',
        'Entity: ada\n{"tier":"gold"}',
        "Relationships\n- ada -[to]-> order/1\n- gone -[to]-> order/1",
        "Document: ada\nRefunds take five days.",
        "Document: empty\n",
        "Not found\n- nobody\n- lost",
    ]
    assert context["token_count"] == count_tokens(context["content"])
    assert (context["entities"], len(context["sources"])) == (["order/1", "ada"], 6)
    none = ok(http.post(f"{shop}/context", json=ask | {"max_tokens": 0}))
    assert (none["content"], none["sources"], none["omitted"]) == ("", [], context["sources"])


def test_a_huge_entity_is_omitted_and_a_huge_document_cut(http, path):
    huge = "退款 " * 300_000
    ok(http.post(path, json={"entities": {"a": huge, "b": 1}, "documents": {"d": huge}}))
    ask = {"entity_ids": ["a", "b"], "document_ids": ["d"], "max_tokens": 100}
    context = ok(http.post(f"{path}/context", json=ask))
    assert (context["entities"], context["truncated"]) == (["b"], True)
    assert context["omitted"] == [{"type": "graph_entity", "id": "a"}]
    assert context["content"].endswith("退款 退款...")


def test_json_keeps_its_key_order_and_numbers(http, path):
    value = '{"z":1.10,"a":[1e999,-0,%s],"s":"\\u0000"}' % ("9" * 5000)
    ok(http.post(path, content=f'{{"entities": {{"x": {value}}}}}'))
    ask = {"entity_ids": ["x"], "pretty_print": False}
    assert value in http.get(f"{path}/entities/x").text
    assert value in http.post(f"{path}/query", json={"entity_ids": ["x"]}).text
    assert ok(http.post(f"{path}/context", json=ask))["content"] == f"### Entity: x\n{value}"


LONGEST = "".join(chr(0x20000 + n) for n in random.Random(0).sample(range(40_000), 1024))


@pytest.mark.parametrize(
    "id",
    ["a/b", "/a//b/", "a\x00b", "100%25 ?#", "a\nb", "..", LONGEST],
    ids=lambda id: ascii(id[:9]),
)
def test_any_id_can_be_stored_read_and_deleted(http, path, id):
    link = edge(id, id, id)
    ok(http.post(path, json={"entities": {id: id}, "relationships": [link], "documents": {id: id}}))
    batch = ok(http.post(f"{path}/query", json={"entity_ids": [id]}))
    assert (batch["entities"], batch["relationships"]) == ({id: id}, [link])
    escaped = quote(id, safe="").replace(".", "%2E")
    for place, params, stored, kind in (
        (f"entities/{escaped}", None, {"id": id, "value": id}, "entity"),
        (f"documents/{escaped}", None, {"id": id, "text": id}, "document"),
        ("relationships", link, link, "relationship"),
    ):
        assert ok(http.get(f"{path}/{place}", params=params)) == stored
        ok(http.delete(f"{path}/{place}", params=params), 204)
        for method in ("GET", "DELETE"):
            problem(
                http.request(method, f"{path}/{place}", params=params), 404, f"{kind}_not_found"
            )
    assert counts(http.get(path)) == (0, 0, 0)


def test_a_slash_in_an_id_needs_no_escape(http, shop):
    assert ok(http.get(f"{shop}/entities/order/1"))["value"] == {"total": 5}


@pytest.mark.parametrize(
    "bad",
    [
        {"relationships": [edge("a", "b"), {"subject": "a"}]},
        {"relationships": [edge("a", "b", "x" * 1025)]},
        {"relationships": [edge("a", "b") | {"weight": 1}]},
        {"documents": {"": "text"}},
        {"documents": {"d": 1}},
        {"entitys": {}},
    ],
)
def test_a_bad_upsert_stores_nothing(http, path, bad):
    problem(http.post(path, json={"entities": {"a": 1}, **bad}), 422, "invalid_request")
    problem(http.get(path), 404, "graph_not_found")


@pytest.mark.parametrize("route", ["query", "expand", "context"])
def test_an_unknown_graph_and_too_great_a_depth_are_named(http, shop, route):
    ask = {"entity_ids": ["ada"]}
    missing = problem(http.post(f"/v1/graphs/no%00ne/{route}", json=ask), 404, "graph_not_found")
    assert "no\\x00ne" in missing["detail"]
    deep = http.post(f"{shop}/{route}", json=ask | {"depth": 11})
    assert "depth" in problem(deep, 422, "invalid_request")["detail"]


def test_erasing_leaves_no_row_and_a_late_retry_spares_the_successor(http, shop, database_url):
    once = {"Idempotency-Key": "erase"}
    ok(http.delete(shop, headers=once), 204)
    problem(http.delete(shop), 404, "graph_not_found")
    key = key_of("default", shop.rpartition("/")[2])
    for table in ("transom_graph_items", "transom_graph_edges"):
        assert sql(database_url, f"SELECT 1 FROM {table} WHERE graph_key = $1", key) == []
    ok(http.post(shop, json={"entities": {"new": 1}}))
    ok(http.delete(shop, headers=once), 204)
    assert counts(http.get(shop)) == (1, 0, 0)


def test_a_repeated_upsert_changes_nothing(http, path):
    once, first = {"Idempotency-Key": "k"}, {"entities": {"a": 1}}
    ok(http.post(path, json=first, headers=once))
    ok(http.post(path, json={"entities": {"a": 2, "b": 2}}))
    assert counts(http.post(path, json=first, headers=once)) == (1, 0, 0)
    assert ok(http.get(f"{path}/entities/a"))["value"] == 2
    problem(http.post(path, json=SHOP, headers=once), 422, "idempotency_key_reused")
    problem(http.post(path, json=SHOP, headers={"If-Match": '"1"'}), 412, "version_conflict")


def test_half_a_surrogate_pair_is_mended_with_a_warning(http, path):
    answer = ok(http.post(path, content=json.dumps({"documents": {"d": "\ud83d"}})))
    assert [warning["code"] for warning in answer["warnings"]] == ["invalid_unicode"]
    assert ok(http.get(f"{path}/documents/d"))["text"] == "\ufffd"


def test_overlapping_upserts_all_succeed_and_are_counted_once(http, path):
    def upsert(seed):
        ids = random.Random(seed).sample([str(n) for n in range(300)], 300)
        links = [edge(id, "0") for id in ids]
        return http.post(path, json={"entities": dict.fromkeys(ids, seed), "relationships": links})

    with ThreadPoolExecutor(8) as pool:
        assert {counts(answer) for answer in pool.map(upsert, range(16))} == {(300, 300, 0)}


def test_a_hub_ends_at_the_limit_and_says_so(http, path):
    ok(http.post(path, json={"relationships": [edge(str(n), "hub") for n in range(9999)]}))
    ask = {"entity_ids": ["hub"], "depth": 3}
    assert not ok(http.post(f"{path}/expand", json=ask))["truncated"]
    ok(http.post(path, json={"relationships": [edge("hub", "one more")]}))
    expansion = ok(http.post(f"{path}/expand", json=ask))
    assert (len(expansion["entity_ids"]), expansion["truncated"]) == (10_000, True)
    assert ok(http.post(f"{path}/expand", json=ask)) == expansion
