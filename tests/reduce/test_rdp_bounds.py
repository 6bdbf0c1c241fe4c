"""The error bound beside fill values, checked in exact arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import exact
import signals
import tsdistill as td
from tsdistill import baseline

F = 9.96921e36
SEEDS = range(40)


@pytest.mark.parametrize("module", [td, baseline], ids=["kernel", "baseline"])
def test_a_fill_value_hides_nothing(module):
    square = [[F, F], [0, 0], [100, 0], [100, 100], [0, 100], [0, 1]]
    assert module.rdp_polyline(square, 1).tolist() == [0, 1, 2, 3, 4, 5]
    assert module.rdp([F, 1, 50, 2], 0.5, x=[0, 1, 1, 1]).tolist() == [0, 1, 2, 3]
    assert module.rdp([F, 1, 50, 2], n_points=3, x=[0, 1, 1, 1]).tolist() == [0, 2, 3]
    assert module.rdp_importance([F, 50, -F]).tolist() == [np.inf, 50, np.inf]
    assert module.rdp([F, 0, -F], 0).tolist() == [0, 2]


@pytest.mark.parametrize("fill", [F, 1e99, 1e300])
@pytest.mark.parametrize("n_axes", [2, 3])
def test_a_path_between_fill_values_keeps_its_own_points(fill, n_axes):
    path, ends = signals.noise((700, n_axes)).cumsum(0), np.full((1, n_axes), fill)
    options = {"x": np.r_[-1, np.arange(700), 700]}
    kept = td.rdp_polyline(np.r_[ends, path, ends], 3, **options)
    assert_array_equal(kept[1:-1] - 1, td.rdp_polyline(path, 3, x=np.arange(700)))
    kept = td.rdp_polyline(np.r_[ends, path], 3)
    exact.assert_within(np.r_[ends, path], kept, 3, distance="segment")
    assert len(kept) < 1.5 * len(td.rdp_polyline(path, 3))


@pytest.mark.parametrize("fill", [F, 1e200, 1e250, 1e280, 1e300])
def test_boxes_far_smaller_than_the_chord_hide_nothing(fill):
    points = np.zeros((700, 3))
    points[[100, 300], 1], points[301, 1], points[-1, 0] = (4, 9), -9, fill
    assert td.rdp_polyline(points, n_points=3).tolist() == [0, 300, 699]


def test_a_chord_too_short_to_square():
    for points in ([[0, 0], [0, 1], [1e-200, 0]], [[0, 0, 0], [0, 1, 0], [1e-100, 0, 0]]):
        assert td.rdp_polyline(points, 0.5).tolist() == [0, 1, 2]


def test_a_straight_line_through_zero_needs_only_its_ends():
    line = 3.0 * np.arange(-2_000_000, 1_000_000, 7)
    assert td.rdp(line, 0).tolist() == [0, len(line) - 1]
    assert td.rdp(line, n_points=50_000).tolist() == [*range(49_999), len(line) - 1]


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_rounding_is_a_tiny_share_of_the_range(n_axes):
    """Tenths often lie at the tolerance but for their last bits."""
    points = np.random.default_rng(0).integers(-2, 3, (1500, n_axes)).cumsum(0) / 10 + 1000
    kept = td.rdp(points[:, 0], 0.2) if n_axes == 1 else td.rdp_polyline(points, 0.2)
    bound = 0.2 + 1e-13 * np.ptp(points, axis=0).sum()
    distance = "vertical" if n_axes == 1 else "segment"
    exact.assert_within(points, kept, bound, distance=distance, rounding=0)


@pytest.mark.parametrize("distance", ["vertical", "perpendicular", "segment"])
def test_series(distance):
    for seed in SEEDS:
        values, x, epsilon = exact.hostile(seed)
        y, options = values[:, 0], {"x": x, "distance": distance, "nan_policy": "omit"}
        kept = td.rdp(y, epsilon, **options)
        if distance == "vertical":
            exact.assert_within(y, kept, epsilon, x)
        else:
            points = np.c_[np.arange(len(y)) if x is None else x, y.astype(object)]
            exact.assert_within(
                points.astype(y.dtype if y.dtype == float else object),
                kept,
                epsilon + 1e-12,
                distance=distance,
            )
        assert_array_equal(np.flatnonzero(td.rdp_importance(y, **options) > epsilon), kept)
        assert_array_equal(td.rdp(y, epsilon, n_points=max(len(kept), 2), **options), kept)


@pytest.mark.parametrize("nan_policy", ["omit", "split"])
def test_channels(nan_policy):
    for seed in SEEDS:
        Y, x, epsilon = exact.hostile(seed, 2)
        limit = 5 if seed % 3 == 0 else None
        kept = td.rdp(Y, [epsilon, 9], x=x, axis=0, nan_policy=nan_policy, max_interval=limit)
        exact.assert_within(Y[:, 0], kept, epsilon + 1e-12, x)
        exact.assert_within(Y[:, 1], kept, 9, x)


@pytest.mark.parametrize("n_axes", [2, 3])
@pytest.mark.parametrize("distance", ["segment", "perpendicular"])
def test_polylines_and_tracks(n_axes, distance):
    for seed in SEEDS:
        points, x, epsilon = exact.hostile(seed, n_axes)
        x = x if seed % 3 == 0 else None
        options = {"x": x, "distance": distance, "nan_policy": "omit"}
        kept = td.rdp_polyline(points, epsilon, **options)
        exact.assert_within(points, kept, epsilon + 1e-12, x, distance if x is None else "vertical")
        budget = max(len(kept), 2)
        assert_array_equal(td.rdp_polyline(points, epsilon, n_points=budget, **options), kept)
