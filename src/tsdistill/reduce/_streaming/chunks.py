"""What kinds of x and y a stream has had, and how its kernel holds them."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.integers import GREATEST_EXACT
from tsdistill._input.positions import as_ticks

NO_X = "nothing"
#: Format 1 did not note whether times had a zone, so the next chunk tells.
ANY_TIMES = "times"
X_KINDS = (NO_X, "numbers", "durations", ANY_TIMES, "times with a zone", "times without a zone")

#: The series, packed stamps, values and low bits of some samples, as the kernel gives them.
SampleColumns: TypeAlias = tuple[Array, Array, Array, Any]

_FLOAT64 = np.dtype(np.float64)
_INT64 = np.dtype(np.int64)


class KeptRows(NamedTuple):
    """The samples that a call of a `StreamReducer` has settled."""

    series: Array
    x: Array
    y: Array


class KeptSamples(NamedTuple):
    """The samples that a call of a `SwingingDoor` has settled."""

    x: Array
    y: Array


class ChunkTypes(NamedTuple):
    """Of one chunk, or of all so far."""

    x_kind: str = NO_X
    x_dtype: np.dtype[Any] = _INT64
    y_dtype: np.dtype[Any] = _FLOAT64
    has_wide_integers: bool = False  # which float64 cannot hold

    def followed_by(self, chunk: ChunkTypes) -> ChunkTypes:
        """The types that hold both, or an error if their x cannot be compared."""
        if chunk == self:
            return self
        old, new = self.x_kind, chunk.x_kind
        if old != new and not (old == ANY_TIMES and new.startswith(ANY_TIMES)):
            if NO_X in (old, new):
                raise ValueError("x must come with every chunk of a stream or with none")
            error = ValueError if self.x_dtype.kind == chunk.x_dtype.kind else TypeError
            raise error(f"x holds {new}, but held {old} in earlier chunks: keep to one kind")
        return ChunkTypes(
            new,
            np.promote_types(self.x_dtype, chunk.x_dtype),
            np.promote_types(self.y_dtype, chunk.y_dtype),
            self.has_wide_integers or chunk.has_wide_integers,
        )

    def unpack(self, columns: SampleColumns) -> KeptRows:
        """The kernel's samples, in these dtypes."""
        series, stamps, y, low_bits = columns
        if self.has_wide_integers:
            y = _exact_integers(y, low_bits, self.y_dtype)
        elif self.y_dtype.char == "f":
            y = y.astype(np.float32)
        return KeptRows(series, unpack_stamps(stamps, self.x_dtype), y)


def cast_stamps(stamps: Array, dtype: np.dtype[Any]) -> Array:
    """Stamps in the dtype that a stream's chunks have in common, which must not change them."""
    with np.errstate(invalid="ignore"):
        cast = stamps.astype(dtype)
        is_changed = (cast.astype(stamps.dtype) != stamps) & ~np.isnan(stamps)
    if is_changed.any():
        raise ValueError(
            f"x has come as both {stamps.dtype} and {dtype}, which cannot hold "
            f"{stamps[is_changed][0]}: keep to one dtype"
        )
    return cast


def pack_stamps(stamps: Array) -> Array:
    """As the kernel holds them: ticks, or the bits of float64."""
    if stamps.dtype.kind == "f":
        return np.ascontiguousarray(stamps, _FLOAT64).view(_INT64)
    return as_ticks(stamps)[0]


def unpack_stamps(packed: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `pack_stamps`."""
    if dtype.kind == "f":
        packed = packed.view(_FLOAT64)
    elif dtype.kind == "u" and dtype.itemsize == 8:
        packed = packed.view(dtype) ^ np.uint64(1 << 63)
    elif dtype.kind == "M" and np.datetime_data(dtype)[0] in ("Y", "M"):
        packed = packed.view("datetime64[D]")
    return packed.astype(dtype, copy=False)


def _exact_integers(rounded: Array, low_bits: Array, dtype: np.dtype[Any]) -> Array:
    """Add back what float64 rounded off. Among floats or gaps, only objects can hold the sums."""
    if dtype.kind != "f":
        high, low = np.divmod(rounded, 2048)  # rounding may have carried a value out of the dtype
        return high.astype(dtype) * 2048 + (low + low_bits).astype(_INT64).astype(dtype)
    values = rounded.astype(object)
    for row in np.flatnonzero(np.abs(rounded) > GREATEST_EXACT):
        values[row] = int(rounded[row]) + int(low_bits[row])
    return values
