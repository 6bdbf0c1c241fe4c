"""How well RPFBDetector finds anomalies, and how often it raises a false alarm.

    python bench/detection_accuracy.py [section ...] [--half HALF] [--seeds N] [--peers]

The sections "ucr" and "skab" read anomaly/ in TSDISTILL_DATA. The detector's constants were chosen
on the tuning half of each. --peers adds stumpy's matrix profile and an isolation forest.
The section "picture" draws the manual's figure.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score

import tsdistill as td
from inputs import data_folder
from tsdistill import plot

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import faults

HALVES = ("tuning", "confirming")
TOLERANCE = 100  # steps from an anomaly at which it still counts as located
LONGEST_FOR_STUMPY = 30_100  # its time grows with the square of the length
SKAB_HEALTHY = 400


def ours(healthy, y, seed):
    return td.RPFBDetector(seed=seed).fit(healthy).anomaly_score(y)


def matrix_profile(healthy, y, window=100):
    import stumpy

    distances = stumpy.stump(y, window, healthy, ignore_trivial=False)[:, 0].astype(float)
    return np.pad(distances, (window // 2, window - 1 - window // 2))


def table(*rows):
    header, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    print(header, "| --- " * len(rows[0]) + "|", *body, "", sep="\n", flush=True)


def ucr(options):
    """Copies of one recording, which share an anomaly's place, fall in the same half."""
    files = [dict(np.load(path)) for path in sorted(data_folder().glob("anomaly/ucr_*.npz"))]
    places = list(dict.fromkeys((int(file["begin"]), int(file["end"])) for file in files))
    rows = []
    for file in files:
        y, n_healthy = file["y"].astype(float), int(file["n_healthy"])
        begin, end = place = int(file["begin"]), int(file["end"])
        half = HALVES[places.index(place) % 2]
        if half not in options.halves:
            continue
        scores = [ours(y[:n_healthy], y, seed) for seed in range(options.seeds)]
        is_short = options.peers and len(y) <= LONGEST_FOR_STUMPY
        scores += [matrix_profile(y[:n_healthy], y)] if is_short else []
        peaks = n_healthy + np.array(scores)[:, n_healthy:].argmax(axis=1)
        located = (begin - TOLERANCE <= peaks) & (peaks <= end + TOLERANCE)
        alarms = np.array(scores[: options.seeds])[:, n_healthy:] > 1
        first, last = max(begin - TOLERANCE - n_healthy, 0), end + TOLERANCE - n_healthy
        alarmed, early = alarms[:, first:last].any(axis=1).mean(), alarms[:, :first].mean()
        rows.append((half, is_short, located[: options.seeds].mean(), alarmed, early, located[-1]))

    def summary(name, chosen):
        means = np.mean([row[2:5] for row in chosen], axis=0)
        return name, len(chosen), *(f"{mean:.1%}" for mean in means)

    parts = {half: [row for row in rows if row[0] == half] for half in options.halves}
    parts["all"] = rows
    header = "UCR anomalies", "series", "located", "with an alarm", "earlier steps with an alarm"
    table(header, *(summary(*part) for part in parts.items()))
    if short := [row for row in rows if row[1]]:
        shares = (f"{np.mean([row[column] for row in short]):.1%}" for column in (2, 5))
        table(("short series", "located", "by stumpy"), (len(short), *shares))


def skab(options):
    archive = np.load(data_folder() / "anomaly/skab.npz")
    names = [name for name in archive.files if not name.endswith("_label")]
    precisions = {half: [] for half in options.halves}
    for index, name in enumerate(names):
        if (half := HALVES[index % 2]) in precisions:
            y, labels = archive[name], archive[f"{name}_label"][SKAB_HEALTHY:]
            scores = [ours(y[:, :SKAB_HEALTHY], y, seed) for seed in range(options.seeds)]
            if options.peers:
                forest = IsolationForest(random_state=0).fit(y.T[:SKAB_HEALTHY])
                scores.append(-forest.score_samples(y.T))
            found = [average_precision_score(labels, score[SKAB_HEALTHY:]) for score in scores]
            precisions[half].append([np.mean(found[: options.seeds]), *found[options.seeds :]])
    precisions["all"] = [row for rows in precisions.values() for row in rows]
    table(
        ("SKAB", "recordings", "mean average precision", *["isolation forest"] * options.peers),
        *(
            (half, len(rows), *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)))
            for half, rows in precisions.items()
        ),
    )


def false_alarms(options, lengths=(300, 1000, 10_000), n_fresh=10_000):
    def per_thousand(make, n_healthy):
        rngs = [np.random.default_rng([seed, n_healthy]) for seed in range(10 * options.seeds)]
        scores = [ours(make(rng, n_healthy), make(rng, n_fresh), rng) for rng in rngs]
        return f"{1000 * np.mean(np.array(scores) > 1):.2f}"

    table(
        ("alarms in 1,000 fresh steps", *(f"fitted on {n:,}" for n in lengths)),
        *(
            (name, *(per_thousand(make, n) for n in lengths))
            for name, make in faults.HEALTHY.items()
        ),
    )


def generated(options, n_healthy=5000):
    def outcome(make):
        series = [make(np.random.default_rng(seed)) for seed in range(10 * options.seeds)]
        during = slice(faults.START, faults.STOP)
        alarms = np.array([ours(y[..., :n_healthy], y, 0)[during] > 1 for y in series])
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
        figure.savefig(docs / "images/alarms.svg", metadata={"Date": None})


if __name__ == "__main__":
    sections = {run.__name__: run for run in (ucr, skab, false_alarms, generated, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(sections))
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    options.halves = [options.half] if options.half else HALVES
    chosen = options.sections or list(sections)
    if set(chosen) - set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    if {"ucr", "skab"} & set(chosen) and data_folder() is None:
        parser.error("set TSDISTILL_DATA to the folder that holds anomaly/")
    for name in chosen:
        sections[name](options)
