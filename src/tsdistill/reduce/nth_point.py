"""Keeping samples by position alone."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, exactly_one, whole_number
from tsdistill._input.arrays import Indices, as_series
from tsdistill._kernels import kernels
from tsdistill.reduce._selection import select


def nth_point(
    y: ArrayLike,
    step: int | None = None,
    *,
    n_points: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Keep every `step`-th sample and the last, or `n_points` samples evenly spread.

    Parameters
    ----------
    y : array_like, shape (n,)
    step : int, optional
        Keep 0, step, 2 step, and so on.
    n_points : int, optional
        Keep ``min(n_points, n)`` samples, each the nearest to its even share. At least 2.
    offsets, nan_policy, workers
        As in `rdp`. With ``"omit"``, steps count the samples that are present.

    Returns
    -------
    ndarray of intp
        Rising indices, with the first and the last sample.

    Examples
    --------
    >>> td.nth_point(np.arange(8.0), 3)
    array([0, 3, 6, 7])
    """
    if (step is None) == (n_points is None):
        exactly_one(step=step, n_points=n_points)
    arguments = (
        0 if step is None else whole_number(step, "step", 1),
        0 if n_points is None else whole_number(n_points, "n_points", 2),
    )
    series = as_series(y)
    if offsets is None and nan_policy == "raise" and workers == 1:
        try:
            return kernels.NthPoint(*arguments).indices(series)
        except FloatingPointError:
            pass  # the general way names the value
    return select((kernels.NthPoint, arguments), series, None, offsets, nan_policy, workers)
