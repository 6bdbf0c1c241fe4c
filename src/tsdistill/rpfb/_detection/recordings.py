"""Recordings as users hold them, turned into (channels, time) arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arguments import OMIT_REMEDY, axis_number, omits_gaps
from tsdistill._input.arrays import Array, as_array, check_finite
from tsdistill._input.axes import more_channels_than_steps, time_axis
from tsdistill._input.frames import is_frame
from tsdistill.rpfb.cases import Layout
from tsdistill.rpfb.channels import (
    check_time_order,
    frame_channels,
    holds_series,
    in_order,
    labels_along,
    places_of,
    without_dataset,
)

MOST_CHANNELS = 1024  # the forecast costs their square at every step


def healthy_recordings(
    healthy: Any, axis: int | None, nan_policy: str
) -> tuple[list[Array], Layout]:
    """Check what `fit` is given, and say how to read later input."""
    omits_gaps(nan_policy)
    layout = Layout(None if axis is None else -axis_number(axis, 2), nan_policy)  # 0 or -1
    is_list = holds_series(healthy) or len(getattr(healthy, "shape", ())) == 3
    recordings: list[Array] = []
    for index, given in enumerate(healthy if is_list else [healthy]):
        name = f"healthy[{index}]" if is_list else "healthy"
        recording, labels = _read(given, name, layout, is_chunk=False)
        if labels is not None:
            layout = layout.named(labels)
            places_of(labels, layout.names or labels, "healthy[0]")  # none may be dropped
        n_channels, n_steps = recording.shape
        if axis is None and n_channels > n_steps > 0 and not is_frame(given):
            raise more_channels_than_steps(name, recording.shape)
        if not 1 <= n_channels <= MOST_CHANNELS:
            raise ValueError(
                f"{name} has {n_channels} channels, but a detector takes from 1 to "
                f"{MOST_CHANNELS}: fit one for each group of related channels"
            )
        if recordings and n_channels != len(recordings[0]):
            raise ValueError(
                f"{name} has {n_channels} channel(s), but healthy[0] has {len(recordings[0])}: "
                "every recording needs the same channels"
            )
        recordings.append(recording)
    if not recordings:
        raise ValueError("healthy has no recordings: pass at least one")
    return recordings, layout


def as_recording(
    given: Any, name: str, layout: Layout, n_channels: int, *, is_chunk: bool = False
) -> Array:
    """Check what a fitted detector is given."""
    recording, _ = _read(given, name, layout, is_chunk)
    if len(recording) == n_channels:
        return recording
    if recording.shape == (1, 0):
        return recording.reshape(n_channels, 0)
    shape = f"time, {n_channels}" if layout.axis == 0 else f"{n_channels}, time"
    hint = " (in fit, the items of a list are recordings, not channels)" * (n_channels == 1)
    raise ValueError(
        f"{name} has {len(recording)} channel(s) of {recording.shape[1]} step(s), but the detector "
        f"was fitted on {n_channels}: pass ({shape}){hint}"
    )


def _read(given: Any, name: str, layout: Layout, is_chunk: bool) -> tuple[Array, list[str] | None]:
    """Return the channels in the order of the layout's names, and the recording's own labels."""
    given, omits = without_dataset(given), layout.nan_policy == "omit"
    if is_frame(given):
        labels = labels_along(given, 1)
        recording = frame_channels(given, name, layout.names or labels or [])
        check_finite(recording.T, name, allow_nan=omits, remedy=OMIT_REMEDY)
        return recording, labels
    array = as_array(given, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be (time,) or (channels, time), but has shape {array.shape}")
    axis = time_axis(given, array.shape, layout.axis, name, is_chunk=is_chunk)
    check_time_order(given, axis, name)
    check_finite(array, name, allow_nan=omits, remedy=OMIT_REMEDY)
    if array.ndim == 1:
        return array[np.newaxis], None
    recording, labels = array if axis == 1 else array.T, labels_along(given, 1 - axis)
    if labels is not None:
        recording = in_order(recording, places_of(layout.names or labels, labels, name))
    return recording, labels
