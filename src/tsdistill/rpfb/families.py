"""Families of pooled filters. Those of one family are of one kind, and hear one mix of channels."""

from __future__ import annotations

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._kernels import kernels
from tsdistill.rpfb._sampling import log_uniform

Transform = kernels.Transform


class Kind(NamedTuple):
    """A kind of source, and of the filters that it drives."""

    transform: int
    lag: int = 1
    backward: bool = False
    shortest: float = 0.0  # of the periods: 0 is two steps, and 1 the length of a series
    longest: float = 1.0
    least_quality: float = 0.5  # a resonator's frequency over its bandwidth
    most_quality: float = 4.0
    is_tuned: bool = False  # to the lines in the spectrum, in place of those four


# A small bank has only the first kinds, so the most useful ones come first.
_KINDS = (
    Kind(Transform.LEVEL),
    Kind(Transform.ROOT_SLOPE, lag=2),
    Kind(Transform.SLOPE, backward=True),
    Kind(Transform.CURVATURE, backward=True, longest=0.6, least_quality=3, most_quality=24),
    Kind(Transform.LEVEL, backward=True, shortest=0.2),
    Kind(Transform.RISE, shortest=0.15),
    Kind(Transform.SLOPE),
    Kind(Transform.LEVEL, is_tuned=True),
    Kind(Transform.ROOT_SPEED, lag=4, backward=True, shortest=0.25),
    Kind(Transform.LEVEL, backward=True, longest=0.5),
    Kind(Transform.CURVATURE),
    Kind(Transform.ROOT_SLOPE, lag=4, backward=True),
    Kind(Transform.SLOPE, lag=8, shortest=0.35),
    Kind(Transform.SLOPE, least_quality=3, most_quality=24),
    Kind(Transform.LEVEL, longest=0.7),
    Kind(Transform.ROOT_SLOPE, lag=2),
)
_FAMILY_SIZE = kernels.GROUP  # with several channels
_FEWEST_FAMILIES = 32
_MOST_BY_DEFAULT = 4096  # filters; a ridge's memory may grow with their square


def default_filter_count(n_channels: int) -> int:
    """512 for up to two channels, 1,024 from four, and from 32 on two families for each."""
    for_a_few = 256 * min(max(n_channels, 2), 4)
    return min(max(for_a_few, 2 * _FAMILY_SIZE * n_channels), _MOST_BY_DEFAULT)


def draw_families(
    n_filters: int, n_channels: int, rng: np.random.Generator
) -> tuple[list[Kind], Array]:
    """Return the kind and the mix of each family. A tuned one has yet to be given its channel."""
    if n_channels == 1:
        kinds = list(_KINDS[:n_filters])
        return kinds, np.ones((len(kinds), 1))
    n_families = min(n_filters, max(n_filters // _FAMILY_SIZE, _FEWEST_FAMILIES))
    # If there is room, each channel has a family to itself, of the kind that suits most signals.
    n_solos = n_channels if 2 * n_channels <= n_families else 0
    kinds = [_KINDS[0]] * n_solos + list(islice(cycle(_KINDS), n_families - n_solos))
    mixes = np.eye(n_families, n_channels)
    dealt = [family for family in range(n_solos, n_families) if not kinds[family].is_tuned]
    mixes[dealt] = _draw_mixes(len(dealt), n_channels, rng)
    return kinds, mixes


def _draw_mixes(n_mixes: int, n_channels: int, rng: np.random.Generator) -> Array:
    """Signs on a few channels each. Channels are dealt like cards, so none is passed over."""
    fewest = -(-n_channels // n_mixes)
    most = min(n_channels, 4 * fewest)
    sizes = np.clip(log_uniform(fewest, most + 1, n_mixes, rng).astype(int), fewest, most)
    holders = np.repeat(np.arange(n_mixes), sizes)
    decks = rng.random((len(holders) // n_channels + 1, n_channels)).argsort()
    mixes = np.zeros((n_mixes, n_channels))
    mixes[holders, decks.ravel()[: len(holders)]] = np.sign(rng.standard_normal(len(holders)))
    return mixes
