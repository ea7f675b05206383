"""A session that others write to while it is being read."""

from playwright.sync_api import expect

from tests.support.api import Session, chat, ok, user

MINUTE = 60_000


def top_of(row):
    return row.bounding_box()["y"]


def test_a_visible_tab_follows_with_one_request_and_a_hidden_one_makes_none(ui, http):
    session = Session(http, messages=chat(60), policy={"record": True})
    ui.page.clock.install()
    ui.open(session.id)
    ui.set_hidden(False)
    for text in ("first", "second"):
        session.append(user(text))
        expect(ui.message(text)).to_be_in_viewport()

    ui.requests.clear()
    with ui.page.expect_request_finished():
        ui.page.clock.fast_forward(MINUTE)
    ui.set_hidden(True)
    assert set(ui.requests) == {ui.url + session.path}

    ui.requests.clear()
    session.append(user("third"))
    ui.page.clock.run_for(MINUTE)
    expect(ui.message("third")).to_have_count(0)
    assert ui.requests == []
    ui.set_hidden(False)
    expect(ui.message("third")).to_be_in_viewport()
    assert ok(session.request("GET", "/windows"))["data"] == []


def test_a_list_that_is_made_shorter_stays_at_its_end(ui, http):
    session = Session(http, messages=chat(60))
    ui.open(session.id)
    height = ui.history.bounding_box()["height"]
    ui.field("New message").fill("a line\n" * 6)
    assert ui.history.bounding_box()["height"] < height
    expect(ui.message("m59")).to_be_in_viewport()
    session.append(user("later"))
    ui.set_hidden(False)
    expect(ui.message("later")).to_be_in_viewport()


def test_following_leaves_the_place_the_focus_and_the_trial_alone(ui, http):
    session = Session(http, messages=chat(200))

    def grow(count):
        total = session.read()["message_count"]
        session.append(*chat(count, start=total))
        ui.set_hidden(False)
        expect(ui.overview).to_contain_text(f"of {total + count} messages")

    ui.open(session.id, max_tokens=900)
    ui.message("m199").click()
    top = top_of(ui.message("m199"))
    grow(120)
    expect(ui.message("m199")).to_be_focused()
    assert top_of(ui.message("m199")) == top
    expect(ui.page.get_by_title("There are new messages")).to_be_visible()

    ui.history.evaluate("node => node.scrollTop = 0")
    expect(ui.message("m100")).to_be_attached()
    grow(1)
    expect(ui.message("m199")).to_be_focused()
    expect(ui.message("m199")).not_to_be_in_viewport()

    ui.field("Stride").press_sequentially("0.0")
    grow(1)
    ui.press("5")
    expect(ui.field("Stride")).to_have_value("0.05")
    expect(ui.field("Budget")).to_have_value("900")

    ui.field("Stride").fill("")
    ui.click("As sent")
    expect(ui.page.locator(".changed")).to_have_count(1)
    ui.sent.locator(".message").first.press("End")
    row = ui.sent.locator(".message", has_text="m321")
    expect(row).to_be_focused()
    top = top_of(row)
    grow(5)
    expect(row).to_be_focused()
    assert top_of(row) == top


def test_following_keeps_the_focus_on_a_button_that_is_drawn_again(ui, http):
    session = Session(http, messages=chat(2))
    ui.open(session.id, until=session.records()[0]["id"])
    back = ui.page.get_by_role("button", name="Back to now")
    back.focus()
    session.append(user())
    ui.set_hidden(False)
    expect(ui.page.get_by_text("as of message 1 of 3")).to_be_visible()
    expect(back).to_be_focused()


def test_following_says_when_the_server_is_silent_and_then_goes_on(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    ui.page.route("**/window", lambda route: route.abort(), times=1)
    session.append(user("later"))
    ui.set_hidden(False)
    expect(ui.alert).to_contain_text("not answering")
    ui.expect_fates("Kept")
    ui.set_hidden(False)
    ui.expect_fates("Kept Kept")
    expect(ui.alert).to_be_hidden()
