"""Reading one or many table files as one table."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array, Indices
from tsdistill._threads import count_workers, run_parts
from tsdistill.tables._file.columns import convert, join, plain_field, plain_type
from tsdistill.tables._file.container import Reader
from tsdistill.tables._file.selection import Selection
from tsdistill.tables._file.times import as_duration, tick_of
from tsdistill.tables._table import as_names

_NANOSECONDS_PER_VALUE = 5
_BLOCKS_PER_WORKER = 8  # decoded at once
_MERGED_ROWS = 2**16  # in a batch
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def list_files(path: Any) -> list[str]:
    """The files that a path, a folder or a list of those stands for."""
    files: list[str] = []
    for one in [path] if isinstance(path, str | bytes | os.PathLike) else path:
        name = os.fsdecode(one)
        files += files_under(name, "*.tsd") if os.path.isdir(name) else [name]
    if not files:
        raise ValueError(f"there is no .tsd file in {path!r:.200}")
    return files


def files_under(folder: str, pattern: str) -> list[str]:
    """The files at any depth, in order of their names with 9 before 10, without hidden ones."""
    found = [
        str(file)
        for file in Path(folder).rglob(pattern)
        if not file.is_dir() and all(part[0] not in "._" for part in file.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))


class Query:
    """Some columns and rows of some files. Its arguments are checked against every file at once."""

    def __init__(
        self, path: Any, columns: Any, start: Any, stop: Any, where: Any, with_index: bool = False
    ) -> None:
        self.paths, self.limits = list_files(path), (start, stop, where)
        schemas = []
        for name in reversed(self.paths):
            file = Reader(name)  # only the first stays open, however many there are
            try:
                Selection(file, *self.limits)
            except BaseException:
                file.close()
                raise
            schemas.append(file.settings.schema)
        self.first = file
        self.schema = select(common_schema(schemas[::-1]), columns, with_index)

    def batches(self, workers: int) -> Iterator[Any]:
        """All wanted rows, or else one empty batch, which carries the dictionaries."""
        is_empty = True
        for number, name in enumerate(self.paths):
            with closing(Reader(name) if number else self.first) as file:
                for batch in read_blocks(file, self.schema, self.limits, slice(None), workers):
                    is_empty = False
                    yield batch
        if is_empty:
            yield no_rows(self.first, self.schema)


def no_rows(file: Reader, schema: Any) -> Any:
    return as_batch({n: file.no_rows(n) for n in schema.names if n in file.places}, 0, schema)


def read_blocks(file: Reader, schema: Any, limits: Any, span: slice, workers: int) -> Iterator[Any]:
    """The wanted rows of a span of a file's blocks, in order, as batches of `schema`."""
    selection = Selection(file, *limits)
    names = [name for name in schema.names if name in file.places]
    wanted = selection.blocks()
    wanted = np.intersect1d(wanted, np.arange(len(file.block_rows))[span], assume_unique=True)

    def read(block: int) -> tuple[list[Any], Array]:
        column, runs = cache(partial(file.column, block)), file.runs(block)
        is_wanted = selection.rows(column)
        if is_wanted is None:
            return list(map(column, names)), runs
        lengths = np.add.reduceat(is_wanted, runs[:, 1].cumsum() - runs[:, 1], dtype=np.int64)
        runs, mask = np.column_stack([runs[:, 0], lengths])[lengths > 0], pa.array(is_wanted)
        return [column(name).filter(mask) for name in names] if len(runs) else [], runs

    def read_some(blocks: list[int], start: int, stop: int) -> list[Any]:
        return list(map(read, blocks[start:stop]))

    at_once = 1 if workers == 1 else _BLOCKS_PER_WORKER * count_workers(workers)
    for sets in gather(wanted, file.merge_sets, at_once):
        blocks = [block for own in sets for block in own]
        cost = int(file.block_rows[blocks].sum()) * len(names) * _NANOSECONDS_PER_VALUE
        done = run_parts(partial(read_some, blocks), len(blocks), cost, workers)
        decoded = (block for some in done for block in some)
        for own in sets:
            found = [block for block in (next(decoded) for _ in own) if len(block[1])]
            for columns, n_rows in _merge(found) if found else ():
                yield as_batch(dict(zip(names, columns, strict=True)), n_rows, schema)


def gather(blocks: Indices, merge_sets: Array, at_least: int) -> Iterator[list[list[int]]]:
    """Yield lists of whole merge sets, each with that many blocks unless it is the last."""
    sets: list[list[int]] = []
    count = 0
    for own in np.split(blocks, np.flatnonzero(np.diff(merge_sets[blocks])) + 1):
        sets.append(own.tolist())
        count += len(own)
        if count >= at_least:
            yield sets
            sets, count = [], 0
    if count:
        yield sets


def _merge(blocks: list[tuple[list[Any], Array]]) -> Iterator[tuple[list[Any], int]]:
    """Put the runs of some blocks in the table's order. Yield columns, and their length."""
    runs = sorted(
        (place, number, end - length, length)
        for number, (_, own) in enumerate(blocks)
        for (place, length), end in zip(own.tolist(), own[:, 1].cumsum().tolist(), strict=True)
    )
    batch: list[tuple[list[Any], int, int]] = []
    n_rows = 0
    for count, (_, number, start, length) in enumerate(runs, 1):
        batch.append((blocks[number][0], start, length))
        n_rows += length
        if n_rows >= _MERGED_ROWS or count == len(runs):
            places = range(len(blocks[0][0]))
            yield [join([own[p].slice(a, n) for own, a, n in batch]) for p in places], n_rows
            batch, n_rows = [], 0


def as_batch(columns: dict[str, Any], n_rows: int, schema: Any) -> Any:
    """A column that the file lacks is null."""
    arrays = [
        convert(columns[field.name] if field.name in columns else pa.nulls(n_rows), field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def common_schema(schemas: list[Any]) -> Any:
    """Every column of any of the schemas, in a type that holds its values in all of them."""
    if all(schema.equals(schemas[0], check_metadata=True) for schema in schemas[1:]):
        return schemas[0]
    versions = defaultdict(list)
    for schema in schemas:
        for field in schema:
            versions[field.name].append(field)
    fields = []
    for name, own in versions.items():
        field = own[0]
        if not all(other.equals(field, check_metadata=True) for other in own):
            plain = [pa.schema([plain_field(other).remove_metadata()]) for other in own]
            try:
                field = pa.unify_schemas(plain, promote_options="permissive").field(0)
            except (TypeError, ValueError, NotImplementedError):
                kinds = " and as ".join(dict.fromkeys(str(other.type) for other in own))
                raise ValueError(
                    f"the files hold the column {name!r} as {kinds}: read them apart"
                ) from None
        if len(own) == len(schemas):
            fields.append(field)
        elif not _UNNAMED_INDEX.fullmatch(name):  # the other files' rows have only their numbers
            fields.append(field.with_nullable(True))
    return pa.schema(fields, _common_metadata(schemas, fields))


def _common_metadata(schemas: list[Any], fields: list[Any]) -> Any:
    """The first schema's, without what it tells pandas of columns whose type has changed."""
    first = schemas[0]
    if (facts := first.pandas_metadata) is None:
        return first.metadata
    kinds = {field.name: plain_type(field.type) for field in fields}
    changed = {field.name for field in first if kinds.get(field.name) != plain_type(field.type)}
    for column in facts["columns"]:
        if column.get("field_name") in changed:
            column.update(pandas_type="object", numpy_type="object", metadata=None)
    return first.metadata | {b"pandas": json.dumps(facts)}


def select(schema: Any, columns: Any, with_index: bool) -> Any:
    if columns is None:
        return schema
    names, known = list(map(str, as_names(columns))), set(schema.names)
    if not names or not known.issuperset(names):
        wrong = next((repr(name) for name in names if name not in known), "nothing")
        raise ValueError(f"columns names {wrong}, but the table has {schema.names!r:.300}")
    if with_index:
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        names += [name for name in index if isinstance(name, str) and name in known]
    return pa.schema(map(schema.field, dict.fromkeys(names)), schema.metadata)


def to_pandas(table: Any) -> Any:
    """PyArrow's conversion, except that it rounds no integers and knows nested Arrow dtypes."""
    import pandas as pd  # type: ignore[import-untyped]

    dtypes, facts, names = {}, table.schema.pandas_metadata, set(table.schema.names)
    if facts is not None:
        for own in facts["columns"]:
            if re.fullmatch(r".*[<(].*\[pyarrow\]", own["numpy_type"]):  # which pandas cannot parse
                own["numpy_type"] = "object"
                if own["field_name"] in names:
                    kind = table[own["field_name"]].type
                    dtypes[kind] = pd.ArrowDtype(kind)
        table = table.replace_schema_metadata({"pandas": json.dumps(facts)})
    frame = table.to_pandas(use_threads=False, types_mapper=dtypes.get)
    for name, column in zip(table.schema.names, table.columns, strict=True):
        nullable = {"int64": pd.Int64Dtype, "uint64": pd.UInt64Dtype}.get(str(column.type))
        if nullable and column.null_count and name in frame and frame[name].dtype == float:
            ends = pc.min_max(column).as_py()
            if max(ends["max"] or 0, -(ends["min"] or 0)) > 2**53:
                frame[name] = nullable().__from_arrow__(column)
    return frame


def describe(path: Any) -> dict[str, Any]:
    rows = size = 0
    settings, spans = [], []
    sizes: dict[str, int] = defaultdict(int)
    bounds: dict[str, float] = defaultdict(int)
    for name in list_files(path):
        with closing(Reader(name)) as file:
            own = file.settings
            settings.append(own)
            rows, size = rows + int(file.block_rows.sum()), size + file.size
            for column, place in file.places.items():
                dictionaries = sum(file.dictionary_sizes[place].values())
                sizes[column] += int(file.cell_sizes[:, place].sum()) + dictionaries
                bounds[column] = max(bounds[column], own.bounds.get(column, 0))
            if own.time is not None and own.time == settings[0].time:
                spans.append(file.ranges(own.time))
    schema, time = common_schema([own.schema for own in settings]), settings[0].time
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
