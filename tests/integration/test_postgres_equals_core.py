"""After any edits, the server's window is the one that the core makes from the whole history."""

import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import Session, ok
from tests.support.edits import apply, batches, edits
from tests.support.histories import FORMATS, policies, spelled
from tests.support.windows import MODELS, mostly_served, outcome, stored
from transom.window.eviction import evictions
from transom.window.history import History

# An id that had to be made unique ends in a hash of the message's number, which edits change.
ALIAS = re.compile(rb"_[0-9a-f]{12}")


def entries_of(records, format):
    return stored([{"message": r["message"], "pinned": r["pinned"]} for r in records], format)


def assert_same_window(session, records, format, policy, **request):
    output = request["output_format"]
    expected = outcome(entries_of(records, format), format, output=output, **policy)
    body = {**policy, **request, "model": MODELS[output], "include": "records"}
    answer = session.request("POST", "/window", body)
    if isinstance(expected, dict):
        assert answer.status_code == 422
        assert {key: answer.json().get(key) for key in expected} == expected
        return
    got = ok(answer)
    assert got["message_ids"] == [records[at]["id"] for at in expected.kept]
    assert [warning["code"] for warning in got["warnings"]] == expected.codes
    for field in ("messages", "system", "token_count", "exact"):
        assert unaliased(got.get(field)) == unaliased(expected.fields.get(field)), field
    for field in ("messages", "tokens"):
        assert got["dropped"][field] == expected.dropped[field]
    ranges = [(run["from"], run["through"], run["reason"]) for run in got["dropped"]["ranges"]]
    assert ranges == [(records[a]["id"], records[b]["id"], why) for a, b, why in expected.ranges]
    for run, whole in zip(got["dropped"]["ranges"], expected.dropped["ranges"], strict=True):
        assert run["messages"] in (None, whole["messages"])


def unaliased(value):
    return ALIAS.sub(b"", msgspec.json.encode(value))


@pytest.mark.parametrize("format", FORMATS)
@mostly_served
@settings(max_examples=20)
@given(data=st.data(), cap=st.sampled_from([None, None, 6, 100]))
def test_postgres_gives_the_cores_window_after_any_edits(http, format, data, cap):
    session = Session(http, format=format, model=MODELS[format], max_stored_messages=cap)
    apply(session, ("append", None, data.draw(batches(format))), 0)
    records = session.records()
    for edit in data.draw(st.lists(edits(format), min_size=2, max_size=6)):
        apply(session, edit, len(records))
        records = session.records()
        totals = session.read()
        assert totals["message_count"] == len(records)
        assert totals["token_count"] == sum(record["tokens"] for record in records)
        # The stride counts evicted messages too, which the records no longer show.
        policy = {"stride": 0} | data.draw(policies(3000)) | ({"stride": 0} if cap else {})
        policy["recall_tokens"] = 0  # The core alone has no index to recall from.
        output = data.draw(st.sampled_from([format, format, *FORMATS]))
        assert_same_window(session, records, format, policy, output_format=output)
        if records:
            end = data.draw(st.integers(-15, 15)) % len(records)
            request = {"output_format": output, "until": records[end]["id"]}
            assert_same_window(session, records[: end + 1], format, policy, **request)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=10)
@given(data=st.data(), cap=st.sampled_from([1, 6, 100]))
def test_postgres_evicts_what_the_core_evicts(http, format, data, cap):
    session = Session(http, format=format, model=MODELS[format], max_stored_messages=cap)
    left = []
    for batch in data.draw(st.lists(batches(format).filter(bool), min_size=1, max_size=4)):
        apply(session, ("append", None, batch), 0)
        whole = History.whole(stored(left + batch, format))
        gone = {
            entry.seq
            for entry in evictions(
                whole, cap, pin_first_user=False, start_on_user=format == "anthropic"
            )
        }
        left = [envelope for seq, envelope in enumerate(left + batch, 1) if seq not in gone]
        assert session.messages() == [e["message"] for e in left]


def test_eviction_does_not_move_the_strides_cut(http):
    policy = {"max_tokens": 300, "stride": 0.25}
    whole, capped = (Session(http, policy=policy, max_stored_messages=cap) for cap in (None, 60))
    for turn in range(40):
        request = {"append": spelled(f"U{turn} C{turn} R{turn} A{turn}")}
        windows = [ok(session.request("POST", "/window", request)) for session in (whole, capped)]
        assert windows[0]["messages"] == windows[1]["messages"]
    assert len(capped.records()) <= 60
