"""Compares Transom's counts with the input tokens that providers reported.

    python -m benchmarks.counting usage.jsonl
    python -m benchmarks.counting more_providers.jsonl

Each line of the file has `source`, `format`, `model`, `request` and `prompt_tokens`. The formulas'
constants were tuned on two thirds of the source files; the rest are reported as held out.
For Gemini and Converse the split is in halves.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from transom.messages import FORMATS, jsontext
from transom.messages.content import Message, Text
from transom.tokens.counter import Counter
from transom.tokens.models import default_models

TEXT, TOOLS, CLAUDE = "OpenAI, text", "OpenAI, with tools or a schema", "Claude"
GEMINI, CONVERSE = "Gemini", "Bedrock Converse"
ALLOWED_EXCESS = {
    TEXT: (0, 0.0),
    TOOLS: (20, 0.02),
    CLAUDE: (40, 0.15),
    GEMINI: (40, 0.15),
    CONVERSE: (40, 0.15),
}
"""The median excess that the tests allow: a number of tokens, plus a share of the true count."""


class Sample(NamedTuple):
    group: str
    held_out: bool
    counted: int
    reported: int


class Score(NamedTuple):
    requests: int
    low: int
    excess: float
    """The median, in tokens."""
    share: float
    """The median, as a share of the reported count."""
    beyond_share: float
    """The median of what is left of the excess after the group's allowed share."""


def count_request(counter: Counter, row: dict[str, Any]) -> int:
    """Add up a recorded request as a window does."""
    request, messages = row["request"], _messages(row)
    total = counter.request(
        has_system=any(message.role in ("system", "developer") for message in messages),
        **{key: request.get(key) for key in ("tools", "tool_choice", "response_format")},
    ).tokens
    turn = max((i for i, message in enumerate(messages) if message.role == "user"), default=0)
    for index, count in enumerate(map(counter.message, messages)):
        stale = index < turn and not counter.model.keeps_old_reasoning
        total += count.tokens - stale * count.reasoning
    for step in _tool_steps(messages):
        if (calls := sum(len(message.calls) for message in step)) > 1:
            total += counter.batch(calls, (r for message in step for r in message.results))
    return total


def _messages(row: dict[str, Any]) -> list[Message]:
    request = row["request"]
    bodies = request.get("messages") or request.get("input") or []
    if isinstance(bodies, str):
        return [*_system(row), Message("user", [Text(bodies)])]
    return [*_system(row), *map(FORMATS[row["format"]].read, bodies)]


def _system(row: dict[str, Any]) -> list[Message]:
    content = row["request"].get("system") or row["request"].get("instructions")
    return [FORMATS[row["format"]].read({"role": "system", "content": content})] if content else []


def _tool_steps(messages: list[Message]) -> Iterator[list[Message]]:
    step: list[Message] = []
    for message in messages:
        if step and step[-1].role == "tool" and message.role != "tool":
            yield step
            step = []
        step.append(message)
    yield step


def measure(row: dict[str, Any]) -> Sample:
    request = row["request"]
    schema = (request.get("response_format") or {}).get("type") == "json_schema"
    group = TOOLS if request.get("tools") or schema else TEXT
    return Sample(
        group=CLAUDE if row["format"] == "anthropic" else group,
        held_out=zlib.crc32(row["source"].encode()) % 3 == 0,
        counted=count_request(default_models().counter(row["model"], row["format"]), row),
        reported=row["prompt_tokens"],
    )


def measure_gemini(rows: list[dict[str, Any]]) -> list[Sample]:
    """A row is left out if the model read what the request does not hold.

    That is a remote file, cached content, or what a built-in tool found.
    """
    samples = []
    for row in (row for row in rows if row["format"] == "gemini"):
        request, text = row["request"], jsontext.encode(row["request"])
        tools = request.get("tools") or []
        kinds = {kind for tool in (tools if isinstance(tools, list) else [tools]) for kind in tool}
        remote = any(key in text for key in (b'"fileData":', b'"file_data":', b'"cachedContent":'))
        if remote or kinds - {"functionDeclarations", "function_declarations"}:
            continue
        config = request.get("generationConfig") or {}
        request = {
            "messages": request["contents"],
            "system": request.get("systemInstruction"),
            "tools": tools,
            "response_format": config.get("responseJsonSchema") or config.get("responseSchema"),
        }
        counter = default_models().counter(row["model"], row["format"])
        counted = count_request(counter, row | {"request": request})
        held_out = zlib.crc32(row["source"].encode()) % 2 == 0
        samples.append(Sample(GEMINI, held_out, counted, row["prompt_tokens"]))
    return samples


def measure_converse(rows: list[dict[str, Any]]) -> list[Sample]:
    """A row is left out if the model read what the request does not hold.

    That is a file in S3, or what a built-in tool found.
    """
    samples = []
    for row in (row for row in rows if row["format"] == "bedrock_converse"):
        request, text = row["request"], jsontext.encode(row["request"])
        if b'"s3Location":' in text or b'"systemTool":' in text:
            continue
        output = (request.get("outputConfig") or {}).get("textFormat")
        request = request | {"tools": request.get("toolConfig"), "response_format": output}
        counter = default_models().counter(row["model"], row["format"])
        counted = count_request(counter, row | {"request": request})
        held_out = zlib.crc32(row["source"].encode()) % 2 == 0
        samples.append(Sample(CONVERSE, held_out, counted, row["prompt_tokens"]))
    return samples


def read_samples(path: Path) -> list[Sample]:
    rows = [jsontext.decode(line) for line in path.read_bytes().splitlines() if line]
    return measure_gemini(rows) + measure_converse(rows) or [measure(row) for row in rows]


def scores(samples: list[Sample]) -> dict[str, Score]:
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.group].append((sample.counted - sample.reported, sample.reported))
    return {
        group: Score(
            requests=len(pairs),
            low=sum(excess < 0 for excess, _ in pairs),
            excess=median(excess for excess, _ in pairs),
            share=median(excess / reported for excess, reported in pairs),
            beyond_share=median(excess - share * reported for excess, reported in pairs),
        )
        for group, (_, share) in ALLOWED_EXCESS.items()
        if (pairs := groups[group])
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare counts with reported usage.")
    parser.add_argument("file", type=Path)
    samples = read_samples(parser.parse_args().file)
    parts = {
        "tuned on": [sample for sample in samples if not sample.held_out],
        "held out": [sample for sample in samples if sample.held_out],
        "all": samples,
    }
    print("| Requests | Part | Rows | Too low | Median excess |")
    print("|---|---|---|---|---|")
    for group in ALLOWED_EXCESS:
        for part, members in parts.items():
            if score := scores(members).get(group):
                print(
                    f"| {group} | {part} | {score.requests} "
                    f"| {score.low} ({score.low / score.requests:.1%}) "
                    f"| {score.excess:g} tokens, {score.share:.1%} |"
                )


if __name__ == "__main__":
    main()
