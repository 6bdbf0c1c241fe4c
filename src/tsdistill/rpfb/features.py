"""RPFB: a fixed number of features for each series, from a random filter bank."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arguments import omits_gaps, one_of, whole_number
from tsdistill._input.arrays import Array
from tsdistill._input.cases import CASE_PARAMETERS, Cases, as_cases, training_cases
from tsdistill._input.channels import InputFormat
from tsdistill._storage import Record, Stored, arrays_of, choice
from tsdistill._threads import count_workers
from tsdistill.rpfb._estimator import NotFittedError, read_format
from tsdistill.rpfb._sampling import Seed, generator_of
from tsdistill.rpfb.bank import FilterBank, filter_indices
from tsdistill.rpfb.families import default_filter_count
from tsdistill.rpfb.linear import LinearFilters
from tsdistill.rpfb.pooling import N_STATISTICS, PooledFilters
from tsdistill.rpfb.recipe import draw_filters

FEATURES = ("pooled", "sequence", "last")
MOST_FILTERS = 1 << 20

_WORKERS = """
workers : int
    Threads to use, or -1 for all CPUs. The result does not depend on it.
"""
_RETURNED_FEATURES = """
ndarray, shape (cases, n_filters * n_features_per_filter)
    float32 for float32 input, otherwise float64.
"""
_documented = documented(**CASE_PARAMETERS, workers=_WORKERS, features=_RETURNED_FEATURES)


class _Kind(NamedTuple):
    features: Annotated[str, choice(FEATURES)]


@_documented
class RPFB(Stored):
    """Describe series by the outputs of random recursive filters.

    Parameters
    ----------
    n_filters : int, optional
        By default 512 for one or two channels, and up to 4,096 for many, so that each is heard.
    features : {"pooled", "sequence", "last"}
        ``"pooled"`` gives 8 statistics of each filter's output, each between -1 and 1, for series
        of any lengths. ``"sequence"`` is the paper's: every step of every filter on every
        channel. ``"last"`` is the final step alone. Those two are linear in the input.
    seed : int, numpy.random.Generator or None
        The same seed and data give the same filters.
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
    # An object that is not fitted, or was pickled in format version 1, falls back on these.
    _fitted: PooledFilters | LinearFilters | None = None
    _layout = InputFormat()
    axis: int | None = None
    nan_policy = "raise"

    def __init__(
        self,
        n_filters: int | None = None,
        *,
        features: str = "pooled",
        seed: Seed = None,
        axis: int | None = None,
        nan_policy: str = "raise",
    ) -> None:
        self._n_filters = None if n_filters is None else filter_count(n_filters)
        self._features = one_of(features, "features", FEATURES)
        omits_gaps(nan_policy)
        self.seed = seed
        self.axis = axis
        self.nan_policy = nan_policy

    @property
    def n_filters(self) -> int:
        """The number of filters. If the data is to decide it, it is known once fitted."""
        return self._n_filters or len(filters_of(self).poles)

    @property
    def features(self) -> str:
        """The kind of features."""
        return self._features

    @property
    def poles(self) -> Array:
        """A copy of the fitted filters' poles."""
        return filters_of(self).poles.copy()

    @property
    def frequencies(self) -> Array:
        """The frequency at which each fitted filter rings, from 0 to 0.5 cycles a step."""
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
        filters_of(self)
        return self._layout.names

    @property
    def n_features_per_filter(self) -> int:
        """The number of adjacent columns that each fitted filter owns."""
        return filters_of(self).n_columns

    def __repr__(self) -> str:
        n_filters = self._n_filters if self._fitted is None else self.n_filters
        options = "" if self.axis is None else f", axis={self.axis}"
        options += "" if self.nan_policy == "raise" else f", nan_policy={self.nan_policy!r}"
        return f"RPFB({n_filters}, features={self._features!r}{options})"

    @_documented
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
        cases = training_cases(X, self.axis, self.nan_policy)
        rng = generator_of(self.seed)
        filters: PooledFilters | LinearFilters
        if self._features == "pooled":
            n_filters = self._n_filters or default_filter_count(cases.n_channels)
            filters = draw_filters(cases, n_filters, rng)
        else:  # each of these filters runs on every channel
            length = int(cases.lengths[0]) if self._features == "sequence" else None
            _check_lengths(cases, length)
            bank = FilterBank.random(self._n_filters or default_filter_count(1), seed=rng)
            filters = LinearFilters(bank, cases.n_channels, length)
        self._fitted, self._layout = filters, cases.format
        return self

    @_documented
    def transform(self, X: ArrayLike | Cases, *, workers: int = 1) -> Array:
        """Compute the features of each case, which do not depend on the other cases.

        Parameters
        ----------
        {X}
            It has the fitted channels, of which only those that the filters hear are read. Only
            ``"sequence"`` needs the fitted length. No cases give no rows.
        {workers}

        Returns
        -------
        {features}
        """
        cases = cases_for(self, X)
        return features_of(self, cases, cases.dtype, workers)

    @_documented
    def fit_transform(self, X: ArrayLike | Cases, y: object = None, *, workers: int = 1) -> Array:
        """Fit the filters to `X` and compute its features, checking it only once.

        Parameters
        ----------
        {X}
        y : ignored
        {workers}

        Returns
        -------
        {features}
        """
        cases = training_cases(X, self.axis, self.nan_policy)
        return self.fit(cases).transform(cases, workers=workers)

    def select(self, indices: ArrayLike | slice) -> RPFB:
        """Return a fitted RPFB that runs only the chosen filters, and gives exactly their columns.

        Parameters
        ----------
        indices : int, array_like of int or bool, or slice
            At least one filter. They come in this order, and may repeat.

        Returns
        -------
        RPFB
            It takes the same channels, but reads only those that its filters hear.
        """
        filters = filters_of(self).select(filter_indices(indices, self.n_filters))
        smaller = RPFB.__new__(RPFB)
        smaller._adopt(self._features, filters, self._layout)
        return smaller

    def _adopt(
        self, features: str, filters: PooledFilters | LinearFilters, layout: InputFormat
    ) -> None:
        """Become the fitted RPFB of these filters."""
        axis, nan_policy = layout.axis, layout.nan_policy
        RPFB.__init__(self, len(filters.poles), features=features, axis=axis, nan_policy=nan_policy)
        self._fitted, self._layout = filters, layout

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def _arrays(self) -> dict[str, Any]:
        kind = _Kind(self._features)
        return filters_of(self).arrays() | arrays_of(self._layout) | arrays_of(kind)

    def _restore(self, record: Record) -> None:
        features = record.read(_Kind).features
        is_pooled = features == "pooled"
        filters = PooledFilters.read(record) if is_pooled else LinearFilters.read(record, features)
        n_filters = len(filters.poles)
        record.require(n_filters <= MOST_FILTERS, f"it is oversized, with {n_filters} filters")
        self._adopt(features, filters, read_format(record, filters.n_channels))


def filters_of(rpfb: RPFB) -> PooledFilters | LinearFilters:
    if rpfb._fitted is None:
        raise NotFittedError("this RPFB is not fitted yet: call .fit(X) first")
    return rpfb._fitted


def cases_for(rpfb: RPFB, X: ArrayLike | Cases) -> Cases:
    """Check `X` against what the filters were fitted on."""
    filters = filters_of(rpfb)
    cases = as_cases(X, rpfb._layout, filters.n_channels, filters.used_channels)
    if isinstance(filters, LinearFilters):
        _check_lengths(cases, filters.length)
    return cases


def features_of(rpfb: RPFB, cases: Cases, dtype: np.dtype[Any], workers: int) -> Array:
    """The features of checked cases, as float32 or float64."""
    filters = filters_of(rpfb)
    count_workers(workers)
    shape = (len(cases), len(filters.poles) * filters.n_columns)
    try:
        out = np.empty(shape, dtype)
    except (MemoryError, ValueError):  # NumPy's ValueError is for a size beyond any address
        gigabytes = shape[0] * shape[1] * dtype.itemsize / 1e9
        remedy = "use fewer filters, or transform fewer cases at a time"
        if rpfb.features == "sequence":
            remedy = f'features="pooled" needs only {N_STATISTICS} values per filter and case'
        raise MemoryError(
            f'the "{rpfb.features}" features of X, of shape {shape}, need '
            f"{gigabytes:,.1f} GB, which is not available: {remedy}"
        ) from None
    if len(cases):
        filters.transform(cases, out, workers)
    return out


def filter_count(n_filters: int) -> int:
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
