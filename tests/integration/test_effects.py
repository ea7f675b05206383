"""Tied steps, compactions and settings in stored sessions, beside the features that edit those."""

from copy import copy

import pytest

from tests.support import provider_rules
from tests.support.api import Session, chat, ok, system, user
from tests.support.effects import (
    COMPACTION_ITEM,
    PAUSED,
    TIED,
    compaction,
    effort,
    reminder,
    reply,
    tool_change,
    update,
)
from tests.support.postgres import sql
from transom.store.hashing import digest

CLAUDE = {"format": "anthropic", "model": "claude-opus-5-5"}
GPT = {"format": "openai_responses", "model": "gpt-5"}
BLOCK, REMOVE = reply(compaction()), tool_change("removal")
both = pytest.mark.parametrize(
    ("fields", "made", "setting"), [(CLAUDE, BLOCK, effort), (GPT, COMPACTION_ITEM, update)]
)
every_run = pytest.mark.parametrize(
    ("fields", "run"), [(fields, run) for fields in (CLAUDE, GPT) for run in TIED[fields["format"]]]
)


def sent(session, **request):
    """The messages of a window that the provider accepts."""
    window, about = session.window(**request), session.read()
    provider_rules.check(
        about["format"], window["messages"], system=window.get("system"), model=about["model"]
    )
    return window["messages"]


def forked(session):
    fork = copy(session)
    fork.id = ok(session.request("POST", "/fork", {}), 201)["id"]
    fork.path = f"/v1/sessions/{fork.id}"
    return fork


def as_the_first_release_stored(session, database_url):
    """It knew no effects or ties, and took an item with no role for a reply's."""
    forget = """
        UPDATE transom_messages SET effect = 0, ties = NULL, facts_version = 1, kind = CASE
            WHEN position('configuration_update' IN encode(body, 'escape')) > 0 THEN 2 ELSE kind END
        WHERE session_key = $1
    """
    sql(database_url, forget, digest("default", session.id))


@every_run
def test_a_run_that_is_stored_message_by_message_is_cut_and_evicted_whole(http, fields, run):
    session = Session(http, **fields, messages=[user()], max_stored_messages=len(run) + 2)
    for message in run:
        session.append(message)
    assert sent(session, max_messages=1) == [user(), *run]
    assert sent(forked(session), max_messages=1) == [user(), *run]
    assert sent(session, append=[user("Next")], max_messages=len(run)) == [user("Next")]
    session.append(*chat(2, start=1))
    assert session.messages() == [user("Next"), *chat(2, start=1)]


@both
def test_the_newest_compaction_and_effort_outlive_the_cut_a_fork_and_the_cap(
    http, fields, made, setting
):
    history = [setting("low"), user(), made, setting("high"), *chat(301)]
    session = Session(http, **fields, messages=history)
    expected = [made, setting("high"), history[-1]]
    assert sent(session, max_messages=2) == sent(forked(session), max_messages=2) == expected
    ok(session.request("PATCH", "", {"max_stored_messages": 3}))
    session.append(user("Next"))
    assert session.messages() == sent(session) == [made, setting("high"), user("Next")]


@both
def test_an_older_effort_applies_again_when_a_newer_one_is_set_aside(http, fields, made, setting):
    history = [setting("low"), *chat(300)]
    session = Session(http, **fields, messages=[*history, made, setting("high"), user()])
    assert sent(session, max_messages=2) == [made, setting("high"), user()]
    session.sync([*history, user("Again")])
    assert sent(session, max_messages=1) == [setting("low"), user("Again")]
    ok(session.request("POST", f"/branches/{session.branches()[0]['id']}/activate"))
    assert sent(session, max_messages=2) == [made, setting("high"), user()]
    assert sent(session, max_messages=1, until=299) == [setting("low"), history[299]]


def test_a_summary_follows_the_compaction_and_is_not_behind_for_what_that_replaces(http):
    session = Session(http, **CLAUDE, messages=[*chat(9), BLOCK, user()])
    ok(session.request("PUT", "/summary", {"text": "Ours.", "through": 3}))
    window = session.window(max_messages=4, include="records")
    assert [record["reason"] for record in window["records"]] == ["kept", "summary", "kept"]
    assert (window["messages"][0], window["warnings"]) == (BLOCK, [])
    assert [(run["messages"], run["reason"]) for run in window["dropped"]["ranges"]] == [
        (9, "compacted")
    ]


def test_a_sync_takes_an_sdks_spelling_of_these_for_the_stored_one(http):
    history = [user(), REMOVE, reminder(), *PAUSED, effort("low"), user(), BLOCK, user()]
    session = Session(http, **CLAUDE, messages=history)
    dumped = reply(compaction(citations=None, text=None, cache_control={"type": "ephemeral"}))
    bare = {"role": "system", "output_config": {"effort": "low", "format": None}}
    theirs = [*history[:5], bare, user(), dumped, user()]
    assert (session.sync(theirs)["data"], session.messages()) == ([], history)
    assert sent(session, append=theirs, sync="all", max_messages=2)[0]["content"] == [
        compaction(cache_control={"type": "ephemeral"})
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (effort("low"), effort("high")),
        (REMOVE, tool_change("addition")),
        (reminder("Be brief."), system("Be brief.")),
        (BLOCK, reply(compaction(content="They spoke of hens."))),
    ],
)
def test_a_sync_sees_a_change_of_effect(http, old, new):
    session = Session(http, **CLAUDE, messages=[user(), old])
    session.sync([user(), new])
    assert session.messages() == [user(), new]


def test_a_prompt_that_takes_the_place_of_a_setting_is_pinned_and_the_reverse_is_not(http):
    session = Session(http, **CLAUDE, messages=[effort("low"), *chat(3)])
    for first, pinned in ((system(), True), (effort("low"), False)):
        session.sync([first, *chat(3)])
        assert session.records()[0]["pinned"] is pinned


def test_setting_the_prompt_does_not_overwrite_a_setting(http):
    session = Session(http, **CLAUDE, messages=[effort("low"), user()])
    ok(session.request("PUT", "/system-prompt", {"content": "Be brief."}))
    assert session.messages() == [system(), effort("low"), user()]


@pytest.mark.parametrize("later", [1, 15, 301])
def test_the_first_releases_compaction_and_settings_are_found_at_any_distance(
    http, database_url, later
):
    history = [update("low"), user(), COMPACTION_ITEM, *chat(later)]
    session = Session(http, **GPT, messages=history)
    as_the_first_release_stored(session, database_url)
    for _ in ("read", "cached"):
        assert sent(session, max_messages=2) == [COMPACTION_ITEM, update("low"), history[-1]]


def test_the_first_releases_reminders_lapse_and_its_ties_hold(http, database_url):
    pins = [{"message": reminder(), "pinned": True}, {"message": REMOVE, "pinned": False}]
    session = Session(http, **CLAUDE, messages=[user(), *pins, *chat(299, 1), user(), *PAUSED])
    as_the_first_release_stored(session, database_url)
    assert sent(session, max_messages=2) == [user(), REMOVE, *PAUSED]
