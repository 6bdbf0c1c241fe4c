"""Choosing the resonators' gains, and the healthy states that each band remembers."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb.bank import FilterBank
from tsdistill.rpfb.detection.health import BAND_SIZE, N_BANDS, N_RESONATORS, Resonance
from tsdistill.rpfb.detection.stretches import Stretches

#: In steps. Two to an octave, but closer at the fast end, where few would otherwise fit.
PERIODS = np.r_[np.geomspace(2.3, 8, 6)[:-1], np.geomspace(8, 512, N_RESONATORS - 5)]
_QUALITY = 2  # a resonator's frequency over its bandwidth
_POLES = np.exp(2 * np.pi / PERIODS * (1j - 0.5 / _QUALITY))
TONE_SMOOTHING = np.maximum(32, 2 * PERIODS)  # in steps

_FIRST_OF_BAND = np.arange(N_BANDS) * kernels.Resonators.BAND_SHIFT
BAND_PERIODS = PERIODS[_FIRST_OF_BAND + BAND_SIZE // 2 - 1]  # the longest of each
_STRIDES = np.array([4, 8, 8, 8, 16, 16])
_SHAPE_SMOOTHING = 32  # in steps

_SETTLING_PERIODS = 2  # after which a state hardly shows where its stretch began
_STEPS_PER_MEMORY = 4  # that are sampled, since the slow bands can use only some of them
_MANY_CHANNELS = 16  # more get a quarter of the memories each
_QUIETEST = 1e-6  # in spreads


def fit_resonance(healthy: Stretches, rng: np.random.Generator) -> tuple[Resonance, Array]:
    """Also return the step that each of the (bands, memories) is from. Levels are left at 1."""
    n_channels, n_memories = healthy.n_channels, int(kernels.Recall.MOST_MEMORIES)
    if n_channels > _MANY_CHANNELS:
        n_memories //= 4
    n_sampled = min(_STEPS_PER_MEMORY * n_memories, healthy.n_steps)
    sampled = np.sort(rng.choice(healthy.n_steps, n_sampled, replace=False))
    states = _states_at(healthy, sampled)
    powers = np.square(states.real) + np.square(states.imag)
    gains = 1 / np.maximum(np.sqrt(powers.mean(axis=1, dtype=np.float64)), _QUIETEST)
    parts = (states * gains[:, np.newaxis].astype(np.float32)).view(np.float32)

    ages = sampled - healthy.starts[np.searchsorted(healthy.starts, sampled, "right") - 1]
    memories = np.zeros((n_channels, N_BANDS, n_memories, BAND_SIZE), np.float32)
    origins = np.zeros((N_BANDS, n_memories), np.int64)
    for band, first in enumerate(2 * _FIRST_OF_BAND):
        settled = np.flatnonzero(ages >= _SETTLING_PERIODS * BAND_PERIODS[band])
        if len(settled):
            chosen = np.resize(rng.permutation(settled), n_memories)
            memories[:, band] = parts[:, chosen, first : first + BAND_SIZE]
            origins[band] = sampled[chosen]
    resonance = Resonance(
        poles=_POLES,
        tone_rates=1 / TONE_SMOOTHING,
        strides=_STRIDES,
        shape_rates=_STRIDES / _SHAPE_SMOOTHING,
        gains=gains,
        peaks=gains * np.sqrt(powers.max(axis=1)),
        memories=memories,
        tone_levels=np.ones((n_channels, N_RESONATORS)),
        shape_levels=np.ones((n_channels, N_BANDS)),
    )
    return resonance, origins


def _states_at(healthy: Stretches, sampled: Array) -> Array:
    """The states, as (channels, sampled steps, resonators)."""
    bank = FilterBank(_POLES)
    states = np.empty((healthy.n_channels, len(sampled), N_RESONATORS), np.complex64)
    for _, stretch, start, stop in healthy.parts:
        if start == 0:
            stream = bank.stream(output="complex")
        first = healthy.starts[stretch] + start
        inside = slice(*np.searchsorted(sampled, [first, first + stop - start]))
        steps = healthy.steps(stretch, start, stop).astype(np.float32)
        states[:, inside] = stream.update(steps)[:, sampled[inside] - first]
    return states
