"""Twins of the methods that keep a bound in one pass."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def swinging_door(
    y: Any,
    epsilon: Any,
    *,
    x: Any = None,
    axis: int | None = None,
    max_interval: float = np.inf,
) -> Array:
    """For strictly rising x, and with no cap on the look-ahead."""
    y, x = _as_columns(y, x, axis)
    kept: list[Any] = [0][: len(y)]
    n_ahead = 64
    while kept and kept[-1] < len(y) - 1:
        anchor = kept[-1]
        stop = _stop_of_interval(x, anchor, max_interval)
        ahead = slice(anchor + 1, min(anchor + 1 + n_ahead, stop))
        rise, run = y[ahead] - y[anchor], x[ahead, np.newaxis] - x[anchor]
        low = np.maximum.accumulate((rise - epsilon) / run)
        high = np.minimum.accumulate((rise + epsilon) / run)
        if (low[-1] <= high[-1]).all() and ahead.stop < stop:
            n_ahead *= 4
        else:
            fits = ((low <= rise / run) & (rise / run <= high)).all(axis=1)
            kept.append(anchor + 1 + np.flatnonzero(fits)[-1])
            n_ahead = 64
    return np.array(kept, np.intp)


def deadband(
    y: Any,
    epsilon: Any,
    *,
    x: Any = None,
    axis: int | None = None,
    max_interval: float = np.inf,
) -> Array:
    y, x = _as_columns(y, x, axis)
    kept: list[Any] = [0][: len(y)]
    n_ahead = 64
    while kept and kept[-1] < len(y) - 1:
        anchor = kept[-1]
        stop = _stop_of_interval(x, anchor, max_interval)
        ahead = slice(anchor + 1, min(anchor + 1 + n_ahead, stop))
        strays = np.flatnonzero((np.abs(y[ahead] - y[anchor]) > epsilon).any(axis=1))
        if len(strays) == 0 and ahead.stop < stop:
            n_ahead *= 4
        else:
            kept.append(anchor + 1 + strays[0] if len(strays) else stop - 1)
            n_ahead = 64
    return np.array(kept, np.intp)


def _as_columns(y: Any, x: Any, axis: int | None) -> tuple[Array, Array]:
    values = np.asarray(y, float)
    values = values[:, np.newaxis] if values.ndim == 1 else np.moveaxis(values, axis or 0, 0)
    return values, np.arange(len(values), dtype=float) if x is None else np.asarray(x, float)


def _stop_of_interval(x: Array, anchor: int, max_interval: float) -> int:
    """The first sample that is too late to be kept next."""
    return max(int(np.searchsorted(x, x[anchor] + max_interval, "right")), anchor + 2)
