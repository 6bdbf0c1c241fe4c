"""Recordings as users hold them, turned into (channels, time) arrays with their times."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tsdistill._input.arguments import OMIT_REMEDY, axis_number, omits_gaps
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.axes import more_channels_than_steps
from tsdistill._input.channels import (
    InputFormat,
    holds_series,
    places_of,
    read_channels,
    without_dataset,
)
from tsdistill._input.frames import has_zone, is_frame, time_index
from tsdistill._input.positions import as_stamps, as_ticks

MOST_CHANNELS = 1024  # the forecast costs their square at every step


class Recording(NamedTuple):
    """Checked values, and the times that label them, if any do."""

    values: Array  # (channels, time)
    index: Any = None  # a pandas index, or the one pandas time of a single reading

    def nanoseconds(self) -> Array:
        """They may wrap around, which leaves their differences right."""
        ticks, multiplier, divisor = as_ticks(_stamps_of(self.index))
        return ticks * np.int64(round(1e9 * multiplier / divisor))

    def wall_clock(self) -> Array | None:
        """Seconds since 1970 by the clocks of the index's own zone, if it holds dates."""
        index = self.index
        if index is None:
            return None
        if hasattr(index, "tz"):
            index = index.tz_localize(None) if index.tz else index
        elif has_zone(index):  # held by Arrow, or as objects
            index = sys.modules["pandas"].DatetimeIndex(index).tz_localize(None)
        stamps = _stamps_of(index)
        ticks, multiplier, divisor = as_ticks(stamps)
        return ticks / (divisor / multiplier) if stamps.dtype.kind == "M" else None


def _stamps_of(index: Any) -> Array:
    return index.asm8[np.newaxis] if hasattr(index, "asm8") else as_stamps(index, None)


def healthy_recordings(
    healthy: Any, axis: int | None, nan_policy: str
) -> tuple[list[Recording], InputFormat]:
    """Check what `fit` is given, and say how to read later input."""
    omits_gaps(nan_policy)
    form = InputFormat(None if axis is None else -axis_number(axis, 2), nan_policy)  # 0 or -1
    is_list = holds_series(healthy) or len(getattr(healthy, "shape", ())) == 3
    items = list(healthy) if is_list else [healthy]
    names = [f"healthy[{number}]" if is_list else "healthy" for number in range(len(items))]
    recordings: list[Recording] = []
    for given, name in zip(items, names, strict=True):
        values, labels = read_channels(given, name, form.axis, form.names)
        if labels is not None:
            form = form.named(labels)
            places_of(labels, form.names or labels, "healthy[0]")  # none may be dropped
        n_channels, n_steps = values.shape
        if axis is None and n_channels > n_steps > 0 and not is_frame(given):
            raise more_channels_than_steps(name, values.shape)
        if not 1 <= n_channels <= MOST_CHANNELS:
            raise ValueError(
                f"{name} has {n_channels} channels, but a detector takes from 1 to "
                f"{MOST_CHANNELS}: fit one for each group of related channels"
            )
        if recordings and n_channels != len(recordings[0].values):
            raise ValueError(
                f"{name} has {n_channels} channel(s), but healthy[0] has "
                f"{len(recordings[0].values)}: every recording needs the same channels"
            )
        recordings.append(Recording(values, _index_of(given, form)))
    if not recordings:
        raise ValueError("healthy has no recordings: pass at least one")
    _refuse_empty_channels([item.values for item in recordings if item.values.size], form.names)
    for recording, given, name in zip(recordings, items, names, strict=True):
        _check_values(recording.values, given, name, form)
    return recordings, form


def as_recording(
    given: Any, name: str, form: InputFormat, n_channels: int, *, is_chunk: bool = False
) -> Recording:
    """Check what a fitted detector is given. A stream's chunk may also be a single reading."""
    if is_chunk and (reading := _one_reading(given, name, form.names, n_channels)):
        (values, index), labels = reading, form.names
    else:
        values, labels = read_channels(given, name, form.axis, form.names, is_chunk=is_chunk)
        index = _index_of(given, form)
    if values.shape == (1, 0):
        values = values.reshape(n_channels, 0)
    if len(values) != n_channels:
        shape = f"time, {n_channels}" if form.axis == 0 else f"{n_channels}, time"
        hint = " (in fit, the items of a list are recordings, not channels)" * (n_channels == 1)
        if values.shape[1] == n_channels and form.axis is None:
            hint += ", or fit with axis=0 to pass time down the rows"
        raise ValueError(
            f"{name} has {len(values)} channel(s) of {values.shape[1]} step(s), but the detector "
            f"was fitted on {n_channels}: pass ({shape}){hint}"
        )
    is_square = values.shape[1] == n_channels > 1
    if is_square and labels is None and form.axis is None and form.channel_names is not None:
        raise ValueError(
            f"{name} has the square shape {values.shape} and no channel names, unlike the healthy "
            "data, so its time axis is in doubt: pass a data frame, or fit with axis=0 for time "
            "down the rows or axis=-1 for time along them"
        )
    _check_values(values, given, name, form)
    return Recording(values, index)


def _one_reading(
    given: Any, name: str, names: list[str] | None, n_channels: int
) -> Recording | None:
    """A number, a vector of the channels, a dict or a frame's row as one step; otherwise None."""
    if type(given) is np.ndarray and given.ndim > (n_channels > 1):
        return None
    if is_frame(given) or (hasattr(type(given), "data_vars") and given.sizes):
        return None
    if hasattr(type(given), "to_series") and getattr(given, "ndim", 0) == 1 < n_channels:
        given = given.to_series()  # of an xarray, with its labels
    labels, items, time = None, given, None
    if hasattr(type(given), "iloc"):
        if not (n_channels > 1 or (names and names[0] in map(str, given.index[:MOST_CHANNELS]))):
            return None
        labels, items, time = given.index.tolist(), given.tolist(), given.name
        if labels and not isinstance(labels[0], str) and time_index(given) is not None:
            return None
    elif hasattr(given, "_fields"):
        labels = given._fields
    elif isinstance(given, Mapping):
        if names is None and n_channels > 1:
            raise ValueError(f"{name} is a dict, but the channels have no names: pass a vector")
        labels, items = list(given), list(given.values())
    elif n_channels == 1 and not isinstance(given, numbers.Number | np.ndarray | None):
        return None
    if labels and names:
        items = [items[place] for place in places_of(names, list(map(str, labels)), name)]
    values = as_array(items, name)
    if values.ndim < 2:
        values = values.reshape((-1, 1) if values.size == n_channels else (1, -1))
    elif labels is None or values.ndim > 2:
        return None
    return Recording(values, time if hasattr(time, "asm8") and time == time else None)


def _index_of(given: Any, form: InputFormat) -> Any:
    if type(given) is np.ndarray:
        return None
    given = without_dataset(given)
    return time_index(given, 0 if is_frame(given) or form.axis == 0 else -1)


def _check_values(values: Array, given: Any, name: str, form: InputFormat) -> None:
    """An error gives the index as it is in `given`."""
    as_given = values[0] if len(values) == 1 else values
    as_given = as_given.T if is_frame(given) or form.axis == 0 else as_given
    check_finite(as_given, name, allow_nan=form.nan_policy == "omit", remedy=OMIT_REMEDY)


def _refuse_empty_channels(recordings: list[Array], names: list[str] | None) -> None:
    for channel in range(len(recordings[0]) if recordings else 0):
        if all(np.isnan(values[channel]).all() for values in recordings):
            raise ValueError(
                f"the channel {names[channel] if names else channel!r} of healthy has only "
                "missing values: drop it"
            )
