"""Coding one column of one block. A cell's first item is a letter that names its layout."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array
from tsdistill.compression._codec import compress
from tsdistill.tables._arrow import convert, from_stream, to_stream, types
from tsdistill.tables._file.columns import from_numbers, number_dtype, to_numbers, validity
from tsdistill.tables._file.items import (
    MAX_BYTES,
    Bytes,
    join_items,
    read_array,
    read_varint,
    read_zstd,
    require,
    split_items,
    varint,
    zstd,
)

#: Gives a dictionary's entries by its number.
Entries: TypeAlias = Callable[[int], Any]

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def encode(
    column: Any, bound: float = 0, is_first: Array | None = None, dictionary: int = 0
) -> bytes:
    """Code a plain column within `bound`, which counts in the column's own ticks.

    With `is_first`, which marks each group's first row, the values keep their order in a group.
    `dictionary` is the number under which the footer holds a dictionary column's entries.
    """
    if types.is_dictionary(column.type):
        return join_items([b"d", varint(dictionary), encode(column.indices)])
    if column.type in _TEXT_TYPES:
        return join_items(_encode_text(column))
    values = to_numbers(column)
    if values is None:
        return join_items([b"a", zstd(to_stream(_validated(column)))])
    mask = b""
    if column.null_count:
        is_valid = validity(column)
        mask, values = compress(is_valid, 0), values[is_valid]
        is_first = None if is_first is None else is_first[is_valid]  # a group's nulls come last
    if not bound or is_first is None or len(values) == 0:
        return join_items([b"n", mask, compress(values, bound)])
    choices = [compress(values, 0)], _encode_in_order(values, bound, is_first)
    return join_items([b"n", mask, *min(choices, key=lambda arrays: sum(map(len, arrays)))])


def decode(cell: Bytes, kind: Any, n_rows: int, dictionary: Entries | None = None) -> Any:
    """The column of a plain type that a cell holds."""
    return convert(decode_compact(cell, kind, n_rows, dictionary), kind)


def decode_compact(cell: Bytes, kind: Any, n_rows: int, dictionary: Entries | None) -> Any:
    """`decode`, but text stays a dictionary, which is quicker to search and to filter."""
    first, *items = split_items(cell)
    letter = bytes(first)
    if letter == b"d" and types.is_dictionary(kind) and dictionary is not None:
        number, codes = items
        return pa.DictionaryArray.from_arrays(
            decode(codes, kind.index_type, n_rows),
            dictionary(read_varint(number)[0]),
            ordered=kind.ordered,
        )
    if letter == b"t" and kind in _TEXT_TYPES:
        return _decode_text(items, kind, n_rows)
    if letter == b"a":
        (stream,) = items
        column = from_stream(read_zstd(stream))
        require(column.type == kind and len(column) == n_rows, "a cell has another type or length")
        return _validated(column)
    dtype = number_dtype(kind)
    if dtype is None or letter != b"n" or len(items) not in (2, 3):
        raise ValueError("a cell has an unknown layout")
    is_valid = read_array(items[0], bool, n_rows) if items[0] else None
    n_values = n_rows if is_valid is None else int(np.count_nonzero(is_valid))
    values = read_array(items[1], dtype, n_values)
    for corrections in items[2:]:
        bits = _bits(values)
        bits += read_array(corrections, bits.dtype, n_values)
    return from_numbers(values, is_valid, kind)


def _validated(column: Any) -> Any:
    """On writing too. A decimal may exceed its precision, as DuckDB's HUGEINT does."""
    column.validate(full=not types.is_decimal(column.type))
    return column


def _bits(values: Array) -> Array:
    return values.view(f"i{values.itemsize}")


def _encode_in_order(values: Array, bound: float, is_first: Array) -> list[bytes]:
    """Code rising times, with corrections that make them rise again.

    Each group stays between its first and last true time, since it may go on in other blocks.
    Neither that nor a running maximum takes a time farther from the truth than the bound.
    """
    data = compress(values, bound)
    decoded = read_array(data, values.dtype, len(values))
    is_first = is_first | (values != values)
    firsts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    lows, highs = values[firsts][groups], values[np.append(firsts[1:], len(values)) - 1][groups]
    mended = np.where(decoded < lows, lows, np.where(decoded > highs, highs, decoded))
    reach = 1
    while ((mended[1:] < mended[:-1]) & ~is_first[1:]).any():
        is_same = groups[reach:] == groups[:-reach]
        np.maximum(mended[reach:], mended[:-reach], out=mended[reach:], where=is_same)
        reach *= 2
    corrections = _bits(mended) - _bits(decoded)
    return [data, compress(corrections, 0)] if corrections.any() else [data]


def _encode_text(column: Any) -> list[bytes]:
    coded = column.dictionary_encode()
    texts = _validated(coded.dictionary).cast(pa.large_binary())
    lengths = pc.binary_length(texts).to_numpy()
    _check_total_length(lengths, coded.indices)
    letters = (texts.buffers()[2] or b"")[: int(lengths.sum())]
    return [b"t", compress(lengths.astype(np.uint32), 0), zstd(letters), encode(coded.indices)]


def _decode_text(items: list[Bytes], kind: Any, n_rows: int) -> Any:
    array, frame, cell = items
    lengths = read_array(array, np.uint32, n_rows, or_fewer=True).astype(np.int64)
    codes = decode(cell, pa.int32(), n_rows)
    _check_total_length(lengths, codes)
    offsets, letters = np.append(0, lengths.cumsum()), read_zstd(frame)
    require(offsets[-1] == len(letters), "its texts do not fill their frame")
    buffers = [None, pa.py_buffer(offsets), letters]
    texts = pa.Array.from_buffers(pa.large_binary(), len(lengths), buffers)
    return pa.DictionaryArray.from_arrays(codes, texts.cast(kind))  # the cast checks the UTF-8


def _check_total_length(lengths: Array, codes: Any) -> None:
    if len(codes) * int(lengths.max(initial=0)) > MAX_BYTES:
        total = lengths.take(codes.drop_null().to_numpy()).sum()
        require(total <= MAX_BYTES, "a block of it takes over 2 GiB")
