"""One request of each kind that writes to a session."""

from typing import NamedTuple

from tests.support.api import Session, assistant, chat, ok, user

SECRET = "words-of-a-user"
NOTED = {"message": user(SECRET), "metadata": {"note": SECRET}, "original": [SECRET]}


class Write(NamedTuple):
    method: str
    path: str
    body: object = None

    def url(self, session):
        return session.path + self.path.format_map(vars(session))

    def send(self, session, key=None, etag=None):
        headers = {"Idempotency-Key": key, "If-Match": etag}
        return session.http.request(
            self.method,
            self.url(session),
            json=self.body,
            headers={name: value for name, value in headers.items() if value is not None},
        )


WRITES = {
    "append": Write("POST", "/messages", [NOTED, user()]),
    "append or create": Write("POST", "/messages?create=true", NOTED),
    "rewind": Write("POST", "/messages", {"messages": [NOTED], "rewind_to": 1}),
    "branch": Write(
        "POST", "/messages", {"messages": [NOTED], "rewind_from": 2, "keep_branch": True}
    ),
    "sync": Write("POST", "/messages", {"messages": [*chat(2), NOTED], "sync": "all"}),
    "sync a tail": Write(
        "POST", "/messages", {"messages": [NOTED | {"external_id": "a"}], "sync": "tail"}
    ),
    "window and sync": Write("POST", "/window", {"append": [*chat(2), NOTED], "sync": "all"}),
    "activate": Write("POST", "/branches/{branch_id}/activate"),
    "remove branch": Write("DELETE", "/branches/{branch_id}"),
    "replace all": Write("PUT", "/messages", [NOTED]),
    "clear": Write("DELETE", "/messages"),
    "replace": Write("PUT", "/messages/1", NOTED),
    "pin": Write("PATCH", "/messages/1", {"pinned": True, "metadata": {"note": SECRET}}),
    "remove": Write("DELETE", "/messages/-1"),
    "prompt": Write("PUT", "/system-prompt", {"content": SECRET}),
    "window": Write("POST", "/window", {"append": NOTED}),
    "reply": Write(
        "POST", "/messages", {"messages": [assistant(SECRET)], "usage": {"prompt_tokens": 30}}
    ),
    "recorded window": Write("POST", "/window", {"append": NOTED, "record": True}),
    "window and rewind": Write("POST", "/window", {"append": NOTED, "rewind_to": 1}),
    "settings": Write("PATCH", "", {"metadata": {"note": SECRET}, "ttl_seconds": 600}),
    "owner": Write("PATCH", "", {"owner": SECRET}),
    "summary": Write("PUT", "/summary", {"text": SECRET, "through": 1}),
    "remove summary": Write("DELETE", "/summary"),
    "section": Write("PUT", "/context/facts", {"content": SECRET}),
    "remove section": Write("DELETE", "/context/facts"),
    "delete": Write("DELETE", ""),
}


def filled(http, **fields):
    """A session that each of the writes would change."""
    session = Session(http, messages=[*chat(3), NOTED, user("Set aside")], **fields)
    session.post(rewind_from=-1, keep_branch=True)
    session.branch_id = session.branches()[0]["id"]
    ok(session.request("PUT", "/summary", {"text": "So far.", "through": 0}))
    ok(session.request("PUT", "/context/facts", {"content": "A fact."}))
    session.window_id = session.window(record=True)["window_id"]
    return session
