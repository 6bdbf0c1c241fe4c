"""Healthy steps as stretches without gaps, and the folds that are left out in turn."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._kernels import kernels
from tsdistill.rpfb._detection.model import Scales
from tsdistill.rpfb.bank import FilterBank

N_FOLDS = 6
_VALUES_PER_PART = 1 << 13
_ROUNDING_SLACK = 1000  # times a constant's rounding errors, which grow as a counter does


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
