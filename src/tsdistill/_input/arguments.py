"""Checks of scalar arguments, each with a message that names the argument and its value."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Collection
from typing import Any, Literal, TypeAlias

import numpy as np

NanPolicy: TypeAlias = Literal["raise", "omit", "split"]

NAN_POLICIES = ("raise", "omit", "split")
OMIT_REMEDY = "pass nan_policy='omit' to skip missing values"
GAP_REMEDY = f"{OMIT_REMEDY}, or 'split' to keep the gaps"


def whole_number(value: Any, name: str, minimum: int) -> int:
    """Return an integer of at least `minimum`, capped at what a kernel's sizes can hold."""
    number = _integer(value, name)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {number}")
    return min(number, sys.maxsize)


def real_number(value: Any, name: str, minimum: float) -> float:
    """Return a float of at least `minimum`. Infinity passes; NaN does not."""
    number = float(_scalar(value, name, (float, int, numbers.Real), "a single real number"))
    if not number >= minimum:
        raise ValueError(f"{name} must be at least {minimum:g}, not {value}")
    return number


def _integer(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    return int(_scalar(value, name, (numbers.Integral,), "an integer"))


def _scalar(value: Any, name: str, kinds: tuple[type, ...], wanted: str) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, (bool, np.timedelta64)) or not isinstance(value, kinds):
        raise TypeError(f"{name} must be {wanted}, not {value!r:.60}")
    return value


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r:.60}")
    return value


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise TypeError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)


def exactly_one(**arguments: object) -> None:
    given = [name for name, value in arguments.items() if value is not None]
    if len(given) != 1:
        raise ValueError(
            f"pass exactly one of {', '.join(arguments)}; got {' and '.join(given) or 'none'}"
        )


def axis_number(axis: Any, ndim: int) -> int:
    """Return an axis counted from the front."""
    number = _integer(axis, "axis")
    if not -ndim <= number < ndim:
        raise ValueError(f"axis is {number}, but the array has {ndim} dimension(s)")
    return number % ndim


def check_workers(workers: Any) -> int:
    """Return a number of threads, or -1 for all CPUs."""
    count = _integer(workers, "workers")
    if count < 1 and count != -1:
        raise ValueError(f"workers must be at least 1, or -1 for all CPUs, not {count}")
    return count


def omits_gaps(nan_policy: str) -> bool:
    """Check the `nan_policy` of a function that has no "split"."""
    return one_of(nan_policy, "nan_policy", ("raise", "omit")) == "omit"
