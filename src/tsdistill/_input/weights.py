"""How much each case counts, and which cases belong together."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tsdistill._input.arguments import real_number
from tsdistill._input.arrays import Array, Indices, as_array, check_finite, is_null
from tsdistill._input.cases import Cases

_LEAST_WEIGHT = 1e-20  # of the greatest: products of such weights' roots stay normal in float32


def case_weights(sample_weight: Any, n_cases: int) -> Array:
    """Check `sample_weight`, and scale it so that the greatest is 1."""
    if n_cases == 0:
        raise ValueError("X has no cases: at least one is needed")
    if sample_weight is None:
        return np.ones(n_cases)
    weights = as_array(sample_weight, "sample_weight").astype(np.float64)
    if weights.ndim == 0:
        weights = np.full(n_cases, weights)
    _check_shape(weights.shape, "sample_weight", n_cases)
    check_finite(weights, "sample_weight")
    if (weights < 0).any():
        index = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight is {weights[index]} at index {index}: pass 0 or more")
    return _at_most_one(weights, "sample_weight")


def weigh_classes(class_weight: Any, classes: Array, codes: Indices, weights: Array) -> Array:
    """Multiply the cases' weights by their classes'."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights)
        factors = 1 / np.where(totals > 0, totals, 1)
    elif isinstance(class_weight, Mapping):
        labels = classes.tolist()
        # A part of the data may lack a class. A stray key beside a class without one is a slip.
        strays, unnamed = class_weight.keys() - labels, set(labels) - class_weight.keys()
        if strays and unnamed:
            raise ValueError(
                f"class_weight names {strays.pop()!r}, which is not in y, and does not name the "
                f"class {min(unnamed)!r}: use the labels of y as its keys"
            )
        given = [class_weight.get(label, 1) for label in labels]
        factors = np.array([real_number(factor, "class_weight", 0) for factor in given])
        check_finite(factors, "class_weight")
    else:
        raise ValueError(
            'class_weight must be None, "balanced" or a dict from labels to weights, not '
            f"{class_weight!r:.60}"
        )
    return _at_most_one(weights * factors[codes], "class_weight")


def counted_cases(
    cases: Cases, y: Array, weights: Array, groups: Any
) -> tuple[Cases, Array, Array, Indices | None]:
    """The cases that have weight, their `y`, their weights with a mean of 1, and their groups."""
    numbers = None if groups is None else _group_numbers(groups, len(cases))
    if not weights.all():
        rows = np.flatnonzero(weights)
        cases, y, weights = cases[rows], y[rows], weights[rows]
        numbers = None if numbers is None else renumber(numbers[rows])
    return cases, y, weights / weights.mean(), numbers


def renumber(numbers: Indices) -> Indices:
    """Close the holes in a numbering: 5 2 5 becomes 1 0 1."""
    return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def ranks_within(sizes: Indices) -> Indices:
    """Count from 0 in each of a row of groups: sizes 2, 3 give 0 1 0 1 2."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def shuffle_within(groups: Indices, rng: np.random.Generator) -> Indices:
    """The positions of one group's members after another's, each group in a random order."""
    shuffled = rng.permutation(len(groups))
    return shuffled[np.argsort(groups[shuffled], kind="stable")]


def draw_by_class(codes: Indices, quotas: Indices, rng: np.random.Generator) -> Indices:
    """Draw ``quotas[c]`` cases of each class c; the result lists one class after another."""
    sizes = np.bincount(codes)
    return shuffle_within(codes, rng)[ranks_within(sizes) < np.repeat(quotas, sizes)]


def _group_numbers(groups: Any, n_cases: int) -> Indices:
    """Number the groups as they first appear."""
    if isinstance(groups, list | tuple):  # NumPy would make strings of numbers, and rows of tuples
        keys = list(groups)
        _check_shape((len(keys),), "groups", n_cases)
    else:
        array = np.asanyarray(groups)
        _check_shape(array.shape, "groups", n_cases)
        keys = array.tolist()  # None where masked, or NaT
    numbers: dict[Any, int] = {}
    try:
        found = np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)
    except TypeError as error:
        raise TypeError(f"groups must hold one number or name per case ({error})") from None
    for key, number in numbers.items():
        if is_null(key) or key != key:
            index = np.argmax(found == number)
            raise ValueError(f"groups has a missing value at index {index}: give that case a group")
    return found


def _check_shape(shape: tuple[int, ...], name: str, n_cases: int) -> None:
    if shape != (n_cases,):
        raise ValueError(f"{name} has shape {shape}, but there are {n_cases} cases: pass one each")


def _at_most_one(weights: Array, name: str) -> Array:
    if not weights.any():
        raise ValueError(f"{name} leaves every case a weight of zero: some must be above it")
    return np.where(weights > 0, np.maximum(weights / weights.max(), _LEAST_WEIGHT), 0)
