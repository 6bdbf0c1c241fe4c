"""The operations on columns that PyArrow lacks for some of its types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array, Indices
from tsdistill._kernels import kernels

_PLAIN_TYPES = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
_BORDER_TYPES = {"string": np.int32, "large_string": np.int64}


def take_rows(table: Any, rows: Indices) -> Any:
    return pa.Table.from_arrays([take(c, rows) for c in table.columns], schema=table.schema)


def take(column: Any, rows: Indices) -> Any:
    """Rows of a chunked array of any type, in that type. The row -1 is a null."""
    dtype = column.type
    if pa.types.is_dictionary(dtype) and any(c.dictionary.null_count for c in column.chunks):
        return take(decoded(column), rows).dictionary_encode().cast(dtype)  # or it cannot unify
    try:
        plain = column.cast(_without_views(dtype))
        if column.num_chunks > 1 and (np.diff(rows, prepend=-1) > 0).all():
            is_taken = np.zeros(len(column), bool)
            is_taken[rows] = True
            return plain.filter(is_taken).cast(dtype)  # `take` would first join the chunks
        return plain.take(pa.array(rows, mask=rows < 0)).cast(dtype)
    except pa.ArrowNotImplementedError:  # such as for run-end encoding
        whole = pa.concat_arrays([*column.chunks, pa.nulls(1, dtype)])
        slices = [whole.slice(row, 1) for row in (rows % len(whole)).tolist()]
        return pa.chunked_array([pa.concat_arrays([whole[:0], *slices])])


def _without_views(dtype: Any) -> Any:
    """The type with plain text in place of the views that Polars exports, at any depth."""
    if isinstance(dtype, pa.BaseExtensionType):
        storage = _without_views(dtype.storage_type)
        return dtype if storage == dtype.storage_type else storage
    fields = [dtype.field(i) for i in range(dtype.num_fields)]
    plain = [field.with_type(_without_views(field.type)) for field in fields]
    if plain == fields:
        return _PLAIN_TYPES.get(str(dtype), dtype)
    if pa.types.is_struct(dtype):
        return pa.struct(plain)
    if pa.types.is_map(dtype):
        return pa.map_(*plain[0].type)
    if pa.types.is_fixed_size_list(dtype):
        return pa.list_(plain[0], dtype.list_size)
    is_list = pa.types.is_list(dtype) or pa.types.is_large_list(dtype)
    return pa.large_list(plain[0]) if is_list else dtype


def decoded(column: Any) -> Any:
    """The same values without a dictionary, run ends, views or an extension type."""
    dtype = column.type
    if pa.types.is_dictionary(dtype):
        parts = [decoded(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(parts or [decoded(pa.nulls(0, dtype.value_type))])
    if isinstance(dtype, pa.BaseExtensionType):  # such as a UUID
        return decoded(column.cast(dtype.storage_type))
    if pa.types.is_run_end_encoded(dtype):
        return decoded(pc.run_end_decode(column))
    is_half = pa.types.is_float16(dtype)
    return column.cast(pa.float32() if is_half else _PLAIN_TYPES.get(str(dtype), dtype))


def look_up(column: Any, number: Callable[[Any], Array]) -> Array:
    """For each row of a dictionary, what `number` gives its entry. Entries may repeat."""
    null = decoded(pa.nulls(1, column.type.value_type))
    entries, places, start = [], [], 0
    for chunk in column.chunks:
        own, indices = decoded(chunk.dictionary), chunk.indices
        if len(own) > len(chunk):  # many short chunks may share a long dictionary
            own, indices = own.take(indices), pa.array(np.arange(len(chunk)))
        if indices.null_count:
            indices = indices.cast(pa.int64()).fill_null(len(own))
        places.append((start, indices.to_numpy()))
        entries += [own, null]
        start += len(own) + 1
    numbers = number(pa.chunked_array(entries)).astype(np.min_scalar_type(start))
    return np.concatenate([numbers[first:].take(indices) for first, indices in places])


def _is_comparable(dtype: Any) -> bool:
    return not (pa.types.is_nested(dtype) or pa.types.is_null(dtype) or pa.types.is_interval(dtype))


def factorize(column: Any) -> Array:
    """A code for each row, from 0, that is equal where the values are."""
    if not _is_comparable(column.type):
        column = pa.chunked_array([list(map(repr, column.to_pylist()))])
    encoded = column.dictionary_encode(null_encoding="encode")
    return np.concatenate([part.indices for part in encoded.chunks])


def changes(column: Any) -> Array | None:
    """Rows that may differ from the one before, with all that do. None if Arrow cannot compare."""
    if not _is_comparable(column.type):
        return None
    if str(column.type) not in _BORDER_TYPES:
        return np.flatnonzero(pc.not_equal(column[1:], column[:-1]).fill_null(True)) + 1
    # On text, Arrow's own comparison takes half as long as the whole reduction.
    found: list[Any] = []
    start = 0
    for chunk in filter(len, column.chunks):
        _, borders, data = chunk.buffers()
        borders = np.frombuffer(
            borders, _BORDER_TYPES[str(column.type)], chunk.offset + len(chunk) + 1
        )
        own = kernels.text_changes(borders[chunk.offset :], np.frombuffer(data or b"", np.uint8))
        found += [[start], start + own]
        start += len(chunk)
    if column.null_count:
        found.append(np.flatnonzero(np.diff(column.is_null())) + 1)
    return np.concatenate(found)
