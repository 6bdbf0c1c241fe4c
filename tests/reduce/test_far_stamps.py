"""Fine steps far from a series' first stamp keep their precision."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td

YEAR = 365 * 86400 * 10**9
WAVE = np.r_[0, np.round(30000 * np.sin(np.arange(2000) / 100))]


def burst(distance, step, dtype="M8[ns]"):
    return np.r_[0, distance + step * np.arange(2000)].astype(dtype)


def bursts():
    """Three, each far finer than the one before, among irregular steps."""
    steps = np.random.default_rng(0).integers(1, 9, 2001)
    steps[:700] *= 10**6
    steps[700:1400] *= 10**3
    steps[[300, 700, 1400, 1700]] = 3 * YEAR, 50 * YEAR, 10**15, 10**11
    return steps.cumsum().astype("M8[ns]")


CLOCKS = {
    "a year": burst(YEAR, 100),
    "a century": burst(100 * YEAR, 1),
    "a week": burst(YEAR // 52, 1, "m8[ns]"),
    "microseconds": burst(YEAR, 4, "M8[us]"),
    "integers": burst(2**62, 7, "i8") - 2**62,
    "unsigned": burst(2**62, 7, "u8") * np.uint64(3),
    "several": bursts(),
}
each_clock = pytest.mark.parametrize("x", CLOCKS.values(), ids=CLOCKS)
LIMIT = 10 * (1 + 2e-8)


@each_clock
@pytest.mark.parametrize(
    "select",
    [td.rdp, partial(td.rdp, n_points=1900), td.swinging_door],
    ids=["rdp", "both", "door"],
)
def test_the_bound_holds(x, select):
    kept = select(WAVE, 10, x=x)
    back = td.restore(x[kept], WAVE[kept], x)
    assert td.max_diff(WAVE, back) <= LIMIT
    assert_allclose(td.reconstruct(WAVE, kept, x=x), back, atol=1e-9)


@each_clock
def test_a_ranking_agrees_with_the_tolerance(x):
    importance = td.rdp_importance(WAVE, x=x)
    for epsilon in (0.3, 10.1, 3000.1):
        assert_array_equal(np.flatnonzero(importance > epsilon), td.rdp(WAVE, epsilon, x=x))


@pytest.mark.parametrize("name", ["a century", "integers", "several"])
def test_visvalingam_drops_only_what_lies_on_a_line(name):
    x = CLOCKS[name]
    kept = td.visvalingam(WAVE, 0, x=x)
    assert len(kept) < len(WAVE)
    assert td.max_diff(WAVE, td.restore(x[kept], WAVE[kept], x)) < 1e-9


@each_clock
def test_pla_holds_it_too(x):
    knots, heights = td.pla(WAVE, 10, x=x)
    assert td.max_diff(WAVE, td.restore(x[knots], heights, x)) <= LIMIT


@each_clock
def test_channels_batches_and_gaps(x):
    Y, times = np.tile(np.c_[WAVE, WAVE[::-1] / 100], (2, 1)), np.tile(x, 2)
    Y[5::97, 0] = Y[9::50, 1] = np.nan
    options = {"axis": 0, "nan_policy": "omit"}
    kept = td.rdp(Y, [[10, 0.1]], x=times, offsets=[0, 2001, 4002], **options)
    borders = np.searchsorted(kept, [0, 2001, 4002])
    back = td.restore(times[kept], Y[kept], x, offsets=borders, **options)
    assert (np.nanmax(abs(back.reshape(Y.shape) - Y), axis=0) <= [LIMIT, LIMIT / 100]).all()


@each_clock
def test_tracks(x):
    path = np.c_[WAVE, WAVE[::-1]]
    kept = td.rdp_polyline(path, 10, x=x)
    assert np.hypot(*(td.restore(x[kept], path[kept], x, axis=0) - path).T).max() <= LIMIT
    metres_per_degree = 6371008.8 * np.pi / 180
    track = np.c_[WAVE / metres_per_degree, 0 * WAVE]
    kept = td.rdp_polyline(track, 10, x=x, lonlat=True)
    back = td.restore(x[kept], track[kept], x, lonlat=True)
    assert td.max_diff(back[:, 0] * metres_per_degree, WAVE) <= 10 + 1e-6


def test_a_burst_takes_about_the_points_that_it_would_alone():
    x = CLOCKS["a century"]
    assert len(td.rdp(WAVE, 10, x=x)) < 1.1 * len(td.rdp(WAVE[1:], 10, x=x[1:]))
    assert len(td.rdp(np.arange(2001), 0.5, x=x)) == 3
    assert td.rdp(np.ones(2001), 0, x=x).tolist() == [0, 2000]
    assert len(td.rdp(WAVE, 10, x=x, n_points=50)) == 50


@pytest.mark.parametrize("name", ["a year", "a week", "microseconds"])
def test_a_span_of_under_2_to_the_53_common_steps_is_exact(name):
    ticks = CLOCKS[name].view("i8")
    expected = td.rdp(WAVE, 10, x=(ticks // np.gcd.reduce(ticks)).astype(float))
    assert_array_equal(td.rdp(WAVE, 10, x=CLOCKS[name]), expected)
    assert_array_equal(np.flatnonzero(td.rdp_importance(WAVE, x=CLOCKS[name]) > 10), expected)


@pytest.mark.parametrize("step", [50, 51])
def test_threads_change_nothing(step):
    y = np.tile(WAVE, 150)
    x = np.r_[0, 9 * YEAR + 50 + step * np.arange(len(y) - 1)].astype("M8[ns]")
    options = {"x": x, "max_interval": np.timedelta64(420, "ns")}
    kept = td.rdp(y, 10, workers=2, **options)
    assert_array_equal(kept, td.rdp(y, 10, **options))
    assert np.diff(kept).max() == 8
    assert td.max_diff(y, td.restore(x[kept], y[kept], x)) <= LIMIT


@pytest.mark.parametrize("select", [td.rdp, td.swinging_door, td.deadband])
def test_limits_are_exact(select):
    x, y = burst(100 * YEAR, 100), np.zeros(2001)
    x[1000:] += np.timedelta64(1, "ns")
    assert select(y, 1, x=x, max_gap=pd.Timedelta("100ns")).tolist() == [0, 1, 999, 1000, 2000]
    kept = select(y, 1, x=x, max_interval=pd.Timedelta("1us"))
    assert np.diff(x[kept[1:]]).max() == np.timedelta64(1, "us")
