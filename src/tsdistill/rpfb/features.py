"""RPFB: a fixed number of features for each series, from a random filter bank."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of, whole_number
from tsdistill._input.arrays import Array
from tsdistill._storage import Record, Stored, arrays_of, choice
from tsdistill._threads import count_workers
from tsdistill.rpfb.bank import FilterBank, filter_indices
from tsdistill.rpfb.cases import Cases, as_cases
from tsdistill.rpfb.linear import LinearFilters
from tsdistill.rpfb.pooling import N_STATISTICS, PooledFilters
from tsdistill.rpfb.recipe import draw_filters
from tsdistill.rpfb.sampling import Seed, generator_of

FEATURES = ("pooled", "sequence", "last")
MOST_FILTERS = 1 << 20


class NotFittedError(ValueError, AttributeError):
    """A bad call like any other, which also lets `hasattr` answer for a fitted attribute."""


class _Kind(NamedTuple):
    features: Annotated[str, choice(FEATURES)]


class RPFB(Stored):
    """Describe series by the outputs of random recursive filters.

    Parameters
    ----------
    n_filters : int
    features : {"pooled", "sequence", "last"}
        ``"pooled"`` gives 8 statistics of each filter's output, each between -1 and 1, for series
        of any lengths. ``"sequence"`` is the paper's: every step of every filter on every
        channel. ``"last"`` is the final step alone. Those two are linear in the input.
    seed : int, numpy.random.Generator or None

    Notes
    -----
    Filter ``i`` owns the columns ``i * k`` to ``(i + 1) * k - 1``, where ``k`` is
    `n_features_per_filter`. Threads may share a fitted RPFB.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X = np.random.default_rng(0).normal(size=(10, 200))
    >>> td.RPFB(64, seed=0).fit(X).transform(X).shape
    (10, 512)
    """

    _also_pickled = ("_n_filters", "_features")
    _fitted: PooledFilters | LinearFilters | None = None

    def __init__(self, n_filters: int = 512, *, features: str = "pooled", seed: Seed = None):
        self._n_filters = filter_count(n_filters)
        self._features = one_of(features, "features", FEATURES)
        self.seed = seed

    @classmethod
    def _of(cls, filters: PooledFilters | LinearFilters) -> RPFB:
        """A fitted RPFB with the given filters."""
        if isinstance(filters, PooledFilters):
            features = "pooled"
        else:
            features = "sequence" if filters.length else "last"
        rpfb = cls(len(filters.poles), features=features)
        rpfb._fitted = filters
        return rpfb

    @property
    def _filters(self) -> PooledFilters | LinearFilters:
        if self._fitted is None:
            raise NotFittedError("this RPFB is not fitted yet: call .fit(X) first")
        return self._fitted

    @property
    def n_filters(self) -> int:
        """The number of filters."""
        return self._n_filters

    @property
    def features(self) -> str:
        """The kind of features."""
        return self._features

    @property
    def poles(self) -> Array:
        """A copy of the fitted filters' poles."""
        return self._filters.poles.copy()

    @property
    def n_channels(self) -> int:
        """The number of channels that the fitted filters take."""
        return self._filters.n_channels

    @property
    def n_features_per_filter(self) -> int:
        """The number of adjacent columns that each fitted filter owns."""
        return self._filters.n_columns

    def __repr__(self) -> str:
        return f"RPFB({self._n_filters}, features={self._features!r})"

    def fit(self, X: ArrayLike, y: object = None) -> RPFB:
        """Draw the filters and, for pooled features, set their thresholds from `X`.

        Parameters
        ----------
        X : array_like, shape (cases, time) or (cases, channels, time)
            Or a list of cases of unequal length, except for ``"sequence"``. A missing or infinite
            value is a ValueError.
        y : ignored

        Returns
        -------
        RPFB
            This object.
        """
        cases = as_cases(X)
        if len(cases) == 0:
            raise ValueError("X has no cases: fitting needs at least one series")
        rng = generator_of(self.seed)
        if self._features == "pooled":
            self._fitted = draw_filters(cases, self._n_filters, rng)
        else:
            length = int(cases.lengths[0]) if self._features == "sequence" else None
            _check_lengths(cases, length)
            bank = FilterBank.random(self._n_filters, seed=rng)
            self._fitted = LinearFilters(bank, cases.n_channels, length)
        return self

    def transform(self, X: ArrayLike, *, workers: int = 1) -> Array:
        """Compute the features of each case, which do not depend on the other cases.

        Parameters
        ----------
        X : array_like
            As for `fit`, with the same channels. Only ``"sequence"`` needs the same length.
        workers : int
            Threads to use, or -1 for all CPUs. The result does not depend on it.

        Returns
        -------
        ndarray, shape (cases, n_filters * n_features_per_filter)
            float32 for float32 input, otherwise float64.
        """
        cases = self._accept(X)
        return self._transform(cases, cases.dtype, workers)

    def fit_transform(self, X: ArrayLike, y: object = None, *, workers: int = 1) -> Array:
        """The same as ``fit(X).transform(X)``."""
        cases: Any = as_cases(X)
        return self.fit(cases).transform(cases, workers=workers)

    def select(self, indices: ArrayLike | slice) -> RPFB:
        """Return a fitted RPFB that runs only the chosen filters, and gives exactly their columns.

        Examples
        --------
        >>> import numpy as np, tsdistill as td
        >>> X = np.random.default_rng(0).normal(size=(10, 200))
        >>> rpfb = td.RPFB(64, seed=0).fit(X)
        >>> np.array_equal(rpfb.select([2]).transform(X), rpfb.transform(X)[:, 16:24])
        True
        """
        return RPFB._of(self._filters.select(filter_indices(indices, self._n_filters)))

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def _arrays(self) -> dict[str, Any]:
        return arrays_of(_Kind(self._features)) | self._filters.arrays()

    def _restore(self, record: Record) -> None:
        features = record.read(_Kind).features
        is_pooled = features == "pooled"
        filters = PooledFilters.read(record) if is_pooled else LinearFilters.read(record, features)
        n_filters = len(filters.poles)
        record.require(n_filters <= MOST_FILTERS, f"it is oversized, with {n_filters} filters")
        RPFB.__init__(self, n_filters, features=features)
        self._fitted = filters

    def _accept(self, X: ArrayLike) -> Cases:
        """Check `X` against what the filters were fitted on."""
        filters = self._filters
        cases = as_cases(X)
        if cases.n_channels != filters.n_channels:
            raise ValueError(
                f"X has {cases.n_channels} channel(s), but the filters were fitted on "
                f"{filters.n_channels}: pass (cases, {filters.n_channels}, time), with time last"
            )
        if isinstance(filters, LinearFilters):
            _check_lengths(cases, filters.length)
        return cases

    def _transform(self, cases: Cases, dtype: np.dtype[Any], workers: int) -> Array:
        filters = self._filters
        count_workers(workers)
        shape = (len(cases), len(filters.poles) * filters.n_columns)
        try:
            out = np.empty(shape, dtype)
        except (MemoryError, ValueError):  # NumPy's ValueError is for a size beyond any address
            gigabytes = shape[0] * shape[1] * dtype.itemsize / 1e9
            remedy = "use fewer filters, or transform fewer cases at a time"
            if self._features == "sequence":
                remedy = f'features="pooled" needs only {N_STATISTICS} values per filter and case'
            raise MemoryError(
                f'the "{self._features}" features of X, of shape {shape}, need '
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
