"""Filter banks and their streams, beside a loop over scipy.signal.lfilter."""

from functools import partial

import pytest
from scipy.signal import lfilter

import signals
import tsdistill as td
from harness import Calls, case
from inputs import SWEEP, in_form, machine_signal
from tsdistill import baseline

OTHERS = ("baseline", "lfilter")


def beside_lfilter(n_filters, y):
    bank = td.FilterBank.random(n_filters, seed=0)
    twin = partial(baseline.filter, bank, y) if len(y) <= 10**4 else None
    peers = {"lfilter": lambda: [lfilter([1], [1, -pole], y).real for pole in bank.poles]}
    return Calls(partial(bank.filter, y), twin, peers)


@case(sizes=[4000], against=OTHERS, target=25, form=["float64", "float32", "int16"])
def bank_of_200(size, form):
    return beside_lfilter(200, in_form(100 * signals.noise(size), form))


@case(sizes=[4000], against=OTHERS, target=25)
def bank_of_200_on_a_silent_tail(size):
    y = 100 * signals.noise(size)
    y[100:] = 0
    return beside_lfilter(200, y)


@case(sizes=[60, 4000], against=OTHERS, target=2, n_filters=[1, 7])
def small_banks(size, n_filters):
    return beside_lfilter(n_filters, 100 * signals.noise(size))


@case(sizes=[16], against=["lfilter"], target=1, n_filters=[1, 7, 200])
def stream_update(size, n_filters):
    chunk, bank = signals.noise(size), td.FilterBank.random(n_filters, seed=0)

    def loop():
        return [lfilter([1], [1, -pole], chunk, zi=[0j])[0].real for pole in bank.poles]

    return Calls(partial(bank.stream().update, chunk), peers={"lfilter": loop})


@case(sizes=[10**5], against=["1 worker"], target=1.7)
def filter_on_two_workers(size):
    call = partial(td.FilterBank.random(200, seed=1).filter, machine_signal(size).reshape(-1, 500))
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(**SWEEP, against=OTHERS, n_filters=[1, 7, 200])
def filter(size, form, n_filters):
    if size * n_filters > 10**8:
        pytest.skip("the result would take too much memory")
    return beside_lfilter(n_filters, machine_signal(size, form))


@case(**SWEEP, against=OTHERS)
def filter_a_silent_tail(size, form):
    y = machine_signal(size, form)
    y[10:] = 0
    return beside_lfilter(7, y)
