"""Which channels and frequencies a fitted classifier or regressor relies on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tsdistill._input.arrays import Array
from tsdistill._input.cases import Cases
from tsdistill.rpfb._ridge.algebra import quiet_blas
from tsdistill.rpfb._spectrum import sample_spectra
from tsdistill.rpfb._training import Bands, Model, columns_of, pooled_filters
from tsdistill.rpfb.features import run_filters


class Explanation(NamedTuple):
    """The shares that channels and filters have in a model's scores.

    A filter's share is that of its features' squared weights, each feature being measured against
    its spread among the training cases. A channel gets the shares of the filters that it drives,
    and in a regressor those of its level, trend, end and linear part. A model that learned
    nothing has equal shares for all its filters.

    Attributes
    ----------
    channels : ndarray, shape (channels,)
        The share of each channel. They add up to 1.
    frequencies : ndarray, shape (filters,)
        Of each filter, in cycles a step, from 0 to 0.5. Multiply by the sample rate for hertz.
        With ``spectrum=True``, the frequency whose power the filter follows most closely.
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


def explain(model: Model) -> Explanation:
    rpfb, trends, ridge, linear, bands = model
    spreads = (ridge.upper - ridge.lower) / (2 * columns_of(rpfb, trends).clips.ravel())
    sizes = np.abs(ridge.weights * spreads[:, np.newaxis])
    unit = max(sizes.max(), 0 if linear is None else np.abs(linear.linear_weights).max()) or 1
    merits = np.square(sizes / unit).sum(axis=1)
    of_columns, of_units = np.split(merits, [rpfb.n_filters * rpfb.n_features_per_filter])
    of_filters = of_columns.reshape(rpfb.n_filters, -1).sum(axis=1) + 1e-300
    channels = of_filters @ rpfb.channel_shares
    if trends is not None:
        channels += of_units @ trends.channel_shares
    if linear is not None:
        channels += np.square(linear.linear_weights / unit).sum(axis=(1, 2))
    frequencies = rpfb.frequencies if bands is None else bands.signal_frequencies.copy()
    return Explanation(channels / channels.sum(), frequencies, of_filters / of_filters.sum())


@quiet_blas()
def find_bands(model: Model, cases: Cases, rng: np.random.Generator) -> Bands | None:
    """For each filter on a spectrum, the bin that correlates most with its part of the scores.

    A filter's part is that in the output on which it has most weight, over a sample of `cases`.
    """
    filters, segment, ridge = pooled_filters(model.rpfb), model.rpfb._model.segment, model.ridge
    if segment is None:
        return None
    spectra, n_filters = sample_spectra(cases, segment, rng), len(filters.poles)
    features = run_filters(filters, spectra, np.dtype(np.float32), 1)
    lower, upper, weights = (array[: features.shape[1]] for array in ridge[:3])
    sizes = np.square(weights * (upper - lower)[:, np.newaxis])
    outputs = sizes.reshape(n_filters, filters.n_columns, -1).sum(axis=1).argmax(axis=1)
    weights = weights[np.arange(len(weights)), outputs.repeat(filters.n_columns)]
    parts = (features.clip(lower, upper) * weights).reshape(len(spectra), n_filters, -1).sum(axis=2)
    parts -= parts.mean(axis=0)

    best, bins, shares = np.zeros(n_filters), np.zeros(n_filters), filters.channel_shares
    for channel in filters.used_channels:
        levels = np.asarray(spectra.items)[:, channel]
        levels = (levels - levels.mean(axis=0)) / np.maximum(levels.std(axis=0), 1e-6)
        readers = np.flatnonzero(shares[:, channel])
        for some in np.array_split(readers, len(readers) * levels.shape[1] // 2**22 + 1):
            found = np.abs(parts[:, some].T @ levels)
            is_better = found.max(axis=1) > best[some]
            best[some[is_better]] = found.max(axis=1)[is_better]
            bins[some[is_better]] = found.argmax(axis=1)[is_better]
    return Bands((bins + 1) / segment)
