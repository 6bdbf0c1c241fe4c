"""Fitting a detector, with alarm levels from healthy steps that the rest of the fit did not see.

Each fold of the healthy steps is scored by a forecast and prototypes from the other folds. A
symptom's tolerance is how far it rose above its mean there, times a margin for what a longer
record would have shown.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.recordings import Recording, usual_step_of
from tsdistill._kernels import kernels
from tsdistill.rpfb._detection.forecast import fit_calendar, fit_forecasts
from tsdistill.rpfb._detection.healthy import N_FOLDS, Stretches, cleaned
from tsdistill.rpfb._detection.model import (
    N_BANDS,
    N_RESONATORS,
    N_SYMPTOMS,
    OF_RESIDUALS,
    Adapting,
    DetectorModel,
    Forecast,
    Limits,
    Resonance,
    Timing,
    forecaster_of,
    resonators_of,
)
from tsdistill.rpfb._detection.resonators import DECAYS, SETTLING_DECAYS, SMOOTHINGS, fit_resonance

_QUICK, _SLOW = kernels.QUICK_SMOOTHING, kernels.SLOW_SMOOTHING

# A draw is an independent value of a symptom. The margin on a healthy rise doubles if there were
# only a few draws. It also grows if the rise, over the symptom's mean, is above that of normal
# noise: such a long tail goes on beyond what was seen.
_MARGINS, _FEW_DRAWS, _NORMAL_RISES = np.transpose(
    [
        (1.6, 100, 3.2),  # spike
        (1.6, 50, 0.6),  # roughness
        (1.7, 50, 3.0),  # quick shift
        (1.9, 30, 2.5),  # slow shift
        (1.8, 30, np.inf),  # stillness
        (0, 0, np.inf),  # excursion, which has a rule of its own
        (1.6, 50, 3.2),  # off the calendar
        *[(2.3, 40, 0.6)] * N_RESONATORS,  # tones
        *[(1.2, 100, np.inf)] * N_BANDS,  # shapes
    ]
)
# Of the tolerances: a signal without noise may show no rise at all.
_FLOORS = np.r_[[1e-5] * 4, 0.5, 0, 0.1, [0.3] * N_RESONATORS, [0.04] * N_BANDS]
_STEPS_PER_DRAW = np.r_[1, _QUICK, _QUICK, _SLOW, _QUICK, 1, _QUICK, SMOOTHINGS + DECAYS / 4]
_SETTLING = np.r_[np.zeros(kernels.N_RESIDUAL_SYMPTOMS), SETTLING_DECAYS * DECAYS]
_FEWEST_DRAWS = _FEW_DRAWS / 4  # below which a tone or a shape is not used
# Of the steps, in recordings too brief for a symptom: they may show a way of running of their own.
_MOST_LEFT_OUT = 0.02

_WORST_FOLDS = 3  # whose rises are averaged
_LEAST_MARGIN = 1.1  # on the very highest rise, which may be a rare but healthy way of running
_TAIL_EXPONENT = 0.75
# The stillness after some 50 equal samples. Healthy pauses that are so long vary much in length.
_PAUSE, _MOST_PAUSE_MARGIN = 6, 2.5

# Each channel is one more chance of a false alarm, so a long tail counts for more with each
# doubling of the channels. So do the symptoms that are not about the residual in a large system,
# of which some channel is always changing its habits.
_TAIL_PER_DOUBLING = 0.25
_LARGE_SYSTEM, _PER_FURTHER_DOUBLING = 4, 0.5

# A channel has shown its range if each third of its segments' means covers most of it, or if von
# Neumann's ratio of those means is high. Fewer than one random walk in 1,000 passes either test.
_N_SEGMENTS, _COVERED, _STATIONARY = 48, 0.9, 0.85

_MANY_CHANNELS = 16
_JOINT_QUANTILE, _JOINT_MARGIN, _LEAST_JOINT_TOLERANCE = 0.99, 2.75, 2
_FEWEST_ROUTINE, _ALIKE = 4, 1.3  # bursts, and the factor within which their heights are alike


def fit_model(
    recordings: list[Recording], adapt: int | None, rng: np.random.Generator
) -> tuple[DetectorModel, Array]:
    """Also return the (recording, channel, row) of each glitch."""
    step = usual_step_of(recordings)
    healthy, glitches = cleaned(recordings, step)
    calendar = expected = None
    if step and healthy.wall_clock is not None:
        calendar, expected = fit_calendar(healthy.readings, healthy.wall_clock, step)
    forecast, fold_forecasts = fit_forecasts(healthy)
    resonance, origins = fit_resonance(healthy, _is_measured(healthy)[-N_BANDS:], rng)
    highest, means, joint = _left_out(healthy, fold_forecasts, resonance, origins, expected)
    usual = np.average(means, axis=0, weights=np.diff(healthy.fold_borders))
    tolerances = _tolerances(healthy, highest, usual)
    usual[:, kernels.EXCURSION] = 1
    limits = Limits(usual, tolerances, joint.mean(), _joint_tolerance(joint, healthy.n_channels))
    timing, adapting = Timing(step, calendar), Adapting(adapt, healthy.n_steps)
    return DetectorModel(healthy.scales, forecast, resonance, limits, timing, adapting), glitches


def _left_out(
    healthy: Stretches,
    forecasts: list[Forecast],
    resonance: Resonance,
    origins: Array,
    expected: Array | None,
) -> tuple[Array, Array, Array]:
    """The greatest and the mean of the (folds, channels, symptoms), and each joint departure."""
    shape = healthy.n_channels, N_SYMPTOMS
    # These levels raise no alarm and cut nothing short. A finite one has its symptom measured.
    draft = Limits(
        np.zeros(shape), np.full(shape, np.where(_is_measured(healthy), 1e30, np.inf)), 0, np.inf
    )
    unscaled = healthy.scales._replace(centres=np.zeros(shape[0]), spreads=np.ones(shape[0]))
    of_residuals = np.zeros((N_FOLDS, healthy.n_channels, kernels.N_RESIDUAL_SYMPTOMS, 2))
    of_resonators = np.zeros((N_FOLDS, healthy.n_channels, N_RESONATORS + N_BANDS, 2))
    joint = np.empty(healthy.n_steps)
    prototype_folds = np.searchsorted(healthy.fold_borders, origins, "right") - 1
    last_fold = None
    for fold, first, start, stop in healthy.parts:
        if fold != last_fold:
            forecaster, last_fold = forecaster_of(unscaled, forecasts[fold], draft, None), fold
            resonators = resonators_of(resonance, draft, prototype_folds == fold)
        if start == first:
            forecast_state = np.zeros(forecaster.state_size)
            resonance_state = np.zeros(resonators.state_size)
        y = healthy.readings[:, start:stop]
        workspace = np.empty(y.size * kernels.CHANNEL_STEP_SIZE)
        calendar = None if expected is None else expected[start:stop].ravel()
        totals = of_residuals[fold].ravel()
        forecaster.run(y, calendar, forecast_state, workspace, joint[start:stop], totals)
        # Each fold measures shapes on other steps, in case a stride is in time with the rhythm.
        resonators.run(resonance_state, workspace, of_resonators[fold].ravel(), fold)
    highest, sums = np.moveaxis(np.concatenate([of_residuals, of_resonators], axis=2), -1, 0)
    return highest, sums / np.diff(healthy.fold_borders).reshape(-1, 1, 1), joint


def _is_measured(healthy: Stretches) -> Array:
    """False for each tone and shape that is too slow for these stretches."""
    is_measured = _n_draws(healthy) >= _FEWEST_DRAWS
    is_measured &= healthy.share_in_brief_recordings(2 * _SETTLING) <= _MOST_LEFT_OUT
    is_measured[OF_RESIDUALS] = True
    return is_measured


def _tolerances(healthy: Stretches, highest: Array, usual: Array) -> Array:
    """From the folds' greatest symptoms, and the means over all folds."""
    rises = np.sort(highest - usual, axis=0)[-_WORST_FOLDS:]
    rise = rises.mean(axis=0)
    doublings = np.log2(healthy.n_channels)
    tails = np.maximum(rise / np.maximum(usual, 1e-12) / _NORMAL_RISES, 1)
    tolerances = (
        _MARGINS
        * (1 + (_FEW_DRAWS / np.maximum(_n_draws(healthy), 1)) ** 0.75)
        * tails ** (_TAIL_EXPONENT + _TAIL_PER_DOUBLING * doublings)
        * rise
    )
    pauses = np.clip(rise[:, kernels.STILLNESS] / _PAUSE, 1, _MOST_PAUSE_MARGIN)
    tolerances[:, kernels.STILLNESS] *= pauses
    tolerances[:, kernels.EXCURSION] = [_range_margin(line) for line in healthy.readings]
    further_doublings = max(doublings - np.log2(_LARGE_SYSTEM), 0)
    tolerances[:, kernels.STILLNESS :] *= 1 + _PER_FURTHER_DOUBLING * further_doublings
    rises[:, :, kernels.EXCURSION] = 0
    tolerances = np.maximum(tolerances, _LEAST_MARGIN * rises[-1])
    tolerances = np.maximum(tolerances, _FLOORS)
    return np.where(_is_measured(healthy), tolerances, np.inf)


def _joint_tolerance(joint: Array, n_channels: int) -> float:
    """Above every healthy departure, unless the channels are so many that some were incidents.

    Then a quantile counts. But bursts that are mostly as high as the highest, as from a nightly
    job, are routine.
    """
    rises = joint - joint.mean()
    tolerance = max(_JOINT_MARGIN * np.quantile(rises, _JOINT_QUANTILE), _LEAST_JOINT_TOLERANCE)
    steps = np.flatnonzero(rises > tolerance / 2)
    firsts = np.flatnonzero(np.diff(steps, prepend=-np.inf) > kernels.QUIET_STEPS)
    is_routine = len(firsts) >= _FEWEST_ROUTINE and (
        _ALIKE * np.median(np.maximum.reduceat(rises[steps], firsts)) > rises.max()
    )
    is_clean = n_channels < _MANY_CHANNELS or is_routine
    return float(max(tolerance, is_clean * _MARGINS[kernels.SPIKE] * rises.max()))


def _range_margin(readings: Array) -> float:
    """How far a channel may leave its healthy range: without limit, unless it keeps coming back."""
    borders = np.arange(_N_SEGMENTS + 1) * len(readings) // _N_SEGMENTS
    means = np.add.reduceat(readings, borders[:-1]) / np.diff(borders)
    is_periodic = np.ptp(means.reshape(3, -1), axis=1).min() >= _COVERED * np.ptp(means)
    if not is_periodic and np.square(np.diff(means)).mean() < _STATIONARY * means.var():
        return np.inf
    deviation = readings.std()
    return float(max(2 * deviation, 2 - 6 * deviation))  # the second for a long tail


def _n_draws(healthy: Stretches) -> Array:
    return healthy.n_steps_after(_SETTLING) / _STEPS_PER_DRAW
