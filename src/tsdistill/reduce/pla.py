"""Piecewise linear approximation: few points for a bound, at free heights."""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Array, Indices, float_type
from tsdistill._input.positions import Span
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.gaps import gapless_for_bound
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._harness.running import joined, method_of, run_series


@with_shared_parameters
def pla(
    y: ArrayLike,
    epsilon: ArrayLike,
    *,
    x: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> tuple[Indices, Array]:
    """Find one connected line, with few knots, that stays within `epsilon` of every sample.

    The knots lie at samples' positions, but at free heights. The line can thus run through the
    middle of the noise, and needs far fewer points than one through chosen samples.

    Parameters
    ----------
    {series}
    epsilon : float or array_like
        The tolerance, at least 0, in the unit of `y`: one number, or one for each series.
    {x}
    {offsets}
    {max_gap}
    {max_interval}
    nan_policy : {"raise", "omit", "split"}
        ``"omit"`` skips missing values. ``"split"`` puts a knot on both sides of each gap, and
        one with the value NaN at its first index, so that the gap shows.
    {workers}

    Returns
    -------
    indices : ndarray of intp
        Rising indices of the knots, with the first and the last sample of each series.
    values : ndarray
        The line's height at each knot. float32 if `y` is, and otherwise float64.

    See Also
    --------
    restore : Gives the line at any positions, from ``x[indices]`` and `values`.
    rdp, swinging_door : The same bound with points that are samples.

    Notes
    -----
    It takes linear time. Each link goes as far as it can from the best of a few starts, so the
    number of knots is small, though not always the least possible.

    An error of just `epsilon` is allowed, and rounding may add at most 2**-30 of `epsilon` to it,
    or 2**-12 in float32. Where the result's dtype is too coarse for free heights, as at a huge fill
    value or with an `epsilon` of 0, the knots are the samples that `swinging_door` keeps. The
    values of integers beyond 2**53 are then rounded to float64, which adds to the error.

    Samples that share a stamp get one height if one suits them all. Otherwise the line runs
    through them by their order, and `restore` gives its height at the last.

    References
    ----------
    J. O'Rourke, "An on-line algorithm for fitting straight lines between data ranges",
    Communications of the ACM 24(9), 1981.

    Examples
    --------
    >>> y = [0, 2, 0, 2, 0, 2, 0]
    >>> indices, values = td.pla(y, 1)
    >>> indices, values.round(6)
    (array([0, 6]), array([1., 1.]))
    >>> len(td.rdp(y, 1))
    7
    >>> td.restore(indices, values, [2, 3]).round(6)
    array([1., 1.])
    """
    batch = Batch.of_series(y, offsets, nan_policy, workers)
    batch.set_low_bits()
    batch.set_x(x, reads_ticks=True)
    batch.set_limits(max_gap, max_interval)
    batch.set_tolerance(epsilon)
    batch.reads_low_bits = True
    batch.level_share = 0  # free heights may take all of the tolerance
    gapless = gapless_for_bound(batch)
    knots, values = _find_knots(gapless.batch)
    indices, values = _insert(gapless.to_input(knots), values, gapless.gap_marks, np.nan)
    return indices, values.astype(float_type(batch.y), copy=False)


def _find_knots(batch: Batch) -> tuple[Indices, Array]:
    parts = run_series(partial(_run_free_knots, batch), batch)
    knots, values, borders = map(joined, zip(*parts, strict=True))
    if len(borders) == 0:
        return knots, values
    borders.sort()
    door = method_of(kernels.OnePass, kernels.OnePassMethod.SWINGING_DOOR)
    samples = door(batch.in_pieces(*borders.reshape(-1, 2).T.copy()))
    return _insert(knots, values, samples, batch.y[samples])


def _run_free_knots(batch: Batch, first: int, stop: int) -> tuple[Indices, Array, Indices]:
    """The knots, their values, and the borders of the ranges where the knots must be samples."""
    kernel = kernels.FreeKnots(float_type(batch.y) == np.float32)
    return kernel.run(batch, first, stop), *kernel.details()


def _insert(
    indices: Indices, values: Array, more_indices: Indices, more_values: Array | float
) -> tuple[Indices, Array]:
    if len(more_indices) == 0:
        return indices, values
    places = np.searchsorted(indices, more_indices)
    return np.insert(indices, places, more_indices), np.insert(values, places, more_values)
