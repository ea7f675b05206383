"""An agent that reads Python's documentation to answer: python examples/agent.py "QUESTION"

However much it reads, each request stays within 4,000 tokens and keeps the question. It needs a
running Transom, the `openai` package and OPENAI_API_KEY.
"""

import json
import sys
from pydoc_data.topics import topics

from openai import OpenAI

from transom.client import Client

READ_TOPIC = {
    "name": "read_topic",
    "description": "Read one topic of the Python language reference.",
    "parameters": {
        "type": "object",
        "properties": {"topic": {"type": "string", "enum": sorted(topics)}},
        "required": ["topic"],
    },
}
TOOLS = [{"type": "function", "function": READ_TOPIC}]
MAX_STEPS = 50


def run(call):
    text = topics.get(json.loads(call.function.arguments)["topic"], "There is no such topic.")
    return {"role": "tool", "tool_call_id": call.id, "content": text}


with Client() as transom, OpenAI() as openai:
    session = transom.create_session(
        model="gpt-4o",
        system_prompt="Answer from the language reference. Read as many topics as you need.",
        policy={"max_tokens": 4000},
    )
    new = [{"role": "user", "content": " ".join(sys.argv[1:]) or "How does `with` work?"}]
    for _ in range(MAX_STEPS):
        window = transom.window(session.id, append=new, tools=TOOLS)
        print(f"[sending {window.token_count} tokens, leaving out {window.dropped.tokens}]")
        completion = openai.chat.completions.create(
            model=session.model, messages=window.messages, tools=TOOLS
        )
        reply = completion.choices[0].message
        new = [reply, *map(run, reply.tool_calls or [])]
        if not reply.tool_calls:
            break
    transom.append(session.id, new)
    print(reply.content or f"No answer after {MAX_STEPS} steps.")
