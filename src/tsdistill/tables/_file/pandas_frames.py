"""pandas frames to Arrow and back, where PyArrow's own conversion would fail or lose something."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]
import pyarrow as pa

from tsdistill.tables._arrow import convert, plain_type, types
from tsdistill.tables._columns import in_native_order


def from_pandas(frame: Any, at_once: int) -> tuple[Any, Iterator[Any]]:
    """The schema, and tables of the rows. pandas' own stream converts all of them at once."""
    frame = in_native_order(frame)
    sparse = {k: d.subtype for k, d in frame.dtypes.items() if isinstance(d, pd.SparseDtype)}
    keeps_index = frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex)

    def to_arrow(start: int) -> Any:
        rows = frame.iloc[start : start + at_once]
        rows = rows.astype(sparse) if sparse else rows
        table = pa.Table.from_pandas(rows, preserve_index=keeps_index or None, nthreads=1)
        for place, dtype in enumerate(rows.dtypes):
            if dtype.type is np.object_:
                _check_objects(rows.iloc[:, place], table.column(place))
        return table

    starts = range(0, len(frame) or 1, at_once)
    try:
        first = to_arrow(0)
        # The type of objects depends on all their values.
        is_known = len(starts) == 1 or object not in [*frame.dtypes, frame.index.dtype]
        schemas = [first.schema, *(to_arrow(start).schema for start in starts[1:] if not is_known)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        raise ValueError(f"frame holds values that Arrow cannot store: {error}") from error
    facts = schema.pandas_metadata
    for own, dtype in zip(facts["columns"], frame.dtypes, strict=False):
        own["dtype"] = str(dtype)  # Arrow's own record says "object" for some others too
    schema = schema.with_metadata({"pandas": json.dumps(facts)})
    return schema, (to_arrow(start) if start else first for start in starts)


def _check_objects(objects: Any, column: Any) -> None:
    """Arrow drops the nanoseconds and zones of some objects, and turns some text into bytes."""
    if types.is_temporal(column.type) or types.is_binary(column.type):
        is_present = objects.notna().to_numpy()
        back = column.to_pandas(timestamp_as_object=True).to_numpy(object)
        if (objects.to_numpy()[is_present] != back[is_present]).any():
            raise ValueError(
                f"as {column.type}, the objects in the column {objects.name!r} would change. "
                "Give it a dtype, for example with pandas.to_datetime"
            )


def to_pandas(table: Any, nullable: set[str]) -> Any:
    """Integers and booleans in `nullable` get a dtype for nulls, even if these rows have none."""
    facts, names = table.schema.pandas_metadata or {}, table.schema.names
    dtypes = {}
    for own in facts.get("columns", ()):
        text = own["numpy_type"]
        dtypes[own.get("field_name")] = own.get("dtype", "" if text == "object" else text)
        own.update(pandas_type="object", numpy_type="object", metadata=None)
    for own in facts.get("column_indexes", ()):
        if own["pandas_type"] == "categorical":  # as after a pivot
            own.update(pandas_type="unicode", numpy_type="object")
    # Arrow rebuilds only the labels, from a table without values.
    metadata = {"pandas": json.dumps(facts)} if facts else None
    labels = pa.table(dict.fromkeys(names, pa.nulls(0)), metadata=metadata).to_pandas()

    columns = {
        name: _as_series(table[name], dtypes.get(name, ""), name in nullable) for name in names
    }
    levels = [columns.pop(name) for name in facts.get("index_columns", ()) if name in names]
    frame = pd.DataFrame(columns, pd.RangeIndex(len(table)))
    frame.columns, frame.attrs = labels.columns, labels.attrs
    if levels:
        index = pd.MultiIndex.from_arrays(levels) if levels[1:] else pd.Index(levels[0])
        frame.index = index.set_names(labels.index.names)
    return frame


def _as_series(column: Any, dtype: str, is_nullable: bool) -> Any:
    """`dtype` names the one that it had in pandas, or is empty."""
    kind = column.type
    if dtype.endswith("[pyarrow]"):
        return pd.Series(pd.arrays.ArrowExtensionArray(column))
    if types.is_dictionary(kind):  # older PyArrow converts no unsigned indices
        kind = pa.dictionary(pa.int32(), plain_type(kind.value_type), kind.ordered)
    column = convert(column, plain_type(kind) if "_view" in str(kind) else kind)
    if dtype == "object":
        series = column.to_pandas(integer_object_nulls=True, timestamp_as_object=True)
        return series.astype(object).where(series.notna(), None)
    if types.is_dictionary(kind) and (zone := getattr(kind.value_type, "tz", None)):
        series = column.to_pandas()
        zoned = pd.to_datetime(series.cat.categories, utc=True).tz_convert(zone)
        return series.cat.rename_categories(zoned)
    if (is_nullable or column.null_count) and (types.is_integer(kind) or types.is_boolean(kind)):
        dtype = pd.array(np.zeros(0, str(kind))).dtype.name  # nullable, since floats would round
    if dtype.startswith(("Int", "UInt", "Float", "boolean", "string")):
        return pd.Series(pd.api.types.pandas_dtype(dtype).__from_arrow__(column))
    return column.to_pandas()
