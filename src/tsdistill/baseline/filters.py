"""Filter banks, a step at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.cases import Cases
from tsdistill.rpfb._filters import PooledFilters
from tsdistill.rpfb._spectrum import map_inputs
from tsdistill.rpfb.features import cases_for, filters_of


def filter(bank: Any, y: Array, *, output: str = "real") -> Array:
    """The twin of `FilterBank.filter`, for a bank or its poles."""
    states = _states(np.asarray(getattr(bank, "poles", bank)), np.asarray(y)[..., np.newaxis])
    return states if output == "complex" else states.real


def transform(rpfb: Any, X: Any) -> Array:
    """The twin of `RPFB.transform` for pooled features, in double precision."""
    filters = filters_of(rpfb)
    if not isinstance(filters, PooledFilters):
        raise ValueError(f'the twin is for "pooled" features, not for "{filters.kind}"')
    cases = cases_for(rpfb, X)

    def run(part: Cases) -> Array:
        return np.vstack([_pooled(filters, stack) for stack in part.stacks(0, len(part))])

    return map_inputs(run, cases, rpfb._model.segment)


def _pooled(filters: PooledFilters, X: Array) -> Array:
    """The features of (cases, channels, time)."""
    X = np.nan_to_num(X.astype(np.float64), posinf=0, neginf=0)  # of channels that no filter reads
    scaled = (X - filters.centres[:, None]) / filters.spreads[:, None]
    level = filters.mixes @ np.clip(scaled, -1e18, 1e18)
    level = np.where(filters.backward[:, None], level[..., ::-1], level)
    earlier = np.maximum(np.arange(X.shape[-1]) - filters.lags[:, None], 0)
    slope = level - np.take_along_axis(level, earlier[None], axis=-1)
    curvature, root = np.diff(slope, prepend=0), np.sqrt(np.abs(slope))
    choices = [level, slope, curvature, np.sign(slope) * root, np.maximum(slope, 0), root]
    drives = np.choose(filters.transforms[:, None], choices)[:, filters.sources].swapaxes(1, 2)

    # Two poles in cascade, p and its conjugate, give a real signal: `low` is it one step late.
    both = _states(filters.poles.conj(), _states(filters.poles, drives)).real
    band = np.diff(both, axis=1, prepend=0)
    low = both - band
    signals = np.array([band + filters.tilts * low, band, low])[:, :, :: filters.stride]
    return np.stack(_statistics(filters, signals), axis=-1).reshape(len(X), -1)


def _statistics(filters: PooledFilters, signals: Array) -> list[Array]:
    """The eight columns, from wave, band and low of shape (cases, sampled steps, filters)."""
    wave, n_sampled = signals[0], signals.shape[2]
    a, b, c = signals < filters.thresholds.T[:, None, None]
    steps = np.arange(n_sampled)[:, None]
    starts, stops = np.floor(filters.windows.T * n_sampled + 0.5)
    in_window = (starts <= steps) & (steps < stops)
    peak = wave.max(axis=1)
    if filters.spans is None:  # format version 1
        events = [a, b, a & b, b & c, np.diff(a, axis=1), np.diff(c, axis=1), c & in_window]
        others = []
    else:
        earlier = steps - filters.delays
        a_before = np.take_along_axis(a, np.maximum(earlier, 0)[None], axis=1) & (earlier >= 0)
        events = [a, np.diff(c, axis=1), c & in_window, c & a_before]
        firsts, lasts = np.floor(filters.spans.T * (n_sampled - 1) + 0.5)
        in_span = (firsts <= steps) & (steps <= lasts)
        magnitude = np.abs(wave).mean(axis=1) + 1e-4 * filters.reaches
        others = [
            np.sqrt(np.abs(wave * in_span).mean(axis=1) / magnitude),
            _saturated(
                wave.mean(axis=1, where=in_span) - filters.thresholds[:, 1], filters.reaches
            ),
            _saturated(peak, 3 * magnitude),
        ]
    counts = [np.sqrt(event.sum(axis=1) / n_sampled) for event in events]
    return [*counts, *others, _saturated(peak, filters.reaches)]


def _saturated(values: Array, scales: Array) -> Array:
    return values / (scales + np.abs(values))


def _states(poles: Array, drives: Array) -> Array:
    """Run the filters over (..., time, 1 or filters)."""
    states = np.zeros((*drives.shape[:-1], len(poles)), np.complex128)
    state = 0
    for t in range(drives.shape[-2]):
        state = states[..., t, :] = poles * state + drives[..., t, :]
    return states
