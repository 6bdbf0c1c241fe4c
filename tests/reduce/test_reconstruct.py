from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

FILL = 9.96921e36
nan = np.nan


def test_hand_worked():
    assert td.reconstruct([9, 1, 9, 3, 9], [1, 3]).tolist() == [1, 1, 2, 3, 3]
    assert td.reconstruct([0, 9, 4], [0, 2], x=[0, 3, 4]).tolist() == [0, 3, 4]
    assert td.reconstruct([0, 9, 4], [0, 2], x=[5, 5, 5]).tolist() == [0, 2, 4]
    assert td.reconstruct([], []).tolist() == []
    assert_array_equal(td.reconstruct(np.arange(50), [0, 49]), np.arange(50))


def test_equals_interp(at_all_levels):
    rng = np.random.default_rng(0)
    for n in awkward.LENGTHS[1:]:
        for share, x in ((0.5, None), (0.002, None), (0.1, rng.random(n).cumsum())):
            y, kept = signals.walk(n), np.union1d([n // 3], np.flatnonzero(rng.random(n) < share))
            first, *others = at_all_levels(lambda: td.reconstruct(y, kept, x=x))  # noqa: B023
            assert_allclose(first, baseline.reconstruct(y, kept, x=x), atol=1e-12)
            assert_array_equal(first[kept], y[kept])
            assert all(first.tobytes() == other.tobytes() for other in others)


@pytest.mark.parametrize("y_scale", [1e-200, 1e200])
@pytest.mark.parametrize("x_scale", [1e-200, 1e200])
def test_at_any_magnitude(y_scale, x_scale):
    joined = td.reconstruct(np.array([0, 9, 4]) * y_scale, [0, 2], x=np.array([0, 3, 4]) * x_scale)
    assert_allclose(joined / y_scale, [0, 3, 4])


@pytest.mark.parametrize(
    "indices",
    [[], [0, 5], [-1, 4], [0, 3, 2], [0, 0, 4], [[0, 4]], [0.0, 4.0], [True] * 5, [0, 2**63], 3],
)
@pytest.mark.parametrize("policy", ["raise", "omit"])
def test_bad_indices(indices, policy):
    with pytest.raises((ValueError, TypeError), match="indices"):
        td.reconstruct(np.zeros(5), indices, nan_policy=policy)


def test_with_gaps():
    y = [1, 2, np.nan, np.nan, 5, 6]
    assert td.rdp(y, 0.1, nan_policy="omit").tolist() == [0, 5]
    assert td.rdp(y, 0.1, nan_policy="split").tolist() == [0, 1, 2, 4, 5]
    assert_array_equal(td.reconstruct(y, [0, 1, 2, 4, 5], nan_policy="split"), y)
    assert td.reconstruct(y, [0, 1, 2, 4, 5], nan_policy="omit").tolist() == [1, 2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match="index 2"):
        td.reconstruct(y, [0, 5])


def test_holding_values():
    y = signals.walk(3000)
    kept = np.r_[5, 6, 9, 700:720, 2990]
    expected = baseline.reconstruct(y, kept, kind="previous")
    for x in (None, np.arange(3000) // 7):
        assert_array_equal(td.reconstruct(y, kept, kind="previous", x=x), expected)
    held = td.reconstruct([1, 1, nan, nan, 5], [0, 2, 4], kind="previous", nan_policy="split")
    assert_array_equal(held, [1, 1, nan, nan, 5])


def test_a_huge_value_rounds_nothing_away():
    assert td.reconstruct([FILL, 1, 50, 2], [0, 3], x=[0, 1, 1, 1]).tolist() == [FILL, 2, 2, 2]
    assert td.reconstruct([2, 1, 0, FILL], [0, 3], x=[0, 0, 3, 3]).tolist() == [2, 2, FILL, FILL]
    near_the_end = td.reconstruct([1e30, 0, 1], [0, 2], x=[-1e30, -2, 0])
    assert near_the_end[1] == pytest.approx(3)


def test_each_series_is_drawn_on_its_own():
    y, offsets = signals.walk(1500), [0, 0, 1, 7, 7, 1300, 1500]
    x = np.concatenate([np.arange(n) ** 2 for n in np.diff(offsets)])
    kept = np.r_[0, 2, 4, 7:90:3, 1200, 1310]
    expected = [
        td.reconstruct(y[a:b], kept[(a <= kept) & (kept < b)] - a, x=x[a:b])
        for a, b in pairwise(offsets)
    ]
    assert_array_equal(td.reconstruct(y, kept, x=x, offsets=offsets), np.concatenate(expected))
    assert_array_equal(td.reconstruct([1, 2, 3], [1], offsets=[0, 2, 3]), [2, 2, nan])
    for indices in ([3, 0], [0, 3, 1], [0, 1, 1, 3], [0, 4], [-1, 3]):
        with pytest.raises(ValueError, match="indices"):
            td.reconstruct(np.zeros(4), indices, offsets=[0, 2, 4])


@pytest.mark.parametrize("policy", ["omit", "split"])
@pytest.mark.parametrize(
    "select",
    [
        lambda y, **options: td.rdp(y, 0.1, **options),
        lambda y, **options: td.rdp(y, n_points=9, **options),
        lambda y, **options: td.swinging_door(y, 0.1, **options),
        lambda y, **options: td.nth_point(y, 2, **options),
        lambda y, **options: td.important_points(y, delta=1, **options),
    ],
)
def test_a_selection_with_offsets_and_gaps_comes_back(select, policy):
    y = np.array([1, 2, nan, nan, 5, 6, 7, nan, nan, nan, 3, 4, nan, 6])
    options = {"offsets": [0, 4, 7, 9, 14], "nan_policy": policy}
    bridged = [1, 2, 2, 2, 5, 6, 7, nan, nan, 3, 3, 4, 5, 6]
    expected = y if policy == "split" else bridged
    assert_array_equal(td.reconstruct(y, select(y, **options), **options), expected)


def test_a_series_that_is_all_missing():
    assert np.isnan(td.reconstruct([nan, nan], [], nan_policy="omit")).all()


@pytest.mark.parametrize("policy", ["omit", "split"])
def test_channels_have_gaps_of_their_own(policy):
    y, kept = signals.noise((3, 50)), np.r_[0:50:7]
    y[0, 7], y[2, :15] = nan, nan
    expected = np.array([td.reconstruct(channel, kept, nan_policy=policy) for channel in y])
    assert_array_equal(td.reconstruct(y, kept, axis=-1, nan_policy=policy), expected)
    assert_array_equal(td.reconstruct(y.T, kept, axis=0, nan_policy=policy), expected.T)
    assert td.reconstruct(y[1:2].T, kept, axis=0).shape == (50, 1)
    assert td.reconstruct(y[1], kept, axis=0).shape == (50,)
    with pytest.raises(ValueError, match="axis=0"):
        td.reconstruct(y, kept)


def test_a_time_index_is_x():
    series = pd.Series([0, 9, 4], pd.to_datetime([0, 3, 4], unit="h"))
    assert td.reconstruct(series, [0, 2]).tolist() == [0, 3, 4]
    assert td.reconstruct(series.to_frame(), [0, 2], axis=0).tolist() == [[0], [3], [4]]
    assert td.reconstruct(series, [0, 2], x=[0, 1, 2]).tolist() == [0, 2, 4]


def test_every_form_equals_its_float64_copy(each_level):
    for name, held, clean in awkward.forms(600):
        dtype = np.float32 if name.startswith("float32") else np.float64
        expected = td.reconstruct(clean, [0, 9, 599]).astype(dtype)
        for _, kept in awkward.layouts(np.array([0, 9, 599], "u2")):
            assert_array_equal(td.reconstruct(held, kept), expected, name, strict=True)
