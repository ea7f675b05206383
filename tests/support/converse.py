"""Messages and damaged histories in the format of Bedrock's Converse."""

from hypothesis import strategies as st

from tests.support.histories import PIXEL

FORMAT, CLAUDE = "bedrock_converse", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
NOVA = "us.amazon.nova-pro-v1:0"
CACHE_POINT = {"cachePoint": {"type": "default"}}
IMAGE = {"image": {"format": "png", "source": {"bytes": PIXEL}}}
THOUGHT = {"reasoningContent": {"reasoningText": {"text": "Let me see.", "signature": "c2ln"}}}
REDACTED = {"reasoningContent": {"redactedContent": "c2VjcmV0"}}


def _blocks(blocks):
    return [{"text": block} if isinstance(block, str) else block for block in blocks]


def user(*blocks):
    return {"role": "user", "content": _blocks(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": _blocks(blocks)}


def use(call_id, **fields):
    return {"toolUse": {"toolUseId": call_id, "name": "look", "input": {"z": 1}, **fields}}


def result(call_id, *blocks, **fields):
    return {"toolResult": {"toolUseId": call_id, "content": _blocks(blocks), **fields}}


def document(name="Notes", source=None):
    return {"document": {"format": "txt", "name": name, "source": source or {"bytes": "SGk="}}}


def step(*ids, text="found"):
    return [assistant(*map(use, ids)), user(*(result(call_id, text) for call_id in ids))]


BUILT_IN = assistant(use("s", type="server_tool_use"), result("s", {"json": {"n": 1}}), "One.")
_ODDITIES = [
    [{"role": "system", "content": [{"text": "In blocks."}, CACHE_POINT]}],
    [{"role": "system", "content": " "}],
    [{"role": "user", "content": "A bare text."}],
    [user(" "), assistant(""), user(), user(CACHE_POINT)],
    [user("See", IMAGE, CACHE_POINT)],
    [user(document("a_b.txt"))],
    [user(document(source={"text": "Plain. " * 40}), "Read it.")],
    [user({"guardContent": {"text": {"text": "Guarded."}}})],
    [user({"video": {"format": "mp4", "source": {"bytes": "AAAA"}}})],
    [assistant(THOUGHT)],
    [assistant(REDACTED, "trailing ")],
    [assistant("So.") | {"id": "m1"}],
    [assistant({"citationsContent": {"content": [{"text": "Cited."}], "citations": []}})],
    [BUILT_IN],
    [assistant(THOUGHT, "Looking. " * 30, use("a"), CACHE_POINT)],
    [assistant(use("a", name="files.read", input="{cut"))],
    [user("Also", result("a", {"json": {"rows": ["x"] * 90}}), CACHE_POINT, document())],
    [user(result("b", IMAGE, {"json": [1]}), CACHE_POINT, result("nobody", " "))],
    [user(result("c", status="error"))],
    step("fc|" + "long." * 20),
    step("a", "a"),
    step("b", text=""),
]
_ids = st.sampled_from("abc")
_texts = st.sampled_from(["word", "naïve 漢字🙂 " * 5, 'say "x"\n. ' * 100])
_runs = st.one_of(
    _texts.map(lambda text: [user(text)]),
    _texts.map(lambda text: [assistant(text)]),
    _texts.map(lambda text: [user("Go on."), {"role": "system", "content": text[:30]}]),
    st.builds(lambda ids, text: step(*ids, text=text), st.lists(_ids, min_size=1), _texts),
    st.builds(lambda call_id, half: [step(call_id)[half]], _ids, st.integers(0, 1)),
    st.lists(st.sampled_from(_ODDITIES), min_size=2, max_size=2).map(lambda two: two[0] + two[1]),
)
histories = st.lists(_runs, min_size=3, max_size=9).map(
    lambda runs: [user("Begin."), *(message for run in runs for message in run)]
)
