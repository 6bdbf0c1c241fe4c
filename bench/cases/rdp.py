"""Ramer-Douglas-Peucker. Tolerances are shares of the range."""

from functools import partial

import fastrdp
import numpy as np
import pybind11_rdp
import shapely
from simplification.cutil import simplify_coords_idx
from tsdownsample import LTTBDownsampler

import signals
import tsdistill as td
from harness import Calls, case, with_twin
from inputs import SIZES, SWEEP, machine_signal, recorded, share_of_range, uneven_times

SHARES = (0.01, 0.1)
RECORDINGS = {
    "ECG": ("signals/ecg_mitbih_100.npz", "y"),
    "bearing": ("paper/cwru_48k_load0.npz", "inner_007"),
}
GENERATED = {
    f"{make.__name__} of {size:,}": partial(make, size)
    for make in (signals.walk, signals.noise)
    for size in (50_000, 10**6)
}
CHANNELS = {"walks": signals.walk, "noise": signals.noise, "machines": machine_signal}
PATHS = (
    "3-D walk",
    "coast_great_britain",
    "coast_longest",
)


def periodic_shapes(size):
    """The tests' periodic shapes, and two so steep that they need the convex hulls."""
    shapes, steps = signals.periodic(size), np.arange(size)
    return shapes | {"staircase": steps // 100 * 1.0, "steep trend": shapes["sine"] + steps}


SHAPES = tuple(periodic_shapes(100))


def beside_fastrdp(y, epsilon):
    peer = partial(fastrdp.rdp_index, np.arange(len(y), dtype=float), y, epsilon)
    return Calls(*with_twin("rdp", y, epsilon, distance="perpendicular"), {"fastrdp": peer})


@case(
    against=["baseline", "fastrdp"],
    target=2,
    target_mean={"avx512": 10, "avx2": 8}.get(td.simd_level()),
    signal=[*GENERATED, *RECORDINGS],
    share=SHARES,
)
def long_series(signal, share):
    if signal in GENERATED:
        y = GENERATED[signal]()
    else:
        path, key = RECORDINGS[signal]
        y = np.load(recorded(path))[key].astype(float)
    return beside_fastrdp(y, share_of_range(y, share))


@case(sizes=[10**5], against=["fastrdp"], target=20, rounds=2, shape=SHAPES)
def periodic(size, shape):
    return beside_fastrdp(periodic_shapes(size)[shape], 0.1)


@case(sizes=[10**6], against=["a tenth"], target=1 / 20, shape=SHAPES)
def growth(size, shape):
    """Ten times the samples take at most 20 times as long."""
    whole, tenth = (partial(td.rdp, periodic_shapes(n)[shape], 0.1) for n in (size, size // 10))
    return Calls(whole, peers={"a tenth": tenth})


@case(against=["fastrdp"], target=3, scope=["range of a series", "range of all"], share=SHARES)
def batch_of_walks(scope, share):
    X = signals.noise((4000, 250)).cumsum(axis=1)
    x, offsets = np.arange(250.0), np.arange(4001) * 250
    epsilon = share * (np.ptp(X) if scope == "range of all" else np.ptp(X, axis=1).mean())
    return Calls(
        partial(td.rdp, X.ravel(), epsilon, offsets=offsets, distance="perpendicular"),
        peers={"fastrdp": lambda: [fastrdp.rdp_index(x, y, epsilon) for y in X]},
    )


@case(sizes=[300_000], against=["three calls"], target=1 / 1.5, signal=CHANNELS, share=SHARES)
def three_channels(size, signal, share):
    """Both get channels that are contiguous."""
    Y = np.array([CHANNELS[signal](size, seed=seed) for seed in range(3)])
    epsilon = share * np.ptp(Y, axis=1)
    ours = partial(td.rdp, Y, epsilon, axis=1)

    def rows():
        stretched = np.c_[1e6 * np.arange(size), Y.T / epsilon]
        return {"rows": len(ours()), "rdp_polyline's": len(td.rdp_polyline(stretched, 1))}

    return Calls(ours, peers={"three calls": lambda: list(map(td.rdp, Y, epsilon))}, figures=rows)


@case(sizes=[10**6], against=["a tenth"], target=1 / 20, rounds=3)
def growth_of_channels(size):
    def call(n):
        shapes = periodic_shapes(n)
        Y = np.c_[shapes["sine + trend"], shapes["square wave"], shapes["ring-down"]]
        return partial(td.rdp, Y, 0.1, axis=0)

    return Calls(call(size), peers={"a tenth": call(size // 10)})


@case(sizes=[300_000], against=["a tenth"], target=1 / 25)
def growth_of_flags_with_repeated_stamps(size):
    def call(n):
        steps = np.arange(n)
        return partial(td.rdp, np.c_[steps % 3 == 2, steps % 40 > 1], 0, x=steps // 2, axis=0)

    return Calls(call(size), peers={"a tenth": call(size // 10)})


def retraced(path, n, n_axes):
    """In metres, with a lap of about 100 points."""
    rng, steps = np.random.default_rng(0), np.arange(n)
    if path == "shuttle":
        return np.abs(steps % 100 - 50)[:, None] * np.array([3.0, 4, 12][:n_axes])
    if path == "robot arm":
        poses = rng.normal(0, 50, (n_axes, 7))
        return np.column_stack([np.interp(steps / 15, range(7), p, period=7) for p in poses])
    if path == "conveyor":
        return np.outer((steps // 50 % 2).cumsum(), np.eye(n_axes)[0])
    if path == "raster":
        return 3.0 * np.c_[np.abs(steps % 100 - 50), steps // 50, 0 * steps][:, :n_axes]
    if path == "helix":
        angles = 2 * np.pi * steps / 100
        return np.c_[50 * np.cos(angles), steps / 10 + 50 * np.sin(angles), steps / 10][:, :n_axes]
    if path == "parked":
        return 1.1 * rng.integers(-2, 3, (n, n_axes))
    return 50 * np.sin(2 * np.pi * (steps % 100)[:, None] / 100 + np.arange(n_axes) * np.pi / 2)


@case(
    sizes=[300_000],
    against=["a tenth"],
    target=1 / 25,
    rounds=2,
    path=["shuttle", "robot arm", "parked", "closed loop", "conveyor", "raster", "helix"],
    form=["2-D", "3-D", "2-D with x", "lonlat with x"],
)
def growth_of_retraced_paths(size, path, form):
    def call(n):
        points, lonlat = retraced(path, n, 3 if form == "3-D" else 2), "lonlat" in form
        points = 1e-5 * points + [8, 47] if lonlat else points
        x = np.arange(n, dtype=float) if "with x" in form else None
        return partial(td.rdp_polyline, points, 1, x=x, lonlat=lonlat)

    return Calls(call(size), peers={"a tenth": call(size // 10)}, n_samples=size)


def path_and_epsilon(path, share):
    if path == "3-D walk":
        points = signals.noise((10**5, 3)).cumsum(axis=0)
    else:
        points = np.load(recorded(f"polylines/{path}.npz"))["points"]
    return points, share * np.ptp(points, axis=0).max()


@case(against=["baseline", "fastrdp", "fastrdp (x, y)"], target=2, path=PATHS, share=SHARES)
def polyline_perpendicular(path, share):
    points, epsilon = path_and_epsilon(path, share)
    peers = {"fastrdp": partial(fastrdp.rdp_index, points, epsilon)}
    if points.shape[1] == 2:
        peers["fastrdp (x, y)"] = partial(fastrdp.rdp_index, *points.T.copy(), epsilon)
    return Calls(*with_twin("rdp_polyline", points, epsilon, distance="perpendicular"), peers)


@case(
    against=["baseline", "pybind11-rdp", "shapely", "simplification"],
    target=2,
    path=PATHS,
    share=SHARES,
)
def polyline_segment(path, share):
    points, epsilon = path_and_epsilon(path, share)
    peers = {"pybind11-rdp": partial(pybind11_rdp.rdp, points, epsilon)}
    if points.shape[1] == 2:
        peers["shapely"] = partial(
            shapely.LineString(points).simplify, epsilon, preserve_topology=False
        )
        peers["simplification"] = partial(simplify_coords_idx, points, epsilon)
    return Calls(*with_twin("rdp_polyline", points, epsilon, distance="segment"), peers)


@case(sizes=[60], against=["baseline", "fastrdp"], target=0.5)
def short_walk(size):
    y, x = signals.walk(size), np.arange(size, dtype=float)
    return Calls(*with_twin("rdp", y, 1.0), {"fastrdp": partial(fastrdp.rdp, x, y, 1.0)})


@case(sizes=[10**6], against=["baseline", "LTTB"], target=1)
def budget_of_2000(size):
    y = signals.walk(size)
    ours, twin = with_twin("rdp", y, n_points=2000)
    lttb = partial(LTTBDownsampler().downsample, y, n_out=2000)

    def errors():
        selections = {"greatest error": ours(), "LTTB's": lttb()}
        return {name: td.max_diff(y, td.reconstruct(y, kept)) for name, kept in selections.items()}

    return Calls(ours, twin, {"LTTB": lttb}, figures=errors)


@case(sizes=[10**7], against=["1 worker"], target=1.7)
def batch_on_two_workers(size):
    call = partial(td.rdp, machine_signal(size), 30, offsets=np.arange(0, size + 1, 500))
    return Calls(partial(call, workers=2), peers={"1 worker": call})


@case(sizes=[10**7], against=["1 worker"], target=1.6, share=[0.001, 0.01])
def series_on_two_workers(size, share):
    y = machine_signal(size)
    call = partial(td.rdp, y, share_of_range(y, share))
    return Calls(partial(call, workers=2), peers={"1 worker": call})


# In the sweep, peers get what they need ready made, but convert an input that they cannot read.


@case(**SWEEP, against=["baseline", "fastrdp"])
def rdp(size, form):
    y, steps = machine_signal(size, form), np.arange(size, dtype=float)
    epsilon = share_of_range(y, 0.03)
    peers = {"fastrdp": lambda: fastrdp.rdp(steps, np.ascontiguousarray(y, float), epsilon)}
    return Calls(*with_twin("rdp", y, epsilon), peers)


@case(sizes=SIZES, against=["baseline", "fastrdp"], kind=["floats", "datetimes"])
def rdp_with_x(size, kind):
    y, x = machine_signal(size), uneven_times(size, kind)
    epsilon = share_of_range(y, 0.03)
    peers = {"fastrdp": lambda: fastrdp.rdp(np.asarray(x, float), y, epsilon)}
    return Calls(*with_twin("rdp", y, epsilon, x=x), peers)


@case(**SWEEP, against=["baseline", "LTTB"])
def rdp_budget(size, form):
    y, n_points, lttb = machine_signal(size, form), min(size // 6, 2000), LTTBDownsampler()
    peers = {"LTTB": lambda: lttb.downsample(np.ascontiguousarray(y), n_out=n_points)}
    return Calls(*with_twin("rdp", y, n_points=n_points), peers)


@case(**SWEEP, against=["baseline"])
def rdp_importance(size, form):
    ours, twin = with_twin("rdp_importance", machine_signal(size, form))
    return Calls(ours, twin if size <= 10**5 else None)


@case(**SWEEP, against=["baseline", "pybind11-rdp"])
def rdp_polyline(size, form):
    points = machine_signal(size, form).reshape(-1, 3 if size % 3 == 0 else 2)
    epsilon = share_of_range(points, 0.15)
    peers = {"pybind11-rdp": partial(pybind11_rdp.rdp, points, epsilon)}
    return Calls(*with_twin("rdp_polyline", points, epsilon), peers)
