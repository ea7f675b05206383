import pytest

from tests.support.api import system, user
from transom.client.adapters import check_window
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
