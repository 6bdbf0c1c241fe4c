"""The rules for a tolerance: one number, or one for each channel, each series or both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import real_number
from tsdistill._input.arrays import Array, as_array
from tsdistill._input.frames import channel_names, column_names, is_frame

Epsilon: TypeAlias = ArrayLike | Mapping[Any, float]

_SCALARS = (float, int, str)


def as_tolerances(
    epsilon: Any, name: str, n_series: int, n_channels: int, y: Any, time_axis: int
) -> float | Array:
    """Return one float, or a float64 array of (series, channels).

    Tolerances that are labelled, as in a dict or a pandas Series, go by the names of y's channels.
    """
    if isinstance(epsilon, _SCALARS) or not _has_length(epsilon):
        return real_number(epsilon, name, 0)
    given = as_array(_in_order_of(epsilon, name, channel_names(y, time_axis)), name)
    shape = given.shape
    if given.ndim == 1:
        if len(given) == n_series == n_channels > 1:
            raise ValueError(
                f"{name} has {len(given)} values, and there are as many series as channels: pass "
                f"shape (1, {n_channels}) for channels, or ({n_series}, 1) for series"
            )
        if len(given) in (n_series, n_channels):
            given = given[np.newaxis] if len(given) == n_channels else given[:, np.newaxis]
    if given.ndim != 2 or len(given) not in (1, n_series) or given.shape[1] not in (1, n_channels):
        raise ValueError(
            f"{name} has shape {shape}, but y has {n_series} series of {n_channels} channel(s): "
            "pass one number, one for each channel, one for each series, or (series, channels)"
        )
    is_bad = ~(given >= 0).ravel()
    if is_bad.any():
        index = np.unravel_index(is_bad.argmax(), shape)
        raise ValueError(
            f"{name} must be at least 0, not {given.reshape(shape)[index]} at index "
            + ", ".join(map(str, index))
        )
    return np.array(np.broadcast_to(given, (n_series, n_channels)), np.float64, order="C")


def _has_length(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "shape", None) != ()


def _in_order_of(epsilon: Any, name: str, channels: list[Any] | None) -> Any:
    if is_frame(epsilon):
        labels = column_names(epsilon)
    elif hasattr(epsilon, "keys"):
        labels = list(epsilon.keys())
    else:
        return epsilon
    if channels is not None and set(channels) <= set(labels):
        places = [labels.index(channel) for channel in channels]
        values = list(epsilon.values()) if isinstance(epsilon, dict) else epsilon
        return as_array(values, name)[..., places]
    names_some = any(isinstance(label, str) and label in (channels or ()) for label in labels)
    if names_some or isinstance(epsilon, dict):
        raise ValueError(f"{name} names {labels!r:.200}, but y has the channels {channels!r:.200}")
    return epsilon
