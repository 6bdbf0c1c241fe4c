"""Polars frames to Arrow and back. Integers of 128 bits go as decimals that say what they were."""

from __future__ import annotations

from typing import Any

import polars as pl
import pyarrow as pa

_TYPE_KEY = b"tsdistill.polars"  # in a field's metadata


def from_polars(frame: Any) -> tuple[Any, Any]:
    """The schema, and the record batches."""
    wide = {}
    for name, dtype in frame.schema.items():
        if dtype == pl.Object:  # Polars would export their addresses
            raise ValueError(f"the column {name!r} holds Python objects: convert it, or drop it")
        if dtype.is_integer() and str(dtype).endswith("128"):
            if max(frame[name].max() or 0, -(frame[name].min() or 0)) >= 10**38:
                raise ValueError(f"the column {name!r} has integers of over 38 digits: use text")
            wide[name] = {_TYPE_KEY: str(dtype)}
    frame = frame.cast(dict.fromkeys(wide, pl.Decimal(38, 0))) if wide else frame
    batches = pa.RecordBatchReader.from_stream(frame)
    fields = (f.with_metadata(wide[f.name]) if f.name in wide else f for f in batches.schema)
    return pa.schema(fields), batches


def to_polars(table: Any) -> Any:
    frame: Any = pl.from_arrow(table, rechunk=False)
    frame.columns = table.schema.names  # it renames the column ""
    for field in table.schema:
        if (name := (field.metadata or {}).get(_TYPE_KEY)) in (b"Int128", b"UInt128"):
            frame = frame.cast({field.name: getattr(pl, name.decode())})
    return frame
