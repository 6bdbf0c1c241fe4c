"""Fitting a detector, with alarm levels from healthy steps that the rest of the fit did not see.

Each fold of the healthy steps is scored by a forecast and prototypes from the other folds. A
symptom's tolerance is how far it rose above its mean there, times a margin for what a longer
record would have shown.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb._detection.forecast import fit_forecasts
from tsdistill.rpfb._detection.model import (
    N_BANDS,
    N_RESONATORS,
    N_SYMPTOMS,
    OF_RESIDUALS,
    DetectorModel,
    Forecast,
    Limits,
    Resonance,
    Scales,
    forecaster_of,
    resonators_of,
)
from tsdistill.rpfb._detection.resonators import DECAYS, SETTLING_DECAYS, SMOOTHINGS, fit_resonance
from tsdistill.rpfb._detection.stretches import N_FOLDS, Stretches

_QUICK, _SLOW = kernels.QUICK_SMOOTHING, kernels.SLOW_SMOOTHING

# A draw is an independent value of a symptom. The margin on a healthy rise doubles if
# there were only a few draws. It also grows if the rise, over the symptom's mean, is above that of
# normal noise: such a long tail goes on beyond what was seen.
_MARGINS, _FEW_DRAWS, _NORMAL_RISES = np.transpose(
    [
        (1.6, 60, 3.2),  # spike
        (1.6, 50, 0.6),  # roughness
        (1.7, 50, 3.0),  # quick shift
        (1.9, 30, 2.5),  # slow shift
        (1.8, 30, np.inf),  # stillness
        *[(2.0, 40, 0.6)] * N_RESONATORS,  # tones
        *[(margin, 100, np.inf) for margin in (1.2, 1.45, 1.2, 1.2, 1.2, 0.9, 1.2)],  # shapes
    ]
)
_STEPS_PER_DRAW = np.r_[1, _QUICK, _QUICK, _SLOW, _QUICK, SMOOTHINGS + DECAYS / 4]
_SETTLING = np.r_[np.zeros(kernels.N_RESIDUAL_SYMPTOMS), SETTLING_DECAYS * DECAYS]
_FEWEST_DRAWS = _FEW_DRAWS / 4  # below which a tone or a shape is not used
# Of the steps, in recordings too brief for a symptom: they may show a way of running of their own.
_MOST_LEFT_OUT = 0.02

_WORST_FOLDS = 3  # whose rises are averaged, so that one glitch in the record counts for less
_LEAST_MARGIN = 1.1  # on the very highest rise, which may be a rare but healthy way of running
_PER_DOUBLING_OF_CHANNELS = 0.03  # each is one more chance of a false alarm


def fit_model(healthy: Stretches, rng: np.random.Generator) -> DetectorModel:
    scales = healthy.scales()
    forecast, fold_forecasts, deviations = fit_forecasts(healthy)
    resonance, origins = fit_resonance(healthy, rng)
    highest, usual = _left_out(healthy, scales, fold_forecasts, resonance, origins)
    limits = Limits(usual, tolerances_of(healthy, highest, usual, deviations))
    return DetectorModel(scales, forecast, resonance, limits)


def _left_out(
    healthy: Stretches,
    scales: Scales,
    forecasts: list[Forecast],
    resonance: Resonance,
    origins: Array,
) -> tuple[Array, Array]:
    """The greatest of each of the (folds, channels, symptoms), and the mean over all folds."""
    shape = healthy.n_channels, N_SYMPTOMS
    draft = Limits(np.zeros(shape), np.full(shape, np.where(can_be_measured(healthy), 1.0, np.inf)))
    draft.tolerances[:, OF_RESIDUALS] = np.inf  # so that no error is cut short
    residuals = np.zeros((N_FOLDS, healthy.n_channels, kernels.N_RESIDUAL_SYMPTOMS, 2))
    resonances = np.zeros((N_FOLDS, healthy.n_channels, N_RESONATORS + N_BANDS, 2))
    prototype_folds = np.searchsorted(healthy.fold_borders, origins, "right") - 1
    last_fold = None
    for fold, stretch, start, stop in healthy.parts:
        if fold != last_fold:
            forecaster, last_fold = forecaster_of(scales, forecasts[fold], draft), fold
            resonators = resonators_of(scales, resonance, draft, prototype_folds == fold)
        if start == 0:
            forecast_state = np.zeros(forecaster.state_size)
            resonance_state = np.zeros(resonators.state_size)
        y, scores = healthy.items[stretch][:, start:stop], np.zeros(stop - start)
        # Each fold measures shapes on other steps, in case a stride is in time with the rhythm.
        resonators.run(y, start + fold, resonance_state, scores, resonances[fold].ravel())
        forecaster.run(y, forecast_state, scores, residuals[fold].ravel())
    highest, totals = np.moveaxis(np.concatenate([residuals, resonances], axis=2), -1, 0)
    return highest, totals.sum(axis=0) / healthy.n_steps


def can_be_measured(healthy: Stretches) -> Array:
    """False for each tone and shape that is too slow for these stretches."""
    is_measured = _n_draws(healthy) >= _FEWEST_DRAWS
    is_measured &= healthy.share_in_brief_recordings(2 * _SETTLING) <= _MOST_LEFT_OUT
    is_measured[OF_RESIDUALS] = True
    return is_measured


def tolerances_of(healthy: Stretches, highest: Array, usual: Array, deviations: Array) -> Array:
    """From the highest of the (folds, channels, symptoms), their means, and forecast errors."""
    rises = np.sort(highest, axis=0) - usual
    rise = rises[-_WORST_FOLDS:].mean(axis=0)
    margins = (
        _MARGINS
        * (1 + (_FEW_DRAWS / np.maximum(_n_draws(healthy), 1)) ** 0.75)
        * np.maximum(rise / np.maximum(usual, 1e-12) / _NORMAL_RISES, 1) ** 0.75
        * (1 + _PER_DOUBLING_OF_CHANNELS * np.log2(healthy.n_channels))
    )
    tolerances = np.maximum(margins * rise, _LEAST_MARGIN * rises[-1])
    tolerances = np.maximum(tolerances, _floors(deviations, healthy.n_steps))
    return np.where(can_be_measured(healthy), tolerances, np.inf)


def _n_draws(healthy: Stretches) -> Array:
    return healthy.n_steps_after(_SETTLING) / _STEPS_PER_DRAW


def _floors(deviations: Array, n_steps: int) -> Array:
    """A rise may be low by chance, or 0 for a signal without noise."""
    floors = np.empty((len(deviations), N_SYMPTOMS))
    floors[:, kernels.SPIKE] = 4.5 * deviations
    floors[:, kernels.ROUGHNESS] = 0.6 * deviations
    for shift, smoothing in ((kernels.QUICK_SHIFT, _QUICK), (kernels.SLOW_SHIFT, _SLOW)):
        variance = 1 / (2 * smoothing - 1) + 1 / n_steps  # the healthy mean is uncertain too
        floors[:, shift] = 5 * np.sqrt(variance) * deviations
    floors[:, kernels.STILLNESS :] = [0.5, *[0.3] * N_RESONATORS, *[0.04] * N_BANDS]
    return floors
