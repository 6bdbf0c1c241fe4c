"""Fitting a detector, with alarm levels from healthy steps that the rest of the fit did not see.

Each fold of the healthy steps is scored by a forecast and memories from the other folds. A
symptom's tolerance is how far it rose above its mean there, times a margin for what a longer
record would have shown.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb.detection.forecasting import fit_forecasts
from tsdistill.rpfb.detection.health import (
    N_BANDS,
    N_RESONATORS,
    N_SYMPTOMS,
    SURPRISES,
    Forecast,
    Health,
    Limits,
    Resonance,
    Scales,
    forecaster_of,
    listener_of,
)
from tsdistill.rpfb.detection.listening import fit_resonance
from tsdistill.rpfb.detection.stretches import N_FOLDS, Stretches
from tsdistill.rpfb.detection.tolerances import can_be_judged, tolerances_of


def fit_health(healthy: Stretches, rng: np.random.Generator) -> Health:
    scales = healthy.scales()
    forecast, fold_forecasts, deviations = fit_forecasts(healthy)
    resonance, origins = fit_resonance(healthy, rng)
    highest, usual = _left_out(healthy, scales, fold_forecasts, resonance, origins)
    limits = Limits(usual, tolerances_of(healthy, highest, usual, deviations))
    return Health(scales, forecast, resonance, limits)


def _left_out(
    healthy: Stretches,
    scales: Scales,
    forecasts: list[Forecast],
    resonance: Resonance,
    origins: Array,
) -> tuple[Array, Array]:
    """The greatest of each of the (folds, channels, symptoms), and the mean over all folds."""
    shape = healthy.n_channels, N_SYMPTOMS
    draft = Limits(np.zeros(shape), np.full(shape, np.where(can_be_judged(healthy), 1.0, np.inf)))
    draft.tolerances[:, SURPRISES] = np.inf  # so that no error is cut short
    surprises = np.zeros((N_FOLDS, healthy.n_channels, kernels.N_SURPRISES, 2))
    heard = np.zeros((N_FOLDS, healthy.n_channels, N_RESONATORS + N_BANDS, 2))
    memory_folds = np.searchsorted(healthy.fold_borders, origins, "right") - 1
    last_fold = None
    for fold, stretch, start, stop in healthy.parts:
        if fold != last_fold:
            forecaster, last_fold = forecaster_of(scales, forecasts[fold], draft), fold
            listener = listener_of(scales, resonance, draft, memory_folds == fold)
        if start == 0:
            forecast_state = np.zeros(forecaster.state_size)
            resonance_state = np.zeros(listener.state_size)
        y, scores = healthy.items[stretch][:, start:stop], np.zeros(stop - start)
        # Each fold measures shapes on other steps, in case a stride is in time with the rhythm.
        listener.run(y, start + fold, resonance_state, scores, heard[fold].ravel())
        forecaster.run(y, forecast_state, scores, surprises[fold].ravel())
    highest, totals = np.moveaxis(np.concatenate([surprises, heard], axis=2), -1, 0)
    return highest, totals.sum(axis=0) / healthy.n_steps
