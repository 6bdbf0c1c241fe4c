"""Ctrl-C, memory, fork and small stacks."""

import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import check_install
import signals
import tsdistill as td
from processes import IS_RELEASE, measures_memory, run_python, stopped_by_ctrl_c

PRELUDE = f"""
import sys, numpy as np, tsdistill as td
sys.path.append({str(Path(check_install.__file__).parent)!r})
def kib(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
"""


def endless(n):
    """Samples that take seconds to read, but no memory."""
    return np.broadcast_to(np.float32(1), n)


@pytest.mark.parametrize(
    "call",
    [
        lambda: td.nth_point(endless(10**11), n_points=9),
        lambda: td.rdp(endless(3 * 10**9), 1),
        lambda: td.rdp(endless(3 * 10**9), 1, offsets=np.arange(301) * 10**7, workers=2),
        lambda: td.rdp(endless(10**8), n_points=10**7),
        lambda: td.rdp_polyline(endless((10**8, 2)), 1),
        lambda: td.important_points(endless(3 * 10**9), delta=1),
        lambda: td.important_points(endless(3 * 10**9), delta=1, window=10**9),
        lambda: td.swinging_door(endless(3 * 10**9), 1),
        lambda: td.swinging_door(endless((3 * 10**9, 3)), 1, axis=0),
        lambda: td.deadband(endless(10**11), 1),
        lambda: td.pla(endless(10**9), 1),
        lambda: td.rdp(endless((10**9, 3)), 1, axis=0),
        lambda: td.rdp(endless(3 * 10**9), 1, workers=2),
        lambda: td.m4(endless(10**11), 4),
        lambda: td.minmax(endless(10**11), 4000, workers=2),
        lambda: td.lttb(endless(10**11), 3),
        lambda: td.ZoomIndex(endless(10**10)),
        lambda: td.visvalingam(np.sin(np.arange(5 * 10**6)), n_points=2),
        lambda: td.sax(endless(10**11), 2, 4),
        lambda: td.paa(endless(10**11), 2, x=endless(10**11)),
        lambda: td.paa(endless(10**11), 2, offsets=[0, 10**11]),
        lambda: td.paa(endless(10**11), 1),
        lambda: td.paa(endless(10**11), 10**9 // 7, workers=2),
        lambda: td.paa(endless((10**9, 100)), 2, axis=0, workers=2),
        lambda: td.rms_diff(endless(10**11), endless(10**11)),
        lambda: td.max_diff(endless((10**5, 10**6)), endless((10**5, 10**6)), axis=1),
    ],
)
@pytest.mark.slow
def test_ctrl_c_stops_a_long_call(call):
    n_threads, start = threading.active_count(), time.process_time()
    with stopped_by_ctrl_c(0.15):
        call()
    assert not IS_RELEASE or time.process_time() - start < 3  # a second for each thread, and slack
    assert threading.active_count() <= n_threads


@measures_memory
@pytest.mark.slow
def test_a_call_that_cannot_fit_raises_memory_error():
    code = """
import resource
y = np.broadcast_to(1.0, 10**9)
limit = kib("VmSize") * 1024 + 12 * 10**8  # room for a mark per sample, but for little else
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for call in (
    lambda: td.rdp(y, 1),
    lambda: td.rdp_importance(y),
    lambda: td.rdp_polyline(np.broadcast_to(1.0, (10**8, 3)), 1),
    lambda: td.important_points(y, 2, window=10**9 - 5),
    lambda: td.paa(y, level=1),
    lambda: td.paa_inverse([1], 10**9),
    lambda: td.reconstruct(y, [0]),
    lambda: td.restore([0, 1], [0, 1], y),
    lambda: td.rdp(np.broadcast_to(1.0, (10**9, 3)), 1, axis=0),
    lambda: td.m4(y, 10**9 - 1),
    lambda: td.lttb(y, 10**9 - 1),
    lambda: td.ZoomIndex(np.broadcast_to(1.0, 10**12)),
    lambda: td.visvalingam(y, 1),
    lambda: td.sax(y, 10**9, 4),
):
    try:
        call()
    except MemoryError:
        print(*td.rdp([0, 5, 0], 1), end=";")
"""
    assert run_python(PRELUDE + code) == "0 1 2;" * 14


@measures_memory
@pytest.mark.parametrize(
    "dtype", ["f4", *(pytest.param(dtype, marks=pytest.mark.slow) for dtype in ("f8", "i2"))]
)
def test_input_is_not_copied_and_no_x_is_made(dtype):
    code = f"""
y = np.tile((np.sin(np.arange(10_000) / 300) * 999).astype({dtype!r}), 1000)
before = kib("VmHWM")
for call in (td.rdp, td.swinging_door):
    call(y, 50)
td.rdp(y, n_points=1000, distance="segment"), td.nth_point(y, 1000), td.paa(y, 777)
td.deadband(y, 50), td.m4(y, 1000), td.lttb(y, 1000), td.ZoomIndex(y).select(99), td.sax(y, 777, 4)
td.important_points(y, delta=9), td.important_points(y, 2, window=99), td.rms_diff(y, y[::-1])
print((kib("VmHWM") - before) * 1024 / len(y))
"""
    assert float(run_python(PRELUDE + code)) < 3.5  # bytes a sample: marks and boxes


@measures_memory
@pytest.mark.slow
def test_ten_thousand_calls_leak_nothing():
    code = """
steps = np.arange(1500)
good, x = steps % 5 * 3.0 + steps, steps.astype("M8[s]")
bad = np.r_[good[1:], np.nan]
def call_all():
    for y in (good, bad):
        calls = [  # not a tuple: CPython 3.11 never reuses those of 20 items
            lambda: td.rdp(y, 1, x=x),
            lambda: td.rdp(y, n_points=9, offsets=[0, 700, 1500]),
            lambda: td.rdp_polyline(y.reshape(-1, 3), 1),
            lambda: td.important_points(y, n_points=9),
            lambda: td.important_points(y, 1.1, window=200),
            lambda: td.SwingingDoor(1).update(y, x),
            lambda: td.nth_point(y, 3),
            lambda: td.paa(y, 7),
            lambda: td.reconstruct(y, [0, 9, 5]),
            lambda: td.max_diff(y, good),
            lambda: td.rdp(y.reshape(-1, 3), 1, axis=0),
            lambda: td.deadband(y, 1, x=x),
            lambda: td.pla(y, 1),
            lambda: td.StreamReducer(1).update(steps % 3, y, x),
            lambda: td.m4(y, 40, x=x),
            lambda: td.lttb(y, 40),
            lambda: td.ZoomIndex(y).select(8),
            lambda: td.visvalingam(y[-200:], 1),
            lambda: td.sax(y, 7, 4, x=x),
            lambda: td.restore(x, y, x, nan_policy="raise"),
        ]
        for call in calls:
            try:
                call()
            except ValueError:
                pass
def usage():
    # The interpreter's own caches hold a number of blocks that differs from run to run.
    sys._clear_internal_caches() if sys.version_info >= (3, 13) else sys._clear_type_cache()
    return np.array([kib("VmRSS"), sys.getallocatedblocks(), *map(sys.getrefcount, (good, bad, x))])
for _ in range(50):
    call_all()
before = usage()
for _ in range(500):
    call_all()
print(*usage() - before)
"""
    kib, blocks, *references = map(int, run_python(PRELUDE + code).split())
    assert kib < 300
    assert blocks < 100
    assert references == [0, 0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.slow
def test_workers_run_again_after_fork():
    code = """
import os, check_install
y = np.random.default_rng(0).normal(size=4_000_000).cumsum()
def compute():
    batch = td.rdp(y, 9, offsets=[0, 10**6, len(y)], workers=2)
    return [result.tobytes() for result in (batch, *check_install.results())]
expected = compute()
if os.fork() == 0:
    os._exit(compute() != expected)
print(os.wait()[1], compute() == expected)
"""
    assert run_python(PRELUDE + code) == "0 True"


def test_every_kernel_runs_on_a_small_stack(each_level):
    y = (signals.periodic(300_000, 10)["sine + trend"] * 999).astype("i2")

    def compute():
        return [
            td.rdp(y, 1, distance="segment"),
            td.rdp_polyline(y.reshape(-1, 3)[:9000], 1),
            td.important_points(y, 2, window=999),
            td.swinging_door(y, 1),
            *(td.paa(y.reshape(-1, n_inner), 7, axis=0) for n_inner in (1, 100)),
            td.paa(y, 9999),
            td.compare(y, 99)["paa"].approximation,
            *check_install.results(),
        ]

    results = []
    usual = threading.stack_size(128 * 1024)
    try:
        thread = threading.Thread(target=lambda: results.extend(compute()))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert [result.tobytes() for result in results] == [result.tobytes() for result in compute()]


def test_another_thread_may_write_into_the_input():
    """Any result or exception will do, but not a crash."""
    code = """
        import contextlib, sys, threading, time, numpy as np, tsdistill as td
        n, rng = 20_000, np.random.default_rng(0)
        clean = rng.normal(size=n).cumsum(), np.arange(n), np.arange(0, n, 4), np.arange(n)
        y, x, kept, at = arrays = [array.copy() for array in clean]
        calls = [
            lambda: td.reconstruct(y, kept, x=x),
            lambda: td.restore(x, y, at, max_gap=3),
            lambda: td.restore(kept, y[::4], at),
            lambda: td.rms_diff(y, x),
            lambda: td.nth_point(y, 3),
            lambda: td.rdp(y, 1, x=x, max_gap=5),
        ]

        def spoil():
            while not done.is_set():
                for array, values in zip(arrays, clean):
                    first = rng.integers(-2000, len(array)).clip(0)
                    array[first : first + 2000 : 7] = rng.choice([-(2**62), 2**62, 0, n])
                    time.sleep(0)
                    array[first : first + 2000] = values[first : first + 2000]

        sys.setswitchinterval(1e-5)
        done = threading.Event()
        threading.Thread(target=spoil).start()
        for call in calls:
            stop = time.monotonic() + 0.04
            while time.monotonic() < stop:
                with contextlib.suppress(Exception), np.errstate(all="ignore"):
                    call()
        done.set()
        print("alive")
    """
    assert run_python(code) == "alive"
