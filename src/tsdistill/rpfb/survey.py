"""A sample of the training series, and the scale of each channel in it."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.cases import Cases

_LONGEST_SEGMENT = 512
_MOST_SEGMENTS = 256
_MOST_VALUES = 1 << 21  # in the segments of all channels
_VALUES_FOR_SCALE = 4096  # of each channel


def draw_segments(cases: Cases, rng: np.random.Generator) -> Array:
    """Return float64 (segments, channels, steps): pieces of the cases that do not overlap."""
    length = int(np.median(cases.lengths))
    size = length // -(-length // _LONGEST_SEGMENT)
    stops = (cases.lengths // size).cumsum()  # the segments are numbered through all cases
    count = min(stops[-1], _MOST_SEGMENTS, _MOST_VALUES // (size * cases.n_channels) + 1)
    chosen = rng.choice(stops[-1], count, replace=False)
    rows = np.searchsorted(stops, chosen, "right")
    starts = (stops[rows] - 1 - chosen) * size
    places = zip(rows.tolist(), starts.tolist(), strict=True)
    return np.array([cases.items[row][:, at : at + size] for row, at in places], np.float64)


def channel_scales(cases: Cases, segments: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each channel's centre and spread.

    They are order statistics, which neither overflow at 1e200 nor follow a few wild values.
    """
    n_segments, n_channels, size = segments.shape
    chosen = rng.integers(n_segments * size, size=min(n_segments * size, _VALUES_FOR_SCALE))
    sample = np.sort(segments[chosen // size, :, chosen % size].T)
    centres = sample[:, len(chosen) // 2].copy()
    distances = np.sort(np.abs(sample - centres[:, np.newaxis]))
    n_moved = np.count_nonzero(distances, axis=1)
    spreads = distances[np.arange(n_channels), -1 - n_moved // 4]  # their upper quartile
    for channel in np.flatnonzero(n_moved == 0):  # constant, or with spikes that the sample missed
        lines = [stack[:, channel] for stack in cases.stacks(0, len(cases))]
        highest = max(float(line.max()) for line in lines)
        spreads[channel] = highest - min(float(line.min()) for line in lines) or 1.0
    return centres, np.maximum(spreads, 1e-300)
