"""A selector's checked input: the series, and what is asked of each."""

from __future__ import annotations

from typing import Any, Final

import numpy as np

from tsdistill._input.arguments import (
    GAP_REMEDY,
    NAN_POLICIES,
    axis_number,
    check_workers,
    flag,
    one_of,
    whole_number,
)
from tsdistill._input.arrays import (
    Array,
    Indices,
    as_array,
    check_finite,
    float_type,
    not_a_series,
)
from tsdistill._input.integers import low_bits_of
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import (
    as_span,
    as_stamps,
    as_ticks,
    check_order,
    fill_missing_stamps,
    integers_in_place,
    is_known_sorted,
    own_or_given,
    starts_with_nat,
)
from tsdistill._input.tolerances import as_tolerances
from tsdistill._kernels import kernels

SERIES: Final = kernels.Layout.SERIES
CHANNELS: Final = kernels.Layout.CHANNELS
POLYLINE: Final = kernels.Layout.POLYLINE

_OTHER_REMEDIES = (
    "use rdp_polyline for points of shape (n, d), or offsets= for many series laid end to end; "
)


class Batch:
    """Series i is the rows ``starts[i]:stops[i]`` of `y`. Without `starts`, all are one series.

    A selector makes one with an ``of_`` method, and calls a ``set_`` method for each further
    argument that it takes. The values themselves are checked as the kernel reads them.

    As the user gives them, series lie end to end. The harness also cuts them into pieces, which
    are in order, but may leave rows out or share an end.
    """

    time_axis: int = 0  # of `given`
    has_channel_axis: bool = False  # in `given`, even if it has only one channel
    starts: Indices | None = None
    stops: Indices | None = None
    stamps: Array | None = None  # x in its own dtype
    x: Array | None = None  # int64 ticks, or else numbers that float64 holds exactly
    tick: tuple[float, float] = (1, 1)  # its length in seconds, as a fraction
    is_sorted: bool = False  # x need not be checked
    untimed: Indices | None = None  # rows that had no x, and now count as missing
    epsilon: float | Array | None = None  # or (series, columns); for a polyline (series, 1)
    n_points: int | Array | None = None  # or (series,)
    least_points: int = 2  # that the method can work with
    pinned: Indices | None = None  # rows that are kept in addition to `n_points`
    max_gap: float | None = None  # in the unit of `x`
    max_interval: float | None = None
    low_bits: Array | None = None  # what float64 rounds off integers
    reads_low_bits: bool = False  # the kernel adds them itself, as a stream must
    level_share: float | None = 0.5  # see `gaps._cuts_among_equal_stamps`

    def __init__(
        self, y: Array, layout: kernels.Layout, given: Any, offsets: Any, policy: str, workers: int
    ) -> None:
        self.y = y  # (rows,), or (rows, columns) unless the layout is SERIES
        self.layout, self.given = layout, given  # the user's y, for its labels
        self.nan_policy = one_of(policy, "nan_policy", NAN_POLICIES)
        self.workers = check_workers(workers)
        if offsets is not None:
            borders = as_offsets(offsets, len(y))
            self.starts, self.stops = borders[:-1], borders[1:]

    @classmethod
    def of_series(cls, y: Any, offsets: Any, nan_policy: str, workers: int) -> Batch:
        values = as_array(y, "y")
        if values.ndim != 1:
            raise not_a_series(values.shape, _OTHER_REMEDIES)
        return cls(values, SERIES, y, offsets, nan_policy, workers)

    @classmethod
    def of_channels(cls, y: Any, axis: Any, offsets: Any, nan_policy: str, workers: int) -> Batch:
        """One series, or channels with their time `axis`. A single channel is a plain series."""
        values = as_array(y, "y")
        if axis is None and values.ndim != 1:
            remedy = "pass axis=0 (time down the rows) or axis=1 for channels that share their rows"
            raise not_a_series(values.shape, f"{remedy}; {_OTHER_REMEDIES}")
        time_axis = 0 if axis is None else axis_number(axis, values.ndim)
        if has_channel_axis := values.ndim > 1:
            if values.ndim > 2 or values.shape[1 - time_axis] == 0:
                raise ValueError(
                    f"y has shape {values.shape}: pass time and at least one channel, in two axes"
                )
            values = values.T if time_axis else values
            values = values[:, 0] if values.shape[1] == 1 else values
        layout = SERIES if values.ndim == 1 else CHANNELS
        batch = cls(values, layout, y, offsets, nan_policy, workers)
        batch.time_axis, batch.has_channel_axis = time_axis, has_channel_axis
        return batch

    @classmethod
    def of_points(cls, points: Any, offsets: Any, nan_policy: str, workers: int) -> Batch:
        values = as_array(points, "points")
        values = values.reshape(0, 2) if values.shape == (0,) else values
        if values.ndim != 2 or values.shape[1] < 2:
            raise ValueError(
                f"points must have shape (n, d) with d >= 2, not {values.shape}: use rdp for a "
                "series"
            )
        batch = cls(values, POLYLINE, points, offsets, nan_policy, workers)
        batch.level_share = 0  # the tolerance need not be in the unit of the coordinates
        return batch

    def set_x(self, x: Any, *, reads_ticks: bool = False, assume_sorted: bool = False) -> None:
        """`x`, or else y's time index. Under "omit", a row without one counts as missing.

        A kernel that `reads_ticks` takes narrow integers as they are, and can skip their check.
        """
        self.is_sorted = flag(assume_sorted, "assume_sorted")
        x = own_or_given(self.given, x, self.time_axis)
        if x is None:
            return
        stamps, offsets = as_stamps(x, len(self.y)), self.offsets()
        self.is_sorted = self.is_sorted or (reads_ticks and is_known_sorted(x))
        if self.nan_policy == "omit" and not self.is_sorted:
            stamps, self.untimed = fill_missing_stamps(x, stamps, offsets)
            self.is_sorted = True
            if self.untimed is not None:
                self.y = self.y.astype(float_type(self.y))
                self.y[self.untimed] = np.nan
        self.stamps = self.x = stamps
        if reads_ticks and offsets is None and (in_place := integers_in_place(stamps)) is not None:
            self.x = in_place
        elif stamps.dtype.kind != "f":
            self.x, multiplier, divisor = as_ticks(stamps)
            self.tick = multiplier, divisor
            if starts_with_nat(stamps, self.x, offsets):
                check_order(stamps, offsets)

    def set_goal(self, epsilon: Any, n_points: Any, name: str = "epsilon") -> None:
        """A tolerance, a budget or both."""
        if epsilon is None and n_points is None:
            raise ValueError(f"pass {name} (a tolerance), n_points (a budget) or both")
        if epsilon is not None:
            self.set_tolerance(epsilon, name)
        if n_points is not None:
            self.set_budget(n_points)

    def set_tolerance(self, epsilon: Any, name: str = "epsilon") -> None:
        n_series = 1 if self.starts is None else len(self.starts)
        n_columns = self.y.shape[1] if self.layout is CHANNELS else 1
        self.epsilon = as_tolerances(epsilon, name, n_series, n_columns, self.given, self.time_axis)

    def set_budget(self, n_points: Any, least_points: int = 2) -> None:
        self.n_points = whole_number(n_points, "n_points", least_points)
        self.least_points = least_points

    def set_limits(self, max_gap: Any, max_interval: Any) -> None:
        """After `set_x`, in whose unit they are."""
        self.max_gap = as_span(max_gap, "max_gap", self.stamps)
        self.max_interval = as_span(max_interval, "max_interval", self.stamps)

    def set_low_bits(self) -> None:
        """Keep the differences of integers beyond 2**53 exact, for a method that uses no more."""
        low_bits = low_bits_of(self.given, self.y.T if self.time_axis else self.y)
        if low_bits is not None:
            self.low_bits = (low_bits.T if self.time_axis else low_bits).reshape(self.y.shape)

    def replace(self, **changes: Any) -> Batch:
        changed = object.__new__(Batch)
        vars(changed).update(vars(self), **changes)
        return changed

    def offsets(self) -> Indices | None:
        """Of series that still lie end to end."""
        return None if self.starts is None else np.append(self.starts, len(self.y))

    def ranges(self) -> tuple[Indices, Indices]:
        """The starts and the stops, also of a single series."""
        if self.starts is None or self.stops is None:
            return np.zeros(1, np.intp), np.full(1, len(self.y), np.intp)
        return self.starts, self.stops

    def series_of(self, rows: Indices) -> Indices:
        return np.searchsorted(self.ranges()[0], rows, "right") - 1

    def count_by_series(self, rows: Indices) -> Array:
        return np.bincount(self.series_of(rows), minlength=len(self.ranges()[0]))

    def in_pieces(self, starts: Indices, stops: Indices) -> Batch:
        """Ranges of rows as series of their own, each with the tolerance of the one it lies in."""
        epsilon = self.epsilon
        if isinstance(epsilon, np.ndarray):
            epsilon = epsilon[self.series_of(starts)]
        return self.replace(starts=starts, stops=stops, epsilon=epsilon)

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
        return self.replace(
            y=self.y[rows] if self.y.ndim == 1 else self.y.T.take(rows, axis=1).T,
            x=rows if self.x is None else self.x[rows],
            stamps=None,
            starts=starts,
            stops=stops,
            low_bits=None if self.low_bits is None else self.low_bits[rows],
        )

    def channel(self, number: int) -> Batch:
        """One of the channels, as plain series."""
        epsilon = self.epsilon
        return self.replace(
            y=self.y[:, number],
            layout=SERIES,
            epsilon=epsilon[:, [number]] if isinstance(epsilon, np.ndarray) else epsilon,
            low_bits=None if self.low_bits is None else self.low_bits[:, number],
        )

    def check_values(self) -> None:
        """Name the first x or value that the `nan_policy` cannot deal with."""
        if self.stamps is not None and not self.is_sorted:
            check_order(self.stamps, self.offsets())
        name = "points" if self.layout == POLYLINE else "y"
        check_finite(self.y, name, allow_nan=self.nan_policy != "raise", remedy=GAP_REMEDY)


def merge(*rows: Indices) -> Indices:
    """The rising union. A stable sort joins rising runs in linear time, unlike np.unique."""
    joined = np.concatenate(rows)
    joined.sort(kind="stable")
    return joined[np.diff(joined, prepend=-1) > 0]
