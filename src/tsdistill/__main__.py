"""Compare the reducers and run a filter bank, on a generated signal or on a .npy file."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

import numpy as np

import tsdistill as td
from tsdistill._demo import classification, reduction
from tsdistill._extras import needs_extra
from tsdistill._input.arrays import Array, as_series


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tsdistill", description=__doc__)
    parser.add_argument("file", nargs="?", help="a one-dimensional array saved by numpy.save")
    parser.add_argument(
        "--points", type=int, default=200, metavar="N", help="samples to keep (200)"
    )
    parser.add_argument("--plot", metavar="FILE", help="also draw the comparison, as .png or .svg")
    options = parser.parse_args(arguments)
    if options.points < 2:
        parser.error(f"--points must be at least 2, not {options.points}")
    try:
        y = reduction.generated_signal() if options.file is None else _load(options.file)
        report = reduction.report(y, options.points)
        source = options.file or "a generated signal"
        print(f"tsdistill {td.__version__} ({td.simd_level()}): {len(y):,} samples of {source}\n")
        print(report)
        if options.plot:
            _draw(y, options.points, options.plot)
    except (OSError, ValueError, TypeError, ImportError) as error:
        sys.exit(f"{parser.prog}: {error}")
    if options.file is None:
        print(f"\n{classification.report()}")


def _load(path: str) -> Array:
    try:
        return as_series(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not one series of numbers from numpy.save: {error}") from None


def _draw(y: Array, n_points: int, path: str) -> None:
    with needs_extra("plot"):
        import matplotlib.pyplot as plt
    from tsdistill import plot

    figure, panels = plt.subplots(
        2, 2, figsize=(11, 5), sharex=True, sharey=True, layout="constrained"
    )
    plot.comparison(y, n_points, nan_policy="omit", ax=panels)
    figure.savefig(path)
    plt.close(figure)
    print(f"\nWrote {path}")


if __name__ == "__main__":
    main()
