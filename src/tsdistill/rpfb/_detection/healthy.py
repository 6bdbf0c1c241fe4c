"""Preparing healthy recordings: counters become increments, and glitches and gaps are left out."""

from __future__ import annotations

import itertools

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._input.missing import bridge_gaps
from tsdistill._input.recordings import Clock, Recording, place_rows, with_absent_rows
from tsdistill._kernels import kernels
from tsdistill.rpfb._detection.model import Scales
from tsdistill.rpfb.bank import FilterBank

N_FOLDS = 6
FEWEST_STEPS = 300
SHORTEST_STRETCH = 50
_LONGEST_FILLED = 4  # steps of a gap: a longer straight line would be learnt as a healthy shape
_VALUES_PER_PART = 1 << 13
_ROUNDING = 2.0**-49  # of a channel's magnitude
_ROUNDING_SLACK = 1000  # times a constant's rounding errors, which grow as a counter does

_N_PARTS, _PER_PART = 12, 17  # into which a recording is cut, and the samples taken of each
_STEADY = 0.75  # of the parts of a counter lie beyond the one before; a reset spoils one or two

_MOST_GLITCHES = 0.02  # of a channel's samples
_FAR, _VERY_FAR, _WILD = 3, 30, 100  # times the range of the other samples
_NINES = 10.0 ** np.arange(3, 10) - 1
_MOST_FILL_VALUES = 3
_FEWEST_PULSES = 10  # of one value, evenly spaced, that count as healthy
_JUMPS = 2, 5  # times the greatest step, for a short tail and a long one
_NORMAL_STEP = 4.5  # the greatest step of normal noise, over the mean one
_NEIGHBOURS = np.arange(-4, 5)


class Stretches:
    """Stretches laid end to end, so that their steps are numbered through from first to last.

    Attributes
    ----------
    readings : ndarray, shape (channels, steps)
        The samples, scaled to the range from -1 to 1; 0 in a constant channel.
    wall_clock : ndarray or None
        The local time of each step, in seconds.
    parts : list of (fold, first, start, stop)
        Runs of steps that fit the cache. `first` is where the stretch of the run begins.
    """

    def __init__(
        self,
        samples: Array,
        lengths: list[list[int]],
        wall_clock: Array | None,
        is_counter: Array,
        resolutions: Array,
    ) -> None:
        """`samples` is overwritten. `lengths` are those of each recording's stretches."""
        self.n_channels, self.n_steps = samples.shape
        self.wall_clock, self._by_recording = wall_clock, lengths
        self.lengths = np.concatenate(lengths)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.fold_borders = np.arange(N_FOLDS + 1) * self.n_steps // N_FOLDS
        self.parts = self._cut()

        least, most = samples.min(axis=1), samples.max(axis=1)
        centres, spreads = (least + most) / 2, (most - least) / 2
        is_constant = spreads <= resolutions
        spreads = np.maximum(
            np.where(is_constant, _ROUNDING_SLACK * resolutions, spreads), 1 / LARGEST
        )
        samples -= centres[:, np.newaxis]
        samples /= spreads[:, np.newaxis]
        samples[is_constant] = 0
        self.readings = samples
        self.scales = Scales(centres, spreads, *self._sizes_of_steps(), is_constant, is_counter)

    def n_steps_after(self, settling: Array) -> Array:
        """How many steps lie at least so far into their stretch."""
        return np.maximum(self.lengths - settling[:, np.newaxis], 0).sum(axis=1)

    def share_in_brief_recordings(self, brief: Array) -> Array:
        """The share of the steps whose recording has no stretch longer than so many."""
        longest, totals = np.transpose([(max(own), sum(own)) for own in self._by_recording])
        return (totals * (longest <= brief[:, np.newaxis])).sum(axis=1) / self.n_steps

    def steps(self, first: int, start: int, stop: int, channel: int | slice = slice(None)) -> Array:
        """The differences of the readings in a part. A stretch's first is 0."""
        before = self.readings[channel, max(start - 1, first), np.newaxis]
        return np.diff(self.readings[channel, start:stop], prepend=before)

    def _cut(self) -> list[tuple[int, int, int, int]]:
        cuts = np.arange(0, self.n_steps, max(_VALUES_PER_PART // self.n_channels, 512))
        cuts = np.unique(np.concatenate([cuts, self.starts, self.fold_borders]))
        folds = np.searchsorted(self.fold_borders, cuts[:-1], "right") - 1
        firsts = self.starts[np.searchsorted(self.starts, cuts[:-1], "right") - 1]
        columns = folds, firsts, cuts[:-1], cuts[1:]
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def _sizes_of_steps(self) -> tuple[Array, Array, Array]:
        """Their greatest and their mean, and the variance of departures from the running mean."""
        greatest, total, squares = np.zeros((3, self.n_channels))
        bank = FilterBank([1 - 1 / kernels.DEPARTURE_SMOOTHING])
        for _, first, start, stop in self.parts:
            if start == first:
                departures = bank.stream(axis=-1)
            steps = self.steps(first, start, stop)
            squares += np.square(departures.update(steps)).reshape(len(steps), -1).sum(axis=1)
            sizes = np.abs(steps)
            greatest, total = np.maximum(greatest, sizes.max(axis=1)), total + sizes.sum(axis=1)
        return greatest, total / self.n_steps, squares / self.n_steps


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
        is_glitch = _fill_nines(line)
        line[is_glitch] = np.nan
        resolutions[channel] = _ROUNDING * np.abs(_bulk(line)).max()
        is_counter[channel] = _is_counter([line[part] for part in parts])
        for part in parts if is_counter[channel] else ():
            is_glitch[part] |= _wild_counts(line[part], resolutions[channel])
            increments = np.diff(np.where(is_glitch[part], np.nan, line[part]))
            line[part] = np.r_[increments[:1], increments] if len(increments) else np.nan
        steps = np.flatnonzero(is_glitch | _glitches(line, resolutions[channel]))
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
    for rule in (_recurring, _outlying_runs, _spikes) if n_known >= SHORTEST_STRETCH else ():
        found = rule(line if is_kept.all() else line[is_kept], resolution)
        if 0 < np.count_nonzero(found) <= _MOST_GLITCHES * n_known:
            is_kept[is_kept.copy()] = ~found
    return is_known & ~is_kept


def _fill_nines(line: Array) -> Array:
    """Values such as -9999, in less than half of the steps, that are far from all others."""
    is_fill = np.isin(np.abs(line), _NINES)
    if not 0 < 2 * np.count_nonzero(is_fill) < np.count_nonzero(~np.isnan(line)):
        return np.zeros(len(line), bool)
    low, high = np.nanmin(line[~is_fill]), np.nanmax(line[~is_fill])
    margin = _VERY_FAR * (high - low)
    return is_fill & ((line < low - margin) | (line > high + margin))


def _recurring(line: Array, resolution: float) -> Array:
    """Glitches that may be in every fold. Unlike healthy pulses, they have one value or no rhythm.

    The nearer they are to the other samples, the more of those signs they need.
    """
    low, high = _bulk(line)
    excess, is_found = np.maximum(low - line, line - high), np.zeros(len(line), bool)
    for distance in (_FAR, _VERY_FAR) if high - low > resolution else ():
        steps = np.flatnonzero(excess > distance * (high - low))
        if len(steps) < 3:
            break
        intervals, n_values = np.diff(steps), len(np.unique(line[steps]))
        is_brief, is_irregular = np.median(intervals) > 1, 4 * intervals.std() > intervals.mean()
        if n_values <= min(_MOST_FILL_VALUES, len(steps) - 1):
            is_dropout = is_brief and (is_irregular or len(steps) < _FEWEST_PULSES)
            is_found[steps] |= is_dropout or distance == _VERY_FAR
        elif is_brief and is_irregular and distance == _FAR:
            is_found[steps] = excess[steps].min() > _WILD * (high - low)
    return is_found


def _outlying_runs(line: Array, resolution: float) -> Array:
    """Samples far outside the range that three folds reach."""
    low, high = -_third_highest(-line), _third_highest(line)
    margin = _FAR * max(high - low, resolution)
    return (line < low - margin) | (line > high + margin)


def _spikes(line: Array, resolution: float) -> Array:
    """Samples much farther from their running median than the greatest step in three folds."""
    sizes = np.abs(np.diff(line))
    greatest = max(_third_highest(sizes), resolution)
    tail = greatest / _NORMAL_STEP / max(np.minimum(sizes, greatest).mean(), 1 / LARGEST)
    return _off_median(line, greatest * np.clip(_JUMPS[0] * tail, *_JUMPS))


def _wild_counts(line: Array, resolution: float) -> Array:
    """A counter lies on its running median, except at a glitch and, by a few steps, at a reset."""
    is_known, is_wild = ~np.isnan(line), np.zeros(len(line), bool)
    if len(known := line[is_known]) >= SHORTEST_STRETCH:
        sizes = np.abs(np.diff(known))
        usual = max(_bulk(sizes[sizes > 0])[1], resolution)
        is_wild[is_known] = _off_median(known, len(_NEIGHBOURS) * usual)
    return is_wild


def _off_median(line: Array, jump: float) -> Array:
    """A mask of the samples beside a step of over `jump` that lie so far from their median."""
    jumps, is_off = np.flatnonzero(np.abs(np.diff(line)) > jump), np.zeros(len(line), bool)
    near = np.unique(np.clip(jumps[:, np.newaxis] + _NEIGHBOURS, 0, len(line) - 1))
    centres = np.clip(near, _NEIGHBOURS[-1], len(line) - 1 - _NEIGHBOURS[-1])
    medians = np.sort(line[centres[:, np.newaxis] + _NEIGHBOURS])[:, _NEIGHBOURS[-1]]
    is_off[near] = np.abs(line[near] - medians) > jump
    return is_off


def _third_highest(line: Array) -> float:
    """Of the folds' maxima: what happens in only one or two folds does not count."""
    return float(np.sort(np.maximum.reduceat(line, np.arange(N_FOLDS) * len(line) // N_FOLDS))[-3])
