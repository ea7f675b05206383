"""Tells from a model's name what it accepts."""

import re

from transom.messages.dialects import DialectName

# A gateway's prefix, or Bedrock's own `[region.]maker.model`.
_ON_BEDROCK = (
    r"(?:^|[/:])(?:(?:amazon[-_])?bedrock\w*[/:]|(?:[a-z-]+\.)?(?:ai21|amazon|anthropic|cohere"
    r"|deepseek|google|meta|minimax|mistral|moonshot(?:ai)?|nvidia|openai|qwen|writer|zai)\.(?=[a-z]))"
)
_MISTRAL = r"(?:mi[sx]|minis|magis|codes|devs|pix|vox)tral"
# The first match wins, so a host comes before the families that it serves.
_DIALECTS = {
    "bedrock_claude_3": rf"{_ON_BEDROCK}.*claude-(?:v2|instant|3-(?!7|5-haiku))",
    "bedrock_claude": rf"{_ON_BEDROCK}.*claude",
    "bedrock_nova": rf"{_ON_BEDROCK}.*nova-",
    "bedrock_strict": rf"{_ON_BEDROCK}.*(?:llama|{_MISTRAL})",
    "bedrock": _ON_BEDROCK,
    "groq": r"(?:^|[/:])groq[/:]",
    "anthropic": r"claude",
    "gemini_3": r"gemini(?!-?[12]\b)",
    "gemini": r"gemini",
    "generic": r"gpt-oss|llama-?4",
    "openai": r"(?:^|[/:]|databricks-)(?:(?:chat)?gpt-\d|o\d(?:$|[-:])|codex-mini)",
    "qwen": r"qwen|qwq",
    "gemma_2": r"gemma-?(?:1\.1|2|7b)(?!\d)",
    "gemma": r"gemma",
    "mistral_v3": rf"mixtral|mistral-(?:7b|nemo)|pixtral-12b|{_MISTRAL}.*-(?:23\d\d|240\d|2410)\b",
    "mistral": _MISTRAL,
    "llama": r"(?<!o)llama(?![._-]?cpp)",
    "deepseek_v3": r"deepseek-(?:chat|coder|r1|v2|v3(?!\.2))",
    "deepseek": r"deepseek",
}
_REFUSES_PREFILL = re.compile(
    r"claude-(?:fable|mythos|(?:[a-z]+-)?(?:4[-.][6-9]|[5-9])(?!\d))"
    rf"|gemini-(?:3\.[7-9]|[4-9])|{_MISTRAL}"
)
# Only models that are known to read nothing but text, since media are lost for these.
_TEXT_ONLY = re.compile(
    r"gpt-3\.?5|gpt-4(?:-0314|-0613|-32k|$)|gpt-oss|\bo1-(?:mini|preview)|\bo3-mini"
    r"|claude-(?:v?2|instant)|nova-micro|deepseek[-.](?:chat|coder|reasoner|r1|v3)"
    r"|llama-?(?:2|3(?:[.-][13])?|3[.-]2(?=[-:][13]b))[-:]\d+b|gemma-?2\b"
    r"|qwq|qwen(?:2|2\.5|3)[-:](?:coder|[\d.]+b)|codestral|mixtral|mistral-(?:7b|nemo)"
)
_SEES = re.compile(r"vision|llava|[-_]vl\b")


def dialect_of(name: str) -> DialectName:
    name = name.strip().lower()
    return next((key for key, pattern in _DIALECTS.items() if re.search(pattern, name)), "generic")


def takes_prefill(name: str) -> bool:
    return not _REFUSES_PREFILL.search(name.lower())


def takes_media(name: str) -> bool:
    name = name.strip().lower()
    return not _TEXT_ONLY.search(name) or bool(_SEES.search(name))
