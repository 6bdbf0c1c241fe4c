from enum import IntEnum

from tsdistill._input.arrays import Array

class Interpolation(IntEnum):
    LINEAR = ...
    PREVIOUS = ...

class Metric(IntEnum):
    MEAN_DIFF = ...
    RMS_DIFF = ...
    MAX_DIFF = ...

def reconstruct(
    y: Array,
    x: Array | None,
    tick: tuple[float, float],
    offsets: Array | None,
    indices: Array,
    kind: Interpolation,
    out: Array,
) -> None: ...
def restore(
    x: Array,
    y: Array,
    offsets: Array | None,
    at: Array,
    at_offsets: Array | None,
    kind: Interpolation,
    max_gap: float | None,
    out: Array,
) -> int: ...
def differences(metric: Metric, a: Array, b: Array, out: Array) -> None: ...
