"""Recordings as users hold them, turned into (channels, time) arrays."""

from __future__ import annotations

from typing import Any

from tsdistill._input.arguments import OMIT_REMEDY, axis_number, omits_gaps
from tsdistill._input.arrays import Array, check_finite
from tsdistill._input.axes import more_channels_than_steps
from tsdistill._input.channels import InputFormat, holds_series, places_of, read_channels
from tsdistill._input.frames import is_frame

MOST_CHANNELS = 1024  # the forecast costs their square at every step


def healthy_recordings(
    healthy: Any, axis: int | None, nan_policy: str
) -> tuple[list[Array], InputFormat]:
    """Check what `fit` is given, and say how to read later input."""
    omits_gaps(nan_policy)
    layout = InputFormat(None if axis is None else -axis_number(axis, 2), nan_policy)  # 0 or -1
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
    given: Any, name: str, layout: InputFormat, n_channels: int, *, is_chunk: bool = False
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


def _read(
    given: Any, name: str, layout: InputFormat, is_chunk: bool
) -> tuple[Array, list[str] | None]:
    """Return the channels in the order of the layout's names, and the recording's own labels."""
    recording, labels = read_channels(given, name, layout.axis, layout.names, is_chunk=is_chunk)
    as_given = recording[0] if len(recording) == 1 else recording
    as_given = as_given.T if is_frame(given) or layout.axis == 0 else as_given
    check_finite(as_given, name, allow_nan=layout.nan_policy == "omit", remedy=OMIT_REMEDY)
    return recording, labels
