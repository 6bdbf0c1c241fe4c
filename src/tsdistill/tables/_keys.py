"""Grouping a table's rows by their keys.

A key's *code* is its number, from 0, in the order in which the keys first appear. Null and NaN are
one key, and so are the two zeros of a float.
"""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.positions import as_stamps, as_ticks, kind_of_stamps
from tsdistill._kernels import kernels
from tsdistill.tables._columns import (
    Column,
    arrow,
    decoded,
    first_value,
    holds_objects,
    holds_times,
    in_own_library,
    is_categorical,
    missing_mask,
    take,
    wrap,
)

#: A column that its library can compare and hash, or integers that are equal where it is.
_Key: TypeAlias = "Column | Array"

# With fewer rows than this in the average run of equal keys, hashing every row is quicker.
_ROWS_PER_RUN = 4
_ROWS_SAMPLED = 1024  # to judge that; no more rows than this are simply hashed


def group_rows(columns: list[Column], n_rows: int) -> tuple[Indices | None, Indices]:
    """Return the rows group by group, or None if they lie so already, and the groups' offsets.

    Groups come in the order of their first rows, and keep the order of their own.
    """
    if not columns or n_rows == 0:
        return None, np.unique([0, n_rows])
    borders, codes = _codes_of_runs(columns)
    codes = codes.astype(np.intp, copy=False)
    offsets = np.append(0, np.bincount(codes).cumsum())
    if not (codes[1:] < codes[:-1]).any():
        return None, offsets if borders is None else borders[offsets]
    order = kernels.counting_sort(codes, offsets)
    if borders is None:
        return order, offsets
    rows, ends = ranges(borders[order], np.diff(borders)[order])
    return rows, ends[offsets]


def codes_of(column: Column) -> Array:
    """The code of each row."""
    if len(column) == 0:
        return np.zeros(0, np.intp)
    borders, codes = _codes_of_runs([column])
    return codes if borders is None else np.repeat(codes, np.diff(borders))


def stable_order(numbers: Array) -> Indices:
    """A stable argsort of small integers from 0, in linear time."""
    numbers = np.ascontiguousarray(numbers, np.intp)
    return kernels.counting_sort(numbers, np.append(0, np.bincount(numbers).cumsum()))


def float_bits(column: Column) -> Array:
    """Integers that are equal where floats are one key."""
    values = in_own_library(column).cast(nw.Float64).to_numpy()
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.int64)


def ranges(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """Ranges of integers laid end to end, and their offsets."""
    offsets = np.append(0, lengths.cumsum())
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets


def _codes_of_runs(columns: list[Column]) -> tuple[Indices | None, Array]:
    """The borders of runs of one key, and their codes. With no borders, each row is a run."""
    keys: list[Any] = list(map(_as_key, columns))
    n_rows = len(columns[0])
    for n in (_ROWS_SAMPLED, n_rows):
        changes: list[Any] = [_changes(key[:n]) if n_rows > _ROWS_SAMPLED else None for key in keys]
        if any(rows is None or len(rows) > n // _ROWS_PER_RUN for rows in changes):
            return None, combine_codes(list(map(_factorize, keys)))
    starts = np.sort(np.concatenate([[0], *changes]).astype(np.intp), kind="stable")
    starts = starts[np.diff(starts, prepend=-1) > 0]
    firsts = [key[starts] if isinstance(key, np.ndarray) else take(key, starts) for key in keys]
    return np.append(starts, n_rows), combine_codes(list(map(_factorize, firsts)))


def _as_key(column: Column) -> _Key:
    column = in_own_library(column)
    native, library = column.to_native(), column.implementation
    if is_categorical(column):
        if library.is_pandas():
            return native.cat.codes.to_numpy()
        if library.is_pyarrow():
            return arrow().look_up(native, lambda entries: _factorize(_as_key(wrap(entries))))
        column = wrap(native.to_physical())
    elif library.is_pyarrow():
        column = decoded(column)
    elif holds_objects(column) and holds_times(column):  # Python equates the two 02:00 of autumn
        column = wrap(native.infer_objects())
    dtype = column.dtype
    if dtype.is_float():
        return float_bits(column)
    is_narrow = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    if not (is_narrow or dtype == nw.Boolean) or column.null_count():
        return column
    return column.to_numpy()


def _changes(key: _Key) -> Array | None:
    """Rows that may differ from the one before, with all that do. None if that is not known."""
    if isinstance(key, np.ndarray):
        return np.flatnonzero(key[1:] != key[:-1]) + 1
    native = key.to_native()
    if key.implementation.is_pyarrow():
        return arrow().changes(native)
    if key.implementation.is_polars() and key.dtype == nw.Object:
        return None
    if key.implementation.is_polars():
        return native[1:].ne_missing(native[:-1]).arg_true().to_numpy() + 1
    if holds_objects(key) or getattr(native.dtype, "storage", "") == "python":
        objects = np.ascontiguousarray(native.array, object)
        return _changes(np.frombuffer(objects.data, np.intp))  # one object is one key
    return np.flatnonzero((key[1:] != key[:-1]).fill_null(True).to_numpy()) + 1


def combine_codes(codes_by_column: list[Array]) -> Array:
    """The codes of rows that several columns tell apart."""
    codes = codes_by_column[0]
    for further in codes_by_column[1:]:
        codes = _factorize(codes.astype(np.int64) * (int(further.max(initial=0)) + 1) + further)
    return codes


def _factorize(key: _Key) -> Array:
    """Number the keys. Narwhals has no call for this, and each library has its own."""
    if isinstance(key, np.ndarray):
        return kernels.factorize(np.ascontiguousarray(key, np.int64))
    native = key.to_native()
    if key.implementation.is_pyarrow():
        return arrow().factorize(native)
    if key.dtype == nw.Object and key.implementation.is_polars():
        return factorize_values(key)
    if key.dtype == nw.String and key.implementation.is_polars() and len(key) <= _ROWS_SAMPLED:
        return _number_objects(native.to_list())  # one query takes Polars longer
    if key.implementation.is_polars():
        first_row = nw.get_native_namespace(key).col("row").first().over("key")
        firsts = native.to_frame("key").with_row_index("row").select(first_row)["row"]
        return _factorize(firsts.to_numpy())
    try:
        return native.factorize(use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # pandas hashes no lists, arrays or dicts
        return factorize_values(key)


def factorize_values(*columns: Column) -> Array:
    """Codes by exact value, whatever the library and the width, unit or zone of the type."""
    return _number_objects(value for column in columns for value in _exact_values(column))


def _number_objects(values: Iterable[Any]) -> Array:
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], np.intp)


def _exact_values(column: Column) -> list[Any]:
    is_missing = missing_mask(column)
    present = take(column, np.flatnonzero(~is_missing))
    values: Iterator[Any]
    if holds_times(present) and not isinstance(first_value(present), datetime.time | None):
        native = decoded(present).to_native()
        stamps = as_stamps(native, None)
        (ticks, multiplier, divisor), kind = as_ticks(stamps), kind_of_stamps(native, stamps)
        attoseconds = int(multiplier) * 10**18 // int(divisor)
        values = ((kind, tick * attoseconds) for tick in ticks.tolist())
    else:
        items = (item.tolist() if type(item) is np.ndarray else item for item in present.to_list())
        values = ((repr(item),) if isinstance(item, list | dict | set) else item for item in items)
    return [None if skips else next(values) for skips in is_missing.tolist()]
