"""Requests with their answers, as JSON, and how a later version's answers may differ.

An answer may gain fields. What the caller stored must come back exactly, in its key order and with
its numbers spelled as they were.
"""

import json
import re
from datetime import datetime, timedelta

_CALLERS_OWN = {"entities", "message", "messages", "metadata", "system", "value"}
_WORDING = {"detail"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_MESSAGE_ID = re.compile(r"(?<=msg_)[0-9a-f]{12}(?=[0-9a-f]{12})")
_WINDOW_ID = re.compile(r"win_[0-9a-f]{28}")
_NO_TIME = timedelta()


def request(line, body=None, *, key="default", **headers):
    """`line` is a method and a path, and `key` names an API key. A text body is sent as it is."""
    headers = {name.replace("_", "-").title(): value for name, value in headers.items()}
    parts = {"request": line, "key": key, "headers": headers or None, "body": body}
    return {name: part for name, part in parts.items() if part is not None}


def send(http, keys, exchange):
    method, path = exchange["request"].split(" ", 1)
    headers = exchange.get("headers", {})
    if exchange["key"] in keys:
        headers = headers | {"Authorization": f"Bearer {keys[exchange['key']]}"}
    body = exchange.get("body")
    content = body if body is None or isinstance(body, str) else json.dumps(body)
    return http.request(method, path, content=content, headers=headers)


def answered(response):
    """The status and the body. Of an error's body, only the code is promised."""
    if "json" not in response.headers.get("content-type", ""):
        return {"status": response.status_code, "answer": response.text}
    answer = parse(response.text)
    if response.is_error:
        answer = {"code": answer.get("error", answer)["code"]}
    return {"status": response.status_code, "answer": answer}


def parse(text):
    return json.loads(text, parse_float="<number {}>".format)


def differences(
    old, new, where, *, moved_by=(_NO_TIME,), slack=_NO_TIME, new_ids=False, new_windows=False
):
    """Yield each place where `new` does not say what `old` said.

    Each time must have moved by one of `moved_by`, give or take `slack`. With `new_ids`, the
    sessions were made anew, so the random half of a message's id may differ. With `new_windows`,
    the windows were made today, and have ids of their own.
    """

    def compare(old, new, where):
        if isinstance(old, dict) and isinstance(new, dict):
            for name in old:
                if name not in new:
                    yield f"{where}.{name}: is gone"
                elif name in _CALLERS_OWN and json.dumps(old[name]) != json.dumps(new[name]):
                    yield f"{where}.{name}: was {old[name]!r}, and is {new[name]!r}"
                elif name not in _CALLERS_OWN | _WORDING:
                    yield from compare(old[name], new[name], f"{where}.{name}")
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from compare(*pair, f"{where}[{index}]")
        elif type(old) is not type(new) or not is_same(old, new):
            yield f"{where}: was {old!r}, and is {new!r}"

    def is_same(old, new):
        if not isinstance(old, str):
            return old == new
        if _TIME.fullmatch(old) and _TIME.fullmatch(new):
            moved = datetime.fromisoformat(new) - datetime.fromisoformat(old)
            return any(abs(moved - expected) <= slack for expected in moved_by)
        if new_windows and _WINDOW_ID.fullmatch(old):
            return _WINDOW_ID.fullmatch(new) is not None
        return _MESSAGE_ID.sub("", old) == _MESSAGE_ID.sub("", new) if new_ids else old == new

    return compare(old, new, where)
