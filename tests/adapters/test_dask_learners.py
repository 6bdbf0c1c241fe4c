"""`tsdistill.dask.fit` and `predict` against the same calls in memory."""

import subprocess
import sys
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from signals import walk
from tsdistill.dask import _learners, fit, predict
from tsdistill.rpfb import _ridge


@pytest.fixture(autouse=True)
def few_cases_are_held(monkeypatch):
    monkeypatch.setattr(_ridge, "N_VALIDATION_CASES", 20)
    monkeypatch.setattr(_learners, "CASES_PER_BLOCK", 90)


def labelled(n_cases, n_channels=2):
    X, y = np.random.default_rng(0).normal(size=(n_cases, n_channels, 40)), np.arange(n_cases) % 3
    X[:, 0] *= 1 + y[:, np.newaxis] / 3
    return X, y


def scores(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize(
    ("kind", "n_cases", "options"),
    [
        (td.RPFBClassifier, 50, {}),
        (td.RPFBClassifier, 400, {"class_weight": "balanced"}),
        (td.RPFBClassifier, 20, {"keep": 4}),
        (td.RPFBClassifier, 2100, {"keep": 4, "method": "ridge"}),
        (td.RPFBClassifier, 200, {"spectrum": True}),
        (td.RPFBRegressor, 400, {"keep": 4}),
    ],
)
def test_the_model_is_that_of_a_fit_in_memory(kind, n_cases, options):
    X, y = labelled(n_cases)
    weights, groups = np.arange(n_cases) % 7, np.arange(n_cases) // 2
    expected = kind(8, seed=0, **options).fit(X, y, weights, groups)
    lazy = da.from_array(X, chunks=(n_cases // 3 + 1, 1, 25))
    model = fit(kind(8, seed=0, **options), lazy, da.from_array(y, 9), weights, groups)
    assert_allclose(scores(model, X), scores(expected, X), atol=2e-3)
    found = predict(model, lazy)
    assert (found.shape, found.dtype) == (y.shape, model.predict(X).dtype)
    assert_allclose(found.compute(), model.predict(X), atol=1e-9)


def test_windows_are_recognised_across_chunks():
    windows = sliding_window_view(walk(600), 33)
    X, y = windows[:, :30], windows[:, 30:]
    lazy = da.from_array(X, chunks=((100, 0, 1, 467), 30))
    model = fit(td.RPFBRegressor(8, seed=0), lazy, y)
    expected = td.RPFBRegressor(8, seed=0).fit(X, y).predict(X)
    assert_allclose(predict(model, lazy).compute(), expected, atol=1e-3)


def test_gaps_named_channels_and_a_constant_one():
    X, _ = labelled(90, 3)
    X[:, 2], X[7, :, :5], X[80, 0, 9] = 1, np.nan, np.nan
    held = xr.DataArray(X.swapaxes(1, 2), {"sensor": list("abc")}, ["case", "step", "sensor"])
    expected = td.RPFB(8, seed=0, axis=1, nan_policy="omit").fit(held)
    rpfb = fit(td.RPFB(8, seed=0, axis=1, nan_policy="omit"), held.chunk(case=30))
    assert rpfb.channel_names == list("abc")
    assert_array_equal(rpfb.transform(held), expected.transform(held))


def test_the_variables_of_a_dataset_are_channels():
    X, y = labelled(60)
    held = xr.Dataset({name: (("case", "step"), X[:, i]) for i, name in enumerate("ab")})
    model = fit(td.RPFBClassifier(8, seed=0), held.chunk(case=25), y)
    assert_array_equal(predict(model, held[["b", "a"]].chunk(case=25)), model.predict(X))


def test_a_frame_with_its_labels():
    X, y = labelled(60, 1)
    frame = pd.DataFrame(X[:, 0]).add_prefix("t")
    lazy, names = dd.from_pandas(frame, 3), pd.Series(np.array(list("abc"))[y])
    model = fit(td.RPFBClassifier(8, seed=0), lazy, dd.from_pandas(names, 3))
    assert_array_equal(predict(model, lazy).compute(), model.predict(frame))
    assert_allclose(predict(model, lazy, method="predict_proba"), model.predict_proba(frame))
    with pytest.raises(ValueError, match="in another order"):
        predict(model, lazy[frame.columns[::-1].tolist()])


def test_chunks_of_unknown_size_are_measured_and_false_sizes_refused():
    X, y = labelled(60)
    is_kept, whole = da.arange(60, chunks=25) % 7 > 0, da.from_array(X, chunks=(25, 2, 40))
    lazy, rows = whole[is_kept], is_kept.compute()
    model = fit(td.RPFBClassifier(8, seed=0), lazy, da.from_array(y, 25)[is_kept])
    expected = td.RPFBClassifier(8, seed=0).fit(X[rows], y[rows])
    assert_array_equal(predict(model, lazy).compute(), expected.predict(X[rows]))
    assert np.isnan(lazy.shape[0])

    doubled = whole.map_blocks(lambda chunk: chunk.repeat(2, axis=0), dtype=float)
    for call in (lambda: fit(model, doubled, y), predict(model, doubled).compute):
        with pytest.raises(ValueError, match=r"but X\.chunks gives it"):
            call()


def test_the_cases_are_never_all_in_memory():
    X = da.random.default_rng(0).random((2000, 2000), chunks=(50, 2000))
    tracemalloc.start()
    with dask.config.set(scheduler="synchronous"):
        fit(td.RPFBClassifier(4, seed=0), X, np.arange(2000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_a_loaded_case_does_not_keep_its_chunk():
    cases = _learners._LazyCases(da.ones((20, 30), chunks=(10, 30)), td.RPFB())
    assert [case.base for case in cases.loaded(np.array([3, 15])).values()] == [None, None]


def test_misuse_says_what_to_do():
    X, y = labelled(30)
    lazy, model = da.from_array(X, chunks=10), td.RPFBClassifier(2)
    for held in (lazy, xr.DataArray(lazy)):
        with pytest.raises(TypeError, match=r"tsdistill\.dask\.fit"):
            model.fit(held, y)
    with pytest.raises(ValueError, match="y has 29 labels, but there are 30 cases"):
        fit(model, lazy, da.from_array(y[1:]))
    with pytest.raises(td.NotFittedError):
        predict(model, lazy)
    with pytest.raises(TypeError, match="model must be"):
        fit(td.RPFBDetector(), lazy, y)
    with pytest.raises(ValueError, match="fitted on 2"):
        predict(fit(model, lazy, y), lazy[:, 0])
    by_column = td.RPFBClassifier(2, axis=0).fit(X[:, 0].T, y)
    for call in (predict, fit):
        with pytest.raises(ValueError, match="must have its cases first"):
            call(by_column, lazy[:, 0].T)
    X[25, 1, 3] = np.nan
    with pytest.raises(ValueError, match=r"missing value.*\(25, 1, 3\)"):
        fit(model, da.from_array(X, chunks=(10, 2, 40)), y)


def test_a_fit_may_be_the_first_computation_of_a_program():
    code = "import dask.array as da, tsdistill as td; td.dask.fit(td.RPFB(2), da.eye(9))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.slow
def test_on_two_worker_processes():
    distributed = pytest.importorskip("distributed")
    X, y = labelled(400)
    lazy, options = da.from_array(X, chunks=(100, 2, 40)), {"keep": 4, "seed": 0}
    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **address) as cluster, distributed.Client(cluster):
        for kind in (td.RPFBClassifier, td.RPFBRegressor):
            found = predict(fit(kind(8, **options), lazy, y), lazy).compute()
            assert_allclose(found, kind(8, **options).fit(X, y).predict(X), atol=2e-3)
