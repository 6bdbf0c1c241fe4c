"""The aggregators, inside plotly-resampler's figure with its default gap handler."""

import numpy as np
import pandas as pd
import pytest

import signals

resampler = pytest.importorskip("plotly_resampler")

from tsdistill.plotly import LTTB, M4, MinMax  # noqa: E402

N = 100_000
each_aggregator = pytest.mark.parametrize("aggregator", [M4(), MinMax(), LTTB()], ids=repr)


def figure_of(aggregator, x, y, n_shown=1000):
    figure = resampler.FigureResampler(
        {"layout": {"template": {}}},  # the default one is slow to copy
        default_downsampler=aggregator,
        default_n_shown_samples=n_shown,
    )
    figure.add_trace({"type": "scattergl"}, hf_x=x, hf_y=y)
    return figure


def breaks_of(trace):
    """The x before and after each break in a line."""
    x, present = np.asarray(trace["x"]), np.flatnonzero(~pd.isna(trace["y"]))
    steps = np.flatnonzero(np.diff(present) > 1)
    return list(zip(x[present[steps]], x[present[steps + 1]], strict=True))


@each_aggregator
@pytest.mark.parametrize("n_shown", [100, 1000])
def test_no_gap_is_invented(aggregator, n_shown):
    rng = np.random.default_rng(0)
    two_rates = np.repeat([1, 40], N // 2).cumsum()
    for x in (rng.exponential(size=N).cumsum(), two_rates):
        for y in (signals.walk(N), np.arange(N), np.zeros(N, bool), np.arange(N) // 999 % 2):
            trace = figure_of(aggregator, x, y, n_shown).data[0]
            assert breaks_of(trace) == []
            assert n_shown / 5 < len(trace.y) <= n_shown


@each_aggregator
@pytest.mark.parametrize("as_times", [False, True])
def test_real_gaps_show_from_end_to_end(aggregator, as_times):
    x, y = np.arange(N), signals.walk(N).copy()
    x[70_000:] += 9000
    y[20_000:20_010] = y[40_000:45_000] = np.nan
    if as_times:
        x = np.datetime64("2024-01-01", "us") + x.astype("m8[s]")
    expected = [(x[19_999], x[20_010]), (x[39_999], x[45_000]), (x[69_999], x[70_000])]
    assert breaks_of(figure_of(aggregator, x, y).data[0]) == expected


@each_aggregator
def test_a_spike_shows_without_x(aggregator):
    y = np.zeros(N, np.int16)
    y[54_321] = 9
    trace = figure_of(aggregator, None, y).data[0]
    assert trace.x[np.argmax(trace.y)] == 54_321


@each_aggregator
@pytest.mark.parametrize("x", [None, np.arange(N) / 2], ids=["no x", "x"])
def test_infinities_are_gaps(aggregator, x):
    y = signals.walk(N).astype("f4")
    y[500:900], y[70_000] = -np.inf, np.inf
    expected = figure_of(aggregator, x, np.where(np.isinf(y), np.nan, y)).data[0]
    trace = figure_of(aggregator, x, y).data[0]
    assert np.array_equal(trace.x, expected.x)
    assert np.count_nonzero(~np.isfinite(np.array(trace.y, float))) >= 2


def test_reduced_data_needs_no_gap_handler():
    x = np.r_[np.arange(50), 5000 + np.arange(50)]
    assert breaks_of(figure_of(M4(), x, x, 80).data[0]) == [(49, 5000)]
    figure = resampler.FigureResampler(default_gap_handler=resampler.aggregation.NoGapHandler())
    figure.add_trace({"type": "scattergl"}, hf_x=x, hf_y=x, limit_to_view=True)
    assert breaks_of(figure.data[0]) == []


def test_bad_arguments():
    with pytest.raises(ValueError, match="workers"):
        M4(workers=0)
