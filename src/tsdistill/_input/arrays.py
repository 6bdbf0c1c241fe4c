"""Turning users' values into an array that the kernels can read."""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.frames import column_names, columns_of, is_frame, to_numpy, unwrap_arrow
from tsdistill._kernels import kernels

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]

#: The greatest magnitude accepted. Differences and short sums of such values cannot overflow.
LARGEST = 1e300

_FLOAT32 = np.dtype(np.float32)
_FLOAT64 = np.dtype(np.float64)
# By code, since a long double that is no wider equals float64, yet its buffer cannot be read.
_READABLE = "dfbhilqBHILQ"
_KIND_NAMES = {
    "c": "complex numbers: pass their real part or their magnitude",
    "M": "times: pass the measured values alone",
    "m": "durations: divide them by a unit, such as np.timedelta64(1, 's')",
    "V": "records: pick one field",
}


def as_array(value: ArrayLike, name: str) -> Array:
    """Return real numbers as an aligned, native array, with NaN for whatever is missing.

    The dtype is float32, float64 or an integer type and the strides are any, so that most
    input is not copied. The result may be the caller's own memory: never write to it.
    """
    if type(value) is np.ndarray:
        array = value
    elif is_frame(value) and not _is_of_numpy_numbers(value):
        return _from_columns(value, name)
    else:
        array = _unmask(unwrap_arrow(value), name)
    dtype = array.dtype
    if dtype.char in _READABLE and dtype.isnative and array.flags.aligned:
        return array
    kind = dtype.kind
    if kind == "O":
        return _from_objects(array, name)
    if kind not in "fiub":
        held = _KIND_NAMES.get(kind, "text: convert it to numbers first")
        raise TypeError(f"{name} must hold real numbers, but its dtype {dtype} holds {held}")
    code = dtype.char
    dtype = np.dtype(code if code in _READABLE else np.uint8 if kind == "b" else _FLOAT64)
    with np.errstate(over="ignore"):  # what overflows is refused later, as infinity
        return np.require(array, dtype, "A").view(dtype)


def as_series(y: ArrayLike) -> Array:
    """`as_array` for what must be one series."""
    series = as_array(y, "y")
    if series.ndim != 1:
        raise not_a_series(series.shape)
    return series


def not_a_series(shape: tuple[int, ...], other_remedy: str = "") -> ValueError:
    remedy = f"{other_remedy}or pass" if other_remedy else "pass"
    remedy += " one column of values at a time"
    if math.prod(shape) == max(shape, default=1):
        remedy = f"pass np.ravel(y) if it is one series; otherwise {remedy}"
    return ValueError(f"y must be one-dimensional, but has shape {shape}: {remedy}")


def float_type(array: Array) -> np.dtype[Any]:
    """The dtype of values computed from an `as_array` result."""
    return _FLOAT32 if array.dtype == _FLOAT32 else _FLOAT64


def check_finite(
    array: Array,
    name: str,
    *,
    allow_nan: bool = False,
    remedy: str = "",
    start: int | tuple[int, ...] = 0,
) -> None:
    """Raise a ValueError that names the first NaN, infinity or value beyond `LARGEST`.

    `start` is where `array` begins in the user's array: along the first axis, or along each.
    """
    if array.dtype.kind != "f":
        return
    if array.ndim > 1 and array.flags.fnc and is_within(array, LARGEST, allow_nan):
        return  # a frame's values are spared the copy below
    flat_index = kernels.first_outside(array.reshape(-1), LARGEST, allow_nan)
    if flat_index < 0:
        return
    index = np.array(np.unravel_index(flat_index, array.shape or 1))
    index[: np.size(start)] += start
    place = f"at index {tuple(index.tolist()) if len(index) > 1 else index[0]}"
    value = float(array.flat[flat_index])
    if np.isnan(value):
        problem = f"a missing value (NaN) {place}: {remedy or 'fill it in or drop it'}"
    elif np.isinf(value):
        problem = f"an infinite value ({value}) {place}: replace it or drop it"
    else:
        problem = f"the value {value} {place}, beyond the limit of {LARGEST}: rescale the data"
    raise ValueError(f"{name} has {problem}") from None


def is_within(array: Array, limit: float, allow_nan: bool) -> bool:
    """Whether no magnitude is above the limit."""
    flat = array if array.ndim == 1 else array.ravel("K")
    return kernels.first_outside(flat, limit, allow_nan) < 0


def is_null(item: object) -> bool:
    """Whether an element of an object array is None or one of pandas' marks for no value."""
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _is_of_numpy_numbers(frame: Any) -> bool:
    dtypes = getattr(frame, "dtypes", [None]) if hasattr(type(frame), "__array__") else [None]
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes)


def _from_columns(frame: Any, name: str) -> Array:
    """One at a time: converted whole, a frame may turn its times into numbers."""
    if not hasattr(type(frame), "__array__"):
        verb = "collect it into" if hasattr(frame, "collect") else "convert it to"
        raise TypeError(f"{name} is a {type(frame).__name__}: {verb} a data frame first")
    columns = [
        as_array(column, f"the column {label!r} of {name}")
        for label, column in zip(column_names(frame), columns_of(frame), strict=True)
    ]
    return np.array(columns).T


def _unmask(value: Any, name: str) -> Array:
    """np.asarray, which alone would expose the values hidden under a mask."""
    masks = sys.modules.get("numpy.ma")  # slow to import, and no mask exists without it
    if masks and isinstance(value, masks.MaskedArray) and masks.is_masked(value):
        data = np.asarray(value.data)
        if data.dtype.kind not in "fiubO":
            return data
        gap = np.asarray(np.nan, _FLOAT32 if data.dtype.char == "f" else _FLOAT64)
        return np.where(value.mask, gap[np.newaxis], data).reshape(data.shape)
    if masks and isinstance(value, list | tuple):
        nested = (list, tuple, masks.MaskedArray)
        if any(issubclass(kind, nested) for kind in set(map(type, value))):
            value = [_unmask(item, name) for item in value]
    try:
        return to_numpy(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None


def _from_objects(array: Array, name: str) -> Array:
    """Convert by hand, because astype would parse text and stumble over pandas' NA."""
    items = array.ravel().tolist()
    for item in dict(zip(map(type, items), items, strict=True)).values():
        is_complex = isinstance(item, numbers.Complex) and not isinstance(item, numbers.Real)
        is_number = isinstance(item, numbers.Number | np.bool_) and not is_complex
        if isinstance(item, np.timedelta64) or not (is_number or is_null(item)):
            raise TypeError(
                f"{name} must hold real numbers, but holds the {type(item).__name__} "
                f"{item!r:.60}: pass the measured values alone, as numbers"
            )
    try:
        floats = [np.nan if is_null(item) else float(item) for item in items]
    except OverflowError:
        raise ValueError(f"{name} has a value beyond the limit of {LARGEST}: rescale it") from None
    return np.array(floats, _FLOAT64).reshape(array.shape)
