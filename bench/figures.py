"""Draw the manual's pictures of reducers, and measure how well each outlines a recorded ECG."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import tsdistill as td
from inputs import data_folder
from tsdistill import plot

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH, HEIGHT = 1000, 400  # pixels


def draw_comparison():
    rng, steps = np.random.default_rng(3), np.arange(1500)
    y = np.sin(steps / 70) + rng.normal(0, 0.03, len(steps)).cumsum()
    y[[260, 730, 1190]] += [3, -3, 2.5]
    plot.comparison(y, 60).savefig(IMAGES / "comparison.svg", metadata={"Date": None})


def draw_zoom():
    n, spike = 10**7, 6_000_000
    times = np.datetime64("2024-05-01") + np.arange(n).astype("m8[100ms]")
    y = np.random.default_rng(1).normal(size=n).cumsum() / 100
    y[spike - 30_000 : spike - 20_000] = y[2_000_000:2_400_000] = np.nan
    y[spike] += 30
    figure, panels = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
    for ax, half_width in zip(panels, (None, 60_000, 150), strict=True):
        plot.line(y, times, ax, linewidth=0.8)
        if half_width:
            ax.set_xlim(times[spike - half_width], times[spike + half_width])
    figure.savefig(IMAGES / "zoom.svg", dpi=50, metadata={"Date": None})


def outline(y):
    """The lowest and the highest point of a line in each column of pixels."""
    columns = y[: len(y) // WIDTH * WIDTH].reshape(WIDTH, -1)
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def measure_outlines(y):
    pixel = (float(y.max()) - float(y.min())) / HEIGHT
    print("| Method | Points | Mean miss | Worst miss |\n| --- | --- | --- | --- |")
    methods = ["m4", "minmax", "lttb", "rdp", "visvalingam", "nth_point"]
    for name, result in td.compare(y, 4 * WIDTH, methods=methods).items():
        misses = np.abs(outline(result.approximation) - outline(y)) / pixel
        print(f"| `{name}` | {result.n_points:,} | {misses.mean():.1f} | {misses.max():.0f} |")


if __name__ == "__main__":
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tsdistill"}):
        draw_comparison()
        draw_zoom()
    if folder := data_folder():
        measure_outlines(np.load(folder / "signals/ecg_mitbih_100.npz")["y"])
