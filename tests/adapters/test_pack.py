"""tsdistill pack, unpack and info."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from pyarrow import feather

from table_files import BOUNDS, assert_within, every_type, fleet, in_order
from tsdistill import tables
from tsdistill._command import main
from tsdistill.tables._file import cells

PACK = "pack fleet.parquet fleet.tsd --time ts --by device"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds fleet.parquet, and returns the printed words."""
    monkeypatch.chdir(tmp_path)
    pq.write_table(fleet(), "fleet.parquet", row_group_size=300)

    def run(line):
        main(line.split())
        printed = capsys.readouterr()
        assert printed.err == ""
        return {line.split()[0]: line.split()[1:] for line in printed.out.splitlines() if line}

    return run


def test_there_and_back(run):
    lines = run(f"{PACK} --within temp=0.1 count=3")
    back, expected = tables.read("fleet.tsd"), in_order(fleet())
    assert_within(back, expected, BOUNDS)
    worst = (back["temp"].to_pandas() - expected["temp"].to_pandas()).abs().max()
    size = tables.describe("fleet.tsd")["columns"]["temp"]["bytes"]
    assert lines["temp"] == ["double", "0.1", f"{size:,}", f"{worst:.6g}"]
    assert lines["row"][1::2] == ["exact", "0"]

    facts = run("info fleet.tsd")
    assert facts["fleet.tsd:"] == f"1,000 rows in {os.path.getsize('fleet.tsd'):,} bytes".split()
    assert facts["temp"] == lines["temp"][:-1]
    assert facts["time:"][:3] == ["ts,", "from", "2026-01-01"]
    run("unpack fleet.tsd back.parquet")
    assert_within(pq.read_table("back.parquet"), back, {})


def test_a_bound_on_time_and_a_selection(run):
    assert run(f"{PACK} --within ts=500ms --within temp=1 --workers 2")["ts"][1] == "500ms"
    run(f"{PACK} --force --by count")
    run("unpack fleet.tsd a.parquet --columns row --start 2026-01-01T00:03:19")
    assert pq.read_table("a.parquet").to_pydict() == {"row": [995, 996, 997, 998, 999]}
    counts = fleet()["count"].to_pylist()
    run(f"unpack fleet.tsd b.parquet --where count={counts[0]} count={counts[-1]}")
    assert set(pq.read_table("b.parquet")["count"].to_pylist()) == {counts[0], counts[-1]}
    assert run("unpack fleet.tsd c.parquet --where device=none")["c.parquet:"][0] == "0"


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_of_every_type(run, new):
    table = pa.table({"t": range(4), **every_type()})
    with new("all.arrow", table.schema) as writer:
        writer.write_table(table)
    run("pack all.arrow all.tsd --time t")
    assert_within(tables.read("all.tsd"), table, {})
    with pytest.raises(SystemExit, match="unpack: "):  # Parquet has no unions
        run("unpack all.tsd all.parquet")
    assert not os.path.exists("all.parquet")


def test_a_pandas_index_that_is_only_in_the_metadata(run):
    frame = pd.DataFrame({"t": [2, 0, 1]}, pd.RangeIndex(10, 16, 2, name="id"))
    frame.to_parquet("a.parquet", row_group_size=2)
    feather.write_feather(pa.table(frame), "a.arrow", chunksize=2)
    run("pack a.parquet a.arrow a.tsd --time t")
    run("unpack a.tsd b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), frame.iloc[[1, 1, 2, 2, 0, 0]])


def test_a_pandas_time_index_is_the_time(run):
    fleet().to_pandas().set_index("ts").to_parquet("a.parquet")
    assert run("pack a.parquet a.tsd --by device")["time:"][0] == "ts,"


@pytest.mark.skipif(not hasattr(pl, "Categories"), reason="Polars before 1.32")
def test_polars_dtypes_through_parquet(run):
    frame = pl.DataFrame(
        {
            "level": pl.Series(["high", None], dtype=pl.Enum(["low", "high"])),
            "kind": pl.Series(["b", "a"], dtype=pl.Categorical),
            "ts": pl.Series([1, 2], dtype=pl.Datetime("ns", "Asia/Tokyo")),
            "text": ["a", None],
            "tags": [["a" * 20], None],
        }
    )
    frame.write_parquet("a.parquet")
    run("pack a.parquet packed.tsd --time ts")
    tables.write(frame, "written.tsd", {}, time="ts")
    for name in ("packed", "written"):
        run(f"unpack {name}.tsd {name}.parquet")
        assert_frame_equal(pl.read_parquet(f"{name}.parquet"), frame)


@pytest.mark.parametrize(
    ("time", "unit"), [("9999-12-31", "us"), ("2026-01-01T00:00:00.1234567", "ns")]
)
def test_the_times_that_spark_writes(run, time, unit):
    table = pa.table({"t": [1], "until": np.array([time], f"M8[{unit}]")})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    run("pack a.parquet a.tsd --time t")
    assert tables.read("a.tsd").equals(table)


def test_a_folder_with_keys_in_its_names(run):
    parts = {"site=a%2Fb/n=1/id=007": {"t": [1]}, "site=c/n=10/id=7": {"t": [2], "v": ["x"]}}
    parts["site=__HIVE_DEFAULT_PARTITION__/n=9/id=8"] = {"t": [3]}
    for folder, columns in parts.items():
        os.makedirs(f"lake/{folder}")
        pq.write_table(pa.table(columns), f"lake/{folder}/0.parquet")
    Path("lake/_SUCCESS").touch()
    for _ in range(2):
        run("pack lake lake/all.tsd --time t --force")
    assert tables.read("lake").to_pydict() == {
        "t": [1, 2, 3],
        "v": [None, "x", None],
        "site": ["a/b", "c", None],
        "n": [1, 10, 9],
        "id": ["007", "7", "8"],
    }


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pack fleet.csv new", "CSV is not read.*polars.read_csv"),
        ("pack cut.parquet new", "cannot read cut.parquet"),
        ("pack none.parquet new", "none.parquet"),
        ("pack fleet.parquet new", "'ts' holds times"),
        ("pack fleet.parquet new --time ts --within temp", "pairs such as"),
        ("pack fleet.parquet new --time ts --within temp=1 temp=2", "twice"),
        ("pack fleet.parquet new --time ts --within temp=1s", "must be a finite number"),
        ("pack fleet.parquet new --time ts --within ts=1", "must be a duration"),
        ("pack fleet.parquet new --time ts --within device=1", "takes no bound"),
        ("pack fleet.parquet fleet.tsd --time ts", "--force"),
        ("pack fleet.parquet cut.parquet --time ts --force", r"name a \.tsd file"),
        ("pack plain plain --time ts --force", "also a source"),
        ("unpack fleet.parquet new", "not a table file"),
        ("unpack fleet.tsd cut.parquet", "--force"),
        ("unpack fleet.tsd new.csv", r"name a \.parquet file"),
        ("info fleet.csv", "not a table file"),
    ],
)
def test_refusals_change_nothing(run, line, words):
    pq.write_table(fleet(1, 1), "plain")
    Path("fleet.csv").write_text("ts,temp\n1,2\n")
    Path("cut.parquet").write_bytes(Path("fleet.parquet").read_bytes()[:999])
    tables.write(pa.table({"a": [1]}), "fleet.tsd", {})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match=words):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_pack_notices_a_broken_bound(run, monkeypatch):
    compress = cells.compress
    monkeypatch.setattr(cells, "compress", lambda values, bound: compress(values, 3 * bound))
    with pytest.raises(SystemExit, match=r"'temp'.* within its bound"):
        run(f"{PACK} --within temp=0.1")
    assert os.listdir() == ["fleet.parquet"]


def test_progress_on_a_terminal(run, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    main(PACK.split())
    assert "\r1,000 rows of 1,000 (100%)" in capsys.readouterr().err


def test_names_stay_text(run):
    tables.write(pa.table({"a\n\x1b[2J": [1]}), "odd.tsd", {})
    assert r"'a\n\x1b[2J'" in run("info odd.tsd")
