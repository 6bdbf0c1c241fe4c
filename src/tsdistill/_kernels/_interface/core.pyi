from typing import Any

from tsdistill._input.arrays import Array

thread_state: Any

def first_outside(values: Array, limit: float, skip_nan: bool) -> int: ...
def first_step_back(x: Array, offsets: Array | None) -> int: ...
