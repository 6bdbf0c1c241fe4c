"""Scoring the filters of a bank, and keeping the best."""

from __future__ import annotations

import copy
import numbers
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array, Indices
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.features import RPFB
from tsdistill.rpfb.labels import as_labels, check_comparable, encode_classes
from tsdistill.rpfb.pooling import PooledFilters
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import Scaling, quiet_blas, solve_ridge
from tsdistill.rpfb.sampling import Seed, draw_by_class, generator_of, sample_of_cases

METHODS = ("entropy", "ridge")
_VALUES_PER_BATCH = 1 << 18  # features held at once while filters are scored
_LEAST_VARIANCE = 1e-18  # of a normalised column: a constant one gets no weight
_MOST_SCORED_CASES = 16384
_MOST_ELIMINATION_CASES = 2048
_SURVIVING_SHARE = 0.7
# Far above what predicts best: a ridge that fits every case would keep the filters that fit noise.
_ELIMINATION_PENALTY = 3.0


def entropy_score(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Rate predictions from 0 to 1 by how pure and how complete each predicted class is.

    The score is the mean, over the M classes of `y_true`, of ``(1 - H) * recall``. H is the
    entropy, in base M, of the true labels among the cases predicted as that class. A class that
    is never predicted adds 0, and a label that is not in `y_true` is simply a miss.

    Examples
    --------
    >>> import tsdistill as td
    >>> round(td.entropy_score([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 1, 1]), 5)
    0.51404
    """
    classes, codes = np.unique(as_labels(y_true, "y_true"), return_inverse=True)
    predicted = as_labels(y_pred, "y_pred")
    if len(predicted) != len(codes) or len(codes) == 0:
        raise ValueError(
            f"y_true has {len(codes)} labels and y_pred has {len(predicted)}: "
            "both need one for each case, and at least one case"
        )
    check_comparable(predicted, "y_pred", classes, "those of y_true")
    return float(_entropy_scores(codes, _codes_in(classes, predicted)[np.newaxis])[0])


def score_filters(
    rpfb: RPFB,
    X: ArrayLike,
    y: ArrayLike,
    *,
    classifier: Any = None,
    seed: Seed = None,
    workers: int = 1,
    progress: bool = False,
) -> Array:
    """Give each filter the `entropy_score` of a classifier that sees its features alone.

    Equally many cases are drawn from each class, up to 16,384 in all. For each filter they are
    split at random, within each class, into a half to fit on and a half to predict.

    Parameters
    ----------
    rpfb : RPFB
        Fitted.
    X, y : array_like
        Series and their labels, with at least two cases of every class.
    classifier : object with ``fit`` and ``predict``, optional
        It is copied for each filter, never changed. The default is a ridge of penalty 1 on
        standardised features, solved for many filters at once.
    seed : int, numpy.random.Generator or None
    workers : int
        Threads for computing features, or -1 for all CPUs.
    progress : bool
        Whether to report on standard error.

    Returns
    -------
    ndarray of float64, shape (n_filters,)

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X = np.random.default_rng(0).normal(size=(40, 100))
    >>> X[20:] *= 3
    >>> scores = td.score_filters(td.RPFB(16, seed=0).fit(X), X, [0] * 20 + [1] * 20, seed=0)
    >>> float(scores.max())
    1.0
    """
    cases, classes, codes = _labelled_cases(rpfb, X, y)
    rng = generator_of(seed)
    return _score(rpfb, cases, classes, codes, classifier, rng, workers, Progress(progress))


def distill(
    rpfb: RPFB,
    X: ArrayLike,
    y: ArrayLike,
    *,
    keep: float = 0.75,
    method: str = "entropy",
    classifier: Any = None,
    seed: Seed = None,
    workers: int = 1,
    progress: bool = False,
) -> RPFB:
    """Return a fitted RPFB with only the most useful filters of `rpfb`, in their old order.

    Parameters
    ----------
    rpfb, X, y, classifier, seed, workers, progress
        As for `score_filters`. `rpfb` is not changed.
    keep : float or int
        A float is a share of the filters, above 0 and at most 1, rounded to the nearest count of
        at least one. An int is a count.
    method : {"entropy", "ridge"}
        ``"entropy"`` keeps the highest `score_filters`, the earliest of ties. ``"ridge"`` fits one
        ridge on all remaining filters, drops the 30% with the least weight, and repeats. It sees
        when two filters are alike, needs no split of the classes, and takes no `classifier`.
        Of more than 2,048 cases it uses a sample of about that many.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X = np.random.default_rng(0).normal(size=(40, 100))
    >>> X[20:] *= 3
    >>> rpfb = td.RPFB(64, seed=0).fit(X)
    >>> td.distill(rpfb, X, [0] * 20 + [1] * 20, keep=8, method="ridge").n_filters
    8
    """
    one_of(method, "method", METHODS)
    if method == "ridge" and classifier is not None:
        raise ValueError('classifier is for method="entropy": leave it out with method="ridge"')
    cases, classes, codes = _labelled_cases(rpfb, X, y)
    n_kept = count_kept(keep, rpfb.n_filters)
    rng, reporter = generator_of(seed), Progress(progress)
    if n_kept == rpfb.n_filters:
        return rpfb.select(slice(None))
    if method == "ridge":
        return rpfb.select(_eliminate(rpfb, cases, codes, n_kept, rng, workers, reporter))
    scores = _score(rpfb, cases, classes, codes, classifier, rng, workers, reporter)
    return rpfb.select(_highest(scores, n_kept))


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


def _labelled_cases(rpfb: RPFB, X: ArrayLike, y: ArrayLike) -> tuple[Cases, Array, Indices]:
    if not isinstance(rpfb, RPFB):
        raise TypeError(f"rpfb must be a fitted RPFB, not a {type(rpfb).__name__}")
    cases = rpfb._accept(X)
    return cases, *encode_classes(y, len(cases))


def _highest(merits: Array, count: int) -> Indices:
    return np.sort(np.argsort(-merits, kind="stable")[:count])


def _codes_in(classes: Array, labels: Array) -> Indices:
    """The position of each label among the sorted classes, or their count for a stranger."""
    codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    return np.where(classes[codes] == labels, codes, len(classes))


def _entropy_scores(codes: Indices, predictions: Indices) -> Array:
    """`entropy_score` of each row of `predictions`, in memory that grows with the cases alone."""
    class_sizes = np.bincount(codes)
    n_classes, n_rows = len(class_sizes), len(predictions)
    n_groups = n_rows * (n_classes + 1)
    groups = predictions + (n_classes + 1) * np.arange(n_rows)[:, np.newaxis]
    cells, cell_sizes = np.unique(groups * n_classes + codes, return_counts=True)
    cell_groups = cells // n_classes
    shares = cell_sizes / np.bincount(cell_groups, cell_sizes)[cell_groups]
    entropies = np.bincount(cell_groups, -shares * np.log(shares), n_groups)
    purities = np.maximum(1 - entropies / np.log(max(n_classes, 2)), 0)
    hits = np.bincount(groups[predictions == codes], minlength=n_groups)
    merits = (purities * hits).reshape(n_rows, -1)[:, :n_classes] / class_sizes
    return merits.mean(axis=1)


def _score(
    rpfb: RPFB,
    cases: Cases,
    classes: Array,
    codes: Indices,
    classifier: Any,
    rng: np.random.Generator,
    workers: int,
    progress: Progress,
) -> Array:
    is_usable = all(callable(getattr(classifier, name, None)) for name in ("fit", "predict"))
    if classifier is not None and (isinstance(classifier, type) or not is_usable):
        raise TypeError(f"classifier must be an instance with fit and predict, not {classifier!r}")
    sizes = np.bincount(codes)
    n_classes, per_class = len(sizes), min(int(sizes.min()), _MOST_SCORED_CASES // len(sizes))
    if per_class < 2:
        raise ValueError(
            f"class {classes[sizes.argmin()].item()!r} has only one case, and scoring filters "
            'splits each class in half: add cases, drop the class or use method="ridge"'
        )
    drawn = cases[draw_by_class(codes, np.full(n_classes, per_class), rng)]
    n_fitted = (per_class + 1) // 2
    fitted_codes = np.repeat(np.arange(n_classes), n_fitted)
    held_codes = np.repeat(np.arange(n_classes), per_class - n_fitted)
    positions = np.arange(len(drawn)).reshape(n_classes, per_class)

    scores, n_scored = np.empty(rpfb.n_filters), 0
    for batch in _batches(rpfb, len(drawn) * max(rpfb.n_features_per_filter, n_classes // 4)):
        features = rpfb.select(batch)._transform(drawn, np.dtype(np.float64), workers)
        if classifier is None:
            _normalise(features)
        splits = rng.permuted(np.broadcast_to(positions, (len(batch), *positions.shape)), axis=2)
        splits = splits * len(batch) + np.arange(len(batch)).reshape(-1, 1, 1)
        by_case_and_filter = features.reshape(len(drawn) * len(batch), -1)
        fitted, held = (
            by_case_and_filter.take(half.reshape(len(batch), -1), axis=0)
            for half in np.split(splits, [n_fitted], axis=2)
        )
        if classifier is None:
            predictions = _predict_by_ridges(fitted, n_classes, held)
        else:
            predictions = np.empty(held.shape[:2], np.intp)
            for i in range(len(batch)):
                model = copy.deepcopy(classifier)
                model.fit(fitted[i], classes[fitted_codes])
                labels = as_labels(model.predict(held[i]), "the prediction", len(held_codes))
                predictions[i] = _codes_in(classes, labels)
        scores[batch] = _entropy_scores(held_codes, predictions)
        n_scored += len(batch)
        progress.report("filters scored", n_scored, rpfb.n_filters)
    return scores


def _batches(rpfb: RPFB, n_values_per_filter: int) -> list[Indices]:
    size, order = max(1, _VALUES_PER_BATCH // n_values_per_filter), np.arange(rpfb.n_filters)
    if isinstance(rpfb._filters, PooledFilters):  # these run fastest in numbers, source by source
        size, order = -(-size // 64) * 64, np.argsort(rpfb._filters.sources, kind="stable")
    return np.split(order, range(size, rpfb.n_filters, size))


def _normalise(features: Array) -> None:
    """Take the data's unit and offset out of each column, so that squares stay in range."""
    features -= features[0].copy()
    features *= 1 / np.maximum(np.maximum(features.max(axis=0), -features.min(axis=0)), 1e-300)


@quiet_blas()
def _predict_by_ridges(fitted: Array, n_classes: int, held: Array) -> Indices:
    """Fit a ridge to each (cases, columns) matrix, whose equal classes come one after another.

    A penalty of 1 on standardised columns is a penalty of each column's variance on raw ones.
    Equal classes have equal mean targets, which cannot change the winner and are left out.
    """
    n_filters, n_cases, n_columns = fitted.shape
    targets = np.repeat(np.eye(n_classes) - 1 / n_classes, n_cases // n_classes, axis=0)
    centres = np.full((1, n_cases), 1 / n_cases) @ fitted
    fitted -= centres
    transposed = fitted.transpose(0, 2, 1)
    if n_columns <= n_cases:
        gram = transposed @ fitted
        diagonal = np.einsum("fii->fi", gram)
        diagonal += diagonal / n_cases + _LEAST_VARIANCE
        weights = np.linalg.solve(gram, transposed @ targets)
    else:
        variances = np.einsum("fij,fij->fj", fitted, fitted) / n_cases + _LEAST_VARIANCE
        scaled = transposed / variances[:, :, np.newaxis]
        stacked = np.broadcast_to(targets, (n_filters, *targets.shape))
        weights = scaled @ np.linalg.solve(fitted @ scaled + np.eye(n_cases), stacked)
    return (held @ weights - centres @ weights).argmax(axis=2)


def _eliminate(
    rpfb: RPFB,
    cases: Cases,
    codes: Indices,
    n_kept: int,
    rng: np.random.Generator,
    workers: int,
    progress: Progress,
) -> Indices:
    rows = sample_of_cases(codes, _MOST_ELIMINATION_CASES, rng)
    if rpfb.features == "pooled":
        features = rpfb._transform(cases[rows], np.dtype(np.float32), workers)
    else:
        features = rpfb._transform(cases[rows], np.dtype(np.float64), workers)
        _normalise(features)
    Scaling(features, codes[rows])
    by_filter = features.reshape(len(rows), rpfb.n_filters, -1)

    alive = np.arange(rpfb.n_filters)
    while len(alive) > n_kept:
        weights, _ = solve_ridge(
            by_filter.reshape(len(rows), -1),
            codes[rows],
            Progress(False),
            penalties=[_ELIMINATION_PENALTY],
        )
        merits = np.square(weights).reshape(len(alive), -1).sum(axis=1)
        chosen = _highest(merits, max(n_kept, int(len(alive) * _SURVIVING_SHARE)))
        by_filter = by_filter.take(chosen, axis=1)
        by_filter *= (len(alive) / len(chosen)) ** 0.5  # back to a total variance of about 1
        alive = alive[chosen]
        progress.report("filters dropped", rpfb.n_filters - len(alive), rpfb.n_filters - n_kept)
    return alive
