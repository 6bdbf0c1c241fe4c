import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import signals
import tsdistill as td
from tsdistill import plot


def lines_of(ax):
    return {line.get_label().split(":")[0]: line for line in ax.lines}


def test_comparison_on_one_axes_or_four():
    y, ax = signals.walk(300), plt.subplots()[1]
    assert plot.comparison(y, 20, ax=ax) is ax
    assert list(lines_of(ax)) == ["signal", *td.compare(y, 20)]
    assert_array_equal(lines_of(ax)["rdp"].get_xdata(), td.rdp(y, n_points=20))
    panels = plot.comparison(y, 20, ax=plt.subplots(2, 2)[1])
    assert list(lines_of(panels[1, 1])) == ["signal", "paa"]


def test_comparison_gives_each_method_a_panel():
    for methods in (None, ["m4"], ["lttb", "paa", "minmax"]):
        figure = plot.comparison(signals.walk(300), 20, methods=methods)
        names = [list(lines_of(ax)) for ax in figure.axes]
        assert names == [["signal", name] for name in td.compare([1, 2], 20, methods=methods)]
    with pytest.raises(ValueError, match="one for each of 4 methods"):
        plot.comparison([1, 2, 3], 2, ax=figure.axes)


def test_comparison_takes_an_infinity_for_a_missing_value():
    figure = plot.comparison([-60, -np.inf, -50, -55], 4, methods=["rdp"], nan_policy="omit")
    assert_array_equal(figure.axes[0].lines[1].get_xdata(), [0, 2, 3])


def test_selection_marks_true_extrema_only():
    y = np.uint8([0, 2, 2, 5, 5, 1, 3, 3])
    lines = lines_of(plot.selection(y, [0, 1, 3, 5, 6, 7]))
    assert lines["maxima"].get_xdata().tolist() == [3]
    assert lines["minima"].get_xdata().tolist() == [5]
    assert len(lines_of(plot.selection(y, []))["kept"].get_xdata()) == 0
    with pytest.raises(ValueError, match="indices"):
        plot.selection(y, [0, 8])


def test_times_show_in_their_own_zone():
    x = pd.date_range("2024-05-01 09:00", periods=50, freq="6min", tz="Asia/Tokyo")
    series = pd.Series(signals.walk(50), x)
    for ax in (
        plot.selection(signals.walk(50), [0, 49], x=x),
        plot.selection(series, [0, 49]),
        plot.comparison(series, 5).axes[-1],
        plot.line(series),
    ):
        assert "10:00" in [label.get_text() for label in ax.get_xticklabels()]


def test_poles_are_coloured_by_score():
    bank = td.FilterBank([0.5, 0.25j])
    (dots,) = plot.poles(bank, [0.1, 0.9]).collections
    assert dots.get_offsets().tolist() == [[0.5, 0], [0, 0.25]]
    assert dots.get_array().tolist() == [0.1, 0.9]
    with pytest.raises(ValueError, match="scores"):
        plot.poles(bank, [1])
    with pytest.raises(ValueError, match="not fitted"):
        plot.poles(td.RPFB())
