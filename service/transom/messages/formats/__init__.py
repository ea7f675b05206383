"""The providers' formats, one module each. `base.Format` says what a module must provide."""

from typing import TYPE_CHECKING, Literal, TypeAlias

from transom.errors import InvalidRequestError
from transom.messages.content import Body
from transom.messages.formats.ai_sdk import AISDK
from transom.messages.formats.anthropic import Anthropic
from transom.messages.formats.base import Format
from transom.messages.formats.bedrock_converse import BedrockConverse
from transom.messages.formats.gemini import Gemini
from transom.messages.formats.openai_chat import OpenAIChat
from transom.messages.formats.openai_responses import OpenAIResponses

FORMATS: dict[str, Format] = {
    format.name: format
    for format in (
        OpenAIChat(),
        OpenAIResponses(),
        Anthropic(),
        Gemini(),
        BedrockConverse(),
        AISDK(),
    )
}
DEFAULT_FORMAT = OpenAIChat.name

if TYPE_CHECKING:
    FormatName: TypeAlias = str
else:
    # At run time it is the registered names, which validates requests and documents the API.
    FormatName = Literal[tuple(FORMATS)]


def guess_format(body: Body) -> FormatName | None:
    """The format that a message gives away, or None: plain text looks alike in several."""
    return next((name for name, format in FORMATS.items() if format.recognises(body)), None)


def check_model_given(format: FormatName, model: str | None) -> None:
    if model is None and FORMATS[format].needs_model:
        raise InvalidRequestError(f"`model` must be given for {FORMATS[format].vendor}'s format.")
