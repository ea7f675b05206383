import asyncio

import pytest

from transom.errors import UnavailableError
from transom.runtime.queues import Queue, QueuesByKey


async def test_a_long_queue_is_served_in_order_as_long_as_it_moves():
    queue, served = Queue(timeout=0.5), []

    async def take(number):
        async with queue.enter():
            await asyncio.sleep(0.02)
            served.append(number)

    await asyncio.gather(*map(take, range(40)))
    assert served == list(range(40))


async def test_waiting_behind_a_stuck_request_ends_and_leaves_the_queue_usable():
    queue = Queue(timeout=0.01)
    async with queue.enter():
        with pytest.raises(UnavailableError):
            async with queue.enter():
                pass
    async with queue.enter():
        assert queue.length == 1


async def test_one_key_does_not_hold_up_another_and_leaves_nothing_behind():
    queues = QueuesByKey(timeout=0.01)
    async with queues.enter("a"), queues.enter("b"):
        with pytest.raises(UnavailableError):
            async with queues.enter("a"):
                pass
    assert queues._queues == {}
