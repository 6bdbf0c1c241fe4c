"""From selected samples back to a whole series."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, one_of
from tsdistill._input.arrays import Array, as_array, float_type
from tsdistill._input.integers import flat_indices, integers_at, wide_integers
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters

INTERPOLATIONS = {
    "linear": kernels.Interpolation.LINEAR,
    "previous": kernels.Interpolation.PREVIOUS,
}


@with_shared_parameters
def reconstruct(
    y: ArrayLike,
    indices: ArrayLike,
    *,
    kind: Literal["linear", "previous"] = "linear",
    x: ArrayLike | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Array:
    """Draw the line through the kept samples, at the position of every sample.

    Pass the `x`, `axis`, `offsets` and `nan_policy` that the selector had.

    Parameters
    ----------
    y : array_like, shape (n,), or two-dimensional with `axis`
        The whole series, or several channels.
    indices : array_like of int
        Strictly rising, as a selector returns them. Empty only if `y` has no values.
    kind : {"linear", "previous"}
        Join the kept samples by straight lines, or hold each until the next, as `deadband` needs.
    {x}
    {axis}
    {offsets}
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` draws through gaps. ``"split"`` gives NaN from a kept sample that is missing
        to its kept neighbours, which restores the gaps of a selection made with ``"split"``.

    Returns
    -------
    ndarray
        The shape of `y`. float32 if `y` is, and otherwise float64. Held integers that float64 would
        round come back as integers, as from `restore`.

    See Also
    --------
    restore : The same line from the kept points alone, at any positions.
    max_diff : The error of the result.

    Notes
    -----
    Before the first kept sample of a series and after its last, the result is level. A series or
    channel with no kept value is NaN. Between two kept samples with the same `x`, the line goes
    by index.

    Examples
    --------
    >>> td.reconstruct([0, 9, 4, 9, 0], [0, 2, 4])
    array([0., 2., 4., 2., 0.])
    >>> td.reconstruct([0, 9, 4, 9, 0], [0, 2, 4], kind="previous")
    array([0., 0., 4., 4., 0.])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, 1)
    batch.set_x(x, reads_ticks=True)
    interpolation = INTERPOLATIONS[one_of(kind, "kind", INTERPOLATIONS)]
    batch.check_values()
    kept, n = as_indices(indices), len(batch.y)
    if (len(kept) == 0 and not np.isnan(batch.y).all()) or (len(kept) and nan_policy == "omit"):
        check_indices(kept, n)
    channels = batch.y.T if batch.y.ndim == 2 else batch.y[np.newaxis]
    integers = wide_integers(y, as_array(y, "y")) if kind == "previous" else None
    if integers is not None:
        integers, channels = integers if batch.time_axis else integers.T, flat_indices(channels)
    lines = np.empty(channels.shape, float_type(channels))
    for number in range(len(channels)):
        channel, line = channels[number], lines[number]
        own = kept[~np.isnan(channel[kept])] if nan_policy == "omit" else kept
        try:
            kernels.reconstruct(
                channel, batch.x, batch.tick, batch.offsets(), own, interpolation, line
            )
        except IndexError:
            check_indices(kept, n)
            raise
    if batch.untimed is not None:
        lines[:, batch.untimed] = np.nan
    if integers is not None:
        lines = integers_at(integers, lines)
    if not batch.has_channel_axis:
        return lines[0, :]
    return lines if batch.time_axis else lines.T


def as_indices(indices: ArrayLike) -> Array:
    given = np.asarray(indices)
    if given is not indices and hasattr(indices, "compressed") and np.ma.is_masked(indices):
        raise ValueError("indices has masked entries: pass indices.compressed()")
    if given.dtype.kind not in "iu" and given.size:
        remedy = "pass np.flatnonzero(mask)" if given.dtype == bool else "pass a selector's result"
        raise TypeError(f"indices must be integers, not {given.dtype}: {remedy}")
    if given.ndim != 1:
        raise ValueError(f"indices must be one-dimensional, but has shape {given.shape}")
    return given.astype(np.intp, "C", copy=not given.flags.aligned)


def check_indices(indices: Array, n: int) -> None:
    if len(indices) == 0:
        raise ValueError("indices is empty: keep at least one sample") from None
    outside = (indices < 0) | (indices >= n)
    if outside.any():
        problem = f"holds {indices[outside.argmax()]}, but y has {n} samples: use 0 to {n - 1}"
        raise ValueError(f"indices {problem}") from None
    stalls = indices[1:] <= indices[:-1]
    if stalls.any():
        problem = f"must rise, but do not at place {stalls.argmax() + 1}: pass np.unique(indices)"
        raise ValueError(f"indices {problem}") from None
