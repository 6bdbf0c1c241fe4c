"""Recordings as users hold them, turned into (channels, time) arrays with their times."""

from __future__ import annotations

import datetime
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
    labels_along,
    places_of,
    read_channels,
    without_dataset,
)
from tsdistill._input.frames import has_zone, is_frame, time_index
from tsdistill._input.positions import as_stamps, as_ticks

MOST_CHANNELS = 1024  # the forecast costs their square at every step

GAP = 1.5  # usual steps
_SAME_STEP = 0.1  # the share by which two intervals may differ, and be the same step
_FEWEST_EVEN, _FEWEST_UNEVEN = 12, 100  # intervals that can show another usual step


class Recording(NamedTuple):
    """Checked values, and the times that label them, if any do."""

    values: Array  # (channels, time)
    index: Any = None  # a pandas index, or the one pandas time of a single reading

    def nanoseconds(self) -> Array:
        """They may wrap around, which leaves their differences right."""
        ticks, multiplier, divisor = as_ticks(_stamps_of(self.index))
        return ticks * round(1e9 * multiplier / divisor)

    def wall_clock(self) -> Array | None:
        """Seconds since 1970 by the clocks of the index's own zone, if it holds dates."""
        index = self.index
        if index is None:
            return None
        if isinstance(index, datetime.datetime):
            offset = index.utcoffset() or datetime.timedelta()
            return np.array([index.timestamp() + offset.total_seconds()])
        if has_zone(index):
            index = sys.modules["pandas"].DatetimeIndex(index).tz_localize(None)
        stamps = _stamps_of(index)
        ticks, multiplier, divisor = as_ticks(stamps)
        return ticks / (divisor / multiplier) if stamps.dtype.kind == "M" else None


class Clock(NamedTuple):
    """What a stream remembers of its time index."""

    last_time: int | None = None  # in nanoseconds
    first_intervals: Array = np.zeros(0)  # in usual steps, up to _FEWEST_EVEN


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
    if (parts := _parts_of_reading(given, names, n_channels)) is None:
        return None
    labels, items, time = parts
    if isinstance(given, Mapping) and names is None and n_channels > 1:
        raise ValueError(f"{name} is a dict, but the channels have no names: pass a vector")
    if labels and names:
        items = [items[place] for place in places_of(names, list(map(str, labels)), name)]
    values = as_array(items, name)
    if values.ndim < 2:
        values = values.reshape((-1, 1) if values.size == n_channels else (1, -1))
    elif labels is None or values.ndim > 2:
        return None
    time = getattr(time, "start_time", time)  # of a period
    return Recording(values, time if hasattr(time, "asm8") and time == time else None)


def _parts_of_reading(
    given: Any, names: list[str] | None, n_channels: int
) -> tuple[Any, Any, Any] | None:
    """The labels, the values, and what may be the time; or None for a chunk of steps."""
    kind = type(given)
    if kind is np.ndarray:
        return None if given.ndim > (n_channels > 1) else (None, given, None)
    if is_frame(given):  # one row of pandas takes a third of the time this way
        if not (names and hasattr(kind, "iloc") and len(given) == 1):
            return None
        time = given.index[0]
        is_plain = given.index.dtype.kind in "iuM" and time == time
        return (given.columns.tolist(), given.to_numpy()[0], time) if is_plain else None
    if hasattr(kind, "iloc"):
        if given.index.dtype.kind in "mM" or (n_channels == 1 and len(given) > MOST_CHANNELS):
            return None
        labels = given.index.tolist()
        is_row = n_channels > 1 or (names and names[0] in map(str, labels))
        return (labels, given.to_numpy(), given.name) if is_row else None
    if hasattr(kind, "coords") and given.sizes:  # xarray drops the zone of a single time
        is_row = getattr(given, "ndim", 0) == 1 < n_channels and time_index(given) is None
        return (labels_along(given, 0), given.values, None) if is_row else None
    if hasattr(given, "_fields"):
        return given._fields, given, getattr(given, "Index", None)
    if isinstance(given, Mapping):
        return list(given), list(given.values()), None
    is_reading = n_channels > 1 or isinstance(given, numbers.Number | None)
    return (None, given, None) if is_reading or getattr(given, "ndim", 1) == 0 else None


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


def usual_step_of(recordings: list[Recording]) -> int | None:
    """The median interval, not counting repeated stamps."""
    timed = [np.diff(item.nanoseconds()) for item in recordings if item.index is not None]
    intervals = np.concatenate([[], *timed])
    intervals = intervals[intervals > 0]
    return int(np.quantile(intervals, 0.5, method="lower")) if len(intervals) else None


def place_rows(
    recording: Recording, name: str, step: int | None, past: Clock, longest_gap: int
) -> tuple[Array | None, Clock]:
    """The step at which each row lies once absent rows are put in, or None if none are absent.

    No gap is given more than `longest_gap` steps.
    """
    if recording.values.shape[1] == 0 or step is None:
        return None, past
    if recording.index is None:
        return None, Clock(None, past.first_intervals)
    times = recording.nanoseconds()
    before = times[:1] if past.last_time is None else [past.last_time]
    lengths = (times - np.concatenate([before, times[:-1]])) / step
    if lengths[0] < 0:
        raise ValueError(
            f"{name} steps back at row 0, to {_in_words(-lengths[0] * step)} before the stream's "
            "last row: pass the rows in order of time, or start a new stream"
        )
    first = past.first_intervals
    if len(first) < _FEWEST_EVEN:
        first = np.concatenate([first, lengths[lengths > 0]])
        _check_step(first, name, step)
        first = first[:_FEWEST_EVEN].copy()
    elif len(lengths) >= _FEWEST_EVEN:
        _check_step(lengths[lengths > 0], name, step)
    now = Clock(times.item(-1), first)
    if lengths.max() <= GAP:
        return None, now
    lengths = np.where(lengths > GAP, np.minimum(np.rint(lengths), longest_gap + 1), 1)
    return lengths.cumsum().astype(np.intp) - 1, now


def _check_step(lengths: Array, name: str, step: int) -> None:
    """Refuse intervals that show another usual step. A few uneven ones show nothing."""
    if len(lengths) < _FEWEST_EVEN or np.mean(np.abs(lengths - 1) <= _SAME_STEP) > 0.1:
        return
    usual = np.median(lengths)
    is_even = np.mean(np.abs(lengths / usual - 1) <= _SAME_STEP) > 0.8
    is_far = len(lengths) >= _FEWEST_UNEVEN and not 1 / GAP < usual < GAP
    if is_far or (is_even and abs(usual - 1) > _SAME_STEP):
        raise ValueError(
            f"{name} has a row every {_in_words(usual * step)}, but the healthy data has one "
            f"every {_in_words(step)}: resample it to that step, or fit a detector for its own"
        )


def _in_words(nanoseconds: float) -> str:
    seconds = float(nanoseconds) / 1e9
    return f"{seconds:g} s" + f" ({datetime.timedelta(seconds=round(seconds))})" * (seconds >= 60)


def with_absent_rows(rows: Array, places: Array, n_steps: int) -> Array:
    """Put (..., rows) at their places among steps that are otherwise NaN."""
    steps = np.full((*rows.shape[:-1], n_steps), np.nan)
    steps[..., places] = rows
    return steps
