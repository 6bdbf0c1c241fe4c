"""Aggregators for plotly-resampler. They need the extra ``tsdistill[plotly]``.

Pass one as a figure's ``default_downsampler``, or as a trace's ``downsampler``. The line breaks at
missing or infinite values and at holes in x, and nowhere else.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tsdistill._docstrings import documented
from tsdistill._extras import needs_extra
from tsdistill._input.arguments import check_workers
from tsdistill._input.arrays import Array, Indices
from tsdistill.reduce._harness.batch import merge
from tsdistill.reduce._pyramid import LEAST_POINTS
from tsdistill.reduce.envelope import m4, minmax
from tsdistill.reduce.lttb import lttb

with needs_extra("plotly"):
    from plotly_resampler.aggregation import MedDiffGapHandler
    from plotly_resampler.aggregation.aggregation_interface import DataPointSelector

__all__ = ["LTTB", "M4", "MinMax"]

_SHARE_FOR_METHOD = 7 / 8  # of the budget; the rest is for `_split_false_gaps`

_with_shared_text = documented(
    parameters="""
Parameters
----------
workers : int
    The number of threads, or -1 for all CPUs. It never changes the result.
""",
    notes="""
Notes
-----
Missing and infinite values show as gaps, the widest first. plotly-resampler also breaks a line
wherever the points that it is given lie far apart. So samples are added there, unless x itself has
a hole. The order of x is not checked, since plotly-resampler has done that.
""",
)


class _Aggregator(DataPointSelector):  # type: ignore[misc]
    _select: ClassVar[Callable[..., Indices]]

    def __init__(self, workers: int = 1) -> None:
        super().__init__(y_dtype_regex_list=["float", "int", "uint", "bool"])
        self.workers = check_workers(workers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(workers={self.workers})"

    def _arg_downsample(self, x: Array | None, y: Array, n_out: int) -> Indices:
        try:
            return self._within_budget(x, y, n_out)
        except ValueError:  # infinities are rare, so they are not looked for first
            return self._within_budget(x, np.where(np.isinf(y), np.nan, y), n_out)

    def _within_budget(self, x: Array | None, y: Array, n_out: int) -> Indices:
        options = {"x": x, "assume_sorted": True, "nan_policy": "split", "workers": self.workers}

        def select(budget: float) -> Indices:
            return type(self)._select(y, max(int(budget), LEAST_POINTS), **options)

        if x is None:  # even steps, in which plotly-resampler looks for no gaps
            return select(n_out)
        budget = n_out * _SHARE_FOR_METHOD
        while (
            len(kept := _split_false_gaps(x, y, select(budget))) > n_out and budget > LEAST_POINTS
        ):
            budget *= _SHARE_FOR_METHOD * n_out / len(kept)
        return kept


def _split_false_gaps(x: Array, y: Array, kept: Indices) -> Indices:
    """Halve each step that the default gap handler would break, while it has samples within."""
    positions: Any = x.view(np.int64) if x.dtype.kind in "mM" else x
    while len(kept) > 1:
        _, steps = MedDiffGapHandler(fill_value=0).insert_fill_value_between_gaps(
            positions[kept], np.zeros(len(kept)), np.arange(len(kept))
        )
        broken = steps[1:][np.diff(steps) == 0]  # the handler repeats the point after a gap
        before, after = kept[broken - 1], kept[broken]
        is_false = (after - before > 1) & ~np.isnan(y[before]) & ~np.isnan(y[after])
        if not is_false.any():
            break
        before, after = before[is_false], after[is_false]
        middles = positions[before] + (positions[after] - positions[before]) / 2
        rows = np.searchsorted(positions, middles.astype(positions.dtype))
        kept = merge(kept, rows.clip(before + 1, after - 1))
    return kept


@_with_shared_text
class M4(_Aggregator):
    """Keep the first, least, greatest and last sample of equal spans of x.

    {parameters}

    See Also
    --------
    tsdistill.m4 : The method.

    {notes}

    Examples
    --------
    >>> from plotly_resampler import FigureResampler
    >>> figure = FigureResampler(default_downsampler=M4(), default_n_shown_samples=4000)
    >>> _ = figure.add_trace({"type": "scattergl"}, hf_y=np.sin(np.arange(100_000) / 9))
    >>> len(figure.data[0].y) <= 4000
    True
    """

    _select = m4


@_with_shared_text
class MinMax(_Aggregator):
    """Keep the least and the greatest sample of equal spans of x.

    {parameters}

    See Also
    --------
    tsdistill.minmax : The method.

    {notes}

    Examples
    --------
    >>> MinMax().arg_downsample(np.array([3, 4, 9, 1, 2, 5, 5]), n_out=4)
    array([0, 2, 3, 6])
    """

    _select = minmax


@_with_shared_text
class LTTB(_Aggregator):
    """Keep the sample of each bucket that makes the largest triangle.

    {parameters}

    See Also
    --------
    tsdistill.lttb : The method.

    {notes}

    Examples
    --------
    >>> LTTB().arg_downsample(np.array([0, 1, 7, 2, 3, -4, 2, 1]), n_out=4)
    array([0, 2, 5, 7])
    """

    _select = lttb
