"""Fitting a detector, with alarm levels from healthy steps that the rest of the fit did not see.

Each fold of the healthy steps is scored by a forecast and memories from the other folds. An alarm
level is a symptom's highest value there, times a margin for what a longer record would have shown.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb.detection.forecasting import fit_forecasts
from tsdistill.rpfb.detection.health import N_BANDS, N_RESONATORS, N_SYMPTOMS, Forecast, Health
from tsdistill.rpfb.detection.listening import BAND_PERIODS, TONE_SMOOTHING, fit_resonance
from tsdistill.rpfb.detection.stretches import Stretches

_SHORT_RECORD = 150  # steps: margins grow by this over the length of the record
_SLOW_TONE = 3  # and a tone's by this many of its smoothing times over that length
_TONE_MARGIN = 1.6
_SHAPE_MARGIN = 1.1
_LEAST_TONE = 1  # a healthy state's root mean square
_LEAST_SHAPE = 0.02
_SETTLING_PERIODS = 2.5  # until the doubt about a stretch's start no longer hides a shape
_SETTLING_SMOOTHINGS = 3
_FEWEST_SMOOTHINGS = 8
_FEWEST_SHAPE_STEPS = 128


def fit_health(healthy: Stretches, rng: np.random.Generator) -> Health:
    forecast, fold_forecasts, deviations = fit_forecasts(healthy)
    resonance, origins = fit_resonance(healthy, rng)
    # What is too slow to be judged from these stretches is switched off.
    n_settled = healthy.n_steps_after(_SETTLING_PERIODS * BAND_PERIODS)
    has_band = n_settled >= np.maximum(BAND_PERIODS, _FEWEST_SHAPE_STEPS)
    n_settled = healthy.n_steps_after(_SETTLING_SMOOTHINGS * TONE_SMOOTHING)
    has_tone = n_settled >= _FEWEST_SMOOTHINGS * TONE_SMOOTHING
    resonance.shape_levels[:, ~has_band] = np.inf

    draft = Health(healthy.scales(), forecast, resonance)
    symptoms, tones, shapes = _highest_left_out(healthy, draft, fold_forecasts, origins)
    shortness = 1 + _SHORT_RECORD / healthy.n_steps
    tone_margins = _TONE_MARGIN * (shortness + _SLOW_TONE * TONE_SMOOTHING / healthy.n_steps)
    shape_margin = _SHAPE_MARGIN * shortness * max(has_band.sum(), 1) ** 0.25  # as bands add up
    return Health(
        draft.scales,
        forecast._replace(levels=_symptom_levels(symptoms, deviations, healthy.n_steps, shortness)),
        resonance._replace(
            tone_levels=np.where(has_tone, tone_margins * np.maximum(tones, _LEAST_TONE), np.inf),
            shape_levels=np.where(
                has_band, shape_margin * np.maximum(shapes, _LEAST_SHAPE), np.inf
            ),
        ),
    )


def _highest_left_out(
    healthy: Stretches, draft: Health, forecasts: list[Forecast], origins: Array
) -> tuple[Array, Array, Array]:
    """Of each channel, the greatest symptoms, tones and shapes."""
    symptoms = np.zeros((healthy.n_channels, N_SYMPTOMS))
    heard = np.zeros((healthy.n_channels, N_RESONATORS + N_BANDS))
    memory_folds = np.searchsorted(healthy.fold_borders, origins, "right") - 1
    last_fold = None
    for fold, stretch, start, stop in healthy.parts:
        if fold != last_fold:
            forecaster = draft.forecaster_with(forecasts[fold])
            listener, last_fold = draft.listener_without(memory_folds == fold), fold
        if start == 0:
            _, forecast_state, resonance_state = draft.start()
        y, scores = healthy.items[stretch][:, start:stop], np.empty(stop - start)
        forecaster.run(y, forecast_state, scores, symptoms.ravel())
        listener.run(y, start, resonance_state, scores, heard.ravel())
    return symptoms, heard[:, :N_RESONATORS], heard[:, N_RESONATORS:]


def _symptom_levels(highest: Array, deviations: Array, n_steps: int, shortness: float) -> Array:
    """A short record's highest value may be low by chance, so each level also has a floor."""

    def mean_deviations(smoothing: int) -> Array:
        """Of a smoothed error, with the uncertainty of the healthy mean itself."""
        return deviations * np.sqrt(1 / (2 * smoothing - 1) + 1 / n_steps)

    symptom, smoothing = kernels.Symptom, kernels.Smoothing
    margins_and_floors = {
        symptom.SPIKE: (1.6, 5 * deviations),
        symptom.ROUGHNESS: (1.7, deviations),
        symptom.QUICK_SHIFT: (1.6 * shortness, 5 * mean_deviations(smoothing.QUICK_SMOOTHING)),
        symptom.SLOW_SHIFT: (1.6 * shortness, 5 * mean_deviations(smoothing.SLOW_SMOOTHING)),
        symptom.STILLNESS: (1.8 * shortness, 1.0),
    }
    levels = np.empty_like(highest)
    for kind, (margin, floor) in margins_and_floors.items():
        levels[:, kind] = np.maximum(margin * highest[:, kind], floor)
    return levels
