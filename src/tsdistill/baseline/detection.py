"""The detector's score, a step at a time. docs/model-format.md has the formulas."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._storage import arrays_of


def anomaly_score(detector: Any, y: Array) -> Array:
    """The twin of `RPFBDetector.anomaly_score`, for (time,) or (channels, time) without gaps."""
    model = SimpleNamespace(**arrays_of(detector))
    readings = (np.atleast_2d(y).T - model.centres) / model.spreads
    steps = np.diff(readings, axis=0, prepend=readings[:1])
    steps = np.clip(steps, -4 * model.greatest_steps, 4 * model.greatest_steps)
    resonances = _tones_and_shapes(model, steps)
    symptoms = np.concatenate([_residual_symptoms(model, readings, steps), resonances], axis=2)
    severities = np.maximum(symptoms - model.usual, 0) / model.tolerances
    residuals, tones, shapes = np.split(severities**4, [5, 5 + len(model.poles)], axis=2)
    by_resonators = tones.max(axis=2) + shapes.sum(axis=2)
    return np.asarray((residuals.sum(axis=2).max(axis=1) + by_resonators.max(axis=1)) ** 0.25)


def _residual_symptoms(model: Any, readings: Array, steps: Array) -> Array:
    lags = np.arange(model.weights.shape[1])
    roughness = quick_shift = slow_shift = np.zeros(readings.shape[1])
    motion, symptoms = model.mean_steps, np.empty((*readings.shape, 5))
    for t in range(len(readings)):
        residual = np.tensordot(model.weights, readings[np.maximum(t - lags, 0)]) + model.intercepts
        doubt = 3 * np.abs(model.weights[:, t + 1 :]).sum(axis=(1, 2))  # of the time before step 0
        residual -= np.clip(residual, -doubt, doubt)
        limited = np.clip(residual, -3 * model.tolerances[:, 0], 3 * model.tolerances[:, 0])
        roughness = roughness + (np.abs(limited) - roughness) / 16
        quick_shift = quick_shift + (limited - quick_shift) / 16
        slow_shift = slow_shift + (limited - slow_shift) / 64
        motion = motion + (np.abs(steps[t]) - motion) / 8 if t else motion
        stillness = np.log1p(model.mean_steps / (motion + 2e-100))
        symptoms[t] = np.abs([residual, roughness, quick_shift, slow_shift, stillness]).T
    return symptoms


def _tones_and_shapes(model: Any, steps: Array) -> Array:
    tone_rates, shape_rates = np.split(model.rates, [len(model.poles)])
    states, tones = np.zeros(model.gains.shape, complex), np.zeros(model.gains.shape)
    shapes = np.zeros(model.memories.shape[:2])
    symptoms = np.empty((*steps.shape, len(model.rates)))
    for t, step in enumerate(steps):
        states = model.poles * states + model.gains * step[:, np.newaxis]
        doubts = model.peaks * np.abs(model.poles) ** t
        tones += tone_rates * (np.maximum(np.abs(states) - doubts, 0) - tones)
        for band in np.flatnonzero((t + 1) % model.strides == 0):
            is_last = band == len(model.strides) - 1
            members = slice(16) if is_last else slice(2 * band, 2 * band + 8)
            for channel, own in enumerate(states[:, members]):
                state = np.abs(own) if is_last else own.view(float)
                distance = _distance_to_chord(state, model.memories[channel, band])
                excess = max(distance - float(np.linalg.norm(doubts[channel, members])), 0)
                novelty = excess / (np.linalg.norm(state) + model.quiet_norms[band])
                shapes[channel, band] += shape_rates[band] * (novelty - shapes[channel, band])
        symptoms[t] = np.hstack([tones, shapes])
    return symptoms


def _distance_to_chord(state: Array, prototypes: Array) -> float:
    """To the chord between the two nearest prototypes."""
    offsets = state - prototypes
    nearest, second = offsets[np.argpartition(np.einsum("ij,ij->i", offsets, offsets), 1)[:2]]
    chord = nearest - second
    share = np.clip(nearest @ chord / (chord @ chord + 1e-15), 0, 1)
    return float(np.linalg.norm(nearest - share * chord))
