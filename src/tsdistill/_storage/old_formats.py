"""All that exists only to open files and pickles of formats 1 and 2."""

from __future__ import annotations

import sys
from collections import namedtuple
from typing import Any

import numpy as np

from tsdistill._input.arrays import LARGEST, Array
from tsdistill._input.positions import as_ticks
from tsdistill._storage.fields import floats, integers, values
from tsdistill._storage.record import InMemory, Record
from tsdistill._storage.stored import arrays_of, class_of

# Pickles of filter banks and learners, which name classes that have since moved or gone.

# The tuples that a pickle of format 1 holds. Their fields have the names of the stored arrays.
PooledFilters = namedtuple(
    "PooledFilters",
    "stride centres spreads mixes lags transforms backward sources poles tilts reaches thresholds "
    "windows",
)
LinearFilters = namedtuple("LinearFilters", "bank n_channels length")
Ridge = namedtuple("Ridge", "lower upper weights intercepts")
Fitted = namedtuple("Fitted", "rpfb classes ridge")


def stand_in_for_old_modules() -> None:
    """Let pickle find the classes above, and format 2's `Explanation`, where they used to be."""
    for name in ("pooling", "linear", "ridge", "learning", "learning.explanation"):
        sys.modules[f"tsdistill.rpfb.{name}"] = sys.modules[__name__]


def __getattr__(name: str) -> Any:
    if name != "Explanation":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return class_of(name)


def set_state_of_format_1(estimator: Any, state: dict[str, Any]) -> None:
    """``__setstate__`` of an RPFB or a classifier. Later pickles never call it."""
    old = state.pop("_fitted")
    if isinstance(old, Fitted):
        arrays = arrays_of(old.rpfb) | arrays_of(old.ridge) | {"classes": old.classes}
    elif isinstance(old, LinearFilters):
        arrays = {"poles": old.bank.poles, "n_channels": old.n_channels, "length": old.length or 0}
    elif old is not None:
        arrays = arrays_of(old)
    if old is not None:
        arrays.setdefault("features", state.get("_features"))
        estimator._restore(Record(InMemory(arrays), "the pickle"))
    vars(estimator).update(state)


# A `StreamReducer` or a `SwingingDoor`.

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


# A detector or its stream, whose arrays are rewritten as those of today.

_UNCHANGED = ("mean_steps", "intercepts", "poles", "peaks", "axis", "nan_policy", "channel_names")


def upgraded_detector(record: Record) -> Record:
    """Its alarm levels stay. Range, calendar and joint departure, which have none, are not used.

    Its seventh band, of the resonators' magnitudes, is dropped.
    """
    if record.version >= 3:
        return record
    arrays = {
        name: record.take(name, values("fciuU", ...)) for name in _UNCHANGED if name in record
    }
    centres, spreads, greatest_steps = (
        record.take(name, floats("channels")) for name in ("centres", "spreads", "greatest_steps")
    )
    usual, tolerances = (
        record.take(name, floats("channels", 30, low=0, high=np.inf))[:, :-1]
        for name in ("usual", "tolerances")
    )
    weights = record.take("weights", floats("channels", "lags", "channels"))
    record.take("quiet_norms", floats(7))
    gains = record.take("gains", floats("channels", 18))
    # Format 2 gave a constant the spread below, and alarmed at a spike's level in that unit.
    is_constant = (greatest_steps == 0) & (spreads == np.maximum(abs(centres) * 1e-6, 1 / LARGEST))
    slack = np.where(is_constant, np.minimum(usual[:, 0] + tolerances[:, 0], 1), 1)
    arrays |= {
        "centres": centres,
        "spreads": np.maximum(spreads * slack, 1 / LARGEST),
        "greatest_steps": greatest_steps,
        "departure_variances": np.ones(len(centres)),
        "is_constant": is_constant,
        "is_counter": np.zeros(len(centres), bool),
        "weights": weights,
        "rates": record.take("rates", floats(25))[:-1],
        "strides": record.take("strides", integers(7))[:-1],
        "memories": record.take("memories", values("f", "channels", 7, 512, 16))[:, :-1],
        "gains": np.where(is_constant[:, np.newaxis], 0, gains),
        "usual": np.insert(usual, [5, 5], 0, axis=1),
        "tolerances": np.insert(tolerances, [5, 5], np.inf, axis=1),
        "joint_usual": 0.0,
        "joint_tolerance": np.inf,
        "glitches": np.zeros((0, 3), np.int64),
    }
    if "n_steps" in record:
        arrays |= _upgraded_stream(record, *weights.shape[:2])
    return Record(InMemory(arrays), "the detector of format 2")


def _upgraded_stream(record: Record, n_channels: int, n_lags: int) -> dict[str, Any]:
    """The states are the structs of the kernels in `detect/`, field by field."""
    n_steps = record.take("n_steps", integers())
    forecast = record.take("forecast_state", floats((7 + 2 * n_lags) * n_channels))
    resonance = record.take("resonance_state", floats(82 * n_channels)).reshape(n_channels, -1)
    old, recent = np.split(forecast, [7 * n_channels])
    residuals, ages = np.zeros((n_channels, 18)), np.full(n_channels, n_steps)
    residuals[:, [0, 1, 2, 6, 7, 8, 9]] = old.reshape(n_channels, -1)
    return {
        "n_steps": n_steps,
        "forecast_state": np.r_[residuals.ravel(), recent],
        "resonance_state": np.c_[ages, resonance[:, [1, *range(3, 81)]]].ravel(),
        "alarm_state": np.zeros(49 + 34 * n_channels),
        "last_samples": np.full(n_channels, np.nan),
    }
