import numpy as np
import pytest

from viscot.pipelines.evaluation.intervals import Estimate, bootstrap, bootstrap_share

VALUES = np.random.default_rng(0).normal(0.2, 1, 400)


def test_the_interval_of_independent_rows_is_the_normal_one():
    estimate = bootstrap(VALUES, np.arange(400), seed=0)
    half = 1.96 * VALUES.std() / 20
    assert estimate.mean == pytest.approx(VALUES.mean())
    assert estimate.low == pytest.approx(VALUES.mean() - half, abs=0.01)
    assert estimate.high == pytest.approx(VALUES.mean() + half, abs=0.01)


def test_repeating_an_images_rows_does_not_narrow_the_interval():
    once = bootstrap(VALUES, np.arange(400), seed=-1)
    often = bootstrap(VALUES.repeat(9), np.arange(400).repeat(9), seed=-1)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_missing_rows_are_left_out_and_one_image_gives_no_interval():
    values = np.array([1, 0, np.nan])
    assert bootstrap(values, np.array([7, 7, 8]), seed=0) == Estimate(0.5, None, None)
    assert bootstrap(values[2:], np.array([8]), seed=0) is None


def test_five_of_five_are_no_certainty():
    every, none = (bootstrap_share(np.full(5, mark), np.arange(5), 0) for mark in (1.0, 0.0))
    assert (every.low, every.high) == pytest.approx((0.478, 1), abs=1e-3)
    assert (none.low, none.high) == pytest.approx((0, 0.522), abs=1e-3)


def test_a_sign_needs_the_whole_interval_on_one_side():
    ends = [(0.1, 0.3), (-0.1, 0.3), (-0.3, -0.1), (0, 0), (None, None)]
    assert [Estimate(0.1, *pair).sign for pair in ends] == [1, 0, -1, 0, 0]
