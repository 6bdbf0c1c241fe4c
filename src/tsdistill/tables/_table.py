"""A user's table, read as a batch of series."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import narwhals as nw
import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.frames import time_index
from tsdistill._input.positions import as_stamps, as_ticks
from tsdistill._kernels import kernels
from tsdistill.tables._keys import group_rows, stable_order

with_table_parameters = documented(
    frame="""
frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table
    A row for each sample, in any order. Rows of one group and one time keep their order.
""",
    time="""
time : str, optional
    The column of times, durations or numbers, or a level of a pandas index. It has no nulls.
    By default, the time index of a pandas frame, or else each group's rows count from 0.
""",
    by="""
by : str or list of str, optional
    The columns whose values tell the series apart, of any dtype. A null key is a group too.
""",
)


def as_names(names: Any) -> list[Any]:
    """One column's name, several, or None."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


class Table:
    """The columns of a frame, by name, and the groups of its rows."""

    def __init__(self, frame: Any, name: str, time: Hashable | None, by: Any) -> None:
        wrapped = nw.from_native(frame, pass_through=True)
        if not isinstance(wrapped, nw.DataFrame):
            raise TypeError(
                f"{name} must be a pandas, Polars or PyArrow table, not a {type(frame).__name__}: "
                "collect a lazy frame first, or use tsdistill.dask.reduce_table"
            )
        self.frame: nw.DataFrame[Any] = wrapped
        self.name = name
        self.keys = list(map(self.column, as_names(by)))
        #: The user's own column of times, which knows its zone.
        self.times = time_index(frame) if time is None else self.column(time).to_native()
        self.stamps = None if self.times is None else self._read_times(time)

    def column(self, label: Any) -> nw.Series[Any]:
        if label in self.frame.columns:
            return self.frame.get_column(label)
        index = nw.maybe_get_index(self.frame)
        if index is not None and label is not None and label in index.names:
            return nw.from_native(index.get_level_values(label).to_series(), series_only=True)
        raise ValueError(f"{self.name} has no column {label!r}: it has {self.frame.columns!r:.300}")

    def describe(self, label: Any) -> str:
        return f"the column {label!r} of {self.name}"

    def values(self, label: Any) -> Array:
        return as_array(self.column(label).to_native(), self.describe(label))

    def _read_times(self, label: Any) -> Array:
        name = f"the time index of {self.name}" if label is None else self.describe(label)
        stamps = as_stamps(self.times, len(self.frame), name)
        if stamps.dtype.kind in "mMf" and len(stamps):
            # Each of NaT, NaN and infinity is an extreme of its type.
            numbers = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
            for row in [numbers.argmin(), *([numbers.argmax()] if numbers is stamps else [])]:
                if not np.isfinite(stamps[row]):
                    raise ValueError(
                        f"{name} has no time at row {row} (it holds {stamps[row]}): drop that row"
                    )
        return stamps

    def series(self) -> tuple[Indices | None, Indices, Array | None]:
        """The rows by group and time (None if they lie so), the offsets, and those rows' stamps."""
        order, offsets = group_rows(self.keys, len(self.frame))
        if self.stamps is None:
            return order, offsets, None
        stamps = in_order(self.stamps, order)
        sortable = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
        if kernels.first_step_back(sortable, offsets) < 0:
            return order, offsets, stamps
        groups = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        by_time = np.argsort(sortable, kind="stable")
        by_time = by_time[stable_order(groups[by_time])]
        return (by_time if order is None else order[by_time]), offsets, stamps[by_time]


def in_order(values: Array, order: Indices | None) -> Array:
    return values if order is None else values.take(order)
