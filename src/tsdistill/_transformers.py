"""What the transformers of `tsdistill.sklearn` share: reading cases, and scikit-learn's rules."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np

from tsdistill._extras import needs_extra
from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.cases import Cases, as_cases, training_cases
from tsdistill._input.channels import InputFormat, without_dataset
from tsdistill._input.frames import time_dimensions, time_index
from tsdistill.rpfb._estimator import not_fitted, remember_columns, with_parameters

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_array, validate_data


class SeriesTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's conventions around `_fit`, `_transform` and `_feature_names`."""

    workers: int
    # A pickle of version 1 falls back on these.
    axis: int | None = None
    nan_policy = "raise"
    _layout: tuple[Any, ...] = (-1,)  # a plain tuple, so that a pickle names no private class

    @with_parameters
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the arguments, and learn the shape of the features from `X`.

        Parameters
        ----------
        {X}
        y : array_like, shape (cases,), optional
            Labels, which only distilling needs.

        Returns
        -------
        self
            If fitting fails, it stays as it was.
        """
        try:
            cases = training_cases(X, self.axis, self.nan_policy)
        except (TypeError, ValueError):
            _refuse_as_scikit_learn_would(X)
            raise
        fitted = copy.copy(self)
        remember_columns(fitted, X)
        fitted._fit(cases, y)
        has_channels = cases.n_channels > 1 or len(getattr(X, "shape", ())) == 3
        steps = X.shape[1 if cases.format.axis == 1 else -1] if _is_table(X) else None
        fitted.case_shape_ = (cases.n_channels, steps) if has_channels else (steps,)
        fitted._layout = tuple(cases.format)
        self.__dict__ = dict(vars(fitted))
        return self

    @with_parameters
    def transform(self, X: Any) -> Array:
        """Compute the features of each case.

        Parameters
        ----------
        {X}
            As in scikit-learn, an array must be as wide as an array that was fitted on. Cases in
            a list may have any lengths.

        Returns
        -------
        ndarray, shape (cases, features)
        """
        self._check_fitted()
        if _is_table(X) and self.case_shape_[-1] is not None:
            self._check_table(X)
        try:
            return self._transform(X)
        except (TypeError, ValueError):
            _refuse_as_scikit_learn_would(X)
            raise

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns that `transform` returns.

        Parameters
        ----------
        input_features : array_like of str, optional
            Only checked against the columns that were fitted on.

        Returns
        -------
        ndarray of object, shape (features,)
        """
        self._check_fitted()
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != getattr(self, "n_features_in_", len(input_features)):
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}, "
                    f"the number of features, not {len(input_features)}"
                )
        return np.array(self._feature_names(), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.nan_policy == "omit"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_fitted(self) -> None:
        if not hasattr(self, "case_shape_"):
            raise not_fitted(self)

    def _check_table(self, X: Any) -> None:
        if len(X.shape) == 2:
            try:
                validate_data(self, X, reset=False, skip_check_array=True)
            except ValueError as error:
                error.add_note("For series of another length, pass a list of cases.")
                raise
        elif X.shape[1 if self._layout[0] == 1 else -1] != self.case_shape_[-1]:
            raise ValueError(
                f"X has cases of shape {X.shape[1:]}, but {type(self).__name__} was fitted on "
                f"{self.case_shape_}, as (channels, time): for other lengths, pass a list of cases"
            )

    def _fit(self, cases: Cases, y: Any) -> None:
        raise NotImplementedError

    def _transform(self, X: Any) -> Array:
        raise NotImplementedError

    def _feature_names(self) -> list[str]:
        raise NotImplementedError


class ChannelTransformer(SeriesTransformer):
    """Reduces each channel of each case by itself, with `_reduce`, to the columns of `_names`."""

    def _transform(self, X: Any) -> Array:
        form, names = InputFormat(*self._layout), self._names()
        n_channels = self.case_shape_[0] if len(self.case_shape_) == 2 else 1
        # The reducers refuse bad values as they go, and a pass to look for them would cost as much.
        is_plain = type(X) is np.ndarray and form.nan_policy == "raise"
        cases = as_cases(X, form, n_channels, np.empty(0, np.intp) if is_plain else None)
        if len(cases) == 0:
            return np.empty((0, n_channels * len(names)), cases.dtype)
        try:
            if (times := _times_of(without_dataset(X), cases)) is None:
                reduced = self._reduce_all(cases)
            else:
                lines = [
                    (line, x) for case, x in zip(cases.items, times, strict=True) for line in case
                ]
                reduced = np.vstack([self._reduce(y, np.array([0, len(y)]), x) for y, x in lines])
        except ValueError:
            as_cases(X, form)  # names a bad value in terms of X
            raise
        return reduced.reshape(len(cases), -1)

    def _feature_names(self) -> list[str]:
        if len(self.case_shape_) == 1:
            return self._names()
        numbered = [f"channel{number}" for number in range(self.case_shape_[0])]
        channels = InputFormat(*self._layout).names or numbered
        return [f"{channel}_{name}" for channel in channels for name in self._names()]

    def _reduce_all(self, cases: Cases) -> Array:
        offsets = np.append(0, np.repeat(cases.lengths, cases.n_channels).cumsum())
        if isinstance(cases.items, list):
            joined = np.concatenate([item.ravel() for item in cases.items], dtype=cases.dtype)
            return self._reduce(joined, offsets, None)
        return self._reduce(cases.items.ravel(), offsets, None)

    def _reduce(self, y: Array, offsets: Indices, x: Any) -> Array:
        """A row for each of the series that lie end to end in `y`."""
        raise NotImplementedError

    def _names(self) -> list[str]:
        raise NotImplementedError


def _is_table(X: Any) -> bool:
    return len(getattr(X, "shape", ())) > 1


def _refuse_as_scikit_learn_would(X: Any) -> None:
    """Raise scikit-learn's own error for an array of numbers, since its checks match the words."""
    if type(X) is np.ndarray and X.dtype.kind in "biufcO":
        cells = X.flat if X.dtype == object else ()
        if not any(isinstance(cell, str | bytes) or np.ndim(cell) for cell in cells):
            check_array(X, allow_nd=True, ensure_all_finite=False)


def _times_of(X: Any, cases: Cases) -> list[Any] | None:
    """The time index of each case, or None if no case has one."""
    if isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1:
        holders = X
    elif time_dimensions(X):
        holders = (X[row] for row in range(len(X)))
    else:
        return None
    times = list(map(_own_times, holders, cases.lengths))
    return None if all(x is None for x in times) else times


def _own_times(case: Any, length: int) -> Any:
    """The times of the `length` steps that are left of a case once missing ends are dropped."""
    case = without_dataset(case)
    axis = (time_dimensions(case) or [0])[0]
    times = time_index(case, axis)
    if times is None or len(times) == length:
        return times
    steps = np.moveaxis(as_array(case, "X"), axis, 0).reshape(len(times), -1)
    return times[np.argmin(np.isnan(steps).all(axis=1)) :][:length]
