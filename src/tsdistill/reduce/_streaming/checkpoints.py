"""The options and the state of a `StreamReducer` or a `SwingingDoor`, as they are saved."""

from __future__ import annotations

import datetime
from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arguments import NAN_POLICIES, one_of, real_number
from tsdistill._input.arrays import LARGEST, Array, is_within
from tsdistill._input.positions import as_span, as_stamps
from tsdistill._kernels import kernels
from tsdistill._storage import Record, choice, flags, floats, integers, values
from tsdistill._storage.old_formats import anchors_of_format_2
from tsdistill.reduce._one_pass import ONE_PASS_METHODS
from tsdistill.reduce._streaming.chunks import (
    NO_X,
    X_KINDS,
    ChunkTypes,
    SampleColumns,
    cast_stamps,
    pack_stamps,
    unpack_stamps,
)

_LATE_POLICIES = ("raise", "drop")
_STAMPS = ("latest_x", "anchor_x", "held_x")


class StreamOptions(NamedTuple):
    """The constructor's arguments."""

    method: Annotated[str, choice(ONE_PASS_METHODS)]
    epsilon: Annotated[Array, floats(..., low=0, high=np.inf, may_be_empty=True)]  # () or a vector
    nan_policy: Annotated[str, choice(NAN_POLICIES)]
    late: Annotated[str, choice(_LATE_POLICIES)]
    max_gap: Annotated[Any, values("fm")] = None
    max_interval: Annotated[Any, values("fm")] = None


def as_options(
    method: str, epsilon: Array, nan_policy: str, late: str, max_gap: Any, max_interval: Any
) -> StreamOptions:
    """Check a constructor's arguments. The limits are checked again against the first x."""
    limits = _as_limit(max_gap, "max_gap"), _as_limit(max_interval, "max_interval")
    if len({type(limit) for limit in limits if limit is not None}) > 1:
        raise TypeError("max_gap and max_interval must both be numbers, or both be durations")
    epsilon.flags.writeable = False
    return StreamOptions(
        one_of(method, "method", ONE_PASS_METHODS),
        epsilon,
        one_of(nan_policy, "nan_policy", NAN_POLICIES),
        one_of(late, "late", _LATE_POLICIES),
        *limits,
    )


def _as_limit(span: Any, name: str) -> Any:
    if not isinstance(span, datetime.timedelta | np.timedelta64):
        return None if span is None else real_number(span, name, 0)
    as_span(span, name, np.empty(0, "timedelta64[s]"))
    return as_stamps([span], 1, name)[0]


def _each(declare: Any, *kinds: str, **limits: float) -> Any:
    """The declaration of an array with an item for each series."""
    return declare(*kinds, "series", may_be_empty=True, **limits)


class Checkpoint(NamedTuple):
    """Where each series stands. A stream that has taken no row has none of these arrays.

    A series' *anchor* is its last kept sample.
    """

    x_kind: Annotated[str, choice(X_KINDS)]
    y_like: Annotated[Array, values("fiu", 0, may_be_empty=True)]  # empty, of the chunks' dtype
    has_wide_integers: Annotated[bool, flags()]  # values then come back as integers
    n_late: Annotated[int, integers()]
    series: Annotated[Array, _each(integers, high=kernels.MOST_SERIES - 1)]
    latest_x: Annotated[Array, _each(values, "fiumM")]  # without x, samples count from 0
    in_gap: Annotated[Array, _each(flags)]  # the latest value was missing
    # The anchor's index among the series' held samples: 0, or negative if it is before them.
    anchor: Annotated[Array, _each(integers, low=-(2**59), high=0)]
    anchor_y: Annotated[Array, _each(floats)]
    anchor_residual: Annotated[Array, _each(floats, low=-1024, high=1024)]  # lost to float64
    # A power of two, by which steps of x are multiplied in slopes; 0 until x leaves the anchor's.
    position_scale: Annotated[Array, _each(floats, low=0, high=2.0**1023)]
    is_level: Annotated[Array, _each(flags)]  # all at the anchor's x were within epsilon of it
    # The slopes of the lines from the anchor that pass within epsilon of all samples since.
    least_slope: Annotated[Array, _each(floats, low=-np.inf, high=np.inf)]
    greatest_slope: Annotated[Array, _each(floats, low=-np.inf, high=np.inf)]
    # Each series' samples from the best so far to keep next, laid end to end.
    n_held: Annotated[Array, _each(integers, high=kernels.MOST_LOOK_AHEAD + 1)]
    held_x: Annotated[Array, values("fiumM", "held", may_be_empty=True)]
    held_y: Annotated[Array, floats("held", may_be_empty=True)]
    held_residual: Annotated[Array, floats("held", low=-1024, high=1024, may_be_empty=True)]
    anchor_x: Annotated[Any, _each(values, "fiumM")] = None  # which format 2 lacks

    @classmethod
    def unpack(
        cls, states: Array, held: SampleColumns, types: ChunkTypes, n_late: int
    ) -> Checkpoint:
        """From the kernel's records of its series and their samples."""
        arrays = {name: states[name].copy() for name in kernels.STREAM_STATE.names}
        arrays |= dict(held_x=held[1], held_y=held[2], held_residual=held[3])
        arrays |= {name: unpack_stamps(arrays[name], types.x_dtype) for name in _STAMPS}
        y_like = np.empty(0, types.y_dtype)
        return cls(types.x_kind, y_like, types.has_wide_integers, n_late, **arrays)

    def pack(self) -> tuple[bytes, bytes]:
        """The inverse of `unpack`, as the kernel's `resume` takes it."""
        arrays = self._asdict() | {name: pack_stamps(getattr(self, name)) for name in _STAMPS}
        states = np.zeros(len(self.series), kernels.STREAM_STATE)
        for name in kernels.STREAM_STATE.names:
            states[name] = arrays[name]
        held = arrays["held_x"], self.held_y.view(np.int64), self.held_residual.view(np.int64)
        return states.tobytes(), np.column_stack(held).tobytes()

    def types(self) -> ChunkTypes:
        return ChunkTypes(self.x_kind, self.held_x.dtype, self.y_like.dtype, self.has_wide_integers)

    def with_x_as(self, dtype: np.dtype[Any]) -> Checkpoint:
        """The same state for stamps of a finer unit, or floats after integers."""
        stamps: Any = {name: cast_stamps(getattr(self, name), dtype) for name in _STAMPS}
        return self._replace(**stamps)


def read_checkpoint(record: Record, options: StreamOptions) -> Checkpoint:
    """Read the arrays, and check all that the kernel trusts."""
    state = record.read(Checkpoint)
    dtype = state.held_x.dtype
    record.require(state.latest_x.dtype == dtype, "its stamps differ in dtype")
    record.require(state.n_held.sum() == len(state.held_y), "'n_held' does not count its samples")
    if record.version < 3:
        state = state._replace(anchor_x=unpack_stamps(anchors_of_format_2(record, state), dtype))
    record.require(state.anchor_x is not None, "it lacks the array 'anchor_x'")
    record.require(state.anchor_x.dtype == dtype, "its stamps differ in dtype")
    for stamps in (state.latest_x, state.anchor_x, state.held_x):
        is_sound = is_within(stamps, LARGEST, False) if dtype.kind == "f" else ~np.isnan(stamps)
        record.require(np.all(is_sound), "a stamp is missing or too large")
    kinds = {NO_X: "i", "numbers": "fiu", "durations": "m"}.get(state.x_kind, "M")
    record.require(dtype.kind in kinds, f"its stamps are {dtype}, not {state.x_kind}")
    record.require(len(np.unique(state.series)) == len(state.series), "it has a series twice")
    has_epsilon = options.epsilon.ndim == 0 or np.all(state.series < len(options.epsilon))
    record.require(has_epsilon, "a series has no epsilon")
    return state
