"""Providers' caps on media and bytes, in any format. It shares no code with Transom."""

import base64
import io
import json
import re

from PIL import Image

MB = 10**6
_BEDROCK = {"images": 20, "documents": 5, "image_bytes": 3.75 * MB, "document_bytes": 4.5 * MB}
_BEDROCK |= {"side": 8000, "request_bytes": 20 * MB}
_CLAUDE = {"side": 8000, "side_among_many": 2000, "image_bytes": 7.5 * MB, "request_bytes": 32 * MB}
# The first pattern that a model's name matches gives its caps.
_CAPS = {
    r"us\.anthropic": _BEDROCK | {"images_and_documents": 20},
    r"us\.": _BEDROCK,
    r"groq/": {"images": 5, "pixels": 33_177_600, "request_bytes": 4 * MB},
    r"claude-\w+-4-5": _CLAUDE | {"images": 100},
    r"claude": _CLAUDE | {"images": 600},
    r"gemini": {"images": 3600, "request_bytes": 20 * MB},
    r"gpt": {"images": 1500},
    r"mistral": {"images": 8, "image_bytes": 10 * MB, "side": 10_000},
}
_PNG, _PDF = "iVBORw0KGg", "JVBERi"
_INLINE = re.compile(rf'(?:"|base64,)((?:{_PNG}|{_PDF})[^"]*)')


def files_in(messages):
    """The bytes of each inline PNG and PDF, in order."""
    return [base64.b64decode(data) for data in _INLINE.findall(json.dumps(messages))]


def violations(model, messages, system=None):
    caps = next((caps for pattern, caps in _CAPS.items() if re.match(pattern, model)), {})
    files = files_in(messages)
    images = [file for file in files if file.startswith(b"\x89PNG")]
    pdfs = [file for file in files if file.startswith(b"%PDF")]
    documents = max(len(pdfs), json.dumps(messages).count('{"document": '))
    sizes = [Image.open(io.BytesIO(image)).size for image in images]
    side = max(map(max, sizes), default=0)
    measured = {
        "images": len(images),
        "documents": documents,
        "images_and_documents": len(images) + documents,
        "image_bytes": max(map(len, images), default=0),
        "document_bytes": max(map(len, pdfs), default=0),
        "side": side,
        "side_among_many": side if len(images) > 20 else 0,
        "pixels": max((width * height for width, height in sizes), default=0),
        "request_bytes": len(json.dumps([system, messages], separators=(",", ":"))),
    }
    return [
        f"{cap}: {measured[cap]} > {most}" for cap, most in caps.items() if measured[cap] > most
    ]
