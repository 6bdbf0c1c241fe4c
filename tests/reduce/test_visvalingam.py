"""visvalingam and visvalingam_polyline"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from simplification.cutil import simplify_coords_vw_idx

import awkward
import signals
import tsdistill as td
from tsdistill import baseline


def path(n, n_dimensions=2):
    return np.random.default_rng(n).normal(size=(n, n_dimensions)).cumsum(axis=0)


def test_hand_worked():
    y = [0, 2, 0]  # a triangle of area 2
    assert td.visvalingam(y, 2).tolist() == [0, 2]
    assert td.visvalingam(y, 1.99).tolist() == [0, 1, 2]
    assert td.visvalingam(y, 2, x=[0, 1, 3]).tolist() == [0, 1, 2]
    minutes = pd.Series(y, pd.date_range("2024", periods=3, freq="min"))
    assert [len(td.visvalingam(minutes, area)) for area in (119, 120)] == [3, 2]
    assert td.visvalingam([0, 1, 2, 3, 0], 0).tolist() == [0, 3, 4]
    assert td.visvalingam([0, 1, 0, 1, 0], n_points=4).tolist() == [0, 2, 3, 4]
    corner = [[3, 4, 0], [0, 0, 0], [0, 0, 2]]  # of area 5
    assert [len(td.visvalingam_polyline(corner, area)) for area in (4.99, 5)] == [3, 2]


@pytest.mark.usefixtures("each_level")
def test_against_the_twin():
    goals = [{"area": 0}, {"area": np.inf}, {"n_points": 7}, {"area": 2, "n_points": 9}]
    for goal in goals:
        for n in (0, 1, 2, 3, 4, 5, 17, 50):
            for shape, y in awkward.shapes(n):
                assert_array_equal(
                    td.visvalingam(y, **goal), baseline.visvalingam(y, **goal), shape
                )
        for points in (path(90), path(90, 3), path(90, 5), np.round(path(90))):
            expected = baseline.visvalingam_polyline(points, **goal)
            assert_array_equal(td.visvalingam_polyline(points, **goal), expected)


@pytest.mark.parametrize("area", [0.01, 1, 100])
def test_against_simplification(area):
    points = path(20_000)
    assert_array_equal(td.visvalingam_polyline(points, area), simplify_coords_vw_idx(points, area))


def test_every_dtype_and_layout():
    for form, held, clean in awkward.forms((40, 2)):
        expected = td.visvalingam_polyline(clean, n_points=9)
        assert_array_equal(td.visvalingam_polyline(held, n_points=9), expected, form)


def test_magnitudes_do_not_matter():
    points = path(200)
    expected = td.visvalingam_polyline(points, n_points=20)
    for scale in (2.0**-900, 2.0**900):
        assert_array_equal(td.visvalingam_polyline(points * scale, n_points=20), expected)
        kept = td.visvalingam(points[:, 0] * scale, 3, x=np.arange(200) / scale)
        assert_array_equal(kept, td.visvalingam(points[:, 0], 3))
    fill = 9.96921e36
    square = [[fill, fill / 2], [0, 0], [100, 0], [100, 100], [0, 100], [0, 1]]
    assert len(td.visvalingam_polyline(square, 1)) == 6
    assert td.visvalingam(2**60 + np.array([0, 0, 0, 9, 0]), 0).tolist() == [0, 2, 3, 4]


def test_batches_and_gaps():
    y = signals.walk(300).copy()
    alone = [*td.visvalingam(y[:100], 1), *100 + td.visvalingam(y[100:], 5)]
    assert td.visvalingam(y, [1, 5], offsets=[0, 100, 300]).tolist() == alone
    y[100] = np.nan
    pieces = [*td.visvalingam(y[:100], 5), 100, *101 + td.visvalingam(y[101:], 5)]
    assert td.visvalingam(y, 5, nan_policy="split").tolist() == pieces
    assert len(td.visvalingam(y, n_points=20, nan_policy="split")) <= 20
    with pytest.raises(ValueError, match="index 100"):
        td.visvalingam(y, 5)


def test_bad_arguments():
    with pytest.raises(ValueError, match="pass area"):
        td.visvalingam([1, 2, 3])
    with pytest.raises(ValueError, match="area must be at least 0"):
        td.visvalingam_polyline(path(5), -1)
