"""What a stored array may be: its type, shape and values.

A shape lists numbers and names. A name stands for one extent throughout a model, and a leading
``...`` for any number of further axes. No shape at all means a single value.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias, get_type_hints

import numpy as np

from tsdistill._input.arrays import LARGEST, Array

Extent: TypeAlias = int | str | EllipsisType


class Field(NamedTuple):
    """The declaration of one array."""

    kinds: str  # the values of `dtype.kind` that it may have
    shape: tuple[Extent, ...]
    dtype: type | None = None  # what it is read as; None keeps the stored one
    may_be_empty: bool = False
    is_valid: Callable[[Array], Any] = lambda array: True
    fault: str = ""  # what it has if it is not valid


def floats(
    *shape: Extent,
    low: float = -LARGEST,
    high: float = LARGEST,
    dtype: type = np.float64,
    may_be_empty: bool = False,
) -> Field:
    """Floats from `low` to `high`, and so without NaN."""
    return Field("f", shape, dtype, may_be_empty, *_between(low, high))


def integers(
    *shape: Extent, low: int = 0, high: int = 2**63 - 1, may_be_empty: bool = False
) -> Field:
    """Integers from `low` to `high`, read as int64."""
    return Field("iu", shape, np.int64, may_be_empty, *_between(low, high))


def flags(*shape: Extent, may_be_empty: bool = False) -> Field:
    """Booleans."""
    return Field("b", shape, np.bool_, may_be_empty)


def choice(choices: Collection[str]) -> Field:
    """One of a few words."""
    fault = f"a value other than {' or '.join(map(repr, choices))}"
    return Field("U", (), is_valid=lambda word: str(word) in choices, fault=fault)


def stable_poles(*shape: Extent, margin: float = 0) -> Field:
    """Complex numbers inside the unit circle, by `margin` or more."""

    def is_valid(poles: Array) -> bool:
        with np.errstate(over="ignore"):
            radius = float(np.abs(poles.astype(np.complex128)).max())
        return radius < 1 and radius <= 1 - margin

    fault = f"a magnitude above 1 - {margin:g}" if margin else "a magnitude that is not below 1"
    return Field("c", shape, np.complex128, is_valid=is_valid, fault=fault)


def values(kinds: str, *shape: Extent, may_be_empty: bool = False) -> Field:
    """Any values of NumPy's dtype `kinds`, which keep their dtype: text, times, NaN and so on."""
    return Field(kinds, shape, None, may_be_empty)


@cache
def fields_of(part: type) -> dict[str, Field]:
    """The declarations of a named tuple whose fields are ``Annotated[type, declaration]``."""
    hints = get_type_hints(part, localns={"np": np, "Any": Any}, include_extras=True)
    return {name: hints[name].__metadata__[0] for name in part._fields}  # type: ignore[attr-defined]


def _between(low: float, high: float) -> tuple[Callable[[Array], bool], str]:
    def is_valid(array: Array) -> bool:
        number = float if array.dtype.kind == "f" else int  # whose comparisons are exact
        return low <= number(array.min()) <= number(array.max()) <= high  # NaN fails too

    return is_valid, f"a value outside the range from {low} to {high}"
