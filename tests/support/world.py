"""One of everything that the API can name, and a sound request for any endpoint."""

import json
from itertools import pairwise
from urllib.parse import quote
from uuid import uuid4

import msgspec

from tests.support.api import ok, user
from transom.messages import FORMATS
from transom.messages.content import Call, Message, Result, Text

SECRET = "xylophonequartz"
"""In every text that the world stores."""

_RELATIONSHIP = {"subject": "customer/7", "predicate": "placed", "object": "order/12"}
_QUERY = {"q": SECRET, **_RELATIONSHIP}


class World:
    def __init__(self, http, format="openai_chat", only=None):
        """`only` names the one kind of thing to make, as it follows `/v1/`."""
        self._http = http
        self.names = {"models": "gpt-4o", "owners": f"{SECRET}-{uuid4().hex}"}
        """What stands in a path after each of these words."""
        if only in (None, "sessions"):
            self._add_session(format)
        if only in (None, "owners"):
            self._add_owner()
        if only in (None, "graphs"):
            self._add_graph()
        if only in (None, "conversations"):
            self._add_conversation()

    def path_parameters(self, template):
        """A KeyError here means that a new kind of thing must be added to the world."""
        pairs = pairwise(template.split("/"))
        return {name[1:-1]: self.names[kind] for kind, name in pairs if name.startswith("{")}

    def query(self, endpoint):
        fields = msgspec.structs.fields(endpoint.query) if endpoint.query else ()
        query = {field.name: _QUERY[field.name] for field in fields if field.required}
        return query | ({"metadata.owner": SECRET} if endpoint.filters else {})

    def request(self, endpoint):
        """Arguments for `httpx.Client.request`."""
        names = self.path_parameters(endpoint.path)
        return {
            "method": endpoint.method,
            "url": endpoint.path.format_map({k: quote(v, safe="") for k, v in names.items()}),
            "params": self.query(endpoint),
            "content": json.dumps(endpoint.example) if endpoint.body else None,
        }

    def _add_session(self, format):
        step = (
            Message("assistant", [Call("call_1", "look_up", "{}")]),
            Message("tool", [Result("call_1", [Text(SECRET)], name="look_up")]),
        )
        tools = [body for message in step for body in FORMATS[format].write(message, None)]
        question, answer = (
            FORMATS[format].write(Message(role, [Text(SECRET)]), None)[0]
            for role in ("user", "assistant")
        )
        fields = {
            "format": format,
            "model": "claude-sonnet-4-5" if FORMATS[format].needs_model else "gpt-4o",
            "system_prompt": SECRET,
            "messages": [question, *tools, answer, question],
            "metadata": {"owner": SECRET},
            "owner": self.names["owners"],
        }
        session = ok(self._http.post("/v1/sessions", json=fields), 201)["id"]
        path = f"/v1/sessions/{session}"
        aside = {"message": question, "external_id": SECRET, "original": SECRET}
        ok(self._http.post(f"{path}/messages", json=aside), 201)
        ok(self._http.post(f"{path}/messages", json={"rewind_from": -1, "keep_branch": True}), 201)
        self.names["branches"] = ok(self._http.get(f"{path}/branches"))["data"][0]["id"]
        ok(self._http.put(f"{path}/context/notes", json={"content": SECRET}))
        ok(self._http.put(f"{path}/summary", json={"text": SECRET, "through": 1}))
        recorded = {"record": True, "instructions": SECRET}
        self.names["windows"] = ok(self._http.post(f"{path}/window", json=recorded))["window_id"]
        self.names |= {
            "sessions": session,
            "messages": "-1",
            "results": "call_1",
            "context": "notes",
        }

    def _add_owner(self):
        self.names["context"] = "notes"
        path = f"/v1/owners/{self.names['owners']}/context/notes"
        ok(self._http.put(path, json={"content": SECRET}))

    def _add_graph(self):
        graph = {
            "entities": {"customer/7": {"name": SECRET}, "order/12": {"note": SECRET}},
            "relationships": [_RELATIONSHIP],
            "documents": {"refunds": SECRET},
        }
        self.names |= {"graphs": uuid4().hex, "entities": "customer/7", "documents": "refunds"}
        ok(self._http.post(f"/v1/graphs/{self.names['graphs']}", json=graph))

    def _add_conversation(self):
        fields = {"items": [user(SECRET)], "metadata": {"owner": SECRET}}
        conversation = ok(self._http.post("/v1/conversations", json=fields))["id"]
        [item] = ok(self._http.get(f"/v1/conversations/{conversation}/items"))["data"]
        self.names |= {"conversations": conversation, "items": item["id"]}
