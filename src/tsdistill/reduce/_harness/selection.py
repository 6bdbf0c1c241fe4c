"""Running a selector around the gaps of a batch."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Indices
from tsdistill.reduce._harness.batch import CHANNELS, POLYLINE, SERIES, Batch, merge
from tsdistill.reduce._harness.budgets import gapless_for_budget
from tsdistill.reduce._harness.gaps import NO_ROWS, Gapless, find_missing, gapless_for_bound
from tsdistill.reduce._harness.running import Method


def select_rows(method: Method, batch: Batch, *, shows_gaps: bool = True) -> Indices:
    """The rows that a method keeps, with the batch's `nan_policy` and `max_gap` applied."""
    if batch.max_gap is None and batch.low_bits is None:
        try:
            return method(batch)
        except FloatingPointError:  # most input is clean, and the kernel finds out for free
            pass
    if batch.n_points is None:
        return _within_bound(method, batch, shows_gaps)
    gapless = gapless_for_budget(batch, shows_gaps)
    kept = merge(gapless.to_input(method(gapless.batch)), gapless.gap_marks)
    if batch.epsilon is None:
        return kept
    bounded = _within_bound(method, batch.replace(n_points=None), shows_gaps)
    return where_affordable(batch, bounded, kept)


def union_over_channels(select_series: Method, batch: Batch) -> Indices:
    """The rows that any channel keeps. Each has the whole budget, and its own gaps."""
    if batch.layout is not CHANNELS:
        return select_series(batch)
    try:
        return merge(*(select_series(batch.channel(c)) for c in range(batch.y.shape[1])))
    except ValueError:
        batch.check_values()  # which names the channel too
        raise


def where_affordable(batch: Batch, wanted: Indices, otherwise: Indices) -> Indices:
    """Of each series, the wanted rows if they fit its budget, and otherwise the others."""
    fits = batch.count_by_series(wanted) <= batch.n_points
    return merge(
        wanted[fits[batch.series_of(wanted)]], otherwise[~fits[batch.series_of(otherwise)]]
    )


def _within_bound(method: Method, batch: Batch, shows_gaps: bool) -> Indices:
    gapless = gapless_for_bound(batch)
    kept = gapless.to_input(method(gapless.batch))
    if batch.layout is not SERIES and batch.nan_policy == "omit":
        missing = find_missing(batch)
        if (missing.any(axis=0) != missing.all(axis=0)).any():
            return _add_partial_rows(method, batch, gapless, kept)
    return merge(kept, gapless.gap_marks) if shows_gaps and len(gapless.gap_marks) else kept


def _add_partial_rows(method: Method, batch: Batch, complete: Gapless, kept: Indices) -> Indices:
    """Add rows until the bound also holds for those that lack some of their columns.

    It must hold for each *part* through its own present rows: for each channel, or for a path's
    complete points and for its positions alone. A row added for one part bends the lines of the
    others, so the chords beside it are tried again. Each round's chords lie within the last
    round's, and so the rounds soon end.
    """
    if batch.layout is POLYLINE:
        low_bits = None if batch.low_bits is None else batch.low_bits[:, :2]
        parts = [complete, gapless_for_bound(batch.replace(y=batch.y[:, :2], low_bits=low_bits))]
    else:
        parts = [gapless_for_bound(batch.channel(number)) for number in range(batch.y.shape[1])]
    for part in parts:
        starts, stops = part.batch.ranges()
        ends = np.column_stack([starts, stops - 1])[starts < stops]
        kept = merge(kept, part.to_input(ends.ravel()))
    sound = [NO_ROWS] * len(parts)  # of each part, knots between which its bound holds
    n_before = -1
    while len(kept) > n_before:
        n_before = len(kept)
        for number, part in enumerate(parts):
            knots = _places_in(part, kept, is_bracketed=part is complete)
            is_new = np.ones(len(knots), bool)
            is_new[np.searchsorted(knots, sound[number])] = False
            chords = np.flatnonzero((is_new[:-1] | is_new[1:]) & (np.diff(knots) > 1))
            added = method(part.batch.in_pieces(knots[chords], knots[chords + 1] + 1))
            sound[number] = merge(knots, added)
            kept = merge(kept, part.to_input(sound[number]))
    return kept


def _places_in(part: Gapless, rows: Indices, is_bracketed: bool) -> Indices:
    """Where those of the user's rows that a part has lie in its batch.

    With `is_bracketed`, a row that it lacks gives its neighbours on both sides: a kept point
    without a height bends the path, so it must not lie within a chord of complete points.
    """
    if part.rows is None:
        return rows
    after, before = np.searchsorted(part.rows, rows), np.searchsorted(part.rows, rows, "right") - 1
    if is_bracketed:
        return merge(before[before >= 0], after[after < len(part.rows)])
    return after[before == after]
