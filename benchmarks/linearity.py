"""Is all work on text linear? `python -m benchmarks.linearity [ROUNDS]`

Each kind of work is given short patterns, repeated to one length and to ten times that. The
patterns are some that are known to be hard, and ROUNDS random ones made of troublesome pieces.
For each kind this prints the worst ratio of the two times, and the slowest pattern's rate.
"""

import base64
import json
import random
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress

import msgspec

from benchmarks.harness import machine
from transom.api import body
from transom.cli import terminal
from transom.compose.delimiters import escaped
from transom.compose.intake import read_one
from transom.context import context_from_parts
from transom.errors import TransomError
from transom.messages import FORMATS
from transom.sections.content import _sources_in
from transom.sessions import metadata
from transom.settings import Settings
from transom.store.url import DatabaseURL
from transom.text.query import Query
from transom.text.words import lexemes_of
from transom.tokens import count_words, model_names, truncate_text
from transom.tokens.models import default_models

LENGTH = 20_000
"""In characters. It is more than the tokenizer takes at a time."""
GOAL = 25
"""Linear work gives a ratio of about 10, and quadratic work 100."""
_TOO_QUICK_TO_JUDGE = 0.002

PIECES = [
    *" \n\t\r\\\"'<>/#-[]{}:@,.=%?&+_0aA",
    *"\u0f73\u0f71\u0f72\u0301\u0323\u0345\u05b0\u064e\uff9e\u200d\ufe0f\u00ad\u2028",
    *"ﷺ„“ßłİ語ー\u1100\u1161\u11a8\u0e01\U0001f1e6\U0001f600",
    *("\\u", "\\ud83d", "\\u0000", "data:", ";base64,", "context", "### ", "Entity:", "-v1"),
]
HARD = [
    *("\u0f73", "\u0301\u0323", "\u05b1\u200d\u05b0", "\uff9e\u0f71", "\u0f71\u0f72", "ﷺ"),
    *("\U0001f1e6", "\U0001f600\u200d", "„ ", " ", "\n", "a", "\\", "<", "< ", "#", "\n#", "@"),
    *("[", '"', ":", "/ObjStm", "/Type ", "a" * 199 + " ", "a@a,"),
]

CHAT = FORMATS["openai_chat"]
GPT, CLAUDE = (default_models().counter(m, CHAT.name) for m in ("gpt-4o", "claude-sonnet-4-5"))
ANY_JSON, SETTINGS = msgspec.json.Decoder(msgspec.Raw), Settings()


def store(content: object) -> None:
    entry = read_one(msgspec.json.encode({"role": "user", "content": content}), CHAT, GPT)
    lexemes_of(entry.search_text)


def store_file(data: bytes) -> None:
    file = {"file_data": base64.b64encode(b"%PDF-" + data).decode()}
    store([{"type": "file", "file": file}])


def store_compressed(text: str) -> None:
    """Streams that inflate a thousandfold, each damaged at its end."""
    stream = b"/ObjStm stream\n" + zlib.compress(bytes(2**20))[:-4] + b"oops"
    store_file(stream * (len(text) // len(stream)))


def define_tool(text: str) -> None:
    field = {"type": "string", "description": text, "enum": [text]}
    schema = {"type": "object", "properties": {text: field}}
    tools = [{"type": "function", "function": {"name": "f", "parameters": schema}}]
    GPT.request(has_system=False, tools=tools)


WORK: dict[str, Callable[[str], object]] = {
    "parse a body": lambda text: body.parse(f'["\\ud83d{text}"]'.encode(), ANY_JSON, SETTINGS),
    "store a text": store,
    "store a text that is JSON": lambda text: store(json.dumps([text, "\n"])),
    "store JSON that is cut off": lambda text: store('["\\n' + text),
    "store an unknown block": lambda text: store([{"type": "x", text: text}]),
    "store an image": lambda text: store([{"type": "image_url", "image_url": {"url": text}}]),
    "store a PDF": lambda text: store_file(text.encode()),
    "store a compressed PDF": store_compressed,
    "estimate for Claude": CLAUDE.text,
    "count a tool": define_tool,
    "count words": count_words,
    "cut a text": lambda text: truncate_text(text, len(text) // 20, GPT),
    "read a search": Query,
    "match and make a snippet": lambda text: Query("needle").snippet(f"{text} needle"),
    "search for the text itself": lambda text: Query(f"{text} a").snippet(f"{text} a"),
    "escape delimiters": escaped,
    "construct a context": lambda text: context_from_parts(
        entities={text: text}, documents={"d": text}, max_tokens=len(text) // 20, model=GPT
    ),
    "find a section's sources": lambda text: _sources_in(
        text, 10, [{"type": "document", "id": text[: len(text) // 2] + "x"}]
    ),
    "read a filter": lambda text: metadata.filters("", [("key", "[" + text)]),
    "read a model's name": lambda text: model_names.undated(model_names.bare(text[::40])),
    "read a database URL": lambda text: DatabaseURL.parse("postgres://a:" + text[::40] + "#"),
    "print to a terminal": terminal.one_line,
}


def seconds(work: Callable[[str], object], pattern: str, length: int) -> float:
    text, start = pattern * (length // len(pattern)), time.process_time()
    with suppress(TransomError):
        work(text)
    return time.process_time() - start


def measure(work: Callable[[str], object], pattern: str) -> tuple[float, float]:
    """The ratio, and the seconds at the greater length. A high ratio is measured again."""
    small = large = float("inf")
    for _ in range(3):
        small = min(small, seconds(work, pattern, LENGTH))
        large = min(large, seconds(work, pattern, 10 * LENGTH))
        if (ratio := large / max(small, _TOO_QUICK_TO_JUDGE / 10)) <= GOAL / 2:
            break
    return ratio, large


def main(rounds: int) -> int:
    rng = random.Random(0)
    patterns = HARD + ["".join(rng.choices(PIECES, k=rng.randint(1, 4))) for _ in range(rounds)]
    worst = 0.0
    for name, work in WORK.items():
        results = {pattern: measure(work, pattern) for pattern in patterns}
        steepest = max(results, key=lambda pattern: results[pattern][0])
        slowest = max(results, key=lambda pattern: results[pattern][1])
        worst = max(worst, results[steepest][0])
        print(
            f"{name:28} ratio {results[steepest][0]:5.1f} for {steepest!a:28.28}"
            f"{results[slowest][1] / LENGTH * 1e5:6.2f} µs a character for {slowest!a:.28}",
            flush=True,
        )
    print(f"{len(patterns)} patterns. The goal is at most {GOAL}. On {machine()}.")
    return int(worst > GOAL)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 30))
