import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from tsdistill._input.cases import as_cases
from tsdistill._input.labels import class_targets
from tsdistill.rpfb import _ridge
from tsdistill.rpfb._ridge import Columns, Targets, fit_ridge
from tsdistill.rpfb._ridge.algebra import Cholesky, add_gram_panel, gram_panels
from tsdistill.rpfb._ridge.problem import Scaling, relevance
from tsdistill.rpfb._ridge.solvers import DualSystem, PrimalSystem, add_cases
from tsdistill.rpfb._training import Reporter

PENALTIES = 10.0 ** np.arange(-5, 6)


def problem(n_cases, n_features, signal=0.5, group_size=1, is_weighted=False):
    rng = np.random.default_rng(0)
    codes = np.minimum(np.arange(n_cases) % 4, 2)  # of unequal sizes
    raw = rng.normal(size=(n_cases, 20)) @ rng.normal(size=(20, n_features))
    raw += rng.normal(size=raw.shape) + signal * rng.normal(size=(3, n_features))[codes]
    weights = rng.uniform(0.1, 3, n_cases) if is_weighted else np.ones(n_cases)
    groups = rng.permutation(n_cases) // group_size
    return raw + 5, Targets(class_targets(codes), weights / weights.mean(), groups, codes)


def outside_ridge(features, known, penalty, rows=slice(None)):
    return Ridge(penalty).fit(features[rows], known.values[rows], known.weights[rows])


def refitted_scores(features, known, penalty, parts, rows):
    """The plain way: a ridge without each part."""
    scores = np.empty(known.values.shape)
    for part in np.unique(parts[rows]):
        ridge = outside_ridge(features, known, penalty, parts != part)
        scores[parts == part] = ridge.predict(features[parts == part])
    return scores[rows]


def alike(raw):
    return Columns.alike(raw.shape[1], 1)


def values_of(cases):
    return cases.items[:, 0].copy()


def fit(raw, known, **options):
    rng = np.random.default_rng(0)
    return fit_ridge(as_cases(raw), values_of, alike(raw), known, rng, Reporter(False), **options)


@pytest.mark.parametrize("size", [1, 33, 256, 600])
def test_the_factor_agrees_with_numpys(size):
    vectors = np.random.default_rng(0).normal(size=(size, 50))
    gram = np.zeros((size, size))
    for rows in gram_panels(*vectors.shape):
        add_gram_panel(gram[rows], vectors, rows)
    whole = vectors @ vectors.T + 2 * np.eye(size)
    factor = Cholesky(np.tril(gram), 2.0)
    assert_allclose(factor.solve(vectors), np.linalg.solve(whole, vectors), atol=1e-10)
    first = size // 2
    inverse = np.linalg.inv(np.linalg.cholesky(whole))
    assert_allclose(factor.inverse_from(first), inverse[first:, first:], atol=1e-10)


@pytest.mark.parametrize(("group_size", "n_validated"), [(1, 40), (1, 15), (7, 40)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_dual_system_equals_refitting(group_size, n_validated, is_weighted):
    features, known = problem(40, 100, group_size=group_size, is_weighted=is_weighted)
    solution = DualSystem(features, known, n_validated).solve(30.0)
    whole = outside_ridge(features, known, 30.0)
    assert_allclose(solution.weights, whole.coef_.T, atol=1e-9)
    assert_allclose(solution.intercepts, whole.intercept_, atol=1e-9)
    expected = refitted_scores(features, known, 30.0, known.groups, slice(-n_validated, None))
    assert_allclose(solution.held_out, expected, atol=1e-9)


def test_the_primal_system_equals_refitting():
    features, known = problem(200, 30, is_weighted=True)
    folds, validation = np.arange(200) % 3, np.array([0, 1, 4, 6, 199])
    system = PrimalSystem(3, 2, features[validation], folds[validation])
    for rest in range(6):  # two blocks for each fold
        rows = slice(rest, None, 6)
        add_cases(system.sums(rest % 3), features[rows], known.values[rows], known.weights[rows])
    system.finish()
    solution, whole = system.solve(30.0), outside_ridge(features, known, 30.0)
    assert_allclose(solution.weights, whole.coef_.T, atol=1e-9)
    assert_allclose(solution.intercepts, whole.intercept_, atol=1e-9)
    expected = refitted_scores(features, known, 30.0, folds, validation)
    assert_allclose(solution.held_out, expected, atol=1e-9)


@pytest.mark.parametrize("signal", [0, 0.2, 3])
def test_the_penalty_is_the_best_when_cases_are_left_out(signal):
    raw, known = problem(60, 200, signal)
    ridge, held_out = fit(raw, known)
    scaled = raw.copy()
    Scaling(scaled, known, alike(raw))
    system = DualSystem(scaled, known, 60)
    least = min(np.square(system.held_out(p) - known.values).sum() for p in PENALTIES)
    assert np.square(held_out.scores - held_out.targets).sum() <= 1.01 * least
    scores = ridge.scores(raw)
    fits = [outside_ridge(scaled, known, penalty).predict(scaled) for penalty in PENALTIES]
    assert sum(np.allclose(fit, scores, atol=1e-7) for fit in fits) == 1


def test_cases_that_pass_by_count_as_fully_as_those_held(monkeypatch):
    monkeypatch.setattr(_ridge, "N_VALIDATION_CASES", 20)
    monkeypatch.setattr("tsdistill._input.cases.CASES_PER_BLOCK", 150)
    raw, known = problem(600, 30, is_weighted=True)
    asked = []

    def describe(cases):
        asked.append(cases.items[:, 0, 0])
        return raw[asked[-1]]

    rng = np.random.default_rng(0)
    ridge, _ = fit_ridge(
        as_cases(np.arange(600).repeat(2).reshape(600, 2)),
        describe,
        alike(raw),
        known,
        rng,
        Reporter(False),
    )
    assert sorted(np.concatenate(asked)) == list(range(600))
    assert max(map(len, asked)) <= 150
    scaled = Scaling(raw[asked[0]], known.sample(asked[0]), alike(raw)).apply(raw.copy())
    scores = ridge.scores(raw)
    fits = [outside_ridge(scaled, known, penalty).predict(scaled) for penalty in PENALTIES]
    assert any(np.allclose(fit, scores, atol=1e-8) for fit in fits)


@pytest.mark.parametrize("shape", [(80, 200), (300, 100)])
def test_each_output_can_have_its_own_penalty(shape):
    rng = np.random.default_rng(0)
    raw = rng.uniform(-1, 1, (shape[0] + 200, 10)) @ np.repeat(np.eye(10), shape[1] // 10, axis=1)
    raw += 1e-3 * rng.normal(size=raw.shape)
    targets = np.c_[raw[:, 0], rng.normal(size=len(raw))]
    n = shape[0]
    known = Targets(targets[:n], np.ones(n), np.arange(n), np.zeros(n, np.intp))
    own, shared = (
        fit(raw[:n], known, shares_penalty=shares)[0].scores(raw[n:].copy())[:, 0]
        for shares in (False, True)
    )
    assert np.std(own - raw[n:, 0]) < 0.5 * np.std(shared - raw[n:, 0])


def test_float32_agrees_with_float64():
    raw, known = problem(300, 500)
    scores = [fit(raw.astype(dtype), known)[0].scores(raw.copy()) for dtype in "fd"]
    assert_allclose(*scores, atol=1e-3)


def test_scaling_clips_at_two_deviations_and_gives_a_total_variance_of_one():
    raw, known = problem(100, 10)
    raw[:, 0] = np.eye(100)[0] * 10  # its mean is 0.1, and its deviation sqrt(0.99)
    raw[:, 1] = 0.1 + 1e-17 * np.arange(100)  # varies by rounding alone
    ridge = fit(raw, known)[0]
    assert_allclose([ridge.lower[0], ridge.upper[0]], 0.1 + np.array([-2, 2]) * 0.99**0.5)
    assert not ridge.weights[1].any()
    wild, bound = raw[:1].copy(), raw[:1].copy()
    wild[0, 0], bound[0, 0] = 1e9, ridge.upper[0]
    assert np.array_equal(ridge.scores(wild), ridge.scores(bound))
    Scaling(raw, known, alike(raw))
    assert_allclose(raw.mean(axis=0), 0, atol=1e-12)
    assert raw.var(axis=0).sum() == pytest.approx(1, abs=0.01)


def test_a_feature_that_varies_only_in_cases_of_slight_weight_is_not_blown_up():
    raw, known = problem(100, 10)
    raw[:, 0], known.weights[:3] = np.arange(100) < 3, 1e-8
    Scaling(raw, known, alike(raw))
    assert np.abs(raw[:, 0]).max() < 10


def test_scaling_favours_features_that_tell_the_classes():
    raw, known = problem(400, 10, signal=0)
    raw[:, 0] = known.strata + 0.1 * raw[:, 0] / raw[:, 0].std()
    Scaling(raw, known, alike(raw))
    assert raw[:, 0].std() > 2 * raw[:, 1:].std(axis=0).max()


def test_scaling_by_hand():
    codes = np.arange(400) % 2
    signs, other = 2.0 * codes - 1, np.resize([1.0, 1, -1, -1], 400)
    raw = np.c_[signs, signs + other]  # the classes explain all of one and half of the other
    known = Targets(class_targets(codes), np.ones(400), np.arange(400), codes)
    Scaling(raw, known, alike(raw))
    by_relevance, by_emphasis = (1 - 1 / 399) / (0.5 - 1 / 399), (0.55 / 0.05) ** 0.7
    assert raw[:, 0].var() / raw[:, 1].var() == pytest.approx(by_relevance * by_emphasis, 1e-3)


def test_relevance_ranks_only_what_is_beyond_chance():
    # Among 201 cases chance explains 0.005, with a standard error of 0.007.
    found = relevance(np.array([[0, 0], [0.02, 0], [0.403, 0], [0.204, 0]]), 201, 1)
    assert found.mean() == pytest.approx(1)
    assert found[0, 0] == found[1, 0]
    assert found[2, 0] / found[3, 0] == pytest.approx(2)
    assert found[0, 1] < 0.01 * found[0, 0]  # a statistic that never tells


def test_groups_count_as_one_case_each_and_are_never_split():
    groups = np.arange(6000) // 60
    known = Targets(np.zeros((6000, 1)), np.ones(6000), groups, np.zeros(6000, np.intp))
    assert known.n_independent == 100
    folds, n_validated = known.draw_folds(np.random.default_rng(0))
    assert np.ptp(folds.reshape(100, 60), axis=1).max() == 0
    assert (n_validated, np.bincount(folds).tolist()) == (2, [1200, 1200, 3600])  # 40 groups


def test_a_sample_has_more_of_a_rare_stratum_but_weighs_it_as_the_whole_does():
    strata = (np.arange(10_000) < 30).astype(np.intp)
    known = Targets(class_targets(strata), np.ones(10_000), np.arange(10_000), strata)
    sample = known.sample(known.draw(1000, np.random.default_rng(0)))
    assert np.bincount(sample.strata).tolist() == [997, 30]
    assert np.average(sample.strata, weights=sample.weights) == pytest.approx(0.003)


@pytest.mark.parametrize("n_features", [10, 100])
def test_a_stratum_within_one_group_is_not_validated(n_features):
    raw, known = problem(40, n_features)
    groups = np.where(known.strata == 0, 0, 1 + np.arange(40) // 8)
    held_out = fit(raw, Targets(known.values, known.weights, groups, known.strata))[1]
    assert (held_out.targets > 0).sum(axis=0).tolist() == [0, 10, 20]
