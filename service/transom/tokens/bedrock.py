"""High estimates for the models that Bedrock serves through Converse, other than Claude.

Bedrock publishes no formula. The figures that differ from an unknown model's were fitted to the
input tokens that it reported for recorded requests.
"""

from math import ceil

from transom.messages.content import Media, Part
from transom.tokens.catalog import Model
from transom.tokens.counter import Counter
from transom.tokens.estimates import OTHER_WEIGHTS, EstimateCounter, Overheads
from transom.tokens.tokenizer import Tokenizer

_WEIGHTS = OTHER_WEIGHTS._replace(multiplier=1.15)
"""For the families below, whose reported counts of English text are close to `o200k_base`'s."""
_ANY = Overheads(output=0)
"""Bedrock enforces an output schema while it decodes, and reported no tokens for one."""
_NOVA = _ANY._replace(request=(10, 10), message=4, call=20, result=15, preamble=(400, 400))
# By a part of the model's name. The first that matches applies.
_OVERHEADS = {
    **dict.fromkeys(("nova-micro", "nova-lite", "nova-pro"), _NOVA),
    "nova": Overheads(request=(60, 60), message=4, preamble=(850, 850)),
    "gpt-oss": Overheads(request=(80, 80)),
    "llama4": _ANY._replace(request=(35, 35), preamble=(80, 80)),
    "pixtral": _ANY._replace(request=(10, 10), preamble=(20, 20)),
    "kimi-k2": _ANY._replace(request=(20, 20), preamble=(20, 20)),
    "deepseek.r1": _ANY._replace(request=(15, 15)),
    "qwen3": _ANY._replace(request=(20, 20)),
}

# Nova looks at one frame a second, and at 960 frames at most.
_TOKENS_PER_FRAME = 300
_MOST_FRAMES = 960
_UNSEEN_FRAMES = 60
_BASE64_PER_SECOND = 20_000
"""120 kbit/s, which is low for a video, so that its length is overestimated."""


class _BedrockCounter(EstimateCounter):
    def _part(self, part: Part) -> int:
        if isinstance(part, Media) and (part.media_type or "").startswith("video/"):
            frames = ceil(len(part.data) / _BASE64_PER_SECOND) if part.data else _UNSEEN_FRAMES
            return _TOKENS_PER_FRAME * min(frames, _MOST_FRAMES)
        return super()._part(part)


def counter_for(model: Model, o200k: Tokenizer) -> Counter:
    names = f"{model.counted_as} {model.name.lower()}"
    own = next((each for part, each in _OVERHEADS.items() if part in names), None)
    weights = _WEIGHTS if own else OTHER_WEIGHTS
    return _BedrockCounter(model, weights.scale(o200k), own or _ANY)
