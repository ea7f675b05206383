"""LangChain's real OpenAI client, answered in memory by a model that follows the user's plan.

A task ends with its plan: "Audit. [read+read pay]" asks for two parallel calls, then one, and then
words. The model finds its place from the request alone, so equal requests get equal replies.
"""

import json
import re
import zlib
from itertools import count

import httpx
from langchain_openai import ChatOpenAI

from tests.support import provider_rules


class PlannedModel:
    def __init__(self):
        self.requests = []
        self.failures = []
        """For each of the coming requests, whether it fails."""
        self.on_request = lambda: None
        self._ids = count(1)
        transport = httpx.MockTransport(self._respond)
        self.llm = ChatOpenAI(
            model="gpt-4o",
            api_key="stand-in",
            base_url="http://127.0.0.1/v1",
            max_retries=0,
            http_client=httpx.Client(transport=transport),
            http_async_client=httpx.AsyncClient(transport=transport),
        )

    @property
    def last(self):
        """The texts of the newest request's messages."""
        return [message["content"] for message in self.requests[-1]["messages"]]

    def _respond(self, sent):
        request = json.loads(sent.content)
        provider_rules.check("openai_chat", request["messages"], types=False)
        self.requests.append(request)
        self.on_request()
        if self.failures and self.failures.pop(0):
            return httpx.Response(500, json={"error": {"message": "Overloaded"}})
        head = {"id": f"reply_{next(self._ids)}", "created": 0, "model": "gpt-4o"}
        message = _reply(request["messages"])
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return httpx.Response(200, json=head | {"choices": [choice]})
        chunks = [head | {"choices": [{"index": 0, "delta": each}]} for each in _deltas(message)]
        events = "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
        return httpx.Response(200, text=events, headers={"content-type": "text/event-stream"})


def task_of(messages):
    return next(each["content"] for each in reversed(messages) if each["role"] == "user")


def _reply(messages):
    task = str(task_of(messages))
    plan = found[1].split() if (found := re.search(r"\[([a-z_+ ]+)]$", task)) else []
    done = int(messages[-1].get("tool_call_id", "_0_").split("_")[1])
    if done == len(plan):
        return {"role": "assistant", "content": f"Done: {task[:20].partition(' [')[0]}"}
    calls = [
        {
            "id": f"c{zlib.crc32(task.encode())}_{done + 1}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps({"what": f"{done + 1}.{n}"})},
        }
        for n, name in enumerate(plan[done].split("+"))
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def _deltas(message):
    yield {"role": "assistant"}
    for word in re.findall(r"\S+\s*", message["content"] or ""):
        yield {"content": word}
    for index, call in enumerate(message.get("tool_calls", ())):
        yield {"tool_calls": [{"index": index, **call}]}
