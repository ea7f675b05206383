"""Shorthand for tests that speak HTTP to the proxy."""

import json

from tests.support.api import ok, user
from tests.support.upstream import CHAT, MESSAGES, RESPONSES

MODELS = {CHAT: "gpt-4o", RESPONSES: "gpt-4o", MESSAGES: "claude-sonnet-4-5"}


def body_for(api, messages, **fields):
    limit = {"max_tokens": 100} if api is MESSAGES else {}
    key = "input" if api is RESPONSES else "messages"
    return {"model": MODELS[api], **limit, key: messages, **fields}


def transom_headers(**values):
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in values.items()}
    return {f"Transom-{name}": text.encode() for name, text in texts.items()}


def ask(http, api, messages, *, upstream="main", headers=None, fields=None, **transom):
    body = body_for(api, messages, **fields or {})
    headers = (headers or {}) | transom_headers(**transom)
    return http.post(f"/proxy/{upstream}{api.path}", json=body, headers=headers)


def reply_in(api, response):
    """The messages that a client would add to its history."""
    answer = ok(response)
    if api is CHAT:
        return [answer["choices"][0]["message"]]
    if api is RESPONSES:
        return answer["output"]
    return [{"role": "assistant", "content": answer["content"]}]


def records(http, session, **options):
    page = http.get(f"/v1/sessions/{session}/messages", params={"limit": 1000}, **options)
    return ok(page)["data"]


def stored(http, session, **options):
    return [record["message"] for record in records(http, session, **options)]


class Chat:
    """A client that keeps its own history, and sends all of it on each turn."""

    def __init__(self, http, api, history=(), **options):
        self.http, self.api, self.history, self.options = http, api, list(history), options

    def say(self, text):
        """Returns the session that was used."""
        self.history.append(user(text))
        self.last = ask(self.http, self.api, self.history, **self.options)
        self.history += reply_in(self.api, self.last)
        return self.last.headers["transom-session"]
