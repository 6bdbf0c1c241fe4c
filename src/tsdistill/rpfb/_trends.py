"""What the regressor adds to the filters: two kinds of function of a case's segment means.

A filter reads a few channels and counts single steps. A quantity that drifts, such as wear, shows
better in whole cases' levels and trends, taken over all channels at once and not linearly: those
are the `Trends`. And a forecast is often nearly linear in the samples: that is the `LinearPart`.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._input.cases import LONGEST, Cases
from tsdistill._storage import Record, floats, integers
from tsdistill.rpfb._filters import PooledFilters
from tsdistill.rpfb._ridge.algebra import quiet_blas
from tsdistill.rpfb._spectrum import map_inputs
from tsdistill.rpfb.features import RPFB

_N_UNITS = 256
_N_SEGMENTS = 8
_RAMP = np.linspace(-1, 1, _N_SEGMENTS)
_SUMMARISE = np.zeros((_N_SEGMENTS + 1, 3))  # from the segments' means and the last value
_SUMMARISE[:-1, 0], _SUMMARISE[:-1, 1], _SUMMARISE[-1, 2] = (
    1 / _N_SEGMENTS,
    _RAMP / (_RAMP @ _RAMP),
    1,
)
_SAMPLE = 1024  # cases that the units are drawn from
# Each unit's standard deviation before its tanh: from nearly straight to nearly a step.
_STEEPNESS = np.geomspace(0.3, 3, _N_UNITS)
_LEAST_SPREAD = 1e-5  # of a channel's own: less is rounding, as in series that were centred
_LIMIT = 20  # spreads
_MOST_MEANS = 1024  # that the linear part reads, of all channels together
_FARTHEST = 1e18  # spreads, as for the filters


class Trends(NamedTuple):
    """Units are ``tanh(sum(summaries * trend_weights) + trend_offsets)``.

    A channel's three summaries are the mean and the least-squares slope of the means of its
    eighths, and its last value: each less its centre, over its spread, and limited to ±20.
    """

    trend_centres: Annotated[Array, floats("channels", 3)]
    trend_spreads: Annotated[Array, floats("channels", 3, low=1e-305, high=2 * LARGEST)]
    trend_weights: Annotated[Array, floats("channels", 3, "units", low=-1e100, high=1e100)]
    trend_offsets: Annotated[Array, floats("units", low=-1e100, high=1e100)]

    @classmethod
    def read(cls, record: Record, n_channels: int) -> Trends:
        record.extents["channels"] = n_channels
        trends = record.read(cls)
        record.require(len(trends.trend_offsets) % 8 == 0, "its 'units' are not a multiple of 8")
        return trends

    @classmethod
    @quiet_blas()
    def draw(cls, rpfb: RPFB, cases: Cases, rng: np.random.Generator) -> Trends:
        """Each unit projects onto the line from one case to another, and is steepest at a third.

        So the units follow the directions in which the cases vary. They read only the channels
        that the filters do.
        """
        sample = cases if len(cases) <= _SAMPLE else cases[rng.permutation(len(cases))[:_SAMPLE]]
        means = map_inputs(
            partial(_means_and_ends, channels=slice(None)), sample, rpfb._model.segment
        )
        summaries = _summaries(means)
        centres = np.partition(summaries, len(means) // 2, axis=0)[len(means) // 2]
        floors = _LEAST_SPREAD * _spreads(means - centres[:, :1]).max(axis=1, keepdims=True)
        spreads = _spreads(summaries - centres)
        is_read = (spreads > floors) & (rpfb.channel_shares.sum(axis=0) > 0)[:, np.newaxis]
        spreads = np.maximum(spreads, 1e-305)
        points = (_standardised(summaries, centres, spreads) * is_read).reshape(len(means), -1)

        starts, ends, middles = points[rng.integers(len(points), size=(3, _N_UNITS))]
        weights = (ends - starts).T
        deviations = (points @ weights).std(axis=0)
        weights *= _STEEPNESS / np.where(deviations > 1e-12, deviations, np.inf)
        offsets = -np.sum(middles.T * weights, axis=0)
        return cls(centres, spreads, weights.reshape(-1, 3, _N_UNITS), offsets)

    @property
    def channel_shares(self) -> Array:
        """Each channel's share of each unit's input: (units, channels)."""
        squares = np.square(self.trend_weights).sum(axis=1).T
        return squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)

    @quiet_blas()
    def transform(self, cases: Cases) -> Array:
        """The (cases, units) values. Channels without weight are not read."""
        is_read = self.trend_weights.any(axis=(1, 2))
        read = slice(None) if is_read.all() else np.flatnonzero(is_read)
        summaries = _summaries(_means_and_ends(cases, read))
        points = _standardised(summaries, self.trend_centres[read], self.trend_spreads[read])
        weights = self.trend_weights[read].reshape(-1, len(self.trend_offsets))
        return np.tanh(points.reshape(len(cases), -1) @ weights + self.trend_offsets)


class LinearPart(NamedTuple):
    """It adds ``sum(means * linear_weights)`` to the scores.

    The means are those of equal segments of each channel, less the filters' centre for it, over
    their spread, and limited to ±1e18. If a case is short enough, each step is a segment.
    """

    linear_weights: Annotated[
        Array, floats("channels", "segments", "targets", low=-1e100, high=1e100)
    ]
    # In windows of a recording each weight stands for a lag, which another length would move.
    window_length: Annotated[int | None, integers(low=1, high=LONGEST)] = None

    def check_lengths(self, cases: Cases) -> None:
        """Under "omit" a window may be shorter, since it loses its missing ends."""
        length, lengths = self.window_length, cases.lengths
        if length is None:
            return
        is_wrong = lengths > length if cases.format.nan_policy == "omit" else lengths != length
        if is_wrong.any():
            index = int(is_wrong.argmax())
            raise ValueError(
                f"X[{index}] has {lengths[index]} steps, but the model was fitted on windows of "
                f"{length}, and its linear part weighs each lag: pass the last {length} steps"
            )

    @staticmethod
    def n_segments_for(length: int, n_channels: int) -> int:
        return max(1, min(length, _MOST_MEANS // n_channels))

    @quiet_blas()
    def scores(self, filters: PooledFilters, cases: Cases) -> Array:
        """The (cases, targets) values. Only the channels that the filters use are read."""
        weights = self.linear_weights[filters.used_channels]
        means = scaled_means(filters, cases, weights.shape[1])
        return means @ weights.reshape(-1, weights.shape[2])


def scaled_means(filters: PooledFilters, cases: Cases, n_segments: int) -> Array:
    """What the linear part reads, as (cases, used channels * segments)."""
    used = filters.used_channels
    means = _segment_means(
        cases, slice(None) if len(used) == cases.n_channels else used, n_segments
    )
    with np.errstate(over="ignore"):
        means = (means - filters.centres[used, np.newaxis]) / filters.spreads[used, np.newaxis]
    return means.clip(-_FARTHEST, _FARTHEST).reshape(len(cases), -1)


def _segment_means(cases: Cases, channels: slice | Array, n_segments: int) -> Array:
    """(cases, channels, segments). A case of fewer steps repeats them."""
    cuts: dict[int, tuple[Array, Array]] = {}
    means = []
    for stack in cases.stacks(0, len(cases)):
        length = stack.shape[2]
        if length not in cuts:
            borders = np.arange(n_segments + 1) * length // n_segments
            cuts[length] = borders[:-1], np.maximum(borders[1:] - borders[:-1], 1)
        starts, sizes = cuts[length]
        with np.errstate(over="ignore", invalid="ignore"):
            means.append(np.add.reduceat(stack[:, channels], starts, 2, np.float64) / sizes)
    return np.fmin(np.fmax(np.concatenate(means), -LARGEST), LARGEST)  # if a sum overflowed


def _means_and_ends(cases: Cases, channels: slice | Array) -> Array:
    """(cases, channels, 9): the means of the eighths, and the last value."""
    ends = np.concatenate([stack[:, channels, -1:] for stack in cases.stacks(0, len(cases))])
    return np.concatenate([_segment_means(cases, channels, _N_SEGMENTS), ends], axis=2)


def _summaries(means: Array) -> Array:
    # From the first mean, so that a level series has a trend of exactly 0 at any offset.
    first = means[:, :, :1]
    summaries = (means - first) @ _SUMMARISE
    summaries[:, :, ::2] += first
    return summaries.clip(-LARGEST, LARGEST)


def _spreads(deviations: Array) -> Array:
    """A high order statistic over the cases, which a few outliers do not move."""
    rank = int(0.9 * (len(deviations) - 1) + 0.5)
    return np.partition(np.abs(deviations), rank, axis=0)[rank]


def _standardised(summaries: Array, centres: Array, spreads: Array) -> Array:
    return ((summaries - centres) / spreads).clip(-_LIMIT, _LIMIT)
