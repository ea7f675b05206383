"""Each dialect's repairs, one at a time. `sent` holds every window to the independent checker."""

import io
import json
from base64 import b64encode
from itertools import pairwise

import anthropic.types.beta
import openai.types.chat
import openai.types.responses
import pytest
from PIL import Image

from tests.support import converse, dialect_rules, effects
from tests.support.damage import call_with, mislabelled, reply_item
from tests.support.data import recorded
from tests.support.histories import (
    PIXEL,
    calls,
    image,
    reasoning,
    results,
    say,
    spelled,
    thinking,
    tool_step,
)
from tests.support.windows import stored, window, window_of
from transom import trim_messages
from transom.errors import ContextLimitError, SetupError
from transom.messages.dialects import DIALECTS
from transom.summaries.supplement import LoadedSummary
from transom.tokens.catalog import describe
from transom.tokens.models import Models

CHAT, RESPONSES, CONVERSE = "openai_chat", "openai_responses", "bedrock_converse"
CLAUDE, GEMINI, NOVA = "claude-sonnet-4-6", "gemini-2.5-flash", "us.amazon.nova-pro-v1:0"
MISTRAL, NEMO = "mistral-large-latest", "open-mistral-nemo"
QWEN, GEMMA, LLAMA = "Qwen/Qwen3.5-9B", "google/gemma-3-27b-it", "meta-llama/Llama-3.1-8B-Instruct"
GROQ, KIMI = "groq/meta-llama/llama-4-scout-17b-16e-instruct", "moonshotai/Kimi-K2-Instruct"
HI = say("user", "Hi")


def sent(model, history, format=CHAT, **options):
    options = {"max_tokens": 10**5, "start_on": "any"} | options
    made = window_of(stored(history, format, model), format, model=model, accepted=False, **options)
    output, system = options.get("output", format), made.fields.get("system")
    dialect_rules.check(model, output, made.messages, system=system)
    return made


def outline(made):
    """Each message as its role's initial and its text, with `+` where texts were merged."""
    texts = [str(message["content"] or "").replace("\n\n", "+") for message in made.messages]
    return " ".join(f"{m['role'][0]}:{text}" for m, text in zip(made.messages, texts, strict=True))


def changes(made):
    return [record["changes"] for record in made.records]


NAMES = {
    "openai": ["gpt-4o", "openai/o3", "ft:gpt-4o-mini:acme::1", "azure/gpt-5"],
    "anthropic": ["claude-opus-5", "anthropic/claude-sonnet-4.6", "claude-sonnet-4@20250514"],
    "gemini_3": ["gemini-3-pro-preview", "gemini-flash-latest"],
    "gemini": ["google/gemini-2.5-flash", "google_genai:gemini-2.5-pro"],
    "bedrock": ["bedrock/qwen3-32b", "openai.gpt-oss-120b-1:0"],
    "bedrock_nova": [NOVA, "bedrock/amazon.nova-2-lite-v1:0"],
    "bedrock_claude": ["anthropic.claude-3-5-haiku-v1:0", "bedrock:us.anthropic.claude-opus-4-7"],
    "bedrock_claude_3": ["anthropic.claude-v2", "us.anthropic.claude-3-5-sonnet-20240620-v1:0"],
    "bedrock_strict": ["us.meta.llama3-3-70b-instruct-v1:0", "mistral.mistral-large-2407-v1:0"],
    "mistral": [MISTRAL, "mistralai/Devstral-Small-2507", "mistral-large-2411"],
    "mistral_v3": [NEMO, "mistral-large-2407", "mistralai/Mixtral-8x22B-Instruct-v0.1"],
    "deepseek": ["deepseek-reasoner", "deepseek/deepseek-v4-pro"],
    "deepseek_v3": ["deepseek-chat", "deepseek-ai/DeepSeek-R1"],
    "groq": [GROQ, "groq:qwen/qwen3-32b", "litellm/groq/qwen/qwen3-32b"],
    "qwen": [QWEN, "ollama/qwen3:8b", "deepseek-ai/DeepSeek-R1-Distill-Qwen-32B"],
    "gemma": [GEMMA, "gemma3:27b"],
    "gemma_2": ["google/gemma-2-9b-it", "gemma2:9b"],
    "llama": [LLAMA, "ollama/llama3.2"],
    "generic": [KIMI, "house-model", "ollama/phi4", "openai/gpt-oss-120b", "llama.cpp/phi4"],
}


@pytest.mark.parametrize("dialect", sorted(DIALECTS.keys() - {"none"}))
def test_a_models_name_gives_its_dialect_and_the_checker_has_its_rules(dialect):
    assert {describe(name).dialect for name in NAMES[dialect]} == {dialect}
    assert dialect in {describe(name).dialect for name in dialect_rules.MODELS}


def test_a_models_name_says_whether_it_takes_prefill_and_media():
    no_prefill = [CLAUDE, "claude-4.6-opus", "claude-opus-5", "claude-fable-5", "gemini-3.7-pro"]
    prefill = ["claude-3-5-sonnet", "claude-haiku-4-5", "claude-sonnet-4-20250514", "gpt-5", GEMINI]
    assert [name for name in no_prefill + prefill if describe(name).takes_prefill] == prefill
    blind = ["gpt-4", "o3-mini", "deepseek-chat", LLAMA, "Qwen/Qwen3-8B", "llama-3.2-3b"]
    sighted = ["gpt-4o", "gpt-4-turbo", "o3", QWEN, "Qwen2.5-VL-7B", "llama-3.2-11b-vision", "new"]
    assert [name for name in blind + sighted if describe(name).takes_media] == sighted


@pytest.fixture
def models_file(tmp_path, monkeypatch):
    def use(text):
        (path := tmp_path / "models.toml").write_text(text)
        models = Models(models_file=path, offline=True)
        monkeypatch.setattr("tests.support.windows.default_models", lambda: models)

    return use


def test_the_models_file_sets_a_dialect_or_names_the_mistake(models_file):
    models_file('[models.house]\ndialect = "gemma"\ntakes_media = false')
    made = window([HI, say("user", [image(CHAT)])], model="house", max_tokens=1000)
    texts = [{"type": "text", "text": text} for text in ("Hi", "[image left out]")]
    assert made.messages == [say("user", texts)]
    with pytest.raises(SetupError, match="gemmma"):
        models_file('[models.house]\ndialect = "gemmma"')


def test_the_dialect_none_makes_only_the_repairs_of_the_format(models_file):
    models_file(f'[models.{NEMO}]\ndialect = "none"')
    history = [*spelled("S D A1"), *call_with(CHAT, name="files.read", arguments='{"a": "b')]
    history[-1]["content"] = [mislabelled(CHAT)]
    history += spelled("U2 A2")
    made = window([*history, *spelled("R9")], model=NEMO, max_tokens=10**5, accepted=False)
    assert (made.messages, made.codes) == (history, ["orphan_tool_result"])


@pytest.mark.parametrize(
    ("model", "names", "expected"),
    [
        (QWEN, "S1 D2 U1 U2 A1 S3 U3", "s:S1+D2 u:U1 u:U2 a:A1 u:S3 u:U3"),
        (QWEN, "S A1 U1", "s:S a:A1 u:U1"),
        (QWEN, "S C1 R1", "s:S u:[no message] a: t:R1"),
        (
            GEMMA,
            "S1 S2 A0 U1 U2 A1 A2 S3 U3",
            "s:S1+S2 u:[no message] a:A0 u:U1+U2 a:A1+A2 u:S3+U3",
        ),
        ("google/gemma-2-9b-it", "S U1 A1 U2", "u:S+U1 a:A1 u:U2"),
        (LLAMA, "D A0 U1 U2 S2", "s:D u:[no message] a:A0 u:U1 u:U2 s:S2"),
        (
            GEMINI,
            "S1 S2 C0 R0 U1 U2 A1 C1 R1",
            "s:S1 s:S2 u:[no message] a: t:R0 u:U1 u:U2 a:A1 t:R1",
        ),
        (GEMINI, "U1 A1 A2 U2 A3 A4 C1 R1", "u:U1 a:A1 a:A2 u:U2 a:A3+A4 t:R1"),
        (GEMINI, "U1 A1 S C1 R1", "u:U1 s:S a:A1 t:R1"),
        (NOVA, "S A0 U1 S2 U2", "s:S u:[no message] a:A0 u:U1+U2 s:S2"),
        (MISTRAL, "S1 S2 U1 S3 A1 A2 U2 U3", "s:S1 s:S2 u:U1 s:S3 a:A1 a:A2 u:U2 u:U3"),
        (MISTRAL, "U1 C1 R1 U2 A2 D U3 S", "u:U1 a: t:R1 a:[no reply] u:U2 a:A2 u:D u:U3 u:S"),
        (NEMO, "U1 A1 C1 R1", "u:U1 a:A1 u:[no message] a: t:R1"),
        ("gpt-5", "S1 D A0 U1 U2 A1 A2 S2", "s:S1 d:D a:A0 u:U1 u:U2 a:A1 a:A2 s:S2"),
    ],
)
def test_roles_come_in_an_order_that_the_model_takes(model, names, expected):
    history = spelled(names)
    made = sent(model, history)
    assert outline(made) == expected
    assert [message not in history for message in made.messages] == list(map(bool, changes(made)))
    assert made.kept == list(range(len(history)))
    assert bool(dialect_rules.violations(model, CHAT, history)) == (made.messages != history)


def test_instructions_and_a_summary_are_merged_like_any_other_message():
    summary = LoadedSummary("Earlier.", 3, covers_evicted=True)
    options = {"extras": {"instructions": "Be brief."}, "supplements": [summary], "max_messages": 1}
    made = sent(GEMMA, spelled("S U1 A1 U2"), **options)
    prompt, question = (message["content"] for message in made.messages)
    assert prompt == "S\n\nBe brief."
    assert question.endswith("Earlier.\n</conversation_summary>\n\nU2")
    assert [record["message_ids"] for record in made.records] == [["0"], ["3"]]
    assert changes(made) == [["repaired"], ["repaired"]]


def test_merged_messages_still_say_who_spoke():
    made = sent(GEMMA, [{**HI, "name": "ada"}, {**say("user", "Hello"), "name": "bo"}])
    assert made.messages == [say("user", "ada: Hi\n\nbo: Hello")]


def test_on_bedrock_the_users_next_message_joins_the_results():
    made = sent(NOVA, spelled("U1 C1 R1 U2"), output="anthropic")
    assert [block["type"] for block in made.messages[-1]["content"]] == ["tool_result", "text"]


@pytest.mark.parametrize("model", [NOVA, CLAUDE, KIMI])
def test_roles_alternate_in_converse_even_if_the_name_does_not_show_the_host(model):
    made = sent(model, spelled("S U1 U2 A1 A2 U3"), output=CONVERSE)
    user, assistant = converse.user, converse.assistant
    assert made.messages == [user("U1", "U2"), assistant("A1", "A2"), user("U3")]


def test_the_ai_sdk_gets_merged_neighbours_but_its_results_stay_apart():
    options = {"output": "ai_sdk", "model": NOVA, "max_tokens": 1000, "accepted": False}
    made = window(spelled("U1 U2 C1 R1 U3"), **options)
    assert [message["role"] for message in made.messages] == ["user", "assistant", "tool", "user"]


def test_llama_on_bedrock_gets_its_results_alone():
    user, call, result = converse.user, converse.step("a")[0], converse.result("a", "found")
    history = [user("Hi"), call, user(result, "Also")]
    made = sent("us.meta.llama4-maverick-17b-instruct-v1:0", history, CONVERSE)
    assert made.messages[2:] == [user(result), converse.assistant("[no reply]"), user("Also")]
    assert sent(NOVA, history, CONVERSE).messages == history


def test_converse_gets_the_repairs_of_media_and_thinking_too():
    user, assistant = converse.user, converse.assistant
    wrong = {"image": {**converse.IMAGE["image"], "format": "jpeg"}}
    unsigned = {"reasoningContent": {"reasoningText": {"text": "Hmm."}}}
    history = [user(wrong), assistant(unsigned, "So."), user("Hi")]
    mended = [user(converse.IMAGE), assistant("So."), user("Hi")]
    assert sent(CLAUDE, history, CONVERSE).messages == mended
    assert sent("deepseek-chat", history, CONVERSE).messages == [
        user("[image left out]"),
        *history[1:],
    ]


def test_placeholders_count_against_every_limit():
    history = spelled("S U1 A1 U2 A2 U3")
    assert outline(sent(GEMMA, history, max_messages=4)) == "s:S u:U2 a:A2 u:U3"
    whole = sent(GEMMA, spelled("S A1 U2 A2 U3"))
    assert whole.records[1]["reason"] == "stand_in"
    tight = sent(GEMMA, spelled("S A1 U2 A2 U3"), max_tokens=whole.token_count - 1)
    assert outline(tight) == "s:S u:U2 a:A2 u:U3"
    pinned = [{"message": say("assistant", "Welcome"), "pinned": True}]
    with pytest.raises(ContextLimitError):
        sent(GEMMA, pinned, max_tokens=sent(GEMMA, pinned).token_count - 1, on_overflow="drop")


@pytest.mark.parametrize("model", [GEMMA, MISTRAL, LLAMA, CLAUDE, NOVA])
def test_each_window_extends_the_last_so_the_cache_holds(model):
    history = spelled("S A0 U1 U2 C1 R1 U3 A3 S2 U4") + tool_step(CHAT, "call_1", "call_1")
    windows = [sent(model, history[:end]).messages for end in (4, 6, 7, 10, 13)]
    for earlier, later in pairwise(windows):
        assert later[: len(earlier)] == earlier


def test_mistral_gets_ids_of_nine_characters_and_keeps_its_own():
    history = [HI, *tool_step(CHAT, "call_Zx81kQp0LmN3"), *tool_step(CHAT, "KikbB849t")]
    made = sent(MISTRAL, history)
    assert made.messages[1]["tool_calls"][0]["id"] == made.messages[2]["tool_call_id"]
    assert changes(made) == [[], ["repaired"], ["repaired"], [], []]


@pytest.mark.parametrize("content", [None, "", [{"type": "text", "text": ""}]])
def test_mistral_gets_no_empty_reply(content):
    made = sent(MISTRAL, [HI, say("assistant", content), HI])
    assert (made.messages, made.codes) == ([HI, HI], ["empty_message"])


def test_only_an_old_mistral_loses_the_text_beside_a_call():
    history = [HI, *calls(CHAT, "KikbB849t", text="Looking."), *results(CHAT, "KikbB849t")]
    assert sent(MISTRAL, history).messages == history
    made = sent(NEMO, history)
    assert (made.messages[1]["content"], made.codes) == (None, ["part_refused"])


def test_llama_makes_parallel_calls_one_after_another():
    made = sent(LLAMA, [HI, *calls(CHAT, "a", "b", text="Both."), *results(CHAT, "b", "a")])
    first = [*calls(CHAT, "a", text="Both."), *results(CHAT, "a")]
    assert made.messages == [HI, *first, *tool_step(CHAT, "b")]


@pytest.mark.parametrize("format", [CHAT, RESPONSES])
@pytest.mark.parametrize("cut", ['{"path": "a.py", "text": "def f(', "[1]", ""])
def test_arguments_become_a_json_object_for_a_server_that_parses_them(format, cut):
    history = call_with(format, arguments=cut)
    expected = json.dumps({"input": cut} if cut else {}, separators=(",", ":"))
    assert sent(KIMI, history, format).messages == call_with(format, arguments=expected)
    assert sent("gpt-5", history, format).messages == history


@pytest.mark.parametrize(
    ("format", "model"), [(CHAT, "gpt-5"), (RESPONSES, "gpt-5"), ("anthropic", CLAUDE)]
)
def test_a_tools_name_is_legal_in_its_own_format(format, model):
    history = call_with(format, name="files.read")
    assert sent(model, history, format).messages == call_with(format, name="files_read")
    assert sent(GEMINI, history, format).messages == history


def test_a_speakers_name_is_legal():
    history = [{**HI, "name": name} for name in ("Ada Lovelace", "José")]
    assert [m["name"] for m in sent("gpt-5", history).messages] == ["Ada_Lovelace", "José"]


def test_claude_behind_a_chat_host_gets_ids_that_are_legal_and_unique():
    history = [
        HI,
        *tool_step(CHAT, "functions.look:0"),
        *tool_step(CHAT, "a"),
        *tool_step(CHAT, "a"),
    ]
    assert [bool(one) for one in changes(sent(CLAUDE, history))] == [0, 1, 1, 0, 0, 1, 1]


def test_an_item_loses_an_id_that_is_illegal_or_was_used_before():
    call, result = tool_step(RESPONSES, "a")
    history = [HI, reply_item("chatcmpl-77"), HI, reply_item("msg_1"), HI, reply_item("msg_1")]
    made = sent("gpt-5", [*history, {**call, "id": "__fake_id__"}, result], RESPONSES)
    plain = {"type": "message", **say("assistant", "So.")}
    assert made.messages == [HI, plain, HI, reply_item("msg_1"), HI, plain, call, result]
    assert sent(KIMI, history, RESPONSES).messages == history


_SHELL = {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}}
_SEARCH = {"type": "tool_search_call", "arguments": {}, "execution": "server"}
_FOUND = {"type": "tool_search_output", "tools": [], "execution": "server"}


@pytest.mark.parametrize(
    "run",
    [
        [_SHELL, {"type": "shell_call_output", "call_id": "a", "output": []}],
        [_SEARCH, _FOUND],
        [{"type": "compaction", "encrypted_content": "gAAAA"}],
        effects.APPROVED,
    ],
)
@pytest.mark.parametrize("given", ["item_52002ec7a68800000000000", "a:", "x" * 64])
def test_an_item_that_needs_no_id_loses_one_that_openai_refuses(run, given):
    history = [HI, *({"id": f"{given}{n}"} | item for n, item in enumerate(run)), HI]
    made = sent("gpt-5", history, RESPONSES)
    assert (made.messages, made.codes) == ([HI, *run, HI], [])
    assert sent(KIMI, history, RESPONSES).messages == history


def test_a_search_that_another_provider_ran_is_left_out_for_openai():
    search = {"type": "web_search_call", "id": "call_00_A89z", "status": "completed"}
    made = sent("gpt-5", [HI, search, reply_item("msg_1"), HI], RESPONSES)
    assert (made.messages, made.codes) == ([HI, reply_item("msg_1"), HI], ["not_convertible"])
    searched = [HI, _SEARCH | {"id": "fc_1"}, _FOUND | {"id": "tso_1"}]
    assert sent("gpt-5", searched, RESPONSES).messages == [HI, _SEARCH, searched[2]]


def test_a_deprecated_function_call_and_its_result_get_the_same_legal_name():
    def history(name):
        call = say("assistant", None) | {"function_call": {"name": name, "arguments": "{}"}}
        return [HI, call, say("function", "found") | {"name": name}]

    assert sent("gpt-5", history("files.read")).messages == history("files_read")


def test_unsigned_thinking_that_a_gateway_would_pass_to_claude_is_left_out():
    signed, unsigned = ({"type": "thinking", "thinking": "Hm.", "signature": s} for s in ("c2", ""))
    history = [HI, say("assistant", "So.") | {"thinking_blocks": [unsigned, signed]}, HI]
    assert sent(CLAUDE, history).messages[1]["thinking_blocks"] == [signed]
    assert sent(KIMI, history).messages == history


def picture(kind, label):
    """A real image of this kind, as a message in Chat Completions."""
    Image.new("RGB", (2, 2)).save(file := io.BytesIO(), kind)
    url = f"data:image/{label};base64,{b64encode(file.getvalue()).decode()}"
    return say("user", [{"type": "image_url", "image_url": {"url": url}}])


@pytest.mark.parametrize(
    ("model", "output"), [("gpt-5", CHAT), (CLAUDE, "anthropic"), (NOVA, CONVERSE)]
)
def test_an_image_of_a_type_that_the_provider_does_not_read_becomes_a_marker(model, output):
    empty = say("user", [{"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}])
    for refused in (picture("BMP", "bmp"), picture("BMP", "png"), picture("TIFF", "jpeg"), empty):
        made = sent(model, [refused], output=output)
        assert "[image left out]" in json.dumps(made.messages)
        assert made.codes == ["part_refused"]
    for kind in ("PNG", "JPEG", "GIF", "WEBP"):
        assert sent(model, [picture(kind, "bmp")], output=output).codes == []


def test_a_model_with_no_known_list_of_image_types_gets_any_under_its_true_label():
    assert sent(KIMI, [picture("BMP", "png")]).messages == [picture("BMP", "bmp")]


def test_the_agents_sdk_gets_its_items_from_other_apis_back_as_they_were():
    call, result = tool_step(RESPONSES, "a")
    marks = {"id": "__fake_id__", "provider_data": {"model": "gpt-5"}}
    reply = reply_item("msg_1") | marks
    history = [HI, reply, HI, reasoning() | marks, call | marks, result, reply, HI]
    assert sent("gpt-5", history, RESPONSES).messages == history


def test_reasoning_goes_with_the_id_of_what_it_was_made_with():
    turn = [HI, reasoning(), reply_item("msg_1")]
    made = sent("gpt-5", turn + turn, RESPONSES)
    assert made.messages == [*turn, HI, {"type": "message", **say("assistant", "So.")}]
    assert made.codes == ["thinking_removed"]


def test_an_item_that_means_nothing_without_its_id_is_sent_once():
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    made = sent("gpt-5", [HI, search, HI, search], RESPONSES)
    assert (made.messages, made.codes) == ([HI, search, HI], ["duplicate_item"])


@pytest.mark.parametrize("format", [CHAT, "anthropic"])
def test_a_system_message_after_the_last_reply_is_the_users_where_prefill_is_refused(format):
    made = sent(CLAUDE, spelled("U A S"), format)
    assert (outline(made), made.codes) == ("u:U a:A u:S", [])
    assert changes(made) == [[], [], ["repaired"]]
    assert outline(sent(CLAUDE, spelled("U A S A2 U2"), format)) == "u:U a:A u:S a:A2 u:U2"


def test_a_window_that_ends_on_the_assistant_warns_where_that_is_refused():
    history, prefix = spelled("U A"), [HI, {**say("assistant", "A"), "prefix": True}]
    assert sent(CLAUDE, history, "anthropic").codes == ["ends_on_assistant"]
    assert sent(MISTRAL, history).codes == ["ends_on_assistant"]
    assert sent("gpt-5", history).codes == []
    assert window(prefix, model=MISTRAL, max_tokens=1000).codes == []


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "Hmm. " * 50},
        {"reasoning": "Hmm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hmm."}]},
    ],
)
def test_stripping_thinking_removes_the_reasoning_fields_of_chat(fields):
    plain = spelled("U1 A1 U2")
    history = [plain[0], {**plain[1], **fields}, {**say("assistant", None), **fields}, plain[2]]
    made = sent(KIMI, history, thinking="strip")
    assert (made.messages, made.codes) == (plain, ["thinking_removed"])
    assert made.token_count == sent(KIMI, plain).token_count


@pytest.mark.parametrize(
    ("model", "kept"),
    [(MISTRAL, []), (GROQ, ["reasoning"]), (QWEN, ["reasoning", "reasoning_content"])],
)
def test_a_model_gets_only_the_reasoning_fields_that_it_takes(model, kept):
    reply = {**say("assistant", "So."), "reasoning": "Hmm.", "reasoning_content": "Hmm."}
    made = sent(model, [HI, reply, HI])
    assert made.messages[1] == {**say("assistant", "So."), **dict.fromkeys(kept, "Hmm.")}


def test_deepseek_gets_the_reasoning_field_with_every_call():
    history = [HI, *tool_step(CHAT, "a"), *tool_step(CHAT, "b")]
    history[1]["reasoning_content"] = "Hmm."
    for mode, first in (("auto", "Hmm."), ("strip", "")):
        made = sent("deepseek-reasoner", history, thinking=mode)
        assert [m["reasoning_content"] for m in made.messages[1::2]] == [first, ""]


def test_thinking_with_no_signature_is_removed_for_claude_alone():
    text = {"type": "text", "text": "So."}
    unsigned = say("assistant", [{"type": "thinking", "thinking": "Hmm.", "signature": ""}, text])
    history = [HI, unsigned, HI, thinking(text), HI]
    made = sent(CLAUDE, history, "anthropic")
    assert made.messages == [HI, say("assistant", [text]), *history[2:]]
    assert made.codes == ["thinking_removed"]
    assert sent(KIMI, history, "anthropic").messages == history


@pytest.mark.parametrize("runs_on", [None, True])
def test_a_dumped_call_has_the_names_of_the_api(runs_on):
    call, result = tool_step(RESPONSES, "a")
    dumped = openai.types.responses.ResponseFunctionToolCall(**call, **{"async": runs_on})
    assert "async_" in dumped.model_dump()
    made = sent("gpt-5", [HI, dumped.model_dump(), result], RESPONSES)
    assert made.messages[1].get("async") is runs_on


def test_a_dumped_block_has_the_names_of_the_api():
    block = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
    dumped = anthropic.types.beta.BetaFallbackBlock.model_construct(**block).model_dump()
    assert "from_" in dumped
    made = sent(CLAUDE, [HI, say("assistant", [dumped]), HI], "anthropic")
    assert made.messages[1]["content"][0]["from"] == {"model": "a"}


@pytest.mark.parametrize("model", [MISTRAL, GROQ])
@pytest.mark.parametrize("field", ["content", "refusal"])
def test_a_dumped_reply_is_accepted_by_a_host_that_refuses_unknown_fields(model, field):
    reply = openai.types.chat.ChatCompletionMessage(role="assistant", **{field: "So."})
    assert sent(model, [HI, reply.model_dump(), HI]).messages[1] == say("assistant", "So.")


def test_an_image_in_a_tool_message_follows_the_results_as_the_users():
    shot = results(CHAT, "a", text=[image(CHAT)])
    made = sent("gpt-5", [HI, *calls(CHAT, "a", "b"), *shot, *results(CHAT, "b")])
    below = results(CHAT, "a", text="[see the attachment below]")
    assert made.messages[2:] == [*below, *results(CHAT, "b"), say("user", [image(CHAT)])]


@pytest.mark.parametrize("output", [CHAT, RESPONSES, "anthropic"])
@pytest.mark.parametrize("format", [CHAT, RESPONSES, "anthropic"])
def test_a_mislabelled_image_gets_its_true_type(format, output):
    made = sent(CLAUDE, [say("user", [mislabelled(format)])], format, output=output)
    assert made.messages == [say("user", [image(output)])]
    assert "repaired" in changes(made)[0]


@pytest.mark.parametrize("format", [CHAT, RESPONSES, "anthropic"])
def test_a_model_that_reads_only_text_gets_a_marker_for_each_image(format):
    history = [say("user", [image(format)]), *tool_step(format, "a", text=[image(format)])]
    made = sent("deepseek-chat", history, format)
    assert json.dumps(made.messages).count("[image left out]") == 2
    assert PIXEL not in json.dumps(made.messages)
    assert made.codes == ["part_refused", "part_refused"]


@pytest.mark.parametrize("model", [QWEN, GEMMA, "meta-llama/Llama-3.2-11B-Vision-Instruct"])
def test_a_chat_template_is_given_images_but_no_documents(model):
    pdf = {"type": "file", "file": {"file_data": "data:application/pdf;base64,JVBERi0="}}
    made = window([say("user", [image(CHAT), pdf])], model=model, max_tokens=10**5)
    marker = {"type": "text", "text": "[file left out]"}
    assert (made.messages, made.codes) == ([say("user", [image(CHAT), marker])], ["part_refused"])


def test_gemma_keeps_its_documents_in_geminis_own_format():
    pdf = {"inlineData": {"mimeType": "application/pdf", "data": "JVBERi0="}}
    history = [{"role": "user", "parts": [pdf]}]
    assert trim_messages(history, 10**5, model="gemma-3-27b-it", format="gemini") == history


def test_a_request_that_another_host_of_chat_accepted_comes_back_as_it_was():
    hosts = {"api.groq.com": "groq/"}
    rows = [row for row in recorded("more_providers") if row["format"] == CHAT]
    for row in rows:
        model, messages = hosts.get(row["host"], "") + row["model"], row["request"]["messages"]
        made = window(messages, model=model, max_tokens=10**7, accepted=False)
        assert (made.messages, made.warnings) == (messages, []), row["source"]
    assert rows
