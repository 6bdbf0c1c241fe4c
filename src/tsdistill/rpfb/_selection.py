"""Choosing filters: by the D-RPFB paper's entropy score, or by recursive elimination."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._input.labels import as_labels
from tsdistill._input.weights import draw_by_class
from tsdistill.rpfb._filters import PooledFilters
from tsdistill.rpfb._ridge import Columns, Targets
from tsdistill.rpfb._ridge.algebra import quiet_blas
from tsdistill.rpfb._ridge.problem import Scaling
from tsdistill.rpfb._ridge.solvers import DualSystem
from tsdistill.rpfb.features import RPFB, features_of, filters_of

_VALUES_PER_BATCH = 1 << 18  # features held at once while filters are scored
_LEAST_VARIANCE = 1e-18  # of a normalised column: a constant one gets no weight
_MOST_SCORED_CASES = 16384

_MOST_CASES = 2048
_SURVIVING_SHARE = 0.7
# Far above what predicts best: a ridge that fits every case would keep the filters that fit noise.
_PENALTY = 3.0


def codes_in(classes: Array, labels: Array) -> Indices:
    """The position of each label among the sorted classes, or their count for an unknown one."""
    codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    return np.where(classes[codes] == labels, codes, len(classes))


def entropy_scores(codes: Indices, predictions: Indices) -> Array:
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


def can_be_scored(codes: Indices) -> bool:
    return bool(np.count_nonzero(np.bincount(codes) >= 2) >= 2)


def score_each_filter(
    rpfb: RPFB,
    cases: Cases,
    classes: Array,
    codes: Indices,
    classifier: Any,
    rng: np.random.Generator,
    workers: int,
    report: Callable[..., None],
) -> Array:
    """The entropy score of a classifier that is fitted to each filter's features alone."""
    is_usable = all(callable(getattr(classifier, name, None)) for name in ("fit", "predict"))
    if classifier is not None and (isinstance(classifier, type) or not is_usable):
        raise TypeError(f"classifier must be an instance with fit and predict, not {classifier!r}")
    sizes = np.bincount(codes)
    is_split = sizes >= 2  # a class of one case cannot be in both halves, and sits out
    if not can_be_scored(codes):
        raise ValueError(
            "scoring filters splits classes in half, but fewer than two classes have two cases: "
            'add cases, or use method="ridge"'
        )
    classes, n_classes = classes[is_split], int(is_split.sum())
    per_class = min(int(sizes[is_split].min()), _MOST_SCORED_CASES // n_classes)
    drawn = cases[draw_by_class(codes, per_class * is_split, rng)]
    n_fitted = (per_class + 1) // 2
    fitted_codes = np.repeat(np.arange(n_classes), n_fitted)
    held_codes = np.repeat(np.arange(n_classes), per_class - n_fitted)
    positions = np.arange(len(drawn)).reshape(n_classes, per_class)

    scores, n_scored = np.empty(rpfb.n_filters), 0
    for batch in _batches(rpfb, len(drawn) * max(rpfb.n_features_per_filter, n_classes // 4)):
        features = features_of(rpfb.select(batch), drawn, np.dtype(np.float64), workers)
        if classifier is None:
            normalise(features)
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
                predictions[i] = codes_in(classes, labels)
        scores[batch] = entropy_scores(held_codes, predictions)
        n_scored += len(batch)
        report("filters scored", n_scored, rpfb.n_filters)
    return scores


def _batches(rpfb: RPFB, n_values_per_filter: int) -> list[Indices]:
    size, order = max(1, _VALUES_PER_BATCH // n_values_per_filter), np.arange(rpfb.n_filters)
    filters = filters_of(rpfb)
    if isinstance(filters, PooledFilters):  # these run fastest in numbers, source by source
        size, order = -(-size // 64) * 64, np.argsort(filters.sources, kind="stable")
    return np.split(order, range(size, rpfb.n_filters, size))


def normalise(features: Array) -> None:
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


def highest(merits: Array, count: int) -> Indices:
    """The positions of the highest merits in their old order; of ties, the earliest."""
    return np.sort(np.argsort(-merits, kind="stable")[:count])


@quiet_blas()
def eliminate(
    rpfb: RPFB,
    cases: Cases,
    targets: Targets,
    n_kept: int,
    rng: np.random.Generator,
    workers: int,
    report: Callable[..., None],
) -> Indices:
    """Drop the filters with the least weight in a ridge, round by round. Return the rest."""
    rows, n_filters = targets.draw(_MOST_CASES, rng), rpfb.n_filters
    targets = targets.sample(rows)
    if filters_of(rpfb).kind == "pooled":
        features = features_of(rpfb, cases[rows], np.dtype(np.float32), workers)
    else:
        features = features_of(rpfb, cases[rows], np.dtype(np.float64), workers)
        normalise(features)
    Scaling(features, targets, Columns.alike(n_filters, rpfb.n_features_per_filter))
    by_filter = features.reshape(len(features), n_filters, -1)
    alive = np.arange(n_filters)
    while len(alive) > n_kept:
        system = DualSystem(by_filter.reshape(len(features), -1), targets, n_validated=0)
        merits = np.square(system.solve(_PENALTY).weights).reshape(len(alive), -1).sum(axis=1)
        chosen = highest(merits, max(n_kept, int(len(alive) * _SURVIVING_SHARE)))
        by_filter = by_filter.take(chosen, axis=1)
        by_filter *= (len(alive) / len(chosen)) ** 0.5  # back to a total variance of about 1
        alive = alive[chosen]
        report("filters dropped", n_filters - len(alive), n_filters - n_kept)
    return alive
