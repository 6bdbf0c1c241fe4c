"""A line that draws only the samples which the screen can tell apart."""

from __future__ import annotations

import math
from bisect import bisect_right
from datetime import datetime
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, Indices, is_null
from tsdistill._input.positions import Span, own_or_given
from tsdistill.plot._figures import new_axes
from tsdistill.reduce._harness.batch import merge
from tsdistill.reduce._harness.gaps import NO_ROWS, find_jumps
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._pyramid import LEAST_POINTS, Pyramid

# A stroke has a width, so where an extreme lies within its pixel still moves the stroke's edge.
_BUCKETS_PER_PIXEL = 2


@with_shared_parameters
def line(
    y: ArrayLike,
    x: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    max_gap: Span | None = None,
    workers: int = 1,
    **style: Any,
) -> Axes:
    """Draw a series of any length as a line that picks its points anew for every view.

    The series is indexed once and is not copied, so it may be memory-mapped. After that a zoom,
    pan, resize or ``savefig`` draws just the first, least, greatest and last sample of each half
    pixel.

    Parameters
    ----------
    y : array_like, shape (n,)
        The series, which must not change afterwards. Missing and infinite values, and samples
        without a time, show as gaps. If a view has more than two gaps for each pixel of its width,
        the narrowest are bridged.
    {x}
    ax : Axes, optional
        Where to draw. By default, a new figure.
    max_gap : float or duration, optional
        The line breaks where `x` jumps by more than this. It is in the unit of `x`, and a duration
        if `x` holds times.
    {workers}
    **style
        Properties of the line, such as ``color`` and ``label``.

    Returns
    -------
    Axes
        Its last line is the new one.

    See Also
    --------
    tsdistill.ZoomIndex : The same choice of samples, for other plotting libraries.

    Examples
    --------
    >>> ax = line(np.sin(np.arange(1_000_000) / 9), label="tone")
    >>> len(ax.lines[-1].get_xdata()) < 10_000
    True
    """
    trace = Trace(y, own_or_given(y, x), workers, max_gap)
    ax = new_axes(9, 4) if ax is None else ax
    trace.draw_on(ax, **style)
    return ax


class Trace:
    """A series, indexed so that any view of it is quick to draw."""

    _jumps = NO_ROWS  # the rows that lie more than `max_gap` after the one before

    def __init__(self, y: Any, x: Any, workers: int = 1, max_gap: Span | None = None) -> None:
        self._pyramid = Pyramid.of(y, x, "split", workers, is_for_plot=True)
        self._pyramid.batch.set_limits(max_gap, None)
        self._jumps = find_jumps(self._pyramid.batch)
        self._zone = None if x is None or len(self) == 0 else _zone_of(x)

    def __len__(self) -> int:
        return len(self._pyramid.batch.y)

    def places(self, rows: Any) -> Array:
        """Where samples lie, in a form that matplotlib takes: durations become seconds."""
        stamps = self._pyramid.batch.stamps
        places: Array = np.asarray(rows if stamps is None else stamps[rows])
        return places / np.timedelta64(1, "s") if places.dtype.kind == "m" else places

    def draw_on(self, ax: Axes, **style: Any) -> None:
        # A plain line through the corners sets the limits and units, and takes the next colour.
        (outline,) = ax.plot(*self._corners(), **style)
        zooming = _ZoomingLine(self, outline, style)
        outline.remove()
        ax.add_line(zooming)
        ax.callbacks.connect("xlim_changed", zooming.follow)
        zooming.follow(ax)

        stamps = self._pyramid.batch.stamps
        if stamps is not None and stamps.dtype.kind == "m":
            ax.set_xlabel(ax.get_xlabel() or "seconds")
        elif stamps is not None and stamps.dtype.kind == "M" and ax.xaxis.isDefault_majfmt:
            locator = dates.AutoDateLocator(tz=self._zone)
            formatter = dates.ConciseDateFormatter(locator, self._zone)
            ax.xaxis.set(major_locator=locator, major_formatter=formatter)

    def points_in_view(self, ax: Axes, edges: Array) -> tuple[Array, Array]:
        """What shows of the buckets between rising edges, and the sample beyond either end."""
        pyramid, rows = self._pyramid, self._first_rows_from(ax, edges)
        start, stop = max(rows[0] - 1, 0), min(rows[-1] + 1, len(self))
        jumps = self._jumps[slice(*np.searchsorted(self._jumps, (start + 1, stop)))]
        if stop - start <= LEAST_POINTS * len(edges):
            rows = np.arange(start, stop)
        else:
            if len(jumps) > len(edges):
                jumps = jumps[pyramid.widest_steps(jumps - 1, jumps, len(edges))]
            gap_starts, gap_stops = pyramid.widest_gaps(start, stop, len(edges)).T
            rows = pyramid.extremes(merge(rows, gap_starts, jumps, np.array([start, stop])), True)
            rows = merge(rows, gap_starts, gap_stops - 1, jumps - 1, jumps)
        # A line in steps reaches towards the next point, so every gap has a NaN at both ends.
        x, y, after = self.places(rows), pyramid.batch.y[rows], np.searchsorted(rows, jumps)
        if len(jumps):
            x = np.insert(x, after.repeat(2), x[np.column_stack([after - 1, after]).ravel()])
            y = np.insert(y.astype(float), after.repeat(2), np.nan)
        return x, y

    def _corners(self) -> tuple[Array, Array]:
        """Points with the series' limits, and its least positive x and y, which log axes need."""
        n, stamps = len(self), self._pyramid.batch.stamps
        is_dated = stamps is not None and stamps.dtype.kind == "M"
        first_positive = (
            0 if is_dated else bisect_right(range(n), 0, key=lambda i: self.places(i).item())
        )
        rows = self._pyramid.extremes(np.array([0, first_positive, n]), keeps_bucket_ends=True)
        y = self._pyramid.batch.y[rows]
        if len(rows) and y.min() <= 0 < y.max():
            rows, y = np.append(rows, rows[-1]), np.append(y, self._pyramid.least_positive())
        return self.places(rows), y

    def _first_rows_from(self, ax: Axes, edges: Array) -> Indices:
        """The first row at or after each edge. A bisection spares converting all of x."""
        n = len(self)
        rows = np.zeros(len(edges), np.intp)
        for bit in reversed(range(n.bit_length())):
            further = np.minimum(rows + (1 << bit), n)
            rows = np.where(ax.convert_xunits(self.places(further - 1)) < edges, further, rows)
        return rows


def _zone_of(x: Any) -> Any:
    first = next((stamp for stamp in x if not is_null(stamp)), None)
    kind = getattr(first, "type", None) or getattr(first, "dtype", None)  # of Arrow, or of xarray
    zone = getattr(first, "tzinfo", None) or getattr(kind, "tz", None)
    if isinstance(zone, str) and zone[0] in "+-":  # an offset, which matplotlib does not parse
        return datetime.strptime(zone, "%z").tzinfo
    return zone


class _ZoomingLine(Line2D):  # type: ignore[misc]
    def __init__(self, trace: Trace, outline: Line2D, style: dict[str, Any]) -> None:
        super().__init__([], [])
        self.set(**style)
        self.update_from(outline)
        self._trace, self._corners = trace, np.asarray(outline.get_xydata())
        self._bucket_edges: Array = np.empty(0)

    def follow(self, ax: Any, magnification: float = 1) -> None:
        """Pick the points for the view, unless it is the last one."""
        ax.get_xlim()  # which brings about any autoscaling that is due
        per_pixel = _BUCKETS_PER_PIXEL * magnification
        margin = self.get_linewidth() * ax.figure.dpi / 72  # a stroke from outside can reach in
        left, right = sorted(ax.bbox.intervalx)
        numbers = np.arange(
            math.floor((left - margin) * per_pixel), math.ceil((right + margin) * per_pixel) + 1
        )
        on_screen = np.column_stack([numbers / per_pixel, np.zeros(len(numbers))])
        edges = np.sort(ax.get_xaxis_transform().inverted().transform(on_screen)[:, 0])
        if not np.array_equal(edges, self._bucket_edges):
            self._bucket_edges = edges
            self.set_data(*self._trace.points_in_view(ax, edges))

    @wraps(Line2D.draw)  # which tells matplotlib that it can be rasterized
    def draw(self, renderer: Any) -> None:
        # Only now are the layout and the resolution known.
        self.follow(self.axes, renderer.get_image_magnification())
        super().draw(renderer)

    def get_path(self) -> Path:
        """With the whole series' corners as lone points, for ``relim`` to find."""
        lone = np.insert(self._corners, range(len(self._corners)), np.nan, axis=0)
        return Path(np.concatenate([super().get_path().vertices, lone]))
