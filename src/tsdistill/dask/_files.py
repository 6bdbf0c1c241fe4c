"""Writing a Dask frame to a folder of table files, and reading them as one."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import dask
import pyarrow as pa

from tsdistill._input.arguments import check_workers
from tsdistill.dask._graphs import check_frame
from tsdistill.tables._file.container import Reader
from tsdistill.tables._file.folders import files_under
from tsdistill.tables._file.pandas_frames import to_pandas
from tsdistill.tables._file.reading import Query, gather, no_rows, read_blocks, select
from tsdistill.tables._file.selection import Selection
from tsdistill.tables._file.source import open_table
from tsdistill.tables._files import Path, Paths, with_file_parameters, write

_BLOCKS_PER_PARTITION = 32  # about two million rows


@with_file_parameters
def write_table(
    frame: Any,
    folder: Path,
    epsilon: Mapping[Any, Any],
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    append: bool = False,
    overwrite: bool = False,
    workers: int = 1,
) -> None:
    """Store each partition of a Dask frame as `tsdistill.tables.write` would, in one folder.

    This computes the frame. Nothing is shuffled, so rows are sorted within each partition.
    The new files appear only once all of them are written: a failure leaves the folder as it was.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        The rows, in any order. Partitions of a million rows or more give the smallest files.
    folder : str or path
        A folder that this process and every worker can reach. It is made if need be.
    {settings}
    append, overwrite : bool, default False
        Whether to add to the ``.tsd`` files that the folder holds, or to replace them.
    {workers}

    Raises
    ------
    FileExistsError
        If the folder holds ``.tsd`` files, and neither `append` nor `overwrite` is set.

    See Also
    --------
    read_table, tsdistill.tables.write

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"t": range(6), "temp": [1.0, 5, 2, 5, 3, 9]}, 2)
    >>> write_table(frame, "fleet", {"temp": 0.1}, time="t")
    >>> len(os.listdir("fleet")), len(read_table("fleet"))
    (2, 6)
    """
    check_frame(frame, "write")
    if append and overwrite:
        raise ValueError("pass at most one of append and overwrite")
    check_workers(workers)
    open_table(frame._meta, epsilon, time, by)
    if "://" in os.fsdecode(folder):
        raise ValueError(f"folder is the URL {folder!r}: name a folder of a mounted file system")
    target = os.path.abspath(os.fsdecode(folder))
    old = files_under(target, "*.tsd")
    if old and not (append or overwrite):
        raise FileExistsError(
            f"{target} holds table files already: pass append=True or overwrite=True"
        )

    # New names sort after the old ones, and the token keeps two calls at one time apart.
    numbers = (re.match(r"part-(\d+)", os.path.basename(path)) for path in old)
    first = max((int(number[1]) + 1 for number in numbers if number), default=0)
    token = os.urandom(6).hex()
    drafts = os.path.join(target, f".tsdistill-{token}.tmp")
    os.makedirs(drafts)
    try:
        options: Any = {"time": time, "by": by, "workers": workers}
        task = dask.delayed(partial(write, epsilon=dict(epsilon), **options))
        partitions = frame.to_delayed()
        names = [f"part-{first + number:06}-{token}.tsd" for number in range(len(partitions))]
        dask.compute(*map(task, partitions, (os.path.join(drafts, name) for name in names)))
        for name in names:
            os.replace(os.path.join(drafts, name), os.path.join(target, name))
        for path in old if overwrite else ():
            os.remove(path)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


class _Piece(NamedTuple):
    """Some blocks of a file. `version` also keeps Dask from reusing results of an older file."""

    path: str
    version: tuple[int, int]
    first: int
    stop: int


@with_file_parameters
def read_table(
    folder: Paths,
    *,
    columns: Sequence[Hashable] | None = None,
    start: Any = None,
    stop: Any = None,
    where: Mapping[Any, Any] | None = None,
    workers: int = 1,
) -> Any:
    """Read table files as a Dask frame, with the rows that `tsdistill.tables.read` would give.

    Parameters
    ----------
    folder : str, path or list of them
        A folder of ``.tsd`` files, or one file, that this process and every worker can reach.
    {selection}
    {workers}

    Returns
    -------
    dask.dataframe.DataFrame
        Lazy. A large file gives several partitions, and a file without wanted blocks gives none.
        Columns that a computation does not use are not decoded.

    See Also
    --------
    write_table, tsdistill.tables.read

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> write_table(dd.from_dict({"t": range(6), "n": [1, 5, 2, 5, 3, 9]}, 2), "log", {}, time="t")
    >>> int(read_table("log", start=4)["n"].sum().compute())
    12
    """
    import dask.dataframe as dd
    from dask.dataframe.utils import clear_known_categories

    query = Query(folder, columns, start, stop, where, workers, with_index=True)
    pieces = [piece for path in query.paths for piece in _pieces(path, query.limits)]
    meta = to_pandas(pa.table(no_rows(query.first, query.schema)), query.nullable)
    with dask.config.set({"dataframe.convert-string": False}):  # it would print lists and decimals
        return dd.from_map(
            _read_piece,
            pieces or [_Piece(os.path.abspath(query.paths[0]), _version(query.paths[0]), 0, 0)],
            args=[query.schema, sorted(query.nullable), query.limits, workers],
            meta=clear_known_categories(meta),
            label="read-table",
        )


def _pieces(path: str, limits: Any) -> Iterator[_Piece]:
    path, version = os.path.abspath(path), _version(path)
    with closing(Reader(path)) as file:
        blocks = Selection(file, *limits).blocks()
        for lot in gather(blocks, file.merge_sets, _BLOCKS_PER_PARTITION):
            yield _Piece(path, version, int(lot[0]), int(lot[-1]) + 1)


def _version(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _read_piece(
    piece: _Piece, schema: Any, nullable: list[str], limits: Any, workers: int, columns: Any = None
) -> Any:
    if columns is not None:  # with none at all, one must still count the rows
        schema = select(schema, columns or schema.names[:1], with_index=True)
    with closing(Reader(piece.path)) as file:
        if _version(piece.path) != piece.version:
            raise ValueError(f"{piece.path} has changed since read_table was called: call it again")
        batches = list(read_blocks(file, schema, limits, slice(piece.first, piece.stop), workers))
        frame = to_pandas(pa.Table.from_batches(batches or [no_rows(file, schema)]), set(nullable))
    return frame if columns is None else frame[columns]
