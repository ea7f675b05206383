"""A server of its own, which needs a key and can be stopped."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.api import Session, chat, user
from tests.support.postgres import scratch_database
from tests.support.server import Server, transom

KEY = "a-key-for-the-inspector-tests"


@pytest.fixture(scope="module")
def server(postgres_url):
    with scratch_database(postgres_url) as url, Server(url, env={"TRANSOM_API_KEY": KEY}) as keyed:
        yield keyed


@pytest.fixture
def http(server):
    with server.client(headers={"Authorization": f"Bearer {KEY}"}) as client:
        yield client


def new_key(server, *options):
    return transom("keys", "create", *options, env=server.env).stdout.strip()


def sign_in(ui, key):
    ui.page.goto(ui.url)
    give_key(ui, key)


def append_with_a_revoked_key(ui, server, session):
    key = new_key(server)
    sign_in(ui, key)
    ui.page.get_by_role("link", name=session.id).click()
    ui.field("New message").fill("private")
    transom("keys", "revoke", key, env=server.env)
    with server.client(headers={"Authorization": f"Bearer {key}"}) as revoked:
        while revoked.get("/v1/access").is_success:
            ui.page.wait_for_timeout(50)
    # The page may have noticed by itself, and then its dialog is over the button.
    ui.page.get_by_role("button", name="Append", include_hidden=True).dispatch_event("click")
    expect(ui.dialog).to_contain_text("refused")


def give_key(ui, key):
    ui.field("API key").fill(key)
    ui.press("Enter")


def test_a_newcomer_gives_a_key_and_is_shown_a_command_that_makes_a_session(ui, server):
    key = new_key(server, "--tenant", "newcomer")
    sign_in(ui, "wrong")
    expect(ui.alert).to_contain_text("refused")
    ui.press("Escape")
    give_key(ui, key)
    command = ui.copied("Copy the command", "the command")
    environment = {**os.environ, "TRANSOM_API_KEY": key}
    subprocess.run(f"{command} -fs --noproxy '*'", shell=True, check=True, env=environment)
    ui.click("Refresh")
    ui.page.get_by_role("link", name="hello").click()
    ui.expect_fates("Pinned Kept")
    request = ui.copied("Copy as curl", "the request")
    assert "$TRANSOM_API_KEY" in request
    assert not any(key in text for text in (command, request, ui.page.url, *ui.requests))
    ui.click("Forget key")
    expect(ui.field("API key")).to_be_visible()


def test_a_read_only_key_can_try_a_policy_and_is_offered_no_write(ui, server, http):
    session = Session(http, messages=chat(2))
    sign_in(ui, new_key(server, "--read-only"))
    ui.page.get_by_role("link", name=session.id).click()
    ui.field("Budget").fill("10")
    ui.expect_fates("Dropped Kept")
    ui.message("m0").click()
    expect(ui.message("m0").get_by_role("button")).to_have_text(["Window as of here", "JSON"])
    expect(ui.page.get_by_text("Read-only")).to_be_visible()
    for name in ("Append", "Save as policy"):
        expect(ui.page.get_by_role("button", name=name)).to_have_count(0)


def test_a_new_key_with_the_same_rights_carries_on_with_the_write(ui, server, http):
    session = Session(http)
    append_with_a_revoked_key(ui, server, session)
    give_key(ui, KEY)
    expect(ui.message("private")).to_be_visible()
    assert session.messages() == [user("private")]


def test_a_read_only_key_in_place_of_a_revoked_one_starts_the_page_afresh(ui, server, http):
    append_with_a_revoked_key(ui, server, Session(http))
    give_key(ui, new_key(server, "--read-only"))
    expect(ui.page.get_by_text("Read-only", exact=True)).to_be_visible()
    expect(ui.history).to_be_visible()
    expect(ui.field("New message")).to_have_count(0)


def test_a_draft_never_reaches_another_tenant(ui, server, http):
    session, key = Session(http), new_key(server, "--tenant", "other")
    with server.client(headers={"Authorization": f"Bearer {key}"}) as other:
        namesake = Session(other, id=session.id, messages=[user("theirs")])
        append_with_a_revoked_key(ui, server, session)
        give_key(ui, key)
        expect(ui.page.get_by_title("Tenant")).to_have_text("other")
        expect(ui.message("theirs")).to_be_visible()
        expect(ui.field("New message")).to_have_value("")
        assert (session.messages(), namesake.messages()) == ([], [user("theirs")])


def test_typed_text_outlasts_a_server_that_is_down(ui, server, http):
    session = Session(http)
    sign_in(ui, KEY)
    ui.page.get_by_role("link", name=session.id).click()
    ui.field("New message").fill("still here")
    server.kill()
    try:
        ui.click("Append")
        expect(ui.page.locator(".composer")).to_contain_text("The server is not answering.")
        expect(ui.field("New message")).to_have_value("still here")
    finally:
        server.start()
    ui.page.reload()
    ui.click("Append")
    expect(ui.message("still here")).to_be_visible()
    assert session.messages() == [user("still here")]
