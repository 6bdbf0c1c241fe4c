"""swinging_door and deadband on arrays."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

FILL = 9.96921e36
each_method = pytest.mark.parametrize("method", ["swinging_door", "deadband"])


def exact_error(method, y, x, kept):
    """The greatest error of a list of numbers, in rational arithmetic."""
    y, x, errors = list(map(Fraction, y)), list(map(Fraction, x)), [0]
    for a, b in pairwise(kept.tolist()):
        for i in range(a + 1, b):
            share = (x[i] - x[a]) / (x[b] - x[a]) if x[b] > x[a] else Fraction(i - a, b - a)
            errors.append(abs(y[a] + (method == "swinging_door") * share * (y[b] - y[a]) - y[i]))
    return max(errors)


def test_looks_past_a_sample_outside_the_cone():
    """Slopes must lie in [0, 0.2]. Sample 2 has 0.5, but sample 3 has 0, and ends the search."""
    assert td.swinging_door([0, -0.8, 1, 0, 9], 1).tolist() == [0, 3, 4]


def test_repeated_stamps():
    assert td.swinging_door([0, 1, 2, 3, 3, 3], 0.1, x=[0, 0, 0, 0, 1, 2]).tolist() == [0, 3, 5]
    assert td.swinging_door([0, 1, 0, 0], 1, x=[0, 0, 0, 5]).tolist() == [0, 3]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_magnitude_does_not_matter(scale):
    y, x = signals.walk(2000), np.random.default_rng(1).random(2000).cumsum()
    assert_array_equal(td.swinging_door(y * scale, scale, x=x / scale), td.swinging_door(y, 1, x=x))


def test_a_spike_followed_at_once_by_a_reversal():
    assert td.swinging_door([0, 0, 0, 5, -5, 0, 0], 1).tolist() == [0, 2, 3, 4, 5, 6]


def test_the_last_value_before_a_long_idle_stretch():
    assert td.swinging_door([0, 5, 10, 10, 10], 1, x=[0, 1, 2, 10**6, 10**6 + 1]).tolist() == [
        0,
        2,
        4,
    ]


@each_method
def test_a_peak_next_to_a_missing_value(method):
    assert 3 in getattr(td, method)([0, 0, np.nan, 9, 0, 0], 1, nan_policy="omit")


def test_two_utc_offsets_across_a_clock_change():
    texts = ["01:00+01:00", "01:30+01:00", "03:00+02:00", "03:30+02:00"]
    x = [pd.Timestamp(f"2024-03-31 {text}").to_pydatetime() for text in texts]
    assert td.swinging_door([0, 1, 2, 3], 0, x=x).tolist() == [0, 3]


def test_a_time_index_is_x():
    y = pd.Series(np.arange(7.0), pd.to_timedelta([0, 1, 2, 3, 50, 51, 52], unit="h"))
    assert td.swinging_door(y, 0.01).tolist() == [0, 3, 4, 6]
    assert td.deadband(y, 9, max_gap=pd.Timedelta(hours=1)).tolist() == [0, 3, 4, 6]


def test_deadband_holds_the_last_kept_value():
    assert td.deadband([0, 1, 2, 2, 1, 0.9, 0.9], 1).tolist() == [0, 2, 5, 6]
    assert td.deadband([3, 3, 4, 4, 3, 3], 0).tolist() == [0, 2, 4, 5]
    assert td.deadband([0, 1, 1, 2, 2, 2], 1, max_interval=2).tolist() == [0, 2, 4, 5]


@each_method
def test_max_interval_wherever_the_input_allows(method):
    select, x = getattr(td, method), [0, 1, 2, 3, 3, 4, 20, 20, 21, 40]
    assert select(np.zeros(10), 1, x=x, max_interval=3).tolist() == [0, 4, 5, 6, 8, 9]
    tenths = np.arange(0, 100_000, 100).astype("M8[ms]")
    kept = select(np.zeros(1000), 1, x=tenths, max_interval=np.timedelta64(300, "ms"))
    assert_array_equal(kept, np.arange(0, 1000, 3))


@pytest.mark.parametrize(
    ("y", "x", "expected"),
    [
        ([FILL, 1, 50, 2], [0, 1, 1, 1], [0, 1, 2, 3]),
        ([FILL, 50, -FILL], [0, 1, 2], [0, 1, 2]),
        ([FILL, 0, -FILL], [0, 1, 2], [0, 2]),
        ([3, FILL, 2 * FILL], [0, 1, 2], [0, 1, 2]),
        ([1, FILL, FILL, FILL, 1, 1, 1], range(7), [0, 1, 3, 4, 6]),
        ([0, 0, 9, 0], [0, 5e-324, 10, 20], [0, 1, 2, 3]),
        (2**60 + np.array([0, 0, 100, 0, 0]), range(5), [0, 1, 2, 3, 4]),
        (2**60 + 3 * np.arange(500), range(500), [0, 499]),
    ],
)
@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_huge_values_hide_nothing(y, x, epsilon, expected):
    assert td.swinging_door(y, epsilon, x=x).tolist() == expected


def test_an_exact_line_needs_no_tolerance():
    steps = np.arange(-50_000, 50_000)
    assert td.swinging_door(7 * steps, 0, x=3 * steps).tolist() == [0, 99_999]
    assert td.swinging_door(steps, 0, x=0 * steps).tolist() == [0, 99_999]
    beside_noise = np.c_[steps, steps % 2]
    assert td.swinging_door(beside_noise, [0, 1], axis=0).tolist() == [0, 99_999]


@each_method
def test_the_bound_holds_in_exact_arithmetic(method):
    rng = np.random.default_rng(0)
    fills = [FILL, -FILL, FILL / 3, 1e17, 1e300, 2**63 - 1, -(2**63), 2**60 + 1, 2**52 + 1, 0]
    for _ in range(600):
        pool = [fills[i] for i in rng.integers(len(fills), size=2)]
        base = [0, 0, 2**60][rng.integers(3)]
        walk = rng.integers(-2, 3, 24).cumsum().tolist()
        y = [pool[rng.integers(2)] if rng.random() < 0.3 else base + step for step in walk]
        x = (rng.integers(0, 3, 24).cumsum() * rng.choice([1, 0.1, 3])).tolist()
        epsilon = rng.choice([0, 0.5, 2, 1e17])
        kept = getattr(td, method)(y, epsilon, x=x)
        assert exact_error(method, y, x, kept) <= epsilon * (1 + 1e-9), (y, x, epsilon)


@each_method
@pytest.mark.parametrize("n_channels", [1, 3])
def test_equals_the_baseline(method, n_channels, at_all_levels):
    n, epsilon = 40_000, [3.0, 9.0, 5.0][:n_channels]
    y = np.array([signals.walk(n, seed).round() for seed in range(n_channels)])
    y[:, 10_000:30_000] = 4
    x = np.random.default_rng(0).integers(1, 5, n).cumsum()
    for options in ({}, {"x": x, "max_interval": 40}, {"max_interval": 17_000}):
        expected = getattr(baseline, method)(y, epsilon, axis=1, **options)
        for kept in at_all_levels(lambda: getattr(td, method)(y, epsilon, axis=1, **options)):  # noqa: B023
            assert_array_equal(kept, expected)


@each_method
def test_channels_in_every_form(method):
    select = getattr(td, method)
    for name, held, clean in awkward.forms((60, 3)):
        assert_array_equal(select(held, 2.1, axis=0), select(clean, 2.1, axis=0), name)
    small = np.c_[signals.walk(20_000), signals.walk(20_000, 1)].astype(int)
    assert_array_equal(select(2**62 + small.T, 3, axis=1), select(small, 3, axis=0))


@each_method
@pytest.mark.parametrize("policy", ["omit", "split"])
def test_each_channel_of_each_series_keeps_its_own_bound(method, policy):
    rng = np.random.default_rng(0)
    y, offsets = rng.normal(size=(900, 2)).cumsum(axis=0), [0, 300, 300, 900]
    y[rng.random(y.shape) < 0.03] = np.nan
    x, epsilon = rng.integers(0, 3, 900).cumsum(), np.array([[1, 4], [0, 0], [5, 2]])
    options = {"x": x, "axis": 0, "offsets": offsets, "nan_policy": policy}
    kept = getattr(td, method)(y, epsilon, **options)
    kind = "linear" if method == "swinging_door" else "previous"
    errors = np.abs(td.reconstruct(y, kept, kind=kind, **options) - y)
    assert not (errors > np.repeat(epsilon, np.diff(offsets), axis=0) + 1e-12).any()
    assert len(kept) < 500
