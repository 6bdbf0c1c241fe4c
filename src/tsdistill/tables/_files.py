"""Table files: `write`, `read`, `scan` and `describe`.

They import PyArrow when they are called, so that the rest of `tables` works without it.
"""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from tsdistill._docstrings import documented
from tsdistill._extras import needs_extra
from tsdistill._input.arguments import one_of

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Sequence[Path]

with_file_parameters = documented(
    settings="""
epsilon : dict
    The bound of each column that need not be exact: a number, or for times and durations a
    duration such as ``timedelta(seconds=1)`` or ``"500ms"``. It may be empty. Times that have
    a bound keep their order within a group.
time : str, optional
    The column of times, durations or numbers to sort by. By default, the time index of a pandas
    frame. It must be given if the table has a column of times that is no key.
by : str or list of str, optional
    The key columns, whose values tell the series apart. A null key is a group too.
""",
    path="""
path : str, path or list of them
    A file, or a folder, which stands for its ``.tsd`` files at any depth in the order of their
    names. A column that only some files have is null in the rows of the others.
""",
    selection="""
columns : list of str, optional
    The columns to read, in this order. The others are not decoded.
start, stop : optional
    The first and the last time to read, both included: times, ISO 8601 text, durations or
    numbers, as the time column holds. They have a zone if, and only if, it has one.
where : dict, optional
    For some of the key columns, a value or a list of values to read. None stands for null.
""",
    workers="""
workers : int, default 1
    The number of threads, or -1 for all CPUs. The result does not depend on it.
""",
)


@with_file_parameters
def write(
    frame: Any,
    path: Path,
    epsilon: Mapping[Any, Any],
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    workers: int = 1,
) -> None:
    """Store every row and column of a table in a small file, some columns within bounds.

    All other columns come back exactly, and so do nulls, NaN and infinities. Rows are sorted by
    `by` and `time` within parts of up to 4,194,304 rows or 512 MiB, and come back in that
    order. One part is in memory at a time.

    Parameters
    ----------
    frame : pandas, Polars or PyArrow table, DuckDB relation, or other Arrow stream
        The rows, in any order. A pandas index is stored too, unless it is an unnamed RangeIndex.
    path : str or path
        The file, by custom ``*.tsd``. An old one stays whole until the new one is complete.
    {settings}
    {workers}

    Raises
    ------
    ValueError
        Before anything is written, for an unknown column, a bound on text or on a key, or a
        bound of the wrong kind.

    See Also
    --------
    read, scan, describe, tsdistill.dask.write_table

    Examples
    --------
    >>> import pyarrow as pa
    >>> frame = pa.table({"device": list("baba"), "t": [0, 0, 1, 1], "temp": [7.0, 2.5, None, 3]})
    >>> write(frame, "fleet.tsd", {"temp": 0.1}, time="t", by="device")
    >>> read("fleet.tsd")["device"].to_pylist()
    ['a', 'a', 'b', 'b']
    """
    with needs_extra("tables"):
        from tsdistill.tables._file import writing
    writing.write(frame, path, epsilon, time, by, workers)


@with_file_parameters
def read(
    path: Paths,
    *,
    columns: Sequence[Hashable] | None = None,
    start: Any = None,
    stop: Any = None,
    where: Mapping[Any, Any] | None = None,
    backend: Literal["pyarrow", "pandas", "polars"] = "pyarrow",
    workers: int = 1,
) -> Any:
    """Read what `write` stored, or some of its columns, times and keys.

    Parameters
    ----------
    {path}
    {selection}
    backend : {"pyarrow", "pandas", "polars"}, default "pyarrow"
        The kind of table to return. pandas gets its index back, whatever `columns` names.
    {workers}

    Returns
    -------
    pyarrow.Table, pandas.DataFrame or polars.DataFrame

    Raises
    ------
    ValueError
        If a file is damaged or cut short.

    See Also
    --------
    scan : The same rows, a batch at a time.
    write, describe, tsdistill.dask.read_table

    Examples
    --------
    >>> import pyarrow as pa
    >>> frame = pa.table({"device": list("abab"), "t": [0, 0, 1, 1], "mode": [3, 4, 5, 6]})
    >>> write(frame, "fleet.tsd", {}, time="t", by="device")
    >>> read("fleet.tsd", columns=["mode"], start=1, where={"device": "b"}).to_pydict()
    {'mode': [6]}
    """
    one_of(backend, "backend", ("pyarrow", "pandas", "polars"))
    query = _query(path, columns, start, stop, where, workers, backend == "pandas")
    table = query.stream().read_all()
    if backend == "pandas":
        from tsdistill.tables._file.pandas_frames import to_pandas

        return to_pandas(table, query.nullable)
    if backend == "polars":
        from tsdistill.tables._file.polars_frames import to_polars

        return to_polars(table)
    return table


@with_file_parameters
def scan(
    path: Paths,
    *,
    columns: Sequence[Hashable] | None = None,
    start: Any = None,
    stop: Any = None,
    where: Mapping[Any, Any] | None = None,
    workers: int = 1,
) -> Any:
    """Stream the rows that `read` would return, with at most one part in memory.

    Parameters
    ----------
    {path}
    {selection}
    {workers}

    Returns
    -------
    pyarrow.RecordBatchReader
        It can be read once, by DuckDB, Polars or `write` too. The arguments and the files'
        footers are checked at once, and each block when it is reached.

    See Also
    --------
    read, write

    Examples
    --------
    >>> import pyarrow as pa
    >>> write(pa.table({"t": [0, 1, 2]}), "fleet.tsd", {}, time="t")
    >>> sum(batch.num_rows for batch in scan("fleet.tsd", stop=1))
    2
    """
    return _query(path, columns, start, stop, where, workers).stream()


@with_file_parameters
def describe(path: Paths) -> dict[str, Any]:
    """Say what some files hold, from their footers alone.

    Parameters
    ----------
    {path}

    Returns
    -------
    dict
        ``"rows"`` and ``"bytes"`` in all; the names ``"time"`` and ``"by"``; the time span from
        ``"start"`` to ``"stop"``, or None; and ``"columns"``, which maps each name to its
        ``"type"``, ``"bound"`` and ``"bytes"``. An exact column has the bound 0, and a column
        of several files has the widest of their bounds.

    See Also
    --------
    read, write

    Examples
    --------
    >>> import pyarrow as pa
    >>> write(pa.table({"t": [3, 9], "temp": [7.0, 2.5]}), "fleet.tsd", {"temp": 0.1}, time="t")
    >>> facts = describe("fleet.tsd")
    >>> facts["rows"], facts["start"], facts["stop"], facts["columns"]["temp"]["bound"]
    (2, 3, 9, 0.1)
    """
    with needs_extra("tables"):
        from tsdistill.tables._file import describing
    return describing.describe(path)


def _query(*arguments: Any) -> Any:
    with needs_extra("tables"):
        from tsdistill.tables._file.reading import Query
    return Query(*arguments)
