"""The detector on a time index: absent rows, another step, and the calendar."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill.rpfb._detection.forecast import fit_calendar

DAY = 288


def fitted(healthy, **options):
    return td.RPFBDetector(seed=0, **options).fit(healthy)


def daily_wave(n_days):
    times = pd.date_range("2024-01-01", periods=n_days * DAY, freq="5min")
    noise = np.random.default_rng(0).normal(0, 0.05, len(times))
    return pd.Series(np.sin(2 * np.pi * np.arange(len(times)) / DAY) + noise, times)


def office_hours(first_day, n_days, zone=None):
    times = pd.date_range(first_day, periods=n_days * DAY, freq="5min", tz=zone)
    is_open = (times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)
    return pd.Series(20.0 * is_open + np.random.default_rng(0).normal(5, 1, len(times)), times)


@pytest.fixture(scope="module")
def detector():
    return fitted(daily_wave(6), nan_policy="omit", adapt=100)


@pytest.mark.parametrize("n_absent", [1, 20, 100, 700])
def test_absent_rows_are_missing_values(detector, n_absent):
    y = daily_wave(6)
    y.iloc[[390, 410 + n_absent]] += 3
    with_nan = y.copy()
    with_nan.iloc[400 : 400 + n_absent] = np.nan
    rows = np.flatnonzero(with_nan.notna())
    assert_array_equal(detector.anomaly_score(y.iloc[rows]), detector.anomaly_score(with_nan)[rows])
    starts = rows[detector.events(y.iloc[rows])[:, 0]]
    assert starts.tolist() == ([390] if n_absent == 1 else [390, 410 + n_absent])


def test_absent_rows_are_a_gap_under_the_default_policy_and_in_fit():
    y = daily_wave(8)
    y.iloc[[*range(500, 600), 900, 901, *range(2000, 2100)]] = np.nan
    healthy, later = y[: 6 * DAY], y[6 * DAY :].dropna()
    detector = fitted(healthy.dropna())
    assert len(detector.events(later)) == 0
    expected = fitted(healthy, nan_policy="omit").anomaly_score(later)
    assert_array_equal(detector.anomaly_score(later), expected)


def test_a_record_that_is_all_gaps_is_joined_up():
    y = daily_wave(4)
    assert len(fitted(y[np.arange(len(y)) % 40 < 30]).events(y)) == 0


def test_a_gap_of_years_costs_nothing_and_short_steps_count_as_one():
    y = np.random.default_rng(0).normal(size=600)
    ticks = 1000 * np.arange(600)
    detector = fitted(pd.Series(y, pd.to_datetime(ticks)))
    ticks[100:] -= 1000
    ticks[200] -= 400
    assert_array_equal(
        detector.anomaly_score(pd.Series(y, pd.to_datetime(ticks))), detector.anomaly_score(y)
    )
    ticks[300:] += 10**18
    assert len(detector.events(pd.Series(y, pd.to_datetime(ticks)))) == 0


def test_another_step_is_refused(detector):
    hourly, words = daily_wave(2)[::12], r"every 3600 s \(1:00:00\).*every 300 s \(0:05:00\)"
    with pytest.raises(ValueError, match=words):
        detector.anomaly_score(hourly)
    with pytest.raises(ValueError, match=r"healthy\[1\].*" + words):
        fitted([daily_wave(2), hourly])
    stream = detector.stream()
    with pytest.raises(ValueError, match=words):
        for row in range(len(hourly)):
            stream.update(hourly[row : row + 1])
    assert stream.n_steps == 12


def test_uneven_times_are_taken_in_any_chunks():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.normal(size=900), pd.to_datetime(rng.exponential(1e9, 900).cumsum()))
    detector = fitted(y[:600])
    for size in (1, 13):
        for first in range(600, 700, 20):
            stream, later = detector.stream(), y[first : first + 39]
            scores = [stream.update(later[row : row + size]) for row in range(0, 39, size)]
            assert_array_equal(np.concatenate(scores), detector.anomaly_score(later))
    with pytest.raises(ValueError, match="has a row every"):
        detector.anomaly_score(y[::5])


@pytest.mark.parametrize(
    "readings",
    [
        lambda y: (y[row : row + 1] for row in range(len(y))),
        lambda y: (row for _, row in y.iterrows()),
        lambda y: (row for _, row in y.tz_localize(None).to_period("5min").iterrows()),
        lambda y: y.itertuples(),
    ],
)
@pytest.mark.parametrize("n_channels", [1, 2])
def test_one_reading_carries_its_time(readings, n_channels):
    y = daily_wave(4).tz_localize("Asia/Kolkata").to_frame("a").assign(b=lambda y: y.a**2)
    y = y.iloc[:, :n_channels]
    detector, later = fitted(y[: 3 * DAY]), y.iloc[np.r_[900:915, 960:975]] + 0.3
    stream = detector.stream()
    scores = np.concatenate([stream.update(reading) for reading in readings(later)])
    assert_array_equal(scores, detector.anomaly_score(later))
    assert scores.max() > 1


def test_a_stream_keeps_time_across_chunks_and_checkpoints():
    y = daily_wave(6).to_frame("load").assign(meter=lambda y: (y.load + 2).cumsum())
    detector = fitted(y[: 4 * DAY], adapt=50)
    y.iloc[1300:1330, 0] += 1
    y = y.iloc[np.r_[1152:1200, 1203:1400, 1500:1700]]
    stream, scores = detector.stream(), []
    for start, stop in [(0, 47), (47, 48), (48, 49), (49, 170), (170, 245), (245, len(y))]:
        scores.append(stream.update(y.iloc[start] if stop == start + 1 else y[start:stop]))
        stream = pickle.loads(pickle.dumps(stream))
        assert stream.explain().tolist() == detector.explain(y[:stop])[-1:].tolist()
    assert_array_equal(np.concatenate(scores), detector.anomaly_score(y))
    assert stream.explain().channel.tolist() == ["load"]
    with pytest.raises(ValueError, match="steps back at row 0"):
        stream.update(y[-2:])


def test_a_dead_working_day_is_an_alarm_and_summer_time_is_not():
    y = office_hours("2024-02-26", 45, "Europe/Berlin")  # the clocks change on 31 March
    detector, later = fitted(y[: 28 * DAY]), y[28 * DAY :].copy()
    dead = slice("2024-04-03 09:00", "2024-04-03 16:55")
    later[dead] -= 20
    (event,) = detector.explain(later)
    assert event.symptom == "calendar"
    assert later.index[event.start] == later[dead].index[0]
    assert 0 <= event.stop - event.start - len(later[dead]) < 15
    assert len(detector.events(later.to_numpy())) == 0


@pytest.mark.parametrize(("step", "offset"), [("1min", "0s"), ("1h", "30min")])
def test_the_calendar_at_other_steps(step, offset):
    times = pd.date_range("2024-01-01", "2024-01-06", freq=step) + pd.Timedelta(offset)
    times = times if step == "1min" else pd.date_range(times[0], periods=500, freq=step)
    is_open = (times.hour >= 8) & (times.hour < 17)
    y = pd.Series(10.0 * is_open + np.random.default_rng(0).normal(size=len(times)), times)
    day = y[str(times[-1].date() - pd.Timedelta(days=1)) :]
    dead = (day.index.hour >= 8) & (day.index.hour < 17)
    scores = fitted(y[: -len(day)]).anomaly_score(day - 10 * dead)
    assert np.mean(scores[dead] > 1) > 0.8


def test_every_kind_of_time_index(detector):
    y = daily_wave(1)
    y.iloc[100:140] = y.iloc[100:140].to_numpy()[::-1]
    y = y.drop(y.index[200:210])
    expected = detector.anomaly_score(y)
    for index in (
        y.index.as_unit("s"),
        y.index.to_period("5min"),
        y.index.tz_localize("Asia/Tokyo"),
    ):
        assert_array_equal(detector.anomaly_score(y.set_axis(index)), expected)
    assert_array_equal(detector.anomaly_score(xr.DataArray(y)), expected)
    assert (
        len(detector.events(daily_wave(1).set_axis(pd.timedelta_range(0, None, DAY, "5min")))) == 0
    )


def test_the_calendar_by_hand():
    readings = np.array([[0, 1, 0.2, 0.8, 0.1, 0.6]])  # three days of two steps
    calendar, expected = fit_calendar(readings, 43_200.0 * np.arange(6), 43_200 * 10**9)
    assert_allclose(calendar[:, 0], [0.1, 0.8] * 7)
    assert_allclose(expected[:, 0], [0.15, 0.7, 0.05, 0.8, 0.1, 0.9])
    assert fit_calendar(readings[:, :4], 43_200.0 * np.arange(4), 43_200 * 10**9) == (None, None)
