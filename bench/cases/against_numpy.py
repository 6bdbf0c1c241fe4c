"""The four main kernels and distillation, against the plain NumPy of tsdistill.baseline.

The inputs are generated, so these rows need no recorded data and no peer.
"""

from functools import partial

import numpy as np

import tsdistill as td
from harness import BASELINE, Calls, case, with_twin
from inputs import machine_signal, share_of_range

against_numpy = partial(case, against=[BASELINE], target=2)


@against_numpy(sizes=[10**4, 10**6])
def rdp(size):
    y = machine_signal(size)
    return Calls(*with_twin("rdp", y, share_of_range(y, 0.01)))


@against_numpy(sizes=[10**4, 10**6])
def window_search(size):
    return Calls(*with_twin("important_points", machine_signal(size), delta=100, window=101))


@against_numpy(sizes=[10**4, 10**6])
def segment_means(size):
    return Calls(*with_twin("paa", machine_signal(size), size // 20))


@against_numpy(n_series=[1, 32])
def filter_bank(n_series):
    bank, y = td.FilterBank.random(200, seed=0), machine_signal(4000 * n_series).reshape(-1, 4000)
    return Calls(partial(bank.filter, y), partial(td.baseline.filter, bank, y))


@against_numpy(n_cases=[60, 300])
def distillation(n_cases):
    X, y = machine_signal(n_cases * 200).reshape(n_cases, 200), np.arange(n_cases) % 3
    return Calls(*with_twin("score_filters", td.RPFB(256, seed=0).fit(X), X, y, seed=0))
