"""High estimates for models whose framing is not public: Claude, and any that is not OpenAI's."""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

import msgspec

from transom.messages.content import Call, Message, Reasoning, Result
from transom.tokens import model_names
from transom.tokens.catalog import Model
from transom.tokens.counter import Count, Counter
from transom.tokens.definitions import Definitions, Schema, allowance, as_json
from transom.tokens.images import LARGE_SQUARES, SQUARES, Dearest, ImagePrice
from transom.tokens.tokenizer import Tokenizer, Weights

_THINKING_BLOCK = 10
_SIGNATURE = 300
_ARGUMENTS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Overheads(NamedTuple):
    """The tokens that a provider adds around content. The defaults are for an unknown model."""

    request: tuple[int, int] = (40, 40)
    """Without a system message, and with one."""
    message: int = 8
    call: int = 30
    argument: int = 10
    result: int = 25
    batch: int = 25
    preamble: tuple[int, int] = (350, 350)
    """The prompt that explains tools: when the model may choose, and when it must call one."""
    tool: int = 20
    output: int = 135


class EstimateCounter(Counter):
    """Adds fixed `Overheads` to the counts of a tokenizer. Its counts are never marked exact."""

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        overheads: Overheads,
        images: ImagePrice | None = None,
    ) -> None:
        stored = (overheads.message, overheads.call, overheads.argument, overheads.result)
        super().__init__(model, tokenizer, images or Dearest(), stored)
        self._overheads = overheads

    def message(self, message: Message) -> Count:
        return self._sum_parts(message, self._overheads.message)

    def batch(self, calls: int, results: Iterable[Result]) -> int:
        return self._overheads.batch if calls > 1 else 0

    def _request(self, has_system: bool, definitions: Definitions) -> Count:
        overheads = self._overheads
        tokens = overheads.request[has_system]
        if definitions.has_tools:
            tokens += overheads.preamble[definitions.forced] + self.text(definitions.choice)
            tokens += sum(overheads.tool + self._schema(tool) for tool in definitions.functions)
            tokens += sum(allowance(tool) + self.text(as_json(tool)) for tool in definitions.others)
        if definitions.output:
            tokens += overheads.output + self._schema(definitions.output)
        return Count(tokens, False)

    def _schema(self, schema: Schema) -> int:
        fields = {"name": schema.name, "description": schema.description, "schema": schema.schema}
        return self.text(as_json(fields))

    def _call(self, call: Call) -> int:
        framing = self._overheads.call + self._overheads.argument * _count_arguments(call.arguments)
        return framing + self.text(call.name) + self.text(call.arguments)

    def _result(self, result: Result) -> int:
        return self._overheads.result

    def _reasoning(self, reasoning: Reasoning) -> int:
        # The signature is the whole thought, encrypted. The text may be only a summary of it, or
        # empty, so the signature's length is a second estimate.
        hidden = ceil((reasoning.sealed - _SIGNATURE) / 3)
        return _THINKING_BLOCK + max(hidden, self.text(reasoning.text))


def _count_arguments(arguments: str) -> int:
    try:
        return len(_ARGUMENTS.decode(arguments))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return 1


OTHER_WEIGHTS = Weights(1.35, symbol=0.35, cipher=0.7, non_ascii=0.8)
_CLAUDE = Weights(1.25, symbol=0.25, cipher=0.15, non_ascii=0.5)
_CLAUDE_4_7 = Weights(1.6, symbol=0.4, cipher=0.3, non_ascii=0.5)

# The size of the tool-use prompt, from Anthropic's pricing page, keyed by the first version that
# has it. No recorded request has tools from version 5 on, so those get the highest figures.
_PREAMBLES = {
    (5, 0): (675, 804),
    (4, 8): (290, 410),
    (4, 7): (675, 804),
    (4, 5): (497, 589),
    (4, 0): (313, 315),
    (0, 0): (346, 313),
}
_OWN_PREAMBLES = {
    model_names.Claude("sonnet", (5, 0)): (354, 474),
    model_names.Claude("haiku", (3, 5)): (264, 355),
    model_names.Claude("haiku", (3, 0)): (264, 340),
    model_names.Claude("opus", (3, 0)): (530, 281),
}


def counter_for(model: Model, o200k: Tokenizer) -> Counter:
    """The counter for a model whose vocabulary is not public. It scales up `o200k`'s counts."""
    if model.provider != "anthropic":
        return EstimateCounter(model, OTHER_WEIGHTS.scale(o200k), Overheads())
    claude = model_names.claude(model.counted_as)
    weights, images = (
        (_CLAUDE_4_7, LARGE_SQUARES) if claude.version >= (4, 7) else (_CLAUDE, SQUARES)
    )
    return EstimateCounter(model, weights.scale(o200k), _claude_overheads(claude), images)


def _claude_overheads(claude: model_names.Claude) -> Overheads:
    usual = next(pair for since, pair in _PREAMBLES.items() if claude.version >= since)
    # A window request does not say whether thinking is on, so its prompt is always allowed for.
    request = 36 if (3, 7) <= claude.version < (4, 7) else 16
    return Overheads(
        request=(request, request),
        message=4,
        call=25,
        result=20,
        preamble=_OWN_PREAMBLES.get(claude, usual),
        tool=5,
    )
