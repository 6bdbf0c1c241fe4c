"""Channels, tolerances for each series, `max_gap` and `max_interval`."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

TWO_SPIKES = np.array([[0, 0, 4, 0, 0, 0, 0], [0, 0, 0, 0, 300, 0, 0]]).T


def errors(Y, kept, x=None):
    return np.array([td.max_diff(y, td.reconstruct(y, kept, x=x)) for y in Y.T])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"epsilon": [3, 400]}, [0, 2, 6]),
        ({"epsilon": [4, 250]}, [0, 4, 6]),
        ({"epsilon": [np.inf, 0]}, [0, 3, 4, 5, 6]),
        ({"epsilon": np.inf}, [0, 6]),
        ({"epsilon": [1, 100], "n_points": 3}, [0, 2, 6]),
        ({"epsilon": [2, 100], "n_points": 3}, [0, 4, 6]),
        ({"epsilon": [0, 1e-9], "n_points": 3}, [0, 2, 6]),
        ({"n_points": 3}, [0, 2, 6]),  # each spike is its channel's whole range: the first wins
    ],
)
def test_hand_worked(options, expected):
    assert td.rdp(TWO_SPIKES, axis=0, **options).tolist() == expected
    assert td.rdp(TWO_SPIKES.T, axis=1, **options).tolist() == expected
    assert baseline.rdp(TWO_SPIKES, axis=0, **options).tolist() == expected


@pytest.mark.parametrize("spacing", ["none", "repeated"])
def test_channels_equal_the_baseline(spacing, at_all_levels):
    n, rng = 1500, np.random.default_rng(0)
    steps = np.arange(n)
    x = None if spacing == "none" else np.r_[[0] * 400, rng.integers(0, 3, n - 400)].cumsum()
    walks = rng.integers(-3, 4, (n, 3)).cumsum(0) * [1, 10, 100]
    teeth = np.c_[steps % 6 * 9 + steps, steps // 50 * 7, np.zeros(n)]
    for Y, epsilon in ((walks, [8, 50, 900]), (teeth, [20, 4, 0]), (walks[:600], [np.inf, 0, 99])):
        times = x if x is None else x[: len(Y)]
        for options in ({"epsilon": epsilon}, {"n_points": 60}):
            expected = baseline.rdp(Y, x=times, axis=0, **options)
            for kept in at_all_levels(partial(td.rdp, Y, x=times, axis=0, **options)):
                assert_array_equal(kept, expected)


@pytest.mark.parametrize("n_channels", [2, 3, 70])
def test_every_channel_is_within_its_bound_whatever_its_unit(n_channels):
    Y = signals.noise((70_000 // n_channels**2 * 4 + 300, n_channels)).cumsum(0)
    epsilon, units = np.linspace(6, 12, n_channels), np.resize([2.0**600, 1, 2.0**-600], n_channels)
    kept = td.rdp(Y, epsilon, axis=0)
    assert (errors(Y, kept) <= epsilon).all()
    assert_array_equal(td.rdp(Y * units, epsilon * units, axis=0), kept)
    assert_array_equal(td.rdp(Y, epsilon, n_points=len(Y) - 1, axis=0), kept)
    assert_array_equal(td.rdp(Y * units, n_points=50, axis=0), td.rdp(Y, n_points=50, axis=0))


def test_fewer_rows_than_a_polyline_with_time_stretched():
    Y, epsilon = signals.noise((20_000, 3)).cumsum(0), np.array([2.0, 5, 9])
    stretched = np.c_[1e6 * np.arange(len(Y)), Y / epsilon]
    assert len(td.rdp(Y, epsilon, axis=0)) < len(td.rdp_polyline(stretched, 1))


def test_periodic_channels():
    shapes = signals.periodic(100_000, 8)
    Y = np.c_[shapes["sine + trend"], shapes["growing zigzag"], shapes["ring-down"]]
    Y += 0.1 * np.arange(len(Y))[:, None]
    assert len(td.rdp(Y, 0.1, axis=0)) == len(Y)


def test_every_form_of_channels():
    for name, held, clean in awkward.forms((70, 3)):
        assert_array_equal(
            td.rdp(held, n_points=20, axis=0), td.rdp(clean, n_points=20, axis=0), name
        )


def test_a_channel_without_a_bound_is_still_checked():
    with pytest.raises(ValueError, match=r"index \(1, 1\)"):
        td.rdp([[0, 0], [1, np.nan], [0, 0]], [1, np.inf], axis=0)


def test_channels_refuse_other_distances():
    with pytest.raises(ValueError, match=r"vertical.*rdp_polyline"):
        td.rdp(TWO_SPIKES, 1, axis=0, distance="segment")


@pytest.mark.parametrize("n_channels", [1, 3])
def test_a_tolerance_for_each_series_equals_a_loop(n_channels):
    rng = np.random.default_rng(0)
    offsets = np.r_[0, rng.choice([0, 1, 3, 4, 9, 300], 1300, p=[0.1] * 3 + [0.58, 0.1, 0.02])]
    offsets = offsets.cumsum()
    Y = rng.normal(size=(offsets[-1], n_channels)).cumsum(0)
    epsilon = rng.choice([0, 0.5, 2, np.inf], (len(offsets) - 1, n_channels))
    looped = [
        start + td.rdp(Y[start:stop], bounds, axis=0)
        for (start, stop), bounds in zip(pairwise(offsets), epsilon, strict=True)
    ]
    assert_array_equal(td.rdp(Y, epsilon, axis=0, offsets=offsets), np.concatenate(looped))


def test_max_gap_keeps_both_sides_of_a_jump():
    assert td.rdp(np.zeros(6), 1, x=[0, 1, 2, 9, 10, 11], max_gap=5).tolist() == [0, 2, 3, 5]


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        ([0] * 8, {"epsilon": 1, "max_interval": 3}, [0, 3, 6, 7]),
        ([0] * 4, {"epsilon": np.inf, "max_interval": 0}, [0, 1, 2, 3]),
        ([0] * 6, {"epsilon": 1, "max_interval": 5, "x": [0, 1, 2, 9, 10, 11]}, [0, 2, 3, 5]),
        # Sample 1 is within 1 of the whole chord, but 1.5 from the line to the added sample.
        ([0, 1, -1, 0], {"epsilon": 1, "max_interval": 2}, [0, 1, 2, 3]),
        ([0, 9, 0, 0, 0, 0, 0, 0], {"n_points": 4, "max_interval": 3}, [0, 1, 4, 7]),
        ([0, 9, 0, 0, 0, 0, 0, 0], {"n_points": 3, "max_interval": 4}, [0, 4, 7]),
        ([0, 9, 0, 0, 0, 0, 0, 0], {"n_points": 3, "max_interval": 2}, [0, 1, 7]),
    ],
)
def test_hand_worked_intervals(y, options, expected):
    assert td.rdp(y, **options).tolist() == expected


def test_max_interval_as_a_duration():
    series = pd.Series(np.zeros(1001), pd.date_range("2024", periods=1001, freq="100ms"))
    kept = td.rdp(series, 1, max_interval=pd.Timedelta("1s"))
    assert_array_equal(kept, np.arange(0, 1001, 10))


@pytest.mark.parametrize("limit", [7, 60, 700])
def test_max_interval_only_adds_where_it_must(limit):
    Y = np.round(signals.noise((3000, 2)).cumsum(0))
    x = np.random.default_rng(1).integers(0, 4, len(Y)).cumsum()
    options = {"x": x, "axis": 0}
    plain, kept = td.rdp(Y, 15, **options), td.rdp(Y, 15, max_interval=limit, **options)
    assert_array_equal(kept, baseline.rdp(Y, 15, max_interval=limit, **options))
    assert np.diff(x[kept]).max() <= limit
    assert (errors(Y, kept, x) <= 15).all()
    chords = np.searchsorted(plain, np.setdiff1d(kept, plain)) - 1
    assert np.isin(plain, kept).all()
    assert (np.diff(x[plain])[chords] > limit).all()

    assert_array_equal(td.rdp(Y, 15, n_points=len(kept), max_interval=limit, **options), kept)
    for n_points in (len(kept) - 1, 2 * len(kept)):
        spent = td.rdp(Y, n_points=n_points, max_interval=limit, **options)
        assert len(spent) == n_points
        assert np.diff(x[spent]).max() <= limit or n_points < len(kept)
