"""Recognising cases that are overlapping windows of a recording, from their values alone.

Each half of a case is *marked* at its sharpest bend, and the second differences around the mark
are hashed, in units of that bend. Windows that overlap often share a mark, at different places,
even if each has been centred, scaled or detrended by itself. Other cases hardly ever do.
"""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array, Indices
from tsdistill._input.cases import Cases

_LEAST_SHARE = 0.1  # of the marked cases, which must have a mark of the next at one same shift
_FEWEST_MARKED = 25
_LEAST_SORTED_SHARE = 0.25  # higher, since the sort also lines up marks that recur by chance
_WIDTHS = (4, 12)  # of a mark, in steps: a quarter of the length, within these
_LEVELS = 2000.7  # to which a bend is rounded; no simple fraction falls between two of them
_FACTORS = np.cumprod(np.full(_WIDTHS[1], 0x2545F4914F6CDD1D, np.int64))  # of a polynomial hash
_LONGEST = 1 << 20  # steps of a case that are read
_MOST_CHANNELS = 4  # that are read
_VALUES_PER_BLOCK = 1 << 16


def window_order(cases: Cases) -> Indices | None:
    """The cases in an order in which each overlaps the next, or None if they do not overlap."""
    length = min(int(np.median(cases.lengths)), _LONGEST)
    if length < _WIDTHS[0] + 3 or len(cases) < 2:
        return None
    channels = list(range(cases.n_channels))
    if len(channels) > _MOST_CHANNELS:
        variety = cases[len(cases) // 2 :][:1].map(_variety)[0]
        channels = np.argsort(-variety, kind="stable")[:_MOST_CHANNELS].tolist()
    marks = cases.map(lambda part: np.stack([_marks(part, c, length) for c in channels], axis=1))
    # A calendar's few marks recur, and suggest a wrong order. So those with the most go first.
    counts = np.array([_count_moving(own) for own in marks.swapaxes(0, 1)])
    for channel in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        if (order := _order_by(*np.hsplit(marks[:, channel], 2))) is not None:
            return order
    return None


def _order_by(hashes: Array, places: Array) -> Indices | None:
    """`window_order` from the marks of one channel."""
    shifts = _shifts(hashes, places)
    n_marked = int(hashes.any(axis=1).sum())
    as_given = np.bincount(shifts, minlength=2)[1:].max() / max(n_marked, _FEWEST_MARKED)

    hashes = hashes * (hashes & 1)  # a common mark would link windows that do not overlap
    order = _unshuffled(hashes, places)
    as_sorted = np.count_nonzero(_shifts(hashes[order], places[order])) / len(order)
    if as_sorted > max(_LEAST_SORTED_SHARE, 1.3 * as_given):
        return order
    return np.arange(len(order)) if as_given >= _LEAST_SHARE else None


def _variety(case: Cases) -> Array:
    """How many different changes of bend each channel starts with: few if smooth or coarse."""
    bends = np.diff(case.items[0][:, :1024].astype(np.float64), 2)
    changes = np.sort(np.abs(np.diff(_rounded(bends))))
    return np.count_nonzero(np.diff(changes), axis=1)[np.newaxis]


def _rounded(bends: Array) -> Array:
    unit = np.abs(bends).max(axis=-1, keepdims=True, initial=1e-305)
    return np.rint(bends / unit * _LEVELS).astype(np.int64)


def _count_moving(marks: Array) -> int:
    """How many different marks are found at more than one place."""
    by_hash = np.argsort(marks[:, :2], axis=None)
    hashes, places = marks[:, :2].ravel()[by_hash], marks[:, 2:].ravel()[by_hash]
    has_moved = (hashes[1:] == hashes[:-1]) & (places[1:] != places[:-1]) & (hashes[1:] != 0)
    return len(set(hashes[1:][has_moved].tolist()))


def _marks(cases: Cases, channel: int, length: int) -> Array:
    """For each case the hashes of two marks, and then their places.

    A hash is 0 where there is no bend, and even for a common mark: one with at most three sizes of
    bend, such as a lone spike or step, which looks the same in any series.
    """
    width = int(np.clip(length // 4, *_WIDTHS))
    half = (length - 1 - width) // 2
    step, marks = max(1, _VALUES_PER_BLOCK // length), []
    scratch = np.empty((3, min(step, len(cases)), length))  # fresh memory would cost the most
    for start in range(0, len(cases), step):
        row, (lines, slopes, bends) = 0, scratch[:, : len(cases) - start]
        for stack in cases.stacks(start, start + step):
            lines[row : row + len(stack), : stack.shape[2]] = stack[:, channel, :length]
            lines[row : row + len(stack), stack.shape[2] :] = 0
            row += len(stack)
        slopes = np.subtract(lines[:, 1:], lines[:, :-1], out=slopes[:, 1:])
        bends = np.subtract(slopes[:, 1:], slopes[:, :-1], out=bends[:, 2:])
        sizes = scratch[0].reshape(-1)[: row * 2 * half].reshape(row, 2, half)
        np.abs(bends[:, width // 2 :][:, : 2 * half].reshape(row, 2, half), out=sizes)
        places = sizes.argmax(axis=2) + np.array([0, half])
        around = bends[np.arange(row).reshape(-1, 1, 1), places[..., np.newaxis] + np.arange(width)]
        rounded = _rounded(around)
        is_distinct = np.count_nonzero(np.diff(np.sort(np.abs(rounded))), axis=2) >= 3
        marks.append(np.hstack([2 * (rounded @ _FACTORS[:width]) + is_distinct, places]))
    return np.concatenate(marks)


def _shifts(hashes: Array, places: Array) -> Indices:
    """By how many steps each case is ahead of the one before, if a mark shows that; or else 0."""
    own, following = np.s_[:-1, :, np.newaxis], np.s_[1:, np.newaxis]
    is_shared = (hashes[own] == hashes[following]) & (hashes[own] != 0)
    return np.maximum((places[own] - places[following]) * is_shared, 0).max(axis=(1, 2))


def _unshuffled(hashes: Array, places: Array) -> Indices:
    """Link each window to the latest one that has one of its marks, and sort along the links."""
    rows = np.arange(len(hashes))
    by_hash = np.lexsort((places.ravel(), hashes.ravel()))
    latest = by_hash[np.searchsorted(hashes.ravel()[by_hash], hashes)]  # has it at the least place
    leads = (places - places.ravel()[latest]) * (hashes != 0)
    side = leads.argmax(axis=1)
    lead = leads[rows, side]
    link = np.where(lead > 0, latest[rows, side] // 2, rows)
    for _ in range(len(rows).bit_length()):  # pointer jumping, to the last window of each chain
        lead, link = lead + lead[link], link[link]
    return np.lexsort((-lead, link))
