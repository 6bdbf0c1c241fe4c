"""Data as users hold it: frames, indexes, Arrow, wide integers and tolerances."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import signals
import tsdistill as td
from tsdistill._cpus import count_usable_cpus

HOURS = pd.Timestamp("2024-03-30") + pd.to_timedelta([0, 1, 2, 3, 50, 51, 52], "h")
INDEXES = {
    "times": HOURS,
    "zoned": HOURS.tz_localize("UTC").tz_convert("Europe/Berlin"),
    "durations": HOURS - HOURS[0],
    "periods": HOURS.to_period("h"),
    "dates": pd.Index([datetime.date(2024, 1, 1) + (hour - HOURS[0]) * 24 for hour in HOURS]),
    "arrow": HOURS.tz_localize("UTC").astype("timestamp[us, tz=UTC][pyarrow]"),
    "a level": pd.MultiIndex.from_arrays([["pump"] * 7, HOURS]),
}


@pytest.mark.parametrize("select", ["rdp", "swinging_door"])
@pytest.mark.parametrize("index", INDEXES)
def test_a_time_index_is_x(select, index):
    select, series = getattr(td, select), pd.Series(np.arange(7), INDEXES[index])
    assert select(series, 0.01).tolist() == [0, 3, 4, 6]
    assert select(series, 0.01, x=np.arange(7)).tolist() == [0, 6]
    frame = pd.DataFrame({"a": series, "b": -series})
    assert select(frame, 0.01, axis=0).tolist() == [0, 3, 4, 6]
    assert select(frame.T, 0.01, axis=1).tolist() == [0, 3, 4, 6]


def test_a_time_coordinate_is_x_and_other_labels_are_not():
    for coords in ({"t": HOURS}, {"t": np.arange(7), "stamp": ("t", HOURS)}):
        assert td.rdp(xr.DataArray(np.arange(7), coords, "t"), 0.01).tolist() == [0, 3, 4, 6]
    assert td.rdp(pd.Series(np.arange(7), [0, 1, 2, 3, 50, 51, 52]), 0.01).tolist() == [0, 6]
    with pytest.raises(ValueError, match=r"steps back .* time index"):
        td.rdp(pd.Series(np.arange(7), HOURS[::-1]), 0.01)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "column", [HOURS.values, (HOURS - HOURS[0]).values, list(HOURS.date), ["1"] * 7]
)
def test_a_column_of_times_or_text_is_never_read_as_values(library, column):
    frame = library({"y": np.arange(7.0), "when": column})
    for call in (lambda: td.paa(frame, 1, axis=0), lambda: td.rdp_polyline(frame, 1)):
        with pytest.raises(TypeError, match="column 'when'"):
            call()


def test_a_dictionary_keeps_its_nulls():
    encoded = pa.chunked_array([[0, 1], [None, 9]]).dictionary_encode()
    in_pandas = pd.Series(encoded, dtype=pd.ArrowDtype(encoded.type))
    for y in (encoded, encoded.combine_chunks(), in_pandas):
        with pytest.raises(ValueError, match=r"missing value .* index 2"):
            td.rdp(y, 1)
    with pytest.raises(ValueError, match=r"missing value .* index \(2, 0\)"):
        td.paa(pa.table({"y": encoded}), 1, axis=0)
    with pytest.raises(ValueError, match=r"x has a missing value .* index 2"):
        td.rdp(np.zeros(4), 1, x=encoded)


def test_long_doubles():
    y = signals.walk(50)
    for dtype in ("g", "<g", ">g"):
        assert_array_equal(td.rdp(y.astype(dtype), 1, x=np.arange(50).astype(dtype)), td.rdp(y, 1))


def test_a_sliced_arrow_list_goes_as_the_error_says():
    lists = pa.array([[0, 9, 0], [0, 0, 0], [0, 9, 0]])[1:]
    with pytest.raises(ValueError, match=r"offsets must run from 0 to 9.*lists.flatten\(\)"):
        td.rdp(lists.values, 1, offsets=lists.offsets)
    offsets = np.asarray(lists.offsets) - lists.offsets[0].as_py()
    assert td.rdp(lists.flatten(), 1, offsets=offsets).tolist() == [0, 2, 3, 4, 5]


@pytest.mark.parametrize("base", [2**60, -(2**63), 2**63 - 200, 2**64 - 200])
def test_wide_integers_are_not_rounded(base):
    steps, dtype = [0, 0, 0, 100, 0, 0, 0], "uint64" if base > 2**63 else "int64"
    values = [base + step for step in steps]
    for y in (np.array(values, dtype), values, pl.Series(np.array(values, dtype))):
        assert td.rdp(y, 1).tolist() == td.swinging_door(y, 1).tolist() == [0, 2, 3, 4, 6]
        assert td.rdp(y, n_points=3).tolist() == [0, 3, 6]
        assert td.important_points(y, delta=50).tolist() == [0, 3, 6]
        assert td.rdp_importance(y)[3] == 100
    holed = [*values, None]
    for y in (
        holed,
        pa.array(holed, dtype),
        pd.Series(pa.array(holed, dtype), dtype=f"{dtype}[pyarrow]"),
    ):
        assert td.rdp(y, 1, nan_policy="omit").tolist() == [0, 2, 3, 4, 6]
    frame = pd.DataFrame({"level": 0.5, "count": np.array(values, dtype)})
    assert td.rdp(frame, 1, axis=0).tolist() == [0, 2, 3, 4, 6]
    assert 3 in td.rdp_polyline(np.array([values, values], dtype).T, 1)


def test_wide_integers_beside_small_ones():
    y = np.array([0, 0, 5, 0, 0, 2**62, 2**62, 2**62 + 5, 2**62, 2**62, -(2**63)])
    assert {2, 7} <= set(td.rdp(y, 1))
    assert td.rdp(np.arange(99) << 56, 2.0**40).tolist() == [0, 98]


def test_polars_integers():
    for dtype in (pl.Int8, pl.UInt16):
        assert td.paa(pl.Series([1, None, 2], dtype=dtype), 1, nan_policy="omit").dtype == float
    if not hasattr(pl, "Int128"):
        return
    for base in (0, 2**62, 2**70):
        y = pl.Series([base + value for value in (0, 0, 0, 5, 0, 0, 0)], dtype=pl.Int128)
        assert td.rdp(y, 1).tolist() == [0, 2, 3, 4, 6]
        assert td.rdp(y.append(pl.Series([None], dtype=y.dtype)), 1, nan_policy="omit")[2] == 3
        assert td.deadband(y[:7].to_frame(), 1, axis=0).tolist() == [0, 3, 4, 6]
    x = pl.Series([2**62, 2**62 + 1, 2**62 + 9], dtype=pl.Int128)
    assert td.rdp([0, 1, 9], 0.1, x=x).tolist() == [0, 2]


def test_a_message_names_only_remedies_that_exist():
    class Relation:
        columns = ("a",)

    for call, absent in (
        (lambda: td.nth_point(np.zeros((3, 2)), 1), "x="),
        (lambda: td.nth_point(HOURS, 1), "as x"),
        (lambda: td.compare(np.zeros((3, 2)), 2), "offsets"),
        (lambda: td.paa_inverse(Relation(), 2), "collect"),
    ):
        with pytest.raises((TypeError, ValueError)) as caught:
            call()
        assert absent not in str(caught.value)
    with pytest.raises(TypeError, match="collect it"):
        td.rdp(pl.LazyFrame({"y": [1]}), 1)


def test_the_shapes_of_a_tolerance():
    Y = np.tile([[0, 0], [1, 0], [0, 0], [0, 1], [0, 0]], (3, 1))
    batch = {"axis": 0, "offsets": [0, 5, 10, 15]}
    assert td.rdp(Y[:5], [0.9, 9], axis=0).tolist() == [0, 1, 4]
    assert td.rdp(Y, [9, 0.9], **batch).tolist() == [0, 3, 4, 5, 8, 9, 10, 13, 14]
    assert td.rdp(Y, [9, 0, 9], **batch).tolist() == [0, 4, 5, 6, 7, 8, 9, 10, 14]
    assert td.rdp(Y, [[0.9, 9], [9, 9], [9, 0.9]], **batch).tolist() == [0, 1, 4, 5, 9, 10, 13, 14]
    frame = pd.DataFrame(Y[:5], columns=["a", "b"])
    for named in ({"b": 9, "a": 0.9}, pd.Series({"b": 9, "a": 0.9})):
        assert td.rdp(frame, named, axis=0).tolist() == [0, 1, 4]
    for call, words in (
        (lambda: td.rdp(Y[:10], [1, 2], axis=0, offsets=[0, 5, 10]), "as many series as channels"),
        (lambda: td.rdp(Y, [1, 2, 3, 4], **batch), r"shape \(4,\).* 3 series of 2"),
        (lambda: td.rdp(Y, [1, np.nan], **batch), "not nan at index 1"),
        (lambda: td.rdp(frame, {"a": 1}, axis=0), "channels"),
        (lambda: td.rdp(Y, 1), "axis=0"),
    ):
        with pytest.raises(ValueError, match=words):
            call()


def test_a_limit_is_of_the_kind_of_x():
    with pytest.raises(TypeError, match="max_gap must be a duration"):
        td.rdp(np.zeros(7), 1, x=HOURS, max_gap=5)
    with pytest.raises(TypeError, match="the samples have no times"):
        td.rdp(np.zeros(7), 1, max_interval=pd.Timedelta("1h"))
    with pytest.raises(ValueError, match="at least 0"):
        td.rdp(np.zeros(7), 1, x=HOURS, max_gap=np.timedelta64("NaT", "s"))
    assert td.rdp(np.zeros(7), 1, x=HOURS, max_gap=pd.Timedelta("1h")).tolist() == [0, 3, 4, 6]


@pytest.mark.parametrize("workers", [1.0, True, "1", None])
def test_workers_is_checked_everywhere(workers):
    y = np.zeros(9)
    for call in (
        lambda: td.rdp(y, 1, workers=workers),
        lambda: td.rdp(y, 1, offsets=[0, 9], workers=workers),
        lambda: td.nth_point(y, 2, workers=workers),
        lambda: td.paa(y, 2, workers=workers),
        lambda: td.FilterBank([0.5]).filter(y, workers=workers),
    ):
        with pytest.raises(TypeError, match="workers must be an integer"):
            call()


@pytest.mark.parametrize(
    ("files", "is_limited"),
    [
        ({"cpu.max": "max 100000", "pod/job/cpu.max": "6400000 100000"}, False),
        ({"cpu.max": "50000 100000"}, True),
        ({"pod/cpu.max": "100000 100000", "pod/job/cpu.max": "max 100000"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/other/cpu.cfs_quota_us": "1", "cpu/other/cpu.cfs_period_us": "1"}, False),
    ],
)
def test_all_cpus_means_those_of_the_quota(tmp_path, files, is_limited):
    without_quota = count_usable_cpus(str(tmp_path))
    groups = "0::/pod/job\n2:cpu,cpuacct:/pod\n3:memory:/other\n"
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **texts}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert count_usable_cpus(str(tmp_path)) == (1 if is_limited else min(without_quota, 64))
