from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline


def test_hand_worked():
    assert td.paa([1, 2, 3, 4, 5, 6, 7], 3).tolist() == [12 / 7, 4, 44 / 7]
    assert td.paa(np.arange(8), level=2).tolist() == [1.5, 5.5]
    assert td.paa(np.arange(8), level=99).tolist() == [3.5]
    assert td.paa(np.int16([30000, 30000]), 1).tolist() == [30000]
    assert td.paa(np.zeros((0, 6)), 3).shape == (0, 3)
    assert td.paa_inverse([1, 4, 7], 7).tolist() == [1, 1, 4, 4, 4, 7, 7]
    assert td.paa_inverse([0, 3], 6, kind="linear").tolist() == [0, 0, 1, 2, 3, 3]


def test_agrees_with_repeating_every_sample():
    for n in range(1, 41):
        y = signals.noise(n)
        for m in range(1, n + 1):
            assert_allclose(td.paa(y, m), np.repeat(y, m).reshape(m, n).mean(1), atol=1e-14)


def test_every_length_and_shape_equals_the_baseline(at_all_levels):
    cases = [
        (y, m)
        for n in (*awkward.LENGTHS[1:], 3073)
        for _, y in awkward.shapes(n)
        for m in {1, min(2, n), min(3, n), n // 9 + 1, n // 2 + 1, n}
    ]
    results = at_all_levels(lambda: [td.paa(y, m) for y, m in cases])
    for (y, m), first, *others in zip(cases, *results, strict=True):
        assert np.abs(first - baseline.paa(y, m)).max() <= 1e-13 * np.abs(y).max()
        assert all(first.tobytes() == other.tobytes() for other in others)


@pytest.mark.parametrize(("shape", "m"), [((50,), 7), ((2500,), 2), ((6, 40), 4), ((2, 5, 31), 2)])
def test_every_form_equals_its_float64_copy(shape, m, each_level):
    length = shape[-1] + 9
    for name, held, clean in awkward.forms(shape):
        dtype = np.float32 if name.startswith("float32") else np.float64
        for axis in range(len(shape)):
            expected = td.paa(clean, m, axis=axis).astype(dtype)
            assert_array_equal(td.paa(held, m, axis=axis), expected, name, strict=True)
            expected = td.paa_inverse(clean, length, kind="linear", axis=axis).astype(dtype)
            stretched = td.paa_inverse(held, length, kind="linear", axis=axis)
            assert_array_equal(stretched, expected, name, strict=True)


@pytest.mark.parametrize(
    "n_inner", [1, 2, 5, 13, 136, 300, pytest.param(4100, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
def test_any_axis_gives_the_bits_of_one_series(n_inner, dtype, each_level):
    sizes = [(24, 12), (24, 7), (25, 3), (32, 2), (65, 4), (95, 4), (67, 2), (2056, 2), (2101, 2)]
    for n, m in sizes[: 7 if n_inner > 136 else None]:
        y = (1e8 * np.random.default_rng(0).normal(size=(2, n, n_inner)) / 7).astype(dtype)
        expected = td.paa(y.swapaxes(1, 2).copy(), m).swapaxes(1, 2)
        assert_array_equal(td.paa(y, m, axis=1), expected)
        assert_array_equal(td.paa(y[..., n_inner // 9 :], m, axis=1), expected[..., n_inner // 9 :])
        assert_array_equal(td.paa(y[..., ::-1], m, axis=1), expected[..., ::-1])


@pytest.mark.parametrize("shape", [(4_000_037,), (37, 100_003), (100_003, 37)])
def test_workers_change_no_bit(shape):
    y = np.random.default_rng(0).random(shape, "f4")
    for axis in range(y.ndim):
        assert_array_equal(td.paa(y, 11, axis=axis, workers=2), td.paa(y, 11, axis=axis))


def test_sums_are_float64():
    assert td.paa(np.full(10**6, 0.1, "f4"), 1)[0] == np.float32(0.1)


def test_a_spike_stays_in_its_segments():
    assert td.paa([1, 1, 1e200, 1, 1, 1, 1], 3)[2] == 1


def test_gaps():
    for name, held in awkward.with_gaps(np.array([1.0, 0, 3, 4]), [1]):
        assert td.paa(held, 2, nan_policy="omit").tolist() == [1, 3.5], name
        with pytest.raises(ValueError, match=r"index 1.*omit"):
            td.paa(held, 2)
    assert_allclose(td.paa([np.nan, 2, 5], 2, nan_policy="omit"), [2, 4])
    means = td.paa([np.nan, np.nan, 3, 5], 2, nan_policy="omit")
    assert_array_equal(td.paa_inverse(means, 4, nan_policy="omit"), [np.nan, np.nan, 4, 4])
    with pytest.raises(ValueError, match=r"means .* index 0"):
        td.paa_inverse(means, 4)


def test_a_list_of_masked_rows():
    rows = [np.ma.masked_equal([1, -999], -999), np.array([3, 4])]
    assert td.paa(rows, 1, nan_policy="omit").tolist() == [[1], [3.5]]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named_wherever_it_is(axis, bad):
    for place in np.ndindex(19, 21):
        y = np.zeros((19, 21))
        y[place] = bad
        with pytest.raises(ValueError, match=rf"index \({place[0]}, {place[1]}\)"):
            td.paa(y, 2, axis=axis)


@pytest.mark.parametrize("kind", ["step", "linear"])
def test_inverse_equals_the_baseline(kind, each_level):
    for length in awkward.LENGTHS[1:]:
        for m in {1, min(2, length), length // 3 + 1, length}:
            means = signals.noise((2, m))
            expected = baseline.paa_inverse(means, length, kind=kind)
            assert_allclose(td.paa_inverse(means, length, kind=kind), expected, atol=1e-12)
            assert_allclose(
                td.paa_inverse(means.T, length, kind=kind, axis=0).T, expected, atol=1e-12
            )


def test_the_time_axis_is_never_guessed():
    frame = pd.DataFrame(signals.noise((1000, 3)))
    for call in (lambda y, **k: td.paa(y, level=1, **k), lambda y, **k: td.sax(y, 500, 4, **k)):
        for y in (frame, pl.from_pandas(frame.rename(columns=str)), frame.to_numpy()[:, :1]):
            with pytest.raises(ValueError, match=r"shape \(1000, .*axis=0.*axis=-1"):
                call(y)
            assert call(y, axis=0).shape == (500, y.shape[1])
    with pytest.raises(ValueError, match="axis=0"):
        td.paa_inverse(frame, 2000)
    assert td.paa_inverse(td.paa(np.ones((3, 8)), 1), 8).shape == (3, 8)


def exact_means(y, x, m):
    edges = [Fraction(position) - Fraction(x[0]) for position in x]
    edges.append(edges[-1] * len(x) / (len(x) - 1))
    width = edges[-1] / m
    return [
        float(
            sum(
                Fraction(value) * max(min(end, (j + 1) * width) - max(start, j * width), 0)
                for value, (start, end) in zip(y, pairwise(edges), strict=True)
            )
            / width
        )
        for j in range(m)
    ]


@pytest.mark.parametrize(("n", "m"), [(2, 1), (2, 5), (9, 4), (20, 20), (30, 70), (1025, 3)])
def test_segments_of_equal_duration(n, m, at_all_levels):
    y, ticks = signals.noise(n), np.random.default_rng(n).integers(0, 5, n).cumsum()
    ticks[-1] += 1
    expected = exact_means(y, ticks.tolist(), m)
    assert_allclose(baseline.paa(y, m, x=ticks), expected, atol=1e-12)
    for x in (ticks + 2**62, ticks.astype("M8[ms]"), ticks * 1e-200, ticks + 2.0**52):
        first, *others = at_all_levels(lambda: td.paa(y, m, x=x))  # noqa: B023
        assert_allclose(first, expected, atol=1e-12)
        assert all(first.tobytes() == other.tobytes() for other in others)
    assert_allclose(td.paa(y * 1e200, m, x=ticks * 1e200) / 1e200, expected, atol=1e-12)


def test_even_steps_give_the_plain_result():
    y, steps = signals.walk(1000), np.arange(1000)
    for x in (steps, steps * 0.1, 1.7e9 + steps / 100, steps.astype("M8[ms]"), np.zeros(1000)):
        assert_array_equal(td.paa(y, 7, x=x), td.paa(y, 7))
    assert td.paa([4], 2, x=[9]).tolist() == [4, 4]


def test_a_time_index_is_x():
    series = pd.Series([0, 3, 6], pd.to_datetime([0, 3, 4], unit="h"))
    assert td.paa(series, 2).tolist() == [0, 5]
    assert td.paa(series.to_frame(), 2, axis=0).tolist() == [[0], [5]]
    with pytest.raises(ValueError, match="steps back at index 1"):
        td.paa(series[::-1], 2)


def test_no_sliver_of_a_neighbour_enters_a_segment():
    x = np.r_[0, 0.4, 2:30] * 0.1
    for j in range(2, 28):
        y = np.where(np.round(x * 10) == j, 1.0, 9e36)
        assert td.paa(y, 30, x=x)[j] == pytest.approx(1)
        assert np.isnan(td.paa(np.where(y == 1, np.nan, 1), 30, x=x, nan_policy="omit")[j])


@pytest.mark.parametrize("n_channels", [1, 3, 5])
@pytest.mark.parametrize("policy", ["raise", "omit"])
@pytest.mark.parametrize("is_timed", [False, True])
def test_a_batch_gives_the_bits_of_each_series(n_channels, policy, is_timed):
    offsets = [0, 1, 5, 12, 40, 1500]
    y = signals.noise((n_channels, 1500))
    if policy == "omit":
        y[:, 12:20] = y[0, 700] = np.nan
    x = np.r_[0, 0:4, np.arange(7) ** 2, 0:28, np.arange(1460) ** 2] if is_timed else None
    expected = np.array(
        [
            [td.paa(line[a:b], 7, x=(x if is_timed else np.arange(1500))[a:b], nan_policy=policy)]
            for a, b in pairwise(offsets)
            for line in y
        ]
    ).reshape(5, n_channels, 7)
    options = {"x": x, "offsets": offsets, "nan_policy": policy}
    assert_array_equal(td.paa(y[0], 7, **options), expected[:, 0])
    for held in (y, np.asfortranarray(y)):
        assert_array_equal(td.paa(held, 7, **options), expected)
        assert_array_equal(td.paa(held.T, 7, axis=0, **options), expected.transpose(0, 2, 1))
    if policy == "raise":
        assert_allclose(baseline.paa(y, 7, x=x, offsets=offsets), expected, atol=1e-12)


def test_bad_batches():
    means = td.paa([1, 3], 1, offsets=[0, 0, 2], nan_policy="omit")
    assert_array_equal(means, [[np.nan], [2]])
    assert td.paa([], 3, offsets=[0]).shape == (0, 3)
    with pytest.raises(ValueError, match="series 0 of the batch is empty"):
        td.paa([1, 3], 1, offsets=[0, 0, 2])
    with pytest.raises(ValueError, match="level cannot go with offsets"):
        td.paa([1, 3], level=1, offsets=[0, 2])
    for place in range(4):  # some of them last for no time
        with pytest.raises(ValueError, match=f"index {place}"):
            td.paa(np.where(np.arange(4) == place, np.nan, 1), 2, x=[0, 0, 1, 1])


def test_workers_change_no_bit_of_a_batch():
    rng = np.random.default_rng(0)
    y, x = rng.random(3_000_000, "f4"), rng.integers(0, 4, 3_000_000).cumsum()
    offsets = [0, 5, 1_000_000, 3_000_000]
    for options in ({"x": x}, {"offsets": offsets}, {"x": x, "offsets": offsets}):
        assert_array_equal(td.paa(y, 1001, workers=2, **options), td.paa(y, 1001, **options))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_64_bit_integers_round_as_in_numpy(dtype, each_level):
    bits = np.random.default_rng(0).integers(2**64, size=6400, dtype="u8").view(dtype)
    limits = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
    y = np.concatenate([bits >> (np.arange(6400) % 64).astype(dtype), limits])
    assert td.paa(y, len(y)).tobytes() == y.astype(float).tobytes()
