"""Twins of the methods that keep a bound in one pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def swinging_door(
    y: Any, epsilon: Any, *, x: Any = None, axis: int | None = None, max_interval: float = np.inf
) -> Array:
    """For strictly rising x, and with no cap on the look-ahead."""

    def choose(rise: Array, run: Array) -> tuple[Any, Any]:
        low = np.maximum.accumulate((rise - epsilon) / run)
        high = np.minimum.accumulate((rise + epsilon) / run)
        fits = ((low <= rise / run) & (rise / run <= high)).all(axis=1)
        return np.flatnonzero(fits)[-1], (low[-1] > high[-1]).any()

    return _one_pass(choose, y, x, axis, max_interval)


def deadband(
    y: Any, epsilon: Any, *, x: Any = None, axis: int | None = None, max_interval: float = np.inf
) -> Array:
    def choose(rise: Array, run: Array) -> tuple[Any, Any]:
        strays = (np.abs(rise) > epsilon).any(axis=1)
        return (strays.argmax(), True) if strays.any() else (len(rise) - 1, False)

    return _one_pass(choose, y, x, axis, max_interval)


def _one_pass(choose: Callable[..., Any], y: Any, x: Any, axis: Any, max_interval: float) -> Array:
    """`choose` picks among the samples after the last one kept, and says whether that is final."""
    y = np.asarray(y, float)
    y = y[:, np.newaxis] if y.ndim == 1 else np.moveaxis(y, axis or 0, 0)
    x = np.arange(len(y), dtype=float) if x is None else np.asarray(x, float)
    kept, n_ahead = [0][: len(y)], 64
    while kept and (anchor := kept[-1]) < len(y) - 1:
        stop = max(np.searchsorted(x, x[anchor] + max_interval, "right"), anchor + 2)
        ahead = slice(anchor + 1, min(anchor + 1 + n_ahead, stop))
        place, is_final = choose(y[ahead] - y[anchor], x[ahead, np.newaxis] - x[anchor])
        n_ahead *= 4
        if is_final or ahead.stop == stop:
            kept.append(ahead.start + place)
            n_ahead = 64
    return np.array(kept, np.intp)
