"""From a table to its kept rows and back, checked at every row."""

import datetime
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tsdistill as td
from tsdistill import tables
from tsdistill.tables import _keys, _reduce

NULLABLE = {pa.int8(): pd.Int8Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.int64(): pd.Int64Dtype()}
LIBRARIES = {
    "pandas": lambda table: table.to_pandas(types_mapper=NULLABLE.get),
    "pandas of arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "arrow": lambda table: pa.concat_tables([table[: len(table) // 3], table[len(table) // 3 :]]),
}
BERLIN = pa.timestamp("us", "Europe/Berlin")
FIRST_TWO_OCLOCK = int(pd.Timestamp("2026-10-25", tz="UTC").timestamp()) * 10**6
HOUR = 3600 * 10**6


@pytest.fixture(params=LIBRARIES)
def held(request):
    """Turns columns into each library's table."""
    return lambda **columns: LIBRARIES[request.param](pa.table(columns))


def items(table, name):
    values = nw.from_native(table)[name].to_list()
    return [None if np.ndim(item) == 0 and pd.isna(item) else item for item in values]


def dtype(table, name):
    return table[name].type if isinstance(table, pa.Table) else table[name].dtype


def round_trip(table, epsilon, *, by=None, method="rdp", limit=None, **options):
    options = {"time": "t", "by": by, **options}
    small = tables.reduce(table, epsilon, method=method, max_interval=limit, **options)
    kind = "previous" if method == "deadband" else "linear"
    return small, tables.restore(small, table, kind=kind, max_gap=limit, **options)


def typed(values, dtype, mask=None):
    gaps = np.zeros(len(values)) if mask is None else mask
    return pa.array([None if gap else v for v, gap in zip(values, gaps, strict=True)], dtype)


# Each takes a list of small integers, and which rows are null.
KEYS = [
    lambda k, mask: typed([f"unit {i}" for i in k], pa.string(), mask),
    lambda k, mask: typed([f"unit {i}" for i in k], pa.string(), mask).dictionary_encode(),
    lambda k, mask: typed([2**64 - 1 - i for i in k], pa.uint64(), mask),
    lambda k, mask: typed([i * 60 - 120 for i in k], pa.int8(), mask),
    lambda k, mask: typed([i / 3 for i in k], pa.float32(), mask),
    lambda k, mask: typed([FIRST_TWO_OCLOCK + i * HOUR for i in k], BERLIN, mask),
    lambda k, mask: typed(k, pa.date32(), mask),
    lambda k, mask: typed([10**30 + i for i in k], pa.decimal128(38), mask),
]
TIMES = [
    lambda t, mask: typed([2**62 + i for i in t], pa.int64(), mask),
    lambda t, mask: typed([i / 4 for i in t], pa.float64(), mask),
    lambda t, mask: typed([FIRST_TWO_OCLOCK + i * HOUR // 60 for i in t], BERLIN, mask),
    lambda t, mask: typed(t, pa.duration("ns"), mask),
    lambda t, mask: typed(t, pa.date32(), mask),
]
NUMBERS = [
    lambda v, mask: typed([i / 8 for i in v], pa.float64(), mask),
    lambda v, mask: typed([i / 2 for i in v], pa.float32(), mask),
    lambda v, mask: typed([i % 100 for i in v], pa.int8(), mask),
    lambda v, mask: typed([2**63 + i for i in v], pa.uint64(), mask),
    lambda v, mask: typed([Decimal(i) / 10 for i in v], pa.decimal128(9, 1), mask),
]
STATES = [*KEYS[:2], KEYS[5], lambda k, mask: typed([i > 1 for i in k], pa.bool_(), mask)]


def random_table(rng, has_untimed_rows):
    n = int(rng.choice([1, 9, 150, 150]))

    def draw(makers, values, null_shares=(0, 0, 0.05, 0.6)):
        return makers[rng.integers(len(makers))](values.tolist(), nulls(rng.choice(null_shares)))

    def nulls(share):
        return (rng.random(n) < share).repeat(rng.choice([1, 7]))[:n]

    def steps(chance, size):
        return ((rng.random(n) < chance) * rng.integers(-size, size + 1, n)).cumsum()

    groups = rng.integers(0, rng.integers(1, 5), n)
    ticks = (rng.random(n) < rng.choice([0.05, 0.3, 1])).cumsum()
    columns = {
        "k": draw(KEYS, np.sort(groups) if rng.random() < 0.4 else groups, [0, 0.1]),
        "j": draw(KEYS, np.arange(n) // 100, [0]),
        "t": draw(TIMES, ticks, [0, 0.1] if has_untimed_rows else [0]),
        "a": draw(NUMBERS, steps(0.3, 3) + 500 * (rng.random(n) < 0.02)),
        "b": draw(NUMBERS, steps(0.1, 9)),
        "s": draw(STATES, steps(0.05, 2) % 4),
    }
    table = pa.table(columns)
    return table.take(rng.permutation(n)) if rng.random() < 0.3 else table


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 150), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_every_row_comes_back(library, seeds, monkeypatch):
    monkeypatch.setattr(_reduce, "_BLOCK_ROWS", 64)
    monkeypatch.setattr(_keys, "_ROWS_SAMPLED", 16)
    for seed in seeds:
        rng = np.random.default_rng([seed, len(library)])
        method, policy = ("rdp", "swinging_door", "deadband")[seed % 3], ("split", "omit")[seed % 2]
        source = random_table(rng, policy == "omit")
        bounds = {"a": int(rng.choice([0, 2, 6])), "b": 4, "s": 0}
        bounds = {
            name: bounds[name] for name in rng.permutation(list(bounds))[: rng.integers(1, 4)]
        }
        by = [None, "k", ["j", "k"]][rng.integers(3)]
        table = LIBRARIES[library](source)
        limit = None if pa.types.is_temporal(source["t"].type) or rng.random() < 0.3 else 3
        options = {"by": by, "method": method, "limit": limit, "nan_policy": policy}
        small, back = round_trip(table, bounds, **options)

        assert type(small) is type(back) is type(table)
        assert all(dtype(small, name) == dtype(table, name) for name in source.column_names)
        is_timed = source["t"].is_valid().to_pylist()
        for name, bound in bounds.items():
            is_held = name == "s" or method == "deadband"
            if is_held and library != "pandas":
                assert dtype(back, name) == dtype(table, name), seed
            rows = zip(items(table, name), items(back, name), is_timed, strict=True)
            for row, (value, restored, has_time) in enumerate(rows):
                where = seed, name, row
                if not has_time or (value is None and policy == "split"):
                    assert restored is None, where
                elif value is not None and name == "s":
                    assert restored == value, where
                elif value is not None:
                    rounding = 0 if is_held else max(abs(float(value)) * 2**-52, 1e-4)
                    assert abs(Fraction(restored) - Fraction(value)) <= bound + rounding, where


def test_rows_that_share_a_stamp(held):
    table = held(t=[0, 1, 1, 2], v=[0, 500, 0, 0])
    small, back = round_trip(table, {"v": 0.1})
    assert items(back, "v") == [0, 500, 0, 0]
    for at, expected in (([1], [0]), ([1, 2, 1], [500, 0, 0]), ([1, 1, 1], [0, 0, 0])):
        assert items(tables.restore(small, held(t=at), time="t"), "v") == expected
    quiet = held(t=np.arange(4000) // 4, v=np.arange(4000) % 2 / 20)
    assert len(tables.reduce(quiet, {"v": 0.1}, time="t")) == 2


@pytest.mark.parametrize("method", ["rdp", "swinging_door", "deadband"])
def test_columns_that_take_turns_at_one_stamp(held, method):
    table = held(t=np.arange(400) // 4, a=[1, None] * 200, b=[None, 2] * 200, s=["on", None] * 200)
    small, back = round_trip(table, {"a": 0, "b": 0, "s": 0}, method=method, nan_policy="omit")
    assert len(small) <= 8
    assert (items(back, "a"), items(back, "b")) == ([1] * 400, [2] * 400)


@pytest.mark.parametrize("method", ["rdp", "swinging_door", "deadband"])
def test_states_are_held_beside_numbers(held, method):
    mode = ["run"] * 3 + ["fault"] + ["run"] * 4
    table = held(t=range(8), mode=mode, is_on=[True] * 6 + [False] * 2, v=[1.0] * 8)
    small, back = round_trip(table, {"mode": 0, "is_on": 0.5, "v": 1}, method=method)
    assert items(small, "t") == [0, 3, 4, 6, 7]
    assert all(back[name].equals(table[name]) for name in ("mode", "is_on"))
    between = tables.restore(small, held(t=[-1, 2.9, 3.5, 8]), time="t")
    assert items(between, "mode") == [None, "run", "fault", None]
    assert items(between, "is_on") == [None, True, True, None]


@pytest.mark.parametrize("dtype", [bool, int])
def test_many_flags_at_repeated_stamps(dtype):
    i = np.arange(150_000)  # enough that a quadratic time would run into the timeout
    flags = {"a": (i % 3 == 2).astype(dtype), "b": (i % 40 > 1).astype(dtype)}
    back = round_trip(pl.DataFrame({"t": i // 2, **flags}), {"a": 0, "b": 0})[1]
    assert all(np.array_equal(back[name], values) for name, values in flags.items())


def test_null_states(held):
    table = held(t=[0, 1, 2, 3, 4, 4, 4, 5], s=["a", None, None, "a", "b", None, "c", None])
    assert items(round_trip(table, {"s": 0})[1], "s") == items(table, "s")
    assert items(round_trip(table, {"s": 0}, nan_policy="omit")[1], "s") == [*"aaaabbc", None]
    with pytest.raises(ValueError, match=r"column 's' .* missing value .* 1"):
        tables.reduce(table, {"s": 0}, nan_policy="raise")


def test_a_budget_is_a_ceiling_for_states_too(held):
    table = held(k=[0] * 20 + [1] * 20, s=list("a" * 7 + "b" * 13 + "ab" * 10), row=range(40))
    rows = items(tables.reduce(table, {"s": 0}, by="k", n_points=4), "row")
    assert rows[:4] == [0, 7, 19, 20]
    assert len(rows) == 7
    assert items(tables.reduce(table, ["s"], by="k", n_points=4), "row")[:4] == [0, 6, 7, 19]


@pytest.mark.parametrize("other", LIBRARIES)
def test_held_values_keep_their_type_in_any_library(held, other):
    counts = [2**64 - 1000, None, 2**64 - 1]
    small = held(t=[0, 2, 4], n=pa.array(counts, pa.uint64()), s=["a", "b", None])
    at = LIBRARIES[other](pa.table({"t": [4, 1, 3, 9]}))
    back = tables.restore(small, at, time="t", kind="previous")
    assert items(back, "n") == [counts[2], counts[0], None, None]
    assert items(back, "s") == [None, "a", "b", None]


def test_pandas_becomes_nullable_only_where_it_must():
    small = pd.DataFrame({"t": [0, 2], "n": np.array([2**64 - 1, 5], "u8"), "on": [True, False]})
    for at, dtypes in (([1], ["uint64", "bool"]), ([1, 3], ["UInt64", "boolean"])):
        back = tables.restore(small, pd.DataFrame({"t": at}), time="t", kind="previous")
        assert back.dtypes[1:].astype(str).tolist() == dtypes
        assert back["n"][0] == 2**64 - 1


def test_decimals(held):
    table = held(t=range(4), v=[Decimal(text) for text in ("0.1", "0.7", "1.1", "2.3")])
    assert items(round_trip(table, {"v": 0})[1], "v") == [0.1, 0.7, 1.1, 2.3]
    long = [Decimal(10**30 + i) for i in (0, 1, 1, 0)]
    assert items(round_trip(held(t=range(4), v=long), {"v": 0}, method="deadband")[1], "v") == long


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="came with a later Polars")
def test_integers_of_128_bits():
    wide = pl.Series([2**70, 2**70, 2**70 + 1, None, 2**70], dtype=pl.Int128)
    table = pl.DataFrame({"t": pl.Series(range(5), dtype=pl.Int128), "v": wide, "k": wide[[0] * 5]})
    assert round_trip(table, {"v": 0}, by="k", method="deadband")[1]["v"].equals(wide)
    assert round_trip(table, {"v": 0}, by="k")[1]["v"][0] == 2.0**70
    assert tables.cases(table, "t")[1].tolist() == [[[0, 1, 2, 3, 4]]]


def test_small_integers_with_nulls_give_float64(held):
    table = held(t=[0, 3, 4], v=pa.array([0, 1, None], pa.int8()))
    assert items(tables.restore(table, held(t=[1]), time="t"), "v") == [1 / 3]
    assert tables.cases(table, "v")[1].dtype == np.float64


def test_a_tolerance_column_that_holds_infinity(held):
    limits = [np.inf] * 3 + [0.5] * 3
    table = held(k=list("aaabbb"), t=[0, 1, 2] * 2, v=[0, 9, 0] * 2, limit=limits)
    back = round_trip(table, {"v": "limit"}, by="k")[1]
    assert (items(back, "v"), items(back, "limit")) == ([0, 0, 0, 0, 9, 0], limits)


def test_outages_stay_empty(held):
    def seconds(values):
        return pa.array(values, pa.timestamp("s"))

    table = held(t=seconds([*range(20), 1000, 1001]), v=[1.0] * 22, s=["on"] * 22)
    limit = datetime.timedelta(seconds=5)
    small = tables.reduce(table, {"v": 1, "s": 0}, time="t", max_interval=limit)
    at = held(t=seconds([12, 19, 24, 25, 1000, 1006, 1007]))
    back = tables.restore(small, at, time="t", max_gap=limit)
    assert items(back, "v") == [1, 1, None, None, 1, None, None]
    assert items(back, "s") == ["on", "on", "on", None, "on", "on", None]


def test_a_track_follows_great_circles(held):
    small, at = held(t=[0, 2], lon=[179, -179], lat=[0, 0], height=[0, 8]), held(t=[1])
    back = tables.restore(small, at, time="t", columns=["lon", "lat", "height"], lonlat=True)
    point = [abs(items(back, name)[0]) for name in ("lon", "lat", "height")]
    assert point == pytest.approx([180, 0, 4])
    for columns in (None, ["lat", "lon"]):
        with pytest.raises(ValueError, match="longitude"):
            tables.restore(small, at, time="t", columns=columns, lonlat=True)


def test_a_burst_far_from_the_first_stamp(held):
    t = np.r_[
        np.datetime64("2025", "ns"), np.datetime64("2026") + np.arange(2000).astype("m8[100ns]")
    ]
    v = np.r_[0, np.round(30000 * np.sin(np.arange(2000) / 100))]
    back = round_trip(held(t=t.astype("M8[ns]"), v=v), {"v": 10})[1]
    assert td.max_diff(v, items(back, "v")) <= 10 + 1e-9


@pytest.mark.parametrize("other", LIBRARIES)
def test_both_two_oclocks_of_autumn_are_keys(held, other):
    hours = pa.array([FIRST_TWO_OCLOCK] * 2 + [FIRST_TWO_OCLOCK + HOUR] * 2, BERLIN)
    table = held(hour=hours, t=[0, 1, 0, 1], v=[1, 2, 7, 8])
    for dtype_of_at in (BERLIN, pa.timestamp("ns", "UTC")):
        at = LIBRARIES[other](pa.table({"hour": hours[::-1].cast(dtype_of_at), "t": [0, 1, 0, 1]}))
        assert items(tables.restore(table, at, time="t", by="hour"), "v") == [7, 8, 1, 2]
    keys = tables.cases(table, "v", time="t", by="hour")[0]
    assert (dtype(keys, "hour"), len(keys)) == (dtype(table, "hour"), 2)


def test_keys_of_other_types_match_exactly(held):
    small = held(k=[2**53, 2**53 + 1, -1, None], t=[0] * 4, v=[1, 2, 3, 4])
    for keys, expected in (
        ([2.0**53, np.nan, -1.5], [1, 4, None]),
        (pa.array([2**53 + 1, 2**64 - 1, None], pa.uint64()), [2, None, 4]),
    ):
        assert (
            items(tables.restore(small, held(k=keys, t=[0] * 3), time="t", by="k"), "v") == expected
        )
    with pytest.raises(TypeError, match="holds time keys in small, but zoned time keys in at"):
        tables.restore(
            *(held(k=pa.array([0], kind), t=[0]) for kind in (pa.timestamp("us"), BERLIN)),
            time="t",
            by="k",
        )


def test_nan_and_null_are_one_key_and_so_are_both_zeros(held):
    table = held(k=[np.nan, 0.0, None, -0.0, -np.nan, 0.0], t=range(6), v=range(6))
    assert tables.cases(table, "v", by="k")[1].tolist() == [[[0, 2, 4]], [[1, 3, 5]]]
    assert items(round_trip(table, {"v": 0}, by="k")[1], "v") == list(range(6))


def dictionary(indices, entries):
    return pa.DictionaryArray.from_arrays(indices, entries)


@pytest.mark.parametrize(
    "chunks",
    [
        [dictionary([0, 0, 1, 1], ["a", "a"])],
        [dictionary([0, None], [None, "a"]), dictionary([1, 1], ["b", None])],
        [dictionary([0, 1], ["a", "a", "b"]), dictionary([1, 1], ["b", "a"])],
        [dictionary([0, 1, 2, None], [np.nan, None, -np.nan])],
    ],
)
def test_dictionaries_with_duplicates_and_nulls(chunks):
    table = pa.table({"k": pa.chunked_array(chunks), "t": range(4), "v": [0, 5, 9, 1]})
    assert items(round_trip(table, {"v": 0}, by="k")[1], "v") == [0, 5, 9, 1]
    assert tables.cases(table, "v", by="k")[1].shape == (1, 1, 4)
    small, back = round_trip(table, {"k": 0})
    assert (len(small), items(back, "k")) == (2, items(table, "k"))


def test_categories_keep_their_type():
    values = {"k": list("baab"), "t": range(4), "v": 0}
    for table in (
        pl.DataFrame(values, schema_overrides={"k": pl.Enum(list("cba"))}),
        pl.DataFrame(values, schema_overrides={"k": pl.Categorical}),
        pd.DataFrame(values).astype({"k": pd.CategoricalDtype(list("cba"), ordered=True)}),
    ):
        keys = tables.cases(table, "v", by="k")[0]
        assert (items(keys, "k"), keys["k"].dtype) == (["b", "a"], table["k"].dtype)
        for back in round_trip(table, {"k": 0})[1], round_trip(table, {"v": 0}, by="k")[1]:
            assert (items(back, "k"), back["k"].dtype) == (values["k"], table["k"].dtype)


def test_polars_needs_neither_pyarrow_nor_pandas():
    script = """
import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import polars as pl
from tsdistill import tables
frame = pl.DataFrame({"k": list("abab"), "t": [0, 0, 1, 1], "v": [1, 2, 3, None], "s": [*"xxyy"]})
for table in frame, frame.cast({"k": pl.Enum(["b", "a"]), "t": pl.Datetime("us", "UTC")}):
    assert tables.cases(table, "v", time="t", by="k")[0]["k"].equals(table["k"][:2])
    small = tables.reduce(table, {"v": 0, "s": 0}, time="t", by="k")
    assert tables.restore(small, table, time="t", by="k", kind="previous").equals(table)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unwatched_columns_of_any_arrow_type():
    text = pa.array(["a", None, "c"], pa.string_view())
    columns = [
        pa.array([["a"], ["b"], None], pa.large_list(text.type)),
        pa.array([[["a"]], [], [["c"]]], pa.list_(pa.list_(text.type, 1))),
        pa.array([[("a", "b")], [], None], pa.map_(text.type, text.type)),
        pa.StructArray.from_arrays([text], ["text"]),
        pa.UnionArray.from_sparse(pa.array([0, 1, 0], pa.int8()), [text, pa.array([1, 2, 3])]),
        dictionary([0, 1, 2], text),
        pc.run_end_encode(pa.array([1, 1, 2])),
        pa.array(np.ones(3, np.float16)),
        pa.nulls(3),
    ]
    names = list(map(str, range(len(columns))))
    table = pa.table([[0, 1, 2], [0, 1, 2], *columns], ["t", "v", *names], metadata={"a": "b"})
    for given in (table, pa.concat_tables([table[:1], table[1:]])):
        small = tables.reduce(given, {"v": 1})
        assert small.schema.equals(table.schema, check_metadata=True)
        back = tables.restore(small, given, time="t", kind="previous")
        for name in names:
            first, _, last = table[name].to_pylist()
            assert small[name].to_pylist() == [first, last]
            assert back[name].to_pylist() == [first, first, last]


def test_text_views_inside_pandas():
    schema = pa.schema({"k": pa.string_view(), "tags": pa.large_list(pa.string_view())})
    views = pa.table({"k": list("aaab"), "tags": [["x"], [], [], ["y"]]}, schema)
    frame = views.to_pandas(types_mapper=pd.ArrowDtype)
    small = tables.reduce(frame.assign(v=0), {"v": 0}, by="k")
    assert (small.index.tolist(), small["tags"].tolist()) == ([0, 2, 3], [["x"], [], ["y"]])


def test_the_result_of_restore_is_no_view_of_its_input():
    at = pd.DataFrame({"t": [0, 1]})
    back = tables.restore(at.assign(v=1), at, time="t")
    back.loc[0, "t"] = 9
    assert at["t"].tolist() == [0, 1]


def test_lists_and_records_as_keys_and_states(held):
    for values in ([[1, 2], [1], [1, 2], [1, 2]], [{"a": 1}, {"a": None}, {"a": 1}, {"a": 1}]):
        table = held(k=values, t=range(4), v=[0, 9, 2, 3])
        assert items(round_trip(table, {"v": 0}, by="k")[1], "v") == [0, 9, 2, 3]
        assert items(round_trip(table, {"k": 0})[1], "t") == [0, 1, 2, 3]


@pytest.mark.parametrize("dtype", [BERLIN, pa.date32(), pa.duration("us")], ids=str)
def test_time_is_never_guessed(held, dtype):
    table = held(seen=pa.array([None, 5, 5], dtype), v=[0, 1, 2])
    for call in (
        lambda **k: tables.reduce(table, {"v": 1}, **k),
        lambda **k: tables.cases(table, "v", **k),
    ):
        with pytest.raises(ValueError, match="'seen' of frame holds times: pass time='seen'"):
            call()
        assert len(call(by="seen")) > 1
