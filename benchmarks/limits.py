"""Is input at each limit served in 1 GiB, and does it hold others up? `python -m benchmarks.limits`

Linux only. Name any of `served`, `refused`, `neighbours`, `crowd` and `answers` to run only those.
"""

import base64
import json
import random
import re
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, repeat
from pathlib import Path

import httpx

from benchmarks.harness import Connection, Timing, database, machine, stopwatch, workers
from tests.support.api import chat, user
from tests.support.server import Server

MIB = 2**20
CAP = 1024 * MIB
VALUES = 2_000_000
CALLERS = 64
READS = (
    "window?max_tokens=8000",
    "window?max_tokens=100000000",
    "messages?limit=1000",
    "transcript",
)


def encode(value: object, *, escaped: bool = False) -> bytes:
    return json.dumps(value, ensure_ascii=escaped, separators=(",", ":")).encode()


def prose(size: int) -> str:
    text = " ".join(Path(__file__).parents[1].joinpath("docs/windows.md").read_text().split())
    text = re.sub(r"[^\w ,.]", "", text, flags=re.ASCII)
    return (text * (size // len(text) + 1))[:size]


def drawn(first: int, kinds: int, length: int) -> str:
    rng = random.Random(0)
    block = "".join(chr(first + rng.randrange(kinds)) for _ in range(100_003))
    return (block * (length // len(block) + 1))[:length]


def filled(item: bytes, values: int, *, each: int = 1) -> bytes:
    """A message of about `values` JSON values, in a block of unknown type, which is walked."""
    items = b",".join(repeat(item, (values - 10) // each))
    return b'{"role":"user","content":[{"type":"x","x":[%s]}]}' % items


def blocks(values: int) -> bytes:
    items = b",".join(repeat(b'{"type":"x"}', (values - 10) // 2))
    return b'{"role":"user","content":[%s]}' % items


def nested(depth: int) -> bytes:
    return b'{"role":"user","content":"","x":%s%s}' % (b"[" * (depth - 1), b"]" * (depth - 1))


def described(size: int) -> bytes:
    return encode({"message": user(), "metadata": {"note": "m" * (size - 11)}})


def pins(number: int) -> bytes:
    return encode([{"message": message, "pinned": True} for message in chat(number)])


# Each makes a body at so many times its limit.
LIMITS: dict[str, Callable[[int], bytes]] = {
    "32 MiB body": lambda times: encode(user(prose(times * 32 * MIB - 28))),
    "values: numbers": lambda times: filled(b"0.5", times * VALUES),
    "values: empty objects": lambda times: filled(b"{}", times * VALUES),
    "values: nested objects": lambda times: filled(
        b'{"":' * 99 + b"0" + b"}" * 99, times * VALUES, each=100
    ),
    "values: content blocks": lambda times: blocks(times * VALUES),
    "10,000 messages": lambda times: encode([user(prose(3300 // times**2))] * (times * 10_000)),
    "depth 128": lambda times: nested(times * 128),
    "256 KiB of metadata": lambda times: described(times * 256 * 1024),
    "10,000 pins": lambda times: pins(times * 10_000),
}
TEXTS: dict[str, Callable[[], bytes]] = {
    "prose": lambda: encode(user(prose(30 * MIB))),
    "spaces": lambda: encode(user(" " * 30 * MIB)),
    "base64": lambda: encode(user(base64.b64encode(random.randbytes(90 * MIB // 4)).decode())),
    "CJK": lambda: encode(user(drawn(0x4E00, 3000, 10 * MIB))),
    "escaped emoji": lambda: encode(user(drawn(0x1F600, 64, 30 * MIB // 12)), escaped=True),
}


class Bench:
    """One worker, whose allocations fail beyond the cap."""

    def __init__(self, server: Server, http: httpx.Client) -> None:
        self._port, self._http, self._names = server.port, http, count()
        children = (Path(f"/proc/{pid}") for pid in workers(server.pid))
        self._worker = max(children, key=peak_mebibytes)
        resource.prlimit(int(self._worker.name), resource.RLIMIT_DATA, (CAP, CAP))

    def served(self) -> None:
        for name, make in LIMITS.items():
            self._forget_peak()
            session, body = self._new_session(), make(1)
            steps = [self._timed("POST", f"{session}/messages", body)]
            steps += [self._timed("GET", f"{session}/{read}") for read in READS]
            print(f"{name:24}{' '.join(steps)}  peak {peak_mebibytes(self._worker)} MiB")

    def refused(self) -> None:
        self._forget_peak()
        path = f"{self._new_session()}/messages"
        for name, make in LIMITS.items():
            body = make(10)
            answers = (self._timed("POST", path, sent) for sent in (body, chunked(body)))
            print(f"{name:24}{' chunked '.join(answers)}")
        print(f"peak {peak_mebibytes(self._worker)} MiB")

    def neighbours(self) -> None:
        for name, make in TEXTS.items():
            store = partial(self._store, make())
            print(f"{name:24}{self._beside([store])}")

    def crowd(self) -> None:
        bodies = [TEXTS["prose"]()] * 6 + [LIMITS["values: nested objects"](1)] * 2
        print(f"{'8 stores':24}{self._beside([partial(self._store, body) for body in bodies])}")
        page = f"{self._store(bodies[0])}/messages"
        print(f"{'16 pages':24}{self._beside([partial(self._ask, 'GET', page, None)] * 16)}")

    def answers(self) -> None:
        """Each session holds more than the 64 MiB at which a window ends."""
        for name, size in {"16 MiB messages": 16 * MIB - 1024, "4 KiB messages": 4096}.items():
            body = encode([{"message": user(prose(size)), "tokens": 1}] * (16 * MIB // size))
            session = self._new_session()
            for _ in range(5):
                self._ask("POST", f"{session}/messages", body)
            for read in ("window?max_tokens=100000000", "messages?limit=1000", "transcript"):
                outcomes: list[str] = []
                figures = self._beside(
                    [partial(self._download, f"{session}/{read}", outcomes)] * CALLERS
                )
                print(f"{name}, {read}: {dict(Counter(outcomes))}\n{'':24}{figures}")

    def _download(self, path: str, outcomes: list[str]) -> None:
        """Any failure but a 503 ends the benchmark. So does a worker's death, which breaks this."""
        with self._http.stream("GET", path) as answer:
            if answer.status_code == 503:
                outcomes.append("503")
            else:
                size = sum(map(len, answer.raise_for_status().iter_raw()))
                outcomes.append(f"200 of {size / MIB:.0f} MiB")

    def _beside(self, jobs: list[Callable[[], object]]) -> str:
        """Ask for another session's window without pause, for as long as the jobs run."""
        self._forget_peak()
        session, timing, start = self._store(encode(chat(100))), Timing([]), time.monotonic()
        with closing(Connection(self._port)) as other, ThreadPoolExecutor(len(jobs)) as threads:
            window = partial(other.request, "GET", f"{session}/window?max_tokens=8000")
            window()
            futures = [threads.submit(job) for job in jobs]
            while not all(future.done() for future in futures):
                timing.samples.append(stopwatch(window))
            for future in futures:
                future.result()
        return (
            f"{time.monotonic() - start:5.1f} s; windows: median {timing.median:.1f} ms, "
            f"p99 {timing.p99:.0f} ms, worst {max(timing.samples):.0f} ms; "
            f"peak {peak_mebibytes(self._worker)} MiB"
        )

    def _store(self, body: bytes) -> str:
        session = self._new_session()
        self._ask("POST", f"{session}/messages", body)
        return session

    def _ask(self, method: str, path: str, body: bytes | None) -> None:
        with closing(Connection(self._port)) as connection:
            connection.request(method, path, body)

    def _new_session(self) -> str:
        name = str(next(self._names))
        self._http.post("/v1/sessions", json={"id": name}).raise_for_status()
        return f"/v1/sessions/{name}"

    def _timed(self, method: str, path: str, body: bytes | Iterator[bytes] | None = None) -> str:
        start = time.monotonic()
        status = self._http.request(method, path, content=body).status_code
        return f"{status} in {time.monotonic() - start:5.2f} s"

    def _forget_peak(self) -> None:
        (self._worker / "clear_refs").write_text("5")


def chunked(body: bytes) -> Iterator[bytes]:
    return (body[start : start + MIB] for start in range(0, len(body), MIB))


def peak_mebibytes(process: Path) -> int:
    return int((process / "status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def main(parts: list[str]) -> None:
    headings = {
        "served": f"At each limit: store, then {', '.join(READS)}",
        "refused": "At ten times each limit",
        "neighbours": "While a 30 MiB message is stored",
        "crowd": "Many large requests at once",
        "answers": f"{CALLERS} callers ask for the largest answer at once",
    }
    with database() as url, Server(url) as server, server.client(timeout=300) as http:
        bench = Bench(server, http)
        for part in parts or headings:
            print(f"\n{headings[part]}")
            getattr(bench, part)()
    print(f"\non {machine()}")


if __name__ == "__main__":
    main(sys.argv[1:])
