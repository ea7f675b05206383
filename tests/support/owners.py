"""Shorthand for tests about owners."""

from urllib.parse import quote
from uuid import uuid4

from tests.support.api import Session, ok


class Owner:
    """An owner on the server behind `http`, by default one that no other test has."""

    def __init__(self, http, name=None):
        self.http = http
        self.name = f"owner{uuid4().hex}" if name is None else name

    def session(self, **fields):
        return Session(self.http, owner=self.name, **fields)

    def request(self, method, path="", body=None, *, headers=None):
        url = f"/v1/owners/{quote(self.name, safe='')}{path}"
        return self.http.request(method, url, json=body, headers=headers)

    def put(self, name, content, *, headers=None):
        return self.request("PUT", f"/context/{name}", {"content": content}, headers=headers)

    def erase(self, *, headers=None):
        return self.request("DELETE", headers=headers)

    def listed(self, **query):
        """The ids of their sessions."""
        return [session["id"] for session in self._items("/v1/sessions", query)]

    def found(self, text, **query):
        """The id of the session of each message that has `text`."""
        return [hit["session_id"] for hit in self._items("/v1/search", query | {"q": text})]

    def _items(self, path, query):
        query = query | {"owner": self.name}
        while True:
            page = ok(self.http.get(path, params=query))
            yield from page["data"]
            if not page["has_more"]:
                return
            query["after"] = page["next"]
