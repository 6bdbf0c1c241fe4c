"""How pooled filters are drawn, and fitted to the scale of the training series."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.pooling import CURVATURE, LEVEL, ROOT_SLOPE, SLOPE, PooledFilters
from tsdistill.rpfb.sampling import spread_evenly


class _Kind(NamedTuple):
    """A kind of source, and its filters' periods: 0 is two steps and 1 the length of a series."""

    transform: int
    lag: int = 1
    backward: bool = False
    shortest: float = 0.0
    longest: float = 1.0


# Slow filters on the level would magnify a sensor's offset, which often differs between recordings
# and so gives away the training classes. They get the slope, which has no offset.
_KINDS = (
    _Kind(LEVEL, longest=0.35),
    _Kind(SLOPE, lag=8, shortest=0.35),
    _Kind(SLOPE, backward=True),
    _Kind(CURVATURE),
    _Kind(ROOT_SLOPE, lag=2),
)
_TURNS = np.array([0, 2, 3, 4, 1, 2, 3, 4])  # the kinds of successive filters
_FEWEST_MIXES = 32
_FILTERS_PER_MIX = 16
_LEAST_QUALITY, _MOST_QUALITY = 0.5, 4.0  # a resonator's frequency over its bandwidth
_LONGEST_PERIOD = 1 << 16  # slower poles would lose their damping to float32's rounding
_SHORTEST_STRIDED = 96  # from this length, a look at every second step is enough
_SCALE_SAMPLE = 128  # cases, and steps of each, that a channel's centre and spread come from
_LEAST_REACH = 1e-13  # in spreads: a smaller wave is the rounding error of a silent source
_SETTLING_TIMES = 8  # time constants after which a filter has forgotten where it started


def default_filter_count(n_channels: int) -> int:
    return max(512, 32 * n_channels)


def draw_filters(cases: Cases, n_filters: int, rng: np.random.Generator) -> PooledFilters:
    """Draw filters that suit the length and channels of `cases`. Labels play no part."""
    if cases.n_channels == 1:
        used, sources = np.unique(np.resize(_TURNS, n_filters), return_inverse=True)
    else:  # each source has its own mix of channels
        n_sources = min(n_filters, max(n_filters // _FILTERS_PER_MIX, _FEWEST_MIXES))
        used, sources = np.resize(_TURNS, n_sources), np.arange(n_filters) % n_sources
    transforms, lags, backward, shortest, longest = np.array(_KINDS)[used].T
    slowness = shortest[sources] + (longest - shortest)[sources] * spread_evenly(sources, rng)
    centres, spreads = _channel_scales(cases, rng)
    length = float(np.median(cases.lengths))
    poles = _draw_poles(slowness, length, rng)
    phases = np.pi * rng.uniform(-0.49, 0.49, n_filters)
    filters = PooledFilters(
        stride=1 if length < _SHORTEST_STRIDED else 2,
        centres=centres,
        spreads=spreads,
        mixes=_draw_mixes(len(used), cases.n_channels, rng),
        lags=lags.astype(np.int64),
        transforms=transforms.astype(np.int64),
        backward=backward.astype(bool),
        sources=sources,
        poles=poles,
        tilts=1 - poles.real - np.tan(phases) * poles.imag,  # wave ~ Re(exp(i phase) s)
        reaches=np.ones(n_filters),
        thresholds=np.zeros((n_filters, 3)),
        windows=_draw_windows(n_filters, rng),
    )
    return _calibrate(filters, cases, rng)


def _channel_scales(cases: Cases, rng: np.random.Generator) -> tuple[Array, Array]:
    """Order statistics, which neither overflow at 1e200 nor follow a few wild values."""
    taken = []
    for row in rng.permutation(len(cases))[:_SCALE_SAMPLE]:
        case = cases.items[row]
        taken.append(case[:, rng.integers(case.shape[1], size=_SCALE_SAMPLE)])
    sample = np.concatenate(taken, axis=1, dtype=np.float64)
    centres = np.median(sample, axis=1)
    spreads = np.empty_like(centres)
    for channel, centre in enumerate(centres):
        distances = np.abs(sample[channel] - centre)
        if distances.any():
            spreads[channel] = np.quantile(distances[distances > 0], 0.75)
        else:  # the channel is constant, or has rare spikes that the sample missed
            lines = [stack[:, channel] for stack in cases.stacks(0, len(cases))]
            highest = max(float(line.max()) for line in lines)
            spreads[channel] = highest - min(float(line.min()) for line in lines) or 1.0
    return centres, np.maximum(spreads, 1e-300)


def _draw_mixes(n_sources: int, n_channels: int, rng: np.random.Generator) -> Array:
    """Weights on a few channels each. Channels are dealt like cards, so none is passed over."""
    fewest = -(-n_channels // n_sources)
    most = min(n_channels, 4 * fewest)
    sizes = np.exp(rng.uniform(np.log(fewest), np.log(most + 1), n_sources)).astype(int)
    mixes = np.zeros((n_sources, n_channels))
    deck: list[int] = []
    for mix, size in zip(mixes, np.clip(sizes, fewest, most), strict=True):
        if len(deck) < size:
            deck += rng.permutation(n_channels).tolist()
        mix[deck[:size]] = rng.choice([-1.0, 1.0], size)
        del deck[:size]
    return mixes


def _draw_poles(slowness: Array, length: float, rng: np.random.Generator) -> Array:
    """Resonators whose periods run from 2 steps to the whole length, on a logarithmic scale."""
    angles = np.pi * (2 / min(max(length, 4), _LONGEST_PERIOD)) ** slowness
    qualities = np.exp(rng.uniform(np.log(_LEAST_QUALITY), np.log(_MOST_QUALITY), len(angles)))
    return np.exp(angles * (1j - 0.5 / qualities))


def _draw_windows(n_filters: int, rng: np.random.Generator) -> Array:
    widths = rng.uniform(0.1, 0.9, n_filters)
    starts = rng.random(n_filters) * (1 - widths)
    return np.column_stack([starts, starts + widths])


def _calibrate(filters: PooledFilters, cases: Cases, rng: np.random.Generator) -> PooledFilters:
    """Set each threshold to its signal's value at a random step of a random training case."""
    n_filters = len(filters.poles)
    settling = np.ceil(_SETTLING_TIMES / -np.log(np.abs(filters.poles))).astype(np.int64)
    found = np.empty((3, n_filters, 4), np.float32)
    for probed in found:
        rows = rng.integers(len(cases), size=n_filters, dtype=np.int64)
        stops = rng.integers(cases.lengths[rows], dtype=np.int64) + 1
        spans = np.column_stack([rows, np.maximum(stops - settling, 0), stops])
        filters.pool.probe(cases.items, spans, probed)

    reaches = found[:, :, 3].max(axis=0).astype(np.float64)
    reaches[reaches < _LEAST_REACH] = 1
    # On a plateau a signal rests at its threshold, and rounding alone would decide the count.
    thresholds = np.column_stack([found[i, :, i] for i in range(3)]).astype(np.float64)
    thresholds -= 1e-4 * np.abs(thresholds) + 1e-6 * reaches[:, np.newaxis]
    return filters._replace(thresholds=thresholds, reaches=reaches)
