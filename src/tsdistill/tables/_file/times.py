"""Durations and instants as users give them, in the ticks of an Arrow column."""

from __future__ import annotations

import datetime
import math
import numbers
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from tsdistill._input.positions import as_stamps, kind_of_stamps
from tsdistill.tables._arrow import types
from tsdistill.tables._file.columns import number_dtype

_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9}
_NANOSECONDS |= {"h": 3600 * 10**9, "D": 86_400 * 10**9, "W": 604_800 * 10**9}
_SPELLINGS = {"min": "m", "d": "D"}
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+) ?(ns|us|ms|s|min|m|h|d|D)")


def tick_of(kind: Any) -> int | None:
    """The nanoseconds in one tick of a type of times or durations, or else None."""
    if not types.is_temporal(kind) or number_dtype(kind) is None:
        return None
    if types.is_date(kind):
        return _NANOSECONDS["D" if types.is_date32(kind) else "ms"]
    return _NANOSECONDS[kind.unit]


def nanoseconds(duration: Any) -> int | None:
    """The length of a duration, also of text such as "500ms". None for anything else."""
    if isinstance(duration, str):
        found = _DURATION.fullmatch(duration)
        unit = found and _NANOSECONDS[_SPELLINGS.get(found[2], found[2])]
        return int(Fraction(found[1]) * unit) if found and unit else None
    duration = getattr(duration, "asm8", duration)  # pandas has nanoseconds
    if isinstance(duration, datetime.timedelta):
        return 1000 * (duration // datetime.timedelta(microseconds=1))
    return _count_nanoseconds(duration) if isinstance(duration, np.timedelta64) else None


def as_duration(n_nanoseconds: int) -> datetime.timedelta | np.timedelta64:
    if n_nanoseconds % 1000:
        return np.timedelta64(n_nanoseconds, "ns")
    return datetime.timedelta(microseconds=n_nanoseconds // 1000)


def duration_text(n_nanoseconds: int) -> str:
    """As `nanoseconds` reads it, such as "500ms" or "1.5s"."""
    unit = next((u for u in ("s", "ms", "us") if n_nanoseconds >= _NANOSECONDS[u]), "ns")
    return f"{n_nanoseconds / _NANOSECONDS[unit]:.12g}{unit}"


def ticks_at(value: Any, name: str, kind: Any, to_tick: Callable[[Any], int]) -> float:
    """Where `start` or `stop` lies on a time column of this type. `to_tick` rounds it inwards."""
    tick, wanted = tick_of(kind), _kind_of_column(kind)
    given = value.as_py() if hasattr(value, "as_py") else value
    if isinstance(given, str):
        given = _parse(given, wanted)
    if tick is None:
        is_number = isinstance(given, numbers.Real) and not isinstance(given, np.timedelta64)
        if is_number and given == given:
            if isinstance(given, numbers.Integral):
                return int(given)
            return float(given) if types.is_floating(kind) or math.isinf(given) else to_tick(given)
    elif wanted == "durations":
        if isinstance(given, datetime.time):
            given = datetime.datetime.combine(datetime.date.min, given) - datetime.datetime.min
        if (count := nanoseconds(given)) is not None:
            return to_tick(Fraction(count, tick))
    elif isinstance(given, datetime.date | np.datetime64) and given == given:
        stamps = as_stamps([given], 1, name)
        if kind_of_stamps([given], stamps) == wanted:
            stamp = stamps[0] + np.timedelta64(0, "D")  # years and months become days
            if (count := _count_nanoseconds(stamp)) is not None:
                return to_tick(Fraction(count, tick))
    example = {"numbers": "100", "durations": "'90s'", "times with a zone": "'2026-01-31T08:00Z'"}
    raise ValueError(
        f"{name} is {value!r:.80}, but the time column holds {wanted}: pass one of those, "
        f"such as {example.get(wanted, repr('2026-01-31T08:00'))}"
    )


def _kind_of_column(kind: Any) -> str:
    if types.is_timestamp(kind) or types.is_date(kind):
        return "times with a zone" if getattr(kind, "tz", None) else "times without a zone"
    return "numbers" if tick_of(kind) is None else "durations"


def _parse(text: str, wanted: str) -> Any:
    """The time in ISO 8601 or the number that some text spells, or else the text."""
    try:
        if wanted == "numbers":
            return int(text) if text.lstrip("-").isdigit() else float(text)
        time = datetime.datetime.fromisoformat(text)
    except ValueError:
        return text
    return text if re.search(r"[.,]\d{7}", text) else time  # datetime would drop nanoseconds


def _count_nanoseconds(value: Any) -> int | None:
    unit, step = np.datetime_data(value.dtype)
    if np.isnat(value) or unit not in _NANOSECONDS:
        return None
    return int(value.astype(np.int64)) * step * _NANOSECONDS[unit]
