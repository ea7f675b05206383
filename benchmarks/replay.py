"""Replays conversations against llama.cpp, with a budget that is all of its context.

    python -m benchmarks.replay airline.jsonl http://127.0.0.1:8080 --model smol

Each line of the file has `messages` in the OpenAI chat format. A window is made before each of the
recorded replies, and the server is asked for one token. Describe the model in the file that
`TRANSOM_MODELS_FILE` names, with its tokenizer, so that it is counted as the server counts.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from transom import trim_messages

Messages = list[dict[str, Any]]


def requests(conversations: list[Messages]) -> Iterator[Messages]:
    for messages in conversations:
        ends = (end for end, message in enumerate(messages) if message["role"] == "assistant")
        yield from (messages[:end] for end in ends)


def prompt_tokens(server: httpx.Client, window: Messages, *, generate: bool) -> int:
    """Without `generate`, the server only renders the prompt, which is much quicker."""
    body = {"messages": window, "max_tokens": 1}
    if generate:
        answer = server.post("/v1/chat/completions", json=body).raise_for_status().json()
        return int(answer["usage"]["prompt_tokens"])
    prompt = server.post("/apply-template", json=body).raise_for_status().json()["prompt"]
    return len(server.post("/tokenize", json={"content": prompt}).json()["tokens"])


def replay(server: httpx.Client, chats: list[Messages], model: str, *, generate: bool) -> None:
    budget = server.get("/props").json()["default_generation_settings"]["n_ctx"] - 1
    sizes, trimmed, refusals = [], 0, Counter[str]()
    for history in requests(chats):
        window = trim_messages(history, budget, model=model, preset="agent")
        trimmed += len(window) < len(history)
        try:
            sizes.append(prompt_tokens(server, window, generate=generate))
        except httpx.HTTPStatusError as error:
            refusals[error.response.json()["error"]["message"][-100:]] += 1
    print(f"{len(sizes) + refusals.total()} windows, of which {trimmed} dropped messages")
    print(f"largest prompt: {max(sizes, default=0)} of {budget} tokens")
    print(f"too long: {sum(size > budget for size in sizes)}; refused: {dict(refusals) or 0}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Replay conversations against llama.cpp.")
    parser.add_argument("file", type=Path)
    parser.add_argument("url")
    parser.add_argument("--model", required=True)
    parser.add_argument("--conversations", type=int, help="Replay only the first few.")
    parser.add_argument("--render-only", action="store_true")
    arguments = parser.parse_args()
    lines = arguments.file.read_text(encoding="utf-8").splitlines()[: arguments.conversations]
    chats = [json.loads(line)["messages"] for line in lines]
    with httpx.Client(base_url=arguments.url, timeout=600, trust_env=False) as server:
        replay(server, chats, arguments.model, generate=not arguments.render_only)


if __name__ == "__main__":
    main()
