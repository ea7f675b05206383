"""Trying a policy that is wrong, slow to answer or unwise to save."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.network import WINDOWS, Delay
from tests.support.api import Session, chat, system, user

LONG_PROMPT = system("Be very brief. " * 20)


def test_a_budget_that_is_too_small_comes_with_one_that_works(ui, http):
    ui.open(Session(http, messages=[LONG_PROMPT, user("word " * 200)]).id)
    ui.field("New message").fill("half a thought")
    ui.field("Budget").fill("10")
    expect(ui.alert).to_contain_text(re.compile(r"at least \d+ tokens, and the budget is 10"))
    expect(ui.field("Budget")).to_have_accessible_description("This is too small for any window.")
    ui.alert.get_by_role("button").click()
    ui.expect_fates("Pinned Shortened")
    expect(ui.field("New message")).to_have_value("half a thought")


@pytest.mark.parametrize("output", ["anthropic", "gemini", "bedrock_converse"])
def test_a_format_that_needs_a_model_comes_with_one_that_works(ui, http, output):
    ui.open(Session(http, messages=[system(), *chat(1)]).id)
    ui.field("Output format").select_option(output)
    expect(ui.field("Model")).to_have_accessible_description(re.compile("needs a model"))
    ui.alert.get_by_role("button").click()
    ui.expect_fates("Pinned Kept")
    ui.click("As sent")
    expect(ui.sent.locator(".content")).to_have_text(["Be brief.", "m0"])


def test_a_wrong_value_is_explained_beside_its_field(ui, http):
    ui.open(Session(http, messages=chat(1)).id, window_size=0)
    expect(ui.page.get_by_text("Give a whole number from 1 up")).to_be_visible()
    for label, value, blamed, advice in [
        ("Stride", "0.9", "Stride", "Give a number from 0 to 0.5."),
        ("recall_tokens", "1.5", "recall_tokens", "Give a whole number from 0 to 1,000,000."),
        (
            "Model",
            "unheard-of",
            "Budget",
            "This model\u2019s limit is not known, so give a budget.",
        ),
    ]:
        ui.click("Reset")
        ui.field(label).fill(value)
        expect(ui.field(blamed)).to_have_accessible_description(advice)
        expect(ui.alert).to_have_text(f"There is no window. Check the field “{blamed}”.")


def test_saving_asks_first_if_the_agent_would_get_no_window(ui, http):
    session = Session(http, messages=[user(), LONG_PROMPT])
    ui.open(session.id, until=session.records()[0]["id"], max_tokens=30)
    ui.expect_fates("Kept Later")
    ui.click("Save as policy")
    expect(ui.dialog).to_contain_text("No window fits.")
    ui.press("Enter")
    expect(ui.dialog).to_be_hidden()
    assert session.read()["policy"] == {}
    ui.click("Save as policy")
    ui.click("Save anyway")
    expect(ui.page.get_by_text("Saved the policy.")).to_be_visible()
    assert session.read()["policy"] == {"max_tokens": 30}


@pytest.mark.parametrize(
    ("budget", "outcome", "policy"),
    [(500, "Saved the policy.", {"max_tokens": 500}), (10, "Save it again to decide.", {})],
)
def test_a_save_goes_on_after_its_page_is_left(ui, http, budget, outcome, policy):
    session = Session(http, messages=[LONG_PROMPT, user()])
    ui.open(session.id, max_tokens=budget)
    with Delay(ui.page, WINDOWS) as delay:
        ui.click("Save as policy")
        delay.wait()
        ui.page.get_by_role("link", name="Transom").click()
        expect(ui.history).to_have_count(0)
    expect(ui.page.get_by_text(outcome)).to_be_visible()
    expect(ui.dialog).to_have_count(0)
    assert session.read()["policy"] == policy


def test_a_policy_that_could_not_be_checked_is_not_saved(ui, http):
    session = Session(http, messages=[LONG_PROMPT, user()])
    ui.open(session.id, max_tokens=10)
    ui.page.route(WINDOWS, lambda route: route.abort(), times=1)
    ui.click("Save as policy")
    expect(ui.panel.get_by_role("alert")).to_contain_text("not answering")
    assert session.read()["policy"] == {}


def test_a_preset_is_saved_by_name_and_its_cache_marks_are_shown(ui, http):
    session = Session(http, format="anthropic", model="claude-sonnet-4-5", messages=chat(3))
    ui.open(session.id)
    ui.field("Preset").select_option("chat")
    expect(ui.message("m2").locator(".fate")).to_have_text(["● Kept", "cache mark"])
    ui.click("Save as policy")
    expect(ui.page.get_by_text("Saved the policy.")).to_be_visible()
    assert session.read()["policy"] == {"preset": "chat"}


def test_old_figures_fade_until_the_new_ones_come(ui, http):
    ui.open(Session(http, messages=chat(2)).id)
    loading, held = ui.overview.get_by_text("Loading…"), []
    expect(loading).to_be_hidden()
    ui.page.route("**/window", lambda route: held.append(route))
    ui.field("Budget").fill("10")
    expect(loading).to_be_visible()
    expect(ui.overview.locator(".headline").first).to_have_css("opacity", "0.4")
    expect(ui.page.get_by_role("button", name="Copy window as JSON")).to_be_disabled()
    held.pop().continue_()
    ui.expect_fates("Dropped Kept")
    expect(loading).to_be_hidden()
