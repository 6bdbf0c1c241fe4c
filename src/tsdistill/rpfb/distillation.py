"""Scoring the filters of a bank, and keeping the best."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._input.labels import as_labels, check_comparable, class_targets, encode_classes
from tsdistill.rpfb._estimator import Seed, generator_of, with_parameters
from tsdistill.rpfb._ridge import Targets
from tsdistill.rpfb._selection import codes_in, entropy_scores, score_each_filter
from tsdistill.rpfb._training import Reporter, Trainer
from tsdistill.rpfb.features import RPFB, cases_for


@with_parameters
def entropy_score(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Rate predictions from 0 to 1 by how pure and how complete each predicted class is.

    The score is the mean, over the M classes of `y_true`, of ``(1 - H) * recall``. H is the
    entropy, in base M, of the true labels among the cases predicted as that class. A class that
    is never predicted adds 0, and a label that is not in `y_true` is simply a miss.

    Parameters
    ----------
    y_true, y_pred : array_like, shape (cases,)
        Labels of one kind, for at least one case. A missing label is a ValueError.

    Returns
    -------
    float

    See Also
    --------
    score_filters : This score for each filter of a bank.

    References
    ----------
    {paper}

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
    return float(entropy_scores(codes, codes_in(classes, predicted)[np.newaxis])[0])


@with_parameters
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
    split at random, within each class, into a half to fit on and a half to predict. A class of
    one case sits out, and at least two classes must remain.

    Parameters
    ----------
    rpfb : RPFB
        Fitted.
    {X}
    {labels}
    {classifier}
    {seed}
    {workers}
    {progress}

    Returns
    -------
    ndarray of float64, shape (n_filters,)
        From 0 to 1.

    See Also
    --------
    distill : Keep the best.
    tsdistill.plot.poles : Draw the scores.

    References
    ----------
    {paper}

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
    return score_each_filter(
        rpfb, cases, classes, codes, classifier, rng, workers, Reporter(progress)
    )


@with_parameters
def distill(
    rpfb: RPFB,
    X: ArrayLike | Cases,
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
    rpfb : RPFB
        Fitted. It is not changed.
    {X}
    {labels}
    {keep}
    {method}
    {classifier}
    {seed}
    {workers}
    {progress}

    Returns
    -------
    RPFB

    See Also
    --------
    RPFBClassifier, RPFBRegressor : These take `keep` themselves.
    RPFB.select : Choose by hand.

    References
    ----------
    {paper}

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X = np.random.default_rng(0).normal(size=(40, 100))
    >>> X[20:] *= 3
    >>> rpfb = td.RPFB(64, seed=0).fit(X)
    >>> td.distill(rpfb, X, [0] * 20 + [1] * 20, keep=8, method="ridge").n_filters
    8
    """
    cases, classes, codes = _labelled_cases(rpfb, X, y)
    trainer = Trainer(rpfb, keep, method, generator_of(seed), workers, progress, classifier)
    weights, groups = np.ones(len(codes)), np.arange(len(codes))
    kept = trainer.distil(cases, Targets(class_targets(codes), weights, groups, codes), classes)
    return kept.select(slice(None))  # a copy, even if all are kept


def _labelled_cases(rpfb: RPFB, X: ArrayLike | Cases, y: ArrayLike) -> tuple[Cases, Array, Indices]:
    if not isinstance(rpfb, RPFB):
        raise TypeError(f"rpfb must be a fitted RPFB, not a {type(rpfb).__name__}")
    cases = cases_for(rpfb, X)
    return cases, *encode_classes(y, len(cases))
