"""Arrow columns in the few types that Arrow's own kernels can pick, join and compare."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array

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


def join(chunks: list[Any]) -> Any:
    """One array of some chunks, with one dictionary if they have several."""
    kind = chunks[0].type
    try:
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
    except pa.ArrowInvalid:
        if not types.is_dictionary(kind):
            raise
    # Arrow cannot merge dictionaries that hold nulls, or more entries than the indices can count.
    return pa.concat_arrays(list(map(looked_up, chunks))).dictionary_encode().cast(kind)


def size_of(rows: Any) -> int:
    """The bytes of a column or a batch."""
    try:
        return rows.nbytes
    except pa.ArrowTypeError:  # older PyArrow cannot tell what share of its buffers a view uses
        return rows.get_total_buffer_size()


def looked_up(column: Any) -> Any:
    return column.dictionary_decode() if types.is_dictionary(column.type) else column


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
    return pa.Array.from_buffers(kind, n_rows, [bitmap, pa.py_buffer(values)])


def validity(column: Any) -> Array:
    """Which rows of a column of numbers are not null."""
    return _unpack_bits(column, 0) if column.null_count else np.ones(len(column), bool)


def _unpack_bits(column: Any, buffer: int) -> Array:
    first_byte, first_bit = divmod(column.offset, 8)
    packed = np.frombuffer(column.buffers()[buffer], np.uint8)[first_byte:]
    bits = np.unpackbits(packed, count=first_bit + len(column), bitorder="little")
    return bits[first_bit:].view(bool)
