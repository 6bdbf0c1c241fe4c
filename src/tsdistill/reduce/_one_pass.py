"""What the selectors that can also run on a stream share."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.running import method_of
from tsdistill.reduce._harness.selection import select_rows

OnePassName: TypeAlias = Literal["swinging_door", "deadband"]

ONE_PASS_METHODS = {
    "swinging_door": kernels.OnePassMethod.SWINGING_DOOR,
    "deadband": kernels.OnePassMethod.DEADBAND,
}


def select_in_one_pass(
    method: OnePassName, batch: Batch, epsilon: Any, x: Any, max_gap: Any, max_interval: Any
) -> Indices:
    batch.set_low_bits()
    batch.set_x(x, reads_ticks=True)
    batch.set_tolerance(epsilon)
    batch.set_limits(max_gap, max_interval)
    batch.reads_low_bits = True
    if not batch.has_channel_axis:  # a stream cuts at every gap among equal stamps
        batch.level_share = None
    return select_rows(method_of(kernels.OnePass, ONE_PASS_METHODS[method]), batch)
