"""Tables for the tests of table files, and a comparison of what comes back."""

import datetime as dt
import uuid
import zlib
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill.tables._file import blocks, source

WHERE = {"time": "ts", "by": "device"}
BOUNDS = {"temp": 0.1, "count": 3}
FIRST = dt.datetime(2026, 1, 1)


def fleet(n_devices=5, n_steps=200, seed=0):
    """Devices that report in turn, about once a second, with some nulls and NaN."""
    rng = np.random.default_rng(seed)
    step, device = np.divmod(np.arange(n_devices * n_steps), n_devices)
    temp = 20 + device + np.sin(step / 20) + rng.normal(0, 0.1, len(step))
    temp[rng.random(len(step)) < 0.02] = np.nan
    jitter = rng.integers(0, 300, len(step))
    return pa.table(
        {
            "device": [f"pump {number:03}" for number in device],
            "ts": np.datetime64(FIRST, "ms") + (1000 * step + jitter).astype("m8[ms]"),
            "temp": pa.array(temp, mask=rng.random(len(step)) < 0.05),
            "count": rng.integers(0, 9, len(step)).cumsum(),
            "mode": pa.array(np.where(step % 70 < 60, "run", "idle")).dictionary_encode(),
            "row": np.arange(len(step)),
        }
    )


def in_order(table):
    return table.sort_by([("device", "ascending"), ("ts", "ascending")])


def shrink(monkeypatch, block_rows=64, part_rows=2**22):
    """Let a small table have many blocks and parts, and be cut by time."""
    monkeypatch.setattr(blocks, "BLOCK_ROWS", block_rows)
    monkeypatch.setattr(blocks, "LEAST_ROWS_CUT_BY_TIME", 100)
    monkeypatch.setattr(blocks, "LEAST_RUN", 16)
    monkeypatch.setattr(source, "PART_ROWS", part_rows)


def assert_within(back, table, bounds):
    assert back.schema.equals(table.schema, check_metadata=True)
    back.validate(full=True)
    for name, ours, theirs in zip(table.column_names, back.columns, table.columns, strict=True):
        if name not in bounds:
            assert repr(ours.to_pylist()) == repr(theirs.to_pylist()), name  # NaN and -0.0 too
            continue
        assert pc.is_null(ours).equals(pc.is_null(theirs)), name
        for a, b in zip(ours.drop_null().to_pylist(), theirs.drop_null().to_pylist(), strict=True):
            assert repr(a) == repr(b) or abs(a - b) <= bounds[name], name


def every_type():
    """A column of four rows, one of them null, for each kind of Arrow type."""
    text, numbers = ["a", None, "", "ü longer than twelve bytes"], [3, None, 0, 100]
    floats, lists = [-0.0, None, float("nan"), float("inf")], [["a", None], None, [], ["b" * 20]]
    cents = [Decimal("1.25"), None, Decimal("-7.00"), Decimal("0.01")]
    columns = {"null": pa.nulls(4), "bool": pa.array([True, None, False, True])}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        limits = np.iinfo(name)
        columns[name] = pa.array([limits.min, None, limits.max, 1], name)
    for name in ("string", "large_string", "string_view", "binary", "large_binary", "binary_view"):
        columns[name] = pa.array(text, name)
    for name in ("date32", "time32[s]", "time64[us]", "duration[ns]", "timestamp[s]"):
        columns[name] = pa.array(numbers, name)
    entries = pa.array(["unused", "b", None, "b"])
    return columns | {
        "float16": pa.array(np.array(floats, "f2"), mask=np.arange(4) == 1),
        "float32": pa.array(floats, "float32"),
        "float64": pa.array(floats),
        "date64": pa.array([FIRST.date(), None, dt.date(1, 1, 1), dt.date.max], "date64"),
        "zoned": pa.array(numbers, pa.timestamp("ns", "Asia/Kolkata")),
        "interval": pa.array(
            [(1, 2, 3), None, (0, 0, 0), (-1, 5, 9)], pa.month_day_nano_interval()
        ),
        "decimal128": pa.array(cents, pa.decimal128(9, 2)),
        "decimal256": pa.array(cents, pa.decimal256(50, 2)),
        "wide decimal": pa.array([2**63, None, -(10**37), 1], pa.decimal128(38, 0)),
        "fixed": pa.array([b"ab", None, b"\0\0", b"cd"], pa.binary(2)),
        "uuid": pa.array([uuid.UUID(int=7).bytes, None, bytes(16), b"\xff" * 16], pa.uuid()),
        "dictionary": pa.DictionaryArray.from_arrays(pa.array([3, None, 2, 1], "int8"), entries),
        "ordered": pa.DictionaryArray.from_arrays([1, None, 0, 1], [9.5, 2.5], ordered=True),
        "dictionary of views": pa.array(text, "string_view").dictionary_encode(),
        "list": pa.array([[1.5, float("nan")], None, [], [None]]),
        "list of views": pa.array(lists, pa.large_list(pa.string_view())),
        "list of codes": pa.array(lists, pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        "list view": pa.array([[1], None, [], [2, 3]], pa.list_view(pa.int8())),
        "fixed list": pa.array([["a"], None, [None], ["b"]], pa.list_(pa.string_view(), 1)),
        "struct": pa.array(
            [{"a": 1, "b": "x"}, None, {}, {"b": "y"}],
            pa.struct({"a": pa.int8(), "b": pa.string_view()}),
        ),
        "map": pa.array([{"k": 1}, None, {}, {"l": None}], pa.map_(pa.string_view(), pa.int8())),
        "union": pa.UnionArray.from_sparse(
            pa.array([0, 0, 1, 1], "int8"), [pa.array(numbers), pa.array(text)]
        ),
        "runs": pc.run_end_encode(pa.array([5, None, 7, 7])),
    }


def digests(table):
    """Checksums of the bits of the columns that may differ from what was written."""
    found = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name in ("ts", *BOUNDS):
            bits = column.combine_chunks().view(pa.int64())
            found[name] = zlib.crc32(repr(bits.to_pylist()).encode())
    return found
