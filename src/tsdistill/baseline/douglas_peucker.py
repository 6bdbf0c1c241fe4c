"""Ramer-Douglas-Peucker by scanning every chord."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def rdp(
    y: Any,
    epsilon: float | None = None,
    *,
    n_points: int | None = None,
    x: Any = None,
    distance: str = "vertical",
) -> Array:
    return rdp_polyline(_points(y, x), epsilon, n_points=n_points, distance=distance)


def rdp_polyline(
    points: Any,
    epsilon: float | None = None,
    *,
    n_points: int | None = None,
    distance: str = "segment",
) -> Array:
    points = np.asarray(points, float)
    splits = _splits(points, -1 if epsilon is None else epsilon, distance)
    inner = [split for _, split, _, _ in islice(splits, n_points and n_points - 2)]
    return np.unique(np.array([0, len(points) - 1, *inner], np.intp))[: len(points)]


def rdp_importance(y: Any, *, x: Any = None, distance: str = "vertical") -> Array:
    importance = np.zeros(len(y))
    importance[:1] = importance[-1:] = np.inf
    for gap, split, first, last in _splits(_points(y, x), 0, distance):
        importance[split] = min(gap, importance[first], importance[last])
    return importance


def _points(y: Any, x: Any) -> Array:
    return np.array([np.arange(len(y)) if x is None else x, y], float).T


def _splits(points: Array, epsilon: float, distance: str) -> Iterator[tuple[float, int, int, int]]:
    """Yield (distance, split, first, last), worst chord first."""
    axes = np.ascontiguousarray(points.T)
    heap: list[tuple[float, int, int, int]] = []
    chords = [(0, len(points) - 1)]
    while True:
        for first, last in chords:
            if last - first > 1:
                gap, offset = _farthest(axes[:, first : last + 1] - axes[:, first, None], distance)
                if gap > epsilon:
                    heapq.heappush(heap, (-gap, first + offset, first, last))
        if not heap:
            return
        gap, split, first, last = heapq.heappop(heap)
        yield -gap, split, first, last
        chords = [(first, split), (split, last)]


def _farthest(moves: Array, distance: str) -> tuple[float, int]:
    """Of points given as moves from a chord's start. Dividing last keeps integer ties exact."""
    if distance == "vertical" and moves[0, -1] == 0:
        moves[0] = np.arange(moves.shape[1])
    step, inner = moves[:, -1:], moves[:, 1:-1]
    reach = 1.0 if distance == "vertical" else sum(step[:, 0] ** 2)
    keys: Any
    if reach == 0:
        keys, is_squared, norm = sum(inner**2), True, 1.0
    elif len(moves) > 2:
        foot = sum(inner * step)
        foot = np.clip(foot, 0, reach) if distance == "segment" else foot
        keys, is_squared, norm = sum((inner * reach - foot * step) ** 2), True, reach
    else:
        keys, is_squared = abs(inner[1] * step[0] - inner[0] * step[1]), distance == "segment"
        norm = step[0, 0] if distance == "vertical" else np.sqrt(reach)
        if is_squared:
            foot = sum(inner * step)
            keys = keys**2 + (foot - np.clip(foot, 0, reach)) ** 2
    farthest = int(np.argmax(keys.view(np.int64) >> 8))  # the last 8 bits are left to rounding
    return (np.sqrt(keys[farthest]) if is_squared else keys[farthest]) / norm, farthest + 1
