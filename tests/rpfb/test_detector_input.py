"""Recordings as users hold them, and the detector's refusals."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import awkward
import tsdistill as td

NAMES = ["flow", "heat", "hum"]
Y = np.random.default_rng(0).normal(size=(3, 600)) * [[1], [10], [100]]
TIMES = pd.date_range("2024-01-01", periods=600, freq="s")
FRAME = pd.DataFrame(Y.T, TIMES, NAMES)


def fitted(healthy, **options):
    return td.RPFBDetector(seed=0, **options).fit(healthy)


@pytest.fixture(scope="module")
def expected():
    return fitted(Y).anomaly_score(Y)


@pytest.fixture(scope="module")
def named():
    return fitted(FRAME)


def test_every_dtype_and_layout():
    clean_scores = {}
    for name, held, clean in awkward.forms(300):
        if (key := clean.tobytes()) not in clean_scores:
            clean_scores[key] = fitted(clean).anomaly_score(clean)
        scores = fitted(held).anomaly_score(held)
        assert_array_equal(scores, clean_scores[key].astype(scores.dtype), name)


def test_every_shape_of_signal():
    series = dict(awkward.shapes(400))
    for name, healthy in series.items():
        detector = fitted(healthy)
        assert detector.events(healthy)[:, 0].tolist() == detector.glitches_[:, 2].tolist(), name
        for y in series.values():
            assert np.isfinite(detector.anomaly_score(y)).all(), name


def test_every_way_to_hold_a_gap():
    held = [y for _, y in awkward.with_gaps(Y[0], [0, 100, 101, *range(200, 220)])]
    first, *others = (fitted(y, nan_policy="omit").anomaly_score(y) for y in held)
    for y, other in zip(held[1:], others, strict=True):
        assert_array_equal(other, first)
        with pytest.raises(ValueError, match="nan_policy='omit'"):
            fitted(y)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_has_channels_that_are_matched_by_name(expected, hold):
    columns = dict(zip(NAMES, Y, strict=True))
    detector = fitted(hold(columns))
    assert (detector.channel_names, detector.n_channels) == (NAMES, 3)
    shuffled = hold({"when": TIMES.to_numpy()} | dict(reversed(columns.items())))
    assert_array_equal(detector.anomaly_score(shuffled), expected)
    assert_array_equal(detector.stream().update(shuffled), expected)
    with pytest.raises(ValueError, match="lacks the channel 'heat'"):
        detector.anomaly_score(hold({"flow": Y[0], "hum": Y[2], "other": Y[1]}))
    with pytest.raises(TypeError, match=r"'when'.*index"):
        fitted(shuffled)


def test_several_frames_may_order_their_columns_differently():
    detector = fitted([FRAME[:300], FRAME[300:][NAMES[::-1]]])
    assert_array_equal(detector.anomaly_score(Y), fitted([Y[:, :300], Y[:, 300:]]).anomaly_score(Y))


@pytest.mark.parametrize(
    "reading",
    [
        lambda t: FRAME.iloc[[t], ::-1],
        lambda t: FRAME.iloc[t, ::-1],
        lambda t: FRAME.assign(note="fine").iloc[t],
        lambda t: {"note": "fine"} | FRAME.iloc[t, ::-1].to_dict(),
        lambda t: xr.DataArray(Y[::-1, t], {"sensor": NAMES[::-1]}),
        lambda t: next(FRAME.iloc[t:, ::-1].itertuples()),
        lambda t: xr.Dataset(dict(zip(NAMES, Y[:, t], strict=True))),
        lambda t: Y[:, t],
        lambda t: Y[:, t].tolist(),
    ],
)
def test_one_reading_gives_one_score(named, expected, reading):
    stream = named.stream()
    assert_array_equal([stream.update(reading(t)) for t in range(36)], expected[:36, None])


def test_one_reading_of_one_channel():
    detector = fitted(FRAME[["heat"]], nan_policy="omit")
    stream, y = detector.stream(), [3, 4.5, FRAME["heat"].iloc[2], 6, np.nan, 7, 8, 9]
    readings = [3, np.array(4.5), FRAME.iloc[2], {"heat": 6}, None, pd.Series([7, 8, 9])]
    assert_array_equal(
        np.concatenate(list(map(stream.update, readings))), detector.anomaly_score(y)
    )


@pytest.mark.parametrize(
    ("chunk", "words"),
    [
        (FRAME[:3].to_numpy(), "square.*axis=0"),
        (FRAME[:1].to_numpy(), "axis=0"),
        (FRAME["flow"][:3], "fitted on 3"),
        ({"flow": 1, "hum": 2}, "lacks the channel 'heat'"),
        ({"flow": 1, "hum": 2, "heat": None}, "missing"),
        (5.0, "fitted on 3"),
    ],
)
def test_a_refused_chunk(named, chunk, words):
    with pytest.raises(ValueError, match=words):
        named.stream().update(chunk)


def test_an_xarray(expected):
    array = xr.DataArray(Y, {"sensor": NAMES, "time": TIMES})
    assert_array_equal(fitted(array).anomaly_score(array[::-1]), expected)
    assert_array_equal(fitted(array.to_dataset("sensor")).anomaly_score(FRAME), expected)
    assert_array_equal(fitted(array.T, axis=0).anomaly_score(array.T), expected)


def test_time_down_the_rows(expected):
    assert_array_equal(fitted(Y.T, axis=0).anomaly_score(Y.T), expected)
    assert_array_equal(fitted(Y.T, axis=0).stream().update(Y.T[:1]), expected[:1])


@pytest.mark.parametrize(
    ("healthy", "words"),
    [
        (Y.T, r"\(600, 3\).*axis=0"),
        (Y[0, :, None], "axis=0"),
        (xr.DataArray(Y.T, {"time": TIMES, "sensor": NAMES}), "axis=0"),
        (FRAME.iloc[[*range(400), 17]], "row 400.*sort it by time"),
        (FRAME.assign(heat=None), "'heat'.*only missing values: drop it"),
        (Y[0, :299], "has 299 steps.*at least 300"),
        ([Y[0, :49]] * 20, "0 can be used.*stretches of 50"),
        ([], "has 0 steps"),
        ([Y, Y[:2]], r"healthy\[1\] has 2 channel"),
        (np.zeros((1025, 1025)), "from 1 to 1024"),
        (np.zeros((2, 2, 2, 400)), r"\(channels, time\)"),
        (np.r_[Y[0], np.inf], "infinite"),
    ],
)
def test_a_refused_fit_names_its_cause_and_keeps_the_old_one(expected, healthy, words):
    detector = fitted(Y)
    with pytest.raises(ValueError, match=words):
        detector.fit(healthy)
    assert_array_equal(detector.anomaly_score(Y), expected)


@pytest.mark.parametrize(
    ("y", "words"),
    [(Y[:2], "fitted on 3"), (Y.T, r"pass \(3, time\)"), (Y * np.nan, "missing"), (5.0, "shape")],
)
def test_a_refused_recording(y, words):
    with pytest.raises(ValueError, match=words):
        fitted(Y).anomaly_score(y)


def test_a_dict_needs_names_and_may_hold_several_steps(named, expected):
    assert_array_equal(named.stream().update(FRAME[:3].to_dict("list")), expected[:3])
    with pytest.raises(ValueError, match="no names: pass a vector"):
        fitted(Y).stream().update(FRAME.iloc[0].to_dict())


def test_bad_options_and_no_fit():
    for options, words in [({"nan_policy": "split"}, "nan_policy"), ({"axis": 2}, "axis")]:
        with pytest.raises(ValueError, match=words):
            fitted(Y, **options)
    with pytest.raises(ValueError, match="channel 1 of healthy has only missing"):
        fitted(Y * [[1], [np.nan], [1]], nan_policy="omit")
    with pytest.raises(ValueError, match="not fitted"):
        td.RPFBDetector().stream()
    assert repr(td.RPFBDetector(axis=0)) == "RPFBDetector(axis=0)"
