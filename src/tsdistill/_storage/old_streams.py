"""Reading what formats 1 and 2 stored of a `StreamReducer` or a `SwingingDoor`."""

from __future__ import annotations

from collections import namedtuple
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.positions import as_ticks
from tsdistill._storage.fields import floats, values
from tsdistill._storage.record import InMemory, Record

#: In a pickle of format 1. `origin` and `latest` are None without x, and `door` before any value.
DoorState = namedtuple("DoorState", "n_seen origin latest door stamps values")

_DOOR_FIELDS = {
    "anchor": "anchor",
    "anchor_position": "x0",
    "anchor_y": "y0",
    "position_scale": "scale",
    "is_level": "is_level",
    "least_slope": "low",
    "greatest_slope": "high",
}


def door_of_format_1(epsilon: float, omits: bool, state: DoorState) -> Record:
    """The state of a pickled `SwingingDoor`, as the arrays of format 2."""
    policy = "omit" if omits else "raise"
    arrays = {"method": "swinging_door", "epsilon": epsilon, "nan_policy": policy, "late": "raise"}
    if state.n_seen:
        door = dict(state.door or dict.fromkeys(_DOOR_FIELDS.values(), 0.0))
        door.update(anchor=int(door["anchor"]), is_level=bool(door["is_level"]))
        first, latest = state.origin, state.latest
        if first is None:
            x_kind, first, latest = "nothing", np.array([0]), np.array([state.n_seen - 1])
            if not omits:  # the door then went by index
                x0 = float(state.stamps[0] + door["anchor"])
                door.update(x0=x0, scale=float(door["anchor"] < 0))
        else:
            x_kind = {"M": "times", "m": "durations"}.get(latest.dtype.kind, "numbers")
        stamps = {"first_x": first, "latest_x": latest, "held_x": state.stamps}
        arrays |= {name: x.astype(np.result_type(first, latest)) for name, x in stamps.items()}
        arrays |= {name: [door[old]] for name, old in _DOOR_FIELDS.items()}
        arrays |= {"x_kind": x_kind, "y_like": state.values[:0], "has_wide_integers": False}
        arrays |= {"n_late": 0, "series": [0], "in_gap": [False], "anchor_residual": [0.0]}
        arrays |= {"n_held": [len(state.values)], "held_y": state.values.astype(float)}
        arrays |= {"held_residual": np.zeros(len(state.values))}
    record = Record(InMemory(arrays), "the pickle")
    record.set_version(2)
    return record


def anchors_of_format_2(record: Record, checkpoint: Any) -> Array:
    """Each anchor's stamp, as ticks or as the bits of float64.

    Format 2 held an anchor's tick as a float of seconds from the first stamp of its series.
    """
    first = record.take("first_x", values("fiumM", "series"))
    position = record.take("anchor_position", floats("series"))
    record.require(first.dtype == checkpoint.held_x.dtype, "its stamps differ in dtype")
    if first.dtype.kind == "f":
        return position.view(np.int64)
    origin, multiplier, divisor = as_ticks(first)
    next_x, n_held = checkpoint.latest_x.copy(), checkpoint.n_held
    next_x[n_held > 0] = checkpoint.held_x[(n_held.cumsum() - n_held)[n_held > 0]]
    room = (as_ticks(next_x)[0] - origin).view(np.uint64)
    ticks = np.round(position.clip(0, 2.0**100) * divisor / multiplier).clip(0, 2.0**64 - 2048)
    is_next = position >= room * float(multiplier) / divisor
    return origin + np.where(is_next, room, ticks.astype(np.uint64).clip(0, room)).view(np.int64)
