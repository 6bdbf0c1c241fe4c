"""One recording as (channels, time), with the channels of a frame or an xarray found by name."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tsdistill._input.arrays import Array, Indices, as_array
from tsdistill._input.axes import time_axis
from tsdistill._input.frames import column_names, columns_of, is_frame, time_index


class InputFormat(NamedTuple):
    """How a fitted model reads its input."""

    axis: int | None = None  # of time, if it was given
    nan_policy: str = "raise"
    channel_names: Array | None = None

    @property
    def names(self) -> list[str] | None:
        return None if self.channel_names is None else self.channel_names.tolist()

    def named(self, labels: list[str]) -> InputFormat:
        """This format, with the labels as its channels' names unless it has names already."""
        is_named = self.channel_names is not None
        return self if is_named else self._replace(channel_names=np.array(labels, str))


def read_channels(
    given: Any,
    name: str,
    axis: int | None,
    names: list[str] | None,
    used: Indices | None = None,
    *,
    is_chunk: bool = False,
) -> tuple[Array, list[str] | None]:
    """Return (channels, time), and the labels that `given` has for its channels, if any.

    Labelled channels come in the order of `names`, and those not `used` may be absent. A frame
    has time down its rows, whatever `axis` says. The values are not checked.
    """
    given = without_dataset(given)
    if is_frame(given):
        labels = labels_along(given, 1)
        return frame_channels(given, name, names or labels or [], used), labels
    array = as_array(given, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be (time,) or (channels, time), but has shape {array.shape}")
    axis = time_axis(given, array.shape, axis, name, is_chunk=is_chunk)
    check_time_order(given, axis, name)
    if array.ndim == 1:
        return array[np.newaxis], None
    array, labels = array if axis == 1 else array.T, labels_along(given, 1 - axis)
    if labels is not None:
        array = in_order(array, places_of(names or labels, labels, name, used))
    return array, labels


def holds_series(value: Any) -> bool:
    """Whether a value is a list of series or of frames, and not one of numbers."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first = value[0]
    if is_frame(first) or isinstance(first, list | tuple):
        return True
    return np.asarray(without_dataset(first)).ndim > 0


def labels_along(value: Any, axis: int) -> list[str] | None:
    """The channels' names as text: a frame's columns, or an xarray's labels, along `axis`."""
    if is_frame(value):
        return [str(label) for label in column_names(value)] if axis == 1 else None
    if hasattr(type(value), "coords") and value.dims[axis] in value.indexes:
        return [str(label) for label in value.indexes[value.dims[axis]]]
    return None


def without_dataset(value: Any) -> Any:
    """Turn an xarray Dataset into a DataArray whose last axis but one holds its variables."""
    if not hasattr(type(value), "data_vars"):
        return value
    stacked = value.to_dataarray()
    return stacked.transpose(..., stacked.dims[0], stacked.dims[-1])


def places_of(
    names: Sequence[str], labels: list[str], name: str, used: Indices | None = None
) -> list[int]:
    """Where each of `names` is among `labels`. A channel that is not `used` may be absent."""
    place_of = {label: place for place, label in enumerate(labels)}
    needed = names if used is None else [names[channel] for channel in used]
    for label in needed:
        if label not in place_of:
            raise ValueError(
                f"{name} lacks the channel {label!r}, and channels are matched by name: "
                f"it has {labels!r:.200}"
            )
        if len(place_of) < len(labels) and labels.count(label) > 1:
            raise ValueError(f"{name} has two channels named {label!r}: give each its own name")
    stand_in = place_of[needed[0]] if len(needed) else 0
    return [place_of.get(label, stand_in) for label in names]


def frame_channels(
    frame: Any, name: str, names: Sequence[str], used: Indices | None = None
) -> Array:
    """The named columns of a frame that has time down its rows. Other columns are not read."""
    check_time_order(frame, 0, name)
    labels = [str(label) for label in column_names(frame)]
    places = places_of(names, labels, name, used)
    dtypes = getattr(frame, "dtypes", [None])
    if len(set(places)) == len(labels) and all(getattr(d, "kind", "O") in "fiu" for d in dtypes):
        return in_order(as_array(frame, name).T, places)
    columns = columns_of(frame)
    return np.array([_column(columns[i], f"the column {labels[i]!r} of {name}") for i in places])


def _column(column: Any, name: str) -> Array:
    try:
        return as_array(column, name)
    except TypeError:
        first = np.asarray(column[:1])
        if first.dtype.kind == "M" or isinstance(next(first.flat, None), datetime.date):
            raise TypeError(
                f"{name} holds times: make it the index (set_index in pandas), or drop it"
            ) from None
        raise


def in_order(array: Array, places: list[int]) -> Array:
    """The chosen channels of (..., channels, time), without a copy if that is all of them."""
    return array if places == list(range(array.shape[-2])) else array[..., places, :]


def check_time_order(value: Any, axis: int, name: str) -> None:
    """Filters take samples in order, so times that label them must not say otherwise."""
    times = time_index(value, axis)
    if times is None or times.is_monotonic_increasing:
        return
    if times.hasnans:
        row = times.isna().argmax()
        raise ValueError(f"the times that label {name} are missing at row {row}: drop that row")
    row = np.argmax(np.asarray(times[1:] < times[:-1])) + 1
    raise ValueError(
        f"the times that label {name} step back at row {row}, from {times[row - 1]} to "
        f"{times[row]}: sort it by time"
    )
