"""Collections of series, as users hold them."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np

from tsdistill._input.arguments import axis_number, omits_gaps
from tsdistill._input.arrays import (
    Array,
    Indices,
    as_array,
    float_type,
)
from tsdistill._input.axes import more_channels_than_steps, time_axis
from tsdistill._input.frames import is_frame, time_dimensions
from tsdistill._storage import Record, choice, integers, values
from tsdistill.rpfb.channels import (
    check_time_order,
    frame_channels,
    holds_series,
    in_order,
    labels_along,
    places_of,
    without_dataset,
)
from tsdistill.rpfb.gaps import without_gaps

LONGEST = 10**9  # the pooling kernel counts steps in 32 bits

#: Entries for `documented`, shared by all that take cases.
CASE_PARAMETERS = {
    "X": """
X : array_like, shape (cases, time) or (cases, channels, time)
    Or a list of cases, whose lengths may differ. One data frame is ``(cases, time)``. A frame
    in a list is one case, with time down its rows and a channel in each column. Once fitted
    on frames or on a labelled xarray, a model finds its channels by name.
""",
    "axis": """
axis : int, optional
    The time axis of `X`: 1 reads ``(cases, time, channels)``. By default it is the last, and
    a ValueError asks for it where that is in doubt: a last axis of length 1, an xarray with
    time elsewhere, or more channels than steps at `fit`.
""",
    "nan_policy": """
nan_policy : {"raise", "omit"}
    ``"omit"`` drops the steps at either end of a case at which all its channels are missing,
    and bridges other gaps by straight lines. Infinity is always a ValueError.
""",
}


class Layout(NamedTuple):
    """How a fitted model reads its input."""

    axis: Annotated[int | None, integers(low=-1, high=1)] = None  # of time, if it was given
    nan_policy: Annotated[str, choice(("raise", "omit"))] = "raise"
    channel_names: Annotated[Array | None, values("U", "named channels")] = None

    @classmethod
    def read(cls, record: Record, n_channels: int) -> Layout:
        record.extents["named channels"] = n_channels
        return record.read(cls)

    @property
    def names(self) -> list[str] | None:
        return None if self.channel_names is None else self.channel_names.tolist()

    def named(self, labels: list[str]) -> Layout:
        """This layout, with the labels as its channels' names unless it has names already."""
        is_named = self.channel_names is not None
        return self if is_named else self._replace(channel_names=np.array(labels, str))


_PLAIN = Layout()
_MOST_COPIED_BYTES = 1 << 24  # more are chosen as views, which are slower to go through


class Cases:
    """A checked collection, in which each case is a (channels, time) array.

    `items` is one (cases, channels, time) array if the lengths are equal, and otherwise a list.
    All values are finite, but for those of channels that `as_cases` was told are not used.
    """

    def __init__(self, items: Array | list[Array], layout: Layout = _PLAIN) -> None:
        self.items = items
        self.layout = layout
        if isinstance(items, list):
            self.n_channels: int = len(items[0])
            self.lengths = np.array([item.shape[1] for item in items])
            self.dtype = np.result_type(*{float_type(item) for item in items})
        else:
            self.n_channels = items.shape[1]
            self.lengths = np.full(len(items), items.shape[2])
            self.dtype = float_type(items)

    def __len__(self) -> int:
        return len(self.items)

    def stacks(self, start: int, stop: int) -> list[Array]:
        """A range of cases as (cases, channels, time) arrays, without copying."""
        if isinstance(self.items, list):
            return [item[np.newaxis] for item in self.items[start:stop]]
        return [self.items[start:stop]]

    def __getitem__(self, rows: Indices | slice) -> Cases:
        items = self.items
        if isinstance(rows, slice):
            return Cases(items[rows], self.layout)
        if not isinstance(items, list) and len(rows) * items[:1].nbytes <= _MOST_COPIED_BYTES:
            return Cases(items[rows], self.layout)
        return Cases([items[row] for row in rows.tolist()], self.layout)


def training_cases(X: Any, axis: int | None = None, nan_policy: str = "raise") -> Cases:
    """Check what `fit` is given. The result's `layout` says how to read later input."""
    if isinstance(X, Cases):
        return X
    omits_gaps(nan_policy)
    cases = _arranged(X, Layout(axis, nan_policy), None, is_training=True)
    if len(cases) == 0:
        raise ValueError("X has no cases: fitting needs at least one series")
    return _checked(cases, None)


def as_cases(
    X: Any, layout: Layout = _PLAIN, n_channels: int | None = None, used: Indices | None = None
) -> Cases:
    """Check what a fitted model is given. Only the `used` channels need to have values."""
    if used is not None and len(used) == n_channels:
        used = None
    cases = X if isinstance(X, Cases) else _arranged(X, layout, used, is_training=False)
    if n_channels not in (None, cases.n_channels):
        shape = f"time, {n_channels}" if layout.axis == 1 else f"{n_channels}, time"
        raise ValueError(
            f"X has {cases.n_channels} channel(s), but the model was fitted on {n_channels}: "
            f"pass (cases, {shape})"
        )
    return cases if cases is X else _checked(cases, used)


def _arranged(X: Any, layout: Layout, used: Indices | None, *, is_training: bool) -> Cases:
    """Put the axes and the channels in order."""
    X = without_dataset(X)
    if hasattr(X, "tocsr"):
        raise TypeError("X is a sparse matrix, but series are dense: pass X.toarray()")
    if not (isinstance(X, list | tuple) or is_frame(X)) and len(getattr(X, "shape", [0])) == 1:
        cells = np.asarray(X)  # an object array or a frame's column may have a series in each
        X = list(cells) if cells.dtype == object and cells.ndim == 1 else X
    is_listed = holds_series(X)
    if is_listed and layout.axis != 0:
        cases = _from_list(X, layout, used, is_training)
    else:
        cases = _from_array(X, layout, used)
    if is_training and len(cases) and cases.n_channels > cases.lengths.max():
        _check_shape_is_meant(cases, layout.axis, is_listed and is_frame(X[0]))
    return cases


def _from_array(X: Any, layout: Layout, used: Indices | None) -> Cases:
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
    axis, layout = _time_axis_of(labelled, array.shape, layout)
    check_time_order(labelled, axis, "X")
    if axis != array.ndim - 1:
        array = np.moveaxis(array, axis, -1)
    _check_extent(array.shape[1:], "each case of X")
    if array.ndim == 2:
        return Cases(array[:, np.newaxis], layout)
    labels = labels_along(X, 1 if axis == 2 else 2)
    if labels is not None:
        layout = layout.named(labels)
        array = in_order(array, places_of(layout.names or labels, labels, "X", used))
    return Cases(array, layout)


def _from_list(X: Any, layout: Layout, used: Indices | None, is_training: bool) -> Cases:
    items = []
    for index, case in enumerate(X):
        name = f"X[{index}]"
        if type(case) is np.ndarray and case.ndim == 1:
            item = as_array(case, name)[np.newaxis]
        else:
            item, labels = _one_case(without_dataset(case), name, layout, used)
            if labels is not None:
                layout = layout.named(labels)
                if is_training:  # a channel that only later cases have must not be dropped
                    places_of(labels, layout.names or labels, "X[0]")
        items.append(item)
        if len(item) != len(items[0]):
            raise ValueError(
                f"{name} has shape {np.shape(case)} and X[0] has {np.shape(X[0])}: every case must "
                "be (time,) or (channels, time) with the same channels; for (time, channels), "
                "pass axis=1"
            )
        _check_extent(item.shape, name)
    shape = (len(items), *np.shape(without_dataset(X[0])))
    is_equal = all(item.shape == items[0].shape for item in items)
    if layout.axis is not None or (is_equal and not is_frame(X[0])):
        _, layout = _time_axis_of(None, shape, layout)
    if is_equal:
        return Cases(np.array(items, np.result_type(*{float_type(item) for item in items})), layout)
    return Cases(items, layout)


def _one_case(
    case: Any, name: str, layout: Layout, used: Indices | None
) -> tuple[Array, list[str] | None]:
    """Return (channels, time) in the order of the layout's names, and the case's own labels."""
    if is_frame(case):
        labels = labels_along(case, 1) or []
        return frame_channels(case, name, layout.names or labels, used), labels
    array = as_array(case, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} has shape {array.shape}, but must be (time,) or (channels, time)")
    axis = axis_number(-1 if layout.axis is None else layout.axis, array.ndim + 1) - 1
    if axis < 0:
        raise ValueError(f"axis is {layout.axis}, which counts the cases of X: pass 1 or -1")
    if layout.axis is None and time_dimensions(case) not in ([], [axis]):
        raise ValueError(
            f"{name} has shape {array.shape} and times along {case.dims[0]!r}, so its time axis is "
            "in doubt: pass axis=1 for (cases, time, channels), or axis=-1 if time is last"
        )
    check_time_order(case, axis, name)
    if array.ndim == 1:
        return array[np.newaxis], None
    array, found = array if axis == 1 else array.T, labels_along(case, 1 - axis)
    if found is not None:
        array = in_order(array, places_of(layout.names or found, found, name, used))
    return array, found


def _time_axis_of(labelled: Any, shape: tuple[int, ...], layout: Layout) -> tuple[int, Layout]:
    """Also spell the layout's axis so that it means the same with or without channels."""
    if layout.axis is not None:
        axis = axis_number(layout.axis, len(shape))
        return axis, layout._replace(axis=-1 if layout.axis == -1 or axis == 2 else axis)
    try:
        return time_axis(labelled, shape, None, "X"), layout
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
    items = without_gaps(cases.items, used, omits=cases.layout.nan_policy == "omit")
    return cases if items is cases.items else Cases(items, cases.layout)
