"""Compression with a strict error bound, for arrays and for endless streams."""

from __future__ import annotations

import copy
import threading
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, omits_gaps, real_number
from tsdistill._input.arrays import Array, Indices, as_series, check_finite, float_type
from tsdistill._input.positions import as_stamps, positions_of
from tsdistill._kernels import kernels
from tsdistill.reduce._batch import SERIES, Batch, as_batch
from tsdistill.reduce._selection import select


def swinging_door(
    y: ArrayLike,
    epsilon: float,
    *,
    x: ArrayLike | None = None,
    offsets: ArrayLike | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select samples in one pass, so that lines through them err by at most `epsilon`.

    From each kept sample, the next is the farthest whose chord passes within `epsilon`,
    vertically, of all samples between. The search looks at most 4,096 samples past the last
    such chord. The arguments are those of `rdp`, which tends to keep more samples.

    Returns
    -------
    ndarray of intp
        Rising indices, with the first and the last sample.

    Examples
    --------
    >>> td.swinging_door([0, 1, 2, 3, 0, 0.2, 0], 0.5)
    array([0, 3, 4, 6])
    """
    batch = as_batch(
        y, x=x, epsilon=epsilon, offsets=offsets, nan_policy=nan_policy, workers=workers
    )
    if batch.epsilon is None:
        raise TypeError("epsilon must be a real number, not None")
    return select(kernels.SwingingDoor, batch)


class _Progress(NamedTuple):
    """All that a stream remembers. It is replaced whole, so a failed update changes nothing."""

    n_seen: int = 0
    origin: Array | None = None  # the first stamp, if chunks come with x
    latest: Array | None = None  # the last stamp
    door: dict[str, Any] | None = None
    stamps: Array = np.empty(0, np.intp)  # of the samples that are not settled yet
    values: Array = np.empty(0)


class SwingingDoor:
    """`swinging_door` for a stream, in bounded memory. Any chunking keeps the same samples.

    A refused chunk leaves the stream as it was. Pickle a stream to resume it later.

    Parameters
    ----------
    epsilon : float
        The greatest vertical error.
    nan_policy : {"raise", "omit"}
        ``"omit"`` skips missing values.

    Examples
    --------
    >>> stream = td.SwingingDoor(0.5)
    >>> stream.update([0.0, 1.0, 2.0])
    (array([0]), array([0.]))
    >>> stream.update([3.0, 0.0, 0.2, 0.0])
    (array([3, 4]), array([3., 0.]))
    >>> stream.flush()
    (array([6]), array([0.]))
    """

    def __init__(self, epsilon: float, *, nan_policy: Literal["raise", "omit"] = "raise") -> None:
        self._epsilon = real_number(epsilon, "epsilon", 0)
        self._omits = omits_gaps(nan_policy)
        self._progress = _Progress()
        self._lock = threading.Lock()

    @property
    def epsilon(self) -> float:
        return self._epsilon

    def update(self, y: ArrayLike, x: ArrayLike | None = None) -> tuple[Array, Array]:
        """Take a chunk, and return ``(x_kept, y_kept)`` for the samples newly settled.

        Pass `x` with every chunk or with none. Without it, positions count from the start of
        the stream. Times with a zone come back in UTC.
        """
        values = as_series(y)
        remedy = "pass nan_policy='omit' to SwingingDoor to skip missing values"
        check_finite(values, "y", allow_nan=self._omits, remedy=remedy)
        given = None if x is None else as_stamps(x, len(values))
        with self._lock:
            past = self._progress
            if len(values) == 0 and past.n_seen:
                return past.stamps[:0], past.values[:0]
            if len(values) == 0:  # of the dtypes to come, so that all results can be joined
                return (past.stamps if given is None else given), values.astype(float_type(values))
            if past.n_seen and (given is None) != (past.origin is None):
                raise ValueError("x must come with every chunk of a stream or with none")
            n_seen, origin, latest, door = past.n_seen + len(values), past.origin, None, past.door
            if given is None:
                stamps = np.arange(past.n_seen, n_seen)
            else:
                stamps = _continuing(past.latest, given)
                origin, latest = stamps[:1].copy() if origin is None else origin, stamps[-1:].copy()
                if stamps.dtype.kind == "f" != origin.dtype.kind:  # floats count from zero
                    door = door and {**door, "x0": door["x0"] + float(origin[0])}
                    origin = origin.astype(float)
            if self._omits:
                present = ~np.isnan(values)
                stamps, values = stamps[present], values[present]
            values = values.astype(float_type(values), copy=False)
            if door is not None:
                stamps = np.concatenate((past.stamps, stamps))
                values = np.concatenate((past.values, values))
            return self._advance(_Progress(n_seen, origin, latest, door, stamps, values), False)

    def flush(self) -> tuple[Array, Array]:
        """Settle every sample so far, the last included. The stream may go on from there."""
        with self._lock:
            return self._advance(self._progress, True)

    def _advance(self, now: _Progress, ends: bool) -> tuple[Array, Array]:
        n_seen, origin, latest, door, stamps, values = now
        keep = np.zeros(len(values), bool)
        settled = 0
        if len(values):
            positions = None
            if origin is not None:
                positions = positions_of(stamps, None, origin)
            elif self._omits:
                positions = stamps
            selector = kernels.SwingingDoor(door, ends)
            batch = Batch(values, SERIES, "raise", 1, x=positions, epsilon=self._epsilon)
            keep[selector.run(batch, 0, 1)] = True
            door = selector.state
            settled = door["candidate"]
            door.update(anchor=door["anchor"] - settled, candidate=0, next=door["next"] - settled)
        kept = stamps[keep], values[keep]
        self._progress = _Progress(
            n_seen, origin, latest, door, stamps[settled:].copy(), values[settled:].copy()
        )
        return kept

    def __getstate__(self) -> tuple[float, bool, _Progress]:
        return self._epsilon, self._omits, self._progress

    def __setstate__(self, state: tuple[float, bool, _Progress]) -> None:
        self._epsilon, self._omits, self._progress = copy.deepcopy(state)  # aligns its arrays
        self._lock = threading.Lock()


def _continuing(latest: Array | None, stamps: Array) -> Array:
    """Check that a chunk's stamps follow the stream's last, and return them in a common dtype."""
    positions_of(stamps)
    if latest is None:
        return stamps
    if stamps.dtype != latest.dtype:
        kinds = {stamps.dtype.kind, latest.dtype.kind}
        if len(kinds) > 1 and kinds & {"m", "M"}:
            raise TypeError(
                f"x is {stamps.dtype}, but was {latest.dtype} in earlier chunks: keep to one kind"
            )
        stamps = stamps.astype(np.result_type(stamps, latest))
    if stamps[0] < latest[0]:
        raise ValueError(
            f"x steps back at index 0, from {latest[0]} in the last chunk to {stamps[0]}: "
            "pass the chunks in order"
        )
    return stamps
