"""Piecewise aggregate approximation and its inverse."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import omits_gaps, one_of, whole_number
from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill._input.axes import fold, time_axis
from tsdistill._kernels import kernels
from tsdistill.reduce._segments import Segmentation, with_segment_parameters


@with_segment_parameters
def paa(
    y: ArrayLike,
    n_segments: int | None = None,
    *,
    level: int | None = None,
    x: ArrayLike | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    workers: int = 1,
) -> Array:
    """Average a series over segments of equal width: piecewise aggregate approximation.

    A sample on a border is shared by its fractions, so the means average to the series' mean.

    Parameters
    ----------
    {y}
    {n_segments}
    level : int, optional
        In place of `n_segments`: halve the length this often, for ``max(1, n >> level)`` segments.
    {x}
    {axis}
    {offsets}
    nan_policy : {"raise", "omit"}
        ``"omit"`` averages the samples that are present. A segment with none is NaN, as are those
        of an empty series in a batch.
    {workers}

    Returns
    -------
    ndarray
        The shape of `y`, with the segments along `axis`, and with `offsets` a new first axis for
        the series. float32 if `y` is, and otherwise float64. Sums are always float64.

    See Also
    --------
    paa_inverse : Stretches the means back.
    sax : Turns them into symbols.

    References
    ----------
    E. Keogh, K. Chakrabarti, M. Pazzani and S. Mehrotra, "Dimensionality reduction for fast
    similarity search in large time series databases", Knowledge and Information Systems 3, 2001.

    Examples
    --------
    >>> td.paa([1, 2, 3, 4, 5, 6], 3)
    array([1.5, 3.5, 5.5])
    >>> td.paa([0, 3, 6], 2)
    array([1., 5.])
    >>> td.paa([0, 3, 6], 2, x=[0, 3, 4])
    array([0., 5.])
    >>> td.paa([1, 3, 5, 7, 0, 8], 2, offsets=[0, 4, 6])
    array([[2., 6.],
           [0., 8.]])
    """
    segments = Segmentation(y, n_segments, level, x, axis, offsets, nan_policy, workers)
    return segments.unfold(segments.average(float_type(segments.values)))


def paa_inverse(
    means: ArrayLike,
    length: int,
    *,
    kind: Literal["step", "linear"] = "step",
    axis: int | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
) -> Array:
    """Stretch segment means back to `length` evenly spaced samples.

    Parameters
    ----------
    means : array_like
        As `paa` returns them, with at least one along `axis`.
    length : int
        At least the number of means.
    kind : {"step", "linear"}
        ``"step"`` gives each sample the mean of the segment that holds its middle, or of the later
        of two that meet there. ``"linear"`` joins the segments' centres, and is level before the
        first and after the last.
    axis : int, optional
        The axis of the segments, by default the last. A data frame needs it, and so does an xarray
        whose times lie along another axis.
    nan_policy : {"raise", "omit"}
        ``"omit"`` lets a missing mean through, as NaN in the samples that depend on it.

    Returns
    -------
    ndarray
        The shape of `means`, with `length` along `axis`. float32 if they are, and otherwise
        float64.

    See Also
    --------
    paa : Gives the means.

    Examples
    --------
    >>> td.paa_inverse([1, 5], 4)
    array([1., 1., 5., 5.])
    >>> td.paa_inverse([1, 5], 4, kind="linear")
    array([1., 2., 4., 5.])
    """
    values = as_array(means, "means")
    # Like a stream's chunk, the means of many series may well be one for each.
    axis = time_axis(means, values.shape, axis, "means", is_chunk=True)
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
