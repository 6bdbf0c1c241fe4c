"""Random generators, and random draws that are spread over groups."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array, Indices

Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def generator_of(seed: Seed) -> np.random.Generator:
    """Return the caller's own generator, or a new one. NumPy's global one is never used."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31 - 1, size=4))
    if seed is not None and not isinstance(seed, np.random.Generator):
        if not hasattr(seed, "__index__"):
            raise TypeError(f"seed must be an integer, a NumPy generator or None, not {seed!r:.60}")
        whole_number(seed, "seed", 0)
    return np.random.default_rng(seed)


def log_uniform(
    low: float | Array, high: float | Array, size: int, rng: np.random.Generator
) -> Array:
    """Random numbers from `low` to `high`, spread evenly on a logarithmic scale."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def ranks_within(sizes: Indices) -> Indices:
    """Count from 0 in each of a row of groups: sizes 2, 3 give 0 1 0 1 2."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def shuffle_within(groups: Indices, rng: np.random.Generator) -> Indices:
    """The positions of one group's members after another's, each group in a random order."""
    shuffled = rng.permutation(len(groups))
    return shuffled[np.argsort(groups[shuffled], kind="stable")]


def spread_evenly(groups: Indices, rng: np.random.Generator) -> Array:
    """Random numbers from 0 to 1, such that a group of n has one in each n-th of that range."""
    sizes = np.bincount(groups)
    numbers = rng.random(len(groups))
    numbers[shuffle_within(groups, rng)] += ranks_within(sizes)
    return numbers / sizes[groups]


def draw_by_class(codes: Indices, quotas: Indices, rng: np.random.Generator) -> Indices:
    """Draw ``quotas[c]`` cases of each class c; the result lists one class after another."""
    sizes = np.bincount(codes)
    return shuffle_within(codes, rng)[ranks_within(sizes) < np.repeat(quotas, sizes)]
