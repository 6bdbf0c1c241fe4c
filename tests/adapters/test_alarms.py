import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.dates import date2num
from numpy.testing import assert_allclose, assert_array_equal

import tsdistill as td
from tsdistill import plot

HEALTHY, Y = np.random.default_rng(0).normal(size=(2, 2, 1000))
Y[:, 600:640] += 100
TIMES = pd.date_range("2024-01-01", periods=1000, freq="min", tz="Europe/Paris")


def shaded(ax):
    (spans,) = ax.collections
    return [[path.vertices[:, 0].min(), path.vertices[:, 0].max()] for path in spans.get_paths()]


def test_the_events_are_shaded_over_the_signal_and_its_scores():
    detector = td.RPFBDetector(seed=0).fit(HEALTHY[0])
    above, below = plot.alarms(detector, Y[0]).axes
    assert_array_equal(above.lines[0].get_ydata(), Y[0])
    assert_array_equal(below.lines[0].get_ydata(), detector.anomaly_score(Y[0]))
    assert shaded(above) == shaded(below) == (detector.events(Y[0]) - [0, 1]).tolist()


@pytest.mark.parametrize("hold", [pd.DataFrame, lambda frame: xr.DataArray(frame).T])
def test_named_channels_over_their_times(hold):
    detector = td.RPFBDetector(seed=0).fit(pd.DataFrame(HEALTHY.T, columns=["flow", "heat"]))
    y = hold(pd.DataFrame(Y.T, TIMES, ["heat", "flow"]))
    above, _ = plot.alarms(detector, y).axes
    assert [label.get_text() for label in above.get_yticklabels()] == ["flow", "heat"]
    assert np.corrcoef(above.lines[0].get_ydata(), Y[1])[0, 1] > 1 - 1e-9
    assert_allclose(shaded(above)[0][0], date2num(TIMES[600]), rtol=0, atol=1e-6)


def test_each_event_is_labelled_with_its_cause():
    healthy, y = (
        pd.DataFrame(values.T, TIMES, ["flow", r"$\heat$"]) for values in (HEALTHY, HEALTHY.copy())
    )
    y.iloc[200, 0], y.iloc[600:700, 1] = 20, y.iloc[600, 1]
    figure = plot.alarms(td.RPFBDetector(seed=0).fit(healthy), y)
    labels = sorted(figure.axes[0].texts, key=lambda label: label.xy)
    assert [label.get_text() for label in labels] == ["flow: spike", r"$\heat$: stuck"]
    assert_allclose(labels[0].xy[0], date2num(TIMES[200]), rtol=0, atol=1e-6)
    figure.canvas.draw()  # which fails if a name is read as mathematics


def test_crowded_events_leave_the_labels_to_the_highest():
    y = HEALTHY[0].copy()
    y[[500, 550, 600]] = 20, 40, 30
    labels = plot.alarms(td.RPFBDetector(seed=0).fit(HEALTHY[0]), y).axes[0].texts
    assert [label.xy[0] for label in labels] == [550, 600]
    assert labels[0].xyann != labels[1].xyann


@pytest.mark.parametrize("index", [TIMES, TIMES - TIMES[0], TIMES.tz_localize(None).to_period()])
def test_absent_rows_leave_a_gap(index):
    y = pd.Series(HEALTHY[0], index)
    for ax in plot.alarms(td.RPFBDetector(seed=0).fit(y), y.drop(index[300:400])).axes:
        assert np.isnan(ax.lines[0].get_ydata()).any()


def test_given_axes_gaps_and_no_alarm():
    detector, ax = td.RPFBDetector(axis=0, nan_policy="omit").fit(HEALTHY.T), plt.subplots()[1]
    assert plot.alarms(detector, HEALTHY.T * [1, np.nan], ax=ax) is ax
    assert (len(ax.lines), len(ax.collections)) == (2, 0)
    with pytest.raises(ValueError, match="3 axes"):
        plot.alarms(detector, Y.T, ax=plt.subplots(3)[1])
    with pytest.raises(ValueError, match="empty"):
        plot.alarms(detector, [])
