"""The TRANSOM_* variables, each as a JSON Schema with its default."""

import msgspec

from tests.release.surface.schemas import Comparison, each_kept
from transom.settings import Settings


def describe(settings=Settings):
    _, components = msgspec.json.schema_components([settings], schema_hook=_path_as_text)
    fields = components[settings.__name__]["properties"]
    return {f"TRANSOM_{name.upper()}": schema for name, schema in fields.items()}


def breaks(old, new):
    for name, schema in new.items():
        if name not in old and "default" not in schema:
            yield f"{name}: is now required"
    yield from each_kept(_setting_breaks, old, new, "")


def _path_as_text(_):
    return {"type": "string"}


def _setting_breaks(old, new, name):
    """A default may not change, except that of a limit, which may rise."""
    before, now = old.get("default"), new.get("default")
    if "_MAX_" in name and isinstance(before, int) and isinstance(now, int) and now > before:
        old = old | {"default": now}
    return Comparison().input_breaks(old, new, name)
