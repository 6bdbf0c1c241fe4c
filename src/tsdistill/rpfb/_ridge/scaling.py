"""Clipping, centring and weighting features before the ridge sees them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb._ridge.algebra import Cholesky, panels, product, quiet_blas, row_blocks
from tsdistill.rpfb._ridge.targets import Targets

_EMPHASIS = 0.35  # a feature is scaled by its unexplained share of variance to minus this power
_LEAST_UNEXPLAINED = 0.05
_VALUES_PER_BLOCK = 1 << 16  # several steps run on a block while it is in the cache

# Columns within this many standard errors of chance count alike. Ranking those too would fit noise,
# and the held-out scores, which choose the penalty and the probabilities, could not see it.
_SIGNIFICANT = 3.0
_LEAST_OF_STATISTIC = 0.1  # in the same unit
_MOST_CHANCE = 0.9


class Columns(NamedTuple):
    """What is assumed of each feature before the targets are seen, as (filters, statistics)."""

    weights: Array  # the variance that it would get if the targets told nothing
    clips: Array  # in standard deviations; beyond them one odd feature would outweigh the rest
    is_supervised: bool = True  # whether the targets then shift variance to telling features

    @classmethod
    def alike(cls, n_filters: int, n_statistics: int, clip: float = 2.0) -> Columns:
        return cls(np.ones((n_filters, n_statistics)), np.full((n_filters, n_statistics), clip))


class Scaling:
    """Gives features a total variance of 1, and more of it to those that the targets explain."""

    @quiet_blas()
    def __init__(self, features: Array, targets: Targets, columns: Columns) -> None:
        """Learn from the features of some cases, which are scaled in place."""
        priors, clips, is_supervised = columns
        shares = (targets.weights / len(targets)).astype(features.dtype)
        blocks = _blocks(features)
        self._centre = shares @ features
        squares = np.zeros(features.shape[1])
        for rows in blocks:
            features[rows] -= self._centre
            squares += shares[rows] @ np.square(features[rows])
        self._bound = (clips.ravel() * np.sqrt(squares)).astype(features.dtype)
        # Without this floor, a feature that varies only in cases of slight weight would be blown up
        # until they count again. With equal weights, a single odd case gives as much variance.
        least_variance = squares * np.minimum(np.square(clips.ravel()) / len(features), 1)
        squares = np.zeros(features.shape[1])
        for rows in blocks:
            clip(features[rows], -self._bound, self._bound)
            squares += shares[rows] @ np.square(features[rows])
        self._shift = shares @ features
        variance = squares - np.square(self._shift)

        # A feature that varies by rounding alone must not be blown up into noise.
        rounding = 4 * np.finfo(np.float32).eps * np.abs(self._centre) + 1e-12
        varies = variance > np.square(rounding) + 1e-4 * squares
        variance[~varies] = np.inf
        emphasis = varies.astype(np.float64)
        if is_supervised:
            explained = np.minimum(_explained_variance(features, targets) / variance, 1)
            emphasis *= (1 - explained + _LEAST_UNEXPLAINED) ** -_EMPHASIS
            priors = priors * relevance(
                explained.reshape(priors.shape), targets.n_independent, targets.n_directions
            )
        emphasis *= np.sqrt(priors).ravel()
        total = float(np.square(emphasis).sum()) or 1
        variance = np.maximum(variance, least_variance)
        self._factor = (emphasis / np.sqrt(variance * total)).astype(features.dtype)
        for rows in blocks:
            self._standardise(features[rows])

    def apply(self, features: Array) -> Array:
        """Scale the features of further cases in place."""
        for rows in _blocks(features):
            features[rows] -= self._centre
            clip(features[rows], -self._bound, self._bound)
            self._standardise(features[rows])
        return features

    @quiet_blas()
    def undo(self, weights: Array, intercepts: Array) -> tuple[Array, Array, Array, Array]:
        """The bounds, weights and intercepts that give the same scores from raw features."""
        centre = self._centre.astype(np.float64)
        raw_weights = weights * self._factor.astype(np.float64)[:, np.newaxis]
        raw_intercepts = intercepts - (centre + self._shift) @ raw_weights
        return centre - self._bound, centre + self._bound, raw_weights, raw_intercepts

    def _standardise(self, clipped: Array) -> None:
        clipped -= self._shift
        clipped *= self._factor


def clip(features: Array, lower: Array, upper: Array) -> None:
    np.minimum(np.maximum(features, lower, out=features), upper, out=features)  # np.clip is slower


def _blocks(features: Array) -> list[slice]:
    return panels(len(features), max(8, _VALUES_PER_BLOCK // features.shape[1]))


def _explained_variance(features: Array, targets: Targets) -> Array:
    """Of each feature, by least squares on the targets: for classes, the variance between them."""
    shares = targets.weights / len(targets)
    blocks = row_blocks(targets.values)
    means = sum(shares[rows] @ targets.values[rows] for rows in blocks)
    covariances = np.zeros((targets.values.shape[1],) * 2)
    crosses = np.zeros((len(covariances), features.shape[1]), features.dtype)
    for rows in blocks:
        centred = targets.values[rows] - means
        weighted = centred.T * shares[rows]
        covariances += product(weighted, centred)
        crosses += product(weighted, features[rows])
    # Targets may depend on one another, as those of the classes do.
    factor = Cholesky(covariances, 1e-6 * np.diag(covariances) + 1e-30)
    return np.square(factor.whiten(crosses)).sum(axis=0)


def relevance(explained: Array, n_independent: int, n_directions: int) -> Array:
    """Return the variance that each column should have, with a mean of 1.

    `explained` is (filters, statistics): the share of each column's variance that the targets
    explain. They span `n_directions`, one fewer than the classes, over `n_independent` cases or
    groups. A column's relevance is its share beyond chance, times its statistic's mean share.

    The second factor is there since statistics suit different data: those of a part of the series
    tell much where cases are aligned in time, and are noise where they are not.
    """
    n_free = max(n_independent - 1, 1)
    chance = min(max(n_directions, 1) / n_free, _MOST_CHANCE)
    error = np.sqrt(2 * chance / n_free)
    excess = (explained - chance) / (1 - chance)
    of_statistic = np.maximum(excess.mean(axis=0), 0) + _LEAST_OF_STATISTIC * error
    product = of_statistic * np.maximum(excess, _SIGNIFICANT * error)
    return product / product.mean()
