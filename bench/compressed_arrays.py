"""`compress` against SZ3, and against rounding followed by pcodec.

python bench/compressed_arrays.py [GROUP...] [--rows] [--fine]

The groups are signals, anomaly, operations, paper and synthetic; exact, which sets no bound; and
threads. Every series is coded within 0.1%, 0.5%, 1% and 5% of its range, or with `--fine` within
1e-4, 1e-6 and 1e-8 of it. Figures are geometric means of the peer's bytes or time over ours, so
above 1 is a win. `--rows` prints each series too.
"""

import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from pcodec import ChunkConfig, standalone
from pysz import sz, szConfig, szErrorBoundMode

import tsdistill as td

SHARES, FINE_SHARES = (0.001, 0.005, 0.01, 0.05), (1e-4, 1e-6, 1e-8)
LONG = 100_000


def files(pattern, every=1):
    paths = sorted(Path(os.environ["TSDISTILL_DATA"]).glob(f"{pattern}.npz"))
    return [(path.stem, np.load(path)) for path in paths[::every]]


def signals():
    for name, file in files("signals/*"):
        yield name, file["y"][~np.isnan(file["y"])]  # the peers take no NaN


def anomaly():
    for name, file in files("anomaly/ucr_*", 3):
        yield name, file["y"]
    for name, file in files("anomaly/skab"):
        yield from ((f"{name} {i}", y) for i, y in enumerate(file["valve1_0"]))
    for name, file in files("anomaly/tennessee_eastman"):
        yield from ((f"{name} {i}", y) for i, y in enumerate(file["runs"][4, ::5]))


def operations():
    for name, file in files("operations/*"):
        yield from ((f"{name} {i}", y) for i, y in enumerate(file["y"].T[::6]))


def paper():
    for name, file in files("paper/*"):
        yield from ((f"{name} {key}", file[key]) for key in list(file)[::3])


def synthetic():
    for n in (20, 300, 10_000, 10**6):
        rng, t = np.random.default_rng(n), np.arange(n)
        noise = rng.normal(size=n)
        for name, y in {
            "noise": noise,
            "uniform": rng.random(n),
            "heavy tails": rng.standard_cauchy(n),
            "walk": noise.cumsum(),
            "float32 walk": noise.cumsum().astype("f4"),
            "sine": np.sin(t / 50),
            "slow sine": np.sin(t / 3000),
            "decay": np.exp(-5 * t / n),
            "noisy sine": np.sin(t / 500) + noise / 50,
            "chirp": np.sin(t**2 / (4 * n)),
            "ramp": t / 7,
            "parabola": (t - n / 3) ** 2,
            "sawtooth": t % 97 / 97,
            "square": np.sign(np.sin(t / 7)),
            "repeating": np.resize(noise[: min(n // 4, 1000)], n),
            "steps": noise[(rng.random(n) < 0.01 + 3 / n).cumsum()],
            "spikes": np.where(rng.random(n) < 0.002 + 2 / n, noise, 0),
            "states": rng.choice(noise[:7], n),
            "counts": rng.poisson(4, n).astype("i4"),
            "counter": rng.poisson(4, n).cumsum(),
            "constant": np.full(n, 0.3),
        }.items():
            yield f"{name} {n}", y


GROUPS = signals, anomaly, operations, paper, synthetic


def sz3(y, epsilon):
    """Each codec is a function that encodes, and one that decodes what that returned."""
    config = szConfig()
    config.errorBoundMode, config.absErrorBound = szErrorBoundMode.ABS, epsilon
    y = y if y.dtype.kind == "f" else y.astype("f4" if y.itemsize < 4 else "f8")
    return lambda: sz.compress(y, config)[0], lambda data: sz.decompress(data, y.dtype, y.shape)


def rounding_and_pcodec(y, epsilon):
    n_steps = abs(y.astype(float)).max() / epsilon
    dtype = "i4" if n_steps < 2**31 else "i8"
    y = y if n_steps < 2**16 else y.astype(float)  # float32's quotients would break the bound

    def encode():
        return standalone.simple_compress(np.rint(y / (2 * epsilon)).astype(dtype), ChunkConfig())

    return encode, lambda data: standalone.simple_decompress(data) * (2 * epsilon)


def ours(y, epsilon):
    return partial(td.compress, y, epsilon), td.decompress


def best_seconds(calls, rounds=3, clock=time.thread_time):
    """The calls take turns, so that a busy moment does not favour one."""
    times = np.empty((rounds, len(calls)))
    for place in np.ndindex(times.shape):
        start = clock()
        calls[place[1]]()
        times[place] = clock() - start
    return times.min(axis=0)


def measure(y, share):
    """Bytes, seconds to encode and seconds to decode, each for us, SZ3 and pcodec."""
    epsilon = share * (float(y.max()) - float(y.min()) or 1)
    # Integers must come back as integers, so a peer's result would be rounded.
    bound = epsilon if y.dtype.kind == "f" else int(epsilon) + 0.5
    codecs = ours(y, epsilon), sz3(y, bound), rounding_and_pcodec(y, bound)
    encoders, decoders = zip(*codecs, strict=True)
    coded = [encode() for encode in encoders]
    assert abs(td.decompress(coded[0]).astype(float) - y).max() <= epsilon
    decoders = list(map(partial, decoders, coded))
    return list(map(len, coded)), best_seconds(encoders), best_seconds(decoders)


def report(name, figures, n_samples):
    """`figures` is (cases, 3, 3), from `measure`."""
    ratios = figures[..., 1:] / figures[..., :1]
    means, least = np.exp(np.log(ratios).mean(axis=0)), ratios.min(axis=0)
    rates = np.exp(np.log(np.reshape(n_samples, (-1, 1)) / figures[:, 1:, 0]).mean(axis=0)) / 1e6
    cells = (f"{a:5.2f} ({b:5.3f})" for a, b in zip(means.flat, least.flat, strict=True))
    n_losses = (ratios[:, 0] < 1).any(axis=1).sum()
    print(f"{name[-32:]:32} {len(figures):5} {n_losses:6}", *cells, *(f"{r:6.0f}" for r in rates))


def exact():
    """Bytes without a bound, beside pcodec's own."""
    rng, n = np.random.default_rng(0), 100_000
    made = {
        "decimals": np.round(20 + rng.normal(0, 0.1, n).cumsum(), 2),
        "float32 decimals": np.round(20 + rng.normal(0, 0.1, n).cumsum(), 2).astype("f4"),
        "all digits": rng.normal(size=n).cumsum(),
        "counter": rng.poisson(40, n).cumsum(),
        "jittery stamps": 10**18 + 10**6 * (1000 * np.arange(n) + rng.integers(20, size=n)),
    }
    groups = {group.__name__: dict(group()) for group in GROUPS if group is not synthetic}
    for name, series in (groups | {name: {name: y} for name, y in made.items()}).items():
        ratios = [
            len(standalone.simple_compress(y, ChunkConfig())) / len(td.compress(y, 0))
            for y in map(np.ascontiguousarray, series.values())
        ]
        mean = np.exp(np.log(ratios).mean())
        print(f"exact {name:26} {len(ratios):5}   pcodec / ours {mean:.2f} ({min(ratios):.3f})")


def threads():
    y = np.tile(files("signals/ecg*")[0][1]["y"], 30).astype(float)
    data = td.compress(y, 5)
    for call in partial(td.compress, y, 5), partial(td.decompress, data):
        calls = [partial(call, workers=workers) for workers in (1, 2)]
        one, two = best_seconds(calls, 9, time.perf_counter)
        print(f"{call.func.__name__} of {len(y):,} samples: workers=2 gives {one / two:.2f}")


def main(arguments):
    groups = {group.__name__: group for group in GROUPS}
    others = {"exact": exact, "threads": threads}
    shares = FINE_SHARES if "--fine" in arguments else SHARES
    titles = [f"{work}: {peer}" for work in ("bytes", "enc", "dec") for peer in ("SZ3", "pcodec")]
    print(f"{'mean (least)':32} cases larger", *(f"{t:>13}" for t in titles), "M samples/s")
    long_figures, long_lengths = [], []
    for name in [word for word in arguments if word[0] != "-"] or [*groups, *others]:
        if name in others:
            others[name]()
            continue
        figures, lengths = [], []
        for title, y in groups[name]():
            figures += [measure(np.ascontiguousarray(y), share) for share in shares]
            lengths += [len(y)] * len(shares)
            if "--rows" in arguments:
                report(title, np.array(figures[-len(shares) :]), len(y))
                print(f"  {len(y):,} samples; bytes:", *(f[0] for f in figures[-len(shares) :]))
            if len(y) >= LONG and name != "synthetic":
                long_figures += figures[-len(shares) :]
                long_lengths += lengths[-len(shares) :]
        report(name, np.array(figures), lengths)
    if long_figures:
        report(f"recorded, {LONG:,} or more", np.array(long_figures), long_lengths)


if __name__ == "__main__":
    main(sys.argv[1:])
