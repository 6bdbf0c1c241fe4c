"""Compression of many live series at once."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Array, as_array
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import as_tolerances
from tsdistill._storage import Record, Stored
from tsdistill.reduce._one_pass import OnePassName
from tsdistill.reduce._streaming.fleet import Fleet, as_options
from tsdistill.reduce._streaming.parameters import with_stream_parameters


@with_stream_parameters
class StreamReducer(Stored):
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
    (array([0, 1]), array([10, 10]), array([0., 7.]))
    >>> streams.update([0, 1], y=[9, 7], x=[12, 12])
    (array([0]), array([11]), array([1.]))
    >>> streams.flush()
    (array([0, 1]), array([12, 12]), array([9., 7.]))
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
        self._fleet = Fleet(as_options(tolerances, method, max_gap, max_interval, nan_policy, late))

    @property
    def epsilon(self) -> float | Array:
        """The tolerance, or that of each series."""
        epsilon = self._fleet.options.epsilon
        return epsilon if epsilon.ndim else float(epsilon)

    @property
    def n_series(self) -> int:
        """The number of series that have had a sample."""
        return len(self._fleet.numbers())

    @property
    def n_late(self) -> int:
        """The number of samples that ``late="drop"`` has skipped."""
        return self._fleet.count_late()

    @with_stream_parameters
    def update(
        self, series: ArrayLike, y: ArrayLike, x: ArrayLike | None = None
    ) -> tuple[Array, Array, Array]:
        """Take a chunk of rows, and return the samples that they settle.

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

        See Also
        --------
        flush : Settle the rest.

        Examples
        --------
        >>> td.StreamReducer(1, method="deadband").update([4, 9, 4, 9], y=[0, 0, 1, 2])
        (array([4, 9, 9]), array([0, 0, 1]), array([0., 0., 2.]))
        """
        return self._fleet.update(as_array(series, "series"), y, x)

    @with_stream_parameters
    def flush(self, series: ArrayLike | None = None) -> tuple[Array, Array, Array]:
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

        See Also
        --------
        save : Write a checkpoint, which needs no flush.

        Examples
        --------
        >>> streams = td.StreamReducer(1)
        >>> _ = streams.update([0, 1, 0, 1], y=[5, 6, 5, 6])
        >>> streams.flush(1)
        (array([1]), array([1]), array([6.]))
        """
        if series is None:
            return self._fleet.flush(self._fleet.numbers())
        if np.asarray(series).dtype == bool:
            raise TypeError("series holds booleans: pass np.flatnonzero of a mask")
        numbers = as_array(series, "series").ravel()
        self._fleet.check_numbers(numbers)
        return self._fleet.flush(numbers.astype(np.int64))

    def __repr__(self) -> str:
        return f"<StreamReducer of {self.n_series} series: {self._fleet.describe()}>"

    def _arrays(self) -> dict[str, Any]:
        return self._fleet.arrays()

    def _restore(self, record: Record) -> None:
        self._fleet = Fleet.from_record(record)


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
