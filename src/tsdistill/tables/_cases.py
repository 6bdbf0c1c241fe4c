"""From a long table to the cases that the estimators take."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, float_type
from tsdistill.tables._columns import new_table
from tsdistill.tables._table import Table, as_names, rows_at, with_table_parameters


@with_table_parameters
def cases(
    frame: Any,
    columns: Hashable | Sequence[Hashable],
    *,
    time: Hashable | None = None,
    by: Hashable | Sequence[Hashable] | None = None,
) -> tuple[Any, Array | list[Array]]:
    """Make a case of each group of rows, with a channel for each of the named columns.

    Parameters
    ----------
    {frame}
    columns : str or list of str
        The channels, in the order wanted. Nulls become NaN.
    {time}
    {by}

    Returns
    -------
    keys : table
        The `by` columns, with a row for each case, in the order in which the groups first appear.
    X : ndarray of shape (cases, channels, time), or a list of (channels, time) arrays
        A list if the groups differ in length. Times put the rows in order, and are then dropped:
        the estimators take every step to be equally long.

    See Also
    --------
    tsdistill.RPFBClassifier, tsdistill.RPFBRegressor

    Examples
    --------
    >>> import pandas as pd
    >>> from tsdistill import tables
    >>> frame = pd.DataFrame({"device": list("abab"), "t": [1, 0, 0, 1], "temp": [2, 5, 1, 6]})
    >>> keys, X = tables.cases(frame, ["temp"], time="t", by="device")
    >>> keys["device"].tolist(), X.tolist()
    (['a', 'b'], [[[1.0, 2.0]], [[5.0, 6.0]]])
    """
    table = Table(frame, "frame", time, by)
    channels = list(map(table.values, as_names(columns)))
    if not channels:
        raise ValueError("columns is empty: name at least one column of values")
    rows, offsets, _ = table.series()
    firsts = rows_at(rows, offsets[:-1])
    keys = new_table(table.keys_at(firsts), table.frame.implementation)

    dtype = np.result_type(*map(float_type, channels))
    values = np.array([channel[rows] for channel in channels], dtype)
    lengths = np.unique(np.diff(offsets))
    if len(lengths) > 1:
        return keys, np.split(values, offsets[1:-1], axis=1)
    by_channel = values.reshape(len(channels), len(firsts), lengths.sum())
    return keys, by_channel.swapaxes(0, 1)
