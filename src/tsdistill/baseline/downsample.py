"""The methods that downsample a series for display, straight from their definitions."""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def m4(y: Any, n_points: int, *, x: Any = None) -> Array:
    if len(y) <= n_points:
        return np.arange(len(y))
    starts, stops, extremes = _buckets(np.asarray(y), x, n_points // 4)
    return np.unique(np.concatenate([starts, stops - 1, extremes]))


def minmax(y: Any, n_points: int, *, x: Any = None) -> Array:
    if len(y) <= n_points:
        return np.arange(len(y))
    return np.union1d([0, len(y) - 1], _buckets(np.asarray(y), x, (n_points - 2) // 2)[2])


def _buckets(y: Array, x: Any, n_buckets: int) -> tuple[Array, Array, Array]:
    """The starts and stops of the buckets that have samples, and where those are extreme."""
    positions = _as_floats(x, len(y))
    elapsed = positions - positions[:1]
    edges = np.searchsorted(elapsed * n_buckets, np.arange(n_buckets) * elapsed[-1])
    edges = np.union1d(edges, [len(y)])
    starts, stops = edges[:-1], edges[1:]
    parts = np.split(y, starts[1:])
    extremes = starts + np.transpose([(part.argmin(), part.argmax()) for part in parts])
    return starts, stops, extremes.ravel()


def _as_floats(x: Any, n: int) -> Array:
    stamps = np.arange(n) if x is None else np.asarray(x)
    return (stamps if stamps.dtype.kind == "f" else stamps - stamps[:1]).astype(float)


def lttb(y: Any, n_points: int, *, x: Any = None) -> Array:
    n = len(y)
    if n <= n_points:
        return np.arange(n)
    y, x = np.asarray(y, float), _as_floats(x, n)
    size = (n - 2) / max(n_points - 2, 1)
    edges = np.minimum((size * np.arange(n_points)).astype(int) + 1, n)
    kept = [0]
    for start, stop, next_stop in zip(edges, edges[1:], edges[2:], strict=False):
        anchor = kept[-1]
        run = x[anchor] - (x[stop] + x[next_stop - 1]) / 2
        rise = y[stop:next_stop].mean() - y[anchor]
        areas = run * y[start:stop] - (x[anchor] - x[start:stop]) * rise - run * y[anchor]
        kept.append(start + np.abs(areas).argmax())
    return np.array([*kept, n - 1])


def visvalingam(
    y: Any, area: float | None = None, *, n_points: int | None = None, x: Any = None
) -> Array:
    return visvalingam_polyline(
        np.column_stack([_as_floats(x, len(y)), y]), area, n_points=n_points
    )


def visvalingam_polyline(
    points: Any, area: float | None = None, *, n_points: int | None = None
) -> Array:
    points = np.asarray(points, float)
    n = n_left = len(points)
    k, j = np.tril_indices(points.shape[1], -1)  # the planes of two coordinates
    before, after = list(range(-1, n - 1)), list(range(1, n + 1))

    def area_at(i: int) -> float:
        u, v = points[before[i]] - points[i], points[after[i]] - points[i]
        return float(np.hypot.reduce(np.abs(u[j] * v[k] - u[k] * v[j]))) / 2

    areas = {i: area_at(i) for i in range(1, n - 1)}
    queue = sorted((size, i) for i, size in areas.items())
    while queue:
        size, i = heapq.heappop(queue)
        if areas.get(i) != size:
            continue
        if n_left <= (n_points or n) and (area is None or size > area):
            break
        del areas[i]
        n_left -= 1
        after[before[i]], before[after[i]] = after[i], before[i]
        for neighbour in (before[i], after[i]):
            if neighbour in areas:
                areas[neighbour] = area_at(neighbour)
                heapq.heappush(queue, (areas[neighbour], neighbour))
    return np.array(sorted({*areas, *[0, n - 1][:n]}), np.intp)
