"""Collections of series, as users hold them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from tsdistill._input.arguments import axis_number, omits_gaps
from tsdistill._input.arrays import Array, Indices, as_array, float_type
from tsdistill._input.axes import more_channels_than_steps, time_axis
from tsdistill._input.channels import (
    InputFormat,
    check_time_order,
    holds_series,
    in_order,
    labels_along,
    places_of,
    read_channels,
    without_dataset,
)
from tsdistill._input.frames import is_frame, time_dimensions
from tsdistill._input.missing import without_gaps

LONGEST = 10**9  # the pooling kernel counts steps in 32 bits
CASES_PER_BLOCK = 2048

_PLAIN = InputFormat()
_MOST_COPIED_BYTES = 1 << 24  # more are chosen as views, which are slower to go through


class Cases:
    """A checked collection, in which each case is a (channels, time) array.

    `items` is one (cases, channels, time) array if the lengths are equal, and otherwise a list.
    All values are finite, but for those of channels that `as_cases` was told are not used.

    A fit reaches the values only through `map`, `add_up` and `add_blocks`. So a subclass whose
    cases lie elsewhere, as Dask's do, needs only those, `extended` and indexing.
    """

    def __init__(self, items: Array | list[Array], form: InputFormat = _PLAIN) -> None:
        self.items = items
        self.format = form
        if isinstance(items, list):
            self.n_channels: int = len(items[0])
            self.lengths = np.array([item.shape[1] for item in items])
            self.dtype = np.result_type(*{float_type(item) for item in items})
        else:
            self.n_channels = items.shape[1]
            self.lengths = np.full(len(items), items.shape[2])
            self.dtype = float_type(items)

    def __len__(self) -> int:
        return len(self.lengths)

    def stacks(self, start: int, stop: int) -> list[Array]:
        """A range of cases as (cases, channels, time) arrays, without copying."""
        if isinstance(self.items, list):
            return [item[np.newaxis] for item in self.items[start:stop]]
        return [self.items[start:stop]]

    def __getitem__(self, rows: Indices | slice) -> Cases:
        items = self.items
        if isinstance(rows, slice):
            return Cases(items[rows], self.format)
        if len(rows) == len(items) and (rows == np.arange(len(rows))).all():
            return self
        if not isinstance(items, list) and len(rows) * items[:1].nbytes <= _MOST_COPIED_BYTES:
            return Cases(items[rows], self.format)
        return Cases([items[row] for row in rows.tolist()], self.format)

    def map(self, function: Callable[[Cases], Array]) -> Array:
        """Apply a function that returns a row for each case, and may be given a part at a time."""
        return function(self)

    def add_up(
        self, add: Callable[..., None], totals: dict[Any, Array], rows: Indices, *columns: Array
    ) -> None:
        """Let ``add(totals, cases, rows, *columns)`` add the share of some rows to `totals`.

        Each column has an entry for each of `rows`. `add` may be given a part of the cases at a
        time, with the rows and entries for that part, and totals that are still empty.
        """
        add(totals, self, rows, *columns)

    def add_blocks(
        self,
        describe: Callable[[Cases], Array],
        add: Callable[..., None],
        totals: dict[Any, Array],
        rows: Indices,
        *columns: Array,
    ) -> None:
        """Call ``add(totals, describe(cases), *columns)`` for each block of `rows`."""
        for start in range(0, len(rows), CASES_PER_BLOCK):
            block = slice(start, start + CASES_PER_BLOCK)
            add(totals, describe(self[rows[block]]), *(column[block] for column in columns))

    def loaded(self, rows: Indices) -> dict[int, Array]:
        """Some of the cases themselves, by row."""
        found: dict[int, Array] = {}
        rows = np.unique(rows)
        self.add_up(_take, found, rows, rows)
        return found

    def extended(self, more: list[Array]) -> Cases:
        return Cases([*self.items, *more], self.format)


def _take(found: dict[int, Array], cases: Cases, rows: Indices, keys: Indices) -> None:
    for key, row in zip(keys.tolist(), rows, strict=True):
        found[key] = cases.items[row].copy()  # a view would keep a Dask chunk in memory


def training_cases(X: Any, axis: int | None = None, nan_policy: str = "raise") -> Cases:
    """Check what `fit` is given. The result's `format` says how to read later input."""
    if isinstance(X, Cases):
        return X
    if hasattr(type(X), "__dask_graph__") and X.__dask_graph__() is not None:
        raise TypeError(
            "X is a lazy Dask collection, which fit would load whole: use tsdistill.dask.fit("
            "model, X, y) for an RPFB, a classifier or a regressor, or else pass X.compute()"
        )
    omits_gaps(nan_policy)
    cases = _arranged(X, InputFormat(axis, nan_policy), None, is_training=True)
    if len(cases) == 0:
        raise ValueError("X has no cases: fitting needs at least one series")
    return _checked(cases, None)


def as_cases(
    X: Any, form: InputFormat = _PLAIN, n_channels: int | None = None, used: Indices | None = None
) -> Cases:
    """Check what a fitted model is given. Only the `used` channels need to have values."""
    if used is not None and len(used) == n_channels:
        used = None
    cases = X if isinstance(X, Cases) else _arranged(X, form, used, is_training=False)
    if n_channels not in (None, cases.n_channels):
        shape = f"time, {n_channels}" if form.axis == 1 else f"{n_channels}, time"
        raise ValueError(
            f"X has {cases.n_channels} channel(s), but the model was fitted on {n_channels}: "
            f"pass (cases, {shape})"
        )
    return cases if cases is X else _checked(cases, used)


def _arranged(X: Any, form: InputFormat, used: Indices | None, *, is_training: bool) -> Cases:
    """Put the axes and the channels in order."""
    X = without_dataset(X)
    if hasattr(X, "tocsr"):
        raise TypeError("X is a sparse matrix, but series are dense: pass X.toarray()")
    if not (isinstance(X, list | tuple) or is_frame(X)) and len(getattr(X, "shape", [0])) == 1:
        cells = np.asarray(X)  # an object array or a frame's column may have a series in each
        X = list(cells) if cells.dtype == object and cells.ndim == 1 else X
    is_listed = holds_series(X)
    if is_listed and form.axis != 0:
        cases = _from_list(X, form, used, is_training)
    else:
        cases = _from_array(X, form, used)
    if is_training and len(cases) and cases.n_channels > cases.lengths.max():
        _check_shape_is_meant(cases, form.axis, is_listed and is_frame(X[0]))
    return cases


def _from_array(X: Any, form: InputFormat, used: Indices | None) -> Cases:
    array = as_array(X, "X")
    if array.ndim not in (2, 3):
        hint = (
            ". Reshape your data: for one series, pass [X]"
            if array.ndim == 1 and array.size
            else ""
        )
        raise ValueError(
            f"X must be (cases, time) or (cases, channels, time), but has shape {array.shape}{hint}"
        )
    labelled = None if is_frame(X) else X  # one frame is (cases, time), as in scikit-learn
    axis, form = _time_axis_of(labelled, array.shape, form)
    check_time_order(labelled, axis, "X")
    if axis != array.ndim - 1:
        array = np.moveaxis(array, axis, -1)
    _check_extent(array.shape[1:], "each case of X")
    if array.ndim == 2:
        return Cases(array[:, np.newaxis], form)
    labels = labels_along(X, 1 if axis == 2 else 2)
    if labels is not None:
        form = form.named(labels)
        array = in_order(array, places_of(form.names or labels, labels, "X", used))
    return Cases(array, form)


def _from_list(X: Any, form: InputFormat, used: Indices | None, is_training: bool) -> Cases:
    items, shape = [], (len(X), *np.shape(without_dataset(X[0])))
    if form.axis is not None:
        given, (axis, form) = form.axis, _time_axis_of(None, shape, form)
        if axis == 0:
            raise ValueError(f"axis is {given}, which counts the cases of X: pass 1 or -1")
    for index, case in enumerate(X):
        name = f"X[{index}]"
        if type(case) is np.ndarray and case.ndim == 1:
            item = as_array(case, name)[np.newaxis]
        else:
            case = without_dataset(case)
            if form.axis is None and (timed := time_dimensions(case)) and timed != [case.ndim - 1]:
                raise ValueError(
                    f"{name} has shape {case.shape} and times along {case.dims[0]!r}, so its time "
                    "axis is in doubt: pass axis=1 for (cases, time, channels), or axis=-1 if time "
                    "is last"
                )
            axis = 0 if form.axis == 1 else -1
            item, labels = read_channels(case, name, axis, form.names, used)
            if labels is not None:
                form = form.named(labels)
                if is_training:  # a channel that only later cases have must not be dropped
                    places_of(labels, form.names or labels, "X[0]")
        items.append(item)
        if len(item) != len(items[0]):
            raise ValueError(
                f"{name} has shape {np.shape(case)} and X[0] has {np.shape(X[0])}: every case must "
                "be (time,) or (channels, time) with the same channels; for (time, channels), "
                "pass axis=1"
            )
        _check_extent(item.shape, name)
    is_equal = all(item.shape == items[0].shape for item in items)
    if is_equal and not is_frame(X[0]):
        _time_axis_of(None, shape, form)  # refuses a column of one series
    if is_equal:
        return Cases(np.array(items, np.result_type(*{float_type(item) for item in items})), form)
    return Cases(items, form)


def _time_axis_of(
    labelled: Any, shape: tuple[int, ...], form: InputFormat
) -> tuple[int, InputFormat]:
    """Also spell the format's axis so that it means the same with or without channels."""
    if form.axis is not None:
        axis = axis_number(form.axis, len(shape))
        return axis, form._replace(axis=-1 if form.axis == -1 or axis == 2 else axis)
    try:
        return time_axis(labelled, shape, None, "X"), form
    except ValueError as doubt:
        hint = "; one series goes in a row, [series], not in n_features=1" * (shape[1:] == (1,))
        raise ValueError(f"{doubt} (the constructor takes axis{hint})") from None


def _check_shape_is_meant(cases: Cases, axis: int | None, are_frames: bool) -> None:
    n_channels, n_steps = cases.n_channels, int(cases.lengths.max())
    if are_frames and axis != 1:
        raise ValueError(
            f"X holds frames of shape {(n_steps, n_channels)}, with more channels than steps, so "
            "its time axis is in doubt: pass axis=1 if time runs down their rows, or else pass "
            "their values as arrays, with axis=-1"
        )
    if axis is None:
        raise more_channels_than_steps("X", (len(cases), n_channels, n_steps))


def _check_extent(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape:
        raise ValueError(f"{name} has shape {shape}, but a series needs at least one sample")
    if shape[-1] > LONGEST:
        raise ValueError(f"{name} has {shape[-1]} steps; the limit is {LONGEST}: cut it up")


def _checked(cases: Cases, used: Indices | None) -> Cases:
    items = without_gaps(cases.items, used, omits=cases.format.nan_policy == "omit")
    return cases if items is cases.items else Cases(items, cases.format)
