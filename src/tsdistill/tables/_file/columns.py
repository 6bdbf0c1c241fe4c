"""Plain Arrow columns as NumPy's numbers, and back."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array
from tsdistill.tables._arrow import types


def size_of(rows: Any) -> int:
    """The bytes of a column or a batch."""
    try:
        return rows.nbytes
    except pa.ArrowTypeError:  # older PyArrow cannot tell what share of its buffers a view uses
        return rows.get_total_buffer_size()


def value_type(kind: Any) -> Any:
    return kind.value_type if types.is_dictionary(kind) else kind


def ranks(column: Any) -> Array:
    """Integers that sort as the values do, with NaN and then null last. Equal values get one."""
    if types.is_null(column.type):
        return np.zeros(len(column), np.int32)
    coded = column if types.is_dictionary(column.type) else column.dictionary_encode()
    entries = pa.concat_arrays([coded.dictionary, pa.nulls(1, coded.dictionary.type)])
    codes = coded.indices
    if codes.null_count:
        codes = codes.cast(pa.int64()).fill_null(len(entries) - 1)
    return pc.rank(entries, tiebreaker="dense").to_numpy().astype(np.int32).take(codes.to_numpy())


def number_dtype(kind: Any) -> np.dtype[Any] | None:
    """The dtype in which a type's values are coded, if they are numbers."""
    if types.is_boolean(kind):
        return np.dtype(bool)
    if types.is_decimal(kind):
        return np.dtype(f"i{min(kind.bit_width // 8, 8)}")
    if types.is_floating(kind) or types.is_unsigned_integer(kind):
        return np.dtype(f"{'f' if types.is_floating(kind) else 'u'}{kind.bit_width // 8}")
    if types.is_integer(kind) or (types.is_temporal(kind) and not types.is_interval(kind)):
        return np.dtype(f"i{kind.bit_width // 8}")
    return None


def to_numbers(column: Any) -> Array | None:
    """The values, with anything in the place of a null. None if they are no 64-bit numbers."""
    dtype = number_dtype(column.type)
    if dtype is None:
        return None
    if len(column) == 0:
        return np.empty(0, dtype)
    if dtype.kind == "b":
        return _unpack_bits(column, 1)
    n_words = column.type.bit_width // 8 // dtype.itemsize
    words = np.frombuffer(column.buffers()[1], dtype, (column.offset + len(column)) * n_words)
    words = words.reshape(-1, n_words)[column.offset :]
    if n_words > 1:  # a decimal fits in its first word if the others only repeat the sign
        is_wide = (words[:, 1:] != words[:, :1] >> 63).any(axis=1)
        if (is_wide & validity(column)).any():
            return None
    return words[:, 0]


def from_numbers(values: Array, is_valid: Array | None, kind: Any) -> Any:
    """A column of these values, spread over the rows that are valid."""
    bitmap = None
    if is_valid is not None:
        spread = np.zeros(len(is_valid), values.dtype)
        spread[is_valid] = values
        values, bitmap = spread, pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    n_rows = len(values)
    if values.dtype.kind == "b":
        values = np.packbits(values, bitorder="little")
    elif kind.bit_width > 64:
        values = np.column_stack([values, *[values >> 63] * (kind.bit_width // 64 - 1)])
    column = pa.Array.from_buffers(kind, n_rows, [bitmap, pa.py_buffer(values)])
    # A copy in Arrow's pool costs less than the page faults of keeping many of NumPy's arrays.
    return pa.concat_arrays([column])


def validity(column: Any) -> Array:
    """Which rows of a column of numbers are not null."""
    return _unpack_bits(column, 0) if column.null_count else np.ones(len(column), bool)


def _unpack_bits(column: Any, buffer: int) -> Array:
    first_byte, first_bit = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[buffer], np.uint8)[first_byte:]
    bits = np.unpackbits(packed, count=first_bit + len(column), bitorder="little")
    return bits[first_bit:].view(bool)
