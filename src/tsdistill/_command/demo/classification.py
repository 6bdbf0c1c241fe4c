"""Train, distil and score a classifier on generated bearing vibration."""

from __future__ import annotations

import time

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.bank import FilterBank
from tsdistill.rpfb.classifier import RPFBClassifier

_SAMPLE_RATE = 12_000
_N_STEPS = 2048
_CASES_PER_CLASS = 50
# Impacts per turn of the shaft, and the frequency in Hz at which they make the housing ring.
_FAULTS = {"outer race": (3.6, 2900), "inner race": (5.4, 3100), "ball": (2.4, 3300)}


def report() -> str:
    """Return a small table: a whole bank and a distilled one, scored on new recordings."""
    rng = np.random.default_rng(0)
    (X, y), (X_test, y_test) = _recordings(rng), _recordings(rng)
    lines = [
        f"Bearing faults: {len(_FAULTS) + 1} classes, {len(y)} generated recordings of "
        f"{_N_STEPS} samples to train on and {len(y_test)} to test",
        f"{'filters':<22}{'accuracy':>9}{'fit':>10}{'predict':>10}",
    ]
    for name, model in {
        "all 512": RPFBClassifier(512, seed=0),
        "distilled to 64": RPFBClassifier(512, keep=64, method="ridge", seed=0),
    }.items():
        started = time.perf_counter()
        model.fit(X, y)
        fitted = time.perf_counter()
        accuracy = model.score(X_test, y_test)
        fit_ms, predict_ms = 1e3 * (fitted - started), 1e3 * (time.perf_counter() - fitted)
        lines.append(f"{name:<22}{accuracy:>9.1%}{fit_ms:>7.0f} ms{predict_ms:>7.0f} ms")
    return "\n".join(lines)


def _recordings(rng: np.random.Generator) -> tuple[Array, Array]:
    """Shaft hum and noise at varying speeds; a fault adds a train of ringing impacts."""
    labels = np.repeat(["healthy", *_FAULTS], _CASES_PER_CLASS)
    turns_per_step = rng.uniform(28, 32, (len(labels), 1)) / _SAMPLE_RATE
    turns = turns_per_step * np.arange(_N_STEPS + 1) + rng.random((len(labels), 1))
    X = np.sin(2 * np.pi * turns[:, 1:]) + rng.normal(size=(len(labels), _N_STEPS))
    for name, (impacts_per_turn, ringing) in _FAULTS.items():
        impacts = np.diff(np.floor(impacts_per_turn * turns[labels == name]))
        housing = FilterBank([0.95 * np.exp(2j * np.pi * ringing / _SAMPLE_RATE)])
        X[labels == name] += housing.filter(impacts * rng.uniform(2, 4, impacts.shape))[..., 0]
    return X, labels
