"""From kept points alone to values at any positions."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import GAP_REMEDY, NAN_POLICIES, NanPolicy, axis_number, one_of
from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import as_stamps, check_order, kind_of_stamps, own_or_given
from tsdistill._kernels import kernels
from tsdistill.reduce._common_scale import on_common_scale
from tsdistill.reduce.reconstruct import INTERPOLATIONS

_MISSING = "every position needs a value, so drop that one"


def restore(
    x: ArrayLike | None,
    y: ArrayLike,
    at: ArrayLike,
    *,
    kind: Literal["linear", "previous"] = "linear",
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    at_offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "split",
) -> Array:
    """Give the line through kept points at any positions, without the series that they came from.

    Parameters
    ----------
    x : array_like of shape (n,), or None
        Where the points lie: numbers, times or durations, which may repeat but not fall. None
        stands for the time index of a pandas or xarray `y`.
    y : array_like, shape (n,), or two-dimensional with `axis`
        The points' values, or those of several channels.
    at : array_like
        The positions wanted, in any order. They are of the kind of `x`, in any unit or zone.
    kind : {"linear", "previous"}
        Join the points by straight lines, or hold each until the next, as `deadband` needs.
    axis : int, optional
        The time axis of a two-dimensional `y`.
    offsets : array_like of int, optional
        For a batch laid end to end: series i is the points ``offsets[i]:offsets[i + 1]``. They
        start at 0 and end at n. Of a selection, they are ``np.searchsorted(kept, offsets)``.
    at_offsets : array_like of int, optional
        The same for `at`, where each series has positions of its own. Without them, every series
        of a batch is restored at all of `at`, and the result gains a first axis for the series.
    nan_policy : {"split", "omit", "raise"}
        With ``"split"`` a missing value marks a gap in its channel: the lines on both sides of it
        are NaN, and a held value ends there. ``"omit"`` draws through it.

    Returns
    -------
    ndarray
        The shape of `y`, with that of `at` in place of the time axis. It is NaN outside the span
        of a series, and so for a series with no points. float32 if `y` is, and otherwise float64.

    See Also
    --------
    reconstruct : The same line at every sample of the original series.

    Notes
    -----
    At a stamp that several points share, the result is the last of them. The line arrives at the
    first and leaves from the last. Integers and times are compared and subtracted exactly.

    Examples
    --------
    >>> td.restore([0, 4, 6], [0, 8, 2], [5, 1, 7])
    array([ 5.,  2., nan])
    >>> td.restore([0, 4, 6], [0, 8, 2], [5, 1, 6], kind="previous")
    array([8., 0., 2.])
    >>> td.restore([0, 2, 0, 4], [0, 2, 8, 0], [1, 2], offsets=[0, 2, 4])
    array([[1., 2.],
           [6., 4.]])
    """
    values = as_array(y, "y")
    time_axis = 0 if axis is None else axis_number(axis, values.ndim)
    if values.ndim != 1 and (axis is None or values.ndim > 2):
        raise ValueError(
            f"y has shape {values.shape}: pass one series, or channels in two axes with axis=0 "
            "(time down the rows) or axis=1"
        )
    interpolation = INTERPOLATIONS[one_of(kind, "kind", INTERPOLATIONS)]
    one_of(nan_policy, "nan_policy", NAN_POLICIES)
    stamps, wanted = _as_comparable(own_or_given(y, x, time_axis), values.shape[time_axis], at)
    borders, at_borders, shape = None, None, wanted.shape
    if offsets is not None or at_offsets is not None:
        borders, at_borders = _as_batches(offsets, len(stamps), at_offsets, wanted)
        shape = shape if at_borders is not None else (len(borders) - 1, *shape)
    check_order(stamps, borders)
    knots, positions, is_lost = on_common_scale(stamps, wanted.ravel())

    def draw(channel: Array, out: Array) -> None:
        own_knots, own_borders = knots, borders
        if nan_policy == "omit":
            rows = np.flatnonzero(~np.isnan(channel))
            own_knots, channel = knots[rows], channel[rows]
            own_borders = None if borders is None else np.searchsorted(rows, borders)
        allows_nan = nan_policy != "raise"
        try:
            n_outside = kernels.restore(
                own_knots, channel, own_borders, positions, at_borders, interpolation, allows_nan,
                out.ravel(),
            )  # fmt: skip
        except FloatingPointError:
            check_finite(values, "y", allow_nan=allows_nan, remedy=GAP_REMEDY)
            raise
        if n_outside or is_lost is not None:
            _check_present(wanted)
        if is_lost is not None:
            np.copyto(out, np.nan, where=is_lost.reshape(wanted.shape))

    if values.ndim == 1:
        line = np.empty(shape, float_type(values))
        draw(values, line)
        return line
    channels = values.T if time_axis == 0 else values
    lines = np.empty((len(channels), *shape), float_type(values))
    for number, channel in enumerate(channels):
        draw(channel, lines[number, ...])
    return np.moveaxis(lines, 0, -1 if time_axis == 0 else len(shape) - wanted.ndim)


def _as_comparable(x: Any, n: int, at: Any) -> tuple[Array, Array]:
    if x is None:
        raise TypeError("x is None, and y has no time index: pass the positions of the points")
    stamps, wanted = as_stamps(x, n), as_stamps(at, None, "at")
    if wanted.size == 0:  # an empty list has no kind
        return stamps, np.empty(wanted.shape, stamps.dtype)
    if n == 0:
        return np.empty(0, wanted.dtype), wanted
    x_kind, at_kind = kind_of_stamps(x, stamps), kind_of_stamps(at, wanted)
    if x_kind != at_kind:
        raise ValueError(f"x holds {x_kind}, but at holds {at_kind}: give both the same kind")
    return stamps, wanted


def _as_batches(offsets: Any, n: int, at_offsets: Any, at: Array) -> tuple[Array, Array | None]:
    borders = as_offsets([0, n] if offsets is None else offsets, n)
    if at_offsets is None:
        return borders, None
    if at.ndim != 1:
        raise ValueError(f"at has shape {at.shape}: with at_offsets it must be one-dimensional")
    at_borders = as_offsets(at_offsets, len(at), "at_offsets")
    if len(at_borders) != len(borders):
        raise ValueError(
            f"offsets mark {len(borders) - 1} series, but at_offsets {len(at_borders) - 1}: "
            "give each series a range of both, which may be empty"
        )
    return borders, at_borders


def _check_present(at: Array) -> None:
    if at.dtype.kind not in "mM":
        check_finite(at, "at", remedy=_MISSING)
    elif (is_missing := np.isnat(at)).any():
        raise ValueError(f"at has NaT at index {is_missing.argmax()}: {_MISSING}")
