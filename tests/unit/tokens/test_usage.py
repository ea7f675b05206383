"""Counts against the input tokens that the providers reported."""

import pytest

from benchmarks import counting
from tests.support.data import recorded, with_requests


@pytest.fixture(scope="module")
def samples():
    return [counting.measure(row) for row in recorded("usage")]


@pytest.mark.parametrize(
    ("group", "tokens", "share"),
    [(counting.TEXT, 0, 0), (counting.TOOLS, 20, 0.02), (counting.CLAUDE, 40, 0.15)],
)
def test_counts_are_rarely_low_and_never_far_high_in_the_median(samples, group, tokens, share):
    score = counting.scores(samples)[group]
    assert counting.ALLOWED_EXCESS[group] == (tokens, share)
    assert score.requests > 200
    assert score.low <= 0.01 * score.requests
    assert score.beyond_share <= tokens


def test_the_score_shows_counts_that_are_low_or_wasteful():
    def low_and_excess(*counts):
        samples = [counting.Sample(counting.TOOLS, False, count, 100) for count in counts]
        score = counting.scores(samples)[counting.TOOLS]
        return score.low, score.beyond_share

    assert low_and_excess(100, 122, 122) == (0, 20)
    assert low_and_excess(99, 100, 100) == (1, -2)
    assert low_and_excess(100, 123, 123) == (0, 21)


@with_requests
def test_every_accepted_request_can_be_counted_for_a_known_model(models, load_requests):
    for row in load_requests():
        counter = models.counter(row["model"], row["format"])
        assert counter.model.input_limit
        assert 0 < counting.count_request(counter, {"format": row["format"], "request": row}) < 1e5
