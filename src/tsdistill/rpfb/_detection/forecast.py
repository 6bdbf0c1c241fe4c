"""Fitting each channel's forecasts: a ridge on its past and the other channels, and a calendar.

One inverse serves every channel. If P inverts the penalised covariance of the recent readings z,
then ``P[c] @ z / P[c, c]`` is the error of the ridge that predicts z[c] from all the rest.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tsdistill._input.arrays import Array
from tsdistill.rpfb._detection.healthy import N_FOLDS, Stretches
from tsdistill.rpfb._detection.model import DAY, Forecast, slots_of

_MOST_LAGS = 32
_MOST_INPUTS = 256  # more channels get fewer lags
_STEPS_PER_INPUT = 10
_PENALTIES = 10.0 ** np.array([2, 0, -1, -2, -3, -4, -6, -8, -10])  # for inputs of variance 1
_LEAST_VARIANCE = 1e-12
_DRIFT = 30  # times the variance of a channel that does nothing but wander
_DOUBT = 5  # times the variance of a channel that may not be pulled back to its mean
_CONVINCING_PULL = 6  # standard errors; a random walk shows up to about 4 by chance

_MOST_SLOTS = 288  # in a day
_FEWEST_CYCLES = 2.5
_MOST_UNSEEN = 0.1  # of the steps, at a time that no other cycle has
_USEFUL = 0.7  # of the error without a calendar


@np.errstate(divide="ignore", over="ignore", invalid="ignore")  # flags that BLAS leaves on ARM
def fit_forecasts(healthy: Stretches) -> tuple[Forecast, list[Forecast]]:
    """Return the forecast, and one without each fold."""
    n_channels = healthy.n_channels
    most_lags = int(np.clip(_MOST_INPUTS // n_channels, 1, _MOST_LAGS))
    n_lags = int(np.clip(healthy.n_steps // (_STEPS_PER_INPUT * n_channels), 1, most_lags))
    moments = _moments_by_fold(healthy, n_lags)
    total = moments.sum(axis=0)
    drifts = _drifts(moments, n_channels)
    ridges = [_Ridges(total - fold, drifts) for fold in moments]
    errors = np.zeros((len(_PENALTIES), n_channels))
    for ridge, fold in zip(ridges, moments, strict=True):
        weights = ridge.weights(_PENALTIES[:, np.newaxis, np.newaxis])
        errors += ((weights @ fold) * weights).sum(axis=-1)
    variances = np.maximum(errors / total[-1, -1], _LEAST_VARIANCE)
    penalties = _PENALTIES[variances.argmin(axis=0), np.newaxis]

    def forecast(ridge: _Ridges) -> Forecast:
        fitted = ridge.weights(penalties)
        weights = np.zeros((n_channels, most_lags + 1, n_channels))  # of one size for any data
        weights[:, : n_lags + 1] = fitted[:, :-1].reshape(n_channels, -1, n_channels)
        return Forecast(weights, fitted[:, -1].copy())

    return forecast(_Ridges(total, drifts)), [forecast(ridge) for ridge in ridges]


def _moments_by_fold(healthy: Stretches, n_lags: int) -> Array:
    """Sums of the products of a step's inputs: the readings by lag and channel, and then 1."""
    n_inputs = (n_lags + 1) * healthy.n_channels
    moments = np.zeros((N_FOLDS, n_inputs + 1, n_inputs + 1))
    for fold, first, start, stop in healthy.parts:
        if stop - first > n_lags:
            readings = healthy.readings[:, max(start - n_lags, first) : stop]
            by_lag = sliding_window_view(readings, n_lags + 1, axis=1).transpose(2, 0, 1)[::-1]
            inputs = np.ones((n_inputs + 1, by_lag.shape[2]))
            inputs[:-1].reshape(by_lag.shape)[...] = by_lag
            moments[fold] += inputs @ inputs.T
    return moments


def _drifts(moments: Array, n_channels: int) -> Array:
    """The variance of an offset that each channel may yet take on while healthy.

    A level has not shown its range if it differs from fold to fold, or if it is not clearly pulled
    back to its mean. A forecast that leant on it would fail as it wandered on. The high powers
    spare the levels that pass.
    """
    counts, sums = moments[:, -1, -1:], moments[:, -1, :n_channels]
    n_steps = counts.sum()
    means = sums.sum(axis=0) / n_steps
    between_folds = (counts * np.square(sums / np.maximum(counts, 1) - means)).sum(axis=0) / n_steps
    variances = np.einsum("fii->i", moments)[:n_channels] / n_steps - np.square(means)
    variances = np.maximum(variances, _LEAST_VARIANCE)
    wandering = _DRIFT * (between_folds / variances) ** 4
    pulls = _pulls(moments.sum(axis=0), variances)
    doubts = _DOUBT * (_CONVINCING_PULL / np.maximum(pulls, _CONVINCING_PULL)) ** 8
    return variances * np.maximum(wandering, doubts)


def _pulls(moments: Array, variances: Array) -> Array:
    """How surely each channel alone returns to its mean: about Dickey and Fuller's statistic."""
    n_channels, channels = len(variances), np.arange(len(variances))
    n_lags = (len(moments) - 1) // n_channels
    by_lag = _covariance(moments).reshape(n_lags, n_channels, n_lags, n_channels)
    own = by_lag[:, channels, :, channels] / variances[:, np.newaxis, np.newaxis]
    rows = np.linalg.inv(own + 1e-8 * np.eye(n_lags))[:, 0]
    return rows.sum(axis=1) * np.sqrt(moments[-1, -1] / np.abs(rows[:, 0]))


def _covariance(moments: Array) -> Array:
    means = moments[-1, :-1] / moments[-1, -1]
    return moments[:-1, :-1] / moments[-1, -1] - np.outer(means, means)


class _Ridges:
    """The ridges of every channel at every penalty, from one eigendecomposition."""

    def __init__(self, moments: Array, drifts: Array) -> None:
        self._means, self._n_channels = moments[-1, :-1] / moments[-1, -1], len(drifts)
        covariance = _covariance(moments)
        deviations = np.sqrt(np.maximum(np.diag(covariance), _LEAST_VARIANCE))
        n_lags = len(covariance) // len(drifts)
        covariance += np.tile(np.diag(drifts), (n_lags, n_lags))  # an offset is in every lag alike
        variances, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        self._variances = np.maximum(variances, 0)
        self._directions = directions / deviations[:, np.newaxis]

    def weights(self, penalties: Array) -> Array:
        """Rows that turn the inputs into each channel's error, at its own penalty."""
        own = self._directions[: self._n_channels]
        rows = own / (self._variances + penalties)
        rows = rows / (rows * own).sum(axis=-1, keepdims=True) @ self._directions.T
        return np.concatenate([rows, -(rows @ self._means)[..., np.newaxis]], axis=-1)


def fit_calendar(
    readings: Array, wall_clock: Array, step: int
) -> tuple[Array, Array] | tuple[None, None]:
    """The median of (channels, time) by time of day or of week, for each channel that it predicts.

    Returns the calendar, and what it would expect at each step had it not seen that step's cycle.
    """
    n_daily = min(round(DAY * 1e9 / step), _MOST_SLOTS)
    if n_daily == 0:
        return None, None
    slots = slots_of(wall_clock, n_daily, step)
    calendar = np.full((7 * n_daily, len(readings)), np.nan)
    expected = np.full(readings.shape[::-1], np.nan)
    least_errors = np.array([_USEFUL * np.abs(line - np.median(line)).mean() for line in readings])
    for period in (n_daily, 7 * n_daily):
        cycles = np.r_[0, np.cumsum(np.diff(slots // period) != 0)]
        cells, shape = cycles * period + slots % period, (cycles[-1] + 1, period)
        counts = np.bincount(cells, minlength=shape[0] * period).reshape(shape)
        n_cycles = np.count_nonzero(counts, axis=0)
        seen = n_cycles[slots % period]
        if seen.mean() < _FEWEST_CYCLES or np.mean(seen < 2) > _MOST_UNSEEN:
            continue
        for channel, line in enumerate(readings):
            totals = np.bincount(cells, line, counts.size).reshape(shape)
            means = totals / np.where(counts, counts, np.nan)
            medians, left_out = _medians(means, n_cycles)
            predicted = left_out.ravel()[cells]
            if (error := np.nanmean(np.abs(line - predicted))) < least_errors[channel]:
                least_errors[channel], expected[:, channel] = error, predicted
                calendar[:, channel] = np.resize(medians, len(calendar))
    return (None, None) if np.isnan(calendar).all() else (calendar, expected)


def _medians(table: Array, counts: Array) -> tuple[Array, Array]:
    """Of each column, which has `counts` numbers; and for each entry, of its column's others."""
    ordered, columns = np.sort(table, axis=0), np.arange(table.shape[1])  # NaN goes last

    def of_others(rank: Array) -> Array:
        entries = ordered[rank, columns]
        return np.where(entries < table, entries, ordered[rank + 1, columns])

    medians = (ordered[(counts - 1) // 2, columns] + ordered[counts // 2, columns]) / 2
    left_out = (of_others((counts - 2) // 2) + of_others((counts - 1) // 2)) / 2
    return np.where(counts > 1, medians, np.nan), np.where(counts > 1, left_out, np.nan)
