import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import tsdistill as td


def tones(n_cases=120, seed=0):
    """Noisy sines, with their frequency and their amplitude as targets."""
    rng = np.random.default_rng(seed)
    y = rng.uniform([0.3, 1], [0.9, 3], (n_cases, 2))
    X = y[:, 1:] * np.sin(y[:, :1] * np.arange(100) + rng.uniform(0, 7, (n_cases, 1)))
    return X + 0.2 * rng.normal(size=X.shape), y


@pytest.mark.parametrize("n_filters", [8, 128])  # more cases than features, and fewer
def test_learns_one_target_or_several(n_filters):
    (X, y), (X_test, y_test) = tones(), tones(seed=1)
    for columns in (0, [1], [0, 1]):
        model = td.RPFBRegressor(n_filters, seed=0).fit(X, y[:, columns])
        assert model.predict(X_test).shape == y_test[:, columns].shape
        assert model.predict(X[:0]).shape == y[:0, columns].shape
        assert model.score(X_test, y_test[:, columns]) > 0.9


def test_each_target_may_have_any_unit_and_offset():
    X, y = tones()
    factors, offsets = np.array([1e-200, -1e200]), np.array([1e-194, 0])
    plain = td.RPFBRegressor(64, seed=0).fit(X, y)
    scaled = td.RPFBRegressor(64, seed=0).fit(X, y * factors + offsets)
    assert_allclose((scaled.predict(X) - offsets) / factors, plain.predict(X), atol=1e-3)
    assert scaled.score(X, y * factors + offsets) == pytest.approx(plain.score(X, y), abs=1e-4)


def test_a_target_of_noise_gets_about_its_mean_and_spoils_no_other():
    (X, y), (X_test, y_test) = tones(), tones(seed=1)
    noise = np.random.default_rng(5).normal(size=len(y))
    alone = td.RPFBRegressor(128, seed=0).fit(X, y[:, 0]).predict(X_test)
    both = td.RPFBRegressor(128, seed=0).fit(X, np.c_[y[:, 0], noise]).predict(X_test)
    assert np.std(both[:, 0] - y_test[:, 0]) < 1.15 * np.std(alone - y_test[:, 0])
    assert np.abs(both[:, 1] - noise.mean()).mean() < 0.2


def test_a_constant_target_is_predicted_exactly():
    X, _ = tones(30)
    model = td.RPFBRegressor(8).fit(X, [0.1] * 30)
    assert model.predict(2 * X).tolist() == [0.1] * 30
    assert (model.score(X, [0.1] * 30), model.score(X, [0.2] * 30)) == (1, 0)


def test_the_score_is_scikit_learns():
    (X, y), (X_test, y_test) = tones(20), tones(seed=1)
    model, weights = td.RPFBRegressor(4, seed=0).fit(X, y), np.arange(120) % 7
    expected = r2_score(y_test, model.predict(X_test), sample_weight=weights)
    assert model.score(X_test, pd.DataFrame(y_test), weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"y has 1 target.*predicts 2"):
        model.score(X_test, y_test[:, 0])


def test_weights_say_which_cases_to_believe():
    (X, y), (X_test, y_test) = tones(), tones(seed=1)
    is_wrong = np.arange(120) % 3 == 0
    given = np.where(is_wrong, -y[:, 0], y[:, 0])
    model = td.RPFBRegressor(64, seed=0)
    assert model.fit(X, given).score(X_test, y_test[:, 0]) < 0
    assert model.fit(X, given, np.where(is_wrong, 1e-6, 1)).score(X_test, y_test[:, 0]) > 0.95


@pytest.mark.parametrize("n_filters", [4, 32])  # more cases than features, and fewer
def test_groups_stop_it_from_learning_recordings_by_heart(n_filters):
    rng = np.random.default_rng(0)
    shapes, groups = rng.normal(size=(250, 60)), np.repeat(np.arange(150), 3)
    X, y = shapes[groups] + 0.01 * rng.normal(size=(450, 60)), rng.normal(size=150)[groups]
    model = td.RPFBRegressor(n_filters, seed=0)
    without = model.fit(X, y).predict(shapes[150:]).std()
    assert model.fit(X, y, groups=groups).predict(shapes[150:]).std() < 0.5 * without


def drifting(n_cases, seed):
    """Ten noisy channels drift together. The target depends on the product of level and trend."""
    rng = np.random.default_rng(seed)
    levels, trends = rng.uniform(-1, 1, (2, n_cases, 1, 1))
    common = (levels + trends * np.linspace(-1, 1, 30)) * np.resize([1, -1, 1], (10, 1))
    return common + rng.normal(size=common.shape), (levels * trends).ravel()


def test_learns_a_curved_function_of_level_and_trend():
    assert td.RPFBRegressor(64, seed=0).fit(*drifting(300, 0)).score(*drifting(300, 1)) > 0.8


def test_follows_the_last_value_even_far_from_the_usual_ones():
    X = np.random.default_rng(0).laplace(size=(600, 400))
    model = td.RPFBRegressor(16, seed=0).fit(X[:400], X[:400, -1])
    assert model.score(X[400:], X[400:, -1]) > 0.997


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_each_channel_may_have_any_unit_and_offset(factor, offset):
    X, y = drifting(60, 0)
    expected = td.RPFBRegressor(16, seed=0).fit(X, y).predict(X)
    X[:, 3] = X[:, 3] * factor + offset
    assert_allclose(td.RPFBRegressor(16, seed=0).fit(X, y).predict(X), expected, atol=0.02)


def test_the_rounding_left_in_centred_series_is_no_level():
    X, y = tones(40)
    X -= X.mean(axis=1, keepdims=True)
    model = td.RPFBRegressor(16, seed=0).fit(X, y)
    assert_allclose(model.predict(X + 1e-12), model.predict(X), atol=1e-3)


def test_cases_may_have_any_lengths():
    cases = [np.full(1 + row % 12, float(row)) for row in range(40)]
    model = td.RPFBRegressor(16, seed=0).fit(cases, np.arange(40))
    assert model.predict([np.full(3, 10.5), np.full(9, 30.5)]) == pytest.approx([10.5, 30.5], abs=1)


def test_distilled_filters_beat_as_many_random_ones():
    (X, y), (X_test, y_test) = tones(), tones(seed=1)

    def error(n_filters):
        models = [td.RPFBRegressor(n_filters, keep=2, seed=seed) for seed in range(4)]
        return np.mean([1 - model.fit(X, y[:, 0]).score(X_test, y_test[:, 0]) for model in models])

    assert error(128) < 0.5 * error(2)


@pytest.mark.parametrize("columns", [0, [0], [0, 1]])
def test_files_and_pickles_predict_the_same(columns, tmp_path):
    X, y = tones(30)
    X = X.reshape(30, 50, 2)
    X[3, -5:] = np.nan
    model = td.RPFBRegressor(16, keep=8, axis=1, nan_policy="omit").fit(X, y[:, columns])
    model.save(tmp_path / "model")
    for copied in (td.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (copied.axis, copied.nan_policy) == (1, "omit")
        assert_array_equal(copied.predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2, np.nan, 4], "missing value .* case 2"),
        ([[1, 1], [2, 2], [3, None], [4, 4]], "missing value .* case 2"),
        (pd.Series([1, 2, None, 4], dtype="Int64"), "missing value .* case 2"),
        (np.ma.masked_equal([1, 2, 9, 4], 9), "missing value .* case 2"),
        ([1, 2, np.inf, 4], "infinite value .* index 2"),
        (["1", "2", "3", "4"], "text"),
        ([1, 2, 3], "there are 4 cases"),
        (np.ones((4, 0)), "y has shape"),
        (np.ones((4, 2, 2)), "y has shape"),
        (None, "y is None"),
    ],
)
def test_bad_targets_are_refused_and_the_old_model_stays(y, message):
    model = td.RPFBRegressor(8).fit(np.eye(4), [5, 5, 5, 5])
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(np.eye(4), y)
    assert model.predict(np.eye(4)).tolist() == [5] * 4


@pytest.mark.parametrize("n_cases", [150, 900])  # fewer cases than features, and more
def test_a_linear_target_is_extrapolated_and_spoils_no_other(n_cases, tmp_path):
    X, y = tones(n_cases + 100)
    coefficients = np.random.default_rng(1).normal(size=100)
    y[:, 1] = 5 + X @ coefficients
    td.RPFBRegressor(32, seed=0).fit(X[100:], y[100:]).save(tmp_path / "model")
    model = td.load(tmp_path / "model")
    assert r2_score(y[:100, 0], model.predict(X[:100])[:, 0]) > 0.9
    assert_allclose(model.predict(50 * X[:100])[:, 1], 5 + 50 * X[:100] @ coefficients, atol=1)


def test_the_linear_part_takes_segment_means_of_long_cases():
    X = np.random.default_rng(0).normal(size=(300, 2, 5000)).cumsum(axis=2)
    y = X[:, 1, 1000:1500].mean(axis=1) - X[:, 1, 3000:3300].mean(axis=1)
    model = td.RPFBRegressor(4, seed=0).fit(X[:200], y[:200])
    assert model._model[0].linear.linear_weights.shape == (2, 512, 1)
    assert model.score(X[200:], y[200:]) > 0.999
    assert model.explain().channels[1] > 0.9


def test_500_targets():
    X, y = tones(140)
    y = y @ np.random.default_rng(0).normal(size=(2, 500))
    assert td.RPFBRegressor(32, seed=0).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


def test_the_entropy_score_is_for_classes():
    with pytest.raises(ValueError, match="method must be one of 'ridge'"):
        td.RPFBRegressor(keep=8, method="entropy").fit(*tones(10))
