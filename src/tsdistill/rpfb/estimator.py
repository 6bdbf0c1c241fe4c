"""What the classifier and the regressor share: filters, their distillation, and a ridge."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._storage import Record, Stored, arrays_of, read_stored
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.conventions import Conventions, not_fitted
from tsdistill.rpfb.distillation import DISTILLATION_PARAMETERS, METHODS, count_kept
from tsdistill.rpfb.elimination import eliminate, highest
from tsdistill.rpfb.entropy import score_each_filter
from tsdistill.rpfb.explanation import Explanation, explain_ridge
from tsdistill.rpfb.features import RPFB, cases_for, features_of, filters_of
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import HeldOut, Ridge, Supervision, fit_ridge
from tsdistill.rpfb.ridge.algebra import panels
from tsdistill.rpfb.sampling import Seed, generator_of

_FLOAT64 = np.dtype(np.float64)
_FILTER_STEPS_PER_REPORT = 1 << 31
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored

#: Entries for `documented`.
ESTIMATOR_PARAMETERS = DISTILLATION_PARAMETERS | {
    "n_filters": """
n_filters : int, optional
    Filters to draw. By default 512 for one channel, and more for many, so that each is heard.
""",
    "sample_weight": """
sample_weight : array_like, shape (cases,), optional
    How much each case counts. Only the ratios matter, and a weight of 0 leaves the case out.
""",
    "groups": """
groups : array_like, shape (cases,), optional
    A number or name that cases share if they are not independent, such as windows of one
    recording. The fit then judges itself by leaving out whole groups.
""",
}


class Fitted(NamedTuple):
    """Replaced as a whole, so that a failed fit leaves the old model usable."""

    rpfb: RPFB
    outputs: Any  # a declared named tuple that says what the ridge's scores mean
    ridge: Ridge


class Estimator(Conventions, Stored):
    """A subclass turns `y` into targets and scores into predictions."""

    n_filters: int | None
    keep: float
    method: str
    seed: Seed
    progress: bool
    axis: int | None = None
    nan_policy: str = "raise"
    _fitted: Fitted | None = None

    @property
    def rpfb_(self) -> RPFB:
        """A copy of the fitted `RPFB`, which has only the filters that were kept."""
        return self._model.rpfb.select(slice(None))

    def explain(self) -> Explanation:
        """Say which channels and frequencies the fitted model listens to.

        Returns
        -------
        Explanation
            The share of each channel, and the frequency and the share of each filter.

        See Also
        --------
        tsdistill.plot.importance : Draw it.

        Examples
        --------
        >>> import numpy as np, tsdistill as td
        >>> X, y = np.random.default_rng(0).normal(size=(60, 3, 200)), np.arange(60) % 2
        >>> X[y == 1, 2] += np.sin(2 * np.pi * 0.1 * np.arange(200))
        >>> found = td.RPFBClassifier(seed=0).fit(X, y).explain()
        >>> int(found.channels.argmax())
        2
        """
        model = self._model
        return explain_ridge(model.rpfb, model.ridge)

    @property
    def _model(self) -> Fitted:
        if self._fitted is None:
            raise not_fitted(self)
        return self._fitted

    def _learn(
        self,
        cases: Cases,
        supervision: Supervision,
        *,
        shares_penalty: bool,
        workers: int,
        progress: bool,
    ) -> tuple[RPFB, Ridge, HeldOut]:
        """Draw the filters, distil them if `keep` asks for it, and fit the ridge."""
        rng, reporter = generator_of(self.seed), Progress(progress or self.progress)
        one_of(self.method, "method", METHODS)
        rpfb = RPFB(self.n_filters, seed=rng).fit(cases)
        n_kept = count_kept(self.keep, rpfb.n_filters)
        if n_kept < rpfb.n_filters and self.method == "ridge":
            rpfb = rpfb.select(eliminate(rpfb, cases, supervision, n_kept, rng, workers, reporter))
        elif n_kept < rpfb.n_filters:
            codes = supervision.strata
            scores = score_each_filter(
                rpfb, cases, np.unique(codes), codes, None, rng, workers, reporter
            )
            rpfb = rpfb.select(highest(scores, n_kept))
        features = _Features(rpfb, cases, workers, reporter)
        ridge, held_out = fit_ridge(
            features.of, features.n_columns, supervision, rng, reporter, shares_penalty
        )
        return rpfb, ridge, held_out

    def _adopt(self, model: Fitted, X: Any) -> None:
        self._fitted = model
        shape = getattr(X, "shape", ())
        vars(self).pop("n_features_in_", None)
        if len(shape) > 1:  # what scikit-learn means by it
            self.n_features_in_: int = shape[1]

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.nan_policy == "omit"
        return tags

    def _arrays(self) -> dict[str, Any]:
        rpfb, outputs, ridge = self._model
        return arrays_of(rpfb) | arrays_of(outputs) | arrays_of(ridge)

    def _restore_with(self, record: Record, outputs: Any) -> None:
        rpfb = read_stored(RPFB, record)
        record.require(rpfb.features == "pooled", "an estimator's 'features' must be pooled")
        ridge = Ridge.read(record, rpfb.n_filters * rpfb.n_features_per_filter)
        self.n_filters, self.axis, self.nan_policy = rpfb.n_filters, rpfb.axis, rpfb.nan_policy
        self._fitted = Fitted(rpfb, outputs, ridge)


def ridge_scores(model: Fitted, X: ArrayLike, workers: int) -> Array:
    """The (cases, outputs) scores, from a block of features at a time."""
    rpfb, ridge = model.rpfb, model.ridge
    cases = cases_for(rpfb, X)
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
        self.n_columns = rpfb.n_filters * rpfb.n_features_per_filter
        self._rpfb, self._cases, self._workers, self._progress = rpfb, cases, workers, progress
        mean_cost = rpfb.n_filters * float(cases.lengths.mean())
        self._per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)
        self._n_done = 0

    def of(self, rows: Indices) -> Array:
        features = np.empty((len(rows), self.n_columns), np.float32)
        for part in panels(len(rows), self._per_report):
            filters_of(self._rpfb).transform(self._cases[rows[part]], features[part], self._workers)
            self._n_done += part.stop - part.start
            self._progress.report("cases transformed", self._n_done, len(self._cases))
        return features
