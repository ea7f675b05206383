"""Cautious input limits for the members of a known family that have no figure of their own."""

import re

from transom.tokens import model_names

# A family's limit is about the least that any of its recent chat models takes. A pattern leaves out
# the older generations that took less. It matches a name's start, or what follows Bedrock's vendor.
_LIMITS = {
    r"claude-(?:(?:[a-z]+-)?[3-9]|haiku|sonnet|opus|fable|mythos)": 200_000,
    r"(?:chat)?gpt-(?:[5-9]|chat)|o[1-9](?:-|$)": 128_000,
    r"gemini-(?:1\.5|[2-9]|(?:pro|flash|flash-lite)-latest)": 128_000,
    r"grok-(?:[3-9]|code)|kimi-k\d|glm-(?:4\.[5-9]|[5-9])|minimax-m\d|command-[ar]": 128_000,
    r"nova-(?:\d|micro|lite|pro|premier)": 128_000,
    r"deepseek[-.](?:[rv]\d|chat|reasoner)": 64_000,
    r"(?:open-)?(?:mi[sx]|minis|magis|codes|devs|pix)tral-": 32_000,
    r"(?:meta-)?llama-?(?:3[.-][1-9](?![\db])|[4-9])|qwen-?(?:2\.5|[3-9]|max|plus)": 32_000,
    r"gemma-?[3-9]": 32_000,
}
_NOT_FOR_CHAT = re.compile(r"audio|embed|guard|image|live|ocr|realtime|sonic|transcribe|tts")
"""These members take far less than the rest of their family."""


def cautious_limit(name: str) -> int | None:
    """None if the family is unknown, or says nothing about this member.

    Ollama runs every model with a short context of its own, and drops the excess without an error.
    """
    bare = model_names.bare(name)
    if _NOT_FOR_CHAT.search(bare) or model_names.is_ollamas(name):
        return None
    limits = (n for family, n in _LIMITS.items() if re.search(rf"(?:^|\.)(?:{family})", bare))
    return next(limits, None)
