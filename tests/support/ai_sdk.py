"""Messages and damaged histories in the format of Vercel's AI SDK."""

from hypothesis import strategies as st

from tests.support.histories import PIXEL, say

FORMAT = "ai_sdk"
IMAGE = {"type": "image", "image": PIXEL, "mediaType": "image/png"}
FILE = {"type": "file", "data": "JVBERi0=", "mediaType": "application/pdf", "filename": "a.pdf"}
THOUGHT = {"type": "reasoning", "text": "Hmm.", "providerOptions": {"openai": {"itemId": "rs_1"}}}
OUTPUTS = [
    {"type": "text", "value": "found"},
    {"type": "json", "value": {"rows": ["row"] * 200}},
    {"type": "json", "value": None},
    {"type": "error-text", "value": "broken"},
    {"type": "error-json", "value": {"code": 7}},
    {"type": "execution-denied", "reason": "Too risky."},
    {
        "type": "content",
        "value": [
            {"type": "text", "text": "See"},
            {"type": "image-data", "data": PIXEL, "mediaType": "image/png"},
            {"type": "media", "data": PIXEL, "mediaType": "image/png"},
            {"type": "image-url", "url": "https://example.org/a.png"},
            {"type": "file-url", "url": "https://example.org/a.pdf"},
            {"type": "file-data", "data": "SGk=", "mediaType": "text/plain"},
            {"type": "image-file-id", "fileId": {"openai": "file-1"}},
            {"type": "custom"},
        ],
    },
]


def _message(role, parts):
    return say(role, [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts])


def user(*parts):
    return _message("user", parts)


def assistant(*parts):
    return _message("assistant", parts)


def tool(*parts):
    return _message("tool", parts)


def call(call_id, **fields):
    names = {"toolCallId": call_id, "toolName": "look"}
    return {"type": "tool-call", **names, "input": {"z": 1}, **fields}


def result(call_id, output="found"):
    output = {"type": "text", "value": output} if isinstance(output, str) else output
    return {"type": "tool-result", "toolCallId": call_id, "toolName": "look", "output": output}


def ask(call_id):
    return {"type": "tool-approval-request", "approvalId": f"ok_{call_id}", "toolCallId": call_id}


def decide(call_id, approved=True):
    return {"type": "tool-approval-response", "approvalId": f"ok_{call_id}", "approved": approved}


def step(*ids, text="found"):
    return [assistant(*map(call, ids)), tool(*(result(call_id, text) for call_id in ids))]


BUILT_IN = assistant(call("s", providerExecuted=True), result("s", OUTPUTS[1]), "One.")
_ODDITIES = [
    [say("system", [{"type": "text", "text": "In"}, {"type": "text", "text": "parts."}])],
    [say("user", ""), say("assistant", ""), user(), tool()],
    [user("See", IMAGE, FILE, {"type": "image", "image": "https://example.org/a.png"})],
    [user({"type": "text", "text": "Null.", "providerOptions": None})],
    [assistant(THOUGHT)],
    [assistant(THOUGHT, "trailing ", FILE)],
    [BUILT_IN],
    [assistant(call("d", providerExecuted=True))],
    [assistant(result("d"), "Late.")],
    [
        assistant(call("d", providerExecuted=True), call("a")),
        tool(result("a")),
        assistant(ask("d")),
    ],
    [assistant(call("a", toolName="files.read", input="{cut"))],
    [assistant(THOUGHT, call("a"), ask("a"), call("b"), ask("b"))],
    [assistant(call("a"), ask("a")), tool(decide("a"))],
    [assistant(call("a"), ask("a")), tool(decide("a")), tool(result("a"))],
    [tool(decide("a"), decide("b", approved=False))],
    [
        assistant(call("p", providerExecuted=True), ask("p")),
        tool(decide("p", approved=False)),
        tool(result("p", {"type": "execution-denied"})),
    ],
    *([assistant(call("c")), tool(result("c", output))] for output in OUTPUTS),
    step("fc|" + "long." * 20),
    step("a", "a"),
    step("b", text=""),
]
_ids = st.sampled_from("abc")
_texts = st.sampled_from(["word", "naïve 漢字🙂 " * 5, 'say "x"\n. ' * 100])
_runs = st.one_of(
    st.builds(lambda role, text: [say(role, text)], st.sampled_from(["user", "assistant"]), _texts),
    st.just([user("Go on."), say("system", "Be brief.")]),
    st.builds(lambda ids, text: step(*ids, text=text), st.lists(_ids, min_size=1), _texts),
    st.builds(lambda call_id, half: [step(call_id)[half]], _ids, st.integers(0, 1)),
    st.lists(st.sampled_from(_ODDITIES), min_size=2, max_size=2).map(lambda two: two[0] + two[1]),
)
histories = st.lists(_runs, min_size=3, max_size=9).map(
    lambda runs: [user("Begin."), *(message for run in runs for message in run)]
)
