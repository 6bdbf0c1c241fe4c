"""Arrays as users hold them, tolerances of each kind, and bad arguments."""

import datetime as dt
import io
import mmap

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import tsdistill as td
from awkward import containers, layouts, with_gaps
from compressible import DTYPES, check_promises, in_dtype

WALK = np.random.default_rng(0).normal(size=(3, 400)).cumsum(axis=1)
TIMES = np.datetime64("2026-01-01", "ms") + (1000 * np.arange(400) + 90 * WALK[0]).astype("m8[ms]")


def round_trip(y, epsilon, **options):
    return td.decompress(td.compress(y, epsilon, **options))


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_layout_gives_the_same_values_in_its_own_dtype(dtype):
    y = in_dtype(WALK, dtype, np.random.default_rng(0))
    epsilon = np.timedelta64(3, "s") if y.dtype.kind in "mM" else 3
    expected = round_trip(y, epsilon)
    for name, held in layouts(y):
        back = round_trip(held, epsilon)
        assert back.dtype == held.dtype, name
        assert back.flags.writeable, name
        np.testing.assert_array_equal(back, expected, name)


@pytest.mark.parametrize("y", [WALK[0], WALK.T], ids=["series", "table"])
def test_containers_give_the_bytes_of_a_clean_array(y):
    expected = td.compress(y, 0.1, axis=0)
    for name, held in (*containers(y), ("xarray", xr.DataArray(y))):
        assert td.compress(held, 0.1, axis=0) == expected, name


def test_missing_values_come_back_as_nan():
    for name, held in with_gaps(WALK[0], [0, 7, 8, 399]):
        back = round_trip(held, 0.1)
        assert np.flatnonzero(np.isnan(back)).tolist() == [0, 7, 8, 399], name
        assert np.nanmax(abs(back - WALK[0])) <= 0.1


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1", "u8", "?", "M8[us]", "m8[ms]"])
@pytest.mark.parametrize(
    "hold", [pd.Series, pd.Index, pl.Series, pa.array, xr.DataArray, np.ma.masked_array, memoryview]
)
def test_a_container_keeps_its_dtype(hold, dtype):
    y = (np.arange(9) % 2).astype(dtype)
    if (hold, dtype) in [(pd.Index, "f2"), (pl.Series, "f2")] or (
        hold is memoryview and "[" in dtype
    ):
        pytest.skip("it cannot hold that")
    held = hold(y)
    back = round_trip(held, 0)
    assert back.dtype == np.asarray(held).dtype
    np.testing.assert_array_equal(back, y)


def test_a_list_of_masked_series_hides_what_is_masked():
    rows = [np.ma.masked_array([1.0, 7, 3], [0, 1, 0]), pd.Series([4, None, 6], dtype="Int8")]
    np.testing.assert_array_equal(round_trip(rows, 0), [[1, np.nan, 3], [4, np.nan, 6]])


def test_a_list_of_booleans_or_wide_integers_keeps_its_kind():
    assert round_trip([True, False], 0).dtype == bool
    assert round_trip([2**62 + 1, 3], 0).tolist() == [2**62 + 1, 3]
    assert round_trip([2**64 - 1, 3], 0).tolist() == [2**64 - 1, 3]


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame])
def test_a_frame_has_a_tolerance_for_each_column(hold):
    frame = hold({"a": WALK[0], "b": WALK[1].astype("f4"), "c": np.arange(400)})
    back = round_trip(frame, {"c": 0, "a": 0.5, "b": 0.01}, axis=0)
    errors = abs(back - frame.to_numpy()).max(axis=0)
    assert 0.01 < errors[0] <= 0.5
    assert 0 < errors[1] <= 0.01
    assert errors[2] == 0
    with pytest.raises(ValueError, match="axis=0"):
        td.compress(frame, 0.1)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_each_channel_is_coded_as_a_series_with_its_own_tolerance(axis):
    y = np.random.default_rng(0).normal(size=(2, 3, 50)).cumsum(axis=2)
    epsilon = np.array([[0, 0.1, 1], [0.3, 0.01, 0]])
    back = np.moveaxis(round_trip(np.moveaxis(y, 2, axis), epsilon, axis=axis), axis, 2)
    for channel in np.ndindex(2, 3):
        np.testing.assert_array_equal(back[channel], round_trip(y[channel], epsilon[channel]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(0,), (0, 5), (5, 0), (0, 10**6), (10**9, 0)])
def test_empty(shape, dtype):
    back = round_trip(np.empty(shape, dtype), 0)
    assert (back.shape, back.dtype) == (shape, dtype)


@pytest.mark.parametrize(
    "epsilon",
    [np.timedelta64(500, "ms"), dt.timedelta(seconds=0.5), pd.Timedelta("500.9ms")],
    ids=repr,
)
def test_times_take_a_duration_and_keep_their_order_and_nat(epsilon):
    y = TIMES.copy()
    y[[0, 100, 101]] = "NaT"
    check_promises(y, np.timedelta64(500, "ms"), round_trip(y, epsilon))
    assert len(td.compress(y, epsilon)) < len(td.compress(y, 0)) / 4
    masked = np.ma.masked_array(TIMES, np.isnat(y))
    for held in (pd.Series(y), pd.Series(y).dt.tz_localize("UTC"), pl.Series(y), masked):
        assert td.compress(held, epsilon) == td.compress(y, epsilon)


def test_times_take_a_duration_for_each_channel():
    y = np.array([TIMES, TIMES])
    back = round_trip(y, [0, dt.timedelta(seconds=1)])
    assert (back[0] == TIMES).all()
    check_promises(TIMES, np.timedelta64(1000, "ms"), back[1])


def test_named_durations_go_by_the_columns():
    frame = pd.DataFrame({"sent": TIMES, "seen": TIMES})
    epsilon = {"seen": dt.timedelta(seconds=1), "sent": dt.timedelta(0)}
    for held in (epsilon, pd.Series(epsilon)):
        back = round_trip(frame, held, axis=0)
        assert (back == frame.to_numpy()).all(axis=0).tolist() == [True, False]


def test_months_count_their_tolerance_in_months():
    y = np.datetime64("2000-01") + (20 * WALK[0]).astype("m8[M]")
    back = round_trip(y, np.timedelta64(40, "D"))
    assert abs(back.astype("M8[D]") - y.astype("M8[D]")).max() <= np.timedelta64(40, "D")


@pytest.mark.parametrize(
    ("y", "epsilon", "error", "words"),
    [
        (WALK, -1, ValueError, "epsilon"),
        (WALK, np.nan, ValueError, "epsilon"),
        (WALK, None, TypeError, "epsilon"),
        (WALK, [1, 2], ValueError, "shape"),
        (WALK, dt.timedelta(1), ValueError, "duration"),
        (WALK, np.array([1, 2, 3], "m8[s]"), TypeError, "duration"),
        (TIMES, 0.5, ValueError, "duration"),
        (TIMES, np.timedelta64(-1, "s"), ValueError, "at least 0"),
        (TIMES, np.timedelta64("NaT", "s"), ValueError, "at least 0"),
        (["a", "b"], 0, TypeError, "text"),
        (np.array(["a", "b"]), 0, TypeError, "text"),
        (np.ones(3, complex), 0, TypeError, "complex"),
        (3.0, 0, ValueError, "single value"),
        (np.ones((9, 1)), 0, ValueError, "axis"),
        (pd.Series([2**62 + 1, None], dtype="Int64"), 0, ValueError, r"2\*\*53"),
        (pd.DataFrame({"n": [2**62 + 1, 0], "v": 0.5}), 0, ValueError, r"2\*\*53"),
        ([[2**62 + 1, 0], [0.5, 1]], 0, ValueError, r"2\*\*53"),
        ([[1, 2], [3]], 0, ValueError, "differ in length"),
        (pd.DataFrame({"t": TIMES, "v": WALK[0]}), 0, TypeError, "column 't'"),
    ],
)
def test_bad_arguments_are_named(y, epsilon, error, words):
    with pytest.raises(error, match=words):
        td.compress(y, epsilon)


def test_bytes_in_any_buffer():
    data = td.compress(WALK, 0.1)
    array = np.frombuffer(data, "u1")
    with mmap.mmap(-1, len(data)) as mapped:
        mapped.write(data)
        buffers = bytearray(data), io.BytesIO(data).getbuffer(), pa.py_buffer(data), mapped
        for held in (*buffers, array, array.repeat(2)[::2]):
            np.testing.assert_array_equal(td.decompress(held), td.decompress(data))
    with pytest.raises(TypeError, match="not a str"):
        td.decompress("fleet.tsd")
