"""Reading a detector or its stream of format 2, by rewriting its arrays as those of today."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import LARGEST
from tsdistill._storage.fields import floats, integers, values
from tsdistill._storage.record import InMemory, Record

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
