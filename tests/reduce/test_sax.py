import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import awkward
import signals
import tsdistill as td
from tsdistill import baseline


def test_hand_worked():
    # Standardised, these are -1.34, -0.45, 0.45 and 1.34; the quartiles are -0.67, 0 and 0.67.
    assert td.sax([0, 1, 2, 3], 4, 4).tolist() == [0, 1, 2, 3]
    assert td.sax([0, 1, 2, 3], 2, 4).tolist() == [0, 3]
    assert td.sax([0, 1, 2], 3, 2).tolist() == [0, 1, 1]
    assert td.sax(np.zeros((0, 6)), 3, 4).shape == (0, 3)


@pytest.mark.parametrize("n_symbols", [2, 3, 4, 9])
def test_what_lies_at_the_mean_takes_the_middle_symbol(n_symbols):
    for n in (1, 7, 100, 5001):
        for x in (None, np.arange(n) ** 2):
            for level in (0, 0.1, -1e9 / 3, 1e-200, 1e200):
                symbols = td.sax(np.full(n, level), min(n, 6), n_symbols, x=x)
                assert (symbols == n_symbols // 2).all()
            assert (
                td.sax(signals.noise((20, n)), 1, n_symbols, x=x, axis=1) == n_symbols // 2
            ).all()
    assert (td.sax((-1.0) ** np.arange(40), 5, n_symbols) == n_symbols // 2).all()


def test_equals_the_baseline(each_level):
    for n in awkward.LENGTHS[3:]:
        y, m = signals.noise((3, n)).cumsum(1), n // 3 + 1
        for x in (None, np.random.default_rng(n).random(n).cumsum()):
            expected = baseline.sax(y, m, 7, x=x)
            for scaled in (y, y * 1e-200, y * 1e200, y + 1e6):
                assert_array_equal(td.sax(scaled, m, 7, x=x), expected, strict=True)


def test_agrees_with_scipy():
    X = signals.noise((20, 120)).cumsum(1)
    means = stats.zscore(X, axis=1).reshape(20, 15, 8).mean(2)
    assert_array_equal(td.sax(X, 15, 6), np.floor(6 * stats.norm.cdf(means)))


def test_every_form_equals_its_float64_copy():
    for name, held, clean in awkward.forms((9, 40)):
        for axis in (0, 1):
            assert_array_equal(td.sax(held, 4, 5, axis=axis), td.sax(clean, 4, 5, axis=axis), name)


def test_large_integers_are_not_rounded():
    steps = np.array([0, 1, 2, 3])
    assert td.sax(2**60 + steps, 4, 4).tolist() == [0, 1, 2, 3]
    symbols = td.sax(np.r_[2**60 + steps, -(2**62) - steps], 4, 4, offsets=[0, 4, 8])
    assert symbols.tolist() == [[0, 1, 2, 3], [3, 2, 1, 0]]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_batch(workers):
    y, offsets = signals.noise((2, 800_000)).cumsum(1), [0, 3, 500, 300_000, 800_000]
    for x in (None, np.arange(800_000) ** 2):
        symbols = td.sax(y, 9, 5, x=x, offsets=offsets, workers=workers)
        assert_array_equal(symbols, baseline.sax(y, 9, 5, x=x, offsets=offsets))


def test_gaps():
    for name, held in awkward.with_gaps(np.array([0.0, 9, 9, 9, 1, 2, 3, 9]), [1, 2, 3, 7]):
        assert td.sax(held, 4, 4, nan_policy="omit").tolist() == [0, -1, 2, 3], name
        with pytest.raises(ValueError, match=r"index 1.*omit"):
            td.sax(held, 4, 4)
    symbols = td.sax([np.nan, 0, 1], 2, 2, offsets=[0, 0, 1, 3], nan_policy="omit")
    assert symbols.tolist() == [[-1, -1], [-1, -1], [0, 1]]


@pytest.mark.parametrize("n_symbols", [1, 10**9, 2.0])
def test_bad_alphabets(n_symbols):
    with pytest.raises((ValueError, TypeError), match="n_symbols"):
        td.sax([1, 2], 2, n_symbols)


@pytest.mark.parametrize("level", [0, 0.1, -3e200, 2**62 + 1])
def test_a_constant_series_is_the_middle_symbol(level):
    assert td.sax(np.full(1001, level), 7, 5).tolist() == [2] * 7
