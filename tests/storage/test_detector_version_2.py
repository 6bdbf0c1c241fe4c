"""A detector and a checkpoint that tsdistill 0.2.0 stored."""

import base64
import json
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill._storage import arrays_of

TEXTS = json.loads(Path(__file__).with_name("detector_version_2.json").read_text())
STORED = {name: zlib.decompress(base64.b64decode(text)) for name, text in TEXTS.items()}
LATER, OLD_SCORES = (
    np.frombuffer(STORED["later"]).reshape(3, -1),
    np.frombuffer(STORED["scores"], "<f4"),
)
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
