"""Clipping, centring and scaling features before the ridge sees them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.ridge.algebra import Cholesky, panels, product, quiet_blas
from tsdistill.rpfb.ridge.relevance import relevance
from tsdistill.rpfb.ridge.supervision import Supervision

_EMPHASIS = 0.35  # a feature is scaled by its unexplained share of variance to minus this power
_LEAST_UNEXPLAINED = 0.05
_VALUES_PER_BLOCK = 1 << 16  # several steps run on a block while it is in the cache


class Columns(NamedTuple):
    """What is assumed of each feature before the targets are seen, as (filters, statistics)."""

    says: Array  # the variance that it would get if the targets told nothing
    clips: Array  # in standard deviations; beyond them one odd feature would outvote the rest

    @classmethod
    def alike(cls, n_filters: int, n_statistics: int, clip: float = 2.0) -> Columns:
        return cls(np.ones((n_filters, n_statistics)), np.full((n_filters, n_statistics), clip))


class Scaling:
    """Gives features a total variance of 1, and more of it to those that the targets explain."""

    @quiet_blas()
    def __init__(self, features: Array, supervision: Supervision, columns: Columns) -> None:
        """Learn from the features of some cases, which are scaled in place."""
        says, clips = columns
        shares = (supervision.weights / len(supervision)).astype(features.dtype)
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
        explained = np.minimum(_explained_variance(features, supervision) / variance, 1)
        emphasis = varies * (1 - explained + _LEAST_UNEXPLAINED) ** -_EMPHASIS
        evidence = relevance(
            explained.reshape(says.shape), supervision.n_independent, supervision.n_directions
        )
        emphasis *= np.sqrt(says * evidence).ravel()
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


def _explained_variance(features: Array, supervision: Supervision) -> Array:
    """Of each feature, by least squares on the targets: for classes, the variance between them."""
    shares = supervision.weights / len(supervision)
    centred = supervision.targets - shares @ supervision.targets
    weighted = centred.T * shares
    covariances = product(weighted, centred)
    # Targets may depend on one another, as those of the classes do.
    factor = Cholesky(covariances, 1e-6 * np.diag(covariances) + 1e-30)
    return np.square(factor.whiten(product(weighted, features))).sum(axis=0)
