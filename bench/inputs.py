"""Inputs that the cases share. tests/signals.py has the walks, noise and periodic shapes."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

SIZES = (60, 10**4, 10**7)
FORMS = ("float64", "float32", "int16", "strided")
SWEEP = {"sizes": SIZES, "form": FORMS}


@lru_cache(maxsize=6)
def _machine_signal(size: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    ringing = lfilter([1], [1, -1.93, 0.94], rng.standard_t(4, size))
    return 20 * ringing + np.repeat(rng.normal(0, 3000, size // 5000 + 1), 5000)[:size]


def machine_signal(size: int, form: str = "float64", seed: int = 7) -> np.ndarray:
    """A resonance driven by heavy-tailed knocks, on a level that now and then jumps.

    No kernel was tuned on it.
    """
    return in_form(_machine_signal(size, seed), form)


def in_form(values: np.ndarray, form: str) -> np.ndarray:
    """A copy in a dtype, or as every other item of a longer array."""
    return np.repeat(values, 2, axis=-1)[..., ::2] if form == "strided" else values.astype(form)


def share_of_range(y: np.ndarray, share: float) -> float:
    return share * (float(y.max()) - float(y.min()))


def uneven_times(size: int, kind: str) -> np.ndarray:
    """Positions 1 to 8 apart, as "floats" or as "datetimes"."""
    steps = np.random.default_rng(0).integers(1, 9, size).cumsum()
    return steps.astype({"floats": float, "datetimes": "M8[ms]"}[kind])


def data_folder() -> Path | None:
    """The recorded data; docs/benchmarks.md gives its layout."""
    folder = os.environ.get("TSDISTILL_DATA")
    return Path(folder) if folder else None


def recorded(path: str = "") -> Path:
    """A path in the data folder. Without that folder the row is skipped."""
    return (data_folder() or pytest.skip("TSDISTILL_DATA is not set")) / path
