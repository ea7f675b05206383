"""The API reference, and both pages behind a reverse proxy that serves Transom under a prefix."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.support.api import Session

PREFIX = "/tools/transom"


@pytest.fixture
def proxied(http):
    """The URL of Transom behind a proxy, which has nothing outside the prefix."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{PREFIX}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path, headers = self.path.removeprefix(PREFIX), self.headers.items()
            answer = http.request(self.command, path, headers=headers, content=body)
            self.send_response_only(answer.status_code)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}{PREFIX}"
        proxy.shutdown()


def send_the_example(page):
    operation = page.locator("#operations-Windows-fit_messages")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"token_count"')
    expect(page.locator(".errors-wrapper")).to_have_count(0)


def test_the_api_reference_renders_and_sends_its_example(ui, server):
    ui.page.goto(f"{server.url}/docs")
    send_the_example(ui.page)


def test_the_reference_and_the_inspector_work_under_a_prefix(browser, proxied, http, name):
    Session(http, id=name)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{proxied}/docs/")
        send_the_example(page)
        page.goto(f"{proxied}/ui")
        expect(page.get_by_text(name)).to_be_visible()
