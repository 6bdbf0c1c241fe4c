"""Pictures of filter banks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from mpl_toolkits.axes_grid1 import make_axes_locatable  # type: ignore[import-untyped]
from numpy.typing import ArrayLike

from tsdistill._input.arrays import as_array, check_finite
from tsdistill.plot._figures import new_axes
from tsdistill.rpfb._learner import Explanation, Learner
from tsdistill.rpfb.bank import FilterBank

_MOST_NAMED_CHANNELS = 16


def poles(bank: Any, scores: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the poles of a `FilterBank` or a fitted `RPFB` on the unit disc, coloured by `scores`.

    Parameters
    ----------
    bank : FilterBank, RPFB or array_like of complex
    scores : array_like, shape (filters,), optional
        A finite number for each pole.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    See Also
    --------
    tsdistill.score_filters : Scores to colour by.
    importance : The filters that a model relies on.

    Examples
    --------
    >>> len(poles(td.FilterBank.random(50, seed=0)).collections[0].get_offsets())
    50
    """
    points = bank.poles if hasattr(type(bank), "poles") else FilterBank(bank).poles
    merits = None if scores is None else as_array(scores, "scores")
    if merits is not None:
        check_finite(merits, "scores")
        if merits.shape != points.shape:
            raise ValueError(
                f"scores has shape {merits.shape}: pass one for each of {len(points)} poles"
            )
    ax = new_axes(5.5, 4.6) if ax is None else ax
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.6", linewidth=0.8))
    dots = ax.scatter(points.real, points.imag, s=14, c=merits)
    if merits is not None:
        ax.figure.colorbar(dots, ax=ax, label="score")
    ax.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), xlabel="real", ylabel="imaginary", aspect=1)
    return ax


def importance(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the share of each filter in a model over its frequency, and that of each channel.

    Parameters
    ----------
    model : RPFBClassifier, RPFBRegressor or Explanation
        A fitted model, or what its ``explain()`` returned.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's. With several channels, their bars take its right part.

    Returns
    -------
    matplotlib.axes.Axes

    See Also
    --------
    tsdistill.Explanation : What the shares mean.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(20, 3, 50))
    >>> importance(td.RPFBClassifier(32).fit(X, [0, 1] * 10)).get_ylabel()
    "filter's share"
    """
    if isinstance(model, Explanation):
        found, names = model, None
    elif isinstance(model, Learner):
        found, names = model.explain(), model.rpfb_.channel_names
    else:
        raise TypeError(
            f"model must be an RPFBClassifier or an RPFBRegressor, not a {type(model).__name__}"
        )
    n_channels = len(found.channels)
    ax = new_axes(7 if n_channels == 1 else 9, 3.6) if ax is None else ax
    ax.vlines(found.frequencies, 0, found.weights, linewidth=1)
    # Filters are spread on a logarithmic scale, which needs a linear end to show a frequency of 0.
    ax.set_xscale("symlog", linthresh=found.frequencies[found.frequencies > 0].min(initial=0.01))
    ax.set(xlabel="frequency (cycles a step)", ylabel="filter's share", ylim=(0, None))
    ax.set_xlim(0.8 * found.frequencies.min(), 0.55)
    if n_channels > 1:
        bars = make_axes_locatable(ax).append_axes("right", size="40%", pad=0.2)
        bars.set(xlabel="channel's share", ylabel="channel")
        bars.yaxis.set(ticks_position="right", label_position="right")
        bars.barh(np.arange(n_channels), found.channels)
        bars.invert_yaxis()
        if n_channels <= _MOST_NAMED_CHANNELS:
            bars.set_yticks(np.arange(n_channels), names)
    return ax
