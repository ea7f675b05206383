"""Tells from a model's name what it accepts."""

import re

from transom.messages.dialects import DialectName

_BEDROCK = (
    r"(?:^|[/:])(?:(?:amazon[-_])?bedrock\w*[/:]|(?:[a-z-]+\.)?(?:ai21|amazon|anthropic|cohere"
    r"|deepseek|google|meta|minimax|mistral|moonshot|moonshotai|nvidia|openai|qwen|writer|zai)\.[a-z])"
)
# The first match wins, so a host comes before the families that it serves.
_DIALECTS = {
    "bedrock": _BEDROCK,
    "groq": r"^groq[/:]",
    "anthropic": r"claude",
    "gemini": r"gemini",
    "generic": r"gpt-oss|llama-?4",
    "openai": r"(?:^|[/:]|databricks-)(?:(?:chat)?gpt-\d|o\d(?:$|[-:])|codex-mini)",
    "qwen": r"qwen|qwq",
    "gemma": r"gemma",
    "mistral": r"(?:mi[sx]|minis|magis|codes|devs|pix|vox)tral",
    "llama": r"(?<!o)llama(?![._-]?cpp)",
    "deepseek": r"deepseek",
}


def dialect_of(name: str) -> DialectName:
    name = name.strip().lower()
    return next((key for key, pattern in _DIALECTS.items() if re.search(pattern, name)), "generic")
