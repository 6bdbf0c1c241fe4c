"""Important minima and maxima, after Fink and Pratt."""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, exactly_one, one_of, real_number, whole_number
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import Method, method_of
from tsdistill.reduce._harness.selection import select_rows

_KINDS = {
    "min": kernels.Extremum.MINIMA,
    "max": kernels.Extremum.MAXIMA,
    "both": kernels.Extremum.BOTH,
}
_DELTA, _RATIO = kernels.Contrast.DELTA, kernels.Contrast.RATIO

_NANOSECONDS_PER_WINDOW = 2
# A thread also reads a window's width on both sides of its part, which must stay a small share.
_LEAST_WIDTHS_IN_PART = 16


@with_shared_parameters
def important_points(
    y: ArrayLike,
    ratio: float | None = None,
    *,
    delta: float | None = None,
    n_points: int | None = None,
    window: int | None = None,
    kind: Literal["both", "min", "max"] = "both",
    absolute_ratio: bool = False,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select the minima and maxima that stand far apart from the series on both sides.

    Pass exactly one of `ratio`, `delta` and `n_points`. Of equal extremes the earliest is kept.

    Parameters
    ----------
    y : array_like, shape (n,)
        The series. Time stamps play no part.
    ratio : float, optional
        At least 1. Two unequal values of one sign are far apart when the greater magnitude is at
        least `ratio` times the lesser, and always when they touch or straddle zero.
    delta : float, optional
        Two unequal values are far apart when they differ by at least `delta`.
    n_points : int, optional
        Keep this many samples, or fewer if the series has fewer extrema: the ends and the most
        prominent extrema, or with ``kind="min"`` or ``"max"`` the most prominent of those.
    window : int, optional
        Slide a window of this many samples, and keep its first minimum and first maximum when
        far apart from both of its end values. The time does not depend on the width. By default
        the way to an extreme and back may have any length.
    kind : {"both", "min", "max"}
        ``"min"`` and ``"max"`` return only those extrema, without the ends.
    absolute_ratio : bool
        With `window` and `ratio`: test ``abs(high / low) >= ratio``, as Grzelak's study does.
        That finds nothing in a series that is all negative.
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    ndarray of intp
        Rising indices. With ``kind="both"`` they hold the first and the last sample of each
        series, so up to two samples come back whole. Otherwise they may be none.

    See Also
    --------
    minmax : The extremes of equal buckets, for a plot.
    rdp : Bounds the error of the line through the kept samples, as this does not.

    Notes
    -----
    With ``nan_policy="omit"``, a window counts the samples that are present. With ``"split"``,
    `ratio` and `delta` judge each run between gaps on its own, whereas `n_points` ranks the extrema
    of the whole series, across its gaps. ``kind="min"`` and ``"max"`` never mark a gap.

    References
    ----------
    E. Fink and K. B. Pratt, "Indexing of compressed time series", in Data Mining in Time Series
    Databases, World Scientific, 2004.

    Examples
    --------
    >>> td.important_points([0, 5, 4.9, 5, 0], delta=1)
    array([0, 1, 4])
    >>> td.important_points([1, 3, 2, 9, 1], n_points=1, kind="max")
    array([3])
    """
    exactly_one(ratio=ratio, delta=delta, n_points=n_points)
    extrema = _KINDS[one_of(kind, "kind", _KINDS)]
    with_ends = kind == "both"
    if absolute_ratio and (window is None or ratio is None):
        raise ValueError("absolute_ratio=True needs both window and ratio: pass them or drop it")

    contrast, threshold = _DELTA, 0.0
    if ratio is not None:
        contrast = kernels.Contrast.ABSOLUTE_RATIO if absolute_ratio else _RATIO
        threshold = real_number(ratio, "ratio", 1)
    elif delta is not None:
        threshold = real_number(delta, "delta", 0)
    elif window is not None:
        raise ValueError("n_points cannot go with window: drop window, or pass ratio or delta")

    batch = Batch.of_series(y, offsets, nan_policy, workers)
    if ratio is None:
        batch.set_low_bits()
    if n_points is not None:
        batch.set_budget(n_points, 1 + with_ends)
    if window is None:
        method = method_of(kernels.Extrema, contrast, threshold, extrema)
    else:
        width = whole_number(window, "window", 2)
        search = method_of(kernels.WindowExtrema, contrast, threshold, width, extrema)
        method = partial(_share_windows, search, width)
    return select_rows(method, batch, shows_gaps=with_ends)


def _share_windows(search: Method, width: int, batch: Batch) -> Indices:
    """Let threads share one series. Whether a sample is kept depends only on those nearby."""
    starts, stops = batch.ranges()
    if len(starts) != 1 or batch.workers == 1:
        return search(batch)
    first, end, step = int(starts[0]), int(stops[0]), _LEAST_WIDTHS_IN_PART * width

    def select_part(low: int, high: int) -> Indices:
        start, stop = first + low * step, min(first + high * step, end)
        around = np.array([max(start - width, first), min(stop + width, end)])
        kept = search(batch.replace(starts=around[:1], stops=around[1:], workers=1))
        return kept[slice(*np.searchsorted(kept, (start, stop)))]

    n_steps, nanoseconds = -((first - end) // step), (end - first) * _NANOSECONDS_PER_WINDOW
    return np.concatenate(run_parts(select_part, n_steps, nanoseconds, batch.workers))
