"""How far each symptom may rise before it is an alarm, given how far it rose in health.

The constants were chosen on half of the public recordings, and on generated noise and tones.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb.detection.health import N_BANDS, N_RESONATORS, N_SYMPTOMS, SURPRISES
from tsdistill.rpfb.detection.listening import DECAYS, SETTLING_DECAYS, SMOOTHINGS
from tsdistill.rpfb.detection.stretches import Stretches

_QUICK, _SLOW = kernels.QUICK_SMOOTHING, kernels.SLOW_SMOOTHING

# A look is the time in which a symptom takes a fresh value. The margin on a healthy rise doubles if
# there were only a few looks. It also grows if the rise, over the symptom's mean, is above that of
# normal noise: such a long tail goes on beyond what was seen.
_MARGINS, _FEW_LOOKS, _NORMAL_RISES = np.transpose(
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
_STEPS_PER_LOOK = np.r_[1, _QUICK, _QUICK, _SLOW, _QUICK, SMOOTHINGS + DECAYS / 4]
_SETTLING = np.r_[np.zeros(kernels.N_SURPRISES), SETTLING_DECAYS * DECAYS]
_FEWEST_LOOKS = _FEW_LOOKS / 4  # below which a tone or a shape is not used
# Of the steps, in recordings too brief for a symptom: they may show a way of running of their own.
_MOST_UNHEARD = 0.02

_WORST_FOLDS = 3  # whose rises are averaged, so that one glitch in the record counts for less
_LEAST_MARGIN = 1.1  # on the very highest rise, which may be a rare but healthy way of running
_PER_DOUBLING_OF_CHANNELS = 0.03  # each is one more chance of a false alarm


def can_be_judged(healthy: Stretches) -> Array:
    """False for each tone and shape that is too slow for these stretches."""
    is_judged = _n_looks(healthy) >= _FEWEST_LOOKS
    is_judged &= healthy.share_in_brief_recordings(2 * _SETTLING) <= _MOST_UNHEARD
    is_judged[SURPRISES] = True
    return is_judged


def tolerances_of(healthy: Stretches, highest: Array, usual: Array, deviations: Array) -> Array:
    """From the highest of the (folds, channels, symptoms), their means, and forecast errors."""
    rises = np.sort(highest, axis=0) - usual
    rise = rises[-_WORST_FOLDS:].mean(axis=0)
    margins = (
        _MARGINS
        * (1 + (_FEW_LOOKS / np.maximum(_n_looks(healthy), 1)) ** 0.75)
        * np.maximum(rise / np.maximum(usual, 1e-12) / _NORMAL_RISES, 1) ** 0.75
        * (1 + _PER_DOUBLING_OF_CHANNELS * np.log2(healthy.n_channels))
    )
    tolerances = np.maximum(margins * rise, _LEAST_MARGIN * rises[-1])
    tolerances = np.maximum(tolerances, _floors(deviations, healthy.n_steps))
    return np.where(can_be_judged(healthy), tolerances, np.inf)


def _n_looks(healthy: Stretches) -> Array:
    return healthy.n_steps_after(_SETTLING) / _STEPS_PER_LOOK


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
