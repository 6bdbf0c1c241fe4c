"""Selecting the rows of some groups: those that a selector picks, and those that are pinned.

A row is *pinned* where a state changes, and where the rows of one stamp differ too much for one
value to stand for all. The groups are cut into pieces at the pinned rows, so that the selector's
lines pass through them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.integers import low_bits_of
from tsdistill.tables._keys import ranges
from tsdistill.tables._table import repeated_stamps


class Groups(NamedTuple):
    """Whole groups, laid end to end, each in order of time."""

    numbers: list[Array]
    states: list[Array]  # codes, with NaN for a null that is skipped
    bounds: Array | None  # (groups, numbers)
    stamps: Array | None
    offsets: Indices


def rows_to_keep(
    select: Callable[..., Indices], groups: Groups, n_points: int | None, omits: bool
) -> Indices:
    """The rows to keep. With a budget, the bounds hold in the groups that can afford them."""
    if groups.bounds is None:
        return _within_budget(select, groups, n_points)
    kept = _within_bounds(select, groups, groups.bounds, omits)
    if n_points is None:
        return kept
    counts = np.diff(kept.searchsorted(groups.offsets))
    is_over = counts > whole_number(n_points, "n_points", 2)
    if not is_over.any():
        return kept
    fewer = _within_budget(select, groups, n_points)
    is_needed = np.repeat(is_over, np.diff(fewer.searchsorted(groups.offsets)))
    return np.append(kept[~np.repeat(is_over, counts)], fewer[is_needed])


def _within_budget(select: Callable[..., Indices], groups: Groups, n_points: int | None) -> Indices:
    """Each state counts as a channel that flips between 0 and 1 when it changes."""
    channels, bounds = list(groups.numbers), groups.bounds
    for codes in groups.states:
        changes = np.bincount(_changes(codes), minlength=len(codes))
        channels.append(changes.cumsum() % 2 + 0.0 * codes)
    if bounds is not None:
        bounds = np.pad(bounds, ((0, 0), (0, len(groups.states))))
    y = _stacked(channels)
    return select(y, bounds, n_points=n_points, x=groups.stamps, offsets=groups.offsets)


def _within_bounds(
    select: Callable[..., Indices], groups: Groups, bounds: Array, omits: bool
) -> Indices:
    channels, stamps, offsets = groups.numbers, groups.stamps, groups.offsets
    if groups.states:
        # A flat channel has the selector keep a state's ends, and honour the limits on time.
        flat = [0.0 * codes for codes in groups.states if codes.dtype.kind == "f"]
        flat += [np.zeros(offsets[-1], np.float32)] * (len(flat) < len(groups.states))
        channels = channels + flat
        bounds = np.column_stack([bounds, np.full((len(bounds), len(flat)), np.inf)])
    pins = np.concatenate([_discordant_rows(groups, bounds, omits), *map(_changes, groups.states)])
    if len(pins) == 0:
        return select(_stacked(channels), bounds, x=stamps, offsets=offsets)

    # A pinned row is passed twice, as the end of one piece and the start of the next.
    is_kept = np.zeros(offsets[-1], bool)
    is_kept[pins] = True
    pins = np.flatnonzero(is_kept)
    rows = np.repeat(np.arange(offsets[-1]), is_kept + 1)
    cuts = np.append(offsets + pins.searchsorted(offsets), pins + np.arange(1, len(pins) + 1))
    cuts.sort(kind="stable")
    kept = select(
        _stacked([channel[rows] for channel in channels]),
        bounds[offsets.searchsorted(rows[cuts[:-1]], "right") - 1],
        x=rows if stamps is None else stamps[rows],
        offsets=cuts,
    )
    is_kept[rows[kept]] = True
    return np.flatnonzero(is_kept)


def _stacked(channels: list[Array]) -> Array:
    return channels[0][np.newaxis] if len(channels) == 1 else np.array(channels)


def _changes(codes: Array) -> Indices:
    """The rows whose state is not the last known one."""
    if codes.dtype.kind != "f":
        return np.flatnonzero(codes[1:] != codes[:-1]) + 1
    rows = np.flatnonzero(~np.isnan(codes))
    return rows[1:][np.diff(codes[rows]) != 0]


def _discordant_rows(groups: Groups, bounds: Array, omits: bool) -> Indices:
    """The rows of each stamp at which some column spreads wider than its tolerance.

    At any other stamp, whichever row is kept is within the tolerance of all the rest.
    """
    if groups.stamps is None:
        return np.zeros(0, np.intp)
    starts, lengths = repeated_stamps(groups.stamps, groups.offsets)
    if len(starts) == 0:
        return starts
    rows, offsets = ranges(starts, lengths)
    owners = groups.offsets.searchsorted(starts, "right") - 1
    is_wide = np.zeros(len(starts), bool)
    for number, column in enumerate(groups.numbers + groups.states):
        bound = bounds[owners, number] if number < len(groups.numbers) else 0
        is_wide |= _spreads(column[rows], offsets, omits) > bound
    return rows[np.repeat(is_wide, lengths)]


def _spreads(given: Array, offsets: Indices, omits: bool) -> Array:
    """The range of each run of values. Unless gaps are omitted, a partial gap is infinitely far."""
    values, starts = as_array(given, "y").astype(float), offsets[:-1]
    with np.errstate(invalid="ignore", over="ignore"):  # the selector refuses such values
        if (low_bits := low_bits_of(given, values)) is not None:
            values -= np.repeat(np.fmin.reduceat(values, starts), np.diff(offsets))
            values += low_bits
        spreads = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
    if not omits and (is_missing := np.isnan(values)).any():
        spreads[np.logical_or.reduceat(is_missing, starts) & ~np.isnan(spreads)] = np.inf
    return spreads
