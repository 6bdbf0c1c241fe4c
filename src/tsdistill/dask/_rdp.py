"""RDP on each chunk of a lazy series."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize

from tsdistill._input.arguments import GAP_REMEDY, NanPolicy, axis_number
from tsdistill._input.arrays import Array, not_a_series
from tsdistill._input.positions import Span, as_stamps, check_order
from tsdistill.dask._graphs import (
    as_lazy,
    assemble,
    checked,
    is_partitioned,
    lazy_stamps,
    lazy_time_index,
    partitions_of,
    without_empty_chunks,
)
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce.rdp import Distance
from tsdistill.reduce.rdp import rdp as rdp_in_memory


@with_shared_parameters
def rdp(
    y: Any,
    epsilon: Any,
    *,
    x: Any = None,
    axis: int | None = None,
    distance: Distance = "vertical",
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    nan_policy: NanPolicy = "raise",
) -> da.Array:
    """Select the samples that keep a lazy series within a tolerance, chunk by chunk.

    Each chunk keeps its first and last sample, so the error bound holds across borders. The
    indices thus differ from those of `tsdistill.rdp` on the whole.

    Parameters
    ----------
    y : dask array, series or frame, or xarray
        One series, or with `axis` several channels.
    epsilon : float or array_like
        The tolerance: one number, or one for each channel.
    x : dask array, series or index, or array_like, optional
        Where the samples lie; by default, the time index of `y`. If one of `x` and `y` is a Dask
        series and the other is not partitioned alike, the chunks' lengths are computed at once.
    {axis}
    distance : {"vertical", "perpendicular", "segment"}
        Along y, to the endless line through a chord, or to the chord itself.
    {max_gap}
    {max_interval}
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` skips missing values, and ``"split"`` keeps the samples that show each gap.

    Returns
    -------
    dask array of intp
        Rising indices into the whole series. Their number is not known until they are computed.

    See Also
    --------
    tsdistill.rdp, reduce_table

    Examples
    --------
    >>> import dask.array as da
    >>> rdp(da.arange(8, chunks=4), 0.5).compute()
    array([0, 3, 4, 7])
    """
    time_axis = 0 if axis is None else axis_number(axis, np.ndim(y))
    x = lazy_time_index(y, time_axis) if x is None else x
    is_alike = is_partitioned(x) and is_partitioned(y) and x.divisions == y.divisions
    if is_partitioned(y) and time_axis == 0 and (x is None or is_alike):
        empty = y._meta
        y = partitions_of(y, _unchanged, np.empty(empty.shape))
        x = None if x is None else lazy_stamps(x, with_lengths=False)
    else:
        y, x = _in_equal_chunks(y, x, axis, time_axis)
        empty = np.zeros((0, *y.shape[1:]), y.dtype)
    select = partial(
        rdp_in_memory,
        epsilon=epsilon,
        axis=None if axis is None else 0,
        distance=distance,
        max_gap=max_gap,
        max_interval=max_interval,
        nan_policy=nan_policy,
    )
    select(empty, x=None if x is None else np.zeros(0, x.dtype))

    name = f"tsdistill-rdp-{tokenize(y, x, select.keywords)}"
    graph: dict[Any, Any] = {}
    for t in range(y.numblocks[0]):
        chunk, stamps = (y.name, t, *[0] * (y.ndim - 1)), None if x is None else (x.name, t)
        earlier = (f"prefix-{name}", t - 1) if t else None
        graph[f"summary-{name}", t] = _summarise, chunk, stamps
        graph[f"prefix-{name}", t] = _join, earlier, (f"summary-{name}", t)
        graph[name, t] = partial(_reduce_chunk, select, nan_policy), chunk, stamps, earlier
    chunks = ((np.nan,) * y.numblocks[0],)
    return assemble(name, graph, [y] if x is None else [y, x], chunks, np.dtype(np.intp))


def _unchanged(partition: Any) -> Any:
    return partition


def _in_equal_chunks(y: Any, x: Any, axis: int | None, time_axis: int) -> tuple[Any, Any]:
    """Time down the rows, all channels in one chunk, and x cut as y is."""
    y, _ = as_lazy(y, "y")
    if y.ndim != 1:
        if axis is None or y.ndim > 2:
            raise not_a_series(y.shape, "pass two axes and axis= for channels; ")
        y = (y.T if time_axis else y).rechunk({1: -1})
    y = without_empty_chunks(y, 0)
    if x is None:
        return y, None
    x = lazy_stamps(x)
    as_stamps(np.broadcast_to(np.zeros((), x.dtype), x.shape), len(y))
    return y, da.asarray(x, chunks=y.chunks[:1]).rechunk(y.chunks[:1])


class _Summary(NamedTuple):
    """The length and the end of a run of chunks, which the next chunk needs."""

    n_samples: int
    last_stamp: Array | None  # a vector of one


def _summarise(chunk: Any, x: Any) -> _Summary:
    return _Summary(len(chunk), as_stamps(x[-1:], 1).copy() if x is not None and len(x) else None)


def _join(earlier: _Summary | None, own: _Summary) -> _Summary:
    if earlier is None:
        return own
    last_stamp = earlier.last_stamp if own.last_stamp is None else own.last_stamp
    return _Summary(earlier.n_samples + own.n_samples, last_stamp)


def _reduce_chunk(
    select: Callable[..., Array], nan_policy: str, chunk: Any, x: Any, earlier: _Summary | None
) -> Array:
    start, last_stamp = earlier or (0, None)
    stamps = None if x is None else as_stamps(x, len(chunk))
    if stamps is not None and last_stamp is not None:
        check_order(np.concatenate((last_stamp, stamps[:1])), first_index=start - 1)
    with checked(chunk, "y", (start,), allow_nan=nan_policy != "raise", remedy=GAP_REMEDY):
        try:
            return start + select(chunk, x=stamps)
        except ValueError:
            if stamps is not None:
                check_order(stamps, first_index=start)
            raise
