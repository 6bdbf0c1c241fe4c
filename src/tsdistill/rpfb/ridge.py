"""A one-against-rest ridge classifier whose penalty is chosen by leave-one-out error.

With fewer cases than features it solves the dual system, of cases x cases; with more, the primal
one, of features x features, summed over blocks of cases. Both go through an inverse Cholesky
factor, which gives the solution and the leverages alike. An eigendecomposition would serve all
penalties at once, but costs more than the few that are tried, and Ctrl-C cannot stop it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._storage import Record, floats
from tsdistill.rpfb.progress import Progress

_CLIP = 2.0  # standard deviations; beyond them one odd feature would outvote the rest
_EMPHASIS = 0.35  # a feature is scaled by its variance within the classes to minus this power
_PENALTIES = tuple(10.0**power for power in range(-4, 3))  # for features of total variance 1
_LEAST_GAIN = 0.005  # a smaller relative fall in the error is not worth another penalty's time
_MOST_JUDGED_CASES = 2048  # each leverage costs as much as a row of the primal system
_PANEL = 64
_MOST_PRODUCTS = 1 << 33  # in one call of BLAS, during which Ctrl-C must wait

#: Solves for one penalty, and returns the leave-one-out error and the solution.
_Attempt: TypeAlias = Callable[[float], tuple[float, Array]]


@contextmanager
def quiet_blas() -> Iterator[None]:
    """On ARM, BLAS may raise floating-point flags in lanes that it discards, and NumPy warns."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        yield


class Ridge(NamedTuple):
    """Scores are ``clip(features, lower, upper) @ weights + intercepts``, one for each class."""

    lower: Annotated[Array, floats("features", low=-1e100, high=1e100)]
    upper: Annotated[Array, floats("features", low=-1e100, high=1e100)]
    weights: Annotated[Array, floats("features", "targets", low=-1e100, high=1e100)]
    intercepts: Annotated[Array, floats("targets", low=-1e100, high=1e100)]

    @classmethod
    def read(cls, record: Record, n_features: int) -> Ridge:
        record.extents["features"] = n_features
        ridge = record.read(cls)
        record.require((ridge.lower <= ridge.upper).all(), "'lower' is above 'upper'")
        return ridge

    @quiet_blas()
    def scores(self, features: Array) -> Array:
        """Score float64 features, which are overwritten."""
        _clip(features, self.lower, self.upper)
        return features @ self.weights + self.intercepts


class Scaling:
    """Clip, centre and scale features, giving more say to those that are steady within classes."""

    @quiet_blas()
    def __init__(self, features: Array, codes: Indices) -> None:
        """Learn from a sample of features, which is scaled in place."""
        self.centre = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
        features -= self.centre
        self.bound = _CLIP * np.sqrt(_mean_squares(features))
        _clip(features, -self.bound, self.bound)

        sizes = np.bincount(codes).astype(features.dtype)
        sums = _product(np.equal.outer(np.arange(len(sizes)), codes).astype(sizes.dtype), features)
        self.shift = sums.sum(axis=0) / len(codes)
        features -= self.shift
        variance = _mean_squares(features)
        between = sizes @ np.square(sums / sizes[:, np.newaxis] - self.shift) / len(codes)
        # A feature that varies by rounding alone must not be blown up into noise.
        varies = self.bound > 8 * np.finfo(np.float32).eps * np.abs(self.centre) + 1e-12
        variance = np.where(varies, variance, np.inf)
        emphasis = varies * (np.maximum(1 - between / variance, 0) + 0.05) ** -_EMPHASIS
        total = max(float(np.square(emphasis).sum()), 1)
        self.factor = (emphasis / np.sqrt(variance * total)).astype(features.dtype)
        features *= self.factor

    def apply(self, features: Array) -> Array:
        """Scale further features in place."""
        features -= self.centre
        _clip(features, -self.bound, self.bound)
        features -= self.shift
        features *= self.factor
        return features

    @quiet_blas()
    def ridge(self, weights: Array, intercepts: Array) -> Ridge:
        """The classifier on raw features that equals the given one on scaled features."""
        centre = self.centre.astype(np.float64)
        raw_weights = weights * self.factor.astype(np.float64)[:, np.newaxis]
        raw_intercepts = intercepts - (centre + self.shift) @ raw_weights
        return Ridge(centre - self.bound, centre + self.bound, raw_weights, raw_intercepts)


@quiet_blas()
def solve_ridge(
    features: Array,
    codes: Indices,
    progress: Progress,
    others: Iterable[tuple[Array, Indices]] | None = None,
    penalties: Sequence[float] = _PENALTIES,
) -> tuple[Array, Array]:
    """Return the (features, classes) weights and the intercepts for scaled, centred features.

    `others` are further blocks of (features, codes). They count fully in the fit, but the penalty
    is judged by leaving out only cases of `features`.
    """
    targets = _targets(codes, int(codes.max()) + 1)
    if others is None and len(features) <= features.shape[1]:
        means = targets.mean(axis=0)
        duals = _best_solution(_dual_system(features, targets - means), penalties, progress)
        return _product(duals.T.astype(features.dtype), features).T.astype(np.float64), means
    attempt, centre, means = _primal_system(features, targets, others or ())
    weights = _best_solution(attempt, penalties, progress)
    return weights, means - centre @ weights


def _dual_system(features: Array, targets: Array) -> _Attempt:
    n_cases = len(features)
    # Centring leaves the constant direction without variance. It gets 1, to keep the system well
    # conditioned, and is taken out of the inverse again: so the intercept goes unpenalised.
    gram = np.full((n_cases, n_cases), 1 / n_cases)
    _add_gram(gram, features)

    def attempt(penalty: float) -> tuple[float, Array]:
        factor = _inverse_factor(gram, penalty)
        duals = factor.T @ (factor @ targets)
        diagonal = np.einsum("ij,ij->j", factor, factor) - 1 / (n_cases * (1 + penalty))
        return float(np.square(duals / diagonal[:, np.newaxis]).sum()), duals

    return attempt


def _primal_system(
    features: Array, targets: Array, others: Iterable[tuple[Array, Indices]]
) -> tuple[_Attempt, Array, Array]:
    """Also return the means of the features and of the targets, over all blocks."""
    n_features, n_classes = features.shape[1], targets.shape[1]
    gram, cross = np.zeros((n_features, n_features)), np.zeros((n_features, n_classes))
    centre, means, n_cases = np.zeros(n_features), np.zeros(n_classes), 0

    def blocks() -> Iterator[tuple[Array, Array]]:
        yield features, targets
        for block, codes in others:
            yield block, _targets(codes, n_classes)

    for block, block_targets in blocks():
        _add_gram(gram, block.T)
        cross += _product(block_targets.T.astype(block.dtype), block).T
        centre += block.sum(axis=0, dtype=np.float64)
        means += block_targets.sum(axis=0)
        n_cases += len(block)
    centre /= n_cases
    means /= n_cases
    gram -= np.outer(n_cases * centre, centre)
    cross -= np.outer(n_cases * centre, means)
    judged = np.random.default_rng(0).permutation(len(features))[:_MOST_JUDGED_CASES]
    centred = features[judged] - centre.astype(features.dtype)

    def attempt(penalty: float) -> tuple[float, Array]:
        factor = _inverse_factor(gram, penalty)
        weights = factor.T @ (factor @ cross)
        leverages = np.full(len(centred), 1 / n_cases)
        for rows in _panels(n_features, 4 * _PANEL):
            whitened = centred[:, : rows.stop] @ factor[rows, : rows.stop].T.astype(centred.dtype)
            leverages += np.einsum("ij,ij->i", whitened, whitened)
        errors = targets[judged] - means - _product(centred, weights.astype(centred.dtype))
        errors /= np.maximum(1 - leverages, 1e-9)[:, np.newaxis]
        return float(np.square(errors).sum()), weights

    return attempt, centre, means


def _best_solution(attempt: _Attempt, penalties: Sequence[float], progress: Progress) -> Array:
    """Walk downhill in leave-one-out error from the middle penalty: first down, or else up."""
    middle = len(penalties) // 2
    least_error, best, n_tried = np.inf, None, 0
    for path in (penalties[middle::-1], penalties[middle + 1 :]):
        for penalty in path:
            n_tried += 1
            progress.report("trying ridge penalty", n_tried)
            try:
                error, solution = attempt(penalty)
            except np.linalg.LinAlgError:  # the penalty is below the system's rounding error
                continue
            if best is not None and not error < (1 - _LEAST_GAIN) * least_error:
                break
            least_error, best = error, solution
        if n_tried > 2 and best is not None:  # a step down was a gain
            break
    if best is None:
        raise ValueError("the ridge cannot be solved at any penalty: fit on fewer cases")
    return best


def _inverse_factor(gram: Array, penalty: float) -> Array:
    """The lower triangular W with ``W.T @ W = inv(gram + penalty * I)``, a panel at a time.

    Only the lower triangle of `gram` is read.
    """
    factor = np.zeros(gram.shape)
    for rows in _panels(len(gram), _PANEL):
        # Products with the finished part of the factor go by blocks, to skip its zero half.
        blocks = list(_panels(rows.start, 4 * _PANEL))
        cholesky = np.empty((rows.stop - rows.start, rows.start))
        for block in blocks:
            cholesky[:, block] = gram[rows, : block.stop] @ factor[block, : block.stop].T
        rest = gram[rows, rows] - cholesky @ cholesky.T + penalty * np.eye(len(cholesky))
        factor[rows, rows] = np.linalg.inv(np.linalg.cholesky(rest))
        cholesky = -factor[rows, rows] @ cholesky
        for block in blocks:
            below = factor[block.start : rows.start, block]
            factor[rows, block] = cholesky[:, block.start :] @ below
    return factor


def _add_gram(gram: Array, vectors: Array) -> None:
    """Add the products of all pairs of rows to the lower triangle of `gram`."""
    for rows in _panels(len(vectors), max(1, min(512, _MOST_PRODUCTS // vectors.size))):
        gram[rows, : rows.start] += vectors[rows] @ vectors[: rows.start].T
        gram[rows, rows] += vectors[rows] @ vectors[rows].T


def _product(left: Array, right: Array) -> Array:
    """``left @ right``, in calls short enough for Ctrl-C."""
    height = max(1, _MOST_PRODUCTS // right.size)
    return np.concatenate([left[rows] @ right for rows in _panels(len(left), height)])


def _panels(size: int, width: int) -> Iterator[slice]:
    return (slice(start, min(start + width, size)) for start in range(0, size, width))


def _targets(codes: Indices, n_classes: int) -> Array:
    return np.where(np.equal.outer(codes, np.arange(n_classes)), 1.0, -1.0)


def _mean_squares(features: Array) -> Array:
    return np.einsum("ij,ij->j", features, features) / len(features)


def _clip(features: Array, lower: Array, upper: Array) -> None:
    np.minimum(np.maximum(features, lower, out=features), upper, out=features)  # np.clip is slower
