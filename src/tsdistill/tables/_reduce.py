"""Keeping the rows of a table that hold its columns within their bounds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from numbers import Number
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._input.arguments import (
    NAN_POLICIES,
    NanPolicy,
    check_workers,
    one_of,
    real_number,
)
from tsdistill._input.arrays import Array, Indices, is_within
from tsdistill._input.integers import GREATEST_EXACT, low_bits_of
from tsdistill._input.positions import Span
from tsdistill._threads import run_parts
from tsdistill.reduce.deadband import deadband
from tsdistill.reduce.rdp import rdp
from tsdistill.reduce.swinging_door import swinging_door
from tsdistill.tables._columns import (
    Column,
    first_value,
    holds_numbers,
    holds_objects,
    missing_mask,
    without_nulls,
)
from tsdistill.tables._keys import codes_of
from tsdistill.tables._table import (
    Rows,
    Table,
    as_names,
    rows_at,
    rows_between,
    with_table_parameters,
)
from tsdistill.tables._thinning import Groups, rows_to_keep

_SELECTORS: dict[str, Callable[..., Indices]] = {
    "rdp": rdp,
    "swinging_door": swinging_door,
    "deadband": deadband,
}
# Groups are reduced in blocks of about this many rows, so that their copies stay in the cache.
_BLOCK_ROWS = 1 << 17
_NANOSECONDS_PER_VALUE = 5


@with_table_parameters
def reduce(
    frame: Any,
    epsilon: Mapping[Any, float | str | None] | Sequence[Any],
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    method: Literal["rdp", "swinging_door", "deadband"] = "rdp",
    n_points: int | None = None,
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    nan_policy: NanPolicy = "split",
    workers: int = 1,
) -> Any:
    """Keep the rows that hold every named column of every group within its tolerance.

    Parameters
    ----------
    {frame}
    epsilon : dict
        For each column to watch, its tolerance: a number, or the name of a column that holds one
        for each group. A column of text, categories or booleans is a state: its tolerance is 0,
        and each change is kept. With `n_points` alone, pass a list of the columns.
    {time}
    {by}
    method : {"rdp", "swinging_door", "deadband"}
        The selector. The bound of ``"deadband"`` is for values that are held.
    n_points : int, optional
        With ``"rdp"``, the most rows to keep of each group. The tolerances then hold only in the
        groups for which that is enough.
    max_gap, max_interval : float or duration, optional
        Keep the rows on both sides of a longer jump in time; keep rows at most this far apart.
    nan_policy : {"split", "omit", "raise"}
        ``"split"`` keeps the rows that show each column's nulls. ``"omit"`` skips nulls, and rows
        without a time.
    workers : int
        The number of threads, or -1 for all CPUs. It never changes the result.

    Returns
    -------
    table
        Whole rows of `frame`, in their order, with all its columns and dtypes.

    See Also
    --------
    restore : From the kept rows back to values at any times.
    tsdistill.dask.reduce_table : The same for a table larger than memory.

    Notes
    -----
    Rows of a group that share a stamp are all kept if they differ by more than a tolerance, or
    under ``"split"``, in which of them are null. Otherwise all lie within bounds of the line.

    Examples
    --------
    >>> import pandas as pd
    >>> from tsdistill import tables
    >>> frame = pd.DataFrame({"device": list("abababab"), "temp": [1, 5, 2, 5, 3, 9, 4, 5]})
    >>> tables.reduce(frame, {"temp": 0.1}, by="device").index.tolist()
    [0, 1, 3, 5, 6, 7]
    """
    table = Table(frame, "frame", time, by, skips_untimed=nan_policy == "omit")
    tolerances = _as_mapping(epsilon, n_points)
    one_of(nan_policy, "nan_policy", NAN_POLICIES)
    if n_points is not None:
        one_of(method, "with n_points, method", ("rdp",))
    order, offsets = table.groups()
    firsts = np.searchsorted(offsets, np.arange(0, offsets[-1], _BLOCK_ROWS))
    blocks = list(pairwise(np.union1d(firsts, [len(offsets) - 1]).tolist())) or [(0, 0)]
    select = partial(
        _SELECTORS[one_of(method, "method", _SELECTORS)],
        axis=1,
        max_gap=max_gap,
        max_interval=max_interval,
        nan_policy=nan_policy,
        # Threads share out the blocks, or if there is only one, its selector's work.
        workers=check_workers(workers) if len(blocks) == 1 else 1,
    )

    states = {
        label: _state_codes(table, label, tolerance, nan_policy)
        for label, tolerance in tolerances.items()
        if _is_state(table.column(label), method, tolerance)
    }
    numbers = {label: _exact_values(table, label) for label in tolerances if label not in states}
    bounds = None
    if all(tolerance is not None for tolerance in tolerances.values()):
        given = {label: tolerances[label] for label in numbers}
        bounds = _bounds_by_group(table, given, rows_between(order, 0, offsets[-1]), offsets)

    def reduce_block(first: int, stop: int) -> Indices:
        borders = offsets[first : stop + 1] - offsets[first]
        rows, stamps = table.by_time(rows_between(order, offsets[first], offsets[stop]), borders)
        own = Groups(
            [values[rows] for values in numbers.values()],
            [codes[rows] for codes in states.values()],
            None if bounds is None else bounds[first:stop],
            stamps,
            borders,
        )
        return rows_at(rows, rows_to_keep(select, own, n_points, nan_policy == "omit"))

    def reduce_blocks(first: int, stop: int) -> list[Indices]:
        return [reduce_block(*block) for block in blocks[first:stop]]

    cost = len(table.frame) * len(tolerances) * _NANOSECONDS_PER_VALUE
    try:
        parts = run_parts(reduce_blocks, len(blocks), cost, workers)
    except ValueError:
        table.check_values(tolerances, nan_policy)  # names the column and the row
        raise
    kept = np.concatenate([rows for part in parts for rows in part])
    if (kept[1:] < kept[:-1]).any():
        kept.sort()
    return table.take(kept)


def _as_mapping(epsilon: Any, n_points: int | None) -> dict[Any, Any]:
    """A tolerance for each column, or None for each."""
    tolerances = dict(epsilon) if hasattr(epsilon, "keys") else dict.fromkeys(as_names(epsilon))
    n_lacking = sum(tolerance is None for tolerance in tolerances.values())
    if not tolerances or (n_lacking and (n_points is None or n_lacking < len(tolerances))):
        raise ValueError(
            f"epsilon is {epsilon!r:.100}: give each column its tolerance, as in {{'temp': 0.1}}, "
            "or pass a list of columns and n_points"
        )
    return tolerances


def _is_state(column: Column, method: str, tolerance: Any) -> bool:
    """Whether to keep its every change. That also holds decimals exactly, which floats cannot."""
    if not holds_numbers(column):
        return True
    is_decimal = holds_objects(column) or column.dtype == nw.Decimal
    return is_decimal and method == "deadband" and np.array_equal(tolerance, 0)


def _state_codes(table: Table, label: Any, tolerance: Any, nan_policy: str) -> Array:
    """A code for each row's state. A null is a state too, or under "omit" it is NaN."""
    column = table.column(label)
    if isinstance(tolerance, str):
        tolerance = float(table.values(tolerance).max(initial=0))
    if tolerance is not None:
        tolerance = real_number(tolerance, f"the tolerance of the column {label!r}", 0)
    if tolerance and not isinstance(item := first_value(column), Number | np.bool_ | None):
        raise TypeError(
            f"{table.describe(label)} holds no numbers but values such as {item!r:.60}, so its "
            f"tolerance must be 0, not {tolerance!r}"
        )
    if nan_policy == "raise":
        table.check_values([label], nan_policy)
    if nan_policy == "omit" and (is_missing := missing_mask(column)).any():
        return np.where(is_missing, np.nan, codes_of(column))
    return codes_of(column)


def _exact_values(table: Table, label: Any) -> Array:
    """Numbers with the column's own differences, which joining them to floats cannot round.

    Integers beyond float64 count from their least, or if they lie too far apart, go as objects.
    """
    values, column = table.values(label), table.column(label)
    if column.dtype in (nw.Int64, nw.UInt64) and not is_within(values, GREATEST_EXACT, True):
        is_missing = np.isnan(values)
        integers = without_nulls(column, is_missing).to_numpy()
        rises = (integers - integers.min()).view(np.uint64)
        if rises.max() <= GREATEST_EXACT:
            return np.where(is_missing, np.nan, rises)
    if column.dtype == nw.Decimal or low_bits_of(column.to_native(), values) is None:
        return values
    return np.array(column.to_list(), object)


def _bounds_by_group(
    table: Table, tolerances: dict[Any, Any], rows: Rows, offsets: Indices
) -> Array:
    """(groups, columns)."""
    bounds = np.empty((len(offsets) - 1, len(tolerances)))
    for bound, (label, tolerance) in zip(bounds.T, tolerances.items(), strict=True):
        if isinstance(tolerance, str):
            bound[:] = _one_for_each_group(table, tolerance, rows, offsets)
        else:
            bound[:] = real_number(tolerance, f"the tolerance of the column {label!r}", 0)
    return bounds


def _one_for_each_group(table: Table, label: str, rows: Rows, offsets: Indices) -> Array:
    values = table.values(label)
    grouped = values[rows]
    firsts = grouped[offsets[:-1]]
    if (is_bad := ~(grouped >= 0)).any():
        problem = "a tolerance is a number of at least 0"
    elif (is_bad := grouped != np.repeat(firsts, np.diff(offsets))).any():
        problem = "all rows of a group must have the same tolerance"
    else:
        return firsts
    row = rows_at(rows, np.flatnonzero(is_bad)).min()
    raise ValueError(f"{table.describe(label)} holds {values[row]} at row {row}, but {problem}")
