"""What a fitted estimator listens to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill.rpfb.learning.training import Model, columns_of


class Explanation(NamedTuple):
    """The shares that channels and filters have in a model's scores.

    A filter's share is that of its features' squared weights, each feature being measured against
    its spread among the training cases. A channel gets the shares of the filters that it drives,
    and in a regressor that of its level, trend and end. A model that learned nothing has equal
    shares for all its filters.

    Attributes
    ----------
    channels : ndarray, shape (channels,)
        The share of each channel. They add up to 1.
    frequencies : ndarray, shape (filters,)
        Of each filter, in cycles a step, from 0 to 0.5. Multiply by the sample rate for hertz.
    weights : ndarray, shape (filters,)
        The share of each filter. They add up to 1.

    See Also
    --------
    RPFBClassifier.explain, RPFBRegressor.explain : Return one.
    tsdistill.plot.importance : Draw one.

    Examples
    --------
    >>> import numpy as np, tsdistill as td
    >>> X, y = np.random.default_rng(0).normal(size=(60, 200)), np.arange(60) % 2
    >>> X[y == 1] += np.sin(2 * np.pi * 0.1 * np.arange(200))
    >>> found = td.RPFBClassifier(seed=0).fit(X, y).explain()
    >>> round(float(found.frequencies[found.weights.argmax()]), 1)
    0.1
    """

    channels: Array
    frequencies: Array
    weights: Array


def explain_model(model: Model) -> Explanation:
    rpfb, trends, ridge = model
    spreads = (ridge.upper - ridge.lower) / columns_of(rpfb, trends).clips.ravel()
    sizes = np.abs(ridge.weights * spreads[:, np.newaxis])
    merits = np.square(sizes / (sizes.max() or 1)).sum(axis=1)
    of_columns, of_units = np.split(merits, [rpfb.n_filters * rpfb.n_features_per_filter])
    of_filters = of_columns.reshape(rpfb.n_filters, -1).sum(axis=1) + 1e-300
    channels = of_filters @ rpfb.channel_shares
    if trends is not None:
        channels += of_units @ trends.channel_shares
    return Explanation(channels / channels.sum(), rpfb.frequencies, of_filters / of_filters.sum())
