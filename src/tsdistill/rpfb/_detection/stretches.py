"""Healthy recordings as stretches without gaps, and the folds that are left out in turn."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import LARGEST, Array, is_within
from tsdistill._input.missing import bridge_gaps
from tsdistill.rpfb._detection.model import Scales

N_FOLDS = 6
FEWEST_STEPS = 300
SHORTEST_STRETCH = 50
_LONGEST_FILLED = 4  # steps of a gap: a longer straight line would be learnt as a healthy shape
_VALUES_PER_PART = 1 << 13
_ALL = slice(None)


class Stretches:
    """Finite (channels, time) arrays, whose steps are numbered through from first to last."""

    def __init__(self, recordings: list[Array]) -> None:
        self._by_recording = [
            [piece for piece in _between_gaps(recording) if piece.shape[1] >= SHORTEST_STRETCH]
            for recording in recordings
        ]
        self.items = [piece for pieces in self._by_recording for piece in pieces]
        self.lengths = np.array([item.shape[1] for item in self.items], np.int64)
        self.starts = np.cumsum(self.lengths) - self.lengths
        self.n_steps, self.n_channels = int(self.lengths.sum()), len(recordings[0])
        if self.n_steps < FEWEST_STEPS:
            raise ValueError(
                f"healthy has {sum(recording.shape[1] for recording in recordings)} steps, of "
                f"which {self.n_steps} can be used, but fitting needs at least {FEWEST_STEPS}, in "
                f"stretches of {SHORTEST_STRETCH} or more in which no channel has a gap of over "
                f"{_LONGEST_FILLED} steps: record for longer"
            )
        self.fold_borders = np.arange(N_FOLDS + 1) * self.n_steps // N_FOLDS
        self.parts = self._cut()
        self._centres, self._spreads = self._middles_and_half_ranges()

    def n_steps_after(self, settling: Array) -> Array:
        """How many steps lie at least so far into their stretch."""
        return np.maximum(self.lengths - settling[:, np.newaxis], 0).sum(axis=1)

    def share_in_brief_recordings(self, brief: Array) -> Array:
        """The share of the steps whose recording has no stretch longer than so many."""
        lengths = [[piece.shape[1] for piece in pieces] for pieces in self._by_recording if pieces]
        longest, totals = np.transpose([(max(own), sum(own)) for own in lengths])
        return (totals * (longest <= brief[:, np.newaxis])).sum(axis=1) / self.n_steps

    def _cut(self) -> list[tuple[int, int, int, int]]:
        """Cut the steps into (fold, stretch, start, stop), each small enough for the cache."""
        cuts = np.arange(0, self.n_steps, max(_VALUES_PER_PART // self.n_channels, 1024))
        cuts = np.unique(np.concatenate([cuts, self.starts, self.fold_borders]))
        folds = np.searchsorted(self.fold_borders, cuts, "right") - 1
        stretches = np.searchsorted(self.starts, cuts, "right") - 1
        firsts = self.starts[stretches[:-1]]
        columns = folds[:-1], stretches[:-1], cuts[:-1] - firsts, cuts[1:] - firsts
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def readings(self, stretch: int, start: int, stop: int, channel: int | slice = _ALL) -> Array:
        """Some steps, scaled to the range from -1 to 1."""
        samples = self.items[stretch][channel, start:stop]
        return (samples - self._centres[channel, np.newaxis]) / self._spreads[channel, np.newaxis]

    def steps(self, stretch: int, start: int, stop: int, channel: int | slice = _ALL) -> Array:
        """The differences of the readings, of which a stretch's first is 0."""
        readings = self.readings(stretch, max(start - 1, 0), stop, channel)
        return np.diff(readings) if start else np.diff(readings, prepend=readings[..., :1])

    def scales(self) -> Scales:
        greatest, total = np.zeros((2, self.n_channels))
        for _, *part in self.parts:
            sizes = np.abs(self.steps(*part))
            greatest, total = np.maximum(greatest, sizes.max(axis=1)), total + sizes.sum(axis=1)
        return Scales(self._centres, self._spreads, greatest, total / self.n_steps)

    def _middles_and_half_ranges(self) -> tuple[Array, Array]:
        least = np.min([item.min(axis=1) for item in self.items], axis=0).astype(np.float64)
        most = np.max([item.max(axis=1) for item in self.items], axis=0).astype(np.float64)
        # Any change at all in a constant channel is a fault, so it gets the finest spread.
        spreads = np.where(most > least, (most - least) / 2, np.abs(most) * 1e-6)
        return (least + most) / 2, np.maximum(spreads, 1 / LARGEST)


def _between_gaps(recording: Array) -> list[Array]:
    """Fill short gaps with straight lines, and cut the recording at the others."""
    if recording.dtype.kind != "f" or is_within(recording, LARGEST, False):
        return [recording]
    filled = recording.astype(np.float64)
    is_usable = bridge_gaps(filled, range(len(filled))) <= _LONGEST_FILLED
    return [filled[:, start:stop] for start, stop in runs_of(is_usable)]


def runs_of(mask: Array) -> Array:
    """The start and stop of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
