"""What an operator gets from RPFBDetector's alarms, and from three simple detectors.

    python bench/detection_accuracy.py [section ...] [--seeds N] [--half 0|1] [--peers]

All sections but "false_alarms", "generated" and "picture" read TSDISTILL_DATA. --half takes every
other file. "picture" draws the manual's figure. docs/detection.md defines the measures.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score

import tsdistill as td
from inputs import data_folder
from tsdistill import plot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import faults

QUIET = 30  # steps that end an event
EARLY = 5  # steps before an incident at which an event still catches it
TOLERANCE = 100  # steps from a UCR anomaly at which it still counts as located
SKAB_HEALTHY, PLANT_FAULT = 400, 160
PEER_QUANTILE, Z_WINDOW, PCA_LAGS, PCA_SHARE = 0.999, 200, 16, 0.9

# A method is fitted to (time, channels), and gives a function that scores such an array. A score
# above 1 is an alarm; a peer gets its level from `with_level`.


def ours(healthy, seed, adapt=None):
    return td.RPFBDetector(adapt=adapt, axis=0, seed=seed).fit(healthy).anomaly_score


def with_level(fit_statistic, healthy, seed):
    """The higher quantile: of the healthy steps, or of their last third by a fit to the rest."""
    n_fitted, statistic = 2 * len(healthy) // 3, fit_statistic(healthy, seed)
    held_out = fit_statistic(healthy[:n_fitted], seed)(healthy)[n_fitted:]
    levels = (np.quantile(part, PEER_QUANTILE, axis=0) for part in (statistic(healthy), held_out))
    level = np.maximum(np.maximum(*levels), 1e-12)
    return lambda y: (statistic(y) / level).reshape(len(y), -1).max(axis=1)


def rolling_z_score(healthy, seed):
    """The root mean square over the channels, each against the window before the step."""
    least = 1e-3 * healthy.std(axis=0) + 1e-12

    def statistic(y):
        before = pd.DataFrame(y).shift().rolling(Z_WINDOW, min_periods=QUIET)
        z = (y - before.mean().to_numpy()) / np.maximum(before.std().to_numpy(), least)
        return np.sqrt(np.square(np.nan_to_num(z)).mean(axis=1))

    return statistic


def pca(healthy, seed):
    """Hotelling's T² and the squared residual; of its recent samples, for a single channel."""
    mean, deviation = healthy.mean(axis=0), healthy.std(axis=0)

    def rows(y):
        z = (y - mean) / np.where(deviation > 0, deviation, 1)
        if z.shape[1] > 1:
            return z
        return np.lib.stride_tricks.sliding_window_view(
            np.pad(z[:, 0], (PCA_LAGS - 1, 0)), PCA_LAGS
        )

    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.cov(rows(healthy).T)))
    n_kept = np.searchsorted(variances.cumsum(), PCA_SHARE * variances.sum()) + 1

    def statistic(y):
        squares = np.square(rows(y) @ axes)
        hotelling = squares[:, :n_kept] @ (1 / np.maximum(variances[:n_kept], 1e-12))
        return np.column_stack([hotelling, squares[:, n_kept:].sum(axis=1)])

    return statistic


def isolation_forest(healthy, seed):
    forest = IsolationForest(random_state=seed).fit(healthy)

    def statistic(y):
        if y.shape[1] > 1:
            return -forest.score_samples(y)
        distinct, places = np.unique(y[:, 0], return_inverse=True)
        return -forest.score_samples(distinct[:, np.newaxis])[places]

    return statistic


def compare(options, header, formats, measure):
    """A table of `measure(fit)` for each method; ours are means over the seeds."""
    methods = {"default": ours, "`adapt=100`": partial(ours, adapt=100)}
    runs = {name: (method, options.seeds) for name, method in methods.items()}
    if options.peers:
        peers = {
            "rolling z-score": rolling_z_score,
            "PCA": pca,
            "isolation forest": isolation_forest,
        }
        runs |= {name: (partial(with_level, peer), 1) for name, peer in peers.items()}
    rows = []
    for name, (method, n_seeds) in runs.items():
        means = np.mean([measure(partial(method, seed=seed)) for seed in range(n_seeds)], axis=0)
        rows.append((name, *map(format, means, formats)))
    table(header, *rows)


def table(*rows):
    header, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    print(header, "| --- " * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


def chosen_half(options, items):
    return items if options.half is None else items[options.half :: 2]


def files(options, pattern):
    return [
        dict(np.load(path)) for path in chosen_half(options, sorted(data_folder().glob(pattern)))
    ]


def events_of(scores):
    """The starts of the events, and a mask of the steps inside them."""
    alarms, is_inside = np.flatnonzero(scores > 1), np.zeros(len(scores), bool)
    starts = alarms[np.diff(alarms, prepend=-np.inf) > QUIET]
    for start, last in zip(starts, alarms[np.diff(alarms, append=np.inf) > QUIET], strict=True):
        is_inside[start : last + 1] = True
    return starts, is_inside


def incidents(file):
    """A mask of the windows that end after the healthy part, and those windows."""
    windows = file["windows"].reshape(-1, 2)
    is_later = windows[:, 1] > file["n_healthy"]
    return is_later, windows[is_later]


def catches(starts, windows):
    """A mask of (windows, starts)."""
    return (starts >= windows[:, :1] - EARLY) & (starts < windows[:, 1:])


def nab_points(starts, windows):
    """By the Numenta Anomaly Benchmark's standard profile."""

    def sigmoid(x):
        return -1 if x > 3 else 2 / (1 + np.exp(5 * x)) - 1

    points, is_false = 0, np.ones(len(starts), bool)
    for a, b in windows:
        is_within = (starts >= a) & (starts < b)
        is_false &= ~is_within
        points += (
            sigmoid((starts[is_within][0] - b) / (b - a)) / sigmoid(-1) if any(is_within) else -1
        )
    for start in starts[is_false]:
        a, b = earlier[-1] if len(earlier := windows[windows[:, 1] <= start]) else (None, None)
        points += 0.11 * (-1 if a is None else sigmoid((start - b + 1) / max(b - a - 1, 1)))
    return points


def operations(options):
    def measure(fit, chosen):
        rows = []
        for file in chosen:
            y, n_healthy, (_, windows) = file["y"].astype(float), file["n_healthy"], incidents(file)
            starts, is_inside = events_of(fit(y[:n_healthy])(y))
            starts, is_healthy = starts[starts >= n_healthy], np.arange(len(y)) >= n_healthy
            for a, b in windows:
                is_healthy[a:b] = False
            caught = catches(starts, windows)
            counts = caught.any(axis=1).sum(), (~caught.any(axis=0)).sum(), len(y) - n_healthy
            rows.append(
                (nab_points(starts, windows), len(windows), *counts, is_inside[is_healthy].mean())
            )
        points, n_windows, n_caught, n_false, n_steps, share = np.mean(rows, axis=0)
        return 50 * (points / n_windows + 1), n_caught * len(rows), 1000 * n_false / n_steps, share

    for name in ("nab", "machine", "omi"):
        chosen = files(options, f"operations/{name}*.npz")
        caught = f"incidents caught, of {sum(len(incidents(file)[1]) for file in chosen)}"
        header = name, "NAB score", caught, "false events in 1,000 steps", "healthy steps in alarm"
        compare(options, header, (".1f", ".1f", ".2f", ".2%"), partial(measure, chosen=chosen))


def blame(options):
    """How often the first event that catches an incident names a channel that was blamed for it."""

    def outcomes(file, adapt, seed):
        detector = td.RPFBDetector(adapt=adapt, axis=0, seed=seed)
        events = detector.fit(file["y"][: file["n_healthy"]]).explain(file["y"])
        is_later, windows = incidents(file)
        for causes, caught in zip(
            file["causes"][is_later], catches(events.start, windows), strict=True
        ):
            if caught.any():
                yield causes[events.channel[caught.argmax()]]

    rows = []
    for adapt in (None, 100):
        found = [
            [
                hit
                for file in files(options, f"operations/{name}*.npz")
                for seed in range(options.seeds)
                for hit in outcomes(file, adapt, seed)
            ]
            for name in ("machine", "omi")
        ]
        rows.append(
            (f"adapt={adapt}", *(f"{np.mean(hits):.0%}" for hits in (*found, found[0] + found[1])))
        )
    table(("a blamed channel is named", "machine", "omi", "both"), *rows)


def plant(options):
    file = np.load(data_folder() / "anomaly/tennessee_eastman.npz")

    def measure(fit):
        score = fit(file["healthy"].T.astype(float))
        healthy, *faulty = (events_of(score(run.T.astype(float)))[1] for run in file["runs"])
        before, after = np.split(np.array(faulty), [PLANT_FAULT], axis=1)
        return after.mean(), np.r_[healthy, before.ravel()].mean()

    header = "Tennessee Eastman", "faulty steps in alarm", "healthy steps in alarm"
    compare(options, header, (".1%", ".2%"), measure)


def skab(options):
    archive = dict(np.load(data_folder() / "anomaly/skab.npz"))
    names = chosen_half(options, [name for name in archive if not name.endswith("_label")])

    def precision(fit, name):
        y, labels = archive[name].T.astype(float), archive[f"{name}_label"]
        return average_precision_score(
            labels[SKAB_HEALTHY:], fit(y[:SKAB_HEALTHY])(y)[SKAB_HEALTHY:]
        )

    def measure(fit):
        return [np.mean([precision(fit, name) for name in names])]

    compare(options, ("SKAB", "mean average precision"), (".3f",), measure)


def ucr(options):
    chosen = files(options, "anomaly/ucr_*.npz")

    def is_located(fit, file):
        y, n_healthy = file["y"].astype(float)[:, np.newaxis], file["n_healthy"]
        peak = n_healthy + fit(y[:n_healthy])(y)[n_healthy:].argmax()
        return file["begin"] - TOLERANCE <= peak <= file["end"] + TOLERANCE

    def measure(fit):
        return [np.mean([is_located(fit, file) for file in chosen])]

    compare(options, (f"{len(chosen)} UCR anomalies", "located"), (".1%",), measure)


def false_alarms(options, lengths=(300, 1000, 10_000), n_fresh=10_000):
    def per_thousand(make, n_healthy, adapt):
        rngs = [np.random.default_rng([seed, n_healthy]) for seed in range(10 * options.seeds)]
        scores = [ours(make(rng, n_healthy).T, rng, adapt)(make(rng, n_fresh).T) for rng in rngs]
        return f"{1000 * np.mean([events_of(score)[1] for score in scores]):.2f}"

    table(
        ("steps in alarm, of 1,000: default; adapt=100", *(f"fitted on {n:,}" for n in lengths)),
        *(
            (
                name,
                *(
                    "; ".join(per_thousand(make, n, adapt) for adapt in (None, 100))
                    for n in lengths
                ),
            )
            for name, make in faults.HEALTHY.items()
        ),
    )


def generated(options, n_healthy=5000):
    def outcome(make):
        series = [make(np.random.default_rng(seed)) for seed in range(10 * options.seeds)]
        during = slice(faults.START, faults.STOP)
        alarms = np.array([ours(y.T[:n_healthy], 0)(y.T)[during] > 1 for y in series])
        delays = alarms.argmax(axis=1)[alarms.any(axis=1)]
        return f"{len(delays) / len(series):.0%}", f"{np.median(delays):.0f}" if len(delays) else ""

    table(
        ("fault", "noticed", "median delay, in steps"),
        *((name, *outcome(make)) for name, make in faults.FAULTS.items()),
    )


def picture(options):
    """The example of docs/detection.md, which is run as it stands."""
    docs, names = Path(__file__).parents[1] / "docs", {}
    exec((docs / "detection.md").read_text().split("```python\n")[1].split("```")[0], names)
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tsdistill"}):
        figure = plot.alarms(names["detector"], names["y"])
        figure.savefig(path := docs / "images/alarms.svg", metadata={"Date": None})
    path.write_text(re.sub(r"(?m)^L (\d+\.?\d?)\d* (\d+\.?\d?)\d* \n", r"L\1 \2", path.read_text()))


if __name__ == "__main__":
    recorded = operations, blame, plant, skab, ucr
    sections = {run.__name__: run for run in (*recorded, false_alarms, generated, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(sections))
    parser.add_argument("--half", type=int, choices=(0, 1))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    chosen = options.sections or list(sections)
    if set(chosen) - set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    if {run.__name__ for run in recorded} & set(chosen) and data_folder() is None:
        parser.error("set TSDISTILL_DATA to the folder that holds anomaly/ and operations/")
    for name in chosen:
        sections[name](options)
