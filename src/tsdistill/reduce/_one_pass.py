"""What the selectors that can also run on a stream share."""

from __future__ import annotations

from functools import partial
from typing import Literal, TypeAlias

from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.selection import select

OnePassName: TypeAlias = Literal["swinging_door", "deadband"]

ONE_PASS_METHODS = {
    "swinging_door": kernels.OnePassMethod.SWINGING_DOOR,
    "deadband": kernels.OnePassMethod.DEADBAND,
}


def select_in_one_pass(method: OnePassName, batch: Batch) -> Indices:
    if batch.epsilon is None:
        raise TypeError("epsilon must be a real number, not None")
    batch.reads_residuals = True
    return select(partial(kernels.OnePass, ONE_PASS_METHODS[method]), batch)
