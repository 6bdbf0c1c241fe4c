"""``spectrum=True``: the filters run along each case's log spectrum, in place of its samples."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsdistill._input.arrays import Array
from tsdistill._input.cases import Cases
from tsdistill._threads import run_parts

SHORTEST_SEGMENT = 4
_FLOOR = 1e-24  # of the power, against the greatest departure squared: less is rounding
_VALUES_PER_FFT = 1 << 16  # which stay in the cache
_VALUES_PER_BLOCK = 1 << 21  # of the spectra that are held at once
_MOST_SAMPLED = 1024  # cases


def segment_for(cases: Cases) -> int:
    """The length of Welch's segments: half that of a usual case."""
    length = int(np.median(cases.lengths))
    if length < 2 * SHORTEST_SEGMENT:
        raise ValueError(
            f"the cases of X have {length} steps, but spectrum=True needs at least "
            f"{2 * SHORTEST_SEGMENT}: pass longer cases, or spectrum=False"
        )
    return length // 2


def map_inputs(
    function: Callable[[Cases], Array], cases: Cases, segment: int | None, workers: int = 1
) -> Array:
    """`Cases.map` over what the filters read: the spectra, or without a `segment` the cases."""
    if segment is None or len(cases) == 0:
        return cases.map(function)
    step = max(1, _VALUES_PER_BLOCK // (cases.n_channels * (segment // 2)))

    def by_blocks(part: Cases) -> Array:
        for start in range(0, len(part), step):
            found = function(Cases(log_spectra(part[start : start + step], segment, workers)))
            if start == 0:
                result = np.empty((len(part), *found.shape[1:]), found.dtype)
            result[start : start + step] = found
        return result

    return cases.map(by_blocks)


def sample_spectra(cases: Cases, segment: int, rng: np.random.Generator) -> Cases:
    """The spectra of up to 1,024 random cases, and of fewer if they are large."""
    affordable = 4 * _VALUES_PER_BLOCK // (cases.n_channels * (segment // 2))
    rows = np.sort(rng.permutation(len(cases))[: np.clip(affordable, 8, _MOST_SAMPLED)])
    return Cases(cases[rows].map(partial(log_spectra, segment=segment)))


def log_spectra(cases: Cases, segment: int, workers: int = 1) -> Array:
    """(cases, channels, segment // 2), for the frequencies ``1 / segment``, ``2 / segment``..."""
    spectra = np.empty((len(cases), cases.n_channels, segment // 2))
    step = max(1, _VALUES_PER_FFT // (cases.n_channels * int(cases.lengths.max())))

    def run(start: int, stop: int) -> None:
        while start < stop:
            for stack in cases.stacks(start, min(start + step, stop)):
                with np.errstate(all="ignore"):  # a channel that is not used may hold anything
                    spectra[start : start + len(stack)] = _log_welch(stack, segment)
                start += len(stack)

    run_parts(run, len(cases), 10.0 * cases.n_channels * cases.lengths.sum(), workers)
    return spectra


def _log_welch(stack: Array, segment: int) -> Array:
    """Segments overlap by half and lose their mean. A short case is padded.

    Under the sine window all samples count equally, so few segments give a steadier estimate
    than under Hann's.
    """
    size = min(segment, stack.shape[2])
    departures = np.subtract(stack, stack[..., :1], dtype=np.float64)
    scale = np.maximum(np.abs(departures).max(axis=2, keepdims=True), 1e-300)
    departures /= scale  # so that squares stay in range
    pieces = sliding_window_view(departures, size, axis=2)[:, :, :: size - size // 2]
    window = np.sin(np.pi * (np.arange(size) + 0.5) / size)
    power = np.zeros((*stack.shape[:2], segment // 2))
    step = max(1, 4 * _VALUES_PER_FFT // (segment * len(stack) * stack.shape[1]))
    for start in range(0, pieces.shape[2], step):
        some = pieces[:, :, start : start + step]
        bins = np.fft.rfft((some - some.mean(axis=3, keepdims=True)) * window, segment)[..., 1:]
        power += (np.square(bins.real) + np.square(bins.imag)).sum(axis=2)
    power /= pieces.shape[2] * np.square(window).sum()
    return np.log(power + _FLOOR) + 2 * np.log(scale)
