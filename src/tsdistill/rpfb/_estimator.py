"""What the estimators share: their parameters, and scikit-learn's contract without its code."""

from __future__ import annotations

import copy
import inspect
import sys
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from tsdistill._docstrings import documented
from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array
from tsdistill._input.channels import InputFormat
from tsdistill._input.frames import column_names, is_frame
from tsdistill._storage import Record, Stored, choice, integers, values
from tsdistill._storage.old_formats import set_state_of_format_1

Fitted = TypeVar("Fitted")
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"

PARAMETERS = {
    "X": """
X : array_like, shape (cases, time) or (cases, channels, time)
    Or a list of cases, whose lengths may differ. One data frame is ``(cases, time)``. A frame
    in a list is one case, with time down its rows and a channel in each column. Once fitted
    on frames or on a labelled xarray, a model finds its channels by name.
""",
    "axis": """
axis : int, optional
    The time axis of `X`: 1 reads ``(cases, time, channels)``. By default it is the last, and
    a ValueError asks for it where that is in doubt: a last axis of length 1, an xarray with
    time elsewhere, or more channels than steps at `fit`.
""",
    "nan_policy": """
nan_policy : {"raise", "omit"}
    ``"omit"`` drops the steps at either end of a case at which all its channels are missing,
    and bridges other gaps by straight lines. Infinity is always a ValueError.
""",
    "n_filters": """
n_filters : int, optional
    Filters to draw. By default 512 for one or two channels, and up to 4,096 for many.
""",
    "spectrum": """
spectrum : bool
    Describe each case by the logarithm of its Welch spectrum, in place of its samples. It suits
    vibration at a steady speed, and ignores offsets, phases and the order of events.
""",
    "sample_weight": """
sample_weight : array_like, shape (cases,), optional
    How much each case counts. Only the ratios matter, and a weight of 0 leaves the case out.
""",
    "groups": """
groups : array_like, shape (cases,), optional
    A number or name that cases share if they are not independent, such as windows of one
    recording. The fit is then validated by leaving out whole groups. Given one group, or no
    groups and cases that overlap, it leaves out blocks of consecutive cases.
""",
    "keep": """
keep : float or int
    How many filters to keep; prediction runs only those. A float is a share above 0 and at most
    1, rounded to the nearest count of at least one. An int is a count.
""",
    "method": """
method : {"entropy", "ridge"}
    How to choose them. ``"entropy"`` is the paper's: the highest `score_filters`, the earliest
    of ties. ``"ridge"`` fits one ridge on all remaining filters, drops those with the least
    weight, and repeats, on at most about 2,048 cases. It sees when two filters are alike.
""",
    "labels": """
y : array_like, shape (cases,)
    Integers, strings or truth values, of at least two classes. A class may have a single case.
    A missing label is a ValueError.
""",
    "classifier": """
classifier : object with ``fit`` and ``predict``, optional
    What the entropy score rates. It is copied for each filter, never changed. The default is a
    ridge of penalty 1 on standardised features, solved for many filters at once.
""",
    "seed": """
seed : int, numpy.random.Generator or None
    Equal seeds and data give equal results.
""",
    "workers": """
workers : int
    Threads to use, or -1 for all CPUs. The result does not depend on it.
""",
    "progress": """
progress : bool
    Whether to report on standard error.
""",
    "rpfb_paper": """
Farahmand, Pourazarm and Nikovski, "Random Projection Filter Bank for Time Series Data",
NIPS 2017.
""",
    "paper": """
The paper that distils the Random Projection Filter Bank (D-RPFB),
https://doi.org/10.1007/978-3-030-03338-5_49.
""",
}

with_parameters = documented(**PARAMETERS)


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


def generator_of(seed: Seed) -> np.random.Generator:
    """Return the caller's own generator, or a new one. NumPy's global one is never used."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31 - 1, size=4))
    if seed is not None and not isinstance(seed, np.random.Generator):
        if not hasattr(seed, "__index__"):
            raise TypeError(f"seed must be an integer, a NumPy generator or None, not {seed!r:.60}")
        whole_number(seed, "seed", 0)
    return np.random.default_rng(seed)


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
