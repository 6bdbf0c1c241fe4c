"""Running a selector's kernel on a batch without gaps, in threads."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tsdistill._input.arrays import Indices
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.batch import Batch

Result = TypeVar("Result")
#: Finds the rising rows to keep of a batch. Raises FloatingPointError if that has a bad value.
Method: TypeAlias = Callable[[Batch], Indices]

_NANOSECONDS_PER_SAMPLE = 3


def method_of(selector: type[kernels.Selector], *arguments: Any) -> Method:
    return partial(run_kernel, selector, arguments)


def run_kernel(selector: type[kernels.Selector], arguments: Any, batch: Batch) -> Indices:
    """Each thread makes its own selector, for its working memory."""
    if batch.starts is None:
        return selector(*arguments).run(batch)
    return joined(run_series(lambda *series: selector(*arguments).run(batch, *series), batch))


def run_series(task: Callable[[int, int], Result], batch: Batch) -> list[Result]:
    """Call ``task(first, stop)`` on ranges of the series, with equally many samples in each."""
    if (starts := batch.starts) is None:
        return [task(0, 1)]
    nanoseconds = batch.y.size * _NANOSECONDS_PER_SAMPLE

    def run_those_starting_in(start: int, stop: int) -> Result:
        return task(*np.searchsorted(starts, (start, stop)).tolist())

    return run_parts(run_those_starting_in, len(batch.y), nanoseconds, batch.workers)


def joined(parts: Any) -> Indices:
    """The results of threads. A single one is not copied."""
    return np.asarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)
