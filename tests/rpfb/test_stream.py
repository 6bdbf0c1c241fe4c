import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsdistill as td


def test_an_empty_chunk_keeps_the_state():
    stream = td.FilterBank([0.5]).stream()
    assert [stream.update(chunk).ravel().tolist() for chunk in ([1], [], [0])] == [[1], [], [0.5]]


@given(
    cuts=st.lists(st.integers(0, 1500), max_size=8).map(sorted),
    n_filters=st.sampled_from([1, 7, 40]),
    leading=st.sampled_from([(), (2,), (2, 3)]),
    dtype=st.sampled_from(["f4", "f8", "i2"]),
    output=st.sampled_from(["real", "complex"]),
)
def test_any_chunking_and_resuming_equals_one_shot(cuts, n_filters, leading, dtype, output):
    bank = td.FilterBank.random(n_filters, seed=0, max_radius=0.6)
    y = np.random.default_rng(0).normal(0, 50, (*leading, 1500)).astype(dtype)
    y[..., 100:1450] = 0  # long enough for the states to fade out
    stream, state, streamed, resumed = bank.stream(output=output), None, [], []
    for chunk in np.split(y, cuts, axis=-1):
        resumed.append(bank.stream(state=state).update(chunk, output=output))
        streamed.append(stream.update(chunk))
        state = stream.state
    expected = bank.filter(y, output=output)
    assert np.array_equal(np.concatenate(streamed, axis=-2), expected)
    assert np.array_equal(np.concatenate(resumed, axis=-2), expected)


def test_state_is_a_copy_both_ways():
    stream, state = td.FilterBank([0.5]).stream(), np.array([4 + 0j])
    stream.state = state
    state[0] = stream.state[0] = 100
    assert stream.update([0]).item() == 2
    assert state[0] == 100


def test_copies_and_pickles_go_their_own_way():
    stream = td.FilterBank([0.5]).stream(output="complex")
    stream.update([4])
    for twin in (copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream))):
        assert twin.update([0]).dtype == complex
        assert twin.state.tolist() == [2]
    assert stream.state.tolist() == [4]


@pytest.mark.parametrize("state", [[1], [1, 2, 3], 1, [np.nan, 0], [complex(0, np.inf), 0], "ab"])
def test_a_bad_state_is_refused(state):
    stream = td.FilterBank([0.5, 0.25]).stream(state=[4, 4])
    with pytest.raises((ValueError, TypeError), match="state"):
        stream.state = state
    assert stream.update([0]).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    "chunk", [[1, np.nan], [np.inf], np.ones((2, 3)), ["a"], np.float32([3e38, 3e38])]
)
def test_a_refused_chunk_leaves_the_stream_as_it_was(chunk):
    stream = td.FilterBank([0.5]).stream()
    stream.update([4])
    with pytest.raises((ValueError, TypeError), match="chunk"):
        stream.update(chunk)
    assert stream.update([0]).item() == 2


def test_a_huge_state_cannot_overflow_float32_unnoticed():
    with pytest.raises(ValueError, match="overflows"):
        td.FilterBank([0.5]).stream(state=[1e100]).update(np.float32([0]))


def test_updates_from_threads_take_turns():
    bank = td.FilterBank([1 - 1e-6] * 9)
    stream = bank.stream()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stream.update, np.ones((200, 1000))))
    assert np.array_equal(stream.state, bank.filter(np.ones(200_000), output="complex")[-1])


def test_a_stream_of_frames_keeps_its_axis_and_its_channels(tmp_path):
    bank, frame = td.FilterBank([0.5]), pd.DataFrame({"a": [4, 0], "b": [0, 2]})
    with pytest.raises(ValueError, match="axis=0"):
        bank.stream().update(frame)
    stream = bank.stream(axis=0)
    assert stream.update(frame[:1]).tolist() == [[[4], [0]]]
    stream.save(tmp_path / "stream")
    resumed = td.load(tmp_path / "stream")
    assert repr(resumed) == "<FilterStream of 1 filters, output='real', axis=0>"
    with pytest.raises(ValueError, match=r"\['b', 'a'\].*that order"):
        resumed.update(frame[["b", "a"]])
    with pytest.raises(ValueError, match=r"takes \(time, 2\)"):
        resumed.update(np.ones((1, 3)))
    assert resumed.update(frame[1:]).tolist() == [[[2], [2]]]
