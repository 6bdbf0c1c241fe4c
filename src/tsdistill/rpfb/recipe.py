"""How pooled filters are drawn, and suited to the training series."""

from __future__ import annotations

from itertools import cycle

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill.rpfb._sampling import log_uniform, spread_evenly
from tsdistill.rpfb.families import Kind, draw_families
from tsdistill.rpfb.pooling import LONGEST_DELAY, PooledFilters
from tsdistill.rpfb.survey import channel_scales, draw_segments
from tsdistill.rpfb.tones import Spectrum

_WINDOW_WIDTHS = (0.1, 0.9)
_SPAN_WIDTHS = (0.02, 0.5)
_LONGEST_PERIOD = 1 << 16  # slower poles would lose their damping to float32's rounding
_FEWEST_LOOKS = 48  # that a stride leaves of a series
_LONG = 1024  # steps, from which every bank takes the longest stride
_MOST_FOR_SPEED = 512  # filters; a larger bank is chosen for its accuracy
_LEAST_REACH = 1e-13  # in spreads: a smaller wave is the rounding error of a silent source
_SETTLING_TIMES = 8  # time constants after which a filter has forgotten where it started


def draw_filters(cases: Cases, n_filters: int, rng: np.random.Generator) -> PooledFilters:
    """Draw filters that suit the length, channels and spectrum of `cases`. Labels play no part."""
    segments = draw_segments(cases, rng)
    centres, spreads = channel_scales(cases, segments, rng)
    length = float(np.median(cases.lengths))
    kinds, mixes = draw_families(n_filters, cases.n_channels, rng)
    families = np.arange(n_filters) % len(kinds)
    table = Kind(*np.array(kinds).T)  # each field holds a value for each family

    poles = _draw_poles(table, families, length, rng)
    tuned = np.flatnonzero(table.is_tuned)
    if len(tuned):
        spectrum = Spectrum(segments, centres, spreads)
        for family, channel in zip(tuned, cycle(spectrum.channels_by_lines())):
            members = poles[family :: len(kinds)]
            members[:] = spectrum.draw_poles(channel, len(members), rng)
            mixes[family] = np.arange(cases.n_channels) == channel

    # Families may have a source in common. In this order, sources with one level are adjacent.
    described = np.column_stack([table.backward, mixes, table.transform, table.lag])
    distinct, sources = np.unique(described, axis=0, return_inverse=True)
    phases = np.pi * rng.uniform(-0.49, 0.49, n_filters)
    filters = PooledFilters(
        stride=_stride(length, n_filters),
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
    in_order = np.argsort(
        filters.sources, kind="stable"
    )  # of running, so a row is written in order
    return _calibrate(filters.select(in_order), cases, rng)


def _stride(length: float, n_filters: int) -> int:
    """The steps between looks. Fewer looks are faster, but give coarser counts."""
    if length >= _LONG or (length >= 4 * _FEWEST_LOOKS and n_filters <= _MOST_FOR_SPEED):
        return 4
    return 2 if length >= 2 * _FEWEST_LOOKS else 1


def _draw_poles(table: Kind, families: Indices, length: float, rng: np.random.Generator) -> Array:
    """Resonators whose periods cover each family's range evenly, on a logarithmic scale."""
    kind = Kind(*np.array(table)[:, families])
    slowness = kind.shortest + (kind.longest - kind.shortest) * spread_evenly(families, rng)
    angles = np.pi * (2 / min(max(length, 4), _LONGEST_PERIOD)) ** slowness
    qualities = log_uniform(kind.least_quality, kind.most_quality, len(angles), rng)
    return np.exp(angles * (1j - 0.5 / qualities))


def _draw_windows(n_filters: int, rng: np.random.Generator) -> Array:
    widths = rng.uniform(*_WINDOW_WIDTHS, n_filters)
    starts = rng.random(n_filters) * (1 - widths)
    return np.column_stack([starts, starts + widths])


def _draw_spans(n_filters: int, rng: np.random.Generator) -> Array:
    """Spans may be cut by the ends of a series, so that those are covered as often as the rest."""
    widths = log_uniform(*_SPAN_WIDTHS, n_filters, rng)
    ends = rng.random(n_filters) * (1 + widths)
    return np.clip(np.column_stack([ends - widths, ends]), 0, 1)


def _calibrate(filters: PooledFilters, cases: Cases, rng: np.random.Generator) -> PooledFilters:
    """Set each threshold to its signal's value at a random step of a random training case."""
    shape = (len(filters.poles), 3)  # a probe for each threshold
    settling = np.ceil(_SETTLING_TIMES / -np.log(np.abs(filters.poles))).astype(np.int64)
    rows = rng.integers(len(cases), size=shape, dtype=np.int64)
    stops = rng.integers(cases.lengths[rows], dtype=np.int64) + 1
    starts = np.maximum(stops - settling[:, np.newaxis], 0)
    found = np.empty((*shape, 3), np.float32)
    filters.pool.probe(cases.items, np.stack([rows, starts, stops], axis=-1), found)
    waves, lows, heights = found.astype(np.float64).transpose(2, 0, 1)

    reaches = heights.max(axis=1)
    reaches[reaches < _LEAST_REACH] = 1
    # On a plateau a signal rests at its threshold, and rounding alone would decide the count.
    thresholds = np.column_stack([waves[:, :2], lows[:, 2]])
    thresholds -= 1e-4 * np.abs(thresholds) + 1e-6 * reaches[:, np.newaxis]
    return filters._replace(thresholds=thresholds, reaches=reaches)
