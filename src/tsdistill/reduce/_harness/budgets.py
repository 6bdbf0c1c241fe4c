"""Gaps under a budget: which of them are shown, and how many points that leaves."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill.reduce._harness.batch import POLYLINE, Batch, merge
from tsdistill.reduce._harness.gaps import Gapless, find_jumps, find_missing, rebased, steps_between

# A gap is a row of a table: its first and last row, counting the samples on both sides, and then
# the three rows that show it, of which some may be the same.
_FIRST, _LAST, _SHOWN = 0, 1, slice(2, 5)


def gapless_for_budget(batch: Batch, shows_gaps: bool) -> Gapless:
    """Each series whole, on the samples that are present. Showing gaps uses the budget first."""
    batch.check_values()
    missing = find_missing(batch)
    if not missing.any() and batch.max_gap is None:
        return Gapless(rebased(batch))
    is_present = np.logical_not(missing.all(axis=0))
    rows = np.flatnonzero(is_present)
    present = batch.take(rows)
    if (missing & is_present).any():
        present.y = _interpolated(present, missing.take(rows, axis=1))

    jumps = find_jumps(present)
    jumps = jumps[present.series_of(jumps) == present.series_of(jumps - 1)]
    before, after = rows[jumps - 1], rows[jumps]
    gaps = np.column_stack([before, after, before, after, after])
    if batch.nan_policy == "split" and shows_gaps:
        channels = missing[:1] if batch.layout is POLYLINE else missing
        runs = [_missing_runs(batch, channel) for channel in channels]
        gaps = np.concatenate([gaps[after == before + 1], *runs])

    starts, stops = present.ranges()
    is_end = np.zeros(len(batch.y), bool)  # the method counts these itself
    is_end[rows[starts[starts < stops]]] = is_end[rows[stops[starts < stops] - 1]] = True
    assert isinstance(batch.n_points, int)
    budget, wanted = batch.n_points, merge(gaps[:, _SHOWN].ravel())
    fits = stops - starts + batch.count_by_series(wanted[~is_present[wanted]]) <= budget
    allowance = np.where(fits, budget, min(budget // 2, budget - batch.least_points))
    marks = _show_widest(batch, gaps, is_end, allowance)
    n_points = np.where(fits, budget, budget - batch.count_by_series(marks))
    pinned = np.searchsorted(rows, marks[is_present[marks]])
    bridged = present.replace(n_points=n_points, pinned=pinned, max_gap=None)
    return Gapless(rebased(bridged), rows, marks)


def _missing_runs(batch: Batch, missing: Array) -> Indices:
    """The gaps of one channel. Each shows by the row before, its first row and the row after."""
    starts, stops = batch.cut_before(np.flatnonzero(missing[1:] != missing[:-1]) + 1).ranges()
    starts, stops = starts[missing[starts]], stops[missing[starts]]
    series_start, series_stop = (ends[batch.series_of(starts)] for ends in batch.ranges())
    first, last = np.maximum(starts - 1, series_start), np.minimum(stops, series_stop - 1)
    return np.column_stack([first, last, first, starts, np.where(last == stops, last, starts)])


def _show_widest(batch: Batch, gaps: Indices, is_end: Array, allowance: Array) -> Indices:
    """The rows that show each series' widest gaps: at most `allowance`, besides its ends."""
    first, last = gaps[:, _FIRST], gaps[:, _LAST]
    series = batch.series_of(first)
    order = np.lexsort((first, -_widths(batch, first, last), series))
    shown, series = gaps[order, _SHOWN], series[order]
    rows, first_use = np.unique(shown, return_index=True)
    rows, payer = rows[~is_end[rows]], first_use[~is_end[rows]] // shown.shape[1]
    spent = np.append(0, np.bincount(payer, minlength=len(shown)).cumsum())
    is_paid = spent[1:] - spent[np.searchsorted(series, series)] <= allowance[series]
    return rows[is_paid[payer]]


def _widths(batch: Batch, first: Indices, last: Indices) -> Array:
    earlier, later = (first, last) if batch.x is None else (batch.x[first], batch.x[last])
    return steps_between(earlier, later).astype(float)


def _interpolated(batch: Batch, missing: Array) -> Array:
    """Fill each channel's own gaps with straight lines, on which a method spends no points."""
    values = batch.y.astype(np.float64)
    for channel, is_missing in zip(values.T, missing, strict=True):
        known, gaps = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
        first, stop = (ends[batch.series_of(gaps)] for ends in batch.ranges())
        neighbours = np.concatenate([[-1], known, [len(values)]])
        place = np.searchsorted(known, gaps)
        before, after = neighbours[place], neighbours[place + 1]
        before = np.where(before >= first, before, np.where(after < stop, after, gaps))
        after = np.where(after < stop, after, before)
        width = _widths(batch, before, after)
        share = _widths(batch, before, gaps) / np.where(width > 0, width, np.inf)
        channel[gaps] = np.nan_to_num(channel[before] + share * (channel[after] - channel[before]))
    return values
