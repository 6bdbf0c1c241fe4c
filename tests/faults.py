"""Healthy signals, and faults to put into them: for the detector's tests and its benchmark."""

import numpy as np
from scipy.signal import lfilter


def autoregressive(rng, n, *feedback):
    return lfilter([1], [1, *(-np.array(feedback))], rng.normal(size=n + 2000))[2000:]


def tone(rng, n, period):
    return np.sin(2 * np.pi * (np.arange(n) / period + rng.random()))


def beats(phases):
    """A narrow pulse and a wide one in each cycle."""
    within = phases % 1
    return np.exp(-(((within - 0.2) / 0.03) ** 2)) + 0.4 * np.exp(-(((within - 0.55) / 0.08) ** 2))


#: Each makes n steps from a generator.
HEALTHY = {
    "white noise": lambda rng, n: rng.normal(size=n),
    "heavy-tailed noise": lambda rng, n: rng.standard_t(5, n),
    "very heavy-tailed noise": lambda rng, n: rng.standard_t(3, n),
    "log-normal noise": lambda rng, n: rng.lognormal(size=n),
    "sparse counts": lambda rng, n: rng.poisson(0.3, n),
    "counter": lambda rng, n: rng.poisson(20, n).cumsum(),
    "heavy-tailed noise, 4 channels": lambda rng, n: rng.standard_t(5, (4, n)),
    "white noise, 8 channels": lambda rng, n: rng.normal(size=(8, n)),
    "pure tone": lambda rng, n: tone(rng, n, 37.3),
    "tone in noise": lambda rng, n: tone(rng, n, 50) + rng.normal(0, 0.1, n),
    "three tones in noise": lambda rng, n: (
        tone(rng, n, 7.7) + tone(rng, n, 31) + tone(rng, n, 140) + rng.normal(0, 0.05, n)
    ),
    "autoregressive, 0.9": lambda rng, n: autoregressive(rng, n, 0.9),
    "autoregressive, 0.99": lambda rng, n: autoregressive(rng, n, 0.99),
    "autoregressive, resonant": lambda rng, n: autoregressive(rng, n, 1.8, -0.95),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "rounded noise": lambda rng, n: np.round(autoregressive(rng, n, 0.9) / 3),
}

N_STEPS, START, STOP = 8000, 6000, 6300
_STEPS = np.arange(N_STEPS)
_DURING = (_STEPS >= START) & (_STEPS < STOP)


def _noise(rng, deviation=0.05):
    return rng.normal(0, deviation, N_STEPS)


def _stuck(y):
    return np.where(_DURING, y[START], y)


def _related(rng, delay):
    first, other = (autoregressive(rng, N_STEPS, 0.9) for _ in range(2))
    return np.array([first, np.where(_DURING, other, np.roll(first, delay)) + _noise(rng, 0.3)])


#: Each makes N_STEPS steps, with a fault that begins at START and is over by STOP.
FAULTS = {
    "spike in a tone": lambda rng: tone(rng, N_STEPS, 50) + _noise(rng) + 0.5 * (_STEPS == START),
    "spike in noise": lambda rng: _noise(rng, 1) + 9 * (_STEPS == START),
    "changed shape": lambda rng: (
        _noise(rng) + np.clip(tone(rng, N_STEPS, 60), -1, np.where(_DURING, 0.5, 1))
    ),
    "changed rhythm": lambda rng: (
        beats(np.cumsum(np.where(_DURING, 1.2, 1) / 80)) + _noise(rng, 0.02)
    ),
    "missed beat": lambda rng: (
        beats(_STEPS / 100) * (_STEPS // 100 != START // 100) + _noise(rng, 0.02)
    ),
    "new tone in a tone": lambda rng: (
        tone(rng, N_STEPS, 50) + _noise(rng, 0.1) + 0.2 * _DURING * tone(rng, N_STEPS, 9)
    ),
    "new tone in noise": lambda rng: _noise(rng, 1) + 1.2 * _DURING * tone(rng, N_STEPS, 14),
    "shift of a tone": lambda rng: tone(rng, N_STEPS, 50) + _noise(rng, 0.1) + 0.3 * _DURING,
    "shift of noise": lambda rng: _noise(rng, 1) + 1.0 * _DURING,
    "louder noise": lambda rng: _noise(rng, 1) * (1 + _DURING),
    "stuck in a tone": lambda rng: _stuck(tone(rng, N_STEPS, 50) + _noise(rng)),
    "stuck in noise": lambda rng: _stuck(autoregressive(rng, N_STEPS, 0.9)),
    "broken relation": lambda rng: _related(rng, 0),
    "broken delayed relation": lambda rng: _related(rng, 5),
}
