"""Reducing a table that is larger than memory."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tsdistill.dask._graphs import check_frame
from tsdistill.tables._keys import float_bits
from tsdistill.tables._reduce import reduce
from tsdistill.tables._table import Table, as_names

_PLACE = "__tsdistill_place__"
_KEY = "__tsdistill_key_{}__"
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
        for each group. That of a state is 0. With `n_points` alone, pass a list of columns.
    time : str, optional
        The column of times, durations or numbers. By default, the time index. Without either,
        each group's rows count from 0, and a column of times that is no key is a ValueError.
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
    check_frame(frame, "reduce")
    epsilon = dict(epsilon) if hasattr(epsilon, "keys") else as_names(epsilon)
    options = {"time": time, "by": as_names(by), **options}
    meta = frame._meta
    reduce(meta, epsilon, **options)

    placed_meta = _prepare(meta, epsilon, options, {"number": 0})
    placed = frame.map_partitions(_prepare, epsilon, options, meta=placed_meta)
    added = [label for label in placed_meta.columns if label not in meta.columns]
    keys = [_KEY.format(key) if _KEY.format(key) in added else key for key in options["by"]]
    grouped = placed.shuffle(keys) if keys else placed.repartition(npartitions=1)
    small = grouped.map_partitions(_reduce_partition, added, epsilon, options, meta=meta)
    return small.clear_divisions()


def _prepare(partition: Any, epsilon: Any, options: Any, partition_info: Any = None) -> Any:
    """Note each row's place, which the shuffle loses, and name a bad row while that is known."""
    number, policy = partition_info["number"], options.get("nan_policy", "split")
    table = Table(
        partition, f"partition {number}", options["time"], options["by"], policy == "omit"
    )
    table.check_values(epsilon, policy)
    added = {_PLACE: (number << _ROW_BITS) + np.arange(len(partition))}
    for label, key in table.keys.items():
        if key.dtype.is_float():  # the shuffle hashes bits, which differ among zeros and NaNs
            added[_KEY.format(label)] = float_bits(key)
    return partition.assign(**added)


def _reduce_partition(partition: Any, added: list[str], epsilon: Any, options: Any) -> Any:
    in_order = partition.sort_values(_PLACE, kind="stable").drop(columns=added)
    return reduce(in_order, epsilon, **options)
