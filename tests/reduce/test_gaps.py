"""Gaps, jumps and channels: what the harness does for every selector."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import signals
import tsdistill as td

nan = np.nan
BOUNDED = {"rdp": "linear", "swinging_door": "linear", "deadband": "previous"}
BUDGETED = ["rdp", "nth_point", "important_points", "m4", "minmax", "lttb", "visvalingam"]


def ragged_channels(seed, n_channels=3):
    """Three series with repeated stamps, whose channels have gaps of their own."""
    rng = np.random.default_rng(seed)
    Y = rng.normal(size=(400, n_channels)).cumsum(axis=0)
    Y[rng.random(Y.shape) < rng.choice([0, 0.02, 0.3, 0.9], n_channels)] = nan
    Y[rng.random(400) < 0.02] = nan
    offsets = np.r_[0, np.sort(rng.integers(0, 401, 2)), 400]
    return Y, rng.choice([0, 0, 1, 2, 30], 400).cumsum(), offsets


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize("policy", ["omit", "split"])
@pytest.mark.parametrize("n_channels", [1, 3])
def test_every_channel_keeps_its_own_bound(name, policy, n_channels):
    for seed in range(25):
        Y, x, offsets = ragged_channels(seed, n_channels)
        epsilon = np.random.default_rng(seed).choice([0, 1, 3, np.inf], (3, n_channels))
        options = {"x": x, "axis": 0, "nan_policy": policy}
        limits = [{}, {"max_gap": 9}, {"max_interval": 40}][seed % 3]
        kept = getattr(td, name)(Y, epsilon, offsets=offsets, **options, **limits)
        line = td.reconstruct(Y, kept, offsets=offsets, kind=BOUNDED[name], **options)
        bounds = np.repeat(epsilon, np.diff(offsets), axis=0)
        assert (abs(line - Y) <= bounds + 1e-12)[~np.isnan(Y)].all(), seed
        if policy == "split":
            assert_array_equal(np.isnan(line), np.isnan(Y))
        one_by_one = [
            a + getattr(td, name)(Y[a:b], bound, **{**options, "x": x[a:b]}, **limits)
            for a, b, bound in zip(offsets, offsets[1:], epsilon, strict=False)
        ]
        assert_array_equal(kept, np.concatenate(one_by_one))


def test_channels_that_take_turns_cost_no_more_than_each_alone():
    Y = signals.walk(4000).reshape(2, 2000).T.copy()
    Y[::2, 0] = Y[1::2, 1] = nan
    alone = [td.rdp(y, 3, nan_policy="omit") for y in Y.T]
    assert_array_equal(td.rdp(Y, 3, axis=0, nan_policy="omit"), np.union1d(*alone))


@pytest.mark.parametrize("select", [td.rdp, td.swinging_door])
def test_a_gap_among_repeated_stamps(select):
    y = [0, nan, nan, nan, 5, 10]
    assert select(y, 0.1, x=np.zeros(6), nan_policy="omit").tolist() == [0, 4, 5]


@pytest.mark.parametrize("name", BOUNDED)
def test_both_sides_of_a_jump_are_kept(name):
    select, x = getattr(td, name), np.r_[0:5, 9:14]
    assert select(np.zeros(10), 1, x=x, max_gap=4).tolist() == [0, 4, 5, 9]
    assert select(np.zeros(10), 1, x=x, max_gap=5).tolist() == [0, 9]
    y = [0, 0, nan, nan, 0, 0]  # what is omitted leaves a jump
    assert select(y, 1, max_gap=2, nan_policy="omit").tolist() == [0, 1, 4, 5]
    tenths, step = (np.arange(5000) * 100).astype("M8[ms]"), np.timedelta64(100, "ms")
    assert select(np.zeros(5000), 1, x=tenths, max_gap=step).tolist() == [0, 4999]
    assert len(select(np.zeros(5000), 1, x=tenths, max_interval=3 * step)) == 1668


@pytest.mark.parametrize("name", BUDGETED)
def test_a_budget_is_a_ceiling(name):
    select, y = getattr(td, name), signals.walk(100_000)
    y[50::100] = nan
    y[7000:7010] = nan
    kept = select(y, n_points=1000, nan_policy="split")
    assert 700 < len(kept) <= 1000
    assert {0, 6999, 7000, 7010, 99_999} <= set(kept)
    assert np.isnan(y[kept]).sum() == 500 // 3
    for seed in range(20):
        Y, _, offsets = ragged_channels(seed, 1)
        budget = [4, 5, 9, 30, 200][seed % 5]
        kept = select(Y[:, 0], n_points=budget, offsets=offsets, nan_policy="split")
        one_by_one = [
            a + select(Y[a:b, 0], n_points=budget, nan_policy="split") for a, b in pairwise(offsets)
        ]
        assert max(map(len, one_by_one)) <= budget
        assert_array_equal(kept, np.concatenate(one_by_one))


def test_a_budget_goes_where_the_error_is():
    y = np.r_[np.zeros(500), nan, 0, 0, 0, 9, 0, 0]
    kept = td.rdp(y, n_points=8, nan_policy="split")
    assert kept.tolist() == [0, 499, 500, 501, 503, 504, 505, 506]
    assert td.rdp([1, 2, nan, 4, 5], n_points=5, nan_policy="split").tolist() == [0, 1, 2, 3, 4]
    assert td.rdp([nan, 2, 9, 4], n_points=2, nan_policy="split").tolist() == [1, 3]


@pytest.mark.parametrize("policy", ["omit", "split"])
def test_a_budget_on_channels_and_beside_a_bound(policy):
    for seed in range(15):
        Y, x, offsets = ragged_channels(seed)
        options = {"x": x, "axis": 0, "nan_policy": policy, "max_gap": [None, 9][seed % 2]}
        kept = td.rdp(Y, n_points=30, offsets=offsets, **options)
        assert np.diff(np.searchsorted(kept, offsets)).max() <= 30
        bounded = td.rdp(Y, 4, **options)
        assert_array_equal(td.rdp(Y, 4, n_points=len(bounded), **options), bounded)
        assert len(td.rdp(Y, 4, n_points=len(bounded) - 1, **options)) < len(bounded)


@pytest.mark.parametrize("select", [td.rdp, td.swinging_door, td.deadband])
def test_a_jump_within_a_series_that_is_all_missing(select):
    kept = select([np.nan] * 3, [1], x=[0, 1, 9], max_gap=2, nan_policy="split")
    assert kept.tolist() == [0]
