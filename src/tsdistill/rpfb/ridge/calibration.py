"""Probabilities from a ridge's scores for classes, whose targets were 1 and -1.

The probabilities are ``softmax(sharpness * (scores + offsets))``. The sharpness (an inverse
temperature) and the offsets minimise the log loss of held-out scores, with weak priors that decide
when there are few of those, or none.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.ridge.algebra import Cholesky, product, quiet_blas
from tsdistill.rpfb.ridge.model import HeldOut

_OFFSET_PENALTY = 1.0
_USUAL_SHARPNESS = 3.0
_SHARPNESS_PENALTY = 0.02
_IMAGINED_CASES = 0.5  # of a random class, so that flawless scores do not become certainty
_TOLERANCE = 1e-6  # of the summed loss
_MOST_STEPS = 100


class Calibration(NamedTuple):
    sharpness: float
    offsets: Array


def probabilities(logits: Array) -> Array:
    """The softmax of each row."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@quiet_blas()
def calibrate(held_out: HeldOut, priors: Array) -> Calibration:
    """Fit by Newton's method. `priors` are the classes' shares of the training weight.

    A held-out target between -1 and 1 stands for a probability between 0 and 1. Without offsets,
    a case that scores as the average one does gets the priors.
    """
    mean_scores, log_priors = 2 * priors - 1, np.log(priors)
    scores, weights = held_out.scores - mean_scores, held_out.weights[:, np.newaxis]
    doubt = _IMAGINED_CASES / (len(scores) + 2 * _IMAGINED_CASES)
    wanted = weights * ((held_out.targets + 1) * ((1 - doubt) / 2) + doubt * priors)

    def evaluate(point: Array) -> tuple[float, Array]:
        """The loss and the probabilities, at a sharpness followed by offsets of the logits."""
        found = probabilities(point[0] * scores + (log_priors + point[1:]))
        loss = _SHARPNESS_PENALTY * (point[0] / _USUAL_SHARPNESS - np.log(point[0]))
        loss += _OFFSET_PENALTY / 2 * point[1:] @ point[1:]
        return loss - np.vdot(wanted, np.log(np.maximum(found, 1e-300))), found

    point = np.append(_USUAL_SHARPNESS, np.zeros(len(priors)))
    loss, found = evaluate(point)
    for _ in range(_MOST_STEPS):
        gradient, hessian = _derivatives(point, scores, found, weights * found, wanted)
        step = Cholesky(hessian, 1e-9 * np.diag(hessian)).solve(gradient)
        while gradient @ step > _TOLERANCE:
            if step[0] < point[0] and (tried := evaluate(point - step))[0] < loss:
                point, (loss, found) = point - step, tried
                break
            step /= 2
        else:
            break
    offsets = (log_priors + point[1:]) / point[0] - mean_scores
    return Calibration(float(point[0]), offsets - offsets.mean())


def _derivatives(
    point: Array, scores: Array, found: Array, weighted: Array, wanted: Array
) -> tuple[Array, Array]:
    """The gradient of the loss, and the lower triangle of its Hessian."""
    excess = weighted - wanted
    gradient = np.append(np.vdot(excess, scores), excess.sum(axis=0) + _OFFSET_PENALTY * point[1:])
    gradient[0] += _SHARPNESS_PENALTY * (1 / _USUAL_SHARPNESS - 1 / point[0])

    deviations = scores - np.sum(found * scores, axis=1, keepdims=True)
    hessian = np.diag(np.append(0, weighted.sum(axis=0) + _OFFSET_PENALTY))
    hessian[1:, 1:] -= product(weighted.T, found)
    hessian[1:, 0] = np.sum(weighted * deviations, axis=0)
    hessian[0, 0] = np.vdot(weighted * deviations, deviations) + _SHARPNESS_PENALTY / point[0] ** 2
    return gradient, hessian
