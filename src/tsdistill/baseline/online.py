"""Twins of the methods that keep a bound in one pass."""

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def swinging_door(y: Any, epsilon: float, *, x: Any = None) -> Array:
    """For strictly rising x, and with no cap on the look-ahead."""
    y = np.asarray(y, float)
    x = np.arange(len(y)) if x is None else np.asarray(x, float)
    kept: list[Any] = [0][: len(y)]
    reach = 64
    while kept and kept[-1] < len(y) - 1:
        anchor = kept[-1]
        ahead = slice(anchor + 1, anchor + 1 + reach)
        rise, run = y[ahead] - y[anchor], x[ahead] - x[anchor]
        low = np.maximum.accumulate((rise - epsilon) / run)
        high = np.minimum.accumulate((rise + epsilon) / run)
        if low[-1] <= high[-1] and ahead.stop < len(y):
            reach *= 4
        else:
            kept.append(anchor + 1 + np.flatnonzero((low <= rise / run) & (rise / run <= high))[-1])
            reach = 64
    return np.array(kept, np.intp)
