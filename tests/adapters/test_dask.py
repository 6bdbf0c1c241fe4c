import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import signals
import tsdistill as td
import tsdistill.dask as tdd
from fleets import fleet
from tsdistill import tables

BANK = td.FilterBank.random(5, seed=0)


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set({"scheduler": "sync", "distributed.scheduler.allowed-failures": 0}):
        yield


@pytest.mark.parametrize("chunks", [1, 7, 60, (0, 13, 0, 1, 46, 0)])
@pytest.mark.parametrize("n_segments", [1, 7, 12, 41, 60])
def test_paa_whatever_the_chunks(chunks, n_segments):
    y = signals.walk(60)
    lazy = tdd.paa(da.from_array(y, (chunks,)), n_segments)
    assert_allclose(lazy.compute(), td.paa(y, n_segments), rtol=1e-12)
    assert [block.size for block in dask.compute(*lazy.to_delayed())] == list(lazy.chunks[0])


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_paa_along_any_axis(axis, dtype):
    y = (signals.noise((9, 10, 11)) * 99).astype(dtype)
    result = tdd.paa(da.from_array(y, (4, 7, 5)), 4, axis=axis).compute()
    assert_allclose(result, td.paa(y, 4, axis=axis), atol=1e-4)
    assert result.dtype == td.paa(y, 4).dtype


@pytest.mark.parametrize("chunks", [3, 6, 20])
def test_paa_with_gaps(chunks):
    y = np.ma.masked_array(signals.walk(50), (np.arange(50) > 8) & (np.arange(50) < 30))
    result = tdd.paa(da.from_array(y, chunks, asarray=False), 7, nan_policy="omit").compute()
    assert_allclose(result, td.paa(y, 7, nan_policy="omit"))


@pytest.mark.parametrize("chunks", [(2, 500), (3, 77), (1, (0, 200, 0, 300))])
@pytest.mark.parametrize("output", ["real", "complex"])
def test_filter_carries_its_state(chunks, output):
    y = signals.noise((3, 500)).astype("f4")
    result = tdd.filter(BANK, da.from_array(y, chunks), output=output).compute()
    assert_allclose(result, BANK.filter(y, output=output), rtol=1e-6)
    assert result.dtype == {"real": np.float32, "complex": np.complex64}[output]


def test_filter_remembers_across_many_chunks():
    bank, y = td.FilterBank([0, 0.5, 0.99999j]), signals.noise(30_000)
    assert_allclose(tdd.filter(bank, da.from_array(y, 2001)).compute(), bank.filter(y), atol=1e-9)


def test_filter_cuts_chunks_that_would_grow_too_large():
    y = signals.noise(10_000)
    with dask.config.set({"array.chunk-size": "40kB"}):
        lazy = tdd.filter(BANK, da.from_array(y, 5000))
    assert lazy.chunksize[0] <= 1000
    assert_allclose(lazy.compute(), BANK.filter(y), atol=1e-12)


@pytest.mark.parametrize("chunks", [(699, 1, 1, 1, 1298), 333, (0, 500, 0, 1500)])
@pytest.mark.parametrize("timed", [False, True])
def test_rdp_keeps_its_bound(chunks, timed):
    y = signals.walk(2000)
    y[[700, 1332]] = np.nan
    x = np.random.default_rng(0).integers(0, 9, 2000).cumsum().astype("M8[s]") if timed else None
    kept = tdd.rdp(da.from_array(y, (chunks,)), 2, x=x, nan_policy="split").compute()
    joined = td.reconstruct(y, kept, x=x, nan_policy="split")
    assert_array_equal(np.isnan(joined), np.isnan(y))
    assert td.max_diff(y, joined, nan_policy="omit") <= 2
    assert len(kept) < 500


@pytest.mark.parametrize("chunks", [(3, 2, 40), (5, 1, 9)])
def test_transform(chunks):
    X = signals.noise((10, 2, 40))
    rpfb = td.RPFB(8, seed=0).fit(X)
    assert_array_equal(tdd.transform(rpfb, da.from_array(X, chunks)).compute(), rpfb.transform(X))


def test_nothing_runs_until_asked_and_errors_name_the_place_in_the_whole():
    X = np.zeros((6, 40))
    rpfb = td.RPFB(4, seed=0).fit(X)
    X[4, 33] = np.nan
    lazy = da.from_array(X, (2, 10))
    for result in (tdd.paa(lazy, 3), tdd.filter(BANK, lazy), tdd.transform(rpfb, lazy)):
        with pytest.raises(ValueError, match=r"index \(4, 33\)"):
            result.compute()
    with pytest.raises(ValueError, match="index 33"):
        tdd.rdp(lazy[4], 1).compute()
    for index in (20, 25):
        x = np.arange(40) - 2 * (np.arange(40) == index)
        with pytest.raises(ValueError, match=f"steps back at index {index}"):
            tdd.rdp(lazy[0], 1, x=da.from_array(x, 7)).compute()


def test_bad_arguments_are_refused_at_once():
    y = da.zeros(10, chunks=5)
    for call, words in (
        (lambda: tdd.paa(y, 11), "n_segments"),
        (lambda: tdd.paa(y[y > 0], 1), "compute_chunk_sizes"),
        (lambda: tdd.paa(y * 1j, 1), "real numbers"),
        (lambda: tdd.rdp(y, -1), "epsilon"),
        (lambda: tdd.rdp(y, 1, x=y[:3]), "x has shape"),
        (lambda: tdd.rdp(y.reshape(2, 5), 1), "one-dimensional"),
        (lambda: tdd.filter(y, BANK), "bank"),
        (lambda: tdd.transform(td.RPFB(), y.reshape(2, 5)), "not fitted"),
    ):
        with pytest.raises((ValueError, TypeError), match=words):
            call()


def never(*_, **__):
    raise AssertionError("computed too early")


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("x_from", ["column", "index", "own index"])
def test_partitioned_times_stay_lazy(x_from, zone):
    times = pd.Timestamp("2024", tz=zone) + pd.to_timedelta([0, 1, 2, 3, 50, 51, 52], "h")
    frame = pd.DataFrame({"t": times, "y": pd.array(range(7), "Int64")}, index=times)
    lazy = dd.from_pandas(frame, chunksize=6)
    x = {"column": lazy["t"], "index": lazy.index, "own index": None}[x_from]
    with dask.config.set(scheduler=never):
        kept = tdd.rdp(lazy["y"], 0.01, x=x)
    assert kept.compute().tolist() == [0, 3, 4, 5, 6]
    assert tdd.rdp(da.arange(7, chunks=7), 0.01, x=lazy["t"]).compute().tolist() == [0, 3, 4, 6]


def test_a_step_back_is_found_across_an_empty_partition():
    lazy = dd.from_dict({"t": [1, 2, 9, 9, 0, 5], "y": np.zeros(6)}, npartitions=3)
    lazy = lazy[lazy["t"] < 9]
    with pytest.raises(ValueError, match="steps back at index 2"):
        tdd.rdp(lazy["y"], 1, x=lazy["t"]).compute()


def test_channels_keep_their_bounds():
    Y, epsilon = signals.walk(3000).reshape(3, 1000), np.array([1, 2, 4])
    frame = dd.from_pandas(pd.DataFrame(Y.T), npartitions=3)
    for lazy, axis in ((da.from_array(Y, (2, 300)), 1), (frame, 0)):
        kept = tdd.rdp(lazy, epsilon, axis=axis).compute()
        assert (td.max_diff(Y, td.reconstruct(Y, kept, axis=1), axis=1) <= epsilon).all()
        assert len(kept) < 700


def test_the_time_axis_is_never_guessed():
    Y = signals.noise((40, 3))
    times = np.arange(40).astype("M8[ns]")
    labelled = xr.DataArray(da.from_array(Y, 7), {"t": times}, ("t", "channel"))
    for lazy in (dd.from_pandas(pd.DataFrame(Y), npartitions=3), labelled):
        for call in (lambda y, **k: tdd.paa(y, 2, **k), lambda y, **k: tdd.filter(BANK, y, **k)):
            with pytest.raises(ValueError, match="axis=0"):
                call(lazy)
        assert_allclose(tdd.paa(lazy, 2, axis=0).compute(), td.paa(Y, 2, axis=0))
        expected = BANK.filter(Y.T).swapaxes(0, 1)
        assert_allclose(tdd.filter(BANK, lazy, axis=0).compute(), expected, atol=1e-12)


def test_paa_reads_no_times_as_values_and_ignores_no_uneven_index():
    frame = pd.DataFrame({"y": [0.0, 1, 2, 3], "t": pd.to_datetime([0, 1, 2, 9], unit="h")})
    with pytest.raises(TypeError, match="column 't'"):
        tdd.paa(dd.from_pandas(frame, npartitions=2), 1, axis=0)
    series = frame.set_index("t")["y"]
    with pytest.raises(ValueError, match="uneven steps"):
        tdd.paa(dd.from_pandas(series, npartitions=2), 1)
    assert tdd.paa(dd.from_pandas(series[:3], npartitions=2), 1).compute().tolist() == [1]


def test_a_lazy_result_keeps_the_filters_of_its_call():
    X = signals.noise((10, 40))
    rpfb = td.RPFB(4).fit(X)
    lazy, expected = tdd.transform(rpfb, da.from_array(X, 5)), rpfb.transform(X)
    rpfb.fit(X[::-1] * 9)
    assert_array_equal(lazy.compute(), expected)


def test_transform_finds_channels_by_name():
    dims = ("case", "channel", "time")
    X = xr.DataArray(signals.noise((6, 3, 40)), {"channel": list("abc")}, dims)
    rpfb = td.RPFB(8, seed=0).fit(X)
    shuffled = X.sel(channel=list("cab")).chunk(2)
    assert_array_equal(tdd.transform(rpfb, shuffled).compute(), rpfb.transform(X))


@pytest.mark.parametrize("by", ["device", ["device", "site"], None])
@pytest.mark.parametrize("time", ["ts", None])
def test_reduce_table_keeps_the_rows_of_reduce(by, time):
    frame, options = fleet("shuffled"), {"time": time, "by": by, "method": "swinging_door"}
    frame = frame if time else frame.drop(columns="ts")
    with dask.config.set(scheduler=never):
        lazy = tdd.reduce_table(dd.from_pandas(frame, npartitions=4), {"temp": 2}, **options)
    expected = tables.reduce(frame, {"temp": 2}, **options)
    pd.testing.assert_frame_equal(lazy.compute().sort_index(), expected.astype(lazy.dtypes))


def test_reduce_table_names_what_is_wrong():
    frame = fleet("sorted")
    with pytest.raises(ValueError, match="pass time='ts'"):
        tdd.reduce_table(dd.from_pandas(frame, npartitions=2), {"temp": 1}, by="device")
    frame = frame.drop(columns="ts")
    with pytest.raises(ValueError, match="no column 'tmp'"):
        tdd.reduce_table(dd.from_pandas(frame, npartitions=2), {"tmp": 1}, by="device")
    frame.loc[103, "temp"] = np.inf
    lazy = tdd.reduce_table(dd.from_pandas(frame, chunksize=100), {"temp": 1}, by="device")
    with pytest.raises(ValueError, match=r"'temp' of partition 1 .* index 3"):
        lazy.compute()


def test_reduce_table_with_states_shared_stamps_and_keys_whose_bits_differ():
    keys, times = [0.0, np.nan, -0.0, -np.nan] * 10, np.arange(40.0) // 4
    frame = pd.DataFrame({"k": keys, "t": times, "v": 1.0, "mode": ["run"] * 22 + ["off"] * 18})
    frame.loc[9, "t"] = np.nan
    options = {"epsilon": {"v": 0, "mode": 0}, "time": "t", "by": "k", "nan_policy": "omit"}
    lazy = tdd.reduce_table(dd.from_pandas(frame, npartitions=7), **options)
    assert sorted(lazy.compute().index) == [0, 1, 20, 21, 22, 23, 38, 39]


def test_columns_of_parquet_files_that_dask_would_fuse(tmp_path):
    times = pd.date_range("2026", periods=120, freq="s", name="ts")
    frame = pd.DataFrame(signals.walk(960).reshape(8, 120).T, times, list("abcdefgh"))
    frame["t"] = np.arange(120) ** 2
    for file in range(12):
        frame[10 * file : 10 * file + 10].to_parquet(tmp_path / f"{file:02}.parquet")
    lazy = dd.read_parquet(tmp_path)
    assert_allclose(tdd.paa(lazy["a"], 4).compute(), td.paa(frame["a"], 4))
    assert_allclose(tdd.filter(BANK, lazy["a"]).compute(), BANK.filter(frame["a"]), atol=1e-9)
    for names, x in ((["a"], frame["t"].to_numpy()), (list("abcde"), lazy["t"])):
        Y, kept = frame[names].to_numpy(), tdd.rdp(lazy[names], 2, x=x, axis=0).compute()
        assert abs(Y - td.reconstruct(Y, kept, x=frame["t"], axis=0)).max() <= 2


@pytest.mark.slow
def test_on_two_worker_processes():
    y = signals.walk(40_000)
    X = y.reshape(200, 200)
    lazy, rpfb = da.from_array(y, 6001), td.RPFB(8, seed=0).fit(X)
    frame, table_options = fleet("interleaved"), {"time": "ts", "by": "device"}
    small = tdd.reduce_table(
        dd.from_pandas(frame, npartitions=5), {"temp": 2, "volt": 3}, **table_options
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        results = [
            tdd.paa(lazy, 77),
            tdd.rdp(lazy, 3),
            tdd.filter(BANK, lazy),
            tdd.transform(rpfb, da.from_array(X, 64)),
        ]
        means, kept, filtered, features = client.compute(results, sync=True)
        rows = sorted(small.compute().index)
    assert rows == tables.reduce(frame, {"temp": 2, "volt": 3}, **table_options).index.tolist()
    assert_allclose(means, td.paa(y, 77))
    assert td.max_diff(y, td.reconstruct(y, kept)) <= 3
    assert_allclose(filtered, BANK.filter(y), atol=1e-10)
    assert_array_equal(features, rpfb.transform(X))
