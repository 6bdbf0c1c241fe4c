"""Check an installed tsdistill with NumPy alone: run every kernel on every instruction set.

Each level runs in a process of its own and prints a digest of its results. The digests must be
equal, and the lowest level must agree with the NumPy twins.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tsdistill as td
from tsdistill import baseline
from tsdistill._kernels import LEVELS, cpu, kernels

N = 3000


def checked(result, twin, what, rtol=1e-6):
    """The other levels need no twin, since they must give the bits of the lowest."""
    if td.simd_level() == LEVELS[0]:
        np.testing.assert_allclose(result, twin(), rtol=rtol, atol=1e-9, err_msg=what)
    return result


def calls_with_twins(y, x):
    """The name, arguments and options of each call, for a series and its uneven positions."""
    kept, channels = td.rdp(y, 2), y.reshape(-1, 3)
    track = np.tanh(y.reshape(-1, 2) / 500) * [179, 80]
    yield from (
        ("nth_point", (y, 7), {}),
        ("rdp", (y, 2), {}),
        ("rdp", (y, 2), {"x": x, "max_interval": 50}),
        ("rdp", (y,), {"n_points": 99, "distance": "segment"}),
        ("rdp", (channels, 2), {"axis": 0}),
        ("rdp_importance", (y,), {"distance": "perpendicular"}),
        ("rdp_polyline", (channels, 2), {}),
        ("rdp_polyline", (track, 5e4), {"lonlat": True, "x": x[: len(track)]}),
        ("important_points", (y,), {"delta": 2}),
        ("important_points", (y,), {"n_points": 20}),
        ("important_points", (y, 1.1), {"window": 100}),
        ("swinging_door", (y, 2), {}),
        ("swinging_door", (channels, 2), {"axis": 0, "max_interval": 20}),
        ("deadband", (y, 2), {"x": x}),
        ("m4", (y, 40), {"x": x}),
        ("minmax", (y, 40), {}),
        ("lttb", (y, 20), {}),
        ("lttb", (y, 500), {"x": x}),
        ("visvalingam", (y[:500],), {"n_points": 50}),
        ("visvalingam_polyline", (channels[:200, :2], 2), {}),
        ("paa", (y, 71), {}),
        ("paa", (y, 750), {}),
        ("paa", (y, 71), {"x": x}),
        ("paa", (y, 7), {"offsets": [0, 1000, 1100, N]}),
        ("paa", (y.reshape(-1, 10), 15), {"axis": 0}),
        ("paa_inverse", (y, 7000), {"kind": "linear"}),
        ("sax", (y, 71, 8), {}),
        ("reconstruct", (y, kept), {}),
        ("reconstruct", (y, kept), {"kind": "previous"}),
        ("restore", (x[kept], y[kept], x[::-7]), {}),
        ("mean_diff", (y, y[::-1]), {}),
        ("rms_diff", (y, y[::-1]), {}),
        ("max_diff", (y, y[::-1]), {}),
        ("rms_diff", (channels, channels[::-1]), {"axis": 0}),
    )


def reductions(rng):
    steps, x = np.arange(N), rng.uniform(1, 2, N).cumsum()
    walk = rng.normal(size=N).cumsum()
    for y in (
        walk,
        rng.normal(size=N).astype(np.float32),
        (steps % 4 * 9 + steps).astype("i2")[::-1],
    ):
        for name, arguments, options in calls_with_twins(y, x):
            twin = partial(getattr(baseline, name), *arguments, **options)
            yield checked(getattr(td, name)(*arguments, **options), twin, name)
        yield checked(td.ZoomIndex(y, x).select(8), partial(baseline.m4, y, 8, x=x), "ZoomIndex")

    indices, heights = td.pla(walk, 2, x=x)
    checked(heights, lambda: baseline.pla(walk, 2, x=x)[1], "pla")
    yield from (indices, heights, *td.pla(walk.astype(np.float32), 0.5))

    ticks = (steps + steps // 500 * 100).astype("M8[s]")
    gappy = np.where(steps % 700 < 690, walk, np.nan)
    yield td.rdp(gappy, 2, x=ticks, max_gap=np.timedelta64(9, "s"), nan_policy="split")


def threads(rng):
    y = rng.normal(size=2**19).cumsum()
    for reduce in (partial(td.rdp, y, 30), partial(td.m4, y, 400), partial(td.paa, y, 400)):
        yield checked(reduce(workers=2), reduce, f"{reduce.func.__name__} in threads")


def streams(rng):
    Y = rng.normal(size=(500, 6)).cumsum(axis=0)
    for method in ("swinging_door", "deadband"):
        fleet = td.StreamReducer(2, method=method)
        outputs = fleet.update(np.arange(Y.size) % 6, Y.ravel()), fleet.flush()
        series, x, y = map(np.concatenate, zip(*outputs, strict=True))
        checked(x[series == 5], partial(getattr(baseline, method), Y[:, 5], 2), method)
        yield from (series, x, y)


def keys():
    borders, data = (
        np.arange(0, 401, 2, np.int32),
        np.frombuffer(b"ab" * 150 + b"ac" * 50, np.uint8),
    )
    yield checked(kernels.text_changes(borders, data), lambda: [150], "text_changes")
    codes = kernels.factorize(np.array([7, 3, 7, 9, 3]))
    yield checked(codes, lambda: [0, 1, 0, 2, 1], "factorize")
    order = kernels.counting_sort(codes, np.array([0, 2, 4], np.intp))
    yield checked(order, lambda: [0, 2, 1, 4, 3], "counting_sort")


def compression(rng):
    walk = rng.normal(size=N).cumsum()
    tone = np.sin(np.arange(N) / 3) + rng.normal(0, 0.001, N)
    gappy = np.where(walk > 0, walk, np.nan).astype(np.float32)
    for y, epsilon in (walk, 5), (walk, 0), (tone, 0.001), (gappy, 0.1), (walk.astype("i2"), 1):
        data = td.compress(y, epsilon)
        back = checked(td.decompress(data), partial(baseline.decompress, data), "decompress", 0)
        np.testing.assert_allclose(back, y, rtol=0, atol=epsilon)
        yield from (np.frombuffer(data, np.uint8), back)


def filter_banks(rng):
    X = rng.normal(size=(40, 200))
    X[1::2] = X[1::2].cumsum(axis=1)
    bank = td.FilterBank.random(20, seed=0)
    yield checked(bank.filter(X, workers=2), partial(baseline.filter, bank, X), "filter")
    yield bank.filter(X[0], output="complex")

    labels = np.tile(["noise", "walk"], 20)
    model = td.RPFBClassifier(64, keep=0.5, seed=0).fit(X[:30], labels[:30])
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        assert td.load(Path(folder, "model")).score(X[30:], labels[30:]) == 1
    yield model.rpfb_.transform(X)
    yield td.RPFB(64, seed=0).fit_transform(X.reshape(10, 4, 200))


def detection(rng):
    y = np.sin(np.arange(N) / 5) + rng.normal(0, 0.05, N)
    y[2700] += 5
    detector = td.RPFBDetector(seed=0).fit(y[:2400])
    scores = detector.anomaly_score(y[2400:])
    assert scores[300] > 1 > np.median(scores)
    twin = partial(baseline.anomaly_score, detector, y[2400:])
    yield checked(scores, twin, "anomaly_score", rtol=1e-3)


def results():
    rng = np.random.default_rng(0)
    for part in (reductions, compression, threads, streams, filter_banks, detection):
        yield from part(rng)
    yield from keys()


def digest_at(level):
    command = [sys.executable, "-W", "error", __file__, "--digest"]
    printed = subprocess.check_output(command, env={**os.environ, "TSDISTILL_SIMD": level})
    used, digest = printed.decode().split()
    assert used == level
    return digest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", help="fail unless this one built it: gcc, clang or msvc")
    parser.add_argument("--digest", action="store_true", help="check the current level alone")
    options = parser.parse_args()
    if options.digest:
        print(td.simd_level(), hashlib.sha256(b"".join(r.tobytes() for r in results())).hexdigest())
        return
    if options.compiler not in (None, cpu.COMPILER):
        raise SystemExit(f"the kernels were built by {cpu.COMPILER}, not by {options.compiler}")
    levels = LEVELS[: LEVELS.index(td.simd_level()) + 1]
    digests = {level: digest_at(level) for level in levels}
    assert len(set(digests.values())) == 1, digests
    print(
        f"{sysconfig.get_platform()}, {cpu.COMPILER}, Python {sys.version.split()[0]}, "
        f"NumPy {np.__version__}: equal bits on {', '.join(levels)}"
    )


if __name__ == "__main__":
    main()
