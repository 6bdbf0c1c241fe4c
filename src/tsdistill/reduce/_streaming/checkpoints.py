"""The arrays of a saved `StreamReducer` or `SwingingDoor`."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arguments import NAN_POLICIES
from tsdistill._input.arrays import LARGEST, Array, is_within
from tsdistill._kernels import kernels
from tsdistill._storage import Record, choice, flags, floats, integers, values
from tsdistill.reduce._one_pass import ONE_PASS_METHODS
from tsdistill.reduce._streaming.chunks import NO_X, X_KINDS, ChunkTypes, cast_stamps

LATE_POLICIES = ("raise", "drop")


class StreamOptions(NamedTuple):
    """The constructor's arguments."""

    method: Annotated[str, choice(ONE_PASS_METHODS)]
    epsilon: Annotated[Array, floats(..., low=0, high=np.inf, may_be_empty=True)]  # () or a vector
    nan_policy: Annotated[str, choice(NAN_POLICIES)]
    late: Annotated[str, choice(LATE_POLICIES)]
    max_gap: Annotated[Any, values("fm")] = None
    max_interval: Annotated[Any, values("fm")] = None


class Checkpoint(NamedTuple):
    """Where each series stands. A stream that has taken no row has none of these arrays.

    A series' *anchor* is its last kept sample. A *position* is a float x itself, and otherwise
    counts from the series' first x, in seconds for times.
    """

    x_kind: Annotated[str, choice(X_KINDS)]
    y_like: Annotated[Array, values("fiu", 0, may_be_empty=True)]  # empty, of the chunks' dtype
    has_wide_integers: Annotated[bool, flags()]  # values then come back as integers
    n_late: Annotated[int, integers()]
    series: Annotated[Array, integers("series", high=kernels.MOST_SERIES - 1)]
    first_x: Annotated[Array, values("fiumM", "series")]  # without x, samples count from 0
    latest_x: Annotated[Array, values("fiumM", "series")]
    in_gap: Annotated[Array, flags("series")]  # the latest value was missing
    # The anchor's index among the series' held samples: 0, or negative if it is before them.
    anchor: Annotated[Array, integers("series", low=-(2**59), high=0)]
    anchor_position: Annotated[Array, floats("series")]
    anchor_y: Annotated[Array, floats("series")]
    anchor_residual: Annotated[Array, floats("series", low=-1024, high=1024)]  # lost to float64
    # A power of two, by which positions are multiplied in slopes; 0 until x leaves the anchor's.
    position_scale: Annotated[Array, floats("series", low=0, high=2.0**1023)]
    is_level: Annotated[Array, flags("series")]  # all at the anchor's x were within epsilon of it
    # The slopes of the lines from the anchor that pass within epsilon of all samples since.
    least_slope: Annotated[Array, floats("series", low=-np.inf, high=np.inf)]
    greatest_slope: Annotated[Array, floats("series", low=-np.inf, high=np.inf)]
    # Each series' samples from the best so far to keep next, laid end to end.
    n_held: Annotated[Array, integers("series", high=kernels.MOST_LOOK_AHEAD + 1)]
    held_x: Annotated[Array, values("fiumM", "held", may_be_empty=True)]
    held_y: Annotated[Array, floats("held", may_be_empty=True)]
    held_residual: Annotated[Array, floats("held", low=-1024, high=1024, may_be_empty=True)]

    def types(self) -> ChunkTypes:
        return ChunkTypes(self.x_kind, self.held_x.dtype, self.y_like.dtype, self.has_wide_integers)

    def with_x_as(self, dtype: np.dtype[Any]) -> Checkpoint:
        """The same state for stamps of a finer unit, or floats after integers."""
        moved = self._replace(
            first_x=cast_stamps(self.first_x, dtype),
            latest_x=cast_stamps(self.latest_x, dtype),
            held_x=cast_stamps(self.held_x, dtype),
        )
        if dtype.kind == "f" and self.held_x.dtype.kind != "f":
            return moved._replace(anchor_position=self.anchor_position + moved.first_x)
        return moved


def read_checkpoint(record: Record, options: StreamOptions) -> Checkpoint:
    """Read the arrays, and check all that the kernel trusts."""
    state = record.read(Checkpoint)
    dtype = state.held_x.dtype
    for stamps in (state.first_x, state.latest_x, state.held_x):
        record.require(stamps.dtype == dtype, "its stamps differ in dtype")
        is_sound = is_within(stamps, LARGEST, False) if dtype.kind == "f" else ~np.isnan(stamps)
        record.require(np.all(is_sound), "a stamp is missing or too large")
    kinds = {NO_X: "i", "numbers": "fiu", "durations": "m"}.get(state.x_kind, "M")
    record.require(dtype.kind in kinds, f"its stamps are {dtype}, not {state.x_kind}")
    record.require(state.n_held.sum() == len(state.held_y), "'n_held' does not count its samples")
    record.require(len(np.unique(state.series)) == len(state.series), "it has a series twice")
    has_epsilon = options.epsilon.ndim == 0 or state.series.max() < len(options.epsilon)
    record.require(has_epsilon, "a series has no epsilon")
    return state
