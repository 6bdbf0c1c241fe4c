"""The ridge's two linear systems.

Both minimise the weighted squared error plus the penalty times the squared weights, with a free
intercept. Both also give some *validation* cases their *held-out* scores: those of a ridge that was
fitted without the case's group.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import CASES_PER_BLOCK
from tsdistill.rpfb._ridge.algebra import Cholesky, add_gram_panel, gram_panels, product, quiet_blas
from tsdistill.rpfb._ridge.problem import Targets

_MOST_CACHED = 1 << 19  # values of one penalty's solution; a larger one is found again


class Solution(NamedTuple):
    """Scores are ``features @ weights + intercepts``."""

    weights: Array
    intercepts: Array
    held_out: Array  # the validation cases' scores


class _DualFit(NamedTuple):
    duals: Array
    intercepts: Array
    held_out: Array


class DualSystem:
    """Cases x cases, for fewer cases than features. One group is left out at a time.

    The last `n_validated` cases are for validation, and must be whole groups. Penalties are tried
    on those alone: the best one says how large the weights are beside the noise, which more cases
    do not change.
    """

    def __init__(self, features: Array, targets: Targets, n_validated: int) -> None:
        self._features, self._targets = features, targets
        self._first_validated = len(features) - n_validated
        self._fits: dict[tuple[float, int], _DualFit] = {}
        self._roots = np.sqrt(targets.weights)[:, np.newaxis]
        # Centred features leave the constant direction without variance. Giving it some keeps
        # the system well conditioned and changes no result, since the intercept is free.
        self._gram = np.full((len(features),) * 2, 1 / len(features), features.dtype)
        for rows in gram_panels(*features.shape):
            add_gram_panel(self._gram[rows], features, rows)
        if (targets.weights != 1).any():
            self._gram *= self._roots.astype(features.dtype)
            self._gram *= self._roots.T.astype(features.dtype)

    def held_out(self, penalty: float) -> Array:
        return self._fit(penalty, self._first_validated).held_out

    def solve(self, penalty: float) -> Solution:
        duals, intercepts, held_out = self._fit(penalty, 0)
        weights = product((duals * self._roots).T, self._features).T
        return Solution(weights.astype(np.float64), intercepts, held_out)

    def _fit(self, penalty: float, first: int) -> _DualFit:
        """Fit to the cases from `first` on."""
        if (penalty, first) in self._fits:
            return self._fits[penalty, first]
        roots, targets = self._roots[first:], self._targets.values[first:]
        factor = Cholesky(self._gram[first:, first:], penalty)
        solved = factor.solve(np.hstack([roots * targets, roots]))
        constant = solved[:, -1:] / np.sqrt(roots.T @ solved[:, -1:])
        intercepts = (roots.T @ solved[:, :-1] / (roots.T @ solved[:, -1:]))[0]
        duals = solved[:, :-1] - solved[:, -1:] * intercepts

        validation = slice(self._first_validated - first, None)
        errors = _held_out_errors(
            factor.inverse_from(validation.start) if len(roots[validation]) else np.empty((0, 0)),
            constant[validation],
            duals[validation],
            self._targets.groups[self._first_validated :],
        )
        fit = _DualFit(duals, intercepts, targets[validation] - errors / roots[validation])
        if duals.size <= _MOST_CACHED:
            self._fits[penalty, first] = fit
        return fit


def _held_out_errors(inverse: Array, constant: Array, duals: Array, groups: Indices) -> Array:
    """Solve ``P[g, g] @ errors[g] = duals[g]`` for each group g, all those of one size at once.

    P, which is ``inverse.T @ inverse - constant @ constant.T``, turns targets into duals.
    """
    if len(np.unique(groups)) == len(groups):  # each block is one number
        return duals / (np.einsum("ij,ij->j", inverse, inverse)[:, np.newaxis] - constant**2)
    errors = np.empty_like(duals)
    by_group = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[by_group]]
    for size in np.unique(sizes):
        members = by_group[sizes == size].reshape(-1, size)
        columns = inverse.T[members].astype(np.float64)
        blocks = columns @ columns.swapaxes(1, 2)
        blocks -= constant[members] * constant[members].swapaxes(1, 2)
        errors[members] = np.linalg.solve(blocks, duals[members])
    return errors


class PrimalSystem:
    """Features x features, summed over blocks of cases. One fold is left out at a time.

    Each case is added to one of `n_folds` folds, or to the fold `n_folds`, which is never left
    out. `validation` holds the validation cases' features, and `validation_folds` their folds.
    """

    def __init__(
        self, n_outputs: int, n_folds: int, validation: Array, validation_folds: Indices
    ) -> None:
        self._validation, self._validation_folds = validation, validation_folds
        self._held_out: dict[float, Array] = {}
        size = validation.shape[1] + 1  # a last feature of ones stands for the intercept
        self._grams = np.zeros((n_folds + 1, size, size), validation.dtype)
        self._crosses = np.zeros((n_folds + 1, size, n_outputs))

    def sums(self, fold: int) -> dict[Any, Array]:
        """Views of one fold's sums, for `add_cases`."""
        gram = self._grams[fold]
        lower = {r.start: gram[r, : r.stop] for r in gram_panels(len(gram), CASES_PER_BLOCK)}
        return {"cross": self._crosses[fold], **lower}

    def finish(self) -> None:
        """Call this once all cases have been added.

        Each fold's sums become those of all other folds, and the last fold's those of all cases.
        """
        for sums in (self._grams, self._crosses):
            for own in sums[:-1]:
                sums[-1] += own
            for own in sums[:-1]:
                np.subtract(sums[-1], own, out=own)

    def held_out(self, penalty: float) -> Array:
        if penalty in self._held_out:
            return self._held_out[penalty]
        scores = np.empty((len(self._validation), self._crosses.shape[2]))
        for fold in np.unique(self._validation_folds).tolist():
            weights, rows = self._weights(fold, penalty), self._validation_folds == fold
            scores[rows] = product(weights[:-1].T, self._validation[rows].T).T + weights[-1]
        if scores.size <= _MOST_CACHED:
            self._held_out[penalty] = scores
        return scores

    def solve(self, penalty: float) -> Solution:
        weights = self._weights(-1, penalty)
        return Solution(weights[:-1], weights[-1], self.held_out(penalty))

    def _weights(self, fold: int, penalty: float) -> Array:
        penalties = np.append(np.full(self._validation.shape[1], penalty), 0)
        return Cholesky(self._grams[fold], penalties).solve(self._crosses[fold])


@quiet_blas()
def add_cases(sums: dict[Any, Array], features: Array, targets: Array, weights: Array) -> None:
    """Add a block of cases to a fold's sums, or to an empty dict.

    It gets the panels of the Gram matrix's lower triangle, which is all that a Dask worker sends.
    """
    roots = np.sqrt(weights)[:, np.newaxis]
    block = np.ones((len(features), features.shape[1] + 1), features.dtype)
    block[:, :-1] = features
    block *= roots.astype(block.dtype)
    for rows in gram_panels(block.shape[1], CASES_PER_BLOCK):
        if rows.start not in sums:
            sums[rows.start] = np.zeros((rows.stop - rows.start, rows.stop), block.dtype)
        add_gram_panel(sums[rows.start], block.T, rows)
    cross = product((roots * targets).T, block).T
    sums.setdefault("cross", np.zeros(cross.shape))[:] += cross
