"""Callers that wait for one another leave the pool's connections to everyone else."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support.api import Session, call, chat, ok, result, user
from tests.support.postgres import lock_waits
from tests.support.server import Server, wait_until
from transom.store import driver
from transom.store.hashing import digest
from transom.store.url import DatabaseURL


@pytest.fixture(scope="module")
def small_pool(database_url):
    env = {"TRANSOM_POOL_SIZE": "3", "TRANSOM_DATABASE_TIMEOUT": "30"}
    with Server(database_url, env=env) as server, server.client() as http:
        yield http


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/messages", user()),
        ("POST", "/window", {"append": user()}),
        ("PUT", "/messages/0", user("New")),
    ],
)
@pytest.mark.parametrize("cap", [0, 2])
async def test_writers_that_wait_for_one_session_do_not_fill_the_pool(
    small_pool, database_url, method, path, body, cap
):
    busy, quiet = (Session(small_pool, messages=chat(2), max_stored_messages=n) for n in (cap, 2))
    holder = await driver.connect(DatabaseURL.parse(database_url))
    async with httpx.AsyncClient(base_url=small_pool.base_url, trust_env=False, timeout=60) as http:
        try:
            await holder.execute("BEGIN")
            lock = "SELECT FROM transom_sessions WHERE key = $1 FOR UPDATE"
            await holder.execute(lock, digest("default", busy.id))
            writes = asyncio.gather(
                *(http.request(method, busy.path + path, json=body) for _ in range(12))
            )
            await asyncio.to_thread(wait_until, lambda: lock_waits(database_url))
            for _ in range(5):
                ok(await http.post(f"{quiet.path}/window", json={"append": user()}))
            assert lock_waits(database_url) == 1
        finally:
            await holder.close()
        assert all(answer.is_success for answer in await writes)


def test_capped_sessions_that_take_large_turns_at_once_are_all_served(database_url):
    """Each window is made with the session locked, and there are more of them than connections."""
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 300_000}}
    history = [m for n in range(20) for m in (call(f"c{n}"), result(f"c{n}"), user([image]))]
    env = {"TRANSOM_POOL_SIZE": "3", "TRANSOM_DATABASE_TIMEOUT": "2"}
    with Server(database_url, env=env) as server, server.client() as http:
        capped = [Session(http, messages=history, max_stored_messages=60) for _ in range(8)]
        quiet = Session(http, messages=chat(2))
        with ThreadPoolExecutor(len(capped)) as threads:
            turns = [threads.submit(session.window, append=user()) for session in capped]
            while not all(turn.done() for turn in turns):
                assert quiet.window()["messages"] == chat(2)
        assert [len(turn.result()["messages"]) for turn in turns] == [59] * len(capped)
