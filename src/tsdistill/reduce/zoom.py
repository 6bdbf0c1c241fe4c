"""An index that downsamples any range of a long series."""

from __future__ import annotations

import numbers
from bisect import bisect_left, bisect_right
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, flag, whole_number
from tsdistill._input.arrays import Indices
from tsdistill._input.positions import (
    as_stamps,
    as_ticks,
    kind_of_stamps,
    own_or_given,
    tick_length,
)
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._pyramid import LEAST_POINTS, Pyramid


@with_shared_parameters
class ZoomIndex:
    """Downsample any range of a long series for a plot, without reading the range.

    The index is built in one read, and takes a sixtieth of the size of `y`, and 16 bytes for each
    gap. It refers to `y` and `x` and does not copy them, so they may be memory-mapped. Build a new
    one if they change.

    Parameters
    ----------
    {series}
    {x}
    {nan_policy}
    {workers}

    Attributes
    ----------
    nbytes : int
        The memory that the index takes.

    See Also
    --------
    m4 : One selection, with no index.
    tsdistill.plot.line : A matplotlib line that follows the zoom.

    Examples
    --------
    >>> y = np.zeros(1_000_000)
    >>> y[654_321] = 1
    >>> zoom = td.ZoomIndex(y)
    >>> zoom.select(4, 600_000, 700_000)
    array([600000, 654321, 700000])
    >>> td.ZoomIndex([0, 1, 2, 3], [0, 100, 200, 300]).select(100, 120, 180, neighbours=True)
    array([1, 2])
    """

    def __init__(
        self,
        y: ArrayLike,
        x: ArrayLike | None = None,
        *,
        nan_policy: NanPolicy = "raise",
        workers: int = 1,
    ) -> None:
        self._pyramid = Pyramid.of(y, x, nan_policy, workers)
        stamps = self._pyramid.batch.stamps
        self._kind = "numbers" if stamps is None else kind_of_stamps(own_or_given(y, x), stamps)

    def __len__(self) -> int:
        return len(self._pyramid.batch.y)

    def __repr__(self) -> str:
        return f"<ZoomIndex of {len(self):,} samples, in {self.nbytes:,} bytes>"

    @property
    def nbytes(self) -> int:
        """The memory that the index takes, besides the `y` and `x` that it refers to."""
        return self._pyramid.nbytes

    def select(
        self, n_points: int, start: Any = None, stop: Any = None, *, neighbours: bool = False
    ) -> Indices:
        """Return what `m4` keeps of the samples with ``start <= x <= stop``.

        The time depends on `n_points`, and hardly on the number of samples. With
        ``nan_policy="split"`` it also grows with the number of gaps in the range.

        Parameters
        ----------
        n_points : int
            The most samples to keep, at least 4. Four for each column of pixels draw the same
            pixels as the whole range.
        start, stop : number, time or duration, optional
            The ends of the range, both included, and of the same kind as `x`. By default, the ends
            of the series.
        neighbours : bool
            Add the sample before the range and the one after it, on top of `n_points`, so that a
            line runs to the edges of the view. Under ``"omit"`` they are the nearest present ones.

        Returns
        -------
        ndarray of intp
            Rising indices into the whole of `y`. A range without samples gives none of its own.

        Raises
        ------
        ValueError
            If `start` lies after `stop`.
        """
        budget = whole_number(n_points, "n_points", LEAST_POINTS)
        low = -np.inf if start is None else self._exact_bound(start, "start")
        high = np.inf if stop is None else self._exact_bound(stop, "stop")
        if low > high:
            raise ValueError(f"start is {start}, which lies after stop, {stop}: swap them")
        rows, x = range(len(self)), self._pyramid.batch.x
        position_of = None if x is None else x.item
        first_row = bisect_left(rows, low, key=position_of)
        stop_row = bisect_right(rows, high, key=position_of)
        select = partial(self._pyramid.select, keeps_bucket_ends=True)
        kept = select(budget, first_row, stop_row)
        if not flag(neighbours, "neighbours"):
            return kept
        reach = len(self) if self._pyramid.batch.nan_policy == "omit" else 1
        before = select(LEAST_POINTS, max(first_row - reach, 0), first_row)
        after = select(LEAST_POINTS, stop_row, min(stop_row + reach, len(self)))
        return np.concatenate([before[-1:], kept, after[:1]])

    def _exact_bound(self, given: Any, name: str) -> Any:
        """A Python number on the scale of the batch's x. Those compare without any rounding."""
        if isinstance(given, np.ndarray):
            given = given[()]
        is_time = not isinstance(given, numbers.Real) or isinstance(given, np.timedelta64)
        bound = as_stamps([given], None, name) if is_time else np.zeros(1)
        if bound.shape != (1,):
            raise TypeError(f"{name} must be a single number or time, not {given!r:.60}")
        if given != given:
            raise ValueError(f"{name} is {given}: pass None for the end of the series")
        if (kind := kind_of_stamps([given], bound)) != self._kind:
            raise TypeError(f"x holds {self._kind}, but {name} is {given!r:.60}, one of {kind}")
        stamps, x = self._pyramid.batch.stamps, self._pyramid.batch.x
        if stamps is not None and kind != "numbers":
            ticks = Fraction(as_ticks(bound)[0].item() * tick_length(bound), tick_length(stamps))
            return ticks.numerator if ticks.denominator == 1 else ticks
        number = int(given) if isinstance(given, numbers.Integral) else float(given)
        if stamps is None or x is None or len(x) == 0 or abs(number) == np.inf:
            return number
        shift = x.item(0) - stamps.item(0)  # the ticks of uint64 may be shifted
        return Fraction(number) + shift if shift else number
