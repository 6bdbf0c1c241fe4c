"""Banks of first-order recursive filters, run at once or as a stream."""

from __future__ import annotations

import threading
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._docstrings import documented
from tsdistill._input.arguments import check_workers, one_of, real_number, whole_number
from tsdistill._input.arrays import LARGEST, Array, Indices, as_array, check_finite, float_type
from tsdistill._input.axes import time_axis
from tsdistill._input.channels import labels_along
from tsdistill._kernels import kernels
from tsdistill._storage import (
    Record,
    Stored,
    arrays_of,
    choice,
    integers,
    read_stored,
    stable_poles,
    values,
)
from tsdistill._threads import count_workers, run_parts
from tsdistill.rpfb._estimator import PARAMETERS, Seed, generator_of

_MOST_AXES = 64  # of a NumPy array
_OUTPUTS = ("real", "complex")
_COMPLEX_OF: dict[int, np.dtype[Any]] = {4: np.dtype("c8"), 8: np.dtype("c16")}
_CEILING_OF = {4: 1e38, 8: LARGEST}  # by the size of a float: results below this are finite
_CATCH_UP_COST = 0.3  # of a step whose output is not kept, against one that goes to memory

_documented = documented(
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


class Poles(NamedTuple):
    poles: Annotated[Array, stable_poles("filters")]


class FilterBank(Stored):
    """Filters ``s[t] = pole * s[t-1] + y[t]``, each starting from ``s[-1] = 0``.

    A bank never changes, so threads may share it. ``len(bank)`` counts its filters, and
    ``bank[indices]`` is the bank of those chosen by an integer, integers, a slice or a mask.

    Parameters
    ----------
    poles : array_like of complex, shape (n_filters,)
        Each of magnitude below 1. The angle is the frequency, in radians per sample, to which
        the filter responds most; a magnitude nearer 1 gives it a longer memory.

    See Also
    --------
    FilterBank.random : Draw the poles.
    RPFB : A fixed number of features for each series, from such filters.

    References
    ----------
    Farahmand, Pourazarm and Nikovski, "Random Projection Filter Bank for Time Series Data",
    NIPS 2017.

    Examples
    --------
    >>> import tsdistill as td
    >>> td.FilterBank([0.5, 0.5j]).filter([1, 0, 0]).tolist()
    [[1.0, 1.0], [0.5, 0.0], [0.25, -0.25]]
    """

    def __init__(self, poles: ArrayLike) -> None:
        given = np.atleast_1d(_as_complex(poles, "poles"))
        if given.ndim != 1 or given.size == 0:
            raise ValueError(f"poles must list one pole or more, but has shape {given.shape}")
        radii = np.abs(given)
        if radii.max() >= 1:
            index = int(np.argmax(radii >= 1))
            raise ValueError(
                f"poles[{index}] is {given[index]}, of magnitude {radii[index]}, so its filter "
                "would be unstable: every magnitude must be below 1"
            )
        given.flags.writeable = False
        self._poles, self._pole_parts = given, given.view(np.float64)
        self._least_decay = 1 - float(radii.max())

    @classmethod
    def random(cls, n_filters: int, *, seed: Seed = None, max_radius: float = 0.999) -> FilterBank:
        """Draw poles uniformly over the area of the disc of radius `max_radius`.

        Parameters
        ----------
        n_filters : int
            At least 1.
        seed : int, numpy.random.Generator or None
            The same seed gives the same poles.
        max_radius : float
            Below 1. No filter remembers much more than ``1 / (1 - max_radius)`` samples.

        Returns
        -------
        FilterBank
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
        return self._poles.view()

    def __len__(self) -> int:
        return len(self._poles)

    def __getitem__(self, indices: ArrayLike | slice) -> FilterBank:
        return FilterBank(self.poles[filter_indices(indices, len(self))])

    def __repr__(self) -> str:
        return f"<FilterBank of {len(self)} filters>"

    def _arrays(self) -> dict[str, Any]:
        return arrays_of(Poles(self.poles))

    def _restore(self, record: Record) -> None:
        FilterBank.__init__(self, record.read(Poles).poles)

    @_documented
    def filter(
        self,
        y: ArrayLike,
        *,
        axis: int | None = None,
        output: str = "real",
        out: Array | None = None,
        workers: int = 1,
    ) -> Array:
        """Run every filter along the time axis of `y`.

        Parameters
        ----------
        y : array_like, shape (..., time)
            One series or a collection. A missing or infinite value is a ValueError.
        axis : int, optional
            The time axis. By default it is the last, and a ValueError asks for it where that is
            in doubt: for a data frame, an xarray with time elsewhere, or a last axis of length 1.
        {output}
        {out}
        {workers}

        Returns
        -------
        {states}
        """
        array, time = _as_timed_array(y, "y", axis)
        return self._apply(
            array, "y", axis=time, states=None, output=output, out=out, workers=workers
        )

    @_documented
    def stream(
        self, *, axis: int | None = None, output: str = "real", state: ArrayLike | None = None
    ) -> FilterStream:
        """Start filtering a series that arrives in chunks.

        Parameters
        ----------
        axis : int, optional
            The time axis of every chunk. By default it is the last, which a data frame or an
            xarray with time elsewhere must confirm.
        {output}
        state : array_like of complex, shape (..., n_filters), optional
            The `FilterStream.state` to resume from. By default the filters start from rest.

        Returns
        -------
        FilterStream
        """
        return FilterStream(self, output, state, axis)

    def _apply(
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
        is_complex = one_of(output, "output", _OUTPUTS) == "complex"
        part_type = float_type(y)
        dtype = _COMPLEX_OF[part_type.itemsize] if is_complex else part_type
        is_last = axis == y.ndim - 1
        series = y if is_last else np.moveaxis(y, axis, -1)
        if out is not None:
            _check_out(out, (*y.shape, len(self._poles)), dtype, y)
            check_finite(y, name)  # first, so that a refused call leaves `out` as it was
        is_direct = out is not None and is_last and out.flags.c_contiguous and out.flags.aligned
        result: Array = out if is_direct else np.empty((*series.shape, len(self._poles)), dtype)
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

    def _last_steps(self, rows: Array) -> Array:
        """The real states at each row's last step, in the memory of that alone."""
        last = np.empty((len(rows), len(self._poles)), float_type(rows))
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


def _as_timed_array(
    value: ArrayLike, name: str, axis: int | None, *, is_chunk: bool = False
) -> tuple[Array, int]:
    """Return the values, and their time axis counted from the front."""
    array = as_array(value, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must have a time axis, but is one number: pass [{array}]")
    return array, time_axis(value, array.shape, axis, name, is_chunk=is_chunk)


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
    """A ValueError as for any bad argument, and an IndexError so that a loop over a bank ends."""


class _StreamState(NamedTuple):
    output: Annotated[str, choice(_OUTPUTS)]
    state: Annotated[Array, values("c", ..., "filters", may_be_empty=True)]
    axis: Annotated[int | None, integers(low=-_MOST_AXES, high=_MOST_AXES)] = None
    channel_names: Annotated[Array | None, values("U", "channels")] = None


@_documented
class FilterStream(Stored):
    """A filter bank that remembers its state between chunks; made by `FilterBank.stream`.

    However the series is cut, the results joined together equal `FilterBank.filter` of the whole,
    bit for bit. A refused or interrupted chunk leaves the state as it was. Updates from several
    threads take turns. A stream can be saved or pickled, and resumed.

    Parameters
    ----------
    bank : FilterBank
    {output}
    state : array_like of complex, shape (..., n_filters), optional
        The `state` of an earlier stream of this bank. By default the filters start from rest.
    axis : int, optional
        The time axis of every chunk. By default it is the last, which a data frame or an xarray
        with time elsewhere must confirm.

    See Also
    --------
    FilterBank.filter : The same for a whole series.

    Examples
    --------
    >>> import tsdistill as td
    >>> stream = td.FilterBank([0.5]).stream()
    >>> stream.update([4, 0]).tolist(), stream.update([0]).tolist()
    ([[4.0], [2.0]], [[1.0]])
    """

    def __init__(
        self,
        bank: FilterBank,
        output: str = "real",
        state: ArrayLike | None = None,
        axis: int | None = None,
    ) -> None:
        self._bank = bank
        self._output = one_of(output, "output", _OUTPUTS)
        self._axis = None if axis is None else whole_number(axis, "axis", -_MOST_AXES)
        self._lock = threading.Lock()
        self._state_parts: Array | None = None  # shape (..., 2 * n_filters); None before any sample
        self._channel_names: list[str] | None = None  # of the first chunk that had any
        if state is not None:
            self.state = state

    def __repr__(self) -> str:
        axis = "" if self._axis is None else f", axis={self._axis}"
        return f"<FilterStream of {len(self._bank)} filters, output={self._output!r}{axis}>"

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
        given = _as_complex(state, "state")
        if given.shape[-1:] != (len(self._bank),):
            raise ValueError(
                f"state has shape {given.shape}, but its last axis must hold the bank's "
                f"{len(self._bank)} filters: pass the .state of a stream of the same bank"
            )
        is_at_rest = given.ndim == 1 and not given.any()  # and so suits any collection
        with self._lock:
            self._state_parts = None if is_at_rest else given.view(np.float64)
            self._channel_names = None

    @_documented
    def update(
        self,
        chunk: ArrayLike,
        *,
        axis: int | None = None,
        output: str | None = None,
        out: Array | None = None,
        workers: int = 1,
    ) -> Array:
        """Filter the next samples, which may be none.

        Parameters
        ----------
        chunk : array_like, shape (..., time)
            All chunks have the same shape but for the time axis, and labelled channels keep
            their order. A missing or infinite value is a ValueError.
        axis : int, optional
            The time axis, if not the stream's.
        output : {"real", "complex"}, optional
            The real part of each state or the whole of it, if not as the stream was told.
        {out}
        {workers}

        Returns
        -------
        {states}
        """
        y, time = _as_timed_array(
            chunk, "chunk", self._axis if axis is None else axis, is_chunk=True
        )
        others = y.shape[:time] + y.shape[time + 1 :]
        names = labels_along(chunk, 1 - time) if y.ndim == 2 else None
        with self._lock:
            if self._state_parts is None:
                states = np.zeros((*others, 2 * len(self._bank)))
            else:
                states = self._state_parts.copy()
            if states.shape[:-1] != others:
                expected = [*map(str, states.shape[:-1])]
                expected.insert(time if time < y.ndim - 1 else len(expected), "time")
                raise ValueError(
                    f"chunk has shape {y.shape}, but this stream takes ({', '.join(expected)}): "
                    "start a new stream for other series"
                )
            if names and self._channel_names and names != self._channel_names:
                raise ValueError(
                    f"chunk has the channels {names!r:.200}, but earlier chunks had "
                    f"{self._channel_names!r:.200}: keep to those, in that order"
                )
            result = self._bank._apply(
                y,
                "chunk",
                axis=time,
                states=states.ravel(),
                output=self._output if output is None else output,
                out=out,
                workers=workers,
            )
            if y.size:
                self._state_parts, self._channel_names = states, self._channel_names or names
        return result

    def _arrays(self) -> dict[str, Any]:
        with self._lock:
            state, names = self.state, self._channel_names
        own = _StreamState(self._output, state, self._axis, np.array(names) if names else None)
        return arrays_of(self._bank) | arrays_of(own)

    def _restore(self, record: Record) -> None:
        bank = read_stored(FilterBank, record)
        output, state, axis, names = record.read(_StreamState)
        record.require(np.isfinite(state).all(), "'state' is not finite")
        FilterStream.__init__(self, bank, output, state, axis)
        self._channel_names = None if names is None else names.tolist()
