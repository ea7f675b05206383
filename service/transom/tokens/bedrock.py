"""High estimates for the models that Bedrock serves through Converse, other than Claude.

Bedrock publishes no formula. The figures come from the models' published chat templates, and from
the input tokens that Bedrock reported for recorded requests.
"""

from typing import NamedTuple

from transom.messages.content import Media, Part
from transom.tokens import media
from transom.tokens.catalog import Model
from transom.tokens.counter import Count, Counter
from transom.tokens.definitions import Definitions
from transom.tokens.estimates import OTHER_WEIGHTS, EstimateCounter, Overheads
from transom.tokens.tokenizer import Tokenizer, Weights

_LARGE_VOCABULARY = Weights(1.15, symbol=0.25, cipher=0.15, non_ascii=0.8, digit=0.55)
"""For vocabularies of 128,000 tokens or more, some of which have a token for each digit."""


class _Family(NamedTuple):
    overheads: Overheads
    weights: Weights = _LARGE_VOCABULARY


_ANY = Overheads(output=0)


def _template(request: int, preamble: int = _ANY.preamble[0]) -> Overheads:
    return _ANY._replace(request=(request, request), preamble=(preamble, preamble))


_NOVA = _Family(_template(10, 400)._replace(message=4, call=20, result=15))
# By a part of the model's name. The first that matches applies.
_FAMILIES = {
    **dict.fromkeys(("nova-micro", "nova-lite", "nova-pro"), _NOVA),
    "nova": _Family(Overheads(request=(60, 60), message=4, preamble=(850, 850))),
    "gpt-oss": _Family(Overheads(request=(80, 80), preamble=(60, 60))),
    "llama4": _Family(_template(35, 80)),
    "kimi-k2": _Family(_template(20, 20)),
    "deepseek": _Family(_template(15)),
    "qwen3-coder": _Family(_template(20, 250)),
    "qwen3": _Family(_template(20, 120)),
    "glm-": _Family(_template(20, 140)),
    "nemotron": _Family(_template(40, 220)),
    **dict.fromkeys(("llama3", "gemma", "minimax"), _Family(_ANY)),
    # Pixtral Large has a vocabulary of only 32,768 tokens.
    "pixtral": _Family(_template(10, 20), OTHER_WEIGHTS),
}
_UNKNOWN = _Family(_ANY, OTHER_WEIGHTS)

# Nova looks at one frame a second, and at 960 frames at most.
_TOKENS_PER_FRAME = 300
_MAX_FRAMES = 960
_UNSEEN_FRAMES = 60


class _BedrockCounter(EstimateCounter):
    def _request(self, has_system: bool, definitions: Definitions) -> Count:
        if not self._overheads.output:
            # Bedrock enforces the schema while it decodes, and puts none of it in the prompt.
            definitions = definitions._replace(output=None)
        return super()._request(has_system, definitions)

    def _part(self, part: Part) -> int:
        if isinstance(part, Media) and (part.media_type or "").startswith("video/"):
            frames = media.video_seconds(part) or _UNSEEN_FRAMES
            return _TOKENS_PER_FRAME * min(frames, _MAX_FRAMES)
        return super()._part(part)


def counter_for(model: Model, o200k: Tokenizer) -> Counter:
    names = f"{model.counted_as} {model.name.lower()}"
    family = next((each for part, each in _FAMILIES.items() if part in names), _UNKNOWN)
    return _BedrockCounter(model, family.weights.scale(o200k), family.overheads)
