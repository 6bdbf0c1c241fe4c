"""scikit-learn transformers. They need the extra ``tsdistill[sklearn]``.

Each takes (cases, time) or (cases, channels, time), of the shape that it was fitted on, and
returns (cases, features).
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from tsdistill._extras import needs_extra
from tsdistill._input.arguments import one_of, whole_number
from tsdistill._input.arrays import Array, as_array, check_finite, float_type
from tsdistill.reduce.paa import paa
from tsdistill.reduce.rdp import Distance, rdp
from tsdistill.rpfb.distillation import METHODS, count_kept, distill
from tsdistill.rpfb.features import RPFB

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["PAATransformer", "RDPTransformer", "RPFBTransformer"]


class _SeriesTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's conventions around `_fit`, `_transform` and `_feature_names`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        cases = self._validate(X, reset=True)
        self._fit(cases, y)
        self.case_shape_: tuple[int, ...] = cases.shape[1:]
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self, "case_shape_")
        cases = self._validate(X, reset=False)
        if cases.shape[1:] != self.case_shape_:
            raise ValueError(
                f"X has cases of shape {cases.shape[1:]}, but {type(self).__name__} was fitted on "
                f"{self.case_shape_}: fit it again, or call the core function for other lengths"
            )
        try:
            return self._transform(cases).reshape(len(cases), -1)
        except ValueError:
            check_finite(cases, "X")  # in terms of X, and of the options that there are here
            raise

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self, "case_shape_")
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}, "
                    f"the number of features, not {len(input_features)}"
                )
        return np.array(self._feature_names(), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validate(self, X: Any, reset: bool) -> Array:
        if isinstance(X, np.ma.MaskedArray | list | tuple):  # scikit-learn would drop the masks
            X = as_array(X, "X")
        checked = validate_data(self, X, reset=reset, allow_nd=True, ensure_all_finite=False)
        cases = as_array(checked, "X")
        if cases.ndim > 3 or cases.size == 0:
            raise ValueError(
                f"X must be (cases, time) or (cases, channels, time), not {cases.shape}"
            )
        return cases

    def _for_each_channel(self, names: list[str]) -> list[str]:
        if len(self.case_shape_) == 1:
            return names
        return [f"channel{c}_{name}" for c in range(self.case_shape_[0]) for name in names]

    def _fit(self, cases: Array, y: Any) -> None:
        raise NotImplementedError

    def _transform(self, cases: Array) -> Array:
        raise NotImplementedError

    def _feature_names(self) -> list[str]:
        raise NotImplementedError


class PAATransformer(_SeriesTransformer):
    """The segment means of `tsdistill.paa`, channel after channel.

    Parameters
    ----------
    n_segments : int
        A shorter series gets one segment for each sample; `n_segments_` holds the number used.
    workers : int
        Threads; -1 for all CPUs.

    Examples
    --------
    >>> PAATransformer(2).fit_transform([[1, 3, 5, 7]])
    array([[2., 6.]])
    """

    def __init__(self, n_segments: int = 16, *, workers: int = 1) -> None:
        self.n_segments = n_segments
        self.workers = workers

    def _fit(self, cases: Array, y: Any) -> None:
        check_finite(cases, "X")
        self.n_segments_ = min(whole_number(self.n_segments, "n_segments", 1), cases.shape[-1])

    def _transform(self, cases: Array) -> Array:
        return paa(cases, self.n_segments_, workers=self.workers)

    def _feature_names(self) -> list[str]:
        return self._for_each_channel([f"segment{i}" for i in range(self.n_segments_)])


class RDPTransformer(_SeriesTransformer):
    """The positions that `tsdistill.rdp` keeps, then their values, channel after channel.

    Parameters
    ----------
    n_points : int
        A shorter series is kept whole; `n_points_` holds the number used.
    distance : {"vertical", "perpendicular", "segment"}
    workers : int
        Threads; -1 for all CPUs.

    Examples
    --------
    >>> RDPTransformer(3).fit_transform([[0, 0, 5, 0, 1]])
    array([[0., 2., 4., 0., 5., 1.]])
    """

    def __init__(
        self, n_points: int = 16, *, distance: Distance = "vertical", workers: int = 1
    ) -> None:
        self.n_points = n_points
        self.distance = distance
        self.workers = workers

    def _fit(self, cases: Array, y: Any) -> None:
        check_finite(cases, "X")
        rdp([], n_points=self.n_points, distance=self.distance)  # checks the arguments
        self.n_points_ = min(int(self.n_points), cases.shape[-1])

    def _transform(self, cases: Array) -> Array:
        length, flat = cases.shape[-1], cases.reshape(-1)
        offsets = np.arange(0, len(flat) + 1, length)
        budget = max(self.n_points_, 2)
        kept = rdp(
            flat, n_points=budget, distance=self.distance, offsets=offsets, workers=self.workers
        ).reshape(-1, self.n_points_)
        dtype = float_type(cases) if length <= 2**24 else float  # float32 holds no greater index
        return np.hstack([kept - offsets[:-1, np.newaxis], flat[kept]], dtype=dtype)

    def _feature_names(self) -> list[str]:
        names = [f"{kind}{i}" for kind in ("position", "value") for i in range(self.n_points_)]
        return self._for_each_channel(names)


class RPFBTransformer(_SeriesTransformer):
    """The features of `tsdistill.RPFB`, distilled if `keep` asks for it.

    With ``keep=0.75`` and a classifier after it in a pipeline, this is D-RPFB.

    Parameters
    ----------
    n_filters, features
        As in `tsdistill.RPFB`.
    keep, method, classifier
        As in `tsdistill.distill`. To keep fewer than all filters, `fit` needs labels.
    random_state : int, RandomState, Generator or None
    workers : int
        Threads; -1 for all CPUs.

    Attributes
    ----------
    rpfb_ : tsdistill.RPFB
        The fitted filters. Save them to run where scikit-learn is absent.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 50))
    >>> RPFBTransformer(16, keep=0.75, random_state=0).fit(X, [0, 1] * 10).rpfb_.n_filters
    12
    """

    def __init__(
        self,
        n_filters: int = 512,
        features: str = "pooled",
        keep: float = 1.0,
        method: str = "entropy",
        classifier: Any = None,
        random_state: Any = None,
        *,
        workers: int = 1,
    ) -> None:
        self.n_filters = n_filters
        self.features = features
        self.keep = keep
        self.method = method
        self.classifier = classifier
        self.random_state = random_state
        self.workers = workers

    def _fit(self, cases: Array, y: Any) -> None:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31 - 1))
        one_of(self.method, "method", METHODS)
        rpfb = RPFB(self.n_filters, features=self.features, seed=seed).fit(cases)
        if count_kept(self.keep, rpfb.n_filters) < rpfb.n_filters:
            if y is None:
                raise ValueError(
                    f"keep={self.keep} requires y to be passed, but the target y is None: "
                    "pass the labels, or keep=1.0"
                )
            options = {"keep": self.keep, "method": self.method, "classifier": self.classifier}
            rpfb = distill(rpfb, cases, y, seed=seed, workers=self.workers, **options)
        self.rpfb_ = rpfb

    def _transform(self, cases: Array) -> Array:
        return self.rpfb_.transform(cases, workers=self.workers)

    def _feature_names(self) -> list[str]:
        columns = range(self.rpfb_.n_features_per_filter)
        return [f"filter{i}_{j}" for i in range(self.rpfb_.n_filters) for j in columns]
