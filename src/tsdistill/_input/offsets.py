"""The rules for `offsets`, which cut an array into series that lie end to end."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, as_array


def as_offsets(offsets: ArrayLike, n: int, name: str = "offsets") -> Array:
    """Return a checked int64 copy, which no other thread can change under a kernel."""
    given = as_array(offsets, name)
    if given.ndim != 1 or given.size == 0:
        raise ValueError(
            f"{name} has shape {given.shape}: pass where each series starts, then where the "
            f"last ends, such as [0, {n}]"
        )
    if given.dtype.kind == "f":
        raise TypeError(f"{name} must be integers, not {given.dtype}")
    falls = given[1:] < given[:-1]
    if falls.any():
        index = falls.argmax() + 1
        raise ValueError(f"{name} must not fall, but steps back to {given[index]} at index {index}")
    if given[0] != 0 or given[-1] != n:
        raise ValueError(
            f"{name} must run from 0 to {n}, the number of samples, but run from {given[0]} to "
            f"{given[-1]}. For a sliced Arrow list, pass lists.flatten() with "
            f"{name}=np.asarray(lists.offsets) - lists.offsets[0].as_py()"
        )
    return given.astype(np.int64)
