import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import find_peaks

import signals
import tsdistill as td
from tsdistill import baseline


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        ([0, 5, 4.9, 5, 0], {"delta": 1}, [0, 1, 4]),
        ([0, 5, 4.9, 5, 0], {"n_points": 3}, [0, 1, 4]),
        ([0, 5, 0], {"delta": 5}, [0, 1, 2]),
        ([4, 5, 0, 1], {"delta": 2}, [0, 3]),
        ([-9, -5, -9, -5, -9], {"ratio": 1.2, "window": 3}, [0, 1, 2, 3, 4]),
        ([-9, -5, -9, -5, -9], {"ratio": 1.2, "window": 3, "absolute_ratio": True}, [0, 4]),
        ([1, 0, 1], {"ratio": 99, "window": 3, "absolute_ratio": True}, [0, 1, 2]),
        ([1, 9, 1], {"ratio": 2, "window": 4}, [0, 2]),
        ([1, 3, 1, 2, 1], {"ratio": 3, "kind": "max"}, [1]),
        ([1, -1, 1], {"ratio": 1e9, "kind": "min"}, [1]),
        ([0.0, -0.0, 0.0], {"delta": 0, "window": 3}, [0, 2]),
        ([1, 2], {"delta": 0, "kind": "max"}, []),
        ([0, 1, 2, 3], {"n_points": 3}, [0, 3]),
    ],
)
def test_hand_worked(y, options, expected):
    assert td.important_points(y, **options).tolist() == expected


@pytest.mark.parametrize("delta", [0.01, 1, 15])
def test_agrees_with_find_peaks(delta):
    y = signals.walk(20_000)
    for kind, sign in (("max", 1), ("min", -1)):
        expected = find_peaks(sign * y, prominence=delta)[0]
        assert_array_equal(td.important_points(y, delta=delta, kind=kind), expected)


@pytest.mark.parametrize("n_points", [1, 10, 500])
@pytest.mark.parametrize("make", [signals.walk, signals.noise])
def test_budget_keeps_the_most_prominent(make, n_points):
    y = make(20_000)
    peaks, found = find_peaks(y, prominence=0)
    expected = np.sort(peaks[np.argsort(-found["prominences"])[:n_points]])
    assert_array_equal(td.important_points(y, n_points=n_points, kind="max"), expected)


@pytest.mark.parametrize("window", [2, 3, 7, 100, 256, 257, 511, 512, 513, 1024, 1025, 1700, 3000])
def test_any_window_equals_the_baseline(window, each_level):
    for y in (
        signals.walk(3000),
        np.round(signals.walk(3000, 1) / 4),
        np.round(signals.noise(3000)),
    ):
        for options in ({"delta": 1}, {"ratio": 1.1}, {"ratio": 1.1, "absolute_ratio": True}):
            expected = baseline.important_points(y, window=window, **options)
            assert_array_equal(td.important_points(y, window=window, **options), expected)


def smooth_and_rough(n):
    """Stretches with few turns, with plateaus, and with turns everywhere."""
    steps = np.arange(n)
    wave = 3 + 9 * np.sin(steps / 40) * np.sin(steps / 700)
    yield wave
    yield np.round(wave)
    yield np.round(2 * np.sin(steps / 9))
    yield np.sin(steps / 5) * (n - steps)  # a long queue of falling peaks
    yield wave + signals.noise(n) * (np.sin(steps / 3000) < -0.5)


@pytest.mark.parametrize(("n", "window"), [(9000, 3), (9000, 70), (6000, 900), (6000, 5900)])
def test_windows_over_smooth_data_equal_the_baseline(n, window):
    for y in smooth_and_rough(n):
        for options in (
            {"delta": 0},
            {"delta": 2, "kind": "min"},
            {"ratio": 1.5, "kind": "max"},
            {"ratio": 1.1, "absolute_ratio": True},
        ):
            y = y.astype("f4") if "kind" in options else y
            expected = baseline.important_points(y, window=window, **options)
            assert_array_equal(td.important_points(y, window=window, **options), expected)


@pytest.mark.parametrize("window", [3, 50, 9000, 10**30])
def test_threads_share_the_windows_of_one_series(window):
    y = signals.noise(700_000)
    with_gap = np.r_[np.nan, y]
    for series, options in (
        (y, {}),
        (y, {"kind": "max"}),
        (y, {"offsets": [0, 9, len(y)]}),
        (with_gap, {"nan_policy": "omit"}),
        (with_gap, {"nan_policy": "split"}),
        (y[:0], {}),
    ):
        one, two = (
            td.important_points(series, delta=0.1, window=window, workers=workers, **options)
            for workers in (1, 2)
        )
        assert_array_equal(two, one, strict=True)


def test_a_budget_ranks_extrema_across_gaps():
    y = [0, 2, 0, 1, 9, np.nan, 1, 0, 7, 0, 3, 0]
    assert td.important_points(y, n_points=2, kind="max", nan_policy="split").tolist() == [4, 8]
    assert td.important_points(y, n_points=1, kind="min", nan_policy="split").tolist() == [7]
    kept = td.important_points(y, n_points=8, nan_policy="split")
    assert {0, 4, 5, 6, 7, 8, 11} <= set(kept)
    assert len(kept) <= 8
