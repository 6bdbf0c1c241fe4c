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
    """The wanted rows of a run, decoded."""

    merge_set: int
    place: int
    n_rows: int
    columns: list[Any]


class Query:
    """Some columns and rows of some files. Its arguments are checked against every file at once."""

    def __init__(
        self,
        path: Any,
        columns: Any,
        start: Any,
        stop: Any,
        where: Any,
        workers: int,
        with_index: bool = False,
    ) -> None:
        self.workers = count_workers(workers)
        self.paths, self.limits = list_files(path), (start, stop, where)
        settings = []
        for name in reversed(self.paths):
            file = Reader(name)  # only the first stays open, however many there are
            Selection(file, *self.limits)
            settings.append(file.settings)
        self.first = file
        self.schema = select(common_schema([s.schema for s in settings[::-1]]), columns, with_index)
        names = set(self.schema.names)
        #: The columns with a null in any row, wanted or not.
        self.nullable = {n for s in settings for n in s.nullable | names.difference(s.schema.names)}

    def stream(self) -> Any:
        return pa.RecordBatchReader.from_batches(self.schema, self._batches())

    def _batches(self) -> Iterator[Any]:
        """All wanted rows, or else one empty batch, which carries the dictionaries."""
        is_empty = True
        for number, name in enumerate(self.paths):
            with closing(Reader(name) if number else self.first) as file:
                for batch in read_blocks(file, self.schema, self.limits, slice(None), self.workers):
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
    wanted = np.intersect1d(selection.blocks(), np.arange(len(file.block_rows))[span])

    def read(blocks: Indices, start: int, stop: int) -> list[_Run]:
        return [run for b in blocks[start:stop] for run in _read_block(file, b, names, selection)]

    at_once = 1 if workers == 1 else _BLOCKS_PER_WORKER * count_workers(workers)
    for blocks in gather(wanted, file.merge_sets, at_once):
        cost = int(file.block_rows[blocks].sum()) * len(names) * _NANOSECONDS_PER_VALUE
        decoded = chain(*run_parts(partial(read, blocks), len(blocks), cost, workers))
        for runs in _in_batches(sorted(decoded, key=attrgetter("place"))):
            columns = map(join, zip(*(run.columns for run in runs), strict=True))
            n_rows = sum(run.n_rows for run in runs)
            yield as_batch(dict(zip(names, columns, strict=True)), n_rows, schema)


def _read_block(file: Reader, block: int, names: list[str], selection: Selection) -> Iterator[_Run]:
    column, (places, lengths) = cache(partial(file.column, block)), file.runs(block).T
    is_wanted, mask = selection.rows(column), None
    if is_wanted is not None:
        if not is_wanted.any():
            return
        lengths = np.add.reduceat(is_wanted, lengths.cumsum() - lengths, dtype=np.int64)
        mask = pa.array(is_wanted)
    columns = [
        convert(column(name) if mask is None else column(name).filter(mask), file.types[name])
        for name in names
    ]
    runs = np.column_stack([places, lengths.cumsum() - lengths, lengths])
    for place, start, length in runs[lengths > 0].tolist():
        yield _Run(file.merge_sets[block], place, length, [c.slice(start, length) for c in columns])


def _in_batches(runs: list[_Run]) -> Iterator[list[_Run]]:
    """No batch spans two merge sets, since their dictionaries may differ."""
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
