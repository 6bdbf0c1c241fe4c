"""`compress` and `decompress`."""

from __future__ import annotations

import datetime
import math
from functools import partial
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, as_array
from tsdistill._input.axes import fold, time_axis
from tsdistill._input.frames import is_frame, to_numpy, unwrap_arrow
from tsdistill._input.integers import low_bits_of
from tsdistill._input.positions import as_span, as_stamps
from tsdistill._input.tolerances import as_tolerances
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.compression._container import Header, unwrap, wrap

# Longer blocks are smaller and faster, until their working arrays pass 32 MB: malloc then maps
# fresh pages for every call.
_USUAL_BLOCK = 175_000
_DURATIONS = (datetime.timedelta, np.timedelta64)
_MOST_DAYS_IN = {"M": 31, "Y": 366}


class _TooLargeError(ValueError, MemoryError):
    """A shape that does not fit in memory may be absurd or true. Callers may catch either."""


def compress(y: Any, epsilon: Any, *, axis: int | None = None, workers: int = 1) -> bytes:
    """Compress a series into bytes, from which every value comes back within `epsilon`.

    Parameters
    ----------
    y : array_like
        Floats, integers, booleans, times or durations: one series, or channels. NaN, NaT,
        infinities and fill values come back exactly.
    epsilon : float, duration or array_like
        The greatest error, as one tolerance or one for each channel. For times and durations it
        is a duration. With 0, every bit comes back.
    axis : int, optional
        The time axis. By default the last, if that is not in doubt.
    workers : int
        Threads to use, or -1 for all CPUs. The bytes do not depend on it.

    Returns
    -------
    bytes
        They say all that `decompress` needs. No value leaves the range of its series, the signed
        errors average under a third of `epsilon`, and a series that never falls comes back so.

    See Also
    --------
    decompress : The way back.
    pla : Knots of connected lines, to use as points.

    Examples
    --------
    >>> y = np.sin(np.arange(100_000) / 500)
    >>> data = td.compress(y, 0.01)
    >>> len(data) < y.nbytes / 1000
    True
    >>> bool(abs(td.decompress(data) - y).max() <= 0.01)
    True
    """
    array = _as_values(y)
    axis = time_axis(y, array.shape, axis, "y")
    n = array.shape[axis]
    # An even number of blocks keeps two threads busy to the end.
    n_parts = 1 if n <= _USUAL_BLOCK else 2 * math.ceil(n / (2 * _USUAL_BLOCK))
    header = Header(array.dtype, array.shape, axis, n_parts)
    tolerances = _tolerances(epsilon, y, array, axis)
    values = fold(_for_kernel(array), axis)
    task = partial(kernels.compress_blocks, values, tolerances, array.dtype.kind in "mM", n_parts)
    n_blocks = header.n_blocks
    blocks = run_parts(task if n_blocks else lambda *_: b"", n_blocks, 6 * array.size, workers)
    return wrap(header, blocks)


def decompress(data: Any, *, workers: int = 1) -> Array:
    """Return the values that `compress` stored, in their shape and dtype.

    Parameters
    ----------
    data : bytes-like
        The result of `compress`, in this or any earlier version. It gives the same bits on every
        CPU. If it is damaged or cut short, that is a ValueError.
    workers : int
        Threads to use, or -1 for all CPUs.

    Returns
    -------
    ndarray

    See Also
    --------
    compress : Makes the bytes.

    Examples
    --------
    >>> td.decompress(td.compress([3.25, np.nan, 1e30], 0))
    array([3.25e+00,      nan, 1.00e+30])
    """
    header, blocks = unwrap(data)
    dtype, shape, axis, n_parts = header
    n_blocks = header.n_blocks
    bounds = kernels.locate_blocks(blocks, n_blocks)
    try:
        out = np.empty(shape, _kernel_dtype(dtype))
    except (MemoryError, ValueError):
        raise _TooLargeError(
            f"the compressed data claims the shape {shape} of {dtype}, which does not fit in "
            "memory: it is damaged, or too large for this process"
        ) from None
    task = partial(kernels.decompress_blocks, blocks, bounds, fold(out, axis), n_parts)
    run_parts(task if n_blocks else lambda *_: None, n_blocks, 3 * out.size, workers)
    if dtype.char == "e":
        return _narrow_to_half(out).astype(dtype, copy=False)
    if dtype.kind == "b":
        return np.bitwise_and(out, 1, out=out).view(dtype)
    return (out if dtype.isnative else out.byteswap(inplace=True)).view(dtype)


def _as_values(y: Any) -> Array:
    """An array in the dtype that is to come back. Missing numbers become NaN."""
    if isinstance(y, np.ndarray) and y.dtype.kind != "O" and not _has_masked(y):
        array = np.asarray(y)
    else:
        array = _from_container(y)
    if array.dtype.kind not in "fiubmM":
        as_array(array, "y")  # names what is wrong
    if array.dtype.itemsize > 8:
        raise TypeError(f"y is {array.dtype}, which differs between CPUs: convert it to float64")
    if array.ndim == 0:
        raise ValueError("y is a single value: pass a series")
    return array


def _has_masked(y: Any) -> bool:
    return hasattr(y, "filled") and bool(np.any(y.mask))


def _from_container(y: Any) -> Array:
    if isinstance(y, list | tuple) and y and np.ndim(y[0]):
        rows = list(map(_as_values, y))
        if len({(row.shape, row.dtype.kind in "mM" and row.dtype.kind) for row in rows}) > 1:
            raise ValueError("the series in y differ in length or kind: compress each alone")
        array = np.array(rows)
    elif is_frame(y) and len(set(map(str, getattr(y, "dtypes", ())))) != 1:
        array = as_array(y, "y")  # which names a column that holds no numbers
    else:
        array = as_stamps(y, None, "y")
        if array.dtype.char in "Bd" and not _has_masked(y):  # it may have been converted
            plain = to_numpy(unwrap_arrow(y))
            array = plain if plain.dtype.char in "?eg" else array
    if array.dtype.char == "d" and low_bits_of(y, array) is not None:
        raise ValueError(
            "y has integers beyond 2**53 beside floats or missing values, and float64 would round "
            "them: compress each column alone, with its missing values filled in"
        )
    return array


def _tolerances(epsilon: Any, y: Any, array: Array, axis: int) -> Array:
    """One float64 for each channel, in what the kernel sees of the values."""
    channels = array.shape[:axis] + array.shape[axis + 1 :]
    n_channels = math.prod(channels)
    if len(channels) > 1 and np.shape(epsilon) == channels:
        epsilon = np.ravel(epsilon)
    if array.dtype.kind in "mM":
        epsilon = _in_ticks(epsilon, array.dtype)
    elif isinstance(epsilon, _DURATIONS):
        raise ValueError(f"epsilon is the duration {epsilon}, but y holds numbers: pass a number")
    given = as_tolerances(epsilon, "epsilon", 1, n_channels, y, axis)
    tolerances = np.empty(n_channels if array.size else 0)
    if array.size:
        tolerances[:] = given
    if array.dtype.char == "e" and array.size:
        # Rounding a result to float16 adds half a spacing to its error, and at most doubles it.
        greatest = np.max(abs(array), axis, initial=2**-14, where=np.isfinite(array))
        spacing = np.ravel(greatest).astype(float) * 2**-10
        tolerances = np.maximum(tolerances - 1.5 * spacing, tolerances / 4) * 0.998
    return tolerances * 0 if array.dtype.kind == "b" else tolerances


def _in_ticks(span: Any, dtype: np.dtype[Any]) -> Any:
    """A duration, or each of several, in whole units of the dtype."""
    if hasattr(span, "items"):
        return {name: _in_ticks(each, dtype) for name, each in span.items()}
    if np.ndim(span):
        return [_in_ticks(each, dtype) for each in span]
    if not isinstance(span, _DURATIONS):
        if span == 0:
            return 0
        raise ValueError(
            f"y holds {'times' if dtype.kind == 'M' else 'durations'}, so epsilon must be 0 or a "
            f"duration, such as np.timedelta64(5, 's'), not {span!r:.60}"
        )
    ticks = int(as_span(span, "epsilon", np.empty(0, dtype)) or 0)
    unit, count = np.datetime_data(dtype)
    if unit in _MOST_DAYS_IN:  # whose ticks are days
        ticks //= count * _MOST_DAYS_IN[unit]
    return min(ticks, 2**53)


def _kernel_dtype(dtype: np.dtype[Any]) -> str:
    """Times are read as integers, booleans as bytes and float16 as float32."""
    kind = dtype.kind
    return "i8" if kind in "mM" else "u1" if kind == "b" else dtype.str[1:].replace("f2", "f4")


def _for_kernel(array: Array) -> Array:
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype.char == "e":
        return _widen_half(array)
    return array.view(_kernel_dtype(array.dtype))


# A CPU's own conversion may change a NaN's bits, so those are moved as integers.
def _widen_half(halves: Array) -> Array:
    is_nan = np.isnan(halves)
    bits = halves.view("u2")[is_nan].astype("u4")
    with np.errstate(invalid="ignore"):
        singles = halves.astype("f4")
    singles.view("u4")[is_nan] = bits >> 15 << 31 | 0x7F800000 | (bits & 0x3FF) << 13
    return singles


def _narrow_to_half(singles: Array) -> Array:
    is_nan = np.isnan(singles)
    bits = singles.view("u4")[is_nan]
    with np.errstate(all="ignore"):
        halves = singles.astype("f2")
    halves.view("u2")[is_nan] = bits >> 31 << 15 | 0x7C00 | bits >> 13 & 0x3FF
    return halves
