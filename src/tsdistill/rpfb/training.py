"""From drawn filters and cases to a ridge on the filters that are kept, and back to scores."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, Indices
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.elimination import eliminate, highest
from tsdistill.rpfb.entropy import can_be_scored, score_each_filter
from tsdistill.rpfb.features import RPFB, cases_for, features_of
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import HeldOut, Ridge, Supervision, fit_ridge
from tsdistill.rpfb.ridge.algebra import panels
from tsdistill.rpfb.trends import N_UNITS, Trends

_FILTER_STEPS_PER_REPORT = 1 << 31
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored


class Model(NamedTuple):
    """A ridge on the filters' features, and on the trends' units after them if there are any."""

    rpfb: RPFB
    trends: Trends | None
    ridge: Ridge

    def scores(self, X: ArrayLike | Cases, workers: int) -> Array:
        """The (cases, outputs) scores, from a block of features at a time."""
        rpfb, trends, ridge = self
        cases = cases_for(rpfb, X)
        scores = np.empty((len(cases), len(ridge.intercepts)))
        # Blocks are the same for any number of threads: BLAS rounds by the shape of its task.
        blocks = panels(len(cases), max(1, _VALUES_PER_PREDICT_BLOCK // len(ridge.weights)))
        workers_per_block = workers if len(blocks) < 2 * count_workers(workers) else 1

        def run(start: int, stop: int) -> None:
            for rows in blocks[start:stop]:
                features = _describe(rpfb, trends, cases[rows], np.float64, workers_per_block)
                scores[rows] = ridge.scores(features)

        nanoseconds = 0.2 * rpfb.n_filters * float(cases.lengths.sum())
        run_parts(run, len(blocks), nanoseconds, workers if workers_per_block == 1 else 1)
        return scores


class Trainer(NamedTuple):
    """The filters and the choices of one call of `fit`."""

    drawn: RPFB
    n_kept: int
    method: str
    rng: np.random.Generator
    workers: int
    progress: Progress

    @property
    def distils(self) -> bool:
        return self.n_kept < self.drawn.n_filters

    def fit(
        self, cases: Cases, supervision: Supervision, *, is_regression: bool = False
    ) -> tuple[Model, HeldOut]:
        """A regression adds the trends, and lets each target have its own penalty."""
        rpfb = self.drawn.select(self._choose(cases, supervision)) if self.distils else self.drawn
        trends = Trends.draw(rpfb, cases, self.rng) if is_regression else None
        features = _Features(rpfb, trends, cases, self.workers, self.progress)
        ridge, held_out = fit_ridge(
            features.of,
            features.says,
            supervision,
            self.rng,
            self.progress,
            shares_penalty=not is_regression,
        )
        return Model(rpfb, trends, ridge), held_out

    def cross_validate(self, cases: Cases, supervision: Supervision) -> HeldOut:
        """Score cases by a whole `fit` without their fold, the choice of filters included.

        The ridge's own held-out cases helped to choose its filters, so they flatter it: it can
        find filters that get four in five of random labels right.
        """
        folds, n_judged = supervision.deal_folds(self.rng)
        is_judged = supervision.can_be_held_out(folds) & (folds < n_judged)
        scores = np.zeros(supervision.targets.shape, np.float32)
        for fold in np.unique(folds[is_judged]):
            self.progress.report("calibrating on fold", fold + 1, n_judged)
            rows, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if self.method == "entropy" and not can_be_scored(supervision.strata[others]):
                is_judged[rows] = False
                continue
            model, _ = self.fit(cases[others], supervision.sample(others))
            scores[rows] = model.scores(cases[rows], self.workers)
        targets, weights = supervision.targets, supervision.weights
        return HeldOut(scores[is_judged], targets[is_judged], weights[is_judged])

    def _choose(self, cases: Cases, supervision: Supervision) -> Indices:
        drawn, n_kept, method, rng, workers, progress = self
        if method == "ridge":
            return eliminate(drawn, cases, supervision, n_kept, rng, workers, progress)
        codes = supervision.strata
        scores = score_each_filter(
            drawn, cases, np.unique(codes), codes, None, rng, workers, progress
        )
        return highest(scores, n_kept)


class _Features:
    """The float32 features of training cases, on request, with reports of the progress."""

    def __init__(
        self, rpfb: RPFB, trends: Trends | None, cases: Cases, workers: int, progress: Progress
    ) -> None:
        says = np.ones((rpfb.n_filters, rpfb.n_features_per_filter))
        if trends is not None:  # few as they are, together they start with as much say as the rest
            units = np.full(N_UNITS, says.size / N_UNITS)
            says = np.vstack([says, units.reshape(-1, says.shape[1])])
        self.says = says
        self._describe = partial(_describe, rpfb, trends, dtype=np.float32, workers=workers)
        self._cases, self._progress, self._n_done = cases, progress, 0
        mean_cost = rpfb.n_filters * float(cases.lengths.mean())
        self._per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)

    def of(self, rows: Indices) -> Array:
        parts = []
        for part in panels(len(rows), self._per_report):
            parts.append(self._describe(self._cases[rows[part]]))
            self._n_done += len(parts[-1])
            self._progress.report("cases transformed", self._n_done, len(self._cases))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _describe(rpfb: RPFB, trends: Trends | None, cases: Cases, dtype: type, workers: int) -> Array:
    features = features_of(rpfb, cases, np.dtype(dtype), workers)
    if trends is None:
        return features
    return np.hstack([features, trends.transform(cases)], dtype=dtype)
