"""Calibration, and what weights and groups do to it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill._input.labels import class_targets
from tsdistill.rpfb._ridge import HeldOut
from tsdistill.rpfb._ridge.calibration import calibrate, probabilities


def faint_tones(n_cases, every=2, seed=0):
    """Noise, to which one case in `every` adds a tone that is hard to detect."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_cases, 100)), np.arange(n_cases) % every == 0
    X[y] += 0.5 * np.sin(0.5 * np.arange(100) + rng.uniform(0, 7, (y.sum(), 1)))
    return X, y


def recordings(n_recordings, n_windows, seed):
    """Each has a tone of its own, so its windows are alike. The labels mean nothing."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_recordings), n_windows)
    tones = np.sin(np.outer(rng.uniform(0.1, 3, n_recordings), np.arange(60)))[groups]
    shapes = rng.normal(size=(n_recordings, 60))[groups]
    return tones + shapes + 0.1 * rng.normal(size=tones.shape), groups % 2, groups


def test_calibration_recovers_the_law_that_drew_the_labels():
    rng = np.random.default_rng(0)
    scores, offsets = rng.normal(0, 0.4, (20_000, 3)), np.array([0.2, 0, -0.2])
    codes = np.argmax(5 * (scores + offsets) + rng.gumbel(size=scores.shape), axis=1)
    priors = np.bincount(codes) / len(codes)
    found = calibrate(HeldOut(scores, class_targets(codes), np.ones(len(codes))), priors)
    assert found.inverse_temperature == pytest.approx(5, rel=0.03)
    assert_allclose(found.offsets, offsets, atol=0.01)


def test_flawless_scores_of_a_few_cases_are_not_certainty():
    targets = class_targets(np.arange(10) % 2)
    scale, offsets = calibrate(HeldOut(1.0 * targets, targets, np.ones(10)), np.full(2, 0.5))
    assert probabilities(scale * (targets + offsets)).max() == pytest.approx(0.98, abs=0.005)


def test_scores_that_mislead_give_the_priors_and_never_the_opposite():
    targets = class_targets((np.arange(100) % 4 == 0).astype(int))
    scale, offsets = calibrate(HeldOut(-1.0 * targets, targets, np.ones(100)), np.r_[0.75, 0.25])
    assert scale > 0
    assert_allclose(probabilities(scale * (targets + offsets))[:, 0], 0.75, atol=0.01)


@pytest.mark.parametrize("n_filters", [16, 128])  # more cases than features, and fewer
def test_confidence_matches_accuracy(n_filters):
    (X, y), excesses = faint_tones(2000, seed=9), []
    for seed in range(4):  # 400 cases tell the accuracy only to within 0.02
        model = td.RPFBClassifier(n_filters, seed=seed).fit(*faint_tones(400, seed=seed))
        found = model.predict_proba(X)
        assert_allclose(found.sum(axis=1), 1)
        assert_array_equal(model.classes_[found.argmax(axis=1)], model.predict(X))
        excesses.append(found.max(axis=1).mean() - model.score(X, y))
    assert np.mean(excesses) == pytest.approx(0, abs=0.04)
    assert model.predict_proba(X[:0]).shape == (0, 2)


@pytest.mark.parametrize(("class_weight", "least"), [(None, 0.2), ("balanced", 0.7)])
def test_a_rare_class_that_overlaps_a_common_one_is_predicted(class_weight, least):
    X, y = faint_tones(600, seed=9)
    models = [
        td.RPFBClassifier(class_weight=class_weight, seed=0).fit(*faint_tones(400, 20, seed))
        for seed in range(3)
    ]
    assert np.mean([model.score(X[y], y[y]) for model in models]) >= least
    assert np.mean([model.score(X[~y], y[~y]) for model in models]) >= 0.75


@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_filters_that_were_chosen_for_random_labels_give_no_confidence(method):
    X, y = np.random.default_rng(0).normal(size=(300, 50)), np.arange(300) % 2
    model = td.RPFBClassifier(keep=16, method=method, seed=0).fit(X[:80], y[:80])
    assert model.predict_proba(X[80:]).max(axis=1).mean() < 0.62


@pytest.mark.slow
def test_the_filters_of_many_cases_are_validated_on_cases_that_did_not_choose_them():
    X, y = np.random.default_rng(0).normal(size=(2300, 20)), np.arange(2048) % 2
    model = td.RPFBClassifier(128, keep=16, method="ridge", seed=0)
    model.fit(X[:2048], y, groups=np.arange(2048) // 2)
    assert model.predict_proba(X[2048:]).max(axis=1).mean() < 0.53


def test_a_model_of_very_few_filters_is_no_surer_than_it_is_right():
    def tones(seed):
        rng, y = np.random.default_rng(seed), np.arange(400) % 8
        phases = np.outer(0.3 + 0.3 * y, np.arange(60)) + rng.uniform(0, 7, (400, 1))
        return np.sin(phases) + rng.normal(size=phases.shape), y

    model, (X, y) = td.RPFBClassifier(128, keep=2, seed=0).fit(*tones(0)), tones(1)
    assert model.score(X, y) < 0.8
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.06)


@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_two_cases_of_each_class_are_enough_to_distil(method):
    X = np.sin(np.outer([0.2, 0.21, 2, 2.1], np.arange(100)))
    found = td.RPFBClassifier(64, keep=8, method=method, seed=0).fit(X, list("aabb"))
    assert found.predict(X).tolist() == list("aabb")


def test_a_single_case_of_each_class_is_enough():
    X = np.sin(np.outer([0.2, 0.7, 2], np.arange(100)))
    found = td.RPFBClassifier(64, seed=0).fit(X, list("abc")).predict_proba(X)
    assert (np.diag(found) > 0.9).all()


def test_class_weights_are_sample_weights_and_only_ratios_matter():
    X, y = faint_tones(80, every=4)
    expected = td.RPFBClassifier(32, seed=0).fit(X, y, np.where(y, 3e200, 1e200)).predict_proba(X)
    for class_weight in ("balanced", {True: 3}, {False: 1, True: 3, "absent": 5}):
        model = td.RPFBClassifier(32, class_weight=class_weight, seed=0).fit(X, y)
        assert_allclose(model.predict_proba(X), expected, atol=1e-3)
    unweighted = td.RPFBClassifier(32, seed=0).fit(X, y).predict_proba(X)
    assert expected[:, 1].mean() > unweighted[:, 1].mean() + 0.01


def test_class_weights_count_in_a_distilled_model():
    X, y = np.random.default_rng(0).normal(size=(200, 30)), np.arange(200) % 5 == 0
    for class_weight, share in ((None, 0.2), ("balanced", 0.5)):
        model = td.RPFBClassifier(32, keep=8, class_weight=class_weight, seed=0)
        found = model.fit(X[:100], y[:100]).predict_proba(X[100:])
        assert found[:, 1].mean() == pytest.approx(share, abs=0.05)


def test_a_weight_of_zero_leaves_a_case_out():
    X, y = faint_tones(60)
    labels, counts = np.where(np.arange(60) < 10, 7, y), np.arange(60) >= 10
    weighted = td.RPFBClassifier(32, seed=0).fit(X, labels, counts, np.arange(60) // 5)
    without = td.RPFBClassifier(32, seed=0).fit(X[10:], labels[10:], groups=np.arange(50) // 5)
    assert weighted.classes_.tolist() == [0, 1]
    assert_array_equal(weighted.predict_proba(X), without.predict_proba(X))
    assert weighted.score(X, labels, counts) == without.score(X[10:], labels[10:])


@pytest.mark.parametrize("n_filters", [16, 128])
def test_groups_stop_windows_of_one_recording_from_vouching_for_each_other(n_filters):
    model, fresh = td.RPFBClassifier(n_filters, seed=0), recordings(100, 1, seed=9)[0]
    confidences = [
        [model.fit(X, y, groups=given).predict_proba(fresh).max(axis=1) for given in (None, groups)]
        for X, y, groups in (recordings(24, 12, seed) for seed in range(4))
    ]
    without, with_groups = np.mean(confidences, axis=(0, 2))
    assert with_groups < 0.68 < 0.75 < without


def test_one_recording_of_each_class_still_gives_a_classifier():
    X, y, groups = recordings(2, 12, seed=0)
    assert td.RPFBClassifier(32, seed=0).fit(X, y, groups=groups).score(X, y) == 1


def test_groups_may_be_any_keys():
    X, y, groups = recordings(6, 4, seed=0)
    expected = td.RPFBClassifier(16, seed=0).fit(X, y, groups=groups).predict_proba(X)
    for keys in (
        [("plant", -group) for group in groups],
        pd.Series(groups).map("machine {}".format),
        groups.astype("M8[D]"),
        groups / 7,
    ):
        model = td.RPFBClassifier(16, seed=0).fit(X, y, groups=keys)
        assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": [1, 1]}, "sample_weight has shape .* 4 cases"),
        ({"sample_weight": [1, 1, -1, 1]}, "sample_weight is -1.0 at index 2"),
        ({"sample_weight": [1, 1, None, 1]}, "sample_weight has a missing value .* index 2"),
        ({"sample_weight": [0, 0, 0, 0]}, "weight of zero"),
        ({"sample_weight": [1, 0, 1, 0]}, "y has one class"),
        ({"groups": [0, 1]}, "groups has shape"),
        ({"groups": np.eye(4)}, "groups has shape"),
        ({"groups": [[0], [0], [1], [1]]}, "one number or name per case"),
        ({"groups": ["a", "b", None, "b"]}, "groups has a missing value at index 2"),
        ({"groups": np.array([0, 1, np.nan, 1])}, "groups has a missing value at index 2"),
        ({"groups": np.array([0, 1, "NaT", 1], "M8[s]")}, "groups has a missing value at index 2"),
        ({"class_weight": "even"}, "class_weight must be"),
        ({"class_weight": {"1": 2}}, "class_weight names '1'"),
        ({"class_weight": {1: -2}}, "class_weight must be at least 0"),
        ({"class_weight": {1: np.inf}}, "class_weight has an infinite"),
    ],
)
def test_bad_weights_and_groups_are_named(arguments, message):
    arguments = dict(arguments)
    model = td.RPFBClassifier(8, class_weight=arguments.pop("class_weight", None))
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(np.eye(4), [0, 1, 0, 1], **arguments)
    assert not hasattr(model, "classes_")
