"""The D-RPFB paper's four experiments, with pooled features beside its own.

    python bench/paper.py [experiment ...] [--data FOLDER] [--figures FOLDER] [--seeds N]

It prints test errors as mean ± standard deviation over the seeds, and draws one figure each.
--data (default: TSDISTILL_DATA) holds ucr/, ucr_harder/, paper/cwru_48k_load0.npz and
paper/mit_heart_rate.npz.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tsdistill as td
from accuracy import Task, cut_recordings, read_ucr
from inputs import data_folder

FEATURES = ("sequence", "pooled")
CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda _: make_pipeline(
        StandardScaler(), LogisticRegression(max_iter=1000, tol=1e-3)
    ),
    "SVM": lambda _: make_pipeline(StandardScaler(), SVC()),
    "random forest": lambda seed: RandomForestClassifier(30, random_state=seed),
}


class Experiment(NamedTuple):
    """Banks are chosen from one pool of scored filters: a curve gives a bank for each step."""

    title: str
    task: Callable[[Path, np.random.Generator], Task]
    n_filters: int
    axis: str
    steps: tuple[Any, ...]
    curves: dict[str, Callable[[np.ndarray, Any], np.ndarray]]


def ucr_set(
    folder: str, n_train: int, halvings: int = 0
) -> Callable[[Path, np.random.Generator], Task]:
    def draw(data: Path, rng: np.random.Generator) -> Task:
        X, y, X_test, y_test = read_ucr(data / folder)
        if halvings:
            X, X_test = td.paa(X, level=halvings), td.paa(X_test, level=halvings)
        rows = rng.permutation(len(y))[:n_train]
        return Task(X[rows], y[rows], X_test, y_test)

    return draw


def split(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Task:
    """15 random cases of each class to train on, and the rest to test."""
    rows = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:15] for c in np.unique(y)])
    return Task(X[rows], y[rows], np.delete(X, rows, axis=0), np.delete(y, rows))


def bearings(data: Path, rng: np.random.Generator) -> Task:
    names = ["normal", "inner_007", "outer_007"]
    return split(*cut_recordings(data / "paper/cwru_48k_load0.npz", names, 3333, 40), rng)


def heart_rate(data: Path, rng: np.random.Generator) -> Task:
    names = ["hr_11839", "hr_7257"]
    return split(*cut_recordings(data / "paper/mit_heart_rate.npz", names, 60, 30), rng)


def best(scores: np.ndarray, count: float) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: round(count)]


def by_quality(scores: np.ndarray, quality: str) -> np.ndarray:
    ranked = best(scores, len(scores))
    third = len(scores) // 3
    banks = {"excellent": ranked[:third], "average": ranked[1::3], "inferior": ranked[-third:]}
    return banks[quality]


# A pool is in random order, so its first n are a random bank of n.
WHOLE_AND_DISTILLED = {
    "RPFB": lambda _, size: np.arange(size),
    "D-RPFB": lambda scores, size: best(scores[:size], 0.75 * size),
}
EXPERIMENTS = {
    "quality": Experiment(
        "Banks of 100 filters by score (ProximalPhalanxOutlineAgeGroup)",
        ucr_set("ucr/ProximalPhalanxOutlineAgeGroup", 400),
        300,
        "bank",
        ("excellent", "average", "inferior"),
        {"bank": by_quality},
    ),
    "bearings": Experiment(
        "Bearing defects", bearings, 64, "filters drawn", (4, 8, 16, 32, 64), WHOLE_AND_DISTILLED
    ),
    "heart-rate": Experiment(
        "Heart rate", heart_rate, 128, "filters drawn", (4, 8, 16, 32, 64, 128), WHOLE_AND_DISTILLED
    ),
    "share": Experiment(
        "The share kept of 200 filters (HandOutlines)",
        # At their full 2,709 steps, each case would have 541,800 sequence features.
        ucr_set("ucr_harder/HandOutlines", 300, halvings=3),
        200,
        "share kept",
        (0.05, 0.25, 0.5, 0.75, 1.0),
        {"D-RPFB": lambda scores, share: best(scores, share * len(scores))},
    ),
}


def errors_of(experiment: Experiment, data: Path, features: str, seed: int) -> np.ndarray:
    """Test errors by (classifier, curve, step). Each classifier scores the pool for itself."""
    X, y, X_test, y_test = experiment.task(data, np.random.default_rng(seed))
    X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    pool, errors = td.RPFB(experiment.n_filters, features=features, seed=seed).fit(X), []
    if features == "pooled":  # these come in the order of their sources
        pool = pool.select(np.random.default_rng(seed).permutation(pool.n_filters))
    for make in CLASSIFIERS.values():
        scores = td.score_filters(pool, X, y, classifier=make(seed), seed=seed)
        for choose in experiment.curves.values():
            for step in experiment.steps:
                bank = pool.select(choose(scores, step))
                model = make(seed).fit(bank.transform(X), y)
                errors.append(1 - model.score(bank.transform(X_test), y_test))
    return np.reshape(errors, (len(CLASSIFIERS), len(experiment.curves), -1))


def report(experiment: Experiment, errors: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    figure.suptitle(experiment.title)
    print(f"\n{experiment.title}\n{experiment.axis:44}", *(f"{s!s:>13}" for s in experiment.steps))
    panels = figure.subplots(1, len(CLASSIFIERS), sharey=True)
    places = np.arange(len(experiment.steps))
    for i, j, k in np.ndindex(errors.shape[1:-1]):
        classifier, curve = list(CLASSIFIERS)[i], list(experiment.curves)[k]
        label = FEATURES[j] + f", {curve}" * (len(experiment.curves) > 1)
        means, deviations = errors[:, i, j, k].mean(axis=0), errors[:, i, j, k].std(axis=0)
        cells = [f"{mean:.3f} ± {sd:.3f}" for mean, sd in zip(means, deviations, strict=True)]
        print(f"{classifier:22}{label:22}", *cells, flush=True)
        style = {"color": f"C{j}", "fmt": ("o-", "s--")[k], "markersize": 4, "elinewidth": 0.7}
        panels[i].errorbar(places + 0.05 * (2 * j + k - 1), means, deviations, label=label, **style)
        panels[i].set(title=classifier, xlabel=experiment.axis)
        panels[i].set_xticks(places, map(str, experiment.steps))
    panels[0].set_ylabel("test error")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    with rc_context({"svg.fonttype": "none"}):  # text as text keeps the files small
        figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}")
    parser.add_argument("--data", type=Path, default=data_folder(), required=not data_folder())
    parser.add_argument("--figures", type=Path, default=Path("build/figures"))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if set(options.experiments) - set(EXPERIMENTS):
        parser.error(f"the experiments are {', '.join(EXPERIMENTS)}")
    options.figures.mkdir(parents=True, exist_ok=True)
    for name in options.experiments or EXPERIMENTS:
        experiment = EXPERIMENTS[name]
        errors = [
            np.stack([errors_of(experiment, options.data, kind, seed) for kind in FEATURES], axis=1)
            for seed in range(options.seeds)
        ]
        report(experiment, np.array(errors), options.figures / f"rpfb-{name}.svg")


if __name__ == "__main__":
    main()
