"""Compares two JSON Schemas by their structure, whatever their components are called.

An input may only widen: all that the old schema accepted, the new one must accept. An answer may
gain fields and enum values, but may not lose any, make a field optional or take on another type.
"""

from math import inf

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_STRUCTURE = ("type", "const", "default", "properties", "required", "items", "additionalProperties")
_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


class Comparison:
    """Takes the two documents that the old and the new schemas' `$ref`s point into."""

    def __init__(self, old_document=None, new_document=None):
        self._old, self._new = old_document, new_document
        self._open = set()

    def input_breaks(self, old, new, where):
        if (before := old.get("default")) != (now := new.get("default")):
            yield f"{where}: the default was {before!r}, and is {now!r}"
        yield from self._once(self._narrowings, old, new, where)

    def answer_breaks(self, old, new, where):
        yield from self._once(self._losses, old, new, where)

    def _once(self, compare, old, new, where):
        """A schema may refer to itself, so a pair that is being compared is not entered again."""
        pair = (compare, id(old), id(new))
        if pair in self._open:
            return []
        self._open.add(pair)
        found = list(compare(_choices(old, self._old), _choices(new, self._new), where))
        self._open.remove(pair)
        return found

    def _narrowings(self, olds, news, where):
        for old in olds:
            if matches := [new for new in news if _covers(new, old)]:
                yield from _fewest(self._narrowings_of_one(old, new, where) for new in matches)
            else:
                yield f"{where}: no longer accepts {_name(old)}"

    def _narrowings_of_one(self, old, new, where):
        for keyword, value in new.items():
            if _is_tighter(keyword, old.get(keyword), value):
                yield f"{where}: {keyword} was {old.get(keyword)!r}, and is {value!r}"
        if "type" not in new:
            return
        for name in sorted(_required(new) - _required(old)):
            yield f"{where}.{name}: is now required"
        yield from _parts(self.input_breaks, old, new, where)
        if _is_closed(new) and not _is_closed(old):
            yield f"{where}: no longer accepts unknown fields"

    def _losses(self, olds, news, where):
        for old in olds:
            if "const" in old and not any(_covers(new, old) for new in news):
                yield f"{where}: is never {_name(old)} any more"
        for new in news:
            kind = {"type": new["type"]} if "type" in new else {}
            if matches := [old for old in olds if _has_type(old, kind)]:
                yield from _fewest(self._losses_of_one(old, new, where) for old in matches)
            else:
                yield f"{where}: may now be {_name(kind)}"

    def _losses_of_one(self, old, new, where):
        for name in sorted((_required(old) - _required(new)) & new.get("properties", {}).keys()):
            yield f"{where}.{name}: is now optional"
        yield from _parts(self.answer_breaks, old, new, where)


def each_kept(compare, old, new, label):
    """Compare the entries of two mappings. `label` is the text that goes before an entry's key."""
    for key, before in old.items():
        if key in new:
            yield from compare(before, new[key], f"{label}{key}")
        else:
            yield f"{label}{key}: is gone"


def _parts(compare, old, new, where):
    """Compare an object's fields, an array's items and a map's values."""
    yield from each_kept(compare, old.get("properties", {}), new.get("properties", {}), f"{where}.")
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        before, now = old.get(keyword, {}), new.get(keyword, {})
        if isinstance(before, dict) and isinstance(now, dict) and (before or now):
            yield from compare(before, now, where + suffix)


def _choices(schema, document):
    """The schema as a list of alternatives, each with at most one type and at most one value."""
    rest = dict(schema)
    if reference := rest.pop("$ref", None):
        target = document
        for key in reference.split("/")[1:]:
            target = target[key]
        return _choices(target | rest, document)
    if options := rest.pop("anyOf", None):
        return [choice for option in options for choice in _choices(option | rest, document)]
    if values := rest.pop("enum", [rest["const"]] if "const" in rest else None):
        return [rest | {"type": _TYPES[type(value)], "const": value} for value in values]
    if isinstance(rest.get("type"), list):
        return [rest | {"type": kind} for kind in rest["type"]]
    return [rest]


def _has_type(wide, narrow):
    types = wide.get("type"), narrow.get("type")
    return types[0] in (None, types[1]) or types == ("number", "integer")


def _covers(wide, narrow):
    same_value = "const" in narrow and narrow["const"] == wide.get("const")
    return _has_type(wide, narrow) and ("const" not in wide or same_value)


def _is_tighter(keyword, old, new):
    """Any change to a keyword that has no order, such as `pattern`, counts as tighter."""
    if keyword in _LOWER_BOUNDS:
        return new > (-inf if old is None else old)
    if keyword in _UPPER_BOUNDS:
        return new < (inf if old is None else old)
    return keyword not in _STRUCTURE and new != old


def _is_closed(schema):
    return schema.get("additionalProperties") is False


def _required(schema):
    return set(schema.get("required", ()))


def _fewest(attempts):
    """The breaks of the alternative that comes closest."""
    return min(map(list, attempts), key=len)


def _name(choice):
    return repr(choice["const"]) if "const" in choice else choice.get("type", "any value")
