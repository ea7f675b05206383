"""Requests share a budget of memory without passing it, and without a deadlock."""

import asyncio
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.errors import UnavailableError
from transom.runtime.memory import SMALL_ANSWER, AnswerRoom, MemoryBudget, Share

MIB = 2**20
crowds = st.lists(st.lists(st.integers(1, 20), min_size=1, max_size=5), max_size=12)


def run_all(request, crowd):
    async def together():
        return await asyncio.wait_for(asyncio.gather(*map(request, crowd)), 10)

    return asyncio.run(together())


@given(crowds)
def test_bodies_that_grow_side_by_side_all_finish_within_the_budget(crowd):
    budget = MemoryBudget(100)

    async def upload(chunks):
        with Share(budget) as share:
            for chunk in chunks:
                await share.grow(share.size + chunk, max_size=sum(chunks))
                assert budget.free >= 0
                await asyncio.sleep(0)
            return share.size

    assert run_all(upload, crowd) == list(map(sum, crowd))
    assert budget.free == 100


@given(crowds)
def test_answers_that_ask_for_more_with_a_connection_in_hand_all_finish_within_the_budget(crowd):
    budget, pool = MemoryBudget(200 * MIB), asyncio.Semaphore(2)

    async def read(room, sizes):
        for size in sizes:
            async with pool:
                room.reserve(size * MIB)
                assert budget.free >= 0
                await asyncio.sleep(0)
        return sum(sizes)

    async def answer(sizes):
        with AnswerRoom(budget, 60) as room:
            return await room.run(partial(read, room, sizes))

    assert run_all(answer, crowd) == list(map(sum, crowd))
    assert budget.free == budget.size


async def test_with_no_room_a_small_answer_is_made_and_a_large_one_is_refused_in_the_end():
    room = AnswerRoom(budget := MemoryBudget(100 * MIB), 0.01)
    Share(budget).resize(budget.size)

    async def read(size):
        room.reserve(size)
        return "made"

    assert await room.run(partial(read, SMALL_ANSWER)) == "made"
    with pytest.raises(UnavailableError):
        await room.run(partial(read, SMALL_ANSWER + 1))
