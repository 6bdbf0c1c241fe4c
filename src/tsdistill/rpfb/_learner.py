"""What the classifier and the regressor share: `fit`, `explain`, storage and metadata routing."""

from __future__ import annotations

import copy
import inspect
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases, training_cases
from tsdistill._input.weights import case_weights, counted_cases
from tsdistill._input.windows import window_order
from tsdistill._storage import Record, arrays_of, read_stored
from tsdistill.rpfb._estimator import (
    Estimator,
    Seed,
    check_column_order,
    generator_of,
    remember_columns,
    with_parameters,
)
from tsdistill.rpfb._ridge import Ridge
from tsdistill.rpfb._ridge.algebra import quiet_blas
from tsdistill.rpfb._ridge.problem import contiguous_blocks
from tsdistill.rpfb._spectrum import sample_spectra
from tsdistill.rpfb._training import Bands, Model, Trainer, columns_of, pooled_filters
from tsdistill.rpfb._trends import LinearPart, Trends
from tsdistill.rpfb.features import RPFB, run_filters


class Explanation(NamedTuple):
    """The shares that channels and filters have in a model's scores.

    A filter's share is that of its features' squared weights, each feature being measured against
    its spread among the training cases. A channel gets the shares of the filters that it drives,
    and in a regressor those of its level, trend, end and linear part. A model that learned
    nothing has equal shares for all its filters.

    Attributes
    ----------
    channels : ndarray, shape (channels,)
        The share of each channel. They add up to 1.
    frequencies : ndarray, shape (filters,)
        Of each filter, in cycles a step, from 0 to 0.5. Multiply by the sample rate for hertz.
        With ``spectrum=True``, the frequency whose power the filter follows most closely.
    weights : ndarray, shape (filters,)
        The share of each filter. They add up to 1.

    See Also
    --------
    RPFBClassifier.explain, RPFBRegressor.explain : Return one.
    tsdistill.plot.importance : Draw one.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X, y = np.random.default_rng(0).normal(size=(60, 200)), np.arange(60) % 2
    >>> X[y == 1] += np.sin(2 * np.pi * 0.1 * np.arange(200))
    >>> found = td.RPFBClassifier(seed=0).fit(X, y).explain()
    >>> round(float(found.frequencies[found.weights.argmax()]), 1)
    0.1
    """

    channels: Array
    frequencies: Array
    weights: Array


class Learner(Estimator[tuple[Model, Any]]):
    """A subclass turns `y` into targets and scores into predictions."""

    spectrum = False

    def __init__(
        self,
        n_filters: int | None = None,
        *,
        keep: float = 1.0,
        method: str = "ridge",
        spectrum: bool = False,
        axis: int | None = None,
        nan_policy: str = "raise",
        seed: Seed = None,
        progress: bool = False,
    ) -> None:
        self.n_filters = n_filters
        self.keep = keep
        self.method = method
        self.spectrum = spectrum
        self.axis = axis
        self.nan_policy = nan_policy
        self.seed = seed
        self.progress = progress

    @property
    def rpfb_(self) -> RPFB:
        """A copy of the fitted `RPFB`, which has only the filters that were kept."""
        return self._model[0].rpfb.select(slice(None))

    @with_parameters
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
        """
        cases = training_cases(X, self.axis, self.nan_policy)
        truths, weights = self._read(y, case_weights(sample_weight, len(cases)))
        cases, truths, weights, numbers = counted_cases(cases, truths, weights, groups)
        rng = generator_of(self.seed)
        drawn = RPFB(self.n_filters, spectrum=self.spectrum, seed=rng).fit(cases)
        trainer = Trainer(drawn, self.keep, self.method, rng, workers, progress or self.progress)
        model, outputs = self._learn(trainer, cases, truths, weights, numbers)
        self._fitted = model._replace(bands=_find_bands(model, cases, rng)), outputs
        remember_columns(self, X)
        return self

    def explain(self) -> Explanation:
        """Say which channels and frequencies the fitted model relies on.

        Returns
        -------
        Explanation
            The share of each channel, and the frequency and the share of each filter.
        """
        rpfb, trends, ridge, linear, bands = self._model[0]
        spreads = (ridge.upper - ridge.lower) / (2 * columns_of(rpfb, trends).clips.ravel())
        sizes = np.abs(ridge.weights * spreads[:, np.newaxis])
        unit = max(sizes.max(), 0 if linear is None else np.abs(linear.linear_weights).max()) or 1
        merits = np.square(sizes / unit).sum(axis=1)
        of_columns, of_units = np.split(merits, [rpfb.n_filters * rpfb.n_features_per_filter])
        of_filters = of_columns.reshape(rpfb.n_filters, -1).sum(axis=1) + 1e-300
        channels = of_filters @ rpfb.channel_shares
        if trends is not None:
            channels += of_units @ trends.channel_shares
        if linear is not None:
            channels += np.square(linear.linear_weights / unit).sum(axis=(1, 2))
        frequencies = rpfb.frequencies if bands is None else bands.signal_frequencies.copy()
        return Explanation(channels / channels.sum(), frequencies, of_filters / of_filters.sum())

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of `fit` scikit-learn's metadata routing should pass on.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight`` and ``groups``: whether to take it, or the name to take it from.

        Returns
        -------
        self
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of `score` scikit-learn's metadata routing should pass on.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight``: whether to take it, or the name to take it from.

        Returns
        -------
        self
        """
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn what has been requested.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        # Weights that are passed must be asked for or declined. Groups may be for a splitter alone.
        routing = MetadataRequest(owner=type(self).__name__)
        routing.fit.add_request(param="sample_weight", alias=None)
        routing.score.add_request(param="sample_weight", alias=None)
        return routing

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in inspect.signature(getattr(self, method)).parameters:
                raise TypeError(f"{type(self).__name__}.{method} has no argument {name!r}")
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = routing
        return self

    def _scores(self, X: ArrayLike, workers: int) -> Array:
        check_column_order(self, X)
        return self._model[0].scores(X, workers)

    def _read(self, y: Any, weights: Array) -> tuple[Array, Array]:
        """Check `y`, which has an entry for each weight, and return both as they count."""
        raise NotImplementedError

    def _learn(
        self, trainer: Trainer, cases: Cases, y: Array, weights: Array, groups: Indices | None
    ) -> tuple[Model, Any]:
        raise NotImplementedError

    def _arrays(self) -> dict[str, Any]:
        model, outputs = self._model
        parts = [part for part in (*model, outputs) if part is not None]
        return {name: array for part in parts for name, array in arrays_of(part).items()}

    def _restore_as(self, kind: type[Learner], record: Record, outputs: Any) -> None:
        rpfb = read_stored(RPFB, record)
        record.require(rpfb.features == "pooled", "an estimator's 'features' must be pooled")
        has_trends = self._task == "regressor"
        trends = Trends.read(record, rpfb.n_channels) if has_trends else None
        n_units = 0 if trends is None else len(trends.trend_offsets)
        ridge = Ridge.read(record, rpfb.n_filters * rpfb.n_features_per_filter + n_units)
        linear = record.read(LinearPart) if has_trends and "linear_weights" in record else None
        bands = record.read(Bands) if rpfb.spectrum else None
        kind.__init__(
            self, rpfb.n_filters, spectrum=rpfb.spectrum, axis=rpfb.axis, nan_policy=rpfb.nan_policy
        )
        self._fitted = Model(rpfb, trends, ridge, linear, bands), outputs


def validation_groups(cases: Cases, groups: Indices | None, strata: Indices) -> Indices:
    """What is left out together: the user's groups, blocks of windows, or else single cases."""
    if groups is not None and groups.any():
        return groups
    order, rows = window_order(cases), np.arange(len(cases))
    if order is None and groups is None:
        return rows
    return contiguous_blocks(rows if order is None else order, strata)


@quiet_blas()
def _find_bands(model: Model, cases: Cases, rng: np.random.Generator) -> Bands | None:
    """For each filter on a spectrum, the bin that correlates most with its part of the scores.

    A filter's part is that in the output on which it has most weight, over a sample of `cases`.
    """
    filters, segment, ridge = pooled_filters(model.rpfb), model.rpfb._model.segment, model.ridge
    if segment is None:
        return None
    spectra, n_filters = sample_spectra(cases, segment, rng), len(filters.poles)
    features = run_filters(filters, spectra, np.dtype(np.float32), 1)
    lower, upper, weights = (array[: features.shape[1]] for array in ridge[:3])
    sizes = np.square(weights * (upper - lower)[:, np.newaxis])
    outputs = sizes.reshape(n_filters, filters.n_columns, -1).sum(axis=1).argmax(axis=1)
    weights = weights[np.arange(len(weights)), outputs.repeat(filters.n_columns)]
    parts = (features.clip(lower, upper) * weights).reshape(len(spectra), n_filters, -1).sum(axis=2)
    parts -= parts.mean(axis=0)

    best, bins, shares = np.zeros(n_filters), np.zeros(n_filters), filters.channel_shares
    for channel in filters.used_channels:
        levels = np.asarray(spectra.items)[:, channel]
        levels = (levels - levels.mean(axis=0)) / np.maximum(levels.std(axis=0), 1e-6)
        readers = np.flatnonzero(shares[:, channel])
        for some in np.array_split(readers, len(readers) * levels.shape[1] // 2**22 + 1):
            found = np.abs(parts[:, some].T @ levels)
            is_better = found.max(axis=1) > best[some]
            best[some[is_better]] = found.max(axis=1)[is_better]
            bins[some[is_better]] = found.argmax(axis=1)[is_better]
    return Bands((bins + 1) / segment)
