"""Reading one or many table files as one table."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from typing import Any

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
_MERGED_ROWS = 2**16  # in a batch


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
