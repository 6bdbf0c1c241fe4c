"""The twin of `pla`. It tries every earlier sample as a pivot, where the kernel keeps hulls."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array

_Interval = tuple[int, float, float]  # an index, and the least and greatest height there


class _Sweep(NamedTuple):
    reached: list[_Interval]
    last_cut: int  # the interval that the line which fell short goes through
    rests_on_knot: bool  # that line rests on the knot

    def merit(self) -> tuple[int, float]:
        index, low, high = self.reached[-1]
        return index, high - low


def pla(y: Any, epsilon: float, *, x: Any = None) -> tuple[Array, Array]:
    """For three samples or more, strictly rising x and an epsilon below the range of y."""
    y = np.asarray(y, float)
    x = np.arange(len(y), dtype=float) if x is None else np.asarray(x, float)
    lows, highs = y - epsilon, y + epsilon
    knots: list[_Interval] = [(0, lows[0], highs[0])]
    link = _sweep(knots[0], x, lows, highs)
    while link.reached[-1][0] < len(y) - 1:
        earliest, stop = link.last_cut, len(link.reached) - 1
        best = _sweep(link.reached[stop], x, lows, highs)
        for _ in range(3):
            if earliest < stop and best.rests_on_knot:
                middle = (earliest + stop) // 2
                trial = _sweep(link.reached[middle], x, lows, highs)
                if trial.merit() > best.merit():
                    best, stop = trial, middle
                else:
                    earliest = middle + 1
        knots.append(link.reached[stop])
        link = best

    end, low, high = link.reached[-1]
    indices, heights = [end], [(low + high) / 2]
    for start, low, high in reversed(knots):
        between, height = slice(start + 1, end), heights[-1]
        lever = (x[end] - x[start]) / (x[end] - x[between])
        low = np.max(height + (lows[between] - height) * lever, initial=low)
        high = np.min(height + (highs[between] - height) * lever, initial=high)
        indices.append(end := start)
        heights.append((low + high) / 2)
    return np.array(indices[::-1], np.intp), np.array(heights[::-1])


def _sweep(knot: _Interval, x: Array, lows: Array, highs: Array) -> _Sweep:
    start, least, greatest = knot
    reached: list[_Interval] = []
    cuts, pivots = [0, 0], [start, start]
    slopes = [np.inf, np.inf]  # of the steepest line, and of the flattest with heights negated
    rests = [least, -greatest]  # the heights of their pivots
    for i in range(start + 1, len(x)):
        reaches = [rests[side] + slopes[side] * (x[i] - x[pivots[side]]) for side in (0, 1)]
        for side, nearest in enumerate((lows[i], -highs[i])):
            if nearest > reaches[side]:
                return _Sweep(reached, cuts[side], pivots[side] == start)
        reached.append((i, max(-reaches[1], lows[i]), min(reaches[0], highs[i])))
        for side, farthest in enumerate((highs[i], -lows[i])):
            if farthest < reaches[side]:
                below = -highs[start:i] if side else lows[start:i].copy()
                below[0] = -greatest if side else least
                through = (farthest - below) / (x[i] - x[start:i])
                pivot = int(through.argmin())
                slopes[side], rests[side] = through[pivot], below[pivot]
                cuts[side], pivots[side] = len(reached) - 1, start + pivot
    return _Sweep(reached, len(reached), False)
