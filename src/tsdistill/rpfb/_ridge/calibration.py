"""Probabilities from a ridge's scores for classes, whose targets were 1 and -1.

This is temperature scaling with a bias: ``softmax(inverse_temperature * (scores + offsets))``. Both
minimise the log loss of held-out scores, with weak priors that decide when there are few, or none.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb._ridge import HeldOut
from tsdistill.rpfb._ridge.algebra import Cholesky, product, quiet_blas, row_blocks

_OFFSET_PENALTY = 1.0
_USUAL_SCALE = 3.0  # the prior's inverse temperature
_SCALE_PENALTY = 0.02
_PSEUDO_CASES = 0.5  # of a random class, so that flawless scores do not become certainty
_TOLERANCE = 1e-6  # of the summed loss
_MOST_STEPS = 100


class Calibration(NamedTuple):
    inverse_temperature: float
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
    smoothing = _PSEUDO_CASES / (len(held_out.scores) + 2 * _PSEUDO_CASES)

    def blocks(point: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Scores, weights, probabilities found, and those wanted times the weights."""
        for rows in row_blocks(held_out.scores):
            scores, weights = held_out.scores[rows] - mean_scores, held_out.weights[rows, None]
            wanted = (held_out.targets[rows] + 1) * ((1 - smoothing) / 2) + smoothing * priors
            found = probabilities(point[0] * scores + (log_priors + point[1:]))
            yield scores, weights, found, weights * wanted

    def loss_at(point: Array) -> float:
        """A point is the inverse temperature, and then the offsets of the logits."""
        loss = _SCALE_PENALTY * (point[0] / _USUAL_SCALE - np.log(point[0]))
        loss += _OFFSET_PENALTY / 2 * point[1:] @ point[1:]
        for _, _, found, wanted in blocks(point):
            loss -= np.vdot(wanted, np.log(np.maximum(found, 1e-300)))
        return loss

    point = np.append(_USUAL_SCALE, np.zeros(len(priors)))
    loss = loss_at(point)
    for _ in range(_MOST_STEPS):
        gradient, hessian = _derivatives(point, blocks(point))
        step = Cholesky(hessian, 1e-9 * np.diag(hessian)).solve(gradient)
        del hessian
        while gradient @ step > _TOLERANCE:
            if step[0] < point[0] and (tried := loss_at(point - step)) < loss:
                point, loss = point - step, tried
                break
            step /= 2
        else:
            break
    offsets = (log_priors + point[1:]) / point[0] - mean_scores
    return Calibration(float(point[0]), offsets - offsets.mean())


def _derivatives(point: Array, blocks: Iterator[tuple[Array, ...]]) -> tuple[Array, Array]:
    """The gradient of the loss, and the lower triangle of its Hessian."""
    scale_gradient = _SCALE_PENALTY * (1 / _USUAL_SCALE - 1 / point[0])
    gradient = np.append(scale_gradient, _OFFSET_PENALTY * point[1:])
    hessian = np.zeros((len(point), len(point)))
    diagonal = np.append(_SCALE_PENALTY / point[0] ** 2, np.full(len(point) - 1, _OFFSET_PENALTY))
    for scores, weights, found, wanted in blocks:
        weighted = weights * found
        excess = weighted - wanted
        gradient += np.append(np.vdot(excess, scores), excess.sum(axis=0))
        deviations = scores - np.sum(found * scores, axis=1, keepdims=True)
        diagonal += np.append(np.vdot(weighted * deviations, deviations), weighted.sum(axis=0))
        hessian[1:, 1:] -= product(weighted.T, found)
        hessian[1:, 0] += np.sum(weighted * deviations, axis=0)
    hessian[np.diag_indices(len(point))] += diagonal
    return gradient, hessian
