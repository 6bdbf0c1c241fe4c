import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import awkward
import signals
import tsdistill as td
from tsdistill import baseline

METRICS = ("mean_diff", "rms_diff", "max_diff")


def test_every_form_equals_its_float64_copy(each_level):
    for name, held, clean in awkward.forms(600):
        for metric in (td.mean_diff, td.rms_diff, td.max_diff):
            expected = metric(clean, clean[::-1])
            assert metric(held, clean[::-1]) == pytest.approx(expected, rel=1e-15), name
            assert metric(held, held).dtype == ("f4" if name.startswith("float32") else "f8")


@pytest.mark.parametrize("name", METRICS)
def test_metric_equals_the_baseline(name, at_all_levels):
    metric, twin = getattr(td, name), getattr(baseline, name)
    for n in awkward.LENGTHS[1:]:
        a, b = signals.walk(n), signals.noise(n, 1)
        (value,) = set(at_all_levels(lambda: metric(a, b)))  # noqa: B023
        assert value == pytest.approx(twin(a, b), rel=1e-13)
        for scale in (1e-200, 1e-160, 1e200):
            assert metric(a * scale, b * scale) / scale == pytest.approx(value, rel=1e-12)
    for _, held, a in awkward.forms((3, 4, 5)):
        for axis in (None, 0, 1, -1):
            assert_allclose(metric(held, a / 3, axis=axis), twin(a, a / 3, axis=axis), 1e-13)


@pytest.mark.parametrize(("name", "expected"), [("mean_diff", 4), ("rms_diff", 5), ("max_diff", 7)])
def test_metric_with_gaps(name, expected):
    metric = getattr(td, name)
    for _, held in awkward.with_gaps(np.array([1.0, 0, 7]), [1]):
        assert metric(held, [0, 0, 0], nan_policy="omit") == pytest.approx(expected)
        with pytest.raises(ValueError, match=r"b has .* index 1"):
            metric([0, 0, 0], held)
    rows = [[1, np.nan, 7], [np.nan] * 3]
    assert_allclose(metric(rows, np.zeros((2, 3)), axis=1, nan_policy="omit"), [expected, np.nan])
    with pytest.raises(ValueError, match="infinite"):
        metric([np.inf], [np.inf], nan_policy="omit")


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_any_axis_gives_the_bits_of_one_series(name, scale):
    metric = getattr(td, name)
    a, b = signals.noise((2, 1035, 515)) * scale
    expected = [metric(*pair) for pair in zip(a.T.copy(), b.T.copy(), strict=True)]
    assert_array_equal(metric(a, b, axis=0), expected)
    assert_array_equal(metric(a.T, b.T, axis=1), expected)
    a[1034, 514] = np.nan
    with pytest.raises(ValueError, match=r"index \(1034, 514\)"):
        metric(a, b, axis=0)


@pytest.mark.parametrize(("name", "expected"), [("mean_diff", 4), ("rms_diff", 5), ("max_diff", 7)])
def test_large_integers_keep_their_differences(name, expected):
    metric, steps = getattr(td, name), np.array([1, 7])
    assert metric(2**60 + steps, np.full(2, 2**60)) == expected
    assert metric(np.full(2, 2.0**60), [2**60 + 1, 2**60 - 7]) == expected
    assert metric(np.uint64([2**63, 2**63 + 6]), np.full(2, 2**63 - 1)) == expected
    with_null = pl.Series([2**60 + 1, None, 2**60 + 7])
    assert metric(with_null, [2**60] * 3, nan_policy="omit") == pytest.approx(expected)


def test_columns_are_paired_by_name():
    columns = {"volt": [1.0, 2], "temp": [30.0, 40]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert td.max_diff(frame, frame[["temp", "volt"]]) == 0
