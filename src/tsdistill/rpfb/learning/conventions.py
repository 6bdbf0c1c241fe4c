"""What scikit-learn asks of an estimator, answered without importing it until it asks."""

from __future__ import annotations

import inspect
import sys
from functools import cache
from typing import Any, Self

from tsdistill.rpfb.features import NotFittedError


class Conventions:
    """For a class whose constructor only stores its arguments, under their own names."""

    _estimator_type: str  # what scikit-learn asked for before it had tags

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

        See Also
        --------
        set_params : Change them.

        Examples
        --------
        >>> import tsdistill as td
        >>> td.RPFBClassifier(64).get_params()["n_filters"]
        64
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments. The next `fit` checks and uses them.

        Parameters
        ----------
        **params
            New values, by name. An unknown name is a ValueError, and changes nothing.

        Returns
        -------
        self

        See Also
        --------
        get_params : Read them.

        Examples
        --------
        >>> import tsdistill as td
        >>> td.RPFBClassifier().set_params(keep=32)
        RPFBClassifier(keep=32)
        """
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no parameter {name!r}: it has {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        shown = [
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which arguments of `fit` scikit-learn's metadata routing should pass on.

        Parameters
        ----------
        **requests : bool, str or None
            For ``sample_weight`` and ``groups``: whether to take it, or the name to take it from.

        Returns
        -------
        self

        See Also
        --------
        set_score_request : The same for `score`.

        Examples
        --------
        >>> import tsdistill as td
        >>> td.RPFBClassifier().set_fit_request(groups=True)
        RPFBClassifier()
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

        See Also
        --------
        set_fit_request : The same for `fit`.

        Examples
        --------
        >>> import tsdistill as td
        >>> td.RPFBClassifier().set_score_request(sample_weight=False)
        RPFBClassifier()
        """
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn what has been requested.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRequest

        See Also
        --------
        set_fit_request, set_score_request : Make a request.

        Examples
        --------
        >>> import tsdistill as td
        >>> td.RPFBClassifier().get_metadata_routing().fit.requests
        {'sample_weight': None}
        """
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):
            return get_routing_for_object(self._metadata_request)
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
        self._metadata_request: Any = routing  # the attribute that scikit-learn's clone copies
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_regressor = self._estimator_type == "regressor"
        allows_nan = self.get_params()["nan_policy"] == "omit"
        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True, multi_output=is_regressor),
            input_tags=InputTags(three_d_array=True, allow_nan=allows_nan),
            classifier_tags=None if is_regressor else ClassifierTags(),
            regressor_tags=RegressorTags() if is_regressor else None,
        )


def not_fitted(estimator: object) -> NotFittedError:
    """The error to raise, which is scikit-learn's too if the program uses that."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    kind = _joint_error(theirs) if theirs else NotFittedError
    return kind(f"this {type(estimator).__name__} is not fitted yet: call .fit(X, y) first")


@cache
def _joint_error(theirs: type) -> type[NotFittedError]:
    # A class without a home cannot be pickled, so between processes it travels as theirs.
    members = {"__reduce__": lambda error: (theirs, error.args)}
    return type("NotFittedError", (NotFittedError, theirs), members)
