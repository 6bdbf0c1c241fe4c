import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import awkward
import tsdistill as td
from tsdistill.sklearn import PAATransformer, RDPTransformer, RPFBTransformer, SAXTransformer

# Logistic regression in scikit-learn 1.6 passes options that later SciPy deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:scipy.optimize. The `disp` and `iprint`")

TRANSFORMERS = [PAATransformer(), SAXTransformer(2), RDPTransformer(), RPFBTransformer(16)]
EACH = [PAATransformer(7), SAXTransformer(7), RDPTransformer(7), RPFBTransformer(8, random_state=0)]


def two_classes(shape):
    X = np.random.default_rng(0).normal(size=shape)
    X[1::2] = X[1::2].cumsum(axis=-1)
    return X, np.tile(["noise", "walk"], shape[0] // 2)


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_checks_that_check_estimator_leaves_out(transformer, check):
    getattr(estimator_checks, check)(type(transformer).__name__, transformer)


@pytest.mark.parametrize("shape", [(6, 50), (6, 3, 50)])
def test_equals_the_core(shape):
    X, _ = two_classes(shape)
    rows = X.reshape(-1, 50)
    kept = [td.rdp(row, n_points=5) for row in rows]
    for transformer, expected in (
        (PAATransformer(7), td.paa(X, 7)),
        (SAXTransformer(7, 5), td.sax(X, 7, 5)),
        (RDPTransformer(5), [np.r_[k, row[k]] for k, row in zip(kept, rows, strict=True)]),
        (RPFBTransformer(8, random_state=3), td.RPFB(8, seed=3).fit(X).transform(X)),
    ):
        frame = transformer.set_output(transform="pandas").fit_transform(X)
        assert_array_equal(frame, np.reshape(expected, (6, -1)))
        assert frame.columns.is_unique


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_every_form_and_bad_input(transformer):
    for name, held, clean in awkward.forms((4, 20)):
        if not name.startswith("float32") and name != "polars":
            fitted = transformer.fit(clean)
            assert_array_equal(fitted.transform(held), fitted.transform(clean), name)
    X = np.ma.masked_equal(np.arange(80.0).reshape(4, 20), 23)
    for method in (transformer.transform, transformer.fit):
        with pytest.raises(ValueError, match=r"X has a missing .* \(1, 3\)"):
            method(X)
    with pytest.raises(ValueError, match=r"shape \(2, 9\).*fitted on \(2, 8\)"):
        transformer.fit(np.ones((3, 2, 8))).transform(np.ones((3, 2, 9)))


@pytest.mark.parametrize("transformer", EACH, ids=repr)
@pytest.mark.parametrize("shape", [(80, 100), (80, 2, 100)])
def test_cases_of_unequal_lengths_get_the_rows_that_they_get_alone(transformer, shape):
    X, _ = two_classes(shape)
    ragged = [case[..., : 20 + row] for row, case in enumerate(X)]
    transformer = clone(transformer)
    rows = transformer.fit_transform(ragged)
    assert rows.shape == (80, len(transformer.get_feature_names_out()))
    assert_allclose(rows, [transformer.transform(case[np.newaxis])[0] for case in ragged])
    assert transformer.transform(X[:0]).shape == (0, rows.shape[1])
    padded = np.array([np.where(np.arange(100) < 20 + row, X[row], np.nan) for row in range(80)])
    assert_array_equal(transformer.set_params(nan_policy="omit").fit_transform(padded), rows)
    assert transformer.set_params(nan_policy="raise").fit(X).transform(ragged).shape == rows.shape


def test_unequal_lengths_in_cross_validation():
    X, y = two_classes((40, 100))
    ragged = [case[: 60 + row] for row, case in enumerate(X)]
    model = make_pipeline(RPFBTransformer(16, random_state=0), LogisticRegression())
    assert cross_val_score(model, ragged, y, cv=2).min() > 0.9


def test_a_short_case_does_not_coarsen_the_others():
    cases = [[1, 5], [0, 0, 4, 0, 0, 0, 0, 2]]
    assert PAATransformer(4).fit_transform(cases).tolist() == [[1, 1, 5, 5], [0, 2, 0, 1]]
    assert RDPTransformer(3).fit_transform(cases).tolist() == [
        [0, 1, 1, 1, 5, 5],
        [0, 2, 7, 0, 4, 2],
    ]


@pytest.mark.parametrize("transformer", EACH, ids=repr)
def test_the_time_axis_is_never_guessed(transformer):
    X, _ = two_classes((8, 3, 100))
    by_time, expected = X.transpose(0, 2, 1), clone(transformer).fit_transform(X)
    labelled = xr.DataArray(X[:, :, :2].transpose(0, 2, 1), dims=["case", "time", "channel"])
    for doubtful in (by_time, list(by_time), X[0, 0, :, np.newaxis], labelled):
        with pytest.raises(ValueError, match=r"in doubt.*axis"):
            clone(transformer).fit(doubtful)
    told = clone(transformer).set_params(axis=1).fit(by_time)
    assert_array_equal(told.transform(by_time), expected)
    assert_array_equal(told.set_params(axis=-1).transform(list(by_time)), expected)


@pytest.mark.parametrize("transformer", EACH, ids=repr)
def test_frames_are_cases_whose_channels_are_found_by_name(transformer):
    X, _ = two_classes((8, 3, 40))
    frames = [pd.DataFrame(case.T, columns=list("abc")) for case in X]
    fitted = pickle.loads(pickle.dumps(clone(transformer).fit(frames)))
    shuffled = [frame[list("cab")] for frame in frames]
    assert_array_equal(fitted.transform(shuffled), clone(transformer).fit_transform(X))
    with pytest.raises(ValueError, match="lacks the channel"):
        fitted.transform([frames[0][["a"]].rename(columns={"a": "z"})])
    with pytest.raises(ValueError, match="2 channel"):
        fitted.transform(X[:, :2])


def test_columns_are_named_after_the_channels():
    fitted = PAATransformer(1).fit([pd.DataFrame(np.eye(2), columns=["flow", "heat"])])
    assert fitted.get_feature_names_out().tolist() == ["flow_segment0", "heat_segment0"]


def test_a_time_index_is_x():
    series = pd.Series(np.arange(7.0), pd.to_datetime([0, 1, 2, 3, 50, 51, 52], unit="h"))
    padded = pd.concat([pd.Series([np.nan], pd.to_datetime([-9], unit="h")), series])
    labelled = xr.DataArray([[series]], {"time": series.index}, ["case", "channel", "time"])
    for X in (
        [series],
        [series.to_frame()],
        [padded],
        labelled,
        labelled[:, 0].to_dataset(name="a"),
    ):
        assert_array_equal(
            PAATransformer(3, nan_policy="omit").fit_transform(X), [td.paa(series, 3)]
        )
        kept = RDPTransformer(4, nan_policy="omit").fit_transform(X)[0, :4]
        assert kept.tolist() == [0, 3, 4, 6]


@pytest.mark.parametrize("transformer", EACH, ids=repr)
@pytest.mark.parametrize(
    "text",
    [[["1", "2"]], np.array([["1", "2"]]), np.array([["1", 2]], object), pd.DataFrame([[1, "2"]])],
)
def test_text_is_refused(transformer, text):
    for method in (clone(transformer).fit, clone(transformer).fit([[1, 2]]).transform):
        with pytest.raises(TypeError, match="real numbers"):
            method(text)


@pytest.mark.parametrize(
    ("transformer", "mistake"),
    [
        (EACH[0], {"n_segments": 0}),
        (EACH[0], {"workers": 0}),
        (EACH[1], {"n_symbols": 1}),
        (EACH[2], {"distance": "far"}),
        (EACH[3], {"keep": 0.5}),
        (EACH[3], {"nan_policy": "split"}),
    ],
    ids=repr,
)
def test_a_failed_fit_changes_nothing(transformer, mistake):
    X = pd.DataFrame(two_classes((4, 20))[0]).rename(columns=str)
    fresh = clone(transformer).set_params(**mistake)
    with pytest.raises(ValueError, match=next(iter(mistake))):
        fresh.fit(X)
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)
    fitted = clone(transformer).fit(X)
    expected, right = fitted.transform(X), fitted.get_params()
    with pytest.raises(ValueError, match=next(iter(mistake))):
        fitted.set_params(**mistake).fit(np.eye(3))
    assert_array_equal(fitted.set_params(**right).transform(X), expected)


@pytest.mark.parametrize(
    "classifier",
    [LogisticRegression(), SVC(), RandomForestClassifier(20, random_state=0)],
    ids=repr,
)
def test_d_rpfb_pipeline(classifier, tmp_path):
    X, y = two_classes((60, 2, 80))
    model = make_pipeline(RPFBTransformer(32, keep=0.75, random_state=0), classifier)
    assert model.fit(X[:40], pd.Series(y[:40])).score(X[40:], y[40:]) >= 0.95
    model[0].rpfb_.save(tmp_path / "filters")
    loaded = td.load(tmp_path / "filters")
    assert loaded.n_filters == 24
    assert_array_equal(loaded.transform(X), model[0].transform(X))


def test_distilling_needs_labels():
    with pytest.raises(ValueError, match="requires y"):
        RPFBTransformer(8, keep=0.5).fit(np.ones((4, 9)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_grid_search_in_two_processes():
    X, y = two_classes((40, 60))
    steps = [PAATransformer(5), RDPTransformer(5), RPFBTransformer(16, keep=8, random_state=0)]
    pipeline = make_pipeline(PAATransformer(), LogisticRegression(max_iter=2000))
    search = GridSearchCV(pipeline, {"paatransformer": steps}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(X, y).best_params_["paatransformer"] is steps[2]


def test_the_transformer_takes_spectra_and_shares_the_estimators_error():
    cases = np.random.default_rng(0).normal(size=(6, 40))
    transformer = RPFBTransformer(4, spectrum=True, random_state=0)
    with pytest.raises(td.NotFittedError):
        transformer.transform(cases)
    expected = td.RPFB(4, spectrum=True, seed=0).fit_transform(cases)
    assert np.array_equal(transformer.fit_transform(cases), expected)
