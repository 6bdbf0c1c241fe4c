"""A selector's checked input: the series, and what is asked of each."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np

from tsdistill._input.arguments import (
    GAP_REMEDY,
    NAN_POLICIES,
    axis_number,
    check_workers,
    one_of,
    whole_number,
)
from tsdistill._input.arrays import Array, Indices, as_array, check_finite, not_a_series
from tsdistill._input.frames import time_index
from tsdistill._input.integers import rounding_residuals
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import (
    Limit,
    as_limit,
    as_stamps,
    check_order,
    positions_of,
    ticks_of,
)
from tsdistill._input.tolerances import as_tolerances
from tsdistill._kernels import kernels

SERIES: Final = kernels.Layout.SERIES
CHANNELS: Final = kernels.Layout.CHANNELS
POLYLINE: Final = kernels.Layout.POLYLINE

#: Stands for an argument that a selector does not have.
NOT_TAKEN: Final[Any] = object()


@dataclass(slots=True)
class Batch:
    """Series i is the rows ``starts[i]:stops[i]`` of `y`. Without `starts`, all are one series.

    As the user gives them, series lie end to end. The harness also cuts them into pieces, which
    are in order, but may leave rows out or share an end.
    """

    y: Array  # (rows,), or (rows, columns) unless the layout is SERIES
    layout: kernels.Layout
    nan_policy: str
    workers: int
    x: Array | None = None  # from `positions_of`, or from `ticks_of`
    starts: Indices | None = None
    stops: Indices | None = None
    epsilon: float | Array | None = None  # or (series, columns); for a polyline (series, 1)
    n_points: int | Array | None = None  # or (series,)
    least_points: int = 2  # that the method can work with
    max_gap: Limit | None = None
    max_interval: Limit | None = None
    residuals: Array | None = None  # what float64 rounds off integers
    reads_residuals: bool = False  # the kernel adds them itself, as a stream must
    stamps: Array | None = None  # the user's x, for messages
    pinned: Indices | None = None  # rows that are kept in addition to `n_points`

    def ranges(self) -> tuple[Indices, Indices]:
        """The starts and the stops, also of a single series."""
        if self.starts is None or self.stops is None:
            return np.zeros(1, np.intp), np.full(1, len(self.y), np.intp)
        return self.starts, self.stops

    def series_of(self, rows: Indices) -> Indices:
        return np.searchsorted(self.ranges()[0], rows, "right") - 1

    def in_pieces(self, starts: Indices, stops: Indices) -> Batch:
        """Ranges of rows as series of their own, each with the tolerance of the one it lies in."""
        epsilon = self.epsilon
        if isinstance(epsilon, np.ndarray):
            epsilon = epsilon[self.series_of(starts)]
        return replace(self, starts=starts, stops=stops, epsilon=epsilon)

    def cut_before(self, rows: Indices) -> Batch:
        """Start a new piece at each of these rows, so that the samples on both sides are kept."""
        old_starts, old_stops = self.ranges()
        starts = merge(old_starts, rows)
        series = self.series_of(starts)
        series_stops = np.append(old_stops, 0)[series]  # before every series, the series is -1
        stops = np.minimum(np.append(starts[1:], len(self.y)), series_stops)
        has_samples = starts < stops
        return self.in_pieces(starts[has_samples], stops[has_samples])

    def take(self, rows: Indices) -> Batch:
        """The same series with only these rising rows, each at its old position."""
        starts, stops = (np.searchsorted(rows, ends) for ends in self.ranges())
        return replace(
            self,
            y=self.y[rows] if self.y.ndim == 1 else self.y.T.take(rows, axis=1).T,
            x=rows if self.x is None else self.x[rows],
            stamps=None,
            starts=starts,
            stops=stops,
            residuals=None if self.residuals is None else self.residuals[rows],
        )

    def channel(self, number: int) -> Batch:
        """One of the channels, as plain series."""
        epsilon = self.epsilon
        return replace(
            self,
            y=self.y[:, number],
            layout=SERIES,
            epsilon=epsilon[:, [number]] if isinstance(epsilon, np.ndarray) else epsilon,
            residuals=None if self.residuals is None else self.residuals[:, number],
        )

    def check_values(self) -> None:
        """Name the first x or value that the `nan_policy` cannot deal with."""
        if self.stamps is not None:
            check_order(self.stamps, np.append(self.ranges()[0], len(self.y)))
        name = "points" if self.layout == POLYLINE else "y"
        check_finite(self.y, name, allow_nan=self.nan_policy != "raise", remedy=GAP_REMEDY)


def merge(*rows: Indices) -> Indices:
    """The rising union. A stable sort joins rising runs in linear time, unlike np.unique."""
    joined = np.concatenate(rows)
    joined.sort(kind="stable")
    return joined[np.diff(joined, prepend=-1) > 0]


def as_batch(
    y: Any,
    offsets: Any,
    nan_policy: str,
    workers: int,
    x: Any = NOT_TAKEN,
    axis: int | None = NOT_TAKEN,
    is_polyline: bool = False,
    epsilon: Any = None,
    epsilon_name: str = "epsilon",
    n_points: int | None = None,
    least_points: int = 2,
    max_gap: Any = None,
    max_interval: Any = None,
    subtracts_values: bool = True,
    keeps_ticks: bool = False,
) -> Batch:
    """Check a selector's arguments. The values themselves are checked as the kernel reads them.

    `subtracts_values` says that the method looks at differences alone, so that integers beyond
    float64 can be counted from a nearby one. `keeps_ticks` says that its kernel reads integers and
    times as they are, which spares x a copy.
    """
    values = as_array(y, "points" if is_polyline else "y")
    batch = Batch(
        values, SERIES, one_of(nan_policy, "nan_policy", NAN_POLICIES), check_workers(workers)
    )
    time_axis, n_series, n_channels, borders = 0, 1, 1, None
    if subtracts_values and (y is not values or values.dtype.kind != "f"):
        batch.residuals = rounding_residuals(y, values)
    if is_polyline:
        batch.y, batch.layout = _as_points(values), POLYLINE
    elif axis is not None and axis is not NOT_TAKEN:
        time_axis = axis_number(axis, values.ndim)
        batch = _as_channels(batch, time_axis)
        n_channels = batch.y.shape[1] if batch.layout is CHANNELS else 1
    elif values.ndim != 1:
        remedy = "pass axis=0 (time down the rows) or axis=1 for channels that share their rows; "
        raise not_a_series(values.shape, remedy if axis is None else "")

    if offsets is not None:
        borders = as_offsets(offsets, len(batch.y))
        batch.starts, batch.stops, n_series = borders[:-1], borders[1:], len(borders) - 1
    if x is None and y is not values:
        x = time_index(y, time_axis)
    if x is not None and x is not NOT_TAKEN:
        batch.x = batch.stamps = stamps = as_stamps(x, len(batch.y))
        if stamps.dtype.kind != "f":
            batch.x = (ticks_of if keeps_ticks else positions_of)(stamps, borders)
    if epsilon is not None:
        batch.epsilon = as_tolerances(epsilon, epsilon_name, n_series, n_channels, y, time_axis)
    if n_points is not None:
        batch.n_points = whole_number(n_points, "n_points", least_points)
        batch.least_points = least_points
    if max_gap is not None:
        batch.max_gap = as_limit(max_gap, "max_gap", batch.stamps)
    if max_interval is not None:
        batch.max_interval = as_limit(max_interval, "max_interval", batch.stamps)
    return batch


def _as_points(values: Array) -> Array:
    points = values.reshape(0, 2) if values.shape == (0,) else values
    if points.ndim != 2 or points.shape[1] < 2:
        raise ValueError(
            f"points must have shape (n, d) with d >= 2, not {points.shape}: use rdp for a series"
        )
    return points


def _as_channels(batch: Batch, time_axis: int) -> Batch:
    """Put time down the rows. A single channel is a plain series."""
    shape = batch.y.shape
    if len(shape) == 1:
        return batch
    if len(shape) > 2 or shape[1 - time_axis] == 0:
        raise ValueError(f"y has shape {shape}: pass time and at least one channel, in two axes")
    batch.layout = CHANNELS
    if time_axis == 1:
        batch.y = batch.y.T
        batch.residuals = None if batch.residuals is None else batch.residuals.T
    return batch if batch.y.shape[1] > 1 else batch.channel(0)
