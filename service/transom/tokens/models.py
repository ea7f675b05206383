"""The registry that gives the facts and the counter for a model's name."""

import threading
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Self

import structlog

from transom.messages import FORMATS, FormatName
from transom.settings import Settings
from transom.tokens import bedrock, catalog, estimates, gemini, model_names, openai, vocabulary
from transom.tokens.catalog import Model
from transom.tokens.counter import Counter
from transom.tokens.huggingface import OpenModel, load_open_model
from transom.tokens.models_file import read_entries
from transom.tokens.tokenizer import NO_VOCABULARY, Tokenizer, from_vocabulary
from transom.tokens.vocabulary import O200K, VOCABULARIES

_CACHED_NAMES = 512
_log = structlog.get_logger()


class Models:
    """Answers for any name, from the operator's models file or else from the catalog.

    Only `load` may reach the network.
    """

    def __init__(
        self,
        *,
        models_file: Path | None = None,
        vocabulary_dir: Path | None = None,
        offline: bool = False,
    ) -> None:
        self._entries = read_entries(models_file) if models_file else {}
        self._base = models_file.parent if models_file else Path()
        self._find = partial(vocabulary.find, folder=vocabulary_dir)
        self._offline = offline
        self._unparsed: dict[str, bytes | None] = {}
        self._tokenizers: dict[str, Tokenizer] = {}
        self._open_models: dict[str, OpenModel] = {}
        self._lock = threading.Lock()
        self._cached_model = lru_cache(_CACHED_NAMES)(self._model)
        self._cached_counter = lru_cache(_CACHED_NAMES)(self._counter)

    def load(self) -> Self:
        """Fetch what counting needs. This blocks, so call it once, at start-up."""
        catalog.vendors()
        self._load_vocabularies()
        self._open_models = {
            name: load_open_model(entry, self._base, offline=self._offline)
            for name, entry in self._entries.items()
            if entry.tokenizer
        }
        self._cached_counter.cache_clear()
        return self

    def get(self, name: str) -> Model:
        return (self._cached_model if len(name) <= catalog.MAX_NAME_LENGTH else self._model)(name)

    def counter(self, name: str, format: FormatName) -> Counter:
        make = self._cached_counter if len(name) <= catalog.MAX_NAME_LENGTH else self._counter
        return make(name, format)

    def _model(self, name: str) -> Model:
        key = self._entry_key(name)
        return catalog.describe(name) if key is None else self._entries[key].model(name)

    def _counter(self, name: str, format: FormatName) -> Counter:
        model = self.get(name)
        open_model = self._open_models.get(self._entry_key(name) or "")
        if FORMATS[format].host == "google" and model.provider == "other":
            if open_model:
                return gemini.GeminiCounter(model, open_model.tokenizer)
            return gemini.GeminiCounter(model, gemini.WEIGHTS.scale(self._tokenizer(O200K.name)))
        if open_model:
            return estimates.EstimateCounter(model, open_model.tokenizer, open_model.overheads)
        if model.tokenizer in VOCABULARIES:
            return openai.OpenAICounter(model, self._tokenizer(model.tokenizer), format)
        if FORMATS[format].host == "bedrock" and model.provider != "anthropic":
            return bedrock.counter_for(model, self._tokenizer(O200K.name))
        return estimates.counter_for(model, self._tokenizer(O200K.name))

    def _entry_key(self, name: str) -> str | None:
        """The spelling of `name` under which the models file lists it, if it does."""
        if not self._entries or len(name) > catalog.MAX_NAME_LENGTH:
            return None
        path = model_names.as_path(name)
        spellings = [name.lower(), path, path.partition("/")[2]]
        for short in (model_names.unwrapped(name), model_names.bare(name)):
            spellings += [short, model_names.undated(short)]
        return next((spelling for spelling in spellings if spelling in self._entries), None)

    def _load_vocabularies(self) -> None:
        offline = self._offline
        for name, wanted in VOCABULARIES.items():
            self._unparsed[name] = self._find(wanted, offline=offline)
            self._tokenizers.pop(name, None)
            if self._unparsed[name] is None:
                offline = True  # One time-out is enough to wait for.
                _log.warning(
                    "vocabulary_missing",
                    vocabulary=name,
                    effect="Counts are high estimates.",
                    remedy="Install transom[offline], or set TRANSOM_VOCABULARY_DIR.",
                )
        self._tokenizer(O200K.name)

    def _tokenizer(self, name: str) -> Tokenizer:
        """Parse a vocabulary on first use, since most servers never need cl100k."""
        with self._lock:
            if name not in self._tokenizers:
                wanted = VOCABULARIES[name]
                data = self._unparsed.pop(name, None) or self._find(wanted, offline=True)
                self._tokenizers[name] = from_vocabulary(wanted, data) if data else NO_VOCABULARY
            return self._tokenizers[name]


@cache
def default_models() -> Models:
    """The process's own models, set up by the `TRANSOM_*` variables on first use."""
    settings = Settings.from_environment()
    return Models(
        models_file=settings.models_file,
        vocabulary_dir=settings.vocabulary_dir,
        offline=settings.offline,
    ).load()
