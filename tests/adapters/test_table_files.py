"""tables.write, read, scan and describe: what comes back."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from processes import run_python
from table_files import BOUNDS, FIRST, WHERE, assert_within, every_type, fleet, in_order, shrink
from tsdistill import tables
from tsdistill.tables._file import cells, source

SECOND = dt.timedelta(seconds=1)
TYPES = every_type()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fleet.tsd"


@pytest.fixture
def decoded(monkeypatch):
    """The number of rows of each cell that gets decoded."""
    counts, decode = [], cells.decode_compact

    def counting(cell, kind, n_rows, dictionary):
        if dictionary is not None:
            counts.append(n_rows)
        return decode(cell, kind, n_rows, dictionary)

    monkeypatch.setattr(cells, "decode_compact", counting)
    return counts


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("order", ["interleaved", "sorted", "shuffled"])
def test_a_fleet_comes_back_sorted(path, monkeypatch, order, workers):
    shrink(monkeypatch)
    monkeypatch.setattr("tsdistill._threads._LEAST_NANOSECONDS_PER_THREAD", 1)
    table = fleet()
    shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
    given = {"interleaved": table, "sorted": in_order(table), "shuffled": shuffled}[order]
    tables.write(given, path, BOUNDS, **WHERE, workers=workers)
    assert_within(tables.read(path, workers=workers), in_order(table), BOUNDS)
    data = path.read_bytes()
    tables.write(pa.Table.from_batches(given.to_batches(77)), path, BOUNDS, **WHERE)
    assert path.read_bytes() == data


def test_rows_are_sorted_within_parts(path, monkeypatch):
    shrink(monkeypatch, part_rows=250)
    table = fleet()
    tables.write(table.to_reader(max_chunksize=90), path, BOUNDS, **WHERE)
    parts = [in_order(table.slice(start, 250)) for start in range(0, 1000, 250)]
    assert_within(tables.read(path), pa.concat_tables(parts), BOUNDS)


def test_a_part_of_wide_rows_ends_by_its_bytes(path, monkeypatch):
    monkeypatch.setattr(source, "PART_BYTES", 8000)
    tables.write(pa.table({"t": np.arange(80)[::-1], "b": [bytes(988)] * 80}), path, {}, time="t")
    times = tables.read(path)["t"].to_numpy()
    assert sorted(times) == list(range(80))
    assert 8 <= (np.diff(times) < 0).sum() <= 10


@pytest.mark.parametrize("times", [[0, 1, 2, 3], [2, 3, 1, 0]], ids=["in order", "not"])
@pytest.mark.parametrize("name", TYPES)
def test_every_type(path, monkeypatch, name, times):
    shrink(monkeypatch, block_rows=2)
    column = TYPES[name]
    table = pa.table({"t": times, name: pa.chunked_array([column[:1], column[1:]])})
    tables.write(table, path, {}, time="t")
    expected = pa.concat_tables(table.slice(row, 1) for row in np.argsort(times))
    assert_within(tables.read(path), expected, {})
    assert_within(tables.read(path, start=1, stop=2), expected.slice(1, 2), {})


def test_tables_without_rows(path):
    table = pa.table({"t": np.arange(4), **TYPES}).replace_schema_metadata({"site": "north"})
    tables.write(table, path, {}, time="t")
    assert_within(tables.read(path, start=9), table.slice(0, 0), {})
    for empty in (table.slice(0, 0), pa.RecordBatchReader.from_batches(table.schema, [])):
        tables.write(empty, path, {"float64": 1}, time="t", by="string")
        assert_within(tables.read(path), table.slice(0, 0), {})
        assert len(tables.read(path, stop=2, where={"string": "a"})) == 0
        assert (tables.describe(path)["rows"], tables.describe(path)["start"]) == (0, None)
    tables.write(pl.DataFrame({"k": [], "t": [], "v": []}), path, {"v": 1}, time="t", by="k")
    assert tables.read(path, start=FIRST, where={"k": "a"}).shape == (0, 3)
    tables.write(pd.DataFrame(), path, {})
    assert tables.read(path, backend="pandas").shape == (0, 0)


UNORDERED = ("list", "struct", "map", "union", "interval", "float16")


@pytest.mark.parametrize("name", [n for n in TYPES if not any(word in n for word in UNORDERED)])
def test_every_type_of_key(path, monkeypatch, name):
    shrink(monkeypatch, block_rows=2)
    column = TYPES[name]
    table = pa.table({"key": pa.chunked_array([column, column]), "t": np.arange(8)})
    tables.write(table, path, {}, time="t", by="key")
    keys = list(map(repr, table["key"].to_pylist()))
    for key in column.to_pylist():
        found = tables.read(path, where={"key": [key]})["t"].to_pylist()
        assert found == [row for row in range(8) if keys[row] == repr(key)]


def test_order_of_keys_and_times(path):
    rows = [
        ("b", "low", 1.0),
        (None, "low", 0.0),
        ("a", "high", 0.0),
        ("a", "low", None),
        ("a", "low", float("nan")),
        ("a", "low", 2.0),
        ("a", "low", 2.0),
    ]
    site, level, t = zip(*rows, strict=True)
    levels = pa.array(pd.Categorical(level, ["low", "high"], ordered=True))
    table = pa.table({"site": site, "level": levels, "t": t, "row": range(7)})
    tables.write(table, path, {"t": 0.5}, time="t", by=["site", "level"])
    assert tables.read(path)["row"].to_pylist() == [5, 6, 4, 3, 2, 0, 1]
    assert tables.read(path, start=-9, where={"level": "low"})["row"].to_pylist() == [5, 6, 0, 1]
    assert (tables.describe(path)["start"], tables.describe(path)["stop"]) == (0, 2)
    tables.write(table, path, {})
    assert_within(tables.read(path), table, {})


def test_dictionaries_that_differ_between_chunks_and_parts(path, monkeypatch):
    shrink(monkeypatch, part_rows=4)
    entries = [["a", "a"], ["b", None], ["c", "a"], ["c", "d"], ["e", "a"]]
    chunks = [pa.DictionaryArray.from_arrays([1, 0], own) for own in entries]
    tables.write(pa.table({"key": pa.chunked_array(chunks)}), path, {}, by="key")
    assert tables.read(path)["key"].to_pylist() == [*"aab", None, *"accd", *"ae"]
    assert len(tables.read(path, where={"key": ["a", None]})) == 5


def test_more_categories_than_the_indices_can_count(path):
    entries = [[f"{letter}{n:02}" for n in range(100)] for letter in "abc"]
    chunks = [pa.DictionaryArray.from_arrays(np.arange(100, dtype="i1"), own) for own in entries]
    table = pa.table({"key": pa.chunked_array(chunks), "t": range(300)})
    tables.write(table, path, {}, time="t", by="key")
    assert_within(tables.read(path), table, {})


def test_a_dictionary_is_stored_once(path, monkeypatch):
    entries = [bytes(row) for row in np.random.default_rng(0).integers(0, 256, (500, 40), "u1")]
    table = pa.table({"key": pa.DictionaryArray.from_arrays(np.arange(500), entries)})
    shrink(monkeypatch, block_rows=25, part_rows=100)
    tables.write(table, path, {})
    assert 20_000 < tables.describe(path)["columns"]["key"]["bytes"] < path.stat().st_size < 25_000


def test_bounds_of_each_kind(path):
    rng = np.random.default_rng(0)
    walk = rng.integers(-500, 500, 2000).cumsum()
    gaps = rng.random(2000) < 0.1
    cents = [Decimal(int(number)) / 100 for number in walk]
    columns = {
        "float32": (pa.array((walk / 7).astype("f4"), mask=gaps), 10),
        "int64": (pa.array(walk - 2**40, mask=gaps), 100.5),
        "uint64": (pa.array((walk - walk.min()).astype("u8") + np.uint64(2**40)), 100),
        "decimal": (pa.array(cents, pa.decimal128(12, 2), mask=gaps), Decimal("0.75")),
        "duration": (pa.array(walk.astype("m8[ms]"), mask=gaps), SECOND / 10),
        "date": (pa.array(walk.astype("i4"), pa.date32()), dt.timedelta(100.5)),
    }
    table = pa.table({"t": np.arange(2000)} | {name: own[0] for name, own in columns.items()})
    tables.write(table, path, {}, time="t")
    exact = tables.describe(path)["columns"]
    bounds = {name: own[1] for name, own in columns.items()}
    tables.write(table, path, bounds, time="t")
    assert_within(tables.read(path), table, bounds)
    for name, bound in bounds.items():
        facts = tables.describe(path)["columns"][name]
        assert facts["bound"] == bound
        assert facts["bytes"] < 0.6 * exact[name]["bytes"], name


@pytest.mark.parametrize("bound", [2 * SECOND, np.timedelta64(2, "s"), pd.Timedelta("2s"), "2s"])
def test_times_with_a_bound_keep_their_order(path, monkeypatch, bound):
    shrink(monkeypatch, block_rows=400, part_rows=1500)
    table = fleet(3, 1000)
    tables.write(table, path, {}, **WHERE)
    exact = tables.describe(path)["columns"]["ts"]["bytes"]
    tables.write(table, path, {"ts": bound}, **WHERE)
    back = tables.read(path).sort_by("row")
    assert_within(back, table, {"ts": 2 * SECOND})
    assert (np.diff(back["ts"].to_numpy().reshape(-1, 3).astype(int), axis=0) >= 0).all()
    assert tables.describe(path)["columns"]["ts"]["bytes"] < exact * 0.6


@pytest.mark.parametrize("dtype", ["f4", "f8", "u2", "i8"])
def test_numbers_as_times_keep_their_order(path, monkeypatch, dtype):
    shrink(monkeypatch, block_rows=700)
    rng = np.random.default_rng(1)
    t = (rng.exponential(3, (4, 500)) * (rng.random((4, 500)) < 0.5)).cumsum(axis=1).astype(dtype)
    table = pa.table({"key": np.repeat(np.arange(4), 500), "t": t.ravel()})
    tables.write(table, path, {"t": 9}, time="t", by="key")
    back = tables.read(path)
    assert_within(back, table, {"t": 9})
    assert (np.diff(back["t"].to_numpy().reshape(4, 500).astype(float)) >= 0).all()


def test_few_distinct_numbers_are_cheap(path):
    rng = np.random.default_rng(0)
    table = pa.table(
        {"f": rng.choice(rng.random(16), 4000), "i": rng.choice(7 ** np.arange(16), 4000)}
    )
    tables.write(table, path, {})
    assert tables.read(path).equals(table)
    assert path.stat().st_size < 6000


def test_pandas(path):
    index = pd.date_range("2026-03-29", periods=4, freq="h", tz="Europe/Berlin", unit="ns")
    frame = pd.DataFrame(
        {
            "device": pd.Categorical(list("baba"), list("abc")),
            "temp": np.array([1, np.nan, 3, 4], "f4"),
            "count": pd.array([2**62 + 1, None, 3, 4], "Int64"),
            "flag": pd.array([True, None, False, True], "boolean"),
            "text": ["a", None, "c", "d"],
            "arrow": pd.array([1.5, None, 2, 3], "double[pyarrow]"),
            "arrow list": pd.array([[1], None, [], [2]], pd.ArrowDtype(pa.list_(pa.int64()))),
            "price": [Decimal("1.10"), None, Decimal("2.25"), Decimal("3.00")],
            "month": pd.period_range("2026-01", periods=4, freq="M"),
            "span": pd.interval_range(0, 4),
        },
        index,
    )
    tables.write(frame, path, {}, by="device")
    expected = frame.iloc[[1, 3, 0, 2]]
    pd.testing.assert_frame_equal(tables.read(path, backend="pandas"), expected)
    some = tables.read(path, columns=["temp"], start=index[3], backend="pandas")
    pd.testing.assert_frame_equal(some, frame.iloc[3:, 1:2], check_freq=False)
    none = tables.read(path, where={"device": "c"}, backend="pandas")
    pd.testing.assert_frame_equal(none, expected.iloc[:0], check_freq=False)
    tables.write(frame.iloc[:0, :4], path, {}, by="device")
    pd.testing.assert_frame_equal(tables.read(path, backend="pandas"), expected.iloc[:0, :4])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 16, 2, name="id"),
        pd.Index([7, 3, 5]),
        pd.Index([2**60 + 1, None, 5], "Int64"),
        pd.Index([7, 3, 5], "int8[pyarrow]"),
        pd.CategoricalIndex(list("xyx")),
        pd.period_range("2026", periods=3, freq="M"),
        pd.date_range("2026", periods=3, tz="CET", unit="ns"),
        pd.MultiIndex.from_arrays([pd.array([1, None, 1], "Int8"), pd.interval_range(0, 3)]),
        pd.Index(list("xyz"), name="v"),
        pd.MultiIndex.from_arrays([list("aab"), [1, 2, 1]], names=["site", None]),
    ],
)
@pytest.mark.parametrize("at_once", [2, 3])
def test_a_pandas_index_follows_its_rows(path, monkeypatch, index, at_once):
    monkeypatch.setattr(source, "ROWS_CONVERTED", at_once)
    frame = pd.DataFrame({"t": [2, 0, 1], "v": [None, None, Decimal("12.5")]}, index)
    for given in (frame, pa.table(frame)):
        tables.write(given, path, {}, time="t")
        pd.testing.assert_frame_equal(tables.read(path, backend="pandas"), frame.iloc[[1, 2, 0]])


def test_pandas_labels(path):
    frame = pd.DataFrame([[5, 1.0], [4, 2.0], [3, 3.0]]).iloc[1:]
    for given in (frame, pa.table(frame)):
        tables.write(given, path, {1: 0}, time=0)
        back = tables.read(path, backend="pandas")
        assert back.to_dict("split") == {
            "index": [0, 1],
            "columns": [0, 1],
            "data": [[3, 3], [4, 2]],
        }
    levels = pd.MultiIndex.from_product(
        [["b", "a"], pd.date_range("2026", periods=2)], names=[*"kt"]
    )
    tables.write(pd.DataFrame({"v": range(4)}, levels), path, {}, by="k")
    assert tables.read(path, start="2026-01-02")["v"].to_pylist() == [3, 1]


def test_integers_and_flags_beside_nulls_reach_pandas_whole(path):
    columns = {"long": [2**53 + 1, None], "short": pa.array([1, None], "uint8"), "on": [True, None]}
    tables.write(pa.table(columns), path, {})
    back = tables.read(path, backend="pandas")
    assert back["long"].tolist() == [2**53 + 1, pd.NA]
    assert list(map(str, back.dtypes)) == ["Int64", "UInt8", "boolean"]


@pytest.mark.parametrize("at_once", [1, 3])
def test_more_dtypes_of_pandas(path, monkeypatch, at_once):
    monkeypatch.setattr(source, "ROWS_CONVERTED", at_once)
    columns = {
        "objects": pd.Series([None, 2**60 + 1, 5], dtype=object),
        "text": pd.Series([None, "a", "b"], dtype=object),
        "zoned levels": pd.Categorical(pd.to_datetime([1, 5, 2], utc=True).tz_convert("CET")),
        "decimal": pd.array([Decimal("1.5"), None, None], pd.ArrowDtype(pa.decimal128(5, 2))),
        "fixed": pd.array([b"ab", None, b"cd"], pd.ArrowDtype(pa.binary(2))),
        "arrow text": pd.array(["a", None, "b"], pd.ArrowDtype(pa.string())),
        "big-endian": np.array([1, 2, 3], ">f8"),
        "sparse": pd.arrays.SparseArray([0, 7, 0]),
    }
    if pa.array(columns["zoned levels"]).type.value_type.tz is None:  # an old PyArrow
        del columns["zoned levels"]
    frame = pd.DataFrame(columns)
    tables.write(frame, path, {})
    expected = frame.astype({"big-endian": "f8", "sparse": "i8"})
    pd.testing.assert_frame_equal(tables.read(path, backend="pandas"), expected)
    tables.write(frame.set_axis(pd.CategoricalIndex(list(columns)), axis=1), path, {})
    pd.testing.assert_frame_equal(tables.read(path, backend="pandas"), expected)


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (pd.Series([pd.Timestamp(1)], dtype=object), "objects in the column 'c' would change"),
        (pd.Series([FIRST.replace(tzinfo=dt.UTC), FIRST]), "would change"),
        (pd.Series([FIRST.date(), FIRST + SECOND]), "would change"),
        (pd.Series([dt.time(1, tzinfo=dt.UTC)]), "would change"),
        (pd.Series([b"a", "a"]), "would change"),
        (pd.Series([1j]), "cannot store.*column c"),
        (pd.Series([2**70]), "cannot store"),
        (pd.Series(pd.cut([1, 2], 2)), "'c' holds categories"),
        (pl.Series([object()]), "'c' holds Python objects"),
        (pc.run_end_encode(pa.array([1]), run_end_type="int16"), "'c' has run ends of 16 bits"),
        (pa.array([b"\xff"]).view("string"), "'c' cannot be stored"),
        (pa.StructArray.from_arrays([pa.array([b"\xff"]).view("string")], "a"), "'c' cannot be"),
    ],
)
def test_what_would_not_come_back_is_refused(path, column, words):
    frame = column.to_frame("c") if hasattr(column, "to_frame") else pa.table({"c": column})
    with pytest.raises(ValueError, match=words):
        tables.write(frame, path, {}, by=[])
    assert not path.exists()


@pytest.mark.skipif(not hasattr(pl, "Categories"), reason="Polars before 1.32")
def test_integers_of_128_bits(path):
    frame = pl.DataFrame({"a": pl.Series([-(2**100), None, 3], dtype=pl.Int128)})
    tables.write(frame, path, {})
    assert_frame_equal(tables.read(path, backend="polars"), frame)
    with pytest.raises(ValueError, match="over 38 digits"):
        tables.write(pl.DataFrame({"a": pl.Series([10**38], dtype=pl.Int128)}), path, {})


def test_keys_as_users_ask_for_them(path):
    table = pa.table({"n": pa.array([1, None, 2], "int8"), "f": [-0.0, 0.0, 1], "row": range(3)})
    tables.write(table, path, {}, by=["n", "f"])
    for where, rows in [
        ({"n": [300, np.int64(2)]}, [2]),
        ({"n": [np.nan, 1.0]}, [0, 1]),
        ({"n": pd.NA}, [1]),
        ({"f": 0}, [0, 1]),
    ]:
        assert tables.read(path, where=where)["row"].to_pylist() == rows


@pytest.mark.skipif(not hasattr(pl, "Categories"), reason="Polars before 1.32")
def test_polars(path):
    frame = pl.DataFrame(
        {
            "level": pl.Series(["high", "low", None, "low"], dtype=pl.Enum(["low", "mid", "high"])),
            "ts": pl.Series([3, 2, 1, 0], dtype=pl.Datetime("ns", "Asia/Tokyo")),
            "kind": pl.Series(["b", "a", None, "b"], dtype=pl.Categorical),
            "temp": [1.0, None, float("nan"), 2.0],
            "tags": [["a" * 20], [], None, ["b", None]],
            "nested": [{"a": ["x"], "b": 1}] * 4,
            "levels": pl.Series(
                [["low"], [], None, ["mid"]], dtype=pl.List(pl.Enum(["mid", "low"]))
            ),
            "pair": pl.Series([[1, 2]] * 4, dtype=pl.Array(pl.Int8, 2)),
            "price": pl.Series([Decimal("1.10"), None] * 2, dtype=pl.Decimal(9, 2)),
            "clock": [dt.time(1, 2)] * 4,
            "raw": [b"a", b"", None, b"\xff"],
            "": [None] * 4,
        }
    )
    for given in (frame, frame.clear()):
        tables.write(given, path, {}, time="ts", by="level")
        expected = given.sort("level", "ts", nulls_last=True)
        assert_frame_equal(tables.read(path, backend="polars"), expected)
        assert tables.read(path, backend="pandas").shape == given.shape
        assert "_view" not in str(tables.read(path).schema)  # Arrow cannot sort views


def test_categories_of_polars_reach_pandas(path):
    tables.write(pl.DataFrame({"k": pl.Series(["b", "a"], dtype=pl.Categorical)}), path, {})
    assert tables.read(path, backend="pandas")["k"].tolist() == ["b", "a"]


def test_duckdb(path):
    duckdb = pytest.importorskip("duckdb")
    query = """
        select (i % 2)::varchar::enum('0', '1') device, timestamp '2026-01-01' + to_seconds(i) ts,
            i / 7 as temp, map {'a': i} tags, to_months(i::int) age, i::hugeint wide,
            (1::hugeint << 126) + (1::hugeint << 125) widest
        from range(100) rows(i)
    """
    with duckdb.connect() as database:
        tables.write(database.sql(query), path, {"temp": 0.1}, **WHERE)
        expected = pa.table(database.sql(query + " order by device, ts"))
        back = tables.read(path)
        assert back["widest"].equals(expected["widest"])  # beyond its type's 38 digits
        assert_within(back.drop_columns("widest"), expected.drop_columns("widest"), {"temp": 0.1})
        database.register("fleet", tables.scan(path, stop=FIRST + 9 * SECOND))
        sums = database.sql("select sum(wide) from fleet group by device order by device")
        assert sums.fetchall() == [(20,), (25,)]


@pytest.mark.parametrize("order", [in_order, pa.table])
def test_selections_equal_filters(path, monkeypatch, order):
    shrink(monkeypatch, part_rows=600)
    tables.write(order(fleet(6)), path, BOUNDS | {"ts": "400ms"}, **WHERE)
    whole, rng = tables.read(path), np.random.default_rng(0)
    for _ in range(12):
        start, stop = sorted(rng.choice(whole["ts"].to_pylist(), 2))
        devices = [f"pump {number:03}" for number in rng.choice(8, rng.integers(4))]
        expected = whole.filter((pc.field("ts") >= start) & (pc.field("ts") <= stop))
        assert_within(tables.read(path, start=start, stop=stop), expected, {})
        expected = expected.filter(pc.field("device").isin(pa.array(devices, "string")))
        asked = {"start": start, "stop": stop, "where": {"device": devices}}
        found = tables.scan(path, columns=["row", "temp"], **asked).read_all()
        assert_within(found, expected.select(["row", "temp"]), {})


@pytest.mark.parametrize("order", [in_order, pa.table])
def test_only_what_is_wanted_is_decoded(path, monkeypatch, decoded, order):
    shrink(monkeypatch, block_rows=128, part_rows=2048)
    tables.write(order(fleet(16, 512).select([0, 1, 2, 5])), path, {"temp": 0.1}, **WHERE)
    tables.describe(path)
    assert decoded == []
    assert len(tables.read(path, columns="temp")) == sum(decoded) == 8192
    for asked in ({"where": {"device": "pump 007"}}, {"stop": FIRST + 3 * SECOND}):
        decoded.clear()
        assert len(tables.read(path, **asked)) > 0
        assert sum(decoded) <= 4 * 8192 / 4


@pytest.mark.parametrize(
    ("kind", "start", "stop", "expected"),
    [
        ("timestamp[s]", "1970-01-01T00:00:00.5", np.datetime64(2999, "ms"), [1, 2]),
        ("timestamp[ns]", pd.Timestamp(1), np.datetime64("3000"), [1, 2, 3]),
        ("timestamp[ns]", dt.date(1, 1, 1), np.datetime64(1, "ns"), [0, 1]),
        (pa.timestamp("s", "Asia/Tokyo"), "1970-01-01T01:00:02+01:00", None, [2, 3]),
        (pa.timestamp("s", "UTC"), None, pa.scalar(1, pa.timestamp("s", "CET")), [0, 1]),
        ("date32", dt.datetime(1970, 1, 1, 12), "1970-01-03", [1, 2]),
        ("duration[s]", "1.5s", 3 * SECOND, [2, 3]),
        ("time32[s]", dt.time(0, 0, 3), None, [3]),
        ("uint8", -5, 1.5, [0, 1]),
        ("int8", 300, None, []),
        ("float32", np.int8(1), float("inf"), [1, 2, 3]),
        ("int64", 2, 1, []),
    ],
)
def test_start_and_stop(path, kind, start, stop, expected):
    table = pa.table({"t": pa.array(range(4), kind), "row": range(4)})
    tables.write(table, path, {}, time="t")
    assert tables.read(path, start=start, stop=stop)["row"].to_pylist() == expected


def test_folders_and_lists(tmp_path):
    (tmp_path / "later").mkdir()
    (tmp_path / "notes.txt").write_text("no table")
    (tmp_path / ".hidden.tsd").write_text("no table")
    nine = pl.DataFrame({"k": ["a"], "t": pl.Series([9], dtype=pl.Int8), "v": [None]})
    tables.write(nine, tmp_path / "9.tsd", {"v": 1}, time="t", by="k")
    ten = pd.DataFrame({"t": [1000], "k": ["b"], "v": [2.0]}, index=[5])
    tables.write(ten, tmp_path / "10.tsd", {"v": 0.5}, time="t", by="k")
    last = pa.table({"t": [11], "k": pa.nulls(1), "new": [True]})
    tables.write(last, tmp_path / "later/1.tsd", {}, time="t", by="k")
    assert tables.read(tmp_path).to_pydict() == {
        "k": ["a", "b", None],
        "t": [9, 1000, 11],
        "v": [None, 2.0, None],
        "new": [None, None, True],
    }
    both = [tmp_path / "10.tsd", str(tmp_path / "9.tsd")]
    assert tables.read(both, backend="pandas").index.tolist() == [0, 1]
    assert tables.read(tmp_path, columns=["new"], where={"k": "b"}).to_pylist() == [{"new": None}]
    facts = tables.describe(tmp_path)
    assert (facts["rows"], facts["start"], facts["stop"]) == (3, 9, 1000)
    assert facts["columns"]["v"]["bound"] == 0.5
    tables.write(pa.table({"v": ["text"]}), tmp_path / "11.tsd", {})
    with pytest.raises(ValueError, match="'v' as null and as double and as string"):
        tables.read(tmp_path)


def test_appended_enums_with_more_levels(tmp_path):
    for name, levels in {"1": ["a"], "2": ["a", "b"]}.items():
        frame = pl.DataFrame({"e": pl.Series(levels, dtype=pl.Enum(levels))})
        tables.write(frame, tmp_path / f"{name}.tsd", {})
    assert tables.read(tmp_path, backend="polars")["e"].to_list() == ["a", "a", "b"]


def test_categories_in_one_file_and_text_in_another(tmp_path):
    tables.write(pd.DataFrame({"k": pd.Categorical(["b", None])}), tmp_path / "1.tsd", {}, by="k")
    tables.write(pl.DataFrame({"k": ["a", "b"]}), tmp_path / "2.tsd", {}, by="k")
    assert tables.read(tmp_path)["k"].to_pylist() == ["b", None, "a", "b"]
    assert len(tables.read(tmp_path, where={"k": "b"})) == 2


def test_describe(path):
    table = fleet()
    tables.write(table, path, BOUNDS | {"ts": "0.5s"}, **WHERE)
    facts = tables.describe(path)
    columns = facts.pop("columns")
    start, stop = pc.min_max(table["ts"]).as_py().values()
    size = path.stat().st_size
    assert facts == dict(rows=1000, bytes=size, time="ts", start=start, stop=stop, by=["device"])
    assert [own["bound"] for own in columns.values()] == [0, SECOND / 2, 0.1, 3, 0, 0]
    assert columns["ts"]["type"] == "timestamp[ms]"
    assert size - 1000 < sum(own["bytes"] for own in columns.values()) < size


def test_a_file_can_be_rewritten_from_its_own_scan(path):
    tables.write(fleet(), path, {}, **WHERE)
    tables.write(tables.scan(path), path, BOUNDS, **WHERE)
    assert_within(tables.read(path), in_order(fleet()), BOUNDS)


@pytest.mark.parametrize(
    ("epsilon", "options", "words"),
    [
        ({"device": 1}, {}, "'device' holds string, which takes no bound"),
        ({"mode": 0}, {}, "takes no bound"),
        ({"tmep": 1}, {}, "epsilon names 'tmep'"),
        ({"temp": SECOND}, {}, "must be a finite number"),
        ({"temp": np.timedelta64(1, "s")}, {}, "must be a finite number"),
        ({"temp": "0.1"}, {}, "must be a finite number"),
        ({"temp": -1}, {}, "at least 0"),
        ({"temp": np.nan}, {}, "not nan"),
        ({"temp": np.inf}, {}, "not inf"),
        ({"temp": None}, {}, "not None"),
        ({"temp": True}, {}, "not True"),
        ({"ts": 0.5}, {}, "must be a duration"),
        ({"ts": -SECOND}, {}, "must be a duration"),
        ({"ts": np.timedelta64(1, "M")}, {}, "must be a duration"),
        ({"ts": pd.NaT}, {}, "must be a duration"),
        ({"ts": "soon"}, {}, "must be a duration"),
        (0.1, {}, "must map columns"),
        ({"count": 1}, {"by": "count"}, "is a key"),
        ({}, {"by": ["device", "site"]}, "by names 'site'"),
        ({}, {"by": "tags"}, "has no order"),
        ({}, {"by": "ts"}, "both time and a key"),
        ({}, {"time": "when"}, "time names 'when'"),
        ({}, {"time": "mode"}, "convert it to times"),
        ({}, {"time": None}, "'ts' holds times"),
        ({}, {"workers": 0}, "workers"),
    ],
)
def test_bad_arguments_are_refused_before_a_row_is_read(path, epsilon, options, words):
    schema = fleet(1, 1).schema.append(pa.field("tags", pa.list_(pa.int8())))
    stream = pa.RecordBatchReader.from_batches(schema, map(pytest.fail, ["a row was read"]))
    with pytest.raises(ValueError, match=words):
        tables.write(stream, path, epsilon, **(WHERE | options))
    assert list(path.parent.iterdir()) == []


def test_what_is_no_table_is_refused(path):
    with pytest.raises(TypeError, match="Arrow stream"):
        tables.write({"a": [1]}, path, {})
    with pytest.raises(TypeError, match="not a Series"):
        tables.write(pd.Series([1]), path, {})
    with pytest.raises(ValueError, match="several columns named 'a'"):
        tables.write(pa.table([[1], [2]], names=["a", "a"]), path, {})
    with pytest.raises(ValueError, match="no columns"):
        tables.write(pa.table({"a": [1]}).select([]), path, {})
    assert list(path.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": ["tmep"]}, "columns names 'tmep'"),
        ({"columns": []}, "columns names nothing"),
        ({"where": {"mode": "run"}}, r"keys of .* are \['device'\]"),
        ({"where": {"device": 7}}, "holds string"),
        ({"start": 5}, "times without a zone"),
        ({"start": "yesterday"}, "times without a zone"),
        ({"stop": FIRST.replace(tzinfo=dt.UTC)}, "times without a zone"),
        ({"stop": pd.NaT}, "times without a zone"),
        ({"backend": "numpy"}, "backend"),
    ],
)
def test_bad_selections(path, options, words):
    tables.write(fleet(2, 2), path, {}, **WHERE)
    with pytest.raises(ValueError, match=words):
        tables.read(path, **options)


def test_other_bad_reads(path):
    with pytest.raises(FileNotFoundError):
        tables.scan(path)
    with pytest.raises(ValueError, match=r"no \.tsd file"):
        tables.scan(path.parent)
    tables.write(pa.table({"k": [1, 2]}), path, {}, by="k")
    with path.open("rb") as file, pytest.raises(TypeError, match="PathLike"):
        tables.scan(file)
    with pytest.raises(ValueError, match="without time"):
        tables.scan(path, start=0)
    with pytest.raises(ValueError, match="holds int64"):
        tables.scan(path, where={"k": 1.5})


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    shrink(monkeypatch, part_rows=100)
    tables.write(table := fleet(), path, BOUNDS, **WHERE)
    old = path.read_bytes()

    def failing():
        yield from table.to_batches(100)[:5]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tables.write(pa.RecordBatchReader.from_batches(table.schema, failing()), path, {}, **WHERE)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_a_killed_write_leaves_the_old_file(path):
    tables.write(pa.table({"a": [1]}), path, {})
    run_python(f"""
        import os, pyarrow as pa
        from tsdistill import tables
        def dying():
            yield pa.record_batch({{"a": pa.repeat(2, 5_000_000)}})
            os._exit(0)
        schema = pa.schema({{"a": pa.int64()}})
        tables.write(pa.RecordBatchReader.from_batches(schema, dying()), {str(path)!r}, {{}})
    """)
    assert len(list(path.parent.iterdir())) == 2
    assert tables.read(path.parent).to_pydict() == {"a": [1]}


def test_only_the_files_need_pyarrow():
    printed = run_python("""
        import sys
        sys.modules["pyarrow"] = None
        from tsdistill import tables
        try:
            tables.read("fleet.tsd")
        except ImportError as error:
            print(error)
    """)
    assert "tsdistill[tables]" in printed


def test_recorded_weather(data_folder, path):
    table = pq.read_table(data_folder / "tables/weather.parquet")
    bounds = {"temp": 1, "dewp": 1, "humid": 3, "wind_dir": 20, "wind_speed": 2, "wind_gust": 2}
    bounds |= {"precip": 0.01, "pressure": 0.5, "visib": 0.5}
    tables.write(table, path, bounds, time="ts", by="origin")
    back = tables.read(path)
    assert back.select(["origin", "ts"]).equals(table.select(["origin", "ts"]))
    for name, bound in bounds.items():
        assert pc.max(pc.abs(pc.subtract(back[name], table[name]))).as_py() <= bound
        assert back[name].is_null().equals(table[name].is_null())
    assert path.stat().st_size < 68_000 / 1.5
