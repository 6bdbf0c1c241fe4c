"""RPFBClassifier: pooled features, optional distillation and a ridge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill._storage import Record, Stored, arrays_of, read_stored, values
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb.cases import Cases, as_cases
from tsdistill.rpfb.distillation import METHODS, count_kept, distill
from tsdistill.rpfb.features import RPFB, NotFittedError, filter_count
from tsdistill.rpfb.labels import as_labels, check_comparable, encode_classes
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import Ridge, Scaling, solve_ridge
from tsdistill.rpfb.sampling import Seed, generator_of, sample_of_cases

_FLOAT64 = np.dtype(np.float64)
_FILTER_STEPS_PER_REPORT = 1 << 31
_CASES_PER_FIT_BLOCK = 4096
_VALUES_PER_PREDICT_BLOCK = 1 << 17  # features that stay in the cache until they are scored


class Fitted(NamedTuple):
    """Replaced as a whole, so that a failed fit leaves the old model usable."""

    rpfb: RPFB
    classes: Array
    ridge: Ridge


class _Labels(NamedTuple):
    classes: Annotated[Array, values("biufUS", "targets")]


class RPFBClassifier(Stored):
    """Classify series by a ridge on pooled filter-bank features.

    Parameters
    ----------
    n_filters : int
        Filters to draw.
    keep : float or int
        The share or count of them to keep, as for `distill`. Prediction runs only those.
    method : {"entropy", "ridge"}
        How to choose them, as for `distill`.
    seed : int, numpy.random.Generator or None
    progress : bool
        Whether `fit` reports on standard error.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> noise = np.random.default_rng(0).normal(size=(40, 100))
    >>> X, y = np.r_[noise[:20], noise[20:].cumsum(axis=1)], ["noise"] * 20 + ["walk"] * 20
    >>> model = td.RPFBClassifier(seed=0).fit(X[::2], y[::2])
    >>> model.predict(X[[1, 39]]).tolist()
    ['noise', 'walk']
    """

    _fitted: Fitted | None = None

    def __init__(
        self,
        n_filters: int = 512,
        *,
        keep: float = 1.0,
        method: str = "entropy",
        seed: Seed = None,
        progress: bool = False,
    ) -> None:
        self.n_filters = filter_count(n_filters)
        count_kept(keep, self.n_filters)
        self.keep = keep
        self.method = one_of(method, "method", METHODS)
        self.seed = seed
        self.progress = progress

    @property
    def _model(self) -> Fitted:
        if self._fitted is None:
            raise NotFittedError("this RPFBClassifier is not fitted yet: call .fit(X, y) first")
        return self._fitted

    @property
    def classes_(self) -> Array:
        """The sorted labels, in the order of the columns of `decision_function`."""
        return self._model.classes.copy()

    @property
    def rpfb_(self) -> RPFB:
        """A copy of the fitted `RPFB`, which has only the filters that were kept."""
        return RPFB._of(self._model.rpfb._filters)

    def __repr__(self) -> str:
        return f"RPFBClassifier({self.n_filters}, keep={self.keep}, method={self.method!r})"

    def fit(
        self, X: ArrayLike, y: ArrayLike, *, workers: int = 1, progress: bool = False
    ) -> RPFBClassifier:
        """Draw the filters, distil them if `keep` asks for it, and fit the ridge.

        Parameters
        ----------
        X : array_like, shape (cases, time) or (cases, channels, time)
            Or a list of cases of unequal length. A missing or infinite value is a ValueError.
        y : array_like, shape (cases,)
            Integers or strings, of at least two classes.
        workers : int
            Threads for computing features, or -1 for all CPUs. The model does not depend on it.
        progress : bool
            Report on standard error, even if the constructor did not ask for it.

        Returns
        -------
        RPFBClassifier
            This object.
        """
        cases: Any = as_cases(X)
        classes, codes = encode_classes(y, len(cases))
        rng, is_shown = generator_of(self.seed), progress or self.progress
        rpfb = RPFB(self.n_filters, seed=rng).fit(cases)
        rpfb = distill(
            rpfb,
            cases,
            classes[codes],
            keep=self.keep,
            method=self.method,
            seed=rng,
            workers=workers,
            progress=is_shown,
        )
        ridge = _fit_ridge(rpfb, cases, codes, rng, workers, Progress(is_shown))
        self._fitted = Fitted(rpfb, classes, ridge)
        return self

    def decision_function(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Score each case for each class: about 1 for its own class and -1 for the others.

        Returns
        -------
        ndarray of float64, shape (cases, classes)
            With two classes, as in scikit-learn, shape (cases,): the score of ``classes_[1]``.
        """
        scores = _scores(self._model, X, workers)
        return scores[:, 1].copy() if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Return the label with the highest score for each case of `X`, the first of ties."""
        model = self._model
        return model.classes[_scores(model, X, workers).argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, *, workers: int = 1) -> float:
        """Return the share of cases that `predict` labels as `y` does."""
        classes = self._model.classes
        cases: Any = as_cases(X)
        labels = as_labels(y, "y", len(cases))
        if len(labels) == 0:
            raise ValueError("X has no cases: a score needs at least one")
        check_comparable(labels, "y", classes, "the fitted classes")
        return float(np.mean(self.predict(cases, workers=workers) == labels))

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def _arrays(self) -> dict[str, Any]:
        rpfb, classes, ridge = self._model
        return arrays_of(rpfb) | arrays_of(_Labels(classes)) | arrays_of(ridge)

    def _restore(self, record: Record) -> None:
        rpfb, classes = read_stored(RPFB, record), record.read(_Labels).classes
        record.require(rpfb.features == "pooled", "a classifier's 'features' must be pooled")
        record.require(
            len(classes) >= 2 and (classes[:-1] < classes[1:]).all(),
            "'classes' is not two or more labels in increasing order",
        )
        ridge = Ridge.read(record, rpfb.n_filters * rpfb.n_features_per_filter)
        RPFBClassifier.__init__(self, rpfb.n_filters)
        self._fitted = Fitted(rpfb, classes, ridge)


def _fit_ridge(
    rpfb: RPFB,
    cases: Cases,
    codes: Indices,
    rng: np.random.Generator,
    workers: int,
    progress: Progress,
) -> Ridge:
    """Hold the features of a sample of cases; those of the rest pass by in blocks."""
    n_features = rpfb.n_filters * rpfb.n_features_per_filter
    held = sample_of_cases(codes, max(n_features, _CASES_PER_FIT_BLOCK), rng)
    rest = np.delete(np.arange(len(cases)), held)
    mean_cost = rpfb.n_filters * float(cases.lengths.mean())
    cases_per_report = int(_FILTER_STEPS_PER_REPORT / mean_cost) + 4 * count_workers(workers)

    def features_of(rows: Indices, n_done: int) -> Array:
        features = np.empty((len(rows), n_features), np.float32)
        for start in range(0, len(rows), cases_per_report):
            part = slice(start, min(start + cases_per_report, len(rows)))
            rpfb._filters.transform(cases[rows[part]], features[part], workers)
            progress.report("cases transformed", n_done + part.stop, len(cases))
        return features

    features = features_of(held, 0)
    scaling = Scaling(features, codes[held])

    def others() -> Iterator[tuple[Array, Indices]]:
        for start in range(0, len(rest), _CASES_PER_FIT_BLOCK):
            rows = rest[start : start + _CASES_PER_FIT_BLOCK]
            yield scaling.apply(features_of(rows, len(held) + start)), codes[rows]

    solution = solve_ridge(features, codes[held], progress, others() if len(rest) else None)
    return scaling.ridge(*solution)


def _scores(model: Fitted, X: ArrayLike, workers: int) -> Array:
    rpfb, classes, ridge = model
    cases = rpfb._accept(X)
    scores = np.empty((len(cases), len(classes)))
    # Blocks are the same for any number of threads, since BLAS rounds by the shape of its task.
    size = max(1, _VALUES_PER_PREDICT_BLOCK // len(ridge.weights))
    n_blocks = -(-len(cases) // size)
    workers_per_block = workers if n_blocks < 2 * count_workers(workers) else 1

    def run(start: int, stop: int) -> None:
        for block in range(start, stop):
            rows = slice(block * size, (block + 1) * size)
            scores[rows] = ridge.scores(rpfb._transform(cases[rows], _FLOAT64, workers_per_block))

    nanoseconds = 0.2 * rpfb.n_filters * float(cases.lengths.sum())
    run_parts(run, n_blocks, nanoseconds, workers if workers_per_block == 1 else 1)
    return scores
