"""What `compress` promises of the values that come back, and of its size."""

import os

import numpy as np
import pytest

import tsdistill as td
from compressible import DTYPES, check_promises, in_dtype, kinds, random_case
from tsdistill import baseline

EFFORT = int(os.environ.get("TSDISTILL_FUZZ", "1"))


def round_trip(y, epsilon):
    back = td.decompress(td.compress(y, epsilon))
    check_promises(y, epsilon, back)
    return back


@pytest.mark.parametrize(
    ("lengths", "n_cases"),
    [((1, 2, 3, 5, 9, 17, 70, 300, 1500), 3000), ((6145, 20_000), 100), ((33_000, 180_001), 30)],
    ids=["short", "sampled", "long"],
)
def test_random_series_keep_every_promise(lengths, n_cases):
    for seed in range(n_cases * EFFORT):
        round_trip(*random_case(seed, lengths))


def test_the_twin_gives_the_same_bits():
    for seed in range(300):
        data = td.compress(*random_case(seed, (33_000,) if seed < 8 else (1, 9, 70, 700)))
        assert baseline.decompress(data).tobytes() == td.decompress(data).tobytes(), seed


@pytest.mark.parametrize("dtype", DTYPES)
def test_random_bits_come_back(dtype):
    """They include NaN with payloads, subnormal numbers and each dtype's limits."""
    rng, size = np.random.default_rng(0), np.dtype(dtype).itemsize
    for n in (1, 7, 500, 40_000):
        y = rng.choice(np.array([0, 255, 127, 128, *range(1, 255, 11)], "u1"), n * size)
        y = y > 127 if dtype == "?" else y.view(dtype)
        assert td.decompress(td.compress(y, 0)).tobytes() == y.tobytes()
        with np.errstate(invalid="ignore"):
            for epsilon in [1, 100, 2**14] if y.dtype.kind in "fiub" else []:
                round_trip(y, epsilon)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i2", "u8"])
def test_every_length_around_a_vector(dtype):
    y = in_dtype(dict(kinds(200))["ringing"], dtype, np.random.default_rng(1))
    for n in range(1, 200):
        round_trip(y[:n], float(np.ptp(y)) / 300)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [("f8", 1e30), ("f8", -9999), ("f4", 9.96921e36), ("f4", -1e20), ("i2", -32768)],
)
@pytest.mark.parametrize("share", [0.001, 0.5, 0.99])
def test_fill_values_come_back_exactly_and_cost_little(dtype, fill, share):
    rng = np.random.default_rng(0)
    clean = (20 + 8 * np.sin(np.arange(20_000) / 70) + rng.normal(0, 0.3, 20_000)).astype(dtype)
    is_filled = np.repeat(rng.random(2000) < share, 10)
    y = np.where(is_filled, np.array(fill, dtype), clean)
    assert (round_trip(y, 1.5)[is_filled] == y[is_filled]).all()
    assert len(td.compress(y, 1.5)) < 2 * len(td.compress(clean, 1.5)) + 400


def test_rainfall_keeps_its_dry_days():
    y = dict(kinds(5000))["rainfall"]
    assert abs(round_trip(y, 0.5).sum() / y.sum() - 1) < 0.05


@pytest.mark.parametrize("epsilon", [5e-324, 1e-300, 1e300, np.inf])
def test_extreme_tolerances(epsilon):
    for _, y in kinds(300):
        round_trip(y, epsilon)
        round_trip(np.clip(y, -2e4, 2e4).astype("i2"), epsilon)


def test_errors_do_not_pile_up_where_rounding_would_bias_them():
    rng = np.random.default_rng(0)
    for offset in np.linspace(0, 1, 21):
        round_trip(rng.choice([0, offset, 5], 10_000, p=[0.51, 0.48, 0.01]), 0.5)
        round_trip(np.abs(rng.normal(0, offset, 10_000)), 0.5)


@pytest.mark.parametrize(
    ("name", "share", "most_bytes"),
    [
        ("constant", 0, 20),
        ("ramp", 0, 30),
        ("repeating", 0, 600),
        ("repeating", 0.001, 200),
        ("smooth", 0.001, 2000),
        ("corners", 0.001, 1500),
        ("ringing", 0.01, 7500),
        ("noise", 0.01, 17_600),
        ("states", 0, 12_100),
        ("decimals", 0, 20_500),
        ("ticks", 0, 17_500),
    ],
)
def test_structure_is_found(name, share, most_bytes):
    y = dict(kinds(30_000))[name]
    assert len(td.compress(y, share * np.ptp(y))) <= most_bytes


@pytest.mark.parametrize(("epsilon", "most_bytes"), [(1e-3, 200), (1e-5, 500), (1e-8, 3000)])
def test_a_long_smooth_series_is_small_under_any_bound(epsilon, most_bytes):
    y = np.sin(np.arange(100_000) / 3000)
    round_trip(y, epsilon)
    assert len(td.compress(y, epsilon)) <= most_bytes


def test_a_pattern_under_a_trend_is_stored_once():
    y = dict(kinds(30_000))["repeating"] + np.arange(30_000) / 977
    round_trip(y, 1e-3)
    assert len(td.compress(y, 1e-3)) < len(y) / 4


@pytest.mark.parametrize("origin", [-(2**63), 2**63 - 2**20])
def test_integers_near_their_limits_use_their_tolerance(origin):
    y = np.arange(1, 1000) ** 2 + origin
    assert (round_trip(y, 5000) != y).any()


@pytest.mark.parametrize("epsilon", [0, 0.01])
def test_a_constant_with_all_its_digits_is_small(epsilon):
    assert len(td.compress(np.full(1000, -np.pi), epsilon)) < 24


def test_random_bits_grow_by_under_a_percent():
    y = np.frombuffer(np.random.default_rng(0).bytes(80_000), "f8")
    assert len(td.compress(y, 0)) < 1.01 * y.nbytes
