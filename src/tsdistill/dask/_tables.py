"""Reducing a table that is larger than memory."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tsdistill.dask._graphs import is_partitioned
from tsdistill.tables._reduce import check_values, reduce
from tsdistill.tables._table import Table, as_names

_PLACE = "__tsdistill_place__"
_ROW_BITS = 40  # of a place; the partition's number lies above them


def reduce_table(
    frame: Any,
    epsilon: Mapping[Any, float | str | None] | Sequence[Any],
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    **options: Any,
) -> Any:
    """Keep the rows of a Dask frame that `tsdistill.tables.reduce` would keep of the whole.

    The rows are shuffled so that each group lies in one partition. The table may be larger than
    memory, but each group must fit in a worker's. For one endless series, use `rdp`.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        A row for each sample, in any order and any partition.
    epsilon : dict
        For each column to watch, its tolerance: a number, or the name of a column that holds one
        for each group. With `n_points` alone, pass a list of the columns.
    time : str, optional
        The column of times, durations or numbers. By default, the time index, or else each
        group's rows count from 0.
    by : str or list of str, optional
        The columns whose values tell the series apart. A null key is a group too.
    **options
        `method`, `n_points`, `max_gap`, `max_interval`, `nan_policy` and `workers` go to
        `tsdistill.tables.reduce`.

    Returns
    -------
    dask.dataframe.DataFrame
        Lazy. Whole rows of `frame`, with their index, in any order.

    See Also
    --------
    tsdistill.tables.reduce, tsdistill.tables.restore

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> frame = dd.from_dict({"device": list("abababab"), "temp": [1, 5, 2, 5, 3, 9, 4, 5]}, 2)
    >>> sorted(reduce_table(frame, {"temp": 0.1}, by="device").compute().index)
    [0, 1, 3, 5, 6, 7]
    """
    if not is_partitioned(frame) or frame.ndim != 2:
        raise TypeError(
            f"frame must be a Dask DataFrame, not a {type(frame).__name__}: "
            "use tsdistill.tables.reduce for a table in memory"
        )
    epsilon = dict(epsilon) if hasattr(epsilon, "keys") else as_names(epsilon)
    options = {"time": time, "by": as_names(by), **options}
    meta = frame._meta
    reduce(meta, epsilon, **options)

    placed = frame.map_partitions(
        _with_places, epsilon, options, meta=meta.assign(**{_PLACE: np.int64(0)})
    )
    grouped = placed.shuffle(options["by"]) if options["by"] else placed.repartition(npartitions=1)
    return grouped.map_partitions(_reduce_partition, epsilon, options, meta=meta).clear_divisions()


def _with_places(partition: Any, epsilon: Any, options: Any, partition_info: Any = None) -> Any:
    """Note each row's place, which the shuffle loses, and name a bad row while that is known."""
    number = partition_info["number"]
    table = Table(partition, f"partition {number}", options["time"], options["by"])
    check_values(table, list(epsilon), options.get("nan_policy", "split"))
    return partition.assign(**{_PLACE: (number << _ROW_BITS) + np.arange(len(partition))})


def _reduce_partition(partition: Any, epsilon: Any, options: Any) -> Any:
    in_order = partition.sort_values(_PLACE, kind="stable").drop(columns=_PLACE)
    return reduce(in_order, epsilon, **options)
