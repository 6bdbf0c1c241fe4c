"""Tables of 2,000 devices with text keys, and the input that columns arrive in."""

from functools import partial

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import tsdistill as td
from harness import Calls, case
from inputs import SIZES, machine_signal, share_of_range
from tsdistill import tables

LIBRARIES = {"pandas": pa.Table.to_pandas, "polars": pl.from_arrow, "arrow": pa.table}
WHERE = {"time": "ts", "by": "device"}
ROWS_PER_DEVICE = 5000


def fleet(size, library, is_interleaved=False):
    """The table, its tolerance, and the core call on the same series."""
    n_steps = min(size, ROWS_PER_DEVICE)
    device, step = np.divmod(np.arange(size), n_steps)
    y = np.random.default_rng(7).normal(size=size).cumsum() + machine_signal(size)
    epsilon = share_of_range(y[:n_steps], 0.05)
    times = (step * 10**6).astype("M8[us]")
    names = pa.array([f"device-{number:05}" for number in range(size // n_steps)])
    table = pa.table({"device": names.take(device), "ts": times, "temp": y})
    if is_interleaved:
        table = table.take(np.arange(size).reshape(-1, n_steps).T.ravel())
    core = partial(td.rdp, y, epsilon, x=times, offsets=np.arange(0, size + 1, n_steps))
    return LIBRARIES[library](table), {"temp": epsilon}, core


@case(sizes=[10**7], against=["core"], target=1 / 2, library=list(LIBRARIES))
def reduce_sorted_table(size, library):
    frame, epsilon, core = fleet(size, library)
    return Calls(partial(tables.reduce, frame, epsilon, **WHERE), peers={"core": core})


@case(sizes=[10**7], against=["sort"], target=1 / 1.5, rounds=1, library=list(LIBRARIES))
def reduce_interleaved_table(size, library):
    frame, epsilon, _ = fleet(size, library, is_interleaved=True)
    sort = partial(nw.from_native(frame).sort, "device", "ts")
    return Calls(partial(tables.reduce, frame, epsilon, **WHERE), peers={"sort": sort})


@case(sizes=SIZES, against=["core"], library=list(LIBRARIES))
def reduce_table(size, library):
    frame, epsilon, core = fleet(size, library)
    return Calls(partial(tables.reduce, frame, epsilon, **WHERE), peers={"core": core})


@case(sizes=SIZES, against=[], library=list(LIBRARIES))
def reduce_table_with_a_state(size, library):
    frame, epsilon, _ = fleet(size, library)
    modes = np.array(["run", "idle", "fault"])[np.arange(size) // 300 % 3].tolist()
    wrapped = nw.from_native(frame)
    mode = nw.new_series("mode", modes, backend=wrapped.implementation)
    frame, epsilon = wrapped.with_columns(mode).to_native(), {**epsilon, "mode": 0}
    return Calls(partial(tables.reduce, frame, epsilon, **WHERE), n_samples=size)


def join_and_interpolate(small, at):
    joined = at.select("device", "ts").join(
        small, on=["device", "ts"], how="left", maintain_order="left"
    )
    return joined.with_columns(pl.col("temp").interpolate_by("ts").over("device"))


@case(sizes=SIZES, against=["Polars"], library=list(LIBRARIES), order=["sorted", "interleaved"])
def restore_table(size, library, order):
    frame, epsilon, _ = fleet(size, library, order == "interleaved")
    small = tables.reduce(frame, epsilon, **WHERE)
    peer = partial(join_and_interpolate, *(nw.from_native(t).to_polars() for t in (small, frame)))
    ours = partial(tables.restore, small, frame, **WHERE)
    return Calls(ours, peers={"Polars": peer}, n_samples=size)


@case(sizes=SIZES, against=[], library=list(LIBRARIES))
def cases_of_table(size, library):
    frame, _, _ = fleet(size, library)
    return Calls(partial(tables.cases, frame, "temp", **WHERE), n_samples=size)


@case(sizes=[10**6], against=["NumPy's times"], target=1 / 2)
def zoned_arrow_times(size):
    y, times = machine_signal(size), np.arange(size).astype("M8[s]").astype("M8[us]")
    zoned = pd.Series(pa.array(times), dtype="timestamp[us, tz=Europe/Berlin][pyarrow]")
    reduce = partial(td.rdp, y, share_of_range(y, 0.05))
    return Calls(partial(reduce, x=zoned), peers={"NumPy's times": partial(reduce, x=times)})
