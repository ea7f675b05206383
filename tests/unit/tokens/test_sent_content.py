"""Whatever a message carries to the model is counted, and as what it is."""

import base64
import io
import wave

import pytest

from transom.client.langchain_format import chat_content
from transom.messages import FORMATS, jsontext
from transom.tokens.corrections import was_miscounted

THOUGHT = "Think it over. " * 750
CSV = base64.b64encode(b"12,7,3\n" * 500).decode()
CSV_FILE = {"file_data": f"data:text/csv;base64,{CSV}", "filename": "a.csv"}


def ten_seconds():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(80_000))
    return base64.b64encode(file.getvalue()).decode()


WAV = ten_seconds()
AUDIO = {"type": "input_audio", "input_audio": {"data": WAV, "format": "wav"}}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def reply(**fields):
    return {"role": "assistant", "content": "Yes.", **fields}


@pytest.fixture
def count(models):
    """Counts a message, and checks whether a count that version 0.1 stored would be replaced."""

    def count(body, format="openai_chat", *, corrected=True):
        message = FORMATS[format].read(body)
        assert was_miscounted(message, jsontext.encode(body)) is corrected
        return models.counter("gpt-4o", format).message(message).tokens

    return count


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning": THOUGHT},
        {"reasoning": {"text": THOUGHT}},
        {"thinking": THOUGHT},
        {"tool_plan": THOUGHT},
        {"reasoning_details": [{"type": "reasoning.summary", "summary": THOUGHT}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": "Think it over. "}] * 750},
        {"reasoning_details": [{"type": "reasoning.encrypted", "data": "Ab1+" * 3000}]},
        {"thinking_blocks": [{"type": "thinking", "thinking": THOUGHT, "signature": "Ab1+" * 99}]},
        {"reasoning": THOUGHT, "reasoning_details": [{"type": "reasoning.text", "text": THOUGHT}]},
    ],
    ids=lambda fields: "+".join(fields),
)
def test_a_replys_reasoning_is_counted_once_in_whichever_field(count, fields):
    assert 3000 < count(reply(**fields)) < 3060


def test_other_fields_cost_what_they_did_and_keep_their_stored_counts(count):
    plain = count(reply(), corrected=False)
    assert count(reply(reasoning=None, thinking_blocks=[], note=THOUGHT), corrected=False) == plain
    assert count(reply(reasoning_content=THOUGHT), corrected=False) == plain + 20 + 3002


@pytest.mark.parametrize("in_result", [False, True])
def test_a_documents_context_is_counted(count, in_result):
    def message(**notes):
        source = {"type": "text", "media_type": "text/plain", "data": "Hi"}
        block = {"type": "document", "source": source, **notes}
        result = {"type": "tool_result", "tool_use_id": "a", "content": [block]}
        return user(result if in_result else block)

    plain = count(message(), "anthropic", corrected=False)
    assert 3000 < count(message(context=THOUGHT), "anthropic") - plain < 3060


@pytest.mark.parametrize(
    "item",
    [
        user(AUDIO),
        user({"type": "input_audio", "data": WAV, "format": "wav"}),
        AUDIO,
        user({"type": "new_kind_of_block", "sound": WAV}),
    ],
)
def test_ten_seconds_of_sound_in_responses_are_priced_as_sound(count, item):
    assert 0 <= count(item, "openai_responses") - count(user(AUDIO)) < 40
    assert count(user(AUDIO)) == 4 + 50 + 321


@pytest.mark.parametrize(
    ("block", "native"),
    [
        ({"base64": CSV, "mime_type": "text/csv", "extras": {"filename": "a.csv"}}, CSV_FILE),
        ({"source_type": "base64", "data": CSV, "filename": "a.csv"}, CSV_FILE),
        ({"file": CSV_FILE}, CSV_FILE),
        ({"type": "input_file", **CSV_FILE}, CSV_FILE),
        ({"file_id": "file-1"}, {"file_id": "file-1"}),
        ({"source_type": "id", "id": "file-1"}, {"file_id": "file-1"}),
        ({"url": "https://example.com/a.pdf"}, {"file_id": "file-1"}),
        ({"type": "document", "source": {"type": "file", "file_id": "f"}}, {"file_id": "file-1"}),
    ],
)
def test_a_langchain_file_costs_what_its_native_form_does(count, block, native):
    stored = user(*chat_content([{"type": "file", **block}]))
    assert count(stored) == count(user({"type": "file", "file": native}), corrected=False)


@pytest.mark.parametrize("block", [AUDIO, {"type": "audio", "base64": WAV}])
def test_a_langchain_sound_costs_what_its_native_form_does(count, block):
    assert count(user(*chat_content([block]))) == count(user(AUDIO))
