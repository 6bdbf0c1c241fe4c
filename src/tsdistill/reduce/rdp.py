"""Ramer-Douglas-Peucker simplification of series and polylines."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._batch import Batch, as_batch
from tsdistill.reduce._selection import around_gaps, run_series, select

Distance: TypeAlias = Literal["vertical", "perpendicular", "segment"]

_DISTANCES = {distance.name.lower(): distance for distance in kernels.Distance}


def rdp(
    y: ArrayLike,
    epsilon: float | None = None,
    *,
    n_points: int | None = None,
    x: ArrayLike | None = None,
    distance: Distance = "vertical",
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select the samples that keep a series within a tolerance, or the best for a budget.

    A chord is split at its farthest sample, the first of equals, while that lies strictly more
    than `epsilon` away. With vertical or perpendicular distance the time is near-linear for
    every series.

    Parameters
    ----------
    y : array_like, shape (n,)
        Up to two samples come back whole.
    epsilon : float, optional
        The tolerance. With vertical distance it is in y's unit and bounds the error of
        `reconstruct`.
    n_points : int, optional
        A budget of at least 2 for each series. The worst chord is split first, the leftmost of
        equals. Given `epsilon` too, whichever is reached first ends the splitting.
    x : array_like, shape (n,), optional
        Numbers, times or durations that never fall; times count in seconds. By default 0, 1, 2...
    distance : {"vertical", "perpendicular", "segment"}
        Along y, to the endless line through the chord, or to the chord itself.
    offsets : array_like of int, optional
        For a batch laid end to end: series i is ``y[offsets[i]:offsets[i + 1]]``.
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` skips missing values. ``"split"`` treats each run between gaps as a series of
        its own, and also keeps each gap's first index.
    workers : int
        Threads for a batch; -1 for all CPUs.

    Returns
    -------
    ndarray of intp
        Rising indices into `y`, with the first and the last sample of each series.

    Examples
    --------
    >>> td.rdp([0, 1, 2, 9, 4, 5, 6], 1)
    array([0, 2, 3, 4, 6])
    >>> td.rdp([0, 0, 5, 0, 1, 0, 0], n_points=3)
    array([0, 2, 6])
    """
    batch = as_batch(
        y,
        x=x,
        epsilon=epsilon,
        n_points=n_points,
        offsets=offsets,
        nan_policy=nan_policy,
        workers=workers,
    )
    return _simplify(batch, distance)


def rdp_importance(
    y: ArrayLike,
    *,
    x: ArrayLike | None = None,
    distance: Distance = "vertical",
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Array:
    """Rank every sample by the tolerance at which `rdp` drops it.

    The arguments are those of `rdp`.

    Returns
    -------
    ndarray of float64, shape (n,)
        ``np.flatnonzero(importance > e)`` equals ``rdp(y, e)`` for every finite ``e >= 0``, which
        float32 could not promise. The ends, and with ``"split"`` the first index of each gap,
        are infinite. Other missing samples are 0.

    Examples
    --------
    >>> td.rdp_importance([0, 0, 4, 2, 0])
    array([inf,  2.,  4.,  0., inf])
    """
    measure = _DISTANCES[one_of(distance, "distance", _DISTANCES)]
    batch = as_batch(y, x=x, epsilon=0.0, offsets=offsets, nan_policy=nan_policy, workers=workers)

    def rank(part: Batch) -> Array:
        ranks = np.zeros(len(part.y))
        run_series(lambda first, stop: kernels.Rdp(measure, ranks).run(part, first, stop), part)
        return ranks

    importance, gapless = around_gaps(rank, batch)
    if gapless.rows is not None:
        ranks, importance = importance, np.zeros(len(batch.y))
        importance[gapless.rows] = ranks
    importance[gapless.gap_marks] = np.inf
    return importance


def rdp_polyline(
    points: ArrayLike,
    epsilon: float | None = None,
    *,
    n_points: int | None = None,
    distance: Literal["perpendicular", "segment"] = "segment",
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Simplify a path in two or more dimensions, such as a track or a closed ring.

    Parameters
    ----------
    points : array_like, shape (n, d)
        A point with any coordinate missing counts as missing.
    distance : {"segment", "perpendicular"}
        To the chord itself, which keeps overshoots and returns, or to the endless line through
        it. A chord of length zero measures to its point.
    epsilon, n_points, offsets, nan_policy, workers
        As in `rdp`.

    Returns
    -------
    ndarray of intp
        Rising indices into `points`, with the first and the last.

    Examples
    --------
    >>> td.rdp_polyline([[0, 0], [5, 0], [10, 0], [1, 0]], 1)
    array([0, 2, 3])
    """
    batch = as_batch(
        points,
        is_polyline=True,
        epsilon=epsilon,
        n_points=n_points,
        offsets=offsets,
        nan_policy=nan_policy,
        workers=workers,
    )
    return _simplify(batch, one_of(distance, "distance", ("segment", "perpendicular")))


def _simplify(batch: Batch, distance: str) -> Indices:
    if batch.epsilon is None and batch.n_points is None:
        raise ValueError("pass epsilon (a tolerance), n_points (a budget) or both")
    measure = _DISTANCES[one_of(distance, "distance", _DISTANCES)]
    return select(lambda: kernels.Rdp(distance=measure), batch)
