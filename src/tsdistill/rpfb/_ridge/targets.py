"""What is known of the training cases, besides their features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.weights import renumber
from tsdistill.rpfb._sampling import draw_by_class, ranks_within, shuffle_within

N_FOLDS = 5
N_BLOCKS = 10  # into which a recording's windows are cut
N_VALIDATION_CASES = 1024  # cases, for a penalty and a calibration
_VALIDATION_GROUPS_PER_STRATUM = 40  # groups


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
