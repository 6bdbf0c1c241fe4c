"""A user's table and arguments: checked, and then read a part at a time."""

from __future__ import annotations

import decimal
import json
import math
import numbers
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_polars_dataframe

from tsdistill.tables._arrow import convert, join, plain_type, types
from tsdistill.tables._file.columns import ranks, size_of, value_type
from tsdistill.tables._file.container import MAX_PART_ROWS, Settings
from tsdistill.tables._file.times import nanoseconds, tick_of
from tsdistill.tables._table import as_names

#: A part ends at this many bytes, if it has not reached its rows by then.
PART_BYTES = 2**29
PART_ROWS = MAX_PART_ROWS
#: Of a pandas or Polars frame, so that no copy of the whole is made.
ROWS_CONVERTED = 2**20

_SLICES_PER_PART = 8
_GREATEST_BOUND = 2**53  # in ticks: a float holds every integer up to it


def open_table(frame: Any, epsilon: Any, time: Any, by: Any) -> tuple[Settings, Iterator[Any]]:
    """Check the arguments of `write`, and return them with the frame's record batches."""
    n_rows = None
    if is_pandas_dataframe(frame):
        from tsdistill.tables._file.pandas_frames import from_pandas

        schema, tables = from_pandas(frame, ROWS_CONVERTED)
    elif is_polars_dataframe(frame):
        from tsdistill.tables._file.polars_frames import from_polars

        schema, tables = from_polars(frame, ROWS_CONVERTED)
    elif isinstance(frame, pa.Table | pa.RecordBatch):
        schema, tables, n_rows = frame.schema, iter([frame]), frame.num_rows
    elif hasattr(type(frame), "__arrow_c_stream__") and not hasattr(type(frame), "to_frame"):
        is_reader = isinstance(frame, pa.RecordBatchReader)  # whose errors then keep their types
        stream = frame if is_reader else pa.RecordBatchReader.from_stream(frame)
        schema, tables = stream.schema, iter(stream)
    else:
        raise TypeError(
            "frame must be a table that gives an Arrow stream, as those of pandas, Polars, PyArrow "
            f"and DuckDB do, not a {type(frame).__name__}: read, collect or convert it first, or "
            "use tsdistill.dask.write_table"
        )
    batches: Iterator[Any] = (batch for table in tables for batch in _batches_of(table))
    schema, batches = settle_range_index(schema, batches, n_rows)
    return _check(schema, epsilon, time, by), batches


def settle_range_index(
    schema: Any, batches: Iterator[Any], n_rows: int | None
) -> tuple[Any, Iterator[Any]]:
    """Deal with a pandas index that only the metadata holds, and that would not follow the sort.

    One that has a name, and still has `n_rows` values, becomes a column. Any other is forgotten.
    """
    facts = schema.pandas_metadata or {}
    index, *_ = facts.get("index_columns") or [None]
    if not isinstance(index, dict):
        return schema, batches
    name, labels = index["name"], range(index["start"], index["stop"], index["step"])
    if name is None and labels == range(len(labels)):
        return schema, batches
    facts["index_columns"] = []
    if isinstance(name, str) and name not in schema.names and len(labels) == n_rows:
        kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        facts["columns"].append({"name": name, "field_name": name, **kinds})
        facts["index_columns"] = [name]
        schema, batches = schema.append(pa.field(name, pa.int64())), _label(batches, name, labels)
    return schema.with_metadata(schema.metadata | {b"pandas": json.dumps(facts)}), batches


def _label(batches: Iterator[Any], name: str, labels: range) -> Iterator[Any]:
    for batch in batches:
        own, labels = labels[: len(batch)], labels[len(batch) :]
        yield batch.append_column(name, pa.array(np.arange(own.start, own.stop, own.step)))


def bound_in_ticks(settings: Settings, name: str) -> float:
    """A column's bound, in the unit of the numbers that code it."""
    bound, kind = settings.bounds.get(name, 0), plain_type(settings.schema.field(name).type)
    if not bound or types.is_floating(kind):
        return bound
    if types.is_date64(kind):  # must stay a whole number of days
        return 0
    exact = min(Fraction(bound), Fraction(str(bound))) / (tick_of(kind) or 1)
    return min(math.floor(exact * Fraction(10) ** getattr(kind, "scale", 0)), _GREATEST_BOUND)


def parts(schema: Any, batches: Iterator[Any]) -> Iterator[list[Any]]:
    """Yield the plain columns of each part. The list is emptied before the next part is read."""
    kinds = {field.name: plain_type(field.type) for field in schema}
    chunks: dict[str, list[Any]] = {name: [] for name in kinds}
    n_rows = n_bytes = 0
    for batch in batches:
        if not kinds and batch.num_rows:
            raise ValueError("frame has rows, but no columns")
        step = max(batch.num_rows * PART_BYTES // (_SLICES_PER_PART * size_of(batch) + 1), 1)
        start = 0
        while start < batch.num_rows or not (start or all(chunks.values())):
            piece = batch.slice(start, min(step, PART_ROWS - n_rows))
            for (name, kind), column in zip(kinds.items(), piece.columns, strict=True):
                with naming_column(name):
                    chunks[name].append(plain := convert(column, kind))
                n_bytes += size_of(plain.indices if types.is_dictionary(kind) else plain)
            start, n_rows = start + piece.num_rows, n_rows + piece.num_rows
            if n_rows == PART_ROWS or n_bytes >= PART_BYTES:
                yield from _joined(chunks)
                n_rows = n_bytes = 0
    if any(chunks.values()):
        yield from _joined(chunks)


def _joined(chunks: dict[str, list[Any]]) -> Iterator[list[Any]]:
    """Empty the chunks into a part, or into several if a dictionary would outgrow its indices."""
    try:
        merged = {k: join(own) for k, own in chunks.items() if "dictionary<" in str(own[0].type)}
    except pa.ArrowException:  # never for a single chunk
        half = len(next(iter(chunks.values()))) // 2
        for piece in (slice(half), slice(half, None)):
            yield from _joined({name: own[piece] for name, own in chunks.items()})
        chunks.update({name: [] for name in chunks})
        return
    columns = []
    for name in chunks:
        columns.append(merged.pop(name) if name in merged else join(chunks[name]))
        chunks[name] = []
        pa.default_memory_pool().release_unused()  # or the part would be held twice
    yield columns
    columns.clear()


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, NotImplementedError, pa.ArrowTypeError, pa.ArrowCapacityError) as error:
        raise ValueError(f"the column {name!r} cannot be stored: {error}") from error


def _batches_of(table: Any) -> list[Any]:
    """An empty table gives one empty batch, which carries its dictionaries."""
    if isinstance(table, pa.RecordBatch):
        return [table]
    if table.num_rows or not table.num_columns:
        return table.to_batches()
    columns = [c.chunk(0) if c.num_chunks else pa.nulls(0, c.type) for c in table.columns]
    return [pa.record_batch(columns, schema=table.schema)]


def _check(schema: Any, epsilon: Any, time: Any, by: Any) -> Settings:
    if repeated := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise ValueError(f"frame has several columns named {repeated[0]!r}: rename them")
    kinds = {field.name: plain_type(field.type) for field in schema}
    for field in schema:
        if "run_ends: int16" in str(field.type):  # a block may be longer than they can count
            raise ValueError(f"the column {field.name!r} has run ends of 16 bits: widen them")
        if "dictionary<values=extension<" in str(field.type):  # Arrow cannot read such a schema
            raise ValueError(
                f"the column {field.name!r} holds categories of a type such as intervals or "
                "periods, which cannot be stored: convert it to text, or to that type"
            )

    def known(label: Any, argument: str) -> str:
        if str(label) not in kinds:  # Arrow's names are text, and pandas' need not be
            raise ValueError(
                f"{argument} names {label!r}, but frame has no such column: "
                f"it has {schema.names!r:.300}"
            )
        return str(label)

    keys = list(dict.fromkeys(known(label, "by") for label in as_names(by)))
    for name in keys:
        try:
            ranks(pa.nulls(0, value_type(kinds[name])))
        except (NotImplementedError, TypeError):
            raise ValueError(f"by names {name!r}, whose type {kinds[name]} has no order") from None
    time = _own_time(schema, keys) if time is None else known(time, "time")
    if time is not None and types.is_null(kinds[time]):  # as in an empty table made of lists
        time = None
    elif time is not None:
        _check_time(time, kinds[time], keys)
    if not hasattr(epsilon, "keys"):
        raise ValueError(
            f"epsilon must map columns to their bounds, not be {epsilon!r:.60}: pass a dict, "
            "which may be empty"
        )
    bounds = {}
    for label, given in dict(epsilon).items():
        name = known(label, "epsilon")
        bounds[name] = _as_bound(given, name, kinds[name])
        if bounds[name] and name in keys:
            raise ValueError(f"the column {name!r} is a key, so it must be exact: give it no bound")
    return Settings(schema, time, keys, bounds, set())


def _own_time(schema: Any, keys: list[str]) -> str | None:
    """The time index that the table had in pandas. No column is taken for the time unasked."""
    kinds = {field.name: field.type for field in schema if field.name not in keys}
    index = (schema.pandas_metadata or {}).get("index_columns", ())
    timed = [
        name
        for name, kind in kinds.items()
        if name in index and (tick_of(kind) or "pandas.period" in str(kind))
    ]
    if len(timed) == 1:
        return timed[0]
    for name, kind in kinds.items():
        if types.is_timestamp(kind) or types.is_date(kind):
            raise ValueError(
                f"the column {name!r} holds times, but time is not given: name it as time"
            )
    return None


def _check_time(name: str, kind: Any, keys: list[str]) -> None:
    if name in keys:
        raise ValueError(f"the column {name!r} is both time and a key: leave it out of by")
    if not (tick_of(kind) or types.is_integer(kind) or kind in (pa.float32(), pa.float64())):
        raise ValueError(
            f"time names {name!r}, which holds {kind}: convert it to times, durations or numbers"
        )


def _as_bound(given: Any, name: str, kind: Any) -> float:
    is_number = isinstance(given, numbers.Real | decimal.Decimal) and not isinstance(
        given, bool | np.timedelta64
    )
    bound: float | None
    if tick_of(kind):
        wanted, bound = "a duration of at least 0, such as '500ms'", nanoseconds(given)
        bound = 0 if is_number and given == 0 else bound
    elif types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
        wanted, bound = "a finite number of at least 0", float(given) if is_number else None
    elif is_number and given >= 0 and (types.is_null(kind) or (kind == pa.bool_() and not given)):
        return 0  # a partition whose values are all missing may have lost its type
    else:
        raise ValueError(
            f"the column {name!r} holds {kind}, which takes no bound: leave it out, "
            "and it is stored exactly"
        )
    if bound is None or not 0 <= bound < math.inf:
        raise ValueError(
            f"the column {name!r} holds {kind}, so its bound must be {wanted}, not {given!r:.60}"
        )
    return bound
