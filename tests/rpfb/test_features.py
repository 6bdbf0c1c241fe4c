import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsdistill as td
from awkward import forms, shapes, with_gaps

KINDS = ("pooled", "sequence", "last")


def walks(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).cumsum(axis=-1)


def assert_mostly_equal(actual, expected):
    """Rounding may move a value across a threshold, and so change a few counts by a little."""
    assert np.mean(np.abs(actual - expected) > 1e-4) <= 0.01


@pytest.mark.parametrize("n", [1, 2, 3, 50, 200])
def test_pooled_features_are_bounded_for_any_shape_of_series(n):
    X = np.array([y for _, y in shapes(n)])
    for fitted_on in (X, *X[:, None]):
        assert np.abs(td.RPFB(16, seed=0, axis=-1).fit(fitted_on).transform(X)).max() <= 1


@pytest.mark.parametrize("n_channels", [2, 33, 200])
def test_every_channel_counts_whatever_its_unit(n_channels):
    X = walks(4, n_channels, 30) * np.logspace(-100, 100, n_channels)[:, None]
    rpfb = td.RPFB(64, seed=0, axis=-1).fit(X)
    changed = np.repeat(X[:1], n_channels, axis=0)
    changed[range(n_channels), range(n_channels)] = X[1]
    assert (rpfb.transform(changed) != rpfb.transform(X[:1])).any(axis=1).all()


@pytest.mark.parametrize("shape", [(70, 2, 150), (2, 1, 6000)])  # cut up by case, and in time
def test_linear_features_are_the_banks_output(shape):
    X = walks(*shape)
    sequence, last = (td.RPFB(50, features=kind, seed=0).fit(X) for kind in KINDS[1:])
    steps = td.FilterBank.random(50, seed=0).filter(X).transpose(0, 3, 1, 2)
    assert np.array_equal(sequence.transform(X), steps.reshape(len(X), -1))
    assert np.array_equal(last.transform(X), steps[..., -1].reshape(len(X), -1))


@given(
    indices=st.lists(st.integers(-70, 69), min_size=1, max_size=40),
    kind=st.sampled_from(KINDS),
    shape=st.sampled_from([(3, 20), (3, 301), (3, 4, 100)]),
)
def test_select_gives_exactly_the_filters_columns(indices, kind, shape):
    X = walks(*shape)
    rpfb = td.RPFB(70, features=kind, seed=0).fit(X)
    expected = rpfb.transform(X).reshape(3, 70, rpfb.n_features_per_filter)[:, indices]
    smaller = rpfb.select(indices)
    assert (smaller.n_filters, smaller.features) == (len(indices), kind)
    assert np.array_equal(smaller.transform(X), expected.reshape(3, -1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(4, 30), (3, 2, 100)])
def test_any_form_of_input_gives_the_result_of_its_float64_copy(kind, shape):
    rpfb = td.RPFB(8, features=kind, seed=0)
    for name, held, clean in forms(shape):
        result = rpfb.fit_transform(held)
        assert result.dtype == (np.float32 if name.startswith("float32") else np.float64), name
        assert np.array_equal(result, rpfb.fit_transform(clean).astype(result.dtype)), name


@pytest.mark.parametrize("kind", ["pooled", "last"])
@pytest.mark.parametrize("leading", [(), (2,)])
def test_unequal_lengths_equal_each_case_alone(kind, leading):
    series = [walks(*leading, n, seed=n) for n in (300, 1, 77, 601, 128)]
    rpfb = td.RPFB(20, features=kind, seed=0, axis=-1).fit(series)
    expected = np.concatenate([rpfb.transform(case[None]) for case in series])
    holders = [series, [case.tolist() for case in series], pd.Series(series, index=[4, 3, 2, 1, 0])]
    for held in holders if leading else [*holders, pl.Series(series)]:
        assert np.array_equal(rpfb.transform(held), expected)


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (3, -1e6)])
@pytest.mark.parametrize("decimals", [0, 9])  # with plateaus and without
def test_unit_and_offset_do_not_change_pooled_features(factor, offset, decimals):
    X = walks(20, 150).round(decimals)
    rpfb = td.RPFB(64, seed=0)
    assert_mostly_equal(rpfb.fit_transform(X * factor + offset), rpfb.fit_transform(X))


def test_rare_spikes_set_the_scale():
    X = np.zeros((3, 100_000))
    X[1, 5000] = 1e-200
    features = td.RPFB(32, seed=0).fit_transform(X)
    assert np.abs(features[0] - features[1]).max() > 0.1


def test_one_wild_case_does_not_flatten_the_others():
    X = walks(200, 60)
    X[0, 30] = 1e37
    assert np.median(td.RPFB(32, seed=0).fit_transform(X)[1:].std(axis=0)) > 0.05


def test_equal_bits_at_every_level(at_all_levels):
    for X in (walks(4, 70), walks(4, 150), walks(4, 3, 333)):  # one for each stride
        first, *others = at_all_levels(lambda X=X: td.RPFB(100, seed=0).fit_transform(X))
        assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("kind", KINDS)
def test_workers_threads_and_pickles_change_nothing(kind):
    X = walks(101, 400)
    rpfb = td.RPFB(128, features=kind, seed=0).fit(X)
    expected = rpfb.transform(X)
    assert np.array_equal(rpfb.transform(X, workers=3), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(rpfb)).transform(X, workers=-1), expected)
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(each, expected) for each in pool.map(rpfb.transform, [X] * 3))


@pytest.mark.parametrize("kind", KINDS)
def test_no_cases_give_no_rows(kind):
    rpfb = td.RPFB(4, features=kind, seed=0).fit(walks(2, 10))
    assert rpfb.transform(np.empty((0, 10))).shape == (0, 4 * rpfb.n_features_per_filter)


@pytest.mark.parametrize("kind", ["pooled", "last"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.int16])
def test_memory_does_not_grow_with_the_length(kind, layout):
    X = layout(walks(2, 1_000_000))
    td.RPFB(16, features=kind).fit_transform(X[:, :10])  # NumPy imports parts of itself on demand
    tracemalloc.start()
    td.RPFB(16, features=kind, seed=0).fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000  # the sample for the spectrum; X has 4 to 16 MB


def test_sequence_features_that_cannot_fit_point_to_pooled():
    X = np.broadcast_to(np.int8(1), (10**6, 10**6))
    rpfb = td.RPFB(512, features="sequence").fit(X[:1])
    with pytest.raises(MemoryError, match=r'4,096,000\.0 GB.*features="pooled"'):
        rpfb.transform(X)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(5), ValueError, r"pass \[X\]"),
        (np.ones((1, 1, 1, 5)), ValueError, "cases, channels, time"),
        (np.ones((0, 5)), ValueError, "no cases"),
        (np.ones((2, 0)), ValueError, "at least one sample"),
        ([[1, 2], []], ValueError, r"X\[1\].*at least one sample"),
        ([np.ones((2, 5)), np.ones((3, 6))], ValueError, "same channels"),
        ([[1, 2], [1, 2, np.inf]], ValueError, r"X\[1\] has an infinite.*index 2"),
        ([["a"]], TypeError, "text"),
        ([[1j]], TypeError, "complex"),
        (np.broadcast_to(np.int8(1), (1, 10**9 + 1)), ValueError, "limit"),
    ],
)
def test_bad_collections(X, error, message):
    with pytest.raises(error, match=message):
        td.RPFB(4).fit(X)


def test_gaps_are_named():
    rpfb = td.RPFB(4).fit(walks(2, 9))
    for _, series in with_gaps(np.ones(9), [6]):
        with pytest.raises(ValueError, match=r"missing.*index \(1, 6\)"):
            rpfb.transform([np.ones(9), series])


def test_misuse_says_what_to_do():
    with pytest.raises(ValueError, match=r"call \.fit"):
        td.RPFB().transform([[1, 2]])
    with pytest.raises(ValueError, match=r"1 channel.*pass \(cases, 3, time\)"):
        td.RPFB(4).fit(walks(2, 3, 9)).transform(walks(2, 9))
    with pytest.raises(ValueError, match=r'8 steps.*need 9.*"pooled"'):
        td.RPFB(4, features="sequence").fit(walks(2, 9)).transform(walks(2, 8))
    for arguments in ({"n_filters": 0}, {"n_filters": 10**9}, {"features": "all"}):
        with pytest.raises(ValueError, match=next(iter(arguments))):
            td.RPFB(**arguments).fit([[1, 2, 3]])
