"""RPFB: a fixed number of features for each series, from a random filter bank."""

from __future__ import annotations

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import flag, one_of, whole_number
from tsdistill._input.arrays import Array
from tsdistill._input.cases import LONGEST, Cases, as_cases, training_cases
from tsdistill._input.channels import InputFormat
from tsdistill._storage import Record, arrays_of, choice, integers
from tsdistill._threads import count_workers
from tsdistill.rpfb._design import default_filter_count, draw_filters
from tsdistill.rpfb._estimator import (
    Estimator,
    Seed,
    check_column_order,
    generator_of,
    read_format,
    remember_columns,
    with_parameters,
)
from tsdistill.rpfb._estimator import NotFittedError as NotFittedError
from tsdistill.rpfb._filters import N_STATISTICS, LinearFilters, PooledFilters
from tsdistill.rpfb._spectrum import SHORTEST_SEGMENT, map_inputs, sample_spectra, segment_for
from tsdistill.rpfb.bank import FilterBank, filter_indices

FEATURES = ("pooled", "sequence", "last")
MOST_FILTERS = 1 << 20


class _Fitted(NamedTuple):
    filters: PooledFilters | LinearFilters
    format: InputFormat
    segment: int | None  # of the Welch spectrum, if the filters run along that


class _Kind(NamedTuple):
    features: Annotated[str, choice(FEATURES)]
    spectrum_segment: Annotated[int | None, integers(low=SHORTEST_SEGMENT, high=LONGEST)] = None


@with_parameters
class RPFB(Estimator[_Fitted]):
    """Describe series by the outputs of random recursive filters.

    Parameters
    ----------
    {n_filters}
    features : {"pooled", "sequence", "last"}
        ``"pooled"`` gives 8 statistics of each filter's output, each between -1 and 1, for series
        of any lengths. ``"sequence"`` is the paper's: every step of every filter on every
        channel. ``"last"`` is the final step alone. Those two are linear in the input.
    {spectrum}
    {seed}
    {axis}
    {nan_policy}

    See Also
    --------
    RPFBClassifier, RPFBRegressor : A ridge on the pooled features.
    distill : Keep the filters that matter.
    FilterBank : The filters' outputs themselves.

    Notes
    -----
    Filter ``i`` owns the columns ``i * k`` to ``(i + 1) * k - 1``, where ``k`` is
    `n_features_per_filter`. Pooled filters of one kind are adjacent, so the first few are no fair
    sample: for a smaller bank, lower `n_filters` or use `distill`. Threads may share a fitted RPFB.

    References
    ----------
    Farahmand, Pourazarm and Nikovski, "Random Projection Filter Bank for Time Series Data",
    NIPS 2017.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X = np.random.default_rng(0).normal(size=(10, 200))
    >>> td.RPFB(64, seed=0).fit(X).transform(X).shape
    (10, 512)
    """

    _also_pickled = ("_n_filters", "_features")
    spectrum = False

    def __init__(
        self,
        n_filters: int | None = None,
        *,
        features: str = "pooled",
        spectrum: bool = False,
        seed: Seed = None,
        axis: int | None = None,
        nan_policy: str = "raise",
    ) -> None:
        self.n_filters = n_filters
        self.features = features
        self.spectrum = spectrum
        self.seed = seed
        self.axis = axis
        self.nan_policy = nan_policy

    @property
    def n_filters(self) -> Any:
        """The number of fitted filters; before `fit`, the parameter."""
        return self._n_filters if self._fitted is None else len(filters_of(self).poles)

    @n_filters.setter
    def n_filters(self, n_filters: int | None) -> None:
        self._n_filters = n_filters

    @property
    def features(self) -> str:
        """The kind of features."""
        return self._features

    @features.setter
    def features(self, features: str) -> None:
        self._features = features

    @property
    def poles(self) -> Array:
        """A copy of the fitted filters' poles."""
        return filters_of(self).poles.copy()

    @property
    def frequencies(self) -> Array:
        """The frequency at which each fitted filter rings, from 0 to 0.5 cycles a step.

        With `spectrum` a step is a bin of the spectrum, so these are not the signal's frequencies.
        """
        return np.abs(np.angle(filters_of(self).poles)) / (2 * np.pi)

    @property
    def channel_shares(self) -> Array:
        """Each channel's share of each filter's input: (filters, channels), in rows of sum 1."""
        return filters_of(self).channel_shares

    @property
    def n_channels(self) -> int:
        """The number of channels that the fitted filters take."""
        return filters_of(self).n_channels

    @property
    def channel_names(self) -> list[str] | None:
        """The names of the fitted channels, or None if the training data had none."""
        return self._model.format.names

    @property
    def n_features_per_filter(self) -> int:
        """The number of adjacent columns that each fitted filter owns."""
        return filters_of(self).n_columns

    def _parameter(self, name: str) -> Any:
        return self._n_filters if name == "n_filters" else getattr(self, name)

    @with_parameters
    def fit(self, X: ArrayLike | Cases, y: object = None) -> RPFB:
        """Draw the filters and, for pooled features, suit them to `X`.

        Parameters
        ----------
        {X}
            There must be at least one case. For ``"sequence"`` all need the same length.
        y : ignored

        Returns
        -------
        RPFB
            This object.
        """
        kind = one_of(self.features, "features", FEATURES)
        n_filters = None if self._n_filters is None else _filter_count(self._n_filters)
        cases = training_cases(X, self.axis, self.nan_policy)
        rng = generator_of(self.seed)
        form, segment = cases.format, None
        if flag(self.spectrum, "spectrum"):
            segment = segment_for(cases)
            cases = sample_spectra(cases, segment, rng)
        filters: PooledFilters | LinearFilters
        if kind == "pooled":
            n_filters = n_filters or default_filter_count(cases.n_channels)
            filters = draw_filters(cases, n_filters, rng)
        else:  # each of these filters runs on every channel
            length = int(cases.lengths[0]) if kind == "sequence" else None
            _check_lengths(cases, length)
            bank = FilterBank.random(n_filters or default_filter_count(1), seed=rng)
            filters = LinearFilters(bank.poles, cases.n_channels, length)
        self._fitted = _Fitted(filters, form, segment)
        remember_columns(self, X)
        return self

    @with_parameters
    def transform(self, X: ArrayLike | Cases, *, workers: int = 1) -> Array:
        """Compute the features of each case, which do not depend on the other cases.

        Parameters
        ----------
        {X}
            It has the fitted channels, of which only those that the filters use are read. Only
            ``"sequence"`` needs the fitted length. No cases give no rows.
        {workers}

        Returns
        -------
        ndarray, shape (cases, n_filters * n_features_per_filter)
            float32 for float32 input, otherwise float64.
        """
        check_column_order(self, X)
        cases = cases_for(self, X)
        return features_of(self, cases, cases.dtype, workers)

    @with_parameters
    def fit_transform(self, X: ArrayLike | Cases, y: object = None, *, workers: int = 1) -> Array:
        """Fit the filters to `X` and compute its features, checking it only once.

        Parameters
        ----------
        {X}
        y : ignored
        {workers}

        Returns
        -------
        ndarray, shape (cases, n_filters * n_features_per_filter)
            float32 for float32 input, otherwise float64.
        """
        cases = training_cases(X, self.axis, self.nan_policy)
        remember_columns(self.fit(cases), X)
        return self.transform(cases, workers=workers)

    def select(self, indices: ArrayLike | slice) -> RPFB:
        """Return a fitted RPFB that runs only the chosen filters, and gives exactly their columns.

        Parameters
        ----------
        indices : int, array_like of int or bool, or slice
            At least one filter. They come in this order, and may repeat.

        Returns
        -------
        RPFB
            It takes the same channels, but reads only those that its filters use.
        """
        filters = filters_of(self).select(filter_indices(indices, self.n_filters))
        smaller = RPFB.__new__(RPFB)
        smaller._adopt(self._model._replace(filters=filters))
        return smaller

    def _adopt(self, fitted: _Fitted) -> None:
        """Become the fitted RPFB of these filters, with the parameters that describe them."""
        filters, (axis, nan_policy, _), segment = fitted
        RPFB.__init__(
            self, len(filters.poles), features=filters.kind, axis=axis, nan_policy=nan_policy
        )
        self.spectrum, self._fitted = segment is not None, fitted

    def _arrays(self) -> dict[str, Any]:
        filters, form, segment = self._model
        return filters.arrays() | arrays_of(form) | arrays_of(_Kind(filters.kind, segment))

    def _restore(self, record: Record) -> None:
        features, segment = record.read(_Kind)
        is_pooled = features == "pooled"
        filters = PooledFilters.read(record) if is_pooled else LinearFilters.read(record, features)
        n_filters = len(filters.poles)
        record.require(n_filters <= MOST_FILTERS, f"it is oversized, with {n_filters} filters")
        if segment and isinstance(filters, LinearFilters):
            record.require(filters.length in (None, segment // 2), "'length' is not the spectrum's")
        self._adopt(_Fitted(filters, read_format(record, filters.n_channels), segment))


def filters_of(rpfb: RPFB) -> PooledFilters | LinearFilters:
    return rpfb._model.filters


def cases_for(rpfb: RPFB, X: ArrayLike | Cases) -> Cases:
    """Check `X` against what the filters were fitted on."""
    filters = filters_of(rpfb)
    cases = as_cases(X, rpfb._model.format, filters.n_channels, filters.used_channels)
    if isinstance(filters, LinearFilters) and rpfb._model.segment is None:
        _check_lengths(cases, filters.length)
    return cases


def features_of(rpfb: RPFB, cases: Cases, dtype: np.dtype[Any], workers: int) -> Array:
    """The features of checked cases, as float32 or float64."""
    describe = partial(run_filters, filters_of(rpfb), dtype=dtype, workers=workers)
    return map_inputs(describe, cases, rpfb._model.segment, workers)


def run_filters(
    filters: PooledFilters | LinearFilters, cases: Cases, dtype: np.dtype[Any], workers: int
) -> Array:
    """The features of what the filters read, which is in memory."""
    count_workers(workers)
    shape = (len(cases), len(filters.poles) * filters.n_columns)
    try:
        out = np.empty(shape, dtype)
    except (MemoryError, ValueError):  # NumPy's ValueError is for a size beyond any address
        gigabytes = shape[0] * shape[1] * dtype.itemsize / 1e9
        remedy = "use fewer filters, or transform fewer cases at a time"
        if filters.kind == "sequence":
            remedy = f'features="pooled" needs only {N_STATISTICS} values per filter and case'
        raise MemoryError(
            f'the "{filters.kind}" features of X, of shape {shape}, need '
            f"{gigabytes:,.1f} GB, which is not available: {remedy}"
        ) from None
    if len(cases):
        filters.transform(cases, out, workers)
    return out


def _filter_count(n_filters: int) -> int:
    count = whole_number(n_filters, "n_filters", 1)
    if count > MOST_FILTERS:
        raise ValueError(f"n_filters must be at most {MOST_FILTERS}, not {n_filters}")
    return count


def _check_lengths(cases: Cases, length: int | None) -> None:
    if length is not None and (cases.lengths != length).any():
        index = int(np.argmax(cases.lengths != length))
        raise ValueError(
            f'X[{index}] has {cases.lengths[index]} steps, but these "sequence" features need '
            f'{length} in every case: features="pooled" takes any lengths'
        )
