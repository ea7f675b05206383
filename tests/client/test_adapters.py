import pytest

from tests.support.api import system, user
from transom.client.adapters import check_window, without_instructions
from transom.errors import InvalidRequestError


def test_a_windows_warnings_are_logged_with_its_session(client, name, caplog):
    question = user("word " * 500)
    window = client.window(name, append=question, create=True, max_tokens=100, include="records")
    assert check_window(window, name) is window
    [record] = [record for record in caplog.records if record.name == "transom.client"]
    assert record.levelname == "WARNING"
    assert name in record.message
    assert "truncated" in record.message


def test_a_window_with_only_system_text_left_is_refused(client):
    window = client.fit(
        [system(), user("word " * 500)],
        instructions="Be kind.",
        context={"notes": {"content": "Likes tea."}},
        max_tokens=100,
        on_overflow="drop",
        include="records",
    )
    with pytest.raises(InvalidRequestError, match=r"none of the conversation.*budget") as refusal:
        check_window(window)
    assert "newest_dropped" in refusal.value.extra["warnings"]


@pytest.mark.parametrize("messages", [[], [system()]], ids=["nothing", "a prompt"])
def test_a_run_with_no_conversation_is_let_through(client, messages):
    window = client.fit(messages, instructions="Write a poem.", include="records")
    assert check_window(window) is window


@pytest.mark.parametrize("format", ["openai_chat", "openai_responses"])
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-4o", [system("Be brief."), user("Hi")]),
        ("qwen3-32b", [system("Be brief."), user("Hi")]),
        ("gemma-2-9b-it", [user("Be brief.\n\nHi")]),
    ],
)
def test_only_the_instructions_are_taken_out_of_a_merged_message(client, format, model, expected):
    options = {"format": format, "model": model, "max_tokens": 999, "include": "records"}
    window = client.fit([system("Be brief."), user("Hi")], instructions="Be kind.", **options)
    assert [message for message, _ in without_instructions(window, "Be kind.")] == expected
    # Version 0.1's adapters go by the reason alone.
    assert window.records[0].reason == "pinned"
