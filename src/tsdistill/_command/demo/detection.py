"""Learn from a healthy generated pump, and find the faults in a later recording."""

from __future__ import annotations

import time

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.detector import RPFBDetector

_N_HEALTHY, _N_LATER = 10_000, 20_000
_STEPS_PER_STROKE = 70
_KNOCK, _WEAK_STROKES, _STUCK = slice(4000, 4001), slice(9000, 9300), slice(15_000, 15_200)
_FAULTS = {"a knock": _KNOCK, "weak strokes": _WEAK_STROKES, "a stuck sensor": _STUCK}


def report() -> str:
    """Return a small table: where each fault begins, and the first alarm from there on."""
    rng = np.random.default_rng(0)
    healthy, later = _pressure(_N_HEALTHY, rng), _pressure(_N_LATER, rng)
    later[_KNOCK] += 0.6
    later[_WEAK_STROKES] = np.minimum(later[_WEAK_STROKES], 0.5 + rng.normal(0, 0.03, 300))
    later[_STUCK] = later[_STUCK.start]

    started = time.perf_counter()
    starts = RPFBDetector(seed=0).fit(healthy).events(later)[:, 0]
    milliseconds = 1e3 * (time.perf_counter() - started)
    lines = [
        f"Early warning: {_N_HEALTHY:,} healthy samples of a generated pump learnt, and "
        f"{_N_LATER:,} later ones scored, in {milliseconds:.0f} ms",
        f"{'fault':<22}{'begins at':>10}{'alarm at':>10}",
    ]
    for name, steps in _FAULTS.items():
        found = starts[(starts >= steps.start) & (starts < steps.stop + _STEPS_PER_STROKE)]
        lines.append(f"{name:<22}{steps.start:>10,}{f'{found[0]:,}' if len(found) else 'none':>10}")
    return "\n".join(lines)


def _pressure(n_steps: int, rng: np.random.Generator) -> Array:
    """Strokes at a slightly uneven pace, with noise."""
    angles = 2 * np.pi * np.cumsum(rng.normal(1, 0.02, n_steps)) / _STEPS_PER_STROKE
    return np.sin(angles) + 0.3 * np.sin(2 * angles + 1) + rng.normal(0, 0.03, n_steps)
