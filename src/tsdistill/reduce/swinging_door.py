"""Compression with a strict error bound, for arrays and for an endless stream."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, real_number
from tsdistill._input.arrays import Array, Indices
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import Epsilon
from tsdistill._storage import Record, Stored
from tsdistill.reduce._harness.batch import as_batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._one_pass import OnePassName, select_in_one_pass
from tsdistill.reduce._streaming.checkpoints import Checkpoint
from tsdistill.reduce._streaming.chunks import ANY_TIMES, NO_X
from tsdistill.reduce._streaming.fleet import Fleet, as_options
from tsdistill.reduce._streaming.parameters import with_stream_parameters


@with_shared_parameters
def swinging_door(
    y: ArrayLike,
    epsilon: Epsilon,
    *,
    x: ArrayLike | None = None,
    axis: int | None = None,
    offsets: ArrayLike | None = None,
    max_gap: Span | None = None,
    max_interval: Span | None = None,
    nan_policy: NanPolicy = "raise",
    workers: int = 1,
) -> Indices:
    """Select samples in one pass, so that lines through them err by at most `epsilon`.

    From each kept sample, the next is the farthest whose chord passes within `epsilon`,
    vertically, of all samples between.

    Parameters
    ----------
    {channels}
    {epsilon}
    {x}
    {axis}
    {offsets}
    {max_gap}
    {max_interval}
    {nan_policy}
    {workers}

    Returns
    -------
    {indices}

    See Also
    --------
    rdp : The same bound or a budget, usually with more points.
    pla : The same bound with far fewer points, which are not samples.
    SwingingDoor, StreamReducer : Run this on one live series, or on many.

    Notes
    -----
    An error of exactly `epsilon` is allowed, and 0 drops only samples that lie exactly on their
    chord. The search looks from 256 to 4,096 samples past the last good chord, so time is linear.
    The classic door keeps the sample before it closes, whose chord can break the bound. This one
    goes back to the last chord that does not.

    References
    ----------
    E. H. Bristol, "Swinging door trending: adaptive trend recording?", ISA National Conference
    Proceedings, 1990.

    Examples
    --------
    >>> td.swinging_door([0, 1, 2, 3, 0, 0.2, 0], 0.5)
    array([0, 3, 4, 6])
    """
    batch = as_batch(
        y,
        offsets,
        nan_policy,
        workers,
        x=x,
        axis=axis,
        epsilon=epsilon,
        max_gap=max_gap,
        max_interval=max_interval,
    )
    return select_in_one_pass("swinging_door", batch)


@with_stream_parameters
class SwingingDoor(Stored):
    """`swinging_door` for one live series, in bounded memory.

    Any chunking keeps the same samples. `save` writes a checkpoint, from which `tsdistill.load`
    goes on.

    Parameters
    ----------
    epsilon : float
        The tolerance, at least 0, in the unit of `y`.
    {options}

    See Also
    --------
    StreamReducer : The same for many series, and far quicker than a loop over these.
    swinging_door : The same for series that are complete.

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

    def __init__(
        self,
        epsilon: float,
        *,
        method: OnePassName = "swinging_door",
        max_interval: Span | None = None,
        max_gap: Span | None = None,
        nan_policy: NanPolicy = "raise",
        late: Literal["raise", "drop"] = "raise",
    ) -> None:
        tolerance = np.array(real_number(epsilon, "epsilon", 0))
        self._fleet = Fleet(as_options(tolerance, method, max_gap, max_interval, nan_policy, late))

    @property
    def epsilon(self) -> float:
        """The tolerance."""
        return float(self._fleet.options.epsilon)

    @property
    def n_late(self) -> int:
        """The number of samples that ``late="drop"`` has skipped."""
        return self._fleet.count_late()

    @with_stream_parameters
    def update(self, y: ArrayLike, x: ArrayLike | None = None) -> tuple[Array, Array]:
        """Take a chunk, and return the samples that it settles.

        Parameters
        ----------
        {chunk}

        Returns
        -------
        {kept}

        Raises
        ------
        {refusal}

        See Also
        --------
        flush : Settle the rest.

        Examples
        --------
        >>> td.SwingingDoor(0.5).update([0, 1, 2, 0], x=[10, 20, 30, 40])
        (array([10, 30]), array([0., 2.]))
        """
        return self._fleet.update(None, y, x)[1:]

    @with_stream_parameters
    def flush(self) -> tuple[Array, Array]:
        """Settle every sample so far, the last included. The stream may go on from there.

        Returns
        -------
        {kept}

        See Also
        --------
        save : Write a checkpoint, which needs no flush.

        Examples
        --------
        >>> stream = td.SwingingDoor(0.5)
        >>> _ = stream.update([0, 1, 2])
        >>> stream.flush()
        (array([2]), array([2.]))
        """
        return self._fleet.flush(np.zeros(1, np.int64))[1:]

    def __repr__(self) -> str:
        return f"<SwingingDoor: {self._fleet.describe()}>"

    def _arrays(self) -> dict[str, Any]:
        return self._fleet.arrays()

    def _restore(self, record: Record) -> None:
        self._fleet = Fleet.from_record(record)
        is_single = self._fleet.options.epsilon.ndim == 0 and not self._fleet.numbers().any()
        record.require(is_single, "it has more than one series")

    def __setstate__(self, state: tuple[float, bool, _Progress]) -> None:
        """Only pickles of version 1 come here."""
        epsilon, omits, progress = state
        SwingingDoor.__init__(self, epsilon, nan_policy="omit" if omits else "raise")
        if progress.n_seen:
            self._fleet = Fleet(self._fleet.options, progress.as_checkpoint(omits))


class _Progress(NamedTuple):
    """The state of a stream in a pickle of version 1, which names this class."""

    n_seen: int
    origin: Array | None  # the first stamp, if chunks came with x
    latest: Array | None  # the last stamp
    door: dict[str, Any] | None  # None if all values were missing
    stamps: Array  # of the samples that were not settled yet
    values: Array

    def as_checkpoint(self, omits: bool) -> Checkpoint:
        names = ("anchor", "x0", "y0", "scale", "is_level", "low", "high")
        door = dict(self.door or dict.fromkeys(names, 0))
        if self.origin is None or self.latest is None:
            x_kind, first, latest = NO_X, np.array([0]), np.array([self.n_seen - 1])
            if not omits:  # the door then went by index
                door.update(x0=self.stamps[0] + door["anchor"], scale=float(door["anchor"] < 0))
        else:
            first, latest = self.origin, self.latest
            x_kind = {"M": ANY_TIMES, "m": "durations"}.get(latest.dtype.kind, "numbers")
        x_dtype = np.result_type(first, latest)
        return Checkpoint(
            x_kind=x_kind,
            y_like=self.values[:0],
            has_wide_integers=False,
            n_late=0,
            series=np.array([0]),
            first_x=first.astype(x_dtype),
            latest_x=latest.astype(x_dtype),
            in_gap=np.array([False]),
            anchor=np.array([door["anchor"]]),
            anchor_position=np.array([door["x0"]]),
            anchor_y=np.array([door["y0"]]),
            anchor_residual=np.zeros(1),
            position_scale=np.array([door["scale"]]),
            is_level=np.array([door["is_level"]]),
            least_slope=np.array([door["low"]]),
            greatest_slope=np.array([door["high"]]),
            n_held=np.array([len(self.values)]),
            held_x=self.stamps.astype(x_dtype),
            held_y=self.values.astype(float),
            held_residual=np.zeros(len(self.values)),
        )
