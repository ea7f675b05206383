import copy

import pytest
from openai.types.chat import ChatCompletionMessage

from tests.support.histories import say, spelled
from transom import ContextLimitError, SlidingWindowStrategy, trim_messages


def test_the_result_is_a_new_list_and_the_input_is_untouched():
    history = spelled("S U1 A1 U2")
    before = copy.deepcopy(history)
    kept = trim_messages(history)
    assert kept == history
    kept[0]["content"] = "changed"
    assert history == before


def test_limits_and_any_policy_field_are_keywords():
    history = spelled("S U1 A1 U2")
    assert trim_messages(history, 20) == spelled("S A1 U2")
    assert trim_messages(history, max_messages=2, start_on="user") == spelled("S U2")


def test_tools_count_against_the_budget():
    tools = [{"type": "function", "function": {"name": "look", "description": "word " * 100}}]
    with pytest.raises(ContextLimitError):
        trim_messages(spelled("S U1"), 50, tools=tools)


def test_sdk_objects_and_half_surrogates_are_taken():
    reply = ChatCompletionMessage(role="assistant", content="Hello")
    kept = trim_messages([say("user", "\ud83d"), reply])
    assert [message["content"] for message in kept] == ["\ufffd", "Hello"]


def test_anthropics_system_content_comes_back_first():
    history = spelled("S U1")
    assert trim_messages(history, format="anthropic", model="claude-sonnet-4-5") == history


@pytest.mark.parametrize(
    ("messages", "options", "cause"),
    [
        ([], {"max_token": 5}, "max_token"),
        ([], {"stride": 0.9}, "stride"),
        ([], {"format": "morse"}, "morse"),
        ([], {"format": "anthropic"}, "model"),
        ([say("user", "Hi"), say("user", {1, 2})], {}, "position 1"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(messages, options, cause):
    with pytest.raises(ValueError, match=cause):
        trim_messages(messages, **options)


def test_a_sliding_windows_own_size_is_a_limit_like_the_policys():
    history, sized = [say("user", "word " * 100)], SlidingWindowStrategy(20, "tokens")
    shortened = trim_messages(history, window_size=20, window_mode="tokens")
    assert trim_messages(history, strategy=SlidingWindowStrategy(2), model="unheard-of") == history
    assert trim_messages(history, strategy=sized) == shortened != history
    with pytest.raises(ContextLimitError):
        trim_messages(history, strategy=sized, on_overflow="error")


def test_a_final_reply_to_claude_loses_its_trailing_space():
    history = [say("user", "Hi"), say("assistant", "Hello\n")]
    kept = trim_messages(history, format="anthropic", model="claude-sonnet-4-5")
    assert kept == [history[0], say("assistant", "Hello")]
