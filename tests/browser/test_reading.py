"""Finding a session, and seeing what its window holds."""

import json
import re
import subprocess
import uuid

from playwright.sync_api import expect

from tests.support import ai_sdk, converse, gemini
from tests.support.api import Session, assistant, call, chat, ok, result, system, user

PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def test_the_root_leads_to_sessions_that_can_be_filtered_and_searched(ui, http):
    team, word = uuid.uuid4().hex, f"zq{uuid.uuid4().hex}"
    messages = [*chat(120), user(f"about {word}"), *chat(120, start=121)]
    ours = Session(http, metadata={"team": team}, messages=messages)
    other = Session(http)
    ui.page.goto(ui.url)
    expect(ui.page.get_by_role("link", name=other.id)).to_be_visible()
    ui.field("Metadata filter").fill(f"team={team}")
    ui.press("Enter")
    expect(ui.page.get_by_role("rowheader")).to_have_text([ours.id])
    ui.field("Search").fill(word)
    ui.page.get_by_role("link", name=word).click()
    expect(ui.message(f"about {word}")).to_be_focused()
    expect(ui.message(f"about {word}")).to_be_in_viewport()


def test_each_message_shows_its_fate(ui, http):
    steps = [call("a"), result("a", "old " * 50), call("b"), result("b", "long " * 900), call("c")]
    messages = [system(), *chat(2), user("task"), call("z"), result("z"), *steps, user("and?")]
    policy = {"max_messages": 8, "keep_tool_results": 2, "max_result_tokens": 50}
    ui.open(Session(http, messages=messages, policy=policy).id)
    ui.expect_fates(
        "Pinned Dropped Dropped Opener Dropped Dropped Kept Cleared Kept Shortened Repaired Kept"
    )
    expect(ui.overview).to_contain_text("8 of 12 messages")
    ui.expect_boundaries(*["2 messages dropped: over the limit on messages"] * 2)
    ui.click("As sent")
    expect(ui.sent).to_contain_text("[result cleared]")
    expect(ui.sent).to_contain_text("Stand-in")


def test_each_dropped_run_gives_the_reason_that_the_api_gives(ui, http):
    greeted = Session(http, messages=[assistant("Welcome"), *chat(2)], policy={"start_on": "user"})
    ui.open(greeted.id)
    ui.expect_boundaries("1 message dropped: before the first user message")
    expect(ui.page.get_by_role("button", name="Go to the cut")).to_be_hidden()

    session = Session(http, messages=[*chat(40), result("x"), *chat(2, start=40)])
    ui.open(session.id, max_tokens=100, stride=0.5)
    ranges = session.window(max_tokens=100, stride=0.5, include="records")["dropped"]["ranges"]
    assert [run["reason"] for run in ranges] == ["budget", "stride", "orphan"]
    ui.expect_boundaries(
        f"{ranges[0]['messages']} messages dropped: over the token limit",
        f"{ranges[1]['messages']} messages dropped: would fit, but the stride holds the cut here",
        "1 message dropped: a result with no call, or reasoning that nothing follows",
    )
    ui.click("Go to the cut")
    expect(ui.history.locator(f'[data-id="{ranges[1]["through"]}"]')).to_be_focused()


def test_geminis_parts_and_system_text_are_shown_as_what_they_are(ui, http):
    calls = gemini.model(gemini.call(name="first"), gemini.call(name="second"))
    answers = [gemini.user(gemini.response(name=name)) for name in ("first", "second")]
    messages = [system(), gemini.user("See", gemini.IMAGE), calls, *answers]
    ui.open(Session(http, format=gemini.FORMAT, model=gemini.MODEL, messages=messages).id)
    expect(ui.message("See").locator("img")).to_be_visible()
    expect(ui.history.locator(".joined .tool")).to_have_text(["first", "second"])
    ui.click("As sent")
    expect(ui.sent.locator(".content").first).to_have_text("Be brief.")


def test_converses_blocks_are_shown_as_what_they_are(ui, http):
    messages = [converse.user("See", converse.IMAGE), *converse.step("a", text="A door")]
    ui.open(Session(http, format=converse.FORMAT, model=converse.NOVA, messages=messages).id)
    expect(ui.message("See").locator("img")).to_be_visible()
    expect(ui.message("A door")).to_be_visible()
    expect(ui.history).to_contain_text("look")
    expect(ui.history).not_to_contain_text("toolUseId")


def test_the_ai_sdks_parts_are_shown_as_what_they_are(ui, http):
    messages = [ai_sdk.user("See", ai_sdk.IMAGE), *ai_sdk.step("a", text="A door")]
    ui.open(Session(http, format=ai_sdk.FORMAT, messages=messages).id)
    expect(ui.message("See").locator("img")).to_be_visible()
    expect(ui.message("A door")).to_be_visible()
    expect(ui.history).to_contain_text("look")
    expect(ui.history).not_to_contain_text("toolCallId")


def test_the_bar_accounts_for_every_token(ui, http):
    session = Session(http, messages=[system(), *chat(80)], policy={"max_tokens": 300})
    ok(session.request("PUT", "/summary", {"text": "They counted.", "through": 10}))
    ok(session.request("PUT", "/context/rules", {"content": "Count upwards."}))
    window = session.window(include="records")
    ui.open(session.id)
    spent = dict(re.findall(r"([A-Z][a-z]+) (\d+)", ui.overview.inner_text()))
    uses = ("System", "Summary", "Context")
    assert [int(spent[use]) for use in uses] == [window["usage"][use.lower()] for use in uses]
    assert all(int(spent[use]) for use in uses)
    assert sum(int(spent[use]) for use in (*uses, "History")) == window["token_count"]
    assert int(spent["Free"]) == 300 - window["token_count"]


def test_controls_redraw_without_saving_and_what_is_copied_is_that_window(ui, http):
    session = Session(http, id=f"it's $HOME {uuid.uuid4()}", messages=[system(), *chat(7)])
    ui.open(session.id)
    ui.field("Budget").fill("36")
    ui.field("Strategy").select_option("middle_out")
    ui.expect_fates("Pinned Kept Kept Dropped Dropped Dropped Kept Kept")
    ui.field("Stride").fill("0.1")
    ui.field("Budget").fill("900")
    ui.field("Output format").select_option("anthropic")
    ui.field("Model").fill("claude-sonnet-4-5")
    ui.expect_fates("Pinned Kept Kept Kept Kept Kept Kept Kept")
    assert session.read()["version"] == 1

    policy = {"max_tokens": 900, "strategy": "middle_out", "stride": 0.1}
    expect(ui.page.locator(".changed")).to_have_count(5)
    window = session.window(**policy, model="claude-sonnet-4-5", output_format="anthropic")
    assert json.loads(ui.copied("Copy window as JSON", "the window")) == window
    command = ui.copied("Copy as curl", "the request")
    answer = subprocess.check_output(f"{command} -s --noproxy '*'", shell=True, timeout=60)
    assert json.loads(answer) == window

    ui.click("Save policy and model")
    expect(ui.page.get_by_text("Saved the policy and the model.")).to_be_visible()
    assert (session.read()["policy"], session.read()["model"]) == (policy, "claude-sonnet-4-5")


def test_the_window_as_of_a_message_outlasts_a_reload(ui, http):
    ui.open(Session(http, messages=chat(5), policy={"max_messages": 2}).id)
    ui.act("m2", "Window as of here")
    ui.expect_fates("Dropped Kept Kept Later Later")
    ui.page.reload()
    expect(ui.page.get_by_text("The window as of message 3 of 5")).to_be_visible()
    ui.click("Back to now")
    ui.expect_fates("Dropped Dropped Dropped Kept Kept")


def test_the_window_as_of_a_reply_is_the_input_to_that_reply(ui, http):
    summary = [{"type": "summary_text", "text": "Hm"}]
    thought = {"type": "reasoning", "id": "rs_1", "summary": summary}
    calls = [{"type": "function_call", "call_id": c, "name": c, "arguments": "{}"} for c in "ab"]
    results = [{"type": "function_call_output", "call_id": c, "output": f"{c}!"} for c in "ab"]
    messages = [assistant("Welcome"), user(), thought, *calls, *results, assistant("Done")]
    ui.open(Session(http, format="openai_responses", model="gpt-5", messages=messages).id)
    for text, kept in [("Done", 7), ("Hm", 2), ("a!", 7)]:
        ui.act(text, "Window as of here")
        ui.expect_fates("Kept " * kept + "Later " * (8 - kept))
    ui.history.locator(".message").nth(4).press("t")
    ui.expect_fates("Kept " * 2 + "Later " * 6)
    ui.act("Welcome", "Window as of here")
    expect(ui.page.get_by_text("No message came before this reply.")).to_be_visible()


def test_a_search_keeps_the_trial_and_the_moment_and_shows_the_word(ui, http):
    long = "A decafe line\n" * 200 + "the Café" + "\nAnother line" * 200
    session = Session(http, messages=[user(long), *chat(5, start=1)])
    ui.open(session.id, max_tokens=50, until=session.records()[2]["id"])
    for way_back in ("Back to the session", "the Café"):
        ui.field("Search this session").fill("cafe")
        ui.press("Enter")
        ui.page.get_by_role("link", name=way_back).click()
        ui.expect_fates("Dropped Kept Kept Later Later Later")
        expect(ui.field("Budget")).to_have_value("50")
    expect(ui.history.locator("mark")).to_have_text(["Café"])
    expect(ui.history.locator("mark")).to_be_in_viewport()


def test_a_rows_buttons_cover_nothing_and_move_nothing(ui, http):
    messages = [*chat(2), user("wide " * 90), call(), result(text="wide " * 30), assistant()]
    ui.open(Session(http, messages=messages, policy={"max_messages": 4}).id)
    cells = ui.history.locator(".role, .body, .fates, .tokens, .boundary:visible").all()
    boxes = [cell.bounding_box() for cell in cells]
    for row in ui.history.locator(".message").all():
        row.hover()
        bar = row.locator(".actions").bounding_box()
        above = [box for box in boxes if box["y"] + box["height"] <= bar["y"]]
        below = [box for box in boxes if box["y"] >= bar["y"] + bar["height"]]
        assert len(above) + len(below) == len(boxes)
    assert [cell.bounding_box() for cell in cells] == boxes


def test_sessions_and_hits_can_be_narrowed_to_an_owner(ui, http, name):
    ours, theirs = (Session(http, owner=name + end, messages=[user(name)]) for end in ("", "2"))
    ui.page.goto(ui.url)
    ui.page.get_by_role("link", name=name, exact=True).click()
    expect(ui.page.get_by_role("rowheader")).to_have_text([ours.id])
    ui.field("Owner filter").fill(f"{name}2")
    ui.press("Enter")
    expect(ui.page.get_by_role("rowheader")).to_have_text([theirs.id])
    ui.field("Search").fill(name)
    expect(ui.page.locator(".hits strong")).to_have_text([theirs.id])


def test_results_sit_with_their_calls_in_every_format(ui, http):
    ui.open(Session(http, messages=[user(), call(), user("wait"), result(text="late")]).id)
    expect(ui.history.locator(".content")).to_have_text(["Hi", "look_up{}", "look_uplate", "wait"])

    thought = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Hm"}]}
    asked = {"type": "function_call", "call_id": "c", "name": "find", "arguments": "{}"}
    answer = {"type": "function_call_output", "call_id": "c", "output": "here"}
    ui.open(Session(http, format="openai_responses", messages=[user(), thought, asked, answer]).id)
    shown = ["Hi", "ThinkingHm", "find{}", "findhere"]
    expect(ui.history.locator(".content")).to_have_text(shown)

    thought = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    asked = {"type": "tool_use", "id": "c", "name": "find", "input": {}}
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/gif", "data": PIXEL},
    }
    answer = {"type": "tool_result", "tool_use_id": "c", "content": [image]}
    messages = [user(), assistant([thought, asked]), user([answer])]
    ui.open(Session(http, format="anthropic", model="claude-sonnet-4-5", messages=messages).id)
    expect(ui.history.locator(".content")).to_have_text(["Hi", "ThinkingHmfind{}", "find"])
    expect(ui.history.get_by_role("img")).to_have_js_property("naturalWidth", 1)


def test_markup_stays_text_and_a_remote_image_is_not_loaded(ui, http):
    markup = "<img src=x onerror=alert(1)><script>alert(1)<\\script><a href=javascript:alert(1)>"
    picture = f"{ui.url}/picture.png"
    image = {"type": "image_url", "image_url": {"url": picture}}
    messages = [user(markup), user([image]), call(markup, markup), result(markup, markup)]
    session = Session(http, id=markup, metadata={markup: markup}, messages=messages)
    ui.page.goto(ui.url)
    expect(ui.page.get_by_role("link", name=f"{markup}={markup}")).to_be_visible()
    ui.page.get_by_role("link", name=session.id, exact=True).click()
    expect(ui.page.get_by_role("heading", level=1)).to_have_text(markup)
    expect(ui.history.get_by_text(markup, exact=True)).to_have_count(3)
    expect(ui.history.get_by_text(picture)).to_be_visible()
    expect(ui.page.locator("main :is(img, script, a)")).to_have_count(0)
    assert picture not in ui.requests


def test_a_narrow_screen_fits_and_reaches_the_controls(ui, http):
    ui.page.set_viewport_size({"width": 340, "height": 640})
    ui.page.emulate_media(color_scheme="dark")
    ui.open(Session(http, id=uuid.uuid4().hex * 7, messages=[user("x" * 400), *chat(2)]).id)
    ui.click("Policy")
    ui.field("Budget").fill("30")
    ui.expect_fates("Dropped Kept Kept")
    for part in ui.page.locator("html, main, .timeline, .panel").all():
        assert part.evaluate("node => node.scrollWidth - node.clientWidth") == 0


def test_a_long_session_costs_what_a_short_one_does_and_any_part_can_be_reached(ui, http):
    costs = []
    for size in (1000, 100_000):
        session = Session(http, policy={"max_tokens": 4000})
        for start in range(0, size, 10_000):
            session.append(*chat(min(size, 10_000), start))
        ui.requests.clear()
        ui.open(session.id)
        expect(ui.message(f"m{size - 1}")).to_be_in_viewport()
        calls = [url for url in ui.requests if "/v1/" in url]
        costs.append((len(calls), ui.page.locator("*").count()))
    assert costs[0] == costs[1]

    for first in range(99_950, 99_600, -50):
        ui.history.evaluate("node => node.scrollTop = 0")
        expect(ui.message(f"m{first - 50}")).to_be_attached()
        expect(ui.message(f"m{first}")).to_be_in_viewport()
    expect(ui.history.locator(".message")).to_have_count(300)

    ui.field("Go to message number").fill("40001")
    expect(ui.message("m40000")).to_be_in_viewport()
    ui.history.evaluate("node => node.scrollTop = node.scrollHeight")
    expect(ui.message("m40099")).to_be_attached()
    ui.click("Go to the cut")
    expect(ui.message(f"m{session.window()['dropped']['messages'] - 1}")).to_be_focused()
    ui.press("Home")
    expect(ui.message("m0")).to_be_focused()
    ui.page.set_viewport_size({"width": 360, "height": 640})
    for end, text in [("End", "m99999"), ("Start", "m0")]:
        ui.click(end)
        expect(ui.message(text)).to_be_in_viewport()
    ok(session.request("DELETE"), 204)
