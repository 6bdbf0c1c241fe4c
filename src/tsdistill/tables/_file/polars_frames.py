"""Polars frames to Arrow and back. Integers of 128 bits go as decimals that say what they were."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa

_TYPE_KEY = b"tsdistill.polars"  # in a field's metadata


def from_polars(frame: Any, at_once: int) -> tuple[Any, Iterator[Any]]:
    """The schema, and tables of the rows. Polars' own stream has views, which Arrow cannot sort."""
    wide = {}
    for name, dtype in frame.schema.items():
        if dtype == pl.Object:  # Polars would export their addresses
            raise ValueError(f"the column {name!r} holds Python objects: convert it, or drop it")
        if dtype.is_integer() and str(dtype).endswith("128"):
            if max(frame[name].max() or 0, -(frame[name].min() or 0)) >= 10**38:
                raise ValueError(f"the column {name!r} has integers of over 38 digits: use text")
            wide[name] = {_TYPE_KEY: str(dtype)}
    frame = frame.cast(dict.fromkeys(wide, pl.Decimal(38, 0))) if wide else frame
    fields = []
    for field, dtype in zip(frame[:0].to_arrow().schema, frame.dtypes, strict=True):
        if dtype == pl.Enum:  # Polars 1 does not say that its levels are in order
            kind = pa.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            field = field.with_type(kind)
        fields.append(field.with_metadata(wide[field.name]) if field.name in wide else field)
    starts = range(0, len(frame) or 1, at_once)
    return pa.schema(fields), (frame.slice(start, at_once).to_arrow() for start in starts)


def to_polars(table: Any) -> Any:
    frame: Any = pl.from_arrow(table, rechunk=False)
    frame.columns = table.schema.names  # it renames the column ""
    for field in table.schema:
        if (name := (field.metadata or {}).get(_TYPE_KEY)) in (b"Int128", b"UInt128"):
            frame = frame.cast({field.name: getattr(pl, name.decode())})
    return frame
