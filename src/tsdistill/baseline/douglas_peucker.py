"""The plain Ramer-Douglas-Peucker algorithm, which scans every chord."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import islice, pairwise
from typing import Any, TypeAlias

import numpy as np

from tsdistill._input.arrays import Array

#: Given a chord's first and last sample: its priority and where it splits, or None if it does not.
FindSplit: TypeAlias = Callable[[int, int], tuple[float, int] | None]

_EARTH_RADIUS = 6371008.8
_WIDE = 1024  # samples, from which a chord is quicker scanned alone, as a slice


def rdp(
    y: Any,
    epsilon: Any = None,
    *,
    n_points: int | None = None,
    x: Any = None,
    axis: int | None = None,
    distance: str = "vertical",
    max_interval: float = np.inf,
) -> Array:
    """`max_interval` goes with a tolerance alone."""
    channels = np.atleast_2d(np.moveaxis(np.asarray(y, float), axis or 0, -1))
    x = _positions(x, channels.shape[1])
    find_split = _splitter_of_channels(x, channels, -1 if epsilon is None else epsilon, distance)
    is_plain = n_points is None and max_interval == np.inf and distance != "segment"
    if is_plain and len(channels) == 1 and epsilon is not None and len(x):
        return _select_by_depth(find_split, x, channels[0], epsilon, distance)
    return _select(find_split, x, n_points, max_interval)


def rdp_importance(y: Any, *, x: Any = None, distance: str = "vertical") -> Array:
    importance = np.zeros(len(y))
    importance[:1] = importance[-1:] = np.inf
    find_split = _splitter_of_channels(_positions(x, len(y)), np.array([y], float), 0, distance)
    for priority, split, first, last in _splits(find_split, 0, len(y) - 1):
        importance[split] = min(priority, importance[first], importance[last])
    return importance


def rdp_polyline(
    points: Any,
    epsilon: float | None = None,
    *,
    n_points: int | None = None,
    x: Any = None,
    lonlat: bool = False,
    distance: str = "segment",
    max_interval: float = np.inf,
) -> Array:
    """`max_interval` goes with a tolerance alone."""
    axes, times = np.array(np.transpose(points), float), _positions(x, len(points))
    if x is not None:
        axes, distance = np.vstack([times, axes]), "synchronous"

    def find_split(first: int, last: int) -> tuple[float, int] | None:
        chord = axes[:, first : last + 1]
        if lonlat:
            chord = np.vstack([chord[: x is not None], _on_map(*chord[x is not None :])])
        farthest, offset = _farthest(chord, distance)
        return (farthest, first + offset) if epsilon is None or farthest > epsilon else None

    return _select(find_split, times, n_points, max_interval)


def _positions(x: Any, n: int) -> Array:
    return np.asarray(np.arange(n) if x is None else x, float)


def _splitter_of_channels(x: Array, channels: Array, epsilon: Any, distance: str) -> FindSplit:
    planes = [np.array([x, channel]) for channel in channels]
    epsilons, units = np.broadcast_to(epsilon, len(planes)), np.ones(len(planes))
    if len(planes) > 1 and len(x):
        ranges = np.ptp(channels, axis=1)
        units = np.select([ranges == 0, epsilons < 0], [1, ranges], epsilons)
        units = np.where(units == 0, ranges * 2.0**-60, units)

    def find_split(first: int, last: int) -> tuple[float, int] | None:
        found = (_farthest(plane[:, first : last + 1], distance) for plane in planes)
        beyond = [
            (farthest / unit, first + offset)
            for (farthest, offset), bound, unit in zip(found, epsilons, units, strict=True)
            if farthest > bound
        ]
        return max(beyond, key=lambda split: (split[0], -split[1]), default=None)

    return find_split


def _select(find_split: FindSplit, x: Array, n_points: int | None, max_interval: float) -> Array:
    splits = islice(_splits(find_split, 0, len(x) - 1), n_points and n_points - 2)
    kept = sorted({0, len(x) - 1, *(split for _, split, _, _ in splits)})[: len(x)]
    added = []
    for first, last in pairwise(kept):
        start = first
        while x[last] - x[first] > max_interval and start < last:
            latest = int(np.searchsorted(x, x[start] + max_interval, "right")) - 1
            stop = min(max(latest, start + 1), last)
            added += [stop, *(split for _, split, _, _ in _splits(find_split, start, stop))]
            start = stop
    return np.unique(np.array(kept + added, np.intp))


def _select_by_depth(
    find_split: FindSplit, x: Array, y: Array, epsilon: Any, distance: str
) -> Array:
    """One series and a tolerance. All narrow chords of one depth are scanned at once."""
    is_kept = np.zeros(len(y), bool)
    is_kept[[0, -1]] = True
    firsts, lasts = np.array([0]), np.array([len(y) - 1])
    while (has_inside := lasts - firsts > 1).any():
        firsts, lasts = firsts[has_inside], lasts[has_inside]
        dx, dy = x[lasts] - x[firsts], y[lasts] - y[firsts]
        splits, narrow = firsts.copy(), lasts - firsts < _WIDE
        splits[narrow] = _farthest_of_each(x, y, firsts[narrow], lasts[narrow])
        for i in np.flatnonzero(~narrow):
            first, inner = firsts[i], slice(firsts[i] + 1, lasts[i])
            ranks = _ranks(x[inner] - x[first], y[inner] - y[first], dx[i], dy[i])
            splits[i] += 1 + ranks.argmax()
        areas = abs((y[splits] - y[firsts]) * dx - (x[splits] - x[firsts]) * dy)
        lengths = dx if distance == "vertical" else np.sqrt(dx**2 + dy**2)
        distances = areas / np.where(dx > 0, lengths, 1)
        is_split = distances > epsilon
        for i in np.flatnonzero((dx == 0) | (distances < 2.0**-20 * abs(dy))):  # see `_farthest`
            found = find_split(int(firsts[i]), int(lasts[i]))
            is_split[i], splits[i] = found is not None, found[1] if found else 0
        splits = splits[is_split]
        is_kept[splits] = True
        firsts, lasts = np.append(firsts[is_split], splits), np.append(splits, lasts[is_split])
    return np.flatnonzero(is_kept)


def _farthest_of_each(x: Array, y: Array, firsts: Array, lasts: Array) -> Array:
    """The index of each chord's farthest sample, from all their samples laid end to end."""
    counts = lasts - firsts - 1
    starts = counts.cumsum() - counts
    inner = np.arange(counts.sum()) + np.repeat(firsts + 1 - starts, counts)
    runs, rises = (axis[inner] - axis[firsts].repeat(counts) for axis in (x, y))
    dx, dy = ((axis[lasts] - axis[firsts]).repeat(counts) for axis in (x, y))
    ranks = _ranks(runs, rises, dx, dy)
    greatest = np.flatnonzero(ranks == np.maximum.reduceat(ranks, starts).repeat(counts))
    return np.asarray(inner[greatest[np.searchsorted(greatest, starts)]])


def _ranks(runs: Array, rises: Array, dx: Any, dy: Any) -> Array:
    """Integers that grow with the distance from a chord. It overwrites the runs and rises."""
    rises *= dx
    rises -= np.multiply(runs, dy, out=runs)
    ranks: Array = np.abs(rises, out=rises).view(np.int64)
    ranks >>= 8  # the last 8 bits are left to rounding
    return ranks


def _splits(find_split: FindSplit, first: int, last: int) -> Iterator[tuple[float, int, int, int]]:
    """Yield (priority, split, first, last), worst chord first."""
    heap: list[tuple[float, int, int, int]] = []
    chords = [(first, last)]
    while True:
        for first, last in chords:
            if last - first > 1 and (found := find_split(first, last)):
                heapq.heappush(heap, (-found[0], found[1], first, last))
        if not heap:
            return
        priority, split, first, last = heapq.heappop(heap)
        yield -priority, split, first, last
        chords = [(first, split), (split, last)]


def _farthest(axes: Array, distance: str) -> tuple[float, int]:
    """The distance and place of the farthest point between the first and the last."""
    farthest, place = _farthest_move(axes - axes[:, :1], distance)
    moved = slice(distance in ("vertical", "synchronous"), None)
    if farthest < 2.0**-20 * np.abs(axes[moved, -1] - axes[moved, 0]).sum() and np.any(
        np.abs(axes[moved, 1:-1]) < 2.0**-20 * np.abs(axes[moved, :1])
    ):  # the start dwarfs a point, so the move to that point may have rounded its distance away
        exact = np.asarray(np.frompyfunc(Fraction, 1, 1)(axes))
        return _farthest_move(exact - exact[:, :1], distance)
    return farthest, place


def _farthest_move(moves: Array, distance: str) -> tuple[float, int]:
    """Of points given as moves from a chord's start. Dividing last keeps integer ties exact."""
    goes_by_x = distance in ("vertical", "synchronous")
    if goes_by_x and moves[0, -1] == 0:
        moves[0] = np.arange(moves.shape[1])
    step, inner = moves[:, -1:], moves[:, 1:-1]
    length_squared = 1.0 if goes_by_x else sum(step[:, 0] ** 2)
    keys: Any
    if goes_by_x:
        residuals = inner[1:] * step[0] - inner[0] * step[1:]
        is_squared, stretch = distance == "synchronous", step[0, 0]
        keys = sum(residuals**2) if is_squared else abs(residuals[0])
    elif length_squared == 0:
        keys, is_squared, stretch = sum(inner**2), True, 1.0
    elif len(moves) > 2:
        foot = sum(inner * step)
        foot = np.clip(foot, 0, length_squared) if distance == "segment" else foot
        keys = sum((inner * length_squared - foot * step) ** 2)
        is_squared, stretch = True, length_squared
    else:
        keys, is_squared = abs(inner[1] * step[0] - inner[0] * step[1]), distance == "segment"
        stretch = np.sqrt(float(length_squared))
        if is_squared:
            foot = sum(inner * step)
            keys = keys**2 + (foot - np.clip(foot, 0, length_squared)) ** 2
    keys = np.asarray(keys, float)
    farthest = int(np.argmax(keys.view(np.int64) >> 8))  # the last 8 bits are left to rounding
    return (np.sqrt(keys[farthest]) if is_squared else keys[farthest]) / float(
        stretch
    ), farthest + 1


def _on_map(longitude: Array, latitude: Array, height: Any = 0.0) -> Array:
    """Metres along and beside the great circle from the first point to the last, and up."""
    east, north = np.radians(longitude), np.radians(latitude)
    places = np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    up, moves = places[:, 0], places - places[:, :1]
    aside = np.cross(up, moves[:, -1])
    if not aside.any():
        aside = np.cross(up, np.cross(np.eye(3)[2 if abs(up[2]) < 0.5 else 0], up))
    aside /= np.linalg.norm(aside)
    ahead, above = np.cross(aside, up) @ moves, 1 + up @ moves
    along = np.arctan2(ahead, above)
    along[-1] = abs(along[-1]) if abs(along[-1]) < np.pi - 1e-3 / _EARTH_RADIUS else 0
    along[along < along[-1] / 2 - np.pi] += 2 * np.pi
    across = np.arctan2(aside @ moves, np.hypot(ahead, above))
    return np.array(np.broadcast_arrays(_EARTH_RADIUS * along, _EARTH_RADIUS * across, height))
