import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from transom.errors import SetupError
from transom.messages.content import Message, Text
from transom.tokens.models import Models

hub = pytest.importorskip("huggingface_hub")
jinja2 = pytest.importorskip("jinja2")
tokenizers = pytest.importorskip("tokenizers")

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def folder():
    try:
        hub.hf_hub_download(REPOSITORY, "tokenizer.json")
        return Path(hub.hf_hub_download(REPOSITORY, "tokenizer_config.json")).parent
    except Exception as error:
        pytest.skip(f"{REPOSITORY} cannot be had: {error}")


def load(directory, settings):
    path = directory / "models.toml"
    path.write_text(f"[models.smol]\ninput_limit = 8192\n{settings}")
    return Models(models_file=path, offline=True).load().counter("smol", "openai_chat")


@pytest.fixture(scope="module")
def smol(folder, tmp_path_factory):
    return load(tmp_path_factory.mktemp("models"), f'tokenizer = "{REPOSITORY}"')


@pytest.fixture(scope="module")
def true_count(folder):
    config = json.loads((folder / "tokenizer_config.json").read_text())
    template = jinja2.Template(config["chat_template"], trim_blocks=True, lstrip_blocks=True)
    tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json").compile()
    return lambda messages: len(
        tokenizer.encode(template.render(messages=messages, add_generation_prompt=True)).ids
    )


TEXTS = st.text() | st.lists(st.sampled_from(["\n", " ", "Hi", "中", "12", "."])).map("".join)


@given(st.none() | TEXTS, st.lists(st.tuples(st.sampled_from(["user", "assistant"]), TEXTS)))
def test_the_sum_is_never_under_the_real_template_and_little_over(smol, true_count, system, turns):
    turns = [("system", system)] * (system is not None) + [*turns, ("user", "Hi")]
    total = smol.request(has_system=system is not None).tokens
    total += sum(smol.message(Message(role, [Text(text)])).tokens for role, text in turns)
    true = true_count([{"role": role, "content": text} for role, text in turns])
    assert true <= total <= true + 4 * len(turns) + 6


def test_the_model_names_its_tokenizer(smol, models):
    assert (smol.model.tokenizer, smol.model.input_limit) == (REPOSITORY, 8_192)
    assert smol.stamp != models.counter("smol", "openai_chat").stamp
    assert smol.text("<|im_end|>") > 1


def test_a_folder_and_a_template_of_the_operators_own_are_used(folder, tmp_path):
    (tmp_path / "chat.jinja").write_text(
        "{% for m in messages %}"
        "{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
        "{{ bos_token * 30 }}{{ m.content }}{% endfor %}"
    )
    counter = load(tmp_path, f"tokenizer = '{folder}'\nchat_template = 'chat.jinja'")
    assert counter.message(Message("user", [Text("Hi")])).tokens == 30 + 1 + 2


@pytest.mark.parametrize("tokenizer", [".", "nobody/nothing"])
def test_a_tokenizer_that_is_not_there_stops_start_up_with_its_name(tmp_path, tokenizer):
    with pytest.raises(SetupError, match=f"{tokenizer} cannot be loaded: no tokenizer.json"):
        load(tmp_path, f'tokenizer = "{tokenizer}"')


def test_the_generation_tag_adds_nothing_and_keeps_what_is_inside_it(folder, tmp_path):
    (tmp_path / "chat.jinja").write_text(
        "{% for m in messages %}"
        "{% generation %}{{ bos_token * 30 }}{{ m.content }}{% endgeneration %}"
        "{% endfor %}"
    )
    counter = load(tmp_path, f"tokenizer = '{folder}'\nchat_template = 'chat.jinja'")
    assert counter.message(Message("user", [Text("Hi")])).tokens == 30 + 1 + 2


def test_a_tokenizer_that_was_cached_without_its_template_is_reported(
    folder, tmp_path, monkeypatch
):
    cached = tmp_path / "models--some--model"
    (snapshot := cached / "snapshots" / folder.name).mkdir(parents=True)
    (snapshot / "tokenizer.json").symlink_to(folder / "tokenizer.json")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with capture_logs() as events:
        load(tmp_path, f"tokenizer = 'some/model'\nrevision = '{folder.name}'")
    assert ("chat_template_missing", "some/model") in [
        (e["event"], e.get("tokenizer")) for e in events
    ]
