"""What PyArrow needs to pick rows and compare keys of any type."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels

_PLAIN_TYPES = {"string_view": "large_string", "binary_view": "large_binary"}
_BORDER_TYPES = {"string": np.int32, "large_string": np.int64}


def without_views(table: Any) -> Any:
    """Arrow cannot pick rows from the views in which Polars hands it text."""
    for place, field in enumerate(table.schema):
        if plain := _PLAIN_TYPES.get(str(field.type)):
            column = table.column(place).cast(plain)
            table = table.set_column(place, field.with_type(column.type), column)
    return table


def comparable(column: Any) -> Any:
    """A column that Arrow can compare and number, and that is equal where this one is."""
    import pyarrow as pa  # which holds the column, and so is installed

    if isinstance(column.type, pa.BaseExtensionType):  # such as a UUID
        return comparable(column.cast(column.type.storage_type))
    if pa.types.is_dictionary(column.type):
        indices = [chunk.indices for chunk in column.unify_dictionaries().chunks]
        return pa.chunked_array(indices, column.type.index_type)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return pa.chunked_array([list(map(repr, column.to_pylist()))])
    return column


def is_text(column: Any) -> bool:
    return str(column.type) in _BORDER_TYPES


def changes_of_text(column: Any) -> Indices:
    """Arrow's own comparison takes half as long as the whole reduction."""
    changes: list[Any] = []
    start = 0
    for chunk in filter(len, column.chunks):
        _, borders, data = chunk.buffers()
        borders = np.frombuffer(
            borders, _BORDER_TYPES[str(column.type)], chunk.offset + len(chunk) + 1
        )
        found = kernels.text_changes(borders[chunk.offset :], np.frombuffer(data or b"", np.uint8))
        changes += [[start], start + found]
        start += len(chunk)
    return np.concatenate(changes)
