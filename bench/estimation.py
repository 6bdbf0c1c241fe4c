"""The quality of the estimators' probabilities, distilled models, regressions and forecasts.

    python bench/estimation.py [section ...] [--data FOLDER] [--seeds N] [--no-peer]

--data (default: TSDISTILL_DATA) holds ucr/, regression/ and forecasting/. Figures are on the test
cases, as the mean ± standard deviation over the seeds. accuracy.py has the whole classifier.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tsdistill as td
from accuracy import Task, read_ucr, spread
from inputs import data_folder

MODELS: dict[str, dict[str, Any]] = {
    "the default": {},
    "1,024": {"n_filters": 1024},
    '64 of 1,024 by "ridge"': {"n_filters": 1024, "keep": 64, "method": "ridge"},
    '64 of 1,024 by "entropy"': {"n_filters": 1024, "keep": 64},
    "64 at random": {"n_filters": 64},
}
WINDOW, LONGEST_LIFE = 30, 125


def rate(model: td.RPFBClassifier, task: Task) -> tuple[float, float, float]:
    """The accuracy, the log loss, and how far the mean confidence is from the accuracy."""
    found = model.fit(task.X_train, task.y_train).predict_proba(task.X_test)
    codes = np.searchsorted(model.classes_, task.y_test)
    accuracy = np.mean(found.argmax(axis=1) == codes)
    log_loss = -np.log(found[np.arange(len(codes)), codes]).mean()
    return accuracy, log_loss, abs(found.max(axis=1).mean() - accuracy)


def classification(options: argparse.Namespace) -> None:
    tasks = [read_ucr(folder) for folder in sorted((options.data / "ucr").iterdir())]
    print(f"  {len(tasks)} sets: accuracy, log loss, distance of confidence from accuracy")
    for name, arguments in MODELS.items():
        figures = [
            [rate(td.RPFBClassifier(**arguments, seed=seed), task) for task in tasks]
            for seed in range(options.seeds)
        ]
        print(f"  {name:26}", *map(spread, np.mean(figures, axis=1).T), sep="   ", flush=True)


def engines(path: Path) -> tuple[Task, np.ndarray]:
    """C-MAPSS: every window of the training engines, the last of each test engine, and groups."""
    with np.load(path) as file:
        runs, tests = (
            [file[part][file[f"{part}_engine"] == n] for n in np.unique(file[f"{part}_engine"])]
            for part in ("train", "test")
        )
        test_lives = np.minimum(file["test_life"], LONGEST_LIFE)
    windows = [np.lib.stride_tricks.sliding_window_view(run, WINDOW, axis=0) for run in runs]
    lives = np.concatenate([np.arange(len(part))[::-1] for part in windows])
    last_windows = np.array([run[-WINDOW:].T for run in tests])
    task = Task(np.concatenate(windows), np.minimum(lives, LONGEST_LIFE), last_windows, test_lives)
    return task, np.repeat(np.arange(len(runs)), list(map(len, windows)))


def regression_tasks(folder: Path) -> Iterator[tuple[str, Task, np.ndarray | None]]:
    for name in ("Tecator", "Covid3Month", "CardanoSentiment"):
        yield name, Task(**np.load(folder / f"{name}.npz")), None
    yield "C-MAPSS FD001", *engines(folder / "cmapss_fd001.npz")


def regression(options: argparse.Namespace) -> None:
    def error(model: Any, task: Task, **arguments: Any) -> float:
        predicted = model.fit(task.X_train, task.y_train, **arguments).predict(task.X_test)
        return float(np.sqrt(np.mean(np.square(predicted - task.y_test))))

    print("  RMSE of tsdistill, of the training mean, and of MiniRocket where there are no groups")
    seeds = range(options.seeds)
    for name, task, groups in regression_tasks(options.data / "regression"):
        ours = [error(td.RPFBRegressor(seed=seed), task, groups=groups) for seed in seeds]
        constant = np.sqrt(np.mean(np.square(task.y_train.mean() - task.y_test)))
        cells = [spread(np.array(ours)), f"{constant:.4f}"]
        if options.peer and groups is None:
            from aeon.regression.convolution_based import MiniRocketRegressor  # slow to import

            theirs = [error(MiniRocketRegressor(random_state=seed), task) for seed in seeds]
            cells.append(spread(np.array(theirs)))
        print(f"  {name:26}", *cells, sep="   ", flush=True)


def forecasting(options: argparse.Namespace) -> None:
    """24 hours from the 168 before: fit on the first 60% of the windows, test on the last 30%."""
    from sklearn.linear_model import Ridge

    print("  mean absolute error of tsdistill, of a plain ridge, and of yesterday's values")
    for name in ("oil_temperature", "load"):
        series = np.load(options.data / "forecasting/etth1.npz")[name].astype(float)
        X, y = np.hsplit(np.lib.stride_tricks.sliding_window_view(series, 168 + 24), [168])
        train, test = slice(len(X) * 6 // 10), slice(len(X) * 7 // 10, None)
        models = [*(td.RPFBRegressor(seed=seed) for seed in range(options.seeds)), Ridge()]
        forecasts = [model.fit(X[train], y[train]).predict(X[test]) for model in models]
        errors = np.abs(np.array([*forecasts, X[test, -24:]]) - y[test]).mean(axis=(1, 2))
        cells = spread(errors[:-2]), *(f"{error:.4f}" for error in errors[-2:])
        print(f"  {name:26}", *cells, sep="   ", flush=True)


def main() -> None:
    sections = {section.__name__: section for section in (classification, regression, forecasting)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--data", type=Path, default=data_folder(), required=not data_folder())
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peer", dest="peer", action="store_false")
    options = parser.parse_args()
    if set(options.sections) - set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    for name in options.sections or sections:
        print(f"\n{name}")
        sections[name](options)


if __name__ == "__main__":
    main()
