"""Finding the groups of one table among those of another."""

from __future__ import annotations

import datetime
from numbers import Number
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill.tables._columns import Column, decoded, first_value, holds_objects, missing_mask
from tsdistill.tables._keys import codes_of, combine_codes, factorize_values

_KINDS = {"text": str, "numeric": Number, "duration": datetime.timedelta}


def match_keys(known: dict[Any, Column], wanted: dict[Any, Column]) -> Indices:
    """For each row of `wanted`, its place among the distinct rows of `known`, or -1."""
    codes = combine_codes([_shared_codes(label, known[label], wanted[label]) for label in known])
    n_known = len(next(iter(known.values())))
    places = np.full(len(codes), -1)
    places[codes[:n_known]] = np.arange(n_known)
    return places[codes[n_known:]]


def _shared_codes(label: Any, known: Column, wanted: Column) -> Array:
    """The codes of a key's values in two tables, laid end to end."""
    plain = [decoded(column).alias("key") for column in (known, wanted)]
    is_one_type = len({(c.implementation, str(_native_type(c))) for c in plain}) == 1
    if is_one_type:
        codes = codes_of(nw.concat([column.to_frame() for column in plain])["key"])
    else:  # any cast to a common type could round them
        codes = factorize_values(known, wanted)
    if is_one_type and not holds_objects(plain[0]):
        return codes
    kinds = _kind_of(known), _kind_of(wanted)
    if None not in kinds and kinds[0] != kinds[1]:
        is_shared = codes[len(known) :] <= codes[: len(known)].max()
        if not (is_shared & ~missing_mask(wanted)).any():  # all would pass for unknown groups
            raise TypeError(
                f"the column {label!r} holds {kinds[0]} keys in small, but {kinds[1]} keys in at: "
                "cast one to the type of the other"
            )
    return codes


def _native_type(column: Column) -> Any:
    native = column.to_native()
    return native.type if column.implementation.is_pyarrow() else native.dtype


def _kind_of(column: Column) -> str | None:
    item = first_value(column)
    if isinstance(item, datetime.date):
        return "zoned time" if getattr(item, "tzinfo", None) else "time"
    kinds = (name for name, kind in _KINDS.items() if isinstance(item, kind))
    return None if item is None else next(kinds, type(item).__name__)
