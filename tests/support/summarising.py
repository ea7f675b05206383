"""A stand-in for the operator's summarising endpoint, with a scripted model for each session."""

import json
import re
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.api import user

WORD = re.compile(r"w\d+w")


class Model:
    """Summarises a session's prompt as the numbered words in it, unless told to misbehave.

    A step of the script is an answer, "wait", None to behave, or a function of the request that
    gives an answer or None.
    """

    def __init__(self, *script):
        self.tag = uuid.uuid4().hex
        self.script = list(script)
        self.requests, self.times = [], []
        self.go_on = threading.Event()

    def answer(self, request):
        self.requests.append(request)
        self.times.append(time.monotonic())
        step = self.script.pop(0) if self.script else None
        if step == "wait":
            self.go_on.wait(30)
        elif step := step(request) if callable(step) else step:
            return step
        return saying(" ".join(WORD.findall(request["messages"][1]["content"])))

    def said(self, numbers, padding=""):
        return [user(f"{self.tag} w{n}w{padding}") for n in numbers]


def saying(text, finish_reason="stop"):
    message = {"role": "assistant", "content": text}
    return 200, {}, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def words(numbers):
    return " ".join(f"w{n}w" for n in numbers)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        assert self.path == "/v1/chat/completions?api-version=2024-10-21"
        assert (self.headers["authorization"], self.headers["api-key"]) == ("Bearer key", "key")
        model = next(model for model in self.server.models if model.tag in body)
        status, headers, answer = model.answer(json.loads(body))
        with suppress(OSError):  # Transom may have given up.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def summarising_endpoint():
    """Add a `Model` to its `models` for each session. `url` has a query, as Azure's do."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as endpoint:
        endpoint.models = []
        endpoint.url = f"http://127.0.0.1:{endpoint.server_port}/v1?api-version=2024-10-21"
        threading.Thread(target=endpoint.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield endpoint
        finally:
            for model in endpoint.models:
                model.go_on.set()
            endpoint.shutdown()
