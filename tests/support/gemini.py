"""Messages and damaged histories in Gemini's format."""

import json

from google.genai import types
from hypothesis import strategies as st

from tests.support.histories import PIXEL

FORMAT, MODEL, OLD_MODEL = "gemini", "gemini-3-flash-preview", "gemini-2.5-flash"
SIGNED = {"thoughtSignature": "c2lnbmVk" * 20}
THOUGHT = {"text": "Let me see.", "thought": True}
IMAGE = {"inlineData": {"mimeType": "image/png", "data": PIXEL}}
CODE = {"executableCode": {"language": "PYTHON", "code": "print(ocelot)"}}
OUTCOME = {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "7"}}


def _turn(role, parts):
    return {"role": role, "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}


def user(*parts):
    return _turn("user", parts)


def model(*parts):
    return _turn("model", parts)


def call(call_id=None, name="look", **args):
    ids = {"id": call_id} if call_id else {}
    return {"functionCall": {**ids, "name": name, "args": args}} | SIGNED


def response(call_id=None, output="found", name="look", **fields):
    ids = {"id": call_id} if call_id else {}
    return {"functionResponse": {**ids, "name": name, "response": {"output": output}, **fields}}


def step(*ids, text="found"):
    return [model(*map(call, ids)), user(*(response(call_id, text) for call_id in ids))]


def dumped(content):
    """As the SDK dumps it: in snake case, with nulls and URL-safe base64."""
    return types.Content.model_validate_json(json.dumps(content)).model_dump(mode="json")


_ODDITIES = [
    [{"role": "system", "parts": [{"text": "In parts."}]}],
    [{"role": "system", "content": ""}],
    [{"parts": [{"text": "No role."}]}],
    [user(""), model(""), user({}), {"role": "model", "parts": None}],
    [dumped(user("See", IMAGE))],
    [user({"fileData": {"mimeType": "video/mp4", "fileUri": "gs://bucket/a.mp4"}})],
    [user({"fileData": {"mimeType": "image/png", "fileUri": "https://example.org/a.png"}})],
    [model(THOUGHT)],
    [model(THOUGHT, "trailing ", {"text": ""} | SIGNED) | {"id": "m1"}],
    [model(CODE | SIGNED, OUTCOME, "Seven.")],
    [model(THOUGHT, "Looking. " * 30, call("a", "files.read"), call(name="list"))],
    [model({"functionCall": {"name": "look"}})],
    [user("Also", response("a", ["x"] * 90), response(name="list"))],
    [user(response("b", parts=[IMAGE]), response("nobody"))],
    [{"role": "tool", "parts": [{"functionResponse": {"name": "look"}}]}],
    [model(call("a"), call("b")), user(response(), response())],
    [model(call()), user(response("z"))],
    [model(call("a"), call("a", "list")), user(response("a", name="list"), response("a"))],
    [dumped(content) for content in step("a", None)],
    [model(call("a", "read file")), user(response("a", name="read file"))],
    step("fc|" + "long." * 20),
]
_ids = st.sampled_from(["a", "b", None])
_texts = st.sampled_from(["word", "naïve 漢字🙂 " * 5, 'say "x"\n. ' * 100])
_runs = st.one_of(
    _texts.map(lambda text: [user(text)]),
    _texts.map(lambda text: [model(text)]),
    _texts.map(lambda text: [user("Go on."), {"role": "system", "content": text[:30]}]),
    st.builds(
        lambda ids, text: step(*ids, text=text), st.lists(_ids, min_size=1, max_size=3), _texts
    ),
    st.builds(lambda call_id, half: [step(call_id)[half]], _ids, st.integers(0, 1)),
    st.lists(st.sampled_from(_ODDITIES), min_size=2, max_size=2).map(lambda two: two[0] + two[1]),
)
histories = st.lists(_runs, min_size=3, max_size=9).map(
    lambda runs: [user("Begin."), *(message for run in runs for message in run)]
)
