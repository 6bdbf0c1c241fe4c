"""Presenting any axis of an array to a kernel."""

from __future__ import annotations

import math

import numpy as np

from tsdistill._input.arrays import Array


def fold(array: Array, axis: int) -> Array:
    """The array as (outer, time, inner): a view, unless its other axes cannot be merged."""
    if array.ndim == 1:
        return array[np.newaxis, :, np.newaxis]
    shape = array.shape
    return array.reshape(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))


def is_transposed(array: Array) -> bool:
    """Whether ``array.T`` is the one in C order, as it is for a data frame's values."""
    return array.ndim > 1 and array.flags.fnc
