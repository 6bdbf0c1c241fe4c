"""From kept points alone to values at any positions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import (
    GAP_REMEDY,
    NAN_POLICIES,
    NanPolicy,
    axis_number,
    flag,
    one_of,
)
from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill._input.frames import calendar_of, channel_names
from tsdistill._input.integers import flat_indices, integers_at, wide_integers
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import (
    Span,
    as_span,
    as_stamps,
    check_order,
    check_same_kind,
    fill_missing_stamps,
    kind_of_stamps,
    own_or_given,
)
from tsdistill._kernels import kernels
from tsdistill.reduce._common_scale import on_common_scale
from tsdistill.reduce._lonlat import along_great_circles, check_lonlat
from tsdistill.reduce.reconstruct import INTERPOLATIONS

_MISSING = "every position needs a value, so drop that one"


def restore(
    x: ArrayLike | None,
    y: ArrayLike,
    at: ArrayLike,
    *,
    kind: Literal["linear", "previous"] = "linear",
    max_gap: Span | None = None,
    lonlat: bool = False,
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
    max_gap : float or duration, optional
        Leave outages empty: the result is NaN strictly between two points that lie more than this
        apart. With ``kind="previous"`` a value holds this long, also after the last point. Reduce
        with a `max_interval` that is no longer, so that only outages make such links.
    lonlat : bool
        The channels are longitude and latitude in degrees, and then optionally height, as for
        `rdp_polyline`. Points are joined along great circles. Longitudes come back from -180 to
        180, or from 0 to 360 if any in `y` is above 180.
    axis : int, optional
        The time axis of a two-dimensional `y`. With `lonlat` it is 0 by default.
    offsets : array_like of int, optional
        For a batch laid end to end: series i is the points ``offsets[i]:offsets[i + 1]``. They
        start at 0 and end at n. Of a selection, they are ``np.searchsorted(kept, offsets)``.
    at_offsets : array_like of int, optional
        The same for `at`, where each series has positions of its own. Without them, every series
        of a batch is restored at all of `at`, and the result gains a first axis for the series.
    nan_policy : {"split", "omit", "raise"}
        With ``"split"`` a missing value marks a gap in its channel: the lines on both sides of it
        are NaN, and a held value ends there. ``"omit"`` draws through it, and skips a point
        without an `x`.

    Returns
    -------
    ndarray
        The shape of `y`, with that of `at` in place of the time axis. It is NaN outside the span
        of a series, and so for a series with no points. float32 if `y` is, and otherwise float64.
        With ``kind="previous"``, integers of which float64 would round any come back as int64 or
        uint64: in a masked array, if a position has no value.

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
    >>> td.restore([0, 1, 1000], [0, 0, 9], [0.5, 500, 1000], max_gap=5)
    array([ 0., nan,  9.])
    >>> td.restore([0, 2, 0, 4], [0, 2, 8, 0], [1, 2], offsets=[0, 2, 4])
    array([[1., 2.],
           [6., 4.]])
    """
    values, lonlat = as_array(y, "y"), flag(lonlat, "lonlat")
    time_axis = 0 if axis is None else axis_number(axis, values.ndim)
    if values.ndim != 1 and ((axis is None and not lonlat) or values.ndim != 2):
        raise ValueError(
            f"y has shape {values.shape}: pass one series, or channels in two axes with axis=0 "
            "(time down the rows) or axis=1"
        )
    one_of(kind, "kind", INTERPOLATIONS)
    one_of(nan_policy, "nan_policy", NAN_POLICIES)
    check_finite(values, "y", allow_nan=nan_policy != "raise", remedy=GAP_REMEDY)
    x = own_or_given(y, x, time_axis)
    stamps, wanted = _as_comparable(x, values.shape[time_axis], at)
    borders, at_borders, shape = None, None, wanted.shape
    if offsets is not None or at_offsets is not None:
        borders, at_borders = _as_batches(offsets, len(stamps), at_offsets, wanted)
        shape = shape if at_borders is not None else (len(borders) - 1, *shape)
    untimed = None
    if nan_policy == "omit":
        stamps, untimed = fill_missing_stamps(x, stamps, borders)
    else:
        check_order(stamps, borders)
    knots, positions, is_lost, tick = on_common_scale(stamps, wanted.ravel())
    longest = as_span(max_gap, "max_gap", stamps, tick) if len(stamps) else None

    def draw(channel: Array, out: Array) -> Array:
        own_knots, own_borders = knots, borders
        if nan_policy == "omit":
            rows = np.flatnonzero(~np.isnan(channel))
            own_knots, channel = knots[rows], channel[rows]
            own_borders = None if borders is None else np.searchsorted(rows, borders)
        n_off_line = kernels.restore(
            own_knots, channel, own_borders, positions, at_borders, INTERPOLATIONS[kind], longest,
            out.ravel(),
        )  # fmt: skip
        if n_off_line or is_lost is not None:
            _check_present(wanted)
        if is_lost is not None:
            np.copyto(out, np.nan, where=is_lost.reshape(wanted.shape))
        return out

    integers = wide_integers(y, values) if kind == "previous" and not lonlat else None
    if integers is not None:
        values = flat_indices(values)
    channels = np.atleast_2d(values.T if time_axis == 0 else values)
    if untimed is not None:
        channels = channels.astype(float_type(channels))
        channels[:, untimed] = np.nan
    lines = np.empty((len(channels), *shape), float_type(values))
    if lonlat:
        check_lonlat(channels.T, channel_names(y, time_axis), "y")
        _draw_track(draw, channels, nan_policy, lines)
    else:
        for number, channel in enumerate(channels):
            draw(channel, lines[number, ...])
    if values.ndim == 1:
        lines = lines[0, ...]
    else:
        lines = np.moveaxis(lines, 0, -1 if time_axis == 0 else len(shape) - wanted.ndim)
    return lines if integers is None else integers_at(integers, lines)


def _draw_track(
    draw: Callable[[Array, Array], Array], channels: Array, nan_policy: str, lines: Array
) -> None:
    """Interpolate the points' row numbers, which tell each position's link and share of it."""
    is_missing = np.isnan(channels[:2] if nan_policy == "omit" else channels).any(axis=0)
    is_used = ~is_missing if nan_policy == "omit" else np.ones_like(is_missing)
    numbers = np.where(is_missing, np.nan, is_used.cumsum() - 1)
    places = draw(numbers, np.empty(lines.shape[1:]))
    lines[:2] = along_great_circles(channels.T[is_used], places)
    if len(channels) == 3:
        draw(np.where(is_missing, np.nan, channels[2]), lines[2, ...])


def _as_comparable(x: Any, n: int, at: Any) -> tuple[Array, Array]:
    if x is None:
        raise TypeError("x is None, and y has no time index: pass the positions of the points")
    stamps, wanted = as_stamps(x, n), as_stamps(at, None, "at")
    if wanted.size == 0:  # an empty list has no kind
        return stamps, np.empty(wanted.shape, stamps.dtype)
    if n == 0:
        return np.empty(0, wanted.dtype), wanted
    check_same_kind("x", kind_of_stamps(x, stamps), "at", kind_of_stamps(at, wanted))
    if stamps.dtype.kind == "m":
        check_same_kind("x", _calendar_or_durations(x), "at", _calendar_or_durations(at))
    return stamps, wanted


def _calendar_or_durations(stamps: Any) -> str:
    return f"dates of the {calendar} calendar" if (calendar := calendar_of(stamps)) else "durations"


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
