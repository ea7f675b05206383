"""An idle server polls less and less, and a request brings its jobs back to their pace."""

import asyncio
from itertools import pairwise

from transom.runtime.background import Job, Pace, running

HOUR = 3600


class Clock:
    def __init__(self, now=1_700_000_123.0):
        self.now = now

    def __call__(self):
        return self.now


def polls(start, seconds):
    """When a job that looks every second would poll, in a process that is idle from `start`."""
    clock = Clock(start)
    pace, times = Pace(HOUR, clock), [start]
    for second in range(1, seconds):
        clock.now = start + second
        if pace.is_due(times[-1]):
            times.append(clock.now)
    return times


def test_pauses_grow_with_the_idle_time_up_to_the_longest():
    times = polls(1000, 6 * HOUR)
    assert all(now - then <= 1 + (now - 1000) / 2 for then, now in pairwise(times))
    assert all(now - then > 300 for then, now in pairwise(times) if then - 1000 > 15 * 60)
    assert times[-1] - times[-2] == HOUR


def test_servers_that_fell_idle_at_different_times_poll_together():
    assert polls(1000, 6 * HOUR)[-3:] == polls(1777, 6 * HOUR)[-3:]


async def test_a_request_or_a_job_that_finds_work_wakes_every_job():
    clock, runs, found = Clock(), [], []
    pace = Pace(HOUR, clock)

    def job(name, **options):
        async def run():
            runs.append(name)
            return found.pop() if found and name == "finder" else False

        return Job(name, run, 0.001, **options)

    async def running_now():
        """The jobs that still run while a local one runs many times."""
        for _ in ("to settle", "to count"):
            runs.clear()
            while runs.count("local") < 20:  # noqa: ASYNC110
                await asyncio.sleep(0.001)
        return set(runs)

    everything = {"local", "finder", "other"}
    async with running([job("local", polls_database=False), job("finder"), job("other")], pace):
        assert await running_now() == everything
        clock.now += HOUR
        assert await running_now() == {"local"}
        pace.note_work()
        assert await running_now() == everything
        clock.now += HOUR
        found.append(True)
        assert await running_now() == everything
