from typing import Any

from tsdistill._input.arrays import Array

thread_state: Any

def first_outside(values: Array, limit: float, skip_nan: bool) -> int: ...
def check_positions(
    x: Array,
    offsets: Array | None,
    positions: Array | None = None,
    multiplier: float = 1,
    divisor: float = 1,
    origin: int | None = None,
) -> int: ...
def find_jumps(x: Array, span: float, rounding: float) -> Array: ...
