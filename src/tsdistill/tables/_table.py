"""A user's table, read as a batch of series."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arguments import GAP_REMEDY
from tsdistill._input.arrays import Array, Indices, as_array, check_finite
from tsdistill._input.frames import time_index
from tsdistill._input.positions import as_stamps, as_ticks
from tsdistill._kernels import kernels
from tsdistill.tables._columns import (
    Column,
    arrow,
    decoded,
    holds_numbers,
    holds_times,
    in_native_order,
    in_own_library,
    missing_mask,
    new_table,
    take,
    without_nulls,
    wrap,
)
from tsdistill.tables._keys import group_rows, stable_order

#: Rows of a table. A slice avoids a copy of the columns.
Rows: TypeAlias = Indices | slice

with_table_parameters = documented(
    frame="""
frame : pandas.DataFrame, polars.DataFrame or pyarrow.Table
    A row for each sample, in any order. Rows of one group and one time keep their order.
""",
    time="""
time : str, optional
    The column of times, durations or numbers, or a level of a pandas index. By default, the
    time index of a pandas frame. Without either, each group's rows count from 0, and a column of
    times that is no key is a ValueError.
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
    """The columns of a frame, by name, and the groups of its rows.

    With `skips_untimed`, a row that has no time belongs to no group. Otherwise it is an error.
    """

    def __init__(
        self, frame: Any, name: str, time: Hashable | None, by: Any, skips_untimed: bool = False
    ) -> None:
        self.frame, self.name = _as_frame(frame, name), name
        self.labels = dict.fromkeys(self.frame.columns)
        self.keys = {label: self.column(label) for label in as_names(by)}
        self.time_name = f"the time index of {name}" if time is None else self.describe(time)
        #: The user's own column of times, which knows its zone.
        self.times = self._own_times() if time is None else self.column(time).to_native()
        self.stamps: Array | None = None
        self._is_untimed: Array | None = None
        if self.times is not None:
            if skips_untimed:
                self._set_untimed_aside()
            self.stamps = as_stamps(self.times, len(self.frame), self.time_name)

    def _own_times(self) -> Any:
        """The time index. Without one, rows count from 0, unless a column might be the time."""
        index = time_index(self.frame.to_native())
        if index is not None:
            return index.to_series()
        for label in self.labels:
            if label not in self.keys and holds_times(self.column(label)):
                raise ValueError(
                    f"time is None, but {self.describe(label)} holds times: pass time={label!r}, "
                    "or to go by the order of the rows, a column that numbers them"
                )
        return None

    def _set_untimed_aside(self) -> None:
        """Note the rows without a time, and give them any valid one."""
        column = wrap(self.times)
        if (is_untimed := missing_mask(column)).any():
            self.times = without_nulls(column, is_untimed).to_native()
            if is_untimed.all():
                self.times = np.zeros(len(column), as_stamps(column[:0].to_native(), 0).dtype)
            self._is_untimed = is_untimed

    def column(self, label: Any) -> Column:
        if isinstance(label, Hashable) and label in self.labels:
            return self.frame.get_column(label)  # type: ignore[arg-type]
        index = nw.maybe_get_index(self.frame)
        if index is not None and label is not None and label in index.names:
            return wrap(index.get_level_values(label).to_series())
        raise ValueError(f"{self.name} has no column {label!r}: it has {self.frame.columns!r:.300}")

    def take(self, rows: Indices) -> Any:
        """Whole rows, as a table of the user's kind."""
        native = self.frame.to_native()
        if self.frame.implementation.is_pyarrow():
            taken = [arrow().take(column, rows) for column in native.columns]
            return native.from_arrays(taken, schema=native.schema)
        try:
            return self.frame[rows].to_native()
        except NotImplementedError:  # pandas holds an Arrow type that it cannot pick from
            columns = {label: take(self.column(label), rows) for label in self.labels}
            return new_table(columns, self.frame.implementation, native.index[rows])

    def describe(self, label: Any) -> str:
        return f"the column {label!r} of {self.name}"

    def values(self, label: Any) -> Array:
        """A column as numbers, with NaN for its nulls."""
        column = in_own_library(self.column(label))
        if column.implementation.is_pyarrow():
            column = decoded(column)
        if column.dtype == nw.Decimal:  # by way of text, which alone rounds to the nearest float
            column = column.cast(nw.String).cast(nw.Float64)
        return as_array(column.to_native(), self.describe(label))

    def keys_at(self, rows: Indices) -> dict[Any, Column]:
        return {label: take(key, rows) for label, key in self.keys.items()}

    def check_times(self) -> None:
        """Name the first row without a time."""
        if self.stamps is not None and not (is_present := np.isfinite(self.stamps)).all():
            row = is_present.argmin()
            raise ValueError(
                f"{self.time_name} has no time at row {row} (it holds {self.stamps[row]}): "
                "drop that row"
            )

    def check_values(self, labels: Iterable[Any], nan_policy: str) -> None:
        """Name the column and the row of a time or a value that `nan_policy` cannot deal with."""
        self.check_times()
        for label in labels:
            if holds_numbers(column := self.column(label)):
                values = self.values(label)
            elif nan_policy == "raise":
                values = np.where(missing_mask(column), np.nan, 0)
            else:
                continue
            allows_nan = nan_policy != "raise"
            check_finite(values, self.describe(label), allow_nan=allows_nan, remedy=GAP_REMEDY)

    def groups(self) -> tuple[Indices | None, Indices]:
        """The rows group by group, or None if all lie so already, and the groups' offsets."""
        order, offsets = group_rows(list(self.keys.values()), len(self.frame))
        if self._is_untimed is None:
            return order, offsets
        places = np.flatnonzero(~(self._is_untimed if order is None else self._is_untimed[order]))
        return places if order is None else order[places], np.unique(places.searchsorted(offsets))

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
        ends = np.append(offsets[:-1], offsets[1:] - 1)  # sorting puts NaT and NaN at the ends
        if not np.isfinite(stamps[ends]).all():
            self.check_times()
        return rows, stamps

    def series(self) -> tuple[Rows, Indices, Array | None]:
        """All rows by group and time, the groups' offsets, and those rows' stamps."""
        order, offsets = self.groups()
        rows, stamps = self.by_time(rows_between(order, 0, offsets[-1]), offsets)
        return rows, offsets, stamps


def _as_frame(frame: Any, name: str) -> nw.DataFrame[Any]:
    is_pandas = nw.dependencies.is_pandas_dataframe(frame)
    wrapped = nw.from_native(in_native_order(frame) if is_pandas else frame, pass_through=True)
    if isinstance(wrapped, nw.DataFrame):
        return wrapped
    remedy = ""
    if isinstance(wrapped, nw.LazyFrame):
        is_dask = wrapped.implementation.is_dask()
        remedy = ": compute it, or use tsdistill.dask" if is_dask else ": collect it first"
    raise TypeError(
        f"{name} must be a pandas, Polars or PyArrow table, not a {type(frame).__name__}{remedy}"
    )


def repeated_stamps(stamps: Array, offsets: Indices) -> tuple[Indices, Indices]:
    """The start and the length of each run of several rows of one group that share a stamp."""
    ticks = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
    repeats = np.zeros(len(ticks) + 1, bool)
    np.equal(ticks[1:], ticks[:-1], out=repeats[1:-1])
    repeats[offsets] = False
    edges = np.flatnonzero(repeats[1:] != repeats[:-1])
    return edges[::2], edges[1::2] - edges[::2] + 1


def rows_between(order: Indices | None, start: int, stop: int) -> Rows:
    return slice(start, stop) if order is None else order[start:stop]


def rows_at(rows: Rows, places: Indices) -> Indices:
    return places + rows.start if isinstance(rows, slice) else rows[places]
