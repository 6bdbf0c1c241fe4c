"""What every selector does around its kernel: threads, gaps, and channels with their own gaps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias, TypeVar

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.batch import CHANNELS, Batch, merge
from tsdistill.reduce._harness.budgets import bridge_gaps
from tsdistill.reduce._harness.gaps import NO_ROWS, Gapless, find_missing, without_gaps

Result = TypeVar("Result")
#: Finds the rising indices that a method keeps of a batch that has no gaps.
Method: TypeAlias = Callable[[Batch], Indices]

_NANOSECONDS_PER_SAMPLE = 3


def select(
    make_selector: Callable[[], kernels.Selector], batch: Batch, *, shows_gaps: bool = True
) -> Indices:
    """Return the indices that a kernel keeps. Each thread makes its own, for its working memory."""
    if batch.max_gap is None and batch.residuals is None:
        try:
            if batch.starts is None:
                return make_selector().run(batch, 0, 1)
            return run_selector(make_selector, batch)
        except FloatingPointError:  # most input is clean, and the kernel finds out for free
            pass
    return _select_around_gaps(partial(run_selector, make_selector), batch, shows_gaps)


def select_with(method: Method, batch: Batch, shows_gaps: bool = True) -> Indices:
    """`select` for a method that has its own way to run a batch, such as sharing one series."""
    if batch.max_gap is None and batch.residuals is None:
        try:
            return method(batch)
        except FloatingPointError:
            pass
    return _select_around_gaps(method, batch, shows_gaps)


def _select_around_gaps(method: Method, batch: Batch, shows_gaps: bool) -> Indices:
    if batch.n_points is None:
        return _within_bound(method, batch, shows_gaps)
    gapless = bridge_gaps(batch, shows_gaps)
    kept = merge(gapless.to_input(method(gapless.batch)), gapless.gap_marks)
    if batch.epsilon is None:
        return kept
    # The bound holds in each series that can afford it.
    bounded = _within_bound(method, replace(batch, n_points=None), shows_gaps)
    series = batch.series_of(bounded)
    affords = np.bincount(series, minlength=len(batch.ranges()[0])) <= batch.n_points
    return merge(bounded[affords[series]], kept[~affords[batch.series_of(kept)]])


def around_gaps(compute: Callable[[Batch], Result], batch: Batch) -> tuple[Result, Gapless]:
    """For a method that gives more than indices: its result, and the rows that this refers to."""
    if batch.max_gap is None and batch.residuals is None:
        try:
            return compute(batch), Gapless(batch)
        except FloatingPointError:
            pass
    gapless = without_gaps(batch)
    return compute(gapless.batch), gapless


def run_selector(make_selector: Callable[[], kernels.Selector], batch: Batch) -> Indices:
    parts = run_series(lambda first, stop: make_selector().run(batch, first, stop), batch)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def run_series(task: Callable[[int, int], Result], batch: Batch) -> list[Result]:
    """Call ``task(first, stop)`` on ranges of the series, with equally many samples in each."""
    starts, n = batch.starts, len(batch.y)
    if starts is None:
        return [task(0, 1)]

    def run_those_starting_in(start: int, stop: int) -> Result:
        return task(*np.searchsorted(starts, (start, stop)).tolist())

    return run_parts(
        run_those_starting_in, n, batch.y.size * _NANOSECONDS_PER_SAMPLE, batch.workers
    )


def _within_bound(method: Method, batch: Batch, shows_gaps: bool) -> Indices:
    gapless = without_gaps(batch)
    kept = gapless.to_input(method(gapless.batch))
    if batch.layout is CHANNELS and batch.nan_policy == "omit":
        missing = find_missing(batch)
        if (missing.any(axis=0) != missing.all(axis=0)).any():
            return _mend_channels(method, batch, kept)
    return merge(kept, gapless.gap_marks) if shows_gaps and len(gapless.gap_marks) else kept


def _mend_channels(method: Method, batch: Batch, kept: Indices) -> Indices:
    """Add rows until the bound holds for each channel's line through its own present values.

    A row added for one channel bends the lines of the others, so the chords beside it are tried
    again. Each round's chords lie within the last round's, and so the rounds soon end.
    """
    channels = [without_gaps(batch.channel(number)) for number in range(batch.y.shape[1])]
    for channel in channels:
        starts, stops = channel.batch.ranges()
        ends = np.column_stack([starts, stops - 1])[starts < stops]
        kept = merge(kept, channel.to_input(ends.ravel()))
    sound = [NO_ROWS] * len(channels)  # of each channel, knots between which its bound holds
    n_before = -1
    while len(kept) > n_before:
        n_before = len(kept)
        for number, channel in enumerate(channels):
            knots = _places_in(channel, kept)
            is_new = np.ones(len(knots), bool)
            is_new[np.searchsorted(knots, sound[number])] = False
            chords = np.flatnonzero((is_new[:-1] | is_new[1:]) & (np.diff(knots) > 1))
            added = method(channel.batch.in_pieces(knots[chords], knots[chords + 1] + 1))
            sound[number], kept = merge(knots, added), merge(kept, channel.to_input(added))
    return kept


def _places_in(channel: Gapless, rows: Indices) -> Array:
    """Where those of the user's rows that a channel has lie in its batch."""
    if channel.rows is None:
        return rows
    places = np.searchsorted(channel.rows, rows)
    return places[np.searchsorted(channel.rows, rows, "right") > places]
