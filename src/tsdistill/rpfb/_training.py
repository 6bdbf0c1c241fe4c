"""From drawn filters and cases to a ridge on the filters that are kept, and back to scores."""

from __future__ import annotations

import numbers
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb._ridge import Columns, HeldOut, Ridge, Targets, fit_ridge
from tsdistill.rpfb._ridge.algebra import panels
from tsdistill.rpfb._selection import can_be_scored, eliminate, highest, score_each_filter
from tsdistill.rpfb._trends import Trends
from tsdistill.rpfb.features import RPFB, cases_for, features_of

METHODS = ("entropy", "ridge")
_CLIP_IN_REGRESSION = 3.0
_CLIP_OF_TRENDS = 8.0
_FILTER_STEPS_PER_REPORT = 1 << 31
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored
_FEWEST_PER_PREDICT_BLOCK = 16  # cases: BLAS packs the weights anew for each block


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
        per_block = max(_FEWEST_PER_PREDICT_BLOCK, _VALUES_PER_PREDICT_BLOCK // len(ridge.weights))
        blocks = panels(len(cases), per_block)
        workers_per_block = workers if len(blocks) < 2 * count_workers(workers) else 1

        def run(start: int, stop: int) -> None:
            for rows in blocks[start:stop]:
                features = _describe(rpfb, trends, cases[rows], np.float64, workers_per_block)
                scores[rows] = ridge.scores(features)

        nanoseconds = 0.2 * rpfb.n_filters * float(cases.lengths.sum())
        run_parts(run, len(blocks), nanoseconds, workers if workers_per_block == 1 else 1)
        return scores


class Trainer:
    """The drawn filters and the checked choices of one call of `fit` or `distill`."""

    def __init__(
        self,
        drawn: RPFB,
        keep: Any,
        method: str,
        rng: np.random.Generator,
        workers: int,
        progress: bool,
        classifier: Any = None,
    ) -> None:
        self.method = one_of(method, "method", METHODS)
        if method == "ridge" and classifier is not None:
            raise ValueError('classifier is for method="entropy": leave it out with method="ridge"')
        self.n_kept = count_kept(keep, drawn.n_filters)
        self.distils = self.n_kept < drawn.n_filters
        self.drawn, self.classifier, self.rng = drawn, classifier, rng
        self.workers, self.report = workers, reporter(progress)

    def distil(self, cases: Cases, targets: Targets, classes: Array | None = None) -> RPFB:
        """The filters that are kept. A user's classifier is shown the strata as `classes`."""
        drawn, codes, options = self.drawn, targets.strata, (self.rng, self.workers, self.report)
        if not self.distils:
            return drawn
        if self.method == "ridge":
            return drawn.select(eliminate(drawn, cases, targets, self.n_kept, *options))
        classes = np.unique(codes) if classes is None else classes
        scores = score_each_filter(drawn, cases, classes, codes, self.classifier, *options)
        return drawn.select(highest(scores, self.n_kept))

    def fit(
        self, rpfb: RPFB, cases: Cases, targets: Targets, *, is_regression: bool = False
    ) -> tuple[Model, HeldOut]:
        """A regression adds the trends, and lets each target have its own penalty."""
        trends = Trends.draw(rpfb, cases, self.rng) if is_regression else None
        features = _Features(rpfb, trends, cases, self.workers, self.report)
        ridge, held_out = fit_ridge(
            features.of,
            columns_of(rpfb, trends),
            targets,
            self.rng,
            self.report,
            shares_penalty=not is_regression,
        )
        return Model(rpfb, trends, ridge), held_out

    def cross_validate(self, cases: Cases, targets: Targets) -> HeldOut:
        """Score cases by filters that were chosen, and a ridge that was fitted, without their fold.

        The ridge's own held-out cases helped to choose its filters, so their scores are too good.
        """
        folds, n_validated = targets.draw_folds(self.rng)
        is_validated = targets.can_be_held_out(folds) & (folds < n_validated)
        scores = np.zeros(targets.values.shape, np.float32)
        for fold in np.unique(folds[is_validated]):
            self.report("calibrating on fold", fold + 1, n_validated)
            rows, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            if self.method == "entropy" and not can_be_scored(targets.strata[others]):
                is_validated[rows] = False
                continue
            rest = cases[others], targets.sample(others)
            model, _ = self.fit(self.distil(*rest), *rest)
            scores[rows] = model.scores(cases[rows], self.workers)
        return HeldOut(
            scores[is_validated], targets.values[is_validated], targets.weights[is_validated]
        )


def reporter(is_shown: bool) -> Callable[..., None]:
    """Return ``report(stage, done, total=None)``, which prints the progress on standard error.

    It prints when a stage begins and ends, and at most once a second in between.
    """
    started = shown_at = time.monotonic()
    shown_stage = ""

    def report(stage: str, done: int, total: int | None = None) -> None:
        nonlocal shown_at, shown_stage
        now = time.monotonic()
        if is_shown and (now - shown_at >= 1 or stage != shown_stage or done == total):
            count = f"{done}/{total}" if total else done
            print(f"[{now - started:6.1f} s] {stage}: {count}", file=sys.stderr, flush=True)
            shown_stage, shown_at = stage, now

    return report


def count_kept(keep: Any, n_filters: int) -> int:
    """Check `keep` and turn it into a number of filters."""
    if isinstance(keep, bool) or not isinstance(keep, numbers.Real):
        raise TypeError(f"keep must be a share (float) or a count (int), not {keep!r:.60}")
    if isinstance(keep, numbers.Integral):
        if 1 <= int(keep) <= n_filters:
            return int(keep)
    elif 0 < float(keep) <= 1:
        return max(1, int(float(keep) * n_filters + 0.5))
    raise ValueError(
        f"keep must be a share above 0.0 and at most 1.0, or a count from 1 to the "
        f"{n_filters} filters, not {keep}"
    )


def columns_of(rpfb: RPFB, trends: Trends | None) -> Columns:
    """A regression is clipped later than a classification, since its extreme cases count most."""
    width = rpfb.n_features_per_filter
    if trends is None:
        return Columns.alike(rpfb.n_filters, width)
    filters = Columns.alike(rpfb.n_filters, width, _CLIP_IN_REGRESSION)
    units = Columns.alike(len(trends.trend_offsets) // width, width, _CLIP_OF_TRENDS)
    # Few as the units are, together they start with as much weight as the filters.
    weights = np.vstack(
        [filters.weights, units.weights * (filters.weights.size / units.weights.size)]
    )
    return Columns(weights, np.vstack([filters.clips, units.clips]))


class _Features:
    """The float32 features of training cases, on request, with reports of the progress."""

    def __init__(
        self,
        rpfb: RPFB,
        trends: Trends | None,
        cases: Cases,
        workers: int,
        report: Callable[..., None],
    ) -> None:
        self._describe = partial(_describe, rpfb, trends, dtype=np.float32, workers=workers)
        self._cases, self._report, self._n_done = cases, report, 0
        mean_cost = rpfb.n_filters * float(cases.lengths.mean())
        self._per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)

    def of(self, rows: Indices) -> Array:
        is_all = np.array_equal(rows, np.arange(len(self._cases)))  # one array is read faster
        cases, parts = self._cases if is_all else self._cases[rows], []
        for part in panels(len(rows), self._per_report):
            parts.append(self._describe(cases[part]))
            self._n_done += len(parts[-1])
            self._report("cases transformed", self._n_done, len(self._cases))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _describe(rpfb: RPFB, trends: Trends | None, cases: Cases, dtype: type, workers: int) -> Array:
    features = features_of(rpfb, cases, np.dtype(dtype), workers)
    if trends is None:
        return features
    return np.hstack([features, trends.transform(cases)], dtype=dtype)
