"""Write detector_version_N.json. Run it with N, on the release that wrote that format.

Use the oldest supported NumPy. The file then never changes, since every later release must open it.
"""

import base64
import json
import pickle
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import tsdistill as td

N_HEALTHY = 1500
CUTS = {2: 200, 3: 2020}  # later steps before the checkpoint


def recording():
    """A tone, a channel that follows it, and a constant; with a fault in each after step 1,500."""
    steps = np.arange(2700)
    noise = np.random.default_rng(0).normal(0, 0.6, (2, len(steps)))
    y = np.array(
        [np.sin(steps / 4) + noise[0] / 8, np.sin(steps / 4) + noise[1] / 8, 0 * steps + 5]
    )
    y[0, 1750:1850] += 0.3
    y[1, 2000:2050] = y[1, 2000]
    y[2, 2650] = 5.1
    y[0, 1698:1702] = np.nan
    return y


def hourly(y):
    times = pd.date_range("2024-01-01", periods=y.shape[1], freq="60min", tz="Europe/Berlin")
    return pd.DataFrame(y.T, times, ["load", "meter"])


def office():
    """A daily load with a glitch, a dead day and a lasting shift; and a meter that stalls."""
    rng, times = np.random.default_rng(0), hourly(np.zeros((2, 3900))).index
    y = np.array([80 * (times.hour // 12) + rng.integers(16, size=3900), rng.poisson(20, 3900)])
    y[0, 700], y[0, 2028:2050], y[1, 2500:2540] = -9999, y[0, 2028:2050] % 80, 0
    y[0, 3500:] += 60
    return np.array([y[0], y[1].cumsum()], float)


def as_text(data):
    return base64.b64encode(zlib.compress(data, 9)).decode()


if __name__ == "__main__":
    version, path = int(sys.argv[1]), Path(tempfile.mkdtemp(), "file.npz")
    if version == 2:
        y, options, n_shapes = recording(), {"nan_policy": "omit"}, 7
        healthy, later, first = y[:, :N_HEALTHY], y[:, N_HEALTHY:], y[:, N_HEALTHY:][:, : CUTS[2]]
    else:
        y, options, n_shapes = office(), {"adapt": 50}, 6
        healthy, later = hourly(y)[:N_HEALTHY], hourly(y)[N_HEALTHY:]
        first = later[: CUTS[3]]
    td.RPFBDetector(seed=0, **options).fit(healthy).save(path)
    arrays = dict(np.load(path))
    # Few and coarse prototypes keep the file small.
    arrays["memories"] = np.tile(np.round(arrays["memories"][:, :, :16] * 4) / 4, (32, 1))
    arrays["tolerances"][:, -n_shapes:] *= 6
    np.savez(path, **arrays)
    detector = td.load(path)
    stream = detector.stream()
    stream.update(first)
    stream.save(path)
    stored = {
        "checkpoint": as_text(path.read_bytes()),
        "pickle": as_text(pickle.dumps(detector)),
        "later": as_text(y[:, N_HEALTHY:].astype("<f8").tobytes()),
        "scores": as_text(detector.anomaly_score(later).astype("<f4").tobytes()),
    }
    target = Path(__file__).with_name(f"detector_version_{version}.json")
    target.write_text(json.dumps(stored, indent=0))
