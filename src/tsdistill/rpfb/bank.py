"""Banks of first-order recursive filters, run at once or as a stream."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import real_number, whole_number
from tsdistill._input.arrays import Array, Indices
from tsdistill._storage import Record, Stored, arrays_of
from tsdistill.rpfb._sampling import Seed, generator_of
from tsdistill.rpfb.filtering import Filters, Poles, as_complex, as_timed_array, filter_documented
from tsdistill.rpfb.stream import FilterStream

__all__ = ["FilterBank", "FilterStream", "filter_indices"]  # version 1 pickles find the stream here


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
        values = np.atleast_1d(as_complex(poles, "poles"))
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
        self._filters = Filters(values)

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

        See Also
        --------
        FilterBank : A bank of given poles.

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

        See Also
        --------
        stream : The same for a series that arrives in chunks.

        Examples
        --------
        >>> import numpy as np, tsdistill as td
        >>> td.FilterBank.random(8, seed=0).filter(np.ones((3, 100))).shape
        (3, 100, 8)
        >>> td.FilterBank([0.5]).filter([[0], [3], [6]], axis=0).ravel().tolist()
        [0.0, 3.0, 7.5]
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

        See Also
        --------
        filter : The same for a whole series.

        Examples
        --------
        >>> import tsdistill as td
        >>> stream = td.FilterBank([0.5]).stream()
        >>> [stream.update(chunk).tolist() for chunk in ([1], [], [0])]
        [[[1.0]], [], [[0.5]]]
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
    """A bad argument like any other, and also what ends a loop over a bank."""
