"""ZoomIndex"""

import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import awkward
import signals
import tsdistill as td


def assert_like_m4(y, x=None, n_ranges=40, **options):
    zoom, rng = td.ZoomIndex(y, x, **options), np.random.default_rng(0)
    places = np.arange(len(y)) if x is None else x
    for _ in range(n_ranges):
        start, stop = np.sort(rng.choice(places, 2))
        first, end = np.searchsorted(places, start), np.searchsorted(places, stop, "right")
        n_points = rng.choice([4, 9, 40, 400])
        expected = first + td.m4(y[first:end], n_points, x=places[first:end], **options)
        assert_array_equal(zoom.select(n_points, start, stop), expected)
    assert_array_equal(zoom.select(8), td.m4(y, 8, x=x, **options))


@pytest.mark.usefixtures("each_level")
def test_every_range_is_what_m4_keeps():
    x = np.random.default_rng(0).integers(0, 4, 70_001).cumsum()
    for _, y in awkward.shapes(len(x)):
        assert_like_m4(y, n_ranges=10)
        assert_like_m4(y, x, n_ranges=10)
    assert_like_m4(signals.noise(len(x)).astype("f4"), x / 3)


def test_four_levels():
    assert_like_m4(np.random.default_rng(0).integers(-30_000, 30_000, 3_000_000, np.int16))


def test_every_dtype_and_layout():
    for form, held, clean in awkward.forms(900):
        assert_array_equal(td.ZoomIndex(held).select(4, 5, 890), 5 + td.m4(clean[5:891], 4), form)


@pytest.mark.parametrize("nan_policy", ["omit", "split"])
@pytest.mark.parametrize("run", [1, 30, 3000])
def test_gaps(nan_policy, run):
    rng, y = np.random.default_rng(run), signals.walk(60_000).copy()
    y[np.repeat(rng.random(len(y) // run) < 0.4, run)] = np.nan
    x = rng.integers(1, 4, len(y)).cumsum()
    assert_like_m4(y, x, nan_policy=nan_policy)
    as_batch = td.m4(y[700:50_001], 60, offsets=[0, 49_301], nan_policy=nan_policy)
    zoom = td.ZoomIndex(y, nan_policy=nan_policy)
    assert_array_equal(zoom.select(60, 700, 50_000), 700 + as_batch)


def test_a_lone_spike_survives_at_every_zoom():
    y = np.zeros(2_000_000, np.int8)
    y[1_234_567] = -1
    zoom = td.ZoomIndex(y)
    for width in 1.7 ** np.arange(28):
        assert 1_234_567 in zoom.select(40, 1_234_567 - width / 3, 1_234_567 + width)


def test_empty_and_reversed_ranges():
    zoom = td.ZoomIndex([5, 6, 7], [0, 10, 20])
    for start, stop in ((1, 9), (21, None), (None, -0.5), (np.inf, np.inf)):
        assert zoom.select(4, start, stop).tolist() == []
    assert zoom.select(4, 10, 10).tolist() == [1]
    assert zoom.select(4, -np.inf, 10**30).dtype == td.ZoomIndex([]).select(4).dtype == np.intp
    with pytest.raises(ValueError, match="start is 9, which lies after stop, 1"):
        zoom.select(4, 9, 1)
    with pytest.raises(ValueError, match="stop is nan"):
        zoom.select(4, 0, np.nan)
    with pytest.raises(TypeError, match="single"):
        zoom.select(4, (0, 5))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_bounds_are_not_rounded(dtype):
    zoom = td.ZoomIndex(np.zeros(9), np.arange(2**62, 2**62 + 9, dtype=dtype))
    assert zoom.select(9, 2**62 + 2, np.int64(2**62 + 3)).tolist() == [2, 3]
    assert zoom.select(9, 0.5, 2.0**62).tolist() == [0]


def test_bounds_in_any_unit_or_zone():
    times = pd.date_range("2024-05-01", periods=9, freq="h", unit="s")
    zoom = td.ZoomIndex(pd.Series(np.zeros(9), times))
    just_after = times[2] + pd.Timedelta(1, "ns")
    assert zoom.select(9, just_after, datetime.datetime(2024, 5, 1, 4)).tolist() == [3, 4]
    assert zoom.select(9, np.datetime64("1066"), datetime.date(2024, 5, 1)).tolist() == [0]
    zoned = td.ZoomIndex(np.zeros(9), times.tz_localize("Asia/Tokyo"))
    assert zoned.select(9, pd.Timestamp("2024-04-30 22:00", tz="UTC")).tolist() == [7, 8]
    durations = td.ZoomIndex(np.zeros(9), times - times[0])
    assert durations.select(9, None, np.timedelta64(90, "m")).tolist() == [0, 1]
    for index, bound in ((zoom, 3), (zoned, times[0]), (durations, times[0]), (zoom, "May")):
        with pytest.raises(TypeError, match="start"):
            index.select(9, bound)
    with pytest.raises(ValueError, match="NaT"):
        zoom.select(9, np.datetime64("NaT", "s"))


def test_bad_data_is_refused_when_the_index_is_built():
    with pytest.raises(ValueError, match=r"missing value \(NaN\) at index 1"):
        td.ZoomIndex([0, np.nan, 1])
    with pytest.raises(ValueError, match=r"infinite value .* at index 2"):
        td.ZoomIndex([0, np.nan, np.inf], nan_policy="omit")
    with pytest.raises(ValueError, match="steps back at index 2"):
        td.ZoomIndex([0, 1, 2], [0, 2, 1])


def test_a_mapped_file_is_not_copied(tmp_path):
    n = 1_000_000
    np.save(tmp_path / "y.npy", np.resize(np.int16([1, 5, 2]), n))
    np.save(tmp_path / "x.npy", np.arange(n).astype("M8[ms]"))
    y, x = (np.load(tmp_path / name, mmap_mode="r") for name in ("y.npy", "x.npy"))
    build = td.ZoomIndex
    tracemalloc.start()
    zoom = build(y, x)
    zoom.select(400, np.datetime64(5, "s"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert zoom.nbytes < y.nbytes / 60
    assert peak < y.nbytes / 20


def test_repr_and_pickle():
    zoom = td.ZoomIndex(signals.walk(1000))
    assert repr(zoom) == "<ZoomIndex of 1,000 samples, in 128 bytes>"
    assert_array_equal(pickle.loads(pickle.dumps(zoom)).select(8), zoom.select(8))


def test_neighbours_carry_a_line_to_the_edges():
    select = td.ZoomIndex([0, 1, 2, 3], [0, 100, 200, 300]).select
    assert select(100, 120, 180, neighbours=True).tolist() == [1, 2]
    assert select(100, 100, 100, neighbours=True).tolist() == [0, 1, 2]
    assert select(100, neighbours=True).tolist() == [0, 1, 2, 3]
    assert select(100, 400, 500, neighbours=True).tolist() == [3]
    assert select(100, -9, -5, neighbours=True).tolist() == [0]
    y = [np.nan, 0, 1, np.nan, np.nan, 4, np.nan, 6, 7, np.nan]
    for policy, expected in (("omit", [2, 5, 7]), ("split", [4, 5, 6])):
        assert (
            td.ZoomIndex(y, nan_policy=policy).select(4, 5, 5, neighbours=True).tolist() == expected
        )
    assert td.ZoomIndex(y, nan_policy="omit").select(4, 1, 8, neighbours=True).tolist() == [1, 8]
