"""SwingingDoor, the stream of one series."""

import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import signals
import tsdistill as td


def drain(stream, chunks):
    parts = [stream.update(*chunk) for chunk in chunks] + [stream.flush()]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@pytest.mark.parametrize("size", [7, 1000, 5000])
def test_chunks_equal_the_whole_where_the_look_ahead_is_capped(size):
    y = np.r_[np.zeros(9000), np.tile([0.99, -0.99], 6000), signals.walk(3000)]
    y[9000:21000] += 1e-7
    chunks = [(y[start : start + size],) for start in range(0, len(y), size)]
    assert_array_equal(drain(td.SwingingDoor(1), chunks)[0], td.swinging_door(y, 1))


def test_memory_stays_bounded():
    stream = td.SwingingDoor(1)
    stream.update(np.zeros(10))
    for _ in range(50):
        stream.update(np.tile([0.99, -0.99], 5000))
        assert len(pickle.dumps(stream)) < 110_000


def test_stamps_come_back_as_they_went_in():
    y = signals.walk(300).astype("f4")
    x = np.datetime64("2024-01-01", "ns") + np.arange(300).astype("m8[s]")
    kept = td.swinging_door(y, 1, x=x)
    chunks = [(y[:0], x[:0]), (y[:100], x[:100].astype("M8[s]")), ([], []), (y[100:], x[100:])]
    x_kept, y_kept = drain(td.SwingingDoor(1), chunks)
    assert_array_equal(x_kept, x[kept], strict=True)
    assert_array_equal(y_kept, y[kept], strict=True)


def test_whole_stamps_may_be_followed_by_fractions():
    chunks = [([0, 1], [10, 11]), ([1.5, 2.5], [11.5, 12.5]), ([3, 0], [13, 14])]
    assert drain(td.SwingingDoor(0.01), chunks)[0].tolist() == [10, 13, 14]


@pytest.mark.parametrize(
    "bad",
    [
        ([1, np.nan], [200, 201]),
        ([1, np.inf], [200, 201]),
        ([1, 2], [5, 201]),
        ([1, 2], [201, 200]),
        ([1, 2], [200]),
        ([1, 2], np.zeros(2, "M8[s]")),
        ([1, 2],),
        ([[1, 2]], [200]),
    ],
)
def test_a_refused_chunk_changes_nothing(bad):
    y, x, stream = signals.walk(300), np.arange(300), td.SwingingDoor(1)
    early = stream.update(y[:100], x[:100])[0]
    with pytest.raises((ValueError, TypeError)):
        stream.update(*bad)
    late = drain(pickle.loads(pickle.dumps(stream)), [(y[100:], x[100:])])[0]
    assert_array_equal(np.r_[early, late], td.swinging_door(y, 1))


def test_the_stream_goes_on_after_a_flush():
    stream = td.SwingingDoor(1)
    assert len(stream.flush()[0]) == 0
    assert drain(stream, [([0, 0, 0],)])[0].tolist() == [0, 2]
    assert len(stream.flush()[0]) == 0
    assert drain(stream, [([0, 0, 9],)])[0].tolist() == [4, 5]


def test_results_are_named_and_forget_starts_anew():
    stream = td.SwingingDoor(1)
    assert stream.update([5, 5], [1, 10**9])._fields == stream.flush()._fields == ("x", "y")
    with pytest.raises(ValueError, match="call forget"):
        stream.update([6], [2])
    stream.forget()
    assert stream.update([6], [2]).x.tolist() == [2]


def test_the_caller_may_reuse_its_buffer():
    y, stream, buffer, kept = signals.walk(400), td.SwingingDoor(2), np.empty(20), []
    for chunk in y.reshape(-1, 20):
        buffer[:] = chunk
        kept.append(stream.update(buffer)[1])
    assert_array_equal(np.concatenate([*kept, stream.flush()[1]]), y[td.swinging_door(y, 2)])


def test_omitted_gaps():
    y = signals.walk(300)
    y[:12] = y[50:90] = np.nan
    chunks = [(chunk,) for chunk in y.reshape(-1, 10)]
    kept = drain(td.SwingingDoor(1, nan_policy="omit"), chunks)[0]
    assert_array_equal(kept, td.swinging_door(y, 1, nan_policy="omit"))


def test_threads_lose_no_chunk():
    stream = td.SwingingDoor(1)

    def feed():
        for _ in range(200):
            stream.update(np.zeros(1000))

    threads = [threading.Thread(target=feed) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert stream.flush()[0].tolist() == [399_999]
