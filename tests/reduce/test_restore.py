from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

KINDS = ("linear", "previous")
nan = np.nan


def test_hand_worked():
    x, y, at = [0, 4, 6], [0, 8, 2], [5, 1, 7, 6, -1, 0, 4]
    assert_array_equal(td.restore(x, y, at), [5, 2, nan, 2, nan, 0, 8])
    assert_array_equal(td.restore(x, y, at, kind="previous"), [8, 0, nan, 2, nan, 0, 8])
    assert td.restore(x, y, 0.5) == 1
    assert td.restore(x, y, [[1, 2], [3, 4]]).tolist() == [[2, 4], [6, 8]]
    assert td.restore(x, y, []).shape == (0,)
    assert_array_equal(td.restore([3], [7], [2, 3, 4]), [nan, 7, nan])
    assert_array_equal(td.restore([], [], [1]), [nan])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [float, int])
def test_any_order_equals_the_baseline(kind, dtype, at_all_levels):
    rng = np.random.default_rng(0)
    for n in (1, 2, 7, 60, 513, 3000):
        x, y = rng.integers(0, 9, n).cumsum().astype(dtype), signals.walk(n)
        for n_wanted in (1, 9, 512, 513, 5000):
            at = rng.integers(x[0] - 2, x[-1] + 3, n_wanted).astype(dtype)
            at.sort()
            order = rng.permutation(n_wanted)
            first, *others = at_all_levels(lambda: td.restore(x, y, at, kind=kind))  # noqa: B023
            assert_allclose(first, baseline.restore(x, y, at, kind=kind), atol=1e-12)
            assert all(first.tobytes() == other.tobytes() for other in others)
            assert_array_equal(td.restore(x, y, at[order], kind=kind), first[order])


@pytest.mark.parametrize("kind", KINDS)
def test_gives_the_bits_of_reconstruct(kind):
    y, x = signals.walk(5000), np.random.default_rng(0).random(5000).cumsum()
    kept = td.rdp(y, 2, x=x)
    expected = td.reconstruct(y, kept, x=x, kind=kind)
    assert_array_equal(td.restore(x[kept], y[kept], x, kind=kind), expected)


def test_the_last_of_equal_stamps_wins():
    restored = td.restore([0, 2, 2, 2, 4, 4], [0, 2, 9, 6, 0, 5], [1, 2, 3, 4])
    assert restored.tolist() == [1, 6, 3, 5]


def test_gaps():
    x, y, at = [0, 2, 4, 6], [1, nan, 5, 7], np.arange(7)
    assert_array_equal(td.restore(x, y, at), [1, nan, nan, nan, 5, 6, 7])
    assert_array_equal(td.restore(x, y, at, kind="previous"), [1, 1, nan, nan, 5, 5, 7])
    assert_array_equal(td.restore(x, y, at, nan_policy="omit"), at + 1)
    with pytest.raises(ValueError, match="index 1"):
        td.restore(x, y, at, nan_policy="raise")


def test_a_huge_value_rounds_nothing_away():
    assert_allclose(td.restore([-1e30, 0, 1e30], [1e30, 1, 1e30], [-2, 0, 2]), [3, 1, 3])


@pytest.mark.parametrize("policy", ["omit", "split"])
def test_batches_of_channels(policy):
    rng = np.random.default_rng(0)
    offsets, at_offsets = [0, 30, 30, 31, 90, 99], [0, 700, 705, 710, 710, 800]
    x = np.concatenate([np.arange(n) * 3 for n in np.diff(offsets)])
    y, at = np.where(rng.random((99, 2)) < 0.1, nan, signals.noise((99, 2))), rng.random(800) * 90
    options = {"offsets": offsets, "nan_policy": policy}
    grid = np.array(
        [
            [td.restore(x[a:b], channel[a:b], at, nan_policy=policy) for channel in y.T]
            for a, b in pairwise(offsets)
        ]
    )
    assert_array_equal(td.restore(x, y.T, at, axis=1, **options), grid)
    assert_array_equal(td.restore(x, y, at, axis=0, **options), grid.transpose(0, 2, 1))
    own = np.hstack([rows[:, a:b] for rows, (a, b) in zip(grid, pairwise(at_offsets), strict=True)])
    assert_array_equal(td.restore(x, y, at, axis=0, at_offsets=at_offsets, **options), own.T)
    assert_array_equal(td.restore(x, y[:, 0], at, at_offsets=at_offsets, **options), own[0])


def test_times_lose_nothing():
    x = np.array(["1700", "2200", "2200-01-01T00:00:00.000000004"], "M8[ns]")
    at = x[1] + np.arange(-1, 6).astype("m8[ns]")
    assert_array_equal(td.restore(x, [0, 0, 8], at), [0, 0, 2, 4, 6, 8, nan])
    assert_array_equal(td.restore(x, [1, 2, 3], at, kind="previous"), [1, 2, 2, 2, 2, 3, nan])
    years = np.array(["2200", "2784", "1000"], "M8[Y]")  # 2784 would wrap into the span
    assert_array_equal(td.restore(x, [1, 2, 3], years), [2, nan, nan])


def test_units_may_differ():
    days, noon = np.array(["2024-01-01", "2024-01-03"], "M8[D]"), "2024-01-01T12"
    for unit in ("h", "s", "ns", "30m"):
        assert td.restore(days, [0, 4], np.array([noon], f"M8[{unit}]")).tolist() == [1]
    assert td.restore(np.array(["2024-01", "2024-02"], "M8[M]"), [0, 31], days).tolist() == [0, 2]
    assert td.restore(np.array([0, 1], "m8[m]"), [0, 60], np.timedelta64(1500, "ms")) == 1.5
    ages = np.array(["1000-01-01", "2024-01-01", "2024-01-03"], "M8[h]")
    assert td.restore(ages, [0, 0, 4], np.array([noon], "M8[ns]")).tolist() == [1]
    with pytest.raises(ValueError, match="coarser unit"):
        td.restore(ages, [0, 0, 4], np.array([noon], "M8[ns]") + np.timedelta64(1, "ns"))


def test_large_integers_lose_nothing():
    for base in (np.int64(2**62), np.int64(-(2**63)), np.uint64(2**64 - 9)):
        x = base + np.array([0, 4], base.dtype)
        assert td.restore(x, [0, 8], x[:1] + base.dtype.type(1)).tolist() == [2]
    assert_array_equal(td.restore(np.uint64([0, 2**64 - 1]), [1, 1], [-1, 0]), [nan, 1])
    assert_array_equal(td.restore([-4, 4], [1, 1], np.uint64([2**64 - 1, 0])), [nan, 1])
    assert td.restore([2**60 - 1, 2**60 + 3], [0, 8], [2.0**60]).tolist() == [2]
    assert td.restore([2.0**60, 2.0**60 + 256], [0, 256], [2**60 + 1]).tolist() == [1]


def test_a_time_index_is_x_and_zones_may_differ():
    series = pd.Series([0, 4], pd.to_datetime(["2024-03-31 01:00", "2024-03-31 04:00"]))
    series = series.tz_localize("Europe/Paris")  # two hours, across a change of the clocks
    at = pd.to_datetime(["2024-03-31 00:30"], utc=True)
    for wanted in (at, at[0], pl.Series(at), at.to_pydatetime()):
        assert td.restore(None, series, wanted).ravel().tolist() == [1]
    assert td.restore(None, series.to_frame(), at, axis=0).tolist() == [[1]]
    with pytest.raises(ValueError, match="with a zone, but at holds times without"):
        td.restore(None, series, at.tz_localize(None))


def test_max_gap_leaves_an_outage_empty():
    assert_array_equal(
        td.restore([0, 1, 1000], [0, 0, 9], [0.5, 500, 1000], max_gap=5), [0, nan, 9]
    )
    x, y, at = np.array([0, 5, 11, 11]), [0, 5, 7, 8], np.array([-1, 4, 5, 6, 10, 11, 16, 17])
    for kind, expected in (
        ("linear", [nan, 4, 5, nan, nan, 8, nan, nan]),
        ("previous", [nan, 0, 5, 5, 5, 8, 8, nan]),
    ):
        for held, wanted, max_gap in (
            (x, at, 5),
            (x, at, 5.9),
            (x * 0.5, at * 0.5, 2.5),
            (x + 2**62, at + 2**62, 5),
            (x.astype("M8[m]"), at.astype("M8[m]").astype("M8[ns]"), pd.Timedelta("5min")),
            (x.astype("m8[D]"), at.astype("m8[D]"), np.timedelta64(143, "h")),
        ):
            assert_array_equal(td.restore(held, y, wanted, kind=kind, max_gap=max_gap), expected)
    assert_array_equal(td.restore([0, 3], [5, 7], [6, 9], kind="previous", max_gap=5), [7, nan])
    assert td.restore([0], [5], 10**18, kind="previous", max_gap=np.inf) == 5
    assert np.isnan(td.restore([0, 2**60 + 1], [0, 0], 1, max_gap=2**60))


def test_held_integers_are_not_rounded():
    counts = np.uint64(2**64 - 1) - np.uint64([904, 904, 7, 0])
    for held in (
        td.restore([0, 2, 3], counts[[0, 2, 3]], np.arange(4), kind="previous"),
        td.restore([0, 2, 3], counts[[0, 2, 3]].tolist(), np.arange(4), kind="previous"),
        td.restore([0, 2, 3], [counts[[0, 2, 3]]] * 2, np.arange(4), kind="previous", axis=1)[1],
        td.reconstruct(counts, td.deadband(counts, 0), kind="previous"),
    ):
        assert_array_equal(held, counts, strict=True)
    big = -(2**62) - 1
    held = td.restore([0, 1, 2], pl.Series([big, None, 3]), [-1, 0.5, 1, 2], kind="previous")
    assert held.tolist() == [None, big, None, 3]


def test_a_track_follows_great_circles():
    def halfway(*points):
        return td.restore([0, 2], points, 1, lonlat=True)

    assert_allclose(abs(halfway([179, 0], [-179, 0])), [180, 0], atol=1e-12)
    assert_allclose(halfway([350, 0, 0], [20, 0, 8]), [5, 0, 4], atol=1e-12)
    assert_allclose(halfway([-45, 45], [45, 45]), [0, np.degrees(np.arctan(2**0.5))], atol=1e-12)
    assert_allclose(halfway([10, 80], [-170, 70]), [-170, 85])
    assert_allclose(halfway([8, 47], [8, 47]), [8, 47])
    assert_allclose(halfway([8, 47], [-172, -47]), [8, 47])
    x, track = [0, 2, 4, 6], [[0, 0, 0], [2, 0, nan], [nan, 9, 9], [6, 0, 6]]
    for policy, at_one in (("omit", [1, 0, 1]), ("split", [nan] * 3)):
        back = td.restore(x, track, [-1, 1, 6], lonlat=True, nan_policy=policy)
        assert_allclose(back, [[nan] * 3, at_one, [6, 0, 6]], atol=1e-12)


@pytest.mark.parametrize("start", [[179.9, 60], [0, 89.9], [8, 47]])
def test_a_track_comes_back_within_its_metres(start):
    rng = np.random.default_rng(0)
    track, x = start + rng.normal(0, 1e-3, (2000, 2)).cumsum(0), rng.integers(1, 9, 2000).cumsum()
    track[:, 0] = (track[:, 0] + 180) % 360 - 180
    kept = td.rdp_polyline(track, 300, x=x, lonlat=True)
    back = td.restore(x[kept], track[kept], x, lonlat=True)
    assert_array_equal(back[kept], track[kept])
    (lon, lat), (back_lon, back_lat) = np.radians(track.T), np.radians(back.T)
    across = np.sin((lon - back_lon) / 2) * np.sqrt(np.cos(lat) * np.cos(back_lat))
    metres = 2 * 6371008.8 * np.arcsin(np.hypot(np.sin((lat - back_lat) / 2), across))
    assert 290 < metres.max() <= 300


DAYS = np.array([0, 1], "M8[D]")


@pytest.mark.parametrize(
    ("x", "y", "at", "options", "message"),
    [
        (None, [1, 2], [0], {}, "no time index"),
        ([1, 0], [1, 2], [0], {}, "steps back at index 1"),
        ([0, nan], [1, 2], [0], {}, "x has a missing value"),
        ([0, 1, 2], [1, 2], [0], {}, "one for each"),
        ([0, 1], [1, np.inf], [0], {}, "infinite .* index 1"),
        ([0, 1], [1, 2], [0, nan], {}, "at has a missing value .* index 1"),
        ([0, 1], [1, 2], [np.inf], {}, "at has an infinite"),
        (DAYS, [1, 2], np.array([0, "NaT"], "M8[D]"), {}, "at has NaT at index 1"),
        (DAYS, [1, 2], np.array([0, "NaT"], "M8[Y]"), {}, "at has NaT at index 1"),
        (DAYS, [1, 2], np.array([0, "NaT"], "M8[s]"), {}, "at has NaT at index 1"),
        (DAYS.astype("M8[s]"), [1, 2], np.array([0, "NaT"], "M8[D]"), {}, "at has NaT"),
        (DAYS, [1, 2], [0], {}, "at holds numbers"),
        (DAYS, [1, 2], DAYS - DAYS, {}, "at holds durations"),
        ([0, 1], [[1, 2], [3, 4]], [0], {}, "axis=0"),
        (DAYS, [1, 2], pd.to_datetime(DAYS, utc=True), {}, "a stream .* If x is in UTC"),
        (DAYS, [1, 2], DAYS, {"max_gap": 5}, "must be a duration"),
        ([0, 1], [1, 2], [0], {"max_gap": -1}, "max_gap must be at least 0"),
        ([0, 1], [1, 2], [np.inf], {"max_gap": np.inf, "kind": "previous"}, "at has an infinite"),
        ([0, 1], [1, 2], [0], {"lonlat": True}, "y has 1 columns"),
        ([0, 1], [[0, 0], [0, 91]], [0], {"lonlat": True}, "y has the latitude 91 at index 1"),
        ([0, 1], [1, 2], [0], {"kind": "step"}, "kind must be"),
        ([0, 1], [1, 2], [0], {"at_offsets": [0, 0, 1]}, "1 series, but at_offsets 2"),
        ([0, 1], [1, 2], [0], {"offsets": [0, 2], "at_offsets": [0, 2]}, "at_offsets must run"),
    ],
)
def test_bad_input(x, y, at, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.restore(x, y, at, **options)


def test_every_form_equals_its_float64_copy(each_level):
    x, at = np.arange(40) * 3.0, np.arange(120.0)
    for name, held, clean in awkward.forms(40):
        dtype = np.float32 if name.startswith("float32") else np.float64
        expected = td.restore(x, clean, at).astype(dtype)
        assert_array_equal(td.restore(x, held, at), expected, name, strict=True)
    for dtype in awkward.DTYPES[:-1]:
        for name, held in awkward.layouts(x.astype(dtype)):
            assert_array_equal(td.restore(held, clean, at), expected, name)
            assert_array_equal(td.restore(x, clean, held), clean, name)


@pytest.mark.parametrize("base", [0, 2**63])
def test_a_cumulative_meter_with_a_reset(base):
    counts = np.r_[5000 + 3 * np.arange(400), 3 * np.arange(600)].astype(np.uint64)
    counts, x = counts + np.uint64(base), np.arange(1000)
    for select in (td.rdp, td.swinging_door):
        assert select(counts, 0.5).tolist() == [0, 399, 400, 999]
    kept = td.deadband(counts, 10)
    assert 400 in kept
    assert td.max_diff(counts, td.restore(kept, counts[kept], x, kind="previous")) == 9
