"""Filter design: drawing pooled filters, and suiting them to the training cases."""

from __future__ import annotations

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._input.weights import ranks_within, shuffle_within
from tsdistill._kernels import kernels
from tsdistill.rpfb._filters import LONGEST_DELAY, PooledFilters

_WINDOW_WIDTHS = (0.1, 0.9)
_SPAN_WIDTHS = (0.02, 0.5)
_LONGEST_PERIOD = 1 << 16  # slower poles would lose their damping to float32's rounding
_FEWEST_SAMPLED_STEPS = 48  # that a stride leaves of a series
_LONG = 1024  # steps, from which every bank takes the longest stride
_MOST_FOR_SPEED = 512  # filters; a larger bank is chosen for its accuracy
_LEAST_REACH = 1e-13  # in spreads: a smaller wave is the rounding error of a silent source
_SETTLING_TIMES = 8  # time constants after which a filter has forgotten where it started

_GROUP_SIZE = kernels.GROUP  # with several channels
_FEWEST_GROUPS = 32
_MOST_BY_DEFAULT = 4096  # filters; a ridge's memory may grow with their square

_LONGEST_SEGMENT = 512
_MOST_SEGMENTS = 256
_MOST_VALUES = 1 << 21  # in the segments of all channels
_VALUES_FOR_SCALE = 4096  # of each channel

_CLIP = 100  # spreads: a greater sample would hide the spectrum of the rest
_NEIGHBOURS = 8  # bins on each side whose median is the noise floor
_MOST_PROMINENCE = 8.0  # in standard errors; unlimited, a loud hum would draw every filter
_LEAST_WEIGHT = 0.25  # of a bin without a line
_BANDWIDTHS = (1.0, 4.0)  # in bins


Transform = kernels.Transform


class Kind(NamedTuple):
    """A kind of source, and of the filters that it drives."""

    transform: int
    lag: int = 1
    backward: bool = False
    shortest: float = 0.0  # of the periods: 0 is two steps, and 1 the length of a series
    longest: float = 1.0
    least_quality: float = 0.5  # a resonator's frequency over its bandwidth
    most_quality: float = 4.0
    is_tuned: bool = False  # to the lines in the spectrum, in place of those four


# A small bank has only the first kinds, so the most useful ones come first.
_KINDS = (
    Kind(Transform.LEVEL),
    Kind(Transform.ROOT_SLOPE, lag=2),
    Kind(Transform.SLOPE, backward=True),
    Kind(Transform.CURVATURE, backward=True, longest=0.6, least_quality=3, most_quality=24),
    Kind(Transform.LEVEL, backward=True, shortest=0.2),
    Kind(Transform.RISE, shortest=0.15),
    Kind(Transform.SLOPE),
    Kind(Transform.LEVEL, is_tuned=True),
    Kind(Transform.ROOT_SPEED, lag=4, backward=True, shortest=0.25),
    Kind(Transform.LEVEL, backward=True, longest=0.5),
    Kind(Transform.CURVATURE),
    Kind(Transform.ROOT_SLOPE, lag=4, backward=True),
    Kind(Transform.SLOPE, lag=8, shortest=0.35),
    Kind(Transform.SLOPE, least_quality=3, most_quality=24),
    Kind(Transform.LEVEL, longest=0.7),
    Kind(Transform.ROOT_SLOPE, lag=2),
)


def draw_filters(cases: Cases, n_filters: int, rng: np.random.Generator) -> PooledFilters:
    """Draw filters that suit the length, channels and spectrum of `cases`. Labels play no part."""
    segments = _draw_segments(cases, rng)
    centres, spreads = _channel_scales(cases, segments, rng)
    length = float(np.median(cases.lengths))
    kinds, mixes = _draw_groups(n_filters, cases.n_channels, rng)
    groups = np.arange(n_filters) % len(kinds)
    table = Kind(*np.array(kinds).T)  # each field holds a value for each group

    poles = _draw_poles(table, groups, length, rng)
    tuned = np.flatnonzero(table.is_tuned)
    if len(tuned):
        spectrum = _SpectralLines(segments, centres, spreads)
        for group, channel in zip(tuned, cycle(spectrum.channels_by_lines())):
            members = poles[group :: len(kinds)]
            members[:] = spectrum.draw_poles(channel, len(members), rng)
            mixes[group] = np.arange(cases.n_channels) == channel

    # Groups may have a source in common. In this order, sources with one level are adjacent.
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
        sources=sources.ravel()[groups],
        poles=poles,
        tilts=1 - poles.real - np.tan(phases) * poles.imag,  # wave ~ Re(exp(i phase) s)
        reaches=np.ones(n_filters),
        thresholds=np.zeros((n_filters, 3)),
        windows=_draw_windows(n_filters, rng),
        spans=_draw_spans(n_filters, rng),
        delays=_log_uniform(3, np.clip(length / 4, 5, LONGEST_DELAY), n_filters, rng).astype(int),
    )
    in_order = np.argsort(filters.sources, kind="stable")  # as they run, to write rows in order
    return _calibrate(filters.select(in_order), cases, rng)


def _stride(length: float, n_filters: int) -> int:
    """The distance between sampled steps. A longer one is faster, but gives coarser counts."""
    if length >= _LONG or (length >= 4 * _FEWEST_SAMPLED_STEPS and n_filters <= _MOST_FOR_SPEED):
        return 4
    return 2 if length >= 2 * _FEWEST_SAMPLED_STEPS else 1


def _draw_poles(table: Kind, groups: Indices, length: float, rng: np.random.Generator) -> Array:
    """Resonators whose periods cover each group's range evenly, on a logarithmic scale."""
    kind = Kind(*np.array(table)[:, groups])
    slowness = kind.shortest + (kind.longest - kind.shortest) * _spread_evenly(groups, rng)
    angles = np.pi * (2 / min(max(length, 4), _LONGEST_PERIOD)) ** slowness
    qualities = _log_uniform(kind.least_quality, kind.most_quality, len(angles), rng)
    return np.exp(angles * (1j - 0.5 / qualities))


def _draw_windows(n_filters: int, rng: np.random.Generator) -> Array:
    widths = rng.uniform(*_WINDOW_WIDTHS, n_filters)
    starts = rng.random(n_filters) * (1 - widths)
    return np.column_stack([starts, starts + widths])


def _draw_spans(n_filters: int, rng: np.random.Generator) -> Array:
    """Spans may be cut by the ends of a series, so that those are covered as often as the rest."""
    widths = _log_uniform(*_SPAN_WIDTHS, n_filters, rng)
    ends = rng.random(n_filters) * (1 + widths)
    return np.clip(np.column_stack([ends - widths, ends]), 0, 1)


def _calibrate(filters: PooledFilters, cases: Cases, rng: np.random.Generator) -> PooledFilters:
    """Set each threshold to its signal's value at a random step of a random training case."""
    shape = (len(filters.poles), 3)  # a probe for each threshold
    settling = np.ceil(_SETTLING_TIMES / -np.log(np.abs(filters.poles))).astype(np.int64)
    rows = rng.integers(len(cases), size=shape, dtype=np.int64)
    stops = rng.integers(cases.lengths[rows], dtype=np.int64) + 1
    starts = np.maximum(stops - settling[:, np.newaxis], 0)

    def probe(totals: dict[str, Array], part: Cases, own: Indices, places: Indices) -> None:
        probes, found = np.zeros((*shape, 3), np.int64), np.empty((*shape, 3), np.float32)
        probes.reshape(-1, 3)[places] = np.c_[own, starts.flat[places], stops.flat[places]]
        filters.pool.probe(part.items, probes, found)  # a probe of no steps finds zeros
        totals["found"] = found

    totals: dict[str, Array] = {}
    cases.add_up(probe, totals, rows.ravel(), np.arange(rows.size))
    waves, lows, heights = totals["found"].astype(np.float64).transpose(2, 0, 1)

    reaches = heights.max(axis=1)
    reaches[reaches < _LEAST_REACH] = 1
    # On a plateau a signal rests at its threshold, and rounding alone would decide the count.
    thresholds = np.column_stack([waves[:, :2], lows[:, 2]])
    thresholds -= 1e-4 * np.abs(thresholds) + 1e-6 * reaches[:, np.newaxis]
    return filters._replace(thresholds=thresholds, reaches=reaches)


def default_filter_count(n_channels: int) -> int:
    """512 for up to two channels, 1,024 from four, and from 32 on two groups for each."""
    for_a_few = 256 * min(max(n_channels, 2), 4)
    return min(max(for_a_few, 2 * _GROUP_SIZE * n_channels), _MOST_BY_DEFAULT)


def _draw_groups(
    n_filters: int, n_channels: int, rng: np.random.Generator
) -> tuple[list[Kind], Array]:
    """Split the bank into groups of one kind and one mix of channels, and return those two.

    A tuned group has yet to be given its channel.
    """
    if n_channels == 1:
        kinds = list(_KINDS[:n_filters])
        return kinds, np.ones((len(kinds), 1))
    n_groups = min(n_filters, max(n_filters // _GROUP_SIZE, _FEWEST_GROUPS))
    # If there is room, each channel has a group to itself, of the kind that suits most signals.
    n_solos = n_channels if 2 * n_channels <= n_groups else 0
    kinds = [_KINDS[0]] * n_solos + list(islice(cycle(_KINDS), n_groups - n_solos))
    mixes = np.eye(n_groups, n_channels)
    mixed = [group for group in range(n_solos, n_groups) if not kinds[group].is_tuned]
    mixes[mixed] = _draw_mixes(len(mixed), n_channels, rng)
    return kinds, mixes


def _draw_mixes(n_mixes: int, n_channels: int, rng: np.random.Generator) -> Array:
    """Signs on a few channels each. Channels are drawn without replacement, so all are used."""
    fewest = -(-n_channels // n_mixes)
    most = min(n_channels, 4 * fewest)
    sizes = np.clip(_log_uniform(fewest, most + 1, n_mixes, rng).astype(int), fewest, most)
    owners = np.repeat(np.arange(n_mixes), sizes)
    orders = rng.random((len(owners) // n_channels + 1, n_channels)).argsort()
    mixes = np.zeros((n_mixes, n_channels))
    mixes[owners, orders.ravel()[: len(owners)]] = np.sign(rng.standard_normal(len(owners)))
    return mixes


def _draw_segments(cases: Cases, rng: np.random.Generator) -> Array:
    """Return float64 (segments, channels, steps): pieces of the cases that do not overlap."""
    length = int(np.median(cases.lengths))
    size = length // -(-length // _LONGEST_SEGMENT)
    stops = (cases.lengths // size).cumsum()  # the segments are numbered through all cases
    count = min(stops[-1], _MOST_SEGMENTS, _MOST_VALUES // (size * cases.n_channels) + 1)
    chosen = rng.choice(stops[-1], count, replace=False)
    rows = np.searchsorted(stops, chosen, "right")
    starts = (stops[rows] - 1 - chosen) * size

    def cut(segments: dict[int, Array], part: Cases, own: Indices, numbers: Indices) -> None:
        for row, number in zip(own.tolist(), numbers.tolist(), strict=True):
            segments[number] = part.items[row][:, starts[number] :][:, :size].astype(np.float64)

    segments: dict[int, Array] = {}
    cases.add_up(cut, segments, rows, np.arange(count))
    return np.array([segments[number] for number in range(count)])


def _channel_scales(cases: Cases, segments: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each channel's centre and spread.

    They are order statistics, which neither overflow at 1e200 nor follow a few outliers.
    """
    n_segments, n_channels, size = segments.shape
    chosen = rng.integers(n_segments * size, size=min(n_segments * size, _VALUES_FOR_SCALE))
    sample = np.sort(segments[chosen // size, :, chosen % size].T)
    centres = sample[:, len(chosen) // 2].copy()
    distances = np.sort(np.abs(sample - centres[:, np.newaxis]))
    n_moved = np.count_nonzero(distances, axis=1)
    spreads = distances[np.arange(n_channels), -1 - n_moved // 4]  # their upper quartile
    flat = np.flatnonzero(n_moved == 0)  # constant, or with spikes that the sample missed

    def extremes(part: Cases) -> Array:
        stacks = part.stacks(0, len(part))
        found = [[[f(s[:, c], axis=1) for c in flat] for f in (np.min, np.max)] for s in stacks]
        return np.concatenate(found, axis=2, dtype=np.float64).T

    if len(flat):
        ranges = np.ptp(cases.map(extremes), axis=(0, 2))
        spreads[flat] = np.where(ranges > 0, ranges, 1)
    return centres, np.maximum(spreads, 1e-300)


def _log_uniform(
    low: float | Array, high: float | Array, size: int, rng: np.random.Generator
) -> Array:
    """Random numbers from `low` to `high`, spread evenly on a logarithmic scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _spread_evenly(groups: Indices, rng: np.random.Generator) -> Array:
    """Random numbers from 0 to 1, such that a group of n has one in each n-th of that range."""
    sizes = np.bincount(groups)
    numbers = rng.random(len(groups))
    numbers[shuffle_within(groups, rng)] += ranks_within(sizes)
    return numbers / sizes[groups]


class _SpectralLines:
    """How far each frequency of each channel rises above its neighbours, in Welch's estimate.

    A weak tone shows only in a narrow band, and too many such bands would be needed to cover the
    spectrum blindly. But a tone that one case hides in its noise stands out in the mean of many.
    """

    def __init__(self, segments: Array, centres: Array, spreads: Array) -> None:
        """`segments` is (segments, channels, steps), and is overwritten."""
        n_steps = segments.shape[-1]
        segments -= centres[:, np.newaxis]
        with np.errstate(over="ignore"):
            segments /= spreads[:, np.newaxis]
        np.clip(segments, -_CLIP, _CLIP, out=segments)
        segments -= segments.mean(axis=-1, keepdims=True)
        segments *= np.hanning(n_steps + 2)[1:-1]
        power = np.square(np.abs(np.fft.rfft(segments))).mean(axis=0)
        mirrored = np.pad(power, [(0, 0), (_NEIGHBOURS, _NEIGHBOURS)], "reflect")
        floor = np.sort(sliding_window_view(mirrored, 2 * _NEIGHBOURS + 1, -1))[..., _NEIGHBOURS]
        floor += 1e-12 * power.max(axis=-1, keepdims=True) + 1e-300  # above the rounding errors
        prominences = (power / floor - 1) * np.sqrt(len(segments))
        self._weights = np.square(np.clip(prominences, 0, _MOST_PROMINENCE)) + _LEAST_WEIGHT
        self._bin_width = 2 * np.pi / max(n_steps, 4)

    def channels_by_lines(self) -> Indices:
        """All channels, from the one with the most prominent lines down."""
        return np.argsort(-np.square(self._weights).sum(axis=1), kind="stable")

    def draw_poles(self, channel: int, n_poles: int, rng: np.random.Generator) -> Array:
        """Draw poles mostly at a channel's lines; if it has none, at any frequency."""
        totals = np.append(0, self._weights[channel].cumsum())
        borders = np.clip(np.arange(len(totals)) - 0.5, 0.5, np.pi / self._bin_width)
        bins = np.interp(
            totals[-1] * _spread_evenly(np.zeros(n_poles, np.intp), rng), totals, borders
        )
        return np.exp(self._bin_width * (1j * bins - _log_uniform(*_BANDWIDTHS, n_poles, rng) / 2))
