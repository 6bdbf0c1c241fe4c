"""m4, minmax and lttb."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

nan = np.nan
each_method = pytest.mark.parametrize("name", ["m4", "minmax", "lttb"])
each_envelope = pytest.mark.parametrize("name", ["m4", "minmax"])


def uneven(n, seed=0):
    """Whole positions with repeats and some long jumps."""
    return np.random.default_rng(seed).choice([0, 1, 2, 900], n, p=[0.2, 0.5, 0.29, 0.01]).cumsum()


def test_hand_worked():
    y = [3, 4, 9, 1, 2, 5, 5, 5, 0, 5, 5, 5]
    assert td.m4(y, 4).tolist() == td.minmax(y, 5).tolist() == [0, 2, 8, 11]
    assert td.m4(y, 11).tolist() == [0, 2, 3, 5, 6, 8, 11]
    assert td.m4(y, 8, x=[*range(11), 100]).tolist() == [0, 2, 8, 10, 11]
    assert td.m4(y, 8, x=np.zeros(12)).tolist() == [0, 2, 8, 11]
    assert td.lttb(y, 2).tolist() == [0, 11]
    assert td.lttb(y, 3).tolist() == [0, 2, 11]


def test_a_sample_on_an_edge_is_in_the_later_bucket():
    for x in (None, np.arange(11), np.arange(11.0), np.arange(11).astype("M8[D]")):
        assert td.m4(np.zeros(11), 8, x=x).tolist() == [0, 4, 5, 10]


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_the_two_zeros_are_equal(dtype):
    for zero in (0.0, -0.0):
        y = np.repeat(np.array([zero, -zero], dtype), 300)
        assert td.minmax(y, 4).tolist() == [0, 599]


@each_method
@pytest.mark.usefixtures("each_level")
def test_against_the_twin(name):
    ours, twin = getattr(td, name), getattr(baseline, name)
    for n in (*range(12), 25, 26, 53, 127, 128, 129, 130, 131, 259, 1027):
        for shape, y in awkward.shapes(n):
            for n_points in (4, 9, 50):
                for x in (None, uneven(n), uneven(n) / 4):
                    assert_array_equal(ours(y, n_points, x=x), twin(y, n_points, x=x), shape)


@each_method
def test_long_buckets(name):
    for shape, y in awkward.shapes(70_001):
        expected = getattr(baseline, name)(y, 4)
        for held in (y, np.repeat(y, 2)[::2]):
            assert_array_equal(getattr(td, name)(held, 4), expected, shape)


@each_method
def test_every_dtype_and_layout(name):
    method = getattr(td, name)
    for form, held, clean in awkward.forms(700):
        for n_points in (4, 120):
            assert_array_equal(method(held, n_points), method(clean, n_points), form)
    y, x = signals.walk(700), uneven(700)
    for dtype in ("f8", "f4", "i8", "u8", "i4", "m8[s]"):
        for layout, held in awkward.layouts(x.astype(dtype)):
            assert_array_equal(method(y, 8, x=held), method(y, 8, x=x), layout)


@each_method
def test_magnitudes_do_not_matter(name):
    method, y, x = getattr(td, name), signals.walk(900), uneven(900)
    expected = method(y, 20, x=x)
    for y_scale in (2.0**-900, 2.0**900):
        for x_scale in (2.0**-900, 2.0**900):
            assert_array_equal(method(y * y_scale, 20, x=x * x_scale), expected)
    assert_array_equal(method(y, 20, x=x * 2**49 - 2**62), expected)
    assert_array_equal(method(y, 20, x=x + 2**62), expected)
    counts = np.round(10 * y).astype(np.int64)
    assert_array_equal(method(counts + 2**62, 20), method(counts - counts[0], 20))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_lttb_against_tsdownsample(dtype):
    y = (signals.walk(30_011) + 500).astype(dtype)
    x = np.random.default_rng(0).exponential(size=len(y)).cumsum()
    for n_points in (3, 100, 2000, 20_000):
        oracle = pytest.importorskip("tsdownsample").LTTBDownsampler().downsample
        assert_array_equal(td.lttb(y, n_points), oracle(y, n_out=n_points))
        assert_array_equal(td.lttb(y, n_points, x=x), oracle(x, y, n_out=n_points))


def test_lttb_breaks_ties_as_tsdownsample_does():
    rng = np.random.default_rng(0)
    y, x = rng.integers(200, 204, 9000), rng.exponential(size=9000).cumsum()
    oracle = pytest.importorskip("tsdownsample").LTTBDownsampler().downsample
    assert_array_equal(td.lttb(y, 3000, x=x), oracle(x, y, n_out=3000))


@pytest.mark.parametrize("size", [1.2, 6, 7.9, 23.3, 62.5, 63.1])
def test_lttb_on_short_buckets_equals_lttb_on_long_ones(size, each_level):
    """Huge values take the loops for long buckets. In a zigzag, a wrong anchor is never lost."""
    n = 40_000
    shapes = signals.walk(n).round(1), np.resize([1.0, -1.0], n), np.sin(np.arange(n) / 7)
    for y in shapes:
        for x in (None, uneven(n), uneven(n) / 10):
            expected = td.lttb(y * 2.0**800, int(n / size), x=x)
            assert_array_equal(td.lttb(y, int(n / size), x=x), expected)


def test_lttb_in_a_burst_long_after_the_first_stamp():
    y, x = signals.noise(600), np.r_[0, 1 + uneven(599)]
    far = np.r_[0, 2**60 + x[1:]]
    assert_array_equal(td.lttb(y, 100, x=far)[10:], td.lttb(y, 100, x=x)[10:])


@each_method
@pytest.mark.parametrize("n_points", [4, 40, 900])
def test_x_that_is_wrongly_assumed_sorted_gives_rising_indices(name, n_points):
    rng, y = np.random.default_rng(0), signals.walk(5000)
    ticks = rng.integers(-(2**63), 2**63, len(y))
    for x in (ticks, ticks >> 50, -np.arange(len(y)), ticks / 3, np.where(y > 0, nan, y)):
        kept = getattr(td, name)(y, n_points, x=x, assume_sorted=True)
        assert (kept[0], kept[-1]) == (0, len(y) - 1)
        assert np.all(np.diff(kept) > 0)
        assert len(kept) <= n_points


@each_envelope
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2"])
def test_narrow_integers_at_their_limits(name, dtype, each_level):
    limits = np.iinfo(dtype)
    values = np.array([limits.min, limits.max, 0, 1], dtype)
    y = np.random.default_rng(0).choice(values, 4100, p=[0.01, 0.01, 0.49, 0.49])
    for n_points in (4, 10, 12, 16, 20, 130, 500, 2000):
        assert_array_equal(getattr(td, name)(y, n_points), getattr(baseline, name)(y, n_points))


def test_m4_against_tsdownsample():
    y = signals.walk(30_000)
    oracle = pytest.importorskip("tsdownsample").M4Downsampler().downsample
    assert_array_equal(td.m4(y, 400), np.unique(oracle(y, n_out=400)))


@each_envelope
def test_a_lone_spike_survives(name):
    for place in range(0, 600, 7):
        y = np.zeros(600, np.int8)
        y[place] = (-1) ** place
        assert all(place in getattr(td, name)(y, n_points) for n_points in (4, 13, 200))


@each_method
def test_a_time_index_is_x(name):
    method, y, x = getattr(td, name), signals.walk(500), uneven(500)
    series = pd.Series(y, pd.to_datetime(x, unit="s", utc=True))
    assert_array_equal(method(series, 24), method(y, 24, x=x))


@each_method
@pytest.mark.parametrize("n_points", [4, 100, 400])
def test_a_fault_is_found_wherever_it_is(name, n_points):
    method, n = getattr(td, name), 301
    times = np.datetime64("2024-01-01", "ns") + np.arange(n).astype("m8[ns]")
    for place in (0, 1, 2, 127, 128, 129, 150, n - 3, n - 2, n - 1):
        for value, dtype in ((nan, "f8"), (-nan, "f4"), (-np.inf, "f4"), (2e300, "f8")):
            flawed = np.arange(n, dtype=dtype)
            flawed[place] = value
            with pytest.raises(ValueError, match=rf"y has .* index {place}\b"):
                method(flawed, n_points)
            with pytest.raises(ValueError, match=rf"x has .* index {place}\b"):
                method(np.ones(n), n_points, x=flawed)
        for x in (np.arange(n, dtype="f8"), np.arange(n, dtype="f4"), np.arange(n) << 53, times):
            x = x.copy()
            x[[place - 1, place]] = x[[place, place - 1]]
            with pytest.raises(ValueError, match="x steps back"):
                method(np.ones(n), n_points, x=x)


@each_method
def test_batches(name):
    method, offsets = getattr(td, name), [0, 0, 3, 400, 401, 900]
    y, x = signals.walk(900), np.concatenate([uneven(n) for n in np.diff(offsets)])
    alone = [a + method(y[a:b], 16, x=x[a:b]) for a, b in pairwise(offsets)]
    assert_array_equal(method(y, 16, x=x, offsets=offsets), np.concatenate(alone))


@each_method
def test_channels_share_the_union(name):
    method, channels = getattr(td, name), signals.walk(900).reshape(300, 3)
    channels[40:60, 1] = nan
    alone = np.unique(np.concatenate([method(y, 16, nan_policy="split") for y in channels.T]))
    assert_array_equal(method(channels, 16, axis=0, nan_policy="split"), alone)
    assert_array_equal(method(channels.T, 16, axis=1, nan_policy="split"), alone)
    with pytest.raises(ValueError, match=r"index \(40, 1\)"):
        method(channels, 16, axis=0)


@each_method
def test_gaps(name):
    method, y = getattr(td, name), signals.walk(800)
    y[:3] = y[200:300] = y[500] = nan
    present = np.flatnonzero(~np.isnan(y))
    expected = present[method(y[present], 40, x=present)]
    assert_array_equal(method(y, 40, nan_policy="omit"), expected)
    kept = method(y, 40, nan_policy="split")
    assert len(kept) <= 40
    assert {0, 3, 199, 200, 300, 499, 500, 501, 799} <= set(kept)
    assert method(np.full(50, nan), 8, nan_policy="omit").tolist() == []


@each_envelope
@pytest.mark.parametrize("nan_policy", ["omit", "split"])
def test_one_series_with_gaps_is_treated_as_in_a_batch(name, nan_policy):
    rng, method = np.random.default_rng(0), getattr(td, name)
    for trial in range(250):
        n = rng.choice([1, 6, 20, 60, 700])
        y = rng.integers(0, 9, n).astype(rng.choice(["f4", "f8"]))
        y[np.repeat(rng.random(n) < rng.random(), rng.choice([1, 2, n // 4 + 1]))[:n]] = nan
        options = {"x": uneven(n, trial) if trial % 2 else None, "nan_policy": nan_policy}
        n_points = rng.choice([4, 7, 12, 18, 50])
        expected = method(y, n_points, offsets=[0, n], **options)
        assert_array_equal(method(y, n_points, **options), expected)


@each_envelope
def test_threads_share_one_series(name):
    method, n = getattr(td, name), 2_500_000
    y, x = np.resize(signals.walk(100_003), n), np.resize(np.diff(uneven(1000)), n).cumsum()
    x[n // 2 :] += x[-1]
    for n_points in (4, 1000, n):
        assert_array_equal(method(y, n_points, x=x, workers=3), method(y, n_points, x=x))
    y[n // 3 : n // 2] = nan
    expected = method(y, 100, nan_policy="split")
    assert_array_equal(method(y, 100, nan_policy="split", workers=3), expected)
    x[n // 2] = 0
    with pytest.raises(ValueError, match="steps back"):
        method(np.ones(n), 100, x=x, workers=3)


@pytest.mark.parametrize(("name", "least"), [("m4", 4), ("minmax", 4), ("lttb", 2)])
def test_a_budget_is_needed(name, least):
    with pytest.raises(ValueError, match=f"at least {least}"):
        getattr(td, name)([1, 2, 3], least - 1)
    with pytest.raises(TypeError, match="n_points"):
        getattr(td, name)([1, 2, 3], None)
    assert getattr(td, name)([1, 2, 3], 10**30).tolist() == [0, 1, 2]
