"""The rules for `x`: numbers or times in, float positions that never fall out."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Array, as_array, check_finite, is_null
from tsdistill._kernels import kernels

_SECONDS_IN = {"W": 604800, "D": 86400, "h": 3600, "m": 60}
_IN_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9, "ps": 1e12, "fs": 1e15, "as": 1e18}
_TIME_OBJECTS = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_NAT = -(2**63)
_MISSING = "every sample needs a position, so drop that sample"


def as_stamps(x: ArrayLike, n: int) -> Array:
    """Return `x` as a vector of n numbers, durations or times (in UTC), at full precision."""
    stamps = x if type(x) is np.ndarray else _from_container(x)
    if (kind := stamps.dtype.kind) == "O":
        stamps = _from_objects(stamps)
        kind = stamps.dtype.kind
    if kind in "US":
        raise TypeError(
            "x holds text: convert it to numbers or times first, "
            "for example with np.array(x, dtype='datetime64')"
        )
    if kind not in "mM":
        stamps = as_array(stamps, "x")
    if stamps.shape != (n,):
        raise ValueError(f"x has shape {stamps.shape}, but y has {n} samples: pass one x for each")
    return stamps


def positions_of(
    stamps: Array, offsets: Array | None = None, origin: Array | None = None, first_index: int = 0
) -> Array:
    """Check `as_stamps`' result and return it as floats.

    Floats stay as they are. Integers and times count from the first of each series, or from the
    one stamp in `origin`, and times count in seconds. Errors number the stamps from `first_index`.
    """
    start, stop = (0, len(stamps)) if offsets is None else map(int, offsets[[0, -1]])
    if stamps.dtype.kind == "f":
        positions = stamps
        try:
            fault = kernels.check_positions(stamps, offsets)
        except FloatingPointError:
            check_finite(stamps[start:stop], "x", remedy=_MISSING, start=first_index + start)
            raise
    else:
        ticks, multiplier, divisor = _as_ticks(stamps)
        zero = None if origin is None else int(_as_ticks(origin.astype(stamps.dtype))[0][0])
        positions = np.zeros(len(ticks))
        fault = kernels.check_positions(ticks, offsets, positions, multiplier, divisor, zero)
        if stamps.dtype.kind in "mM" and start < stop:
            # NaT is the least tick, so it either starts a series or is a step back.
            least = ticks[0] if offsets is None else ticks[offsets[offsets < stop]].min()
            if least == _NAT or (fault >= 0 and ticks[fault] == _NAT):
                index = first_index + start + ticks[start:].argmin()
                raise ValueError(f"x has NaT at index {index}: {_MISSING}")
    if fault >= 0:
        raise ValueError(
            f"x steps back at index {first_index + fault}, from {stamps[fault - 1]} to "
            f"{stamps[fault]}: sort the samples by x, or mark separate series with offsets"
        )
    return positions


def _as_ticks(stamps: Array) -> tuple[Array, float, float]:
    """Contiguous int64, and the fraction that turns their differences into positions."""
    if stamps.dtype.kind == "u" and stamps.itemsize == 8:
        return (stamps ^ np.uint64(1 << 63)).view(np.int64), 1, 1  # a shift, which keeps the order
    if stamps.dtype.kind in "iu":
        return np.ascontiguousarray(stamps, np.int64), 1, 1
    unit, count = np.datetime_data(stamps.dtype)
    if unit in ("Y", "M"):
        if stamps.dtype.kind == "m":
            raise ValueError(f"x is {stamps.dtype}, whose length varies: pass dates or days")
        return _as_ticks(stamps.astype("datetime64[D]"))
    is_ready = stamps.flags.carray and stamps.dtype.isnative
    native = stamps if is_ready else np.require(stamps, stamps.dtype.newbyteorder("="), ["A", "C"])
    return native.view(np.int64), count * _SECONDS_IN.get(unit, 1), _IN_A_SECOND.get(unit, 1)


def _from_container(x: Any) -> Array:
    dtype = getattr(x, "dtype", None)
    if getattr(dtype, "tz", None) is not None:  # pandas would otherwise box every stamp
        return np.asarray(x, dtype=x.dtype.base)
    if isinstance(x, np.ndarray) and np.any(getattr(x, "mask", False)):
        raise ValueError(f"x is masked at index {np.argmax(np.ma.getmask(x))}: {_MISSING}")
    return np.asarray(x)


def _from_objects(objects: Array) -> Array:
    items = [getattr(item, "start_time", item) for item in objects.ravel().tolist()]  # of periods
    present = [item for item in items if not is_null(item)]
    if present and all(isinstance(item, _TIME_OBJECTS) for item in present):
        if len(present) < len(items):
            index = next(i for i, item in enumerate(items) if is_null(item))
            raise ValueError(f"x has NaT at index {index}: {_MISSING}")
        if len({getattr(item, "tzinfo", None) is None for item in items}) > 1:
            raise ValueError("x mixes times with and without a time zone: give them all one")
        return np.array([_as_numpy_time(item) for item in items]).reshape(objects.shape)
    if all(isinstance(item, int | np.integer) and abs(int(item)) < 2**63 for item in items):
        return objects.astype(np.int64)
    return objects


def _as_numpy_time(item: Any) -> Any:
    if hasattr(item, "asm8"):  # pandas, whose nanoseconds NumPy's own conversion drops
        return item.asm8
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    is_duration = isinstance(item, datetime.timedelta | np.timedelta64)
    return np.timedelta64(item) if is_duration else np.datetime64(item)
