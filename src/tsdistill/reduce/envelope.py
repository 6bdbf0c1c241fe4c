"""M4 and MinMax: the extremes of equal spans of x, which outline a series as a screen does."""

from __future__ import annotations

from functools import partial

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import joined, method_of
from tsdistill.reduce._harness.selection import select_rows, union_over_channels
from tsdistill.reduce._pyramid import BYTES_PER_NANOSECOND, LEAST_POINTS, Pyramid


@with_shared_parameters
def m4(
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
    """Keep the first, least, greatest and last sample of each of equal spans of `x`.

    With a bucket for each column of pixels, a line through the kept samples covers the same
    pixels as one through them all.

    Parameters
    ----------
    {channels}
    n_points : int
        The most samples to keep of each series and channel, at least 4. There are
        ``n_points // 4`` buckets. A series that is no longer than `n_points` comes back whole.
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
    minmax : Twice the buckets for the same budget.
    ZoomIndex : The same for many ranges of one series, without reading it again.

    Notes
    -----
    A sample on the edge between two buckets belongs to the later one. Of equal extremes the first
    is kept. A bucket gives fewer than four indices if a sample has two roles, and none if it is
    empty.

    References
    ----------
    U. Jugel, Z. Jerzak, G. Hackenbroich and V. Markl, "M4: A Visualization-Oriented Time Series
    Data Aggregation", Proceedings of the VLDB Endowment 7 (10), 2014.

    Examples
    --------
    >>> td.m4([3, 4, 9, 1, 2, 5, 5, 5, 0, 5, 5, 5], 8)
    array([ 0,  2,  3,  5,  6,  8, 11])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    batch.set_x(x, reads_ticks=True, assume_sorted=assume_sorted)
    batch.set_budget(n_points, LEAST_POINTS)
    return union_over_channels(partial(_extremes_of_buckets, keeps_bucket_ends=True), batch)


@with_shared_parameters
def minmax(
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
    """Keep the ends, and the least and the greatest sample of each of equal spans of `x`.

    Parameters
    ----------
    {channels}
    n_points : int
        The most samples to keep of each series and channel, at least 4. There are
        ``(n_points - 2) // 2`` buckets. A series that is no longer than `n_points` comes back
        whole.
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
    m4 : Also keeps each bucket's ends, which makes the lines between buckets right.

    Notes
    -----
    A sample on the edge between two buckets belongs to the later one. Of equal extremes the first
    is kept. A constant bucket gives one index, and an empty one none.

    Examples
    --------
    >>> td.minmax([3, 4, 9, 1, 2, 5, 5, 5, 0, 5, 5, 5], 6)
    array([ 0,  2,  3,  6,  8, 11])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    batch.set_x(x, reads_ticks=True, assume_sorted=assume_sorted)
    batch.set_budget(n_points, LEAST_POINTS)
    return union_over_channels(partial(_extremes_of_buckets, keeps_bucket_ends=False), batch)


def _extremes_of_buckets(batch: Batch, keeps_bucket_ends: bool) -> Indices:
    if batch.starts is not None:
        return select_rows(method_of(kernels.Envelope, keeps_bucket_ends), batch)

    def run_share(start: int, stop: int) -> Indices:
        return kernels.Envelope(keeps_bucket_ends).run(batch, share=(start, stop))

    n = len(batch.y)
    n_bytes = batch.y.nbytes + (0 if batch.x is None or batch.is_sorted else batch.x.nbytes)
    try:
        return joined(run_parts(run_share, n, n_bytes / BYTES_PER_NANOSECOND, batch.workers))
    except FloatingPointError:
        pass
    # A pyramid steps over gaps in place, where the harness would copy the series without them.
    assert isinstance(batch.n_points, int)
    return Pyramid(batch).select(batch.n_points, 0, n, keeps_bucket_ends)
