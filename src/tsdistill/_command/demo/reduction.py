"""The reducers, compression and a filter bank on one signal, with their errors and speed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

import tsdistill as td
from tsdistill._input.arrays import Array, float_type
from tsdistill.reduce._methods import METHODS

_N_FILTERS = 64
_SHARES_OF_RANGE = (0.001, 0.01)
_SAMPLES_PER_CHUNK = 1024  # whose output stays in the cache


def generated_signal(n: int = 1_000_000) -> Array:
    """A slow drift, a cycle, noise, and a few brief spikes that a reduction ought to keep."""
    rng = np.random.default_rng(0)
    signal = rng.normal(0, 0.004, n).cumsum() + 2 * np.sin(np.arange(n) * (24 * np.pi / n))
    signal[rng.integers(n, size=8)] += rng.choice([-6, 6], 8)
    return np.asarray(signal + rng.normal(0, 0.05, n))


def report(y: Array, n_points: int, methods: Sequence[str]) -> str:
    results = td.compare(y, n_points, methods=methods, nan_policy="omit")
    header, *rows = str(results).splitlines()
    lines = [f"{header}  million samples/s"]
    for row, name in zip(rows, results, strict=True):
        seconds = _seconds(partial(METHODS[name].reduce, y, n_points, x=None, nan_policy="omit"))
        lines.append(f"{row}  {len(y) / seconds / 1e6:17,.0f}")

    is_missing = np.isnan(y)
    present = y[~is_missing] if is_missing.any() else y
    if len(present) < len(y):
        lines.append(f"\n{len(y) - len(present):,} missing samples were skipped.")
    lines.append(f"\n{_sizes(y, float(present.max()) - float(present.min()))}")
    rate = len(present) / _seconds(partial(_run_filter_bank, present))
    lines.append(
        f"\nA bank of {_N_FILTERS} filters: {rate / 1e6:,.0f} million samples/s, "
        f"or {rate * _N_FILTERS / 1e9:.1f} billion filter steps/s"
    )
    return "\n".join(lines)


def _sizes(y: Array, span: float) -> str:
    """A small table: the bytes that hold every sample within some shares of the range."""
    lines = [
        f"Every sample, compressed from {y.nbytes:,} bytes",
        f"{'within':<22}{'bytes':>12}{'times fewer':>13}{'max diff':>11}{'million samples/s':>19}",
    ]
    for share in _SHARES_OF_RANGE:
        compress = partial(td.compress, y, share * span)
        data, rate = compress(), len(y) / _seconds(compress) / 1e6
        error = np.nanmax(np.abs(td.decompress(data).astype(float) - y))
        lines.append(
            f"{f'{share:.1%} of the range':<22}{len(data):>12,}{y.nbytes / len(data):>13,.1f}"
            f"{error:>11.4g}{rate:>19,.0f}"
        )
    return "\n".join(lines)


def _run_filter_bank(y: Array) -> None:
    stream = td.FilterBank.random(_N_FILTERS, seed=0).stream()
    out = np.empty((_SAMPLES_PER_CHUNK, _N_FILTERS), float_type(y))
    for start in range(0, len(y), _SAMPLES_PER_CHUNK):
        chunk = y[start : start + _SAMPLES_PER_CHUNK]
        stream.update(chunk, out=out[: len(chunk)])


def _seconds(call: Callable[[], object]) -> float:
    """The best of three runs, or one run if that is long."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 0.5:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return max(min(times), 1e-9)
