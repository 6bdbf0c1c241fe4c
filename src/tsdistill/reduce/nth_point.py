"""Keeping samples by position alone."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, exactly_one, whole_number
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import method_of
from tsdistill.reduce._harness.selection import select_rows


@with_shared_parameters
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
    {series}
    step : int, optional
        Keep 0, step, 2 step, and so on.
    n_points : int, optional
        Keep ``min(n_points, n)`` samples, each the nearest to its even share. At least 2.
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    m4 : As quick, and keeps the spikes that this misses.

    Notes
    -----
    Steps count the samples that are present, whatever their time stamps.

    Examples
    --------
    >>> td.nth_point(np.arange(8.0), 3)
    array([0, 3, 6, 7])
    """
    exactly_one(step=step, n_points=n_points)
    stride = 0 if step is None else whole_number(step, "step", 1)
    batch = Batch.of_series(y, offsets, nan_policy, workers)
    if n_points is not None:
        batch.set_budget(n_points)
    return select_rows(method_of(kernels.NthPoint, stride), batch)
