"""The selectors that decide as the samples arrive, their streams, and `pla`."""

import itertools
from functools import partial
from statistics import geometric_mean

import numpy as np

import signals
import tsdistill as td
from harness import Calls, case, with_twin
from inputs import SIZES, SWEEP, machine_signal, recorded, share_of_range, uneven_times
from tsdistill import baseline

RECORDINGS = (
    "daphnet_ankle_accel_int",
    "ecg_mitbih_100",
    "nab_cpu_asg",
    "nab_ec2_cpu",
    "nab_ec2_disk_write",
    "nab_machine_temperature",
    "nab_nyc_taxi",
    "seattle_precipitation_daily",
    "seattle_temp_hourly",
    "seattle_temp_max_daily",
)


@case(target_rate=50e6, recording=RECORDINGS, share=[0.01, 0.05])
def swinging_door_on_recordings(recording, share):
    y = signals.real(recorded())[recording]
    epsilon = share_of_range(y, share)
    ours = partial(td.swinging_door, y, epsilon)
    return Calls(
        ours,
        n_samples=len(y),
        figures=lambda: {"times fewer points than rdp": len(td.rdp(y, epsilon)) / len(ours())},
    )


@case(target_rate=20e6)
def pla_on_recordings():
    """At 1% and 5% of the range. Long ones are cut for the timing, lest they outweigh all."""
    recordings = signals.real(recorded()).values()
    jobs = [(y, share_of_range(y, share)) for y in recordings for share in (0.01, 0.05)]
    heads = [(y[:20_000], epsilon) for y, epsilon in jobs]
    return Calls(
        lambda: [td.pla(*job) for job in heads],
        n_samples=sum(len(y) for y, _ in heads),
        figures=lambda: {
            "times fewer points than rdp, geometric mean (target 1.68)": geometric_mean(
                len(td.rdp(*job)) / len(td.pla(*job)[0]) for job in jobs
            )
        },
    )


SHAPES = {
    "constant": np.zeros_like,
    "parabola": np.square,
    "slow sine": lambda time: np.sin(20 * time),
    "growing zigzag": lambda time: np.resize([1, -1], len(time)) * (1 + time),
}


@case(sizes=[10**6], against=["ten tenths"], target=1 / 2, shape=list(SHAPES))
def pla_in_linear_time(size, shape):
    whole, tenth = (SHAPES[shape](np.linspace(0, 1, n)) for n in (size, size // 10))
    peers = {"ten tenths": lambda: [td.pla(tenth, 0.01) for _ in range(10)]}
    return Calls(partial(td.pla, whole, 0.01), peers=peers, n_samples=size)


@case(sizes=[10**4], against=["SwingingDoors"], target=100)
def streams_with_one_sample_each(size):
    scans, series = machine_signal(200 * size).reshape(size, -1).T.copy(), np.arange(size)
    streams, doors = td.StreamReducer(300), [td.SwingingDoor(300) for _ in series]
    our_clock, their_clock = itertools.count(), itertools.count()

    def next_scan(clock):
        now = next(clock)
        return scans[now % len(scans)], np.full(size, float(now))

    def loop():
        y, x = next_scan(their_clock)
        return [door.update(y[i : i + 1], x[i : i + 1]) for i, door in enumerate(doors)]

    return Calls(
        lambda: streams.update(series, *next_scan(our_clock)),
        peers={"SwingingDoors": loop},
        n_samples=size,
    )


@case(sizes=[10**4], against=["batch"], target=1 / 3, rows=["grouped", "in turn", "shuffled"])
def streams_with_100_samples_each(size, rows):
    y, x = machine_signal(100 * size), np.tile(np.arange(100.0), size)
    batch = partial(td.swinging_door, y, 300, x=x, offsets=100 * np.arange(size + 1))
    order = np.arange(len(y)) if rows == "grouped" else np.argsort(x, kind="stable")
    if rows == "shuffled":
        order = np.random.default_rng(0).permuted(order.reshape(100, -1), axis=1).ravel()
    streams, chunk = td.StreamReducer(300), (order // 100, y[order], x[order])

    def update():
        np.add(chunk[2], 100, out=chunk[2])
        return streams.update(*chunk)

    return Calls(update, peers={"batch": batch}, n_samples=len(y))


@case(sizes=[10**6], target_seconds=1, rounds=1)
def quiet_streams(size):
    """The peak MB are the bytes of a series, with its share of a call's working memory."""
    parts, y = np.array_split(np.arange(size), 100), np.ones(size // 100)

    def five_scans():
        streams = td.StreamReducer(1)
        for series in 5 * parts:
            streams.update(series, y)

    return Calls(five_scans, n_samples=5 * size)


@case(sizes=[10**7], against=["1 worker"], target=1.7)
def batch_on_two_workers(size):
    call = partial(td.swinging_door, machine_signal(size), 30, offsets=np.arange(0, size + 1, 500))
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(**SWEEP, against=["baseline"])
def swinging_door(size, form):
    y = machine_signal(size, form)
    ours, twin = with_twin("swinging_door", y, share_of_range(y, 0.03))
    return Calls(ours, twin if size <= 10**5 else None)


@case(sizes=SIZES, against=["baseline"], kind=["floats", "datetimes"])
def swinging_door_with_x(size, kind):
    y, x = machine_signal(size), uneven_times(size, kind)
    ours, twin = with_twin("swinging_door", y, share_of_range(y, 0.03), x=x)
    return Calls(ours, twin if size <= 10**5 else None)


@case(**SWEEP, against=["baseline"])
def pla(size, form):
    y = machine_signal(size, form)
    ours, twin = with_twin("pla", y, share_of_range(y, 0.03))
    return Calls(ours, twin if size <= 10**4 else None)


@case(sizes=[16], against=["baseline"])
def stream_update(size):
    chunk = machine_signal(size)
    return Calls(
        partial(td.SwingingDoor(50).update, chunk), partial(baseline.swinging_door, chunk, 50)
    )
