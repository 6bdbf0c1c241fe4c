import numpy as np

import tsdistill as td


def test_scores_of_filters_equal_the_baseline():
    y = np.arange(100) % 3
    X = np.random.default_rng(0).normal(size=(100, 80)) * (1 + y[:, None] / 4)
    rpfb = td.RPFB(96, seed=0).fit(X)
    found, expected = (side.score_filters(rpfb, X, y, seed=1) for side in (td, td.baseline))
    assert expected.std() > 0.02
    assert np.isclose(found, expected).mean() > 0.95  # float32 features may tip a case
