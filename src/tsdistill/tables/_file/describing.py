"""What some files hold, from their footers."""

from __future__ import annotations

from collections import defaultdict
from contextlib import closing
from typing import Any

import pyarrow.compute as pc

from tsdistill.tables._arrow import convert, join, plain_type
from tsdistill.tables._file.container import Reader
from tsdistill.tables._file.folders import common_schema, list_files
from tsdistill.tables._file.times import as_duration, tick_of


def describe(path: Any) -> dict[str, Any]:
    rows = size = 0
    settings, spans, time = [], [], None
    sizes: dict[str, int] = defaultdict(int)
    bounds: dict[str, float] = defaultdict(int)
    for name in list_files(path):
        with closing(Reader(name)) as file:
            own = file.settings
            settings.append(own)
            rows, size = rows + int(file.block_rows.sum()), size + file.size
            for column, place in file.places.items():
                dictionaries = sum(file.dictionary_sizes[column].values())
                sizes[column] += int(file.cell_sizes[:, place].sum()) + dictionaries
                bounds[column] = max(bounds[column], own.bounds.get(column, 0))
            time = own.time if time is None else time
            if own.time is not None and own.time == time:
                spans.append(file.ranges(own.time))
    schema = common_schema([own.schema for own in settings])
    start = stop = None
    if time is not None and time in schema.names:
        kind = plain_type(schema.field(time).type)
        ends = join([convert(span, kind) for span in spans])
        ends = ends.filter(pc.invert(pc.is_null(ends, nan_is_null=True))).sort()
        if len(ends):
            start, stop = _as_python(ends[:1]), _as_python(ends[-1:])
    columns = {}
    for field in schema:
        bound: Any = bounds[field.name]
        if bound and tick_of(plain_type(field.type)):
            bound = as_duration(int(bound))
        columns[field.name] = {"type": str(field.type), "bound": bound, "bytes": sizes[field.name]}
    facts = {"rows": rows, "bytes": size, "time": time, "start": start, "stop": stop}
    return facts | {"by": settings[0].by, "columns": columns}


def _as_python(one: Any) -> Any:
    try:
        return one[0].as_py()
    except (ValueError, OverflowError):  # a datetime has no nanoseconds, and no year past 9999
        return one.to_numpy(zero_copy_only=False)[0]
