"""Compression of many live series at once."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Array, as_array
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import as_tolerances
from tsdistill.reduce._one_pass import OnePassName
from tsdistill.reduce._streaming.checkpoints import as_options
from tsdistill.reduce._streaming.chunks import KeptRows
from tsdistill.reduce._streaming.shared_docs import with_stream_parameters
from tsdistill.reduce._streaming.stream_set import StreamSet


@with_stream_parameters
class StreamReducer(StreamSet):
    """`swinging_door` or `deadband` for many live series, whose samples arrive interleaved.

    For any chunking and interleaving, each series' output is what the selector keeps of the whole
    series. `save` writes a checkpoint, from which `tsdistill.load` goes on.

    Parameters
    ----------
    epsilon : float or array_like
        The tolerance, at least 0: one number, or one for each series, by its number.
    {options}

    See Also
    --------
    SwingingDoor : The same for one series.
    swinging_door, deadband : The same for series that are complete.

    Examples
    --------
    >>> streams = td.StreamReducer(0.5)
    >>> streams.update([0, 1, 0, 1], y=[0, 7, 1, 7], x=[10, 10, 11, 11])
    KeptRows(series=array([0, 1]), x=array([10, 10]), y=array([0., 7.]))
    >>> streams.update([0, 1], y=[9, 7], x=[12, 12])
    KeptRows(series=array([0]), x=array([11]), y=array([1.]))
    >>> streams.flush().y
    array([9., 7.])
    """

    def __init__(
        self,
        epsilon: ArrayLike,
        *,
        method: OnePassName = "swinging_door",
        max_interval: Span | None = None,
        max_gap: Span | None = None,
        nan_policy: NanPolicy = "raise",
        late: Literal["raise", "drop"] = "raise",
    ) -> None:
        tolerances = _as_tolerances_by_number(epsilon)
        self._start(as_options(method, tolerances, nan_policy, late, max_gap, max_interval))

    @property
    def epsilon(self) -> float | Array:
        """The tolerance, or that of each series.

        Assign a longer one to let new series join. The tolerance of a series that has had a sample
        cannot change until `forget` has dropped it.
        """
        epsilon = self._options.epsilon
        return epsilon if epsilon.ndim else float(epsilon)

    @epsilon.setter
    def epsilon(self, epsilon: ArrayLike) -> None:
        tolerances = _as_tolerances_by_number(epsilon)
        with self._lock:
            numbers = self._numbers()
            old, new = (_tolerances_of(numbers, t) for t in (self._options.epsilon, tolerances))
            if len(changed := numbers[old != new]):
                raise ValueError(
                    f"epsilon must keep the tolerance {old[old != new][0]} of series {changed[0]}, "
                    "which has had samples: to change it, flush and forget that series first"
                )
            tolerances.flags.writeable = False
            if self._kernel is not None:
                self._kernel.set_epsilon(tolerances)
            self._options = self._options._replace(epsilon=tolerances)

    @property
    def n_series(self) -> int:
        """The number of series that have had a sample, and are not forgotten."""
        with self._lock:
            return 0 if self._kernel is None else self._kernel.n_streams

    @with_stream_parameters
    def update(self, series: ArrayLike, y: ArrayLike, x: ArrayLike | None = None) -> KeptRows:
        """Take a chunk of rows, and return the samples that they settle, as a named tuple.

        Parameters
        ----------
        series : array_like, shape (n,)
            The series of each row: a whole number from 0 and below 10**8. New ones may appear at
            any time.
        {chunk}

        Returns
        -------
        series : ndarray of intp
            Series are interleaved, and the samples of each are in order.
        {kept}

        Raises
        ------
        {refusal}
        """
        return self._update(as_array(series, "series"), y, x)

    @with_stream_parameters
    def flush(self, series: ArrayLike | None = None) -> KeptRows:
        """Settle every sample so far, the last included. A series may go on from there.

        Parameters
        ----------
        series : int or array_like, optional
            The series to settle, by default all. One that has had no sample gives nothing.

        Returns
        -------
        series : ndarray of intp
            In the order given, or else rising.
        {kept}
        """
        return self._flush(None if series is None else self._as_numbers(series))

    def forget(self, series: ArrayLike) -> None:
        """Drop the state and the memory of some series, so that their next samples start anew.

        Their unsettled samples are lost: call `flush` first to keep them.

        Parameters
        ----------
        series : int or array_like
            The series to drop. One that has had no sample is passed over.
        """
        self._forget(self._as_numbers(series))

    def __repr__(self) -> str:
        return f"<StreamReducer of {self.n_series} series: {self._describe()}>"

    def _as_numbers(self, series: ArrayLike) -> Array:
        if np.asarray(series).dtype == bool:
            raise TypeError("series holds booleans: pass np.flatnonzero of a mask")
        numbers = as_array(series, "series").ravel()
        self._check_numbers(numbers)
        return numbers.astype(np.int64)


def _tolerances_of(numbers: Array, epsilon: Array) -> Array:
    """NaN for a series that has none."""
    if epsilon.ndim == 0:
        return np.full(len(numbers), epsilon)
    return np.append(epsilon, np.nan).take(numbers, mode="clip")


def _as_tolerances_by_number(epsilon: Any) -> Array:
    """An array without axes, or a vector."""
    n_series = len(epsilon) if np.ndim(epsilon) else 1
    if hasattr(epsilon, "keys"):
        if list(epsilon.keys()) != list(range(len(epsilon))):
            raise ValueError(
                "epsilon has labels other than 0, 1, 2...: pass the tolerances in the order of "
                "the series' numbers"
            )
        n_series, epsilon = len(epsilon), [epsilon[number] for number in range(len(epsilon))]
    tolerances = np.asarray(as_tolerances(epsilon, "epsilon", n_series, 1, None, 0))
    return tolerances.ravel() if tolerances.ndim else tolerances
