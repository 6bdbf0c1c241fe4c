"""PAA, SAX, interpolation and the error metrics as NumPy expressions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def paa(
    y: Any,
    n_segments: int | None = None,
    *,
    level: int | None = None,
    x: Any = None,
    axis: int = -1,
    offsets: Any = None,
) -> Any:
    if offsets is not None:
        return _each_series(partial(paa, n_segments=n_segments), y, x, axis, offsets)
    y = np.moveaxis(np.asarray(y), axis, -1)
    n = y.shape[-1]
    m = n_segments or max(1, n >> level)
    if x is not None or m > n:
        edges = _edges(np.arange(n) if x is None else x)
        borders = np.linspace(0, edges[-1], m + 1)
        starts = np.searchsorted(edges[1:-1], borders, "right")
        areas = y * np.diff(edges)
        before = (areas.cumsum(-1) - areas)[..., starts]
        means = np.diff(before + y[..., starts] * (borders - edges[starts])) / borders[1]
    elif n % m == 0:
        means = y.reshape(*y.shape[:-1], m, n // m).mean(-1, dtype=float)
    else:
        starts, fractions = np.divmod(np.arange(m + 1) * n, m)
        shared = y[..., np.minimum(starts, n - 1)] * (fractions / m)
        means = (np.add.reduceat(y, starts[:-1], -1, dtype=float) + np.diff(shared)) * (m / n)
    return np.moveaxis(means, -1, axis)


def sax(
    y: Any, n_segments: int, n_symbols: int, *, x: Any = None, axis: int = -1, offsets: Any = None
) -> Any:
    from statistics import NormalDist  # slow to import

    if offsets is not None:
        method = partial(sax, n_segments=n_segments, n_symbols=n_symbols)
        return _each_series(method, y, x, axis, offsets)
    y = np.asarray(y, float)
    centred = y - paa(y, 1, x=x, axis=axis)
    spread = np.sqrt(paa(centred**2, 1, x=x, axis=axis))
    spread[np.ptp(y, axis, keepdims=True) == 0] = np.inf
    breakpoints = [NormalDist().inv_cdf(k / n_symbols) for k in range(1, n_symbols)]
    return np.searchsorted(breakpoints, paa(centred / spread, n_segments, x=x, axis=axis), "right")


def _edges(x: Any) -> Array:
    """When each sample starts, counted from the first, and when the last ends."""
    starts = (np.asarray(x) - x[0]).astype(float)
    if starts[-1] == 0:
        return np.arange(len(x) + 1.0)
    return np.append(starts, starts[-1] * len(x) / (len(x) - 1))


def _each_series(method: Callable[..., Any], y: Any, x: Any, axis: int, offsets: Any) -> Array:
    series = np.split(np.asarray(y), offsets[1:-1], axis)
    stamps = [None] * len(series) if x is None else np.split(np.asarray(x), offsets[1:-1])
    pairs = zip(series, stamps, strict=True)
    return np.array([method(values, x=positions, axis=axis) for values, positions in pairs])


def paa_inverse(means: Any, length: int, *, kind: str = "step", axis: int = -1) -> Array:
    means = np.asarray(means, float)
    m = means.shape[axis]
    if kind == "step":
        borders = (2 * np.arange(m + 1) * length + m - 1) // (2 * m)
        return np.repeat(means, np.diff(borders), axis)
    centres = (np.arange(m) + 0.5) * (length / m) - 0.5
    return np.apply_along_axis(lambda row: np.interp(np.arange(length), centres, row), axis, means)


def reconstruct(y: Any, indices: Any, *, kind: str = "linear", x: Any = None) -> Any:
    """For strictly rising x."""
    x = np.arange(len(y), dtype=float) if x is None else np.asarray(x, float)
    knots, values = x[indices], np.asarray(y)[indices]
    if kind == "linear":
        return np.interp(x, knots, values)
    return restore(knots, values, x.clip(knots[0], knots[-1]), kind=kind)


def restore(x: Any, y: Any, at: Any, *, kind: str = "linear") -> Any:
    x, at = np.asarray(x, float), np.asarray(at, float)
    if kind == "linear":
        return np.interp(at, x, y, np.nan, np.nan)
    held = np.asarray(y, float)[np.searchsorted(x, at, "right") - 1]
    return np.where((x[0] <= at) & (at <= x[-1]), held, np.nan)


def mean_diff(a: Any, b: Any, *, axis: int | None = None) -> Any:
    return np.abs(np.subtract(a, b, dtype=float)).mean(axis)


def rms_diff(a: Any, b: Any, *, axis: int | None = None) -> Any:
    return np.sqrt(np.square(np.subtract(a, b, dtype=float)).mean(axis))


def max_diff(a: Any, b: Any, *, axis: int | None = None) -> Any:
    return np.abs(np.subtract(a, b, dtype=float)).max(axis)
