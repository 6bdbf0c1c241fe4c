"""RPFBDetector, beside stumpy's matrix profile of the later samples against the healthy ones."""

from functools import partial

import numpy as np

import tsdistill as td
from harness import Calls, case
from inputs import machine_signal
from tsdistill import baseline

WINDOW = 100


def fit_and_score(y, adapt=None):
    """Learn from the first third, and score the rest."""
    healthy, later = np.split(y, [y.shape[-1] // 3], axis=-1)
    return lambda: td.RPFBDetector(adapt=adapt, seed=0).fit(healthy).anomaly_score(later)


def matrix_profile(y):
    import stumpy

    healthy, later = np.split(y, [len(y) // 3])
    stumpy.stump(later[:500], WINDOW, healthy[:500], ignore_trivial=False)  # compiles it
    return partial(stumpy.stump, later, WINDOW, healthy, ignore_trivial=False)


@case(sizes=[30_000], against=["stumpy"], target=10, target_rate=1e6, rounds=3)
def beside_a_matrix_profile(size):
    y = machine_signal(size)
    return Calls(fit_and_score(y), peers={"stumpy": matrix_profile(y)}, n_samples=size)


@case(sizes=[10**6], target_rate=1e6, rounds=3, adapt=[None, 100])
def fit_and_score_a_long_recording(size, adapt):
    return Calls(fit_and_score(machine_signal(size), adapt), n_samples=size)


@case(sizes=[1, 16], target_seconds=50e-6, adapt=[None, 100])
def detector_update(size, adapt):
    y = machine_signal(10**5)
    return Calls(partial(td.RPFBDetector(adapt=adapt, seed=0).fit(y).stream().update, y[:size]))


@case(sizes=[3000, 30_000], n_channels=[1, 8])
def fit_and_score_channels(size, n_channels):
    y = machine_signal(size * n_channels).reshape(n_channels, size)
    return Calls(fit_and_score(y), n_samples=y.size)


@case(sizes=[1000, 10**6], against=["baseline"], form=["float64", "int16"])
def anomaly_score(size, form):
    detector, y = td.RPFBDetector(seed=0).fit(machine_signal(10**5)), machine_signal(size, form)
    twin = partial(baseline.anomaly_score, detector, y) if size <= 1000 else None
    return Calls(partial(detector.anomaly_score, y), twin, n_samples=size)
