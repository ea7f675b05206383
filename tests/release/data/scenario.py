"""Uses every feature that stores something, and lists the requests that show what was stored.

When a new feature stores something, use it here, so that the next release's recording has it.
"""

from urllib.parse import quote

from tests.release.data import conversations
from tests.release.data.conversations import recipe
from tests.release.data.exchanges import request, send
from tests.support import ai_sdk, converse, gemini
from tests.support.api import assistant, named, ok, result, user
from tests.support.server import wait_until

KEYS = {
    "default": ["--name", "backend"],
    "reader": ["--read-only"],
    "revoked": [],
    "expiring": ["--expires", "30d"],
    "acme": ["--tenant", "acme"],
    "importer": ["--tenant", "importer"],
}
BACKLOG = {"session": "backlog", "evicted": ["What is step 1?", "Stir for 1 minutes."]}
# Each text, under the way in which people type it.
SPELLINGS = {
    "lodz": "Łódź",
    "المدرسة": "المَدْرَسَةِ",
    "שלום": "שָׁלוֹם",
    "tromso 2024": "Tromsø ٢٠٢٤",
}

_S = "/v1/sessions"
_CLAUDE = "claude-sonnet-4-5"
_SESSIONS = (
    *("chat", "responses", "anthropic", "edited", "capped", "fork"),
    *("sections", "summarised", "automatic", "backlog", "conversation"),
    *("gemini", "converse", "ai-sdk", "followed", "evicting", "owned", "recorded", "thinking"),
)
_OTHER_FORMATS = {
    "gemini": (gemini, gemini.MODEL),
    "converse": (converse, converse.CLAUDE),
    "ai-sdk": (ai_sdk, "gpt-5"),
}
_PROXIED = "POST /proxy/model/chat/completions"
_SEARCHES = ("kettle", '"the teapot"', "cafe MULLER", "hauptstrasse", "退款", "ДОСТАВКА", "whisk")
_ERASED_WORDS = ("misspelt", "regretted")


class Scenario:
    def __init__(self, http, keys):
        self._http, self._keys = http, keys
        self.retries = []
        """The writes that had an idempotency key."""

    def store(self, model):
        """`model` is the server's summariser, and its upstream."""
        self._store_formats()
        self._store_edits()
        self._store_context()
        self._store_conversation()
        self._store_syncs()
        self._store_owner()
        self._store_windows()
        self._store_proxied(model)
        self._store_summaries(model)
        self._store_ended_sessions()

    def reads(self):
        """These change nothing."""
        cursor = self._read(f"{_S}/chat/messages?limit=8")["next"]
        converted = "window?max_tokens=2000&output_format="
        lines = [
            *self.session_reads(),
            _S,
            f"{_S}?metadata.customer=ada",
            f"{_S}?metadata.customer=ada&metadata.priority=2",
            f"{_S}/chat/messages?after={cursor}",
            f"{_S}/chat/messages/{self._read(f'{_S}/chat/messages/4')['id']}",
            f"{_S}/chat/transcript",
            f"{_S}/chat/{converted}anthropic&model={_CLAUDE}",
            f"{_S}/responses/{converted}openai_chat",
            f"{_S}/anthropic/{converted}openai_responses&model=gpt-4o",
            f"{_S}/chat/window?model=gpt-4&max_tokens=120&strategy=middle_out",
            f"{_S}/chat/window?until=4&keep_tool_results=0",
            # Where these are cut depends on the tokens of messages that were evicted.
            *(f"{_S}/capped/window?max_tokens={most}&stride=0.5" for most in (50, 64, 80, 90)),
            f"{_S}/edited/system-prompt",
            f"{_S}/expired",
            f"{_S}/deleted",
            *(f"/v1/search?q={quote(words)}" for words in (*_SEARCHES, *_ERASED_WORDS)),
            *(f"/v1/search?q={quote(words)}" for words in SPELLINGS.values()),
            "/v1/search?q=stir&session_id=capped",
            "/v1/search?q=marmalade+jar&order=relevance&owner=ada",
            f"{_S}?owner=ada&order=last_message",
            "/v1/owners/ada/context",
            f"{_S}/followed/messages/ext:2",
            f"{_S}/followed/branches",
            f"{_S}/followed/branches/{self._branch}/messages",
            f"{_S}/recorded/windows",
            *(f"{_S}/recorded/windows/{window}" for window in self._recordings),
            "/v1/graphs/shop",
            "/v1/graphs/shop/entities/customer/ada",
            "/v1/graphs/shop/documents/returns",
            "/v1/graphs/shop/relationships?subject=order/12&predicate=holds&object=item/kettle",
            "/v1/conversations/conversation/items",
            f"/v1/conversations/{self._conversation}/items",
            f"/v1/conversations/{self._conversation}/items?order=asc&after=msg_removed",
        ]
        return [
            *(request(f"GET {line}") for line in lines),
            request("POST /v1/graphs/shop/query", {"entity_ids": ["item/kettle"], "depth": 2}),
            *(request("GET /v1/access", key=key) for key in (*KEYS, "none")),
            request(f"GET {_S}", key="acme"),
            request(f"GET {_S}/chat/messages", key="acme"),
            request("GET /v1/search?q=kettle", key="acme"),
            request("GET /v1/graphs/shop", key="acme"),
            request(f"GET {_S}/edited/system-prompt", key="reader"),
            request(f"POST {_S}/edited/messages", user(), key="reader"),
        ]

    @staticmethod
    def session_reads():
        """The paths of all that an export carries."""
        parts = ("", "/messages", "/window?include=records")
        return [
            *(f"{_S}/{name}{part}" for name in _SESSIONS for part in parts),
            *(f"{_S}/{name}/context" for name in ("sections", "fork")),
            *(f"{_S}/{name}/summary" for name in ("summarised", "automatic")),
        ]

    def writes(self):
        """Each change is followed by a read that depends on what was stored before it."""
        etag = send(self._http, self._keys, request(f"GET {_S}/chat")).headers["etag"]
        return [
            request(f"POST {_S}/chat/messages", user(), if_match=self._stale_etag),
            request(f"POST {_S}/chat/messages", user("Other words"), idempotency_key="append"),
            request(f"POST {_S}/chat/messages", result("call_unanswered", "Sent."), if_match=etag),
            request(f"POST {_S}/chat/window", {"append": user("When?"), "max_messages": 4}),
            request(f"GET {_S}/chat"),
            request(f"POST {_S}/anthropic/window", {"append": assistant("It is on its way.")}),
            request(f"PUT {_S}/responses/messages/1", user("What does the jug cost?")),
            request(f"DELETE {_S}/responses/messages/-1"),
            request("GET /v1/search?q=cost"),
            request("GET /v1/search?q=euros"),
            request(f"PATCH {_S}/edited/messages/1", {"pinned": False}),
            request(f"POST {_S}/edited/messages", {"messages": [user("Again")], "rewind_to": 1}),
            request(f"GET {_S}/edited/window"),
            request(f"POST {_S}/capped/window", {"append": recipe(2, start=20)}),
            request(f"GET {_S}/capped"),
            request(f"POST {_S}/sections/fork", {"id": "second-fork"}),
            request(f"GET {_S}/second-fork/transcript"),
            request("POST /v1/graphs/shop", conversations.GRAPH | {"entities": {"order/12": 0}}),
            request(f"DELETE {_S}/sections/context/policy"),
            request(f"GET {_S}/sections/window"),
            # A new system prompt deletes a caller's summary, but not an automatic one.
            request(f"PUT {_S}/summarised/system-prompt", {"content": "Be exact."}),
            request(f"GET {_S}/summarised/summary"),
            request(f"PUT {_S}/automatic/system-prompt", {"content": "Be exact."}),
            request(f"GET {_S}/automatic/summary"),
            request("POST /v1/conversations/conversation/items", {"items": [user("Bye")]}),
            request(f"POST {_S}/followed/branches/{self._branch}/activate"),
            request(f"GET {_S}/followed/messages"),
            request(f"POST {_S}/evicting/messages", {"messages": recipe(4), "sync": "all"}),
            request(f"POST {_S}/thinking/messages", self._late_reply),
            request(f"GET {_S}/thinking/window"),
            request(f"DELETE {_S}/recorded/messages/1"),
            request(f"GET {_S}/recorded/windows/{self._recordings[0]}"),
            self._proxied([*self._proxied_history, user("And then?")]),
            request(f"GET {_S}/{self._proxied_session}/messages?order=desc&limit=2"),
            request("DELETE /v1/owners/ada"),
            request(f"POST {_S}", {"id": "expired"}),
            request(f"POST {_S}", {"id": "chat"}),
            request(f"DELETE {_S}?metadata.customer=ada"),
            request("GET /v1/search?q=kettle"),
            request(f"GET {_S}/chat/transcript", key="acme"),
        ]

    def _store_formats(self):
        self._create(
            "chat",
            system_prompt="You help a kitchen shop's customers.",
            metadata={"customer": "ada", "priority": 2, "tags": ["broken", "é"]},
            ttl_seconds=3600,
        )
        first = self._write(f"POST {_S}/chat/messages", conversations.CHAT, once="append")
        self._stale_etag = first.headers["etag"]
        self._write(f"POST {_S}/chat/messages", conversations.AS_SPELLED, once="append-one")
        self._create("responses", format="openai_responses", messages=conversations.RESPONSES)
        self._create(
            "anthropic",
            format="anthropic",
            model=_CLAUDE,
            system_prompt=[{"type": "text", "text": "Check the stock first."}],
            messages=conversations.ANTHROPIC,
        )
        for name, (format, model) in _OTHER_FORMATS.items():
            messages = [format.user("Look it up."), *format.step("a", "b")]
            self._create(name, format=format.FORMAT, model=model, messages=messages)
        self._create("spellings", messages=[user(text) for text in SPELLINGS.values()])
        for text in SPELLINGS.values():
            self._write(f"POST {_S}/spellings/messages", user(f"Again: {text}"))
        theirs = {
            "id": "chat",
            "messages": [user("Acme's kettle")],
            "metadata": {"customer": "ada"},
        }
        self._write(f"POST {_S}", theirs, key="acme", once="create")
        # With no id given, a session's id is derived from the idempotency key.
        self._write(f"POST {_S}", {}, key="acme", once="create-unnamed")
        self._write(f"POST {_S}/chat/fork", {}, key="acme", once="fork-unnamed")

    def _store_edits(self):
        self._create("edited", messages=[user("This is misspelt."), *recipe(2), user("regretted")])
        self._write(f"PUT {_S}/edited/messages/0", user("Teach me porridge."), once="replace")
        self._write(f"DELETE {_S}/edited/messages/2", once="remove")
        patch = {"pinned": True, "metadata": {"stars": 5}}
        self._write(f"PATCH {_S}/edited/messages/0", patch, once="patch")
        turn = {"append": user("Is it done?"), "rewind_to": -2}
        self._write(f"POST {_S}/edited/window", turn, once="turn")
        self._write(f"PUT {_S}/edited/system-prompt", {"content": "I came last."}, once="prompt")
        self._write(f"PATCH {_S}/edited", {"metadata": {"customer": "bo"}}, once="settings")
        policy = {"max_tokens": 70, "stride": 0.3}
        self._create("capped", system_prompt="Be brief.", max_stored_messages=9, policy=policy)
        for step in range(1, 8):
            self._write(f"POST {_S}/capped/messages", recipe(1, start=step))

    def _store_context(self):
        self._write("POST /v1/graphs/shop", conversations.GRAPH, once="graph")
        self._create("sections", system_prompt="Use the context.", messages=recipe(2))
        text = {"content": "No refunds on food.", "sources": [{"type": "document", "id": "food"}]}
        graph = {"graph": "shop", "entity_ids": ["customer/ada"], "document_ids": ["returns"]}
        self._write(f"PUT {_S}/sections/context/policy", text, once="section")
        self._write(f"PUT {_S}/sections/context/customer", graph | {"depth": 2, "weight": 2})
        fork = {"id": "fork", "until": 2, "metadata": {"customer": "ada"}}
        self._write(f"POST {_S}/sections/fork", fork, once="fork")

    def _store_conversation(self):
        """One is made as a session and used as a conversation, and one the other way round."""
        self._create("conversation", format="openai_responses")
        items = {"items": [user("Hello"), conversations.RESPONSES[5] | {"content": "Welcome."}]}
        self._write("POST /v1/conversations/conversation/items", items, once="items")
        removed = user("Never mind.") | {"type": "message", "id": "msg_removed"}
        new = {"items": [removed, user("Do you ship?")], "metadata": {"topic": "post"}}
        self._conversation = self._write("POST /v1/conversations", new).json()["id"]
        self._write(f"DELETE /v1/conversations/{self._conversation}/items/msg_removed")

    def _store_syncs(self):
        first = {"original": {"parts": ["Hi"]}, "created_at": "2024-05-06T07:08:09Z"}
        history = [named(1, user("Hi")) | first, named(2, assistant()), named(3, user("Oats?"))]
        self._create("followed", messages=history)
        edited = {"messages": [*history[:2], named(4, user("Rye?"))], "sync": "all"}
        self._write(f"POST {_S}/followed/messages", edited, once="sync")
        self._branch = self._read(f"{_S}/followed/branches")["data"][0]["id"]
        self._create("evicting", max_stored_messages=3)
        self._write(f"POST {_S}/evicting/messages", {"messages": recipe(3), "sync": "all"})

    def _store_owner(self):
        """A search by relevance makes the index that recall uses too."""
        self._create("owned", owner="ada", messages=[user("A jar of marmalade"), *recipe(40)])
        self._write("PUT /v1/owners/ada/context/diet", {"content": "No nuts."}, once="owner")
        self._read("/v1/search?q=marmalade&order=relevance&owner=ada")

    def _store_windows(self):
        """Recordings, a count that usage has corrected, and thinking that is bound to a window."""
        policy = {"max_tokens": 2000, "record": True}
        claude = {"format": "anthropic", "policy": policy}
        self._create("recorded", **claude, model=_CLAUDE, system_prompt="Be brief.")
        self._recordings = []
        for text in ("Tell me about oats. " * 40, "And about rye."):
            turn = {"append": user(text), "instructions": "Use metric units."}
            self._recordings.append(
                self._write(f"POST {_S}/recorded/window", turn).json()["window_id"]
            )
            usage = {"input_tokens": 200, "cache_read_input_tokens": 20, "output_tokens": 5}
            self._write(f"POST {_S}/recorded/messages", {"messages": [assistant()], "usage": usage})
        self._create("thinking", format="anthropic", model="claude-opus-5-5")
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}
        reply = assistant([thought, {"type": "text", "text": "Porridge."}])
        self._write(f"POST {_S}/thinking/window", {"append": user("Breakfast?")})
        self._write(f"POST {_S}/thinking/messages", reply)
        window = self._write(f"POST {_S}/thinking/window", {"append": user("Lunch?")}).json()
        self._late_reply = {"messages": [reply], "window_id": window["window_id"]}

    def _store_proxied(self, model):
        """The answer to the next request gives the size of its window, and so shows the limit."""
        limit, model.limit = model.limit, 300
        history = [*recipe(20), user("Is that all?")]
        answer = send(self._http, self._keys, self._proxied(history))
        self._proxied_history = [*history, ok(answer)["choices"][0]["message"]]
        self._proxied_session, model.limit = answer.headers["transom-session"], limit

    def _proxied(self, history):
        body = {"model": "gpt-4o", "messages": history}
        return request(_PROXIED, body, key="none", transom_key=self._keys["default"])

    def _store_summaries(self, model):
        policy = {"max_tokens": 400, "max_messages": 2}
        self._create("summarised", system_prompt="Be brief.", messages=recipe(2), policy=policy)
        summary = {"text": "Step 1 takes a minute.", "through": 2}
        self._write(f"PUT {_S}/summarised/summary", summary, once="summary")
        policy |= {"auto_summary": True}
        self._create("automatic", system_prompt="Be brief.", messages=recipe(2), policy=policy)
        automatic = request(f"GET {_S}/automatic/summary")
        wait_until(lambda: send(self._http, self._keys, automatic).is_success)
        model.limit = 0  # It now refuses every call, so what is evicted stays in the backlog.
        self._create("backlog", messages=recipe(1), max_stored_messages=2, policy=policy)
        self._write(f"POST {_S}/backlog/messages", recipe(1, start=2))
        wait_until(lambda: "summary_error" in self._read(f"{_S}/backlog"))

    def _store_ended_sessions(self):
        """The last session expires once the server has stopped, so its rows are in the dump."""
        self._create("deleted", metadata={"customer": "cy"})
        self._write(f"DELETE {_S}?metadata.customer=cy", once="erase")
        self._create("expired", messages=[user("An expired kettle")], ttl_seconds=3)

    def _create(self, name, **fields):
        """The budget is given, since a model's own limit may change with its library's data."""
        self._write(f"POST {_S}", {"id": name, "policy": {"max_tokens": 2000}, **fields})

    def _write(self, line, body=None, *, key="default", once=None):
        exchange = request(line, body, key=key, **({"idempotency_key": once} if once else {}))
        response = send(self._http, self._keys, exchange)
        assert response.is_success, f"{line}: {response.text}"
        if once:
            self.retries.append(exchange)
        return response

    def _read(self, path):
        return ok(send(self._http, self._keys, request(f"GET {path}")))
