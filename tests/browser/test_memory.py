"""Messages from outside the window's own run: recalled ones, and branches."""

import re

from playwright.sync_api import expect

from tests.browser.network import lose_next_answer
from tests.support.api import Session, assistant, chat, ok, user


def test_recalled_messages_lead_to_their_sources(ui, http, name):
    other = Session(http, owner=name, messages=[user("The spare locker <b>key</b> is blue.")])
    messages = [user("My locker is 4471."), *chat(120, start=1), user("Which locker?")]
    session = Session(http, owner=name, messages=messages)
    ui.open(session.id, max_tokens=400, recall_tokens=200, recall_scope="owner")
    ui.panel.get_by_text("recalled messages").click()
    entries = ui.panel.get_by_role("listitem")
    entries.filter(has_text="4471").get_by_role("link", name=session.id).click()
    expect(ui.message("My locker is 4471.")).to_be_focused()
    expect(ui.message("My locker is 4471.")).to_contain_text("but recalled")
    expect(ui.field("Budget")).to_have_value("400")
    entries.filter(has_text="<b>key</b>").get_by_role("link", name=other.id).click()
    expect(ui.message("The spare locker <b>key</b> is blue.")).to_be_focused()


def test_a_branch_can_be_read_and_switched_to(ui, http):
    session = Session(
        http, messages=[assistant(), user("Where?"), assistant("Paris"), user("Why?")]
    )
    session.post(messages=[assistant("Rome")], rewind_to=1, keep_branch=True)
    ok(session.request("PUT", "/summary", {"text": "Rome.", "through": 2, "covers_evicted": True}))
    before = session.read()["version"]
    ui.page.set_viewport_size({"width": 360, "height": 640})
    ui.open(session.id)
    ui.message("Hello").click()
    ui.message("Where?").get_by_role("button", name="Branch of 2 messages").click()
    expect(ui.dialog.locator(".content")).to_have_text(["Paris", "Why?"])
    expect(ui.dialog).to_contain_text(re.compile("deletes the summary.*left of the evicted"))
    assert session.read()["version"] == before
    ui.click("Switch to this branch")
    expect(ui.history.locator(".content")).to_have_text(["Hello", "Where?", "Paris", "Why?"])

    ui.click("Policy")
    ui.panel.get_by_text("1 branch").click()
    ui.panel.get_by_role("button", name="Branch of 1 message").click()
    expect(ui.dialog.locator(".content")).to_have_text(["Rome"])
    expect(ui.dialog).to_contain_text(re.compile(r"took their place\.Switch"))
    ok(session.request("PUT", "/summary", {"text": "Paris.", "through": 2}))
    ui.click("Switch to this branch")
    expect(ui.alert).to_contain_text("Someone else changed this session")
    expect(ui.dialog).to_have_count(0)
    assert session.messages()[-1] == user("Why?")


def open_branch(ui, http):
    session = Session(http, messages=[user("Where?"), assistant("Paris")])
    session.post(messages=[assistant("Rome")], rewind_to=0, keep_branch=True)
    ui.open(session.id)
    ui.history.get_by_role("button", name="Branch of 1 message").click()
    expect(ui.dialog).to_contain_text("Switching puts")
    return session


def test_a_switch_deletes_no_summary_that_its_dialog_did_not_warn_of(ui, http):
    session = open_branch(ui, http)
    session.append(user("later"))
    ok(session.request("PUT", "/summary", {"text": "Rome.", "through": 1}))
    ui.page.locator('[data-key="r"]').dispatch_event("click")
    expect(ui.page.locator(".message", has_text="later")).to_be_attached()
    ui.click("Switch to this branch")
    expect(ui.dialog).to_have_count(0)
    assert session.request("GET", "/summary").is_success
    expect(ui.alert).to_contain_text("nothing was written")


def test_a_switch_whose_answer_was_lost_can_be_tried_again(ui, http):
    session = open_branch(ui, http)
    lose_next_answer(ui.page)
    ui.click("Switch to this branch")
    expect(ui.alert).to_contain_text("not answering")
    expect(ui.page.locator(".views .content")).to_have_text(["Where?", "Paris"])
    with ui.page.expect_response("**/activate") as second:
        ui.click("Switch to this branch")
    assert second.value.ok
    expect(ui.dialog).to_have_count(0)
    assert session.messages() == [user("Where?"), assistant("Paris")]
