"""The inspector as a person uses it."""

from urllib.parse import quote, urlencode

from playwright.sync_api import expect

# A hidden tab does not follow its session, so a test decides when another's write shows.
_HIDE_TAB = 'Object.defineProperty(document, "hidden", {value: true, writable: true})'


class Inspector:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.errors, self.requests = [], []
        page.add_init_script(_HIDE_TAB)
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        page.on("console", self._note_violation)
        page.on("request", lambda request: self.requests.append(request.url))
        self.history = page.get_by_role("region", name="History")
        self.sent = page.get_by_role("region", name="Window as sent")
        self.overview = page.get_by_role("region", name="The window", exact=True)
        self.panel = page.get_by_role("complementary")
        self.dialog = page.get_by_role("dialog")
        self.alert = page.get_by_role("alert")

    def open(self, session_id, **query):
        self.page.goto("about:blank")
        self.page.goto(f"{self.url}/ui/#/sessions/{quote(session_id, safe='')}?{urlencode(query)}")
        expect(self.history).to_be_visible()

    def set_hidden(self, hidden):
        change = 'document.dispatchEvent(new Event("visibilitychange"))'
        self.page.evaluate(f"hidden => {{ document.hidden = hidden; {change}; }}", hidden)

    def message(self, text):
        return self.history.locator(".message", has=self.page.get_by_text(text, exact=True))

    def act(self, text, action):
        self.message(text).locator(".role").click()
        self.message(text).get_by_role("button", name=action, exact=True).click()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def expect_fates(self, fates):
        expect(self.history.locator(".fates")).to_contain_text(fates.split())
        expect(self.history.locator(".fates")).to_have_count(len(fates.split()))

    def expect_boundaries(self, *texts):
        expect(self.page.locator(".boundary:visible")).to_have_text(list(texts))

    def copied(self, button, what):
        self.click(button)
        expect(self.page.get_by_text(f"Copied {what}.")).to_be_visible()
        return self.page.evaluate("navigator.clipboard.readText()")

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)
