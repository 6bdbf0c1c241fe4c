"""plot.line"""

import io
import pickle
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import signals
from tsdistill import plot

N = 60_000


@pytest.fixture(autouse=True)
def _without_matplotlibs_own_simplification():
    with plt.rc_context({"path.simplify": False}):
        yield


def ink(ax):
    ax.figure.canvas.draw()
    return np.asarray(ax.figure.canvas.buffer_rgba())[..., 0] < 128


def grown(pixels):
    """Each pixel with its eight neighbours."""
    return np.any([np.roll(pixels, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0)


def both_ways(y, x):
    """Bare axes with our line, and with matplotlib's line through every sample."""
    ours, whole = (plt.figure(figsize=(3, 1.5)).add_axes((0.07, 0.1, 0.85, 0.8)) for _ in range(2))
    style = {"color": "black", "linewidth": 0.72, "antialiased": False}  # one pixel wide
    plot.line(y, x, ours, **style)
    whole.plot(x, y, **style)
    for ax in (ours, whole):
        ax.axis("off")
    return ours, whole


def assert_same_picture(ours, whole):
    drawn, expected = ink(ours), ink(whole)
    assert expected.any()
    assert (drawn != expected).sum() <= 0.03 * expected.sum()
    assert not (drawn & ~grown(expected)).any()
    assert not (expected & ~grown(drawn)).any()


def spiky():
    y = signals.walk(N) / 30 + signals.noise(N)
    y[[5, 20_000, 31_007]] += [25, -25, 25]
    return y


@pytest.mark.parametrize("kind", ["even", "uneven", "dates", "gaps"])
def test_the_pixels_are_those_of_the_whole_series(kind):
    y, x = spiky(), np.arange(N)
    if kind in ("uneven", "dates"):
        x = np.random.default_rng(0).choice([1, 3, 9000], N, p=[0.5, 0.4999, 0.0001]).cumsum()
    if kind == "dates":
        x = np.datetime64("2024-01-01") + x.astype("m8[s]")
    if kind == "gaps":
        y[:4] = y[9000:15_000] = y[30_500:30_900] = y[31_000:31_004] = y[::997] = np.nan
    pair = both_ways(y, x)
    assert_same_picture(*pair)
    for first, last in ((10_000, 50_000), (30_000, 34_000), (31_020, 30_990), (N - 1, 0)):
        for ax in pair:
            ax.set_xlim(x[first], x[last])
        assert_same_picture(*pair)
    for ax in pair:
        ax.figure.set_size_inches(7, 1)
    assert_same_picture(*pair)
    assert len(pair[0].lines[0].get_xdata()) < N / 10


def test_a_logarithmic_axis():
    pair = both_ways(spiky(), np.arange(1, N + 1))
    for ax in pair:
        ax.set_xscale("log")
    assert_same_picture(*pair)


@pytest.mark.parametrize("is_log_first", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1"])
def test_log_axes_have_the_limits_of_a_plain_line(dtype, is_log_first):
    n = 140_000
    y = (3 + np.sqrt(np.arange(n)) / 2).astype(dtype)
    y[0], y[100_001] = 0, 2
    cases = [(y, None), (y[::-1], np.arange(n) / 8 - 40)]
    if dtype == "f8":
        cases.append((np.where(np.arange(n) < 9, np.nan, signals.noise(n)), None))
    for values, x in cases:
        ours, whole = plt.subplots(2)[1]
        for step in (0, 1):
            if step == is_log_first:
                plot.line(values, x, ours)
                whole.plot(np.arange(n) if x is None else x, values)
            else:
                for ax in (ours, whole):
                    ax.set(xscale="log", yscale="log")
        assert ours.axis() == pytest.approx(whole.axis())
        ours.relim()
        assert_array_equal(ours.dataLim.minpos, whole.dataLim.minpos)
        plt.close()


def test_infinities_are_gaps():
    assert_array_equal(plot.line([-60, -np.inf, -50, -55]).dataLim.extents, [0, -60, 3, -50])
    y = spiky()
    y[:300] = y[9000:15_000] = -np.inf
    y[::997], y[12_000] = np.inf, np.nan
    ours, whole = both_ways(y, np.arange(N))
    assert_same_picture(ours, whole)
    assert_array_equal(ink(pickle.loads(pickle.dumps(ours.figure)).axes[0]), ink(ours))


@pytest.mark.parametrize("drawstyle", ["default", "steps-pre", "steps-mid", "steps-post"])
def test_max_gap_breaks_the_line(drawstyle):
    x = np.arange(N) + np.repeat([0, 4, 20_000], N // 3)  # steps of 5, and of far more
    x[-1] += 5
    ax = plot.line(spiky().astype("i2"), x, max_gap=5, drawstyle=drawstyle)
    for view, n_breaks in (((0, x[-1]), 2), ((39_990, 60_010), 1), ((19_990, 20_010), 0)):
        ax.set_xlim(view)
        drawn_x, drawn_y = ax.lines[0].get_path().vertices.T
        is_drawn = np.isfinite(drawn_y[:-1] + drawn_y[1:])
        assert not (is_drawn & (drawn_x[:-1] < 60_000) & (drawn_x[1:] > 40_003)).any()
        assert np.isnan(ax.lines[0].get_ydata()).sum() == 2 * n_breaks


def test_max_gap_in_times_shows_the_widest_of_too_many():
    steps = np.tile([1, 3], N // 2)
    steps[40_000] = 9000
    x = np.datetime64("2024-01-01", "ns") + steps.cumsum().astype("m8[s]")
    drawn_x, drawn_y = plot.line(spiky(), x, max_gap=np.timedelta64(2, "s")).lines[0].get_data()
    assert len(drawn_x) < N / 3
    assert {x[39_999], x[40_000]} <= set(drawn_x[np.isnan(drawn_y)])
    with pytest.raises(TypeError, match="must be a duration"):
        plot.line(spiky(), x, max_gap=2)


def test_a_sample_without_a_time_is_a_gap():
    times = pd.date_range("2024-03-30 05:00", periods=5, freq="h", tz="Asia/Tokyo")
    for x in ([np.nan, 1, np.nan, 3, 4], times.where([False, True, False, True, True])):
        ax = plot.line([90, 1, 90, 3, 4], x)
        assert_array_equal(ax.lines[0].get_ydata()[-4:], [1, np.nan, 3, 4])
        assert ax.get_ylim()[1] < 5
    ax.figure.canvas.draw()
    assert "08:00" in [label.get_text() for label in ax.get_xticklabels()]


def test_it_can_be_rasterized():
    file = io.BytesIO()
    plot.line(spiky(), rasterized=True).figure.savefig(file, format="svg")
    assert b"<image" in file.getvalue()


def test_dates_of_another_calendar_show_as_seconds():
    cftime = pytest.importorskip("cftime")
    days = [cftime.DatetimeNoLeap(1972, 2, 28), cftime.DatetimeNoLeap(1972, 3, 1)]
    assert np.diff(plot.line([1, 2], days).lines[0].get_xdata()) == [86_400]


def test_the_points_follow_the_view_of_a_shared_axis():
    _, (above, below) = plt.subplots(2, sharex=True)
    (line,) = plot.line(spiky(), ax=above).lines
    below.set_xlim(100, 200)
    assert set(range(100, 201)) <= set(line.get_xdata()) <= set(range(98, 203))
    below.set_xlim(10.2, 10.4)
    assert line.get_xdata().tolist() == [10, 11]
    below.set_xlim(2 * N, 3 * N)
    assert line.get_xdata().tolist() == [N - 1]


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_a_finer_file_gets_more_points(kind):
    ax, counts = plot.line(spiky(), ax=plt.subplots(figsize=(2, 1))[1]), []
    for dpi in (72, 288):
        ax.figure.savefig(io.BytesIO(), format=kind, dpi=dpi)
        counts.append(len(ax.lines[0].get_xdata()))
    assert counts[1] > 3 * counts[0]


def test_it_behaves_as_a_plain_line():
    ax, y = plt.subplots()[1], spiky()
    ax.plot([0, 1])
    assert plot.line(y, ax=ax, label="ours", lw=3, zorder=7) is ax
    line = ax.lines[1]
    assert (line.get_label(), line.get_linewidth(), line.get_zorder()) == ("ours", 3, 7)
    assert line.get_color() != ax.lines[0].get_color()
    ax.set_xlim(100, 200)
    ax.relim()
    assert_array_equal(ax.dataLim.extents, [0, y.min(), N - 1, y.max()])
    assert_array_equal(ink(pickle.loads(pickle.dumps(ax.figure)).axes[0]), ink(ax))
    line.remove()
    ax.set_xlim(0, 5)


def test_few_samples_durations_and_bad_input():
    ax = plt.subplots()[1]
    for y in ([], [np.nan], [1], np.full(20_000, np.nan), pd.Series([1, None], dtype="Int64")):
        plot.line(y, ax=ax)
    ax.figure.canvas.draw()
    assert [np.isfinite(line.get_xydata()[:, 1]).sum() for line in ax.lines] == [0, 0, 1, 0, 1]
    ax = plot.line([1, 2], np.array([0, 2], "m8[m]"))
    assert (ax.get_xlabel(), ax.lines[0].get_xdata().tolist()) == ("seconds", [0, 120])
    with pytest.raises(ValueError, match="steps back"):
        plot.line([1, 2], [1, 0], ax)
    with pytest.raises(ValueError, match="one channel at a time"):
        plot.line(np.zeros((9, 2)), ax=ax)
    assert len(ax.lines) == 1


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00"])
def test_dates_show_in_their_zone_whatever_holds_them(zone):
    times = pd.date_range("2024-03-30 05:00", periods=9, freq="h", tz=zone)
    arrow = pa.array(times)
    backed = pd.Series(pd.arrays.ArrowExtensionArray(arrow))
    for x in (times, list(times.to_pydatetime()), arrow, pa.chunked_array([arrow]), backed):
        assert plot.line(np.arange(9), x).get_xticklabels()[0].get_text() == "05:00"


@pytest.mark.parametrize("drawstyle", ["steps-pre", "steps-mid", "steps-post"])
def test_steps_stay_out_of_a_gap(drawstyle):
    y = spiky()
    y[20_000:40_000] = np.nan
    vertices = plot.line(y, drawstyle=drawstyle).lines[0].get_path().vertices
    drawn = vertices[np.isfinite(vertices[:, 1]), 0]
    assert not ((drawn > 20_000) & (drawn < 39_999)).any()


def test_a_mapped_file_is_not_copied(tmp_path):
    y = np.lib.format.open_memmap(tmp_path / "y.npy", "w+", np.int16, (20_000_000,))
    y[12_345_678] = 5
    ax = plt.subplots()[1]
    tracemalloc.start()
    plot.line(y, ax=ax)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 10
    assert 12_345_678 in ax.lines[0].get_xdata()
