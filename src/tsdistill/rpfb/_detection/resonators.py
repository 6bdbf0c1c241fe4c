"""Choosing the resonators' gains, and the healthy states that each band keeps as prototypes."""

from __future__ import annotations

import math

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb._detection.healthy import Stretches
from tsdistill.rpfb._detection.model import (
    BAND_SIZE,
    N_BANDS,
    N_PROTOTYPES,
    N_RESONATORS,
    Resonance,
)
from tsdistill.rpfb.bank import FilterBank

#: In steps. Two to an octave, but closer at the fast end, where few would otherwise fit.
_PERIODS = np.r_[np.geomspace(2.3, 8, 6)[:-1], np.geomspace(8, 512, N_RESONATORS - 5)]
#: Frequency over bandwidth. Slow resonators get less, or a fault would ring long after its end.
_QUALITIES = np.geomspace(4, 2, N_RESONATORS)
_DECAYS = _PERIODS * _QUALITIES / np.pi  # steps in which its ringing falls by e
_POLES = np.exp(2j * np.pi / _PERIODS - 1 / _DECAYS)

_FIRST_OF_BAND = np.arange(N_BANDS) * kernels.BAND_SHIFT
_BAND_DECAYS = _DECAYS[_FIRST_OF_BAND + BAND_SIZE // 2 - 1]  # of the slowest
_STRIDES = np.array([5, 7, 7, 7, 17, 17])  # primes, which fall in with few rhythms

#: Of each tone and then each shape, in steps.
DECAYS = np.r_[_DECAYS, _BAND_DECAYS]
SMOOTHINGS = np.r_[np.clip(2 * _PERIODS, 32, 128), np.maximum(16, _STRIDES)]
SETTLING_DECAYS = 2.5  # after which a state hardly shows where its stretch began

_MOST_CANDIDATES = 32  # for the place of one prototype
_QUIETEST = 1e-6  # in spreads

# A state between two steps is interpolated from its neighbours, by a sinc under a Gaussian window.
_STATES_PER_BLOCK = 256  # whose neighbours stay in the cache
_NEIGHBOURS = np.arange(-5, 7)
_OFFSETS = _NEIGHBOURS - np.linspace(0, 1, 256)[:, np.newaxis]
_TAPS = (np.sinc(_OFFSETS) * np.exp(-np.square(_OFFSETS) / 8)).astype(np.float32)
_TAPS /= _TAPS.sum(axis=1, keepdims=True)


def fit_resonance(
    healthy: Stretches, is_used: Array, rng: np.random.Generator
) -> tuple[Resonance, Array]:
    """Also return the step that each of the (channels, bands, prototypes) is from.

    A band gets prototypes only if it `is_used`.
    """
    n_groups = math.ceil(math.sqrt(healthy.n_steps / (N_PROTOTYPES * kernels.N_QUERIES)))
    n_candidates = min(n_groups * kernels.N_QUERIES, _MOST_CANDIDATES)
    spacing = healthy.n_steps / (n_candidates * N_PROTOTYPES)
    # In order, with no rhythm of their own, and between steps: a tone whose period is a whole
    # number of steps shows only that many phases, and may come back healthy at any other.
    times = spacing * (
        np.arange(n_candidates * N_PROTOTYPES) + rng.random(n_candidates * N_PROTOTYPES)
    )
    sampled = times.astype(np.int64)
    taps = _TAPS[((times - sampled) * len(_TAPS)).astype(np.intp)]
    ages = sampled - healthy.starts[np.searchsorted(healthy.starts, sampled, "right") - 1]
    candidates = [
        np.resize(rng.permutation(settled), (N_PROTOTYPES, n_candidates))
        for settled in (np.flatnonzero(ages >= SETTLING_DECAYS * decay) for decay in _BAND_DECAYS)
    ]  # zeros for a band that is too slow for every stretch, and will not be used

    gains, peaks = np.zeros((2, healthy.n_channels, N_RESONATORS))
    prototypes = np.zeros((healthy.n_channels, N_BANDS, N_PROTOTYPES, BAND_SIZE), np.float32)
    origins, winners = np.zeros(prototypes.shape[:3], np.int64), np.empty(N_PROTOTYPES, np.int64)
    for channel in np.flatnonzero(~healthy.scales.is_constant).tolist():
        states = _states_at(healthy, channel, sampled, taps)
        magnitudes = np.abs(states)
        loudness = np.sqrt(np.square(magnitudes).mean(axis=0, dtype=np.float64))
        gains[channel] = gain = 1 / np.maximum(loudness, _QUIETEST)
        peaks[channel] = gain * magnitudes.max(axis=0)
        parts = (states * gain.astype(np.float32)).view(np.float32)
        for band in np.flatnonzero(is_used):
            values = parts[:, 2 * _FIRST_OF_BAND[band] :][:, :BAND_SIZE]
            kernels.choose_prototypes(values.take(candidates[band], axis=0), winners)
            chosen = candidates[band][np.arange(N_PROTOTYPES), winners]
            prototypes[channel, band] = values[chosen]
            origins[channel, band] = sampled[chosen]
    rates = np.r_[np.ones(N_RESONATORS), _STRIDES] / SMOOTHINGS
    return Resonance(_POLES, rates, _STRIDES, gains, peaks, prototypes), origins


def _states_at(healthy: Stretches, channel: int, sampled: Array, taps: Array) -> Array:
    """The states just after the sampled steps, as (sampled, resonators)."""
    bank = FilterBank(_POLES)
    states = np.empty((len(sampled), 2 * N_RESONATORS), np.float32)
    for _, first, start, stop in healthy.parts:
        if start == first:
            stream = bank.stream(output="complex")
        steps = healthy.steps(first, start, stop, channel).astype(np.float32)
        part = stream.update(steps).view(np.float32)
        borders = start + np.array([0, -_NEIGHBOURS[0], len(part) - _NEIGHBOURS[-1], len(part)])
        begin, inner_begin, inner_end, end = np.searchsorted(sampled, borders)
        states[begin:end] = part[sampled[begin:end] - start]
        for block in range(inner_begin, inner_end, _STATES_PER_BLOCK):  # the rest lack neighbours
            inner = slice(block, min(block + _STATES_PER_BLOCK, inner_end))
            around = part.take(sampled[inner, np.newaxis] - start + _NEIGHBOURS, axis=0)
            np.einsum("st,stk->sk", taps[inner], around, out=states[inner])
    return states.view(np.complex64)
