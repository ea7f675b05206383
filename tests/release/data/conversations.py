"""Short conversations with a kitchen shop's assistant, one in each format."""

from tests.support.api import assistant, call, result, user

_PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

CHAT = [
    {"message": user("My kettle came cracked."), "pinned": True, "metadata": {"via": "web"}},
    call("call_1", '{"order": 12}'),
    result("call_1", '{"order": 12, "item": "kettle", "status": "delivered"}'),
    {"message": assistant("I can send another, or give a refund."), "tokens": 40},
    user([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{_PIXEL}"}}]),
    assistant("I see the crack.") | {"refusal": None, "tool_calls": []},
    result("call_lost", "This result has no call."),
    user("Send it to Café Müller, Hauptstraße 5. 不要退款 🙂"),
    call("call_unanswered"),
]

# Parsing this and writing it again would change its key order, its number or its escapes.
AS_SPELLED = r'{"content":"Thanks\u0000, it\u2019s here.", "z": 1.50, "a": 1e2, "role":"user"}'

RESPONSES = [
    {"role": "developer", "content": "Quote prices in euros."},
    user("What does the teapot cost?"),
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAAAsealed"},
    {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "price", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c1", "output": "24 euros"},
    {
        "type": "message",
        "id": "msg_reply",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": "The teapot is €24.", "annotations": []}],
    },
    user("Сколько стоит доставка?"),
]

ANTHROPIC = [
    user("Are the whisk and the sieve in stock?"),
    assistant(
        [
            {"type": "thinking", "thinking": "Look up both.", "signature": "c2lnbmVk"},
            {"type": "tool_use", "id": "toolu_1", "name": "stock", "input": {"item": "whisk"}},
            {"type": "tool_use", "id": "toolu_2", "name": "stock", "input": {"item": "sieve"}},
        ]
    ),
    user(
        [
            {"type": "tool_result", "tool_use_id": "toolu_1", "content": "7 left"},
            {"type": "tool_result", "tool_use_id": "toolu_2", "content": "?", "is_error": True},
        ]
    ),
    assistant([{"type": "text", "text": "The whisk is. I could not check the sieve."}]),
    user([{"type": "text", "text": "One whisk, then.", "cache_control": {"type": "ephemeral"}}]),
]

GRAPH = {
    "entities": {"customer/ada": {"name": "Ada", "city": "Łódź"}, "order/12": ["kettle", 1]},
    "relationships": [
        {"subject": "customer/ada", "predicate": "placed", "object": "order/12"},
        {"subject": "order/12", "predicate": "holds", "object": "item/kettle"},
    ],
    "documents": {"returns": "Broken goods are replaced within five days."},
}


def recipe(steps, start=1):
    """A question and an answer for each step."""
    return [
        message
        for n in range(start, start + steps)
        for message in (user(f"What is step {n}?"), assistant(f"Stir for {n} minutes."))
    ]
