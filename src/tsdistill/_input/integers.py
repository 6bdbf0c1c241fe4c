"""Integers beyond 2**53, which float64 rounds."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, is_within
from tsdistill._input.frames import columns_of, is_frame, unwrap_arrow

#: float64 holds every integer up to here.
GREATEST_EXACT = 2.0**53 - 1
_LOW_BITS = 2047  # a 64-bit integer without these is exact in float64


def low_bits_of(given: Any, array: Array) -> Array | None:
    """What float64 rounds off each value of `given`, whose `as_array` is `array`. None if nothing.

    A list, a frame or a column with nulls has lost it already, so it is read from `given` again.
    """
    if array.itemsize < 8 or (array.dtype.kind == "f" and _is_of_floats(given)):
        return None
    if is_within(array, GREATEST_EXACT, allow_nan=True):
        return None
    if array.dtype.kind != "f":
        low = array & array.dtype.type(_LOW_BITS)
        return ((array - low).astype(float) - array.astype(float)) + low.astype(float)
    if is_frame(given):
        low_bits = np.column_stack(list(map(_low_bits_of_items, columns_of(given))))
    else:
        low_bits = _low_bits_of_items(given)
    return low_bits if low_bits.any() else None


def wide_integers(given: Any, array: Array) -> Array | None:
    """The values as int64 or uint64, if all are such and float64 would round one. Missing is 0."""
    low_bits = low_bits_of(given, array)
    if low_bits is None or array.dtype.kind != "f":
        return None if low_bits is None else array
    rounded = np.where(np.isnan(array), 0, array).ravel().tolist()
    if not all(map(float.is_integer, rounded)):
        return None
    items = [int(a) + int(b) for a, b in zip(rounded, low_bits.ravel().tolist(), strict=True)]
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= min(items) and max(items) <= np.iinfo(dtype).max:
            return np.array(items, dtype).reshape(array.shape)
    return None


def flat_indices(values: Array) -> Array:
    """Each value's flat index, or NaN if it is missing: floats that stand for `wide_integers`."""
    return np.where(np.isnan(values), np.nan, np.arange(values.size).reshape(values.shape))


def integers_at(integers: Array, places: Array) -> Array:
    """The integers at some of their `flat_indices`, masked where one of those is NaN."""
    is_missing = np.isnan(places)
    held = np.asarray(integers.take(np.where(is_missing, 0, places).astype(np.intp)))
    return np.ma.masked_array(held, is_missing) if is_missing.any() else held


def _is_of_floats(column: Any) -> bool:
    if type(column) is np.ndarray:
        return column.dtype.kind == "f"
    if is_frame(column):
        return all(map(_is_float, getattr(column, "dtypes", [None])))
    return _is_float(getattr(column, "dtype", None) or getattr(column, "type", None))


def _is_float(dtype: Any) -> bool:
    if hasattr(dtype, "kind"):
        return dtype.kind == "f"
    return str(dtype).startswith(("Float", "float", "double"))  # Polars and Arrow


def _low_bits_of_items(values: Any) -> Array:
    if _is_of_floats(values):
        return np.zeros(len(values))
    values = unwrap_arrow(values)
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            values = getattr(values, method)()
    items = np.array(values, object)
    low_bits = [
        int(item) - int(float(item)) if isinstance(item, int | np.integer) else 0
        for item in items.flat
    ]
    return np.array(low_bits, float).reshape(items.shape)
