"""Banks of first-order recursive filters, run at once or as a stream."""

from __future__ import annotations

import threading
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import one_of, real_number, whole_number
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.channels import labels_along
from tsdistill._storage import Record, Stored, arrays_of, choice, integers, read_stored, values
from tsdistill.rpfb._filtering import (
    OUTPUTS,
    Filters,
    Poles,
    as_complex,
    as_timed_array,
    filter_documented,
)
from tsdistill.rpfb._sampling import Seed, generator_of

_MOST_AXES = 64  # of a NumPy array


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
        given = np.atleast_1d(as_complex(poles, "poles"))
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
        self._filters = Filters(given)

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
        return self._filters.poles.view()

    def __len__(self) -> int:
        return len(self._filters.poles)

    def __getitem__(self, indices: ArrayLike | slice) -> FilterBank:
        return FilterBank(self.poles[filter_indices(indices, len(self))])

    def __repr__(self) -> str:
        return f"<FilterBank of {len(self)} filters>"

    def _arrays(self) -> dict[str, Any]:
        return arrays_of(Poles(self.poles))

    def _restore(self, record: Record) -> None:
        FilterBank.__init__(self, record.read(Poles).poles)

    @filter_documented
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
        array, time = as_timed_array(y, "y", axis)
        return self._filters.apply(
            array, "y", axis=time, states=None, output=output, out=out, workers=workers
        )

    @filter_documented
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
        bank: FilterBank,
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
        bank, (output, state, axis, names) = (
            read_stored(FilterBank, record),
            record.read(_StreamState),
        )
        record.require(np.isfinite(state).all(), "'state' is not finite")
        FilterStream.__init__(self, bank, output, state, axis)
        self._channel_names = None if names is None else names.tolist()
