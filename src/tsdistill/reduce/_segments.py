"""What `paa` and `sax` share: their checked input, and the means of its segments."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arguments import OMIT_REMEDY, exactly_one, omits_gaps, whole_number
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.axes import fold, is_transposed, time_axis
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import (
    as_stamps,
    as_ticks,
    check_order,
    fill_missing_stamps,
    own_or_given,
)
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.parameters import SHARED_PARAMETERS

_NANOSECONDS_PER_SAMPLE = 0.3

with_segment_parameters = documented(
    y="""
y : array_like
    One series or many, each of n samples along `axis`. n is at least 1.
""",
    n_segments="""
n_segments : int
    From 1 to n. With `x` or `offsets` it may be more, and a sample then spans several segments.
""",
    x="""
x : array_like, shape (n,), optional
    Where the samples lie: numbers, times or durations, which may repeat but not fall. By default,
    the time index of a pandas or xarray object. Segments are then of equal duration. A sample
    holds until the next, and the last for the mean step, so of equal stamps the last counts. A
    series whose stamps are all equal goes by index.
""",
    axis="""
axis : int, optional
    The time axis, by default the last. It must be given where that is in doubt: for a data frame,
    an xarray whose times lie along another axis, or a last axis of length 1 under a longer one.
""",
    offsets="""
offsets : array_like of int, optional
    For a batch laid end to end along `axis`: series i is the samples
    ``offsets[i]:offsets[i + 1]``. They start at 0 and end at n.
""",
    workers=SHARED_PARAMETERS["workers"],
)


def count_segments(n: int, n_segments: int | None, level: int | None) -> int:
    """The number of segments that `paa`'s arguments ask of n samples."""
    exactly_one(n_segments=n_segments, level=level)
    if level is None:
        count = whole_number(n_segments, "n_segments", 1)
    else:
        count = max(1, n >> whole_number(level, "level", 0))
    if count > n:
        remedy = "ask for no more segments than samples" if n else "pass at least one sample"
        raise ValueError(f"n_segments is {count}, but y has {n} samples along its axis: {remedy}")
    return count


class Segmentation:
    """Series and the segments asked of them.

    `lines` is the values as (outer, time, inner). Results are computed flat, in the order
    (series, outer, segment, inner), and `unfold` gives them the user's shape.
    """

    x: Array | None = None  # floats, or int64 ticks
    offsets: Array | None = None
    timed: Array | None = None  # the samples that have an x, unless all do
    is_uneven: Array | None = None  # for each series, whether its steps in x differ
    n_series = 1

    def __init__(
        self,
        y: Any,
        n_segments: int | None,
        level: int | None,
        x: Any,
        axis: int | None,
        offsets: Any,
        nan_policy: str,
        workers: int,
    ) -> None:
        self.values = values = as_array(y, "y")
        self.axis = axis = time_axis(y, values.shape, axis, "y")
        self.omits, self.workers = omits_gaps(nan_policy), workers
        self.is_transposed = is_transposed(values)
        x = own_or_given(y, x, axis)
        if offsets is not None:
            self._cut(as_offsets(offsets, values.shape[axis]), level)
        if x is not None:
            self._place(x, as_stamps(x, values.shape[axis]))
        self.lines = self.fold(values)
        n = self.lines.shape[1]
        if level is None and (offsets is not None or (x is not None and n > 0)):
            self.count = whole_number(n_segments, "n_segments", 1)
        else:
            self.count = count_segments(n, n_segments, level)

    def _cut(self, offsets: Array, level: int | None) -> None:
        if level is not None:
            raise ValueError("level cannot go with offsets, as the lengths differ: pass n_segments")
        is_empty = offsets[1:] == offsets[:-1]
        if not self.omits and is_empty.any():
            raise ValueError(
                f"series {is_empty.argmax()} of the batch is empty: drop it, or pass "
                "nan_policy='omit' to treat it as a gap"
            )
        self.offsets, self.n_series = offsets, len(is_empty)

    def _place(self, x: Any, stamps: Array) -> None:
        if not self.omits:
            check_order(stamps, self.offsets)
        else:
            stamps, untimed = fill_missing_stamps(x, stamps, self.offsets)
            if untimed is not None:
                self.timed = np.delete(np.arange(len(stamps)), untimed)
                stamps = stamps[self.timed]
                if self.offsets is not None:
                    self.offsets = np.searchsorted(self.timed, self.offsets)
        self.x = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
        self.is_uneven = np.empty(self.n_series, bool)
        kernels.find_uneven_series(self.x, self.offsets, self.is_uneven)

    def fold(self, array: Array) -> Array:
        """An array of the shape of the values, as `lines` is."""
        if self.timed is not None:
            array = array.take(self.timed, self.axis)
        if self.is_transposed:
            return fold(array.T, array.ndim - 1 - self.axis)
        return fold(array, self.axis)

    def unfold(self, flat: Array) -> Array:
        if self.values.ndim == 1 and self.offsets is None:
            return flat
        shape = list(self.values.shape)
        shape[self.axis] = self.count
        if self.offsets is None:
            return flat.reshape(shape[::-1]).T if self.is_transposed else flat.reshape(shape)
        if self.is_transposed:
            return np.moveaxis(flat.reshape(self.n_series, *shape[::-1]).T, -1, 0)
        return flat.reshape(self.n_series, *shape)

    def average(self, dtype: np.dtype[Any]) -> Array:
        """The flat means, of the samples that are present."""
        try:
            return self._average(self.lines, dtype)
        except FloatingPointError:
            check_finite(self.values, "y", allow_nan=self.omits, remedy=OMIT_REMEDY)
        present, wide = ~np.isnan(self.lines), np.dtype(np.float64)
        try:
            totals = self._average(np.where(present, self.lines, 0), wide)
        except FloatingPointError:
            raise ValueError("y is too large to sum in float64: rescale the data") from None
        with np.errstate(invalid="ignore"):
            return np.asarray(totals / self._average(present, wide), dtype)

    def _average(self, lines: Array, dtype: np.dtype[Any]) -> Array:
        n_outer, n, n_inner = lines.shape
        count = self.count
        n_items = self.n_series * n_outer * count
        means = np.empty(n_items * n_inner, dtype)
        if self.x is None and self.offsets is None:
            task = partial(kernels.paa, lines, n, count, 0, count, means)
        else:
            task = partial(
                kernels.paa_of_batch, lines, self.x, self.offsets, self.is_uneven, count, means
            )
        run_parts(task, n_items, lines.size * _NANOSECONDS_PER_SAMPLE, self.workers)
        return means
