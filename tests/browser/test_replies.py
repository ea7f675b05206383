"""What each reply cost, and the recorded window that produced it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Session, assistant, ok, system, user

RECORDED = {"record": True}


def turn(session, number, **request):
    """The reply reports 100 input tokens for each turn so far, with all but 100 of them cached."""
    window = session.window(append=user(f"q{number}"), **request)
    usage = {
        "prompt_tokens": 100 * number,
        "completion_tokens": 7,
        "prompt_tokens_details": {"cached_tokens": 100 * number - 100},
    }
    session.post(messages=[assistant(f"a{number}")], usage=usage, window_id=window["window_id"])


def open_recording(ui, reply):
    ui.press("Escape")
    ui.message(reply).get_by_role("button", name="Recorded window").click()


def test_a_session_that_uses_no_feature_shows_none(ui, http):
    ui.open(Session(http, messages=[user(), assistant()]).id)
    expect(ui.panel.locator("section:visible h2")).to_have_text(["Policy", "Session"])
    expect(ui.panel.locator("section:visible")).to_have_count(2)
    expect(ui.history.locator(".footer:visible")).to_have_count(0)


def test_a_removed_reply_leaves_the_chart(ui, http):
    session = Session(http)
    for number in range(1, 4):
        turn(session, number)
    ui.open(session.id)
    expect(ui.panel).to_contain_text("Input 600")
    ui.act("a2", "Remove")
    ui.press("Enter")
    expect(ui.message("a2")).to_have_count(0)
    expect(ui.panel).to_contain_text("Input 400")


def test_replies_show_their_usage_and_the_chart_follows_the_history(ui, http):
    session = Session(http)
    for number in range(1, 31):
        turn(session, number)
    ui.open(session.id)
    reply = ui.message("a30").locator(".footer")
    expect(reply).to_have_text(re.compile(r"^3,000 in · 2,900 cached · 7 out · \$0\.00\d+$"))
    shown, cost = (
        reply.inner_text().partition("$")[2],
        session.records()[-1]["reported"]["cost_usd"],
    )
    assert float(shown) == pytest.approx(cost, rel=0.05)
    bars = ui.panel.get_by_role("img").locator("span")
    expect(bars).to_have_count(30)
    expect(ui.panel).to_contain_text("Input 46,500Cached 43,500")

    session.post(messages=[], rewind_to=3)
    turn(session, 9)
    ui.click("Refresh")
    expect(bars).to_have_count(3)
    expect(ui.panel).to_contain_text("Input 1,200Cached 900")
    bars.first.click()
    expect(ui.message("a1")).to_be_focused()


@pytest.mark.parametrize("include", [{}, {"include": "records"}])
def test_a_recorded_window_says_where_its_prefix_first_differed(ui, http, include):
    policy = {**RECORDED, "max_messages": 3, "cache_marks": "auto", "stride": 0}
    session = Session(http, model="claude-sonnet-4-5", messages=[system()], policy=policy)
    request = {"output_format": "anthropic", **include}
    turn(session, 1, **request, max_messages=9, stride=0.1)
    turn(session, 2, **request, max_messages=9, stride=0.1)
    turn(session, 3, **request)
    turn(session, 4, **request, tools=[{"name": "look", "input_schema": {"type": "object"}}])
    ok(session.request("PUT", "/system-prompt", {"content": "Changed since."}))
    ui.open(session.id)
    for reply, words in [
        ("a1", "No earlier window is recorded."),
        ("a2", "Begins with the whole of the window before."),
        ("a4", "the tools changed"),
        ("a3", "First differs at message 2, where the window before had this.q1"),
    ]:
        open_recording(ui, reply)
        expect(ui.dialog).to_contain_text(words)
    expect(ui.dialog).to_contain_text("300 in · 200 cached · 7 out")
    expect(ui.dialog.locator(".message .content")).to_have_text(["Be brief.", "q2", "a2", "q3"])
    assert len(ok(session.request("GET", "/windows"))["data"]) == 4


def test_an_old_replys_recording_is_found_and_names_what_it_has_lost(ui, http):
    session = Session(http, policy=RECORDED)
    turn(session, 1, record=False)
    turn(session, 2)
    for _ in range(50):
        session.window()
    ok(session.request("DELETE", "/messages/0"))
    ui.open(session.id)
    open_recording(ui, "a2")
    expect(ui.dialog.locator(".message .content")).to_have_text(["a1", "q2"])
    expect(ui.dialog).to_contain_text("1 message, edited or erased since")
    open_recording(ui, "a1")
    expect(ui.dialog).to_contain_text("It was not recorded")
