"""Pickles of filter banks and learners that name classes which have since moved or gone."""

from __future__ import annotations

import sys
from collections import namedtuple
from typing import Any

from tsdistill._storage.record import InMemory, Record
from tsdistill._storage.stored import arrays_of, class_of

# The tuples that a pickle of format 1 holds. Their fields have the names of the stored arrays.
PooledFilters = namedtuple(
    "PooledFilters",
    "stride centres spreads mixes lags transforms backward sources poles tilts reaches thresholds "
    "windows",
)
LinearFilters = namedtuple("LinearFilters", "bank n_channels length")
Ridge = namedtuple("Ridge", "lower upper weights intercepts")
Fitted = namedtuple("Fitted", "rpfb classes ridge")


def stand_in_for_old_modules() -> None:
    """Let pickle find the classes above, and format 2's `Explanation`, where they used to be."""
    for name in ("pooling", "linear", "ridge", "learning", "learning.explanation"):
        sys.modules[f"tsdistill.rpfb.{name}"] = sys.modules[__name__]


def __getattr__(name: str) -> Any:
    if name != "Explanation":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return class_of(name)


def set_state_of_format_1(estimator: Any, state: dict[str, Any]) -> None:
    """``__setstate__`` of an RPFB or a classifier. Later pickles never call it."""
    old = state.pop("_fitted")
    if isinstance(old, Fitted):
        arrays = arrays_of(old.rpfb) | arrays_of(old.ridge) | {"classes": old.classes}
    elif isinstance(old, LinearFilters):
        arrays = {"poles": old.bank.poles, "n_channels": old.n_channels, "length": old.length or 0}
    elif old is not None:
        arrays = arrays_of(old)
    if old is not None:
        arrays.setdefault("features", state.get("_features"))
        estimator._restore(Record(InMemory(arrays), "the pickle"))
    vars(estimator).update(state)
