"""What the docstrings of `StreamReducer` and `SwingingDoor` share."""

from tsdistill._docstrings import documented

with_stream_parameters = documented(
    options="""
method : {"swinging_door", "deadband"}
    The selector. Its bound is for straight lines or for held values.
max_interval : float or duration, optional
    Kept samples are at most this far apart, wherever the input allows. So nothing stays
    unsettled for longer than this, in its own series' time. It is in the unit of `x`, and a
    duration if `x` holds times.
max_gap : float or duration, optional
    Where `x` jumps by more than this, the samples on both sides are kept.
nan_policy : {"raise", "omit", "split"}
    ``"omit"`` skips rows without a value or an `x`. ``"split"`` keeps the samples on both sides of
    each gap, and its first missing one.
late : {"raise", "drop"}
    For a sample whose `x` is below an earlier one of its series: refuse the chunk, or skip the
    sample and count it in `n_late`. A repeated stamp is not late.
""",
    chunk="""
y : array_like, shape (n,)
    The values. The chunk may be empty.
x : array_like, shape (n,), optional
    Numbers, times or durations: one kind in every chunk, and times all with a zone or all
    without. By default, the time index of a pandas or xarray `y`, or else a series' samples
    count from 0.
""",
    kept="""
x : ndarray
    Where the newly settled samples lie, in the dtype that all chunks so far have in common.
    Times with a zone come back in UTC, as ``datetime64``, which has no zone.
y : ndarray
    Their values, as float64, or float32 for float32. Once an integer beyond 2**53 has come,
    they are exact integers instead: Python objects if there are floats or gaps too.
""",
    refusal="""
ValueError, TypeError
    For a row that cannot be taken, which the message names. The whole chunk is then refused,
    and nothing has changed.
""",
)
