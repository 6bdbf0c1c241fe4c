"""Banks of first-order recursive filters, run at once or as a stream."""

from __future__ import annotations

import threading
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of, real_number, whole_number
from tsdistill._input.arrays import LARGEST, Array, Indices, as_array, check_finite, float_type
from tsdistill._kernels import kernels
from tsdistill._storage import Record, Stored, arrays_of, choice, read_stored, stable_poles, values
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb.sampling import Seed, generator_of

_OUTPUTS = ("real", "complex")
_COMPLEX_OF: dict[int, np.dtype[Any]] = {4: np.dtype("c8"), 8: np.dtype("c16")}
_CEILING_OF = {4: 1e38, 8: LARGEST}  # by the size of a float: results below this are finite
_CATCH_UP_COST = 0.3  # of a step whose output is not kept, against one that goes to memory


class _Poles(NamedTuple):
    poles: Annotated[Array, stable_poles("filters")]


class _StreamState(NamedTuple):
    output: Annotated[str, choice(_OUTPUTS)]
    state: Annotated[Array, values("c", ..., "filters", may_be_empty=True)]


class FilterBank(Stored):
    """Filters ``s[t] = pole * s[t-1] + y[t]``, each starting from ``s[-1] = 0``.

    A bank never changes, so threads may share it. ``len(bank)`` counts its filters, and
    ``bank[indices]`` is the bank of those chosen by an integer, integers, a slice or a mask.

    Parameters
    ----------
    poles : array_like of complex, shape (n_filters,)
        Each of magnitude below 1. The angle is the frequency, in radians per sample, to which
        the filter responds most; a magnitude nearer 1 gives it a longer memory.

    Examples
    --------
    >>> import tsdistill as td
    >>> td.FilterBank([0.5, 0.5j]).filter([1, 0, 0]).tolist()
    [[1.0, 1.0], [0.5, 0.0], [0.25, -0.25]]
    """

    def __init__(self, poles: ArrayLike) -> None:
        values = np.atleast_1d(_as_complex(poles, "poles"))
        if values.ndim != 1 or values.size == 0:
            raise ValueError(f"poles must list one pole or more, but has shape {values.shape}")
        radii = np.abs(values)
        if radii.max() >= 1:
            index = int(np.argmax(radii >= 1))
            raise ValueError(
                f"poles[{index}] is {values[index]}, of magnitude {radii[index]}, so its filter "
                "would be unstable: every magnitude must be below 1"
            )
        values.flags.writeable = False
        self._pole_parts = values.view(np.float64)
        self._least_decay = 1 - float(radii.max())

    @classmethod
    def random(cls, n_filters: int, *, seed: Seed = None, max_radius: float = 0.999) -> FilterBank:
        """Draw poles uniformly over the area of the disc of radius `max_radius`.

        Examples
        --------
        >>> import tsdistill as td
        >>> len(td.FilterBank.random(200, seed=0))
        200
        """
        count = whole_number(n_filters, "n_filters", 1)
        radius = real_number(max_radius, "max_radius", 0)
        if radius >= 1:
            raise ValueError(f"max_radius must be below 1 for stable filters, not {max_radius}")
        areas, turns = generator_of(seed).random((count, 2)).T
        return cls(radius * np.sqrt(areas) * np.exp(2j * np.pi * turns))

    @property
    def poles(self) -> Array:
        """The poles, as a read-only complex128 array."""
        return self._pole_parts.view(np.complex128)

    def __len__(self) -> int:
        return len(self._pole_parts) // 2

    def __getitem__(self, indices: ArrayLike | slice) -> FilterBank:
        return FilterBank(self.poles[filter_indices(indices, len(self))])

    def __repr__(self) -> str:
        return f"<FilterBank of {len(self)} filters>"

    def _arrays(self) -> dict[str, Any]:
        return arrays_of(_Poles(self.poles))

    def _restore(self, record: Record) -> None:
        FilterBank.__init__(self, record.read(_Poles).poles)

    def filter(
        self, y: ArrayLike, *, output: str = "real", out: Array | None = None, workers: int = 1
    ) -> Array:
        """Run every filter along the last axis of `y`.

        Parameters
        ----------
        y : array_like, shape (..., time)
            One series or a collection. A missing or infinite value is a ValueError.
        output : {"real", "complex"}
            The real part of each state, or the whole of it.
        out : ndarray, optional
            Where to write the result, of exactly its shape and dtype, and apart from `y`.
        workers : int
            Threads to use, or -1 for all CPUs. The result does not depend on it.

        Returns
        -------
        ndarray, shape ``y.shape + (n_filters,)``
            float32 or complex64 for float32 input, otherwise float64 or complex128. The
            arithmetic is in double precision either way.

        Examples
        --------
        >>> import numpy as np, tsdistill as td
        >>> td.FilterBank.random(8, seed=0).filter(np.ones((3, 100))).shape
        (3, 100, 8)
        """
        return self._filter(_as_series(y, "y"), "y", None, output, out, workers)

    def stream(self, *, output: str = "real", state: ArrayLike | None = None) -> FilterStream:
        """Start filtering a series that arrives in chunks, from rest or from a saved `state`.

        Examples
        --------
        >>> import tsdistill as td
        >>> stream = td.FilterBank([0.5]).stream()
        >>> [stream.update(chunk).tolist() for chunk in ([1], [], [0])]
        [[[1.0]], [], [[0.5]]]
        """
        return FilterStream(self, output, state)

    def _filter(
        self, y: Array, name: str, states: Array | None, output: str, out: Any, workers: int
    ) -> Array:
        """Filter `y` into `out` or a new array, advancing `states` in place if there are any."""
        is_complex = one_of(output, "output", _OUTPUTS) == "complex"
        part_type = float_type(y)
        dtype = _COMPLEX_OF[part_type.itemsize] if is_complex else part_type
        shape = (*y.shape, len(self))
        if out is not None:
            _check_out(out, shape, dtype, y)
            check_finite(y, name)  # first, so that a refused call leaves `out` as it was
        is_direct = out is not None and out.flags.c_contiguous and out.flags.aligned
        result: Array = out if is_direct else np.empty(shape, dtype)
        if y.size:
            rows = y.reshape(-1, y.shape[-1])
            parts = np.asarray(result).view(part_type) if is_complex else result
            parts = parts.reshape((*rows.shape, -1))
            if not self._run(rows, states, parts, is_complex, workers):
                check_finite(y, name)
                _check_no_overflow(parts, name)
        if out is None or is_direct:
            return result
        out[...] = result
        return out

    def _last_steps(self, rows: Array) -> Array:
        """``filter(rows)[:, -1]``, in the memory of that alone."""
        last = np.empty((len(rows), len(self)), float_type(rows))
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
        if type(workers) is int and workers == 1:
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


class FilterStream(Stored):
    """A filter bank that remembers its state between chunks; made by `FilterBank.stream`.

    However the series is cut, the results joined together equal `FilterBank.filter` of the whole,
    bit for bit. A refused or interrupted chunk leaves the state as it was. Updates from several
    threads take turns.
    """

    def __init__(self, bank: FilterBank, output: str, state: ArrayLike | None) -> None:
        self._bank = bank
        self._output = one_of(output, "output", _OUTPUTS)
        self._lock = threading.Lock()
        self._state_parts: Array | None = None  # shape (..., 2 * n_filters); None before any sample
        if state is not None:
            self.state = state

    @property
    def state(self) -> Array:
        """A copy of each filter's latest output: complex128, of shape ``(..., n_filters)``.

        Assign it to a stream of the same bank, or pass it to `FilterBank.stream`, to resume.
        """
        if self._state_parts is None:
            return np.zeros(len(self._bank), np.complex128)
        return self._state_parts.view(np.complex128).copy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        values = _as_complex(state, "state")
        if values.shape[-1:] != (len(self._bank),):
            raise ValueError(
                f"state has shape {values.shape}, but its last axis must hold the bank's "
                f"{len(self._bank)} filters: pass the .state of a stream of the same bank"
            )
        is_at_rest = values.ndim == 1 and not values.any()  # and so suits any collection
        with self._lock:
            self._state_parts = None if is_at_rest else values.view(np.float64)

    def _arrays(self) -> dict[str, Any]:
        return arrays_of(self._bank) | arrays_of(_StreamState(self._output, self.state))

    def _restore(self, record: Record) -> None:
        bank, (output, state) = read_stored(FilterBank, record), record.read(_StreamState)
        record.require(np.isfinite(state).all(), "'state' is not finite")
        FilterStream.__init__(self, bank, output, state)

    def update(
        self,
        chunk: ArrayLike,
        *,
        output: str | None = None,
        out: Array | None = None,
        workers: int = 1,
    ) -> Array:
        """Filter the next samples, which may be none.

        Arguments and result are those of `FilterBank.filter`; `output` defaults to the stream's.
        All chunks must have the same shape but for the last axis.

        Examples
        --------
        >>> import tsdistill as td
        >>> bank = td.FilterBank([0.5])
        >>> stream = bank.stream()
        >>> _ = stream.update([4, 0])
        >>> bank.stream(state=stream.state).update([0]).tolist()
        [[1.0]]
        """
        y = _as_series(chunk, "chunk")
        with self._lock:
            if self._state_parts is None:
                states = np.zeros((*y.shape[:-1], 2 * len(self._bank)))
            else:
                states = self._state_parts.copy()
            if states.shape[:-1] != y.shape[:-1]:
                expected = ", ".join([*map(str, states.shape[:-1]), "time"])
                raise ValueError(
                    f"chunk has shape {y.shape}, but this stream takes ({expected}): "
                    "start a new stream for other series"
                )
            chosen = self._output if output is None else output
            result = self._bank._filter(y, "chunk", states.ravel(), chosen, out, workers)
            if y.size:
                self._state_parts = states
        return result


def filter_indices(indices: ArrayLike | slice, n_filters: int) -> Indices:
    """Check a choice among `n_filters` and return it as a vector of positions."""
    if isinstance(indices, slice):
        chosen = np.arange(n_filters)[indices]
    else:
        chosen = np.atleast_1d(np.asarray(indices))
    if chosen.dtype.kind == "b":
        if chosen.shape != (n_filters,):
            raise ValueError(f"indices is a mask of shape {chosen.shape} for {n_filters} filters")
        chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or chosen.size == 0:
        raise ValueError(f"indices must list one filter or more, but has shape {chosen.shape}")
    if chosen.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, a mask or a slice, not {chosen.dtype} values")
    for index in (int(chosen.min()), int(chosen.max())):
        if not -n_filters <= index < n_filters:
            raise _NoSuchFilter(f"indices holds {index}, but there are only {n_filters} filters")
    return chosen.astype(np.intp) % n_filters


class _NoSuchFilter(ValueError, IndexError):
    """A bad argument like any other, and also what ends a loop over a bank."""


def _overwriting(last: Array, n_steps: int) -> Array:
    """View (rows, filters) as (rows, steps, filters), such that each step overwrites the last."""
    shape, strides = (len(last), n_steps, last.shape[1]), (last.strides[0], 0, last.strides[1])
    return np.lib.stride_tricks.as_strided(last, shape, strides)


def _as_series(value: ArrayLike, name: str) -> Array:
    array = as_array(value, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must have a time axis, but is one number: pass [{array}]")
    return array


def _as_complex(value: ArrayLike, name: str) -> Array:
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
