"""PyArrow's conversion to pandas, mended where it would fail or lose something."""

from __future__ import annotations

import json
import re
from typing import Any

import pandas as pd  # type: ignore[import-untyped]
import pyarrow.compute as pc

_NULLABLE = {"int64": pd.Int64Dtype(), "uint64": pd.UInt64Dtype()}


def to_pandas(table: Any) -> Any:
    facts, names = table.schema.pandas_metadata or {}, set(table.schema.names)
    dtypes, level_dtypes = {}, {}
    for own in facts.get("columns", ()):
        name, text = own.get("field_name"), own["numpy_type"]
        if re.fullmatch(r".*[<(].*\[pyarrow\]", text):  # a dtype whose name pandas cannot parse
            own["numpy_type"] = "object"
            if name in names:
                dtypes[table[name].type] = pd.ArrowDtype(table[name].type)
        elif name in names and name in facts["index_columns"]:
            level_dtypes[name] = text
    if facts:
        table = table.replace_schema_metadata({"pandas": json.dumps(facts)})
    frame = table.to_pandas(use_threads=False, types_mapper=dtypes.get if dtypes else None)

    for name, column in zip(table.schema.names, table.columns, strict=True):
        nullable = _NULLABLE.get(str(column.type))
        if nullable and column.null_count and name in frame and frame[name].dtype == float:
            least, greatest = pc.min_max(column).as_py().values()
            if max(greatest or 0, -(least or 0)) > 2**53:  # floats have rounded them
                frame[name] = nullable.__from_arrow__(column)
    if level_dtypes and len(level_dtypes) == frame.index.nlevels:
        frame.index = _with_dtypes(frame.index, table, level_dtypes)
    return frame


def _with_dtypes(index: Any, table: Any, dtypes: dict[str, str]) -> Any:
    """PyArrow gives pandas' extension dtypes back to columns, but not to an index."""
    levels, is_changed = [], False
    for place, (name, text) in enumerate(dtypes.items()):
        level, dtype = index.get_level_values(place), pd.api.types.pandas_dtype(text)
        if hasattr(dtype, "__from_arrow__") and level.dtype != dtype:
            level, is_changed = pd.Index(dtype.__from_arrow__(table[name]), name=level.name), True
        levels.append(level)
    if not is_changed:
        return index
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
