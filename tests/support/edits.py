"""Random changes to a session's messages, for property tests against a server."""

from hypothesis import strategies as st

from tests.support.histories import calls, histories, results, say, spelled

LARGE = "a long line " * 12_000


def batches(format):
    long = spelled("U1 C1 R1 A1", format) * 40
    far_apart = [*calls(format, "far"), *[say("user", "Well?")] * 999, *results(format, "far")]
    large = [*calls(format, "big"), *results(format, "big", text=LARGE), say("user", LARGE)]
    special = [long, long, far_apart, far_apart[1:], large[:2], large]
    return st.one_of(
        histories(format, most=5),
        histories(format, most=2),
        st.sampled_from(special).map(lambda run: [{"message": message} for message in run]),
    )


def edits(format):
    place, batch = st.integers(-12, 12), batches(format)
    one = histories(format, most=1).filter(bool).map(lambda history: history[0])
    return st.one_of(
        st.tuples(st.just("append"), st.none(), batch),
        st.tuples(st.just("append_in_window"), st.none(), batch),
        st.tuples(st.sampled_from(["rewind", "branch", "sync", "sync_in_window"]), place, batch),
        st.tuples(st.just("activate"), st.none(), st.integers(0, 3)),
        st.tuples(st.just("replace"), place, one),
        st.tuples(st.just("remove"), place, st.none()),
        st.tuples(st.just("pin"), place, st.booleans()),
        st.tuples(st.sampled_from(["prompt", "prompt", "clear"]), st.none(), st.booleans()),
    )


def apply(session, edit, count):
    name, place, value = edit
    if place is not None and not count:
        return
    at = None if place is None else place % count
    if name == "activate":
        _activate(session, value)
        return
    if name.startswith("sync"):  # The caller's copy differs from the message at `at` on.
        value = [*session.messages()[:at], *value]
    request = {
        "append": ("POST", "/messages", {"messages": value}),
        "append_in_window": ("POST", "/window", {"append": value, "max_messages": 0}),
        "rewind": ("POST", "/messages", {"messages": value, "rewind_to": at}),
        "branch": (
            "POST",
            "/messages",
            {"messages": value, "rewind_from": at, "keep_branch": True},
        ),
        "sync": ("POST", "/messages", {"messages": value, "sync": "all"}),
        "sync_in_window": ("POST", "/window", {"append": value, "sync": "all", "max_messages": 0}),
        "replace": ("PUT", f"/messages/{at}", value),
        "remove": ("DELETE", f"/messages/{at}", None),
        "pin": ("PATCH", f"/messages/{at}", {"pinned": value}),
        "prompt": ("PUT", "/system-prompt", {"content": f"Be brief: {value}."}),
        "clear": ("DELETE", "/messages", None),
    }[name]
    query = {"keep_pinned": value} if name == "clear" else {}
    answer = session.request(*request, **query)
    assert answer.is_success, answer.text


def _activate(session, choice):
    if branches := session.branches():
        path = f"/branches/{branches[choice % len(branches)]['id']}/activate"
        answer = session.request("POST", path)
        assert answer.is_success or answer.json()["code"] == "branch_unreachable", answer.text
