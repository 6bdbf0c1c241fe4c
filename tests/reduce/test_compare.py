"""compare, and its table of methods."""

import inspect
import pkgutil
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import signals
import tsdistill as td
from tsdistill import reduce
from tsdistill.reduce._methods import METHODS


def test_every_function_that_takes_a_budget_for_a_series_is_known():
    modules = pkgutil.iter_modules(reduce.__path__, "tsdistill.reduce.")
    with_budget = {
        name
        for module in modules
        for name, function in inspect.getmembers(import_module(module.name), inspect.isfunction)
        if name in td.__all__ and {"y", "n_points"} <= set(inspect.signature(function).parameters)
    }
    assert with_budget - {"compare"} == set(METHODS) - {"paa"}


@pytest.mark.parametrize("nan_policy", ["omit", "split"])
def test_each_method_gets_the_time_index_and_the_gaps(nan_policy):
    y, x = signals.walk(400).copy(), np.arange(400) ** 2
    y[100:120] = np.nan
    series = pd.Series(y, pd.to_datetime(x, unit="s"))
    results = td.compare(series, 24, methods=reversed(METHODS), nan_policy=nan_policy)
    assert list(results) == list(reversed(METHODS))
    assert all(2 < result.n_points <= 24 and result.max_diff > 0 for result in results.values())
    for name in ("rdp", "m4", "minmax", "lttb", "visvalingam"):
        kept = getattr(td, name)(y, n_points=24, x=x, nan_policy=nan_policy)
        assert_array_equal(results[name].indices, kept)
        joined = td.reconstruct(y, kept, x=x, nan_policy=nan_policy)
        assert results[name].max_diff == np.nanmax(np.abs(joined - y))


def test_names_are_checked():
    assert list(td.compare([1, 2], 2)) == ["nth_point", "rdp", "important_points", "paa"]
    assert list(td.compare([1, 2], 2, methods="lttb")) == ["lttb"]
    for methods, words in ((["rdp", "M4"], "'m4'.* not 'M4'"), ([], "empty"), (td.rdp, "one of")):
        with pytest.raises(ValueError, match=words):
            td.compare([1, 2], 2, methods=methods)


@pytest.mark.parametrize("name", METHODS)
def test_gaps_are_refused_by_default(name):
    with pytest.raises(ValueError, match=r"NaN.* index 1"):
        td.compare([1, np.nan, 2], 4, methods=[name])
