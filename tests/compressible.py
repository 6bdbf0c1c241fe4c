"""Seeded series that between them reach every part of the format. NumPy alone."""

import numpy as np

DTYPES = ["f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "M8[ns]", "m8[s]"]


def kinds(n, seed=0):
    """Yield (name, float64 series of n samples)."""
    rng = np.random.default_rng([seed, n])
    t = np.arange(n, dtype=float)
    noise, walk = rng.normal(size=n), rng.normal(size=n).cumsum()
    yield "noise", noise
    yield "walk", walk
    yield "constant", np.full(n, 0.1)
    yield "ramp", 3 * t - 7
    yield "smooth", np.sin(t / 60) + 0.3 * np.sin(t / 23)
    yield "ringing", np.sin(0.9 * t) + np.sin(2.1 * t) + 0.02 * noise
    yield "seasonal", np.resize(rng.normal(size=48), n) + 0.1 * noise
    yield "repeating", np.resize(rng.normal(size=37), n)
    yield "corners", np.interp(t, np.arange(0, n + 90, 90), rng.normal(size=(n + 179) // 90))
    yield "decimals", np.round(20 + walk / 10, 2)
    yield "sums of decimals", np.round(noise, 1).cumsum()
    yield "rainfall", np.round(rng.exponential(5, n), 1) * (rng.random(n) < 0.1)
    yield "states", rng.choice(rng.normal(size=9), n)
    yield "two states", np.where(rng.random(n) < 0.4, 0.0, 1.0)
    yield "counter", rng.poisson(3, n).cumsum().astype(float)
    yield "ticks", (4000 + 125 * rng.integers(-6, 7, n) + (rng.random(n) < 0.1)).cumsum() * 1.0
    yield "wide", np.exp(8 * noise)


def in_dtype(series, dtype, rng):
    """The series stretched over a random part of the dtype's range."""
    dtype = np.dtype(dtype)
    unit = (series - series.min()) / (np.ptp(series) or 1)
    if dtype.kind == "f":
        return (series if abs(series).max() < 6e4 else unit).astype(dtype)
    if dtype.kind == "b":
        return unit > 0.5
    limits = np.iinfo(dtype if dtype.kind in "iu" else "i8")
    span = 2 ** int(rng.integers(2, limits.bits - 1))
    origin = [0, limits.min + 1, limits.max - span][rng.integers(3)]
    integers = (unit * span).astype(limits.dtype) + limits.dtype.type(origin)
    return integers.view(dtype)


def with_exceptions(array, rng):
    """A copy in which some runs are NaN, NaT, infinite or a fill value."""
    kind, array = array.dtype.kind, array.copy()
    if kind == "f":
        choices = [np.nan, -np.nan, np.inf, -np.inf, np.finfo(array.dtype).max]
    else:
        choices = ["NaT" if kind in "mM" else 1]
    for start in rng.integers(len(array), size=1 + len(array) // 100):
        array[start : start + rng.integers(1, 6)] = choices[rng.integers(len(choices))]
    return array


def random_case(seed, lengths=(1, 2, 3, 9, 70, 300, 1500)):
    """A series of some kind, dtype and magnitude, and a tolerance to go with it."""
    rng = np.random.default_rng(seed)
    n, dtype = int(rng.choice(lengths)), np.dtype(rng.choice(["f8", "f8", "f8", "f4", *DTYPES]))
    series = list(kinds(n, seed))[rng.integers(17)][1]
    y = in_dtype(series, dtype, rng)
    if dtype in ("f8", "f4") and rng.random() < 0.4:
        digits = 300 if dtype == "f8" else 34
        offset = rng.choice([0, 10.0 ** rng.integers(16 if dtype == "f8" else 8)])
        with np.errstate(over="ignore"):
            y = ((series + offset) * 10.0 ** rng.integers(-digits - 12, digits)).astype(dtype)
    values = as_numbers(y)[np.isfinite(y)].astype(float)
    span = values.max(initial=-1) / 2 - values.min(initial=1e308) / 2
    share = rng.choice([0, 10 ** rng.uniform(-17, 1), *10 ** rng.uniform(-3.5, -0.5, 4)])
    epsilon = float(span if span > 0 else 1) * float(share)
    epsilon = float(f"{epsilon:.1g}") if rng.random() < 0.5 else epsilon
    if dtype.kind in "mM":
        epsilon = np.timedelta64(int(min(epsilon, 2**62)), np.datetime_data(dtype)[0])
    return (with_exceptions(y, rng) if rng.random() < 0.3 else y), epsilon


def as_numbers(array):
    return array.view("i8") if array.dtype.kind in "mM" else array


def check_promises(y, epsilon, back):
    """Assert all that `compress` promises of one series."""
    assert (back.dtype, back.shape) == (y.dtype, y.shape)
    epsilon = as_numbers(np.asarray(epsilon)).item()
    is_kept = ~np.isfinite(y) | (epsilon == 0)
    assert back[is_kept].tobytes() == y[is_kept].tobytes()
    y, back = as_numbers(y[~is_kept]), as_numbers(back[~is_kept])
    if len(y) == 0:
        return
    assert y.min() <= back.min()
    assert back.max() <= y.max()
    if (y[1:] >= y[:-1]).all():
        assert (back[1:] >= back[:-1]).all()
    if y.dtype.kind == "f":
        with np.errstate(over="ignore"):
            assert abs(back - y).max() <= epsilon
        errors = back.astype(float) - y.astype(float)
    else:
        errors = back.astype(object) - y.astype(object)
    assert abs(errors).max() <= epsilon
    with np.errstate(over="ignore"):  # NumPy 1 reports one for a subnormal divisor
        assert abs((errors / epsilon).mean()) < 1 / 3
