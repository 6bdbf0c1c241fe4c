"""RPFBRegressor: a ridge for each of one or several real targets."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import LARGEST, Array, Indices
from tsdistill._input.cases import Cases
from tsdistill._input.labels import as_targets
from tsdistill._input.weights import case_weights
from tsdistill._input.windows import window_order
from tsdistill._storage import Record, flags, floats
from tsdistill.rpfb._estimator import with_parameters
from tsdistill.rpfb._learner import Learner, validation_groups
from tsdistill.rpfb._ridge import Columns, Ridge, Targets, fit_ridge
from tsdistill.rpfb._ridge.algebra import panels
from tsdistill.rpfb._spectrum import map_inputs
from tsdistill.rpfb._training import Model, Trainer, pooled_filters
from tsdistill.rpfb._trends import LinearPart, scaled_means
from tsdistill.rpfb.features import RPFB

_NO_CLIP = 1e9
_MOST_LEFT_BY_LINEAR = 0.8  # of a target's variance
# The linear part alone extrapolates, which a few groups cannot show: a recording's future lies
# beyond all its blocks. So it may err this much more, or less in proportion with over ten groups.
_BENEFIT_OF_DOUBT = 0.25
_MOST_LINEAR_FITS = 3
_MEANS_PER_BLOCK = 1 << 17


class _Units(NamedTuple):
    """Predictions are ``target_means + target_deviations * scores``."""

    target_means: Annotated[Array, floats("targets", low=-2 * LARGEST, high=2 * LARGEST)]
    target_deviations: Annotated[Array, floats("targets", low=0, high=2 * LARGEST)]
    target_is_vector: Annotated[bool, flags()]  # whether y had one dimension


@with_parameters
class RPFBRegressor(Learner):
    """Predict numbers from series by a ridge on the pooled features of a random filter bank.

    Beside those features the ridge gets smooth functions of the channels' levels, trends and
    last values. Where it helps, a plain ridge on the samples goes first, and the filters learn
    what it leaves. Only that linear part extrapolates beyond the training cases.

    It is a scikit-learn estimator, but does not need scikit-learn. As there, the arguments are
    checked by `fit`.

    Parameters
    ----------
    {n_filters}
    {keep}
    method : {"ridge"}
        How to choose the filters to keep: by their weight in one ridge on all, repeatedly.
    {spectrum}
    {axis}
    {nan_policy}
    {seed}
    {progress}

    See Also
    --------
    RPFBClassifier : Predict labels.
    RPFB : The features, for any other model.

    References
    ----------
    {rpfb_paper}

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> rng = np.random.default_rng(0)
    >>> periods = rng.uniform(10, 30, 100)
    >>> X = np.sin(2 * np.pi * np.arange(200) / periods[:, None]) + rng.normal(0, 0.1, (100, 200))
    >>> td.RPFBRegressor(seed=0).fit(X[:80], periods[:80]).score(X[80:], periods[80:]) > 0.99
    True
    """

    _task = "regressor"

    @with_parameters
    def predict(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Return the predicted targets of each case.

        Parameters
        ----------
        {X}
            A model with a linear part that was fitted on overlapping windows needs their length.
        {workers}

        Returns
        -------
        ndarray of float64, shape (cases,) or (cases, targets)
            With as many dimensions as `y` had at `fit`. No cases give an empty array.
        """
        means, deviations, is_vector = self._model[1]
        predicted = means + deviations * self._scores(X, workers)
        return predicted[:, 0] if is_vector else predicted

    @with_parameters
    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        workers: int = 1,
    ) -> float:
        """Return R²: 1 for exact predictions, 0 for those as good as the mean of `y`, or less.

        Parameters
        ----------
        {X}
        y : array_like, shape (cases,) or (cases, targets)
            The true targets, of at least one case.
        {sample_weight}
        {workers}

        Returns
        -------
        float
            The mean over the targets. As in scikit-learn, a constant target scores 1 if it is
            predicted exactly, and otherwise 0.
        """
        predicted = self.predict(X, workers=workers)
        weights = case_weights(sample_weight, len(predicted))
        predicted = predicted.reshape(len(weights), -1)
        targets = as_targets(y, len(weights)).reshape(len(weights), -1)
        if targets.shape != predicted.shape:
            raise ValueError(
                f"y has {targets.shape[1]} target(s), but the model predicts {predicted.shape[1]}"
            )
        errors = _root_mean_square(predicted - targets, weights)
        deviations = _moments(targets, weights)[1]
        with np.errstate(all="ignore"):
            return float(
                np.where(deviations > 0, 1 - (errors / deviations) ** 2, errors == 0).mean()
            )

    def _read(self, y: Any, weights: Array) -> tuple[Array, Array]:
        one_of(self.method, "method", ["ridge"])
        return as_targets(y, len(weights)), weights

    def _learn(
        self, trainer: Trainer, cases: Cases, y: Array, weights: Array, groups: Indices | None
    ) -> tuple[Model, _Units]:
        if len(cases) < 2:
            raise ValueError("X has one case that counts (n_samples=1): fitting needs at least two")
        columns = y.reshape(len(cases), -1)
        means, deviations = _moments(columns, weights)
        standardised = (columns - means) / np.where(deviations > 0, deviations, 1)
        strata = np.zeros(len(cases), np.intp)
        targets = Targets(standardised, weights, validation_groups(cases, groups, strata), strata)
        model = _fit_in_two_stages(trainer, trainer.distil(cases, targets), cases, targets)
        is_grouped = groups is not None and groups.any()
        if (
            model.linear is not None
            and not self.spectrum
            and np.median(cases.lengths) == (length := int(cases.lengths.max()))
            and (window_order(cases) is not None if is_grouped else targets.n_groups < len(cases))
        ):
            model = model._replace(linear=model.linear._replace(window_length=length))
        return model, _Units(means, deviations, y.ndim == 1)

    def _restore(self, record: Record) -> None:
        units = record.read(_Units)
        record.require(
            len(units.target_means) == 1 or not units.target_is_vector,
            "'target_is_vector' is set, but there are several targets",
        )
        self._restore_as(RPFBRegressor, record, units)


def _fit_in_two_stages(trainer: Trainer, rpfb: RPFB, cases: Cases, targets: Targets) -> Model:
    """Fit the linear part, and then the filters' ridge to what that leaves of each target.

    The same ridge is also fitted to the targets themselves, which costs little. A target goes
    without the linear part if that explains little, or makes its error clearly worse.
    """
    linear, scores, left_by_linear = _fit_linear(trainer, rpfb, cases, targets)
    helped = np.flatnonzero(left_by_linear < _MOST_LEFT_BY_LINEAR)
    residuals = targets.values[:, helped] - scores[:, helped]
    means = np.average(residuals, axis=0, weights=targets.weights) if len(helped) else 0
    both = replace(targets, values=np.hstack([targets.values, residuals - means]))
    n_targets = scores.shape[1]
    model, held_out = trainer.fit(rpfb, cases, both, n_real_targets=n_targets)

    left, doubt = held_out.unexplained(), _BENEFIT_OF_DOUBT * min(10 / targets.n_groups, 1)
    is_used = left[helped] > (1 - doubt) * left_by_linear[helped] * left[n_targets:]
    chosen = np.arange(n_targets)
    chosen[helped[is_used]] = n_targets + np.flatnonzero(is_used)
    lower, upper, weights, intercepts = model.ridge
    intercepts[n_targets:] += means
    ridge = Ridge(lower, upper, weights.take(chosen, axis=1), intercepts[chosen])
    linear = LinearPart(linear.linear_weights * (chosen >= n_targets))
    return model._replace(ridge=ridge, linear=linear if is_used.any() else None)


def _fit_linear(
    trainer: Trainer, rpfb: RPFB, cases: Cases, targets: Targets
) -> tuple[LinearPart, Array, Array]:
    """Return a plain ridge on segment means, its scores, and the share that it leaves."""
    filters, segment = pooled_filters(rpfb), rpfb._model.segment
    length = segment // 2 if segment else int(np.median(cases.lengths))
    n_used = len(filters.used_channels)
    n_segments = LinearPart.n_segments_for(length, n_used)

    def levels_and_shapes(part: Cases) -> Array:
        """Scaled apart, since in a meter's readings the level dwarfs all that is to predict."""
        means = scaled_means(filters, part, n_segments).reshape(len(part), n_used, -1)
        levels = means.mean(axis=2, keepdims=True)
        return np.concatenate([levels, means - levels], axis=2).reshape(len(part), -1)

    describe = partial(map_inputs, levels_and_shapes, segment=segment, workers=trainer.workers)
    columns = Columns.alike(n_used, 1 + n_segments, _NO_CLIP)._replace(n_guides=0)
    priors = np.append(n_segments, np.ones(n_segments))
    shares = np.ones((n_used, 1))
    for _ in range(_MOST_LINEAR_FITS):
        columns.weights[:] = shares * priors
        rng = copy.deepcopy(trainer.rng)  # so that all ridges are validated on the same folds
        ridge, held_out = fit_ridge(
            cases, describe, columns, targets, rng, trainer.report, shares_penalty=False
        )
        if n_used == 1 or held_out.unexplained().min() >= _MOST_LEFT_BY_LINEAR:
            break
        # An adaptive ridge: channels that got little weight are shrunk further in the next fit.
        sizes = ridge.weights * (ridge.upper - ridge.lower)[:, np.newaxis]
        shares = np.square(sizes).reshape(n_used, -1).sum(axis=1, keepdims=True)
        shares = shares / shares.max() + 1e-6
    weights = np.zeros((cases.n_channels, n_segments, len(ridge.intercepts)))
    of_level, of_shape = np.split(ridge.weights.reshape(n_used, 1 + n_segments, -1), [1], 1)
    of_level = of_level / n_segments - of_shape.mean(axis=1, keepdims=True)
    weights[filters.used_channels] = of_shape + of_level
    linear = LinearPart(weights)

    def score(part: Cases) -> Array:
        blocks = panels(len(part), _MEANS_PER_BLOCK // len(ridge.weights) + 1)
        return np.concatenate([linear.scores(filters, part[rows]) for rows in blocks])

    return linear, map_inputs(score, cases, segment, trainer.workers), held_out.unexplained()


def _moments(targets: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation of each column: exactly 0 if it is constant."""
    first = targets[weights.argmax()]
    means = first + (weights / weights.sum()) @ (targets - first)
    return means, _root_mean_square(targets - means, weights)


def _root_mean_square(columns: Array, weights: Array) -> Array:
    greatest = np.maximum(np.abs(columns).max(axis=0), 1e-300)  # so that squares stay in range
    return greatest * np.sqrt(np.average(np.square(columns / greatest), axis=0, weights=weights))
