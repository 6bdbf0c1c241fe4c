from enum import IntEnum
from typing import Any, TypeAlias

from tsdistill._input.arrays import Array
from tsdistill._kernels._interface.select import Selector

MOST_SERIES: int
MOST_LOOK_AHEAD: int
STREAM_STATE: Any

_Columns: TypeAlias = tuple[Array, Array, Array, Array | None]

class OnePassMethod(IntEnum):
    SWINGING_DOOR = ...
    DEADBAND = ...

class OnMissing(IntEnum):
    REFUSE_MISSING = ...
    OMIT_MISSING = ...
    SPLIT_AT_MISSING = ...

class OnePass(Selector):
    def __init__(self, method: OnePassMethod) -> None: ...

class StreamSet:
    n_streams: int
    n_late: int
    late_row: int
    latest_before_late: int
    def __init__(
        self,
        method: OnePassMethod,
        epsilon: Array,
        on_missing: OnMissing,
        drops_late: bool,
        unit: dict[str, Any],
        has_times: bool,
        max_gap: float | None,
        max_interval: float | None,
    ) -> None: ...
    def set_epsilon(self, epsilon: Array) -> None: ...
    def take(
        self,
        series: Array | None,
        y: Array,
        low_bits: Array | None,
        stamps: Array | None,
        has_low_bits: bool,
    ) -> _Columns: ...
    def flush(self, series: Array, has_low_bits: bool) -> _Columns: ...
    def commit(self) -> None: ...
    def undo(self) -> None: ...
    def forget(self, series: Array) -> bool: ...
    def states(self) -> Array: ...
    def held_samples(self) -> _Columns: ...
    def resume(self, states: bytes, held: bytes) -> None: ...
