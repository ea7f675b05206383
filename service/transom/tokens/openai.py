"""Counts for OpenAI's models.

Plain text is counted exactly. The framing of everything else is not documented, so it is inferred
from the usage that the API reported, and has a margin.
"""

from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from transom.messages import FORMATS, FormatName
from transom.messages.content import Call, Message, Reasoning, Result, Text
from transom.tokens import model_names, typescript
from transom.tokens.catalog import Model
from transom.tokens.counter import Count, Counter
from transom.tokens.definitions import Definitions, allowance, as_json
from transom.tokens.images import openai_price
from transom.tokens.tokenizer import Tokenizer, is_cut_cleanly

_MESSAGE = 4
_MARGIN = 15
_MARGIN_SHARE = 0.02
_NAMED_CHOICE = 7
_SEALED_ENVELOPE = 900
# Reasoning with no encrypted content stays with the provider, so its size has to be guessed: a
# multiple of its summary's, and at least a fixed amount.
_UNSEEN_REASONING = 500
_SUMMARY_RATIO = 4
# From gpt-5 on, an assistant's text costs this much more. That was measured in the Responses API,
# and is assumed for Chat Completions.
_CHANNEL = 2


class Framing(NamedTuple):
    """The tokens that OpenAI adds around calls, results and definitions.

    Its repr goes into counters' stamps, so its name and fields must not change.
    """

    call: int
    result: int
    batch: int
    escapes_batch: bool
    """The results of parallel calls reach the model as JSON strings."""
    tools: tuple[int, int]
    """Added to the definitions' text: without a system message, and with one."""
    output: tuple[int, int]


# By (Responses API, gpt-5 or later).
_FRAMINGS = {
    (False, False): Framing(8, 6, 16, True, tools=(3, 0), output=(8, 5)),
    (False, True): Framing(11, 9, 10, True, tools=(84, 85), output=(8, 5)),
    (True, False): Framing(8, 7, 10, False, tools=(-3, -2), output=(1, 1)),
    (True, True): Framing(12, 9, 10, False, tools=(2, 3), output=(1, 1)),
}


class OpenAICounter(Counter):
    def __init__(self, model: Model, tokenizer: Tokenizer, format: FormatName) -> None:
        name = model.counted_as
        version = model_names.gpt_version(name) or (0, 0)
        self._modern = version >= (5, 0)
        self._framing = _FRAMINGS[FORMATS[format].itemises_replies, self._modern]
        self._reply = 2 if self._modern or model_names.is_o_series(name) else 3
        self._message_margin = _message_margin(name, version)
        super().__init__(
            model, tokenizer, openai_price(name), (self._framing, self._message_margin)
        )
        self.text_exact = tokenizer.has_vocabulary and not self._message_margin

    def message(self, message: Message) -> Count:
        parts = message.parts
        exact = self.text_exact and all(
            isinstance(part, Text) and is_cut_cleanly(part.text) for part in parts
        )
        if parts and all(isinstance(part, Call | Result | Reasoning) for part in parts):
            return self._sum_parts(message, 0)
        channel = _CHANNEL if self._modern and message.role == "assistant" else 0
        return self._sum_parts(
            message, _MESSAGE + self._message_margin + channel, exact=exact and not channel
        )

    def batch(self, calls: int, results: Iterable[Result]) -> int:
        if calls < 2:
            return 0
        if not self._framing.escapes_batch:
            return self._framing.batch
        texts = (part.text for result in results for part in result.parts if isinstance(part, Text))
        escapes = sum(max(0, self.text(as_json(text)) - self.text(text)) for text in texts)
        return self._framing.batch + escapes

    def _request(self, has_system: bool, definitions: Definitions) -> Count:
        if not definitions.has_tools and not definitions.output:
            return Count(self._reply, self.text_exact)
        tokens = self._tools(has_system, definitions)
        if definitions.output:
            tokens += self.text(typescript.response_format(definitions.output))
            tokens += self._framing.output[has_system]
        return Count(self._reply + tokens + _MARGIN + ceil(tokens * _MARGIN_SHARE), False)

    def _tools(self, has_system: bool, definitions: Definitions) -> int:
        if not definitions.has_tools:
            return 0
        tokens = self._framing.tools[has_system]
        tokens += self.text(typescript.namespace(definitions.functions, multiline=self._modern))
        tokens += sum(allowance(tool) + self.text(as_json(tool)) for tool in definitions.others)
        if definitions.choice and not self._modern:
            tokens += _NAMED_CHOICE + self.text(definitions.choice)
        return tokens

    def _call(self, call: Call) -> int:
        # The tool's name is also shown above its result. A result does not hold the name, so the
        # call pays for both.
        return self._framing.call + 2 * self.text(call.name) + self.text(call.arguments)

    def _result(self, result: Result) -> int:
        return self._framing.result

    def _reasoning(self, reasoning: Reasoning) -> int:
        summary = self.text(reasoning.text)
        if not reasoning.sealed:
            return max(_UNSEEN_REASONING, _SUMMARY_RATIO * summary)
        return _MESSAGE + max(summary, ceil((reasoning.sealed - _SEALED_ENVELOPE) / 4))


def _message_margin(name: str, version: model_names.Version) -> int:
    """A margin on each message, for models that frame it differently or have no recordings."""
    if name.startswith(("o1-mini", "o1-preview")):
        return 7
    return 1 if version >= (6, 0) or name == "gpt-3.5-turbo-0301" else 0
