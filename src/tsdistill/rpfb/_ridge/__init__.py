"""Ridge regression of a matrix of targets on features, with the penalty that validates best.

`problem` has the targets and the scaling of the features, and `solvers` the two linear systems,
over `algebra`. `calibration` turns held-out scores into probabilities.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._storage import Record, floats
from tsdistill.rpfb._ridge.algebra import panels, quiet_blas, row_blocks
from tsdistill.rpfb._ridge.problem import (
    N_FOLDS,
    N_VALIDATION_CASES,
    Columns,
    Scaling,
    Targets,
    clip,
)
from tsdistill.rpfb._ridge.solvers import DualSystem, PrimalSystem, Solution, add_cases

__all__ = ["Columns", "HeldOut", "Ridge", "Targets", "fit_ridge"]

_PENALTIES = tuple(10.0**power for power in range(-5, 6))  # for features of total variance 1
_FIRST_PENALTY = 0.1
_LEAST_GAIN = 0.005  # a smaller relative fall in the error is not worth another penalty's time
_CLEAR_RISE = 0.03

#: Returns the features of cases that are in memory, as a new array.
Describe: TypeAlias = Callable[[Cases], Array]


class Ridge(NamedTuple):
    """Scores are ``clip(features, lower, upper) @ weights + intercepts``, one for each output."""

    lower: Annotated[Array, floats("features", low=-1e100, high=1e100)]
    upper: Annotated[Array, floats("features", low=-1e100, high=1e100)]
    weights: Annotated[Array, floats("features", "targets", low=-1e100, high=1e100)]
    intercepts: Annotated[Array, floats("targets", low=-1e100, high=1e100)]

    @classmethod
    def read(cls, record: Record, n_features: int) -> Ridge:
        record.extents["features"] = n_features
        ridge = record.read(cls)
        record.require((ridge.lower <= ridge.upper).all(), "'lower' is above 'upper'")
        return ridge

    @quiet_blas()
    def scores(self, features: Array) -> Array:
        """Score float64 features, which are overwritten."""
        clip(features, self.lower, self.upper)
        return features @ self.weights + self.intercepts


class HeldOut(NamedTuple):
    """Cases that were scored without their group, and whose stratum has other groups."""

    scores: Array
    targets: Array
    weights: Array

    def unexplained(self) -> Array:
        """Each output's squared error over that of predicting 0; or 1, if that is exact."""
        errors = self.weights @ np.square(self.scores - self.targets)
        squares = self.weights @ np.square(self.targets)
        return np.divide(errors, squares, out=np.ones(len(errors)), where=squares > 0)


class _Problem(NamedTuple):
    scaling: Scaling
    system: DualSystem | PrimalSystem
    validation: Indices  # the rows of the system's held-out scores
    parts: Indices  # for each case, what is left out with it


@quiet_blas()
def fit_ridge(
    cases: Cases,
    describe: Describe,
    columns: Columns,
    targets: Targets,
    rng: np.random.Generator,
    report: Callable[..., None],
    shares_penalty: bool = True,
) -> tuple[Ridge, HeldOut]:
    """Fit to all cases. Each one's features are asked for once, and only some are held.

    Outputs whose scores will be compared should share a penalty. Otherwise each gets its own.
    """
    set_up = _dual_problem if len(targets) <= columns.weights.size else _primal_problem
    scaling, system, rows, parts = set_up(cases, describe, columns, targets, rng)
    validation = targets.sample(rows)
    counts, n_outputs = targets.can_be_held_out(parts)[rows], targets.values.shape[1]
    errors: dict[float, Array] = {}

    def error_of(outputs: slice, penalty: float) -> float:
        if penalty not in errors:
            report("trying ridge penalty", len(errors) + 1)
            try:
                errors[penalty] = _squared_errors(system.held_out(penalty), counts, validation)
            except np.linalg.LinAlgError:  # the penalty is below the system's rounding error
                errors[penalty] = np.full(n_outputs, np.inf)
        return float(errors[penalty][outputs].sum())

    penalties = np.empty(n_outputs)
    for outputs in panels(n_outputs, n_outputs if shares_penalty else 1):
        penalties[outputs] = _best_penalty(partial(error_of, outputs), len(targets))
    weights, intercepts, scores = _solve(system, penalties)
    kept = slice(None) if counts.all() else counts
    held_out = HeldOut(scores[kept], validation.values[kept], validation.weights[kept])
    return Ridge(*scaling.undo(weights, intercepts)), held_out


def _squared_errors(scores: Array, counts: Array, targets: Targets) -> Array:
    """The weighted sum for each output, over the cases that count."""
    total = np.zeros(scores.shape[1])
    for rows in row_blocks(scores):
        errors = (scores[rows] - targets.values[rows])[counts[rows]]
        total += targets.weights[rows][counts[rows]] @ np.square(errors)
    return total


def _dual_problem(
    cases: Cases, describe: Describe, columns: Columns, targets: Targets, rng: np.random.Generator
) -> _Problem:
    is_grouped = targets.n_groups < len(targets)
    validation = targets.draw(len(targets) if is_grouped else N_VALIDATION_CASES, rng)
    rows = np.append(np.delete(np.arange(len(targets)), validation), validation)
    features, ordered = cases[rows].map(describe), targets.sample(rows)
    scaling = Scaling(features, ordered, columns)
    system = DualSystem(features, ordered, len(validation))
    return _Problem(scaling, system, validation, targets.groups)


def _primal_problem(
    cases: Cases, describe: Describe, columns: Columns, targets: Targets, rng: np.random.Generator
) -> _Problem:
    """Hold the features of a sample of cases; those of the rest pass by in blocks."""
    folds, n_validation_folds = targets.draw_folds(rng)
    held = targets.draw(N_FOLDS * N_VALIDATION_CASES, rng)
    features = cases[held].map(describe)
    scaling = Scaling(features, targets.sample(held), columns)
    is_validated = folds[held] < n_validation_folds
    system = PrimalSystem(
        n_outputs=targets.values.shape[1],
        n_folds=n_validation_folds,
        validation=features[is_validated],
        validation_folds=folds[held[is_validated]],
    )
    for fold in np.unique(folds[held]).tolist():
        own = held[folds[held] == fold]
        block = features[folds[held] == fold]
        add_cases(system.sums(fold), block, targets.values[own], targets.weights[own])
    del features, block

    def scaled(part: Cases) -> Array:
        return scaling.apply(describe(part))

    rest = np.delete(np.arange(len(targets)), held)
    for fold in np.unique(folds[rest]).tolist():
        own = rest[folds[rest] == fold]
        known = targets.values[own], targets.weights[own]
        cases.add_blocks(scaled, add_cases, system.sums(fold), own, *known)
    system.finish()
    return _Problem(scaling, system, held[is_validated], folds)


def _best_penalty(error_of: Callable[[float], float], n_cases: int) -> float:
    """Walk down from the first penalty while the error falls, then up until it clearly rises."""
    first = _PENALTIES.index(_FIRST_PENALTY)
    best = _FIRST_PENALTY
    for penalty in reversed(_PENALTIES[:first]):
        if not error_of(penalty) < (1 - _LEAST_GAIN) * error_of(best):
            break
        best = penalty
    # While the ridge fits every case exactly the error is nearly level, and a valley may lie
    # beyond. Past the features' sum of squares, which is n_cases, there is nothing left to shrink.
    for last, penalty in pairwise(_PENALTIES[first:]):
        if error_of(last) > (1 + _CLEAR_RISE) * error_of(best) or last > n_cases:
            break
        best = min(best, penalty, key=error_of)
    return best


def _solve(system: DualSystem | PrimalSystem, penalties: Array) -> Solution:
    """Solve for each output at its own penalty."""
    first, *others = sorted(set(penalties.tolist()))
    solution = _solve_from(system, first)
    for penalty in others:
        is_own = penalties == penalty
        pairs = zip(_solve_from(system, penalty), solution, strict=True)
        solution = Solution(*(np.where(is_own, new, old) for new, old in pairs))
    return solution


def _solve_from(system: DualSystem | PrimalSystem, least_penalty: float) -> Solution:
    """All cases round more than the validation cases, and may need a greater penalty."""
    for penalty in _PENALTIES[_PENALTIES.index(least_penalty) :]:
        try:
            return system.solve(penalty)
        except np.linalg.LinAlgError:
            continue
    raise ValueError("the ridge cannot be solved at any penalty: make the cases' weights more even")
