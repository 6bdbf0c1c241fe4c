"""Threads, instruction sets, Ctrl-C, fork and memory."""

import os
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest

import tsdistill as td
from compressible import kinds, random_case
from processes import measures_memory, run_python, stopped_by_ctrl_c
from tsdistill._kernels import kernels


@pytest.mark.parametrize("shape", [(700_001,), (3, 180_000), (5000, 60)])
def test_workers_change_nothing(shape):
    y = np.resize(np.concatenate([y for _, y in kinds(40_000)]), shape)
    data = td.compress(y, 0.05)
    for workers in (2, 3, -1):
        assert td.compress(y, 0.05, workers=workers) == data
        assert td.decompress(data, workers=workers).tobytes() == td.decompress(data).tobytes()


def checksums():
    cases = [random_case(seed, (9000, 33_000) if seed < 40 else (70, 900)) for seed in range(300)]
    coded = [td.compress(*case) for case in cases]
    return [zlib.crc32(data[:-4] + td.decompress(data).tobytes()) for data in coded]


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_every_instruction_set_writes_the_same_bytes(level):
    folders = [str(Path(__file__).parents[k]) for k in (0, 1)]
    code = (
        f"import sys; sys.path += {folders}; import test_running; print(test_running.checksums())"
    )
    assert run_python(code, TSDISTILL_SIMD=level) == str(checksums())


def test_ctrl_c_stops_a_long_call():
    y = np.broadcast_to(np.random.default_rng(0).normal(size=50_000), (10**6, 50_000))
    for workers in (1, 2):
        with stopped_by_ctrl_c(0.05):
            td.compress(y, 3, workers=workers)


def test_ctrl_c_stops_the_decoder():
    """A million copies of one block are decoded into one row."""
    block = kernels.compress_blocks(np.arange(2**18).reshape(1, -1, 1), np.zeros(1), False, 1, 0, 1)
    out = np.lib.stride_tricks.as_strided(np.empty(2**18, "i8"), (10**6, 2**18, 1), (0, 8, 8))
    bounds = np.tile(np.array([0, len(block)], "i8"), (10**6, 1))
    with stopped_by_ctrl_c(0.05):
        kernels.decompress_blocks(block, bounds, out, 1, 0, 10**6)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_work_after_fork():
    code = """
        import os, numpy as np, tsdistill as td
        y = np.sin(np.arange(600_000) / 9)
        data = td.compress(y, 0.01, workers=2)
        if os.fork() == 0:
            os._exit(td.compress(y, 0.01, workers=2) != data)
        print(os.wait()[1])
    """
    assert run_python(code) == "0"


def test_input_that_changes_during_a_call_gives_valid_bytes():
    y, is_done = np.zeros(50_000), threading.Event()
    versions = [series for _, series in kinds(len(y))] + [np.nan, 1e300]

    def scribble():
        while not is_done.is_set():
            for version in versions:
                y[:] = version

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for _ in range(20):
            assert td.decompress(td.compress(y, 0.1)).shape == y.shape
    finally:
        is_done.set()
        thread.join()


@measures_memory
def test_memory_is_that_of_the_result_and_a_block():
    code = """
        import resource, numpy as np, tsdistill as td
        y = np.tile(np.random.default_rng(0).normal(size=10**5).cumsum(), 100)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 45 * 10**6,) * 2)
        data = td.compress(y, 1)
        del y
        print(len(td.decompress(data)))
    """
    assert run_python(code) == "10000000"
