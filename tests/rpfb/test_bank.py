import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

import tsdistill as td
from awkward import LENGTHS, forms, shapes, with_gaps
from tsdistill import baseline


def by_scipy(bank, y):
    return np.stack([lfilter([1], [1, -pole], y.astype(float)) for pole in bank.poles], axis=-1)


def assert_close(actual, expected, tolerance=1e-12):
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def test_hand_worked_values():
    result = td.FilterBank([0.5, 0.5j]).filter([1, 2, 0], output="complex")
    assert result.tolist() == [[1, 1], [2.5, 2 + 0.5j], [1.25, -0.25 + 1j]]


@pytest.mark.parametrize("n_filters", [1, 2, 3, 7, 16, 255, 257, 600])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_agrees_with_lfilter(each_level, n_filters, dtype):
    bank = td.FilterBank.random(n_filters, seed=n_filters)
    y = np.random.default_rng(0).normal(size=(2, 530)).round(1).astype(dtype)  # some zeros
    expected, tolerance = by_scipy(bank, y), 1e-7 if dtype is np.float32 else 1e-12
    real, whole = bank.filter(y), bank.filter(y, output="complex")
    assert (real.dtype, whole.dtype) == (dtype, np.result_type(dtype, np.complex64))
    assert_close(whole, expected, tolerance)
    assert np.array_equal(real, whole.real)


def test_agrees_with_the_baseline_at_every_length_and_magnitude():
    bank = td.FilterBank.random(5, seed=0)
    for n in LENGTHS:
        for _, y in shapes(n):
            assert_close(bank.filter(y), baseline.filter(bank, y))


@pytest.mark.parametrize("shape", [(40,), (3, 40), (2, 3, 9)])
def test_any_form_of_input_gives_the_result_of_its_float64_copy(shape):
    bank = td.FilterBank.random(5, seed=0)
    for name, held, clean in forms(shape):
        result = bank.filter(held, axis=-1)
        assert result.dtype == (np.float32 if name.startswith("float32") else np.float64), name
        assert np.array_equal(result, bank.filter(clean).astype(result.dtype)), name


def test_equal_bits_at_every_level_and_bank_width(at_all_levels):
    bank, y = td.FilterBank.random(37, seed=0), np.random.default_rng(0).normal(size=600)
    first, *others = at_all_levels(lambda: bank.filter(y, output="complex"))
    assert all(np.array_equal(first, other) for other in others)
    assert np.array_equal(bank[5].filter(y, output="complex"), first[:, 5:6])


@pytest.mark.parametrize("shape", [(30_000,), (3, 10_000), (40, 1000)])
@pytest.mark.parametrize("output", ["real", "complex"])
def test_workers_change_nothing(shape, output):
    bank, y = td.FilterBank.random(101, seed=0), np.random.default_rng(0).normal(size=shape)
    expected = bank.filter(y, output=output)
    assert np.array_equal(bank.filter(y, output=output, workers=2), expected)
    stream = bank.stream(output=output)
    assert np.array_equal(stream.update(y, workers=2), expected)
    assert np.array_equal(stream.state.real, expected[..., -1, :].real)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 5)])
def test_empty_input(shape):
    assert td.FilterBank([0.5, 0.1]).filter(np.empty(shape)).shape == (*shape, 2)


def test_random_poles_cover_the_disc_by_area():
    poles = td.FilterBank.random(20_000, seed=0, max_radius=0.8).poles
    assert np.abs(poles).max() < 0.8
    assert np.mean(np.abs(poles) < 0.4) == pytest.approx(0.25, abs=0.01)
    assert abs(poles.mean()) < 0.02


def test_seeds():
    def draw(seed):
        return td.FilterBank.random(4, seed=seed).poles.tolist()

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert draw(1) == draw(np.int64(1)) == draw(np.random.default_rng(1)) != draw(2)
    assert draw(np.random.RandomState(1)) == draw(np.random.RandomState(1))
    assert draw(None) != draw(None)
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    for bad in (-1, 0.5, "1", True):
        with pytest.raises((TypeError, ValueError), match="seed"):
            draw(bad)


def test_a_pole_that_float32_would_round_to_the_circle_still_decays():
    impulse = np.zeros(1_000_000, np.float32)
    impulse[0] = 1
    response = td.FilterBank([(1 - 1e-8) * np.exp(0.3j)]).filter(impulse, output="complex")
    assert abs(response[-1, 0]) == pytest.approx(np.exp(-0.01), rel=1e-5)


@pytest.mark.parametrize("n_filters", [1, 9])
def test_a_silent_tail_reaches_zero_without_subnormal_numbers(n_filters):
    bank = td.FilterBank.random(n_filters, seed=0, max_radius=0.9)
    parts = np.abs(bank.filter(np.r_[1, np.zeros(8000)], output="complex").view(float))
    assert not parts[-1].any()
    assert parts[parts > 0].min() > np.finfo(float).tiny


@pytest.mark.parametrize(
    ("poles", "error", "message"),
    [
        ([1.01], ValueError, "unstable"),
        ([0.5, 1j], ValueError, r"poles\[1\]"),
        ([np.nan], ValueError, "missing"),
        (np.ma.masked_equal([0.5j, 0.1], 0.1), ValueError, "missing"),
        ([], ValueError, "one pole or more"),
        ([[0.5]], ValueError, "shape"),
        (["0.5"], TypeError, "poles"),
    ],
)
def test_bad_poles(poles, error, message):
    with pytest.raises(error, match=message):
        td.FilterBank(poles)


def test_a_bank_cannot_be_changed_through_its_poles():
    poles = np.array([0.5 + 0j])
    bank = td.FilterBank(poles)
    poles[0] = 2
    for held in (bank, pickle.loads(pickle.dumps(bank))):
        assert held.poles.tolist() == [0.5]
        with pytest.raises(ValueError, match="read-only"):
            held.poles[0] = 2


def test_indexing():
    bank = td.FilterBank([0.1, 0.2, 0.3])
    for indices in ([2, 0], [-1, 0], slice(None, None, -2), np.uint8([2, 0])):
        assert bank[indices].poles.tolist() == [0.3, 0.1]
    assert bank[[False, True, False]].poles.tolist() == bank[1].poles.tolist() == [0.2]
    assert [len(single) for single in bank] == [1, 1, 1]
    for bad in ([3], [-4], [], [[0]], [True], [0.0], np.uint64([2**64 - 1])):
        with pytest.raises((ValueError, TypeError), match="indices"):
            bank[bad]


def test_bad_input_names_its_cause():
    bank = td.FilterBank([0.5])
    for _, y in with_gaps(np.ones(700), [600]):
        with pytest.raises(ValueError, match=r"missing.*index 600"):
            bank.filter(y)
    with pytest.raises(ValueError, match=r"infinite.*index \(1, 0\)"):
        bank.filter([[1], [np.inf]], axis=0)
    with pytest.raises(TypeError, match="complex"):
        bank.filter([1j])
    with pytest.raises(ValueError, match="time axis"):
        bank.filter(1.0)
    with pytest.raises(ValueError, match="output must be one of"):
        bank.filter([1], output="abs")
    with pytest.raises(ValueError, match="workers"):
        bank.filter([1], workers=0)
    with pytest.raises(ValueError, match="max_radius"):
        td.FilterBank.random(3, max_radius=1)


def test_overflow_is_refused_but_large_results_are_not():
    bank = td.FilterBank([0.99])
    assert np.isfinite(bank.filter(np.float32([3e38, -3e38]))).all()
    with pytest.raises(ValueError, match="overflows: convert it to float64"):
        bank.filter(np.float32([3e38, 3e38]))


def test_out_may_have_any_layout():
    bank, y = td.FilterBank.random(3, seed=0), np.arange(10.0).reshape(2, 5)
    unaligned = np.zeros(241, np.uint8)[1:].view(float).reshape(2, 5, 3)
    for out in (np.empty((2, 5, 3)), np.empty((3, 5, 2)).T, unaligned):
        assert bank.filter(y, out=out) is out
        assert np.array_equal(out, bank.filter(y))


def test_bad_out_is_refused_and_left_alone():
    bank, y = td.FilterBank([0.5]), np.ones(4)
    for out, message in [
        (np.zeros((4, 2)), "shape"),
        (np.zeros((4, 1), np.float32), "dtype"),
        (np.broadcast_to(0.0, (4, 1)), "read-only"),
        (y[:, None], "overlaps"),
        ([[0]] * 4, "NumPy array"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            bank.filter(y, out=out)
    out = np.zeros((4, 1))
    with pytest.raises(ValueError, match="missing"):
        bank.filter([1, 1, 1, np.nan], out=out)
    assert not out.any()


def test_time_down_the_rows_is_asked_about():
    bank, column = td.FilterBank([0.5]), [[0], [3], [6]]
    frame = pd.DataFrame({"a": [0, 3, 6], "b": [4, 0, 0]})
    labelled = xr.DataArray(frame.to_numpy(), dims=("time", "sensor"))
    for y in (column, frame, labelled):
        with pytest.raises(ValueError, match=r"shape \(3, .*axis=0.*axis=-1"):
            bank.filter(y)
        assert bank.filter(y, axis=0)[:, 0, 0].tolist() == [0, 3, 7.5]
    assert bank.filter(column, axis=-1).ravel().tolist() == [0, 3, 6]
    with pytest.raises(TypeError, match="'when'"):
        bank.filter(frame.assign(when=pd.date_range("2024", periods=3)), axis=0)


@pytest.mark.parametrize("axis", [0, 1, -2, 2])
@pytest.mark.parametrize("output", ["real", "complex"])
def test_any_axis_can_be_time(axis, output):
    bank, y = td.FilterBank.random(3, seed=0), np.random.default_rng(0).normal(size=(4, 5, 6))
    expected = np.moveaxis(bank.filter(np.moveaxis(y, axis, -1), output=output), 2, axis % 3)
    assert np.array_equal(bank.filter(y, axis=axis, output=output), expected)
    out = np.empty_like(expected, order="C")
    assert bank.filter(y, axis=axis, output=output, out=out, workers=2) is out
    assert np.array_equal(out, expected)
    stream = bank.stream(axis=axis, output=output)
    parts = [stream.update(chunk) for chunk in np.split(y, [1, 1, 3], axis)]
    assert np.array_equal(np.concatenate(parts, axis % 3), expected)
