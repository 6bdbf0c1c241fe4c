"""Pictures of filter banks."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Circle
from numpy.typing import ArrayLike

from tsdistill._input.arrays import as_array, check_finite
from tsdistill.plot._figures import new_axes
from tsdistill.rpfb.bank import FilterBank


def poles(bank: Any, scores: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the poles of a `FilterBank` or a fitted `RPFB` on the unit disc, coloured by `scores`.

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
