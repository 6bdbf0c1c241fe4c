"""Write detector_version_2.json. Run it with tsdistill 0.2.0 and the oldest supported NumPy."""

import base64
import json
import pickle
import tempfile
import zlib
from pathlib import Path

import numpy as np

import tsdistill as td

CUT = 200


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


def as_text(data):
    return base64.b64encode(zlib.compress(data, 9)).decode()


if __name__ == "__main__":
    y, path = recording(), Path(tempfile.mkdtemp(), "file.npz")
    td.RPFBDetector(seed=0, nan_policy="omit").fit(y[:, :1500]).save(path)
    arrays = dict(np.load(path))
    # Few and coarse prototypes keep the file small.
    arrays["memories"] = np.tile(np.round(arrays["memories"][:, :, :16] * 4) / 4, (32, 1))
    arrays["tolerances"][:, 23:] *= 6
    np.savez(path, **arrays)
    detector, later = td.load(path), y[:, 1500:]
    stream = detector.stream()
    stream.update(later[:, :CUT])
    stream.save(path)
    stored = {
        "checkpoint": as_text(path.read_bytes()),
        "pickle": as_text(pickle.dumps(detector)),
        "later": as_text(later.astype("<f8").tobytes()),
        "scores": as_text(detector.anomaly_score(later).astype("<f4").tobytes()),
    }
    Path(__file__).with_name("detector_version_2.json").write_text(json.dumps(stored, indent=0))
