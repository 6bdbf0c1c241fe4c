import base64
import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tsdistill as td
from tsdistill._command.demo.classification import report


def textures(n_cases=60, length=80, seed=0):
    """Three classes: noise, smoothed noise and roughened noise."""
    noise = np.random.default_rng(seed).normal(size=(n_cases, length + 1))
    y = np.arange(n_cases) % 3
    return noise[:, 1:] + (y[:, None] - 1) * noise[:, :-1], y


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_learns_in_any_unit_and_at_any_offset(factor, offset):
    (X, y), (X_test, y_test) = textures(), textures(seed=1)
    model = td.RPFBClassifier(seed=0).fit(X * factor + offset, y)
    assert model.score(X_test * factor + offset, y_test) == 1


def test_learns_although_each_case_has_a_huge_offset_of_its_own():
    (X, y), (X_test, y_test) = textures(), textures(seed=1)
    offsets = np.random.default_rng(0).normal(0, 1e9, (2, len(X), 1))
    assert td.RPFBClassifier(seed=0).fit(X + offsets[0], y).score(X_test + offsets[1], y_test) == 1


def test_learns_from_unequal_lengths():
    def cut(X):
        return [series[: 60 + 7 * (i % 20)] for i, series in enumerate(X)]

    (X, y), (X_test, y_test) = textures(length=200), textures(length=200, seed=1)
    assert td.RPFBClassifier(seed=0).fit(cut(X), y).score(cut(X_test), y_test) > 0.95


def test_finds_the_one_channel_that_matters():
    def hidden(seed):
        X = np.random.default_rng(seed + 9).normal(0, 1000, (90, 8, 80))
        X[:, 5], y = textures(90, seed=seed)
        return X, y

    assert td.RPFBClassifier(seed=0).fit(*hidden(0)).score(*hidden(1)) > 0.95


@pytest.mark.parametrize("length", [1, 2, 3, 200])
def test_constant_series_are_told_apart_by_level(length):
    X = np.repeat([[1.0], [1.1], [1.2], [5.0], [5.1], [5.2]], length, axis=1)
    model = td.RPFBClassifier(axis=-1, seed=0).fit(X, list("aaabbb"))
    assert model.predict(X + 0.03).tolist() == list("aaabbb")


@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_identical_series_give_the_commonest_class(method):
    model = td.RPFBClassifier(16, keep=8, method=method).fit(np.ones((7, 20)), list("aabbbcc"))
    assert model.predict(np.arange(40).reshape(2, 20)).tolist() == ["b", "b"]


def test_a_rare_class_is_not_lost():
    X, y = textures(900)
    rows = np.r_[np.flatnonzero(y == 0), np.flatnonzero(y == 2)[:4]]
    assert td.RPFBClassifier(seed=0).fit(X[rows], y[rows]).score(X[y == 2], y[y == 2]) > 0.9


@pytest.mark.parametrize(
    "names",
    [("ok", "wörn", "bad"), (-7, 3, 10**17 + 1), (0, 2**63 + 1, 2**63 + 2), (0.5, 1.0, 2.0)],
)
def test_labels_come_back_as_given(names):
    X, y = textures(30)
    labels = [names[code] for code in y]
    for held in (
        labels,
        np.array(labels, object)[:, None],
        pd.Series(labels, index=range(30, 0, -1)),
        pd.Series(labels, dtype="category"),
        pl.Series(pd.Series(labels).to_numpy()),
    ):
        model = td.RPFBClassifier(32, seed=0).fit(X, held)
        assert model.predict(X).tolist() == labels
        assert model.score(X, held) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, 0], "3 labels, but there are 4 cases"),
        ([1, 1, 1, 1], "two classes"),
        (np.array([0, 1, np.nan, 1]), "missing.*index 2"),
        (["a", "b", np.nan, "b"], "missing.*index 2"),
        (pd.Series([0, 1, None, 1], dtype="Int64"), "missing.*index 2"),
        (pl.Series(["a", "b", None, "b"]), "missing.*index 2"),
        (np.ma.masked_equal([0, 1, 9, 1], 9), "missing.*index 2"),
        ([1, "1", 2, "2"], "all integers or all strings"),
        ([0.1, 0.2, 0.3, 0.4], "regressor"),
        (np.eye(4), "one label per case"),
        (None, "y is None"),
    ],
)
def test_bad_labels_are_refused_and_the_old_model_stays(labels, message):
    X, y = textures(30)
    model = td.RPFBClassifier(32, seed=0).fit(X, y)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X[:4], labels)
    assert model.score(X, y) == 1


def test_misuse_says_what_to_do():
    X, y = textures(30)
    model = td.RPFBClassifier(8)
    assert not hasattr(model, "classes_")
    with pytest.raises(ValueError, match=r"call \.fit\(X, y\)"):
        model.predict(X)
    model.fit(X, y)
    with pytest.raises(ValueError, match="2 channel"):
        model.predict(X.reshape(15, 2, -1))
    with pytest.raises(TypeError, match="one kind of label"):
        model.score(X, y.astype(str))


def test_decision_function_agrees_with_predict():
    X, y = textures()
    model = td.RPFBClassifier(32, seed=0).fit(X, y)
    assert np.array_equal(model.decision_function(X).argmax(axis=1), model.predict(X))
    assert model.predict(X[:0]).shape == (0,)
    model.fit(X, y == 2)
    assert np.array_equal(model.decision_function(X) > 0, model.predict(X))


def test_workers_and_pickles_change_nothing():
    X, y = textures(200)
    model = td.RPFBClassifier(keep=0.2, seed=0)
    expected = model.fit(X, y).decision_function(X)
    copied = pickle.loads(pickle.dumps(model.fit(X, y, workers=2)))
    assert np.array_equal(copied.decision_function(X, workers=2), expected)
    np.testing.assert_allclose(copied.decision_function(X[5:6]), expected[5:6], atol=1e-10)


def test_many_cases_are_never_all_transformed_at_once():
    X, y = textures(60_000, length=40)
    tracemalloc.start()
    accuracy = td.RPFBClassifier(32, seed=0).fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.97
    assert peak < 60_000 * 256 * 4 / 2


def test_progress_goes_to_standard_error_on_request(capsys):
    model = td.RPFBClassifier(16, keep=8).fit(*textures())
    assert capsys.readouterr() == ("", "")
    assert model.rpfb_.n_filters == 8
    td.RPFBClassifier(16, keep=8, progress=True).fit(*textures())
    out, err = capsys.readouterr()
    assert out == ""
    assert "filters scored: 16/16" in err
    assert "cases transformed: 60/60" in err


def test_the_demonstration_reports_both_models():
    accuracies = [float(word[:-1]) for word in report().split() if word.endswith("%")]
    assert len(accuracies) == 2
    assert min(accuracies) > 85


@pytest.mark.parametrize(("name", "least"), [("GunPoint", 0.98), ("OSULeaf", 0.95), ("CBF", 0.98)])
def test_accuracy_on_real_data(data_folder, name, least):
    folder = data_folder / "ucr" / name
    train, test = (np.loadtxt(folder / f"{name}_{part}.tsv.gz") for part in ("TRAIN", "TEST"))
    model = td.RPFBClassifier(seed=0).fit(train[:, 1:], train[:, 0])
    assert model.score(test[:, 1:], test[:, 0]) >= least


def test_a_real_set_with_a_class_of_one_case_can_be_distilled(data_folder):
    table = np.loadtxt(data_folder / "ucr/FiftyWords/FiftyWords_TRAIN.tsv.gz")
    assert np.unique(table[:, 0], return_counts=True)[1].min() == 1
    model = td.RPFBClassifier(keep=32, seed=0).fit(table[:, 1:], table[:, 0])
    assert (len(model.classes_), model.rpfb_.n_filters) == (50, 32)


def test_time_down_the_rows_is_refused_unless_axis_says_so():
    X, y = textures(60, length=120)
    X = X.reshape(60, 3, 40)
    by_time = X.transpose(0, 2, 1)
    with pytest.raises(ValueError, match="axis=1"):
        td.RPFBClassifier(32).fit(by_time, y)
    expected = td.RPFBClassifier(32, seed=0).fit(X, y).predict_proba(X)
    model = td.RPFBClassifier(32, axis=1, seed=0).fit(by_time, y)
    assert np.array_equal(model.predict_proba(by_time), expected)
    with pytest.raises(ValueError, match="axis"):
        td.RPFBClassifier(8).fit(X[:, 0], y).predict(X[0, 0, :, None])


def test_channels_of_frames_are_found_by_name():
    X, y = textures(30, length=120)
    frames = [pd.DataFrame(case.reshape(3, 40).T, columns=list("abc")) for case in X]
    model = td.RPFBClassifier(32, keep=16, seed=0).fit(frames, y)
    shuffled = [frame[list("cab")] for frame in frames]
    assert np.array_equal(model.predict_proba(shuffled), model.predict_proba(frames))


def test_the_columns_of_one_frame_are_steps_and_must_keep_their_order():
    X, y = textures(30)
    frame = pd.DataFrame(X).add_prefix("t")
    model = td.RPFBClassifier(32, seed=0).fit(frame, y)
    assert model.score(frame.iloc[:, :70], y) == model.score(X, y) == 1
    with pytest.raises(ValueError, match="another order"):
        model.predict(frame.sort_index(axis=1))


def test_padding_is_dropped_on_request():
    X, y = textures(30)
    cut = [series[: 50 + row] for row, series in enumerate(X)]
    padded = np.where(np.arange(80) < 50 + np.arange(30)[:, None], X, np.nan)
    with pytest.raises(ValueError, match="nan_policy='omit'"):
        td.RPFBClassifier(32).fit(padded, y)
    expected = td.RPFBClassifier(32, seed=0).fit(cut, y).predict_proba(cut)
    model = td.RPFBClassifier(32, nan_policy="omit", seed=0).fit(padded, y)
    assert np.array_equal(model.predict_proba(padded), expected)


def test_a_file_keeps_the_probabilities(tmp_path):
    X, y = textures(30)
    model = td.RPFBClassifier(32, class_weight={0: 5}).fit(X, y)
    model.save(tmp_path / "model")
    assert np.array_equal(td.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_a_model_of_version_1_has_no_probabilities():
    stored = json.loads((Path(__file__).parents[1] / "storage/version_1.json").read_text())
    model = pickle.loads(base64.b64decode(stored["classifier"]["pickles"][0]))
    with pytest.raises(ValueError, match="fit again"):
        model.predict_proba(stored["X"])


@pytest.mark.slow
def test_a_thousand_classes_take_little_memory():
    X, y = np.random.default_rng(0).normal(size=(4000, 50)), np.arange(4000) % 1000
    tracemalloc.start()
    td.RPFBClassifier(64, seed=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 110e6
