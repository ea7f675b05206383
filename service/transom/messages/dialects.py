"""What each family of models accepts, as data.

A format is the shape of the JSON. A dialect is the rules that a model, its chat template or its
host adds to that. `compose.adapt` applies those about one step, and `compose.ordering` those about
neighbouring messages.
"""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from transom.messages.facts import EXTRAS, FREE_FORM_ID, HAS_MEDIA, IRREGULAR, MIXED, THINKING
from transom.messages.media_limits import MB, NO_LIMITS, WEB_IMAGES, MediaLimits

SKIP_SIGNATURE = "skip_thought_signature_validator"
"""What Google takes in place of a thought signature, for a call that Gemini did not make."""
PLAIN_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
"""The tool names that every provider takes, and the call ids that all but Mistral do."""
SHORT_ID = re.compile(r"[a-zA-Z0-9]{9}")
_NOT_PLAIN = re.compile(r"[^a-zA-Z0-9_-]")


class Dialect(Struct, frozen=True, kw_only=True):
    """The defaults are those of a model that is not known to have rules of its own."""

    repairs: bool = True
    """Whether a window makes any repair beyond those that its format needs."""

    # The order of roles.
    system: Literal["anywhere", "after_user", "first", "nowhere"] = "anywhere"
    """Where a system message may be. `after_user` allows any number at the start too."""
    opens_on: Literal["any", "no_call", "user"] = "any"
    """What the first message after the system prompt may be."""
    needs_user: bool = False
    """The assistant may speak only if there is a user message somewhere."""
    alternates: bool = False
    """Two neighbouring messages may not have the same role."""
    call_after_reply: bool = True
    """A call may directly follow another message of the assistant's."""
    user_after_result: bool = True
    prefill_flag: str | None = None
    """The field that lets a message of the assistant's end a request, where none else may."""

    # One message.
    developer_role: bool = True
    empty_replies: bool = True
    empty_lists: bool = False
    """A reply may have an empty list in place of its content or of its calls."""
    fields: Mapping[str, frozenset[str]] | None = None
    """For each role, the only fields that it may have in Chat Completions. They may not be null."""
    reasoning_field: str | None = None
    """The field in which a message that calls must have its reasoning, even if that is empty."""
    signed_thinking: bool = False
    """A thinking block needs its signature."""
    takes_documents: bool = True
    """A model that sees images takes documents too. A chat template has no place for them."""
    extracts_documents: bool = False
    """The host turns documents into text, so even a model that reads only text takes them."""

    # Calls.
    parallel_calls: bool = True
    signed_calls: bool = False
    """A step's first call needs a thought signature."""
    text_beside_calls: bool = True
    json_arguments: bool = True
    """Arguments must be a JSON object, because the server parses them."""
    tool_name: re.Pattern[str] | None = None
    call_id: re.Pattern[str] | None = None
    async_calls: bool = False
    """In Responses, a call may wait for its results while the conversation goes on."""
    takes_settings: bool = False
    """In Responses, an item may change the tools or the settings."""
    unique_ids: Literal["nowhere", "step", "window"] = "nowhere"
    """Within what no two calls may have the same id."""
    checks_item_ids: bool = False
    """The id of a Responses item must have its type's prefix, and be the only one of its kind."""

    max_cache_marks: int | None = None
    """How many cache marks a request may have. None where they are not limited."""
    caches_at: Literal["nothing", "no_tools", "any"] = "nothing"
    """The messages that are known to take a cache mark. `no_tools` rules out calls and results."""
    cache_points: bool = False
    """A format that can spell a cache mark in several ways must use Bedrock's."""
    media: MediaLimits = NO_LIMITS

    @property
    def suspect_traits(self) -> int:
        """The traits of the stored messages that may break one of these rules."""
        strict = self.fields is not None or not (self.developer_role and self.empty_replies)
        strict |= self.signed_calls
        return (
            (IRREGULAR if self.repairs else 0)
            | (0 if self.user_after_result else MIXED)
            | (0 if self.takes_documents else HAS_MEDIA)
            | (EXTRAS if strict else 0)
            | (FREE_FORM_ID if self.call_id is SHORT_ID else 0)
        )

    @property
    def limits_calls(self) -> bool:
        """Whether `suspects_calls` can ever be true."""
        return self.suspects_calls(2, 0)

    def suspects_calls(self, calls: int, traits: int) -> bool:
        """Whether a step with this many calls may break a rule. `traits` is its first message's."""
        needs_thinking = self.reasoning_field is not None or self.signed_calls
        return (
            not self.text_beside_calls
            or (calls > 1 and not self.parallel_calls)
            or (needs_thinking and not traits & THINKING)
        )

    @property
    def limits_order(self) -> bool:
        return (
            (self.system, self.opens_on) != ("anywhere", "any")
            or self.needs_user
            or self.alternates
            or not (self.call_after_reply and self.user_after_result)
        )


def plain_name(name: str) -> str:
    return _NOT_PLAIN.sub("_", name[:64]) or "tool"


def _fields(**by_role: str) -> dict[str, frozenset[str]]:
    return {role: frozenset(("role", "content", *own.split())) for role, own in by_role.items()}


_GENERIC = Dialect(async_calls=True, takes_settings=True)
_ANTHROPIC = Dialect(
    signed_thinking=True,
    tool_name=re.compile(r"[a-zA-Z0-9_-]{1,128}"),
    call_id=re.compile(r"[a-zA-Z0-9_-]+"),
    unique_ids="window",
    max_cache_marks=4,
    caches_at="any",
    media=MediaLimits(
        image_types=WEB_IMAGES,
        image_bytes=7.5 * MB,
        side=8000,
        images=100,
        long_context_images=600,
        many_images=20,
        side_among_many=2000,
        request_bytes=32 * MB,
    ),
)
# Bedrock's manual gives the counts for one message, but its errors count the whole request.
_BEDROCK_MEDIA = MediaLimits(
    image_types=WEB_IMAGES,
    image_bytes=3.75 * MB,
    document_bytes=4.5 * MB,
    side=8000,
    images=20,
    documents=5,
    request_bytes=20 * MB,
)
_BEDROCK_CLAUDE = replace(
    _ANTHROPIC,
    alternates=True,
    extracts_documents=True,
    tool_name=PLAIN_NAME,
    call_id=PLAIN_NAME,
    cache_points=True,
    media=replace(_BEDROCK_MEDIA, images_and_documents=20),
)
_BEDROCK = Dialect(
    media=_BEDROCK_MEDIA,
    extracts_documents=True,
    opens_on="user",
    alternates=True,
    tool_name=PLAIN_NAME,
    call_id=re.compile(r"[a-zA-Z0-9_.:-]{1,64}"),
    unique_ids="window",
    max_cache_marks=4,
    cache_points=True,
)
_MISTRAL = Dialect(
    system="after_user",
    opens_on="no_call",
    user_after_result=False,
    prefill_flag="prefix",
    developer_role=False,
    empty_replies=False,
    empty_lists=True,
    fields=_fields(
        system="", user="", assistant="tool_calls function_call prefix", tool="tool_call_id name"
    ),
    tool_name=PLAIN_NAME,
    call_id=SHORT_ID,
    unique_ids="step",
    max_cache_marks=0,
    media=MediaLimits(image_bytes=10 * MB, side=10_000, images=8),
)
_GROQ = Dialect(
    media=MediaLimits(pixels=33_177_600, images=5, request_bytes=4 * MB),
    fields=_fields(
        system="name",
        developer="name",
        user="name",
        assistant="name tool_calls function_call reasoning",
        tool="tool_call_id name",
    ),
)
_GEMINI = Dialect(
    opens_on="user",
    call_after_reply=False,
    tool_name=re.compile(r"[a-zA-Z0-9_.:-]{1,128}"),
    media=MediaLimits(images=3600, request_bytes=20 * MB),
)
_TEMPLATE = Dialect(developer_role=False, takes_documents=False)
_GEMMA = replace(_TEMPLATE, system="first", opens_on="user", alternates=True)

DIALECTS: dict[str, Dialect] = {
    "none": replace(_GENERIC, repairs=False, json_arguments=False),
    "generic": _GENERIC,
    "openai": replace(
        _GENERIC,
        json_arguments=False,
        tool_name=PLAIN_NAME,
        checks_item_ids=True,
        media=MediaLimits(image_types=WEB_IMAGES, images=1500),
    ),
    "anthropic": _ANTHROPIC,
    "gemini": _GEMINI,
    "gemini_3": replace(_GEMINI, signed_calls=True),
    "bedrock": _BEDROCK,
    "bedrock_claude": _BEDROCK_CLAUDE,
    "bedrock_claude_3": replace(_BEDROCK_CLAUDE, caches_at="nothing"),
    "bedrock_nova": replace(_BEDROCK, caches_at="no_tools"),
    "bedrock_strict": replace(_BEDROCK, user_after_result=False, max_cache_marks=0),
    "mistral": _MISTRAL,
    "mistral_v3": replace(_MISTRAL, text_beside_calls=False, call_after_reply=False),
    "deepseek": Dialect(developer_role=False, reasoning_field="reasoning_content"),
    "deepseek_v3": Dialect(developer_role=False),
    "groq": _GROQ,
    "qwen": replace(_TEMPLATE, system="first", needs_user=True),
    "gemma": _GEMMA,
    "gemma_2": replace(_GEMMA, system="nowhere"),
    "llama": replace(_TEMPLATE, opens_on="user", parallel_calls=False),
}

# Some formats are one host's own. Each model in such a format has one of that host's dialects.
_ON_HOST = {
    "bedrock": {
        **{name: "bedrock" for name in DIALECTS if not name.startswith(("none", "bedrock"))},
        "anthropic": "bedrock_claude",
        **dict.fromkeys(("llama", "mistral", "mistral_v3"), "bedrock_strict"),
    }
}


def dialect_on(host: str | None, name: str) -> Dialect:
    return DIALECTS[_ON_HOST[host].get(name, name) if host in _ON_HOST else name]


if TYPE_CHECKING:
    DialectName: TypeAlias = str
else:
    # At run time it is the names above, which validates the models file.
    DialectName = Literal[tuple(DIALECTS)]
