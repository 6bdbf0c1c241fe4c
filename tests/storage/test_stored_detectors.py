"""The detectors and checkpoints that make_stored_detector.py stored in formats 2 and 3."""

import base64
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill._storage import arrays_of


def stored(version):
    texts = json.loads(Path(__file__).with_name(f"detector_version_{version}.json").read_text())
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in texts.items()}


STORED = stored(2)
LATER = np.frombuffer(STORED["later"]).reshape(3, -1)
OLD_SCORES = np.frombuffer(STORED["scores"], "<f4")
CUT = 200  # steps before the checkpoint


@pytest.fixture
def path(tmp_path):
    (tmp_path / "old.npz").write_bytes(STORED["checkpoint"])
    return tmp_path / "old.npz"


def test_a_detector_keeps_its_levels_and_its_alarms(path):
    detector = pickle.loads(STORED["pickle"])
    assert detector.get_params() == {
        "adapt": None,
        "axis": None,
        "seed": None,
        "nan_policy": "omit",
    }
    with np.load(path) as old:
        for name in ("usual", "tolerances"):
            assert_array_equal(np.delete(arrays_of(detector)[name], [5, 6], 1), old[name][:, :29])
    scores, events = detector.anomaly_score(LATER), detector.explain(LATER)
    assert_allclose(scores[:250], OLD_SCORES[:250], atol=0.1)
    assert_array_equal(events.start, [a + np.argmax(OLD_SCORES[a:] > 1) for a in (0, 495, 1140)])
    assert events.channel.tolist() == [0, 1, 2]
    detector.save(path)
    assert_array_equal(td.load(path).anomaly_score(LATER), scores)


def test_a_stream_goes_on_in_the_middle_of_a_gap(path):
    stream = td.load(path)
    assert stream.n_steps == CUT
    whole = pickle.loads(STORED["pickle"]).anomaly_score(LATER)
    scores = stream.update(LATER[:, CUT:])
    assert_allclose(scores[:20], whole[CUT : CUT + 20], rtol=1e-6)
    assert_allclose(scores, whole[CUT:], atol=0.01)


@pytest.mark.parametrize("name", ["usual", "resonance_state", "peaks"])
def test_an_inconsistent_file_names_its_array(path, name):
    with np.load(path) as old:
        arrays = {**old, name: old[name][1:]}
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=f"inconsistent.*'{name}'"):
        td.load(path)


def test_version_3_gives_the_scores_that_it_gave(tmp_path):
    files, cut = stored(3), 2020
    times = pd.date_range("2024-01-01", periods=3900, freq="60min", tz="Europe/Berlin")[1500:]
    later = pd.DataFrame(np.frombuffer(files["later"]).reshape(2, -1).T, times, ["load", "meter"])
    scores, detector = np.frombuffer(files["scores"], "<f4"), pickle.loads(files["pickle"])
    assert (detector.adapt, detector.glitches_.tolist()) == (50, [[0, 0, 700]])
    assert_allclose(detector.anomaly_score(later), scores, 1e-4, 1e-4)
    (tmp_path / "stream.npz").write_bytes(files["checkpoint"])
    stream = td.load(tmp_path / "stream.npz")
    assert stream.explain().start.tolist() == [2000]
    assert_allclose(stream.update(later[cut:]), scores[cut:], 1e-4, 1e-4)
