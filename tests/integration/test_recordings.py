"""A recorded window reads as it was served, or names the messages that have been erased."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random
from uuid import uuid4

import pytest

from tests.support.api import (
    Session,
    assistant,
    call,
    chat,
    ok,
    problem,
    result,
    system,
    user,
    without,
)
from tests.support.keys import bearer, new_key, own_database
from tests.support.postgres import sql, tables_holding
from tests.support.server import Server, wait_until
from transom.store.hashing import digest

ADDED = ("created_at", "model", "format", "policy", "tools", "reply_ids", "reported", "erased")
RECORD = {"record": True}
CLAUDE = {"output_format": "anthropic", "model": "claude-sonnet-4-5"}


def read(session, window):
    return ok(session.request("GET", f"/windows/{window['window_id']}"))


def listed(session, **query):
    return [each["window_id"] for each in ok(session.request("GET", "/windows", **query))["data"]]


def rows(url, table, session):
    query = f"SELECT body FROM {table} WHERE session_key = $1"
    return [body for (body,) in sql(url, query, digest("default", session.id))]


def test_a_recording_has_the_request_the_answer_and_the_reply(http):
    session = Session(http, system_prompt="Be brief.", policy={"max_tokens": 900} | RECORD)
    tools = [{"type": "function", "function": {"name": "look_up"}}]
    window = session.window(append=user(), tools=tools, instructions="Be kind.", stride=0.25)
    usage = {"prompt_tokens": 40, "completion_tokens": 5}
    reply, _ = session.post(messages=[call(), result()], usage=usage)["data"]
    recording = read(session, window)
    assert without(recording, *ADDED) == window
    assert recording["policy"] == {"max_tokens": 900, "stride": 0.25} | RECORD
    assert (recording["model"], recording["tools"], recording["erased"]) == ("gpt-4o", tools, [])
    assert (recording["reply_ids"], recording["reported"]) == ([reply["id"]], reply["reported"])
    [summary] = ok(session.request("GET", "/windows"))["data"]
    assert summary.items() < recording.items()
    assert "messages" not in summary


def test_only_a_post_that_asks_for_it_is_recorded_and_the_version_stays(http):
    session = Session(http, messages=chat(3), policy=RECORD)
    before = session.request("GET")
    assert "window_id" not in ok(session.request("GET", "/window", record=True))
    assert "window_id" not in session.window(record=False)
    windows = [session.window(), session.window(until=0)]
    assert listed(session) == [window["window_id"] for window in reversed(windows)]
    assert read(session, windows[1])["messages"] == chat(1)
    ok(session.request("DELETE", "/windows"), 204)
    after = session.request("GET")
    assert (after.json(), after.headers["etag"]) == (before.json(), before.headers["etag"])
    noted = session.window(append=user(), record=False)
    problem(session.request("GET", f"/windows/{noted['window_id']}"), 404, "window_not_found")


def test_a_retried_turn_is_recorded_once_unless_its_window_differs(http):
    session, key = Session(http, policy=RECORD), {"Idempotency-Key": "k"}
    first, again, other = (
        ok(session.request("POST", "/window", {"append": chat(3), **more}, headers=key))
        for more in ({}, {}, {"max_messages": 1})
    )
    assert first == again
    assert listed(session) == [other["window_id"], first["window_id"]]


def test_a_retry_with_other_text_of_the_same_size_has_its_own_recording(http):
    session, key = Session(http, policy=RECORD), {"Idempotency-Key": "k"}
    for text in ("Be kind.", "Be mean."):
        body = {"append": user(), "instructions": text}
        window = ok(session.request("POST", "/window", body, headers=key))
        assert without(read(session, window), *ADDED) == window


def test_windows_at_once_are_all_recorded(http):
    session = Session(http, messages=chat(3), policy=RECORD)
    with ThreadPoolExecutor(8) as pool:
        windows = list(
            pool.map(lambda n: session.window(append=[user()] if n % 2 else None), range(16))
        )
    assert [without(read(session, window), *ADDED) for window in windows] == windows
    assert len(listed(session)) == 16


def test_the_list_has_pages_and_a_range_of_time(http):
    session = Session(http, messages=chat(1), policy=RECORD)
    c, b, a = [session.window()["window_id"] for _ in range(3)]
    page = ok(session.request("GET", "/windows", limit=2))
    assert ([each["window_id"] for each in page["data"]], page["has_more"]) == ([a, b], True)
    assert listed(session, after=page["next"]) == [c]
    time = page["data"][1]["created_at"]
    assert (listed(session, since=time), listed(session, before=time)) == ([a, b], [c])
    assert listed(session, since="0001-01-01T00:00:00Z", before="9999-12-31T23:59:59Z") == [a, b, c]
    times = ("Tuesday", "2026-01-01T00:00:00", "0001-01-01T00:00:00+14:00")
    for query in (*({"since": t} for t in times), {"before": times[2]}, {"after": "x"}):
        problem(session.request("GET", "/windows", **query), 422, "invalid_request")


def test_a_reply_reaches_a_recording_whose_note_is_gone(http):
    session = Session(http, messages=chat(1), policy=RECORD)
    first, *_ = (session.window() for _ in range(9))
    [reply] = session.post(messages=[assistant()], window_id=first["window_id"])["data"]
    assert read(session, first)["reply_ids"] == [reply["id"]]


def test_text_is_stored_once_and_a_plain_message_not_at_all(http, database_url):
    session = Session(http, system_prompt="The prompt.", policy=RECORD)
    ok(session.request("PUT", "/context/notes", {"content": "The section."}))
    for _ in range(5):
        session.window(append=user("The question."), tools=[{"name": "The_tool"}])
    stored = b"".join(rows(database_url, "transom_recording_parts", session))
    assert Counter(re.findall(rb"The.(\w+)", stored)) == {b"prompt": 1, b"section": 1, b"tool": 1}


def test_an_erased_message_leaves_the_system_field_but_the_prompt_never_does(http):
    history = [system("First."), user(), assistant(), system("Second."), user()]
    session = Session(http, messages=history, policy=RECORD)
    window = session.window(**CLAUDE)
    assert "Second." in str(window["system"])
    ok(session.request("PUT", "/system-prompt", {"content": "Another."}))
    assert without(read(session, window), *ADDED) == window
    ok(session.request("DELETE", "/messages"), 204)
    recording = read(session, window)
    assert (recording["system"], recording["messages"]) == ("First.", [])
    assert recording["erased"] == window["message_ids"][1:]


@pytest.mark.parametrize("before", [[], [user()], [system("An older prompt.")]])
def test_the_prompt_and_its_labels_stay_however_it_came_to_be_first(http, before):
    prompt = {"message": system(), "metadata": {"v": 1}, "external_id": "p", "original": [1]}
    session = Session(http, messages=[*before, prompt, user()], policy=RECORD)
    if before:
        ok(session.request("DELETE", "/messages/0"))
    window = session.window(include="originals")
    ok(session.request("PUT", "/system-prompt", {"content": "Another."}))
    ok(session.request("DELETE", "/messages/0"))
    assert without(read(session, window), *ADDED) == window


def test_a_later_system_message_is_not_taken_for_the_prompt(http):
    session = Session(http, messages=[*chat(4), system("Secret."), user()], policy=RECORD)
    ok(session.request("DELETE", "/messages/0"))
    window = session.window(max_messages=1)
    ok(session.request("DELETE", "/messages/-2"))
    assert window["messages"] == [system("Secret."), user()]
    assert read(session, window)["messages"] == [user()]


def summarised(session, **summary):
    ok(session.request("PUT", "/summary", {"text": "The gist.", **summary}))
    window = session.window(max_messages=2)
    assert "The gist." in str(window["messages"])
    return window


def test_a_prompt_that_explains_the_summary_does_not_go_with_it(http):
    prompt = system("<conversation_summary>\nis what was said before.")
    session = Session(http, messages=[prompt, *chat(7)], policy=RECORD)
    window = summarised(session, through=3)
    ok(session.request("DELETE", "/messages/1"))
    assert read(session, window)["messages"] == [prompt, *window["messages"][2:]]


def test_a_summary_goes_only_with_a_branch_that_it_covered(http):
    session = Session(http, messages=chat(2), policy=RECORD)
    session.post(messages=chat(8, 1), rewind_from=1, keep_branch=True)
    window = summarised(session, through=3)
    session.post(messages=[], rewind_to=0, keep_branch=True)
    for branch, stays in zip(session.branches(), (True, False), strict=True):
        ok(session.request("DELETE", f"/branches/{branch['id']}"), 204)
        assert ("The gist." in str(read(session, window))) == stays


@pytest.mark.parametrize("through", [0, None])
def test_a_summary_of_no_stored_message_does_not_go_with_the_prompt(http, through):
    session = Session(http, messages=[system(), *chat(7)], policy=RECORD)
    window = summarised(session, through=through)
    ok(session.request("PUT", "/system-prompt", {"content": "Another."}))
    assert without(read(session, window), *ADDED) == window


def test_an_imported_summary_of_evicted_messages_leaves_the_recordings_when_it_is_deleted(http):
    session = Session(http, messages=[system(), *chat(7)], policy=RECORD)
    window = summarised(session, through=None, covers_evicted=True)
    ok(session.request("DELETE", "/summary"), 204)
    assert "The gist." not in str(read(session, window))


def test_a_window_is_recorded_whole_after_the_recordings_were_erased(http):
    session = Session(http, system_prompt="Be brief.", messages=chat(3), policy=RECORD)
    session.window(**CLAUDE)
    ok(session.request("DELETE", "/windows"), 204)
    window = session.window(**CLAUDE)
    assert without(read(session, window), *ADDED) == window


def test_a_read_only_key_records_nothing_and_recordings_expire(postgres_url):
    with own_database(postgres_url) as url:
        owner, reader = new_key(url, "default"), new_key(url, "default", read_only=True)
        with (
            Server(url, env={"TRANSOM_RECORDING_TTL_SECONDS": "1.5"}) as server,
            server.client(headers=bearer(owner)) as http,
        ):
            session = Session(http, system_prompt="Be brief.", policy=RECORD)
            assert "window_id" not in ok(
                session.request("POST", "/window", {}, headers=bearer(reader))
            )
            window = session.window()
            assert rows(url, "transom_recording_parts", session)
            wait_until(lambda: not rows(url, "transom_recording_parts", session))
            assert not sql(url, "SELECT FROM transom_recordings")
            problem(
                session.request("GET", f"/windows/{window['window_id']}"), 404, "window_not_found"
            )
            window = session.window()
            assert without(read(session, window), *ADDED) == window


class Run:
    """Random writes and recorded windows. Each message has a word of its own."""

    def __init__(self, http, seed):
        self.random, self.tag, self._numbers = Random(seed), uuid4().hex[:8], count()
        self.session = Session(http, system_prompt="Be brief.", policy=RECORD)
        self.served = []

    def word(self):
        return f"w{self.tag}n{next(self._numbers)}e"

    def stored(self):
        """The text of each message that is in the history or in a branch, by its id."""
        aside = [
            r for branch in self.session.branches() for r in self.session.branch_records(branch)
        ]
        return {record["id"]: record["message"] for record in [*self.session.records(), *aside]}

    def take_turn(self):
        id, text = f"call_{next(self._numbers)}", f"{self.word()} " + "filler " * 200
        new = self.random.choice(
            [[user(self.word())], [assistant(self.word()), user(self.word())]] * 2
            + [[call(id, f'{{"a": "{self.word()}"}}'), result(id, text)]] * 3
            + [[call(id), user(self.word())], [system(self.word()), user(self.word())]]
        )
        request = self.random.choice(
            [
                {},
                CLAUDE | {"cache_marks": "auto"},
                {"model": "gemma-3-27b-it"},
                {"include": "records"},
            ]
        )
        window = self.session.window(append=new, max_tokens=2000, instructions="Go.", **request)
        self.served.append((window, self.stored()))

    def write(self):
        session, pick = self.session, self.random.choice
        records = session.records()[1:]
        id, branches = pick(records)["id"], session.branches()
        policy = {"keep_tool_results": pick([0, None]), "max_result_tokens": pick([20, None])}
        summary = " ".join(re.findall(rf"w{self.tag}\w+", str(records[0]["message"]))) or "None."
        writes = [
            ("PUT", f"/messages/{id}", user(self.word())),
            ("DELETE", f"/messages/{id}", None),
            ("POST", "/messages", {"rewind_to": id, "keep_branch": pick([True, True, False])}),
            ("PATCH", "", {"policy": policy | {"max_messages": pick([4, None])}}),
            ("PATCH", "", {"policy": {"max_messages": 4}, "max_stored_messages": pick([8, None])}),
            ("PUT", "/system-prompt", {"content": f"Be {next(self._numbers)}."}),
            ("PUT", "/context/notes", {"content": f"Note {next(self._numbers)}."}),
            *[("PUT", "/summary", {"text": summary, "through": records[0]["id"]})] * 2,
            *(("POST", f"/branches/{branch['id']}/activate", None) for branch in branches),
            *(("DELETE", f"/branches/{branch['id']}", None) for branch in branches),
        ]
        assert session.request(*pick(writes)).status_code in (200, 201, 204, 409)

    def check(self, url, seen):
        stored = self.stored()
        left = set(re.findall(rf"w{self.tag}\w+", str(stored)))
        for window, then in self.random.sample(self.served, min(4, len(self.served))):
            recording, prompt = read(self.session, window), next(iter(then))
            gone = {id for id in then if id != prompt and stored.get(id) != then[id]}
            erased = set(recording["erased"])
            assert gone & set(window["message_ids"]) <= erased
            assert erased <= gone or "summary" in window
            if erased:
                texts = ("system", "messages", "records")
                assert without(recording, *ADDED, *texts) == without(window, *texts)
                assert all(message in window["messages"] for message in recording["messages"])
                assert without(recording, *ADDED) != window
            else:
                assert without(recording, *ADDED) == window
            seen["erased" if erased else "whole"] += 1
            seen["summary"] += "summary" in window
        ever = set(re.findall(rf"w{self.tag}\w+", str([then for _, then in self.served])))
        # A capped session's summary is meant to outlive the messages that it covers.
        left |= set(re.findall(rf"w{self.tag}\w+", self.session.request("GET", "/summary").text))
        if erased_words := ever - left:
            assert tables_holding(url, *erased_words) == set()


def test_after_any_writes_a_recording_is_whole_or_names_what_was_erased(postgres_url):
    seen = Counter()
    with own_database(postgres_url) as url, Server(url) as server, server.client() as http:
        for seed in range(5):
            run = Run(http, seed)
            for _ in range(25):
                run.take_turn()
                if len(run.session.records()) > 2:
                    run.write()
                run.check(url, seen)
            ok(run.session.request("DELETE"), 204)
            assert tables_holding(url, run.tag) == set()
    assert min(seen["erased"], seen["whole"]) > 50, seen
    assert seen["summary"] > 10, seen
