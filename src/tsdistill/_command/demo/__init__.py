"""Compress and reduce a generated signal or a .npy file, and run a filter bank on it."""

from __future__ import annotations

import argparse
import zipfile
from collections.abc import Sequence

import numpy as np

import tsdistill as td
from tsdistill._command.demo import classification, detection, reduction
from tsdistill._input.arrays import Array, as_series
from tsdistill.reduce._methods import DEFAULT_METHODS, METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", help="a one-dimensional array saved by numpy.save")
    parser.add_argument(
        "--points", type=_n_points, default=200, metavar="N", help="samples to keep (200)"
    )
    parser.add_argument(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=DEFAULT_METHODS,
        metavar="NAME",
        help=f"any of {', '.join(METHODS)} ({' '.join(DEFAULT_METHODS)})",
    )
    parser.add_argument("--plot", metavar="FILE", help="also draw the comparison, as .png or .svg")


def run(options: argparse.Namespace) -> None:
    y = reduction.generated_signal() if options.file is None else _load(options.file)
    report = reduction.report(y, options.points, options.methods)
    source = options.file or "a generated signal"
    print(f"tsdistill {td.__version__} ({td.simd_level()}): {len(y):,} samples of {source}\n")
    print(report)
    if options.plot:
        _draw(y, options.points, options.methods, options.plot)
    if options.file is None:
        print(f"\n{classification.report()}\n\n{detection.report()}")


def _n_points(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 2, not {text}")
    return int(text)


def _load(path: str) -> Array:
    try:
        return as_series(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, TypeError) as error:
        cause = _describe_archive(path) if zipfile.is_zipfile(path) else error
        raise ValueError(f"{path} is not one series of numbers from numpy.save: {cause}") from None


def _describe_archive(path: str) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
    return (
        f"it is an .npz archive of the arrays {names!r:.200}. Take one out first, with "
        f"numpy.save('series.npy', numpy.load({path!r})[name])"
    )


def _draw(y: Array, n_points: int, methods: Sequence[str], path: str) -> None:
    from tsdistill import plot

    plot.comparison(y, n_points, methods=methods, nan_policy="omit").savefig(path)
    print(f"\nWrote {path}")
