"""Preparing healthy recordings: counters become increments, and glitches and gaps are left out."""

from __future__ import annotations

import itertools

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.missing import bridge_gaps
from tsdistill._input.recordings import Recording
from tsdistill.rpfb._detection.stretches import N_FOLDS, Stretches
from tsdistill.rpfb._detection.times import Clock, place_rows, with_absent_rows

FEWEST_STEPS = 300
SHORTEST_STRETCH = 50
_LONGEST_FILLED = 4  # steps of a gap: a longer straight line would be learnt as a healthy shape
_ROUNDING = 2.0**-49  # of a channel's magnitude

_N_PARTS, _PER_PART = 12, 17  # into which a recording is cut, and the samples taken of each
_STEADY = 0.75  # of the parts of a counter lie beyond the one before; a reset spoils one or two

_MOST_GLITCHES = 0.02  # of a channel's samples
_FILL_DISTANCE, _RUN_DISTANCE = 30, 3  # times the range of the other samples
_MOST_FILL_VALUES = 3
_JUMP = 2  # times the greatest step
_NEIGHBOURS = np.arange(-4, 5)


def cleaned(recordings: list[Recording], step: int | None) -> tuple[Stretches, Array]:
    """Also return the (recording, channel, row) of each glitch."""
    places = [
        place_rows(item, f"healthy[{number}]", step, Clock(), _LONGEST_FILLED + 1)[0]
        for number, item in enumerate(recordings)
    ]
    samples, clock, borders = _joined(recordings, places)
    parts = [slice(*ends) for ends in itertools.pairwise(borders)]
    is_given = ~np.isnan(samples).all(axis=0)
    is_counter, resolutions = np.zeros(len(samples), bool), np.zeros(len(samples))
    glitches = []
    for channel, line in enumerate(samples):
        resolutions[channel] = _ROUNDING * np.abs(_bulk(line)).max()
        is_counter[channel] = _is_counter([line[part] for part in parts])
        for part in parts if is_counter[channel] else ():
            increments = np.diff(line[part])
            line[part] = np.r_[increments[:1], increments] if len(increments) else np.nan
        steps = np.flatnonzero(_glitches(line, resolutions[channel]))
        line[steps] = np.nan
        for number, at in zip(np.searchsorted(borders, steps, "right") - 1, steps, strict=True):
            own, at = places[number], at - borders[number]
            glitches.append((number, channel, at if own is None else np.searchsorted(own, at)))
    is_used, lengths = _stretches(samples, parts, is_given)
    if (n_used := np.count_nonzero(is_used)) < FEWEST_STEPS:
        raise ValueError(
            f"healthy has {sum(item.values.shape[1] for item in recordings)} steps, of which "
            f"{n_used} can be used, but fitting needs at least {FEWEST_STEPS}, in stretches of "
            f"{SHORTEST_STRETCH} or more that have values of every channel: record for longer"
        )
    if n_used < len(is_used):
        samples, clock = samples.compress(is_used, 1), None if clock is None else clock[is_used]
    healthy = Stretches(samples, [own for own in lengths if own], clock, is_counter, resolutions)
    return healthy, np.array(sorted(glitches), np.intp).reshape(-1, 3)


def _joined(
    recordings: list[Recording], places: list[Array | None]
) -> tuple[Array, Array | None, Array]:
    """End to end, with absent rows: the samples, the wall clock if all have one, and borders."""
    pieces, clocks = [], []
    for item, own in zip(recordings, places, strict=True):
        samples, clock = item.values, item.wall_clock()
        if own is not None:
            samples = with_absent_rows(samples, own, own[-1] + 1)
            clock = None if clock is None else np.interp(np.arange(own[-1] + 1), own, clock)
        pieces.append(samples)
        clocks += [] if clock is None else [clock]
    borders = np.cumsum([0, *(piece.shape[1] for piece in pieces)])
    joined = np.concatenate(pieces, axis=1, out=np.empty((len(pieces[0]), borders[-1])))
    return joined, np.concatenate(clocks) if len(clocks) == len(pieces) else None, borders


def _stretches(
    samples: Array, parts: list[slice], is_given: Array
) -> tuple[Array, list[list[int]]]:
    """Bridge the gaps in place. Return a mask of the steps to use, and each recording's stretches.

    Long gaps end a stretch. If that loses most of the data, the rows around them are joined.
    """
    is_cut, is_joined = np.zeros((2, len(is_given)), bool)
    cut, joined = [], []
    for part in parts:
        own = samples[:, part]
        is_short = bridge_gaps(own, np.flatnonzero(np.isnan(own).any(axis=1))) <= _LONGEST_FILLED
        n_given = np.count_nonzero(is_given[part])
        if np.isnan(own).any():  # a channel is missing altogether
            continue
        runs = np.flatnonzero(np.diff(is_short, prepend=False, append=False)).reshape(-1, 2)
        runs = runs[runs[:, 1] - runs[:, 0] >= SHORTEST_STRETCH]
        for start, stop in runs:
            is_cut[part][start:stop] = True
        cut.append((runs[:, 1] - runs[:, 0]).tolist())
        if n_given >= SHORTEST_STRETCH:
            is_joined[part] = is_given[part]
            joined.append([int(n_given)])
    if np.count_nonzero(is_cut) >= max(FEWEST_STEPS, np.count_nonzero(is_joined) / 2):
        return is_cut, cut
    return is_joined, joined


def _bulk(line: Array) -> Array:
    """The least and the greatest value but for those that could be glitches, from a sample."""
    known = line[~np.isnan(line)]
    ordered = np.sort(known[:: len(known) // 4096 + 1]) if len(known) else np.zeros(1)
    n_outside = int(_MOST_GLITCHES * len(ordered))
    return ordered[[n_outside, -1 - n_outside]]


def _is_counter(recordings: list[Array]) -> bool:
    """Whether part after part of a channel lies above the one before, or part after part below."""
    n_steps, n_steady = 0, np.zeros(2)
    for line in recordings:
        if len(known := line[~np.isnan(line)]) >= SHORTEST_STRETCH:
            taken = known[np.arange(_N_PARTS * _PER_PART) * len(known) // (_N_PARTS * _PER_PART)]
            lower, upper = np.sort(taken.reshape(_N_PARTS, -1)).T[
                [_PER_PART // 4, ~(_PER_PART // 4)]
            ]
            n_steady += len(known) * np.mean(
                [lower[1:] > upper[:-1], upper[1:] < lower[:-1]], axis=1
            )
            n_steps += len(known)
    return bool(n_steady.max() > _STEADY * n_steps)


def _glitches(line: Array, resolution: float) -> Array:
    """A mask of the few samples that are far beyond anything else that the channel does."""
    is_known = ~np.isnan(line)
    is_kept, n_known = is_known.copy(), np.count_nonzero(is_known)
    for rule in (_fill_values, _outlying_runs, _spikes) if n_known >= SHORTEST_STRETCH else ():
        found = rule(line if is_kept.all() else line[is_kept], resolution)
        if 0 < np.count_nonzero(found) <= _MOST_GLITCHES * n_known:
            is_kept[is_kept.copy()] = ~found
    return is_known & ~is_kept


def _fill_values(line: Array, resolution: float) -> Array:
    """Values such as -9999, which may come back at any time, but always the same."""
    low, high = _bulk(line)
    margin = _FILL_DISTANCE * (high - low)
    is_far = (line < low - margin) | (line > high + margin)
    return is_far & (high - low > resolution and len(np.unique(line[is_far])) <= _MOST_FILL_VALUES)


def _outlying_runs(line: Array, resolution: float) -> Array:
    """Samples far outside the range that three folds reach."""
    low, high = -_third_highest(-line), _third_highest(line)
    margin = _RUN_DISTANCE * max(high - low, resolution)
    return (line < low - margin) | (line > high + margin)


def _spikes(line: Array, resolution: float) -> Array:
    """Samples much farther from their running median than the greatest step in three folds."""
    sizes, is_spike = np.abs(np.diff(line)), np.zeros(len(line), bool)
    jump = _JUMP * max(_third_highest(sizes), resolution)
    near = np.unique(np.clip(np.flatnonzero(sizes > jump)[:, None] + _NEIGHBOURS, 0, len(line) - 1))
    centres = np.clip(near, _NEIGHBOURS[-1], len(line) - 1 - _NEIGHBOURS[-1])
    medians = np.sort(line[centres[:, None] + _NEIGHBOURS])[:, _NEIGHBOURS[-1]]
    is_spike[near] = np.abs(line[near] - medians) > jump
    return is_spike


def _third_highest(line: Array) -> float:
    """Of the folds' maxima: what happens in only one or two folds does not count."""
    return float(np.sort(np.maximum.reduceat(line, np.arange(N_FOLDS) * len(line) // N_FOLDS))[-3])
