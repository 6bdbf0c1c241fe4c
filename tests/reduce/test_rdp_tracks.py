"""Polylines with times, on the globe, and retracing themselves."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import signals
import tsdistill as td
from tsdistill import baseline

RADIUS = 6371008.8
DEGREE = RADIUS * np.pi / 180


@pytest.mark.parametrize(
    ("points", "epsilon", "options", "expected"),
    [
        ([[0, 0], [5, 0], [5, 0], [10, 0]], 1, {}, [0, 3]),
        ([[0, 0], [5, 0], [5, 0], [10, 0]], 1, {"x": [0, 5, 60, 65]}, [0, 1, 2, 3]),
        ([[0, 0], [4, 4], [2, 0]], 4.9, {"x": [0, 1, 2]}, [0, 1, 2]),
        ([[0, 0], [4, 4], [2, 0]], 5, {"x": [0, 1, 2]}, [0, 2]),
        ([[0, 0], [4, 4], [2, 0]], 5, {"x": [7, 7, 7]}, [0, 2]),
        ([[0, 0]] * 5, 1, {"x": [0, 1, 2, 3, 4], "max_interval": 3}, [0, 3, 4]),
        ([[179, 0], [180, 0.001], [-179, 0]], 111.1, {"lonlat": True}, [0, 1, 2]),
        ([[179, 0], [180, 0.001], [-179, 0]], 111.3, {"lonlat": True}, [0, 2]),
        ([[10, 89], [77, 90], [-170, 89]], 1e-6, {"lonlat": True}, [0, 2]),
        ([[0, 0], [10, 0], [100, 0], [170, 0]], 1e-6, {"lonlat": True}, [0, 3]),
        ([[0, 0], [90, 0], [180, 0], [270, 0], [360, 0]], 1e6, {"lonlat": True}, [0, 1, 2, 3, 4]),
        ([[0, 0], [2, 0], [1, 0]], 0.99 * DEGREE, {"lonlat": True}, [0, 1, 2]),
        ([[0, 0], [2, 0], [1, 0]], 1, {"lonlat": True, "distance": "perpendicular"}, [0, 2]),
        ([[0, 0, 0], [30, 0, 3000], [90, 0, 9000]], 1e-3, {"lonlat": True}, [0, 2]),
        ([[0, 0, 0], [30, 0, 3002], [90, 0, 9000]], 1.9, {"lonlat": True}, [0, 1, 2]),
        ([[0, 0], [30, 0], [90, 0]], 1e-6, {"lonlat": True, "x": [0, 1, 3]}, [0, 2]),
        ([[0, 0], [31, 0], [90, 0]], 0.99 * DEGREE, {"lonlat": True, "x": [0, 1, 3]}, [0, 1, 2]),
        ([[0, 0], [31, 0], [90, 0]], 1.01 * DEGREE, {"lonlat": True, "x": [0, 1, 3]}, [0, 2]),
        ([[8, 47]] * 4, 0, {"lonlat": True}, [0, 3]),
        ([], 1, {"lonlat": True}, []),
    ],
)
def test_hand_worked(points, epsilon, options, expected):
    assert td.rdp_polyline(points, epsilon, **options).tolist() == expected


def test_a_time_index_makes_a_track():
    times = pd.to_datetime([0, 5, 60, 65], unit="s")
    frame = pd.DataFrame({"east": [0, 5, 5, 10], "north": 0}, times)
    assert td.rdp_polyline(frame, 1).tolist() == [0, 1, 2, 3]


def test_a_gap_does_not_make_a_track():
    points = [[0, 0], [1, 0], [np.nan, 0], [1, 0], [9, 0]]
    assert td.rdp_polyline(points, 1, nan_policy="omit").tolist() == [0, 4]
    assert td.rdp_polyline(points, 1, nan_policy="omit", lonlat=True).tolist() == [0, 4]


@pytest.mark.parametrize("n_axes", [2, 3, 5])
def test_tracks_equal_the_baseline(n_axes, at_all_levels):
    rng = np.random.default_rng(n_axes)
    points = rng.integers(-2, 3, (1500, n_axes)).cumsum(0)
    x = np.r_[[0] * 400, rng.integers(0, 3, 1100)].cumsum()
    for options in ({"epsilon": 6}, {"n_points": 50}, {"epsilon": 20, "max_interval": 50}):
        expected = baseline.rdp_polyline(points, x=x, **options)
        for kept in at_all_levels(partial(td.rdp_polyline, points, x=x, **options)):
            assert_array_equal(kept, expected)


def wandering(n, start, step):
    """Longitudes and latitudes of a walk on the sphere, with steps of about so many metres."""
    east, north = np.radians(start)
    first = [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    x, y, z = (first + signals.noise((n, 3), 5).cumsum(0) * step / RADIUS).T
    return np.degrees(np.c_[np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def unit_vectors(points):
    east, north = np.radians(points.T)
    return np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]


@pytest.mark.parametrize("start", [(8, 47), (180, -10), (0, 90)])
@pytest.mark.parametrize("step", [3, 3e5])
def test_on_the_globe(start, step):
    points, x = wandering(1200, start, step), np.random.default_rng(0).random(1200).cumsum()
    with_height = np.c_[points, signals.walk(1200) * step]
    for path, options in (
        (points, {}),
        (points, {"distance": "perpendicular"}),
        (with_height, {}),
        (with_height, {"x": x}),
    ):
        expected = baseline.rdp_polyline(path, 9 * step, lonlat=True, **options)
        assert_array_equal(td.rdp_polyline(path, 9 * step, lonlat=True, **options), expected)

    kept, places = td.rdp_polyline(points, 5 * step, x=x, lonlat=True), unit_vectors(points)
    chord = np.minimum(np.searchsorted(kept, np.arange(1200), "right"), len(kept) - 1)
    a, b = kept[chord - 1], kept[chord]
    angle = 2 * np.arcsin(np.linalg.norm(places[a] - places[b], axis=1) / 2)[:, None]
    share = ((x - x[a]) / (x[b] - x[a]))[:, None]
    slerp = np.sin((1 - share) * angle) * places[a] + np.sin(share * angle) * places[b]
    error = 2 * RADIUS * np.arcsin(np.linalg.norm(places - slerp / np.sin(angle), axis=1) / 2)
    assert 4.5 * step < error.max() <= 5 * step


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[47, 8], [35, 139]], "latitude 139 at index 1.*in that order"),
        ([[8, 47, 0], [8, 47, 9.97e36]], "height .* at index 1.*NaN"),
        ([[8, 47, 0, 0]], "4 columns"),
        (pd.DataFrame({"lat": [47], "lon": [8]}), "columns .*lat.*in that order"),
        (pd.DataFrame({"Lat_deg": [47], "Lon_deg": [8]}), "in that order"),
        (pd.DataFrame({"gpsLatitude": [47], "gpsLongitude": [8]}), "in that order"),
    ],
)
def test_what_is_not_longitude_and_latitude(points, message):
    with pytest.raises(ValueError, match=message):
        td.rdp_polyline(points, 1, lonlat=True)


def retraced(n, n_axes):
    """Paths of whole numbers, on which boxes prune nothing and ties are exact."""
    rng, steps = np.random.default_rng(n_axes), np.arange(n)
    direction = np.array([3, -4, 2, 5][:n_axes])
    poses = rng.integers(-40, 40, (9, n_axes))
    return {
        "shuttle": np.abs(steps % 20 - 10)[:, None] * direction,
        "robot arm": poses[steps % 9],
        "parked": poses[:5][rng.integers(0, 5, n)],
        "growing shuttle": ((-1) ** steps * (steps // 40 + 9))[:, None] * direction,
    }


@pytest.mark.parametrize("n_axes", [2, 3, 4])
@pytest.mark.parametrize("kind", ["segment", "perpendicular", "timed", "at one time"])
def test_retraced_paths_equal_the_baseline(n_axes, kind):
    n = 1500
    options = {"timed": {"x": np.arange(n)}, "at one time": {"x": np.zeros(n)}}.get(kind)
    options = {"n_points": 150, **(options or {"distance": kind})}
    for name, points in retraced(n, n_axes).items():
        points = points + 1000  # near 0, the baseline would turn to slow fractions
        expected = baseline.rdp_polyline(points, **options)
        assert_array_equal(td.rdp_polyline(points, **options), expected, name)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("lonlat", [False, True])
def test_many_laps_equal_the_baseline(timed, lonlat):
    """No two points of these laps coincide, so the boxes' bounds decide."""
    angles = 0.617 * np.arange(2048)
    points = (1 + angles / 1200)[:, None] * np.sin(angles[:, None] + [0, 1.3, 2.2])
    points = points * [1e-4, 1e-4, 10] + [8, 47, 0] if lonlat else points
    options = {"x": angles if timed else None, "lonlat": lonlat, "n_points": 300}
    assert_array_equal(td.rdp_polyline(points, **options), baseline.rdp_polyline(points, **options))
