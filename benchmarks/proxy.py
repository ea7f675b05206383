"""What does the proxy add? `python -m benchmarks.proxy airline.jsonl`

It times a stream's first byte from a stand-in, directly and through the proxy, beside an append.
Then it holds many streams open on one worker, and reads that worker's memory.
"""

import argparse
import asyncio
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count, cycle
from pathlib import Path
from typing import Any

from benchmarks.agent import time_append
from benchmarks.harness import (
    Connection,
    Conversations,
    Timing,
    database,
    machine,
    worker_megabytes,
)
from tests.support import replies
from tests.support.model import tokens
from tests.support.server import Server, free_port, wait_until

SIZES = (8_000, 32_000, 128_000)
TURNS, CONVERSATIONS = 10, 20
PROXIED = "/proxy/main/chat/completions"
TEXT = "I have found your booking, and can change it for you. Shall I go ahead?"


async def _answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The stand-in does not parse a request. On the path `/held/…`, its stream never ends."""
    events = replies.completion_events(replies.Reply(1, TEXT, "", [], 0), {})
    chunks = [b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*events, b""]]
    start = (
        b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    )
    while head := await reader.readline():
        head += await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        writer.write(start + chunks[0])
        while b"/held/" in head and not writer.is_closing():
            writer.write(chunks[1])
            await asyncio.sleep(0.2)
        await asyncio.sleep(0.005)  # No model writes its whole reply at once.
        writer.write(b"".join(chunks[1:]))


async def _serve(port: int) -> None:
    await (await asyncio.start_server(_answer, "127.0.0.1", port, backlog=1024)).serve_forever()


@contextmanager
def stand_in() -> Iterator[int]:
    port = free_port()
    program = f"import uvloop, benchmarks.proxy as it; uvloop.run(it._serve({port}))"
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: _is_listening(port))
            yield port
        finally:
            process.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Stream:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._seen = b""

    def begin(self, path: str, history: list[Any], session: str = "") -> float:
        """Returns the milliseconds until the first event."""
        body = json.dumps({"model": "gpt-4.1", "stream": True, "messages": history}).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nTransom-Session: {session}\r\n"
        request, self._seen = f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body, b""
        start = time.perf_counter()
        self._socket.sendall(request)
        self.read_until(b"data: ")
        if path.startswith("/proxy") and b"transom-window" not in self._seen:
            raise RuntimeError(f"The request was not fitted: {self._seen[:400]!r}")
        return (time.perf_counter() - start) * 1000

    def read_until(self, mark: bytes = b"\r\n0\r\n\r\n") -> None:
        while mark not in self._seen:
            if not (chunk := self._socket.recv(2**16)):
                raise RuntimeError(f"The answer broke off: {self._seen[:400]!r}")
            self._seen += chunk

    def close(self) -> None:
        self._socket.close()


def history_of(data: Conversations, size: int, number: int) -> list[Any]:
    """About `size` tokens, up to a question. No two begin alike."""
    history = [data.prompt, {"role": "user", "content": f"This is conversation {number}."}]
    size -= tokens(data.prompt)
    for message in cycle(data.messages[1:]):
        if size <= 0 and message["role"] == "user":
            break
        history.append(message)
        size -= tokens(message)
    return history


def as_resent(message: dict[str, Any]) -> dict[str, Any]:
    """Clients seldom spell a reply as the provider did, which makes it harder to recognise."""
    return dict(reversed(message.items())) if message["role"] == "assistant" else message


def first_byte(server: Server, port: int, data: Conversations) -> None:
    """Each conversation's first request stores its history, and is timed apart from the others."""
    numbers, http = count(), Connection(server.port)
    http.fill("plain", data.history(100))
    with closing(http), closing(Stream(port)) as direct, closing(Stream(server.port)) as proxied:
        for size, is_named in ((size, is_named) for size in SIZES for is_named in (True, False)):
            first, later, directly, append = (Timing([]) for _ in range(4))
            for number in (next(numbers) for _ in range(CONVERSATIONS)):
                history, session = history_of(data, size, number), f"s{number}" * is_named
                for turn in range(TURNS + 1):
                    history.append(data.questions[turn])
                    append.samples.append(time_append(http, data, turn))
                    directly.samples.append(direct.begin("/chat/completions", history))
                    direct.read_until()
                    (later if turn else first).samples.append(
                        proxied.begin(PROXIED, history, session)
                    )
                    proxied.read_until()
                    history = history if turn else list(map(as_resent, history))
                    history.append(as_resent({"role": "assistant", "content": TEXT}))
            added = later.median - directly.median
            print(
                f"| {size:,} | {len(history):,} | {'Named' if is_named else 'Matched'} "
                f"| {added:.1f} ms | {added / append.median:.1f} "
                f"| {first.median - directly.median:.0f} ms |",
                flush=True,
            )


def open_streams(server: Server, data: Conversations, streams: int) -> None:
    with ExitStack() as held:
        opened = [held.enter_context(closing(Stream(server.port))) for _ in range(streams)]
        for number, stream in enumerate(opened):
            stream.begin("/proxy/main/held/chat/completions", history_of(data, SIZES[0], number))
        time.sleep(10)
        print(f"With {streams} open streams, a worker has {worker_megabytes(server.pid):.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the proxy.")
    parser.add_argument("file", type=Path)
    parser.add_argument("--streams", type=int, default=500)
    options = parser.parse_args()
    data = Conversations(options.file)
    print(machine())
    with database() as url, stand_in() as port:
        upstream = [f"--upstream=main=http://127.0.0.1:{port}"]
        with Server(url, args=upstream) as server:
            first_byte(server, port, data)
        with Server(url, args=upstream, env={"TRANSOM_IDLE_TIMEOUT": "300"}) as server:
            open_streams(server, data, options.streams)


if __name__ == "__main__":
    main()
