"""The operations on columns that PyArrow lacks for some of its types.

A *plain* type is one that Arrow's own kernels can pick, join and compare.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array, Indices
from tsdistill._kernels import kernels

_BORDER_TYPES = {"string": np.int32, "large_string": np.int64}
types = pa.types

# Older PyArrow leaves views of short texts with a null buffer, and crashes when it hands them to
# Polars or DuckDB. A trip through its IPC format gives them an empty one.
_CAST_BREAKS_VIEWS = any(b is None for b in pa.array([""]).cast("string_view").buffers()[2:])


def plain_type(kind: Any) -> Any:
    """The type without views, extensions and run-end encoding, which `take` cannot handle."""
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if types.is_run_end_encoded(kind):
        return plain_type(kind.value_type)
    if types.is_string_view(kind):
        return pa.large_string()
    if types.is_binary_view(kind):
        return pa.large_binary()
    if types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, plain_type(kind.value_type), kind.ordered)
    if types.is_map(kind):
        return pa.map_(plain_field(kind.key_field), plain_field(kind.item_field), kind.keys_sorted)
    if types.is_struct(kind):
        return pa.struct(map(plain_field, kind))
    if types.is_fixed_size_list(kind):
        return pa.list_(plain_field(kind.value_field), kind.list_size)
    if types.is_list(kind) or types.is_large_list(kind):
        return (pa.list_ if types.is_list(kind) else pa.large_list)(plain_field(kind.value_field))
    return kind


def plain_field(field: Any) -> Any:
    return field.with_type(plain_type(field.type))


def convert(column: Any, kind: Any) -> Any:
    """A column in its plain type, or a plain column in the type that it had."""
    if column.type == kind:
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([convert(chunk, kind) for chunk in column.chunks], kind)
    if types.is_null(column.type):
        return pa.nulls(len(column), kind)
    if isinstance(column.type, pa.BaseExtensionType):
        return convert(column.storage, kind)
    if types.is_run_end_encoded(column.type):
        return convert(pc.run_end_decode(column), kind)
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, convert(column, kind.storage_type))
    if types.is_run_end_encoded(kind):
        return pc.run_end_encode(convert(column, kind.value_type), run_end_type=kind.run_end_type)
    if types.is_dictionary(kind) and types.is_dictionary(column.type):  # a cast may lose entries
        codes, entries = column.indices, convert(column.dictionary, kind.value_type)
        return type(column).from_arrays(codes.cast(kind.index_type), entries, ordered=kind.ordered)
    if _CAST_BREAKS_VIEWS and "_view" in str(kind):
        return from_stream(to_stream(column.cast(kind)))
    return column.cast(kind)


def to_stream(column: Any) -> Any:
    batch, sink = pa.record_batch([column], names=[""]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def from_stream(data: Any) -> Any:
    return pa.ipc.open_stream(data).read_next_batch().column(0)


def join(chunks: Sequence[Any]) -> Any:
    """One array of some chunks, with one dictionary if they have several."""
    kind = chunks[0].type
    try:
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    except pa.ArrowInvalid:
        if not types.is_dictionary(kind):
            raise
    # Arrow cannot merge dictionaries that hold nulls, or more entries than the indices can count.
    return pa.concat_arrays(list(map(looked_up, chunks))).dictionary_encode().cast(kind)


def looked_up(column: Any) -> Any:
    """The values of a dictionary. A cast of its chunks at once would lose their nulls."""
    if not types.is_dictionary(column.type):
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array(map(looked_up, column.chunks), column.type.value_type)
    return column.dictionary_decode()


def take(column: Any, rows: Indices) -> Any:
    """Rows of a chunked array of any type, in that type. The row -1 is a null."""
    try:
        plain = convert(column, plain_type(column.type))
        if plain.num_chunks > 1 and (np.diff(rows, prepend=-1) > 0).all():
            is_taken = np.zeros(len(plain), bool)
            is_taken[rows] = True
            return convert(plain.filter(is_taken), column.type)  # which spares joining the chunks
        whole = join(plain.chunks or [pa.nulls(0, plain.type)])
        return pa.chunked_array([convert(whole.take(pa.array(rows, mask=rows < 0)), column.type)])
    except pa.ArrowNotImplementedError:  # such as for a union of views
        whole = pa.concat_arrays([*column.chunks, pa.nulls(1, column.type)])
        slices = [whole.slice(row, 1) for row in (rows % len(whole)).tolist()]
        return pa.chunked_array([pa.concat_arrays([whole[:0], *slices])])


def decoded(column: Any) -> Any:
    """The same values in a plain type that is no dictionary, and no float16."""
    plain = looked_up(convert(column, plain_type(column.type)))
    return plain.cast(pa.float32()) if types.is_float16(plain.type) else plain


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
    return not (types.is_nested(dtype) or types.is_null(dtype) or types.is_interval(dtype))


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
