"""Gaps, jumps and channels: what the harness does for every selector."""

from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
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


@pytest.mark.parametrize("name", BOUNDED)
@pytest.mark.parametrize("n_channels", [1, 2])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_gaps_among_level_samples_at_one_stamp_keep_nothing(name, n_channels, noise):
    Y = np.tile([[1, nan], [nan, 2]], (2000, 1))[:, :n_channels]
    Y += np.random.default_rng(0).uniform(-noise, noise, Y.shape)
    assert len(getattr(td, name)(Y, 0.1, x=np.arange(4000) // 4, axis=0, nan_policy="omit")) <= 4


@pytest.mark.parametrize("name", [*BOUNDED, *BUDGETED[3:]])
def test_a_sample_without_a_time_is_skipped(name):
    options = {"epsilon": 1} if name in BOUNDED else {"n_points": 12}
    select, y = partial(getattr(td, name), nan_policy="omit", **options), signals.walk(90)
    ticks = 2**62 + np.tile(np.random.default_rng(0).integers(1, 5, 30).cumsum(), 3)
    missing = np.isin(np.arange(90), [0, 1, 7, 29, *range(30, 60), 60, 75])
    rows, offsets = np.flatnonzero(~missing), np.array([0, 30, 60, 90])
    expected = rows[select(y[rows], x=ticks[rows], offsets=np.searchsorted(rows, offsets))]
    for x in (
        np.where(missing, nan, ticks - 2**62),
        np.where(missing, np.datetime64("NaT", "s"), (ticks - 2**62).astype("M8[s]")),
        np.where(missing, None, (ticks - 2**62).astype("M8[s]").astype(object)),
        np.ma.masked_array(ticks, missing),
        pl.Series(np.where(missing, None, ticks).tolist()),
    ):
        assert_array_equal(select(y, x=x, offsets=offsets), expected)
    assert select(y[:3], x=[nan] * 3).size == 0
    with pytest.raises(ValueError, match="x steps back at index 3"):
        select(y[:4], x=[1, 5, nan, 2])
    with pytest.raises(ValueError, match=r"x has a missing value .* index 1"):
        select(y[:3], x=[0, nan, 2], nan_policy="split")


def test_every_other_function_skips_it_too():
    y, options = [0, 99, 2, 4], {"x": [0, nan, 2, 4], "nan_policy": "omit"}
    assert_array_equal(td.reconstruct(y, [0, 1, 3], **options), [0, nan, 2, 4])
    assert td.restore(y=y, at=1, **options) == 1
    assert td.pla(y, 0.1, **options)[0].tolist() == [0, 3]
    assert td.rdp_importance(y, **options).tolist() == [np.inf, 0, 0, np.inf]
    assert td.rdp_polyline(np.c_[y, y], 0.1, **options).tolist() == [0, 3]
    assert td.paa(y, 3, **options).tolist() == [0, 2, 4]
    assert td.paa(y, 1, offsets=[0, 2, 4], **options).tolist() == [[0], [3]]
    assert td.sax(y, 3, 3, **options).tolist() == [0, 1, 2]
    assert td.ZoomIndex(y, **options).select(4, 0, 3).tolist() == [0, 2]
    assert td.compare(y, 2, **options)["rdp"].max_diff == 0


def test_a_point_without_a_height_counts_by_its_position():
    simplify = partial(td.rdp_polyline, nan_policy="omit")
    track = [[8, 47, 500], [8.01, 47.01, nan], [8.02, 47, 500]]
    assert simplify(track, 5, lonlat=True).tolist() == [0, 1, 2]
    assert simplify([[0, 0, 0], [1, 0, nan], [10, 0, 1000]], 0.1).tolist() == [0, 2]
    assert simplify([[0, 0, 0], [nan, 9, 9], [2, 0, 0]], 0.1).tolist() == [0, 2]
    path = [[0, 0, nan], [1, 0, 0], [2, 0, 0], [3, 5, nan], [6, 0, 0]]
    assert simplify(path, n_points=3).tolist() == [0, 3, 4]
    assert 3 in td.visvalingam_polyline(path, 1, nan_policy="omit")


@pytest.mark.parametrize("share", [0.05, 0.6, 1])
def test_a_track_with_missing_heights_comes_back_within_its_bound(share):
    rng = np.random.default_rng(0)
    path, x = rng.normal(size=(3000, 3)).cumsum(0), rng.integers(1, 9, 3000).cumsum()
    path[rng.random(3000) < share, 2] = nan
    kept = td.rdp_polyline(path, 6, x=x, nan_policy="omit")
    errors = td.restore(x[kept], path[kept], x, axis=0, nan_policy="omit") - path
    assert_array_equal(np.isnan(errors), np.isnan(path))
    assert np.sqrt(np.nansum(errors**2, axis=1)).max() <= 6
    assert len(kept) < 400
