"""A stand-in on loopback for the three proxied APIs, which refuses long or invalid prompts.

A test can also put an answer of its own in `script`, which is then used for the next request.
"""

import gzip
import json
import random
import select
import socket
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, NamedTuple

import zstandard

from tests.support import provider_rules, replies
from tests.support.model import messages_of, size, tokens

_DECODERS = {None: bytes, "gzip": gzip.decompress, "zstd": zstandard.decompress}


class Api(NamedTuple):
    format: str
    path: str
    whole: Any
    events: Any


CHAT = Api("openai_chat", "/chat/completions", replies.completion, replies.completion_events)
RESPONSES = Api("openai_responses", "/responses", replies.response, replies.response_events)
MESSAGES = Api("anthropic", "/messages", replies.message, replies.message_events)
APIS = (CHAT, RESPONSES, MESSAGES)


class Received(NamedTuple):
    method: str
    path: str
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(_DECODERS[self.headers["Content-Encoding"]](self.body))


class Upstream:
    """If it is offered tools, each of its next `steps` replies makes two parallel calls."""

    def __init__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.upstream = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset()

    def reset(self):
        self.limit, self.steps, self.thinks = 10**9, 0, False
        self.received, self.refusals, self.script = [], [], deque()
        self.numbers = count(1)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, request):
        number, calls = next(self.numbers), []
        if request.get("tools") and self.steps:
            self.steps -= 1
            calls = [("look_up", f'{{"city": "{c} {number}"}}') for c in ("Zürich", "東京 🗼")]
        thinking = f"Thinking about № {number} 🤔" * self.thinks
        used = size(request) + tokens(request.get("system"))
        return replies.Reply(number, f"Reply {number}: naïve 🙂\u2028done", thinking, calls, used)

    def refusal_of(self, api, request):
        try:
            provider_rules.check(api.format, messages_of(request), types=False)
        except provider_rules.Refused as refusal:
            return {"type": "invalid_request_error", "message": str(refusal)}
        if (used := size(request) + tokens(request.get("system"))) <= self.limit:
            return None
        texts = {
            CHAT: f"This model's maximum context length is {self.limit} tokens. "
            f"However, your messages resulted in {used} tokens.",
            RESPONSES: "Your input exceeds the context window of this model.",
            MESSAGES: f"prompt is too long: {used} tokens > {self.limit} maximum",
        }
        code = {} if api is MESSAGES else {"code": "context_length_exceeded"}
        return {"type": "invalid_request_error", "message": texts[api], **code}


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.upstream = self.server.upstream
        self.received = Received(self.command, self.path, self.headers, body)
        self.upstream.received.append(self.received)
        path = self.path.partition("?")[0]
        self.api = next((api for api in APIS if path.endswith(api.path)), None)
        try:
            (self.upstream.script.popleft() if self.upstream.script else _Handler.answer)(self)
        except OSError:
            self.close_connection = True

    do_GET = do_POST = do_DELETE = do_HEAD = serve

    def answer(self):
        if self.api is None or self.command != "POST":
            return self.send_json(200, {"path": self.path})
        request = self.received.json
        if error := self.upstream.refusal_of(self.api, request):
            self.upstream.refusals.append(error)
            return self.send_json(400, {"type": "error", "error": error})
        if not request.get("stream"):
            return self.send_json(200, self.api.whole(self.upstream.reply_to(request)))
        self.begin_stream()
        rest, sizes = b"".join(self.events()), random.Random(len(self.upstream.received))
        while rest:
            self.write(rest[: (length := sizes.randint(1, 300))])
            rest = rest[length:]
        return self.write(b"")

    def events(self):
        return self.api.events(self.upstream.reply_to(self.received.json), self.received.json)

    def send_json(self, status, value, headers=()):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.begin(
            status,
            {"Content-Type": "application/json", "Content-Length": len(body), **dict(headers)},
        )
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def begin_stream(self):
        self.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, chunk):
        """An empty chunk ends the stream."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def is_hung_up_on(self, seconds=30):
        """Wait for the other side to close the connection."""
        self.close_connection = True
        if not select.select([self.connection], [], [], seconds)[0]:
            return False
        try:
            return self.connection.recv(1, socket.MSG_PEEK) == b""
        except ConnectionResetError:
            return True

    def log_message(self, *_):
        pass
