"""The parameters that learners share, described once."""

from tsdistill._docstrings import documented

PARAMETERS = {
    "X": """
X : array_like, shape (cases, time) or (cases, channels, time)
    Or a list of cases, whose lengths may differ. One data frame is ``(cases, time)``. A frame
    in a list is one case, with time down its rows and a channel in each column. Once fitted
    on frames or on a labelled xarray, a model finds its channels by name.
""",
    "axis": """
axis : int, optional
    The time axis of `X`: 1 reads ``(cases, time, channels)``. By default it is the last, and
    a ValueError asks for it where that is in doubt: a last axis of length 1, an xarray with
    time elsewhere, or more channels than steps at `fit`.
""",
    "nan_policy": """
nan_policy : {"raise", "omit"}
    ``"omit"`` drops the steps at either end of a case at which all its channels are missing,
    and bridges other gaps by straight lines. Infinity is always a ValueError.
""",
    "n_filters": """
n_filters : int, optional
    Filters to draw. By default 512 for one or two channels, and up to 4,096 for many.
""",
    "spectrum": """
spectrum : bool
    Describe each case by the logarithm of its Welch spectrum, in place of its samples. It suits
    vibration at a steady speed, and ignores offsets, phases and the order of events.
""",
    "sample_weight": """
sample_weight : array_like, shape (cases,), optional
    How much each case counts. Only the ratios matter, and a weight of 0 leaves the case out.
""",
    "groups": """
groups : array_like, shape (cases,), optional
    A number or name that cases share if they are not independent, such as windows of one
    recording. The fit is then validated by leaving out whole groups. Given one group, or no
    groups and cases that overlap, it leaves out blocks of consecutive cases.
""",
    "keep": """
keep : float or int
    How many filters to keep; prediction runs only those. A float is a share above 0 and at most
    1, rounded to the nearest count of at least one. An int is a count.
""",
    "method": """
method : {"entropy", "ridge"}
    How to choose them. ``"entropy"`` is the paper's: the highest `score_filters`, the earliest
    of ties. ``"ridge"`` fits one ridge on all remaining filters, drops those with the least
    weight, and repeats, on at most about 2,048 cases. It sees when two filters are alike.
""",
    "labels": """
y : array_like, shape (cases,)
    Integers, strings or truth values, of at least two classes. A class may have a single case.
    A missing label is a ValueError.
""",
    "classifier": """
classifier : object with ``fit`` and ``predict``, optional
    What the entropy score rates. It is copied for each filter, never changed. The default is a
    ridge of penalty 1 on standardised features, solved for many filters at once.
""",
    "seed": """
seed : int, numpy.random.Generator or None
    Equal seeds and data give equal results.
""",
    "workers": """
workers : int
    Threads to use, or -1 for all CPUs. The result does not depend on it.
""",
    "progress": """
progress : bool
    Whether to report on standard error.
""",
    "rpfb_paper": """
Farahmand, Pourazarm and Nikovski, "Random Projection Filter Bank for Time Series Data",
NIPS 2017.
""",
    "paper": """
The paper that distils the Random Projection Filter Bank (D-RPFB),
https://doi.org/10.1007/978-3-030-03338-5_49.
""",
}

with_parameters = documented(**PARAMETERS)
