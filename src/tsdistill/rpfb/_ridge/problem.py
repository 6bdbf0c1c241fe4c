"""What a ridge is fitted to: targets in weighted groups, and clipped and scaled features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.weights import draw_by_class, ranks_within, renumber, shuffle_within
from tsdistill.rpfb._ridge.algebra import Cholesky, panels, product, quiet_blas, row_blocks

N_FOLDS = 5
N_BLOCKS = 10  # into which a recording's windows are cut
N_VALIDATION_CASES = 1024  # cases, for a penalty and a calibration
_VALIDATION_GROUPS_PER_STRATUM = 40  # groups

_EMPHASIS = 0.35  # a feature is scaled by its unexplained share of variance to minus this power
_LEAST_UNEXPLAINED = 0.05
_VALUES_PER_BLOCK = 1 << 16  # several steps run on a block while it is in the cache

# Columns within this many standard errors of chance count alike. Ranking those too would fit noise,
# and the held-out scores, which choose the penalty and the probabilities, could not see it.
_SIGNIFICANT = 3.0
_LEAST_OF_STATISTIC = 0.1  # in the same unit
_MOST_CHANCE = 0.9


@dataclass(frozen=True)
class Targets:
    """A row for each case. Weights are positive with a mean of 1; the numberings have no holes."""

    values: Array  # (cases, outputs), each of about unit size
    weights: Array
    groups: Indices  # cases that are not independent share a number
    strata: Indices  # each is present in every sample: the classes, or a single stratum

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def n_independent(self) -> int:
        """How many groups of equal weight would tell as much."""
        return round(len(self) ** 2 / np.square(np.bincount(self.groups, self.weights)).sum())

    @property
    def n_directions(self) -> int:
        """How many the targets span: one fewer than the classes, or else one for each output."""
        return int(self.strata.max()) or self.values.shape[1]

    @property
    def priors(self) -> Array:
        """Each stratum's share of the weight."""
        return np.bincount(self.strata, self.weights) / len(self)

    def draw(self, size: int, rng: np.random.Generator) -> Indices:
        """All rows if there are at most `size`, or else up to about twice that many, in order.

        Strata get their share of `size`, and rare ones more, so that each can be validated.
        """
        if len(self) <= size:
            return np.arange(len(self))
        sizes = np.bincount(self.strata)
        floor = min(size * _VALIDATION_GROUPS_PER_STRATUM // N_VALIDATION_CASES, size // len(sizes))
        quotas = np.maximum(-(-sizes * size // len(self)), floor)
        return np.sort(draw_by_class(self.strata, quotas, rng))

    def sample(self, rows: Indices) -> Targets:
        """The given rows, weighted so that each stratum among them keeps its share."""
        strata, weights = self.strata[rows], self.weights[rows]
        totals = np.bincount(self.strata, self.weights)[strata]
        weights *= totals / np.bincount(strata, weights)[strata]
        return Targets(
            self.values[rows],
            weights / weights.mean(),
            renumber(self.groups[rows]),
            renumber(strata),
        )

    def draw_folds(self, rng: np.random.Generator) -> tuple[Indices, int]:
        """Return each case's fold, and how many folds must be left out to validate on enough cases.

        Folds are stratified, and keep groups whole. Folds that need not be left out become one.
        """
        strata = np.empty(self.n_groups, np.intp)
        strata[self.groups] = self.strata
        folds = np.empty_like(strata)
        folds[shuffle_within(strata, rng)] = np.arange(len(strata)) % N_FOLDS
        fewest = max(1, int(np.bincount(strata, minlength=self.strata.max() + 1).min()))
        share = max(N_VALIDATION_CASES / len(self), _VALIDATION_GROUPS_PER_STRATUM / fewest)
        n_validated = min(int(np.ceil(share * N_FOLDS)), N_FOLDS, len(strata))
        return np.minimum(folds, n_validated)[self.groups], n_validated

    def can_be_held_out(self, parts: Indices) -> Array:
        """Whether each case's stratum is still there to learn from when its part is left out."""
        some_part = np.empty(self.strata.max() + 1, np.intp)
        some_part[self.strata] = parts
        return (np.bincount(self.strata, parts != some_part[self.strata]) > 0)[self.strata]


def contiguous_blocks(order: Indices, strata: Indices) -> Indices:
    """Groups for windows that come in `order`: each stratum's are cut into blocks of equal size."""
    sizes = np.bincount(strata)
    by_stratum = order[np.argsort(strata[order], kind="stable")]
    blocks = np.empty_like(strata)
    blocks[by_stratum] = ranks_within(sizes) * N_BLOCKS // np.repeat(sizes, sizes)
    return renumber(strata * N_BLOCKS + blocks)


class Columns(NamedTuple):
    """What is assumed of each feature before the targets are seen, as (filters, statistics)."""

    weights: Array  # the variance that it would get if the targets told nothing
    clips: Array  # in standard deviations; beyond them one odd feature would outweigh the rest
    # How many of the first targets then shift variance to the features that tell of them.
    n_guides: int | None = None  # all

    @classmethod
    def alike(cls, n_filters: int, n_statistics: int, clip: float = 2.0) -> Columns:
        return cls(np.ones((n_filters, n_statistics)), np.full((n_filters, n_statistics), clip))


class Scaling:
    """Gives features a total variance of 1, and more of it to those that the targets explain."""

    @quiet_blas()
    def __init__(self, features: Array, targets: Targets, columns: Columns) -> None:
        """Learn from the features of some cases, which are scaled in place."""
        priors, clips, n_guides = columns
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
        if n_guides != 0:
            targets = replace(targets, values=targets.values[:, :n_guides])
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
