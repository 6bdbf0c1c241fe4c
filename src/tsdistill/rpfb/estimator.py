"""What the classifier and the regressor share: filters, their distillation, and a ridge."""

from __future__ import annotations

from typing import Any

from tsdistill._input.arguments import one_of
from tsdistill._storage import Record, Stored, arrays_of, read_stored
from tsdistill.rpfb.cases import Cases
from tsdistill.rpfb.conventions import Conventions, not_fitted
from tsdistill.rpfb.distillation import DISTILLATION_PARAMETERS, METHODS, count_kept
from tsdistill.rpfb.explanation import Explanation, explain_model
from tsdistill.rpfb.features import RPFB
from tsdistill.rpfb.progress import Progress
from tsdistill.rpfb.ridge import Ridge
from tsdistill.rpfb.sampling import Seed, generator_of
from tsdistill.rpfb.training import Model, Trainer
from tsdistill.rpfb.trends import Trends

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


class Estimator(Conventions, Stored):
    """A subclass turns `y` into targets and scores into predictions."""

    n_filters: int | None
    keep: float
    method: str
    seed: Seed
    progress: bool
    axis: int | None = None
    nan_policy: str = "raise"
    # The model, and a declared named tuple that says what its scores mean. They are replaced
    # together, so that a failed fit leaves the old ones usable.
    _fitted: tuple[Model, Any] | None = None

    @property
    def rpfb_(self) -> RPFB:
        """A copy of the fitted `RPFB`, which has only the filters that were kept."""
        return self._parts[0].rpfb.select(slice(None))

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

    def _trainer(self, cases: Cases, workers: int, progress: bool) -> Trainer:
        """Check the constructor's arguments, and draw the filters."""
        rng, method = generator_of(self.seed), one_of(self.method, "method", METHODS)
        drawn = RPFB(self.n_filters, seed=rng).fit(cases)
        n_kept = count_kept(self.keep, drawn.n_filters)
        return Trainer(drawn, n_kept, method, rng, workers, Progress(progress or self.progress))

    def _adopt(self, model: Model, outputs: Any, X: Any) -> None:
        self._fitted = model, outputs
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
        model, outputs = self._parts
        parts = [part for part in (*model, outputs) if part is not None]
        return {name: array for part in parts for name, array in arrays_of(part).items()}

    def _restore_with(self, record: Record, outputs: Any, *, has_trends: bool) -> None:
        rpfb = read_stored(RPFB, record)
        record.require(rpfb.features == "pooled", "an estimator's 'features' must be pooled")
        trends = Trends.read(record, rpfb.n_channels) if has_trends else None
        n_units = 0 if trends is None else len(trends.trend_offsets)
        ridge = Ridge.read(record, rpfb.n_filters * rpfb.n_features_per_filter + n_units)
        self.n_filters, self.axis, self.nan_policy = rpfb.n_filters, rpfb.axis, rpfb.nan_policy
        self._fitted = Model(rpfb, trends, ridge), outputs
