"""Piecewise linear approximation with free heights."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import exact
import signals
import tsdistill as td
from processes import measures_memory, run_python
from tsdistill import baseline


def assert_within(y, epsilon, result, x=None):
    """The bound as the docstring states it, in exact arithmetic."""
    indices, values = result
    samples = [value for (value,) in exact.as_fractions(y)]
    times = range(len(y)) if x is None else [time for (time,) in exact.as_fractions(x)]
    present = [index for index, sample in enumerate(samples) if sample is not None]
    is_knot = ~np.isnan(values)
    heights = dict(
        zip(indices[is_knot].tolist(), map(Fraction, values[is_knot].tolist()), strict=True)
    )
    assert (np.diff(indices) > 0).all()
    assert set(present[:1] + present[-1:]) <= set(heights) <= set(present)
    allowed = Fraction(epsilon) * (1 + Fraction(1, 2 ** (12 if values.dtype == "f4" else 30)))
    if y.dtype.kind != "f":
        allowed += max(abs(int(float(value)) - value) for value in y.tolist())
    for first, last in pairwise(heights):
        clock = times if times[last] > times[first] else range(len(y))
        slope = (heights[last] - heights[first]) / (clock[last] - clock[first])
        for index in range(first, last + 1):
            if samples[index] is not None:
                line = heights[first] + slope * (clock[index] - clock[first])
                assert abs(line - samples[index]) <= allowed, f"sample {index} of {result}"


def greatest_error(y, result, x=None):
    x = np.arange(len(y)) if x is None else x
    return np.abs(td.restore(x[result[0]], result[1], x) - y).max()


def test_worked_by_hand():
    indices, values = td.pla([0, 2, 0, 2, 0, 10, 12, 10, 12], 1)
    assert indices.tolist() == [0, 4, 5, 8]
    assert_allclose(values, [1, 1, 11, 11])
    indices, values = td.pla([0, 1, 4], 0.5)  # only one line passes all three
    assert indices.tolist() == [0, 2]
    assert_allclose(values, [-0.5, 3.5])


def test_up_to_two_samples_come_back_whole():
    for y in ([], [0.1], [0.1, 0.3]):
        indices, values = td.pla(y, 5)
        assert (indices.dtype, values.dtype) == (np.intp, np.float64)
        assert (indices.tolist(), values.tolist()) == (list(range(len(y))), y)


@pytest.mark.parametrize("epsilon", [0.3, 2])
@pytest.mark.parametrize("is_even", [True, False])
def test_equals_the_baseline_with_the_same_bits_at_every_level(epsilon, is_even, at_all_levels):
    y = signals.walk(5000) + 20 * np.sin(np.arange(5000) / 30)
    x = None if is_even else np.random.default_rng(1).uniform(0.1, 3, len(y)).cumsum()
    indices, values = baseline.pla(y, epsilon, x=x)
    results = at_all_levels(lambda: td.pla(y, epsilon, x=x))
    for result in results:
        assert_array_equal(result[0], indices)
        assert_array_equal(result[1], results[0][1])
        assert_allclose(result[1], values, atol=1e-9)


@pytest.mark.parametrize("dtype", ["as drawn", "f4"])
@pytest.mark.parametrize("policy", ["omit", "split"])
def test_the_bound_is_exact_on_hostile_series(policy, dtype):
    for seed in range(100):
        y, x, epsilon = exact.hostile(seed)
        y = (
            y[:, 0]
            if dtype == "as drawn"
            else y[:, 0].astype(float).clip(-3e38, 3e38).astype(dtype)
        )
        limits = {"max_interval": 4} if seed % 3 == 0 else {"max_gap": 2} if seed % 5 == 0 else {}
        assert_within(y, epsilon, td.pla(y, epsilon, x=x, nan_policy=policy, **limits), x)


@pytest.mark.parametrize(("dtype", "digits"), [("f4", 24), ("f8", 53), ("i8", 53)])
def test_the_bound_is_exact_at_any_offset(dtype, digits):
    for power in range(digits - 16, digits + 8):
        y = (signals.walk(150, power) * 3 + 2.0**power).astype(dtype) + np.arange(
            150, dtype=dtype
        ) % 3
        assert_within(y, 4, td.pla(y, 4))


def test_the_bound_is_exact_with_steps_of_any_size():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = np.sort(
            rng.choice([-1, 1], 40) * 10.0 ** rng.uniform(-320, rng.choice([-300, 300]), 40)
        )
        y = signals.walk(40, seed)
        assert_within(y, 1, td.pla(y, 1, x=x), x)


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_units_do_not_matter(unit):
    y, x = signals.walk(500), np.arange(500.0)
    indices, values = td.pla(y, 1)
    for scaled in (td.pla(y * unit, unit, x=x * unit), td.pla(y * unit, unit, x=x / unit)):
        assert_array_equal(scaled[0], indices)
        assert_array_equal(scaled[1], values * unit)


@pytest.mark.parametrize("epsilon", [1e-6, 1e-3, 0.1, 1, 1e308, np.inf])
def test_never_more_points_than_rdp(epsilon):
    steps = np.arange(20_000)
    shapes = signals.periodic(len(steps)) | {
        "walk": signals.walk(len(steps)),
        "noise": signals.noise(len(steps)),
        "counts": signals.walk(len(steps)).round(),
        "toggle": steps % 3 - 1,
        "constant": np.full(len(steps), 0.1),
        "ramp": steps - 5000,
        "parabola": (steps / 5000) ** 2,
        "triangle": np.abs(steps % 700 - 350),
    }
    for name, y in shapes.items():
        result = td.pla(y, epsilon)
        assert len(result[0]) <= len(td.rdp(y, epsilon)), name
        assert greatest_error(y, result) <= epsilon * (1 + 1e-9) + 1e-12, name


def test_an_epsilon_of_zero_keeps_the_corners():
    y = np.abs(np.arange(2000) % 700 - 350) - 100
    indices, values = td.pla(y, 0)
    assert_array_equal(indices, [*range(0, 2000, 350), 1999])
    assert_array_equal(values, y[indices])


def test_noise_within_the_bound_costs_nothing():
    y = np.linspace(0, 500, 100_000) + np.random.default_rng(0).uniform(-1, 1, 100_000)
    assert td.pla(y, 1)[0].tolist() == [0, len(y) - 1]


def test_an_error_of_just_epsilon_passes_in_decimals_too():
    toggle = np.random.default_rng(0).choice([20.0, 20.1], 1000)
    assert len(td.pla(toggle, 0.05)[0]) == 2


def test_a_fill_value_costs_only_its_own_knots():
    y = signals.walk(3000)
    before, after = td.pla(y[:1000], 1), td.pla(y[1100:], 1)
    y[1000:1100] = 9.96921e36
    indices, values = td.pla(y, 1)
    assert_array_equal(indices, np.r_[before[0], 1000, 1099, 1100 + after[0]])
    assert_array_equal(values, np.r_[before[1], y[1000], y[1000], after[1]])


def test_repeated_stamps_restore_within_the_bound_where_one_height_suits_them():
    x = np.arange(3000) // 3
    y = signals.walk(1000)[x] + np.random.default_rng(0).uniform(-0.9, 0.9, 3000)
    assert greatest_error(y, td.pla(y, 1, x=x), x) <= 1 + 1e-9
    assert td.pla([0, 0, 0, 5, 10, 10], 1, x=[0, 1, 2, 2, 2, 3])[0].tolist() == [0, 2, 4, 5]
    assert td.pla(np.arange(9), 0.1, x=np.zeros(9))[0].tolist() == [0, 8]


def test_a_step_among_repeated_stamps_costs_two_knots():
    steps = np.arange(1000)
    y, x = (steps + 50) // 97 % 2 * 5, steps // 10
    assert len(td.pla(y, 1, x=x)[0]) == 2 + 2 * np.count_nonzero(np.diff(y))


def test_gaps():
    y = [np.nan, 0, 1, 2, np.nan, np.nan, 5, 6, 7]
    indices, values = td.pla(y, 0.5, nan_policy="split")
    assert indices.tolist() == [0, 1, 3, 4, 6, 8]
    assert_allclose(td.restore(indices, values, range(9)), y, atol=1e-12)
    assert td.pla(y, 0.5, nan_policy="omit")[0].tolist() == [1, 8]
    assert td.pla([np.nan] * 3, 1, nan_policy="omit")[0].tolist() == []
    with pytest.raises(ValueError, match=r"index 0.*nan_policy"):
        td.pla(y, 0.5)


def test_limits_in_the_time_of_the_index():
    hours = pd.to_datetime([0, 1, 2, 3, 4, 50, 51, 52], unit="h")
    flat = pd.Series(np.zeros(8), hours)
    assert td.pla(flat, 1, max_gap=pd.Timedelta("2h"))[0].tolist() == [0, 4, 5, 7]
    assert td.pla(flat, 1, max_interval=pd.Timedelta("2h"))[0].tolist() == [0, 2, 4, 5, 7]


def test_max_interval_holds_wherever_the_input_allows():
    x = np.random.default_rng(0).choice([0, 1, 1, 2, 9], 5000).cumsum()
    indices, _ = td.pla(signals.walk(5000), 3, x=x, max_interval=6)
    assert ((np.diff(x[indices]) <= 6) | (np.diff(indices) == 1)).all()


@pytest.mark.parametrize("policy", ["raise", "omit", "split"])
@pytest.mark.parametrize("workers", [1, 2])
def test_batch_equals_loop(policy, workers):
    rng = np.random.default_rng(0)
    offsets = np.r_[0, rng.choice([0, 1, 2, 3, 40, 250, 9000], 200).cumsum()]
    y, epsilon = signals.walk(offsets[-1]), rng.choice([0, 0.5, 3], 200)
    y[rng.random(len(y)) < 0.001] = 1e30 if policy == "raise" else np.nan
    parts = [
        td.pla(y[start:stop], own, nan_policy=policy)
        for (start, stop), own in zip(pairwise(offsets), epsilon, strict=True)
    ]
    indices, values = td.pla(y, epsilon, offsets=offsets, nan_policy=policy, workers=workers)
    assert_array_equal(
        indices, np.concatenate([a + b[0] for a, b in zip(offsets, parts, strict=False)])
    )
    assert_array_equal(values, np.concatenate([part[1] for part in parts]))


@pytest.mark.parametrize("n", [0, 1, 45, 700])
def test_every_form_equals_its_float64_copy(n, each_level):
    for name, held, clean in awkward.forms(n):
        (indices, values), expected = td.pla(held, 1), td.pla(clean, 1)
        assert_array_equal(indices, expected[0], name)
        assert_array_equal(values, expected[1].astype(values.dtype), name)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"y": [0, 1, np.inf, 2]}, ValueError, "infinite .* index 2"),
        ({"y": [1e36, 1e305, 0, 2]}, ValueError, "index 1"),
        ({"y": np.zeros((4, 2))}, ValueError, r"\(4, 2\)"),
        ({"epsilon": -1}, ValueError, "epsilon"),
        ({"epsilon": None}, TypeError, "epsilon"),
        ({"epsilon": [1, 2]}, ValueError, "epsilon has shape"),
        ({"x": [0.0, 2, 1, 3]}, ValueError, "steps back at index 2"),
        ({"offsets": [1, 4]}, ValueError, "offsets"),
    ],
)
def test_bad_input_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        td.pla(**{"y": [0, 1, 5, 2], "epsilon": 1} | arguments)


@pytest.mark.slow
@measures_memory
def test_a_call_that_cannot_fit_raises_memory_error():
    code = """
        import resource, numpy as np, tsdistill as td
        y = np.tile(np.int8([0, 9]), 10**7)
        td.pla(y[:9], 1)
        limit = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 5 * 10**7
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            td.pla(y, 1)
        except MemoryError:
            print(*td.pla([0, 5, 0], 1)[0])
    """
    assert run_python(code) == "0 1 2"
