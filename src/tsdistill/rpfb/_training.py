"""From drawn filters and cases to a ridge on the filters that are kept, and back to scores."""

from __future__ import annotations

import numbers
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array
from tsdistill._input.cases import Cases
from tsdistill._storage import floats
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb._filters import PooledFilters
from tsdistill.rpfb._ridge import Columns, HeldOut, Ridge, Targets, fit_ridge
from tsdistill.rpfb._ridge.algebra import panels
from tsdistill.rpfb._selection import eliminate, highest, score_each_filter
from tsdistill.rpfb._spectrum import map_inputs
from tsdistill.rpfb._trends import LinearPart, Trends
from tsdistill.rpfb.features import RPFB, cases_for, filters_of, run_filters

METHODS = ("entropy", "ridge")
_CLIP_IN_REGRESSION = 3.0
_CLIP_OF_TRENDS = 8.0
_FILTER_STEPS_PER_REPORT = 1 << 31
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored
_FEWEST_PER_PREDICT_BLOCK = 16  # cases: BLAS packs the weights anew for each block


class Bands(NamedTuple):
    """The frequency of the signal that each filter on a spectrum stands for, in cycles a step."""

    signal_frequencies: Annotated[Array, floats("filters", low=0, high=0.5)]


class Model(NamedTuple):
    """A ridge on the filters' features, and on the trends' units after them if there are any.

    A regressor may add the scores of a linear part.
    """

    rpfb: RPFB
    trends: Trends | None
    ridge: Ridge
    linear: LinearPart | None = None
    bands: Bands | None = None  # with a spectrum

    def scores(self, X: ArrayLike | Cases, workers: int) -> Array:
        """The (cases, outputs) scores."""
        cases, score = cases_for(self.rpfb, X), partial(self._scores, workers=workers)
        if self.linear is not None:
            self.linear.check_lengths(cases)
        return map_inputs(score, cases, self.rpfb._model.segment, workers)

    def _scores(self, inputs: Cases, workers: int) -> Array:
        """From a block of features at a time."""
        filters, ridge = pooled_filters(self.rpfb), self.ridge
        scores = np.empty((len(inputs), len(ridge.intercepts)))
        # Blocks are the same for any number of threads: BLAS rounds by the shape of its task.
        per_block = max(_FEWEST_PER_PREDICT_BLOCK, _VALUES_PER_PREDICT_BLOCK // len(ridge.weights))
        blocks = panels(len(inputs), per_block)
        workers_per_block = workers if len(blocks) < 2 * count_workers(workers) else 1

        def run(start: int, stop: int) -> None:
            for rows in blocks[start:stop]:
                block = inputs[rows]
                features = _describe(filters, self.trends, block, np.float64, workers_per_block)
                scores[rows] = ridge.scores(features)
                if self.linear is not None:
                    scores[rows] += self.linear.scores(filters, block)

        nanoseconds = 0.2 * len(filters.poles) * float(inputs.lengths.sum())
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
        self.workers, self.report = workers, Reporter(progress)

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
        self, rpfb: RPFB, cases: Cases, targets: Targets, *, n_real_targets: int | None = None
    ) -> tuple[Model, HeldOut]:
        """A regression has the trends, and a penalty for each target.

        Its `targets` may go on after the `n_real_targets`, with some that must not affect those.
        """
        is_regression = n_real_targets is not None
        trends = Trends.draw(rpfb, cases, self.rng) if is_regression else None
        describe = _describer(rpfb, trends, cases, self.workers, self.report)
        columns = columns_of(rpfb, trends)._replace(n_guides=n_real_targets)
        ridge, held_out = fit_ridge(
            cases,
            describe,
            columns,
            targets,
            self.rng,
            self.report,
            shares_penalty=not is_regression,
        )
        return Model(rpfb, trends, ridge), held_out


class Reporter:
    """Prints a line when a stage begins and ends, and at most one a second in between."""

    def __init__(self, is_shown: bool) -> None:
        self._is_shown, self._stage = is_shown, ""
        self._started = self._shown_at = time.monotonic()

    def __call__(self, stage: str, done: int, total: int | None = None) -> None:
        now = time.monotonic()
        if self._is_shown and (now - self._shown_at >= 1 or stage != self._stage or done == total):
            count = f"{done}/{total}" if total else done
            print(f"[{now - self._started:6.1f} s] {stage}: {count}", file=sys.stderr, flush=True)
            self._stage, self._shown_at = stage, now

    def __reduce__(self) -> tuple[Any, ...]:
        return Reporter, (False,)  # a copy in another process knows only a part of the count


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


def pooled_filters(rpfb: RPFB) -> PooledFilters:
    """Those of a model, which has no other kind."""
    return cast(PooledFilters, filters_of(rpfb))


def _describer(
    rpfb: RPFB, trends: Trends | None, cases: Cases, workers: int, report: Reporter
) -> Callable[[Cases], Array]:
    """What gives the float32 features of some of `cases`, and reports how many are done."""
    n_done, n_cases, segment = 0, len(cases), rpfb._model.segment
    mean_cost = rpfb.n_filters * float(cases.lengths.mean())
    per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)
    features = partial(_describe, pooled_filters(rpfb), trends, dtype=np.float32, workers=workers)

    def describe(some: Cases) -> Array:
        nonlocal n_done
        parts = []
        for rows in panels(len(some), per_report):
            parts.append(map_inputs(features, some[rows], segment, workers))
            n_done += len(parts[-1])
            report("cases transformed", n_done, n_cases)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    return describe


def _describe(
    filters: PooledFilters, trends: Trends | None, inputs: Cases, dtype: type, workers: int
) -> Array:
    features = run_filters(filters, inputs, np.dtype(dtype), workers)
    if trends is None:
        return features
    return np.hstack([features, trends.transform(inputs)], dtype=dtype)
