"""Reduction for the eye: m4, minmax, lttb, the zoom index, and Visvalingam."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
from simplification.cutil import simplify_coords_vw_idx
from tsdownsample import LTTBDownsampler, M4Downsampler, MinMaxDownsampler

import tsdistill as td
from harness import Calls, case, with_twin
from inputs import SWEEP, in_form, machine_signal, uneven_times

N_POINTS = 2000
DTYPES = ["float64", "float32", "int16"]
LONG = {"sizes": [10**6, 10**8], "against": ["tsdownsample"], "dtype": DTYPES}
KINDS_OF_X = ["no x", "floats", "datetimes"]
PEERS = {"m4": M4Downsampler(), "minmax": MinMaxDownsampler(), "lttb": LTTBDownsampler()}


@lru_cache(maxsize=1)
def long_signal(size, dtype):
    return np.resize(machine_signal(min(size, 10**7), dtype), size)


@lru_cache(maxsize=2)
def long_times(size, kind):
    return uneven_times(size, kind)


def beside_tsdownsample(name, y, kind="no x", has_twin=False, n_points=None):
    """tsdownsample does not check the order of x, so m4 and minmax are told not to either."""
    n_points = n_points or min(N_POINTS, len(y) // 5)
    x = None if kind == "no x" else long_times(len(y), kind)
    ours, twin = with_twin(name, y, n_points, x=x)
    ours = ours if name == "lttb" else partial(ours, assume_sorted=True)
    peer = partial(PEERS[name].downsample, *([y] if x is None else [x, y]), n_out=n_points)
    peers = {"tsdownsample": peer if y.flags.contiguous else None}
    return Calls(ours, twin if has_twin else None, peers, n_samples=len(y))


@case(**LONG, target=1, x=KINDS_OF_X)
def long_m4(size, dtype, x):
    return beside_tsdownsample("m4", long_signal(size, dtype), x)


@case(**LONG, target=1, x=KINDS_OF_X)
def long_minmax(size, dtype, x):
    return beside_tsdownsample("minmax", long_signal(size, dtype), x)


@case(sizes=[10**8], against=["tsdownsample"], target=0.15, dtype=DTYPES)
def m4_checking_the_order(size, dtype):
    """The peer does less: we read all of x, which is up to four times the size of y."""
    y, x = long_signal(size, dtype), long_times(size, "floats")
    peers = {"tsdownsample": partial(PEERS["m4"].downsample, x, y, n_out=N_POINTS)}
    return Calls(partial(td.m4, y, N_POINTS, x=x), None, peers, size)


@case(sizes=[10**6], against=["tsdownsample"], target=1, method=["m4", "minmax"], dtype=DTYPES)
def with_a_pandas_index(size, method, dtype):
    """pandas checks the order in the first call, and remembers it."""
    y, x = long_signal(size, dtype), long_times(size, "datetimes")
    peers = {"tsdownsample": partial(PEERS[method].downsample, x, y, n_out=N_POINTS)}
    return Calls(partial(getattr(td, method), pd.Series(y, x), N_POINTS), None, peers, size)


@case(**LONG, target=3, x=KINDS_OF_X)
def long_lttb(size, dtype, x):
    return beside_tsdownsample("lttb", long_signal(size, dtype), x)


@case(sizes=[10**6], against=["tsdownsample"], target=1.5, dtype=DTYPES, x=KINDS_OF_X)
def lttb_keeping_one_in_six(size, dtype, x):
    return beside_tsdownsample("lttb", long_signal(size, dtype), x, n_points=size // 6)


@case(sizes=[10**6], against=["tsdownsample"], target=1, one_in=[6, 30])
def lttb_on_a_zigzag(size, one_in):
    """Every choice depends on the first, so no two buckets can be searched side by side."""
    return beside_tsdownsample("lttb", np.resize([1.0, -1.0], size), n_points=size // one_in)


@case(sizes=[60], against=["tsdownsample"], target=0.5, method=PEERS)
def short_series(size, method):
    return beside_tsdownsample(method, machine_signal(size))


@case(sizes=[10**7], against=["1 worker"], target=1.6)
def m4_on_two_workers(size):
    call = partial(td.m4, machine_signal(size), N_POINTS)
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(sizes=[10**8], against=["tsdownsample"], target=30, target_seconds=1e-3, dtype=DTYPES[::-1])
def zoom_select(size, dtype):
    y, start, stop = long_signal(size, dtype), size // 20, size - size // 20
    peer = partial(PEERS["m4"].downsample, y[start : stop + 1], n_out=N_POINTS)
    return Calls(
        partial(td.ZoomIndex(y).select, N_POINTS, start, stop), None, {"tsdownsample": peer}
    )


@case(sizes=[10**6, 10**8], against=["y.max"], target=0.5, dtype=DTYPES)
def zoom_build(size, dtype):
    y = long_signal(size, dtype)

    def figures():
        return {"% of the data's size": 100 * td.ZoomIndex(y).nbytes / y.nbytes}

    return Calls(partial(td.ZoomIndex, y), None, {"y.max": y.max}, size, figures)


def wandering_path(size):
    return np.random.default_rng(0).normal(size=(size, 2)).cumsum(axis=0)


@case(sizes=[10**5, 10**6], against=["simplification"], target=2, rounds=2, area=[0.1, 100])
def visvalingam_on_a_long_path(size, area):
    points = wandering_path(size)
    ours = partial(td.visvalingam_polyline, points, area)
    peers = {"simplification": partial(simplify_coords_vw_idx, points, area)}
    return Calls(ours, None, peers, size, lambda: {"kept": len(ours())})


@case(sizes=[60], against=["simplification"], target=1)
def visvalingam_on_a_short_path(size):
    points = wandering_path(size)
    peers = {"simplification": partial(simplify_coords_vw_idx, points, 1.0)}
    return Calls(partial(td.visvalingam_polyline, points, 1.0), peers=peers)


@case(**SWEEP, against=["baseline", "tsdownsample"])
def m4(size, form):
    return beside_tsdownsample("m4", machine_signal(size, form), has_twin=True)


@case(**SWEEP, against=["baseline", "tsdownsample"])
def minmax(size, form):
    return beside_tsdownsample("minmax", machine_signal(size, form), has_twin=True)


@case(**SWEEP, against=["baseline", "tsdownsample"])
def lttb(size, form):
    return beside_tsdownsample("lttb", machine_signal(size, form), has_twin=True)


@case(**SWEEP, against=["m4"])
def zoom(size, form):
    y, n_points = machine_signal(size, form), min(N_POINTS, size // 5)
    peers = {"m4": partial(td.m4, y, n_points)}
    return Calls(partial(td.ZoomIndex(y).select, n_points), None, peers)


@case(**SWEEP, against=["baseline"])
def visvalingam(size, form):
    ours, twin = with_twin("visvalingam", machine_signal(size, form), 10)
    return Calls(ours, twin if size <= 10**4 else None, n_samples=size)


@case(**SWEEP, against=["baseline"])
def visvalingam_polyline(size, form):
    points = in_form(10 * wandering_path(size), form)
    ours, twin = with_twin("visvalingam_polyline", points, 10)
    return Calls(ours, twin if size <= 10**4 else None, n_samples=size)
