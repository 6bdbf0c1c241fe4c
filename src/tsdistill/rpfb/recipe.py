"""How pooled filters are drawn, and fitted to the scale of the training series."""

from __future__ import annotations

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._kernels import kernels
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.pooling import LONGEST_DELAY, PooledFilters
from tsdistill.rpfb.sampling import log_uniform, spread_evenly
from tsdistill.rpfb.tones import Spectrum

Transform = kernels.Transform


class _Kind(NamedTuple):
    """A kind of source, and of the filters that it drives."""

    transform: int
    lag: int = 1
    backward: bool = False
    shortest: float = 0.0  # of the periods: 0 is two steps, and 1 the length of a series
    longest: float = 1.0
    least_quality: float = 0.5  # a resonator's frequency over its bandwidth
    most_quality: float = 4.0
    is_tuned: bool = False  # to the lines in the spectrum, in place of those four


_KINDS = (
    _Kind(Transform.LEVEL),
    _Kind(Transform.ROOT_SLOPE, lag=2),
    _Kind(Transform.SLOPE, backward=True),
    _Kind(Transform.CURVATURE, backward=True, longest=0.6, least_quality=3, most_quality=24),
    _Kind(Transform.LEVEL, backward=True, shortest=0.2),
    _Kind(Transform.RISE, shortest=0.15),
    _Kind(Transform.SLOPE),
    _Kind(Transform.LEVEL, is_tuned=True),
    _Kind(Transform.ROOT_SPEED, lag=4, backward=True, shortest=0.25),
    _Kind(Transform.LEVEL, backward=True, longest=0.5),
    _Kind(Transform.CURVATURE),
    _Kind(Transform.ROOT_SLOPE, lag=4, backward=True),
    _Kind(Transform.SLOPE, lag=8, shortest=0.35),
    _Kind(Transform.SLOPE, least_quality=3, most_quality=24),
    _Kind(Transform.LEVEL, longest=0.7),
    _Kind(Transform.ROOT_SLOPE, lag=2),
)
_FILTERS_PER_CHANNEL = 2 * kernels.GROUP  # a family to itself, and as much again for mixes
_FEWEST_FAMILIES = 32  # of several channels
_SPAN_WIDTHS = (0.02, 0.5)
_LONGEST_PERIOD = 1 << 16  # slower poles would lose their damping to float32's rounding
_SHORTEST_STRIDED = 96  # from this length, a look at every second step is enough
_SCALE_SAMPLE = 128  # cases, and steps of each, that a channel's centre and spread come from
_LONGEST_SEGMENT, _MOST_SEGMENTS, _MOST_SEGMENT_VALUES = 512, 256, 1 << 21  # for the spectrum
_WILDEST = 100  # spreads: a wilder sample would drown the spectrum of the rest
_LEAST_REACH = 1e-13  # in spreads: a smaller wave is the rounding error of a silent source
_SETTLING_TIMES = 8  # time constants after which a filter has forgotten where it started


def default_filter_count(n_channels: int) -> int:
    return 512 if n_channels == 1 else min(max(1024, _FILTERS_PER_CHANNEL * n_channels), 4096)


def draw_filters(cases: Cases, n_filters: int, rng: np.random.Generator) -> PooledFilters:
    """Draw filters that suit the length, channels and spectrum of `cases`. Labels play no part.

    They are dealt in turn to *families*, each of which has one kind and one mix of channels.
    """
    centres, spreads = _channel_scales(cases, rng)
    length = float(np.median(cases.lengths))
    kinds, mixes = _draw_families(n_filters, cases.n_channels, rng)
    families = np.arange(n_filters) % len(kinds)
    table = _Kind(*np.array(kinds).T)  # each field holds a value for each family

    poles = _draw_poles(table, families, length, rng)
    tuned = np.flatnonzero(table.is_tuned)
    if len(tuned):
        spectrum = Spectrum(_draw_segments(cases, centres, spreads, rng))
        for family, channel in zip(tuned, cycle(spectrum.channels_by_lines())):
            members = poles[family :: len(kinds)]
            members[:] = spectrum.draw_poles(channel, len(members), rng)
            mixes[family] = np.arange(cases.n_channels) == channel

    # Families may have a source in common. In this order, sources with one level are adjacent.
    described = np.column_stack([table.backward, mixes, table.transform, table.lag])
    distinct, sources = np.unique(described, axis=0, return_inverse=True)
    phases = np.pi * rng.uniform(-0.49, 0.49, n_filters)
    filters = PooledFilters(
        stride=1 if length < _SHORTEST_STRIDED else 2,
        centres=centres,
        spreads=spreads,
        mixes=distinct[:, 1:-2].copy(),
        lags=distinct[:, -1].astype(np.int64),
        transforms=distinct[:, -2].astype(np.int64),
        backward=distinct[:, 0].astype(bool),
        sources=sources.ravel()[families],
        poles=poles,
        tilts=1 - poles.real - np.tan(phases) * poles.imag,  # wave ~ Re(exp(i phase) s)
        reaches=np.ones(n_filters),
        thresholds=np.zeros((n_filters, 3)),
        windows=_draw_windows(n_filters, rng),
        spans=_draw_spans(n_filters, rng),
        delays=log_uniform(3, np.clip(length / 4, 5, LONGEST_DELAY), n_filters, rng).astype(int),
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


def _draw_families(
    n_filters: int, n_channels: int, rng: np.random.Generator
) -> tuple[list[_Kind], Array]:
    """Return the kind and the mix of each family. A tuned one gets its channel later."""
    if n_channels == 1:
        kinds = list(_KINDS[:n_filters])
        return kinds, np.ones((len(kinds), 1))
    n_families = min(n_filters, max(n_filters // kernels.GROUP, _FEWEST_FAMILIES))
    # If there is room, each channel has a family to itself, of the kind that suits most signals.
    n_solos = n_channels if 2 * n_channels <= n_families else 0
    kinds = [_KINDS[0]] * n_solos + list(islice(cycle(_KINDS), n_families - n_solos))
    mixes = np.eye(n_families, n_channels)
    dealt = [family for family in range(n_solos, n_families) if not kinds[family].is_tuned]
    mixes[dealt] = _draw_mixes(len(dealt), n_channels, rng)
    return kinds, mixes


def _draw_mixes(n_mixes: int, n_channels: int, rng: np.random.Generator) -> Array:
    """Weights on a few channels each. Channels are dealt like cards, so none is passed over."""
    fewest = -(-n_channels // n_mixes)
    most = min(n_channels, 4 * fewest)
    sizes = log_uniform(fewest, most + 1, n_mixes, rng).astype(int)
    mixes = np.zeros((n_mixes, n_channels))
    deck: list[int] = []
    for mix, size in zip(mixes, np.clip(sizes, fewest, most), strict=True):
        if len(deck) < size:
            deck += rng.permutation(n_channels).tolist()
        mix[deck[:size]] = rng.choice([-1.0, 1.0], size)
        del deck[:size]
    return mixes


def _draw_poles(table: _Kind, families: Indices, length: float, rng: np.random.Generator) -> Array:
    """Resonators whose periods cover each family's range evenly, on a logarithmic scale."""
    kind = _Kind(*np.array(table)[:, families])
    slowness = kind.shortest + (kind.longest - kind.shortest) * spread_evenly(families, rng)
    angles = np.pi * (2 / min(max(length, 4), _LONGEST_PERIOD)) ** slowness
    qualities = log_uniform(kind.least_quality, kind.most_quality, len(angles), rng)
    return np.exp(angles * (1j - 0.5 / qualities))


def _draw_segments(cases: Cases, centres: Array, spreads: Array, rng: np.random.Generator) -> Array:
    """A sample of (segments, channels, steps), of equal length and in units of the spreads."""
    size = min(int(np.median(cases.lengths)), _LONGEST_SEGMENT)
    stops = (cases.lengths // size).cumsum()  # the segments are numbered through all cases
    n_segments = min(stops[-1], _MOST_SEGMENTS, _MOST_SEGMENT_VALUES // (size * len(centres)) + 1)
    chosen = rng.choice(stops[-1], n_segments, replace=False)
    rows = np.searchsorted(stops, chosen, "right")
    starts = (stops[rows] - 1 - chosen) * size
    pieces = [cases.items[row][:, at : at + size] for row, at in zip(rows, starts, strict=True)]
    with np.errstate(over="ignore"):
        scaled = (np.array(pieces, np.float64) - centres[:, np.newaxis]) / spreads[:, np.newaxis]
    return np.clip(scaled, -_WILDEST, _WILDEST)


def _draw_windows(n_filters: int, rng: np.random.Generator) -> Array:
    widths = rng.uniform(0.1, 0.9, n_filters)
    starts = rng.random(n_filters) * (1 - widths)
    return np.column_stack([starts, starts + widths])


def _draw_spans(n_filters: int, rng: np.random.Generator) -> Array:
    """Spans may be cut by the ends of a series, so that those are covered as often as the rest."""
    widths = log_uniform(*_SPAN_WIDTHS, n_filters, rng)
    ends = rng.random(n_filters) * (1 + widths)
    return np.clip(np.column_stack([ends - widths, ends]), 0, 1)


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
    thresholds = np.column_stack([found[0, :, 0], found[1, :, 0], found[2, :, 2]]).astype(
        np.float64
    )
    thresholds -= 1e-4 * np.abs(thresholds) + 1e-6 * reaches[:, np.newaxis]
    return filters._replace(thresholds=thresholds, reaches=reaches)
