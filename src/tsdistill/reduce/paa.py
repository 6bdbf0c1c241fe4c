"""Piecewise aggregate approximation and its inverse."""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import (
    OMIT_REMEDY,
    axis_number,
    exactly_one,
    omits_gaps,
    one_of,
    whole_number,
)
from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill._input.axes import fold, is_transposed
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts

_NANOSECONDS_PER_SAMPLE = 0.3


def paa(
    y: ArrayLike,
    n_segments: int | None = None,
    *,
    level: int | None = None,
    axis: int = -1,
    nan_policy: Literal["raise", "omit"] = "raise",
    workers: int = 1,
) -> Array:
    """Average a series over segments of equal width.

    Where the count does not divide the length, a sample on a border is shared by its fractions,
    so the means average to the series' mean. Sums are float64.

    Parameters
    ----------
    y : array_like
        One series or many, each of n samples along `axis`.
    n_segments : int, optional
        From 1 to n.
    level : int, optional
        In place of `n_segments`: halve the length this often, for ``max(1, n >> level)`` segments.
    axis : int
    nan_policy : {"raise", "omit"}
        ``"omit"`` averages the samples that are present. A segment with none is NaN.
    workers : int
        Threads; -1 for all CPUs.

    Returns
    -------
    ndarray
        The shape of `y`, with the segments along `axis`. float32 if `y` is, and otherwise float64.

    Examples
    --------
    >>> td.paa([1, 2, 3, 4, 5, 6], 3)
    array([1.5, 3.5, 5.5])
    >>> td.paa([0, 3, 6], 2)
    array([1., 5.])
    """
    series = as_array(y, "y")
    axis = axis_number(axis, series.ndim)
    count = count_segments(series.shape[axis], n_segments, level)
    omits = omits_gaps(nan_policy)
    try:
        return _average(series, count, axis, workers)
    except FloatingPointError:
        check_finite(series, "y", allow_nan=omits, remedy=OMIT_REMEDY)

    present = ~np.isnan(series)
    try:
        totals = _average(np.where(present, series, np.zeros(1)), count, axis, workers)
    except FloatingPointError:
        raise ValueError("y is too large to sum in float64: rescale the data") from None
    shares = _average(present.view(np.uint8), count, axis, workers)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / shares, float_type(series))


def count_segments(n: int, n_segments: int | None, level: int | None) -> int:
    """The number of segments that `paa`'s arguments ask of n samples."""
    if (n_segments is None) == (level is None):
        exactly_one(n_segments=n_segments, level=level)
    if level is None:
        count = whole_number(n_segments, "n_segments", 1)
    else:
        count = max(1, n >> whole_number(level, "level", 0))
    if count > n:
        remedy = "ask for no more segments than samples" if n else "pass at least one sample"
        raise ValueError(f"n_segments is {count}, but y has {n} samples along its axis: {remedy}")
    return count


def _average(y: Array, count: int, axis: int, workers: int) -> Array:
    if is_transposed(y):
        return _average(y.T, count, y.ndim - 1 - axis, workers).T
    folded = fold(y, axis)
    n_outer, n, n_inner = folded.shape
    means = np.empty(n_outer * count * n_inner, float_type(y))
    task = partial(kernels.paa, folded, n, count, 0, count, means)
    run_parts(task, n_outer * count, y.size * _NANOSECONDS_PER_SAMPLE, workers)
    return means if y.ndim == 1 else means.reshape(*y.shape[:axis], count, *y.shape[axis + 1 :])


def paa_inverse(
    means: ArrayLike,
    length: int,
    *,
    kind: Literal["step", "linear"] = "step",
    axis: int = -1,
    nan_policy: Literal["raise", "omit"] = "raise",
) -> Array:
    """Stretch segment means back to `length` samples.

    Parameters
    ----------
    means : array_like
        As `paa` returns them.
    length : int
        At least the number of means.
    kind : {"step", "linear"}
        ``"step"`` gives each sample the mean of the segment that holds its middle. ``"linear"``
        joins the segments' centres, and is level before the first and after the last.
    axis : int
    nan_policy : {"raise", "omit"}
        ``"omit"`` lets a missing mean through, as NaN in the samples that depend on it.

    Examples
    --------
    >>> td.paa_inverse([1, 5], 4)
    array([1., 1., 5., 5.])
    >>> td.paa_inverse([1, 5], 4, kind="linear")
    array([1., 2., 4., 5.])
    """
    values = as_array(means, "means")
    axis = axis_number(axis, values.ndim)
    if values.shape[axis] == 0:
        raise ValueError(f"means has shape {values.shape}: pass at least one mean along its axis")
    length = whole_number(length, "length", values.shape[axis])
    is_linear = one_of(kind, "kind", ("step", "linear")) == "linear"
    omits = omits_gaps(nan_policy)
    check_finite(values, "means", allow_nan=omits, remedy="pass nan_policy='omit' to keep the gaps")
    shape = (*values.shape[:axis], *values.shape[axis + 1 :], length)
    samples = np.empty(shape, float_type(values))
    kernels.paa_inverse(fold(values, axis), length, is_linear, samples.reshape(-1))
    return samples if axis == values.ndim - 1 else np.moveaxis(samples, -1, axis)
