"""From drawn filters and cases to a ridge on the filters that are kept, and back to scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.elimination import eliminate, highest
from tsdistill.rpfb.entropy import can_be_scored, score_each_filter
from tsdistill.rpfb.features import RPFB, features_of, filters_of
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import HeldOut, Ridge, Supervision, fit_ridge
from tsdistill.rpfb.ridge.algebra import panels

_FLOAT64 = np.dtype(np.float64)
_FILTER_STEPS_PER_REPORT = 1 << 31
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored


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
        self, cases: Cases, supervision: Supervision, *, shares_penalty: bool = True
    ) -> tuple[RPFB, Ridge, HeldOut]:
        rpfb = self.drawn.select(self._choose(cases, supervision)) if self.distils else self.drawn
        features = _Features(rpfb, cases, self.workers, self.progress)
        return rpfb, *fit_ridge(features, supervision, self.rng, self.progress, shares_penalty)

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
            rpfb, ridge, _ = self.fit(cases[others], supervision.sample(others))
            scores[rows] = ridge_scores(rpfb, ridge, cases[rows], self.workers)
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


def ridge_scores(rpfb: RPFB, ridge: Ridge, cases: Cases, workers: int) -> Array:
    """The (cases, outputs) scores, from a block of features at a time."""
    scores = np.empty((len(cases), len(ridge.intercepts)))
    # Blocks are the same for any number of threads, since BLAS rounds by the shape of its task.
    blocks = panels(len(cases), max(1, _VALUES_PER_PREDICT_BLOCK // len(ridge.weights)))
    workers_per_block = workers if len(blocks) < 2 * count_workers(workers) else 1

    def run(start: int, stop: int) -> None:
        for rows in blocks[start:stop]:
            scores[rows] = ridge.scores(features_of(rpfb, cases[rows], _FLOAT64, workers_per_block))

    nanoseconds = 0.2 * rpfb.n_filters * float(cases.lengths.sum())
    run_parts(run, len(blocks), nanoseconds, workers if workers_per_block == 1 else 1)
    return scores


class _Features:
    """The float32 features of training cases, on request, with reports of the progress."""

    def __init__(self, rpfb: RPFB, cases: Cases, workers: int, progress: Progress) -> None:
        self.shape = (len(cases), rpfb.n_filters, rpfb.n_features_per_filter)
        self._rpfb, self._cases, self._workers, self._progress = rpfb, cases, workers, progress
        mean_cost = rpfb.n_filters * float(cases.lengths.mean())
        self._per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)
        self._n_done = 0

    def __getitem__(self, rows: Indices) -> Array:
        features = np.empty((len(rows), self.shape[1] * self.shape[2]), np.float32)
        for part in panels(len(rows), self._per_report):
            filters_of(self._rpfb).transform(self._cases[rows[part]], features[part], self._workers)
            self._n_done += part.stop - part.start
            self._progress.report("cases transformed", self._n_done, len(self._cases))
        return features.reshape(len(rows), *self.shape[1:])
