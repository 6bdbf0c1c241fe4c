"""PAA of a series that is held in parts, which need not end where segments do."""

from __future__ import annotations

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.axes import fold
from tsdistill._kernels import kernels


def segments_touched(start: int, stop: int, n: int, count: int) -> range:
    """Those of `count` segments that samples `start` to `stop` of n have a share in."""
    return range(start * count // n, -(-stop * count // n))


def shares_of_means(part: Array, start: int, n: int, count: int) -> Array:
    """What a part of a series adds to the mean of each of its `segments_touched`, in float64.

    `part` holds, along its last axis, some of n samples from `start` on. Raises
    FloatingPointError if a sum is not finite.
    """
    rows = fold(part, part.ndim - 1)
    n_rows, length, _ = rows.shape
    touched = segments_touched(start, start + length, n, count)
    shares = np.empty((n_rows, len(touched)))

    def add_up(low: int, high: int) -> Array:
        """Over a stretch that is measured in 1 / count of a sample, from the part's start."""
        first, last = low // count, (high - 1) // count
        ends = rows[:, [first, last], 0].astype(float)
        if first == last:
            return ends[:, 0] * ((high - low) / n)
        total = ends[:, 0] * ((first + 1) * count - low) + ends[:, 1] * (high - last * count)
        if last - first > 1:
            total += count * (last - first - 1) * average(rows[:, first + 1 : last])
        return np.asarray(total / n)

    def average(body: Array) -> Array:
        means = np.empty(n_rows)
        kernels.paa(body, body.shape[1], 1, 0, 1, means, 0, n_rows)
        return means

    lead = touched.start * n - start * count
    for index in {0, len(touched) - 1}:
        low = lead + index * n
        with np.errstate(invalid="ignore", over="ignore"):  # refused below
            shares[:, index] = add_up(max(low, 0), min(low + n, length * count))
    if (n_whole := len(touched) - 2) > 0:
        means = np.empty(n_rows * n_whole)
        kernels.paa(rows, n, count, lead + n, n_whole, means, 0, len(means))
        shares[:, 1:-1] = means.reshape(n_rows, n_whole)
    if not np.isfinite(shares[:, [0, -1]]).all():
        raise FloatingPointError
    return shares.reshape(*part.shape[:-1], len(touched))
