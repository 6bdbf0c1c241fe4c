import datetime
import functools

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import tsdistill as td
from fleets import fleet
from tsdistill import tables
from tsdistill._kernels import kernels
from tsdistill.tables import _keys, _reduce

BOUNDS = {"temp": 2.0, "volt": 3.0}
WHERE = {"time": "ts", "by": "device"}


def in_two_chunks(frame):
    halves = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    schema = pa.Schema.from_pandas(frame, preserve_index=False)
    return pa.concat_tables(pa.Table.from_pandas(half, schema, False) for half in halves)


@pytest.fixture(
    params=[pd.DataFrame, pl.from_pandas, in_two_chunks], ids=["pandas", "polars", "arrow"]
)
def held(request):
    """Turns a pandas frame into each library's."""
    return request.param


@pytest.fixture(autouse=True)
def _runs_are_sought_in_short_tables(monkeypatch):
    monkeypatch.setattr(_keys, "_ROWS_SAMPLED", 32)


def column(table, name):
    return nw.from_native(table)[name].to_numpy()


def by_a_loop(frame, method, epsilon, by="device", **options):
    rows = []
    for _, group in frame.groupby(by, dropna=False, observed=True):
        group = group.sort_values("ts", kind="stable")
        bounds = epsilon(group) if callable(epsilon) else epsilon
        options = {"nan_policy": "split", **options}
        kept = getattr(td, method)(group[list(BOUNDS)], bounds, x=group["ts"], axis=0, **options)
        rows += list(group.index[kept])
    return frame.loc[sorted(rows), "note"].tolist()


@pytest.mark.parametrize(
    ("order", "method"),
    [("sorted", "swinging_door"), ("interleaved", "deadband"), ("shuffled", "rdp")],
)
@pytest.mark.parametrize("policy", ["split", "omit"])
def test_a_table_equals_a_loop_over_its_groups(held, order, method, policy, monkeypatch):
    monkeypatch.setattr(_reduce, "_BLOCK_ROWS", 200)
    frame = fleet(order, seed=len(method))
    small = tables.reduce(held(frame), BOUNDS, method=method, nan_policy=policy, **WHERE)
    assert type(small) is type(held(frame))
    assert nw.from_native(small).schema == nw.from_native(held(frame)).schema
    assert column(small, "note").tolist() == by_a_loop(frame, method, BOUNDS, nan_policy=policy)


@pytest.mark.parametrize(
    "options",
    [
        {"n_points": 20},
        {"max_gap": datetime.timedelta(seconds=3)},
        {"max_interval": np.timedelta64(9, "s")},
        {"workers": 2},
    ],
    ids=str,
)
def test_options_pass_through(held, options):
    frame = fleet("interleaved")
    small = tables.reduce(held(frame), BOUNDS, **WHERE, **options)
    assert column(small, "note").tolist() == by_a_loop(frame, "rdp", BOUNDS, **options)


def test_a_budget_alone_and_a_column_of_tolerances(held):
    frame = fleet("shuffled")
    small = tables.reduce(held(frame), list(BOUNDS), n_points=12, **WHERE)
    assert column(small, "note").tolist() == by_a_loop(frame, "rdp", None, n_points=12)
    small = tables.reduce(held(frame), {"temp": "limit", "volt": 3}, **WHERE)
    assert column(small, "note").tolist() == by_a_loop(frame, "rdp", lambda g: [g.limit.max(), 3])


KEYS = {
    "objects": lambda key: key.astype(object),
    "categories": lambda key: key.astype("category"),
    "floats": lambda key: key.str[-1].astype(float),
    "nullable": lambda key: key.str[-1].astype(float).astype("Int64") + 2**62,
    "dates": lambda key: pd.to_datetime(key.str[-1].astype(float), unit="D"),
}


@functools.cache
def fleet_and_its_rows(order):
    return fleet(order), by_a_loop(fleet(order), "rdp", BOUNDS)


@pytest.mark.parametrize(("order", "by"), [("sorted", ["site", "device"]), ("shuffled", "device")])
@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_any_dtype(held, kind, order, by):
    frame, expected = fleet_and_its_rows(order)
    table = held(frame.assign(device=KEYS[kind](frame["device"])))
    small = tables.reduce(table, BOUNDS, time="ts", by=by)
    assert column(small, "note").tolist() == expected
    back = tables.restore(small, table, time="ts", by=by, columns="limit")
    assert_array_equal(column(back, "limit"), frame["limit"])


ARROW_KEYS = {
    "views": lambda keys: pa.array(map(str, keys), pa.string_view()),
    "uuids": lambda keys: pa.array([bytes([key] * 16) for key in keys], pa.uuid()),
    "structs": lambda keys: pa.array([{"site": "a", "unit": key} for key in keys]),
    "lists": lambda keys: pa.array([[0, key] for key in keys]),
}


@pytest.mark.parametrize("kind", ARROW_KEYS)
def test_keys_that_arrow_cannot_compare_or_pick(kind):
    table = pa.table({"key": ARROW_KEYS[kind]([1, 2] * 3), "t": range(6), "y": [0, 5, 2, 9, 4, 5]})
    small = tables.reduce(table, {"y": 0}, time="t", by="key")
    assert small.schema == table.schema
    assert small["t"].to_pylist() == [0, 1, 3, 4, 5]
    assert tables.restore(small, table, time="t", by="key")["y"].to_pylist() == [0, 5, 2, 9, 4, 5]


def test_keys_or_times_that_were_read_as_text(held):
    frame = pd.DataFrame({"key": [1, 1], "t": [0, 1], "y": [3.0, 4.0]})
    with pytest.raises(TypeError, match="'key' holds numeric keys in small, but text keys in at"):
        tables.restore(held(frame), held(frame.astype({"key": str})), time="t", by="key")
    unknown = tables.restore(held(frame), held(frame.assign(key=2.0)), time="t", by="key")
    assert np.isnan(column(unknown, "y")).all()
    with pytest.raises(TypeError, match="'t' of frame holds text"):
        tables.reduce(held(frame.astype({"t": str})), {"y": 0}, time="t")


def test_a_group_that_comes_back_and_more_groups_than_16_bits_count(held):
    frame = pd.DataFrame(
        {"key": np.repeat([7, 3, 7], 20), "y": np.arange(60) % 20 + np.repeat([0, 0, 20], 20)}
    )
    assert column(tables.reduce(held(frame), {"y": 0}, by="key"), "y").tolist() == [0, 0, 19, 39]
    frame = pd.DataFrame({"key": np.tile(np.arange(70_000), 3), "y": np.repeat([0, 1, 2], 70_000)})
    assert set(column(tables.reduce(held(frame), {"y": 0}, by="key"), "y")) == {0, 2}


@pytest.mark.parametrize("text_type", [pa.string(), pa.large_string()])
def test_text_keys_that_are_nearly_alike(text_type, each_level):
    names = ["", None, "a", "aa", "ab", "aaa", "b" * 99 + "c", "b" * 100]
    lengths = [63, 64, 65, 5, 127, 128, 200, 9]
    keys = pa.array(np.repeat(np.array(names, object), lengths), text_type)[3:]
    table = pa.table(
        {"key": pa.chunked_array([keys[:100], keys[:0], keys[100:]]), "y": np.zeros(len(keys))}
    )
    found, X = tables.cases(table, "y", by="key")
    assert found["key"].to_pylist() == names
    assert [case.size for case in X] == [60, *lengths[1:]]


def test_integer_keys_are_numbered_by_first_appearance(each_level):
    keys = np.random.default_rng(0).integers(-3000, 3000, 20_000) << 50
    codes = kernels.factorize(keys)
    assert_array_equal(codes, pd.factorize(keys)[0])
    assert_array_equal(_keys.stable_order(codes), np.argsort(codes, kind="stable"))
    for bad_codes, starts in (([0, 1], [0]), ([-1], [0]), ([0, 0], [1])):
        with pytest.raises(ValueError, match="do not fit"):
            kernels.counting_sort(np.array(bad_codes, np.intp), starts)


def test_a_pandas_index_serves_as_time_and_as_key():
    times = pd.to_datetime([0, 1, 2, 3, 50, 51, 52], unit="h").rename("ts")
    frame = pd.DataFrame({"y": range(7), "device": "a"}, index=times)
    for options in ({}, {"time": "ts"}):
        small = tables.reduce(frame, {"y": 0.01}, **options)
        assert small["y"].tolist() == [0, 3, 4, 6]
        pd.testing.assert_frame_equal(
            tables.restore(small, frame, **options), frame.astype({"y": float})
        )
    nested = frame.set_index("device", append=True)
    assert tables.reduce(nested, {"y": 0.01}, by="device")["y"].tolist() == [0, 3, 4, 6]


@pytest.mark.parametrize("last", [2**60, -(2**63)])
def test_a_huge_counter_is_not_rounded_beside_floats_or_nulls(held, last):
    counts = pd.array([2**60, 2**60, 2**60 + 100, 2**60, 2**60, None, last], "Int64")
    frame = pd.DataFrame({"count": counts, "y": 0.5, "row": range(7)})
    small = tables.reduce(held(frame), {"count": 1, "y": 1})
    assert column(small, "row").tolist() == [0, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(("method", "kind"), [("rdp", "linear"), ("deadband", "previous")])
@pytest.mark.parametrize("policy", ["split", "omit"])
def test_there_and_back_within_the_bounds(held, method, kind, policy):
    frame = fleet("shuffled")
    small = tables.reduce(held(frame), BOUNDS, method=method, nan_policy=policy, **WHERE)
    assert len(small) < 0.6 * len(frame)
    back = tables.restore(
        small, held(frame[["ts", "device"]]), kind=kind, nan_policy=policy, **WHERE
    )
    assert type(back) is type(small)
    assert nw.from_native(back).columns == ["ts", "device", "site", "temp", "volt", "limit", "note"]
    for name, bound in BOUNDS.items():
        present = frame[name].notna()
        assert (abs(column(back, name) - frame[name])[present] <= bound).all()
        if policy == "split":
            assert_array_equal(nw.from_native(back)[name].is_null(), ~present)


def test_restore_across_libraries_units_and_unknown_keys(held):
    times = np.array([0, 4, 0, 2], "M8[s]").astype("M8[ms]")
    small = pl.DataFrame(
        {"device": pl.Series(list("aabb"), dtype=pl.Categorical), "ts": times, "y": [0, 8, 5, 3]}
    )
    at = pd.DataFrame(
        {"device": list("bacaa"), "ts": np.array([1, 3, 1, 9, 0], "M8[s]").astype("M8[ns]")}
    )
    assert_array_equal(
        column(tables.restore(small, held(at), **WHERE), "y"), [4, 6, np.nan, np.nan, 0]
    )
    with pytest.raises(ValueError, match=r"'ts' of small holds times without a zone.* UTC"):
        tables.restore(small, held(at.assign(ts=at["ts"].dt.tz_localize("UTC"))), **WHERE)


def test_cases(held):
    frame = pd.DataFrame(
        {"device": list("baab"), "ts": [1, 1, 0, 0], "u": [1, 2, 3, 4], "v": [5, None, 7, 8]}
    )
    keys, X = tables.cases(held(frame), ["v", "u"], **WHERE)
    assert type(keys) is type(held(frame))
    assert column(keys, "device").tolist() == ["b", "a"]
    assert_array_equal(X, [[[8, 5], [4, 1]], [[7, np.nan], [3, 2]]])
    _, X = tables.cases(held(frame[:3]), "u", **WHERE)
    assert [case.tolist() for case in X] == [[[1]], [[3, 2]]]


def test_naming_the_time_or_a_key_in_columns_changes_nothing(held):
    small = held(pd.DataFrame({"k": 7, "t": [0, 4], "v": [0, 8]}))
    at = held(pd.DataFrame({"k": 7, "t": [1]}))
    back = tables.restore(small, at, time="t", by="k", columns=["k", "t", "v"], kind="previous")
    assert nw.from_native(back).rows() == [(7, 1, 0)]


def test_big_endian_columns_of_pandas():
    columns = {"k": np.zeros(3, ">i2"), "t": np.arange(3).astype(">i8"), "v": np.ones(3, ">f4")}
    frame = pd.DataFrame(columns)
    small = tables.reduce(frame, {"v": 0.1}, time="t", by="k")
    assert small.to_numpy().tolist() == [[0, 0, 1], [0, 2, 1]]
    assert tables.restore(small, frame, time="t", by="k")["v"].tolist() == [1, 1, 1]


def test_no_rows(held):
    table = held(fleet("sorted"))[:0]
    assert len(tables.reduce(table, BOUNDS, **WHERE)) == 0
    assert len(tables.restore(held(fleet("sorted")), table, **WHERE)) == 0
    assert np.isnan(column(tables.restore(table, held(fleet("sorted")), **WHERE), "temp")).all()
    assert len(tables.cases(table, "temp", **WHERE)[1]) == 0


@pytest.mark.parametrize(
    ("change", "arguments", "error", "words"),
    [
        ({}, {"epsilon": {"tmp": 1}}, ValueError, "no column 'tmp'"),
        ({}, {"by": "unit"}, ValueError, "no column 'unit'"),
        ({}, {"epsilon": {"note": 1}}, TypeError, "column 'note'"),
        ({}, {"epsilon": {"ts": 1}}, TypeError, "column 'ts'"),
        ({}, {"time": "note"}, TypeError, "column 'note'"),
        ({}, {"epsilon": {"temp": -1}}, ValueError, "column 'temp'"),
        ({}, {"epsilon": {"temp": [1, 2]}}, TypeError, "column 'temp'"),
        ({}, {"epsilon": 0.1}, ValueError, "give each column"),
        ({}, {"method": "m4"}, ValueError, "method"),
        ({}, {"method": "deadband", "n_points": 9}, ValueError, "n_points"),
        ({}, {"nan_policy": "raise"}, ValueError, "column 'temp' .* missing"),
        ({"ts": pd.NaT}, {}, ValueError, "column 'ts' .* row 77"),
        ({"limit": np.nan}, {"time": "limit"}, ValueError, "column 'limit' .* row 77"),
        ({"volt": np.inf}, {}, ValueError, "column 'volt' .* index 77"),
        ({"limit": 0.5}, {"epsilon": {"temp": "limit"}}, ValueError, "column 'limit' .* row 77"),
        ({"limit": np.nan}, {"epsilon": {"temp": "limit"}}, ValueError, "'limit' .* row 77"),
    ],
)
def test_bad_input_is_named(held, change, arguments, error, words):
    frame = fleet("interleaved")
    for name, value in change.items():
        frame.loc[77, name] = value
    with pytest.raises(error, match=words):
        tables.reduce(held(frame), **{"epsilon": BOUNDS, **WHERE, **arguments})


def test_only_tables_in_memory_are_taken():
    for frame, words in ((pl.LazyFrame({"y": [1]}), "collect it first"), ({"y": [1]}, "a dict$")):
        with pytest.raises(TypeError, match=f"must be a pandas, Polars or PyArrow table.*{words}"):
            tables.reduce(frame, {"y": 1})
