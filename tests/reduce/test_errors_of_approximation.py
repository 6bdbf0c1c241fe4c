"""compare."""

import numpy as np
from numpy.testing import assert_array_equal

import signals
import tsdistill as td


def test_compare():
    y = signals.walk(5000)
    results = td.compare(y, 100)
    assert list(results) == ["nth_point", "rdp", "important_points", "paa"]
    for name, result in results.items():
        assert result.n_points == 100
        assert result.max_diff == np.abs(y - result.approximation).max()
        assert result.mean_diff <= result.rms_diff <= result.max_diff
        assert name in str(results)
        assert f"<td>{name}</td>" in results._repr_html_()
    assert_array_equal(results["rdp"].indices, td.rdp(y, n_points=100))


def test_compare_with_gaps_and_a_budget_to_spare():
    results = td.compare([1, 5, np.nan, 2], 99, nan_policy="omit")
    assert [result.max_diff for result in results.values()] == [0, 0, 0, 0]


def test_names_stay_text_in_a_notebook():
    results = td.compare([1, 2, 3], 2)
    results["<b>mine</b>"] = results["rdp"]
    assert "&lt;b&gt;mine" in results._repr_html_()
