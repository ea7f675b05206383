"""An invented run of a coding agent: one task, and then tool steps with outputs of every size."""

import json
from collections.abc import Iterator
from random import Random
from typing import Any

HUGE_SHARE = 0.03
"""Of the outputs, this share has 2,000 to 9,000 lines. The median of the others is 25 lines."""

_WORDS = ("parser", "request", "buffer", "token", "handler", "config", "retry", "index", "cache")


def coding_run(steps: int = 400, seed: int = 1) -> list[dict[str, Any]]:
    """In the Chat Completions format. A line of output is about 14 tokens."""
    random = Random(seed)
    rules = " ".join(f"Rule {n}: keep the {random.choice(_WORDS)} tests green." for n in range(200))
    return [
        {"role": "system", "content": f"You are a coding agent. {rules}"},
        {"role": "user", "content": "Find out why the nightly build fails, and fix it."},
        *(message for step in range(steps) for message in _step(random, f"call_{step}")),
    ]


def _step(random: Random, call_id: str) -> Iterator[dict[str, Any]]:
    word = random.choice(_WORDS)
    command = json.dumps({"command": f"grep -rn {word} src/{random.choice(_WORDS)}.py"})
    call = {"id": call_id, "type": "function", "function": {"name": "shell", "arguments": command}}
    thought = f"Next I will look at how the {word} is used, since it may explain the failure."
    yield {"role": "assistant", "content": thought, "tool_calls": [call]}
    huge = random.random() < HUGE_SHARE
    length = random.randint(2000, 9000) if huge else 1 + int(25 * random.lognormvariate(0, 1))
    lines = (f"src/{word}.py:{n}: {' '.join(random.choices(_WORDS, k=6))}" for n in range(length))
    yield {"role": "tool", "tool_call_id": call_id, "content": "\n".join(lines)}
