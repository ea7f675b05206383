"""Large bodies are measured and mended in chunks, and large work keeps to its own threads."""

import asyncio
import json
import threading
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.api import body
from transom.errors import InvalidRequestError, TooLargeError
from transom.messages import jsontext
from transom.runtime.threads import INLINE_BYTES, offload
from transom.settings import Settings

ANYTHING = msgspec.json.Decoder()
texts = st.lists(st.sampled_from([*'"\\[{,]u\n😀\ud83d\ude00', "ud83d", "plain words"])).map(
    "".join
)
documents = st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner))


def children(value):
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def count(value):
    return 1 + sum(map(count, children(value)))


def depth(value):
    return 0 if isinstance(value, str) else 1 + max(map(depth, children(value)), default=0)


@given(documents, st.integers(1, 20))
def test_where_a_chunk_ends_changes_nothing(document, chunk):
    document = [document, [""]]
    text = json.dumps(document).encode()
    whole = jsontext.mend_surrogates(text)
    exact = Settings(max_json_values=count(document), max_json_depth=depth(document))
    with patch.object(body, "_CHUNK", chunk):
        assert body.parse(text, ANYTHING, exact) == (json.loads(whole), whole != text)
        with pytest.raises(TooLargeError):
            body.parse(text, ANYTHING, Settings(max_json_values=count(document) - 1))
        with pytest.raises(InvalidRequestError):
            body.parse(text, ANYTHING, Settings(max_json_depth=depth(document) - 1))


async def test_smaller_work_goes_on_however_much_large_work_waits():
    released = threading.Event()
    large = asyncio.gather(*[offload(released.wait, 2**25) for _ in range(64)])
    try:
        await asyncio.sleep(0.05)
        for size in (INLINE_BYTES + 1, 2**21):
            assert await asyncio.wait_for(offload(lambda: "done", size), 10) == "done"
    finally:
        released.set()
        await large
