"""Running a bank's filters over arrays, and the features that are their plain outputs."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arguments import check_workers, one_of
from tsdistill._input.arrays import LARGEST, Array, Indices, as_array, check_finite, float_type
from tsdistill._input.axes import time_axis
from tsdistill._input.cases import LONGEST, Cases
from tsdistill._kernels import kernels
from tsdistill._storage import Record, arrays_of, integers, stable_poles
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb._parameters import PARAMETERS

OUTPUTS = ("real", "complex")
_COMPLEX_OF: dict[int, np.dtype[Any]] = {4: np.dtype("c8"), 8: np.dtype("c16")}
_CEILING_OF = {4: 1e38, 8: LARGEST}  # by the size of a float: results below this are finite
_CATCH_UP_COST = 0.3  # of a step whose output is not kept, against one that goes to memory

filter_documented = documented(
    output="""
output : {"real", "complex"}
    The real part of each state, or the whole of it.
""",
    out="""
out : ndarray, optional
    Where to write the result, of exactly its shape and dtype, and apart from the input.
""",
    workers=PARAMETERS["workers"],
    states="""
ndarray, of the input's shape and a last axis of filters
    float32 or complex64 for float32 input, otherwise float64 or complex128. The arithmetic is
    in double precision either way. No samples give an empty result.
""",
)

_VALUES_PER_PART = 1 << 18  # of filter output that is transposed while still in the cache


class Poles(NamedTuple):
    poles: Annotated[Array, stable_poles("filters")]


class Filters:
    """Stable poles, as the kernel takes them."""

    def __init__(self, poles: Array) -> None:
        self.poles = poles
        self._pole_parts = poles.view(np.float64)
        self._least_decay = 1 - float(np.abs(poles).max())

    def apply(
        self,
        y: Array,
        name: str,
        *,
        axis: int,
        states: Array | None,
        output: str = "real",
        out: Any = None,
        workers: int = 1,
    ) -> Array:
        """Filter `y` into `out` or a new array, advancing `states` in place if there are any."""
        is_complex = one_of(output, "output", OUTPUTS) == "complex"
        part_type = float_type(y)
        dtype = _COMPLEX_OF[part_type.itemsize] if is_complex else part_type
        is_last = axis == y.ndim - 1
        series = y if is_last else np.moveaxis(y, axis, -1)
        if out is not None:
            _check_out(out, (*y.shape, len(self.poles)), dtype, y)
            check_finite(y, name)  # first, so that a refused call leaves `out` as it was
        is_direct = out is not None and is_last and out.flags.c_contiguous and out.flags.aligned
        result: Array = out if is_direct else np.empty((*series.shape, len(self.poles)), dtype)
        if y.size:
            rows = series.reshape(-1, series.shape[-1])
            parts = np.asarray(result).view(part_type) if is_complex else result
            parts = parts.reshape((*rows.shape, -1))
            if not self._run(rows, states, parts, is_complex, workers):
                check_finite(y, name)
                _check_no_overflow(parts, name)
        else:
            check_workers(workers)
        if not is_last:  # each series was written in order, which is faster than interleaving
            result = np.moveaxis(result, -2, axis)
        if out is None or is_direct:
            return result
        out[...] = result
        return out

    def last_steps(self, rows: Array) -> Array:
        """The real states at each row's last step, in the memory of that alone."""
        last = np.empty((len(rows), len(self.poles)), float_type(rows))
        if not self._run(rows, None, _overwriting(last, rows.shape[1]), False, 1):
            _check_no_overflow(last, "X")
        return last

    def _run(
        self, rows: Array, states: Array | None, out: Array, is_complex: bool, workers: int
    ) -> bool:
        """Call the kernel. False means that there may be a NaN in `rows` or overflow in `out`."""
        # No state can outgrow both its start and the greatest sample / (1 - radius).
        safe = _CEILING_OF[out.itemsize] * self._least_decay
        poles = self._pole_parts
        if check_workers(workers) == 1:
            return kernels.run_filters(rows, poles, states, out, is_complex, safe)

        def run_rows(start: int, stop: int) -> bool:
            part = None if states is None else states[start * len(poles) : stop * len(poles)]
            return kernels.run_filters(
                rows[start:stop], poles, part, out[start:stop], is_complex, safe
            )

        nanoseconds = 0.3 * out.size + 2 * rows.size
        if len(rows) > 1:
            return all(run_parts(run_rows, len(rows), nanoseconds, workers))

        # Threads cannot share one series by filter, since they would write to the same cache
        # lines. Each takes a span of time, and first catches up to it without keeping the output.
        # So later spans are shorter.
        n_spans = min(count_workers(workers), 8)
        shares = 1 - (1 - _CATCH_UP_COST) ** np.arange(n_spans + 1)
        borders = np.round(shares / shares[-1] * rows.shape[1]).astype(np.intp)
        start_state = np.zeros(len(poles)) if states is None else states.copy()

        def run_span(start: int, stop: int) -> bool:
            first, last = borders[start], borders[stop]
            state = start_state.copy()
            unkept = _overwriting(np.empty((1, out.shape[2]), out.dtype), first)
            kernels.run_filters(rows[:, :first], poles, state, unkept, is_complex, safe)
            is_safe = kernels.run_filters(
                rows[:, first:last], poles, state, out[:, first:last], is_complex, safe
            )
            if stop == n_spans and states is not None:
                states[:] = state
            return is_safe

        return all(run_parts(run_span, n_spans, nanoseconds, workers))


def as_timed_array(
    value: ArrayLike, name: str, axis: int | None, *, is_chunk: bool = False
) -> tuple[Array, int]:
    """Return the values, and their time axis counted from the front."""
    array = as_array(value, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must have a time axis, but is one number: pass [{array}]")
    return array, time_axis(value, array.shape, axis, name, is_chunk=is_chunk)


def as_complex(value: ArrayLike, name: str) -> Array:
    """A new, finite, C-contiguous complex128 array."""
    is_complex = np.iscomplexobj(value)
    held = np.asanyarray(value)
    sides = (held.real, held.imag) if is_complex else (value, 0)
    real, imaginary = (as_array(side, name) for side in sides)
    check_finite(real, name, remedy="every value must be given")
    check_finite(imaginary, name, remedy="every value must be given")
    values = np.empty(real.shape, np.complex128)
    values.real, values.imag = real, imaginary
    return values


def _overwriting(last: Array, n_steps: int) -> Array:
    """View (rows, filters) as (rows, steps, filters), such that each step overwrites the last."""
    shape, strides = (len(last), n_steps, last.shape[1]), (last.strides[0], 0, last.strides[1])
    return np.lib.stride_tricks.as_strided(last, shape, strides)


def _check_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any], y: Array) -> None:
    if type(out) not in (np.ndarray, np.memmap) or not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a plain NumPy array, not a {type(out).__name__}")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(
            f"out has shape {out.shape} and dtype {out.dtype}, "
            f"but the result has shape {shape} and dtype {dtype}"
        )
    if not out.flags.writeable:
        raise ValueError("out is read-only: pass an array that can be written to")
    if np.may_share_memory(out, y):
        raise ValueError("out overlaps the input in memory: pass a separate array")


def _check_no_overflow(parts: Array, name: str) -> None:
    if kernels.first_outside(parts.reshape(-1), LARGEST, False) >= 0:
        remedy = "convert it to float64" if parts.dtype == np.float32 else "rescale it"
        raise ValueError(f"{name} is so large that the filters' output overflows: {remedy}")


class _Sizes(NamedTuple):
    n_channels: Annotated[int, integers(low=1, high=LONGEST)]
    length: Annotated[int, integers(high=LONGEST)]  # 0 for the last step alone


class LinearFilters(NamedTuple):
    """Every filter runs on every channel. Columns go by filter, then channel, then step."""

    poles: Array
    n_channels: int
    length: int | None  # None keeps the last step alone, of a series of any length

    @classmethod
    def read(cls, record: Record, features: str) -> LinearFilters:
        (poles,), (n_channels, length) = record.read(Poles), record.read(_Sizes)
        is_sequence = features == "sequence"
        record.require(is_sequence == (length > 0), f"'length' is {length} for {features!r}")
        return cls(poles, n_channels, length or None)

    @property
    def kind(self) -> str:
        return "last" if self.length is None else "sequence"

    @property
    def n_columns(self) -> int:
        return self.n_channels * (self.length or 1)

    @property
    def channel_shares(self) -> Array:
        return np.full((len(self.poles), self.n_channels), 1 / self.n_channels)

    @property
    def used_channels(self) -> Indices:
        return np.arange(self.n_channels)

    def arrays(self) -> dict[str, Any]:
        return arrays_of(Poles(self.poles)) | arrays_of(_Sizes(self.n_channels, self.length or 0))

    def select(self, chosen: Indices) -> LinearFilters:
        return self._replace(poles=self.poles[chosen])

    def transform(self, cases: Cases, out: Array, workers: int) -> None:
        by_filter = out.reshape(len(cases), len(self.poles), self.n_channels, self.length or 1)
        longest = int(cases.lengths.max())
        step = max(1, _VALUES_PER_PART // (len(self.poles) * (self.length or longest // 64 + 1)))

        def run(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                row = first
                for stack in cases.stacks(first, min(first + step, stop)):
                    self._fill(stack, by_filter[row : row + len(stack)])
                    row += len(stack)

        nanoseconds = 0.3 * len(self.poles) * self.n_channels * float(cases.lengths.sum())
        run_parts(run, len(cases), nanoseconds, workers)

    def _fill(self, stack: Array, by_filter: Array) -> None:
        filters = Filters(self.poles)
        for channel in range(self.n_channels):
            rows = stack[:, channel]
            if self.length is None:
                by_filter[:, :, channel, 0] = filters.last_steps(rows)
                continue
            states = np.zeros(2 * len(rows) * len(self.poles))
            step = max(1, _VALUES_PER_PART // (len(rows) * len(self.poles)))
            for start in range(0, self.length, step):
                steps = slice(start, start + step)
                outputs = filters.apply(rows[:, steps], "X", axis=1, states=states)
                by_filter[:, :, channel, steps] = outputs.transpose(0, 2, 1)
