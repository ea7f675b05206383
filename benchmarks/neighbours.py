"""Can one caller stall another? `python -m benchmarks.neighbours [INPUT...]`

A quiet caller takes a turn every 10 ms, first alone and then beside each harmful input, which is
kept up for a few seconds. The figure is its 99th percentile there over its median alone. It runs
in a process of its own, so that it never waits for the harmful callers' threads.
"""

import base64
import json
import multiprocessing
import random
import resource
import socket
import struct
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import Any

import httpx

from benchmarks.harness import Connection, Timing, database, machine, stopwatch
from tests.support.api import chat, user
from tests.support.server import Server

GOAL = 10
ALONE_SECONDS, BESIDE_SECONDS, PAUSE_SECONDS = 1.5, 4, 0.01
MODEL_SECONDS = 0.2
PATIENCE_SECONDS = 20
MIB = 2**20

Harm = Callable[[], str]
"""Keeps up a harmful input for `BESIDE_SECONDS`, and says how the harmful callers fared."""
Input = Callable[[Server], Harm]
"""Stores what the input needs, before the timing begins."""
INPUTS: dict[str, tuple[Input, dict[str, Any], int]] = {}


def harmful(
    quiet_message: dict[str, Any] | None = None, quiet_cap: int = 0
) -> Callable[[Input], Input]:
    def register(function: Input) -> Input:
        INPUTS[function.__name__] = (
            function,
            quiet_message or user("Is my order on its way?"),
            quiet_cap,
        )
        return function

    return register


def screenshot(size: int) -> str:
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1280, 720)
    data = header + random.Random(0).randbytes(size * 3 // 4)
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def picture(size: int) -> dict[str, Any]:
    return user([{"type": "image_url", "image_url": {"url": screenshot(size)}}])


MARKS = user("needle " + "\u0f73" * 20_000)


@harmful()
def storing_20_000_marks(server: Server) -> Harm:
    return partial(repeat, server, [("POST", "/v1/sessions/marks/messages?create=true", MARKS)])


@harmful()
def searching_20_000_marks(server: Server) -> Harm:
    create(server, "marks", messages=[MARKS])
    return partial(repeat, server, [("GET", "/v1/search?q=needle", None)])


@harmful(quiet_message=picture(300_000))
def four_bodies_declared_and_not_sent(server: Server) -> Harm:
    """Only a large body needs the room that these ask for, so the quiet caller sends one."""
    return partial(hold, server, 4, request_head(28 * MIB))


@harmful()
def idle_connections(server: Server) -> Harm:
    return partial(hold, server, 1040, b"")


@harmful()
def connections_stalled_in_a_body(server: Server) -> Harm:
    return partial(hold, server, 1040, request_head(100) + b"{")


@harmful()
def capped_sessions_of_screenshots(server: Server) -> Harm:
    """Sixteen sessions, each of 100 steps with a screenshot of 100 KB, take turns at once."""
    image = {"type": "input_image", "image_url": screenshot(100_000)}
    call = {"type": "function_call", "call_id": "a", "name": "look", "arguments": "{}"}
    step = [call, {"type": "function_call_output", "call_id": "a", "output": [image]}]
    settings = {"format": "openai_responses", "max_stored_messages": 201}
    create(server, "0", messages=[user("Book a flight."), *step * 100], **settings)
    for n in range(1, 16):
        ask(server, "POST", "/v1/sessions/0/fork", {"id": str(n)})
    turn = {"append": step, "max_tokens": 100_000}
    return partial(repeat, server, [("POST", f"/v1/sessions/{n}/window", turn) for n in range(16)])


@harmful(quiet_cap=100)
def the_same_beside_a_capped_caller(server: Server) -> Harm:
    """The quiet caller's turns then run in a transaction too."""
    return capped_sessions_of_screenshots(server)


@harmful()
def four_summary_backlogs(server: Server) -> Harm:
    """Each has 600,000 tokens."""
    for n in range(4):
        create(server, str(n), messages=[user(" word" * 1000)] * 600)
    return partial(summarise, server, 4)


@harmful()
def sixty_summaries_refused(server: Server) -> Harm:
    for n in range(60):
        create(server, str(n), messages=[user("Refuse this."), *chat(4)])
    return partial(summarise, server, 60)


@harmful()
def writers_on_one_session(server: Server) -> Harm:
    create(server, "shared", messages=chat(100))
    turn = {"append": user(), "max_tokens": 2000}
    return partial(repeat, server, [("POST", "/v1/sessions/shared/window", turn)] * 32)


@harmful()
def large_windows(server: Server) -> Harm:
    """Thirty-two callers ask for a window of 16 MB."""
    create(server, "large", messages=[picture(1_000_000)] * 16)
    return partial(repeat, server, [("GET", "/v1/sessions/large/window", None)] * 32)


def ask(server: Server, method: str, path: str, body: Any = None) -> None:
    with closing(Connection(server.port)) as http:
        http.request(method, path, body)


def create(server: Server, id: str, **fields: Any) -> None:
    ask(server, "POST", "/v1/sessions", {"id": id, **fields})


def repeat(server: Server, requests: list[tuple[str, str, Any]]) -> str:
    """Each request has a caller of its own, who sends it again as soon as it is answered."""
    deadline = time.monotonic() + BESIDE_SECONDS

    def call(method: str, path: str, body: Any) -> Counter[str]:
        outcomes = Counter[str]()
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        with closing(Connection(server.port)) as http:
            while time.monotonic() < deadline:
                outcomes["served" if succeeds(http, method, path, data) else "refused"] += 1
        return outcomes

    with ThreadPoolExecutor(len(requests)) as callers:
        outcomes = sum(callers.map(lambda request: call(*request), requests), Counter[str]())
    return f"{outcomes['served']} served, {outcomes['refused']} refused"


def succeeds(http: Connection, method: str, path: str, body: bytes | None) -> bool:
    try:
        http.request(method, path, body)
    except RuntimeError:
        return False
    return True


def request_head(length: int) -> bytes:
    head = f"POST /v1/sessions HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n"
    return head.encode()


def hold(server: Server, connections: int, sent: bytes) -> str:
    """Open connections that send this much and no more. Then see if a newcomer is served."""
    with ExitStack() as held, server.client(timeout=BESIDE_SECONDS) as newcomer:
        for _ in range(connections):
            held.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(sent)
        time.sleep(BESIDE_SECONDS)
        try:
            return f"a new connection took {stopwatch(partial(newcomer.get, '/healthz')):.0f} ms"
        except httpx.TimeoutException:
            return "a new connection got no answer"


def summarise(server: Server, sessions: int) -> str:
    """Have the sessions summarised. Then see how long a new session waits for its summary."""
    policy = {"auto_summary": True, "max_messages": 2, "max_tokens": 8000}
    for n in range(sessions):
        ask(server, "PATCH", f"/v1/sessions/{n}", {"policy": policy})
    time.sleep(BESIDE_SECONDS / 2)
    create(server, "new", messages=chat(6), policy=policy)
    start = time.monotonic()
    with closing(Connection(server.port)) as http:
        while not succeeds(http, "GET", "/v1/sessions/new/summary", None):
            if time.monotonic() > start + PATIENCE_SECONDS:
                return f"a new session had no summary after {PATIENCE_SECONDS} s"
            time.sleep(0.1)
    waited = time.monotonic() - start
    time.sleep(max(0, BESIDE_SECONDS / 2 - waited))
    return f"a new session's summary took {waited:.1f} s"


class SummarisingModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        prompt = self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(MODEL_SECONDS)
        choice = {"message": {"content": "They talked."}, "finish_reason": "stop"}
        with suppress(ConnectionError):  # The server is stopped in the middle of a call.
            self.send_response(400 if b"Refuse this." in prompt else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def summarising_model() -> Iterator[dict[str, str]]:
    """Yields the settings that point a server to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), SummarisingModel) as model:
        Thread(target=model.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{model.server_port}/v1"
        yield {"TRANSOM_SUMMARY_URL": url, "TRANSOM_SUMMARY_MODEL": "gpt-4o-mini"}
        model.shutdown()


def take_turns(port: int, message: dict[str, Any], stop: Event) -> tuple[list[float], int]:
    """The quiet caller. Returns each turn's milliseconds, and how many turns were refused."""
    turn = json.dumps({"append": message, "max_tokens": 2000}).encode()
    samples, served = list[float](), list[bool]()
    with closing(Connection(port)) as http:
        request = partial(succeeds, http, "POST", "/v1/sessions/quiet/window", turn)
        while not stop.wait(PAUSE_SECONDS):
            samples.append(stopwatch(lambda: served.append(request())))
    return samples, served.count(False)


class QuietCaller:
    def __init__(self, stack: ExitStack) -> None:
        context = multiprocessing.get_context("spawn")
        self._stop = stack.enter_context(context.Manager()).Event()
        self._process = stack.enter_context(ProcessPoolExecutor(1, context))

    def beside(
        self, work: Callable[[], Any], port: int, message: dict[str, Any]
    ) -> tuple[Timing, int, Any]:
        """Its timing and its refusals while `work` ran, and what that returned."""
        self._stop.clear()
        turns = self._process.submit(take_turns, port, message, self._stop)
        try:
            outcome = work()
        finally:
            self._stop.set()
        samples, refused = turns.result()
        return Timing(samples), refused, outcome


def measure(name: str, quiet: QuietCaller, settings: dict[str, str]) -> bool:
    """Print one input's figures, and return whether they meet the goal."""
    prepare, message, cap = INPUTS[name]
    with database() as url, Server(url, env=settings) as server:
        harm = prepare(server)
        create(server, "quiet", messages=chat(100), max_stored_messages=cap)
        beside = partial(quiet.beside, port=server.port, message=message)
        beside(partial(time.sleep, ALONE_SECONDS / 2))  # This warms the server up.
        alone, _, _ = beside(partial(time.sleep, ALONE_SECONDS))
        loaded, refused, outcome = beside(harm)
    ratio = loaded.p99 / alone.median
    print(
        f"{name.replace('_', ' '):34}{alone.median:7.1f}{loaded.p99:8.1f}{ratio:7.1f}"
        f"{len(loaded.samples):7}{refused:9}  {outcome}",
        flush=True,
    )
    return ratio <= GOAL and not refused


def main(names: list[str]) -> int:
    if unknown := set(names) - set(INPUTS):
        sys.exit(f"There is no input {min(unknown)}. The inputs are {', '.join(INPUTS)}.")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    print(f"{'The quiet caller, in ms':34} median     p99  ratio  turns  refused  The others")
    with ExitStack() as stack:
        quiet, settings = QuietCaller(stack), stack.enter_context(summarising_model())
        met = [measure(name, quiet, settings) for name in names or INPUTS]
    print(f"The goal is a ratio of at most {GOAL}. On {machine()}.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
