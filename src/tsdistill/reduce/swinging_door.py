"""Compression with a strict error bound, for arrays and for an endless stream."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy, real_number
from tsdistill._input.arrays import Indices
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import Epsilon
from tsdistill._storage import Record, old_formats
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._one_pass import OnePassName, select_in_one_pass
from tsdistill.reduce._streaming.checkpoints import as_options
from tsdistill.reduce._streaming.chunks import KeptSamples
from tsdistill.reduce._streaming.shared_docs import with_stream_parameters
from tsdistill.reduce._streaming.stream_set import StreamSet

_Progress = old_formats.DoorState  # pickles of format 1 look for it by this name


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
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    return select_in_one_pass("swinging_door", batch, epsilon, x, max_gap, max_interval)


@with_stream_parameters
class SwingingDoor(StreamSet):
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
    KeptSamples(x=array([0]), y=array([0.]))
    >>> stream.update([3.0, 0.0, 0.2, 0.0])
    KeptSamples(x=array([3, 4]), y=array([3., 0.]))
    >>> stream.flush().x
    array([6])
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
        self._start(as_options(method, tolerance, nan_policy, late, max_gap, max_interval))

    @property
    def epsilon(self) -> float:
        """The tolerance."""
        return float(self._options.epsilon)

    @with_stream_parameters
    def update(self, y: ArrayLike, x: ArrayLike | None = None) -> KeptSamples:
        """Take a chunk, and return the samples that it settles, as a named tuple.

        Parameters
        ----------
        {chunk}

        Returns
        -------
        {kept}

        Raises
        ------
        {refusal}
        """
        return KeptSamples(*self._update(None, y, x)[1:])

    @with_stream_parameters
    def flush(self) -> KeptSamples:
        """Settle every sample so far, the last included. The stream may go on from there.

        Returns
        -------
        {kept}
        """
        return KeptSamples(*self._flush(None)[1:])

    def forget(self) -> None:
        """Drop the unsettled samples and the latest stamp, so that the next sample starts anew."""
        self._forget(np.zeros(1, np.int64))

    def __repr__(self) -> str:
        return f"<SwingingDoor: {self._describe()}>"

    def _restore(self, record: Record) -> None:
        super()._restore(record)
        is_single = self._options.epsilon.ndim == 0 and not self._numbers().any()
        record.require(is_single, "it has more than one series")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        """Only pickles of format 1 come here."""
        self._restore(old_formats.door_of_format_1(*state))
