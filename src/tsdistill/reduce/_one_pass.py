"""What the selectors that can also run on a stream share."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill.reduce._batch import Batch
from tsdistill.reduce._selection import select

OnePassName: TypeAlias = Literal["swinging_door", "deadband"]
Epsilon: TypeAlias = ArrayLike | Mapping[Any, float]
Span: TypeAlias = float | datetime.timedelta | np.timedelta64

ONE_PASS_METHODS = {
    "swinging_door": kernels.OnePassMethod.SWINGING_DOOR,
    "deadband": kernels.OnePassMethod.DEADBAND,
}


def select_in_one_pass(method: OnePassName, batch: Batch) -> Indices:
    if batch.epsilon is None:
        raise TypeError("epsilon must be a real number, not None")
    batch.reads_residuals = True
    return select(partial(kernels.OnePass, ONE_PASS_METHODS[method]), batch)
