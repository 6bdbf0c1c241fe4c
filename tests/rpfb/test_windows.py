"""Cases that are overlapping windows of a recording."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import tsdistill as td
from signals import noise, walk
from tsdistill._input.cases import as_cases
from tsdistill._input.windows import window_order
from tsdistill.rpfb._ridge.problem import contiguous_blocks


def standardised(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


FORMS = {
    "a view": lambda X: X,
    "a copy": np.array,
    "a list": list,
    "integers": lambda X: np.rint(300 * X).astype(np.int16),
    "less the last value": lambda X: X - X[:, -1:],
    "standardised float32": lambda X: standardised(X).astype(np.float32),
    "huge": lambda X: 1e290 * X,
    "unequal lengths": lambda X: [case[: len(case) - row % 3] for row, case in enumerate(X)],
    "beside a constant channel": lambda X: np.stack([0 * X, X], axis=1),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("length", "hop"), [(12, 1), (60, 1), (60, 7), (200, 100)])
def test_windows_are_recognised(form, length, hop):
    X = sliding_window_view(walk(200 * hop + length), length)[::hop]
    assert_array_equal(window_order(as_cases(form(X))), np.arange(len(X)))


@pytest.mark.parametrize("y", [np.rint(walk(3000) / 10), noise(3000) > 2.8, walk(3000) % 20 > 10])
def test_so_are_those_of_a_coarse_or_mostly_constant_signal(y):
    X = sliding_window_view(y, 60)[::3]
    assert_array_equal(window_order(as_cases(X)), np.arange(len(X)))


@pytest.mark.parametrize("periods", [[24], [9000], [24, 168, 720, 9000]])
def test_a_counter_and_a_calendar_do_not_hide_the_channel_that_shows_the_order(periods):
    t, rows = np.arange(1100), np.random.default_rng(0).permutation(1000)
    calendar = np.sin(2 * np.pi * t / np.c_[periods])
    X = sliding_window_view(np.vstack([t, calendar, np.rint(5 * walk(1100))]), 72, axis=1)
    steps = np.diff(rows[window_order(as_cases(X.swapaxes(0, 1)[rows]))])
    assert np.mean(steps == 1) > 0.9


@pytest.mark.parametrize("hop", [1, 5])
def test_shuffled_windows_are_put_back_in_order(hop):
    rows = np.random.default_rng(0).permutation(1000)[:800]  # as train_test_split leaves them
    X = sliding_window_view(walk(6000), 100)[::hop][rows]
    steps = np.diff(rows[window_order(as_cases(X))])
    assert np.mean((steps > 0) & (steps < 6)) > 0.9


@pytest.mark.parametrize(
    "X",
    [
        walk(20_000).reshape(200, 100),  # pieces that only touch
        noise(70_000).reshape(10_000, 7),
        np.zeros((50, 30)),
        np.eye(50)[np.random.default_rng(0).permutation(50)],
        np.tri(50)[np.random.default_rng(0).permutation(50)],
        np.random.default_rng(0).integers(2, size=(500, 100)),
        np.outer(np.arange(1, 50), noise(60)),
        np.sin(np.arange(80) / 5 + noise(100)[:, np.newaxis]),
        np.ones((5, 1)).repeat(2, axis=1),
    ],
)
def test_other_cases_are_not(X):
    assert window_order(as_cases(X)) is None


def test_each_class_is_cut_into_ten_blocks():
    strata = np.repeat([1, 0], [20, 3])
    blocks = contiguous_blocks(np.arange(23)[::-1], strata)
    assert blocks.tolist() == [*np.arange(12, 2, -1).repeat(2), 2, 1, 0]


def forecast(y, length=48, horizon=6):
    windows = sliding_window_view(y, length + horizon)
    return windows[:, :length], windows[:, length:]


@pytest.mark.parametrize("n_cases", [300, 900])  # fewer cases than features, and more
@pytest.mark.parametrize("way", ["plain", "shuffled", "one group"])
def test_a_forecast_of_a_random_walk_is_as_good_as_its_last_value(n_cases, way):
    X, y = forecast(walk(2000))
    rows = np.random.default_rng(0).permutation(n_cases) if way == "shuffled" else slice(n_cases)
    groups = np.zeros(n_cases) if way == "one group" else None
    model = td.RPFBRegressor(16, seed=0).fit(X[rows], y[rows], groups=groups)
    errors = [np.abs(found - y[1000:]).mean() for found in (model.predict(X[1000:]), X[1000:, -1:])]
    assert errors[0] < (1.15 if n_cases > 500 else 1.8) * errors[1]


def test_the_level_of_a_meter_does_not_drown_its_last_reading():
    X, y = forecast((1000 + noise(2000)).cumsum(), horizon=1)
    errors = td.RPFBRegressor(4, seed=0).fit(X[:1200], y[:1200]).predict(X[1300:]) - y[1300:]
    assert np.sqrt(np.square(errors).mean()) < 1.1


@pytest.mark.parametrize("groups", [None, np.arange(600) // 100])
def test_a_forecast_refuses_windows_of_another_length(groups, tmp_path):
    y = walk(1000)
    X, ahead = forecast(y)
    td.RPFBRegressor(4, seed=0).fit(X[:600], ahead[:600], groups=groups).save(tmp_path / "model")
    model = td.load(tmp_path / "model")
    for length in (47, 49):
        with pytest.raises(ValueError, match=rf"X\[1\] has {length} steps.*pass the last 48"):
            model.predict([y[:48], y[:length]])
        with pytest.raises(ValueError, match="fitted on windows of 48"):
            td.export.to_c(model, length)


def test_channels_that_tell_nothing_do_not_spoil_a_forecast():
    lines = noise(10 * 1500).reshape(10, 1500).cumsum(axis=1)
    windows = sliding_window_view(lines, 13, axis=1).swapaxes(0, 1)
    X, y = windows[:, :, :-1], windows[:, 3, -1]
    predicted = td.RPFBRegressor(8, seed=0).fit(X[:900], y[:900]).predict(X[1000:])
    assert np.abs(predicted - y[1000:]).mean() < 1.1 * np.abs(X[1000:, 3, -1] - y[1000:]).mean()


def test_a_forecast_goes_on_through_gaps():
    y = walk(2000)
    X = forecast(np.where(np.arange(2000) % 50 == 7, np.nan, y))[0]
    ahead = forecast(y)[1]
    model = td.RPFBRegressor(4, nan_policy="omit", seed=0).fit(X[:900], ahead[:900])
    last = forecast(y)[0][1000:, -1:]
    errors = [np.abs(found - ahead[1000:]).mean() for found in (model.predict(X[1000:]), last)]
    assert errors[0] < 1.15 * errors[1]


def test_windows_do_not_make_a_classifier_sure_of_noise():
    X = sliding_window_view(noise(3000), 100)
    model = td.RPFBClassifier(64, seed=0).fit(X[:1200:2], np.arange(600) // 75 % 2)
    assert model.predict_proba(X[1500::10]).max(axis=1).mean() < 0.7


def test_a_day_ahead_forecast_matches_a_plain_ridge(data_folder):
    X, y = forecast(np.load(data_folder / "forecasting/etth1.npz")["oil_temperature"], 168, 24)
    train, test = slice(len(X) * 6 // 10), slice(len(X) * 7 // 10, None, 10)
    model = td.RPFBRegressor(8, seed=0).fit(X[train], y[train])
    assert np.abs(model.predict(X[test]) - y[test]).mean() < 1.26
