import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tsdistill as td
from tsdistill._input.labels import class_targets
from tsdistill.rpfb import classifier
from tsdistill.rpfb._ridge import Columns, Targets
from tsdistill.rpfb._ridge.problem import Scaling


def tones(n_per_class=20, n_classes=3, length=60, seed=0):
    """Noisy sines, whose frequency tells the class."""
    rng = np.random.default_rng(seed)
    y = np.tile(np.arange(n_classes), n_per_class)
    phases = np.outer(0.5 + 0.15 * y, np.arange(length)) + rng.normal(size=(len(y), 1))
    return np.sin(phases) + rng.normal(size=phases.shape), y


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ("00001111", "00011111", 0.51404),
        ("aabbcc", "aabbcc", 1),
        ("aabb", "bbaa", 0),
        ("aabb", "aaaa", 0),
        ("aabb", "azbb", 0.75),
        ("aa", "aa", 1),
    ],
)
def test_entropy_score_by_hand(true, predicted, expected):
    assert td.entropy_score(list(true), list(predicted)) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 5)), min_size=1, max_size=40))
def test_entropy_score_follows_its_definition(pairs):
    true, predicted = np.array(pairs).T
    classes, total = np.unique(true), 0
    for label in np.intersect1d(classes, predicted):
        counts = np.bincount(true[predicted == label])
        purity = 1 - entropy(counts, base=max(len(classes), 2))
        total += purity * np.mean(predicted[true == label] == label)
    assert td.entropy_score(true, predicted) == pytest.approx(total / len(classes), abs=1e-12)


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [([0, 1], [0], "2 labels"), ([], [], "at least one"), ([0, 1], ["0", "1"], "one kind")],
)
def test_entropy_score_refuses(true, predicted, message):
    with pytest.raises((ValueError, TypeError), match=message):
        td.entropy_score(true, predicted)


@pytest.mark.parametrize("kind", ["pooled", "sequence", "last"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_built_in_ridge_scores_as_scikit_learns_does(kind, n_classes):
    X, y = tones(n_classes=n_classes)
    rpfb = td.RPFB(12, features=kind, seed=0).fit(X)
    outside = make_pipeline(StandardScaler(), RidgeClassifier())
    expected = td.score_filters(rpfb, X, y, classifier=outside, seed=0)
    np.testing.assert_allclose(td.score_filters(rpfb, X, y, seed=0), expected)
    assert not hasattr(outside[-1], "coef_")


def test_each_filter_gets_its_own_balanced_half_split():
    X = np.arange(1.0, 31)[:, None]  # one step, so that a "last" feature names its case
    y = np.array(["few"] * 7 + ["many"] * 23)
    splits = []

    class Spy:
        def fit(self, features, labels):
            self.seen = features[:, 0].astype(int) - 1
            assert labels.tolist() == y[self.seen].tolist() == ["few"] * 4 + ["many"] * 4

        def predict(self, features):
            splits.append((frozenset(self.seen), frozenset(features[:, 0].astype(int) - 1)))
            return y[features[:, 0].astype(int) - 1]

    rpfb = td.RPFB(5, features="last", axis=-1).fit(X)
    assert td.score_filters(rpfb, X, y, classifier=Spy(), seed=0).tolist() == [1] * 5
    assert len(set(splits)) == 5
    assert [len(drawn) for drawn in {fitted | held for fitted, held in splits}] == [14]


@pytest.mark.parametrize("factor", [1e-200, 1e200])
@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_the_unit_does_not_change_the_choice(factor, method):
    X, y = tones()
    rpfb = td.RPFB(16, features="sequence", seed=0).fit(X)
    kept = [td.distill(rpfb, data, y, keep=4, method=method, seed=0) for data in (X, X * factor)]
    assert np.array_equal(kept[0].poles, kept[1].poles)


def test_entropy_keeps_the_highest_scores_in_their_order():
    X, y = tones()
    rpfb = td.RPFB(40, seed=0).fit(X)
    best = np.sort(np.argsort(-td.score_filters(rpfb, X, y, seed=1), kind="stable")[:30])
    assert np.array_equal(td.distill(rpfb, X, y, seed=1).poles, rpfb.poles[best])
    assert rpfb.n_filters == 40


def test_ridge_drops_three_tenths_of_the_filters_in_each_round():
    X, y = tones()
    rpfb, targets = td.RPFB(200, seed=0).fit(X), class_targets(y)
    features, alive = rpfb.transform(X), np.arange(200)
    Scaling(features, Targets(targets, np.ones(60), np.arange(60), y), Columns.alike(200, 8))
    for n_left in (140, 98, 68, 47, 32, 22, 15, 10):
        columns = features.reshape(60, 200, 8)[:, alive].reshape(60, -1)
        ridge = Ridge(3 * len(alive) / 200).fit(columns, targets)
        merits = np.square(ridge.coef_).reshape(3, -1, 8).sum(axis=(0, 2))
        alive = alive[np.sort(np.argsort(-merits)[:n_left])]
    kept = td.distill(rpfb, X, y, keep=10, method="ridge")
    assert np.array_equal(kept.poles, rpfb.poles[alive])


def test_synthetic_cases_bring_a_distilled_model_near_the_whole_one(monkeypatch):
    X, y = tones(10)
    fresh = tones(100, seed=1)[0]
    whole = td.RPFBClassifier(128, seed=0).fit(X, y).decision_function(fresh)

    def unexplained():
        small = td.RPFBClassifier(128, keep=32, method="ridge", seed=0).fit(X, y)
        return 1 - np.corrcoef(small.decision_function(fresh).flat, whole.flat)[0, 1] ** 2

    taught = unexplained()
    monkeypatch.setattr(classifier, "_MOST_SAMPLES", 0)
    assert taught < 0.88 * unexplained()


def test_cases_of_any_lengths_and_dtypes_can_be_distilled():
    cases = [np.full((2, 1 + row), 120 * (-1) ** row, np.int8) for row in range(12)]
    model = td.RPFBClassifier(32, keep=8, seed=0).fit(cases, [0, 1] * 6)
    assert model.score(cases, [0, 1] * 6) == 1


@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_distilled_filters_beat_as_many_random_ones(method):
    train, test = tones(50), tones(100, seed=1)

    def accuracy(n_filters):
        models = [td.RPFBClassifier(n_filters, keep=4, method=method, seed=s) for s in range(4)]
        return np.mean([model.fit(*train).score(*test) for model in models])

    assert accuracy(256) > accuracy(4) + 0.1


@pytest.mark.parametrize(("keep", "count"), [(1.0, 10), (1, 1), (0.01, 1), (0.75, 8), (10, 10)])
@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_keep_is_a_share_or_a_count(keep, count, method):
    X, y = tones()
    assert td.distill(td.RPFB(10).fit(X), X, y, keep=keep, method=method).n_filters == count


@pytest.mark.parametrize(
    "arguments",
    [
        *({"keep": keep} for keep in (0, 0.0, 1.5, 11, np.nan, True, "all")),
        {"method": "best"},
        {"classifier": RidgeClassifier},
        {"classifier": "svm"},
        {"classifier": RidgeClassifier(), "method": "ridge"},
    ],
)
def test_bad_arguments_are_named(arguments):
    X, y = tones()
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        td.distill(td.RPFB(10).fit(X), X, y, **arguments)


@pytest.mark.parametrize("method", ["entropy", "ridge"])
def test_a_class_of_one_case_is_kept_in_a_distilled_model(method):
    X, y = tones()
    model = td.RPFBClassifier(16, keep=0.5, method=method).fit(X, ["lone", *map(str, y[1:])])
    assert model.classes_.tolist() == ["0", "1", "2", "lone"]


def test_a_class_of_one_case_sits_out_the_scoring():
    X = np.random.default_rng(0).normal(size=(41, 100))
    X[21:] *= 3
    rpfb = td.RPFB(16, seed=0).fit(X)
    assert td.score_filters(rpfb, X, ["lone"] + ["quiet"] * 20 + ["loud"] * 20, seed=0).max() == 1
    with pytest.raises(ValueError, match="fewer than two classes have two cases"):
        td.score_filters(rpfb, X, ["lone"] + ["rest"] * 40)
