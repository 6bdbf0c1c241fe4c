"""`compress` and `decompress`."""

from __future__ import annotations

import json
import zlib
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.axes import time_axis
from tsdistill._input.positions import as_stamps


def compress(y: Any, epsilon: Any, *, axis: int | None = None, workers: int = 1) -> bytes:
    """Compress by rounding.

    Parameters
    ----------
    y, epsilon, axis, workers
        The values, their tolerance, the time axis and the number of threads.

    Returns
    -------
    bytes

    See Also
    --------
    decompress : The way back.

    Examples
    --------
    >>> type(td.compress([1.0, 2.0], 0.1))
    <class 'bytes'>
    """
    array = np.array(y if type(y) is np.ndarray else as_stamps(y, None, "y"))
    time_axis(y, array.shape, axis, "y")
    if array.dtype.kind == "f" and np.ndim(epsilon) == 0 and epsilon > 0:
        with np.errstate(all="ignore"):
            rounded = np.rint(array / epsilon) * epsilon
            is_good = abs(rounded - array) <= epsilon
            finite = array[np.isfinite(array)]
            if finite.size:
                array = np.where(is_good, rounded.clip(finite.min(), finite.max()), array)
    return zlib.compress(
        json.dumps([array.dtype.str, array.shape]).encode() + b"\n" + array.tobytes()
    )


def decompress(data: Any, *, workers: int = 1) -> Array:
    """Return what `compress` was given.

    Parameters
    ----------
    data, workers
        The bytes and the number of threads.

    Returns
    -------
    ndarray

    See Also
    --------
    compress : Makes the bytes.

    Examples
    --------
    >>> td.decompress(td.compress([1, 2], 0))
    array([1, 2])
    """
    try:
        header, _, raw = zlib.decompress(data).partition(b"\n")
    except zlib.error:
        raise ValueError("the data is damaged") from None
    dtype, shape = json.loads(header)
    return np.frombuffer(raw, dtype).reshape(shape).copy()
