import threading
from functools import partial

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

DISTANCES = ("vertical", "perpendicular", "segment")


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        ([0, 100, 50], {"epsilon": 3}, [0, 1, 2]),
        ([0, 3, 0], {"epsilon": 1, "x": [0, 0.001, 0.002]}, [0, 1, 2]),
        ([0, 1, 0], {"epsilon": 1}, [0, 2]),
        ([0, 1, 2, 3], {"epsilon": 0}, [0, 3]),
        ([0, 1, 1, 1, 1, 1, 0], {"epsilon": 0.9}, [0, 1, 6]),
        ([0, 0, 5, 0, 1, 0, 0], {"n_points": 3}, [0, 2, 6]),
        ([0, 0, 5, 0, 1, 0, 0], {"n_points": 6, "epsilon": 4}, [0, 2, 6]),
        ([0, 0, 5, 0, 1, 0, 0], {"n_points": 2, "epsilon": 0}, [0, 6]),
        ([0, 0, 0, 0, 0], {"n_points": 4}, [0, 1, 2, 4]),
        ([0, 9, 0], {"epsilon": np.inf}, [0, 2]),
        (np.int16([-30000, 30000, -30000]), {"epsilon": 200}, [0, 1, 2]),
        ([0, 1, 2, 9, 4], {"epsilon": 0.5, "x": [7, 7, 7, 7, 7]}, [0, 2, 3, 4]),
        ([0, 100, 50], {"epsilon": 3, "distance": "perpendicular"}, [0, 2]),
        ([0, 100, 50], {"epsilon": 3, "distance": "segment"}, [0, 1, 2]),
    ],
)
def test_hand_worked(y, options, expected):
    assert td.rdp(y, **options).tolist() == expected


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([[0, 0], [10, 0], [1, 0]], [0, 1, 2]),
        ([[2, 0], [4, 0], [4, 4], [0, 4], [0, 0], [2, 0]], [0, 1, 2, 3, 4, 5]),
        ([[0, 0, 0], [1, 0, 9], [2, 0, 0]], [0, 1, 2]),
        ([[0, 0, 0], [9, 0, 0], [0, 0, 0]], [0, 1, 2]),
        ([[1, 1]] * 50, [0, 49]),
        ([], []),
    ],
)
def test_hand_worked_polylines(points, expected):
    assert td.rdp_polyline(points, 1).tolist() == expected


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("spacing", ["none", "uneven", "repeated"])
def test_long_series_equal_the_baseline(distance, spacing, at_all_levels):
    """Whole numbers make ties exact, so boxes and hulls must both break them as a scan does."""
    n = 3000
    rng = np.random.default_rng(1)
    steps = np.arange(n)
    x = {
        "none": None,
        "uneven": rng.integers(1, 4, n).cumsum(),
        "repeated": np.r_[np.zeros(700, int), rng.random(n - 1400) < 0.4, [0] * 700].cumsum(),
    }[spacing]
    series = {name: np.round(40 * y) for name, y in signals.periodic(n, 14).items()}
    series["teeth on a slope"] = steps % 2 * 9 + steps
    series["teeth on an arch"] = steps % 3 * 50 + steps * (n - steps) // 900
    series["staircase"] = steps // 7 * 7
    series["walk"] = np.round(signals.walk(n))
    for name, y in series.items():
        options = {"x": x, "distance": distance}
        expected = baseline.rdp(y, n_points=200, **options)
        for kept in at_all_levels(partial(td.rdp, y, n_points=200, **options)):
            assert_array_equal(kept, expected, name)


@pytest.mark.parametrize("distance", ["vertical", "perpendicular"])
def test_a_tolerance_equals_the_baseline(distance):
    y, steps = np.round(signals.walk(20_000)), np.random.default_rng(0).integers(0, 3, 20_000)
    for x, epsilon in ((None, 0), (None, 9), (steps.cumsum(), 1)):
        options = {"x": x, "distance": distance}
        assert_array_equal(td.rdp(y, epsilon, **options), baseline.rdp(y, epsilon, **options))


@pytest.mark.parametrize("distance", DISTANCES)
def test_importance_equals_the_baseline(distance):
    steps = np.arange(4000)
    for y in (signals.noise(4000), steps % 6 * 4 + steps + steps**2 // 9000):
        expected = baseline.rdp_importance(y, distance=distance)
        assert_array_equal(td.rdp_importance(y, distance=distance), expected)


@pytest.mark.parametrize("distance", DISTANCES)
def test_chords_of_every_width_find_their_first_farthest_sample(distance, each_level):
    """Each class of width has its own loop."""
    lengths = np.arange(3, 540)
    offsets = np.r_[0, lengths.cumsum()]
    for first, second in ((0, 1), (0.3, 0.7), (0.55, 0.9), (1, 1)):
        peaks = offsets[:-1] + 1 + (np.outer([first, second], lengths - 3)).astype(int)
        y = np.zeros(offsets[-1])
        y[peaks] = 0.25
        ranks = td.rdp_importance(y, offsets=offsets, distance=distance)
        assert (ranks[peaks[0]] == 0.25).all()
        kept = td.rdp(y, 0.2499999, offsets=offsets, distance=distance)
        assert_array_equal(kept, np.sort(np.r_[offsets[:-1], peaks[0], offsets[1:] - 1]))


@pytest.mark.parametrize("n_axes", [2, 3, 7])
@pytest.mark.parametrize("distance", ["segment", "perpendicular"])
def test_polylines_equal_the_baseline(n_axes, distance, at_all_levels):
    rng = np.random.default_rng(n_axes)
    track = rng.integers(-2, 3, (900, n_axes)).cumsum(0)
    teeth = np.c_[np.arange(900), np.arange(900) % 4 * 5 + np.arange(900), track[:, 2:] * 0]
    for points in (track, np.r_[track, track[::-1]], np.repeat(track[:90], 9, 0), teeth):
        for options in ({"epsilon": 3}, {"n_points": 50}):
            expected = baseline.rdp_polyline(points, distance=distance, **options)
            for kept in at_all_levels(
                partial(td.rdp_polyline, points, distance=distance, **options)
            ):
                assert_array_equal(kept, expected)


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_fastrdp_and_shapely(seed):
    fastrdp = pytest.importorskip("fastrdp")
    y = signals.walk(20_000, seed)
    x = np.random.default_rng(seed).random(len(y)).cumsum()
    for epsilon in (0.3, 4.0):
        kept = td.rdp(y, epsilon, x=x, distance="perpendicular")
        assert_array_equal(kept, fastrdp.rdp_index(x, y, epsilon))
        line = shapely.LineString(np.c_[x, y]).simplify(epsilon, preserve_topology=False)
        assert_array_equal(x[td.rdp(y, epsilon, x=x, distance="segment")], line.xy[0])


def test_coastline_agrees_with_shapely(data_folder):
    points = np.load(data_folder / "polylines/coast_longest.npz")["points"][:-1]
    line = shapely.LineString(points).simplify(0.05, preserve_topology=False)
    assert_array_equal(points[td.rdp_polyline(points, 0.05)], line.coords)


def test_ecg_agrees_with_fastrdp(data_folder):
    fastrdp = pytest.importorskip("fastrdp")
    y = np.load(data_folder / "signals/ecg_mitbih_100.npz")["y"]
    y = y + 1e-3 * signals.noise(len(y))  # fastrdp leaves exact ties to rounding
    expected = fastrdp.rdp_index(np.arange(len(y), dtype=float), y, 9.37)
    assert_array_equal(td.rdp(y, 9.37, distance="perpendicular"), expected)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("name", signals.periodic(1))
def test_every_mode_chooses_alike_where_only_rounding_decides(name, distance):
    y = signals.periodic(20_000, 20)[name] + 0.1 * np.arange(20_000)
    importance = td.rdp_importance(y, distance=distance)
    for epsilon in (0, 0.1, 1.0, 1.9):
        kept = td.rdp(y, epsilon, distance=distance)
        assert_array_equal(np.flatnonzero(importance > epsilon), kept)
        assert_array_equal(td.rdp(y, n_points=len(kept), distance=distance), kept)
        if distance == "vertical":
            assert td.max_diff(y, td.reconstruct(y, kept)) <= epsilon + 1e-11


def test_a_large_batch_on_two_workers():
    y, offsets = signals.walk(3_000_000), np.arange(0, 3_000_001, 500)
    assert_array_equal(td.rdp(y, 1, offsets=offsets, workers=2), td.rdp(y, 1, offsets=offsets))


def test_zigzag_on_a_small_stack():
    """Quadratic time would take many minutes here, and recursion would crash."""
    y = signals.periodic(10**6)["growing zigzag"]
    results = []
    usual = threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=lambda: results.append(td.rdp(y, 0.1)))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert_array_equal(results[0], np.arange(10**6))


@pytest.mark.parametrize("scale", [1e-200, 1e-100, 1e-29, 1e29, 1e100, 1e200])
def test_magnitude_does_not_matter(scale):
    y, x = signals.walk(2000), np.random.default_rng(1).random(2000).cumsum()
    for distance in DISTANCES:
        scaled = td.rdp(y * scale, scale, x=x * scale, distance=distance)
        assert_array_equal(scaled, td.rdp(y, 1, x=x, distance=distance))
    assert_array_equal(td.rdp(y * scale, scale, x=x / scale), td.rdp(y, 1, x=x))
    assert_array_equal(td.rdp(y, 1, x=x * scale), td.rdp(y, 1, x=x))
    for points in (np.c_[y, signals.walk(2000, 2)], np.c_[y, x, signals.walk(2000, 2)]):
        assert_array_equal(td.rdp_polyline(points * scale, scale), td.rdp_polyline(points, 1))


def test_tiny_values_beside_plain_positions():
    """The chords are all but level, so every distance is the vertical one."""
    y = signals.walk(2000)
    for distance in DISTANCES:
        assert_array_equal(td.rdp(y * 1e-200, 1e-200, distance=distance), td.rdp(y, 1))


def test_every_form_of_polyline():
    for name, held, clean in awkward.forms((70, 3)):
        expected = td.rdp_polyline(clean, n_points=20)
        assert_array_equal(td.rdp_polyline(held, n_points=20), expected, name)


def test_polyline_gaps_and_batches():
    points = np.array([[0, 0], [1, 0], [2, 0], [np.nan, 0], [4, 0], [5, 3], [6, 0]])
    assert td.rdp_polyline(points, 9, nan_policy="omit").tolist() == [0, 6]
    assert td.rdp_polyline(points, 1, nan_policy="split").tolist() == [0, 2, 3, 4, 5, 6]
    assert td.rdp_polyline(points[:3], 1, offsets=[0, 1, 3]).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match=r"points .* index \(3, 0\)"):
        td.rdp_polyline(points, 1)
