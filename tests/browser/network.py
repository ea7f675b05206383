"""A slow or broken link between the page and the server."""

import re

WRITES = re.compile(
    r"/v1/sessions/[^/]+(/messages(/[^/]+)?|/fork|/branches/[^/]+/activate)?(\?keep_summary=true)?$"
)
WINDOWS = re.compile(r"/window$")
LISTS = re.compile(r"/messages\?")


def lose_next_answer(page):
    """The next write reaches the server, but its answer does not come back."""
    lost = []

    def lose(route):
        if lost or route.request.method == "GET":
            return route.fallback()
        lost.append(route)
        route.fetch()
        return route.abort()

    page.route(WRITES, lose)


class Delay:
    """Holds back requests until the end of a `with` block: `WRITES`, `WINDOWS` or `LISTS`."""

    def __init__(self, page, requests=WRITES):
        self.page, self.requests = page, requests
        self.held, self.holding = [], True

    def __enter__(self):
        self.page.route(self.requests, self._hold)
        return self

    def __exit__(self, *_):
        self.holding = False
        for route in self.held:
            route.fallback()

    def wait(self):
        """Returns once a request is being held."""
        for _ in range(1000):
            if self.held:
                return
            self.page.wait_for_timeout(20)
        raise AssertionError("The page sent no such request.")

    def _hold(self, route):
        if self.holding and (self.requests is LISTS or route.request.method != "GET"):
            self.held.append(route)
        else:
            route.fallback()
