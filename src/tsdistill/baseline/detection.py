"""The detector's score, a step at a time. docs/model-format.md has the formulas."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._storage import arrays_of

__all__ = ["anomaly_score"]


def anomaly_score(detector: Any, y: Array) -> Array:
    """The twin of `RPFBDetector.anomaly_score`, for (time,) or (channels, time) without gaps."""
    model = SimpleNamespace(**arrays_of(detector))
    readings = (np.atleast_2d(y).T - model.centres) / model.spreads
    steps = np.diff(readings, axis=0, prepend=readings[:1])
    steps = np.clip(steps, -4 * model.greatest_steps, 4 * model.greatest_steps)
    return np.maximum(_forecast_scores(model, readings, steps), _resonance_scores(model, steps))


def _forecast_scores(model: Any, readings: Array, steps: Array) -> Array:
    lags = np.arange(model.weights.shape[1])
    roughness = quick_shift = slow_shift = np.zeros(readings.shape[1])
    motion, scores = model.mean_steps, np.empty(len(readings))
    for t in range(len(readings)):
        miss = np.tensordot(model.weights, readings[np.maximum(t - lags, 0)]) + model.intercepts
        doubt = 2 * np.abs(model.weights[:, t + 1 :]).sum(axis=(1, 2))  # of the time before step 0
        miss -= np.clip(miss, -doubt, doubt)
        limited = np.clip(miss, -3 * model.levels[:, 0], 3 * model.levels[:, 0])
        roughness = roughness + (np.abs(limited) - roughness) / 16
        quick_shift = quick_shift + (limited - quick_shift) / 16
        slow_shift = slow_shift + (limited - slow_shift) / 64
        motion = motion + (np.abs(steps[t]) - motion) / 8 if t else motion
        stillness = np.log1p(model.mean_steps / (motion + 2e-100))
        symptoms = np.abs([miss, roughness, quick_shift, slow_shift, stillness])
        scores[t] = (symptoms.T / model.levels).max()
    return scores


def _resonance_scores(model: Any, steps: Array) -> Array:
    states = np.zeros(model.gains.shape, complex)
    tones, shapes = np.zeros(model.tone_levels.shape), np.zeros(model.shape_levels.shape)
    scores = np.empty(len(steps))
    for t, step in enumerate(steps):
        states = model.poles * states + model.gains * step[:, np.newaxis]
        doubts = model.peaks * np.abs(model.poles) ** t
        tones += model.tone_rates * (np.maximum(np.abs(states) - doubts, 0) - tones)
        for channel, band in np.argwhere(
            ((t + 1) % model.strides == 0) & np.isfinite(model.shape_levels)
        ):
            members = slice(2 * band, 2 * band + 8)
            state = states[channel, members].view(float)
            distance = _distance_to_chord(state, model.memories[channel, band])
            excess = max(distance - float(np.linalg.norm(doubts[channel, members])), 0)
            novelty = excess / (np.linalg.norm(state) + 0.2 * np.sqrt(8))
            shapes[channel, band] += model.shape_rates[band] * (novelty - shapes[channel, band])
        by_shape = np.linalg.norm(shapes / model.shape_levels, 4, axis=1)
        scores[t] = max((tones / model.tone_levels).max(), by_shape.max())
    return scores


def _distance_to_chord(state: Array, memories: Array) -> float:
    """To the chord between the two nearest memories."""
    offsets = state - memories
    nearest, second = offsets[np.argpartition(np.einsum("ij,ij->i", offsets, offsets), 1)[:2]]
    chord = nearest - second
    share = np.clip(nearest @ chord / (chord @ chord + 1e-15), 0, 1)
    return float(np.linalg.norm(nearest - share * chord))
