"""Two sets of stamps as numbers that can be compared and subtracted without loss."""

from __future__ import annotations

import math

import numpy as np

from tsdistill._input.arrays import Array, is_within
from tsdistill._input.integers import GREATEST_EXACT
from tsdistill._input.positions import as_ticks, tick_length

_GREATEST = 2**63 - 1


def on_common_scale(x: Array, at: Array) -> tuple[Array, Array, Array | None, int]:
    """Vectors of one kind of stamps as contiguous float64, or else both as int64.

    The third result, unless None, marks those of `at` that the scale cannot hold. They lie outside
    the span of `x`, or are NaT. The fourth is the scale's `tick_length`, or 1 for numbers.
    """
    if x.dtype.kind in "mM":
        return _in_common_unit(x, at)
    if "f" in (x.dtype.kind, at.dtype.kind):
        origin = _origin_of(at if x.dtype.kind == "f" else x)
        return _counted_from(origin, x), _counted_from(origin, at), None, 1
    dtype = np.dtype(np.uint64 if x.dtype == np.uint64 else np.int64)
    is_lost = None if np.can_cast(at.dtype, dtype) else at.astype(np.int64) < 0
    return as_ticks(x)[0], as_ticks(at.astype(dtype, copy=False))[0], is_lost, 1


def _origin_of(stamps: Array) -> float:
    """Zero if float64 holds them all, and otherwise a whole number near the first."""
    if stamps.dtype.kind == "f" or is_within(stamps, GREATEST_EXACT, allow_nan=False):
        return 0.0
    return float(stamps[0])


def _counted_from(origin: float, stamps: Array) -> Array:
    if origin == 0:
        return np.ascontiguousarray(stamps, float)
    if stamps.dtype.kind == "f":
        return stamps.astype(float) - origin
    high, low = np.divmod(stamps, 2**32)  # float64 holds each half
    return (high * 2.0**32 - origin) + low


def _in_common_unit(x: Array, at: Array) -> tuple[Array, Array, Array | None, int]:
    x_ticks, at_ticks = as_ticks(x)[0], as_ticks(at)[0]
    x_unit, at_unit = tick_length(x), tick_length(at)
    if x_unit == at_unit:
        return x_ticks, at_ticks, None, x_unit
    unit = math.gcd(x_unit, at_unit)
    if _overflows(x_ticks, x_unit // unit).any():
        coarse = at.astype(x.dtype)
        if ((coarse != at) & ~np.isnat(at)).any():
            raise ValueError(
                f"x runs from {x.min()} to {x.max()}, which {at.dtype}, the type of at, cannot "
                "hold: give at a coarser unit"
            )
        return _in_common_unit(x, coarse)
    x_factor, at_factor = (min(own // unit, _GREATEST) for own in (x_unit, at_unit))
    if at_factor == 1:
        return x_ticks * x_factor, at_ticks, None, unit
    return x_ticks * x_factor, at_ticks * at_factor, _overflows(at_ticks, at_unit // unit), unit


def _overflows(ticks: Array, factor: int) -> Array:
    return (ticks > _GREATEST // factor) | (ticks < -(_GREATEST // factor))
