"""Distillation by "ridge": dropping the filters with the least weight, round by round."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill.rpfb.features import RPFB, features_of
from tsdistill.rpfb.learning.entropy import normalise
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import Columns, Supervision
from tsdistill.rpfb.ridge.algebra import quiet_blas
from tsdistill.rpfb.ridge.scaling import Scaling
from tsdistill.rpfb.ridge.solvers import DualSystem

_MOST_CASES = 2048
_SURVIVING_SHARE = 0.7
# Far above what predicts best: a ridge that fits every case would keep the filters that fit noise.
_PENALTY = 3.0


def highest(merits: Array, count: int) -> Indices:
    """The positions of the highest merits in their old order; of ties, the earliest."""
    return np.sort(np.argsort(-merits, kind="stable")[:count])


@quiet_blas()
def eliminate(
    rpfb: RPFB,
    cases: Cases,
    supervision: Supervision,
    n_kept: int,
    rng: np.random.Generator,
    workers: int,
    progress: Progress,
) -> Indices:
    """Return the filters that survive."""
    rows, n_filters = supervision.draw(_MOST_CASES, rng), rpfb.n_filters
    supervision = supervision.sample(rows)
    if rpfb.features == "pooled":
        features = features_of(rpfb, cases[rows], np.dtype(np.float32), workers)
    else:
        features = features_of(rpfb, cases[rows], np.dtype(np.float64), workers)
        normalise(features)
    Scaling(features, supervision, Columns.alike(n_filters, rpfb.n_features_per_filter))
    by_filter = features.reshape(len(features), n_filters, -1)
    alive = np.arange(n_filters)
    while len(alive) > n_kept:
        system = DualSystem(by_filter.reshape(len(features), -1), supervision, n_judged=0)
        merits = np.square(system.solve(_PENALTY).weights).reshape(len(alive), -1).sum(axis=1)
        chosen = highest(merits, max(n_kept, int(len(alive) * _SURVIVING_SHARE)))
        by_filter = by_filter.take(chosen, axis=1)
        by_filter *= (len(alive) / len(chosen)) ** 0.5  # back to a total variance of about 1
        alive = alive[chosen]
        progress.report("filters dropped", n_filters - len(alive), n_filters - n_kept)
    return alive
