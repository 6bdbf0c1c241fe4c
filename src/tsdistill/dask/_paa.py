"""Segment means across chunks."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal

import dask.array as da
import numpy as np
from dask.base import compute, tokenize

from tsdistill._input.arguments import OMIT_REMEDY, omits_gaps
from tsdistill._input.arrays import Array
from tsdistill._input.axes import time_axis
from tsdistill.dask._graphs import (
    Origin,
    as_lazy,
    assemble,
    checked,
    chunk_borders,
    each_chunk,
    lazy_stamps,
    lazy_time_index,
    replaced,
    without_empty_chunks,
)
from tsdistill.reduce._paa_shares import segments_touched, shares_of_means
from tsdistill.reduce._segments import count_segments


def paa(
    y: Any,
    n_segments: int | None = None,
    *,
    level: int | None = None,
    axis: int | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
) -> da.Array:
    """Average a lazy series over segments of equal width, as `tsdistill.paa` does.

    Chunks need not line up with segments, and a segment may span many.

    Parameters
    ----------
    y : dask array, series or frame, or xarray
        Of a series or frame, the partitions' lengths are computed at once. A time index must
        have even steps.
    n_segments : int, optional
        From 1 to the number of samples.
    level : int, optional
        In place of `n_segments`: halve the length this often.
    axis : int, optional
        The time axis: by default the last, unless that is in doubt.
    nan_policy : {"raise", "omit"}
        ``"omit"`` averages the samples that are present. A segment with none is NaN.

    Returns
    -------
    dask array
        The shape of `y`, with the segments along `axis`.

    See Also
    --------
    tsdistill.paa

    Examples
    --------
    >>> import dask.array as da
    >>> paa(da.arange(6, chunks=4), 2).compute()
    array([1., 4.])
    """
    given, (y, dtype) = y, as_lazy(y, "y")
    axis = time_axis(given, y.shape, axis, "y")
    _require_even_steps(lazy_time_index(given, axis))
    n = y.shape[axis]
    count = count_segments(n, n_segments, level)
    omits = omits_gaps(nan_policy)
    y = without_empty_chunks(y, axis)
    touched = [segments_touched(*ends, n, count) for ends in pairwise(chunk_borders(y, axis))]
    # A segment belongs to the chunk in which it ends. Earlier chunks pass their shares along.
    owned = [after.start - before.start for before, after in pairwise([*touched, range(count, 0)])]
    owners = list(accumulate((size > 0 for size in owned), initial=0))

    name = f"tsdistill-paa-{tokenize(y, count, axis, omits)}"
    graph: dict[Any, Any] = {}
    for index, origin in each_chunk(y):
        t = index[axis]
        share, carry = (f"share-{name}", *index), (f"carry-{name}", *index)
        graph[share] = partial(_paa_shares, origin, axis, n, count, omits), (y.name, *index)
        goes_on = t > 0 and touched[t - 1].stop > touched[t].start
        earlier = (carry[0], *replaced(index, axis, t - 1)) if goes_on else None
        graph[carry] = _last_share, share, earlier
        if owned[t]:
            finish = partial(_paa_means, owned[t], axis, dtype)
            graph[name, *replaced(index, axis, owners[t])] = finish, share, earlier
    chunks = replaced(y.chunks, axis, tuple(size for size in owned if size))
    return assemble(name, graph, [y], chunks, dtype)


def _require_even_steps(index: Any) -> None:
    """Segments here hold equally many samples. In memory, a time index makes them equally long."""
    if index is None:
        return
    steps = np.diff(lazy_stamps(index))
    if len(steps) and np.not_equal(*compute(steps.min(), steps.max())):
        raise ValueError(
            "y has a time index with uneven steps, which only tsdistill.paa weighs by duration: "
            "use that, or pass the bare values to average equally many samples"
        )


def _paa_shares(origin: Origin, axis: int, n: int, count: int, omits: bool, chunk: Any) -> Array:
    """With time last. When omitting gaps, a second layer holds the shares of what is present."""
    with checked(chunk, "y", origin, allow_nan=omits, remedy=OMIT_REMEDY) as array:
        part, start = np.moveaxis(array, axis, -1), origin[axis]
        try:
            layers = [shares_of_means(part, start, n, count)]
        except FloatingPointError:
            if not omits:
                raise
            present = ~np.isnan(part)
            layers = [np.where(present, part, 0), present.view("u1")]
            return np.stack([shares_of_means(layer, start, n, count) for layer in layers])
    if omits:
        layers.append(_coverage(start, start + part.shape[-1], n, count))
    return np.stack(np.broadcast_arrays(*layers))


def _coverage(start: int, stop: int, n: int, count: int) -> Array:
    """The fraction of each of their segments that the samples `start` to `stop` make up."""
    touched = segments_touched(start, stop, n, count)
    fractions = np.ones(len(touched))
    for end in (0, -1):
        low = touched[end] * n
        fractions[end] = (min(low + n, stop * count) - max(low, start * count)) / n
    return fractions


def _last_share(shares: Array, earlier: Array | None) -> Array:
    last = shares[..., -1].copy()
    return last + earlier if earlier is not None and shares.shape[-1] == 1 else last


def _paa_means(count: int, axis: int, dtype: Any, shares: Array, earlier: Array | None) -> Array:
    totals = shares[..., :count].copy()
    totals[..., 0] += 0 if earlier is None else earlier
    with np.errstate(invalid="ignore"):
        means = totals[0] / totals[1] if len(totals) == 2 else totals[0]
    return np.moveaxis(np.asarray(means, dtype), -1, axis)
