"""Numbering the groups of a table's rows by their keys."""

from __future__ import annotations

from typing import Any

import narwhals as nw
import numpy as np

from tsdistill._input.arrays import Array, Indices, is_null
from tsdistill.tables import _arrow

# With fewer rows than this in the average run of equal keys, numbering every row is quicker.
_ROWS_PER_RUN = 4
_ROWS_SAMPLED = 1024


def group_rows(keys: list[nw.Series[Any]], n_rows: int) -> tuple[Indices | None, Indices]:
    """Return the rows group by group, or None if they lie so already, and the groups' offsets.

    Groups come in the order of their first rows, and keep the order of their own.
    """
    if not keys or n_rows == 0:
        return None, np.unique([0, n_rows])
    keys = list(map(_comparable, keys))
    starts = _run_starts(keys, n_rows)
    numbers = _number_rows(keys if starts is None else [key[starts] for key in keys])
    if not (numbers[1:] < numbers[:-1]).any():
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        return None, np.append(firsts if starts is None else starts[firsts], n_rows)
    if starts is not None:
        numbers = np.repeat(numbers, np.diff(starts, append=n_rows))
    return stable_order(numbers), np.append(0, np.bincount(numbers).cumsum())


def keys_at(keys: list[nw.Series[Any]], rows: Indices) -> list[tuple[Any, ...]]:
    """The keys of some rows as Python values, which compare across dtypes and libraries."""
    columns = (map(_hashable, key[rows].to_list()) for key in keys)
    return list(zip(*columns, strict=True)) if keys else [()] * len(rows)


def _hashable(item: Any) -> Any:
    if isinstance(item, dict | list):
        return repr(item)
    return None if is_null(item) or item != item else item


def _comparable(key: nw.Series[Any]) -> nw.Series[Any]:
    """The key in the form that compares fastest, with NaN as null and one sign of zero."""
    native = key.to_native()
    if key.implementation.is_pandas() and getattr(native.dtype, "storage", "") == "pyarrow":
        key = nw.from_native(native.array.__arrow_array__(), series_only=True)
    if key.implementation.is_pyarrow():
        key = nw.from_native(_arrow.comparable(key.to_native()), series_only=True)
    return key.fill_nan(None) + 0.0 if key.dtype.is_float() else key


def _run_starts(keys: list[nw.Series[Any]], n_rows: int) -> Indices | None:
    """Rows at which the key may change, with every one at which it does. None if most may."""
    for n in (min(n_rows, _ROWS_SAMPLED), n_rows):
        changes = [_changes(key[:n]) for key in keys]
        if max(map(len, changes)) > n // _ROWS_PER_RUN:
            return None
    return np.unique(np.concatenate([[0], *changes]).astype(np.intp))


def _changes(key: nw.Series[Any]) -> Array:
    native = key.to_native()
    if key.implementation.is_pandas() and (objects := _objects_of(native)) is not None:
        addresses = np.frombuffer(objects.data, np.intp)  # one object is one key
        return np.flatnonzero(addresses[1:] != addresses[:-1]) + 1
    if key.implementation.is_pyarrow() and _arrow.is_text(native):
        changes = _arrow.changes_of_text(native)
    else:
        changes = (key[1:] != key[:-1]).fill_null(False).arg_true().to_numpy() + 1
    if key.null_count():
        changes = np.append(changes, np.flatnonzero(np.diff(key.is_null().to_numpy())) + 1)
    return changes


def _objects_of(column: Any) -> Array | None:
    holds_objects = column.dtype == object or getattr(column.dtype, "storage", "") == "python"
    return np.ascontiguousarray(column.array, object) if holds_objects else None


def _number_rows(keys: list[nw.Series[Any]]) -> Array:
    """Number the distinct keys from 0, in the order in which they first appear."""
    numbers = _factorize(keys[0])
    for key in keys[1:]:
        further = _factorize(key)
        pairs = numbers.astype(np.int64) * (int(further.max()) + 1) + further
        numbers = _factorize(nw.new_series("pairs", pairs, backend=key.implementation))
    return numbers


def _factorize(key: nw.Series[Any]) -> Array:
    """Narwhals has no call for this, and each library has a quick one."""
    native = key.to_native()
    if key.implementation.is_pyarrow():
        encoded = native.dictionary_encode(null_encoding="encode")
        return np.concatenate([part.indices for part in encoded.chunks])
    if key.implementation.is_polars():
        first_row = nw.get_native_namespace(key).col("row").first().over("key")
        firsts = native.to_frame("key").with_row_index("row").select(first_row)["row"].to_numpy()
        return (np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts]
    return native.factorize(use_na_sentinel=False)[0]


def stable_order(numbers: Array) -> Indices:
    """NumPy sorts 16-bit integers in linear time, so sort by 16 bits at once."""
    order = np.argsort(numbers.astype(np.uint16), kind="stable")
    for shift in range(16, int(numbers.max()).bit_length(), 16):
        order = order[np.argsort((numbers >> shift).astype(np.uint16)[order], kind="stable")]
    return order
