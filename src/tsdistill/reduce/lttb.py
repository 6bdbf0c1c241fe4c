"""Largest triangle, three buckets."""

from __future__ import annotations

from functools import partial

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import method_of
from tsdistill.reduce._harness.selection import select_rows, union_over_channels


@with_shared_parameters
def lttb(
    y: ArrayLike,
    n_points: int,
    *,
    x: ArrayLike | None = None,
    assume_sorted: bool = False,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Keep the ends, and from each of equally full buckets the sample that stands out most.

    That is the sample which makes the largest triangle with the one kept before it and the centre
    of the next bucket. The line looks like the series even with few points, but it may miss a
    spike that shares its bucket with another.

    Parameters
    ----------
    {channels}
    n_points : int
        The samples to keep of each series and channel, at least 2. A series that is no longer
        comes back whole.
    {x}
    {assume_sorted}
    {axis_of_union}
    {offsets}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    m4 : Keeps every extreme that a screen can show.

    Notes
    -----
    Of equal triangles the first is kept. A bucket's centre is the mean of its values, midway
    between its first and last `x`, as in tsdownsample. Steinarsson takes the mean of `x`, which is
    the same for even steps. Each choice depends on the last, so threads share the series of a
    batch, but not one series.

    References
    ----------
    S. Steinarsson, "Downsampling Time Series for Visual Representation", MSc thesis, University
    of Iceland, 2013.

    Examples
    --------
    >>> td.lttb([0, 1, 7, 2, 3, -4, 2, 1], 4)
    array([0, 2, 5, 7])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_x(x, reads_ticks=True, assume_sorted=assume_sorted)
    batch.set_budget(n_points)
    return union_over_channels(partial(select_rows, method_of(kernels.Lttb)), batch)
