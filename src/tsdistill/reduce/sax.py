"""Symbolic aggregate approximation."""

from __future__ import annotations

from functools import lru_cache, partial
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import whole_number
from tsdistill._input.arrays import Array
from tsdistill._input.integers import low_bits_of
from tsdistill._kernels import kernels
from tsdistill._threads import run_parts
from tsdistill.reduce._segments import Segmentation, with_segment_parameters

_MOST_SYMBOLS = 2**16
_NANOSECONDS_PER_SAMPLE = 0.6


@with_segment_parameters
def sax(
    y: ArrayLike,
    n_segments: int,
    n_symbols: int,
    *,
    x: ArrayLike | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    workers: int = 1,
) -> Array:
    """Turn a series into a short word of symbols: symbolic aggregate approximation.

    Each series is standardised and averaged over its segments. The means are then cut at the
    quantiles that divide the normal distribution into `n_symbols` equally likely ranges.

    Parameters
    ----------
    {y}
    {n_segments}
    n_symbols : int
        From 2 to 65,536.
    {x}
    {axis}
    {offsets}
    nan_policy : {"raise", "omit"}
        ``"omit"`` uses the samples that are present. A segment with none gives -1, as do those of
        an empty series in a batch.
    {workers}

    Returns
    -------
    ndarray of intp
        Symbols from 0, for the lowest means, to ``n_symbols - 1``. The shape of `y`, with the
        segments along `axis`, and with `offsets` a new first axis for the series.

    See Also
    --------
    paa : The means themselves.

    Notes
    -----
    A mean on a quantile takes the higher symbol. So a constant series gives ``n_symbols // 2``, as
    does a segment whose mean is that of its series. The standard deviation divides by n, and with
    `x` both it and the mean weigh each sample by its duration.

    References
    ----------
    J. Lin, E. Keogh, L. Wei and S. Lonardi, "Experiencing SAX: a novel symbolic representation of
    time series", Data Mining and Knowledge Discovery 15, 2007.

    Examples
    --------
    >>> symbols = td.sax([1, 1, 5, 5, 9, 9, 5, 5], 4, 3)
    >>> symbols
    array([0, 1, 2, 1])
    >>> "".join("abc"[symbol] for symbol in symbols)
    'abcb'
    """
    breakpoints = _normal_quantiles(whole_number(n_symbols, "n_symbols", 2))
    segments = Segmentation(y, n_segments, None, x, axis, offsets, nan_policy, workers)
    low_bits = low_bits_of(y, segments.values)
    if low_bits is not None:
        segments.lines = _counted_from_least(segments) + segments.fold(low_bits)
    means, lines = segments.average(np.dtype(np.float64)), segments.lines
    symbols = np.empty(len(means), np.intp)
    task = partial(
        kernels.sax, lines, segments.x, segments.offsets, segments.is_uneven, segments.count,
        means, breakpoints, symbols,
    )  # fmt: skip
    run_parts(task, segments.n_series * len(lines), lines.size * _NANOSECONDS_PER_SAMPLE, workers)
    return segments.unfold(symbols)


@lru_cache(maxsize=16)
def _normal_quantiles(n_symbols: int) -> Array:
    if n_symbols > _MOST_SYMBOLS:
        raise ValueError(f"n_symbols must be at most {_MOST_SYMBOLS}, not {n_symbols}")
    return np.array([NormalDist().inv_cdf(k / n_symbols) for k in range(1, n_symbols)])


def _counted_from_least(segments: Segmentation) -> Array:
    """Each series less its least value, which leaves room for what float64 rounded off."""
    lines = segments.lines.astype(np.float64)
    borders = np.unique([0, lines.shape[1]] if segments.offsets is None else segments.offsets)
    least = np.fmin.reduceat(lines, borders[:-1], axis=1)
    return lines - np.repeat(least, np.diff(borders), axis=1)
