"""Missing values in (channels, time) arrays: refused, or bridged by straight lines."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from tsdistill._input.arguments import OMIT_REMEDY
from tsdistill._input.arrays import LARGEST, Array, Indices, check_finite, is_within

_SAMPLES_PER_CHECK = 1 << 18  # strided data is copied to be checked


def bridge_gaps(recording: Array, channels: Iterable[int]) -> Array:
    """Fill the gaps of `channels` in place, by linear interpolation; an end holds its neighbour.

    Returns, for each step, the length of the longest gap that it lay in: 0 if none, and infinity
    for a gap that reaches an end. A channel without any value stays as it is.
    """
    lengths = np.zeros(recording.shape[1])
    for channel in channels:
        line = recording[channel]
        known, gaps = np.flatnonzero(~np.isnan(line)), np.flatnonzero(np.isnan(line))
        widths = np.diff(known, prepend=-np.inf, append=np.inf) - 1
        lengths[gaps] = np.maximum(lengths[gaps], widths[np.searchsorted(known, gaps)])
        if len(known):
            line[gaps] = np.interp(gaps, known, line[known])
    return lengths


def without_gaps(
    items: Array | list[Array], used: Indices | None, *, omits: bool
) -> Array | list[Array]:
    """Return cases whose used channels are finite: `items` itself, if they were already."""
    flawed = _flawed_rows(items, used)
    if not flawed:
        return items
    mended, n_channels = list(items), len(items[0])
    channels = list(range(n_channels)) if used is None else used.tolist()
    for row in flawed:
        name, corner = (f"X[{row}]", ()) if isinstance(items, list) else ("X", (row,))
        for channel in channels:
            place = corner if n_channels == 1 else (*corner, channel)
            line = items[row][channel].reshape(*[1] * len(place), -1)
            check_finite(line, name, allow_nan=omits, remedy=OMIT_REMEDY, start=(*place, 0))
        mended[row] = _bridged(items[row], f"X[{row}]", channels)
    return mended


def _flawed_rows(items: Array | list[Array], used: Indices | None) -> list[int]:
    def is_finite(part: Array) -> bool:
        if part.dtype.kind != "f":
            return True
        if part.size <= _SAMPLES_PER_CHECK:
            return is_within(part if used is None else part[..., used, :], LARGEST, False)
        lines = part.reshape(part.shape[-2:])  # of one long case, which are read in place
        channels = range(len(lines)) if used is None else used
        return all(is_within(lines[channel], LARGEST, False) for channel in channels)

    if isinstance(items, list):
        return [row for row, item in enumerate(items) if not is_finite(item)]
    step = max(1, _SAMPLES_PER_CHECK // math.prod(items.shape[1:]))
    return [
        row
        for start in range(0, len(items), step)
        if not is_finite(items[start : start + step])
        for row in range(start, min(start + step, len(items)))
        if not is_finite(items[row])
    ]


def _bridged(case: Array, name: str, channels: list[int]) -> Array:
    """Drop the ends at which no channel has a value, and fill the other gaps of `channels`."""
    is_present = ~np.isnan(case)
    steps = np.flatnonzero(is_present.any(axis=0))
    if len(steps) == 0:
        raise ValueError(f"{name} has only missing values: drop that case")
    case, is_present = (whole[:, steps[0] : steps[-1] + 1] for whole in (case, is_present))
    gappy = [channel for channel in channels if not is_present[channel].all()]
    for channel in gappy:
        if not is_present[channel].any():
            raise ValueError(
                f"channel {channel} of {name} has only missing values: fill it in, or drop it"
            )
    if gappy:
        case = case.copy()
        bridge_gaps(case, gappy)
    return case
