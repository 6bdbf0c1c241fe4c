"""Summaries of one series, which give the extremes of any range without reading it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.positions import check_order, own_or_given
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._harness.batch import Batch, merge
from tsdistill.reduce._harness.budgets import gapless_for_budget
from tsdistill.reduce._harness.gaps import NO_ROWS

#: One bucket's first, least, greatest and last sample.
LEAST_POINTS = 4
#: At which a search reads memory, roughly.
BYTES_PER_NANOSECOND = 40
_SAMPLES_AT_ONCE = 2**16


class Pyramid:
    """The levels of a series (see pyramid.pxi), and a list of its gaps.

    Ranges are of rows, and exclude their stop.
    """

    def __init__(self, batch: Batch, is_for_plot: bool = False) -> None:
        """For a plot, infinities and samples without a time are gaps too, and not errors."""
        self.batch, self._is_for_plot = batch, is_for_plot
        if batch.stamps is not None and not batch.is_sorted:
            check_order(batch.stamps)
        try:
            pairs, changes = _summarise(batch.y, is_for_plot, batch.workers)
        except FloatingPointError:
            batch.check_values()
            raise
        if len(changes) and batch.nan_policy == "raise":
            batch.check_values()
        #: The start and the stop of each run of missing samples, in one rising list.
        self._gap_edges = np.append(changes, len(batch.y)) if len(changes) % 2 else changes
        self._levels = [batch.y, pairs]
        while len(self._levels[-1]) > kernels.PYRAMID_STEP:
            self._levels.append(_summarise(self._levels[-1], False, batch.workers)[0])

    @classmethod
    def of(
        cls, y: Any, x: Any, nan_policy: str, workers: int, is_for_plot: bool = False
    ) -> Pyramid:
        """From a user's arguments."""
        values = as_array(y, "y")
        if values.ndim != 1:
            raise ValueError(
                f"y must be one-dimensional, but has shape {values.shape}: pass one channel at a "
                "time, and its times as x"
            )
        batch = Batch.of_series(values, None, "omit" if is_for_plot else nan_policy, workers)
        batch.set_x(own_or_given(y, x), reads_ticks=True)
        batch.nan_policy = nan_policy
        return cls(batch, is_for_plot)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the data alone, from which the levels are soon built again."""
        batch = self.batch
        arguments = batch.y, batch.stamps, batch.nan_policy, batch.workers, self._is_for_plot
        return Pyramid.of, arguments

    @property
    def nbytes(self) -> int:
        return self._gap_edges.nbytes + sum(level.nbytes for level in self._levels[1:])

    def select(self, n_points: int, start: int, stop: int, keeps_bucket_ends: bool) -> Indices:
        """What `m4`, or without `keeps_bucket_ends` `minmax`, keeps of a range."""
        gaps, marks = self._gaps_within(start, stop), NO_ROWS
        if len(gaps):
            present = _first_present(start, stop, gaps, n_points + 1)
            if self.batch.nan_policy == "split":
                marks, n_points = self._choose_gaps(n_points, start, stop, present)
            if len(present) <= n_points:
                return merge(present, marks)
            start, stop = present[0], gaps[-1, 0] if gaps[-1, 1] >= stop else stop
        elif stop - start <= n_points:
            return np.arange(start, stop)
        n_buckets = kernels.count_buckets(n_points, keeps_bucket_ends)
        edges = kernels.bucket_edges(self.batch.x, start, stop, n_buckets)
        kept = self.extremes(edges, keeps_bucket_ends)
        if keeps_bucket_ends and len(marks) == 0:
            return kept
        return merge(kept, marks, np.array([start, stop - 1]))

    def extremes(self, edges: Indices, keeps_bucket_ends: bool) -> Indices:
        """The least and greatest, and perhaps the first and last, present sample between edges."""
        starts, stops, gap_edges = edges[:-1], edges[1:], self._gap_edges
        if len(gap_edges):  # a row is missing if an odd number of gap edges come at or before it
            after = np.searchsorted(gap_edges, starts, "right")
            starts = np.where(after % 2, gap_edges.take(after, mode="clip"), starts)
            after = np.searchsorted(gap_edges, stops - 1, "right")
            stops = np.where(after % 2, gap_edges[after - 1], stops)
        return kernels.keep_extremes(self._levels, starts, stops, keeps_bucket_ends)

    def widest_gaps(self, start: int, stop: int, count: int) -> Indices:
        """(gaps, 2): up to `count` gaps of a range, cut to it, in order.

        A gap is as wide as the step from the sample before it to the one after.
        """
        gaps = self._gaps_within(start, stop).clip(start, stop)
        if len(gaps) <= count:
            return gaps
        before, after = np.maximum(gaps[:, 0] - 1, start), np.minimum(gaps[:, 1], stop - 1)
        return gaps[self.widest_steps(before, after, count)]

    def widest_steps(self, before: Indices, after: Indices, count: int) -> Array:
        """Whether each step between two rows is among the `count` widest. Earlier ones win ties."""
        x = self.batch.x
        widths = after - before if x is None else x[after] - x[before]
        narrowest = np.partition(widths, -count)[-count]
        is_chosen = widths > narrowest
        is_chosen[np.flatnonzero(widths == narrowest)[: count - is_chosen.sum()]] = True
        return is_chosen

    def least_positive(self) -> Any:
        """The least value above zero, of a series that has one."""
        y, pairs = self._levels[:2]
        unsigned, least = np.dtype(f"u{y.itemsize}"), []
        one = unsigned.type(1)
        for start in range(0, len(y), _SAMPLES_AT_ONCE):
            stop = start + _SAMPLES_AT_ONCE
            part = pairs[2 * start // kernels.PYRAMID_STEP : 2 * stop // kernels.PYRAMID_STEP]
            if np.any((part[::2] <= 0) & (part[1::2] > 0)):
                part = y[start:stop]
            # Unsigned and less one, the bits of positive values come first, and in order.
            lowest = part.view(unsigned).min()
            least.append(lowest - one if lowest else (part.view(unsigned) - one).min())
        return (min(least) + one).view(y.dtype)

    def _gaps_within(self, start: int, stop: int) -> Indices:
        """(gaps, 2): a view of those that overlap a range."""
        gaps = self._gap_edges.reshape(-1, 2)
        if len(gaps) == 0 or start >= stop:
            return gaps[:0]
        first, last = np.searchsorted(self._gap_edges, (start, stop - 1), "right")
        return gaps[first // 2 : (last + 1) // 2]

    def _choose_gaps(
        self, n_points: int, start: int, stop: int, present: Indices
    ) -> tuple[Indices, int]:
        """The rows that show gaps within a budget, and how many points that leaves.

        `gapless_for_budget` decides, as for every selector, but on a few rows of the range: one
        sample more than the budget, and the rows around one gap more, the widest first.
        """
        outermost = self._gaps_within(start, stop)[[0, -1]]  # these tell where the samples end
        starts, stops = np.concatenate([self.widest_gaps(start, stop, n_points + 1), outermost]).T
        around = [starts - 1, starts, stops, np.array([start, stop - 1])]
        rows = np.unique(np.concatenate([present, *around]).clip(start, stop - 1))
        few = self.batch.take(rows).replace(n_points=n_points, least_points=LEAST_POINTS)
        gapless = gapless_for_budget(few, shows_gaps=True)
        return rows[gapless.gap_marks], np.asarray(gapless.batch.n_points).item()


def _summarise(level: Array, skips_infinite: bool, workers: int) -> tuple[Array, Indices]:
    """The next level, and the rows at which this one enters or leaves a gap."""
    n_pairs = -(-len(level) // kernels.PYRAMID_STEP)
    pairs = np.empty(2 * n_pairs, level.dtype)
    nanoseconds = level.nbytes / BYTES_PER_NANOSECOND
    task = partial(kernels.summarise, level, pairs, skips_infinite)
    changes = run_parts(task, n_pairs, nanoseconds, workers)
    return pairs, np.concatenate(changes)


def _first_present(start: int, stop: int, gaps: Indices, count: int) -> Indices:
    """Up to `count` of a range's rows that lie outside its gaps."""
    edges = np.concatenate([[start], gaps[: count + 1].ravel(), [stop]]).clip(start, stop)
    run_starts, run_stops = edges[::2], edges[1::2]
    n_so_far = np.cumsum(run_stops - run_starts)
    ranks = np.arange(min(count, int(n_so_far[-1])))
    return ranks + (run_stops - n_so_far)[np.searchsorted(n_so_far, ranks, "right")]
