"""The detector's stream, and storing both."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import faults
import tsdistill as td
from processes import measures_memory, run_python, stopped_by_ctrl_c

RECORDING = faults.FAULTS["broken relation"](np.random.default_rng(0))
Y = RECORDING[:, 5400:6400].copy()
Y[0, 100:103] = Y[:, 300:350] = np.nan


@pytest.fixture(scope="module")
def detector():
    healthy = pd.DataFrame(RECORDING[:, :5000].T, columns=["in", "out"])
    return td.RPFBDetector(adapt=100, axis=-1, seed=0, nan_policy="omit").fit(healthy)


@pytest.fixture(params=["file", "pickle", "copy"])
def restored(request, tmp_path):
    def through_a_file(stored):
        stored.save(tmp_path / "model")
        return td.load(tmp_path / "model")

    ways = {"file": through_a_file, "pickle": lambda stored: pickle.loads(pickle.dumps(stored))}
    return ways.get(request.param, copy.deepcopy)


@given(cuts=st.lists(st.integers(0, 1000)).map(sorted))
def test_any_chunking_equals_the_whole(detector, cuts):
    stream = detector.stream()
    scores = [stream.update(chunk) for chunk in np.split(Y, cuts, axis=1)]
    assert_array_equal(np.concatenate(scores), detector.anomaly_score(Y))
    assert stream.n_steps == 1000
    assert stream.explain().tolist() == detector.explain(Y)[-1:].tolist() != []


def test_step_by_step(detector):
    stream = detector.stream()
    assert stream.update([]).shape == (0,)
    assert_array_equal([stream.update(step)[0] for step in Y.T], detector.anomaly_score(Y))


def test_a_detector_is_restored(detector, restored):
    twin = restored(detector)
    assert (twin.channel_names, twin.nan_policy, twin.adapt) == (["in", "out"], "omit", 100)
    assert_array_equal(twin.anomaly_score(Y), detector.anomaly_score(Y))


@pytest.mark.parametrize("cut", [0, 101, 340, 703])
def test_a_stream_resumes(detector, restored, cut):
    stream = detector.stream()
    stream.update(Y[:, :cut])
    twin = restored(stream)
    for resumed in (stream, twin):
        assert_array_equal(resumed.update(Y[:, cut:]), detector.anomaly_score(Y)[cut:])


def test_a_stream_is_restored_after_a_wild_sample(restored):
    stream = td.RPFBDetector().fit(np.zeros(300)).stream()
    stream.update([1e300, -1e300])
    assert restored(stream).update([0]) == stream.update([0])


def test_an_unfitted_detector_is_pickled_but_not_saved(tmp_path):
    assert pickle.loads(pickle.dumps(td.RPFBDetector(axis=0))).fit(RECORDING.T).n_channels == 2
    with pytest.raises(ValueError, match="not fitted"):
        td.RPFBDetector().save(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("memories", lambda array: array[:, :, :64]),
        ("tolerances", np.zeros_like),
        ("strides", np.zeros_like),
        ("poles", np.zeros_like),
        ("weights", lambda array: array * np.nan),
        ("alarm_state", lambda array: array + 9),
        ("forecast_state", lambda array: array[1:]),
    ],
)
def test_an_inconsistent_file_names_its_array(detector, tmp_path, name, change):
    detector.stream().save(tmp_path / "stream.npz")
    with np.load(tmp_path / "stream.npz") as file:
        np.savez(tmp_path / "changed.npz", **{**file, name: change(file[name])})
    with pytest.raises(ValueError, match=f"inconsistent.*'{name}'"):
        td.load(tmp_path / "changed.npz")


def test_a_stream_keeps_its_fit(detector):
    refitted = copy.deepcopy(detector)
    stream = refitted.stream()
    refitted.fit(np.zeros(300))
    assert_array_equal(stream.update(Y), detector.anomaly_score(Y))


def test_a_refused_or_interrupted_chunk_changes_nothing(detector):
    stream = detector.stream()
    stream.update(Y[:, :500])
    for bad in (Y[0], np.c_[Y, [0, np.inf]]):
        with pytest.raises(ValueError, match="chunk"):
            stream.update(bad)
    with stopped_by_ctrl_c(0.05):
        stream.update(np.broadcast_to(np.int8(1), (2, 10**8)))
    assert_array_equal(stream.update(Y[:, 500:]), detector.anomaly_score(Y)[500:])


def test_threads_take_turns(detector):
    stream, chunk = detector.stream(), RECORDING[:, :200]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stream.update, [chunk] * 20))
    assert_array_equal(stream.update(chunk), detector.anomaly_score(np.tile(chunk, 21))[-200:])


@measures_memory
def test_after_a_fork_and_under_a_memory_cap():
    code = """
        import os, resource, numpy as np, tsdistill as td
        y = np.random.default_rng(0).normal(size=1000)
        detector = td.RPFBDetector(seed=0).fit(y)
        before = detector.anomaly_score(y)
        if os.fork() == 0:
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (50 << 20),) * 2)
            try:
                detector.anomaly_score(np.broadcast_to(np.int8(1), 10**8))
            except MemoryError:
                os._exit(0 if np.array_equal(detector.anomaly_score(y), before) else 1)
            os._exit(2)
        print(os.wait()[1])
    """
    assert run_python(code) == "0"
