import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest

from transom.summaries.answer import summary_in
from transom.summaries.failures import ModelError
from transom.summaries.model import _completions_url, retry_after


def completion(content, finish_reason="stop", **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]}).encode()


@pytest.mark.parametrize(
    "body",
    [
        completion(" They met.\n", None),
        completion("They met.", "eos", reasoning_content="Hm.", refusal=None),
        completion([{"type": "text", "text": "They "}, {"type": "text", "text": "met."}]),
        completion([{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"text": "They met."}]),
        completion([{"type": "reasoning", "text": "Hm."}, "They met."]),
        completion("\n<think>Hm.</think>They met."),
        completion("<Thought>Hm.</thought>\nThey met."),
        completion("[THINK]Hm.[/THINK]They met."),
        completion("Hm.\n</think>\n\nThey met."),
        completion("Hm.</think>\nThey met."),
        *(completion("They met.", stop) for stop in ("STOP", "eos_token", "end_turn", "COMPLETE")),
    ],
)
def test_the_summary_is_the_text_without_the_thinking(body):
    assert summary_in(body) == "They met."


@pytest.mark.parametrize(
    "text",
    [
        "Ada asked what <think> and </think> mean.",
        "The user asked about the tag </think>\nand then more.",
        "Ada asked about tags.\n</think> is the one that she meant.",
        "Ada pasted this:\n<think>\nHm.\n</think>\nBo explained it.",
    ],
)
def test_a_summary_may_speak_of_thinking_tags(text):
    assert summary_in(completion(text)) == text


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (completion("They", "length"), "cut_off"),
        (completion("They", "MAX_TOKENS"), "cut_off"),
        (completion(None, "length", reasoning_content="Hm"), "cut_off"),
        (completion("<think>Hm.</think>They", "length"), "cut_off"),
        (completion("<think>Hm"), "cut_off"),
        (completion("They", "content_filter"), "content_filter"),
        (completion(None, refusal="No."), "content_filter"),
        (b'{"choices": [{"finish_reason": "content_filter"}]}', "content_filter"),
        (completion("They", "PROHIBITED_CONTENT"), "content_filter"),
        (completion("They", "BLOCKLIST"), "content_filter"),
        (completion("They", "SPII"), "content_filter"),
        (completion("They", "content_filter: PROHIBITED_CONTENT"), "content_filter"),
        (completion("They", "content_filtered"), "content_filter"),
        (completion("They", "model_context_window_exceeded"), "cut_off"),
        (completion("They", "max_output_tokens"), "cut_off"),
        (completion("They", "error"), "model_error"),
        (completion("They", "OTHER"), "model_error"),
        (completion("They", "tool_calls"), "model_error"),
        (completion("<think>Hm.</think> "), "empty_answer"),
        (completion(None), "empty_answer"),
        (completion([]), "empty_answer"),
        (b'{"choices": []}', "empty_answer"),
        (b"<html>", "model_error"),
    ],
)
def test_an_unfinished_answer_is_no_summary(body, code):
    with pytest.raises(ModelError) as raised:
        summary_in(body)
    assert raised.value.code == code


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "4"}, 4),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after-ms": "2500", "retry-after": "3"}, 2.5),
        ({"retry-after-ms": "soon", "retry-after": "3"}, 3),
        ({"retry-after": "9" * 400}, 3600),
        *(({"retry-after": text}, 0) for text in ("", "-1", "nan", "Mon, 1 Jan 2001 00:00:00 GMT")),
    ],
)
def test_a_wait_is_read_in_each_of_its_spellings(headers, seconds):
    assert retry_after(httpx.Headers(headers)) == seconds


def test_a_wait_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=1000), usegmt=True)
    assert 900 < retry_after(httpx.Headers({"retry-after": date})) <= 1000


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
@pytest.mark.parametrize("query", ["", "?api-version=2024-10-21&to=a/"])
def test_the_path_goes_before_the_query(path, query):
    assert (
        _completions_url(f"http://host{path}{query}") == f"http://host/v1/chat/completions{query}"
    )
