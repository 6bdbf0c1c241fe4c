"""Filter banks, a step at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array


def filter(bank: Any, y: Array, *, output: str = "real") -> Array:
    """The twin of `FilterBank.filter`, for a bank or its poles."""
    states = _states(np.asarray(getattr(bank, "poles", bank)), np.asarray(y)[..., np.newaxis])
    return states if output == "complex" else states.real


def transform(rpfb: Any, X: Array) -> Array:
    """The twin of `RPFB.transform` for pooled features, in double precision."""
    filters = rpfb._filters
    X = np.asarray(X, np.float64).reshape(len(X), rpfb.n_channels, -1)
    level = filters.mixes @ ((X - filters.centres[:, None]) / filters.spreads[:, None])
    level = np.where(filters.backward[:, None], level[..., ::-1], level)
    earlier = np.maximum(np.arange(X.shape[-1]) - filters.lags[:, None], 0)
    slope = level - np.take_along_axis(level, earlier[None], axis=-1)
    root_slope = np.sign(slope) * np.sqrt(np.abs(slope))
    choices = [level, slope, np.diff(slope, prepend=0), root_slope]
    drives = np.choose(filters.transforms[:, None], choices)[:, filters.sources].swapaxes(1, 2)

    # Two poles in cascade, p and its conjugate, give a real signal: `low` is it one step late.
    both = _states(filters.poles.conj(), _states(filters.poles, drives)).real
    band = np.diff(both, axis=1, prepend=0)
    low = both - band
    signals = np.array([band + filters.tilts * low, band, low])[:, :, :: filters.stride]
    a, b, c = signals < filters.thresholds.T[:, None, None]
    looks = np.arange(signals.shape[2])[:, None]
    starts, stops = np.floor(filters.windows.T * len(looks) + 0.5)
    inside = (starts <= looks) & (looks < stops)
    events = [a, b, a & b, b & c, np.diff(a, axis=1), np.diff(c, axis=1), c & inside]
    columns = [np.sqrt(event.sum(axis=1) / len(looks)) for event in events]
    peak = signals[0].max(axis=1)
    columns.append(peak / (filters.reaches + np.abs(peak)))
    return np.stack(columns, axis=-1).reshape(len(X), -1)


def _states(poles: Array, drives: Array) -> Array:
    """Run the filters over (..., time, 1 or filters)."""
    states = np.zeros((*drives.shape[:-1], len(poles)), np.complex128)
    state = 0
    for t in range(drives.shape[-2]):
        state = states[..., t, :] = poles * state + drives[..., t, :]
    return states
