"""Narrow resonators, tuned to the lines in the spectrum of the training series.

A weak tone shows only in a narrow band, and too many such bands would be needed to cover the
spectrum blindly. But a tone that one case hides in its noise stands out in the mean of many.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsdistill._input.arrays import Array, Indices
from tsdistill.rpfb._sampling import log_uniform, spread_evenly

_WILDEST = 100  # spreads: a wilder sample would drown the spectrum of the rest
_NEIGHBOURS = 8  # bins on each side whose median is the noise floor
_MOST_PROMINENCE = 8.0  # in standard errors; unlimited, a loud hum would draw every filter
_LEAST_WEIGHT = 0.25  # of a bin without a line
_BANDWIDTHS = (1.0, 4.0)  # in bins


class Spectrum:
    """How far each frequency of each channel rises above its neighbours, in Welch's estimate."""

    def __init__(self, segments: Array, centres: Array, spreads: Array) -> None:
        """`segments` is (segments, channels, steps), and is overwritten."""
        n_steps = segments.shape[-1]
        segments -= centres[:, np.newaxis]
        with np.errstate(over="ignore"):
            segments /= spreads[:, np.newaxis]
        np.clip(segments, -_WILDEST, _WILDEST, out=segments)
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
            totals[-1] * spread_evenly(np.zeros(n_poles, np.intp), rng), totals, borders
        )
        return np.exp(self._bin_width * (1j * bins - log_uniform(*_BANDWIDTHS, n_poles, rng) / 2))
