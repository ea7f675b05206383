from transom.runtime import cache as cache_module
from transom.runtime.cache import Cache


def kept(cache, keys):
    return "".join(key for key in keys if cache.get(key))


def test_the_oldest_values_go_when_the_bytes_run_out():
    cache = Cache(max_bytes=100, max_seconds=60)
    for key in "abcdae":
        cache.put(key, key, 25)
    assert (kept(cache, "abcde"), cache.size) == ("acde", 100)


def test_a_huge_value_pushes_out_nothing_but_its_own_older_form():
    cache = Cache(max_bytes=100, max_seconds=60)
    for key, size in (("a", 25), ("b", 25), ("b", 26)):
        cache.put(key, key, size)
    assert (kept(cache, "ab"), cache.size) == ("a", 25)


async def test_a_value_expires_however_often_it_is_read(monkeypatch):
    cache = Cache(max_bytes=100, max_seconds=60)
    for now, key in ((0, "a"), (30, "b")):
        monkeypatch.setattr(cache_module, "monotonic", lambda now=now: now)
        cache.put(key, key, 1)
    monkeypatch.setattr(cache_module, "monotonic", lambda: 61)
    assert kept(cache, "ab") == "ab"
    await cache.expire()
    assert (kept(cache, "ab"), cache.size) == ("b", 1)
