"""What the classifier and the regressor share: filters, their distillation, and a ridge."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.frames import column_names, is_frame
from tsdistill._storage import Record, Stored, arrays_of, read_stored
from tsdistill.rpfb.cases import Cases, training_cases
from tsdistill.rpfb.features import RPFB
from tsdistill.rpfb.learning.conventions import Conventions, not_fitted
from tsdistill.rpfb.learning.explanation import Explanation, explain_model
from tsdistill.rpfb.learning.parameters import LEARNING_PARAMETERS
from tsdistill.rpfb.learning.training import Model, Trainer
from tsdistill.rpfb.learning.trends import Trends
from tsdistill.rpfb.learning.weighting import case_weights, counted_cases
from tsdistill.rpfb.ridge import Ridge
from tsdistill.rpfb.sampling import Seed, generator_of

_documented = documented(**LEARNING_PARAMETERS)


class Estimator(Conventions, Stored):
    """A subclass turns `y` into targets and scores into predictions."""

    # A pickle of version 1 falls back on these two.
    axis: int | None = None
    nan_policy: str = "raise"
    # The model, and a declared named tuple that says what its scores mean. They are replaced
    # together, so that a failed fit leaves the old ones usable.
    _fitted: tuple[Model, Any] | None = None

    def __init__(
        self,
        n_filters: int | None = None,
        *,
        keep: float = 1.0,
        method: str = "ridge",
        axis: int | None = None,
        nan_policy: str = "raise",
        seed: Seed = None,
        progress: bool = False,
    ) -> None:
        self.n_filters = n_filters
        self.keep = keep
        self.method = method
        self.axis = axis
        self.nan_policy = nan_policy
        self.seed = seed
        self.progress = progress

    @property
    def rpfb_(self) -> RPFB:
        """A copy of the fitted `RPFB`, which has only the filters that were kept."""
        return self._parts[0].rpfb.select(slice(None))

    @_documented
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        workers: int = 1,
        progress: bool = False,
    ) -> Self:
        """Draw the filters, distil them if `keep` asks for it, and fit the ridge.

        Parameters
        ----------
        {X}
        y : array_like
            For the classifier, shape (cases,): integers, strings or truth values, of at least two
            classes. For the regressor, shape (cases,) or (cases, targets): real numbers in any
            unit, of at least two cases. A missing one is a ValueError that names its case.
        {sample_weight}
        {groups}
        {workers}
        progress : bool
            Report on standard error, even if the constructor did not ask for it.

        Returns
        -------
        self
            If fitting fails, it stays as it was.

        See Also
        --------
        predict, explain : Use the fitted model.

        Examples
        --------
        >>> X, groups = np.random.default_rng(0).normal(size=(12, 50)), np.arange(12) // 4
        >>> td.RPFBClassifier(8).fit(X, ["a", "b"] * 6, groups=groups).classes_.tolist()
        ['a', 'b']
        >>> td.RPFBRegressor(8).fit(X, X[:, :2]).predict(X).shape
        (12, 2)
        """
        cases = training_cases(X, self.axis, self.nan_policy)
        truths, weights = self._read(y, case_weights(sample_weight, len(cases)))
        cases, truths, weights, numbers = counted_cases(cases, truths, weights, groups)
        rng = generator_of(self.seed)
        drawn = RPFB(self.n_filters, seed=rng).fit(cases)
        trainer = Trainer(drawn, self.keep, self.method, rng, workers, progress or self.progress)
        self._fitted = self._learn(trainer, cases, truths, weights, numbers)
        for name in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(name, None)
        if is_frame(X) and all(isinstance(name, str) for name in column_names(X)):
            self.feature_names_in_ = np.array(column_names(X), object)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) > 1:  # what scikit-learn means by it
            self.n_features_in_: int = shape[1]
        return self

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
        return explain_model(self._parts[0])

    @property
    def _parts(self) -> tuple[Model, Any]:
        if self._fitted is None:
            raise not_fitted(self)
        return self._fitted

    def _scores(self, X: ArrayLike, workers: int) -> Array:
        """A frame's columns are steps, so they may be others than at `fit`, but not shuffled."""
        if is_frame(X) and hasattr(self, "feature_names_in_"):
            names, fitted = column_names(X), self.feature_names_in_.tolist()
            if names != fitted and set(names) == set(fitted):
                raise ValueError(
                    "the columns of X are in another order than at fit, but they are its steps in "
                    "time: put them in the order of feature_names_in_"
                )
        return self._parts[0].scores(X, workers)

    def _read(self, y: Any, weights: Array) -> tuple[Array, Array]:
        """Check `y`, which has an entry for each weight, and return both as they count."""
        raise NotImplementedError

    def _learn(
        self, trainer: Trainer, cases: Cases, y: Array, weights: Array, groups: Indices
    ) -> tuple[Model, Any]:
        raise NotImplementedError

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def _arrays(self) -> dict[str, Any]:
        model, outputs = self._parts
        parts = [part for part in (*model, outputs) if part is not None]
        return {name: array for part in parts for name, array in arrays_of(part).items()}

    def _restore_as(self, kind: type[Estimator], record: Record, outputs: Any) -> None:
        rpfb = read_stored(RPFB, record)
        record.require(rpfb.features == "pooled", "an estimator's 'features' must be pooled")
        has_trends = self._estimator_type == "regressor"
        trends = Trends.read(record, rpfb.n_channels) if has_trends else None
        n_units = 0 if trends is None else len(trends.trend_offsets)
        ridge = Ridge.read(record, rpfb.n_filters * rpfb.n_features_per_filter + n_units)
        kind.__init__(self, rpfb.n_filters, axis=rpfb.axis, nan_policy=rpfb.nan_policy)
        self._fitted = Model(rpfb, trends, ridge), outputs
