"""The contract of the four estimators, and their use in scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import tsdistill as td
from processes import run_python

X = np.random.default_rng(0).normal(size=(60, 2, 50))
y = np.arange(60) % 2
X[y == 1] *= 3

ANY_LENGTH = "series at predict may be longer or shorter than those at fit"
OWN_WORDS = "the input is refused, but in the words and with the error of the whole package"
EXCEPTIONS = {
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_classifiers_train": ANY_LENGTH,
    "check_sample_weight_equivalence_on_dense_data": (
        "thresholds come from random cases, and a repeated case would vouch for its own copy"
    ),
    "check_supervised_y_2d": "a column of labels is taken without a warning",
    "check_complex_data": OWN_WORDS,
    "check_dtype_object": OWN_WORDS,
    "check_estimators_empty_data_messages": OWN_WORDS,
}


@pytest.mark.filterwarnings("ignore:Estimator RPFB.* does not inherit")
@pytest.mark.parametrize("kind", [td.RPFBClassifier, td.RPFBRegressor])
def test_scikit_learns_own_checks(kind):
    results = check_estimator(kind(32, seed=0), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 50
    assert kind is td.RPFBRegressor or failed.keys() >= EXCEPTIONS.keys()
    assert {name: failed[name] for name in failed.keys() - EXCEPTIONS.keys()} == {}


@pytest.mark.parametrize("kind", [td.RPFBClassifier, td.RPFBRegressor])
def test_cross_validation_searches_and_pipelines(kind):
    model = kind(16, seed=0)
    assert (is_classifier(model), is_regressor(model)) == (
        kind is td.RPFBClassifier,
        kind is td.RPFBRegressor,
    )
    assert min(cross_validate(model, X, y, cv=3)["test_score"]) > 0.8
    ragged = [case[:, : 30 + row % 20] for row, case in enumerate(X)]
    assert min(cross_validate(model, ragged, y, cv=3)["test_score"]) > 0.8
    pipeline = make_pipeline(FunctionTransformer(np.negative), model)
    search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__keep": [4, 8]}, cv=2).fit(X, y)
    assert search.best_estimator_[-1].rpfb_.n_filters in (4, 8)
    assert search.score(X, y) > 0.8
    assert not hasattr(clone(search.best_estimator_[-1]), "rpfb_")


def test_outside_calibration():
    outer = CalibratedClassifierCV(td.RPFBClassifier(16, seed=0), cv=3).fit(X, y, np.ones(60))
    assert np.array_equal(outer.predict_proba(X).argmax(axis=1), y)


@pytest.mark.parametrize("wants_groups", [False, True])
def test_metadata_routing_passes_groups_on_request(wants_groups):
    groups, model = np.arange(60) // 10, td.RPFBClassifier(16, seed=0)
    with sklearn.config_context(enable_metadata_routing=True):
        if wants_groups:
            model = pickle.loads(pickle.dumps(model.set_fit_request(groups=True)))
        found = cross_validate(
            model, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True
        )
    rows = next(GroupKFold(2).split(X, y, groups))[0]
    expected = clone(model).fit(X[rows], y[rows], groups=groups[rows] if wants_groups else None)
    assert np.array_equal(found["estimator"][0].predict_proba(X), expected.predict_proba(X))


def test_parameters_are_checked_at_fit_and_do_not_change_a_fitted_model():
    model = td.RPFBClassifier(8, seed=0).fit(X, y)
    expected = model.predict(X)
    assert (
        repr(model.set_params(axis=1, keep=0))
        == "RPFBClassifier(n_filters=8, keep=0, axis=1, seed=0)"
    )
    with pytest.raises(ValueError, match="keep must be"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="no parameter 'alpha'"):
        model.set_params(seed=5, alpha=1)
    assert model.seed == 0
    assert np.array_equal(model.predict(X), expected)


def test_an_rpfb_keeps_its_fit_and_its_parameters_apart():
    rpfb = td.RPFB(seed=0).fit(X)
    expected = rpfb.transform(X)
    assert (rpfb.n_filters, clone(rpfb).n_filters, repr(rpfb)) == (512, None, "RPFB(seed=0)")
    rpfb = pickle.loads(pickle.dumps(rpfb.set_params(n_filters=3, features="last")))
    assert np.array_equal(rpfb.transform(X), expected)
    assert make_pipeline(rpfb).fit(X, y).transform(X).shape == (60, 3 * 2)


@pytest.mark.parametrize(
    ("kind", "method"),
    [(td.RPFB, "transform"), (td.RPFBClassifier, "predict"), (td.RPFBRegressor, "predict")],
)
def test_one_contract(kind, method):
    model = kind(nan_policy="never", seed=0)
    assert repr(clone(model)) == repr(model)
    assert model.get_params()["nan_policy"] == "never"
    with pytest.raises(ValueError, match="nan_policy must be"):
        model.fit(X, y)
    with pytest.raises(td.NotFittedError) as caught:
        getattr(model, method)(X)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, NotFittedError)
        assert isinstance(error, td.NotFittedError)
    frame = pd.DataFrame(X[:, 0]).add_prefix("t")
    model.set_params(nan_policy="omit", n_filters=8).fit(frame, y)
    assert (model.n_features_in_, model.feature_names_in_[3]) == (50, "t3")
    with pytest.raises(ValueError, match="in another order"):
        getattr(model, method)(frame.iloc[:, ::-1])


def test_a_pickled_explanation_of_format_2_opens():
    old = b"ctsdistill.rpfb.learning.explanation\nExplanation\n(I1\nI2\nI3\ntR."
    code = f"import pickle; print(pickle.loads({old!r}))"
    assert run_python(code) == "Explanation(channels=1, frequencies=2, weights=3)"


def test_scikit_learn_is_not_imported_unasked():
    code = """
import pickle, sys, tsdistill as td
for model in (td.RPFBClassifier(8), td.RPFBRegressor(8)):
    hasattr(model, "rpfb_"), repr(model), model.set_params(**model.get_params())
    pickle.loads(pickle.dumps(model.fit([[1, 2], [2, 1]], [0, 1]))).score([[1, 2]], [0])
print("sklearn" in sys.modules)
"""
    assert run_python(code) == "False"
