"""From the kept rows of a table back to values at any times."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from tsdistill._input.arguments import NAN_POLICIES, NanPolicy, flag, one_of
from tsdistill._input.arrays import LARGEST, Array, Indices, is_within
from tsdistill._input.positions import Span, check_same_kind, kind_of_stamps
from tsdistill.reduce._lonlat import check_lonlat
from tsdistill.reduce.restore import restore as restore_series
from tsdistill.tables._columns import (
    Column,
    holds_numbers,
    in_library,
    missing_mask,
    new_table,
    take,
)
from tsdistill.tables._keys import ranges
from tsdistill.tables._matching import match_keys
from tsdistill.tables._table import (
    Table,
    as_names,
    repeated_stamps,
    rows_at,
    rows_between,
    with_table_parameters,
)


@with_table_parameters
def restore(
    small: Any,
    at: Any,
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
    columns: Hashable | Sequence[Hashable] | None = None,
    kind: Literal["linear", "previous"] = "linear",
    max_gap: Span | None = None,
    lonlat: bool = False,
    nan_policy: NanPolicy = "split",
) -> Any:
    """Give the values of a reduced table at any times, without the table that it came from.

    Parameters
    ----------
    small : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The kept rows, in any order.
    at : pandas.DataFrame, polars.DataFrame or pyarrow.Table
        The rows wanted, in any order. Only its `time` and `by` columns are read.
    time : str, optional
        The column of times, durations or numbers, or a level of a pandas index. By default, the
        time index of pandas frames.
    {by}
    columns : str or list of str, optional
        Those to restore. By default, all other columns of `small`; but only those that `reduce`
        watched are within a bound.
    kind : {"linear", "previous"}
        Join numbers by straight lines, or hold each until the next, as ``"deadband"`` needs.
        Text, categories, booleans and all other types are always held.
    max_gap : float or duration, optional
        A line is null strictly between two rows that are farther apart than this. A held value
        lasts this long, also after the last row. Pass the `max_interval` that `reduce` had.
    lonlat : bool
        The first two of `columns` are longitude and latitude in degrees, and follow great circles.
    nan_policy : {"split", "omit", "raise"}
        The one that `reduce` had. ``"split"`` restores the gaps, and ``"omit"`` draws through.

    Returns
    -------
    table
        Of the kind of `at`, with its rows: its `time` and `by` columns, and then the values.
        A value is null in a gap, outside its group's span, and for an unknown group. Lines are
        floats. Held values keep their dtype, or in pandas its nullable form if they need one.

    See Also
    --------
    reduce : Keeps the rows.
    tsdistill.restore : The same for arrays.

    Notes
    -----
    Where `at` has as many rows of a group at one stamp as `small` has, they come back in order.
    Otherwise each gets the last of them.

    Examples
    --------
    >>> import pandas as pd
    >>> from tsdistill import tables
    >>> small = pd.DataFrame({"device": list("aabb"), "t": [0, 4, 0, 2], "temp": [0, 8, 5, 3]})
    >>> at = pd.DataFrame({"device": list("bac"), "t": [1, 3, 1]})
    >>> tables.restore(small, at, time="t", by="device")["temp"].tolist()
    [4.0, 6.0, nan]
    """
    one_of(kind, "kind", ("linear", "previous"))
    omits = one_of(nan_policy, "nan_policy", NAN_POLICIES) == "omit"
    kept, wanted = Table(small, "small", time, by, omits), Table(at, "at", time, by, omits)
    own = dict.fromkeys([time, *kept.keys])
    labels = [c for c in (kept.labels if columns is None else as_names(columns)) if c not in own]
    numbers = dict.fromkeys(label for label in labels if holds_numbers(kept.column(label)))
    if nan_policy == "raise":
        kept.check_values(numbers if columns is None else labels, nan_policy)
    if flag(lonlat, "lonlat") and (
        columns is None or len(labels) < 2 or not numbers.keys() >= set(labels[:2])
    ):
        raise ValueError(
            f"with lonlat, columns must start with the longitude and the latitude, not {columns!r}"
        )
    lookup, library = _Lookup(kept, wanted, max_gap, omits), wanted.frame.implementation

    lines: dict[Any, Array] = {}
    if kind == "linear":
        if lonlat:
            lines.update(zip(labels[:2], lookup.track(labels[:2]), strict=True))
        lines.update({label: lookup.line(label) for label in numbers if label not in lines})
    restored = {label: wanted.column(label) for label in wanted.labels if label in own}
    for label in labels:
        if label in lines:
            column = nw.new_series("", lines.pop(label), backend=library)
            restored[label] = column if library.is_pandas() else column.fill_nan(None)
        else:
            restored[label] = lookup.held(label, library)
    return new_table(restored, library, nw.maybe_get_index(wanted.frame))


class _Lookup:
    """The kept rows, by group and time, laid beside the wanted rows of the same groups.

    A *knot* is a place in that order of the kept rows.
    """

    def __init__(self, kept: Table, wanted: Table, max_gap: Span | None, omits: bool) -> None:
        self._kept, self._max_gap, self._omits = kept, max_gap, omits
        rows, offsets, stamps = kept.series()
        if stamps is None or wanted.stamps is None:
            raise ValueError(
                "time is None, and a table has no time index: name the column of times"
            )
        wanted.check_times()
        self._order, at_offsets = wanted.groups()
        self._n_wanted = len(wanted.frame)
        at_rows = rows_between(self._order, 0, at_offsets[-1])
        at = wanted.stamps[at_rows]
        groups = np.full(len(at_offsets) - 1, -1)
        if len(stamps) and len(at):
            ours, theirs = kind_of_stamps(kept.times, stamps), kind_of_stamps(wanted.times, at)
            check_same_kind(kept.time_name, ours, wanted.time_name, theirs)
            known, asked = rows_at(rows, offsets[:-1]), rows_at(at_rows, at_offsets[:-1])
            groups[:] = match_keys(kept.keys_at(known), wanted.keys_at(asked)) if kept.keys else 0
        else:
            self._max_gap = None  # with nothing to measure, the kind of time may be unknown

        knots, self._offsets = ranges(offsets[groups], np.append(np.diff(offsets), 0)[groups])
        self._rows, stamps = rows_at(rows, knots), stamps[knots]
        self._restore = partial(
            restore_series, stamps, at=at, offsets=self._offsets, at_offsets=at_offsets
        )
        self._paired, self._pairs = self._pair_repeats(stamps)

    def _pair_repeats(self, stamps: Array) -> tuple[Indices, Indices]:
        """Where as many rows are wanted at a stamp as were kept: their places, and their knots."""
        starts, lengths = repeated_stamps(stamps, self._offsets)
        if len(starts) == 0:
            return starts, starts
        # A line that is NaN at all other knots has a value only at these very stamps.
        marks = np.full(len(stamps), np.nan)
        marks[starts + lengths - 1] = np.arange(len(starts))
        found = self._restore(marks)
        places = np.flatnonzero(~np.isnan(found))
        runs = found[places].astype(np.intp)
        is_whole = np.bincount(runs, minlength=len(starts)) == lengths
        places, runs = places[is_whole[runs]], runs[is_whole[runs]]
        return places[runs.argsort(kind="stable")], ranges(starts[is_whole], lengths[is_whole])[0]

    def line(self, label: Any) -> Array:
        """A column of numbers, joined by straight lines."""
        values = self._kept.values(label)[self._rows]
        if is_within(values, LARGEST, allow_nan=True):
            return self._in_order(self._draw(values), np.nan)
        # `reduce` watched no such column, but may have read its tolerances there.
        is_huge = np.abs(values) > np.float64(LARGEST)
        line, knots = self._draw(np.where(is_huge, np.nan, values)), self._latest
        np.copyto(line, values[knots], where=(knots >= 0) & is_huge[knots])
        return self._in_order(line, np.nan)

    def track(self, labels: list[Any]) -> list[Array]:
        """Longitude and latitude, joined by great circles."""
        points = np.array(list(map(self._kept.values, labels)))
        check_lonlat(points.T, labels, "small")
        lines = self._draw(points[:, self._rows], axis=1, lonlat=True)
        return [self._in_order(line, np.nan) for line in lines]

    def held(self, label: Any, library: nw.Implementation) -> Column:
        """The last value of a column of any type."""
        column = self._kept.column(label)
        is_present = ~missing_mask(column)[self._rows]
        knots = (
            self._latest_of(is_present) if self._omits and not is_present.all() else self._latest
        )
        # Nulls are left out first, since they could turn integers into floats in another library.
        present = in_library(take(column, self._rows[is_present]), library)
        places = np.append(np.where(is_present, is_present.cumsum() - 1, -1), -1)
        return take(present, self._in_order(places[knots], -1))

    def _draw(self, values: Array, **options: Any) -> Array:
        nan_policy: NanPolicy = "omit" if self._omits else "split"
        line = self._restore(values, max_gap=self._max_gap, nan_policy=nan_policy, **options)
        own = values[..., self._pairs]
        line[..., self._paired] = np.where(
            np.isnan(own) & self._omits, line[..., self._paired], own
        )
        return line

    @cached_property
    def _latest(self) -> Indices:
        return self._latest_of(np.ones(len(self._rows), bool))

    def _latest_of(self, is_present: Array) -> Indices:
        """For each wanted row, the last of these knots at or before it, or -1."""
        numbers = np.where(is_present, np.arange(len(is_present)), np.nan)
        found = self._restore(numbers, kind="previous", max_gap=self._max_gap, nan_policy="omit")
        knots = np.fmax(found, -1, out=found).astype(np.intp)
        earlier = np.fmax.accumulate(numbers)[self._pairs]
        firsts = self._offsets[self._offsets.searchsorted(self._pairs, "right") - 1]
        earlier = np.where(earlier >= firsts, earlier, -1)
        knots[self._paired] = np.minimum(knots[self._paired], earlier)
        return knots

    def _in_order(self, values: Array, fill: float) -> Array:
        """From the order of the groups to that of the wanted rows."""
        if self._order is None:
            return values
        result = np.empty(self._n_wanted, values.dtype)
        if len(values) < len(result):
            result.fill(fill)
        result[self._order] = values
        return result
