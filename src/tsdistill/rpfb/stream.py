"""A filter bank that remembers its state from chunk to chunk."""

from __future__ import annotations

import threading
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of, whole_number
from tsdistill._input.arrays import Array
from tsdistill._input.channels import labels_along
from tsdistill._storage import Record, Stored, arrays_of, choice, integers, values
from tsdistill.rpfb.filtering import (
    OUTPUTS,
    Filters,
    Poles,
    as_complex,
    as_timed_array,
    filter_documented,
)

_MOST_AXES = 64  # of a NumPy array


class _HasPoles(Protocol):
    @property
    def poles(self) -> Array: ...


class _StreamState(NamedTuple):
    output: Annotated[str, choice(OUTPUTS)]
    state: Annotated[Array, values("c", ..., "filters", may_be_empty=True)]
    axis: Annotated[int | None, integers(low=-_MOST_AXES, high=_MOST_AXES)] = None
    channel_names: Annotated[Array | None, values("U", "channels")] = None


@filter_documented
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
        bank: _HasPoles,
        output: str = "real",
        state: ArrayLike | None = None,
        axis: int | None = None,
    ) -> None:
        self._filters = Filters(bank.poles)
        self._output = one_of(output, "output", OUTPUTS)
        self._axis = None if axis is None else whole_number(axis, "axis", -_MOST_AXES)
        self._lock = threading.Lock()
        self._state_parts: Array | None = None  # shape (..., 2 * n_filters); None before any sample
        self._channel_names: list[str] | None = None  # of the first chunk that had any
        if state is not None:
            self.state = state

    def __repr__(self) -> str:
        axis = "" if self._axis is None else f", axis={self._axis}"
        return (
            f"<FilterStream of {len(self._filters.poles)} filters, output={self._output!r}{axis}>"
        )

    @property
    def state(self) -> Array:
        """A copy of each filter's latest output: complex128, of shape ``(..., n_filters)``.

        Assign it to a stream of the same bank, or pass it to `FilterBank.stream`, to resume.
        """
        if self._state_parts is None:
            return np.zeros(len(self._filters.poles), np.complex128)
        return self._state_parts.view(np.complex128).copy()

    @state.setter
    def state(self, state: ArrayLike) -> None:
        given = as_complex(state, "state")
        if given.shape[-1:] != (len(self._filters.poles),):
            raise ValueError(
                f"state has shape {given.shape}, but its last axis must hold the bank's "
                f"{len(self._filters.poles)} filters: pass the .state of a stream of the same bank"
            )
        is_at_rest = given.ndim == 1 and not given.any()  # and so suits any collection
        with self._lock:
            self._state_parts = None if is_at_rest else given.view(np.float64)
            self._channel_names = None

    @filter_documented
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

        See Also
        --------
        FilterBank.filter : The same for a whole series.

        Examples
        --------
        >>> import tsdistill as td
        >>> bank = td.FilterBank([0.5])
        >>> stream = bank.stream()
        >>> _ = stream.update([4, 0])
        >>> bank.stream(state=stream.state).update([0]).tolist()
        [[1.0]]
        """
        y, time = as_timed_array(
            chunk, "chunk", self._axis if axis is None else axis, is_chunk=True
        )
        others = y.shape[:time] + y.shape[time + 1 :]
        names = labels_along(chunk, 1 - time) if y.ndim == 2 else None
        with self._lock:
            if self._state_parts is None:
                states = np.zeros((*others, 2 * len(self._filters.poles)))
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
            result = self._filters.apply(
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
        return arrays_of(Poles(self._filters.poles)) | arrays_of(own)

    def _restore(self, record: Record) -> None:
        poles, (output, state, axis, names) = record.read(Poles), record.read(_StreamState)
        record.require(np.isfinite(state).all(), "'state' is not finite")
        FilterStream.__init__(self, poles, output, state, axis)
        self._channel_names = None if names is None else names.tolist()
