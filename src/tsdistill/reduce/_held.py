"""Holding integers that float64 would round: their places are held, and then looked up."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array


def places_of(values: Array) -> Array:
    """The flat index of each value, as a float that is NaN where the value is missing."""
    return np.where(np.isnan(values), np.nan, np.arange(values.size).reshape(values.shape))


def values_at(integers: Array, places: Array) -> Array:
    """The integers at `places_of`' places. If any place is NaN, the result is masked there."""
    is_missing = np.isnan(places)
    held = np.asarray(integers.take(np.where(is_missing, 0, places).astype(np.intp)))
    return np.ma.masked_array(held, is_missing) if is_missing.any() else held
