"""Which blocks of a file, and which of their rows, `start`, `stop` and `where` ask for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array, Indices, is_null
from tsdistill.tables._arrow import looked_up, plain_type, types
from tsdistill.tables._file.columns import ranks, to_numbers, validity, value_type
from tsdistill.tables._file.container import Reader
from tsdistill.tables._file.times import ticks_at


class Selection:
    def __init__(self, file: Reader, start: Any, stop: Any, where: Any) -> None:
        self._file, settings = file, file.settings
        if where is not None and not isinstance(where, Mapping):
            raise TypeError(f"where must map key columns to values, not be {where!r:.60}")
        self._wanted = {}
        for label, values in (where or {}).items():
            if (name := str(label)) not in settings.by:
                raise ValueError(
                    f"where names {label!r}, but the keys of {file.path} are {settings.by}"
                )
            self._wanted[name] = _as_keys(values, name, settings.schema.field(name).type)
        self._time = None if start is None and stop is None else settings.time
        if self._time is not None:
            kind = plain_type(settings.schema.field(self._time).type)
            self._low = -math.inf if start is None else ticks_at(start, "start", kind, math.ceil)
            self._high = math.inf if stop is None else ticks_at(stop, "stop", kind, math.floor)
        elif (start is not None or stop is not None) and len(file.block_rows):
            raise ValueError(f"{file.path} was written without time, so it takes no start or stop")

    def blocks(self) -> Indices:
        """The blocks whose ranges admit a wanted row."""
        is_wanted = np.ones(len(self._file.block_rows), bool)
        if self._time is not None:
            is_late_enough, is_early_enough = self._compare(self._file.ranges(self._time))
            is_wanted &= is_late_enough[1::2] & is_early_enough[::2]
        for name, values in self._wanted.items():
            order = ranks(pa.concat_arrays([values, self._file.ranges(name)]))
            own, ends = np.sort(order[: len(values)]), order[len(values) :]
            is_wanted &= own.searchsorted(ends[::2]) < own.searchsorted(ends[1::2], "right")
        return np.flatnonzero(is_wanted)

    def rows(self, column: Callable[[str], Any]) -> Array | None:
        """Whether each row of a block is wanted, given its columns. None if every row is."""
        is_wanted = None
        if self._time is not None:
            is_wanted = np.logical_and(*self._compare(column(self._time)))
        for name, values in self._wanted.items():
            if is_wanted is None or is_wanted.any():
                found = _is_in(column(name), values).to_numpy(zero_copy_only=False)
                is_wanted = found if is_wanted is None else is_wanted & found
        return None if is_wanted is None or is_wanted.all() else is_wanted

    def _compare(self, column: Any) -> tuple[Array, Array]:
        times, is_valid = to_numbers(column), validity(column)
        assert times is not None
        times = times.astype(float, copy=False) if times.dtype.kind == "f" else times
        return is_valid & (times >= self._low), is_valid & (times <= self._high)


def _is_in(column: Any, values: Any) -> Any:
    if not types.is_dictionary(column.type) or len(column.dictionary) > len(column):
        return pc.is_in(looked_up(column), values)
    found = pc.is_in(column.dictionary, values).cast(pa.int8())  # bytes are taken faster than bits
    return found.take(column.indices).fill_null(int(values.null_count > 0)).cast(pa.bool_())


def _as_keys(given: Any, name: str, kind: Any) -> Any:
    """One value or several, as an array that compares with the plain column."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    plain = value_type(plain_type(kind))
    items: list[Any] = []
    for item in given if is_several else [given]:
        item = item.as_py() if isinstance(item, pa.Scalar) else item
        is_nan = isinstance(item, float) and item != item and not types.is_floating(plain)
        if is_null(item) or is_nan:  # as pandas marks a missing key
            items.append(None)
        elif types.is_floating(plain) and isinstance(item, Real) and item == 0:
            items += [0.0, -0.0]
        elif not (types.is_integer(plain) and _is_beyond(item, plain)):
            items.append(item)
    try:
        if isinstance(kind, pa.BaseExtensionType):
            items = [getattr(item, "bytes", item) for item in items]  # of a UUID
        values = pa.array(items, plain if plain == pa.uint64() else None)
        if values.null_count < len(values) and _family(values.type) != _family(plain):
            raise ValueError("they cannot be compared")
        # Left to itself, Arrow drops the nanoseconds of pandas' times.
        return pa.array(items, plain) if getattr(plain, "unit", "") == "ns" else values.cast(plain)
    except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
        if types.is_null(plain):  # every key of this file is missing
            return pa.nulls(int(None in items))
        raise ValueError(
            f"where asks for {given!r:.80}, but the column {name!r} holds {kind}: {error}"
        ) from None


def _is_beyond(item: Any, kind: Any) -> bool:
    """Whether no integer of this type equals it. Another file may have a wider type."""
    limits = np.iinfo(str(kind))
    return isinstance(item, Integral) and not limits.min <= int(item) <= limits.max


def _family(kind: Any) -> Any:
    """Types of one family can be cast to each other without a guess."""
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return "number"
    if types.is_timestamp(kind):
        return "time", kind.tz is None
    return str(kind).removeprefix("large_").removeprefix("fixed_size_").partition("[")[0][:4]
