"""The selectors other than RDP, straight from their definitions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def nth_point(y: Any, step: int | None = None, *, n_points: int | None = None) -> Array:
    last = len(y) - 1
    if last < 1:
        return np.arange(len(y))
    if n_points is None:
        return np.append(np.arange(0, last, step), last)
    n_gaps = min(n_points - 1, last)
    return np.arange(n_gaps // 2, n_gaps // 2 + n_gaps * last + 1, last) // n_gaps


def important_points(
    y: Any,
    ratio: float | None = None,
    *,
    delta: float | None = None,
    n_points: int | None = None,
    window: int | None = None,
    kind: str = "both",
    absolute_ratio: bool = False,
) -> Array:
    y = np.asarray(y, float)

    def far(low: Any, high: Any) -> Any:
        if ratio is None:
            return (low < high) & (high - low >= delta)
        if absolute_ratio:
            return (low < high) & (abs(high / low) >= ratio)
        straddles = (low <= 0) & (high >= 0)
        return (low < high) & (straddles | (high / low >= ratio) | (low / high >= ratio))

    signs = {"min": [-1], "max": [1], "both": [-1, 1]}[kind]
    ends = [0, len(y) - 1][: len(y)] if kind == "both" else []
    inner: Any
    with np.errstate(all="ignore"):
        if n_points is not None:
            ranked = sorted(peak for sign in signs for peak in _prominences(sign * y))
            inner = [index for _, index in ranked[: n_points - len(ends)]]
        elif window is None:
            inner = [index for index, sign in _turns(y, far) if sign in signs]
        else:
            inner = np.concatenate([_window_extrema(y, window, sign, far) for sign in signs])
    return np.union1d(ends, inner).astype(np.intp)


def _window_extrema(y: Array, window: int, sign: int, far: Callable[[Any, Any], Any]) -> Array:
    if window > len(y):
        return np.empty(0, np.intp)
    best, at, span = sign * y, np.arange(len(y)), 1
    while span < window:  # each pass up to doubles the width of the windows
        step = min(span, window - span)
        at = np.where(best[step:] > best[:-step], at[step:], at[:-step])
        best, span = np.maximum(best[step:], best[:-step]), span + step
    first, last = (far(*(end, y[at])[::sign]) for end in (y[: len(at)], y[window - 1 :]))
    return np.asarray(at[first & last])


def _turns(y: Array, far: Callable[[Any, Any], Any]) -> list[tuple[int, int]]:
    turns, low, high, heading = [], 0, 0, 0
    for i, value in enumerate(y):
        low, high = i if value < y[low] else low, i if value > y[high] else high
        if heading >= 0 and far(value, y[high]):
            turns.append((high, 1))
            heading, low = -1, i
        elif heading <= 0 and far(y[low], value):
            turns.append((low, -1))
            heading, high = 1, i
    return turns[1:]


def _prominences(y: Array) -> list[tuple[float, int]]:
    """(-prominence, index) of each peak. An equal peak bars the way if it is the earlier."""
    peaks: list[Any] = []
    for i in np.flatnonzero(y[1:-1] > y[:-2]) + 1:
        left = np.flatnonzero(y[:i] >= y[i]).max(initial=0)
        right = i + np.flatnonzero(y[i:] > y[i]).min(initial=len(y))
        peaks.append((max(y[left:i].min(), y[i:right].min()) - y[i], i))
    return [peak for peak in peaks if peak[0] < 0]
