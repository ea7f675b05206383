"""Divides a call's tokens among the prompt, the summary and the model's thinking."""

from msgspec import Struct

from transom.messages import DEFAULT_FORMAT
from transom.runtime.service import Service
from transom.summaries.prompt import PromptBuilder
from transom.tokens import model_names
from transom.window.sizes import UNBOUNDED

_UNKNOWN_MODELS_TOKENS = 4096
_MAX_PIECE_TOKENS = 32_000
_MIN_SUMMARY_TOKENS = 32
_FIRST_THINKING_TOKENS = 4096
_MAX_DOUBLINGS = 3


class Sizes(Struct, frozen=True):
    builder: PromptBuilder
    max_tokens: int
    """The limit to send, which covers both the thinking and the summary."""
    thinking_tokens: int


class Sizer:
    """Sizes one process's calls, and learns how much room its model needs to think."""

    def __init__(self, service: Service) -> None:
        self._settings = service.settings
        self._counter = service.models.counter(self._settings.summary_model or "", DEFAULT_FORMAT)
        name = self._counter.model.counted_as
        reasons = model_names.is_o_series(name) or (model_names.gpt_version(name) or (0, 0))[0] >= 5
        self._thinking_tokens = _FIRST_THINKING_TOKENS if reasons else 0

    def sizes(self, wanted_tokens: int, *, failures: int, was_cut_off: bool) -> Sizes:
        """Each failure halves the piece, in case it was too large for the model or its time.

        After an answer that was cut off, each also doubles the room to think.
        """
        settings, models_limit = self._settings, self._counter.model.known_limit
        usual = min(models_limit or _UNKNOWN_MODELS_TOKENS, _MAX_PIECE_TOKENS)
        piece = settings.summary_input_tokens or usual
        wanted = max(_MIN_SUMMARY_TOKENS, wanted_tokens)
        summary = min(settings.summary_max_tokens, piece // 4, wanted)
        thinking = self._thinking_tokens
        if failures and was_cut_off:
            thinking = max(thinking, _FIRST_THINKING_TOKENS << min(failures - 1, _MAX_DOUBLINGS))
        limit = settings.summary_input_tokens or models_limit or UNBOUNDED
        answer = min(summary + thinking, limit // 2)
        prompt = min(piece - summary, limit - answer)
        share = 0.5 ** min(failures, 1 + _MAX_DOUBLINGS)
        return Sizes(PromptBuilder(self._counter, prompt, summary, share), answer, thinking)

    def record_success(self, sizes: Sizes) -> None:
        """Only room that has worked is kept, since a server may refuse a limit that is too high."""
        self._thinking_tokens = max(self._thinking_tokens, sizes.thinking_tokens)
