"""The parameters that reducers share, as their docstrings describe them."""

from tsdistill._docstrings import documented

SHARED_PARAMETERS = dict(
    series="""
y : array_like, shape (n,)
    The series. Up to two samples come back whole.
""",
    channels="""
y : array_like, shape (n,), or two-dimensional with `axis`
    The series, or several channels. Up to two samples come back whole.
""",
    axis="""
axis : int, optional
    The time axis of a two-dimensional `y`, whose channels then share their kept rows.
""",
    axis_of_union="""
axis : int, optional
    The time axis of a two-dimensional `y`. The result is the union of the channels' indices.
""",
    points="""
points : array_like, shape (n, d)
    A path in two or more dimensions. Up to two points come back whole. A point that lacks any
    coordinate is missing, except that under ``"omit"`` it counts by its first two if it has those.
""",
    epsilon="""
epsilon : float or array_like
    The tolerance, at least 0, in the unit of `y`. Pass one number, one for each channel, one
    for each series of a batch, or an array of (series, channels). For the columns of a data
    frame it may be a dict.
""",
    x="""
x : array_like, shape (n,), optional
    Where the samples lie: numbers, times or durations, which may repeat but not fall. Times
    count in seconds. By default, the time index of a pandas or xarray object, or else 0, 1, 2...
""",
    assume_sorted="""
assume_sorted : bool
    Skip the check that `x` never falls and has no missing value, which reads all of it. If that
    is untrue, the indices mean nothing. A sorted pandas index is never checked twice.
""",
    offsets="""
offsets : array_like of int, optional
    For a batch laid end to end: series i is the samples ``offsets[i]:offsets[i + 1]``. They
    start at 0 and end at n.
""",
    max_gap="""
max_gap : float or duration, optional
    Where `x` jumps by more than this, the samples on both sides are kept. It is in the unit of
    `x`, and a duration if `x` holds times.
""",
    max_interval="""
max_interval : float or duration, optional
    Kept samples are at most this far apart, wherever the input allows. It is in the unit of `x`,
    and a duration if `x` holds times.
""",
    nan_policy="""
nan_policy : {"raise", "omit", "split"}
    ``"omit"`` skips missing values, and samples without a time. ``"split"`` keeps the samples on
    both sides of each gap and its first index, so that the gap shows. At most half of a budget
    goes to those, for the widest gaps first. The line runs through any other gaps.
""",
    workers="""
workers : int
    The number of threads, or -1 for all CPUs. It never changes the result.
""",
    indices="""
ndarray of intp
    Rising indices of the kept samples, with the first and the last of each series.
""",
)
with_shared_parameters = documented(**SHARED_PARAMETERS)
