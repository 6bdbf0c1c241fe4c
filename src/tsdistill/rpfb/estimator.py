"""What the classifier and the regressor share: filters, their distillation, and a ridge."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of
from tsdistill._input.arrays import Array
from tsdistill._storage import Record, Stored, arrays_of, read_stored
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.conventions import Conventions, not_fitted
from tsdistill.rpfb.distillation import DISTILLATION_PARAMETERS, METHODS, count_kept
from tsdistill.rpfb.explanation import Explanation, explain_ridge
from tsdistill.rpfb.features import RPFB, cases_for
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import Ridge
from tsdistill.rpfb.sampling import Seed, generator_of
from tsdistill.rpfb.training import Trainer, ridge_scores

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

    def scores(self, X: ArrayLike, workers: int) -> Array:
        return ridge_scores(self.rpfb, self.ridge, cases_for(self.rpfb, X), workers)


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

    def _trainer(self, cases: Cases, workers: int, progress: bool) -> Trainer:
        """Check the constructor's arguments, and draw the filters."""
        rng, method = generator_of(self.seed), one_of(self.method, "method", METHODS)
        drawn = RPFB(self.n_filters, seed=rng).fit(cases)
        n_kept = count_kept(self.keep, drawn.n_filters)
        return Trainer(drawn, n_kept, method, rng, workers, Progress(progress or self.progress))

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
