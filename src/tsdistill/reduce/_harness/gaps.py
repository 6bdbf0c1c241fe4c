"""Turning a batch with gaps into one that a kernel can take, without loosening its bound.

Every selector keeps the ends of a series. So wherever a line must not cross, at a gap or a jump
in x, the series is cut there into pieces.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill.reduce._harness.batch import CHANNELS, POLYLINE, Batch

NO_ROWS: Indices = np.empty(0, np.intp)

_ROWS_AT_ONCE = 2**15
# Within a band of this height, differences of integers are exact in float64.
_BAND = 2.0**52
# Across bands they err by this much at most, which is little beside a tolerance of _COARSE.
_ROUNDING = 2.0**12
_COARSE = 2.0**32


class Gapless(NamedTuple):
    """A batch without missing values, and the way back to the user's rows."""

    batch: Batch
    rows: Indices | None = None  # the user's row for each of the batch's; None if they are the same
    gap_marks: Indices = NO_ROWS  # the user's rows that are kept to show a gap

    def to_input(self, kept: Indices) -> Indices:
        return kept if self.rows is None else self.rows[kept]


def find_missing(batch: Batch) -> Array:
    """(columns, rows): whether each value is missing.

    A point that lacks a coordinate lacks them all, except that "omit" lets its first two stand.
    """
    missing: Array = np.atleast_2d(np.isnan(batch.y.T, order="C"))
    if batch.layout is POLYLINE:
        missing |= (missing[:2] if batch.nan_policy == "omit" else missing).any(axis=0)
    return missing


def gapless_for_bound(batch: Batch) -> Gapless:
    """Apply `nan_policy` and `max_gap` for a method with a tolerance or a threshold.

    Under "omit", a row that lacks any channel is left out.
    """
    batch.check_values()
    gapless = Gapless(batch)
    if batch.nan_policy != "raise" and (missing := find_missing(batch)).any():
        gapless = (_split if batch.nan_policy == "split" else _omit)(batch, missing)
    batch = gapless.batch
    if batch.max_gap is not None:
        batch = batch.cut_before(find_jumps(batch)).replace(max_gap=None)
    return Gapless(rebased(batch), gapless.rows, gapless.gap_marks)


def _split(batch: Batch, missing: Array) -> Gapless:
    changes = np.flatnonzero((missing[:, 1:] != missing[:, :-1]).any(axis=0)) + 1
    pieces = batch.cut_before(changes)
    starts, stops = pieces.ranges()
    is_gap = missing[:, starts].all(axis=0)
    if missing[:, starts[~is_gap]].any():  # a channel that a piece lacks is made constant there
        pieces.y = batch.y.copy("K")
        for channel, is_missing in zip(pieces.y.T, missing, strict=True):
            channel[is_missing] = 0
    return Gapless(pieces.in_pieces(starts[~is_gap], stops[~is_gap]), None, starts[is_gap])


def _omit(batch: Batch, missing: Array) -> Gapless:
    rows = np.flatnonzero(~missing.any(axis=0))
    present = batch.take(rows)
    if batch.x is not None and batch.epsilon is not None:
        after_gaps = np.flatnonzero(np.diff(rows) > 1) + 1
        after_gaps = after_gaps[batch.x[rows[after_gaps]] == batch.x[rows[after_gaps - 1]]]
        if len(after_gaps):
            present = present.cut_before(_cuts_among_equal_stamps(present, after_gaps))
    return Gapless(present, rows)


def _cuts_among_equal_stamps(batch: Batch, after_gaps: Indices) -> Indices:
    """Among equal stamps a line goes by index, which a kernel cannot see across a gap.

    That does no harm while the samples are level: within `level_share` of the tolerance from the
    first at their stamp. So the cuts are before the first that is not, if a gap came earlier, and
    at each gap from there on. Without a `level_share`, they are at every gap.
    """
    if batch.level_share is None:
        return after_gaps
    assert batch.x is not None
    rows, starts = np.arange(len(batch.y)), batch.ranges()[0]
    is_first = np.append(True, batch.x[1:] != batch.x[:-1])
    is_first[starts[starts < len(rows)]] = True
    firsts = np.maximum.accumulate(np.where(is_first, rows, 0))
    rises = np.subtract(batch.y, batch.y[firsts], dtype=float)
    if batch.low_bits is not None:
        rises += batch.low_bits - batch.low_bits[firsts]
    epsilon: Any = batch.epsilon
    epsilon = epsilon[batch.series_of(rows)] if isinstance(epsilon, np.ndarray) else epsilon
    allowed = batch.level_share * epsilon if batch.level_share else 0
    strays = (np.abs(rises).reshape(len(rows), -1) > allowed).any(axis=1)
    is_after_gap = np.zeros(len(rows), bool)
    is_after_gap[after_gaps] = True
    n_strays, n_gaps = (total - total[firsts] for total in (strays.cumsum(), is_after_gap.cumsum()))
    is_first_stray = strays & (n_strays == 1)
    return np.flatnonzero((is_first_stray & (n_gaps > 0)) | (is_after_gap & (n_strays > 0)))


def find_jumps(batch: Batch) -> Indices:
    """The rows that lie more than `max_gap` after the one before."""
    x, jumps = batch.x, [NO_ROWS]
    limit: Any = batch.max_gap
    if limit is None or x is None:
        return NO_ROWS if limit is None or limit >= 1 else np.arange(1, len(batch.y))
    limit = np.uint64(int(min(limit, 2**64 - 1))) if x.dtype == np.int64 else float(limit)
    for start in range(0, len(x), _ROWS_AT_ONCE):
        part = x[start : start + _ROWS_AT_ONCE + 1]
        jumps.append(np.flatnonzero(steps_between(part[:-1], part[1:]) > limit) + (start + 1))
    return np.concatenate(jumps)


def steps_between(earlier: Array, later: Array) -> Array:
    """As float64, or for ticks as uint64, since a step may need all 64 bits."""
    if earlier.dtype == np.int64:
        return (later - earlier).view(np.uint64)
    return np.subtract(later, earlier, dtype=float)


def rebased(batch: Batch) -> Batch:
    """Count integers that float64 would round from the first of their piece, which is exact.

    Where they stray too far from it for that, a fine tolerance cuts the piece, and a coarse one
    gives up as much as the rounding could take.
    """
    if batch.low_bits is None or batch.reads_low_bits:
        return batch
    values = _from_first_of_piece(batch)
    bound = batch.epsilon if batch.n_points is None else None
    if bound is not None and np.nanmax(np.abs(values), initial=0) > _BAND:
        starts, _ = batch.ranges()
        bands = np.round(values / _BAND).reshape(len(values), -1)
        n_bounds = bands.shape[1] if batch.layout is CHANNELS else 1
        epsilon = np.broadcast_to(bound, (len(starts), n_bounds))
        is_fine = epsilon < _COARSE
        rows, columns = np.nonzero(np.diff(bands, axis=0))
        rows = rows[is_fine[batch.series_of(rows), columns % n_bounds]]
        batch = batch.replace(epsilon=np.where(is_fine, epsilon, epsilon - _ROUNDING))
        batch = batch.cut_before(rows + 1)
        values = _from_first_of_piece(batch)
    return batch.replace(y=values, low_bits=None)


def _from_first_of_piece(batch: Batch) -> Array:
    assert batch.low_bits is not None
    firsts = np.zeros(len(batch.y) + 1, np.intp)
    starts, _ = batch.ranges()
    firsts[starts] = starts
    firsts = np.maximum.accumulate(firsts[:-1])
    rounded = batch.y.astype(np.float64)
    return (rounded - rounded[firsts]) + (batch.low_bits - batch.low_bits[firsts])
