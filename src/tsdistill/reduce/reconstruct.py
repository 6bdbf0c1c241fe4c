"""From selected samples back to a whole series."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import GAP_REMEDY, NAN_POLICIES, NanPolicy, one_of
from tsdistill._input.arrays import Array, as_series, check_finite, float_type
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill._kernels import kernels


def reconstruct(
    y: ArrayLike,
    indices: ArrayLike,
    *,
    x: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
) -> Array:
    """Interpolate linearly through the kept samples, at every position.

    Before the first index and after the last, the result is level. Between two kept samples
    with the same `x`, it goes by sample position.

    Parameters
    ----------
    y : array_like, shape (n,)
    indices : array_like of int
        Strictly rising, as a selector returns them.
    x : array_like, shape (n,), optional
        As in `rdp`.
    offsets : array_like of int, optional
        As in `rdp`. The indices must then hold the first and the last sample of every series.
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` draws through gaps. ``"split"`` gives NaN from a kept sample that is missing
        to its kept neighbours, which restores the gaps of a selection made with ``"split"``.

    Returns
    -------
    ndarray, shape (n,)
        float32 if `y` is, and otherwise float64.

    Examples
    --------
    >>> td.reconstruct([0, 9, 4, 9, 0], [0, 2, 4])
    array([0., 2., 4., 2., 0.])
    """
    series = as_series(y)
    n = len(series)
    refuses_gaps = nan_policy == "raise"
    if not refuses_gaps:
        one_of(nan_policy, "nan_policy", NAN_POLICIES)
        check_finite(series, "y", allow_nan=True)
    kept = as_indices(indices)
    borders = None if offsets is None else as_offsets(offsets, n)
    positions = None if x is None else positions_of(as_stamps(x, n), borders)
    out = np.empty(n, float_type(series))
    if n == 0 == len(kept):
        return out
    if borders is not None:
        _require_ends(kept, borders, series)
    if nan_policy == "omit":
        check_indices(kept, n)
        kept = kept[~np.isnan(series[kept])]
    try:
        kernels.reconstruct(series, positions, kept, out, refuses_gaps)
    except FloatingPointError:
        check_finite(series, "y", remedy=GAP_REMEDY)
        raise
    except IndexError:
        check_indices(kept, n)
        raise
    return out


def as_indices(indices: ArrayLike) -> Array:
    if type(indices).__name__ == "MaskedArray" and np.ma.is_masked(indices):
        raise ValueError("indices has masked entries: pass indices.compressed()")
    given = np.asarray(indices)
    if given.size and given.dtype.kind not in "iu":
        remedy = "pass np.flatnonzero(mask)" if given.dtype == bool else "pass a selector's result"
        raise TypeError(f"indices must be integers, not {given.dtype}: {remedy}")
    if given.ndim != 1:
        raise ValueError(f"indices must be one-dimensional, but has shape {given.shape}")
    return given.astype(np.intp, order="C", copy=not given.flags.aligned)


def check_indices(indices: Array, n: int) -> None:
    if len(indices) == 0:
        raise ValueError("indices holds no sample that is present: keep at least one") from None
    outside = (indices < 0) | (indices >= n)
    if outside.any():
        problem = f"holds {indices[outside.argmax()]}, but y has {n} samples: use 0 to {n - 1}"
        raise ValueError(f"indices {problem}") from None
    stalls = indices[1:] <= indices[:-1]
    if stalls.any():
        problem = f"must rise, but do not at place {stalls.argmax() + 1}: pass np.unique(indices)"
        raise ValueError(f"indices {problem}") from None


def _require_ends(indices: Array, offsets: Array, series: Array) -> None:
    """Without them, a line would run from one series into the next."""
    ends = np.union1d(offsets, offsets - 1)[1:-1]
    lacking = ends[~np.isin(ends, indices) | np.isnan(series[ends])]
    if len(lacking):
        raise ValueError(
            f"sample {lacking[0]} is at an end of a series, but is missing or not in indices: "
            "reconstruct that series on its own"
        )
