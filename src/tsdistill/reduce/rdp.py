"""Ramer-Douglas-Peucker simplification of series and channels."""

from __future__ import annotations

from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import Epsilon
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import CHANNELS, Batch
from tsdistill.reduce._harness.gaps import gapless_for_bound
from tsdistill.reduce._harness.running import run_series
from tsdistill.reduce._harness.selection import select_rows
from tsdistill.reduce._simplify import DISTANCES, simplify, with_rdp_text

Distance: TypeAlias = Literal["vertical", "perpendicular", "segment"]


@with_rdp_text
def rdp(
    y: ArrayLike,
    epsilon: Epsilon | None = None,
    *,
    n_points: int | None = None,
    x: ArrayLike | None = None,
    axis: int | None = None,
    distance: Distance = "vertical",
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select the samples that keep a series within a tolerance, or the best for a budget.

    The ends are joined by a chord. A chord is split at its farthest sample, the first of equals,
    while that lies strictly more than `epsilon` away.

    Parameters
    ----------
    {channels}
    {epsilon}
    {budget}
    {x}
    {axis}
    {distance}
    {max_gap}
    {max_interval}
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    rdp_importance : Every tolerance at once.
    rdp_polyline : Outlines and tracks.
    swinging_door : The same bound, usually with fewer points.
    reconstruct : The line through the kept samples.

    Notes
    -----
    Channels take only the vertical distance. A chord splits where a channel is farthest in units of
    its own tolerance, or with `n_points` alone, of its range. A channel with an infinite tolerance
    is checked, but keeps no row.

    {interval_rule}

    The time is near-linear for every series.

    References
    ----------
    {papers}

    Examples
    --------
    >>> td.rdp([0, 1, 2, 9, 4, 5, 6], 1)
    array([0, 2, 3, 4, 6])
    >>> td.rdp([0, 0, 5, 0, 1, 0, 0], n_points=3)
    array([0, 2, 6])
    >>> td.rdp([[20, 5.0], [20, 5.1], [21, 5.0], [20, 5.0]], [2, 0.06], axis=0)
    array([0, 1, 3])
    >>> td.rdp(np.zeros(8), 1, max_interval=3)
    array([0, 3, 6, 7])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_x(x)
    batch.set_limits(max_gap, max_interval)
    batch.set_goal(epsilon, n_points)
    if not batch.has_channel_axis:  # to agree with `rdp_importance`, which has no tolerance
        batch.level_share = 0
    if one_of(distance, "distance", DISTANCES) != "vertical" and batch.layout is CHANNELS:
        raise ValueError(
            f"channels take distance='vertical', not {distance!r}: use rdp_polyline for columns "
            "that are the coordinates of a point"
        )
    return select_rows(partial(simplify, DISTANCES[distance], False), batch)


@with_rdp_text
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

    Parameters
    ----------
    y : array_like, shape (n,)
        The series. An empty one gives an empty result.
    {x}
    {distance}
    {offsets}
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` skips missing values. ``"split"`` ranks each run between gaps on its own.
    {workers}

    Returns
    -------
    ndarray of float64, shape (n,)
        ``np.flatnonzero(importance > e)`` equals ``rdp(y, e)`` for every finite ``e >= 0``, which
        float32 could not promise. The ends, and with ``"split"`` the first index of each gap,
        are infinite. Other missing samples are 0.

    See Also
    --------
    rdp : One tolerance, which is quicker.

    Notes
    -----
    Of samples equally far from a chord, the first splits it. No sample ranks above an end of the
    chord that it splits, so several may share a rank.

    References
    ----------
    {papers}

    Examples
    --------
    >>> td.rdp_importance([0, 0, 4, 2, 0])
    array([inf,  2.,  4.,  0., inf])
    """
    measure = DISTANCES[one_of(distance, "distance", DISTANCES)]
    batch = Batch.of_series(y, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_x(x)
    batch.epsilon = 0.0
    part, rows, gap_marks = gapless_for_bound(batch)
    importance = ranks = np.zeros(len(part.y))
    run_series(
        lambda first, stop: kernels.Rdp(measure, importance=ranks).run(part, first, stop), part
    )
    if rows is not None:
        importance = np.zeros(len(batch.y))
        importance[rows] = ranks
    importance[gap_marks] = np.inf
    return importance
