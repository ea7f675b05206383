"""Shorthand for tests that speak HTTP."""

import json


def user(text="Hi"):
    return {"role": "user", "content": text}


def assistant(text="Hello"):
    return {"role": "assistant", "content": text}


def system(text="Be brief."):
    return {"role": "system", "content": text}


def call(call_id="call_1", arguments="{}"):
    function = {"name": "look_up", "arguments": arguments}
    calls = [{"id": call_id, "type": "function", "function": function}]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(call_id="call_1", text="found"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def named(external_id, message):
    return {"message": message, "external_id": str(external_id)}


def chat(count, start=0):
    """Plain messages that say their own number."""
    return [(assistant if n % 2 else user)(f"m{n}") for n in range(start, start + count)]


def without(answer, *names):
    return {name: value for name, value in answer.items() if name not in names}


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def problem(response, status, code):
    body = ok(response, status)
    assert response.headers["content-type"].startswith("application/problem+json")
    assert (body["status"], body["code"]) == (status, code), body
    return body


class Session:
    """A new session on the server behind `http`."""

    def __init__(self, http, **fields):
        self.http = http
        self.id = ok(http.post("/v1/sessions", json=fields), 201)["id"]
        self.path = f"/v1/sessions/{self.id}"

    def request(self, method, path="", body=None, *, headers=None, **params):
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        return self.http.request(
            method, self.path + path, content=content, params=params, headers=headers
        )

    def read(self):
        return ok(self.request("GET"))

    def append(self, *messages):
        return ok(self.request("POST", "/messages", list(messages)), 201)["data"]

    def post(self, **body):
        """An append with options."""
        return ok(self.request("POST", "/messages", body), 201)

    def sync(self, messages, sync="all", **options):
        return self.post(messages=messages, sync=sync, **options)

    def branches(self):
        return ok(self.request("GET", "/branches"))["data"]

    def branch_records(self, branch):
        return ok(self.request("GET", f"/branches/{branch['id']}/messages"))["data"]

    def records(self):
        page = ok(self.request("GET", "/messages", limit=1000))
        records = page["data"]
        while page["has_more"]:
            page = ok(self.request("GET", "/messages", limit=1000, after=page["next"]))
            records += page["data"]
        return records

    def messages(self):
        return [record["message"] for record in self.records()]

    def window(self, **body):
        return ok(self.request("POST", "/window", body))
