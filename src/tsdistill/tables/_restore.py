"""From the kept rows of a table back to values at any times."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from itertools import count, repeat
from numbers import Number
from typing import Any, Literal

import narwhals as nw
import numpy as np

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Indices
from tsdistill._input.positions import kind_of_stamps
from tsdistill.reduce.restore import restore as restore_series
from tsdistill.tables._keys import keys_at
from tsdistill.tables._reduce import check_values
from tsdistill.tables._table import Table, as_names, rows_at, rows_between, with_table_parameters

_KINDS_OF_KEYS = {"text": str, "numeric": Number, "time": datetime, "duration": timedelta}


@with_table_parameters
def restore(
    small: Any,
    at: Any,
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    columns: Hashable | Sequence[Hashable] | None = None,
    kind: Literal["linear", "previous"] = "linear",
    nan_policy: NanPolicy = "split",
) -> Any:
    """Give the values of a reduced table at any times, without the table that it came from.

    Parameters
    ----------
    small : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The kept rows, in any order.
    at : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The rows wanted, in any order. Only its `time` and `by` columns are read.
    time : str, optional
        The column of times, durations or numbers, or a level of a pandas index. By default, the
        time index of pandas frames.
    {by}
    columns : str or list of str, optional
        Those to restore. By default, all other columns of numbers or booleans; but only those
        that `reduce` watched are within a bound.
    kind : {"linear", "previous"}
        Join the rows by straight lines, or hold each until the next, as ``"deadband"`` needs.
    nan_policy : {"split", "omit", "raise"}
        The one that `reduce` had. ``"split"`` restores the gaps, and ``"omit"`` draws through.

    Returns
    -------
    table
        Of the kind of `at`, with its rows: its `time` and `by` columns, and then the values, as
        floats. A value is null in a gap, outside its group's span, and for an unknown group.

    See Also
    --------
    reduce : Keeps the rows.
    tsdistill.restore : The same for arrays. It says what happens where times repeat.

    Examples
    --------
    >>> import pandas as pd
    >>> from tsdistill import tables
    >>> small = pd.DataFrame({"device": list("aabb"), "t": [0, 4, 0, 2], "temp": [0, 8, 5, 3]})
    >>> at = pd.DataFrame({"device": list("bac"), "t": [1, 3, 1]})
    >>> tables.restore(small, at, time="t", by="device")["temp"].tolist()
    [4.0, 6.0, nan]
    """
    kept, wanted = Table(small, "small", time, by), Table(at, "at", time, by)
    if kept.stamps is None or wanted.stamps is None:
        raise ValueError("time is None, and a table has no time index: name the column of times")
    kinds = kind_of_stamps(kept.times, kept.stamps), kind_of_stamps(wanted.times, wanted.stamps)
    if kinds[0] != kinds[1] and len(kept.frame) and len(wanted.frame):
        raise ValueError(f"the column {time!r} holds {kinds[0]} in small, but {kinds[1]} in at")
    labels = [time, *as_names(by)]
    names = as_names(columns) if columns is not None else _value_columns(kept.frame, labels)
    check_values(kept, names, nan_policy)
    wanted.check_times()

    rows, offsets, stamps = kept.series()
    at_order, at_offsets = wanted.groups()
    at_rows = rows_between(at_order, 0, len(wanted.frame))
    held_keys = keys_at(kept.keys, rows_at(rows, offsets[:-1]))
    wanted_keys = keys_at(wanted.keys, rows_at(at_rows, at_offsets[:-1]))
    places, offsets = _places_of_groups(wanted_keys, held_keys, offsets)
    if len(places) == 0:
        _check_kinds_of_keys(as_names(by), held_keys, wanted_keys)
    assert stamps is not None
    rows, stamps, at_stamps = rows_at(rows, places), stamps[places], wanted.stamps[at_rows]

    backend, restored = wanted.frame.implementation, []
    for name in names:
        values = restore_series(
            stamps,
            kept.values(name)[rows],
            at_stamps,
            kind=kind,
            offsets=offsets,
            at_offsets=at_offsets,
            nan_policy=nan_policy,
        )
        if at_order is not None:
            values[at_order] = values.copy()
        column = nw.new_series(name, values, backend=backend)
        restored.append(column if backend.is_pandas() else column.fill_nan(None))
    shown = [name for name in wanted.frame.columns if name in labels] + names
    result = wanted.frame.with_columns(*restored)
    return result[:, list(map(result.columns.index, shown))].to_native()


def _value_columns(frame: nw.DataFrame[Any], others: list[Any]) -> list[Any]:
    return [
        name
        for name, dtype in frame.schema.items()
        if name not in others and (dtype.is_numeric() or dtype == nw.Boolean)
    ]


def _check_kinds_of_keys(labels: list[Any], held: list[Any], wanted: list[Any]) -> None:
    """Keys that were read back as another type would all pass for unknown groups."""
    for place, label in enumerate(labels):
        ours, theirs = (
            {_kind_of_key(key[place]) for key in keys} - {"NoneType"} for keys in (held, wanted)
        )
        if ours and theirs and ours.isdisjoint(theirs):
            raise TypeError(
                f"the column {label!r} holds {min(ours)} keys in small, but {min(theirs)} keys in "
                "at: cast one to the type of the other"
            )


def _kind_of_key(key: Any) -> str:
    for name, kind in _KINDS_OF_KEYS.items():
        if isinstance(key, kind):
            return name
    return type(key).__name__


def _places_of_groups(
    wanted: list[Any], held: list[Any], offsets: Indices
) -> tuple[Indices, Indices]:
    """Lay out the groups `held` in the order `wanted`, with an empty one for a key that is not."""
    numbers = dict(zip(held, count()))
    groups = np.fromiter(map(numbers.get, wanted, repeat(-1)), np.intp, len(wanted))
    lengths = np.append(np.diff(offsets), 0)[groups]
    new_offsets = np.append(0, lengths.cumsum())
    shifts = np.repeat(offsets[groups] - new_offsets[:-1], lengths)
    return np.arange(new_offsets[-1]) + shifts, new_offsets
