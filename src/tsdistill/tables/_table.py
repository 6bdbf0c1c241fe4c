"""A user's table, read as a batch of series."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.frames import time_index
from tsdistill._input.positions import as_stamps, as_ticks
from tsdistill._kernels import kernels
from tsdistill.tables._arrow import without_views
from tsdistill.tables._keys import group_rows, stable_order

#: Rows of a table. A slice spares the columns a copy.
Rows: TypeAlias = Indices | slice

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
        self._arrow_schema = None
        if wrapped.implementation.is_pyarrow():
            self._arrow_schema = wrapped.to_native().schema
            wrapped = nw.from_native(without_views(wrapped.to_native()))
        self.frame: nw.DataFrame[Any] = wrapped
        self.name = name
        self.keys = list(map(self.column, as_names(by)))
        #: The user's own column of times, which knows its zone.
        self.times = time_index(frame) if time is None else self.column(time).to_native()
        self._time_name = f"the time index of {name}" if time is None else self.describe(time)
        self.stamps = None
        if self.times is not None:
            self.stamps = as_stamps(self.times, len(wrapped), self._time_name)

    def column(self, label: Any) -> nw.Series[Any]:
        if label in self.frame.columns:
            return self.frame.get_column(label)
        index = nw.maybe_get_index(self.frame)
        if index is not None and label is not None and label in index.names:
            return nw.from_native(index.get_level_values(label).to_series(), series_only=True)
        raise ValueError(f"{self.name} has no column {label!r}: it has {self.frame.columns!r:.300}")

    def take(self, rows: Indices) -> Any:
        """Whole rows, as a table of the user's kind."""
        taken = self.frame[rows].to_native()
        return taken if self._arrow_schema is None else taken.cast(self._arrow_schema)

    def describe(self, label: Any) -> str:
        return f"the column {label!r} of {self.name}"

    def values(self, label: Any) -> Array:
        return as_array(self.column(label).to_native(), self.describe(label))

    def check_times(self) -> None:
        """Name the first row without a time."""
        if self.stamps is not None and not (is_present := np.isfinite(self.stamps)).all():
            row = is_present.argmin()
            raise ValueError(
                f"{self._time_name} has no time at row {row} (it holds {self.stamps[row]}): "
                "drop that row"
            )

    def groups(self) -> tuple[Indices | None, Indices]:
        """The rows group by group, or None if they lie so already, and the groups' offsets."""
        return group_rows(self.keys, len(self.frame))

    def by_time(self, rows: Rows, offsets: Indices) -> tuple[Rows, Array | None]:
        """Put the rows of each of some groups in order of time, and return their stamps too."""
        if self.stamps is None:
            return rows, None
        stamps = self.stamps[rows]
        sortable = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
        if kernels.first_step_back(sortable, offsets) >= 0:
            groups = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
            order = np.argsort(sortable, kind="stable")
            order = order[stable_order(groups[order])]
            rows, stamps = rows_at(rows, order), stamps[order]
        ends = np.append(offsets[:-1], offsets[1:] - 1)  # where sorting puts what is no time
        if not np.isfinite(stamps[ends]).all():
            self.check_times()
        return rows, stamps

    def series(self) -> tuple[Rows, Indices, Array | None]:
        """All rows by group and time, the groups' offsets, and those rows' stamps."""
        order, offsets = self.groups()
        rows, stamps = self.by_time(rows_between(order, 0, len(self.frame)), offsets)
        return rows, offsets, stamps


def rows_between(order: Indices | None, start: int, stop: int) -> Rows:
    return slice(start, stop) if order is None else order[start:stop]


def rows_at(rows: Rows, places: Indices) -> Indices:
    return places + rows.start if isinstance(rows, slice) else rows[places]
