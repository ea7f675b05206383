"""A stand-in for a model that binds its thinking. It shares no code with Transom.

It follows Anthropic's rules. A block is valid if the tools, the system text and the messages before
it are those that it was made with, not counting cache marks or thinking. The block before it must
be the one that it followed then, unless it is now the first.
"""

import json
from hashlib import sha256
from itertools import count

MODEL = {"format": "anthropic", "model": "claude-opus-5-5"}


def _plain(content):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    unmarked = [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]
    return [block for block in unmarked if block.get("type") != "thinking"]


def prefixes(window, tools):
    """A hash of all that comes before each message, and then one of the whole request."""
    hasher = sha256(json.dumps([_plain(tools), _plain(window["system"])], sort_keys=True).encode())
    for message in window["messages"]:
        yield hasher.hexdigest()
        hasher.update(
            json.dumps([message["role"], _plain(message["content"])], sort_keys=True).encode()
        )
    yield hasher.hexdigest()


def signatures(message):
    blocks = [] if isinstance(message["content"], str) else message["content"]
    return [block["signature"] for block in blocks if block["type"] == "thinking"]


def kept(window):
    return [signature for message in window["messages"] for signature in signatures(message)]


class BindingModel:
    def __init__(self):
        self._made, self._numbers = {}, count()
        self.newest = None

    def check(self, window, tools=None):
        previous = None
        for message, prefix in zip(window["messages"], prefixes(window, tools), strict=False):
            for signature in signatures(message):
                made_with, followed = self._made[signature]
                assert made_with == prefix, f"The prefix of {signature} has changed."
                assert previous in (None, followed), f"{signature} did not follow {previous}."
                previous = signature

    def could_keep_newest(self, window, tools=None):
        return self.newest is not None and self._made[self.newest][0] in prefixes(window, tools)

    def reply(self, window, tools=None, *, calls=False):
        self.check(window, tools)
        number = next(self._numbers)
        self.newest = f"sig{number}"
        self._made[self.newest] = [*prefixes(window, tools)][-1], [None, *kept(window)][-1]
        thinking = {"type": "thinking", "thinking": "Hm. " * 20, "signature": self.newest}
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": "look", "input": {}}
        said = call if calls else {"type": "text", "text": f"Reply {number}."}
        return {"role": "assistant", "content": [thinking, said]}


def result_of(reply, text="Found."):
    block = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"], "content": text}
    return {"role": "user", "content": [block]}
