"""dask.write_table and read_table."""

import os
from decimal import Decimal

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import tsdistill.dask as tdd
from table_files import BOUNDS, FIRST, WHERE, assert_within, fleet, in_order, shrink
from tsdistill import tables
from tsdistill.tables._file.container import Reader

FRAME = fleet().to_pandas()


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set({"scheduler": "sync"}):
        yield


def assert_reads_as_in_memory(path, **options):
    lazy = tdd.read_table(path, **options)
    expected = tables.read(path, backend="pandas", **options)
    pd.testing.assert_frame_equal(lazy.compute().reset_index(drop=True), expected)
    assert len(lazy) == len(expected)
    return lazy


@pytest.mark.slow
def test_on_two_worker_processes(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert dask.base.get_scheduler() == client.get
        for frame in (FRAME[:500], FRAME):
            tdd.write_table(dd.from_pandas(frame, 4), tmp_path, BOUNDS, **WHERE, overwrite=True)
            kept = assert_reads_as_in_memory(tmp_path).persist()
        some = assert_reads_as_in_memory(tmp_path, start="2026-01-01T00:02", where={"device": "x"})
        assert (kept.npartitions, len(some)) == (4, 0)
    back = in_order(tables.read(tmp_path))
    assert_within(back, in_order(pa.table(FRAME)).cast(back.schema), BOUNDS)


def test_one_file_in_partitions(tmp_path, monkeypatch):
    shrink(monkeypatch, block_rows=10, part_rows=200)
    tables.write(in_order(fleet()), path := tmp_path / "fleet.tsd", BOUNDS, **WHERE)
    lazy = assert_reads_as_in_memory(path)
    assert lazy.npartitions > 2
    assert not lazy["mode"].cat.known
    asked = {
        "columns": ["row", "mode"],
        "stop": "2026-01-01T00:01",
        "where": {"device": "pump 001"},
    }
    assert assert_reads_as_in_memory(path, **asked).npartitions == 1
    assert_reads_as_in_memory(path, stop=FIRST.replace(year=2000))

    names, column = set(), Reader.column
    monkeypatch.setattr(Reader, "column", lambda *given: names.add(given[2]) or column(*given))
    assert lazy["row"].sum().compute() == FRAME["row"].sum()
    assert names == {"row"}
    tables.write(fleet(2), path, {}, **WHERE)
    with pytest.raises(ValueError, match="has changed"):
        lazy.compute()


def test_a_time_index_and_objects(tmp_path):
    index = pd.date_range("2026", periods=4, tz="CET")
    frame = pd.DataFrame({"price": [None, None, Decimal("1.5"), Decimal("10.25")]}, index)
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(frame, 2)
    tdd.write_table(lazy, tmp_path, {})
    pd.testing.assert_frame_equal(tdd.read_table(tmp_path).compute(), frame, check_freq=False)
    assert tdd.read_table(tmp_path, start=index[3])["price"].compute().index == index[3:]


def test_a_null_in_one_partition_sets_the_dtype_of_all(tmp_path):
    tables.write(
        pa.table({"t": [1], "n": [2**60 + 1], "on": [True]}), tmp_path / "1.tsd", {}, time="t"
    )
    tables.write(pa.table({"t": [2, 3], "n": [None, 5]}), tmp_path / "2.tsd", {}, time="t")
    for lazy in (assert_reads_as_in_memory(tmp_path), assert_reads_as_in_memory(tmp_path, stop=1)):
        for frame in (lazy, lazy.partitions[0].compute()):
            assert list(map(str, frame.dtypes)) == ["int64", "Int64", "boolean"]


def test_append_overwrite_and_failure(tmp_path):
    folder, lazy = tmp_path / "new", dd.from_pandas(FRAME, 3)
    tdd.write_table(lazy[lazy["row"] < 400], folder, {}, time="ts")
    with pytest.raises(FileExistsError, match="append=True"):
        tdd.write_table(lazy, folder, {}, time="ts")
    tdd.write_table(lazy[lazy["row"] >= 400], folder, {}, time="ts", append=True)
    assert sorted(tables.read(folder)["row"].to_pylist()) == list(range(1000))

    def failing(partition):
        return partition if partition["row"].min() < 600 else 1 / 0

    before = sorted(os.listdir(folder))
    with pytest.raises(ZeroDivisionError):
        broken = lazy.map_partitions(failing, meta=lazy._meta)
        tdd.write_table(broken, folder, {}, time="ts", overwrite=True)
    assert sorted(os.listdir(folder)) == before
    tdd.write_table(lazy.partitions[0], folder, {}, time="ts", overwrite=True)
    assert [name[:12] for name in os.listdir(folder)] == ["part-000006-"]


def test_two_calls_that_append_at_one_time_keep_their_rows(tmp_path):
    def after_another_call(partition):
        with dask.config.set(scheduler="sync"):
            tdd.write_table(dd.from_dict({"n": [1]}, 1), tmp_path, {}, append=True)
        return partition

    lazy = dd.from_dict({"n": [2]}, 1)
    tdd.write_table(lazy.map_partitions(after_another_call, meta=lazy._meta), tmp_path, {})
    assert sorted(tables.read(tmp_path)["n"].to_pylist()) == [1, 2]


def test_bad_arguments_write_nothing(tmp_path):
    lazy = dd.from_pandas(FRAME, 2)
    with pytest.raises(ValueError, match="takes no bound"):
        tdd.write_table(lazy, tmp_path / "new", {"device": 1}, **WHERE)
    with pytest.raises(ValueError, match="at most one"):
        tdd.write_table(lazy, tmp_path / "new", {}, **WHERE, append=True, overwrite=True)
    with pytest.raises(ValueError, match="URL"):
        tdd.write_table(lazy, "file://" + str(tmp_path), {}, **WHERE)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        tdd.write_table(FRAME, tmp_path / "new", {}, **WHERE)
    with pytest.raises(TypeError, match="write_table"):
        tables.write(lazy, tmp_path / "new.tsd", {}, **WHERE)
    assert os.listdir(tmp_path) == []
