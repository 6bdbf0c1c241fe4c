"""Important minima and maxima, after Fink and Pratt."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, exactly_one, one_of, real_number, whole_number
from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._batch import as_batch
from tsdistill.reduce._selection import select

_KINDS = {"min": kernels.Kind.MINIMA, "max": kernels.Kind.MAXIMA, "both": kernels.Kind.BOTH}


def important_points(
    y: ArrayLike,
    ratio: float | None = None,
    *,
    delta: float | None = None,
    n_points: int | None = None,
    window: int | None = None,
    kind: Literal["both", "min", "max"] = "both",
    absolute_ratio: bool = False,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select the minima and maxima that stand far apart from the series on both sides.

    Pass exactly one of `ratio`, `delta` and `n_points`. Of equal extremes the earliest is kept.

    Parameters
    ----------
    y : array_like, shape (n,)
    ratio : float, optional
        At least 1. Two unequal values of one sign are far apart when the greater magnitude is at
        least `ratio` times the lesser, and always when they touch or straddle zero.
    delta : float, optional
        Two unequal values are far apart when they differ by at least `delta`.
    n_points : int, optional
        Keep this many samples, or fewer if the series has fewer extrema: the ends and the most
        prominent extrema, or with ``kind="min"`` or ``"max"`` the most prominent of those.
    window : int, optional
        Slide a window of this many samples, and keep its first minimum and first maximum when
        far apart from both of its end values. The time does not depend on the width. By default
        the way to an extreme and back may have any length.
    kind : {"both", "min", "max"}
        ``"min"`` and ``"max"`` return only those extrema, without the ends.
    absolute_ratio : bool
        With `window` and `ratio`: test ``abs(high / low) >= ratio``, as Grzelak's study does.
        That finds nothing in a series that is all negative.
    offsets, nan_policy, workers
        As in `rdp`. With ``"omit"``, a window counts the samples that are present.

    Returns
    -------
    ndarray of intp
        Rising indices.

    Examples
    --------
    >>> td.important_points([0, 5, 4.9, 5, 0], delta=1)
    array([0, 1, 4])
    >>> td.important_points([1, 3, 2, 9, 1], n_points=1, kind="max")
    array([3])
    """
    exactly_one(ratio=ratio, delta=delta, n_points=n_points)
    kinds = _KINDS[one_of(kind, "kind", _KINDS)]
    with_ends = kind == "both"
    if absolute_ratio and (window is None or ratio is None):
        raise ValueError("absolute_ratio=True needs both window and ratio: pass them or drop it")

    contrast, threshold = kernels.Contrast.DELTA, 0.0
    if ratio is not None:
        contrast = kernels.Contrast.ABSOLUTE_RATIO if absolute_ratio else kernels.Contrast.RATIO
        threshold = real_number(ratio, "ratio", 1)
    elif delta is not None:
        threshold = real_number(delta, "delta", 0)
    elif window is not None:
        raise ValueError("n_points cannot go with window: drop window, or pass ratio or delta")

    make: Callable[[], kernels.Selector]
    make = partial(kernels.Extrema, contrast=contrast, threshold=threshold, kind=kinds)
    if window is not None:
        make = partial(
            kernels.WindowExtrema, width=whole_number(window, "window", 2), **make.keywords
        )
    batch = as_batch(
        y,
        n_points=n_points,
        least_points=1 + with_ends,
        offsets=offsets,
        nan_policy=nan_policy,
        workers=workers,
        subtracts_values=ratio is None,
    )
    return select(make, batch, shows_gaps=with_ends)
