"""Reading one or many table files as one table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsdistill._input.arrays import Array, Indices
from tsdistill._threads import count_workers, run_parts
from tsdistill.tables._arrow import convert, join
from tsdistill.tables._file.container import Reader
from tsdistill.tables._file.folders import common_schema, list_files
from tsdistill.tables._file.selection import Selection
from tsdistill.tables._table import as_names

_NANOSECONDS_PER_VALUE = 5
_BLOCKS_PER_WORKER = 8  # decoded at once
_BATCH_ROWS = 2**16


class _Run(NamedTuple):
    merge_set: int
    place: int
    n_rows: int
    columns: list[Any]


class Query:
    """Some columns and rows of some files. Its arguments are checked against every file at once."""

    def __init__(
        self, path: Any, columns: Any, start: Any, stop: Any, where: Any, with_index: bool = False
    ) -> None:
        self.paths, self.limits = list_files(path), (start, stop, where)
        schemas = []
        for name in reversed(self.paths):
            file = Reader(name)  # only the first stays open, however many there are
            Selection(file, *self.limits)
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
    kinds = [file.types[file.places[name]] for name in names]
    wanted = np.intersect1d(selection.blocks(), np.arange(len(file.block_rows))[span])

    def read(block: int) -> Iterator[_Run]:
        column, (places, lengths) = cache(partial(file.column, block)), file.runs(block).T
        is_wanted = selection.rows(column)
        if is_wanted is not None:
            lengths = np.add.reduceat(is_wanted, lengths.cumsum() - lengths, dtype=np.int64)
        if lengths.any():
            columns = list(map(column, names))
            if is_wanted is not None:
                mask = pa.array(is_wanted)
                columns = [own.filter(mask) for own in columns]
            columns = list(map(convert, columns, kinds))
            runs = np.column_stack([places, lengths.cumsum(), lengths])
            for place, end, length in runs[lengths > 0].tolist():
                own = [whole.slice(end - length, length) for whole in columns]
                yield _Run(file.merge_sets[block], place, length, own)

    def read_some(blocks: Indices, start: int, stop: int) -> list[_Run]:
        return [run for block in blocks[start:stop] for run in read(block)]

    at_once = 1 if workers == 1 else _BLOCKS_PER_WORKER * count_workers(workers)
    for blocks in gather(wanted, file.merge_sets, at_once):
        cost = int(file.block_rows[blocks].sum()) * len(names) * _NANOSECONDS_PER_VALUE
        done = run_parts(partial(read_some, blocks), len(blocks), cost, workers)
        for runs in _lots(sorted(chain(*done), key=attrgetter("place"))):
            columns = map(join, zip(*(run.columns for run in runs), strict=True))
            n_rows = sum(run.n_rows for run in runs)
            yield as_batch(dict(zip(names, columns, strict=True)), n_rows, schema)
        done.clear()


def _lots(runs: list[_Run]) -> Iterator[list[_Run]]:
    """The runs of each batch. Those of two merge sets may differ in their dictionaries."""
    first = n_rows = 0
    for stop, run in enumerate(runs, 1):
        n_rows += run.n_rows
        if n_rows >= _BATCH_ROWS or stop == len(runs) or runs[stop].merge_set != run.merge_set:
            yield runs[first:stop]
            first, n_rows = stop, 0


def gather(blocks: Indices, merge_sets: Array, n_blocks: int) -> list[Indices]:
    """Cut some blocks into lots of about this many, without dividing a merge set."""
    starts = np.flatnonzero(np.diff(merge_sets[blocks], prepend=-1))
    return np.split(blocks, starts[np.diff(starts // n_blocks, prepend=-1) > 0])[1:]


def as_batch(columns: dict[str, Any], n_rows: int, schema: Any) -> Any:
    """A column that the file lacks is null."""
    arrays = [
        convert(columns[field.name] if field.name in columns else pa.nulls(n_rows), field.type)
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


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
