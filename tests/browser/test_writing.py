"""Changing a session, while others may be changing it too."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.network import LISTS, Delay, lose_next_answer
from tests.support.api import Session, assistant, chat, ok, user


def blocks(*texts, **fields):
    return {"role": "user", "content": [{"type": "text", "text": text} for text in texts], **fields}


def append(ui, text):
    ui.field("New message").fill(text)
    ui.click("Append")


def edit(ui, old, new):
    ui.act(old, "Edit")
    ui.field("Text").fill(new)
    ui.press("Control+Enter")


def answer(ui, button):
    ui.dialog.get_by_role("button", name=button, exact=True).click()


def click_again(ui, button):
    """The second half of a double click, on a button that has come under the pointer since."""
    button.hover()
    ui.page.mouse.down(click_count=2)
    ui.page.mouse.up(click_count=2)


def expect_texts(ui, *texts):
    expect(ui.history.locator(".content")).to_have_text(texts)


def summarise(session, through):
    ok(session.request("PUT", "/summary", {"text": "So far", "through": through}))


def has_summary(session):
    return session.request("GET", "/summary").is_success


def test_a_session_can_be_read_and_changed_by_keyboard_alone(ui, http):
    long = "word " * 300 + "finis"
    session = Session(http, messages=[user(long), *chat(3)], policy={"max_messages": 1})
    ui.open(session.id)
    ui.press("j", "k", "ArrowUp", "p")
    ui.expect_fates("Dropped Pinned Dropped Kept")
    expect(ui.history).not_to_contain_text("finis")
    ui.press("k", "Enter")
    expect(ui.history).to_contain_text("finis")

    ui.press("x", "Enter")
    ui.expect_fates("Pinned Dropped Kept")
    expect(ui.message("m0")).to_be_focused()
    ui.press("j", "e", "End", "!", "Control+Enter")
    expect(ui.message("m1!")).to_be_focused()
    ui.press("a", "o", "k", "Control+Enter")
    expect(ui.message("ok")).to_be_visible()
    assert [message["content"] for message in session.messages()] == ["m0", "m1!", "m2", "ok"]

    ui.press("Escape", "j", "Home")
    expect(ui.message("m0")).to_be_focused()
    ui.press("Tab", "Enter")
    ui.expect_fates("Pinned Later Later Later")


def test_a_fork_opens_with_the_messages_up_to_its_point(ui, http):
    session = Session(http, messages=chat(4))
    ui.open(session.id)
    ui.act("m1", "Fork")
    ui.dialog.get_by_role("textbox").fill(session.id)
    ui.press("Enter")
    expect(ui.alert).to_contain_text("exists")
    ui.dialog.get_by_role("textbox").fill(f"{session.id}-fork")
    ui.press("Enter")
    expect(ui.page.get_by_role("heading", level=1)).to_have_text(f"{session.id}-fork")
    expect(ui.history.locator(".content")).to_have_text(["m0", "m1"])


def test_an_edit_changes_nothing_but_what_was_typed(ui, http):
    stored = (
        rb'{"9":1.10,"1":[9007199254740993,1e2,{},[]],"role":"user","x":"\u00e9\\",'
        rb'"content":[{"type":"text","text":"one\r\ntwo"},{"type":"text","text":"\"}\r"}]}'
    )
    session = Session(http)
    ok(session.request("POST", "/messages", stored), 201)
    ui.open(session.id)
    ui.press("j", "e", "Control+End", "!", "Control+Enter")
    expect(ui.history).to_contain_text("two!")
    stored = stored.replace(b"two", b"two!")
    assert stored in session.request("GET", "/messages/0").content

    ui.press("e")
    ui.click("Edit as JSON")
    ui.field("JSON").fill(ui.field("JSON").input_value().replace("one", "uno"))
    ui.click("Save")
    expect(ui.history).to_contain_text("uno")
    stored = stored.replace(b"one", b"uno")
    assert stored in session.request("GET", "/messages/0").content
    assert "9007199254740993" in ui.copied("Copy window as JSON", "the window")


@pytest.mark.parametrize(
    ("format", "model"),
    [
        ("openai_chat", "gpt-4o"),
        ("openai_responses", "gpt-4o"),
        ("anthropic", "claude-sonnet-4-5"),
        ("gemini", "gemini-2.5-pro"),
        ("bedrock_converse", "amazon.nova-pro-v1:0"),
        ("ai_sdk", "gpt-4o"),
    ],
)
def test_messages_can_be_appended_and_edited_in_every_format(ui, http, format, model):
    session = Session(http, format=format, model=model)
    ui.open(session.id)
    for role in ("system", "user", "assistant"):
        ui.field("Role").select_option(role)
        append(ui, f"by {role}")
        expect(ui.message(f"by {role}")).to_be_visible()
    edit(ui, "by assistant", "edited")
    expect_texts(ui, "by system", "by user", "edited")
    transcript = session.request("GET", "/transcript").text
    replier = "model" if format == "gemini" else "assistant"
    assert transcript.split() == f"system: by system user: by user {replier}: edited".split()


def test_a_conflict_shows_the_difference_and_needs_its_own_button(ui, http):
    session = Session(http, messages=[blocks("a red door", "two")])
    ui.open(session.id)
    ui.act("two", "Edit")
    ui.field("Text 1").fill("a green door")
    ui.press("Escape", "e")
    theirs = blocks("new", "other", "a red door", "two", name="ada")
    ok(session.request("PUT", "/messages/0", blocks("a blue door", "deux")))
    for _ in range(2):
        with ui.page.expect_response(lambda response: "/messages/" in response.url):
            ui.press("Control+Enter")
        expect(ui.alert).to_contain_text("Someone else changed this")
    expect(ui.dialog.locator("del")).to_have_text(["red", "two", "blue"])
    expect(ui.dialog.locator("ins")).to_have_text(["blue", "deux", "green"])
    assert session.messages() == [blocks("a blue door", "deux")]

    ok(session.request("PUT", "/messages/0", theirs))
    answer(ui, "Save over their edit")
    expect(ui.alert).to_contain_text("ada")
    assert session.messages() == [theirs]
    answer(ui, "Save over their edit")
    expect(ui.dialog).to_have_count(0)
    assert session.messages() == [blocks("new", "other", "a green door", "two", name="ada")]


def test_a_merge_keeps_what_each_side_alone_changed(ui, server):
    text, image = {"text": "a"}, {"image": "i"}
    cases = [  # The base, mine, theirs, and the result.
        ({"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 3, "b": 3}, {"a": 2, "b": 3}),
        ({"a": 1, "b": 1}, {"b": 1, "c": None}, {"a": 1, "b": 2}, {"b": 2, "c": None}),
        ("a b c d", "a b c x y", "z b c d", "z b c x y"),
        ("a b c d e", "x b c d", "x b y d e", "x b y d"),
        ("a b c d", "a x c d", "a y z c e", "a x c d"),
        ("a", "a b", "a c", "a b"),
        ([1, 2, 3], [1, 2, 9], [2, 3], [2, 9]),
        ([1, 2], [1, 9], [1], [1, 9]),
        ([1, 2], [2, 3, 4], [0, 1, 2, 3], [0, 2, 3, 4]),
        ([text], [{"text": "b"}], [image], [{"text": "b"}]),
        ([text], [{"text": "b"}], [image, text], [image, {"text": "b"}]),
        ({"c": "a"}, {"c": "b"}, {"c": [text], "d": 1}, {"c": "b", "d": 1}),
    ]
    ui.page.goto(f"{server.url}/ui/")
    results = ui.page.evaluate(
        """async (cases) => {
            const { merged } = await import("./js/merge.js");
            const { Json } = await import("./js/json.js");
            return cases.map((texts) => merged(...texts.map((text) => new Json(text))));
        }""",
        [[json.dumps(side) for side in case[:3]] for case in cases],
    )
    assert [json.loads(result) for result in results] == [case[3] for case in cases]


def test_a_page_that_catches_up_under_a_dialog_overwrites_nothing(ui, http):
    def change_and_catch_up(text):
        ok(session.request("PUT", "/messages/0", user(text)))
        ui.page.locator('[data-key="r"]').dispatch_event("click")
        expect(ui.page.locator(".message", has_text=text)).to_be_attached()

    session = Session(http, messages=chat(1))
    ui.open(session.id)
    ui.act("m0", "Remove")
    change_and_catch_up("second")
    answer(ui, "Remove")
    expect(ui.alert).to_contain_text("nothing was written")
    ui.click("Dismiss")
    ui.act("second", "Edit")
    ui.field("Text").fill("mine")
    change_and_catch_up("third")
    answer(ui, "Save")
    expect(ui.dialog).to_contain_text("Someone else changed this")
    assert session.messages() == [user("third")]

    ok(session.request("DELETE", "/messages/0"))
    answer(ui, "Save over their edit")
    expect(ui.alert).to_contain_text("has been removed")
    expect(ui.field("Text")).to_have_value("mine")


def test_an_edit_is_not_held_up_by_writes_to_other_messages(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    with Delay(ui.page) as delay:
        edit(ui, "m0", "mine")
        delay.wait()
        session.append(assistant("theirs"))
    expect_texts(ui, "mine", "theirs")


def test_every_other_write_is_refused_once_the_session_has_moved_on(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    ui.field("New message").fill("mine")
    ui.field("Budget").fill("500")
    expect(ui.overview).to_contain_text("of 500 tokens")
    writes = [
        lambda: ui.click("Append"),
        lambda: ui.click("Save as policy"),
        lambda: ui.act("m0", "Pin"),
        lambda: ui.press("x", "Enter"),
        lambda: ui.press("f", "Enter"),
    ]
    for number, write in enumerate(writes):
        with Delay(ui.page) as delay:
            write()
            delay.wait()
            session.append(user(f"theirs {number}"))
        assert delay.held[0].request.response().status == 412
        expect(ui.message(f"theirs {number}")).to_be_visible()
        assert session.read()["version"] == number + 2
    expect(ui.dialog).to_contain_text("nothing was written")
    expect(ui.field("New message")).to_have_value("mine")


@pytest.mark.parametrize("reload", [False, True])
def test_an_append_whose_answer_was_lost_is_stored_once(ui, http, reload):
    session = Session(http)
    ui.open(session.id)
    lose_next_answer(ui.page)
    append(ui, "once")
    expect(ui.alert).to_contain_text("not answering")
    session.append(assistant("reply"))
    if reload:
        ui.page.reload()
    ui.click("Append")
    expect(ui.field("New message")).to_have_value("")
    expect_texts(ui, "once", "reply")
    append(ui, "next")
    expect_texts(ui, "once", "reply", "next")


def test_the_same_text_in_a_new_draft_is_a_new_message(ui, http):
    session = Session(http)
    ui.open(session.id)
    lose_next_answer(ui.page)
    append(ui, "yes")
    expect(ui.alert).to_contain_text("not answering")
    ui.field("New message").clear()
    ui.click("Refresh")
    expect_texts(ui, "yes")
    append(ui, "yes")
    expect(ui.field("New message")).to_have_value("")
    assert session.messages() == [user("yes"), user("yes")]


def test_a_pin_whose_answer_was_lost_does_not_swallow_a_later_one(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    lose_next_answer(ui.page)
    ui.act("m0", "Pin")
    expect(ui.alert).to_contain_text("not answering")
    ok(session.request("PATCH", "/messages/0", {"pinned": False}))
    session.append(assistant("later"))
    ui.click("Refresh")
    ui.expect_fates("Kept Kept")
    ui.act("m0", "Pin")
    ui.expect_fates("Pinned Kept")
    expect(ui.alert).to_have_count(0)


def test_an_edit_or_a_fork_whose_answer_was_lost_can_be_taken_up_again(ui, http):
    session = Session(http, messages=chat(1), metadata={"test": "lost-fork"})
    ui.open(session.id)
    lose_next_answer(ui.page)
    edit(ui, "m0", "first")
    expect(ui.alert).to_contain_text("not answering")
    ui.field("Text").fill("second")
    answer(ui, "Save")
    expect_texts(ui, "second")

    lose_next_answer(ui.page)
    ui.act("second", "Fork")
    answer(ui, "Fork")
    expect(ui.alert).to_contain_text("not answering")
    session.append(assistant("later"))
    answer(ui, "Fork")
    expect(ui.page.get_by_role("heading", level=1)).not_to_have_text(session.id)
    assert len(ok(http.get("/v1/sessions?metadata.test=lost-fork"))["data"]) == 2


@pytest.mark.parametrize(
    ("fields", "loss"),
    [({"tokens": 900}, "900 tokens"), ({"original": {"id": 7}}, "original"), ({}, "summary")],
)
def test_an_edit_asks_before_it_loses_anything_else(ui, http, fields, loss):
    session = Session(http, messages=[{"message": user("m0"), **fields}, assistant("m1")])
    if not fields:
        summarise(session, through=0)
    ui.open(session.id)
    edit(ui, "m1", "free")
    expect_texts(ui, "m0", "free")
    edit(ui, "m0", "dear")
    expect(ui.alert).to_contain_text(loss)
    ui.press("Control+Enter", "Enter")
    expect(ui.field("Text")).to_be_editable()
    click_again(ui, ui.dialog.get_by_role("button", name="Save anyway"))
    expect(ui.field("Text")).to_be_editable()
    assert session.messages()[0] == user("m0")
    answer(ui, "Save anyway")
    expect_texts(ui, "dear", "free")
    assert not has_summary(session)


def test_a_removal_asks_about_the_summary_and_branches_and_can_keep_the_summary(ui, http):
    session = Session(http, messages=chat(3))
    session.post(messages=[user("other")], rewind_to=1, keep_branch=True)
    summarise(session, through=1)
    ui.open(session.id)
    ui.act("m1", "Remove")
    answer(ui, "Remove")
    expect(ui.alert).to_contain_text("summary")
    expect(ui.alert).to_contain_text("1 branch")
    assert len(session.messages()) == 3
    ui.dialog.get_by_label("Keep the summary").check()
    answer(ui, "Remove anyway")
    expect_texts(ui, "m0", "other")
    assert has_summary(session)


def test_a_draft_comes_back_with_its_role_after_a_reload(ui, http):
    session = Session(http)
    ui.open(session.id)
    for role, text in [("assistant", "m1"), ("json", json.dumps(user("m2")))]:
        ui.field("New message").fill(text)
        ui.field("Role").select_option(role)
        ui.page.reload()
        ui.click("Append")
        expect(ui.field("New message")).to_have_value("")
    assert session.messages() == chat(2, start=1)


def test_an_edit_comes_back_after_a_reload_and_still_knows_what_it_began_from(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    ui.act("m0", "Edit")
    ui.field("Text").fill("mine")
    ui.page.reload()
    expect(ui.field("Text")).to_have_value("mine")
    ui.click("Edit as JSON")
    ui.field("JSON").fill('{"role": "user", "content": "half')
    ok(session.request("PUT", "/messages/0", user("theirs")))
    ui.page.reload()
    ui.field("JSON").press("Control+End")
    ui.page.keyboard.type('"}')
    answer(ui, "Save")
    expect(ui.dialog.locator("ins")).to_have_text(["theirs", "half"])
    answer(ui, "Cancel")
    ui.page.reload()
    expect_texts(ui, "theirs")
    expect(ui.dialog).to_have_count(0)


def test_a_draft_that_the_tab_cannot_store_is_guarded_and_can_be_sent(ui, http):
    session = Session(http)
    ui.open(session.id)
    ui.page.evaluate("sessionStorage.setItem('filler', 'x'.repeat(5 * 2 ** 20 - 100))")
    ui.field("New message").press("a")
    ui.field("New message").fill("word " * 50)
    with ui.page.expect_event("dialog") as asked:
        ui.page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    ui.click("Append")
    expect(ui.field("New message")).to_have_value("")
    assert session.messages() == [user("word " * 50)]


def test_a_double_click_or_a_held_key_acts_once(ui, http):
    session = Session(http, messages=chat(2))
    ui.open(session.id)
    ui.act("m0", "Pin")
    ui.expect_fates("Pinned Kept")
    click_again(ui, ui.message("m0").get_by_role("button", name="Unpin"))
    ui.message("m1").locator(".role").click()
    ui.page.keyboard.down("p")
    ui.expect_fates("Pinned Pinned")
    ui.page.keyboard.down("p")
    ui.page.keyboard.up("p")
    append(ui, "last")
    ui.expect_fates("Pinned Pinned Kept")
    assert session.read()["version"] == 4


@pytest.mark.parametrize(
    ("keys", "leave"),
    [
        ("e ! Control+Enter", "Escape"),
        ("e ! Control+Enter", "Back"),
        ("x Enter", "Escape"),
        ("f Enter", "Back"),
        ("p", "Back"),
        ("a ! Control+Enter", "Back"),
    ],
)
def test_a_refusal_is_told_after_its_dialog_or_its_page_has_gone(ui, http, leave, keys):
    session = Session(http, messages=chat(1))
    ui.page.goto(f"{ui.url}/ui/#/")
    ui.page.goto(f"{ui.url}/ui/#/sessions/{session.id}")
    ui.message("m0").locator(".role").click()
    with Delay(ui.page) as delay:
        ui.press(*keys.split())
        delay.wait()
        ok(session.request("PUT", "/messages/0", user("theirs")))
        if leave == "Back":
            ui.page.go_back()
            expect(ui.history).to_have_count(0)
        else:
            ui.press(leave)
        expect(ui.dialog).to_have_count(0)
    expect(ui.alert).to_contain_text("Someone else changed this")
    expect(ui.alert).to_contain_text(session.id)
    assert session.messages() == [user("theirs")]


def test_a_write_that_succeeds_after_leaving_says_so_and_does_not_move_the_page(ui, http):
    session = Session(http, messages=chat(1))
    ui.open(session.id)
    with Delay(ui.page) as delay:
        ui.press("j", "f", "Enter")
        delay.wait()
        ui.press("Escape")
    expect(ui.page.get_by_text("Made the fork")).to_be_visible()
    expect(ui.page.get_by_role("heading", level=1)).to_have_text(session.id)
    with Delay(ui.page) as delay:
        append(ui, "bye")
        delay.wait()
        ui.page.get_by_role("link", name="Transom").click()
        expect(ui.history).to_have_count(0)
    expect(ui.page.get_by_text(f"“{session.id}” was stored")).to_be_visible()
    ui.page.go_back()
    expect_texts(ui, "m0", "bye")
    expect(ui.field("New message")).to_have_value("")


def test_quick_writes_in_one_tab_do_not_conflict_with_each_other(ui, http):
    session = Session(http, messages=chat(4))
    ui.open(session.id)
    with Delay(ui.page, LISTS):
        edit(ui, "m0", "one")
        expect(ui.dialog).to_have_count(0)
        edit(ui, "m1", "two")
        expect(ui.dialog).to_have_count(0)
        ui.act("m0", "Edit")
        ui.press("End", "!", "Control+Enter")
        expect(ui.dialog).to_have_count(0)
        with Delay(ui.page):
            ui.act("m1", "Pin")
            ui.act("m2", "Pin")
            append(ui, "three")
            ui.field("New message").fill("threefour")
        expect(ui.field("New message")).to_have_value("four")
        ui.click("Append")
        ui.act("m3", "Remove")
        answer(ui, "Remove")
    expect_texts(ui, "one!", "two", "m2", "three", "four")
    ui.expect_fates("Kept Pinned Pinned Kept Kept")
    expect(ui.alert).to_have_count(0)
