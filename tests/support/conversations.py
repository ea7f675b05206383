"""Invented conversations of a bicycle shop's support agent, the same on every run.

They have the shape of the recorded data sets, so a test can take either. See `data.py`.
"""

import json
from itertools import count
from random import Random

from tests.support.histories import image, reasoning, say, thinking

PARTS = ("chain", "saddle", "rear wheel", "brake lever", "dynamo lamp", "pannier", "crank set")
TOWNS = ("Leeds", "Málaga", "Kraków", "京都", "Nairobi", "Québec")
STATES = ("packed", "in transit", "delivered", "held at customs", "returned")
QUESTIONS = (
    "Where is the {part} from order {order}? It should have reached {town} by now.",
    "The {part} in order {order} arrived bent. Can you send another to {town}?",
    "Please cancel the {part} in order {order}, and tell me when I will get the money back.",
    'Order {order} says "{state}". What does that mean for my {part}?',
)
REPLIES = (
    "The {part} in order {order} is {state}. The carrier in {town} will write to you today.",
    "I have checked order {order}:\n- {part}: {state}\n- address: {town}\n\nShall I go ahead?",
)
SYSTEM_PROMPT = "You answer the customers of a bicycle shop.\n" + "\n".join(
    f"- If a {part} is {state}, look up its order and ask before you change it."
    for part in PARTS
    for state in STATES
)
TOOL = "find_order"
PARAMETERS = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
MODELS = {
    "openai_chat": ("gpt-4o", "gpt-5"),
    "openai_responses": ("gpt-5", "o4-mini"),
    "anthropic": ("claude-sonnet-4-5", "claude-opus-4-8"),
}


def agent_chats():
    """Long chats in OpenAI's chat format. Every other one reuses its call ids, as some hosts do."""
    chats = []
    for seed in range(16):
        writer = ChatWriter(seed, reuses_ids=seed % 2 == 1)
        messages = [say("system", SYSTEM_PROMPT), *writer.turns(18)]
        chats.append({"id": f"shop-{seed}", "messages": messages})
    return chats


def sound_requests():
    """Short requests in each format that keep their provider's rules, and so need no repair."""
    requests = []
    for format, writer_class in WRITERS.items():
        for seed in range(8):
            writer = writer_class(seed)
            messages = writer.turns(1 + seed % 3)
            # A request ends on a tool's result or on the user's next question.
            messages += [writer.question(), *writer.tool_step()] if seed % 2 else [writer.photo()]
            requests.append(
                {
                    "source": f"{format}-{seed}",
                    "format": format,
                    "model": MODELS[format][seed // 4],
                    "system": "You answer the customers of a bicycle shop." if seed % 4 else None,
                    "tools": [writer.tool],
                    "messages": messages,
                }
            )
    return requests


class Writer:
    """Invents the turns of one conversation. A subclass spells them in its format."""

    text_type = "text"

    def __init__(self, seed, reuses_ids=False):
        self._random = Random(seed)
        self._numbers = count(1)
        self._reuses_ids = reuses_ids

    def turns(self, number):
        messages = []
        for _ in range(number):
            messages.append(self.question())
            for _ in range(self._random.choice([0, 1, 1, 2])):
                messages += self.tool_step()
            messages += self.reply(self._sentence(REPLIES))
        return messages

    def question(self):
        return say("user", self._sentence(QUESTIONS))

    def photo(self):
        text = {"type": self.text_type, "text": "This is how it arrived."}
        return say("user", [text, image(self.format)])

    def tool_step(self):
        """Up to three parallel calls, and their results."""
        width = self._random.choice([1, 1, 1, 2, 3])
        ids = [f"call_{n}" if self._reuses_ids else self._new_id("call") for n in range(width)]
        calls = {id: {"order": self._random.randrange(10_000, 99_999)} for id in ids}
        found = {id: self._order(**arguments) for id, arguments in calls.items()}
        return self.calls(calls) + self.results(found)

    def _new_id(self, prefix):
        return f"{prefix}_{next(self._numbers):04}"

    def _sentence(self, templates):
        pick = self._random.choice
        order = self._random.randrange(10_000, 99_999)
        return pick(templates).format(
            part=pick(PARTS), town=pick(TOWNS), state=pick(STATES), order=order
        )

    def _order(self, order):
        pick = self._random.choice
        lines = [
            {"part": pick(PARTS), "state": pick(STATES), "pence": self._random.randrange(20_000)}
            for _ in range(pick([1, 2, 4, 12]))
        ]
        return json.dumps({"order": order, "town": pick(TOWNS), "lines": lines}, ensure_ascii=False)


class ChatWriter(Writer):
    format = "openai_chat"

    @property
    def tool(self):
        return {"type": "function", "function": {"name": TOOL, "parameters": PARAMETERS}}

    def reply(self, text):
        return [say("assistant", text)]

    def calls(self, calls):
        made = [
            {"id": id, "type": "function", "function": {"name": TOOL, "arguments": json.dumps(a)}}
            for id, a in calls.items()
        ]
        return [{**say("assistant", None), "tool_calls": made}]

    def results(self, found):
        return [{**say("tool", text), "tool_call_id": id} for id, text in found.items()]


class ResponsesWriter(Writer):
    format = "openai_responses"
    text_type = "input_text"

    @property
    def tool(self):
        return {"type": "function", "name": TOOL, "parameters": PARAMETERS, "strict": False}

    def reply(self, text):
        block = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "id": self._new_id("msg"), "status": "completed"}
        return [reasoning(self._new_id("rs")), item | say("assistant", [block])]

    def calls(self, calls):
        made = [
            {"type": "function_call", "call_id": id, "name": TOOL, "arguments": json.dumps(a)}
            for id, a in calls.items()
        ]
        return [reasoning(self._new_id("rs")), *made]

    def results(self, found):
        return [
            {"type": "function_call_output", "call_id": id, "output": text}
            for id, text in found.items()
        ]


class AnthropicWriter(Writer):
    format = "anthropic"

    @property
    def tool(self):
        return {"name": TOOL, "input_schema": PARAMETERS}

    def reply(self, text):
        return [thinking({"type": "text", "text": text})]

    def calls(self, calls):
        uses = [{"type": "tool_use", "id": id, "name": TOOL, "input": a} for id, a in calls.items()]
        return [thinking({"type": "text", "text": "I will look that up."}, *uses)]

    def results(self, found):
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": text}
            for id, text in found.items()
        ]
        return [say("user", blocks)]


WRITERS = {writer.format: writer for writer in (ChatWriter, ResponsesWriter, AnthropicWriter)}
