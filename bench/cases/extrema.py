"""Important points, and every nth point."""

from functools import partial

import bottleneck
import numpy as np
from scipy.signal import find_peaks

import signals
import tsdistill as td
from harness import Calls, case, with_twin
from inputs import SWEEP, machine_signal, share_of_range

SIGNALS = {"walk": signals.walk, "noise": signals.noise}


def beside_bottleneck(y, ratio, window):
    def moving_extremes():
        floats = y if y.dtype.kind == "f" else y.astype(float)  # its int16 runs in plain Python
        return bottleneck.move_argmax(floats, window), bottleneck.move_argmin(floats, window)

    calls = with_twin("important_points", y, ratio, window=window)
    return Calls(*calls, {"Bottleneck": moving_extremes})


def peaks_and_troughs(y, delta):
    return find_peaks(y, prominence=delta), find_peaks(-y, prominence=delta)


@case(
    sizes=[10**6],
    against=["baseline", "Bottleneck"],
    target=3,
    signal=SIGNALS,
    window=[7, 100, 1000],
)
def long_windows(size, signal, window):
    return beside_bottleneck(SIGNALS[signal](size), 1.01, window)


@case(sizes=[10**6], against=["Bottleneck"], target=2, period=[100, 3000], window=[7, 100, 1000])
def windows_on_a_sine(size, period, window):
    calls = beside_bottleneck(signals.periodic(size, period)["sine"], 1.01, window)
    return Calls(calls.ours, peers=calls.peers)


@case(sizes=[60], against=["baseline", "Bottleneck"], target=0.5)
def windows_on_a_short_series(size):
    return beside_bottleneck(machine_signal(size), 1.05, 20)


@case(sizes=[10**7], against=["1 worker"], target=1.6)
def windows_on_two_workers(size):
    call = partial(td.important_points, machine_signal(size), 1.05, window=100)
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(sizes=[10**6], against=["baseline", "find_peaks"], target=30, rounds=3, delta=[1, 20])
def delta_on_a_walk(size, delta):
    y = signals.walk(size)
    peers = {"find_peaks": partial(peaks_and_troughs, y, delta)}
    return Calls(*with_twin("important_points", y, delta=delta), peers)


@case(sizes=[10**7], against=["1 worker"], target=1.7)
def batch_on_two_workers(size):
    offsets = np.arange(0, size + 1, 500)
    call = partial(td.important_points, machine_signal(size), delta=30, offsets=offsets)
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(**SWEEP, against=["baseline"])
def nth_point(size, form):
    return Calls(*with_twin("nth_point", machine_signal(size, form), 10))


@case(**SWEEP, against=["baseline", "Bottleneck"])
def important_points_window(size, form):
    return beside_bottleneck(machine_signal(size, form), 1.05, 20)


@case(**SWEEP, against=["baseline", "find_peaks"])
def important_points_delta(size, form):
    y = machine_signal(size, form)
    delta = share_of_range(y, 0.03)
    ours, twin = with_twin("important_points", y, delta=delta)
    if size > 10**5:
        return Calls(ours)
    return Calls(ours, twin, {"find_peaks": partial(peaks_and_troughs, y, delta)})


@case(**SWEEP, against=["baseline"])
def important_points_budget(size, form):
    y = machine_signal(size, form)
    ours, twin = with_twin("important_points", y, n_points=min(size // 6, 2000))
    return Calls(ours, twin if size <= 10**5 else None)
