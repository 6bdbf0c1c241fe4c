"""Visvalingam and Whyatt's simplification of series and polylines, by area."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import method_of
from tsdistill.reduce._harness.selection import select_rows


@with_shared_parameters
def visvalingam(
    y: ArrayLike,
    area: ArrayLike | None = None,
    *,
    n_points: int | None = None,
    x: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Drop the sample whose triangle with its neighbours is least, again and again.

    This smooths away small detail first. It bounds no error: a tall spike goes early if it is
    narrow enough.

    Parameters
    ----------
    {series}
    area : float or array_like, optional
        Drop samples while the least triangle is at most this, in the unit of `y` times that of
        `x`. Pass one number, or one for each series of a batch.
    n_points : int, optional
        Drop samples while a series has more than this, at least 2. Given `area` too, dropping
        goes on until both are met.
    {x}
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    visvalingam_polyline : The same for a path.
    rdp : Bounds the error.

    Notes
    -----
    Of equal triangles the first goes first.

    References
    ----------
    M. Visvalingam and J. D. Whyatt, "Line generalisation by repeated elimination of points", The
    Cartographic Journal 30 (1), 1993.

    Examples
    --------
    >>> td.visvalingam([0, 1, 0, 0, 6, 0, 0], 2)
    array([0, 3, 4, 5, 6])
    >>> td.visvalingam([0, 1, 0, 0, 6, 0, 0], n_points=4)
    array([0, 3, 4, 6])
    """
    batch = Batch.of_series(y, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_x(x)
    batch.set_goal(area, n_points, "area")
    return select_rows(method_of(kernels.Visvalingam), batch)


@with_shared_parameters
def visvalingam_polyline(
    points: ArrayLike,
    area: ArrayLike | None = None,
    *,
    n_points: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Simplify a path by dropping the point whose triangle with its neighbours is least.

    Parameters
    ----------
    {points}
    area : float or array_like, optional
        Drop points while the least triangle is at most this, in the square of their unit. Pass
        one number, or one for each path of a batch.
    n_points : int, optional
        Drop points while a path has more than this, at least 2. Given `area` too, dropping goes
        on until both are met.
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    visvalingam : The same for a series.
    rdp_polyline : Bounds the distance from the path, and keeps a turn straight back.

    Notes
    -----
    Of equal triangles the first goes first. The result may cross itself.

    References
    ----------
    M. Visvalingam and J. D. Whyatt, "Line generalisation by repeated elimination of points", The
    Cartographic Journal 30 (1), 1993.

    Examples
    --------
    >>> td.visvalingam_polyline([[0, 0], [5, 0.1], [10, 0], [10, 10], [0, 0]], 1)
    array([0, 2, 3, 4])
    """
    batch = Batch.of_points(points, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_goal(area, n_points, "area")
    return select_rows(method_of(kernels.Visvalingam), batch)
