"""Machine data on which the plain algorithm is quadratic."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import exact
import tsdistill as td
from tsdistill._kernels import kernels


def machine_paths(n):
    """By name: points, and their times or None."""
    steps = np.arange(n)
    raster = np.c_[np.abs(steps % 40 - 20), steps // 20]
    grid = np.random.default_rng(0).integers(0, 3, (n, 2))
    return {
        "conveyor": (np.c_[(steps // 10 % 2).cumsum(), 0 * steps], steps),
        "helix": (np.c_[np.cos(steps * np.pi / 10), np.sin(steps * np.pi / 10), steps / 20], None),
        "raster": (raster, steps),
        "grid": (grid, None),
        "grid at one time": (grid, 0 * steps),
        "growing shuttle": (np.outer((-1) ** steps * (n + steps), [3, 4]), None),
    }


@pytest.fixture
def polls(monkeypatch):
    """Kernels look for an interrupt after each 2**26 units of work, whatever the machine."""
    is_set = Mock(return_value=False)
    monkeypatch.setattr(kernels.thread_state, "stop", Mock(is_set=is_set), raising=False)
    return is_set


@pytest.mark.parametrize("name", machine_paths(1))
def test_paths_take_little_work(name, polls):
    points, x = machine_paths(100_000)[name]
    td.rdp_polyline(points, 0.1, x=x)
    td.rdp_polyline(points, n_points=10_000, x=x)
    td.rdp_polyline(points[:30_000] / 1e4, 1, x=x if x is None else x[:30_000], lonlat=True)
    assert polls.call_count <= 3


def test_series_take_little_work(polls):
    steps = np.arange(100_000)
    flags = np.c_[steps % 3 == 2, steps % 40 > 1]
    td.rdp(flags, 0, x=steps // 2, axis=0)
    td.rdp(flags[:, ::-1], n_points=50_000, x=steps // 2, axis=0)
    td.rdp(steps % 2 * (1e7 + steps), 0.1, distance="segment")
    td.rdp_importance((-1) ** steps * steps, x=0 * steps, distance="perpendicular")
    td.rdp_polyline(np.outer(steps, [1, 2, 3]), n_points=50_000)
    assert polls.call_count <= 3


def test_the_count_of_work_sees_a_long_call(polls):
    td.rdp_polyline(np.c_[1e9 * np.arange(2048), np.arange(2048) % 2], 0.1)
    assert polls.call_count > 3


@pytest.mark.parametrize("name", ["conveyor", "helix", "grid", "grid at one time"])
def test_the_bound_holds_and_all_levels_and_modes_agree(name, at_all_levels):
    points, x = machine_paths(3000)[name]
    kept, *others = at_all_levels(lambda: td.rdp_polyline(points, 0.3, x=x))
    exact.assert_within(points, kept, 0.3, x, "segment" if x is None else "vertical")
    for other in (*others, td.rdp_polyline(points, n_points=len(kept), x=x)):
        assert_array_equal(other, kept)


@pytest.mark.parametrize("name", ["conveyor", "helix", "grid"])
def test_threads_agree(name):
    points, x = machine_paths(140_000)[name]
    kept = td.rdp_polyline(points, 0.1, x=x)
    assert_array_equal(td.rdp_polyline(points, 0.1, x=x, workers=3), kept)


def test_a_split_in_the_middle_falls_on_a_corner():
    points, x = machine_paths(30_000)["conveyor"]
    assert_array_equal(td.rdp_polyline(points, 0.1, x=x), [0, *range(9, 30_000, 10)])


def test_a_ranking_agrees_with_every_tolerance():
    steps = np.arange(20_000)
    y, options = (-1) ** steps * (1e6 + steps**2 % 97), {"distance": "segment"}
    importance = td.rdp_importance(y, **options)
    for epsilon in np.quantile(importance[1:-1], [0.1, 0.5, 0.99]):
        assert_array_equal(np.flatnonzero(importance > epsilon), td.rdp(y, epsilon, **options))
