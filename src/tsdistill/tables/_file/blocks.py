"""Sorting a part's rows, and cutting them into blocks that a reader can skip."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsdistill._input.arrays import Array, Indices
from tsdistill.tables._arrow import looked_up, types
from tsdistill.tables._file.columns import ranks, to_numbers
from tsdistill.tables._keys import ranges, stable_order

BLOCK_ROWS = 2**16
#: A part of this many rows is also cut by time, so that a span of time lies in few blocks,
LEAST_ROWS_CUT_BY_TIME = 2**21
#: as long as this many rows of a group stay together, on average.
LEAST_RUN = 512

# Parts of a table that came in order of time each cover a short time already.
_SPANS_IF_BY_KEY, _SPANS_IF_BY_TIME = 40, 2
_TIMES_SAMPLED = 4096


class Block(NamedTuple):
    #: The part's rows, in the order of the block.
    rows: Indices
    #: Whether each is the first of its group in this block.
    is_first: Array
    #: A row for each run: where it lies in the sorted part, and its length.
    runs: Array

    def key_range(self, key: Any) -> Any:
        values = looked_up(key.take(self.rows[self.is_first]))
        order = ranks(values)
        return values.take([order.argmin(), order.argmax()])

    def time_range(self, time: Any) -> Any:
        """Nulls and NaN count only if there is nothing else."""
        times = _as_numbers(time.take(self.rows))
        return pa.array(list(pc.min_max(times).values()), times.type).view(time.type)


def cut_into_blocks(keys: list[Any], time: Any | None, n_rows: int) -> Iterator[Block]:
    """Sort by the keys and the time, stably and with nulls last, and cut the result."""
    groups = _number_groups(keys, n_rows)
    came_by_key = not (groups[1:] < groups[:-1]).any()
    order = None if came_by_key else stable_order(groups)
    is_first = np.ones(n_rows, bool)
    in_order = groups if order is None else groups.take(order)
    np.not_equal(in_order[1:], in_order[:-1], out=is_first[1:])

    edges = np.array([[0, n_rows]])
    if time is not None:
        times = to_numbers(time)
        assert times is not None
        stamps = times if order is None else times.take(order)
        if time.null_count or not ((stamps[1:] >= stamps[:-1]) | is_first[1:]).all():
            order = pc.sort_indices(_as_numbers(time)).to_numpy().view(np.intp)
            order = order.take(stable_order(groups.take(order)))
            stamps = times.take(order)
        n_spans = _SPANS_IF_BY_KEY if came_by_key else _SPANS_IF_BY_TIME
        n_groups = int(np.count_nonzero(is_first))
        n_spans = min(n_spans, n_rows // (n_groups * LEAST_RUN))
        if n_rows >= LEAST_ROWS_CUT_BY_TIME and min(n_spans, n_groups) > 1:
            edges = _cut_by_time(stamps, np.append(np.flatnonzero(is_first), n_rows), n_spans)

    for starts, stops in pairwise(edges.T):
        for runs in _share_out(starts, stops - starts):
            yield _block(runs, order, is_first)


def _as_numbers(time: Any) -> Any:
    is_temporal = types.is_temporal(time.type)
    return time.view(f"int{time.type.bit_width}") if is_temporal else time


def _number_groups(keys: list[Any], n_rows: int) -> Array:
    """Numbers that sort as the keys do. An ordered dictionary sorts by its codes."""
    groups: Array = np.zeros(n_rows, np.int32)
    for place, key in enumerate(keys):
        own = ranks(key.indices if getattr(key.type, "ordered", False) else key)
        groups = groups.astype(np.int64) * (int(own.max()) + 1) + own if place else own
        if place and groups.max() > n_rows:
            groups = np.unique(groups, return_inverse=True)[1]
    return groups


def _cut_by_time(stamps: Array, offsets: Indices, n_spans: int) -> Array:
    """For each group, the rows at which spans of time of about equally many rows start and end."""
    sample = np.sort(stamps[np.random.default_rng(0).integers(len(stamps), size=_TIMES_SAMPLED)])
    limits = sample[_TIMES_SAMPLED * np.arange(1, n_spans) // n_spans]
    edges = [[a, *a + stamps[a:b].searchsorted(limits), b] for a, b in pairwise(offsets)]
    return np.sort(edges)  # what stands in for a null time is in no order


def _share_out(starts: Array, lengths: Array) -> Iterator[Array]:
    """Cut some runs, laid end to end, into the runs of blocks of equal size."""
    ends = lengths.cumsum()
    n_rows = int(ends[-1])
    n_blocks = -(-n_rows // BLOCK_ROWS)
    for block in range(n_blocks):
        low, high = n_rows * block // n_blocks, n_rows * (block + 1) // n_blocks
        firsts, lasts = (ends - lengths).clip(low, high), ends.clip(low, high)
        runs = np.column_stack([starts + firsts - (ends - lengths), lasts - firsts])
        yield runs[lasts > firsts]


def _block(runs: Array, order: Indices | None, is_first: Array) -> Block:
    places, offsets = ranges(*runs.T)
    starts_group = is_first.take(places)
    starts_group[offsets[:-1]] = True
    return Block(places if order is None else order.take(places), starts_group, runs)
