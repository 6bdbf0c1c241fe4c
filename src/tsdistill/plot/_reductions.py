"""Pictures of what reducers keep."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Array, as_series, check_finite
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill.plot._figures import new_axes
from tsdistill.reduce.compare import compare
from tsdistill.reduce.reconstruct import as_indices, check_indices

_COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7")  # distinct to the colour-blind too
_MOST_MARKERS = 400
_LEGEND_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}


def comparison(
    y: ArrayLike,
    n_points: int,
    *,
    x: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    ax: Any = None,
) -> Any:
    """Draw the four methods of `tsdistill.compare` over the signal, each with its greatest error.

    Pass four axes as `ax` to give each method a panel of its own.

    Examples
    --------
    >>> len(comparison(np.sin(np.arange(200) / 9), 20).lines)
    5
    """
    series = as_series(y)
    results = compare(series, n_points, x=x, nan_policy=nan_policy)
    ax = new_axes(9, 4) if ax is None else ax
    panels = list(np.ravel(ax))
    if len(panels) not in (1, len(results)):
        raise ValueError(f"ax holds {len(panels)} axes: pass one, or one for each of four methods")
    for panel in panels:
        places = _draw_signal(panel, series, x)
    for i, (name, result) in enumerate(results.items()):
        label = f"{name}: max error {result.max_diff:.3g}"
        style: dict[str, Any] = {"color": _COLOURS[i], "linewidth": 1.2, "label": label}
        panel, kept = panels[i % len(panels)], result.indices
        if kept is None:
            panel.plot(places, result.approximation, drawstyle="steps-mid", **style)
        else:
            marker = "." if len(kept) <= _MOST_MARKERS else ""
            panel.plot(places[kept], series[kept], marker=marker, markersize=4, **style)
    for panel in panels:
        panel.legend(ncols=3, fontsize="small", **_LEGEND_ABOVE)
    return ax


def selection(
    y: ArrayLike, indices: ArrayLike, *, x: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the kept samples over the signal, with its maxima and minima among them marked.

    Missing values show as gaps.

    Examples
    --------
    >>> y = np.sin(np.arange(200) / 9)
    >>> [line.get_label() for line in selection(y, td.important_points(y, delta=1)).lines]
    ['signal', 'kept', 'maxima', 'minima']
    """
    series, kept = as_series(y), as_indices(indices)
    check_finite(series, "y", allow_nan=True)
    if len(kept):
        check_indices(kept, len(series))
    ax = new_axes(9, 4) if ax is None else ax
    places = _draw_signal(ax, series, x)
    ax.plot(places[kept], series[kept], ".-", color=_COLOURS[1], linewidth=1, label="kept")
    # A plateau counts as one sample, so that its first is a peak only if the series then falls.
    steps = np.flatnonzero(series[1:] != series[:-1])
    inner = kept[np.isin(kept - 1, steps[:-1])]
    value, before = series[inner], series[inner - 1]
    after = series[steps[np.searchsorted(steps, inner)] + 1]
    for label, marker, colour, chosen in (
        ("maxima", "^", "#D55E00", inner[(value > before) & (value > after)]),
        ("minima", "v", _COLOURS[2], inner[(value < before) & (value < after)]),
    ):
        ax.plot(places[chosen], series[chosen], marker, color=colour, label=label)
    ax.legend(ncols=4, fontsize="small", **_LEGEND_ABOVE)
    return ax


def _draw_signal(ax: Axes, series: Array, x: Any) -> Array:
    """Draw the series in grey, and return where its samples lie along the axis."""
    places: Any = np.arange(len(series)) if x is None else as_stamps(x, len(series))
    if x is not None:
        positions_of(places)
    if places.dtype.kind == "m":
        places = places / np.timedelta64(1, "s")
        ax.set_xlabel("seconds")
    ax.plot(places, series, color="0.75", linewidth=0.8, label="signal")
    if places.dtype.kind == "M":
        dtype = getattr(x, "dtype", None)
        zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)  # pandas, polars
        locator = dates.AutoDateLocator(tz=zone)
        ax.xaxis.set(
            major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator, zone)
        )
    return places
