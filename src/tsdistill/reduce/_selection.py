"""What every selector does around its kernel: input, batches, threads and gaps."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import GAP_REMEDY, NAN_POLICIES, one_of
from tsdistill._input.arrays import Array, Indices, check_finite
from tsdistill._input.offsets import as_offsets
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill._kernels import kernels
from tsdistill._threads import count_workers, run_parts

#: A kernel's class and its arguments. Each thread makes its own, which holds its working memory.
Method: TypeAlias = tuple[Callable[..., kernels.Selector], tuple[Any, ...]]

_BOOL = np.dtype(bool)
_MARKS_PER_PART = 1 << 18
_NANOSECONDS_PER_SAMPLE = 3


def select(
    method: Method,
    y: Array,
    x: ArrayLike | None,
    offsets: ArrayLike | None,
    nan_policy: str,
    workers: int,
    keeps_gaps: bool = True,
) -> Indices:
    """Run a selector over a series or a polyline, and return the indices that it keeps."""
    marks = np.zeros(len(y), _BOOL)
    mark_samples(method, y, x, offsets, nan_policy, workers, marks, keeps_gaps)
    if len(marks) < 4096:  # then NumPy is done before the kernels are set up
        return marks.nonzero()[0]
    if offsets is not None and workers != 1:
        return _list_in_parallel(marks, workers)
    indices = np.empty(kernels.count_marks(marks), np.intp)
    kernels.list_marks(marks, 0, indices)
    return indices


def _list_in_parallel(marks: Array, workers: int) -> Indices:
    starts = range(0, len(marks), _MARKS_PER_PART)
    counts = (kernels.count_marks(marks[start : start + _MARKS_PER_PART]) for start in starts)
    places = list(accumulate(counts, initial=0))
    indices = np.empty(places[-1], np.intp)

    def list_parts(first: int, stop: int) -> None:
        kernels.list_marks(marks, starts[first], indices[places[first] : places[stop]])

    run_parts(list_parts, len(starts), 0.2 * len(marks) + len(indices), workers)
    return indices


def mark_samples(
    method: Method,
    y: Array,
    x: ArrayLike | None,
    offsets: ArrayLike | None,
    nan_policy: str,
    workers: int,
    marks: Array,
    gap_mark: float,
) -> None:
    """Write a selector's mark for each sample into `marks`, which must be all zeros."""
    if nan_policy != "raise":
        one_of(nan_policy, "nan_policy", NAN_POLICIES)
    if workers != 1:
        count_workers(workers)
    borders = None if offsets is None else as_offsets(offsets, len(y))
    positions = None if x is None else as_stamps(x, len(y))
    if positions is not None and positions.dtype.kind != "f":  # the kernel checks floats itself
        positions = positions_of(positions, borders)
    try:
        if borders is None:
            method[0](*method[1]).run(y, positions, None, marks)
        else:
            _run_batch(method, y, positions, borders, workers, marks)
        return
    except FloatingPointError:
        if positions is not None:
            positions_of(positions, borders)
        borders = np.array([0, len(y)]) if borders is None else borders
        start, stop = int(borders[0]), int(borders[-1])
        name, allow_nan = "y" if y.ndim == 1 else "points", nan_policy != "raise"
        check_finite(y[start:stop], name, allow_nan=allow_nan, remedy=GAP_REMEDY, start=start)

    # There are gaps: run again on the samples that are present, each at its own position.
    missing: Array = np.isnan(y) if y.ndim == 1 else np.asarray(np.isnan(y).any(axis=1))
    present = np.flatnonzero(~missing)
    marks.fill(0)
    if nan_policy == "split":
        borders = np.union1d(borders, start + 1 + np.flatnonzero(np.diff(missing[start:stop])))
        marks[borders[:-1][missing[borders[:-1]]]] = gap_mark
    if y.ndim == 1:
        positions = present if positions is None else positions[present]
    kept = np.zeros(len(present), marks.dtype)
    _run_batch(method, y[present], positions, np.searchsorted(present, borders), workers, kept)
    marks[present] = kept


def _run_batch(
    method: Method, y: Array, x: Array | None, offsets: Array, workers: int, marks: Array
) -> None:
    def run_series_starting_in(start: int, stop: int) -> None:
        first, last = np.searchsorted(offsets, (start, stop))
        method[0](*method[1]).run(y, x, offsets[first : last + 1], marks)

    run_parts(run_series_starting_in, len(y), len(y) * _NANOSECONDS_PER_SAMPLE, workers)
