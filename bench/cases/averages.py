"""Piecewise averages, symbols, reconstruction and the measures of error."""

from functools import partial
from itertools import pairwise

import numpy as np

import signals
import tsdistill as td
from harness import Calls, case, with_twin
from inputs import SIZES, SWEEP, machine_signal, share_of_range, uneven_times

FLOATS = ("float64", "float32")
METRICS = {
    "mean_diff": lambda a, b: np.abs(a - b).mean(),
    "rms_diff": lambda a, b: np.sqrt(np.square(a - b).mean()),
    "max_diff": lambda a, b: np.abs(a - b).max(),
}


@case(
    sizes=[10**7],
    against=["baseline", "reshape().mean()"],
    target=2.5,
    form=FLOATS,
    width=[2, 10, 16, 50, 100, 3.3, 16.3],
)
def paa_beside_mean(size, form, width):
    y, whole = machine_signal(size, form), int(width)
    rows = y[: size // whole * whole].reshape(-1, whole)
    peers = {"reshape().mean()": partial(rows.mean, 1)}
    return Calls(*with_twin("paa", y, int(size / width)), peers)


@case(
    sizes=[10**7],
    against=["max()"],
    target=1 / 1.3,
    form=FLOATS,
    width=[16, 100, 360, 1000, 16.3, 100.7],
)
def paa_beside_reading(size, form, width):
    y = machine_signal(size, form)
    return Calls(partial(td.paa, y, int(size / width)), peers={"max()": y.max})


@case(
    sizes=[10**7],
    against=["reshape().mean()"],
    target=1,
    form=[*FLOATS, "int16"],
    columns=[2, 10, 100, 1000],
    width=[4, 20, 200],
)
def paa_of_a_table(size, form, columns, width):
    table = machine_signal(size, form).reshape(-1, columns)
    peers = {"reshape().mean()": partial(table.reshape(-1, width, columns).mean, 1)}
    return Calls(partial(td.paa, table, len(table) // width, axis=0), peers=peers)


@case(sizes=[10**7], against=["1 worker"], target=1.7)
def paa_on_two_workers(size):
    call = partial(td.paa, machine_signal(size).reshape(-1, 500), 50)
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(sizes=[10**6], against=["baseline", "np.interp"], target=2, epsilon=[1, 30])
def reconstruct_a_walk(size, epsilon):
    y, x = signals.walk(size), np.arange(size, dtype=float)
    kept = td.rdp(y, epsilon)
    peers = {"np.interp": partial(np.interp, x, x[kept], y[kept])}
    return Calls(*with_twin("reconstruct", y, kept), peers, figures=lambda: {"kept": len(kept)})


@case(sizes=[10**7], against=["without offsets"], target=1 / 1.5, length=[100, 5000])
def reconstruct_a_batch(size, length):
    y, offsets = machine_signal(size), np.arange(0, size + 1, length)
    plain = partial(td.reconstruct, y, td.rdp(y, share_of_range(y, 0.003), offsets=offsets))
    return Calls(partial(plain, offsets=offsets), peers={"without offsets": plain})


@case(sizes=[10**6], against=["np.interp"], target=2, length=[100, 5000], share=[0.003, 0.03])
def restore_a_batch(size, length, share):
    y, x = machine_signal(size), uneven_times(size, "floats")
    offsets = np.arange(0, size + 1, length)
    kept = td.rdp(y, share_of_range(y, share), x=x, offsets=offsets)
    kept_x, kept_y, kept_offsets = x[kept], y[kept], np.searchsorted(kept, offsets)
    borders = list(zip(pairwise(offsets.tolist()), pairwise(kept_offsets.tolist()), strict=True))

    def one_by_one():
        lines = [np.interp(x[a:b], kept_x[c:d], kept_y[c:d]) for (a, b), (c, d) in borders]
        return np.concatenate(lines)

    ours = partial(td.restore, kept_x, kept_y, x, offsets=kept_offsets, at_offsets=offsets)
    return Calls(ours, None, {"np.interp": one_by_one}, size, lambda: {"kept": len(kept)})


@case(
    sizes=[60],
    against=["NumPy"],
    target=0.5,
    function=["paa", "paa_inverse", "reconstruct", "restore", *METRICS],
)
def short_series(size, function):
    y, other, x = machine_signal(size), machine_signal(size, seed=8), np.arange(size, dtype=float)
    kept, means = td.rdp(y, n_points=10), td.paa(y, 6)
    kept_x, kept_y = x[kept], y[kept]
    arguments, peer = {
        "paa": ((y, 6), lambda: y.reshape(6, -1).mean(1)),
        "paa_inverse": ((means, size), lambda: np.repeat(means, size // 6)),
        "reconstruct": ((y, kept), lambda: np.interp(np.arange(size), kept, y[kept])),
        "restore": ((kept_x, kept_y, x), lambda: np.interp(x, kept_x, kept_y)),
        **{name: ((y, other), partial(metric, y, other)) for name, metric in METRICS.items()},
    }[function]
    return Calls(partial(getattr(td, function), *arguments), peers={"NumPy": peer})


@case(sizes=[10**6], against=["baseline", "NumPy"], target=2, metric=METRICS)
def metrics_beside_numpy(size, metric):
    a, b = signals.walk(size), signals.noise(size)
    return Calls(*with_twin(metric, a, b), {"NumPy": partial(METRICS[metric], a, b)})


def as_table(y):
    return y.reshape(-1, 1000 if len(y) > 10**4 else 10)


@case(**SWEEP, against=["baseline", "reshape().mean()"])
def paa(size, form):
    y = machine_signal(size, form)
    peers = {"reshape().mean()": lambda: y.reshape(-1, 10).mean(1)}
    return Calls(*with_twin("paa", y, size // 10), peers)


@case(**SWEEP, against=["baseline"])
def paa_uneven(size, form):
    return Calls(*with_twin("paa", machine_signal(size, form), size // 11 + 2))


@case(**SWEEP, against=["baseline", "reshape().mean()"])
def paa_down_columns(size, form):
    table, width = as_table(machine_signal(size, form)), 2 if size == 60 else 20
    peers = {"reshape().mean()": partial(table.reshape(-1, width, table.shape[1]).mean, 1)}
    return Calls(*with_twin("paa", table, len(table) // width, axis=0), peers)


@case(sizes=SIZES, against=["baseline"], kind=["floats", "datetimes"])
def paa_with_x(size, kind):
    return Calls(*with_twin("paa", machine_signal(size), size // 10, x=uneven_times(size, kind)))


@case(**SWEEP, against=["baseline"])
def sax(size, form):
    return Calls(*with_twin("sax", machine_signal(size, form), size // 10, 8))


@case(**SWEEP, against=["baseline", "np.repeat"], kind=["step", "linear"])
def paa_inverse(size, form, kind):
    means = td.paa(machine_signal(size, form), size // 10)
    peers = {"np.repeat": partial(np.repeat, means, 10)} if kind == "step" else {}
    return Calls(*with_twin("paa_inverse", means, size, kind=kind), peers)


@case(**SWEEP, against=["baseline"])
def reconstruct(size, form):
    y = machine_signal(size, form)
    return Calls(*with_twin("reconstruct", y, td.rdp(y, share_of_range(y, 0.03))))


@case(sizes=SIZES, against=["baseline"], kind=["floats", "datetimes"])
def reconstruct_with_x(size, kind):
    y, x = machine_signal(size), uneven_times(size, kind)
    return Calls(*with_twin("reconstruct", y, td.rdp(y, share_of_range(y, 0.03)), x=x))


@case(sizes=SIZES, against=["baseline"], kind=["floats", "datetimes"])
def restore(size, kind):
    y, x = machine_signal(size), uneven_times(size, kind)
    kept = td.rdp(y, share_of_range(y, 0.03), x=x)
    return Calls(*with_twin("restore", x[kept], y[kept], x))


@case(**SWEEP, against=["baseline"], metric=METRICS)
def metrics(size, form, metric):
    return Calls(*with_twin(metric, machine_signal(size, form), machine_signal(size, form, seed=8)))


@case(**SWEEP, against=["baseline"])
def rms_diff_down_columns(size, form):
    a, b = (as_table(machine_signal(size, form, seed)) for seed in (7, 8))
    return Calls(*with_twin("rms_diff", a, b, axis=0))


@case(**SWEEP)
def compare(size, form):
    return Calls(partial(td.compare, machine_signal(size, form), min(size // 6, 2000)))
