"""The classifier's accuracy, beside aeon's MiniRocket with its ridge.

    python bench/accuracy.py [section ...] [--models NAME ...] [--data FOLDER] [--seeds N]

--data (default: TSDISTILL_DATA) holds ucr/ and ucr_harder/ in the UCR archive's own layout
(NAME/NAME_{TRAIN,TEST}.tsv, gzipped or not), uea/ and uea_harder/ as NAME.npz, and
paper/cwru_12k_load{0,3}.npz. The sections "tone" and "channel" make their own data.
cases/features.py has the times.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tsdistill as td
from inputs import data_folder


class Task(NamedTuple):
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray


Tasks = Iterator[tuple[str, Task]]


def read_ucr(folder: Path) -> Task:
    """Cases are (1, time). The archive marks gaps with NaN, and pads short cases with it."""
    parts = []
    for split in ("TRAIN", "TEST"):
        table = np.loadtxt(min(folder.glob(f"{folder.name}_{split}.tsv*")), ndmin=2)
        parts += [np.ascontiguousarray(table[:, np.newaxis, 1:]), table[:, 0].astype(int)]
    return Task(*parts)


def cut_recordings(path: Path, names: list[str], length: int, count: int) -> tuple[Any, Any]:
    """The first `count` pieces of each named recording, and their names as labels."""
    with np.load(path) as file:
        pieces = [file[name][: count * length].reshape(count, 1, length) for name in names]
    return np.concatenate(pieces), np.repeat(names, count)


def ucr(name: str, data: Path) -> Tasks:
    for folder in sorted((data / name).iterdir()):
        yield folder.name, read_ucr(folder)


def uea(data: Path) -> Tasks:
    for path in sorted(data.glob("uea*/*.npz")):
        yield path.stem, Task(**np.load(path))


def cwru(data: Path) -> Tasks:
    """Nine faults of a bearing, trained at motor load 0 and tested at load 3."""
    faults = [f"{part}_{size:03}" for part in ("ball", "inner", "outer") for size in (7, 14, 21)]
    paths = [data / f"paper/cwru_12k_load{load}.npz" for load in (0, 3)]
    for length, count in ((1024, 100), (2048, 50), (3333, 36)):
        train, test = (cut_recordings(path, faults, length, count) for path in paths)
        yield f"{count} x {length} samples a fault", Task(*train, *test)


def planted_tone(frequency: float, amplitude: float, n_channels: int, length: int) -> Task:
    """Unit noise, 200 cases to fit and 200 to test. Half have a tone of any phase in a channel."""
    rng = np.random.default_rng(round(1e4 * frequency))
    X, y = rng.normal(size=(400, n_channels, length)), np.arange(400) % 2
    turns = frequency * np.arange(length) + rng.random((200, 1))
    X[y == 1, rng.integers(n_channels)] += amplitude * np.sin(2 * np.pi * turns)
    return Task(X[:200], y[:200], X[200:], y[200:])


def tone(_: Path | None) -> Tasks:
    for frequency in (0.002, 0.011, 0.047, 0.125, 0.19, 0.25, 0.37, 0.49):
        yield f"{frequency} cycles a step", planted_tone(frequency, 0.2, 1, 2048)


def channel(_: Path | None) -> Tasks:
    for frequency in (0.02, 0.1, 0.3):
        yield f"{frequency} cycles a step", planted_tone(frequency, 1, 64, 256)


RECORDED = {name: partial(ucr, name) for name in ("ucr", "ucr_harder")} | {"uea": uea, "cwru": cwru}
SECTIONS: dict[str, Callable[[Any], Tasks]] = RECORDED | {"tone": tone, "channel": channel}


def ours(task: Task, seed: int, **options: Any) -> float:
    model = td.RPFBClassifier(seed=seed, nan_policy="omit", **options)
    return model.fit(task.X_train, task.y_train).score(task.X_test, task.y_test)


def minirocket(task: Task, seed: int) -> float:
    from aeon.classification.convolution_based import MiniRocketClassifier  # slow to import

    model = MiniRocketClassifier(random_state=seed).fit(filled(task.X_train), task.y_train)
    return model.score(filled(task.X_test), task.y_test)


def filled(X: np.ndarray) -> np.ndarray:
    """MiniRocket takes no NaN: gaps are bridged, and the padding becomes zeros."""
    X, steps = X.copy(), np.arange(X.shape[-1])
    for line in X.reshape(-1, len(steps)):
        is_known = ~np.isnan(line)
        line[:] = np.interp(steps, steps[is_known], line[is_known], right=0)
    return X


MODELS: dict[str, Callable[[Task, int], float]] = {
    "default": ours,
    "4096": partial(ours, n_filters=4096),
    "spectrum": partial(ours, spectrum=True),
    "MiniRocket": minirocket,
}


def spread(by_seed: np.ndarray) -> str:
    return f"{by_seed.mean():.4f} ± {by_seed.std():.4f}"


def compare(tasks: Tasks, models: list[str], seeds: range) -> None:
    def show(label: str, cells: Any) -> None:
        print(f"  {label:32}", *(f"{cell:>17}" for cell in cells), flush=True)

    show("", models)
    scores = []  # (tasks, models, seeds)
    for name, task in tasks:
        scores.append([[MODELS[model](task, seed) for seed in seeds] for model in models])
        show(name, (f"{score:.3f}" for score in np.mean(scores[-1], axis=1)))
    if not scores:
        raise SystemExit("the data folder has no sets for this section")
    show("mean ± deviation over seeds", map(spread, np.mean(scores, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--data", type=Path, default=data_folder())
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    possible = [name for name in SECTIONS if options.data or name not in RECORDED]
    if set(options.sections) - set(possible):
        parser.error(f"name sections among {', '.join(possible)}; recorded ones need --data")
    for name in options.sections or possible:
        print(f"\n{name}")
        compare(SECTIONS[name](options.data), options.models, range(options.seeds))


if __name__ == "__main__":
    main()
