"""Compression of values that are held: states, set points and counters."""

from __future__ import annotations

from numpy.typing import ArrayLike

from tsdistill._input.arguments import NanPolicy
from tsdistill._input.arrays import Indices
from tsdistill._input.positions import Span
from tsdistill._input.tolerances import Epsilon
from tsdistill.reduce._harness.batch import Batch
from tsdistill.reduce._harness.parameters import with_shared_parameters
from tsdistill.reduce._one_pass import select_in_one_pass


@with_shared_parameters
def deadband(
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
    """Keep the ends, and each sample that is more than `epsilon` from the last one kept.

    Every sample is then within `epsilon` of the kept one before it. The bound is thus for values
    that are held, not joined by lines: pass ``kind="previous"`` to `restore` or `reconstruct`.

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
    swinging_door : The same bound for straight lines, with fewer points on a measurement.
    StreamReducer : Runs this on live series.

    Notes
    -----
    A change of exactly `epsilon` is not kept, so 0 keeps every change. A sample that is kept for
    another reason, such as `max_interval` or another channel, becomes the value that is held.

    Examples
    --------
    >>> td.deadband([20, 20, 20.4, 20.8, 20.8, 25, 25, 25], 0.5)
    array([0, 3, 5, 7])
    """
    batch = Batch.of_channels(y, axis, offsets, nan_policy, workers)
    return select_in_one_pass("deadband", batch, epsilon, x, max_gap, max_interval)
