"""The contract of all four estimators, which is scikit-learn's, kept without importing it."""

from __future__ import annotations

import copy
import inspect
import sys
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.channels import InputFormat
from tsdistill._input.frames import column_names, is_frame
from tsdistill._storage import Record, Stored, choice, integers, values
from tsdistill._storage.old_learners import set_state_of_format_1

Fitted = TypeVar("Fitted")


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`.

    In a program that has imported scikit-learn, the error is also that library's NotFittedError.

    See Also
    --------
    RPFB, RPFBClassifier, RPFBRegressor, RPFBDetector : The estimators.

    Examples
    --------
    >>> import tsdistill as td
    >>> try:
    ...     td.RPFB().transform([[1, 2, 3]])
    ... except td.NotFittedError as error:
    ...     print(error)
    this RPFB is not fitted yet: call .fit(X) first
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted_error, self.args


class Estimator(Stored, Generic[Fitted]):
    """The constructor only stores its arguments, under their own names, and `fit` checks them.

    `fit` puts all that it learns into `_fitted` in one assignment, so a failed fit changes nothing,
    and parameters that are set later do not affect the fitted model. A parameter that older pickles
    lack needs its default as a class attribute.
    """

    _task: ClassVar[str | None] = None  # "classifier" or "regressor", for those
    _fitted: Fitted | None = None
    axis: int | None = None
    nan_policy: str = "raise"
    __setstate__ = set_state_of_format_1

    @property
    def _model(self) -> Fitted:
        """`_fitted`, or a NotFittedError."""
        if self._fitted is None:
            raise not_fitted(self)
        return self._fitted

    def _is_fitted(self) -> bool:
        return self._fitted is not None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments.

        Parameters
        ----------
        deep : bool
            Has no effect, since no argument is an estimator.

        Returns
        -------
        dict
            By name.
        """
        return {name: self._parameter(name) for name in inspect.signature(type(self)).parameters}

    def _parameter(self, name: str) -> Any:
        return getattr(self, name)

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments. The next `fit` checks and uses them.

        Parameters
        ----------
        **params
            New values, by name. An unknown name is a ValueError, and changes nothing.

        Returns
        -------
        self
        """
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no parameter {name!r}: it has {', '.join(known)}"
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(**copy.deepcopy(self.get_params()))
        if hasattr(self, "_metadata_request"):
            vars(twin)["_metadata_request"] = copy.deepcopy(self._metadata_request)
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted()

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        is_regressor = self._task == "regressor"
        return utils.Tags(
            estimator_type=self._task,
            target_tags=utils.TargetTags(self._task is not None, multi_output=is_regressor),
            input_tags=utils.InputTags(three_d_array=True, allow_nan=self.nan_policy == "omit"),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            classifier_tags=utils.ClassifierTags() if self._task == "classifier" else None,
            regressor_tags=utils.RegressorTags() if is_regressor else None,
        )


def not_fitted(estimator: Any) -> NotFittedError:
    arguments = inspect.signature(estimator.fit).parameters.values()
    needed = ", ".join(given.name for given in arguments if given.default is given.empty)
    name = type(estimator).__name__
    return _not_fitted_error(f"this {name} is not fitted yet: call .fit({needed}) first")


def _not_fitted_error(*args: object) -> NotFittedError:
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (_joint_error(theirs) if theirs else NotFittedError)(*args)


@cache
def _joint_error(theirs: type) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {})


def remember_columns(estimator: Any, X: Any) -> None:
    """Set scikit-learn's ``n_features_in_`` and ``feature_names_in_``, where `X` has them."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)
    if is_frame(X) and all(isinstance(name, str) for name in column_names(X)):
        estimator.feature_names_in_ = np.array(column_names(X), object)
    if len(getattr(X, "shape", ())) > 1:
        estimator.n_features_in_ = X.shape[1]


def check_column_order(estimator: Any, X: Any) -> None:
    """A frame's columns are steps, so they may be others than at `fit`, but not shuffled."""
    if is_frame(X) and hasattr(estimator, "feature_names_in_"):
        names, fitted = column_names(X), estimator.feature_names_in_.tolist()
        if names != fitted and set(names) == set(fitted):
            raise ValueError(
                "the columns of X are in another order than at fit, but they are its steps in "
                "time: put them in the order of feature_names_in_"
            )


class _StoredFormat(NamedTuple):
    axis: Annotated[int | None, integers(low=-1, high=1)] = None
    nan_policy: Annotated[str, choice(("raise", "omit"))] = "raise"
    channel_names: Annotated[Array | None, values("U", "named channels")] = None


def read_format(record: Record, n_channels: int) -> InputFormat:
    """Read what ``arrays_of(an InputFormat)`` stored."""
    record.extents["named channels"] = n_channels
    return InputFormat(*record.read(_StoredFormat))
