"""How far an approximation lies from a series."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import OMIT_REMEDY, axis_number, omits_gaps
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.axes import fold, is_transposed
from tsdistill._kernels import kernels

_Policy: TypeAlias = Literal["raise", "omit"]

_MEAN, _RMS, _MAX = kernels.Metric


def mean_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The mean of ``abs(a - b)``, computed in float64 with no temporary array.

    Parameters
    ----------
    a, b : array_like
        Of one shape, and not empty.
    axis : int, optional
        Reduce along this axis alone. By default the result is one number.
    nan_policy : {"raise", "omit"}
        ``"omit"`` skips the pairs in which a value is missing. With none left, the result is NaN.

    Returns
    -------
    scalar or ndarray
        float32 if both inputs are, and otherwise float64.

    Examples
    --------
    >>> float(td.mean_diff([1, 2], [4, 6]))
    3.5
    """
    return _difference(_MEAN, a, b, axis, nan_policy)


def rms_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The root mean square of ``a - b``. The arguments are those of `mean_diff`.

    Examples
    --------
    >>> float(td.rms_diff([1, 7], [0, 0]))
    5.0
    """
    return _difference(_RMS, a, b, axis, nan_policy)


def max_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The maximum of ``abs(a - b)``. The arguments are those of `mean_diff`.

    Examples
    --------
    >>> float(td.max_diff([1, 2], [4, 6]))
    4.0
    """
    return _difference(_MAX, a, b, axis, nan_policy)


def _difference(metric: int, a: ArrayLike, b: ArrayLike, axis: int | None, nan_policy: str) -> Any:
    a, b = as_array(a, "a"), as_array(b, "b")
    if a.shape != b.shape:
        raise ValueError(
            f"a has shape {a.shape} and b {b.shape}, but they must be equal: expand a reduced "
            "series first, with reconstruct or paa_inverse"
        )
    omits = nan_policy != "raise" and omits_gaps(nan_policy)  # the default spares a call
    if axis is not None:
        axis = axis_number(axis, a.ndim)
    if (a.size if axis is None else a.shape[axis]) == 0:
        raise ValueError(f"a and b have shape {a.shape}: pass at least one sample to compare")
    kind = np.float32 if a.dtype.char == "f" == b.dtype.char else np.float64
    try:
        return kind(_measure(metric, a, b, axis))
    except FloatingPointError:
        check_finite(a, "a", allow_nan=omits, remedy=OMIT_REMEDY)
        check_finite(b, "b", allow_nan=omits, remedy=OMIT_REMEDY)

    # A missing pair is made equal, which leaves only the count to put right.
    present = ~(np.isnan(a) | np.isnan(b))
    try:
        result = _measure(metric, np.where(present, a, 0), np.where(present, b, 0), axis)
    except FloatingPointError:
        raise ValueError("a - b is too large to sum in float64: rescale the data") from None
    share = present.mean(axis=axis)
    with np.errstate(invalid="ignore"):
        return kind(result / (share, np.sqrt(share), share > 0)[metric])


def _measure(metric: int, a: Array, b: Array, axis: int | None) -> Any:
    if a.ndim == 1:
        return kernels.difference(metric, a, b)
    if is_transposed(a) and is_transposed(b):
        return np.transpose(_measure(metric, a.T, b.T, None if axis is None else a.ndim - 1 - axis))
    if axis is None:
        return kernels.difference(metric, a.reshape(-1), b.reshape(-1))
    results = np.empty(a.shape[:axis] + a.shape[axis + 1 :])
    kernels.differences(metric, fold(a, axis), fold(b, axis), results.reshape(-1))
    return results
