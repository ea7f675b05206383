"""Where each release's recorded files are kept, and how they are written."""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")
RELEASES = sorted(path.name for path in FOLDER.glob("[0-9]*"))

_WIDTH = 200


def read(release, name):
    """A `.json` file's value, or any other file's text."""
    text = (FOLDER / release / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else text


def write(release, name, content):
    text = _laid_out(content) + "\n" if name.endswith(".json") else content
    (FOLDER / release / name).write_text(text, encoding="utf-8")


def _laid_out(value, indent=""):
    """JSON in which whatever fits on one line stays on one line."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) <= _WIDTH or not isinstance(value, dict | list):
        return text
    inner = indent + " "
    if isinstance(value, dict):
        lines = [f"{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
    else:
        lines = [_laid_out(item, inner) for item in value]
    return f"{text[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{text[-1]}"
