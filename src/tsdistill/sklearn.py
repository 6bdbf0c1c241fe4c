"""scikit-learn transformers. They need the extra ``tsdistill[sklearn]``.

Each takes cases as the classifier does, and returns (cases, features).
"""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arguments import one_of, whole_number
from tsdistill._input.arrays import Array, Indices, float_type
from tsdistill._input.cases import Cases
from tsdistill._transformers import ChannelTransformer, SeriesTransformer
from tsdistill.reduce.paa import paa
from tsdistill.reduce.rdp import Distance, rdp
from tsdistill.reduce.sax import sax
from tsdistill.rpfb._estimator import PARAMETERS
from tsdistill.rpfb._training import METHODS, count_kept
from tsdistill.rpfb.distillation import distill
from tsdistill.rpfb.features import RPFB

__all__ = ["PAATransformer", "RDPTransformer", "RPFBTransformer", "SAXTransformer"]

_documented = documented(
    **PARAMETERS,
    n_segments="""
n_segments : int
    At most one for each step of the longest case at `fit`; `n_segments_` holds the number used.
    The segments of a case with a time index are of equal duration.
""",
)


@_documented
class PAATransformer(ChannelTransformer):
    """The segment means of `tsdistill.paa`, channel after channel.

    Parameters
    ----------
    {n_segments}
    {axis}
    {nan_policy}
    {workers}

    See Also
    --------
    SAXTransformer : Symbols in place of the means.

    Examples
    --------
    >>> PAATransformer(2).fit_transform([[1, 3, 5, 7]])
    array([[2., 6.]])
    """

    def __init__(
        self,
        n_segments: int = 16,
        *,
        axis: int | None = None,
        nan_policy: str = "raise",
        workers: int = 1,
    ) -> None:
        self.n_segments = n_segments
        self.axis = axis
        self.nan_policy = nan_policy
        self.workers = workers

    def _fit(self, cases: Cases, y: Any) -> None:
        asked = whole_number(self.n_segments, "n_segments", 1)
        self.n_segments_ = min(asked, int(cases.lengths.max()))
        self._reduce(np.zeros(1), np.arange(2), None)  # checks the other arguments

    def _reduce_all(self, cases: Cases) -> Array:
        if isinstance(cases.items, list) or cases.lengths[0] < self.n_segments_:
            return super()._reduce_all(cases)
        return self._reduce(cases.items, None, None)  # in any order of axes, without a copy

    def _reduce(self, y: Array, offsets: Indices | None, x: Any) -> Array:
        return paa(y, self.n_segments_, x=x, axis=-1, offsets=offsets, workers=self.workers)

    def _names(self) -> list[str]:
        return [f"segment{i}" for i in range(self.n_segments_)]


@_documented
class SAXTransformer(PAATransformer):
    """The symbols of `tsdistill.sax`, as integers from 0, channel after channel.

    Parameters
    ----------
    {n_segments}
    n_symbols : int
        From 2 to 65,536.
    {axis}
    {nan_policy}
    {workers}

    See Also
    --------
    PAATransformer : The means themselves.

    Examples
    --------
    >>> SAXTransformer(4, 3).fit_transform([[1, 1, 5, 5, 9, 9, 5, 5]])
    array([[0, 1, 2, 1]])
    """

    def __init__(
        self,
        n_segments: int = 16,
        n_symbols: int = 4,
        *,
        axis: int | None = None,
        nan_policy: str = "raise",
        workers: int = 1,
    ) -> None:
        super().__init__(n_segments, axis=axis, nan_policy=nan_policy, workers=workers)
        self.n_symbols = n_symbols

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _reduce(self, y: Array, offsets: Indices | None, x: Any) -> Array:
        return sax(
            y, self.n_segments_, self.n_symbols, x=x, axis=-1, offsets=offsets, workers=self.workers
        )


@_documented
class RDPTransformer(ChannelTransformer):
    """The positions that `tsdistill.rdp` keeps, then their values, channel after channel.

    Parameters
    ----------
    n_points : int
        At most the steps of the longest case at `fit`; `n_points_` holds the number used. A case
        with fewer steps repeats its last.
    distance : {"vertical", "perpendicular", "segment"}
        How `tsdistill.rdp` measures a sample's distance from the line.
    {axis}
    {nan_policy}
    {workers}

    See Also
    --------
    PAATransformer : Means at fixed places.

    Examples
    --------
    >>> RDPTransformer(3).fit_transform([[0, 0, 5, 0, 1]])
    array([[0., 2., 4., 0., 5., 1.]])
    """

    def __init__(
        self,
        n_points: int = 16,
        *,
        distance: Distance = "vertical",
        axis: int | None = None,
        nan_policy: str = "raise",
        workers: int = 1,
    ) -> None:
        self.n_points = n_points
        self.distance = distance
        self.axis = axis
        self.nan_policy = nan_policy
        self.workers = workers

    def _fit(self, cases: Cases, y: Any) -> None:
        asked = whole_number(self.n_points, "n_points", 2)
        self.n_points_ = min(asked, int(cases.lengths.max()))
        self._reduce(np.zeros(1), np.arange(2), None)  # checks the other arguments

    def _reduce(self, y: Array, offsets: Indices, x: Any) -> Array:
        budget = max(self.n_points_, 2)
        kept = rdp(
            y, n_points=budget, x=x, distance=self.distance, offsets=offsets, workers=self.workers
        )
        bounds = np.searchsorted(kept, offsets)[:, np.newaxis]
        kept = kept[np.minimum(bounds[:-1] + np.arange(self.n_points_), bounds[1:] - 1)]
        # float32 holds no greater index.
        dtype = float_type(y) if np.diff(offsets).max() <= 2**24 else np.float64
        return np.hstack([kept - offsets[:-1, np.newaxis], y[kept]], dtype=dtype)

    def _names(self) -> list[str]:
        return [f"{kind}{i}" for kind in ("position", "value") for i in range(self.n_points_)]


@_documented
class RPFBTransformer(SeriesTransformer):
    """The features of `tsdistill.RPFB`, distilled if `keep` asks for it, which needs labels.

    With ``keep=0.75`` and a classifier after it in a pipeline, this is D-RPFB.

    Parameters
    ----------
    {n_filters}
    features : {"pooled", "sequence", "last"}
        Eight statistics of each filter's output, every step of it, or its last step.
    {keep}
    {method}
    {classifier}
    random_state : int, numpy.random.RandomState, numpy.random.Generator or None
        Equal seeds and data give equal results.
    {spectrum}
    {axis}
    {nan_policy}
    {workers}

    Attributes
    ----------
    rpfb_ : tsdistill.RPFB
        The fitted filters. Save them to run where scikit-learn is absent.

    See Also
    --------
    tsdistill.RPFBClassifier : These features with a ridge.

    References
    ----------
    {rpfb_paper}

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 50))
    >>> RPFBTransformer(16, keep=0.75, random_state=0).fit(X, [0, 1] * 10).rpfb_.n_filters
    12
    """

    spectrum = False  # for older pickles

    def __init__(
        self,
        n_filters: int | None = None,
        features: str = "pooled",
        keep: float = 1.0,
        method: str = "entropy",
        classifier: Any = None,
        random_state: Any = None,
        *,
        spectrum: bool = False,
        axis: int | None = None,
        nan_policy: str = "raise",
        workers: int = 1,
    ) -> None:
        self.n_filters = n_filters
        self.features = features
        self.keep = keep
        self.method = method
        self.classifier = classifier
        self.random_state = random_state
        self.spectrum = spectrum
        self.axis = axis
        self.nan_policy = nan_policy
        self.workers = workers

    def _fit(self, cases: Cases, y: Any) -> None:
        one_of(self.method, "method", METHODS)
        rpfb = RPFB(
            self.n_filters, features=self.features, spectrum=self.spectrum, seed=self.random_state
        ).fit(cases)
        if count_kept(self.keep, rpfb.n_filters) < rpfb.n_filters:
            if y is None:
                raise ValueError(
                    f"keep={self.keep} requires y to be passed, but the target y is None: "
                    "pass the labels, or keep=1.0"
                )
            options = {"keep": self.keep, "method": self.method, "classifier": self.classifier}
            rpfb = distill(rpfb, cases, y, seed=self.random_state, workers=self.workers, **options)
        self.rpfb_ = rpfb

    def _transform(self, X: Any) -> Array:
        return self.rpfb_.transform(X, workers=self.workers)

    def _feature_names(self) -> list[str]:
        columns = range(self.rpfb_.n_features_per_filter)
        return [f"filter{i}_{j}" for i in range(self.rpfb_.n_filters) for j in columns]
