import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from tsdistill._input.cases import as_cases, training_cases

X = np.random.default_rng(0).normal(size=(4, 3, 20))
NAMES = ["a", "b", "c"]
HOURS = np.arange(20).astype("M8[h]").astype("M8[us]")
NAN = np.nan

CASE_KINDS = {
    "pandas": pd.DataFrame,
    "pandas with a time index": lambda columns: pd.DataFrame(columns, index=HOURS),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dataset": lambda columns: xr.Dataset({k: ("time", v) for k, v in columns.items()}),
    "xarray": lambda columns: xr.DataArray(
        list(columns.values()), {"sensor": list(columns), "time": HOURS}, ("sensor", "time")
    ),
}


def labelled(make, order):
    return [make({NAMES[i]: case[i] for i in order}) for case in X]


@pytest.mark.parametrize("make", CASE_KINDS.values(), ids=CASE_KINDS)
def test_channels_are_matched_by_name(make):
    cases = training_cases(labelled(make, [0, 1, 2])[:2] + labelled(make, [1, 2, 0])[2:])
    assert_array_equal(cases.items, X)
    assert cases.format.names == NAMES
    assert_array_equal(as_cases(labelled(make, [2, 0, 1]), cases.format, 3).items, X)
    assert_array_equal(as_cases(X, cases.format, 3).items, X)
    with pytest.raises(ValueError, match=r"X\[0\] lacks the channel 'b'"):
        as_cases(labelled(make, [2, 0]), cases.format, 3)
    only_used = as_cases(labelled(make, [2, 0]), cases.format, 3, used=np.array([0, 2]))
    assert_array_equal(only_used.items[:, ::2], X[:, ::2])
    with pytest.raises(ValueError, match=r"X\[0\] lacks the channel 'b'"):
        training_cases(labelled(make, [2, 0])[:1] + labelled(make, [0, 1, 2]))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_of_times_is_never_read_as_values(make):
    frames = [make({"when": HOURS, **dict(zip(NAMES, case, strict=True))}) for case in X]
    with pytest.raises(TypeError, match="'when'"):
        training_cases(frames)
    layout = training_cases(labelled(make, [0, 1, 2])).format
    assert_array_equal(as_cases(frames, layout, 3).items, X)


def test_frames_that_would_be_misread_are_refused():
    with pytest.raises(ValueError, match="two channels named 'a'"):
        training_cases([pd.DataFrame(X[0].T, columns=["a", "b", "a"])])
    with pytest.raises(ValueError, match="sort it by time"):
        training_cases([pd.DataFrame(X[0].T, index=HOURS[::-1])])
    for axis in (None, -1):
        with pytest.raises(ValueError, match=r"\(3, 20\).*axis=1"):
            training_cases([pd.DataFrame(case) for case in X], axis)
    assert training_cases([pd.DataFrame(case) for case in X], 1).n_channels == 20


def test_one_frame_is_cases_by_time():
    assert_array_equal(training_cases(pd.DataFrame(X[:, 0])).items, X[:, :1])
    assert_array_equal(training_cases(pl.DataFrame(X[:, 0].T), axis=0).items, X[:, :1])


def test_a_labelled_xarray():
    array = xr.DataArray(X, {"sensor": NAMES, "time": HOURS}, ("case", "sensor", "time"))
    layout = training_cases(array).format
    assert_array_equal(as_cases(array[:, ::-1], layout, 3).items, X)
    assert_array_equal(as_cases(array[:, ::-1].to_dataset("sensor"), layout, 3).items, X)
    turned = array.transpose("case", "time", "sensor")
    for held in (turned, list(turned)):
        with pytest.raises(ValueError, match=r"in doubt.*axis=1"):
            as_cases(held, layout, 3)
        cases = training_cases(held, axis=1)
        assert_array_equal(cases.items, X)
        assert cases.format.names == NAMES


@pytest.mark.parametrize("hold", [np.asarray, list, np.ndarray.tolist])
def test_the_time_axis_is_never_guessed(hold):
    turned = hold(X.transpose(0, 2, 1))
    with pytest.raises(ValueError, match=r"\(4, 20, 3\).*axis=1.*axis=-1"):
        training_cases(turned)
    assert training_cases(turned, axis=-1).n_channels == 20
    for axis in (1, -2):
        cases = training_cases(turned, axis)
        assert_array_equal(cases.items, X)
        assert cases.format.axis == 1
    with pytest.raises(ValueError, match=r"\(20, 1\).*axis=0.*axis=-1"):
        as_cases(hold(X[0, 0, :, np.newaxis]))
    with pytest.raises(ValueError, match="axis is 3"):
        training_cases(turned, axis=3)
    with pytest.raises(TypeError, match="axis"):
        training_cases(turned, axis="time")


def test_unequal_lengths_with_time_down_the_rows():
    turned = [case[:, : 10 + i].T for i, case in enumerate(X)]
    with pytest.raises(ValueError, match="axis=1"):
        training_cases(turned)
    for held, axis in ((turned, 1), ([pl.DataFrame(case) for case in turned], None)):
        cases = training_cases(held, axis)
        assert cases.lengths.tolist() == [10, 11, 12, 13]
        assert_array_equal(cases.items[2], X[2, :, :12])


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_a_column_of_series(make):
    cases = training_cases(make([[1.0, 2.0, 3.0], [4.0, 5.0]]))
    assert [item.tolist() for item in cases.items] == [[[1, 2, 3]], [[4, 5]]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_omitting_trims_the_ends_and_bridges_the_rest(dtype):
    gappy = np.array(
        [
            [[NAN, 1, NAN, NAN, 4, NAN], [NAN, NAN, 5, 6, NAN, NAN]],
            [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0]],
        ],
        dtype,
    )
    before = gappy.copy()
    cases = training_cases(gappy, nan_policy="omit")
    assert cases.items[0].tolist() == [[1, 2, 3, 4], [5, 5, 6, 6]]
    assert_array_equal(cases.items[1], gappy[1])
    assert cases.dtype == dtype
    assert_array_equal(gappy, before)
    with pytest.raises(ValueError, match=r"missing .* \(0, 0, 0\).*nan_policy='omit'"):
        training_cases(gappy)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ([[NAN, NAN], [NAN, NAN]], r"X\[1\] has only missing"),
        ([[1, 2], [NAN, NAN]], r"channel 1 of X\[1\]"),
        ([[1, NAN], [2, np.inf]], r"infinite .* \(1, 1, 1\)"),
    ],
)
def test_what_omitting_cannot_mend(case, message):
    with pytest.raises(ValueError, match=message):
        training_cases([np.ones((2, 2)), case], nan_policy="omit")


@pytest.mark.parametrize("nan_policy", ["raise", "omit"])
def test_only_the_used_channels_are_checked(nan_policy):
    layout = training_cases(X, nan_policy=nan_policy).format
    broken = X.copy()
    broken[:, 1] = [[NAN], [np.inf], [NAN], [0]]
    assert_array_equal(as_cases(broken, layout, 3, np.array([0, 2])).items[:, ::2], X[:, ::2])
    with pytest.raises(ValueError, match="missing"):
        as_cases(broken, layout, 3, np.array([1]))
