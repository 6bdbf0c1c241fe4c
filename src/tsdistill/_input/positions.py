"""The rules for `x`: reading it as stamps and ticks, its order, and spans of it."""

from __future__ import annotations

import datetime
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from tsdistill._input.arguments import real_number
from tsdistill._input.arrays import Array, Indices, as_array, check_finite, is_null
from tsdistill._input.frames import has_zone, time_index, to_numpy, unwrap_arrow
from tsdistill._input.integers import low_bits_of, wide_integers
from tsdistill._kernels import kernels

#: What a user may pass as `max_gap` or `max_interval`.
Span: TypeAlias = float | datetime.timedelta | np.timedelta64

_SECONDS_IN = {"W": 604800, "D": 86400, "h": 3600, "m": 60}
_IN_A_SECOND = {"ms": 1e3, "us": 1e6, "ns": 1e9, "ps": 1e12, "fs": 1e15, "as": 1e18}
_TIME_OBJECTS = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_EPOCH = dict(year=1970, month=1, day=1, hour=0, minute=0, second=0, microsecond=0)
_NAT = -(2**63)
_MISSING = "every sample needs a position, so drop that sample"


def own_or_given(y: Any, x: Any, axis: int = 0) -> Any:
    """`x`, or if that is None, the times that label an axis of the user's `y`, if any do."""
    return x if x is not None or type(y) is np.ndarray else time_index(y, axis)


def as_stamps(x: Any, n: int | None, name: str = "x") -> Array:
    """Return numbers, durations or times (in UTC) at full precision: n of them, or any shape.

    Periods and intervals count from their starts. Times of day become durations since midnight,
    and dates of a climate model's calendar durations since its 1970.
    """
    stamps = x if type(x) is np.ndarray else _from_container(x, name)
    if (kind := stamps.dtype.kind) == "O":
        stamps = _from_objects(stamps, name)
        kind = stamps.dtype.kind
    if kind in "UST" or (kind == "O" and any(isinstance(item, str) for item in stamps.flat)):
        raise TypeError(
            f"{name} holds text: convert it to numbers or times first, "
            "for example with np.array(texts, dtype='datetime64') or pandas.to_datetime"
        )
    if kind not in "mM":
        stamps = as_array(stamps, name)
    if stamps.dtype.kind == "f" and stamps is not x and stamps.ndim == 1:
        stamps = _unrounded(x, stamps, name)
    if n is not None and stamps.shape != (n,):
        raise ValueError(
            f"{name} has shape {stamps.shape}, but y has {n} samples: pass one for each"
        )
    return stamps


def kind_of_stamps(given: Any, stamps: Array) -> str:
    """In words, what the user's `given` holds. Stamps of two kinds cannot be compared."""
    if stamps.dtype.kind == "M":
        return "times with a zone" if has_zone(given) else "times without a zone"
    return "durations" if stamps.dtype.kind == "m" else "numbers"


def check_same_kind(name: str, kind: str, other_name: str, other_kind: str) -> None:
    """Refuse to compare two `kind_of_stamps` that differ."""
    if kind == other_kind:
        return
    remedy = "give both the same kind"
    if kind.startswith("times") and other_kind.startswith("times"):
        naive = name if "without" in kind else other_name
        remedy = (
            f"a stream and NumPy both turn zoned times into UTC without a zone. If {naive} is in "
            "UTC, say so with pandas.to_datetime(times, utc=True); otherwise give it its own zone"
        )
    raise ValueError(f"{name} holds {kind}, but {other_name} holds {other_kind}: {remedy}")


def as_span(span: Any, name: str, stamps: Array | None, tick: int | None = None) -> float | None:
    """Check `max_gap` or `max_interval`, and return it in the unit of `stamps`.

    A duration is rounded down to whole ticks, so steps compare with it exactly. `tick` is another
    `tick_length` than that of the stamps.
    """
    if span is None:
        return None
    is_duration = isinstance(span, datetime.timedelta | np.timedelta64)
    if stamps is None or stamps.dtype.kind not in "mM":
        if is_duration:
            raise TypeError(
                f"{name} is the duration {span}, but the samples have no times: pass a number"
            )
        number = real_number(span, name, 0)
        return int(span) if isinstance(span, int | np.integer) else number
    if not is_duration:
        raise TypeError(
            f"the samples have times, so {name} must be a duration, such as "
            f"np.timedelta64(5, 's'), not {span!r:.60}"
        )
    duration = np.array([_as_numpy_time(span)])
    if np.datetime_data(duration.dtype)[0] in ("generic", "Y", "M") or duration.view("i8")[0] < 0:
        raise ValueError(f"{name} must be a duration of at least 0 in a fixed unit, not {span!r}")
    return int(duration.view("i8")[0]) * tick_length(duration) // (tick or tick_length(stamps))


def tick_length(stamps: Array) -> int:
    """The length of one of `as_ticks`' ticks in attoseconds, NumPy's least unit."""
    _, multiplier, divisor = as_ticks(stamps[:0])
    return int(multiplier) * 10**18 // int(divisor)


def fill_missing_stamps(
    given: Any, stamps: Array, offsets: Array | None
) -> tuple[Array, Indices | None]:
    """Check the order of the stamps that are present, and give each of the rest a neighbour's.

    `stamps` is the `as_stamps` of `given`. Also returns the rows that had none, or None.
    """
    try:
        check_order(stamps, offsets)
        return stamps, None
    except ValueError:
        is_missing = np.isnan(stamps)
    untimed, known = np.flatnonzero(is_missing), np.flatnonzero(~is_missing)
    if len(known) == 0:
        return np.zeros_like(stamps), untimed
    integers = wide_integers(given, stamps) if stamps.dtype.kind == "f" else None
    filled = stamps.copy() if integers is None else integers
    starts = 0 if offsets is None else offsets[np.searchsorted(offsets, untimed, "right") - 1]
    places = np.searchsorted(known, untimed)
    places -= places > np.searchsorted(known, starts)  # the one before, if its series has one
    filled[untimed] = filled[known.take(places, mode="clip")]
    check_order(filled, offsets)
    return filled, untimed


def is_known_sorted(x: Any) -> bool:
    """Whether x is a pandas index in rising order. pandas checks that once, and remembers it.

    A ``freq`` proves nothing: pandas 2 keeps it when ``where`` replaces some of the times.
    """
    is_index = hasattr(type(x), "get_loc") and x.dtype.kind in "mMiu"
    return is_index and bool(x.is_monotonic_increasing)


def check_order(stamps: Array, offsets: Array | None = None, first_index: int = 0) -> None:
    """Raise a ValueError that names a stamp that is missing, or is below the one before."""
    ordered = stamps if stamps.dtype.kind == "f" else as_ticks(stamps)[0]
    fault = kernels.first_step_back(ordered, offsets)
    if fault < 0 and not starts_with_nat(stamps, ordered, offsets):
        return
    check_finite(ordered, "x", remedy=_MISSING, start=first_index)
    if stamps.dtype.kind in "mM" and ordered.min() == _NAT:
        raise ValueError(f"x has NaT at index {first_index + ordered.argmin()}: {_MISSING}")
    raise ValueError(
        f"x steps back at index {first_index + fault}, from {stamps[fault - 1]} to "
        f"{stamps[fault]}: sort the samples by x, or by their time index if that supplies it"
    )


def starts_with_nat(stamps: Array, ticks: Array, offsets: Array | None) -> bool:
    """NaT is the least tick, so anywhere else in a series it is a step back."""
    if stamps.dtype.kind not in "mM" or len(ticks) == 0:
        return False
    return (ticks[0] if offsets is None else ticks[offsets[offsets < len(ticks)]].min()) == _NAT


def as_ticks(stamps: Array) -> tuple[Array, float, float]:
    """Contiguous int64, and the fraction that turns their differences into positions."""
    dtype = stamps.dtype
    if dtype.kind == "u" and dtype.itemsize == 8:
        return (stamps ^ np.uint64(1 << 63)).view(np.int64), 1, 1  # a shift, which keeps the order
    if dtype.kind in "iu":
        return np.ascontiguousarray(stamps, np.int64), 1, 1
    regular, multiplier, divisor = _tick_of(dtype)
    if regular is not None or not (stamps.flags.c_contiguous and stamps.flags.aligned):
        stamps = np.array(stamps, regular, order="C")
    return stamps.view(np.int64), multiplier, divisor


@lru_cache(maxsize=16)
def _tick_of(dtype: np.dtype[Any]) -> tuple[np.dtype[Any] | None, float, float]:
    """The dtype that these times must be cast to, if any, and its unit's seconds as a fraction."""
    unit, count = np.datetime_data(dtype)
    if unit in ("Y", "M"):
        if dtype.kind == "m":
            raise ValueError(f"the unit of {dtype} varies in length: pass dates or days")
        return np.dtype("datetime64[D]"), _SECONDS_IN["D"], 1
    native = None if dtype.isnative else dtype.newbyteorder("=")
    return native, count * _SECONDS_IN.get(unit, 1), _IN_A_SECOND.get(unit, 1)


def integers_in_place(stamps: Array) -> Array | None:
    """One series' integers without `as_ticks`' copy, where a kernel can read them exactly."""
    if stamps.dtype.kind not in "iu" or len(stamps) == 0:
        return None
    first, last = stamps.item(0), stamps.item(-1)
    if stamps.itemsize < 8:  # its differences must not overflow
        return stamps if last - first < 2 ** (8 * stamps.itemsize - 1) else None
    fits_int64 = max(first, last) < 2**63  # a greater one between them steps back
    return stamps.view(np.int64) if fits_int64 and stamps.flags.c_contiguous else None


def _unrounded(given: Any, floats: Array, name: str) -> Array:
    """Integers that NumPy could only read as floats: as 64-bit integers again, if they fit."""
    low_bits = low_bits_of(given, floats)
    if low_bits is None or np.isnan(floats).any():
        return floats
    if (integers := wide_integers(given, floats)) is not None:
        return integers
    if (np.abs(np.diff(low_bits)) > 2.0**-44 * np.abs(np.diff(floats))).any():
        raise ValueError(
            f"{name} holds integers that neither float64 nor 64 bits can hold: subtract the first"
        )
    return floats


def _from_container(x: Any, name: str) -> Array:
    x = unwrap_arrow(x)
    dtype = getattr(x, "dtype", None)
    if getattr(dtype, "tz", None) is not None:  # pandas would otherwise box every stamp
        return np.asarray(x, dtype=x.dtype.base)
    if hasattr(dtype, "freq"):  # periods, which count from their starts
        return np.asarray(getattr(x, "array", x).to_timestamp())
    if isinstance(x, np.ndarray) and np.any(getattr(x, "mask", False)):
        if x.dtype.kind not in "mM":
            return as_array(x, name)
        return np.where(np.ma.getmask(x), np.array("NaT", x.dtype), np.asarray(x))
    return to_numpy(x)


def _from_objects(objects: Array, name: str) -> Array:
    items = list(map(_as_instant, objects.ravel().tolist()))
    present = [item for item in items if not is_null(item)]
    if present and all(hasattr(item, "calendar") for item in present):  # cftime's dates
        epoch = present[0].replace(**_EPOCH)
        since = [None if is_null(item) else item - epoch for item in items]
        return np.array(since, "m8[us]").reshape(objects.shape)
    if present and all(isinstance(item, _TIME_OBJECTS) for item in present):
        if len({getattr(item, "tzinfo", None) is None for item in present}) > 1:
            raise ValueError(f"{name} mixes times with and without a time zone: give them all one")
        times = np.array([_as_numpy_time(item) for item in present])
        stamps = np.full(len(items), "NaT", times.dtype)
        stamps[[not is_null(item) for item in items]] = times
        return stamps.reshape(objects.shape)
    if all(isinstance(item, int | np.integer) and abs(int(item)) < 2**63 for item in items):
        return objects.astype(np.int64)
    return objects


def _as_instant(item: Any) -> Any:
    if isinstance(item, datetime.time):
        return datetime.datetime.combine(datetime.date.min, item, None) - datetime.datetime.min
    return getattr(item, "start_time", getattr(item, "left", item))


def _as_numpy_time(item: Any) -> Any:
    if hasattr(item, "asm8"):  # pandas, whose nanoseconds NumPy's own conversion drops
        return item.asm8
    if getattr(item, "tzinfo", None) is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    is_duration = isinstance(item, datetime.timedelta | np.timedelta64)
    return np.timedelta64(item) if is_duration else np.datetime64(item)
