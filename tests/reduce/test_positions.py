"""The rules for x, in every function that takes it."""

import datetime
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td


def streamed(y, x):
    stream = td.SwingingDoor(1)
    return np.r_[stream.update(y, x)[1], stream.flush()[1]]


@pytest.fixture(
    params=[
        partial(td.rdp, epsilon=1),
        partial(td.rdp, epsilon=1, distance="perpendicular"),
        td.rdp_importance,
        partial(td.swinging_door, epsilon=1),
        partial(td.m4, n_points=4),
        partial(td.lttb, n_points=4),
        partial(td.visvalingam, area=999),
        streamed,
        lambda y, x: td.reconstruct(y, [0, len(y) // 2, len(y) - 1], x=x),
        lambda y, x: td.compare(y, 5, x=x)["rdp"].approximation,
    ],
    ids=[
        "rdp",
        "perpendicular",
        "importance",
        "door",
        "m4",
        "lttb",
        "visvalingam",
        "stream",
        "reconstruct",
        "compare",
    ],
)
def function(request):
    return request.param


def time_forms(seconds):
    times = np.datetime64("2024-03-30T12:00:00") + seconds.astype("m8[s]")  # across a clock change
    for unit in ("s", "ms", "us", "ns", "250ms"):
        yield from (held for _, held in awkward.layouts(times.astype(f"M8[{unit}]")))
        yield (times - times[0]).astype(f"m8[{unit}]")
    zoned = pd.DatetimeIndex(times).tz_localize("UTC").tz_convert("Europe/Berlin")
    yield from (zoned, pd.Series(zoned), list(zoned), zoned.to_pydatetime(), zoned - zoned[0])
    yield from (times.tolist(), list(times), (times - times[0]).tolist())
    yield pl.Series(times.astype("M8[ns]")).dt.replace_time_zone("UTC").dt.convert_time_zone("CET")
    for origin, dtype in ((-(2**63), "i8"), (2**62 + 1, "i8"), (2**63 - 99, "u8"), (9, "u4")):
        yield np.array([origin + int(second) for second in seconds], dtype)
    yield [2**62 + int(second) for second in seconds]
    yield pd.Series(seconds + 2**62, dtype="Int64")
    yield seconds.astype("f4")
    yield from (held for _, held in awkward.containers(seconds.astype(float)))


def test_times_count_in_seconds(function):
    y = signals.walk(600) * 100
    seconds = np.r_[0, np.random.default_rng(0).integers(0, 400, 599).cumsum()]
    expected = function(y, x=seconds.astype(float))
    for x in time_forms(seconds):
        assert_array_equal(function(y, x=x), expected, repr(x))


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m"])
def test_long_units(function, unit):
    y, times = signals.walk(50), np.arange(50).astype(f"M8[{unit}]")
    assert_array_equal(function(y, x=times), function(y, x=times.astype("M8[s]")))


def test_dates():
    days = [datetime.date(2024, 1, day) for day in (1, 2, 11)]
    assert td.rdp([0, 1, 10], 0.1, x=days).tolist() == [0, 2]
    assert td.rdp([0, 1, 10], 0.1, x=pd.PeriodIndex(days, freq="D")).tolist() == [0, 2]


def test_stamps_are_not_rounded():
    steps = np.arange(8)
    assert td.rdp(1000.0 * steps, 1, x=1_700_000_000_000_000_000 + 1000 * steps).tolist() == [0, 7]


def test_each_series_of_a_batch_has_its_own_origin():
    steps = np.arange(8)
    x = np.r_[2**62 + 3 * steps, 3 * steps, 2**61 + 3 * steps]
    y, offsets = np.tile(steps, 3), [0, 8, 16, 24]
    kept = td.rdp(y, 0.01, x=x, offsets=offsets)
    assert kept.tolist() == [0, 7, 8, 15, 16, 23]
    assert_array_equal(td.reconstruct(y, kept, x=x, offsets=offsets), y)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u8", "u2", "M8[ns]", "m8[h]"])
@pytest.mark.parametrize("index", [1, 511, 512, 513, 1099])
def test_step_back_is_named(function, dtype, index):
    x = np.arange(5, 1105)
    x[index] -= 2
    with pytest.raises(ValueError, match=f"x steps back at index {index},"):
        function(np.zeros(1100), x=x.astype(dtype))


@pytest.mark.parametrize("index", [0, 2, 4])
def test_missing_position_is_named(function, index):
    missing = np.arange(5) == index
    times = np.where(missing, np.datetime64("NaT", "s"), np.arange(5).astype("M8[s]"))
    for x in (
        times,
        times.tolist(),
        pd.Series(times).dt.tz_localize("UTC"),
        np.where(missing, np.nan, np.arange(5)),
        np.where(missing, np.inf, np.arange(5)),
        np.ma.masked_array(np.arange(5), missing),
    ):
        with pytest.raises(ValueError, match=f"x .* index {index}"):
            function(np.zeros(5), x=x)


@pytest.mark.parametrize("select", [td.rdp, td.swinging_door])
def test_a_step_back_is_found_behind_a_gap_and_in_a_batch(select):
    with pytest.raises(ValueError, match="steps back at index 4"):
        select(
            [np.nan, 0, 0, 0, np.nan], 1, x=[0.0, 1, 0, 1, 0], offsets=[0, 2, 5], nan_policy="omit"
        )


def test_bad_x(function):
    with pytest.raises(TypeError, match="x holds text"):
        function([1, 2, 3], x=["2024-01-01", "2024-01-02", "2024-01-03"])
    with pytest.raises(TypeError, match="x holds text"):
        function([1, 2, 3], x=pd.Series(["1", "2", "3"]))
    with pytest.raises(ValueError, match=r"x has shape \(2,\)"):
        function([1, 2, 3], x=[1, 2])


@pytest.mark.parametrize("name", ["co2_mauna_loa_weekly", "nab_ec2_disk_write"])
@pytest.mark.parametrize("select", [td.rdp, td.swinging_door])
@pytest.mark.parametrize("policy", ["omit", "split"])
def test_recordings_with_gaps_and_repeated_stamps(data_folder, name, select, policy):
    recording = np.load(data_folder / f"signals/{name}.npz")
    y, options = recording["y"], {"x": recording["t"], "nan_policy": policy}
    epsilon = 0.0123 * (np.nanmax(y) - np.nanmin(y))
    joined = td.reconstruct(y, select(y, epsilon, **options), **options)
    assert td.max_diff(y, joined, nan_policy="omit") <= epsilon
    assert_array_equal(np.isnan(joined), np.isnan(y) & (policy == "split"))


def test_a_climate_calendar_supplies_x():
    pytest.importorskip("cftime")
    days = xr.date_range("2000-02-27", periods=51, calendar="noleap", use_cftime=True)
    y = xr.DataArray([0, 1, 2, 3], {"time": days[[0, 1, 2, 50]]})
    assert td.rdp(y, 0.1).tolist() == [0, 2, 3]
    assert td.rdp(0 * y, 0.1, max_gap=datetime.timedelta(1)).tolist() == [0, 2, 3]
    assert td.restore(None, y, days[26]) == 2.5
    assert td.ZoomIndex(y).select(4, days[1], days[9]).tolist() == [1, 2]
    other = xr.date_range("2000-02-27", periods=2, calendar="360_day", use_cftime=True)
    with pytest.raises(ValueError, match="noleap calendar, but at holds dates of the 360_day"):
        td.restore(None, y, other)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_intervals_and_times_of_day_supply_x(zone):
    breaks = pd.to_datetime([0, 1, 2, 20, 21], unit="h").tz_localize(zone)
    intervals = pd.IntervalIndex.from_breaks(breaks)
    for index in (intervals, pd.CategoricalIndex(intervals), breaks[:4].time):
        assert td.rdp(pd.Series([0, 1, 2, 3], index), 0.1).tolist() == [0, 2, 3]
    assert td.restore(intervals, [0, 1, 2, 3], breaks[1:3]).tolist() == [1, 2]
    assert td.rdp([0, 1, 2, 3], 0.1, x=pl.Series(list(breaks[:4].time))).tolist() == [0, 2, 3]
    numbers = pd.IntervalIndex.from_breaks([0, 1, 2, 20, 21])
    assert td.rdp(pd.Series([0, 1, 2, 3], numbers), 0.1).tolist() == [0, 3]


def test_a_jump_is_found_on_the_border_of_a_block():
    for row in (2**15 - 1, 2**15, 2**15 + 1):
        x = np.arange(70_000) + 9 * (np.arange(70_000) >= row)
        for stamps in (x, x.astype("i4"), x.astype("f4")):
            assert td.deadband(0 * x, 1, x=stamps, max_gap=9).tolist() == [0, row - 1, row, 69_999]


def test_any_kind_of_xarray_index():
    days = np.array([0, 1, 2, 50], "M8[D]").astype("M8[ns]")
    coordinates = {"east": ("p", [0.0, 1, 2, 3]), "north": ("p", [0.0] * 4), "when": ("p", days)}
    y = xr.DataArray([0, 1, 2, 3], coordinates, "p")
    assert td.rdp(y.set_index(p=["east", "when"]), 0.1).tolist() == [0, 2, 3]
    if hasattr(xr.indexes, "NDPointIndex"):
        y = y.set_xindex(["east", "north"], xr.indexes.NDPointIndex)
        assert td.rdp(y, 0.1).tolist() == [0, 2, 3]
        assert td.paa(y.drop_vars("when"), 2).tolist() == [0.5, 2.5]


def test_stamps_beyond_int64():
    assert td.rdp([0, 1, 9], 0.1, x=[2**63 - 1, 2**63, 2**63 + 8]).tolist() == [0, 2]
    assert td.rdp([0, 1, 2], 0.1, x=[0, 10**30, 2 * 10**30]).tolist() == [0, 2]
    with pytest.raises(ValueError, match="subtract the first"):
        td.rdp([0, 1, 9], 0.1, x=[2**70, 2**70 + 1, 2**70 + 9])


@pytest.mark.parametrize("select", [td.m4, td.minmax, td.lttb])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u4", "M8[ns]"])
def test_assume_sorted_skips_the_check(select, dtype):
    rng, y = np.random.default_rng(0), signals.walk(3000)
    x = rng.integers(0, 9, 3000).cumsum().astype(dtype)
    assert_array_equal(select(y, 40, x=x, assume_sorted=True), select(y, 40, x=x))
    holed = np.where(np.arange(3000) % 50 == 7, np.nan, y)
    for wrong in (x[::-1], rng.permutation(x), np.roll(x, 1), np.roll(x, -1)):
        for values, n_points in ((y, 40), (y, 1000), (holed, 40)):
            kept = select(values, n_points, x=wrong, assume_sorted=True, nan_policy="split")
            assert 0 <= kept.min() <= kept.max() < 3000
        with pytest.raises(ValueError, match="steps back"):
            select(y, 40, x=pd.Index(wrong))


def test_an_index_with_a_frequency_may_fall():
    hours = pd.date_range("2024-01-01", periods=9, freq="h")
    assert td.m4(pd.Series(range(9), hours), 4).tolist() == [0, 8]
    with pytest.raises(ValueError, match="steps back at index 1"):
        td.m4(pd.Series(range(9), hours[::-1]), 4)


@pytest.mark.parametrize("select", [td.m4, td.lttb])
def test_x_is_not_copied(select):
    y, x = np.zeros(200_000), np.arange(200_000)
    zoned = pd.to_datetime(x, utc=True).tz_convert("CET")
    for stamps in (*(x.astype(dtype) for dtype in ("f4", "i4", "u8", "M8[us]")), zoned):
        tracemalloc.start()
        kept = select(y, 40, x=stamps, assume_sorted=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 100_000
        assert_array_equal(kept, select(y, 40))
    with pytest.raises(ValueError, match="steps back at index 2"):
        select([0, 0, 0], 4, x=np.uint64([0, 2**63, 5]))
