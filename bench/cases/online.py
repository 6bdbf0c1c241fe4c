"""The selectors that decide as the samples arrive."""

from functools import partial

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


@case(sizes=[16], against=["baseline"])
def stream_update(size):
    chunk = machine_signal(size)
    return Calls(
        partial(td.SwingingDoor(50).update, chunk), partial(baseline.swinging_door, chunk, 50)
    )
