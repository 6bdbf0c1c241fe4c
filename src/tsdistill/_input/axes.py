"""Which axis is time, and presenting any axis of an array to a kernel."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tsdistill._input.arguments import axis_number
from tsdistill._input.arrays import Array
from tsdistill._input.frames import is_frame, time_dimensions


def time_axis(
    given: Any, shape: tuple[int, ...], axis: int | None, name: str, *, is_chunk: bool = False
) -> int:
    """Return the time axis, counted from the front: `axis`, or the last if that is not in doubt.

    `given` is the user's own object, whose kind and labels may raise the doubt. A stream's chunk
    may well hold one step of many channels.
    """
    last = len(shape) - 1
    if axis is not None or last < 1:
        return axis_number(-1 if axis is None else axis, len(shape))
    if is_frame(given):
        other, reason = 0, "is a data frame"
    elif (timed := time_dimensions(given)) and timed != [last]:
        other, reason = timed[0], f"has times along {given.dims[timed[0]]!r}"
    elif shape[last] == 1 and max(shape) > 1 and not is_chunk:
        other = max(number for number, extent in enumerate(shape) if extent > 1)
        reason = "has one step along its last axis"
    else:
        return last
    raise ValueError(
        f"{name} has shape {shape} and {reason}, so its time axis is in doubt: pass axis={other} "
        f"if it has {shape[other]} steps, or axis=-1 if it has {shape[last]}"
    )


def fold(array: Array, axis: int) -> Array:
    """The array as (outer, time, inner): a view, unless its other axes cannot be merged."""
    if array.ndim == 1:
        return array[np.newaxis, :, np.newaxis]
    shape = array.shape
    return array.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def is_transposed(array: Array) -> bool:
    """Whether ``array.T`` is the one in C order, as it is for a data frame's values."""
    return array.ndim > 1 and array.flags.fnc
