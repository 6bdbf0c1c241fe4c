"""Ramer-Douglas-Peucker simplification of outlines and tracks."""

from __future__ import annotations

from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, flag, one_of
from tsdistill._input.arrays import Indices
from tsdistill._input.frames import channel_names
from tsdistill._input.positions import Span
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.selection import select_rows
from tsdistill.reduce._lonlat import check_lonlat
from tsdistill.reduce._simplify import DISTANCES, simplify, with_rdp_text


@with_rdp_text
def rdp_polyline(
    points: ArrayLike,
    epsilon: ArrayLike | None = None,
    *,
    n_points: int | None = None,
    x: ArrayLike | None = None,
    lonlat: bool = False,
    distance: Literal["perpendicular", "segment"] = "segment",
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Simplify a path in two or more dimensions, such as an outline, a closed ring or a track.

    The ends are joined by a chord. A chord is split at its farthest point, the first of equals,
    while that lies strictly more than `epsilon` away.

    Parameters
    ----------
    {points}
    epsilon : float or array_like, optional
        The tolerance, at least 0, in the unit of the coordinates or with `lonlat` in metres. Pass
        one number, or one for each path of a batch.
    {budget}
    x : array_like, shape (n,), optional
        When each point was reached: numbers, times or durations, which may repeat but not fall. By
        default, the time index of a pandas or xarray object, if it has one. A point is then
        measured to where the chord is at that time, so stops and changes of speed are kept.
    lonlat : bool
        The columns are longitude and latitude in degrees, and then optionally height in metres.
        A chord follows a great circle on a sphere of the Earth's mean radius, also across the date
        line or a pole.
    distance : {"segment", "perpendicular"}
        For a path without times: to the chord itself, which keeps overshoots and returns, or to
        the endless line through it. A chord of length zero measures to its point.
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
    rdp : A series, or channels that each have a tolerance.
    visvalingam_polyline : Simplifies by area, which rounds off small features.

    Notes
    -----
    {interval_rule}

    On a long path that repeats itself, some chords are split in their middle half and not at their
    farthest point. That keeps the time near-linear, and the bound still holds.

    References
    ----------
    {papers}

    N. Meratnia and R. A. de By, "Spatiotemporal compression techniques for moving point objects",
    EDBT, 2004.

    Examples
    --------
    >>> td.rdp_polyline([[0, 0], [5, 0], [10, 0], [1, 0]], 1)
    array([0, 2, 3])

    A stop on a straight road is kept when the times are known:

    >>> td.rdp_polyline([[0, 0], [5, 0], [5, 0], [10, 0]], 1, x=[0, 5, 60, 65])
    array([0, 1, 2, 3])

    The middle point lies 111 m north of the equator:

    >>> td.rdp_polyline([[179, 0], [180, 0.001], [-179, 0]], 120, lonlat=True)
    array([0, 2])
    """
    lonlat = flag(lonlat, "lonlat")
    batch = Batch.of_points(points, offsets, nan_policy, workers)
    if lonlat:
        check_lonlat(batch.y, channel_names(points, 0), "points")
    else:
        batch.set_low_bits()
    batch.set_x(x)
    batch.set_limits(max_gap, max_interval)
    batch.set_goal(epsilon, n_points)
    measure = DISTANCES[one_of(distance, "distance", ("segment", "perpendicular"))]
    if batch.x is not None:
        measure = kernels.Distance.SYNCHRONOUS
    return select_rows(partial(simplify, measure, lonlat), batch)
