"""PAA, interpolation and the error metrics as NumPy expressions."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def paa(y: Any, n_segments: int | None = None, *, level: int | None = None, axis: int = -1) -> Any:
    y = np.moveaxis(np.asarray(y), axis, -1)
    n = y.shape[-1]
    m = n_segments or max(1, n >> level)
    if n % m == 0:
        means = y.reshape(*y.shape[:-1], m, n // m).mean(-1, dtype=float)
    else:
        starts, fractions = np.divmod(np.arange(m + 1) * n, m)
        shared = y[..., np.minimum(starts, n - 1)] * (fractions / m)
        means = (np.add.reduceat(y, starts[:-1], -1, dtype=float) + np.diff(shared)) * (m / n)
    return np.moveaxis(means, -1, axis)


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
