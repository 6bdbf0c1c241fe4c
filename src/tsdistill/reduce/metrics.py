"""How far an approximation lies from a series."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arguments import OMIT_REMEDY, axis_number, omits_gaps
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.axes import fold, is_transposed
from tsdistill._input.frames import column_names, is_frame
from tsdistill._input.integers import low_bits_of
from tsdistill._kernels import kernels

_Policy: TypeAlias = Literal["raise", "omit"]

_MEAN, _RMS, _MAX = kernels.Metric.MEAN_DIFF, kernels.Metric.RMS_DIFF, kernels.Metric.MAX_DIFF

_with_sections = documented(
    sections="""
Parameters
----------
a, b : array_like
    Of one shape, and not empty. Values are paired by position, except that the same column
    names or xarray dimensions in another order are paired by name. Differences are taken in
    float64, and those of 64-bit integers before they are rounded.
axis : int, optional
    Reduce along this axis alone. By default the result is one number.
nan_policy : {"raise", "omit"}
    ``"omit"`` skips the pairs in which a value is missing. With none left, the result is NaN.

Returns
-------
scalar or ndarray
    float32 if both inputs are, and otherwise float64.
"""
)


@_with_sections
def mean_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The mean of ``abs(a - b)``.

    {sections}

    See Also
    --------
    rms_diff, max_diff : The other measures of error.
    reconstruct, paa_inverse : Expand a reduced series, so that it can be measured.

    Examples
    --------
    >>> float(td.mean_diff([1, 2], [4, 6]))
    3.5
    """
    return _difference(_MEAN, a, b, axis, nan_policy)


@_with_sections
def rms_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The root mean square of ``a - b``.

    {sections}

    See Also
    --------
    mean_diff, max_diff : The other measures of error.
    reconstruct, paa_inverse : Expand a reduced series, so that it can be measured.

    Examples
    --------
    >>> float(td.rms_diff([1, 7], [0, 0]))
    5.0
    """
    return _difference(_RMS, a, b, axis, nan_policy)


@_with_sections
def max_diff(
    a: ArrayLike, b: ArrayLike, *, axis: int | None = None, nan_policy: _Policy = "raise"
) -> Any:
    """The maximum of ``abs(a - b)``.

    {sections}

    See Also
    --------
    mean_diff, rms_diff : The other measures of error.
    reconstruct, paa_inverse : Expand a reduced series, so that it can be measured.

    Examples
    --------
    >>> float(td.max_diff([1, 2], [4, 6]))
    4.0
    """
    return _difference(_MAX, a, b, axis, nan_policy)


def _difference(
    metric: kernels.Metric, given_a: Any, given_b: Any, axis: int | None, nan_policy: str
) -> Any:
    given_b = _in_order_of(given_a, given_b)
    a, b = as_array(given_a, "a"), as_array(given_b, "b")
    if a.shape != b.shape:
        raise ValueError(
            f"a has shape {a.shape} and b {b.shape}, but they must be equal: expand a reduced "
            "series first, with reconstruct or paa_inverse"
        )
    omits = omits_gaps(nan_policy)
    if axis is not None:
        axis = axis_number(axis, a.ndim)
    if (a.size if axis is None else a.shape[axis]) == 0:
        raise ValueError(f"a and b have shape {a.shape}: pass at least one sample to compare")
    kind = np.float32 if a.dtype.char == "f" == b.dtype.char else np.float64
    a_low_bits, b_low_bits = low_bits_of(given_a, a), low_bits_of(given_b, b)
    if a_low_bits is None and b_low_bits is None:
        try:
            return kind(_measure(metric, a, b, axis))
        except FloatingPointError:
            pass
    check_finite(a, "a", allow_nan=omits, remedy=OMIT_REMEDY)
    check_finite(b, "b", allow_nan=omits, remedy=OMIT_REMEDY)
    differences = np.subtract(a, b, dtype=np.float64)
    if a_low_bits is not None or b_low_bits is not None:
        a_low, b_low = (0 if low is None else low for low in (a_low_bits, b_low_bits))
        differences += a_low - b_low
    return kind(_measure_present(metric, differences, axis))


def _in_order_of(a: Any, b: Any) -> Any:
    """`b` with its labelled columns or dimensions in the order of a's, if they are the same."""
    if hasattr(type(a), "coords") and hasattr(type(b), "coords") and set(a.dims) == set(b.dims):
        return b.transpose(*a.dims)
    if is_frame(a) and is_frame(b):
        wanted, names = column_names(a), column_names(b)
        if wanted != names and set(wanted) == set(names) and len(set(names)) == len(names):
            return b[wanted] if hasattr(type(b), "iloc") else b.select(wanted)
    return b


def _measure_present(metric: kernels.Metric, differences: Array, axis: int | None) -> Any:
    """A missing difference is made zero, which leaves only the count to put right."""
    present = ~np.isnan(differences)
    filled = np.where(present, differences, 0)
    try:
        result = _measure(metric, filled, np.zeros_like(filled), axis)
    except FloatingPointError:
        raise ValueError("a - b is too large to sum in float64: rescale the data") from None
    share = present.mean(axis=axis)
    with np.errstate(invalid="ignore"):
        return result / {_MEAN: share, _RMS: np.sqrt(share), _MAX: share > 0}[metric]


def _measure(metric: kernels.Metric, a: Array, b: Array, axis: int | None) -> Any:
    if is_transposed(a) and is_transposed(b):
        return np.transpose(_measure(metric, a.T, b.T, None if axis is None else a.ndim - 1 - axis))
    if axis is None:
        results, a, b = np.empty(()), a.reshape(1, -1, 1), b.reshape(1, -1, 1)
    else:
        results, a, b = np.empty(a.shape[:axis] + a.shape[axis + 1 :]), fold(a, axis), fold(b, axis)
    kernels.differences(metric, a, b, results.ravel())
    return results[()]
