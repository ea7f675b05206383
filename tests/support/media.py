"""Histories that are full of images and documents, in each of the six formats."""

import base64
import io
from functools import cache

from PIL import Image

from tests.support import ai_sdk, converse, gemini, histories

FORMATS = (*histories.FORMATS, converse.FORMAT, gemini.FORMAT, ai_sdk.FORMAT)


@cache
def _blank(size):
    file = io.BytesIO()
    Image.new("1", size).save(file, "PNG")
    return file.getvalue()


def png(number, size=(64, 64), length=1200):
    """An image of at least `length` bytes, which end in its number."""
    return _blank(size).ljust(length - 6, b"\0") + b"%6d" % number


def pdf(number, length=1200):
    return b"%PDF-1.4 /Type /Page ".ljust(length - 6, b"\0") + b"%6d" % number


def block(format, file, *, in_result=False):
    data, is_image = base64.b64encode(file).decode(), file.startswith(b"\x89PNG")
    label = "image/png" if is_image else "application/pdf"
    url, source = f"data:{label};base64,{data}", {"type": "base64", "media_type": label}
    named = {"filename": "a.pdf", "file_data": url}
    image, document = {
        "openai_chat": (
            {"type": "image_url", "image_url": {"url": url}},
            {"type": "file", "file": named},
        ),
        "openai_responses": (
            {"type": "input_image", "image_url": url, "detail": "auto"},
            {"type": "input_file", **named},
        ),
        "anthropic": [
            {"type": t, "source": source | {"data": data}} for t in ("image", "document")
        ],
        "bedrock_converse": (
            {"image": {"format": "png", "source": {"bytes": data}}},
            {"document": {"format": "pdf", "name": "Report", "source": {"bytes": data}}},
        ),
        "gemini": [{"inlineData": {"mimeType": label, "data": data}}] * 2,
        "ai_sdk": [{"type": "media" if in_result else "file", "data": data, "mediaType": label}]
        * 2,
    }[format]
    return image if is_image else document


def _text(format, text):
    if format in ("gemini", "bedrock_converse"):
        return {"text": text}
    return {"type": "input_text" if format == "openai_responses" else "text", "text": text}


def shown(format, text, *files):
    """A user's message."""
    blocks = [_text(format, text), *(block(format, file) for file in files)]
    return gemini.user(*blocks) if format == "gemini" else histories.say("user", blocks)


def reply(format, text="Seen."):
    makers = {"gemini": gemini.model, "bedrock_converse": converse.assistant}
    return makers[format](text) if format in makers else histories.say("assistant", text)


def fetched(format, call_id, text, *files):
    """A call, and a result that has these files."""
    media = [block(format, file, in_result=True) for file in files]
    blocks = [_text(format, text), *media]
    match format:
        case "gemini":
            response = gemini.response(call_id, text, parts=media)
            return [gemini.model(gemini.call(call_id)), gemini.user(response)]
        case "bedrock_converse":
            return [converse.step(call_id)[0], converse.user(converse.result(call_id, *blocks))]
        case "ai_sdk":
            return ai_sdk.step(call_id, text={"type": "content", "value": blocks})
    return histories.tool_step(format, call_id, text=blocks)


def agent_run(format, files):
    """A task, and then a tool step for each file."""
    steps = (fetched(format, f"call{n:05}", f"Step {n}.", file) for n, file in enumerate(files))
    return [shown(format, "Go."), *(message for step in steps for message in step)]


def chat(format, files):
    """A turn for each file. It ends on the user."""
    turns = ((shown(format, f"Step {n}.", file), reply(format)) for n, file in enumerate(files))
    return [message for turn in turns for message in turn][:-1]
