"""Counts for requests in Gemini's own format."""

import json

import pytest

from benchmarks import counting
from tests.support.data import recorded
from tests.support.gemini import FORMAT, MODEL, OLD_MODEL, call, model, user
from transom.messages import FORMATS
from transom.tokens.gemini import GeminiImages
from transom.tokens.models import Models


def tokens(models, name, content):
    return models.counter(name, FORMAT).message(FORMATS[FORMAT].read(content)).tokens


def test_held_out_counts_are_rarely_low_and_not_far_high_in_the_median():
    samples = counting.measure_gemini(recorded("more_providers"))
    score = counting.scores([sample for sample in samples if sample.held_out])[counting.GEMINI]
    assert score.requests > 100
    assert score.low <= 0.02 * score.requests
    assert score.beyond_share <= 40


@pytest.mark.parametrize(
    ("size", "tiles"), [((384, 384), 1), ((960, 540), 7), ((9000, 9000), 17), (None, 17)]
)
def test_an_image_costs_tiles_before_gemini_3_and_one_price_since(size, tiles):
    assert GeminiImages(flat=False).tokens(size, None) == 258 * tiles
    assert GeminiImages(flat=True).tokens(size, None) == 1120


def test_a_signature_costs_its_thoughts_from_gemini_3_on(models):
    signed = model(call() | {"thoughtSignature": "A" * 4400})
    assert tokens(models, MODEL, signed) == tokens(models, OLD_MODEL, signed) + 1000


def test_a_definition_is_charged_for_each_reference_to_it(models):
    def cost(references):
        properties = {f"p{n}": {"$ref": "#/$defs/Long"} for n in range(references)}
        schema = {"properties": properties, "$defs": {"Long": {"description": "word " * 500}}}
        tools = [{"functionDeclarations": [{"name": "f", "parametersJsonSchema": schema}]}]
        return models.counter(MODEL, FORMAT).request(has_system=False, tools=tools).tokens

    assert 500 < cost(1) < 1000
    assert cost(4) > 2000


def test_the_operators_tokenizer_counts_the_text_within_geminis_own_framing(tmp_path):
    vocabulary = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    words = {"version": "1.0", "model": vocabulary, "pre_tokenizer": {"type": "WhitespaceSplit"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(words))
    (tmp_path / "models.toml").write_text(f'[models."{MODEL}"]\ntokenizer = "."')
    models = Models(models_file=tmp_path / "models.toml", offline=True).load()
    assert tokens(models, MODEL, user("1234567890 " * 10)) == 10 + 2
