"""Rows of live series, and what their stream must give."""

import numpy as np

import signals
import tsdistill as td

START = np.datetime64("2024-01-01", "s")


def joined(parts):
    """The outputs of several calls, by series."""
    series, x, y = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(series, kind="stable")
    return series[order], x[order], y[order]


def one_shot(series, y, x, epsilon, method="swinging_door", **options):
    order = np.argsort(series, kind="stable")
    offsets = np.searchsorted(series[order], np.arange(series.max() + 2))
    x_sorted = None if x is None else x[order]
    kept = getattr(td, method)(y[order], epsilon, x=x_sorted, offsets=offsets, **options)
    rows = order[kept]
    return series[rows], kept - offsets[series[rows]] if x is None else x[rows], y[rows]


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert [item if item == item else None for item in ours.tolist()] == [
            item if item == item else None for item in theirs.tolist()
        ]


def interleaved(n=600, n_series=5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(n_series, size=n), signals.walk(n, seed), np.arange(n) // 2
