"""Plots of what reducers keep."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import as_series
from tsdistill._input.positions import own_or_given
from tsdistill.plot._figures import new_axes, new_panels
from tsdistill.plot._line import Trace
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce.compare import compare
from tsdistill.reduce.reconstruct import as_indices, check_indices

# Distinct to the colour-blind too.
_COLOURS = ("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#882255")
_SIGNAL_STYLE: dict[str, Any] = {"color": "0.75", "linewidth": 0.8, "label": "signal"}
_MOST_MARKERS = 400
_LEGEND_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "frameon": False}


@with_shared_parameters
def comparison(
    y: ArrayLike,
    n_points: int,
    *,
    methods: Iterable[str] | None = None,
    x: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    ax: Any = None,
) -> Any:
    """Draw what each method of `tsdistill.compare` makes of a series, with its greatest error.

    Parameters
    ----------
    y : array_like, shape (n,)
        The series, which is drawn in grey. With a `nan_policy`, an infinite value is missing.
    n_points : int
        The budget of each method.
    methods : list of str, optional
        Names that `tsdistill.compare` knows. By default its first four.
    {x}
    {nan_policy}
    ax : Axes, or one for each method, optional
        Where to draw. By default a new figure gives each method a panel, and they zoom together.

    Returns
    -------
    Figure
        The new figure, or `ax` if that is given.

    See Also
    --------
    tsdistill.compare : The errors as a table.

    Examples
    --------
    >>> len(comparison(np.sin(np.arange(200) / 9), 20, methods=["rdp", "lttb"]).axes)
    2
    """
    series, x = as_series(y), own_or_given(y, x)
    if nan_policy != "raise" and np.isinf(series).any():
        series = np.where(np.isinf(series), np.nan, series)
    results = compare(series, n_points, methods=methods, x=x, nan_policy=nan_policy)
    signal = Trace(series, x)
    panels = new_panels(len(results)) if ax is None else list(np.ravel(ax))
    if len(panels) not in (1, len(results)):
        raise ValueError(
            f"ax holds {len(panels)} axes: pass one, or one for each of {len(results)} methods"
        )
    for panel in panels:
        signal.draw_on(panel, **_SIGNAL_STYLE)
    for i, (name, result) in enumerate(results.items()):
        label = f"{name}: max error {result.max_diff:.3g}"
        colour = _COLOURS[i % len(_COLOURS)]
        style: dict[str, Any] = {"color": colour, "linewidth": 1.2, "label": label}
        panel, kept = panels[i % len(panels)], result.indices
        if kept is None:
            Trace(result.approximation, x).draw_on(panel, drawstyle="steps-mid", **style)
        else:
            marker = "." if len(kept) <= _MOST_MARKERS else ""
            panel.plot(signal.places(kept), series[kept], marker=marker, markersize=4, **style)
    for panel in panels:
        panel.legend(ncols=3, fontsize="small", **_LEGEND_ABOVE)
    return panels[0].figure if ax is None else ax


@with_shared_parameters
def selection(
    y: ArrayLike, indices: ArrayLike, *, x: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the kept samples over the signal, with its maxima and minima among them marked.

    Parameters
    ----------
    y : array_like, shape (n,)
        The series. Missing and infinite values show as gaps.
    indices : array_like of int
        Strictly rising, as a selector returns them. They may be empty.
    {x}
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes

    See Also
    --------
    comparison : Several methods on one budget.

    Examples
    --------
    >>> y = np.sin(np.arange(200) / 9)
    >>> [line.get_label() for line in selection(y, td.important_points(y, delta=1)).lines]
    ['signal', 'kept', 'maxima', 'minima']
    """
    series, kept = as_series(y), as_indices(indices)
    signal = Trace(series, own_or_given(y, x))
    if len(kept):
        check_indices(kept, len(series))
    ax = new_axes(9, 4) if ax is None else ax
    signal.draw_on(ax, **_SIGNAL_STYLE)
    ax.plot(signal.places(kept), series[kept], ".-", color=_COLOURS[1], linewidth=1, label="kept")
    # A plateau counts as one sample, so that its first is a peak only if the series then falls.
    steps = np.flatnonzero(series[1:] != series[:-1])
    inner = kept[np.isin(kept - 1, steps[:-1])]
    value, before = series[inner], series[inner - 1]
    after = series[steps[np.searchsorted(steps, inner)] + 1]
    for label, marker, colour, chosen in (
        ("maxima", "^", "#D55E00", inner[(value > before) & (value > after)]),
        ("minima", "v", _COLOURS[2], inner[(value < before) & (value < after)]),
    ):
        ax.plot(signal.places(chosen), series[chosen], marker, color=colour, label=label)
    ax.legend(ncols=4, fontsize="small", **_LEGEND_ABOVE)
    return ax
