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
    raise _axis_in_doubt(f"{name} has shape {shape} and {reason}", shape, other)


def more_channels_than_steps(name: str, shape: tuple[int, ...]) -> ValueError:
    """The doubt that a fit raises. The shape ends in (channels, time)."""
    finding = f"{name} has shape {shape}, with more channels than steps"
    return _axis_in_doubt(finding, shape, len(shape) - 2)


def _axis_in_doubt(finding: str, shape: tuple[int, ...], other: int) -> ValueError:
    return ValueError(
        f"{finding}, so its time axis is in doubt: pass axis={other} if it has {shape[other]} "
        f"steps, or axis=-1 if it has {shape[-1]}"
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
